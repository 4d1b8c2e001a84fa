/* ONNXIFI's status rules, as its headers give them. It is built for ONNX's layout and for foxi's.
 */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "counting_heap.h"
#include "hosted_models.h"
#include "model_text.h"
#include "onnxifi_calls.h"
#include "testing.h"

#define expect(status, call) assert_int_equal(call, STATUS(status))
#define succeeds(call) expect(SUCCESS, call)
#define assert_floats(got, ...) \
  assert_memory_equal(got, ((float[]){__VA_ARGS__}), sizeof((float[]){__VA_ARGS__}))

#define DIFFERENCE \
  "input a f32[2,2]; input b f32[2,2]; y = Sub(a b) #minus; z = Neg(a); output y; output z"
#define SCALED "input x f32[N,2]; input w f32[2]; y = Mul(x w); output y"

static onnxBackendID id;
static onnxBackend backend;
static float a[] = {1, 2, 3, 4}, b[] = {10, 20, 30, 40}, y[8], z[4];
#define A TENSOR("a", OXL_F32, a, 2, 2)
#define B TENSOR("b", OXL_F32, b, 2, 2)
#define Y TENSOR("y", OXL_F32, y, 2, 2)
#define Z TENSOR("z", OXL_F32, z, 2, 2)

static onnxGraph graph_of(const char *text) {
  onnxGraph graph;
  succeeds(init_graph(backend, model_bytes(text), 0, NULL, &graph));
  return graph;
}

static onnxEvent new_event(void) {
  onnxEvent event;
  succeeds(onnxInitEvent(backend, &event));
  return event;
}

static onnxEvent run_after(onnxGraph graph, onnxEvent ready) {
  onnxMemoryFenceV1 input = fence_of(ready), output = fence_of(NULL);
  succeeds(onnxRunGraph(graph, &input, &output));
  return output.event;
}

static onnxEventState state_of(onnxEvent event) {
  onnxEventState state;
  succeeds(onnxGetEventState(event, &state));
  return state;
}

static void assert_last_error(const char *words) {
  char text[2048];
  succeeds(onnxGetOption("onnxlab_last_error", text, &(size_t){sizeof text}));
  if (!strstr(text, words)) fail_msg("'%s' lacks '%s'", text, words);
}

OXL_TEST(queries_tell_their_sizes) {
  size_t size = 0;
  onnxBackendID ids[2];
  expect(INVALID_POINTER, onnxGetBackendIDs(ids, NULL));
  expect(FALLBACK, onnxGetBackendIDs(ids, &size));
  expect(FALLBACK, onnxGetBackendIDs(NULL, &size));
  assert_int_equal(size, 1);
  char text[256];
  for (int query = 0; query <= 50; query++) {
    if (query == 9 || (query > 14 && query < 20) || query > 22) {
      expect(UNSUPPORTED_ATTRIBUTE, onnxGetBackendInfo(id, query, text, &(size_t){sizeof text}));
      continue;
    }
    expect(FALLBACK, onnxGetBackendInfo(id, query, NULL, &size));
    size--;
    expect(FALLBACK, onnxGetBackendInfo(id, query, text, &size));
    succeeds(onnxGetBackendInfo(id, query, text, &size));
    assert_int_equal(size, query && query < 9 && query != 6 ? strlen(text) + 1 : 8);
    if (query == 0) assert_memory_equal(text, &(uint64_t){(uint64_t)1 << 32}, 8);
    if (query == 4)
      assert_non_null(strstr(text, "onnx_extension_function onnxSetIOAndRunGraphFunction"));
    if (query == 7) assert_memory_equal(text, "3 4 5 ", 6);
    if (query == 8) assert_true(!strncmp(text, "ai.onnx:2", 9) && !strstr(text, ":0"));
  }
  expect(INVALID_POINTER, onnxGetBackendInfo(id, 1, text, NULL));
  expect(INVALID_ID, onnxGetBackendInfo(text, 1, text, &size));
  expect(INVALID_ID, onnxReleaseBackendID(NULL));
}

