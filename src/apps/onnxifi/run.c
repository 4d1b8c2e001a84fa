/* Starting a run, and what a device then does for it. */
#include "apps/onnxifi/objects.h"
#include "kernels/convert.h"

/* The graph needs no reference, since releasing it waits for its runs. */
typedef struct {
  ifi_graph *graph;
  ifi_binding *binding;
  onnxTraceEventList *trace;
} run;

/* The last run that this thread has started. */
static _Thread_local struct {
  onnxEvent event;
  int64_t batch;
} latest;

/* ---- On the device ---- */

/* What differs from the model's type or shape is copied flat, with zeros after it. */
static oxl_status ready_input(const ifi_port *port, const ifi_place *place, oxl_tensor *padded,
                              oxl_named_datum *input, oxl_error *err) {
  const oxl_tensor *given = &place->given.tensor;
  oxl_dtype dtype = port->value->declared->dtype;
  oxl_tensor wanted = {dtype, place->shape, given->data};
  int64_t count = oxl_tensor_count(given);
  if (given->dtype != dtype || count != oxl_tensor_count(&wanted) || !count) {
    if (!padded->storage || !oxl_shape_equal(&padded->shape, &wanted.shape)) {
      oxl_tensor_release(padded);
      OXL_TRY(oxl_tensor_create(padded, dtype, &wanted.shape, err));
    }
    size_t bytes = (size_t)count * oxl_dtype_size(dtype);
    wanted.data = padded->data;
    if (ifi_is_shifted(&place->given, dtype))
      ifi_shift(wanted.data, given->data, bytes);
    else if (count)
      oxl_convert(dtype, wanted.data, given->dtype, given->data, count);
    memset((char *)wanted.data + bytes, 0, oxl_tensor_bytes(&wanted) - bytes);
  }
  *input = (oxl_named_datum){port->value->name, oxl_datum_of(wanted)};
  return OXL_OK;
}

/* One that is smaller than its descriptor lies dense at the start, with zeros after it. */
static oxl_status finish_output(const oxl_named_datum *output, const oxl_tensor *room,
                                oxl_error *err) {
  const oxl_tensor *made = &output->datum.tensor;
  bool fits = made->dtype == room->dtype && made->shape.rank == room->shape.rank;
  for (int i = 0; fits && i < made->shape.rank; i++)
    fits = made->shape.dims[i] <= room->shape.dims[i];
  if (!fits)
    return oxl_fail(err, OXL_BAD_SHAPE, "output '%s' is %s%s, but its descriptor has %s%s",
                    output->name, oxl_dtype_name(made->dtype), oxl_shape_label(&made->shape).text,
                    oxl_dtype_name(room->dtype), oxl_shape_label(&room->shape).text);
  size_t bytes = oxl_tensor_bytes(made), rest = oxl_tensor_bytes(room) - bytes;
  if (bytes && made->data != room->data) memcpy(room->data, made->data, bytes);
  if (rest) memset((char *)room->data + bytes, 0, rest);
  return OXL_OK;
}

static oxl_status run_on_device(void *context, oxl_device *device, oxl_error *err) {
  const run *r = context;
  const ifi_model *m = &r->graph->model;
  const ifi_replica *own = &r->graph->replicas[oxl_device_number(device) - 1];
  const ifi_place *places = r->binding->places, *results = places + m->inputs.count;
  OXL_TRY(ifi_replica_ready(r->graph, device, err));
  for (size_t i = 0; i < m->inputs.count; i++)
    OXL_TRY(ready_input(&m->inputs.items[i], &places[i], &own->padded[i], &own->inputs[i], err));
  size_t count = 0;
  for (size_t i = 0; i < m->outputs.count; i++) {
    const oxl_tensor *room = &results[i].given.tensor;
    if (room->data && results[i].is_exact)
      own->buffers[count++] =
          (oxl_output_buffer){m->outputs.items[i].value->name, room->data, oxl_tensor_bytes(room)};
  }
  OXL_TRY(
      oxl_session_run_into(own->session, own->inputs, m->inputs.count, own->buffers, count, err));
  const oxl_named_datum *outputs = oxl_session_outputs(own->session, &count);
  for (size_t i = 0; i < count; i++) {
    const ifi_port *port = oxl_map_get_name(&m->outputs.by_name, outputs[i].name);
    const oxl_tensor *room = &results[port - m->outputs.items].given.tensor;
    if (room->dtype) OXL_TRY(finish_output(&outputs[i], room, err));
  }
  return OXL_OK;
}

static void end_run(void *context, oxl_event *event) {
  run *r = context;
  if (r->trace) ifi_fill_trace(r->trace, event, r->graph->traces_steps);
  ifi_binding_drop(r->binding);
  oxl_free(r);
}

/* ---- Starting ---- */

