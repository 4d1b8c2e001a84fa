/* Reading an order, and getting its model and inputs ready. */
#include "base/clock.h"
#include "formats/onnx.h"
#include "tools/load.h"
#include "workspace/editing.h"
#include "workspace/toolkit/toolkit.h"

oxl_status oxl_order_integer(const oxl_order *order, const json_t *object, const char *key,
                             int64_t low, int64_t high, int64_t *number) {
  const json_t *field = json_object_get(object, key);
  if (!field) return OXL_OK;
  *number = json_integer_value(field);
  if (json_is_integer(field) && *number >= low && *number <= high) return OXL_OK;
  return oxl_refuse(order->call, "'%s' must be a whole number from %lld to %lld", key,
                    (long long)low, (long long)high);
}

/* From the order's "shapes", which are written as for --shape. */
static oxl_status make_up_inputs(oxl_order *order) {
  const oxl_request *call = order->call;
  const json_t *texts = json_object_get(order->fields, "shapes");
  size_t count = json_array_size(texts);
  oxl_input_shape *shapes = OXL_NEW(call->scratch, oxl_input_shape, count + 1);
  if (!shapes) return oxl_no_memory(call->err);
  for (size_t i = 0; i < count; i++) {
    const char *text = json_string_value(json_array_get(texts, i));
    oxl_input_hint hint;
    OXL_TRY(oxl_parse_hint(text ? text : "", false, call->scratch, &hint, call->err));
    shapes[i] = (oxl_input_shape){hint.name, hint.shape};
  }
  if (order->model == call->workspace->model && !count)
    return oxl_feeds_gather(call, &order->inputs);
  return oxl_make_up_inputs(order->model, &(oxl_made_up_options){0, shapes, count}, &order->inputs,
                            NULL, call->err);
}

/* WebNN builds its graph for fixed sizes only. */
static void tell_open_sizes(const oxl_order *order) {
  json_t *sizes = json_array();
  bool any = false;
  for (size_t i = 0; i < order->inputs.count; i++) {
    const oxl_named_datum *given = &order->inputs.items[i];
    const oxl_type *type = oxl_input_named(order->model, given->name)->declared;
    const oxl_shape *shape = &given->datum.tensor.shape;
    for (int axis = 0; type && type->rank == shape->rank && axis < shape->rank; axis++) {
      any |= type->dims[axis].size < 0;
      if (type->dims[axis].name)
        oxl_json_append(&sizes, json_pack("[oI]", oxl_json_text(type->dims[axis].name),
                                          (json_int_t)shape->dims[axis]));
    }
  }
  oxl_reply_merge(order->call->reply, json_pack("{so sb}", "sizes", sizes, "hasOpenSizes", any));
}

/* Gives the inputs, and the model as one ONNX file unless it came as that. */
static oxl_status prepare(oxl_order *order) {
  const oxl_request *call = order->call;
  const oxl_model *model = order->model;
  if (!model->graph->output_count) return oxl_refuse(call, "the model has no outputs");
  OXL_TRY(make_up_inputs(order));
  OXL_TRY(oxl_answer_values(call, &order->inputs));
  tell_open_sizes(order);
  if (model->source.data && model->source.data == order->bytes.data) return OXL_OK;
  oxl_bytes bytes;
  OXL_TRY(oxl_onnx_encode(model, INT32_MAX, call->scratch, &bytes, call->err));
  oxl_reply_add_array(call->reply, "model", OXL_U8, bytes.data, bytes.size);
  return OXL_OK;
}

/* Leaves `*own` NULL for the open model. */
static oxl_status load(const oxl_order *order, oxl_model **own) {
  const oxl_request *call = order->call;
  const char *path = json_string_value(json_object_get(order->fields, "path"));
  int64_t size = -1;
  OXL_TRY(
      oxl_order_integer(order, order->fields, "modelSize", 0, (int64_t)order->bytes.size, &size));
  if (size >= 0)
    return oxl_parse_model((oxl_bytes){order->bytes.data, (size_t)size}, NULL, NULL, own,
                           call->err);
  if (!path) return OXL_OK;
  OXL_TRY(oxl_check_path(call, path, OXL_TO_READ));
  return oxl_load_model(path, NULL, own, call->err);
}

static oxl_status fulfil(oxl_order *order, oxl_order_fn *work, oxl_model **own) {
  oxl_request *call = order->call;
  double start = oxl_now();
  OXL_TRY(load(order, own));
  oxl_reply_set(call->reply, "readMs", json_real(1e3 * (oxl_now() - start)));
  order->model = *own ? *own : call->workspace->model;
  if (work == prepare) return prepare(order);
  if (!*own) return oxl_refuse(call, "this order must bring its own model");
  OXL_TRY(oxl_order_values(order, "inputs", &order->inputs));
  pthread_mutex_unlock(&call->workspace->turn);
  oxl_status status = work(order);
  pthread_mutex_lock(&call->workspace->turn);
  return status;
}

static oxl_status stop(oxl_order *order) {
  int64_t job = 0;
  OXL_TRY(oxl_order_integer(order, order->fields, "job", 1, INT64_MAX, &job));
  order->call->workspace->stopped_toolkit_job = job;
  return OXL_OK;
}

oxl_status oxl_command_toolkit(oxl_request *call) {
  static const struct {
    const char *name;
    oxl_order_fn *work;
  } kinds[] = {{"prepare", prepare},
               {"run", oxl_toolkit_run},
               {"profile", oxl_toolkit_profile},
               {"judge", oxl_toolkit_judge},
               {"stop", stop}};
  oxl_order_fn *work = NULL;
  for (size_t i = 0; i < OXL_COUNT(kinds); i++)
    if (oxl_word_is(call->arguments, kinds[i].name)) work = kinds[i].work;
  double start = oxl_now();
  oxl_order order = {call};
  oxl_bytes line = oxl_split_request(call->attachment, &order.bytes);
  if (work && line.size)
    order.fields = json_loadb((const char *)line.data, line.size, JSON_ALLOW_NUL, NULL);
  if (!order.fields) return oxl_refuse(call, "this command takes an order from the toolkit page");
  oxl_model *own = NULL;
  oxl_status status = work == stop ? stop(&order) : fulfil(&order, work, &own);
  oxl_data_set_free(&order.inputs);
  oxl_model_free(own);
  json_decref(order.fields);
  oxl_reply_set(call->reply, "busyMs", json_real(1e3 * (oxl_now() - start)));
  return status;
}