OXL_TEST(extensions_and_options) {
  onnxExtensionFunctionPointer function;
  succeeds(onnxGetExtensionFunctionAddress(id, "onnxWaitEventForFunction", &function));
  assert_ptr_equal(function, onnxWaitEventFor);
  expect(UNIDENTIFIED_NAME, onnxGetExtensionFunctionAddress(id, "onnxWaitEventForever", &function));
  assert_null(function);
  expect(INVALID_ID, onnxGetExtensionFunctionAddress(NULL, "onnxWaitEventForFunction", &function));
  expect(INVALID_POINTER, onnxGetExtensionFunctionAddress(id, NULL, &function));
  succeeds(onnxGetExtensionFunctionAddress(NULL, "onnxSetOptionFunction", &function));
  char text[8];
  size_t size = 1;
  expect(INVALID_NAME, onnxSetOption("colour", "1"));
  expect(INVALID_NAME, onnxGetOption("colour", text, &size));
  expect(UNSUPPORTED_ATTRIBUTE, onnxSetOption("glow_num_devices", "2x"));
  expect(UNSUPPORTED_ATTRIBUTE, onnxSetOption("glow_num_devices", "0"));
  succeeds(onnxSetOption("glow_num_devices", "12"));
  expect(FALLBACK, onnxGetOption("glow_num_devices", text, &size));
  succeeds(onnxGetOption("glow_num_devices", text, &size));
  assert_string_equal(text, "12");
  succeeds(onnxSetOption("glow_num_devices", "1"));
}

OXL_TEST(handles_are_checked) {
  onnxBackend other = &other;
  expect(INVALID_POINTER, onnxInitBackend(id, NULL, NULL));
  expect(INVALID_ID, onnxInitBackend(NULL, NULL, &other));
  assert_null(other);
  expect(UNSUPPORTED_PROPERTY, onnxInitBackend(id, (uint64_t[]){1, 0, 4, 0, 0}, &other));
  expect(INVALID_PROPERTY, onnxInitBackend(id, (uint64_t[]){2, 9, 0}, &other));
  succeeds(onnxInitBackend(id, (uint64_t[]){1, 0, 2, 3, 0}, &other));
  succeeds(onnxReleaseBackend(other));
  onnxEvent event = new_event(), failed = &failed;
  expect(INVALID_BACKEND, onnxReleaseBackend(other));
  expect(INVALID_BACKEND, onnxInitEvent(event, &failed));
  assert_null(failed);
  expect(INVALID_GRAPH, onnxReleaseGraph(event));
  expect(INVALID_POINTER, onnxGetEventState(event, NULL));
  assert_int_equal(state_of(event), 0x16BD);
  succeeds(onnxSignalEvent(event));
  assert_int_equal(state_of(event), 0x3395);
  expect(INVALID_STATE, onnxSignalEvent(event));
  succeeds(finish_event(event));
  onnxEventState phase = 1;
  onnxEvent heir = new_event();
  expect(INVALID_EVENT, onnxGetEventState(event, &phase));
  assert_int_equal(phase, 0);
  expect(INVALID_EVENT, onnxWaitEvent(&phase));
  expect(INVALID_EVENT, onnxSignalEvent(NULL));
  succeeds(onnxReleaseEvent(heir));
}

