/* Making and releasing graphs, and asking whether one could be made. */
#include "apps/onnxifi/objects.h"

onnxStatus ifi_find_graph(onnxGraph handle, bool closes, ifi_graph **graph) {
  *graph = ifi_handle_find(IFI_GRAPH, handle, closes);
  return *graph ? IFI(SUCCESS) : ifi_fail(INVALID_GRAPH, "that is no graph, or it was released");
}

void ifi_graph_drop(ifi_graph *graph) {
  if (atomic_fetch_sub(&graph->references, 1) > 1) return;
  for (ifi_replica *r = graph->replicas; r < graph->replicas + graph->device_count; r++) {
    oxl_session_free(r->session);
    for (size_t i = 0; r->padded && i < graph->model.inputs.count; i++)
      oxl_tensor_release(&r->padded[i]);
    oxl_arena_free(&r->arena);
  }
  ifi_binding_drop(graph->binding);
  ifi_model_free(&graph->model);
  oxl_free(graph->bytes);
  ifi_backend_drop(graph->backend);
  pthread_mutex_destroy(&graph->lock);
  oxl_free(graph);
}

oxl_status ifi_replica_ready(ifi_graph *graph, oxl_device *device, oxl_error *err) {
  ifi_replica *r = &graph->replicas[oxl_device_number(device) - 1];
  const ifi_model *model = &graph->model;
  if (!r->session) {
    r->inputs = OXL_NEW(&r->arena, oxl_named_datum, model->inputs.count);
    r->padded = OXL_NEW(&r->arena, oxl_tensor, model->inputs.count);
    r->buffers = OXL_NEW(&r->arena, oxl_output_buffer, model->outputs.count);
    if (!r->inputs || !r->padded || !r->buffers) return oxl_no_memory(err);
    OXL_TRY(oxl_session_create(model->program, &r->session, err));
  }
  return oxl_device_adopt(device, r->session, err);
}

static onnxStatus check_bytes(size_t size, const void *bytes) {
  if (!bytes) return ifi_fail(INVALID_POINTER, "the model is NULL");
  return size ? IFI(SUCCESS) : ifi_fail(INVALID_SIZE, "the model has no bytes");
}

/* What is left to go wrong after compiling is a type that an operator cannot compute with. */
static onnxStatus rehearse(const ifi_model *model) {
  oxl_session *session = NULL;
  oxl_error err;
  oxl_status status = oxl_session_create(model->program, &session, &err);
  if (status == OXL_OK) status = ifi_model_rehearse(model, session, &err);
  oxl_session_free(session);
  if (status != OXL_OK) *ifi_error() = err;
  return ifi_status(status, IFI(UNSUPPORTED_DATATYPE));
}

onnxStatus onnxGetBackendCompatibility(onnxBackendID id, size_t size, const void *bytes) {
  IFI_TRY(ifi_check_id(id));
  IFI_TRY(check_bytes(size, bytes));
  ifi_model model = {0};
  onnxStatus status = ifi_model_open(&model, (oxl_bytes){bytes, size}, &(ifi_weights){0},
                                     &(oxl_compile_options){1, .unoptimized = true});
  if (status == IFI(SUCCESS)) status = rehearse(&model);
  ifi_model_free(&model);
  return status;
}

/* ONNX defines none, and foxi's have no values. Weights are always packed ahead of time. */
static onnxStatus read_properties(const uint64_t *list, ifi_graph *graph) {
  for (; list && *list; list++) {
    bool traces = *list == ONNXIFI_GRAPH_PROPERTY_AUTO_INSTRUMENT_NODES;
    if (!OXL_IS_FOXI || !(traces || *list == ONNXIFI_OPTIMIZATION_AOT))
      return ifi_fail(UNSUPPORTED_PROPERTY, "a graph has no property %llu",
                      (unsigned long long)*list);
    graph->traces_steps |= traces;
  }
  return IFI(SUCCESS);
}

static onnxStatus open_graph(ifi_graph *graph, const uint64_t *properties, oxl_bytes bytes,
                             const ifi_weights *weights) {
  IFI_TRY(check_bytes(bytes.size, bytes.data));
  if (weights->count && !weights->descriptors)
    return ifi_fail(INVALID_POINTER, "the weights are NULL");
  IFI_TRY(read_properties(properties, graph));
  graph->bytes = oxl_alloc_aligned(bytes.size);
  if (!graph->bytes) return ifi_no_memory();
  bytes.data = memcpy(graph->bytes, bytes.data, bytes.size);
  oxl_compile_options options = {oxl_scheduler_settings(graph->backend->scheduler)->threads};
  IFI_TRY(ifi_model_open(&graph->model, bytes, weights, &options));
  return rehearse(&graph->model);
}

onnxStatus onnxInitGraph(onnxBackend backend_handle, const uint64_t *properties, size_t size,
                         const void *bytes, uint32_t weight_count,
                         const onnxTensorDescriptorV1 *descriptors,
                         onnxGraph *handle OXL_IF_FOXI(uint32_t longest_sequence, void *reader)) {
  ifi_weights weights = {weight_count, descriptors OXL_IF_FOXI(reader)};
#ifdef OXL_FOXI
  (void)longest_sequence; /* In Glow it only sizes a buffer of zeros. */
#endif
  if (!handle) return ifi_fail(INVALID_POINTER, "the place for the graph is NULL");
  *handle = NULL;
  ifi_backend *backend;
  IFI_TRY(ifi_find_backend(backend_handle, false, &backend));
  int devices = oxl_scheduler_settings(backend->scheduler)->devices;
  ifi_graph *graph = oxl_alloc(1, sizeof *graph + (size_t)devices * sizeof(ifi_replica));
  if (!graph) {
    ifi_backend_drop(backend);
    return ifi_no_memory();
  }
  atomic_init(&graph->references, 1);
  graph->backend = backend;
  graph->device_count = devices;
  pthread_mutex_init(&graph->lock, NULL);
  onnxStatus status = open_graph(graph, properties, (oxl_bytes){bytes, size}, &weights);
  if (status == IFI(SUCCESS)) status = ifi_handle_open(IFI_GRAPH, graph, handle);
  if (status != IFI(SUCCESS)) ifi_graph_drop(graph);
  return status;
}

onnxStatus onnxReleaseGraph(onnxGraph handle) {
  ifi_graph *graph;
  IFI_TRY(ifi_find_graph(handle, true, &graph));
  oxl_scheduler_close(graph->backend->scheduler, &graph->runs, false);
  ifi_graph_drop(graph);
  return IFI(SUCCESS);
}
