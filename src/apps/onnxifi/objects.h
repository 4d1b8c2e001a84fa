/* What stands behind ONNXIFI's handles (docs/onnxifi.md). An event is an oxl_event. */
#ifndef OXL_APPS_ONNXIFI_OBJECTS_H
#define OXL_APPS_ONNXIFI_OBJECTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "apps/onnxifi/abi.h"

#include "host/scheduler.h"

#define IFI(name) ONNXIFI_STATUS_##name

#define IFI_TRY(call)                                \
  do {                                               \
    onnxStatus ifi_tried = (call);                   \
    if (ifi_tried != IFI(SUCCESS)) return ifi_tried; \
  } while (0)

/* ---- handles.c ---- */

/* ONNXIFI has only statuses, so each thread keeps the words of its last failure for onnxGetOption.
 */
oxl_error *ifi_error(void);
#define ifi_fail(name, ...) oxl_fail(ifi_error(), IFI(name), __VA_ARGS__)
#define ifi_no_memory() ifi_fail(NO_SYSTEM_MEMORY, "out of memory")

/* For what the library gave: `otherwise` stands for all failures but lack of memory. */
static inline onnxStatus ifi_status(oxl_status status, onnxStatus otherwise) {
  return status == OXL_OK          ? IFI(SUCCESS)
         : status == OXL_NO_MEMORY ? IFI(NO_SYSTEM_MEMORY)
                                   : otherwise;
}

/* Handles are numbers that are not used twice, so a stale or made-up one is told for what it is.
 * Backends and graphs begin with their count of references. */
typedef enum { IFI_BACKEND = 1, IFI_GRAPH, IFI_EVENT } ifi_kind;
enum { IFI_PLACE_BITS = 22, IFI_MOST_HANDLES = 1 << IFI_PLACE_BITS };

/* With a NULL object the handle is only set aside, until ifi_handle_fill. */
onnxStatus ifi_handle_open(ifi_kind kind, void *object, void **handle);
void ifi_handle_fill(void *handle, void *object); /* NULL gives it up. */
/* The object with a new reference, or NULL. With `closes`, that is the handle's own. */
void *ifi_handle_find(ifi_kind kind, const void *handle, bool closes);

/* ---- backend.c ---- */

typedef struct {
  atomic_size_t references;
  oxl_scheduler *scheduler;
} ifi_backend;

onnxStatus ifi_check_id(onnxBackendID id);
onnxStatus ifi_find_backend(onnxBackend handle, bool closes, ifi_backend **backend);
void ifi_backend_drop(ifi_backend *backend); /* Accepts NULL. */

/* ---- events.c ---- */

onnxStatus ifi_find_event(onnxEvent handle, bool closes, oxl_event **event);

/* ---- descriptors.c ---- */

typedef struct {
  oxl_tensor tensor; /* It borrows the buffer. */
  bool is_offline;
  uint32_t axis;
  uint64_t scale_count;
  const float *scales;
  const int32_t *zeros;
} ifi_tensor;

bool ifi_can_carry(uint64_t dtype);
/* Checks all that does not depend on the model, but not the name. */
onnxStatus ifi_read_descriptor(const onnxTensorDescriptorV1 *descriptor, bool is_weight,
                               bool may_be_empty, ifi_tensor *tensor);
bool ifi_is_fixed(const oxl_type *type); /* Whether it is quantized uint8 where int8 is wanted,
                                            which Glow takes as 128 less. */
bool ifi_is_shifted(const ifi_tensor *given, oxl_dtype wanted);
void ifi_shift(void *to, const void *from, size_t count);
/* Says how the two differ, and gives `status` back. */
onnxStatus ifi_mismatch(onnxStatus status, const char *name, const oxl_tensor *given,
                        const char *wanted);

/* ---- model.c ---- */

/* An input or output. A size that is not known is -1. */
typedef struct {
  const oxl_value *value;
  oxl_dtype dtype;
  oxl_shape shape; /* Its rank may be OXL_UNKNOWN_RANK. */
} ifi_port;

typedef struct {
  ifi_port *items;
  size_t count;
  oxl_map by_name;
} ifi_ports;

/* Starts as {0}, and is freed whatever has failed. */
typedef struct {
  oxl_model *model;
  ifi_ports inputs, outputs; /* The outputs' sizes are those that the inputs' lead to. */
  oxl_program *program;
  oxl_arena arena;
} ifi_model;

typedef struct {
  uint32_t count;
  const onnxTensorDescriptorV1 *descriptors;
  oxl_weight_reader_v1 *reader;
} ifi_weights;

/* The bytes outlive the model. */
onnxStatus ifi_model_open(ifi_model *model, oxl_bytes bytes, const ifi_weights *weights,
                          const oxl_compile_options *options);
/* Binds the session to the inputs' sizes, if those are fixed. That packs the weights, and shows
 * what the engine cannot do with these types and sizes. No step is run. */
oxl_status ifi_model_rehearse(const ifi_model *model, oxl_session *session, oxl_error *err);
/* Infers the outputs again, from sizes that have been put in the inputs. */
onnxStatus ifi_model_resize(ifi_model *model);
void ifi_model_free(ifi_model *model);

/* ---- weights.c ---- */

onnxStatus ifi_add_weights(oxl_model *model, const ifi_weights *weights);

/* ---- graph.c, binding.c and run.c ---- */

typedef struct {
  ifi_tensor given; /* Without a dtype for an output that is not wanted. */
  oxl_shape shape;  /* Of an input, as the model gets it. */
  bool is_exact;    /* Of an output: it is known to fill its buffer, so it is computed there. */
} ifi_place;

/* Where the inputs lie, and then the outputs. It never changes, so runs in flight can share it. */
typedef struct {
  atomic_size_t references;
  ifi_place places[];
} ifi_binding;

/* What one device keeps for a graph. */
typedef struct {
  oxl_session *session;
  oxl_named_datum *inputs;
  oxl_tensor *padded; /* For each input that cannot be used where it lies. */
  oxl_output_buffer *buffers;
  oxl_arena arena;
} ifi_replica;

typedef struct {
  atomic_size_t references;
  ifi_backend *backend;
  bool traces_steps;
  oxl_work_group runs;
  pthread_mutex_t lock; /* For the binding, and the sizes of the model's ports. */
  void *bytes;
  ifi_model model;
  bool has_stale_sizes;
  ifi_binding *binding; /* From onnxSetGraphIO; or NULL. */
  int device_count;
  ifi_replica replicas[];
} ifi_graph;

onnxStatus ifi_find_graph(onnxGraph handle, bool closes, ifi_graph **graph);
void ifi_graph_drop(ifi_graph *graph);

typedef struct {
  uint32_t count;
  const onnxTensorDescriptorV1 *items;
} ifi_descriptors;

/* With the lock held. `as_glow` is for onnxSetIOAndRunGraph. */
onnxStatus ifi_bind(ifi_graph *graph, ifi_descriptors inputs, ifi_descriptors outputs, bool as_glow,
                    ifi_binding **binding);
void ifi_binding_drop(ifi_binding *binding); /* Accepts NULL. */

/* On its device, before each run. */
oxl_status ifi_replica_ready(ifi_graph *graph, oxl_device *device, oxl_error *err);

/* ---- trace.c ---- */

/* Leaves the list empty if memory runs out. */
void ifi_fill_trace(onnxTraceEventList *list, const oxl_event *event, bool with_steps);

#endif
