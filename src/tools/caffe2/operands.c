/* The arguments, inputs and results of the operator at hand. */
#include <inttypes.h>
#include <math.h>

#include "formats/reading.h"
#include "tools/caffe2/translation.h"

const c2_arg *c2_find_arg(const c2_op *op, const char *name) {
  for (size_t i = 0; i < op->arg_count; i++)
    if (oxl_bytes_are(op->args[i].name, name)) return &op->args[i];
  return NULL;
}

int64_t c2_int(c2_context *c, const char *name, int64_t fallback) {
  const c2_arg *arg = c2_find_arg(c->op, name);
  if (!arg) return fallback;
  if (arg->has_i) return arg->i;
  if (arg->has_f && fabsf(arg->f) < 1e18f && arg->f == truncf(arg->f)) return (int64_t)arg->f;
  c2_fail(c, "'%s' must be one whole number", name);
  return fallback;
}

float c2_float(c2_context *c, const char *name, float fallback) {
  const c2_arg *arg = c2_find_arg(c->op, name);
  if (arg && !arg->has_f && !arg->has_i) c2_fail(c, "'%s' must be one number", name);
  return !arg ? fallback : arg->has_f ? arg->f : (float)arg->i;
}

bool c2_is_text(const c2_context *c, const char *name, const char *text) {
  const c2_arg *arg = c2_find_arg(c->op, name);
  return arg && oxl_bytes_are(arg->s, text);
}

int c2_ints(c2_context *c, const char *name, int64_t *ints, int room) {
  const c2_arg *arg = c2_find_arg(c->op, name);
  if (!arg) return -1;
  if (arg->has_f || arg->float_count || arg->string_count)
    c2_fail(c, "'%s' must be whole numbers", name);
  if (arg->int_count > (size_t)room)
    c2_fail(c, "'%s' has %zu numbers, but at most %d fit", name, arg->int_count, room);
  int count = 0;
  oxl_wire_numbers numbers = oxl_numbers_open(arg->message, C2_INTS, NULL);
  for (uint64_t number; count < room && oxl_numbers_next(&numbers, &number);)
    ints[count++] = (int64_t)number;
  if (!count && room && arg->has_i) ints[count++] = arg->i;
  return count;
}

int c2_axis(c2_context *c, int64_t axis, int rank, bool may_end) {
  if (axis >= -rank && axis < rank + may_end) return (int)(axis < 0 ? axis + rank : axis);
  c2_fail(c, "there is no axis %" PRId64 " among %d", axis, rank);
  return 0;
}

bool c2_is_nhwc(c2_context *c) {
  if (c2_is_text(c, "order", "NHWC") || c2_is_text(c, "order", "nhwc")) return true;
  if (c2_find_arg(c->op, "order") && !c2_is_text(c, "order", "NCHW") &&
      !c2_is_text(c, "order", "nchw"))
    c2_fail(c, "'order' must be NCHW or NHWC");
  return false;
}

oxl_dtype c2_dtype(c2_context *c, const char *name, oxl_dtype fallback) {
  static const oxl_dtype by_code[] = {
      [1] = OXL_F32, [2] = OXL_I32, [3] = OXL_U8,   [5] = OXL_BOOL, [6] = OXL_U8,  [7] = OXL_I8,
      [8] = OXL_U16, [9] = OXL_I16, [10] = OXL_I64, [12] = OXL_F16, [13] = OXL_F64};
  const c2_arg *arg = c2_find_arg(c->op, name);
  if (!arg) return fallback;
  int64_t code =
      !arg->s.size
          ? c2_int(c, name, 0)
          : oxl_choice_index(
                "undefined|float|int32|byte|string|bool|uint8|int8|uint16|"
                "int16|int64|unused|float16|double",
                oxl_build_text(c->b, "%.*s", (int)(arg->s.size & 255), (const char *)arg->s.data));
  if (code > 0 && code < (int64_t)OXL_COUNT(by_code) && by_code[code]) return by_code[code];
  oxl_build_fail(c->b, OXL_UNSUPPORTED, "'%s' is not a type of numbers", name);
  return fallback;
}

/* ---- Blobs ---- */

