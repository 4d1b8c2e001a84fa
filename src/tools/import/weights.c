/* An importer's weights and small constants. */
#include <inttypes.h>

#include "formats/onnx/tensor_data.h"
#include "graph/build.h"
#include "kernels/convert.h"
#include "tools/import/builder.h"

enum { MOST_SHARED = 2 * OXL_MAX_RANK };

const oxl_weight *oxl_build_raw_weight(oxl_builder *b, oxl_dtype dtype, const oxl_shape *shape,
                                       oxl_bytes bytes) {
  if (!oxl_build_ok(b) || !oxl_build_try(b, oxl_shape_check(shape, b->patch.err))) return NULL;
  uint64_t size = oxl_raw_size(dtype, shape);
  if (bytes.size < size) {
    oxl_build_fail(b, OXL_BAD_MODEL, "it has %zu bytes, but %s%s needs %" PRIu64, bytes.size,
                   oxl_dtype_name(dtype), oxl_shape_label(shape).text, size);
    return NULL;
  }
  oxl_weight *weight = oxl_weight_create(b->patch.model);
  if (!oxl_patch_has_memory(&b->patch, weight) || !weight) return NULL;
  weight->dtype = dtype;
  weight->shape = *shape;
  weight->decode = oxl_decode_tensor;
  weight->raw = (oxl_bytes){size ? bytes.data : (const uint8_t *)"", size};
  return weight;
}

const oxl_weight *oxl_build_weight(oxl_builder *b, oxl_tensor *tensor) {
  const oxl_weight *weight = oxl_patch_weight(&b->patch, tensor);
  oxl_tensor_release(tensor);
  return weight;
}

const oxl_weight *oxl_build_lazy_weight(oxl_builder *b, const oxl_weight *weight, size_t size) {
  oxl_weight *kept = oxl_patch_list(&b->patch, weight, 1, 1, size);
  if (!kept) return NULL;
  oxl_model *model = b->patch.model;
  kept->id = model->weight_count++;
  kept->made_before = model->last_weight;
  return model->last_weight = kept;
}

const oxl_weight *oxl_build_converted(oxl_builder *b, const oxl_weight *weight, oxl_dtype dtype) {
  if (!weight || weight->dtype == dtype) return weight;
  return oxl_patch_converted_weight(&b->patch, weight, dtype);
}

const oxl_tensor *oxl_build_elements(oxl_builder *b, const oxl_weight *weight) {
  const oxl_tensor *tensor;
  if (!oxl_build_ok(b) || !weight) return NULL;
  return oxl_build_try(b, oxl_weight_tensor(weight, &tensor, b->patch.err)) ? tensor : NULL;
}

/* ---- Rearranging ---- */

typedef struct {
  oxl_weight weight;
  const oxl_weight *from;
  oxl_shape sizes;               /* In the new order, without the axes of size 1. */
  int64_t strides[OXL_MAX_RANK]; /* Of those axes, in `from`. */
} rearranged;

static void copy_row(char *to, const char *from, int64_t count, int64_t stride, size_t size) {
  if (size == 4)
    for (int64_t i = 0; i < count; i++) memcpy(to + 4 * i, from + 4 * i * stride, 4);
  else if (size == 1)
    for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];
  else
    for (int64_t i = 0; i < count; i++) memcpy(to + size * i, from + size * i * stride, size);
}

static oxl_status decode_rearranged(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  const rearranged *r = (const rearranged *)weight;
  const oxl_tensor *from;
  OXL_TRY(oxl_weight_tensor(r->from, &from, err));
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  size_t size = oxl_dtype_size(weight->dtype);
  int last = r->sizes.rank - 1;
  int64_t at[OXL_MAX_RANK] = {0}, offset = 0, row = r->sizes.dims[last];
  /* Strings point into `from`, which lives as long. */
  for (int64_t done = 0, count = oxl_tensor_count(tensor); done < count; done += row) {
    copy_row((char *)tensor->data + done * size, (const char *)from->data + offset * size, row,
             r->strides[last], size);
    for (int axis = last - 1; axis >= 0; axis--) {
      offset += r->strides[axis];
      if (++at[axis] < r->sizes.dims[axis]) break;
      offset -= at[axis] * r->strides[axis];
      at[axis] = 0;
    }
  }
  return OXL_OK;
}

