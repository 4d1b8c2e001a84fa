#include <math.h>

#include "base/dtype.h"
#include "kernels/convert.h"
#include "testing.h"

typedef struct {
  oxl_dtype dtype;
  double value;
  uint32_t bits;
} encoding_case;

/* From IEEE 754 and the float8 and float4 tables of the ONNX specification. */
static const encoding_case encodings[] = {
    {OXL_F16, 1.0, 0x3c00},          {OXL_F16, 65504, 0x7bff},   {OXL_F16, 65520, 0x7c00},
    {OXL_F16, 0x1p-24, 0x0001},      {OXL_F16, 0x1p-25, 0x0000}, {OXL_F16, 1 + 0x1p-11, 0x3c00},
    {OXL_F16, 1 + 0x3p-11, 0x3c02},  {OXL_BF16, -2.0, 0xc000},   {OXL_F8E4M3FN, 448, 0x7e},
    {OXL_F8E4M3FN, 0x1p-9, 0x01},    {OXL_F8E4M3FN, 1000, 0x7f}, {OXL_F8E4M3FNUZ, 240, 0x7f},
    {OXL_F8E4M3FNUZ, -0.0, 0x00},    {OXL_F8E5M2, 57344, 0x7b},  {OXL_F8E5M2, INFINITY, 0x7c},
    {OXL_F8E5M2FNUZ, 0x1p-17, 0x01}, {OXL_F4E2M1, 6, 0x7},       {OXL_F4E2M1, -100, 0xf},
    {OXL_F4E2M1, 2.5, 0x4},          {OXL_F8E8M0, 1, 127},
};

OXL_TEST(minifloats_encode_as_specified) {
  for (size_t i = 0; i < OXL_COUNT(encodings); i++)
    assert_int_equal(oxl_minifloat_encode(encodings[i].dtype, encodings[i].value),
                     encodings[i].bits);
}

OXL_TEST(every_minifloat_survives_a_round_trip) {
  for (oxl_dtype dtype = OXL_F32; dtype < OXL_DTYPE_COUNT; dtype++) {
    if (!oxl_dtype_is_float(dtype) || oxl_dtype_bits(dtype) > 16) continue;
    for (uint32_t bits = 0; bits < 1U << oxl_dtype_bits(dtype); bits++) {
      double value;
      oxl_convert(OXL_F64, &value, dtype, &bits, 1);
      if (!isnan(value)) assert_int_equal(oxl_minifloat_encode(dtype, value), bits);
    }
  }
}

OXL_TEST(floats_become_integers_without_undefined_cases) {
  const float in[] = {1.9F, -1.9F, NAN, INFINITY, -3e9F};
  const int32_t want[] = {1, -1, 0, INT32_MAX, INT32_MIN};
  int32_t out[OXL_COUNT(in)];
  oxl_convert(OXL_I32, out, OXL_F32, in, OXL_COUNT(in));
  assert_memory_equal(out, want, sizeof want);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(minifloats_encode_as_specified),
      cmocka_unit_test(every_minifloat_survives_a_round_trip),
      cmocka_unit_test(floats_become_integers_without_undefined_cases),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
