/* Weights, in the model's file or in its side file. */
#include <inttypes.h>

#include "base/file.h"
#include "formats/onnx/tensor_data.h"
#include "formats/onnx/writer.h"
#include "kernels/convert.h"

enum { SMALLEST_MOVED = 1024, PAGE = 4096, LARGEST_PAGE = 1 << 16 };

static bool is_large(const oxl_weight *weight) {
  return weight->dtype != OXL_STRING &&
         oxl_raw_size(weight->dtype, &weight->shape) >= SMALLEST_MOVED;
}

static bool goes_to_side_file(const oxl_onnx_writer *w, const oxl_weight *weight) {
  if (!w->side_name) return false;
  return weight->external ||
         (is_large(weight) && (w->move_out || (w->new_out && !weight->source.data)));
}

static void tally(oxl_onnx_writer *w, const oxl_weight *weight) {
  if (weight->external) {
    w->external_size += weight->raw.size;
  } else if (!weight->source.data && is_large(weight)) {
    w->new_size += oxl_raw_size(weight->dtype, &weight->shape);
  }
}

static void put_converted(oxl_wire_writer *out, const oxl_tensor *from, oxl_dtype dtype) {
  uint64_t piece[2048];
  int64_t count = oxl_tensor_count(from), most = OXL_COUNT(piece);
  size_t width = oxl_dtype_size(from->dtype);
  for (int64_t at = 0; at < count && !ferror(out->stream); at += most) {
    int64_t size = oxl_min(most, count - at);
    oxl_convert(dtype, piece, from->dtype, (const char *)from->data + at * width, size);
    oxl_put_raw(out, (oxl_bytes){(const uint8_t *)piece, size * oxl_dtype_size(dtype)});
    oxl_file_passed(size * width);
  }
}

/* The bytes of raw_data. */
static oxl_status put_data(oxl_wire_writer *out, const oxl_weight *weight, oxl_error *err) {
  if (weight->raw.data || !out->stream) {
    oxl_put_raw(out, (oxl_bytes){weight->raw.data, oxl_raw_size(weight->dtype, &weight->shape)});
    return OXL_OK;
  }
  const oxl_tensor *tensor;
  OXL_TRY(oxl_weight_tensor(weight->converted ? weight->converted : weight, &tensor, err));
  if (weight->converted)
    put_converted(out, tensor, weight->dtype);
  else
    oxl_put_elements(out, tensor);
  return OXL_OK;
}

static uint64_t place(oxl_onnx_writer *w, const oxl_weight *weight, uint64_t size) {
  oxl_bytes key = weight->raw.data ? weight->raw : (oxl_bytes){(const uint8_t *)weight};
  const oxl_placement *known = oxl_map_get(&w->placed, &key, sizeof key);
  if (known) return known->offset;
  uint64_t alignment = size >= LARGEST_PAGE ? PAGE : OXL_ALIGNMENT;
  oxl_placement placement = {key, weight, (w->side_size + alignment - 1) / alignment * alignment};
  oxl_placement *kept = oxl_arena_copy(&w->arena, &placement, sizeof placement);
  if (!kept || !oxl_map_put(&w->placed, &kept->key, sizeof key, kept) ||
      !OXL_PUSH(&w->placements, kept))
    oxl_writer_lacks_memory(w);
  w->side_size = placement.offset + size;
  return placement.offset;
}

static void put_external_entry(oxl_wire_writer *wire, const char *key, const char *value) {
  size_t entry = oxl_begin_message(wire, TENSOR_EXTERNAL);
  oxl_put_string(wire, ENTRY_KEY, key);
  oxl_put_string(wire, ENTRY_VALUE, value);
  oxl_end_message(wire, entry);
}

