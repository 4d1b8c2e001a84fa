#include "formats/onnx/tensor_data.h"

#include <inttypes.h>

#include "formats/onnx/reader.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are used as they lie in memory");

oxl_typed_field oxl_typed_field_of(oxl_dtype dtype) {
  switch (dtype) {
    case OXL_STRING: return (oxl_typed_field){TENSOR_STRINGS, sizeof(void *)};
    case OXL_F32:
    case OXL_COMPLEX64: return (oxl_typed_field){TENSOR_FLOATS, 4};
    case OXL_F64:
    case OXL_COMPLEX128: return (oxl_typed_field){TENSOR_DOUBLES, 8};
    case OXL_I64: return (oxl_typed_field){TENSOR_INT64S, 8};
    case OXL_U32:
    case OXL_U64: return (oxl_typed_field){TENSOR_UINT64S, oxl_dtype_size(dtype)};
    default: return (oxl_typed_field){TENSOR_INT32S, oxl_dtype_size(dtype)};
  }
}

static oxl_status decode_strings(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  oxl_wire wire = oxl_wire_open(weight->source, NULL);
  for (int64_t i = 0; i < oxl_tensor_count(tensor) && oxl_wire_find(&wire, TENSOR_STRINGS); i++)
    OXL_TRY(oxl_tensor_set_string(tensor, i, wire.bytes, err));
  return OXL_OK;
}

/* Writes what raw_data would hold. */
static oxl_status decode_numbers(const oxl_weight *weight, uint8_t *raw, oxl_error *err) {
  oxl_typed_field field = oxl_typed_field_of(weight->dtype);
  oxl_damage damage = {0};
  oxl_wire_numbers numbers = oxl_numbers_open(weight->source, field.tag, &damage);
  uint64_t wanted = oxl_raw_size(weight->dtype, &weight->shape) / field.width, count = 0;
  for (uint64_t number; oxl_numbers_next(&numbers, &number); count++) {
    if (weight->dtype == OXL_BOOL) number = number != 0;
    if (count < wanted) memcpy(raw + count * field.width, &number, field.width);
  }
  if (count == wanted && !damage.at) return OXL_OK;
  oxl_bytes name = oxl_wire_bytes(weight->source, TENSOR_NAME, NULL);
  return oxl_fail(err, OXL_BAD_MODEL,
                  "tensor '%.*s' is damaged: it has %" PRIu64 " numbers, and needs %" PRIu64,
                  OXL_SPELL(name), count, wanted);
}

/* Gives each element a byte. It goes backwards, so `raw` may be the tensor's own data. */
static void unpack(const uint8_t *raw, oxl_tensor *tensor) {
  int bits = oxl_dtype_bits(tensor->dtype), per_byte = 8 / bits;
  int sign = tensor->dtype == OXL_I4 || tensor->dtype == OXL_I2 ? 1 << (bits - 1) : 0;
  uint8_t *out = tensor->data;
  for (int64_t i = oxl_tensor_count(tensor); i-- > 0;) {
    int element = raw[i / per_byte] >> (i % per_byte * bits) & ((1 << bits) - 1);
    out[i] = tensor->dtype == OXL_BOOL ? element != 0 : (uint8_t)((element ^ sign) - sign);
  }
}

static bool needs_unpacking(oxl_dtype dtype) {
  return oxl_dtype_bits(dtype) < 8 || dtype == OXL_BOOL;
}

void oxl_unpack_in_place(oxl_tensor *tensor) {
  if (needs_unpacking(tensor->dtype)) unpack(tensor->data, tensor);
}

oxl_status oxl_decode_tensor(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  if (weight->raw.size && !needs_unpacking(weight->dtype)) {
    *tensor = (oxl_tensor){weight->dtype, weight->shape, (void *)weight->raw.data};
    return OXL_OK;
  }
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  if (weight->dtype == OXL_STRING) return decode_strings(weight, tensor, err);
  if (!weight->raw.data) OXL_TRY(decode_numbers(weight, tensor->data, err));
  if (needs_unpacking(weight->dtype))
    unpack(weight->raw.data ? weight->raw.data : tensor->data, tensor);
  return OXL_OK;
}

