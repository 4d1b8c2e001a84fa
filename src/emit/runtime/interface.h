/* What all bundles have in common. It is part of each bundle's header. */
#ifndef ONNXLAB_BUNDLE_INTERFACE_1
#define ONNXLAB_BUNDLE_INTERFACE_1

#include <stddef.h>
#include <stdint.h>

enum {
  ONNXLAB_OK,
  ONNXLAB_BAD_CALL,    /* Memory is missing or not aligned. */
  ONNXLAB_BAD_WEIGHTS, /* They belong to another bundle. */
  ONNXLAB_BAD_INPUT,   /* The model cannot take this data: an index is out of range, say. */
  ONNXLAB_PAST_BOUND   /* The data leads to a size that the bundle was not compiled for. */
};

typedef struct {
  int64_t rank, dims[10];
} onnxlab_shape;

/* An input or output: dense and row-major. A type narrower than a byte takes a whole one. */
typedef struct {
  const char *name, *type_name;
  int type; /* As ONNX numbers them: 1 is float32, 2 uint8, 3 int8, 7 int64. */
  int element_size;
  int varies; /* Its shape depends on the data, and `shape` and `bytes` are the most it can be. */
  onnxlab_shape shape;
  size_t bytes;
  float scale; /* real = scale * (element - zero_point). It is 0 if the tensor is not quantized. */
  int32_t zero_point;
} onnxlab_tensor;

/* Calls work(job, task, thread) once for each task below `tasks`, in any order, and returns when
 * all are done. `thread` is below the call's `threads`, and differs between calls that overlap. */
typedef void onnxlab_work_fn(void *job, int64_t task, int thread);
typedef void onnxlab_parallel_fn(void *context, int64_t tasks, onnxlab_work_fn *work, void *job);

/* One run. Zero what you do not need. No two pieces of memory may overlap. */
typedef struct {
  const void *const *inputs; /* In the header's order, each aligned for its element type. */
  void *const *outputs;
  void *workspace;       /* Nothing in it matters before or after the run. */
  const void *weights;   /* The contents of the weights file, or NULL for the embedded ones. */
  onnxlab_shape *shapes; /* Optional. Gets the shape of each output. */

  onnxlab_parallel_fn *parallel; /* Optional. */
  void *parallel_context;
  int threads; /* With `parallel`: how many the workspace has room for. */

  uint32_t seed;   /* For random operators with no seed of their own. */
  char error[200]; /* Gets the cause of a failure. */
} onnxlab_call;

#endif
