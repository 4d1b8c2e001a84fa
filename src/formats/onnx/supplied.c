#include "formats/onnx/supplied.h"

#include "formats/onnx/tensor_data.h"
#include "graph/build.h"
#include "graph/fit.h"
#include "graph/patch.h"

typedef struct {
  oxl_weight_request request;
  oxl_status (*fetch)(void *context, const oxl_weight_request *request, oxl_error *err);
  void *context;
} supplier;

static oxl_status fetch(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  const supplier *from = weight->supplier;
  oxl_weight_request request = from->request;
  if (!from->fetch || weight->dtype == OXL_STRING)
    return oxl_fail(err, OXL_BAD_USAGE, "weight '%s' was given no data", request.name);
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  request.dtype = weight->dtype;
  request.shape = weight->shape;
  request.data = tensor->data;
  request.size = (size_t)oxl_raw_size(weight->dtype, &weight->shape);
  oxl_error_set(err, "it could not be fetched");
  oxl_status status = from->fetch(from->context, &request, err);
  if (status != OXL_OK) return oxl_context(err, status, "weight '%s'", request.name);
  oxl_unpack_in_place(tensor);
  return OXL_OK;
}

bool oxl_defer_weight(oxl_model *model, oxl_weight *weight, const oxl_weight_request *request,
                      const oxl_load_options *options) {
  supplier from = {*request, options->fetch_weight, options->fetch_context};
  weight->source = (oxl_bytes){0};
  weight->external = false;
  weight->decode = fetch;
  weight->supplier = oxl_arena_copy(&model->arena, &from, sizeof from);
  return weight->supplier != NULL;
}

static oxl_status lend(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  (void)err;
  *tensor = (oxl_tensor){weight->dtype, weight->shape, (void *)weight->supplier};
  return OXL_OK;
}

static const oxl_weight *weight_for(oxl_patch *patch, const oxl_value *value,
                                    const oxl_tensor *tensor, const oxl_load_options *options) {
  if (tensor->storage) return oxl_patch_weight(patch, tensor);
  oxl_weight *weight = oxl_weight_create(patch->model);
  if (!weight) return NULL;
  weight->dtype = tensor->dtype;
  weight->shape = tensor->shape;
  weight->decode = lend;
  weight->supplier = tensor->data;
  if (tensor->data || !oxl_tensor_count(tensor)) return weight;
  return oxl_defer_weight(patch->model, weight, &(oxl_weight_request){value->name}, options)
             ? weight
             : NULL;
}

static oxl_status check_fit(const oxl_value *value, const oxl_datum *given,
                            const oxl_load_options *options, oxl_error *err) {
  const oxl_weight *old = value->initializer;
  const oxl_tensor *tensor = &given->tensor;
  OXL_TRY(oxl_check_datum(old ? NULL : value->declared, given, options->fetch_weight, err));
  if (given->kind != OXL_TENSOR) return oxl_fail(err, OXL_BAD_INPUT, "it is not a tensor");
  if (!old || (old->dtype == tensor->dtype && oxl_shape_equal(&old->shape, &tensor->shape)))
    return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "it is %s%s, but the model has %s%s",
                  oxl_dtype_name(tensor->dtype), oxl_shape_label(&tensor->shape).text,
                  oxl_dtype_name(old->dtype), oxl_shape_label(&old->shape).text);
}

/* `given` has a flag for each value, by its id. */
static oxl_status plan_weights(oxl_patch *patch, const oxl_load_options *options, bool *given) {
  for (size_t i = 0; i < options->weight_count && patch->status == OXL_OK; i++) {
    const oxl_named_datum *named = &options->weights[i];
    const oxl_value *value = oxl_graph_find_value(patch->model->graph, named->name);
    if (!value || value->producer)
      return oxl_fail(patch->err, OXL_BAD_INPUT, "the model has no weight or input named '%s'",
                      named->name);
    if (given[value->id])
      return oxl_fail(patch->err, OXL_BAD_INPUT, "weight '%s' is given twice", named->name);
    given[value->id] = true;
    oxl_status status = check_fit(value, &named->datum, options, patch->err);
    if (status != OXL_OK) return oxl_context(patch->err, status, "weight '%s'", named->name);
    const oxl_weight *weight = weight_for(patch, value, &named->datum.tensor, options);
    if (oxl_patch_has_memory(patch, weight != NULL))
      oxl_patch_set_initializer(patch, value, weight);
  }
  return patch->status;
}

/* Before IR version 4, every weight is listed as an input. */
static void plan_inputs(oxl_patch *patch, const bool *given) {
  const oxl_graph *graph = patch->model->graph;
  if (patch->model->ir_version < OXL_FIRST_IR_WITH_CONSTANTS) return;
  const oxl_value **kept =
      (const oxl_value **)oxl_patch_alloc(patch, graph->input_count, sizeof(const oxl_value *));
  size_t count = 0;
  for (size_t i = 0; kept && i < graph->input_count; i++)
    if (graph->inputs[i]->initializer || !given[graph->inputs[i]->id])
      kept[count++] = graph->inputs[i];
  if (count < graph->input_count) oxl_patch_set_inputs(patch, graph, kept, count);
}

oxl_status oxl_supply_weights(oxl_model *model, const oxl_load_options *options, oxl_error *err) {
  bool *given = oxl_alloc(model->value_count, sizeof *given);
  if (!given) return oxl_no_memory(err);
  oxl_patch patch = oxl_patch_begin(model, "supply-weights", err);
  oxl_status status = plan_weights(&patch, options, given);
  if (status == OXL_OK) {
    plan_inputs(&patch, given);
    status = oxl_patch_apply(&patch);
  }
  oxl_patch_free(&patch);
  oxl_free(given);
  return status;
}