OXL_TEST(models_are_judged_alike_by_both_calls) {
  static const struct {
    const char *text;
    onnxStatus status;
  } cases[] = {
      {"input x f32[1,3,8,8]; input w f32[4,3,3,3]; y = Conv(x w); output y", STATUS(SUCCESS)},
      {"input x f32[2,3]; input s i64[1]; y = Reshape(x s); output y", STATUS(SUCCESS)},
      {"input x f32[N,M]; y = NonZero(x); output y", STATUS(SUCCESS)},
      {"input x f32[2]; y = Nothing(x); output y", STATUS(UNSUPPORTED_OPERATOR)},
      {"opset 99; input x f32[2]; y = Relu(x); output y", STATUS(UNSUPPORTED_VERSION)},
      {"ir 99; input x f32[2]; y = Relu(x); output y", STATUS(UNSUPPORTED_VERSION)},
      {"input x f32[2]; y = Cast(x) to=8; output y", STATUS(UNSUPPORTED_DATATYPE)},
      {"input x f32[2]; y = SequenceConstruct(x); output y", STATUS(UNSUPPORTED_DATATYPE)},
      {"input x f32[1,1,1,1,1,1,1,1,1,1,1]; y = Relu(x); output y", STATUS(UNSUPPORTED_SHAPE)},
      {"input x f32[2]; y = Relu(x); output y f32[3]", STATUS(MISMATCHING_SHAPE)},
      {"input x f32[2]; input w f32[3]; y = Add(x w); output y", STATUS(MISMATCHING_SHAPE)},
      {"input x f32[2]; y = Relu(x); output y i64[2]", STATUS(MISMATCHING_DATATYPE)},
      {"input x f32[2]; y = Relu(x x); output y", STATUS(INVALID_MODEL)},
      {"input x f32[2]; y = Relu(q); output y", STATUS(INVALID_MODEL)},
  };
  onnxGraph graph;
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    oxl_bytes bytes = model_bytes(cases[i].text);
    onnxStatus status = onnxGetBackendCompatibility(id, bytes.size, bytes.data);
    if (status != cases[i].status) fail_msg("%s: %#x", cases[i].text, status);
    assert_int_equal(init_graph(backend, bytes, 0, NULL, &graph), status);
    assert_int_equal(onnxReleaseGraph(graph), status ? STATUS(INVALID_GRAPH) : 0);
  }
  oxl_bytes good = model_bytes(SCALED);
  expect(INVALID_ID, onnxGetBackendCompatibility(NULL, good.size, good.data));
  expect(INVALID_POINTER, onnxGetBackendCompatibility(id, 1, NULL));
  expect(INVALID_SIZE, onnxGetBackendCompatibility(id, 0, good.data));
  expect(INVALID_PROTOBUF, onnxGetBackendCompatibility(id, 9, "not ONNX!"));
  expect(INVALID_PROTOBUF, onnxGetBackendCompatibility(id, good.size / 2, good.data));
  expect(INVALID_BACKEND, init_graph(id, good, 0, NULL, &graph));
  expect(INVALID_POINTER, init_graph(backend, good, 0, NULL, NULL));
  expect(INVALID_POINTER, init_graph(backend, good, 1, NULL, &graph));
  expect(UNSUPPORTED_PROPERTY, onnxInitGraph(backend, (uint64_t[]){7, 0}, good.size, good.data, 0,
                                             NULL, &graph OXL_IF_FOXI(0, NULL)));
}

OXL_TEST(weights_and_the_model_are_copied) {
  uint8_t bytes[256];
  oxl_bytes model = model_bytes(SCALED);
  float w[] = {10, 100};
  onnxTensorDescriptorV1 weight = TENSOR("w", OXL_F32, w, 2);
  onnxGraph graph;
  expect(INVALID_NAME, init_graph(backend, model, 1, &TENSOR("y", OXL_F32, w, 2), &graph));
  expect(INVALID_NAME, init_graph(backend, model, 2, LIST(weight, weight), &graph));
  expect(INVALID_SHAPE, init_graph(backend, model, 1, &TENSOR("w", OXL_F32, w, 0), &graph));
  expect(MISMATCHING_SHAPE, init_graph(backend, model, 1, &TENSOR("w", OXL_F32, w, 1), &graph));
  assert_last_error("'w' is given as float32[1], but the model has float32[2]");
  expect(MISMATCHING_DATATYPE, init_graph(backend, model, 1, &TENSOR("w", OXL_I32, w, 2), &graph));
  expect(INVALID_MEMORY_LOCATION,
         init_graph(backend, model, 1, &TENSOR("w", OXL_F32, 0, 2), &graph));
  expect(INVALID_MODEL,
         init_graph(backend, model_bytes(AFFINE_MODEL), 1, &TENSOR("x", OXL_F32, w, 2), &graph));
  model.data = memcpy(bytes, model.data, model.size);
  succeeds(init_graph(backend, model, 1, &weight, &graph));
  memset(bytes, 0, sizeof bytes);
  w[0] = w[1] = 0;
  *(uint64_t *)weight.shape = 9;
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, a, 2, 2), 1, &Y));
  assert_floats(y, 10, 200, 30, 400);
  succeeds(
      set_and_run(graph, 1, &TENSOR("x", OXL_F32, b, 1, 2), 1, &TENSOR("y", OXL_F32, y, 1, 2)));
  assert_floats(y, 100, 2000, 30, 400);
  expect(MISMATCHING_SHAPE, onnxSetGraphIO(graph, 1, &TENSOR("x", OXL_F32, b, 1, 2), 1, &Y));
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, NULL, 0, 2), 1,
                       &TENSOR("y", OXL_F32, NULL, 0, 2)));
  succeeds(onnxReleaseGraph(graph));
}