int64_t oxl_sparse_position(const oxl_tensor *indices, int64_t i, const oxl_shape *shape) {
  int axes = indices->shape.rank == 1 ? 1 : shape->rank;
  int64_t position = 0;
  for (int axis = 0; axis < axes; axis++) {
    int64_t size = indices->shape.rank == 1 ? oxl_shape_count(shape) : shape->dims[axis];
    int64_t index = oxl_tensor_int(indices, i * axes + axis);
    if (index < 0 || index >= size) return -1;
    position = position * size + index;
  }
  return position;
}

oxl_status oxl_decode_sparse_tensor(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  const oxl_tensor *values, *indices;
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  memset(tensor->data, 0, oxl_tensor_bytes(tensor));
  if (!weight->indices) return OXL_OK;
  OXL_TRY(oxl_weight_tensor(weight->values, &values, err));
  OXL_TRY(oxl_weight_tensor(weight->indices, &indices, err));
  size_t size = oxl_dtype_size(weight->dtype);
  for (int64_t i = 0; i < oxl_tensor_count(values); i++) {
    int64_t position = oxl_sparse_position(indices, i, &weight->shape);
    if (position < 0) {
      oxl_bytes name = oxl_wire_bytes(weight->values->source, TENSOR_NAME, NULL);
      return oxl_fail(err, OXL_BAD_MODEL, "sparse tensor '%.*s' has an index outside its shape %s",
                      OXL_SPELL(name), oxl_shape_label(&weight->shape).text);
    }
    if (weight->dtype == OXL_STRING) {
      OXL_TRY(oxl_tensor_set_string(tensor, position, oxl_tensor_string(values, i), err));
    } else {
      memcpy((char *)tensor->data + position * size, (const char *)values->data + i * size, size);
    }
  }
  return OXL_OK;
}

void oxl_put_elements(oxl_wire_writer *w, const oxl_tensor *tensor) {
  int bits = oxl_dtype_bits(tensor->dtype);
  if (bits >= 8 || !w->stream) {
    oxl_put_raw(w, (oxl_bytes){tensor->data, oxl_raw_size(tensor->dtype, &tensor->shape)});
    return;
  }
  const uint8_t *elements = tensor->data;
  uint8_t packed[4096];
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count;) {
    size_t size = 0;
    for (; size < sizeof packed && i < count; size++) {
      packed[size] = 0;
      for (int shift = 0; shift < 8 && i < count; shift += bits)
        packed[size] |= (uint8_t)((elements[i++] & ((1 << bits) - 1)) << shift);
    }
    oxl_put_raw(w, (oxl_bytes){packed, size});
  }
}

void oxl_put_type_and_shape(oxl_wire_writer *w, oxl_dtype dtype, const oxl_shape *shape) {
  for (int i = 0; i < shape->rank; i++) oxl_put_number(w, TENSOR_DIMS, (uint64_t)shape->dims[i]);
  oxl_put_number(w, TENSOR_DTYPE, dtype);
}

void oxl_put_tensor(oxl_wire_writer *w, const oxl_tensor *tensor, const char *name) {
  oxl_put_type_and_shape(w, tensor->dtype, &tensor->shape);
  for (int64_t i = 0; tensor->dtype == OXL_STRING && i < oxl_tensor_count(tensor); i++)
    oxl_put_bytes(w, TENSOR_STRINGS, oxl_tensor_string(tensor, i));
  oxl_put_string(w, TENSOR_NAME, name);
  if (tensor->dtype == OXL_STRING) return;
  oxl_put_header(w, TENSOR_RAW, oxl_raw_size(tensor->dtype, &tensor->shape));
  oxl_put_elements(w, tensor);
}
