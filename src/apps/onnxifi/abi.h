/* The ONNXIFI interface, as far as we use it. With OXL_FOXI it is that of foxi, a fork with other
 * layouts under the same names. Element types are numbered as oxl_dtype is. */
#ifndef OXL_APPS_ONNXIFI_ABI_H
#define OXL_APPS_ONNXIFI_ABI_H

#include "onnxlab/data.h"

typedef int32_t onnxStatus, onnxEventState, onnxBackendInfo;
typedef void *onnxBackendID, *onnxBackend, *onnxGraph, *onnxEvent;

enum {
  ONNXIFI_STATUS_SUCCESS = 0x0000,
  ONNXIFI_STATUS_FALLBACK = 0x0001,
  ONNXIFI_STATUS_INVALID_ID = 0x0101,
  ONNXIFI_STATUS_INVALID_SIZE = 0x0102,
  ONNXIFI_STATUS_INVALID_POINTER = 0x0103,
  ONNXIFI_STATUS_INVALID_PROTOBUF = 0x0104,
  ONNXIFI_STATUS_INVALID_MODEL = 0x0105,
  ONNXIFI_STATUS_INVALID_BACKEND = 0x0106,
  ONNXIFI_STATUS_INVALID_GRAPH = 0x0107,
  ONNXIFI_STATUS_INVALID_EVENT = 0x0108,
  ONNXIFI_STATUS_INVALID_STATE = 0x0109,
  ONNXIFI_STATUS_INVALID_NAME = 0x010A,
  ONNXIFI_STATUS_INVALID_SHAPE = 0x010B,
  ONNXIFI_STATUS_INVALID_DATATYPE = 0x010C,
  ONNXIFI_STATUS_INVALID_MEMORY_TYPE = 0x010D,
  ONNXIFI_STATUS_INVALID_MEMORY_LOCATION = 0x010E,
  ONNXIFI_STATUS_INVALID_FENCE_TYPE = 0x010F,
  ONNXIFI_STATUS_INVALID_PROPERTY = 0x0110,
  ONNXIFI_STATUS_UNSUPPORTED_TAG = 0x0201,
  ONNXIFI_STATUS_UNSUPPORTED_VERSION = 0x0202,
  ONNXIFI_STATUS_UNSUPPORTED_OPERATOR = 0x0203,
  ONNXIFI_STATUS_UNSUPPORTED_ATTRIBUTE = 0x0204,
  ONNXIFI_STATUS_UNSUPPORTED_SHAPE = 0x0205,
  ONNXIFI_STATUS_UNSUPPORTED_DATATYPE = 0x0206,
  ONNXIFI_STATUS_UNSUPPORTED_MEMORY_TYPE = 0x0207,
  ONNXIFI_STATUS_UNSUPPORTED_FENCE_TYPE = 0x0208,
  ONNXIFI_STATUS_UNSUPPORTED_PROPERTY = 0x0209,
  ONNXIFI_STATUS_UNIDENTIFIED_NAME = 0x0301,
  ONNXIFI_STATUS_MISMATCHING_SHAPE = 0x0302,
  ONNXIFI_STATUS_MISMATCHING_DATATYPE = 0x0303,
  ONNXIFI_STATUS_NO_SYSTEM_MEMORY = 0x0401,
  ONNXIFI_STATUS_NO_SYSTEM_RESOURCES = 0x0403,
  ONNXIFI_STATUS_NO_DEVICE_RESOURCES = 0x0404,
  ONNXIFI_STATUS_INTERNAL_ERROR = 0x0406
};

