/* From a model's bytes to a program, with each fault told by ONNXIFI's status for it. */
#include "apps/onnxifi/objects.h"
#include "graph/patch.h"
#include "ops/annotations.h"
#include "tools/check.h"

static onnxStatus check_versions(const oxl_model *model) {
  if (model->ir_version > OXL_NEWEST_IR_VERSION)
    return ifi_fail(UNSUPPORTED_VERSION, "IR version %lld is newer than onnxlab",
                    (long long)model->ir_version);
  for (size_t i = 0; i < model->opset_count; i++) {
    oxl_opset opset = model->opsets[i];
    int newest = oxl_newest_opset(opset.domain);
    if (newest && opset.version > newest)
      return ifi_fail(UNSUPPORTED_VERSION, "opset %d of %s is newer than onnxlab", opset.version,
                      oxl_domain_name(opset.domain));
  }
  return IFI(SUCCESS);
}

/* ---- Ports ---- */

static onnxStatus add_port(ifi_ports *ports, const oxl_value *value) {
  if (oxl_map_get_name(&ports->by_name, value->name)) return IFI(SUCCESS);
  ifi_port *port = &ports->items[ports->count++];
  port->value = value;
  return oxl_map_put_name(&ports->by_name, value->name, port) ? IFI(SUCCESS) : ifi_no_memory();
}

static onnxStatus list_ports(ifi_model *m) {
  const oxl_graph *graph = m->model->graph;
  m->inputs.items = OXL_NEW(&m->arena, ifi_port, graph->input_count);
  m->outputs.items = OXL_NEW(&m->arena, ifi_port, graph->output_count);
  if (!m->inputs.items || !m->outputs.items) return ifi_no_memory();
  if (!graph->output_count) return ifi_fail(INVALID_MODEL, "the model has no output");
  for (size_t i = 0; i < graph->input_count; i++)
    if (!graph->inputs[i]->initializer) IFI_TRY(add_port(&m->inputs, graph->inputs[i]));
  for (size_t i = 0; i < graph->output_count; i++)
    IFI_TRY(add_port(&m->outputs, graph->outputs[i].value));
  return IFI(SUCCESS);
}

/* A clone's values have the ids of its original's, so its facts serve too. */
static onnxStatus describe_ports(ifi_ports *ports, const oxl_facts *facts) {
  for (ifi_port *port = ports->items; port < ports->items + ports->count; port++) {
    oxl_fact fact = oxl_fact_type(oxl_facts_of(facts, port->value));
    if (fact.kind > OXL_TENSOR || (fact.dtype && !ifi_can_carry(fact.dtype)))
      return ifi_fail(UNSUPPORTED_DATATYPE, "'%s' is %s, which ONNXIFI cannot carry",
                      port->value->name, oxl_fact_label(oxl_facts_symbols(facts), &fact).text);
    port->dtype = fact.dtype;
    port->shape = fact.shape;
    for (int i = 0; i < fact.shape.rank; i++)
      if (!oxl_dim_is_number(fact.shape.dims[i])) port->shape.dims[i] = -1;
  }
  return IFI(SUCCESS);
}

/* ---- Inference ---- */

static onnxStatus check_nodes(const oxl_model *model, const oxl_facts *facts) {
  for (const oxl_node *node = model->graph->first; node; node = node->next) {
    const char *problem = oxl_facts_problem(facts, node);
    if (!problem) continue;
    oxl_status status = oxl_facts_problem_status(facts, node);
    return oxl_fail(ifi_error(),
                    status == OXL_UNSUPPORTED  ? IFI(UNSUPPORTED_ATTRIBUTE)
                    : status == OXL_OVER_LIMIT ? IFI(UNSUPPORTED_SHAPE)
                    : status == OXL_BAD_SHAPE  ? IFI(MISMATCHING_SHAPE)
                                               : IFI(INVALID_MODEL),
                    "%s: %s", oxl_node_label(node).text, problem);
  }
  return IFI(SUCCESS);
}

static onnxStatus check_annotations(const oxl_model *model, const oxl_facts *facts) {
  for (const oxl_node *node = model->graph->first; node; node = node->next) {
    for (int i = 0; i < node->output_count; i++) {
      const oxl_value *value = node->outputs[i];
      if (!value || !oxl_contradicts(facts, value, value->declared, ifi_error())) continue;
      const oxl_fact *fact = oxl_facts_of(facts, value);
      const oxl_type *type = value->declared;
      bool is_of_type =
          type->kind == fact->kind && (!type->dtype || !fact->dtype || type->dtype == fact->dtype);
      return is_of_type ? IFI(MISMATCHING_SHAPE) : IFI(MISMATCHING_DATATYPE);
    }
  }
  return IFI(SUCCESS);
}

static onnxStatus check_inputs(const ifi_ports *inputs) {
  for (const ifi_port *port = inputs->items; port < inputs->items + inputs->count; port++) {
    if (port->value->declared && port->value->declared->rank > OXL_MAX_RANK)
      return ifi_fail(UNSUPPORTED_SHAPE, "input '%s' has more than %d axes", port->value->name,
                      OXL_MAX_RANK);
    if (!port->dtype)
      return ifi_fail(INVALID_MODEL, "input '%s' has no element type", port->value->name);
  }
  return IFI(SUCCESS);
}

