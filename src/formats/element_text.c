#include "formats/element_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/numbers.h"
#include "kernels/convert.h"

/* Writes units / 10^places as %g does. */
static void append_decimal(oxl_text *text, uint32_t units, int places) {
  for (; places && units % 10 == 0; places--) units /= 10;
  int count = 1;
  for (uint32_t rest = units; rest >= 10; rest /= 10) count++;
  int exponent = count - 1 - places;
  if (exponent < -4) places = count - 1;
  char digits[16], *end = digits + sizeof digits, *at = end;
  for (int i = 0; units || i <= places; i++, units /= 10) {
    if (i && i == places) *--at = '.';
    *--at = (char)('0' + units % 10);
  }
  oxl_text_append(text, at, (size_t)(end - at));
  if (exponent < -4) oxl_text_printf(text, "e-%02d", -exponent);
}

/* For the usual float32, the search of float_text in arithmetic, which is ten times as fast as in
 * text. The powers of ten are exact, so the division gives what reading the digits would. */
static bool append_usual_float(oxl_text *text, double value) {
  static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10,
                                  1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21};
  double size = fabs(value);
  if (size < 1e-12 || size >= 1e9) return false;
  int whole_digits = (int)floor(log10(size)) + 1;
  for (int places = (int)oxl_max(0, FLT_DIG - whole_digits);
       whole_digits + places <= FLT_DECIMAL_DIG; places++) {
    double units = rint(size * powers[places]);
    if ((float)(units / powers[places]) != size) continue;
    if (value < 0) oxl_text_append(text, "-", 1);
    append_decimal(text, (uint32_t)units, places);
    return true;
  }
  return false;
}

static void float_text(oxl_text *text, oxl_dtype dtype, double value) {
  if (!isfinite(value)) {
    oxl_text_printf(text, "%s", isnan(value) ? "NaN" : value < 0 ? "-Inf" : "Inf");
    return;
  }
  if (dtype == OXL_F32 && append_usual_float(text, value)) return;
  char digits[32];
  double back = NAN;
  /* Starting with the digits before the point keeps 100 from becoming 1e+02. */
  int precision = fabs(value) >= 1 && fabs(value) < 1e9 ? (int)log10(fabs(value)) + 1 : 1;
  /* %g drops the zeros at the end, so no shorter form is missed. */
  if (dtype == OXL_F32 && fabs(value) >= FLT_MIN && precision < FLT_DIG) precision = FLT_DIG;
  if (dtype == OXL_F64 && fabs(value) >= DBL_MIN && fabs(value) < 1e9) precision = DBL_DIG;
  for (; back != value && precision <= 17; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, value);
    oxl_number read;
    double narrow;
    oxl_scan_number(digits, strlen(digits), &read);
    oxl_convert(dtype, &narrow, read.dtype, &read.integer, 1);
    oxl_convert(OXL_F64, &back, dtype, &narrow, 1);
  }
  oxl_text_printf(text, "%s", digits);
}

static void complex_text(oxl_text *text, const oxl_tensor *tensor, int64_t index) {
  oxl_tensor parts = {oxl_dtype_part(tensor->dtype), .data = tensor->data};
  double imaginary = oxl_tensor_double(&parts, 2 * index + 1);
  float_text(text, parts.dtype, oxl_tensor_double(&parts, 2 * index));
  oxl_text_append(text, imaginary < 0 ? "-" : "+", 1);
  float_text(text, parts.dtype, fabs(imaginary));
  oxl_text_append(text, "i", 1);
}

void oxl_element_text(oxl_text *text, const oxl_tensor *tensor, int64_t index) {
  oxl_dtype dtype = tensor->dtype;
  if (dtype == OXL_STRING) {
    oxl_bytes string = oxl_tensor_string(tensor, index);
    oxl_text_append(text, string.data, string.size);
  } else if (dtype == OXL_BOOL) {
    oxl_text_printf(text, "%s", oxl_tensor_int(tensor, index) ? "true" : "false");
  } else if (oxl_dtype_is_unsigned(dtype)) {
    oxl_text_printf(text, "%" PRIu64, (uint64_t)oxl_tensor_int(tensor, index));
  } else if (oxl_dtype_is_integer(dtype)) {
    oxl_text_printf(text, "%" PRId64, oxl_tensor_int(tensor, index));
  } else if (oxl_dtype_is_float(dtype)) {
    float_text(text, dtype, oxl_tensor_double(tensor, index));
  } else {
    complex_text(text, tensor, index);
  }
}

void oxl_element_literal(oxl_text *text, const oxl_tensor *tensor, int64_t index) {
  size_t start = text->size;
  oxl_element_text(text, tensor, index);
  if (oxl_dtype_is_float(tensor->dtype) && !text->failed && !strpbrk(text->data + start, ".eNI"))
    oxl_text_append(text, ".0", 2);
}

oxl_label oxl_index_label(const oxl_shape *shape, int64_t index) {
  oxl_shape position = {shape->rank};
  for (int i = shape->rank - 1; i >= 0 && index; i--) {
    position.dims[i] = index % shape->dims[i];
    index /= shape->dims[i];
  }
  return oxl_shape_label(&position);
}
