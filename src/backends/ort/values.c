/* Data to and from ONNX Runtime's values. */
#include <stdio.h>

#include "backends/ort/api.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/tensor_data.h"

/* Its element types are numbered as in ONNX, but for three that it took up in another order. */
static const oxl_dtype reordered[] = {OXL_U2, OXL_I2, OXL_F8E8M0};

static int element_type(oxl_dtype dtype) {
  for (int i = 0; i < (int)OXL_COUNT(reordered); i++)
    if (reordered[i] == dtype) return OXL_F8E8M0 + i;
  return (int)dtype;
}

static oxl_status give_strings(const oxl_tensor *tensor, ort_value *value, oxl_error *err) {
  for (int64_t i = 0; i < oxl_tensor_count(tensor); i++) {
    oxl_bytes text = oxl_tensor_string(tensor, i);
    char *room;
    if (!text.size) continue;
    if (!memchr(text.data, 0, text.size)) {
      ORT_TRY(FillStringTensorElement(value, (const char *)text.data, (size_t)i));
    } else if (oxl_ort.GetResizedStringTensorElementBuffer) {
      ORT_TRY(GetResizedStringTensorElementBuffer(value, (size_t)i, text.size, &room));
      memcpy(room, text.data, text.size);
    } else {
      return oxl_fail(err, OXL_UNSUPPORTED, "a string with a NUL needs ONNX Runtime 1.15");
    }
  }
  return OXL_OK;
}

static oxl_status give_packed(const oxl_tensor *tensor, ort_value *value, oxl_error *err) {
  size_t size = oxl_raw_size(tensor->dtype, &tensor->shape);
  void *data;
  if (!size) return OXL_OK;
  ORT_TRY(GetTensorMutableData(value, &data));
  char *packed = oxl_alloc(size + 1, 1); /* A stream in memory ends with a NUL. */
  oxl_wire_writer writer = {packed ? fmemopen(packed, size + 1, "w") : NULL};
  if (writer.stream) {
    oxl_put_elements(&writer, tensor);
    fclose(writer.stream);
    memcpy(data, packed, size);
  }
  oxl_free(packed);
  return writer.size == size ? OXL_OK : oxl_no_memory(err);
}

static oxl_status give_tensor(const oxl_tensor *tensor, ort_value **value, oxl_error *err) {
  const int64_t *dims = tensor->shape.dims;
  size_t rank = (size_t)tensor->shape.rank;
  int type = element_type(tensor->dtype);
  if (tensor->dtype != OXL_STRING && oxl_dtype_bits(tensor->dtype) >= 8) {
    ORT_TRY(CreateTensorWithDataAsOrtValue(oxl_ort.memory, tensor->data, oxl_tensor_bytes(tensor),
                                           dims, rank, type, value));
    return OXL_OK;
  }
  ORT_TRY(CreateTensorAsOrtValue(oxl_ort.allocator, dims, rank, type, value));
  return (tensor->dtype == OXL_STRING ? give_strings : give_packed)(tensor, *value, err);
}

static void write_sequence_maker(oxl_wire_writer *w, oxl_dtype dtype) {
  oxl_put_number(w, MODEL_IR_VERSION, 6);
  size_t graph = oxl_begin_message(w, MODEL_GRAPH), node = oxl_begin_message(w, GRAPH_NODE);
  oxl_put_string(w, NODE_OUTPUT, "empty");
  oxl_put_string(w, NODE_OP_TYPE, "SequenceEmpty");
  size_t part = oxl_begin_message(w, NODE_ATTR);
  oxl_put_string(w, ATTR_NAME, "dtype");
  oxl_put_number(w, ATTR_INT, dtype);
  oxl_put_number(w, ATTR_TYPE, 2);
  oxl_end_message(w, part);
  oxl_end_message(w, node);
  part = oxl_begin_message(w, GRAPH_OUTPUT);
  oxl_put_string(w, INFO_NAME, "empty");
  oxl_end_message(w, part);
  oxl_end_message(w, graph);
  part = oxl_begin_message(w, MODEL_OPSET);
  oxl_put_number(w, OPSET_VERSION, 11);
  oxl_end_message(w, part);
}

/* The C API cannot make a sequence with no items, but a model can. */
static oxl_status give_empty_sequence(oxl_dtype dtype, ort_value **value, oxl_error *err) {
  char model[128];
  oxl_wire_writer writer = {0};
  FILE *stream = fmemopen(model, sizeof model, "w");
  if (!stream) return oxl_no_memory(err);
  write_sequence_maker(&writer, dtype ? dtype : OXL_F32);
  size_t size = writer.size;
  oxl_writer_start(&writer, stream);
  write_sequence_maker(&writer, dtype ? dtype : OXL_F32);
  fclose(stream);
  oxl_writer_free(&writer);
  ort_session *session;
  ORT_TRY(CreateSessionFromArray(oxl_ort.env, model, size, NULL, &session));
  ort_status *status =
      oxl_ort.Run(session, NULL, NULL, NULL, 0, (const char *[]){"empty"}, 1, value);
  oxl_ort.ReleaseSession(session);
  return oxl_ort_check(status, err);
}