/* What onnxGetBackendInfo has to answer. */
enum {
  ONNXIFI_BACKEND_ONNXIFI_VERSION = 0,
  ONNXIFI_BACKEND_NAME = 1,
  ONNXIFI_BACKEND_VENDOR = 2,
  ONNXIFI_BACKEND_VERSION = 3,
  ONNXIFI_BACKEND_EXTENSIONS = 4,
  ONNXIFI_BACKEND_DEVICE = 5,
  ONNXIFI_BACKEND_DEVICE_TYPE = 6,
  ONNXIFI_BACKEND_ONNX_IR_VERSION = 7,
  ONNXIFI_BACKEND_OPSET_VERSION = 8,
  ONNXIFI_BACKEND_CAPABILITIES = 10,
  ONNXIFI_BACKEND_INIT_PROPERTIES = 11,
  ONNXIFI_BACKEND_MEMORY_TYPES = 12,
  ONNXIFI_BACKEND_GRAPH_INIT_PROPERTIES = 13,
  ONNXIFI_BACKEND_SYNCHRONIZATION_TYPES = 14,
  ONNXIFI_BACKEND_MEMORY_SIZE = 20,
  ONNXIFI_BACKEND_MAX_GRAPH_SIZE = 21,
  ONNXIFI_BACKEND_MAX_GRAPH_COUNT = 22
};

enum {
  ONNXIFI_EVENT_STATE_INVALID = 0,
  ONNXIFI_EVENT_STATE_NONSIGNALLED = 0x16BD,
  ONNXIFI_EVENT_STATE_SIGNALLED = 0x3395,
  ONNXIFI_DEVICE_TYPE_CPU = 0x08,
  ONNXIFI_CAPABILITY_THREAD_SAFE = 0x01,
  ONNXIFI_CAPABILITY_SYMBOLIC_BATCH_SIZE = 0x02,
  ONNXIFI_CAPABILITY_SYMBOLIC_SIZE_TENSORS = 0x04,
  ONNXIFI_CAPABILITY_VARIABLE_BATCH_SIZE = 0x08,
  ONNXIFI_CAPABILITY_VARIABLE_SIZE_OUTPUTS = 0x10,
  ONNXIFI_MEMORY_TYPE_CPU = 0,
  ONNXIFI_MEMORY_TYPE_CUDA_BUFFER = 1,
  ONNXIFI_MEMORY_TYPE_OPENCL_BUFFER = 2,
  ONNXIFI_MEMORY_TYPE_OPENGLES_TEXTURE_2D = 4,
  ONNXIFI_MEMORY_TYPE_D3D_RESOURCE = 8,
  ONNXIFI_SYNCHRONIZATION_EVENT = 0,
  ONNXIFI_SYNCHRONIZATION_IMPLICIT = 2,
  ONNXIFI_BACKEND_PROPERTY_OPTIMIZATION = 1,
  ONNXIFI_BACKEND_PROPERTY_LOG_LEVEL = 2,
  ONNXIFI_OPTIMIZATION_HIGH_THROUGHPUT = 0,
  ONNXIFI_OPTIMIZATION_LOW_DELAY = 3,
  ONNXIFI_LOG_LEVEL_DEBUG = 1,
  ONNXIFI_LOG_LEVEL_ERROR = 4,
  ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1 = 0x43DFBF69,
  ONNXIFI_TAG_MEMORY_FENCE_V1 = 0x23E08AAB
};

typedef struct {
  int32_t tag;
  const char *name;
  uint64_t dataType, memoryType;
  uint32_t dimensions;
  const uint64_t *shape;
#ifdef OXL_FOXI
  uint32_t quantizationAxis;
  uint64_t quantizationParams; /* How many scales and biases there are. */
  const float *scales;
  const int32_t *biases;
  uint8_t isOffline;
#endif
  uint64_t buffer;
} onnxTensorDescriptorV1;

typedef struct {
  int32_t tag;
  uint64_t type;
  onnxEvent event;
} onnxMemoryFenceV1;

OXL_API onnxStatus onnxGetBackendIDs(onnxBackendID *ids, size_t *count);
OXL_API onnxStatus onnxReleaseBackendID(onnxBackendID id);
OXL_API onnxStatus onnxGetBackendInfo(onnxBackendID id, onnxBackendInfo query, void *value,
                                      size_t *size);
OXL_API onnxStatus onnxGetBackendCompatibility(onnxBackendID id, size_t size, const void *model);
OXL_API onnxStatus onnxInitBackend(onnxBackendID id, const uint64_t *properties,
                                   onnxBackend *backend);
