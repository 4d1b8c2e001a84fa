/* Values on their way to and from the page. */
#include <stdlib.h>

#include "formats/onnx.h"
#include "tools/inputs.h"
#include "tools/statistics.h"
#include "workspace/editing.h"
#include "workspace/toolkit/toolkit.h"

static oxl_status read_bytes(const oxl_order *order, const json_t *value, oxl_bytes *bytes) {
  int64_t all = (int64_t)order->bytes.size, offset = 0, size = 0;
  OXL_TRY(oxl_order_integer(order, value, "offset", 0, all, &offset));
  OXL_TRY(oxl_order_integer(order, value, "size", 0, all - offset, &size));
  *bytes = size ? (oxl_bytes){order->bytes.data + offset, (size_t)size} : (oxl_bytes){0};
  return OXL_OK;
}

static oxl_status read_shape(const oxl_request *call, const json_t *sizes, oxl_shape *shape) {
  if (!json_is_array(sizes) || json_array_size(sizes) > OXL_MAX_RANK)
    return oxl_refuse(call, "its shape is no list of up to %d sizes", OXL_MAX_RANK);
  *shape = (oxl_shape){(int)json_array_size(sizes)};
  for (int axis = 0; axis < shape->rank; axis++) {
    const json_t *size = json_array_get(sizes, (size_t)axis);
    shape->dims[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
  }
  return oxl_shape_check(shape, call->err);
}

static oxl_status read_tensor(const oxl_request *call, const json_t *value, oxl_bytes bytes,
                              oxl_tensor *tensor) {
  const char *type = json_string_value(json_object_get(value, "type"));
  const json_t *texts = json_object_get(value, "texts");
  oxl_dtype dtype = OXL_F32;
  while (dtype < OXL_DTYPE_COUNT && strcmp(type, oxl_dtype_name(dtype)) != 0) dtype++;
  if (dtype == OXL_DTYPE_COUNT) return oxl_refuse(call, "'%.40s' is no element type", type);
  oxl_shape shape;
  OXL_TRY(read_shape(call, json_object_get(value, "shape"), &shape));
  uint64_t count = (uint64_t)oxl_shape_count(&shape);
  if (dtype == OXL_STRING ? json_array_size(texts) != count
                          : bytes.size != count * oxl_dtype_size(dtype))
    return oxl_refuse(call, "its elements do not make up %s%s", type, oxl_shape_label(&shape).text);
  OXL_TRY(oxl_tensor_create(tensor, dtype, &shape, call->err));
  if (dtype != OXL_STRING && bytes.size) memcpy(tensor->data, bytes.data, bytes.size);
  for (size_t i = 0; dtype == OXL_STRING && i < count; i++) {
    const json_t *text = json_array_get(texts, i);
    oxl_bytes letters = {(const uint8_t *)json_string_value(text), json_string_length(text)};
    OXL_TRY(oxl_tensor_set_string(tensor, (int64_t)i, letters, call->err));
  }
  return OXL_OK;
}

static oxl_status read_value(const oxl_order *order, const json_t *value, oxl_named_datum *read) {
  const oxl_request *call = order->call;
  oxl_bytes bytes;
  OXL_TRY(read_bytes(order, value, &bytes));
  read->datum.kind = OXL_TENSOR;
  if (json_is_string(json_object_get(value, "type")))
    return read_tensor(call, value, bytes, &read->datum.tensor);
  const oxl_value *input;
  OXL_TRY(oxl_find_input(order->model, read->name, &input, call->err));
  return oxl_pb_parse(bytes, NULL, input->declared, call->scratch, read, call->err);
}

oxl_status oxl_order_values(const oxl_order *order, const char *key, oxl_data_set *values) {
  const json_t *list = json_object_get(order->fields, key);
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *value = json_array_get(list, i);
    const char *name = json_string_value(json_object_get(value, "name"));
    if (!name) return oxl_refuse(order->call, "a value has no name");
    oxl_named_datum read = {name};
    oxl_status status = read_value(order, value, &read);
    if (status != OXL_OK) {
      oxl_datum_release(&read.datum);
      return oxl_context(order->call->err, status, "'%.200s'", name);
    }
    OXL_TRY(oxl_data_set_add(values, name, &read.datum, order->call->err));
  }
  return OXL_OK;
}

static oxl_status append_container(oxl_text *data, const oxl_named_datum *value, oxl_error *err) {
  char *bytes = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&bytes, &size);
  if (!stream) return oxl_no_memory(err);
  oxl_status status = oxl_pb_write(stream, value, err);
  if (fclose(stream)) status = oxl_no_memory(err);
  if (status == OXL_OK) oxl_text_append(data, bytes, size);
  free(bytes);
  return status;
}

static void append_tensor(json_t **value, oxl_text *data, const oxl_tensor *tensor) {
  json_t *shape = oxl_json_integers(tensor->shape.dims, tensor->shape.rank);
  oxl_json_set(value, "shape", shape);
  oxl_json_set(value, "type", json_string(oxl_dtype_name(tensor->dtype)));
  if (tensor->dtype != OXL_STRING) {
    oxl_text_append(data, tensor->data, oxl_tensor_bytes(tensor));
    return;
  }
  json_t *texts = json_array();
  for (int64_t i = 0; i < oxl_tensor_count(tensor); i++)
    oxl_json_append(&texts, oxl_json_bytes(oxl_tensor_string(tensor, i)));
  oxl_json_set(value, "texts", texts);
}

oxl_status oxl_answer_values(const oxl_request *call, const oxl_data_set *values) {
  json_t *list = json_array();
  oxl_text data = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < values->count; i++) {
    const oxl_named_datum *named = &values->items[i];
    size_t offset = data.size;
    json_t *value =
        json_pack("{so so sI}", "name", oxl_json_text(named->name), "label",
                  oxl_json_text(oxl_datum_label(&named->datum).text), "offset", (json_int_t)offset);
    if (named->datum.kind == OXL_TENSOR)
      append_tensor(&value, &data, &named->datum.tensor);
    else
      status = append_container(&data, named, call->err);
    oxl_json_set(&value, "size", json_integer((json_int_t)(data.size - offset)));
    oxl_json_append(&list, value);
  }
  oxl_reply_set(call->reply, "values", list);
  oxl_reply_add_array(call->reply, "data", OXL_U8, data.data, data.size);
  if (data.failed) status = oxl_no_memory(call->err);
  oxl_text_free(&data);
  return status;
}
