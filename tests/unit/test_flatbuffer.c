/* The FlatBuffers reader, on bytes laid out by the format's description and on damaged ones. */
#include <string.h>

#include "base/random.h"
#include "formats/flatbuffer.h"
#include "testing.h"

/* clang-format off */
static const uint8_t table[] = {
    16, 0, 0, 0,                          /* The root. */
    12, 0, 16, 0, 4, 0, 0, 0, 8, 0, 12, 0, /* Where its four fields are; the second is absent. */
    12, 0, 0, 0,                          /* The table, */
    0xfe, 0xff, 0xff, 0xff,               /* with -2, */
    0, 0, 0xc0, 0x3f,                     /* 1.5, */
    4, 0, 0, 0,                           /* and a list */
    2, 0, 0, 0, 7, 0, 0xff, 0xff};        /* of the shorts 7 and -1. */

/* {"a": -3, "on": true} */
static const uint8_t map[] = {'a', 0, 'o', 'n', 0, 2, 6, 5, 2, 1, 2, 0xfd, 1, 4, 104, 4, 36, 1};
/* clang-format on */

OXL_TEST(fields) {
  oxl_flatbuffer buffer = {{table, sizeof table}};
  oxl_flat_table root = oxl_flat_root(&buffer);
  assert_true(oxl_flat_int(root, 0, 4, 9) == -2);
  assert_true(oxl_flat_int(root, 1, 4, 9) == 9 && oxl_flat_int(root, 4, 4, 9) == 9);
  assert_true(oxl_flat_float(root, 2) == 1.5F);
  oxl_flat_list list = oxl_flat_items(root, 3, 2);
  assert_true(oxl_flat_int_at(list, 0) == 7 && oxl_flat_int_at(list, 1) == -1);
  assert_true(list.count == 2 && !oxl_flat_int_at(list, 2) && !buffer.damaged);
}

OXL_TEST(any_truncation_is_noticed) {
  for (size_t size = 0; size < sizeof table; size++) {
    oxl_flatbuffer buffer = {{table, size}};
    assert_true(!oxl_flat_items(oxl_flat_root(&buffer), 3, 2).count && buffer.damaged);
  }
}

OXL_TEST(numbers_of_a_map) {
  oxl_bytes bytes = {map, sizeof map};
  double number = 0;
  assert_true(oxl_flex_number(bytes, "a", &number) && number == -3);
  assert_true(oxl_flex_number(bytes, "on", &number) && number == 1);
  assert_false(oxl_flex_number(bytes, "o", &number));
}

/* Each copy has its exact size, so that the sanitizer sees a read past it. */
OXL_TEST(damage_is_never_followed_outside) {
  oxl_random random = {1};
  for (int round = 0; round < 50000; round++) {
    oxl_bytes seed = round % 2 ? (oxl_bytes){map, sizeof map} : (oxl_bytes){table, sizeof table};
    size_t size = seed.size - (size_t)oxl_random_between(&random, 0, 1);
    uint8_t *bytes = memcpy(oxl_alloc(size, 1), seed.data, size);
    for (int i = 0; i < 2; i++)
      bytes[oxl_random_between(&random, 0, (int64_t)size - 1)] =
          (uint8_t)oxl_random_between(&random, -4, 40);
    oxl_flatbuffer buffer = {{bytes, size}};
    oxl_flat_table root = oxl_flat_root(&buffer);
    for (int field = 0; field < 5; field++) {
      oxl_flat_int(oxl_flat_child(root, field), 0, 8, 0);
      oxl_flat_float(oxl_flat_table_at(oxl_flat_items(root, field, OXL_FLAT_OFFSET), 0), 0);
      oxl_bytes list = oxl_flat_bytes(root, field, 2);
      assert_true(!list.size || (list.data > bytes && list.data + list.size <= bytes + size));
    }
    oxl_flex_number(buffer.bytes, "on", &(double){0});
    oxl_free(bytes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fields), cmocka_unit_test(any_truncation_is_noticed),
      cmocka_unit_test(numbers_of_a_map), cmocka_unit_test(damage_is_never_followed_outside)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
