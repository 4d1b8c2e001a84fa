/* What `make fuzz` has found that no command shows well. The rest is in test_fuzz_findings.py. */
#include "emit/bundle.h"
#include "model_text.h"
#include "testing.h"

static bool has_asked_enough(void *left) { return --*(int *)left < 0; }

OXL_TEST(compiling_can_be_stopped) {
  static const char *const models[] = {
      /* While it binds a case for each count. */
      "input x f32[]; const s i64[1] 5000; a = Expand(x s); y = NonZero(a); z = Neg(y); output z",
      /* In the self-test's run. */
      "input x f32[]; const n i64[] 1e18; y = Loop(n _ x) body={input i i64[]; input c bool[];"
      "input a f32[]; b = Neg(a); output c; output b}; output y"};
  for (size_t i = 0; i < OXL_COUNT(models); i++) {
    oxl_model *model = model_of(models[i]);
    oxl_named_datum x = {"x", oxl_datum_of((oxl_tensor){OXL_F32, .data = &(float){1}})};
    oxl_bundle_options options = {"m",
                                  .threads = 1,
                                  .no_programs = !i,
                                  .inputs = &x,
                                  .input_count = 1,
                                  .should_stop = has_asked_enough,
                                  .stop_context = &(int){1000}};
    oxl_bundle bundle = {0};
    assert_refused(oxl_bundle_create(model, &options, &bundle, &test_error), "was stopped");
    oxl_bundle_free(&bundle);
    oxl_model_free(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(compiling_can_be_stopped)};
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
