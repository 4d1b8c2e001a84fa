/* Matching descriptors to a graph's inputs and outputs: by the rules of onnxSetGraphIO, or by those
 * of Glow, where fixed sizes are only the most that an input may have. */
#include "apps/onnxifi/objects.h"
#include "graph/fit.h"

void ifi_binding_drop(ifi_binding *binding) {
  if (binding && atomic_fetch_sub(&binding->references, 1) == 1) oxl_free(binding);
}

static const ifi_port *port_named(const ifi_ports *ports, const onnxTensorDescriptorV1 *d) {
  bool has_name = d->tag == ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1 && d->name;
  return has_name ? oxl_map_get_name(&ports->by_name, d->name) : NULL;
}

/* ONNX's header promises that names count, so there the order is only for names that are wrong. */
static bool goes_by_position(const ifi_ports *ports, ifi_descriptors given) {
  bool all_named = !OXL_IS_FOXI;
  for (uint32_t i = 0; all_named && i < given.count; i++)
    all_named = port_named(ports, &given.items[i]);
  return given.count == ports->count && !all_named;
}

static onnxStatus place_all(const ifi_ports *ports, ifi_descriptors given, bool as_glow,
                            const char *side, ifi_place *places) {
  bool by_position = as_glow && goes_by_position(ports, given);
  for (uint32_t i = 0; i < given.count; i++) {
    const onnxTensorDescriptorV1 *d = &given.items[i];
    ifi_tensor tensor;
    IFI_TRY(ifi_read_descriptor(d, false, as_glow, &tensor));
    const ifi_port *port = by_position ? &ports->items[i] : port_named(ports, d);
    if (!port)
      return oxl_fail(ifi_error(),
                      as_glow && OXL_IS_FOXI ? IFI(UNIDENTIFIED_NAME) : IFI(INVALID_NAME),
                      "the graph has no %s '%s'", side, d->name ? d->name : "");
    ifi_place *place = &places[port - ports->items];
    if (place->given.tensor.dtype)
      return ifi_fail(INVALID_NAME, "%s '%s' is given twice", side, d->name);
    *place = (ifi_place){tensor, tensor.tensor.shape};
  }
  return IFI(SUCCESS);
}

static onnxStatus check_covered(const ifi_ports *ports, const char *side, const ifi_place *places) {
  for (size_t i = 0; i < ports->count; i++)
    if (!places[i].given.tensor.dtype)
      return ifi_fail(UNIDENTIFIED_NAME, "%s '%s' is not given", side, ports->items[i].value->name);
  return IFI(SUCCESS);
}

static onnxStatus mismatch(const ifi_port *port, const ifi_place *place, const oxl_type *type,
                           bool of_type, bool as_glow) {
  static const onnxStatus statuses[2][2] = {{IFI(MISMATCHING_SHAPE), IFI(MISMATCHING_DATATYPE)},
                                            {IFI(INVALID_SHAPE), IFI(INVALID_DATATYPE)}};
  return ifi_mismatch(statuses[as_glow][of_type], port->value->name, &place->given.tensor,
                      oxl_type_label(type).text);
}

static onnxStatus fit_input(const ifi_port *port, ifi_place *place, bool as_glow) {
  const oxl_type *type = port->value->declared;
  const ifi_tensor *given = &place->given;
  oxl_dtype dtype = given->tensor.dtype;
  bool converts = as_glow && (ifi_is_shifted(given, port->dtype) ||
                              (dtype == OXL_I32 && port->dtype == OXL_I64));
  if (given->scale_count > 1)
    return ifi_fail(INVALID_DATATYPE, "input '%s' has more than one scale", port->value->name);
  if (dtype != port->dtype && !converts) return mismatch(port, place, type, true, as_glow);
  if (oxl_shape_fits(type, &place->shape)) return IFI(SUCCESS);
  if (!as_glow || !ifi_is_fixed(type) ||
      oxl_tensor_count(&given->tensor) > oxl_shape_count(&port->shape))
    return mismatch(port, place, type, false, as_glow);
  place->shape = port->shape;
  return IFI(SUCCESS);
}