oxl_shape c2_shape(c2_context *c, const c2_blob *blob) {
  oxl_shape held = oxl_build_shape(c->b, blob->value), shape = held;
  for (int i = 0; blob->turned && i < held.rank; i++)
    shape.dims[i] = held.dims[c2_turned_axis(i, held.rank)];
  return shape;
}

const oxl_value *c2_stored(c2_context *c, const c2_blob *blob, bool turned) {
  if (blob->turned == turned) return blob->value;
  int rank = oxl_build_shape(c->b, blob->value).rank;
  int64_t perm[OXL_MAX_RANK] = {0};
  for (int i = 0; i < rank; i++) {
    int held = c2_turned_axis(i, rank);
    perm[turned ? held : i] = turned ? i : held;
  }
  return oxl_build_transpose(c->b, blob->value, perm);
}

const oxl_value *c2_real(c2_context *c, const c2_blob *blob, const oxl_value *stored) {
  oxl_builder *b = c->b;
  if (!c2_ok(c)) return NULL;
  oxl_dtype dtype = oxl_build_dtype(b, stored);
  if (blob->scale == 0) {
    if (c->rule->flags & C2_INT8 && !oxl_dtype_is_float(dtype))
      c2_fail(c,
              "'%s' is %s with no scale; give it as float32, with the numbers that it stands for",
              stored->name, oxl_dtype_name(dtype));
    return stored;
  }
  if (dtype == OXL_I32 && blob->zero) { /* ONNX gives int32 no zero point. */
    stored = OXL_BUILD(b, "Sub", stored, oxl_build_scalar(b, dtype, (double)blob->zero));
  }
  return OXL_BUILD(b, "DequantizeLinear", stored, oxl_build_scalar(b, OXL_F32, blob->scale),
                   oxl_build_scalar(b, dtype, dtype == OXL_I32 ? 0 : (double)blob->zero));
}

const oxl_value *c2_input(c2_context *c, int index, bool turned) {
  if (index >= c->op->inputs.count) return NULL;
  return c2_real(c, &c->inputs[index], c2_stored(c, &c->inputs[index], turned));
}

const oxl_value *c2_input_like(c2_context *c, int index, bool turned, const oxl_value *x) {
  const oxl_value *value = c2_input(c, index, turned);
  oxl_dtype dtype = oxl_build_dtype(c->b, x);
  return value && oxl_dtype_is_float(dtype) ? oxl_build_cast(c->b, value, dtype) : value;
}

bool c2_are_turned(c2_context *c) {
  bool any = false;
  for (int i = 0; i < c->op->inputs.count; i++) any |= c->inputs[i].turned;
  for (int i = 1; any && i < c->op->inputs.count; i++)
    any = c2_shape(c, &c->inputs[i]).rank == c2_shape(c, c->inputs).rank;
  return any;
}

void c2_check_scaling(c2_context *c, const c2_blob *blob) {
  bool is_wide = c->rule->dtype == OXL_I32;
  if (!(blob->scale > 0) || isinf(blob->scale)) c2_fail(c, "'Y_scale' must be above 0");
  if (blob->zero < (is_wide ? INT32_MIN : 0) || blob->zero > (is_wide ? INT32_MAX : UINT8_MAX))
    c2_fail(c, "'Y_zero_point' cannot be %" PRId64, blob->zero);
}

void c2_result(c2_context *c, const oxl_value *value, bool turned) {
  oxl_builder *b = c->b;
  c2_blob *result = c->outputs;
  *result = (c2_blob){c->rule->flags & C2_RELU ? OXL_BUILD(b, "Relu", value) : value, turned};
  if (!(c->rule->flags & C2_INT8)) return;
  bool keeps = c->rule->flags & C2_KEEPS_SCALE && c->inputs->scale != 0;
  result->scale = keeps ? c->inputs->scale : c2_float(c, "Y_scale", 1);
  result->zero = keeps ? c->inputs->zero : c2_int(c, "Y_zero_point", 0);
  c2_check_scaling(c, result);
  result->value =
      OXL_BUILD(b, "QuantizeLinear", result->value, oxl_build_scalar(b, OXL_F32, result->scale),
                oxl_build_scalar(b, OXL_U8, (double)result->zero));
}

void c2_moved(c2_context *c, const oxl_value *value, bool turned) {
  *c->outputs = (c2_blob){value, turned, c->inputs->scale, c->inputs->zero};
}
