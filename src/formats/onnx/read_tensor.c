/* TensorProto and SparseTensorProto, up to but not including their elements. */
#include <inttypes.h>

#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_data.h"

/* Counting the varints in a longer run would mean reading the weights. Decoding checks those. */
enum { LONGEST_COUNTED_RUN = 4096, LONGEST_VARINT = 10 };

static oxl_status read_dims(oxl_reader *r, oxl_bytes message, uint32_t tag, oxl_shape *shape) {
  oxl_wire_numbers dims = oxl_numbers_open(message, tag, &r->damage);
  for (uint64_t dim; shape->rank < INT32_MAX && oxl_numbers_next(&dims, &dim); shape->rank++)
    if (shape->rank < OXL_MAX_RANK) shape->dims[shape->rank] = (int64_t)dim;
  return oxl_shape_check(shape, r->err);
}

static oxl_status wrong_amount(oxl_reader *r, const oxl_weight *weight, const char *bound,
                               uint64_t found, const char *unit, uint64_t wanted) {
  return oxl_fail(r->err, OXL_BAD_MODEL, "it has %s%" PRIu64 " %s, but %s%s needs %" PRIu64, bound,
                  found, unit, oxl_dtype_name(weight->dtype), oxl_shape_label(&weight->shape).text,
                  wanted);
}

static oxl_status check_typed_field(oxl_reader *r, oxl_weight *weight, uint64_t raw_size) {
  oxl_typed_field field = oxl_typed_field_of(weight->dtype);
  uint64_t wanted = raw_size / field.width, fewest = 0, most = 0;
  for (oxl_wire wire = oxl_wire_open(weight->source, &r->damage); oxl_wire_next(&wire);) {
    oxl_bytes run = wire.bytes;
    uint64_t count = 0;
    if (wire.tag == field.tag) {
      count = 1;
    } else if (wire.tag != oxl_tag_packed(field.tag)) {
      continue;
    } else if (oxl_tag_type(field.tag) != OXL_WIRE_VARINT) {
      count = run.size / field.width;
      if (run.size == raw_size) weight->raw = run;
    } else if (run.size > LONGEST_COUNTED_RUN) {
      fewest += run.size / LONGEST_VARINT;
      most += run.size;
    } else {
      for (size_t i = 0; i < run.size; i++) count += run.data[i] < 128;
    }
    fewest += count;
    most += count;
  }
  if (wanted >= fewest && wanted <= most) return OXL_OK;
  if (fewest == most) return wrong_amount(r, weight, "", most, "values", wanted);
  return wanted > most ? wrong_amount(r, weight, "at most ", most, "values", wanted)
                       : wrong_amount(r, weight, "at least ", fewest, "values", wanted);
}

static oxl_status read_dense(oxl_reader *r, oxl_weight *weight) {
  int32_t dtype = 0;
  oxl_bytes raw = {0};
  for (oxl_wire wire = oxl_wire_open(weight->source, &r->damage); oxl_wire_next(&wire);) {
    if (wire.tag == TENSOR_DTYPE) dtype = (int32_t)wire.number;
    if (wire.tag == TENSOR_RAW) raw = wire.bytes;
    if (wire.tag == TENSOR_LOCATION) weight->external = wire.number == LOCATION_EXTERNAL;
  }
  if (!dtype) return oxl_fail(r->err, OXL_BAD_MODEL, "it has no element type");
  if (!oxl_dtype_is_valid(dtype))
    return oxl_fail(r->err, OXL_UNSUPPORTED, "its element type, number %d, is not a known one",
                    dtype);
  weight->dtype = (oxl_dtype)dtype;
  weight->decode = oxl_decode_tensor;
  OXL_TRY(read_dims(r, weight->source, TENSOR_DIMS, &weight->shape));
  uint64_t size = oxl_raw_size(weight->dtype, &weight->shape);
  if (!raw.size && !weight->external) return check_typed_field(r, weight, size);
  if (weight->dtype == OXL_STRING)
    return oxl_fail(r->err, OXL_BAD_MODEL, "strings cannot be stored as raw or external data");
  if (weight->external) return oxl_read_external_data(r, weight, size);
  weight->raw = raw;
  return raw.size == size ? OXL_OK : wrong_amount(r, weight, "", raw.size, "bytes of data", size);
}

static oxl_status read_sparse(oxl_reader *r, oxl_weight *weight) {
  oxl_bytes indices = oxl_wire_bytes(weight->source, SPARSE_INDICES, &r->damage);
  OXL_TRY(oxl_read_tensor(r, oxl_wire_bytes(weight->source, SPARSE_VALUES, &r->damage),
                          &weight->values));
  if (indices.data) OXL_TRY(oxl_read_tensor(r, indices, &weight->indices));
  OXL_TRY(read_dims(r, weight->source, SPARSE_DIMS, &weight->shape));
  weight->dtype = weight->values->dtype;
  weight->decode = oxl_decode_sparse_tensor;

  int64_t count = oxl_shape_count(&weight->values->shape);
  if (!count && !weight->indices) return OXL_OK;
  if (weight->indices && oxl_dtype_is_integer(weight->indices->dtype) &&
      (oxl_shape_equal(&weight->indices->shape, &OXL_SHAPE(count)) ||
       oxl_shape_equal(&weight->indices->shape, &OXL_SHAPE(count, weight->shape.rank))))
    return OXL_OK;
  oxl_bytes name = oxl_wire_bytes(weight->values->source, TENSOR_NAME, NULL);
  return oxl_fail(r->err, OXL_BAD_MODEL,
                  "sparse tensor '%.*s' does not have one index for each of its %" PRId64 " values",
                  OXL_SPELL(name), count);
}

oxl_status oxl_read_tensor(oxl_reader *r, oxl_bytes message, const oxl_weight **weight) {
  oxl_weight *made = oxl_weight_create(r->model);
  if (!made) return oxl_no_memory(r->err);
  made->source = message;
  *weight = made;
  oxl_status status = read_dense(r, made);
  if (status == OXL_OK) return oxl_audit_weight(r, made);
  oxl_bytes name = oxl_wire_bytes(message, TENSOR_NAME, NULL);
  return name.size ? oxl_context(r->err, status, "tensor '%.*s'", OXL_SPELL(name))
                   : oxl_context(r->err, status, "an unnamed tensor");
}

oxl_status oxl_read_sparse_tensor(oxl_reader *r, oxl_bytes message, const oxl_weight **weight) {
  oxl_weight *made = oxl_weight_create(r->model);
  if (!made) return oxl_no_memory(r->err);
  made->source = message;
  *weight = made;
  OXL_TRY(read_sparse(r, made));
  return oxl_audit_weight(r, made);
}