OXL_TEST(weights_are_packed_before_the_first_run) {
  enum { SIDE = 512 };
  static float rows[16 * SIDE], product[16 * SIDE];
  onnxGraph graph =
      graph_of("input x f32[16,512]; const w f32[512,512]; y = MatMul(x w); output y");
  long before = heap.bytes;
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, rows, 16, SIDE), 1,
                       &TENSOR("y", OXL_F32, product, 16, SIDE)));
  assert_true(heap.bytes - before < SIDE * SIDE * 2);
  succeeds(onnxReleaseGraph(graph));
}

OXL_TEST(a_failed_binding_leaves_none) {
  onnxTensorDescriptorV1 wrong_tag = B, on_gpu = B, nowhere = B;
  wrong_tag.tag++;
  on_gpu.memoryType = ONNXIFI_MEMORY_TYPE_CUDA_BUFFER;
  nowhere.memoryType = 77;
  const struct {
    onnxTensorDescriptorV1 second;
    onnxStatus status;
  } cases[] = {{A, STATUS(INVALID_NAME)},
               {Y, STATUS(INVALID_NAME)},
               {TENSOR(NULL, OXL_F32, b, 2, 2), STATUS(INVALID_NAME)},
               {TENSOR("b", OXL_F32, b, 0, 2), STATUS(INVALID_SHAPE)},
               {TENSOR("b", OXL_F32, b, UINT64_MAX, 2), STATUS(UNSUPPORTED_SHAPE)},
               {TENSOR("b", OXL_F32, b, 1, 2), STATUS(MISMATCHING_SHAPE)},
               {TENSOR("b", OXL_F32, b, 4), STATUS(MISMATCHING_SHAPE)},
               {TENSOR("b", OXL_I32, b, 2, 2), STATUS(MISMATCHING_DATATYPE)},
               {TENSOR("b", 0, b, 2, 2), STATUS(INVALID_DATATYPE)},
               {TENSOR("b", 99, b, 2, 2), STATUS(INVALID_DATATYPE)},
               {TENSOR("b", OXL_F32, NULL, 2, 2), STATUS(INVALID_MEMORY_LOCATION)},
               {wrong_tag, STATUS(UNSUPPORTED_TAG)},
               {on_gpu, STATUS(UNSUPPORTED_MEMORY_TYPE)},
               {nowhere, STATUS(INVALID_MEMORY_TYPE)}};
  onnxGraph graph = graph_of(DIFFERENCE);
  onnxMemoryFenceV1 input = fence_of(new_event()), output = fence_of(NULL);
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    expect(UNIDENTIFIED_NAME, onnxRunGraph(graph, &input, &output));
    succeeds(onnxSetGraphIO(graph, 2, LIST(B, A), 2, LIST(Z, Y)));
    assert_int_equal(onnxSetGraphIO(graph, 2, LIST(A, cases[i].second), 2, LIST(Y, Z)),
                     cases[i].status);
  }
  expect(UNIDENTIFIED_NAME, onnxSetGraphIO(graph, 1, &A, 2, LIST(Y, Z)));
  expect(UNIDENTIFIED_NAME, onnxSetGraphIO(graph, 2, LIST(A, B), 1, &Y));
  expect(MISMATCHING_SHAPE,
         onnxSetGraphIO(graph, 2, LIST(A, B), 2, LIST(Z, TENSOR("y", OXL_F32, y, 4, 2))));
  expect(INVALID_POINTER, onnxSetGraphIO(graph, 2, NULL, 2, LIST(Y, Z)));
  expect(INVALID_POINTER, onnxSetGraphIO(graph, 2, LIST(A, B), 2, NULL));
  succeeds(onnxSetGraphIO(graph, 2, LIST(A, B), 2, LIST(Y, Z)));
  expect(INVALID_GRAPH, onnxRunGraph(backend, &input, &output));
  expect(INVALID_POINTER, onnxRunGraph(graph, &input, NULL));
  expect(INVALID_EVENT, onnxRunGraph(graph, &output, &output));
  expect(UNSUPPORTED_TAG, onnxRunGraph(graph, &input, &(onnxMemoryFenceV1){0}));
  expect(UNSUPPORTED_FENCE_TYPE, onnxRunGraph(graph, &input, &(onnxMemoryFenceV1){input.tag, 2}));
  expect(INVALID_FENCE_TYPE, onnxRunGraph(graph, &(onnxMemoryFenceV1){input.tag, 9}, &output));
  succeeds(onnxReleaseEvent(input.event));
  succeeds(onnxReleaseGraph(graph));
}