static onnxStatus check_fence(const onnxMemoryFenceV1 *fence, const char *side) {
  if (!fence) return ifi_fail(INVALID_POINTER, "the %s fence is NULL", side);
  if (fence->tag != ONNXIFI_TAG_MEMORY_FENCE_V1)
    return ifi_fail(UNSUPPORTED_TAG, "the %s fence has a wrong tag", side);
  if (fence->type == ONNXIFI_SYNCHRONIZATION_EVENT) return IFI(SUCCESS);
  return oxl_fail(ifi_error(),
                  fence->type == ONNXIFI_SYNCHRONIZATION_IMPLICIT ? IFI(UNSUPPORTED_FENCE_TYPE)
                                                                  : IFI(INVALID_FENCE_TYPE),
                  "the %s fence is not an event", side);
}

/* Takes the reference to the binding. The handle comes first, since a run cannot be taken back. */
static onnxStatus start(run asked, oxl_event *after, onnxMemoryFenceV1 *fence) {
  const oxl_shape *first = &asked.binding->places->given.tensor.shape;
  int64_t batch = first->rank ? first->dims[0] : 1;
  run *r = oxl_alloc(1, sizeof *r);
  onnxEvent handle = NULL;
  onnxStatus status = r ? ifi_handle_open(IFI_EVENT, NULL, &handle) : ifi_no_memory();
  if (status == IFI(SUCCESS)) {
    *r = asked;
    oxl_event *event = NULL;
    oxl_device_work work = {run_on_device,      end_run, r,
                            &asked.graph->runs, after,   .traced = asked.trace};
    oxl_status result =
        oxl_scheduler_submit(asked.graph->backend->scheduler, &work, &event, ifi_error());
    status = ifi_status(result,
                        result == OXL_OVER_LIMIT ? IFI(NO_DEVICE_RESOURCES) : IFI(INVALID_GRAPH));
    ifi_handle_fill(handle, event);
  }
  if (status == IFI(SUCCESS)) {
    fence->event = latest.event = handle;
    latest.batch = batch;
  } else {
    ifi_binding_drop(asked.binding);
    oxl_free(r);
  }
  return status;
}

static onnxStatus run_bound(ifi_graph *graph, const onnxMemoryFenceV1 *input_fence,
                            onnxMemoryFenceV1 *output_fence) {
  oxl_event *after;
  IFI_TRY(check_fence(input_fence, "input"));
  IFI_TRY(check_fence(output_fence, "output"));
  IFI_TRY(ifi_find_event(input_fence->event, false, &after));
  pthread_mutex_lock(&graph->lock);
  ifi_binding *binding = graph->binding;
  if (binding) atomic_fetch_add(&binding->references, 1);
  pthread_mutex_unlock(&graph->lock);
  onnxStatus status =
      binding ? start((run){graph, binding}, after, output_fence)
              : ifi_fail(UNIDENTIFIED_NAME, "onnxSetGraphIO has not been called, or has failed");
  oxl_event_release(after);
  return status;
}

onnxStatus onnxRunGraph(onnxGraph handle, const onnxMemoryFenceV1 *input_fence,
                        onnxMemoryFenceV1 *output_fence) {
  ifi_graph *graph;
  IFI_TRY(ifi_find_graph(handle, false, &graph));
  onnxStatus status = run_bound(graph, input_fence, output_fence);
  ifi_graph_drop(graph);
  return status;
}

onnxStatus onnxSetIOAndRunGraph(onnxGraph handle, uint32_t input_count,
                                const onnxTensorDescriptorV1 *inputs, uint32_t output_count,
                                const onnxTensorDescriptorV1 *outputs,
                                onnxMemoryFenceV1 *fence OXL_IF_FOXI(onnxTraceEventList *trace)) {
  run asked = {NULL, NULL OXL_IF_FOXI(trace)};
  if (asked.trace) *asked.trace = (onnxTraceEventList){0};
  IFI_TRY(ifi_find_graph(handle, false, &asked.graph));
  onnxStatus status = check_fence(fence, "output");
  if (status == IFI(SUCCESS)) {
    pthread_mutex_lock(&asked.graph->lock);
    status = ifi_bind(asked.graph, (ifi_descriptors){input_count, inputs},
                      (ifi_descriptors){output_count, outputs}, true, &asked.binding);
    pthread_mutex_unlock(&asked.graph->lock);
  }
  if (status == IFI(SUCCESS)) status = start(asked, NULL, fence);
  ifi_graph_drop(asked.graph);
  return status;
}

onnxStatus onnxGetCurrentBatchSize(int64_t *size) {
  if (!size) return ifi_fail(INVALID_POINTER, "the place for the size is NULL");
  onnxEventState state;
  onnxGetEventState(latest.event, &state);
  if (state != ONNXIFI_EVENT_STATE_NONSIGNALLED)
    return ifi_fail(INVALID_STATE, "this thread has no run in flight");
  *size = latest.batch;
  return IFI(SUCCESS);
}