OXL_API onnxStatus onnxReleaseBackend(onnxBackend backend);
OXL_API onnxStatus onnxInitEvent(onnxBackend backend, onnxEvent *event);
OXL_API onnxStatus onnxSignalEvent(onnxEvent event);
OXL_API onnxStatus onnxGetEventState(onnxEvent event, onnxEventState *state);
OXL_API onnxStatus onnxWaitEvent(onnxEvent event);
OXL_API onnxStatus onnxReleaseEvent(onnxEvent event);
OXL_API onnxStatus onnxSetGraphIO(onnxGraph graph, uint32_t input_count,
                                  const onnxTensorDescriptorV1 *inputs, uint32_t output_count,
                                  const onnxTensorDescriptorV1 *outputs);
OXL_API onnxStatus onnxRunGraph(onnxGraph graph, const onnxMemoryFenceV1 *input_fence,
                                onnxMemoryFenceV1 *output_fence);
OXL_API onnxStatus onnxReleaseGraph(onnxGraph graph);

/* ---- Extensions. ONNX's header declares only the first, and onnxSetIOAndRunGraph. ---- */

typedef onnxStatus (*onnxExtensionFunctionPointer)(void);

OXL_API onnxStatus onnxGetExtensionFunctionAddress(onnxBackendID id, const char *name,
                                                   onnxExtensionFunctionPointer *function);
OXL_API onnxStatus onnxWaitEventFor(onnxEvent event, uint32_t milliseconds, onnxEventState *state,
                                    onnxStatus *status, char *message, size_t *message_size);
OXL_API onnxStatus onnxGetCurrentBatchSize(int64_t *size);
OXL_API onnxStatus onnxSetOption(const char *name, const char *value);
OXL_API onnxStatus onnxGetOption(const char *name, char *value, size_t *size);

/* ---- foxi's own ---- */

enum { ONNXIFI_OPTIMIZATION_AOT = 4, ONNXIFI_GRAPH_PROPERTY_AUTO_INSTRUMENT_NODES = 1 };

typedef struct {
  char eventName[33];
  char eventType;
  uint64_t timestamp; /* This and the duration are in microseconds. */
  uint32_t tid;
  uint64_t duration;
} onnxTraceEvent;

typedef struct {
  uint64_t numEvents;
  onnxTraceEvent **traceEvents;
} onnxTraceEventList;

/* What we take as foxi's `deferredWeightReader`, to which foxi itself gives no type. */
enum { OXL_TAG_WEIGHT_READER_V1 = 0x4F584C31 };
typedef struct oxl_weight_reader_v1 {
  int32_t tag;
  onnxStatus (*read)(struct oxl_weight_reader_v1 *reader, const char *name, void *data,
                     size_t size);
} oxl_weight_reader_v1;

/* Parameters or arguments that only foxi has, at the end of a list. */
#ifdef OXL_FOXI
#define OXL_IF_FOXI(...) , __VA_ARGS__
enum { OXL_IS_FOXI = 1 };
OXL_API onnxStatus onnxReleaseTraceEvents(onnxTraceEventList *list);
#else
#define OXL_IF_FOXI(...)
enum { OXL_IS_FOXI = 0 };
#endif

OXL_API onnxStatus onnxInitGraph(onnxBackend backend, const uint64_t *properties, size_t size,
                                 const void *model, uint32_t weight_count,
                                 const onnxTensorDescriptorV1 *weights,
                                 onnxGraph *graph OXL_IF_FOXI(uint32_t longest_sequence,
                                                              void *weight_reader));
OXL_API onnxStatus
onnxSetIOAndRunGraph(onnxGraph graph, uint32_t input_count, const onnxTensorDescriptorV1 *inputs,
                     uint32_t output_count, const onnxTensorDescriptorV1 *outputs,
                     onnxMemoryFenceV1 *output_fence OXL_IF_FOXI(onnxTraceEventList *trace));

#endif