/* A size that depends on data is not checked here: the descriptor's is the most that it may be. */
static onnxStatus fit_output(const ifi_port *port, ifi_place *place, bool as_glow) {
  oxl_declared_dim dims[OXL_MAX_RANK];
  for (int i = 0; i < port->shape.rank; i++) dims[i] = (oxl_declared_dim){port->shape.dims[i]};
  oxl_type type = {OXL_TENSOR, port->dtype, port->shape.rank, dims};
  oxl_dtype dtype = place->given.tensor.dtype;
  if (!dtype) return IFI(SUCCESS);
  place->is_exact = ifi_is_fixed(&type);
  if (port->dtype && dtype != port->dtype) return mismatch(port, place, &type, true, as_glow);
  return oxl_shape_fits(&type, &place->shape) ? IFI(SUCCESS)
                                              : mismatch(port, place, &type, false, as_glow);
}

static onnxStatus follow_sizes(ifi_graph *graph, const ifi_place *places, bool as_glow) {
  ifi_ports *inputs = &graph->model.inputs;
  for (size_t i = 0; i < inputs->count; i++) {
    if (oxl_shape_equal(&inputs->items[i].shape, &places[i].shape)) continue;
    inputs->items[i].shape = places[i].shape;
    graph->has_stale_sizes = true;
  }
  onnxStatus status = graph->has_stale_sizes ? ifi_model_resize(&graph->model) : IFI(SUCCESS);
  graph->has_stale_sizes = status != IFI(SUCCESS);
  return as_glow && status == IFI(MISMATCHING_SHAPE) ? IFI(INVALID_SHAPE) : status;
}

static onnxStatus fill(ifi_graph *graph, ifi_descriptors inputs, ifi_descriptors outputs,
                       bool as_glow, ifi_place *places) {
  const ifi_model *m = &graph->model;
  ifi_place *results = places + m->inputs.count;
  if ((inputs.count && !inputs.items) || !outputs.items)
    return ifi_fail(INVALID_POINTER, "the descriptors of the inputs or outputs are NULL");
  IFI_TRY(place_all(&m->inputs, inputs, as_glow, "input", places));
  IFI_TRY(place_all(&m->outputs, outputs, as_glow, "output", results));
  IFI_TRY(check_covered(&m->inputs, "input", places));
  if (!(as_glow && OXL_IS_FOXI && outputs.count))
    IFI_TRY(check_covered(&m->outputs, "output", results));
  for (size_t i = 0; i < m->inputs.count; i++)
    IFI_TRY(fit_input(&m->inputs.items[i], &places[i], as_glow));
  IFI_TRY(follow_sizes(graph, places, as_glow));
  for (size_t i = 0; i < m->outputs.count; i++)
    IFI_TRY(fit_output(&m->outputs.items[i], &results[i], as_glow));
  return IFI(SUCCESS);
}

onnxStatus ifi_bind(ifi_graph *graph, ifi_descriptors inputs, ifi_descriptors outputs, bool as_glow,
                    ifi_binding **binding) {
  size_t count = graph->model.inputs.count + graph->model.outputs.count;
  ifi_binding *made = oxl_alloc(1, sizeof *made + count * sizeof(ifi_place));
  *binding = NULL;
  if (!made) return ifi_no_memory();
  atomic_init(&made->references, 1);
  onnxStatus status = fill(graph, inputs, outputs, as_glow, made->places);
  if (status == IFI(SUCCESS))
    *binding = made;
  else
    oxl_free(made);
  return status;
}

onnxStatus onnxSetGraphIO(onnxGraph handle, uint32_t input_count,
                          const onnxTensorDescriptorV1 *inputs, uint32_t output_count,
                          const onnxTensorDescriptorV1 *outputs) {
  ifi_graph *graph;
  IFI_TRY(ifi_find_graph(handle, false, &graph));
  pthread_mutex_lock(&graph->lock);
  ifi_binding_drop(graph->binding);
  onnxStatus status = ifi_bind(graph, (ifi_descriptors){input_count, inputs},
                               (ifi_descriptors){output_count, outputs}, false, &graph->binding);
  pthread_mutex_unlock(&graph->lock);
  ifi_graph_drop(graph);
  return status;
}