/* `model` is the model itself, or a clone whose inputs have been given sizes. */
static onnxStatus infer(ifi_model *m, const oxl_model *model) {
  oxl_facts *facts;
  IFI_TRY(ifi_status(oxl_infer_model(model, (oxl_infer_options){0}, &facts, ifi_error()),
                     IFI(INVALID_MODEL)));
  onnxStatus status = IFI(SUCCESS);
  bool is_original = model == m->model;
  if (is_original) status = describe_ports(&m->inputs, facts);
  if (is_original && status == IFI(SUCCESS)) status = check_inputs(&m->inputs);
  if (status == IFI(SUCCESS)) status = check_nodes(model, facts);
  if (is_original && status == IFI(SUCCESS)) status = check_annotations(model, facts);
  if (status == IFI(SUCCESS)) status = describe_ports(&m->outputs, facts);
  oxl_facts_free(facts);
  return status;
}

onnxStatus ifi_model_resize(ifi_model *m) {
  oxl_model *clone;
  IFI_TRY(ifi_status(oxl_model_clone(m->model, &clone, ifi_error()), IFI(INTERNAL_ERROR)));
  oxl_patch patch = oxl_patch_begin(clone, "sizes", ifi_error());
  for (const ifi_port *port = m->inputs.items; port < m->inputs.items + m->inputs.count; port++) {
    oxl_declared_dim dims[OXL_MAX_RANK];
    for (int i = 0; i < port->shape.rank; i++) dims[i] = (oxl_declared_dim){port->shape.dims[i]};
    oxl_patch_set_type(&patch, oxl_graph_find_value(clone->graph, port->value->name),
                       &(oxl_type){OXL_TENSOR, port->dtype, port->shape.rank, dims});
  }
  onnxStatus status = ifi_status(oxl_patch_apply(&patch), IFI(INTERNAL_ERROR));
  oxl_patch_free(&patch);
  if (status == IFI(SUCCESS)) status = infer(m, clone);
  oxl_model_free(clone);
  return status == IFI(INVALID_MODEL) ? IFI(MISMATCHING_SHAPE) : status;
}

/* ---- Opening ---- */

onnxStatus ifi_model_open(ifi_model *m, oxl_bytes bytes, const ifi_weights *weights,
                          const oxl_compile_options *options) {
  oxl_status status = oxl_onnx_parse(bytes, NULL, &m->model, ifi_error());
  IFI_TRY(ifi_status(status, status == OXL_BAD_FILE      ? IFI(INVALID_PROTOBUF)
                             : status == OXL_UNSUPPORTED ? IFI(UNSUPPORTED_DATATYPE)
                             : status == OXL_OVER_LIMIT  ? IFI(UNSUPPORTED_SHAPE)
                                                         : IFI(INVALID_MODEL)));
  IFI_TRY(check_versions(m->model));
  IFI_TRY(ifi_add_weights(m->model, weights));
  IFI_TRY(list_ports(m));
  IFI_TRY(infer(m, m->model));
  status = oxl_compile(m->model, options, &m->program, ifi_error());
  return ifi_status(status,
                    status == OXL_UNSUPPORTED ? IFI(UNSUPPORTED_OPERATOR) : IFI(INVALID_MODEL));
}

static bool at_once(void *context) {
  (void)context;
  return true;
}

/* Binding may read small inputs, so they are zeros. What goes wrong with those does not count. */
oxl_status ifi_model_rehearse(const ifi_model *m, oxl_session *session, oxl_error *err) {
  size_t largest = 0;
  for (const ifi_port *port = m->inputs.items; port < m->inputs.items + m->inputs.count; port++) {
    if (!ifi_is_fixed(port->value->declared) || oxl_shape_check(&port->shape, err) != OXL_OK)
      return OXL_OK;
    size_t bytes = oxl_tensor_bytes(&(oxl_tensor){port->dtype, port->shape});
    if (bytes > largest) largest = bytes;
  }
  void *zeros = oxl_alloc(1, largest);
  oxl_named_datum *inputs = oxl_alloc(m->inputs.count, sizeof *inputs);
  for (size_t i = 0; inputs && i < m->inputs.count; i++) {
    const ifi_port *port = &m->inputs.items[i];
    inputs[i] = (oxl_named_datum){port->value->name,
                                  oxl_datum_of((oxl_tensor){port->dtype, port->shape, zeros})};
  }
  oxl_session_stop_when(session, at_once, NULL);
  oxl_status status =
      zeros && inputs ? oxl_session_run(session, inputs, m->inputs.count, err) : oxl_no_memory(err);
  oxl_free(zeros);
  oxl_free(inputs);
  return status == OXL_NO_MEMORY || status == OXL_UNSUPPORTED ? status : OXL_OK;
}

void ifi_model_free(ifi_model *m) {
  oxl_program_free(m->program);
  oxl_model_free(m->model);
  oxl_map_free(&m->inputs.by_name);
  oxl_map_free(&m->outputs.by_name);
  oxl_arena_free(&m->arena);
}