oxl_status oxl_ort_value_of(const oxl_datum *from, oxl_dtype item_type, ort_value **value,
                            oxl_error *err) {
  if (from->kind == OXL_TENSOR) return give_tensor(&from->tensor, value, err);
  if (from->kind == OXL_OPTIONAL)
    return from->count ? oxl_ort_value_of(from->items, item_type, value, err) : OXL_OK;
  if (!from->count) return give_empty_sequence(item_type, value, err);
  ort_value **items = (ort_value **)oxl_alloc(from->count, sizeof *items);
  oxl_status status = items ? OXL_OK : oxl_no_memory(err);
  for (size_t i = 0; status == OXL_OK && i < from->count; i++)
    status = oxl_ort_value_of(&from->items[i], item_type, &items[i], err);
  int kind = from->kind == OXL_MAP ? ORT_MAP : ORT_SEQUENCE;
  if (status == OXL_OK)
    status = oxl_ort_check(oxl_ort.CreateValue(items, from->count, kind, value), err);
  for (size_t i = 0; items && i < from->count; i++) oxl_ort.ReleaseValue(items[i]);
  oxl_free((void *)items);
  return status;
}

static oxl_status read_shape(const ort_shape *info, oxl_weight *found, oxl_error *err) {
  int type;
  size_t rank;
  ORT_TRY(GetTensorElementType(info, &type));
  ORT_TRY(GetDimensionsCount(info, &rank));
  if (!oxl_dtype_is_valid(type) || rank > OXL_MAX_RANK)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "onnxlab cannot hold a tensor of element type %d with %zu axes", type, rank);
  found->dtype = type < OXL_F8E8M0 ? (oxl_dtype)type : reordered[type - OXL_F8E8M0];
  found->shape.rank = (int)rank;
  ORT_TRY(GetDimensions(info, found->shape.dims, rank));
  return oxl_shape_check(&found->shape, err);
}

static oxl_status take_strings(const ort_value *from, oxl_tensor *tensor, oxl_error *err) {
  size_t size, count = (size_t)oxl_tensor_count(tensor);
  ORT_TRY(GetStringTensorDataLength(from, &size));
  size_t *starts = oxl_alloc(1, (count + 1) * sizeof *starts + size);
  if (!starts) return oxl_no_memory(err);
  uint8_t *text = (uint8_t *)(starts + count + 1);
  starts[count] = size;
  oxl_status status =
      oxl_ort_check(oxl_ort.GetStringTensorContent(from, text, size, starts, count), err);
  for (size_t i = 0; status == OXL_OK && i < count; i++)
    status = oxl_tensor_set_string(tensor, (int64_t)i,
                                   (oxl_bytes){text + starts[i], starts[i + 1] - starts[i]}, err);
  oxl_free(starts);
  return status;
}

static oxl_status take_tensor(ort_value *from, oxl_tensor *tensor, oxl_error *err) {
  ort_shape *info;
  oxl_weight found = {0};
  ORT_TRY(GetTensorTypeAndShape(from, &info));
  oxl_status status = read_shape(info, &found, err);
  oxl_ort.ReleaseTensorTypeAndShapeInfo(info);
  OXL_TRY(status);
  if (!oxl_shape_count(&found.shape))
    return oxl_tensor_create(tensor, found.dtype, &found.shape, err);
  if (found.dtype == OXL_STRING) {
    OXL_TRY(oxl_tensor_create(tensor, OXL_STRING, &found.shape, err));
    return take_strings(from, tensor, err);
  }
  void *data;
  ORT_TRY(GetTensorMutableData(from, &data));
  found.raw = (oxl_bytes){data, oxl_raw_size(found.dtype, &found.shape)};
  return oxl_decode_tensor(&found, tensor, err); /* It lies as it would in a file. */
}

static oxl_status take_item(const ort_value *from, size_t index, oxl_datum *item, oxl_error *err) {
  ort_value *value;
  ORT_TRY(GetValue(from, (int)index, oxl_ort.allocator, &value));
  oxl_datum borrowed = {0};
  oxl_status status = oxl_ort_datum_of(value, &borrowed, err);
  if (status == OXL_OK) status = oxl_datum_keep(item, &borrowed, err);
  oxl_datum_release(&borrowed);
  oxl_ort.ReleaseValue(value);
  return status;
}

oxl_status oxl_ort_datum_of(ort_value *from, oxl_datum *datum, oxl_error *err) {
  int is_there = 0, kind;
  if (from) ORT_TRY(HasValue(from, &is_there));
  if (!is_there) return oxl_datum_create(datum, OXL_OPTIONAL, 0, err);
  ORT_TRY(GetValueType(from, &kind));
  if (kind == ORT_TENSOR) {
    datum->kind = OXL_TENSOR;
    return take_tensor(from, &datum->tensor, err);
  }
  if (kind != ORT_SEQUENCE && kind != ORT_MAP)
    return oxl_fail(err, OXL_UNSUPPORTED, "it is sparse or opaque, which onnxlab cannot hold");
  size_t count;
  ORT_TRY(GetValueCount(from, &count));
  OXL_TRY(oxl_datum_create(datum, kind == ORT_MAP ? OXL_MAP : OXL_SEQUENCE, count, err));
  for (size_t i = 0; i < count; i++) OXL_TRY(take_item(from, i, &datum->items[i], err));
  return OXL_OK;
}