static void put_reference(oxl_onnx_writer *w, const oxl_weight *weight) {
  uint64_t size = oxl_raw_size(weight->dtype, &weight->shape);
  char offset[24], length[24];
  snprintf(offset, sizeof offset, "%" PRIu64, place(w, weight, size));
  snprintf(length, sizeof length, "%" PRIu64, size);
  put_external_entry(&w->wire, "location", w->side_name);
  put_external_entry(&w->wire, "offset", offset);
  put_external_entry(&w->wire, "length", length);
  for (oxl_wire old = oxl_wire_open(weight->source, NULL); oxl_wire_find(&old, TENSOR_EXTERNAL);) {
    oxl_bytes key = oxl_wire_bytes(old.bytes, ENTRY_KEY, NULL);
    if (!oxl_bytes_are(key, "location") && !oxl_bytes_are(key, "offset") &&
        !oxl_bytes_are(key, "length") && !oxl_bytes_are(key, "checksum"))
      oxl_put_field(&w->wire, &old);
  }
  oxl_put_number(&w->wire, TENSOR_LOCATION, LOCATION_EXTERNAL);
}

static void put_dense(oxl_onnx_writer *w, const oxl_weight *weight, const char *name,
                      bool is_part) {
  tally(w, weight);
  oxl_file_skipped(weight->source.size);
  /* The onnx package does not load the parts of a sparse tensor from a side file. */
  bool moves_in = weight->external && (w->move_in || (w->small_in && !is_large(weight)));
  bool moved = !moves_in && goes_to_side_file(w, weight) && (weight->external || !is_part);
  bool is_new = !weight->source.data && weight->dtype != OXL_STRING;
  bool inlined = !moved && (is_new || moves_in);
  if (!weight->source.data && !moved && !inlined) {
    const oxl_tensor *texts;
    if (w->status == OXL_OK) w->status = oxl_weight_tensor(weight, &texts, w->err);
    if (w->status == OXL_OK) oxl_put_tensor(&w->wire, texts, name);
    return;
  }
  uint32_t typed = oxl_typed_field_of(weight->dtype).tag;
  uint32_t replaced[] = {TENSOR_NAME,     TENSOR_RAW,      typed, oxl_tag_packed(typed),
                         TENSOR_EXTERNAL, TENSOR_LOCATION, 0};
  if (!moved && !inlined) replaced[1] = 0;
  oxl_wire_rest rest = oxl_rest_of(weight->source, name ? replaced : replaced + 1);
  if (!weight->source.data) oxl_put_type_and_shape(&w->wire, weight->dtype, &weight->shape);
  oxl_copy_up_to(&w->wire, &rest, TENSOR_NAME);
  oxl_put_string(&w->wire, TENSOR_NAME, name);
  if (inlined) {
    oxl_put_header(&w->wire, TENSOR_RAW, oxl_raw_size(weight->dtype, &weight->shape));
    if (w->status == OXL_OK) w->status = put_data(&w->wire, weight, w->err);
  }
  oxl_copy_up_to(&w->wire, &rest, TENSOR_EXTERNAL);
  if (moved) put_reference(w, weight);
  oxl_copy_rest(&w->wire, &rest);
}

static void put_weight(oxl_onnx_writer *w, uint32_t tag, const oxl_weight *weight, const char *name,
                       bool is_part) {
  static const uint32_t parts[] = {SPARSE_VALUES, SPARSE_INDICES, 0};
  size_t message = oxl_begin_message(&w->wire, tag);
  if (weight->values) {
    oxl_wire_rest rest = oxl_rest_of(weight->source, parts);
    put_weight(w, SPARSE_VALUES, weight->values, name, true);
    if (weight->indices) put_weight(w, SPARSE_INDICES, weight->indices, NULL, true);
    oxl_copy_rest(&w->wire, &rest);
  } else {
    put_dense(w, weight, name, is_part);
  }
  oxl_end_message(&w->wire, message);
}

void oxl_write_weight(oxl_onnx_writer *w, uint32_t tag, const oxl_weight *weight,
                      const char *name) {
  put_weight(w, tag, weight, name, false);
}

oxl_status oxl_write_side_file(const oxl_onnx_writer *w, FILE *stream) {
  static const uint8_t zeros[PAGE];
  oxl_wire_writer out = {stream};
  for (size_t i = 0; i < w->placements.count && !ferror(stream); i++) {
    const oxl_weight *weight = w->placements.items[i]->weight;
    oxl_put_raw(&out, (oxl_bytes){zeros, w->placements.items[i]->offset - out.size});
    OXL_TRY(put_data(&out, weight, w->err));
  }
  return OXL_OK;
}
