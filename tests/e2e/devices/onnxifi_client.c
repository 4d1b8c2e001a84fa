/* A caller that is built on ONNX's own headers and loader. It takes the first input of a float32
 * model from standard input, and writes the output to standard output.
 *
 *   onnxifi_client LIBRARY MODEL INPUT ROWS COLUMNS OUTPUT COLUMNS
 *
 * With "-" for a library, the loader takes its default, which is ONNX's dispatcher. */
#if __has_include(<onnx/onnxifi_loader.h>) /* The linter reads this file on any machine. */
#include <dirent.h>
#include <fcntl.h>
#include <onnx/onnxifi_loader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)

static void check(onnxStatus status, const char *call) {
  if (status == ONNXIFI_STATUS_SUCCESS) return;
  fprintf(stderr, "%#x from %s\n", status, call);
  exit(1);
}

/* The dispatcher only lists /usr/lib, to which a test must not write. It gets this one instead. */
DIR *opendir(const char *name) {
  const char *other = getenv("LD_LIBRARY_PATH");
  return fdopendir(open(other && !strcmp(name, "/usr/lib/") ? other : name, O_RDONLY));
}

int main(int argc, char **argv) {
  static char model[1 << 20], name[64];
  static float x[1 << 16], y[1 << 16];
  struct onnxifi_library library;
  if (argc != 8 || !onnxifi_load(ONNXIFI_LOADER_FLAG_VERSION_1_0,
                                 strcmp(argv[1], "-") ? argv[1] : NULL, &library))
    return 2;
  FILE *file = fopen(argv[2], "rb");
  size_t size = fread(model, 1, sizeof model, file), count = 1;
  fclose(file);

  onnxBackendID id = NULL;
  onnxBackend backend = NULL;
  onnxGraph graph = NULL;
  CHECK(library.onnxGetBackendIDs(&id, &count));
  CHECK(library.onnxGetBackendInfo(id, ONNXIFI_BACKEND_NAME, name, &(size_t){sizeof name}));
  fprintf(stderr, "%zu back end: %s\n", count, name);
  CHECK(library.onnxGetBackendCompatibility(id, size, model));
  CHECK(library.onnxInitBackend(id, NULL, &backend));
  CHECK(library.onnxInitGraph(backend, NULL, size, model, 0, NULL, &graph));

  uint64_t x_shape[] = {strtoull(argv[4], NULL, 10), strtoull(argv[5], NULL, 10)};
  uint64_t y_shape[] = {x_shape[0], strtoull(argv[7], NULL, 10)};
  onnxTensorDescriptorV1 input = {ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1,
                                  argv[3],
                                  ONNXIFI_DATATYPE_FLOAT32,
                                  ONNXIFI_MEMORY_TYPE_CPU,
                                  2,
                                  x_shape,
                                  (onnxPointer)x};
  onnxTensorDescriptorV1 output = {ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1,
                                   argv[6],
                                   ONNXIFI_DATATYPE_FLOAT32,
                                   ONNXIFI_MEMORY_TYPE_CPU,
                                   2,
                                   y_shape,
                                   (onnxPointer)y};
  onnxMemoryFenceV1 ready = {.tag = ONNXIFI_TAG_MEMORY_FENCE_V1,
                             .type = ONNXIFI_SYNCHRONIZATION_EVENT},
                    done = ready;
  onnxEventState state;
  CHECK(library.onnxSetGraphIO(graph, 1, &input, 1, &output));
  CHECK(library.onnxInitEvent(backend, &ready.event));
  CHECK(library.onnxRunGraph(graph, &ready, &done));
  /* The input comes only after the run has been asked for. */
  CHECK(fread(x, sizeof *x, x_shape[0] * x_shape[1], stdin) == 0);
  CHECK(library.onnxGetEventState(done.event, &state));
  CHECK(state != ONNXIFI_EVENT_STATE_NONSIGNALLED);
  CHECK(library.onnxSignalEvent(ready.event));
  CHECK(library.onnxWaitEvent(done.event));
  fwrite(y, sizeof *y, y_shape[0] * y_shape[1], stdout);

  CHECK(library.onnxReleaseEvent(done.event));
  CHECK(library.onnxReleaseEvent(ready.event));
  CHECK(library.onnxReleaseGraph(graph));
  CHECK(library.onnxReleaseBackend(backend));
  CHECK(library.onnxReleaseBackendID(id));
  onnxifi_unload(&library);
  return 0;
}
#endif