const oxl_weight *oxl_build_rearranged(oxl_builder *b, const oxl_weight *weight,
                                       const oxl_shape *view, const int64_t *perm,
                                       const oxl_shape *shape) {
  if (!oxl_build_ok(b) || !oxl_build_try(b, oxl_shape_check(view, b->patch.err))) return NULL;
  if (shape && !oxl_build_try(b, oxl_shape_check(shape, b->patch.err))) return NULL;
  if (weight->converted)
    return oxl_build_converted(b, oxl_build_rearranged(b, weight->converted, view, perm, shape),
                               weight->dtype);
  rearranged r = {{weight->dtype, *view, .decode = decode_rearranged}, weight};
  bool moves = false;
  for (int i = 0; i < view->rank; i++) {
    int axis = perm ? (int)perm[i] : i, kept = r.sizes.rank;
    r.weight.shape.dims[i] = view->dims[axis];
    if (view->dims[axis] == 1) continue;
    r.sizes.dims[r.sizes.rank++] = view->dims[axis];
    r.strides[kept] = oxl_shape_span(view, axis + 1, view->rank);
    moves |= kept && r.strides[kept] > r.strides[kept - 1];
  }
  if (shape) r.weight.shape = *shape;
  int64_t count = oxl_shape_count(&weight->shape);
  if (oxl_shape_count(view) != count || oxl_shape_count(&r.weight.shape) != count) {
    oxl_build_fail(b, OXL_BAD_MODEL, "a weight of shape %s cannot be seen as %s",
                   oxl_shape_label(&weight->shape).text, oxl_shape_label(&r.weight.shape).text);
    return NULL;
  }
  if (!moves && oxl_shape_equal(&weight->shape, &r.weight.shape)) return weight;
  if (!moves && weight->raw.data)
    return oxl_build_raw_weight(b, weight->dtype, &r.weight.shape, weight->raw);
  if (!moves) r.sizes = OXL_SHAPE(count);
  if (!moves) r.strides[0] = 1;
  return oxl_build_lazy_weight(b, &r.weight, sizeof r);
}

/* ---- Small constants ---- */

/* `name` spells the constant out, so it also serves to find it again. */
static const oxl_value *shared(oxl_builder *b, const char *name, const oxl_tensor *tensor) {
  const oxl_value *value = oxl_map_get_name(&b->small_constants, name);
  if (value || !oxl_build_ok(b)) return oxl_build_ok(b) ? value : NULL;
  value = oxl_build_constant(b, name, oxl_patch_weight(&b->patch, tensor));
  if (value)
    oxl_patch_has_memory(&b->patch,
                         oxl_map_put_name(&b->small_constants, value->name, (void *)value));
  return value;
}

const oxl_value *oxl_build_ints(oxl_builder *b, const int64_t *ints, int count) {
  if (!oxl_build_ok(b)) return NULL;
  oxl_tensor tensor = {OXL_I64, OXL_SHAPE(count), count ? (void *)ints : (void *)""};
  if (count > MOST_SHARED)
    return oxl_build_constant(b, "const/list", oxl_patch_weight(&b->patch, &tensor));
  char name[24 * MOST_SHARED];
  int size = snprintf(name, sizeof name, "const/list");
  for (int i = 0; i < count; i++)
    size += snprintf(name + size, sizeof name - (size_t)size, "_%" PRId64, ints[i]);
  return shared(b, name, &tensor);
}

const oxl_value *oxl_build_scalar(oxl_builder *b, oxl_dtype dtype, double number) {
  if (!oxl_dtype_is_numeric(dtype))
    oxl_build_fail(b, OXL_UNSUPPORTED, "it needs numbers, not %s", oxl_dtype_name(dtype));
  if (!oxl_build_ok(b)) return NULL;
  uint64_t element = 0;
  oxl_convert(dtype, &element, OXL_F64, &number, 1);
  char name[64];
  snprintf(name, sizeof name, "const/%s_%.*g", oxl_dtype_name(dtype),
           oxl_dtype_is_float(dtype) && dtype != OXL_F64 ? 9 : 17, number);
  return shared(b, name, &(oxl_tensor){dtype, {0}, &element});
}
