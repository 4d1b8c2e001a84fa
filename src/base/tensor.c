#include "base/tensor.h"

#include <stdatomic.h>
#include <string.h>

#include "kernels/convert.h"

/* Sits in front of the data, in the same allocation. */
struct oxl_storage {
  atomic_size_t references;
  oxl_arena strings;
};
_Static_assert(sizeof(oxl_storage) <= OXL_ALIGNMENT, "the header keeps the data aligned");

/* What a string element points to. NULL is the empty string. */
oxl_status oxl_tensor_create(oxl_tensor *tensor, oxl_dtype dtype, const oxl_shape *shape,
                             oxl_error *err) {
  OXL_TRY(oxl_shape_check(shape, err));
  oxl_tensor made = {dtype, *shape};
  int64_t bytes = oxl_tensor_count(&made) * (int64_t)oxl_dtype_size(dtype);
  if (bytes <= PTRDIFF_MAX) made.storage = oxl_alloc_aligned(OXL_ALIGNMENT + (size_t)bytes);
  if (!made.storage)
    return oxl_fail(err, OXL_NO_MEMORY, "out of memory for a %s%s tensor of %lld bytes",
                    oxl_dtype_name(dtype), oxl_shape_label(shape).text, (long long)bytes);
  atomic_init(&made.storage->references, 1);
  made.storage->strings = (oxl_arena){0};
  made.data = (char *)made.storage + OXL_ALIGNMENT;
  if (dtype == OXL_STRING) memset(made.data, 0, (size_t)bytes);
  *tensor = made;
  return OXL_OK;
}

oxl_status oxl_tensor_convert(oxl_tensor *out, const oxl_tensor *in, oxl_dtype dtype,
                              oxl_error *err) {
  if (dtype != in->dtype && !(oxl_dtype_is_numeric(dtype) && oxl_dtype_is_numeric(in->dtype)))
    return oxl_fail(err, OXL_BAD_INPUT, "%s cannot be converted to %s", oxl_dtype_name(in->dtype),
                    oxl_dtype_name(dtype));
  oxl_tensor made;
  OXL_TRY(oxl_tensor_create(&made, dtype, &in->shape, err));
  int64_t count = oxl_tensor_count(in);
  if (dtype != OXL_STRING) oxl_convert(dtype, made.data, in->dtype, in->data, count);
  for (int64_t i = 0; dtype == OXL_STRING && i < count; i++) {
    oxl_status status = oxl_tensor_set_string(&made, i, oxl_tensor_string(in, i), err);
    if (status == OXL_OK) continue;
    oxl_tensor_release(&made);
    return status;
  }
  *out = made;
  return OXL_OK;
}

void oxl_storage_hold(oxl_storage *storage) {
  atomic_fetch_add_explicit(&storage->references, 1, memory_order_relaxed);
}

void oxl_storage_release(oxl_storage *storage) {
  if (!storage || atomic_fetch_sub(&storage->references, 1) != 1) return;
  oxl_arena_free(&storage->strings);
  oxl_free(storage);
}

oxl_status oxl_tensor_keep(oxl_tensor *out, const oxl_tensor *in, oxl_error *err) {
  if (!in->storage) return oxl_tensor_convert(out, in, in->dtype, err);
  oxl_storage_hold(in->storage);
  *out = *in;
  return OXL_OK;
}

bool oxl_tensor_is_sole_owner(const oxl_tensor *tensor) {
  return tensor->storage && atomic_load(&tensor->storage->references) == 1;
}

void oxl_tensor_release(oxl_tensor *tensor) {
  oxl_storage_release(tensor->storage);
  *tensor = (oxl_tensor){0};
}

static const void *element(const oxl_tensor *tensor, int64_t index) {
  return (const char *)tensor->data + (size_t)index * oxl_dtype_size(tensor->dtype);
}

double oxl_tensor_double(const oxl_tensor *tensor, int64_t index) {
  double value;
  oxl_convert(OXL_F64, &value, tensor->dtype, element(tensor, index), 1);
  return value;
}

void oxl_tensor_read(const oxl_tensor *tensor, int64_t first, int64_t count, double *numbers) {
  oxl_dtype part = oxl_dtype_part(tensor->dtype);
  oxl_convert(OXL_F64, numbers, part,
              (const char *)tensor->data + (size_t)first * oxl_dtype_size(part), count);
}

void oxl_tensor_write(const oxl_tensor *tensor, int64_t first, int64_t count,
                      const double *numbers) {
  oxl_dtype part = oxl_dtype_part(tensor->dtype);
  oxl_convert(part, (char *)tensor->data + (size_t)first * oxl_dtype_size(part), OXL_F64, numbers,
              count);
}

int64_t oxl_tensor_int(const oxl_tensor *tensor, int64_t index) {
  int64_t value;
  oxl_convert(OXL_I64, &value, tensor->dtype, element(tensor, index), 1);
  return value;
}

oxl_bytes oxl_tensor_string(const oxl_tensor *tensor, int64_t index) {
  const oxl_stored_string *stored = ((const oxl_stored_string *const *)tensor->data)[index];
  return stored ? (oxl_bytes){stored->data, stored->size} : (oxl_bytes){(const uint8_t *)"", 0};
}

oxl_status oxl_tensor_set_string(oxl_tensor *tensor, int64_t index, oxl_bytes text,
                                 oxl_error *err) {
  if (tensor->dtype != OXL_STRING || !tensor->storage)
    return oxl_fail(err, OXL_BAD_USAGE, "only a string tensor with storage can take a string");
  oxl_stored_string *stored = NULL;
  if (text.size) {
    stored = oxl_arena_alloc(&tensor->storage->strings, 1, sizeof *stored + text.size + 1);
    if (!stored) return oxl_no_memory(err);
    stored->size = text.size;
    memcpy(stored->data, text.data, text.size);
  }
  ((oxl_stored_string **)tensor->data)[index] = stored;
  return OXL_OK;
}
