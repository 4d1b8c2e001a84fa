#include <string.h>

#include "base/random.h"
#include "testing.h"
#include "tools/reduce/shrink.h"

enum { MOST = 5000 };

typedef struct {
  bool needed[MOST];
  size_t count;
  int trials;
} puzzle;

static oxl_status has_all_that_is_needed(void *context, const bool *kept, bool *fails) {
  puzzle *p = context;
  p->trials++;
  *fails = true;
  for (size_t i = 0; i < p->count; i++) *fails &= kept[i] || !p->needed[i];
  return OXL_OK;
}

static void keeps_just_what_is_needed_in_few_trials(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 200; seed++) {
    oxl_random random = {seed};
    puzzle p = {.count = (size_t)oxl_random_between(&random, 1, seed % 2 ? MOST : 12)};
    int wanted = (int)oxl_random_between(&random, 1, 5), log = 1;
    for (int i = 0; i < wanted; i++) p.needed[oxl_random_bits(&random) % p.count] = true;
    while (p.count >> log) log++;
    bool kept[MOST];
    memset(kept, true, sizeof kept);
    assert_int_equal(oxl_shrink(kept, p.count, has_all_that_is_needed, &p, &test_error), OXL_OK);
    assert_memory_equal(kept, p.needed, p.count);
    assert_in_range(p.trials, 0, (wanted == 1 ? 2 : 2 * wanted + 3) * log);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_just_what_is_needed_in_few_trials)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