static void *signal_soon(void *event) {
  nanosleep(&(struct timespec){0, 5000000}, NULL);
  onnxSignalEvent(event);
  return NULL;
}

OXL_TEST(runs_wait_for_their_fences_and_keep_their_buffers) {
  onnxGraph graph = graph_of(AFFINE_MODEL);
  onnxEvent late = new_event(), early = new_event();
  float x[2] = {0}, out[3][2] = {0};
  succeeds(
      onnxSetGraphIO(graph, 1, &TENSOR("x", OXL_F32, x, 2), 1, &TENSOR("y", OXL_F32, out[0], 2)));
  onnxEvent first = run_after(graph, late);
  succeeds(onnxSetGraphIO(graph, 1, &TENSOR("x", OXL_F32, out[0], 2), 1,
                          &TENSOR("y", OXL_F32, out[1], 2)));
  onnxEvent second = run_after(graph, first);
  int64_t batch;
  succeeds(onnxGetCurrentBatchSize(&batch));
  assert_int_equal(batch, 2);
  succeeds(
      onnxSetGraphIO(graph, 1, &TENSOR("x", OXL_F32, b, 2), 1, &TENSOR("y", OXL_F32, out[2], 2)));
  succeeds(onnxSignalEvent(early));
  succeeds(finish_event(run_after(graph, early)));
  expect(INVALID_STATE, onnxGetCurrentBatchSize(&batch));
  onnxEventState phase;
  onnxStatus status = -7;
  succeeds(onnxWaitEventFor(first, 1, &phase, &status, NULL, NULL));
  assert_true(phase == ONNXIFI_EVENT_STATE_NONSIGNALLED && status == -7);
  succeeds(onnxReleaseEvent(first));
  x[0] = 1, x[1] = 2;
  pthread_t thread;
  pthread_create(&thread, NULL, signal_soon, late);
  succeeds(onnxReleaseGraph(graph));
  assert_int_equal(state_of(second), ONNXIFI_EVENT_STATE_SIGNALLED);
  assert_floats(out, 3, 5, 7, 11, 21, 41);
  pthread_join(thread, NULL);
  succeeds(finish_event(second) | finish_event(late) | finish_event(early));
}

