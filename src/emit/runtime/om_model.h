/* The entry points of a library with onnx-mlir's ABI, around a bundle. Whoever includes this has
 * included the bundle's header, and defined OM_OWN(name) for its functions, OM_TAGGED(name) for
 * ours, the three JSON texts, and the counts and sizes. */
#ifndef OXL_EMIT_RUNTIME_OM_MODEL_H
#define OXL_EMIT_RUNTIME_OM_MODEL_H

#include <errno.h>

#ifdef _OPENMP
#include <omp.h>

static void om_in_parallel(void *threads, int64_t tasks, onnxlab_work_fn *work, void *job) {
#pragma omp parallel for schedule(dynamic) num_threads(*(int *)threads)
  for (int64_t task = 0; task < tasks; task++) work(job, task, omp_get_thread_num());
}
#endif

/* One run's memory is kept for the next. Runs that overlap get their own. */
typedef struct {
  int threads;
  uint32_t runs;
  void *workspace;
  const void *inputs[OM_INPUT_COUNT + 1];
  void *outputs[OM_OUTPUT_COUNT + 1];
  OMTensor *results[OM_OUTPUT_COUNT + 1];
  onnxlab_shape shapes[OM_OUTPUT_COUNT + 1];
} om_room;

static om_room *om_spare_room;

static void om_keep_room(om_room *room) {
  room = __atomic_exchange_n(&om_spare_room, room, __ATOMIC_ACQ_REL);
  if (room) free(room->workspace);
  free(room);
}

static __attribute__((destructor)) void om_unload(void) { om_keep_room(NULL); }

static om_room *om_take_room(void) {
  om_room *room = __atomic_exchange_n(&om_spare_room, NULL, __ATOMIC_ACQ_REL);
  if (room || !(room = calloc(1, sizeof *room))) return room;
  room->threads = 1;
#ifdef _OPENMP
  room->threads = omp_get_max_threads();
#endif
  size_t bytes = OM_WORKSPACE_BYTES + (size_t)(room->threads - 1) * OM_SCRATCH_BYTES;
  if ((room->workspace = aligned_alloc(64, (bytes / 64 + 1) * 64))) return room;
  free(room);
  return NULL;
}

static bool om_fits(const OMTensor *given, onnxlab_tensor wanted) {
  if (!given || given->type != wanted.type || given->rank != wanted.shape.rank) return false;
  for (int64_t i = 0; i < given->rank; i++)
    if (given->shape[i] != wanted.shape.dims[i] ||
        (wanted.bytes && given->shape[i] > 1 &&
         given->strides[i] != om_count(given->shape + i + 1, given->rank - i - 1)))
      return false;
  return true;
}

/* Gives an errno. */
static int om_run_in(om_room *room, const OMTensorList *inputs) {
  onnxlab_call call = {.inputs = room->inputs,
                       .outputs = room->outputs,
                       .workspace = room->workspace,
                       .shapes = room->shapes,
                       .seed = room->runs++};
#ifdef _OPENMP
  call.parallel = om_in_parallel;
  call.parallel_context = &room->threads;
  call.threads = room->threads;
#endif
  if (!inputs || inputs->size != OM_INPUT_COUNT) return EINVAL;
  for (int i = 0; i < OM_INPUT_COUNT; i++) {
    onnxlab_tensor wanted = OM_OWN(input)(i);
    if (!om_fits(inputs->tensors[i], wanted)) return EINVAL;
    room->inputs[i] = wanted.bytes ? inputs->tensors[i]->data : (void *)room;
  }
  for (int i = 0; i < OM_OUTPUT_COUNT; i++) {
    onnxlab_tensor most = OM_OWN(output)(i);
    room->results[i] = omTensorCreateEmpty(most.shape.dims, most.shape.rank, most.type);
    if (!room->results[i]) return ENOMEM;
    room->outputs[i] = room->results[i]->data;
  }
  int outcome = OM_OWN(run)(&call);
  if (outcome != ONNXLAB_OK) {
    fprintf(stderr, "%s\n", call.error);
    return outcome == ONNXLAB_PAST_BOUND ? ERANGE : outcome == ONNXLAB_BAD_INPUT ? EDOM : EINVAL;
  }
  for (int i = 0; i < OM_OUTPUT_COUNT; i++) {
    room->results[i]->rank = room->shapes[i].rank;
    omTensorSetShape(room->results[i], room->shapes[i].dims);
    om_make_dense(room->results[i]);
  }
  return 0;
}

static OMTensorList *om_run(OMTensorList *inputs) {
  om_room *room = om_take_room();
  int fault = room ? om_run_in(room, inputs) : ENOMEM;
  OMTensorList *outputs = fault ? NULL : omTensorListCreate(room->results, OM_OUTPUT_COUNT);
  for (int i = 0; room && i < OM_OUTPUT_COUNT; i++) {
    if (!outputs) omTensorDestroy(room->results[i]);
    room->results[i] = NULL;
  }
  om_keep_room(room);
  errno = outputs ? 0 : fault ? fault : ENOMEM;
  return outputs;
}

static const char *const om_entry_points[] = {"run_main_graph", OM_TAGGED_ENTRY_POINT, NULL};

static const char *const *om_list_entry_points(int64_t *count) {
  if (count) *count = 2;
  return om_entry_points;
}

static const char *om_if_entry_point(const char *name, const char *text) {
  return name && (!strcmp(name, om_entry_points[0]) || !strcmp(name, om_entry_points[1])) ? text
                                                                                          : NULL;
}

/* Each exists plain and with the tag. Neither calls the other, whose name a library that was loaded
 * earlier may have too. */
#define OM_ENTRY(type, name, parameters, value)       \
  OM_FUNCTION(type name parameters) { return value; } \
  OM_FUNCTION(type OM_TAGGED(name) parameters) { return value; }

OM_ENTRY(OMTensorList *, run_main_graph, (OMTensorList * inputs), om_run(inputs))
OM_ENTRY(const char *const *, omQueryEntryPoints, (int64_t * count), om_list_entry_points(count))
OM_ENTRY(const char *, omInputSignature, (const char *name), om_if_entry_point(name, om_inputs))
OM_ENTRY(const char *, omOutputSignature, (const char *name), om_if_entry_point(name, om_outputs))
OM_ENTRY(const char *, omCompilationInfo, (void), om_information)

#endif
