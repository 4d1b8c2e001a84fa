/* Short ways to call ONNXIFI, for either of its layouts. */
#ifndef OXL_TESTS_ONNXIFI_CALLS_H
#define OXL_TESTS_ONNXIFI_CALLS_H

#include "apps/onnxifi/abi.h"

#define STATUS(name) ONNXIFI_STATUS_##name

/* TENSOR("x", OXL_F32, data, 2, 3) */
#define TENSOR(label, dtype, data, ...)                                                         \
  ((onnxTensorDescriptorV1){ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1, label, dtype,                     \
                            .dimensions = sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), \
                            .shape = (uint64_t[]){__VA_ARGS__}, .buffer = (uintptr_t)(data)})
#define LIST(...) ((onnxTensorDescriptorV1[]){__VA_ARGS__})

static inline onnxMemoryFenceV1 fence_of(onnxEvent event) {
  return (onnxMemoryFenceV1){ONNXIFI_TAG_MEMORY_FENCE_V1, ONNXIFI_SYNCHRONIZATION_EVENT, event};
}

static inline onnxStatus init_graph(onnxBackend backend, oxl_bytes model, uint32_t count,
                                    const onnxTensorDescriptorV1 *weights, onnxGraph *graph) {
  return onnxInitGraph(backend, NULL, model.size, model.data, count, weights,
                       graph OXL_IF_FOXI(0, NULL));
}

static inline onnxStatus finish_event(onnxEvent event) {
  onnxStatus status = onnxWaitEvent(event);
  return onnxReleaseEvent(event) ? STATUS(INVALID_EVENT) : status;
}

/* The status of starting the run, or else of the run. */
static inline onnxStatus set_and_run(onnxGraph graph, uint32_t input_count,
                                     const onnxTensorDescriptorV1 *inputs, uint32_t output_count,
                                     const onnxTensorDescriptorV1 *outputs) {
  onnxMemoryFenceV1 done = fence_of(NULL);
  onnxStatus status = onnxSetIOAndRunGraph(graph, input_count, inputs, output_count, outputs,
                                           &done OXL_IF_FOXI(NULL));
  return status ? status : finish_event(done.event);
}

#endif