OXL_TEST(a_failed_run_has_a_status_and_a_message) {
  onnxGraph graph = graph_of("input x f32[4]; input i i64[1]; y = Gather(x i) #pick; output y");
  int64_t index = 9;
  succeeds(onnxSetGraphIO(graph, 2,
                          LIST(TENSOR("x", OXL_F32, a, 4), TENSOR("i", OXL_I64, &index, 1)), 1,
                          &TENSOR("y", OXL_F32, y, 1)));
  onnxEvent ready = new_event(), never = new_event();
  onnxEvent done = run_after(graph, ready), orphan = run_after(graph, never);
  succeeds(onnxSignalEvent(ready));
  char message[200];
  onnxEventState phase;
  onnxStatus status;
  for (size_t room = sizeof message, size = room; room > 1; size = room /= 30) {
    succeeds(onnxWaitEventFor(done, 0, &phase, &status, message, &size));
    assert_true(phase == ONNXIFI_EVENT_STATE_SIGNALLED && status == STATUS(INTERNAL_ERROR));
    assert_true(size == strlen(message) + 1 && size <= room);
    assert_non_null(strstr(message, room > 6 ? "'pick' (Gather): index 9" : "node "));
  }
  expect(INTERNAL_ERROR, finish_event(done));
  succeeds(onnxReleaseEvent(never));
  expect(INVALID_EVENT, finish_event(orphan));
  index = 2;
  succeeds(finish_event(run_after(graph, ready)));
  assert_floats(y, 3);
  succeeds(onnxReleaseEvent(ready) | onnxReleaseGraph(graph));
}

OXL_TEST(an_output_that_depends_on_data_may_be_smaller) {
  onnxGraph graph =
      graph_of("input x f32[4]; const t f32[] 2.5; c = Greater(x t); y = Compress(x c); output y");
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, b, 4), 1, &TENSOR("y", OXL_F32, y, 4)));
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, a, 4), 1, &TENSOR("y", OXL_F32, y, 3)));
  assert_floats(y, 3, 4, 0, 40);
  expect(MISMATCHING_SHAPE,
         set_and_run(graph, 1, &TENSOR("x", OXL_F32, b, 4), 1, &TENSOR("y", OXL_F32, y, 3)));
  succeeds(onnxReleaseGraph(graph));
}

OXL_TEST(short_and_empty_inputs_are_padded_as_glow_does) {
  onnxGraph graph = graph_of(DIFFERENCE);
  succeeds(set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F32, b, 3)), 2, LIST(Y, Z)));
  assert_floats(y, -9, -18, -27, 4);
  succeeds(set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F32, b, 2, 1)), 2, LIST(Y, Z)));
  assert_floats(y, -9, -18, 3, 4);
  succeeds(set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F32, NULL, 0, 2)), 2, LIST(Y, Z)));
  assert_floats(y, 1, 2, 3, 4);
  succeeds(set_and_run(graph, 2, LIST(TENSOR("p", OXL_F32, b, 4), TENSOR(NULL, OXL_F32, a, 2, 2)),
                       2, LIST(Y, Z)));
  assert_floats(y, 9, 18, 27, 36);
  succeeds(set_and_run(graph, 2, LIST(B, A), 2, LIST(Y, Z)));
  assert_floats(y, OXL_IS_FOXI ? 9 : -9);
  assert_int_equal(set_and_run(graph, 2, LIST(A, B), 1, &Z),
                   OXL_IS_FOXI ? 0 : STATUS(UNIDENTIFIED_NAME));
  expect(UNIDENTIFIED_NAME, set_and_run(graph, 1, &A, 2, LIST(Y, Z)));
  expect(INVALID_SHAPE, set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F32, y, 5)), 2, LIST(Y, Z)));
  expect(INVALID_SHAPE,
         set_and_run(graph, 2, LIST(A, B), 2, LIST(TENSOR("y", OXL_F32, y, 1, 2), Z)));
  expect(INVALID_DATATYPE,
         set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F64, y, 2)), 2, LIST(Y, Z)));
  expect(INVALID_MEMORY_LOCATION,
         set_and_run(graph, 2, LIST(A, TENSOR("b", OXL_F32, NULL, 2)), 2, LIST(Y, Z)));
  succeeds(onnxReleaseGraph(graph));
  graph = graph_of("input x i64[3]; y = Cast(x) to=1; output y");
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_I32, ((int32_t[]){-5, 6}), 2), 1,
                       &TENSOR("y", OXL_F32, y, 3)));
  assert_floats(y, -5, 6, 0);
  succeeds(onnxReleaseGraph(graph));
}

