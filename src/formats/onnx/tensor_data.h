/* The elements of a TensorProto, to and from memory. */
#ifndef OXL_FORMATS_ONNX_TENSOR_DATA_H
#define OXL_FORMATS_ONNX_TENSOR_DATA_H

#include "formats/wire_writer.h"
#include "graph/weight.h"

/* The size of the elements as raw_data. */
static inline uint64_t oxl_raw_size(oxl_dtype dtype, const oxl_shape *shape) {
  return ((uint64_t)oxl_shape_count(shape) * (uint64_t)oxl_dtype_bits(dtype) + 7) / 8;
}

/* The field that holds elements of a type when raw_data does not. Each of its numbers stands for
 * `width` bytes of raw data. */
typedef struct {
  uint32_t tag;
  size_t width;
} oxl_typed_field;

oxl_typed_field oxl_typed_field_of(oxl_dtype dtype);

oxl_weight_decoder oxl_decode_tensor, oxl_decode_sparse_tensor;
/* Turns raw data at the start of the tensor's memory into its elements. */
void oxl_unpack_in_place(oxl_tensor *tensor);
/* Where value `i` goes, or -1. An index is a position, or one coordinate for each axis. */
int64_t oxl_sparse_position(const oxl_tensor *indices, int64_t i, const oxl_shape *shape);

/* The bytes of raw_data, with no header. Not for strings. */
void oxl_put_elements(oxl_wire_writer *w, const oxl_tensor *tensor);
void oxl_put_type_and_shape(oxl_wire_writer *w, oxl_dtype dtype, const oxl_shape *shape);
/* All the fields of a TensorProto. `name` may be NULL. */
void oxl_put_tensor(oxl_wire_writer *w, const oxl_tensor *tensor, const char *name);

#endif