#ifdef OXL_FOXI
static onnxStatus read_weight(oxl_weight_reader_v1 *reader, const char *name, void *data,
                              size_t size) {
  (void)reader;
  if (strcmp(name, "w") != 0 || size != 2) return STATUS(INVALID_NAME);
  memcpy(data, (uint8_t[]){130, 7}, size);
  return STATUS(SUCCESS);
}

OXL_TEST(quantized_and_offline_tensors) {
  onnxTensorDescriptorV1 bytes = TENSOR("w", OXL_U8, ((uint8_t[]){130, 7}), 2);
  bytes.scales = (float[]){0.5F, 3};
  bytes.biases = (int32_t[]){120, 8};
  onnxGraph graph = graph_of("input w i8[3]; y = Cast(w) to=1; output y");
  for (bytes.quantizationParams = 0; bytes.quantizationParams < 3; bytes.quantizationParams++)
    assert_int_equal(set_and_run(graph, 1, &bytes, 1, &TENSOR("y", OXL_F32, y, 3)),
                     bytes.quantizationParams == 1 ? 0 : STATUS(INVALID_DATATYPE));
  assert_floats(y, 2, -121, 0);
  succeeds(onnxReleaseGraph(graph));

  oxl_bytes model = model_bytes(SCALED);
  expect(INVALID_SHAPE, init_graph(backend, model, 1, &bytes, &graph));
  bytes.quantizationParams = 2;
  bytes.isOffline = 1;
  bytes.buffer = 0;
  expect(INVALID_POINTER, init_graph(backend, model, 1, &bytes, &graph));
  oxl_weight_reader_v1 reader = {0, read_weight};
  expect(UNSUPPORTED_TAG,
         onnxInitGraph(backend, NULL, model.size, model.data, 1, &bytes, &graph, 0, &reader));
  reader.tag = OXL_TAG_WEIGHT_READER_V1;
  succeeds(onnxInitGraph(backend, NULL, model.size, model.data, 1, &bytes, &graph, 100, &reader));
  succeeds(set_and_run(graph, 1, &TENSOR("x", OXL_F32, a, 2, 2), 1, &Y));
  assert_floats(y, 5, -6, 15, -12);
  succeeds(onnxReleaseGraph(graph));
}

OXL_TEST(a_trace_has_nodes_if_the_graph_asks) {
  oxl_bytes model = model_bytes(DIFFERENCE);
  for (uint64_t instruments = 0; instruments < 2; instruments++) {
    onnxGraph graph;
    onnxTraceEventList list;
    onnxMemoryFenceV1 done = fence_of(NULL);
    succeeds(onnxInitGraph(backend, (uint64_t[]){ONNXIFI_OPTIMIZATION_AOT, instruments, 0},
                           model.size, model.data, 0, NULL, &graph, 0, NULL));
    succeeds(onnxSetIOAndRunGraph(graph, 2, LIST(A, B), 2, LIST(Y, Z), &done, &list));
    succeeds(finish_event(done.event) | onnxReleaseGraph(graph));
    assert_int_equal(list.numEvents, 2 + 2 * instruments);
    assert_string_equal(list.traceEvents[1]->eventName, "run");
    assert_int_equal(list.traceEvents[1]->eventType, 'X');
    assert_in_range(list.traceEvents[1]->timestamp / 1000000, time(NULL) - 600, time(NULL) + 2);
    if (instruments) assert_string_equal(list.traceEvents[2]->eventName, "minus");
    succeeds(onnxReleaseTraceEvents(&list));
  }
  expect(INVALID_POINTER, onnxReleaseTraceEvents(NULL));
}
#endif

static onnxStatus use_all(oxl_bytes model, onnxBackend *own, onnxGraph *graph, onnxEvent *ready) {
  onnxTensorDescriptorV1 x = TENSOR("x", OXL_F32, a, 2, 2), short_y = TENSOR("y", OXL_F32, y, 1, 2);
  onnxMemoryFenceV1 input, done = fence_of(NULL);
  onnxStatus status = onnxGetBackendCompatibility(id, model.size, model.data);
  if (!status) status = onnxInitBackend(id, NULL, own);
  if (!status) status = init_graph(*own, model, 1, &TENSOR("w", OXL_F32, b, 2), graph);
  if (!status) status = onnxInitEvent(*own, ready);
  if (!status) status = onnxSetGraphIO(*graph, 1, &x, 1, &Y);
  input = fence_of(*ready);
  if (!status) status = onnxRunGraph(*graph, &input, &done);
  if (!status) status = onnxSignalEvent(*ready) | finish_event(done.event);
  if (status) return status;
  assert_floats(y, 10, 40, 30, 80);
  onnxTraceEventList list = {0};
  status = onnxSetIOAndRunGraph(*graph, 1, &TENSOR("x", OXL_F32, b, 1, 2), 1, &short_y,
                                &done OXL_IF_FOXI(&list));
  if (!status) status = finish_event(done.event);
  oxl_free((void *)list.traceEvents);
  if (!status) assert_floats(y, 100, 400);
  return status;
}

OXL_TEST(failing_each_allocation_leaks_nothing) {
  succeeds(onnxReleaseBackend(backend)); /* So that the table of handles goes too. */
  oxl_bytes model = model_bytes(SCALED), fixed = model_bytes(DIFFERENCE);
  for (long i = 0, count = 1; i < 2 * count + 2; i++) {
    long live = heap.live;
    onnxBackend own = NULL;
    onnxGraph graph = NULL, other = NULL;
    onnxEvent ready = NULL;
    heap.requests = 0;
    heap.first_failure = i / 2;
    heap.last_failure = i > 1 && i % 2 ? LONG_MAX : i / 2;
    onnxStatus status = use_all(model, &own, &graph, &ready);
    if (!status) status = init_graph(own, fixed, 0, NULL, &other);
    if (!status) status = set_and_run(other, 2, LIST(A, TENSOR("b", OXL_F32, b, 3)), 2, LIST(Y, Z));
    onnxReleaseEvent(ready), onnxReleaseGraph(graph), onnxReleaseGraph(other),
        onnxReleaseBackend(own);
    heap.last_failure = 0;
    if (i < 2) count = heap.requests;
    if (i < 2 || status != STATUS(NO_SYSTEM_MEMORY)) succeeds(status);
    if (i == 2) expect(NO_SYSTEM_MEMORY, status);
    assert_int_equal(heap.live, live);
  }
}

int main(void) {
  use_counting_heap();
  /* Each thread has scratch memory, which would count among a run's bytes. */
  if (onnxSetOption("onnxlab_threads", "1") || onnxGetBackendIDs(&id, &(size_t){1}) ||
      onnxInitBackend(id, NULL, &backend))
    return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(queries_tell_their_sizes),
      cmocka_unit_test(extensions_and_options),
      cmocka_unit_test(handles_are_checked),
      cmocka_unit_test(models_are_judged_alike_by_both_calls),
      cmocka_unit_test(weights_and_the_model_are_copied),
      cmocka_unit_test(weights_are_packed_before_the_first_run),
      cmocka_unit_test(a_failed_binding_leaves_none),
      cmocka_unit_test(runs_wait_for_their_fences_and_keep_their_buffers),
      cmocka_unit_test(a_failed_run_has_a_status_and_a_message),
      cmocka_unit_test(an_output_that_depends_on_data_may_be_smaller),
      cmocka_unit_test(short_and_empty_inputs_are_padded_as_glow_does),
#ifdef OXL_FOXI
      cmocka_unit_test(quantized_and_offline_tensors),
      cmocka_unit_test(a_trace_has_nodes_if_the_graph_asks),
#endif
      cmocka_unit_test(failing_each_allocation_leaks_nothing)};
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
