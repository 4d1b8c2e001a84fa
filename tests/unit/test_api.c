/* The public API, as a program that embeds the library uses it. */
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "counting_heap.h"
#include "model_text.h"
#include "onnxlab/onnxlab.h"
#include "testing.h"

#define DIGITS "examples/digits/model.onnx"
#define FLOATS(data, ...) \
  oxl_borrow(OXL_F32, OXL_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}, data)
#define assert_floats(datum, ...) \
  check_floats(&(datum)->tensor, (float[]){__VA_ARGS__}, OXL_COUNT(((float[]){__VA_ARGS__})))

static oxl_error *const err = &test_error;

static void check_floats(const oxl_tensor *tensor, const float *wanted, size_t count) {
  assert_int_equal(tensor->dtype, OXL_F32);
  assert_int_equal(oxl_tensor_count(tensor), count);
  assert_memory_equal(tensor->data, wanted, count * sizeof *wanted);
}

/* The model and the program are freed at once, which every test so relies on. */
static oxl_session *session_for(oxl_model *model, oxl_compile_options options) {
  oxl_program *program;
  oxl_session *session;
  assert_ok(oxl_compile(model, &options, &program, err));
  oxl_model_free(model);
  assert_ok(oxl_session_create(program, &session, err));
  oxl_program_free(program);
  return session;
}

static oxl_session *session_of(const char *text) {
  return session_for(model_of(text), (oxl_compile_options){1});
}

static const oxl_datum *output(const oxl_session *session, size_t index) {
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(session, &count);
  assert_true(index < count);
  return &outputs[index].datum;
}

static oxl_status run_x(oxl_session *session, oxl_datum x) {
  return oxl_session_run(session, &(oxl_named_datum){"x", x}, 1, err);
}

static oxl_status run_x_into(oxl_session *session, oxl_datum x, void *y, size_t size) {
  return oxl_session_run_into(session, &(oxl_named_datum){"x", x}, 1,
                              &(oxl_output_buffer){"y", y, size}, 1, err);
}

/* Programs that were built against these numbers must go on working: see OXL_ABI_VERSION. */
OXL_TEST(the_layouts_are_frozen) {
  if (sizeof(void *) != 8) skip();
  const size_t sizes[][2] = {{sizeof(oxl_error), 2048},
                             {sizeof(oxl_allocator), 32},
                             {sizeof(oxl_tensor), 112},
                             {sizeof(oxl_datum), 144},
                             {sizeof(oxl_named_datum), 152},
                             {sizeof(oxl_input_hint), 104},
                             {sizeof(oxl_load_options), 160},
                             {sizeof(oxl_compile_options), 120},
                             {sizeof(oxl_type), 40},
                             {sizeof(oxl_attr), 56},
                             {sizeof(oxl_value_info), 24},
                             {sizeof(oxl_node_info), 88},
                             {sizeof(oxl_graph_info), 80},
                             {sizeof(oxl_output_buffer), 24},
                             {sizeof(oxl_operator), 104},
                             {offsetof(oxl_load_options, weights), 64},
                             {offsetof(oxl_compile_options, given_inputs), 24},
                             {OXL_NOT_KNOWN, 11},
                             {OXL_OPTIONAL, 4}};
  for (size_t i = 0; i < OXL_COUNT(sizes); i++)
    if (sizes[i][0] != sizes[i][1])
      fail_msg("row %zu is %zu, not %zu", i, sizes[i][0], sizes[i][1]);
}

OXL_TEST(outputs_are_computed_in_the_callers_buffers) {
  oxl_session *s = session_of("input x f32[N]; y = Neg(x); z = Abs(y); output y; output z");
  float x[] = {1, -2, 3}, y[5] = {9, 9, 9, 9, 9};
  assert_ok(run_x_into(s, FLOATS(x, 3), y + 1, 4 * sizeof *y));
  assert_memory_equal(y, ((float[]){9, -1, 2, -3, 9}), sizeof y);
  assert_ptr_equal(output(s, 0)->tensor.data, y + 1);
  assert_floats(output(s, 1), 1, 2, 3);

  assert_ok(run_x(s, FLOATS(x, 2))); /* The buffer was lent for one run only. */
  assert_floats(output(s, 0), -1, 2);
  assert_memory_equal(y, ((float[]){9, -1, 2, -3, 9}), sizeof y);

  char odd[13];
  assert_ok(run_x_into(s, FLOATS(x, 3), odd + 1, 12));
  assert_floats(output(s, 0), -1, 2, -3);
  assert_refused(run_x_into(s, FLOATS(x, 3), y, 8),
                 "float32[3] and takes 12 bytes, but its buffer has 8");
  assert_true(y[0] == 9 && y[2] == 2 && !output(s, 1)->kind);
  assert_refused(oxl_session_run_into(s, &(oxl_named_datum){"x", FLOATS(x, 3)}, 1,
                                      &(oxl_output_buffer){"w", y, sizeof y}, 1, err),
                 "no output named 'w'");
  oxl_session_free(s);
}

/* It writes each element far from where it reads it. */
#define TRANSPOSE "input x f32[2,2]; y = Transpose(x); output y"

OXL_TEST(a_buffer_may_be_an_input_too) {
  oxl_session *s = session_of(TRANSPOSE);
  float x[] = {1, 2, 3, 4};
  assert_ok(run_x_into(s, FLOATS(x, 2, 2), x, sizeof x));
  assert_memory_equal(x, ((float[]){1, 3, 2, 4}), sizeof x);
  oxl_session_free(s);
}

OXL_TEST(an_output_does_not_share_an_input) {
  oxl_session *s =
      session_of("input x f32[2]; y = Neg(x); z = Identity(x); output y; output z; output x");
  oxl_datum x = {OXL_TENSOR}, values = FLOATS(((float[]){1, 2}), 2);
  assert_ok(oxl_tensor_keep(&x.tensor, &values.tensor, err));
  assert_ok(run_x_into(s, x, x.tensor.data, 2 * sizeof(float)));
  assert_floats(&x, -1, -2);
  assert_floats(output(s, 1), 1, 2);
  assert_floats(output(s, 2), 1, 2);
  oxl_datum_release(&x);
  oxl_session_free(s);
}

OXL_TEST(a_result_may_be_the_next_input) {
  oxl_session *s = session_of(TRANSPOSE);
  assert_ok(run_x(s, FLOATS(((float[]){1, 2, 3, 4}), 2, 2)));
  for (int round = 0; round < 3; round++) {
    assert_ok(run_x(s, *output(s, 0)));
    assert_floats(output(s, 0), 1, 2, 3, 4);
    assert_ok(run_x(s, FLOATS(output(s, 0)->tensor.data, 2, 2)));
    assert_floats(output(s, 0), 1, 3, 2, 4);
  }
  oxl_session_free(s);
}

OXL_TEST(a_cache_does_not_share_an_input) {
  oxl_session *s =
      session_of("input x f32[1]; input past f32[1]; y = Sub(x past); output y; output x");
  assert_ok(oxl_session_feed_back(s, "x", "past", err));
  oxl_named_datum inputs[] = {{"x", {OXL_TENSOR}}, {"past", FLOATS((float[]){0}, 1)}};
  assert_ok(oxl_tensor_create(&inputs[0].datum.tensor, OXL_F32, &(oxl_shape){1, {1}}, err));
  for (int round = 0; round < 3; round++) {
    *(float *)inputs[0].datum.tensor.data = (float)(round + 1);
    assert_ok(oxl_session_run(s, inputs, round ? 1 : 2, err));
    assert_floats(output(s, 0), 1);
  }
  oxl_datum_release(&inputs[0].datum);
  oxl_session_free(s);
}

OXL_TEST(a_taken_output_is_the_callers_alone) {
  oxl_session *s =
      session_of("input x f32[2]; const w f32[2] 5 6; y = Neg(x); output y; output x; output w");
  float x[] = {1, 2};
  oxl_datum taken[2][3];
  for (int round = 0; round < 2; round++) {
    assert_ok(run_x(s, FLOATS(x, 2)));
    const void *computed = output(s, 0)->tensor.data;
    for (size_t i = 0; i < 3; i++) assert_ok(oxl_session_take_output(s, i, &taken[round][i], err));
    assert_ptr_equal(taken[round][0].tensor.data, computed);
    assert_refused(oxl_session_take_output(s, 0, &(oxl_datum){0}, err), "holds no output 0");
    for (int i = 0; !round && i < 3; i++) memset(taken[0][i].tensor.data, 0, sizeof x);
  }
  oxl_session_free(s);
  assert_floats(&taken[1][0], -1, -2);
  assert_floats(&taken[1][1], 1, 2);
  assert_floats(&taken[1][2], 5, 6);
  for (int i = 0; i < 6; i++) oxl_datum_release(&taken[i / 3][i % 3]);
}

static oxl_status scale_shape(const oxl_operator_call *call, oxl_error *why) {
  if (call->inputs[0].dtype != OXL_F32) {
    snprintf(why->message, sizeof why->message, "it takes floats");
    return OXL_BAD_MODEL;
  }
  call->outputs[0] = FLOATS(NULL, oxl_tensor_count(&call->inputs[0])).tensor;
  return OXL_OK;
}

static oxl_status scale(const oxl_operator_call *call, oxl_error *why) {
  (void)why;
  const float *x = call->inputs[0].data, by = oxl_attr_float(call->node, "by", 1);
  for (int64_t i = 0; i < oxl_tensor_count(&call->outputs[0]); i++)
    ((float *)call->outputs[0].data)[i] = by * x[i];
  return OXL_OK;
}

/* As many ones as its input says. */
static oxl_status ones_shape(const oxl_operator_call *call, oxl_error *why) {
  (void)why;
  if (!call->inputs[0].data) return OXL_NOT_KNOWN;
  call->outputs[0] = FLOATS(NULL, (int64_t) * (float *)call->inputs[0].data).tensor;
  return OXL_OK;
}

static oxl_status ones(const oxl_operator_call *call, oxl_error *why) {
  (void)why;
  for (int64_t i = 0; i < oxl_tensor_count(&call->outputs[0]); i++)
    ((float *)call->outputs[0].data)[i] = 1;
  return oxl_tensor_count(&call->outputs[0]) == 13 ? OXL_BAD_INPUT : OXL_OK;
}

static int register_operators(__attribute__((unused)) void **state) {
  return oxl_register_operator(&(oxl_operator){"", "Times", scale_shape, scale}, err) ||
         oxl_register_operator(&(oxl_operator){"ai.onnx", "Ones", ones_shape, ones}, err);
}

OXL_TEST(custom_operators_run_among_the_others) {
  oxl_session *s =
      session_of("input x f32[N,2]; a = Neg(x); b = Times(a) by=2.0; y = Relu(b); output y");
  assert_ok(run_x(s, FLOATS(((float[]){-1, 2, -3, 4}), 2, 2)));
  assert_floats(output(s, 0), 2, 0, 6, 0);
  oxl_session_free(s);

  s = session_of("input x f32[1]; a = Ones(x) #filler; y = Add(a a); output y");
  assert_ok(run_x(s, FLOATS((float[]){3}, 1)));
  assert_floats(output(s, 0), 2, 2, 2);
  assert_refused(run_x(s, FLOATS((float[]){13}, 1)), "node 'filler' (Ones): it failed");
  assert_refused(run_x(s, FLOATS((float[]){-1}, 1)), "negative size");
  assert_ok(run_x(s, FLOATS((float[]){1}, 1)));
  assert_floats(output(s, 0), 2);
  oxl_session_free(s);

  assert_refused(oxl_register_operator(&(oxl_operator){"", "Relu", .run = ones}, err),
                 "exists already");
  assert_refused(oxl_register_operator(&(oxl_operator){"", "Ones", .run = ones}, err),
                 "exists already");
  assert_refused(oxl_register_operator(&(oxl_operator){"", "Idle"}, err), "a function to run");
}

OXL_TEST(support_is_told_without_running) {
  static const struct {
    const char *text;
    oxl_status status;
    const char *words;
  } cases[] = {
      {"input x f32[2]; y = Times(x); output y", OXL_OK},
      {"input x i64[2]; y = Times(x); output y", OXL_BAD_MODEL, "it takes floats"},
      {"input x f32[2]; a = Foo(x); y = Bar(a); output y", OXL_UNSUPPORTED, "Bar"},
      {"input x f32[2,3]; y = MatMul(x x); output y", OXL_BAD_MODEL, "MatMul"},
  };
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    oxl_model *model = model_of(cases[i].text);
    assert_int_equal(oxl_check_support(model, err), cases[i].status);
    if (cases[i].words) assert_non_null(strstr(err->message, cases[i].words));
    oxl_model_free(model);
  }
}

OXL_TEST(a_warm_run_allocates_nothing) {
  static const char *const texts[] = {
      "input x f32[N,64]; const w f32[64,256]; a = MatMul(x w); y = Softmax(a); output y",
      "input x f32[N,64]; y = Identity(x); output y; output x",
      "input x f32[N,64]; s = Shape(x); f = Flatten(x) axis=0; y = Reshape(f s); output y; output "
      "s",
      "input x f32[N,64]; y = NonZero(x); output y",
      "input x f32[N,64]; a = Times(x) by=2.0; y = Times(a); output y",
      "input x f32[N,64]; const zero f32[] 0; m = ReduceSum(x) keepdims=0; c = Greater(m zero);"
      "y = If(c) then_branch={a = Neg(x); output a} else_branch={b = Abs(x); output b}; output y",
      "input x f32[N,64]; const n i64[] 5; y = Loop(n _ x) body={input i i64[]; input c bool[];"
      "input v f32[N,64]; d = Identity(c); w = Add(v x); output d; output w}; output y",
      "input x f32[N,64]; const n i64[] 5; y z = Loop(n _ x) body={input i i64[]; input c bool[];"
      "input v f32[N,64]; d = Identity(c); w = Add(v x); u = Neg(v); output d; output w; output "
      "u}; output y; output z",
      "input x f32[N,64]; const n i64[] 40; const go bool[] 1; y = Loop(_ go) body={input i i64[];"
      "input c bool[]; d = Less(i n); u = Neg(x); output d; output u}; output y",
      "input x f32[N,64]; y = Scan(x) num_scan_inputs=1 body={input v f32[64]; w = Neg(v); output "
      "w}; output y",
      "input x f32[N,64]; y = Scan(x) num_scan_inputs=1 scan_input_axes=[1] body={input v f32[64];"
      "w = Neg(v); output w}; output y",
      "input x f32[N,64]; const n i64[] 5; const zero i64[1] 0; y = Loop(n _) body={input i i64[];"
      "input c bool[]; d = Identity(c); e = Unsqueeze(i zero); r = Slice(x zero e);"
      "u = ReduceSum(r) keepdims=0; output d; output u}; output y",
      "opset 8; input x f32[N,64]; y = Scan(_ x) num_scan_inputs=1 body={input v f32[]; w = Neg(v);"
      "output w}; output y",
      "input x f32[N,64]; const n i64[] 0; y = Loop(n _ x) body={input i i64[]; input c bool[];"
      "input v f32[N,64]; d = Identity(c); w = Add(v x); output d; output w}; output y",
  };
  static float x[64 * 64 + 1] = {1}, y[64 * 64 * 41];
  for (size_t i = 0; i < OXL_COUNT(texts); i++) {
    oxl_session *s = session_for(model_of(texts[i]), (oxl_compile_options){2});
    for (int round = 0; round < 12; round++) {
      if (round == 6) heap.requests = 0;
      oxl_datum given = FLOATS((char *)x + (i == 0 && round % 2), 64, 64);
      assert_ok(round % 3 ? run_x(s, given) : run_x_into(s, given, y, sizeof y));
    }
    if (heap.requests) fail_msg("%ld allocations in: %s", (long)heap.requests, texts[i]);
    oxl_session_free(s);
  }
}

enum { WORKERS = 4, BATCH = 3 };

typedef struct {
  oxl_program *program;
  float image[BATCH * 64], scores[BATCH * 10];
  oxl_status status;
} worker;

static void *classify(void *context) {
  worker *w = context;
  oxl_session *session;
  oxl_error why;
  w->status = oxl_session_create(w->program, &session, &why);
  for (int64_t round = 0; w->status == OXL_OK && round < 4 * (int64_t)BATCH; round++)
    w->status = oxl_session_run_into(
        session, &(oxl_named_datum){"image", FLOATS(w->image, round % BATCH + 1, 1, 8, 8)}, 1,
        &(oxl_output_buffer){"probabilities", w->scores, sizeof w->scores}, 1, &why);
  oxl_session_free(session);
  return NULL;
}

OXL_TEST(threads_share_one_program) {
  oxl_model *model;
  oxl_program *program;
  assert_ok(oxl_load_model(DIGITS, NULL, &model, err));
  assert_ok(oxl_compile(model, &(oxl_compile_options){1}, &program, err));
  worker workers[WORKERS];
  pthread_t threads[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    workers[i] = (worker){program};
    for (int k = 0; k < BATCH * 64; k++) workers[i].image[k] = (float)((k * (i + 3)) % 17) / 16;
    assert_int_equal(pthread_create(&threads[i], NULL, classify, &workers[i]), 0);
  }
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < WORKERS; i++) {
    worker alone = workers[i];
    classify(&alone);
    assert_true(workers[i].status == OXL_OK && alone.status == OXL_OK);
    assert_memory_equal(workers[i].scores, alone.scores, sizeof alone.scores);
  }
  oxl_program_free(program);
  oxl_model_free(model);
}

OXL_TEST(a_second_session_packs_no_weights) {
  static float x[512];
  oxl_model *model =
      model_of("input x f32[1,512]; const w f32[512,512]; y = MatMul(x w); output y");
  oxl_program *program;
  oxl_session *sessions[2];
  long bytes[2];
  assert_ok(oxl_compile(model, &(oxl_compile_options){1}, &program, err));
  for (int i = 0; i < 2; i++) {
    heap.bytes = 0;
    assert_ok(oxl_session_create(program, &sessions[i], err));
    assert_ok(run_x(sessions[i], FLOATS(x, 1, 512)));
    bytes[i] = heap.bytes;
  }
  assert_true(bytes[0] >= 512 * 512 * 2 && bytes[1] < 512 * 512);
  for (int i = 0; i < 2; i++) oxl_session_free(sessions[i]);
  oxl_program_free(program);
  oxl_model_free(model);
}

static bool after_a_while(void *calls) { return ++*(int *)calls > 100; }

OXL_TEST(an_endless_loop_can_be_stopped) {
  oxl_session *s = session_of(
      "input x i64[]; const v f32[] 7; y = Loop(x _ v) body={input i i64[]; input c bool[]; input "
      "w f32[];"
      "output c; output w}; output y");
  int calls = 0;
  oxl_session_stop_when(s, after_a_while, &calls);
  assert_int_equal(run_x(s, oxl_borrow(OXL_I64, 0, NULL, &(int64_t){INT64_MAX})), OXL_STOPPED);
  oxl_session_stop_when(s, NULL, NULL);
  assert_ok(run_x(s, oxl_borrow(OXL_I64, 0, NULL, &(int64_t){1000})));
  assert_floats(output(s, 0), 7);
  oxl_session_free(s);
}

static bool at_the_second_time(void *calls) { return ++*(int *)calls == 2; }

OXL_TEST(a_run_can_be_stopped_between_custom_operators) {
  oxl_session *s = session_of("input x f32[1]; a = Times(x); y = Times(a); output y");
  oxl_session_stop_when(s, at_the_second_time, &(int){0});
  assert_int_equal(run_x(s, FLOATS((float[]){1}, 1)), OXL_STOPPED);
  oxl_session_free(s);
}

OXL_TEST(any_value_can_be_an_output) {
  const char *const names[] = {"b", "y", "w", "b", "a", "x", "nowhere"};
  oxl_model *model = model_of(
      "input x f32[2]; const w f32[2] 3 4; a = Mul(x w); b = Neg(a); y = Abs(b); output y");
  oxl_compile_options options = {1, .extra_outputs = names, .extra_output_count = OXL_COUNT(names)};
  assert_refused(oxl_compile(model, &options, &(oxl_program *){0}, err),
                 "no value named 'nowhere'");
  options.extra_output_count--;
  oxl_session *s = session_for(model, options);
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(s, &count);
  assert_int_equal(count, 5);
  assert_string_equal(outputs[3].name, "a");
  assert_ok(run_x(s, FLOATS(((float[]){1, 2}), 2)));
  assert_floats(output(s, 0), 3, 8);
  assert_floats(output(s, 1), -3, -8);
  assert_floats(output(s, 2), 3, 4);
  assert_floats(output(s, 3), 3, 8);
  assert_floats(output(s, 4), 1, 2);
  oxl_session_free(s);
}

OXL_TEST(malformed_inputs_are_refused) {
  oxl_session *s = session_of("input x f32[N]; y = Neg(x); output y");
  float x[1] = {0};
  assert_refused(run_x(s, FLOATS(NULL, 1)), "input 'x': its data is NULL");
  assert_refused(run_x(s, FLOATS(x, -1)), "negative size");
  assert_refused(run_x(s, FLOATS(x, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)), "11 axes");
  assert_refused(run_x(s, oxl_borrow((oxl_dtype)99, 0, NULL, x)), "number 99");
  assert_refused(run_x(s, (oxl_datum){(oxl_kind)99}), "it is nothing");
  assert_refused(oxl_session_run(s, &(oxl_named_datum){0}, 1, err), "input 1 has no name");
  assert_ok(run_x(s, FLOATS(NULL, 0)));
  oxl_session_free(s);
}

static oxl_workspace *built(const char *const *commands) {
  oxl_model *model;
  oxl_workspace *workspace;
  assert_ok(oxl_model_new(10, 21, &model, err));
  assert_ok(oxl_workspace_open(model, "test", &workspace, err));
  while (*commands) assert_ok(oxl_workspace_apply(workspace, *commands++, NULL, err));
  return workspace;
}

#define BUILT(...) built((const char *const[]){__VA_ARGS__, NULL})

static oxl_session *session_in(const oxl_workspace *workspace) {
  oxl_program *program;
  oxl_session *session;
  assert_ok(oxl_compile(oxl_workspace_model(workspace), NULL, &program, err));
  assert_ok(oxl_session_create(program, &session, err));
  oxl_program_free(program);
  return session;
}

OXL_TEST(strings_sequences_and_maps_go_both_ways) {
  oxl_workspace *w =
      BUILT("add-input words string[2]", "add-input list sequence(float32[?])",
            "add-input counts map(int64,float32[])", "add StringConcat words words -> twice",
            "add SequenceErase list -> shorter",
            "add ai.onnx.ml.DictVectorizer counts int64_vocabulary=[7, 8, 9] -> row",
            "add ai.onnx.ml.ZipMap row classlabels_int64s=[1, 2, 3] -> maps", "add-output twice",
            "add-output shorter", "add-output maps sequence(map(int64,float32[]))");
  oxl_session *s = session_in(w);
  oxl_workspace_close(w);
  oxl_tensor words;
  assert_ok(oxl_tensor_create(&words, OXL_STRING, &(oxl_shape){1, {2}}, err));
  assert_ok(oxl_tensor_set_string(&words, 1, (oxl_bytes){(const uint8_t *)"a\0b", 3}, err));
  float numbers[] = {4, 5, 6};
  oxl_datum list[] = {FLOATS(numbers, 3), FLOATS(numbers, 1)};
  oxl_datum map[] = {oxl_borrow(OXL_I64, 1, (int64_t[]){2}, (int64_t[]){9, 7}), FLOATS(numbers, 2)};
  oxl_named_datum inputs[] = {{"words", {OXL_TENSOR, words}},
                              {"list", {OXL_SEQUENCE, .items = list, 2}},
                              {"counts", {OXL_MAP, .items = map, 2}}};
  assert_ok(oxl_session_run(s, inputs, 3, err));
  assert_int_equal(oxl_tensor_string(&output(s, 0)->tensor, 0).size, 0);
  assert_memory_equal(oxl_tensor_string(&output(s, 0)->tensor, 1).data, "a\0ba\0b", 7);
  assert_int_equal(output(s, 1)->count, 1);
  assert_floats(&output(s, 1)->items[0], 4, 5, 6);
  assert_floats(&output(s, 2)->items[0].items[1], 5, 0, 4);

  inputs[1].datum = *output(s, 1);
  assert_ok(oxl_session_run(s, inputs, 3, err));
  assert_int_equal(output(s, 1)->count, 0);
  inputs[1].datum = (oxl_datum){OXL_SEQUENCE, .items = list, 2};
  assert_refused(
      oxl_session_run_into(s, inputs, 3, &(oxl_output_buffer){"twice", numbers, 12}, 1, err),
      "no tensor of numbers");
  map[1] = FLOATS(numbers, 1);
  assert_refused(oxl_session_run(s, inputs, 3, err), "as many values");
  oxl_tensor_release(&words);
  oxl_session_free(s);
}

OXL_TEST(edits_leave_programs_and_descriptions_as_they_were) {
  oxl_workspace *w =
      BUILT("add-input x float32[N,2]", "weight w float32[2] zeros", "add Mul x w -> a",
            "add LeakyRelu a alpha=0.5 -> y as last", "add-output y", "meta author nobody");
  float values[] = {2, -4};
  oxl_tensor weight = FLOATS(values, 2).tensor;
  assert_ok(oxl_workspace_set_weight(w, "w", &weight, err));
  values[0] = 0;
  const oxl_model_info *info;
  assert_ok(oxl_inspect(oxl_workspace_model(w), OXL_WITH_NODES, &info, err));
  oxl_session *s = session_in(w);
  char *reply;
  assert_ok(oxl_workspace_apply(w, "delete last", &reply, err));
  assert_non_null(strstr(reply, "\"said\":[\"Deleted"));
  oxl_free(reply);
  assert_refused(oxl_workspace_apply(w, "rename nothing z", &reply, err), "nothing");
  assert_refused(oxl_workspace_apply(w, "save model.onnx", NULL, err), "file");
  assert_ok(oxl_workspace_apply(w, "new --discard", NULL, err));
  oxl_workspace_close(w);

  assert_ok(run_x(s, FLOATS(((float[]){1, 1}), 1, 2)));
  assert_floats(output(s, 0), 2, -2);
  oxl_session_free(s);
  const oxl_graph_info *graph = &info->graph;
  assert_true(graph->node_count == 2 && graph->input_count == 1 && graph->weight_count == 1);
  assert_string_equal(info->metadata[0].value, "nobody");
  assert_string_equal(graph->nodes[1].name, "last");
  assert_true(graph->nodes[1].attrs[0].floats[0] == 0.5F);
  const oxl_type *inferred = graph->nodes[1].inputs[0].type;
  assert_true(inferred->dtype == OXL_F32 && inferred->rank == 2 && inferred->dims[1].size == 2);
  assert_string_equal(inferred->dims[0].name, "N");
  const oxl_tensor *stored;
  assert_ok(oxl_weight_tensor(graph->nodes[0].inputs[1].weight, &stored, err));
  check_floats(stored, (float[]){2, -4}, 2);
  oxl_model_info_free(info);
}

OXL_TEST(inspecting_infers_outputs_and_enters_subgraphs) {
  oxl_model *model = model_of(
      "input x f32[3]; input c bool[]; y = If(c) then_branch={a = Clip(x _ _); output a}"
      "else_branch={output x}; output y");
  const oxl_model_info *brief, *whole;
  assert_ok(oxl_inspect(model, 0, &brief, err));
  assert_ok(oxl_inspect(model, OXL_WITH_NODES, &whole, err));
  oxl_model_free(model);
  assert_true(!brief->graph.node_count && brief->graph.outputs[0].type->dims[0].size == 3);
  const oxl_node_info *choice = whole->graph.nodes;
  assert_true(choice->subgraph_count == 2 && !choice->subgraphs[1].node_count);
  assert_string_equal(choice->subgraphs[0].nodes[0].inputs[1].name, "");
  oxl_model_info_free(brief);
  oxl_model_info_free(whole);
}

static oxl_status fetch(void *calls, const oxl_weight_request *request, oxl_error *why) {
  if (++*(int *)calls == 1) {
    snprintf(why->message, sizeof why->message, "the disk is not ready");
    return OXL_IO_ERROR;
  }
  memcpy(request->data, request->dtype == OXL_I4 ? "\x2f" : (const char *)(float[]){10, 20},
         request->size);
  return OXL_OK;
}

OXL_TEST(weights_come_apart_or_on_demand) {
  oxl_bytes bytes = model_bytes(
      "opset 21 ir 10; input x f32[2]; input u f32[2]; input q i4[2]; const w f32[2] 0 0;"
      "c = Cast(q) to=1; y = Sum(x u w c); output y");
  int calls = 0;
  oxl_named_datum weights[] = {{"w", FLOATS(((float[]){100, 200}), 2)},
                               {"u", FLOATS(NULL, 2)},
                               {"q", oxl_borrow(OXL_I4, 1, (int64_t[]){2}, NULL)}};
  oxl_load_options options = {.weights = weights, 3, fetch, &calls};
  oxl_model *model;
  assert_ok(oxl_parse_model(bytes, NULL, &options, &model, err));
  assert_int_equal(calls, 0);
  uint8_t *saved;
  size_t size;
  assert_refused(oxl_encode_model(model, &saved, &size, err), "': the disk is not ready");
  assert_ok(oxl_encode_model(model, &saved, &size, err));
  oxl_model *models[2] = {model};
  assert_ok(oxl_parse_model((oxl_bytes){saved, size}, NULL, NULL, &models[1], err));
  for (int i = 0; i < 2; i++) {
    oxl_session *s = session_for(models[i], (oxl_compile_options){1});
    assert_ok(run_x(s, FLOATS(((float[]){1000, 2000}), 2)));
    assert_floats(output(s, 0), 1109, 2222);
    oxl_session_free(s);
  }
  assert_int_equal(calls, 3);
  oxl_free(saved);

  const struct {
    oxl_named_datum weight;
    const char *words;
  } wrong[] = {{{"v", weights[0].datum}, "no weight or input named 'v'"},
               {{"y", weights[0].datum}, "no weight or input named 'y'"},
               {{"w", weights[0].datum}, "given twice"},
               {{"q", weights[0].datum}, "weight 'q': its type is float32"},
               {weights[1], "its data is NULL"}};
  for (size_t i = 0; i < OXL_COUNT(wrong); i++) {
    options = (oxl_load_options){.weights = (oxl_named_datum[]){weights[0], wrong[i].weight}, 2};
    assert_refused(oxl_parse_model(bytes, NULL, &options, &model, err), wrong[i].words);
  }
  options = (oxl_load_options){.weights = &(oxl_named_datum){"w", FLOATS(&calls, 1)}, 1};
  assert_refused(oxl_parse_model(bytes, NULL, &options, &model, err), "the model has float32[2]");
}

static oxl_status read_side_file(void *path, const oxl_weight_request *request, oxl_error *why) {
  (void)why;
  assert_string_equal(request->location, "model.onnx.data");
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  assert_int_equal(fseek(file, (long)request->offset, SEEK_SET), 0);
  assert_int_equal(fread(request->data, 1, request->size, file), request->size);
  return fclose(file) ? OXL_IO_ERROR : OXL_OK;
}

OXL_TEST(a_side_file_can_be_anywhere) {
  char folder[] = "/tmp/onnxlab-test-XXXXXX", path[64], side[64], moved[64];
  assert_non_null(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/model.onnx", folder);
  snprintf(side, sizeof side, "%s/model.onnx.data", folder);
  snprintf(moved, sizeof moved, "%s/elsewhere", folder);
  oxl_workspace *w =
      BUILT("add-input x float32[1]", "weight a float32[512] 2", "weight b float32[512] 3",
            "add Sum x a b -> s", "add ReduceMax s -> y", "add-output y", "storage external");
  assert_ok(oxl_save_model(oxl_workspace_model(w), path, err));
  oxl_workspace_close(w);
  assert_int_equal(rename(side, moved), 0);

  static float zeros[512];
  oxl_named_datum weights[] = {{"a", FLOATS(zeros, 512)}, {"b", FLOATS(zeros, 512)}};
  const struct {
    oxl_load_options options;
    float y;
  } cases[] = {{{.fetch_weight = read_side_file, moved}, 6},
               {{.weights = weights, 1, read_side_file, moved}, 4},
               {{.weights = weights, 2}, 1}};
  oxl_model *model;
  assert_refused(oxl_load_model(path, &(oxl_load_options){.weights = weights, 1}, &model, err),
                 "tensor 'b': its side file 'model.onnx.data' is missing");
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    assert_ok(oxl_load_model(path, &cases[i].options, &model, err));
    oxl_session *s = session_for(model, (oxl_compile_options){1});
    assert_ok(run_x(s, FLOATS((float[]){1}, 1)));
    assert_floats(output(s, 0), cases[i].y);
    oxl_session_free(s);
  }
  assert_int_equal(unlink(path) + unlink(moved) + rmdir(folder), 0);
}

OXL_TEST(copied_files_may_be_overwritten) {
  char folder[] = "/tmp/onnxlab-test-XXXXXX", path[64], side[64];
  assert_non_null(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/model.onnx", folder);
  snprintf(side, sizeof side, "%s/model.onnx.data", folder);
  oxl_workspace *w = BUILT("add-input i int64[]", "weight a float32[1100000] 2",
                           "add Gather a i -> y", "add-output y", "storage external");
  for (int has_folder = 0; has_folder < 2; has_folder++) {
    oxl_model *model;
    assert_ok(oxl_save_model(oxl_workspace_model(w), path, err));
    setenv("TMPDIR", has_folder ? folder : path, 1);
    assert_ok(oxl_load_model(path, &(oxl_load_options){.copies_files = true}, &model, err));
    unsetenv("TMPDIR");
    assert_int_equal(truncate(path, 0) + truncate(side, 0) + unlink(path) + unlink(side), 0);
    oxl_file_passed(SIZE_MAX / 2);
    oxl_session *s = session_for(model, (oxl_compile_options){1});
    oxl_named_datum last = {"i", oxl_borrow(OXL_I64, 0, NULL, &(int64_t){-1})};
    assert_ok(oxl_session_run(s, &last, 1, err));
    assert_floats(output(s, 0), 2);
    oxl_session_free(s);
  }
  oxl_workspace_close(w);
  assert_int_equal(rmdir(folder), 0);
}

OXL_TEST(the_programs_locale_changes_no_number) {
  if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) {
    print_message("the locale de_DE.UTF-8 is not installed\n");
    skip();
  }
  oxl_workspace *w =
      BUILT("add-input x float32[1]", "add Mul x 0.5 -> half", "add Cast half to=string -> text",
            "add Cast text to=float32 -> y", "add-output text", "add-output y");
  oxl_session *s = session_in(w);
  assert_ok(run_x(s, FLOATS((float[]){3}, 1)));
  assert_string_equal((const char *)oxl_tensor_string(&output(s, 0)->tensor, 0).data, "1.5");
  assert_floats(output(s, 1), 1.5F);
  assert_string_equal(localeconv()->decimal_point, ",");
  setlocale(LC_NUMERIC, "C");
  oxl_session_free(s);
  oxl_workspace_close(w);
}

static int expect_no_leak(void **state) { return free_test_bytes(state) || heap.live; }

#define TEST(name) cmocka_unit_test_teardown(name, expect_no_leak)

int main(void) {
  use_counting_heap();
  const struct CMUnitTest tests[] = {
      TEST(the_layouts_are_frozen),
      TEST(outputs_are_computed_in_the_callers_buffers),
      TEST(a_buffer_may_be_an_input_too),
      TEST(an_output_does_not_share_an_input),
      TEST(a_result_may_be_the_next_input),
      TEST(a_cache_does_not_share_an_input),
      TEST(a_taken_output_is_the_callers_alone),
      TEST(custom_operators_run_among_the_others),
      TEST(support_is_told_without_running),
      TEST(a_warm_run_allocates_nothing),
      TEST(threads_share_one_program),
      TEST(a_second_session_packs_no_weights),
      TEST(an_endless_loop_can_be_stopped),
      TEST(a_run_can_be_stopped_between_custom_operators),
      TEST(any_value_can_be_an_output),
      TEST(malformed_inputs_are_refused),
      TEST(strings_sequences_and_maps_go_both_ways),
      TEST(edits_leave_programs_and_descriptions_as_they_were),
      TEST(inspecting_infers_outputs_and_enters_subgraphs),
      TEST(weights_come_apart_or_on_demand),
      TEST(a_side_file_can_be_anywhere),
      TEST(copied_files_may_be_overwritten),
      TEST(the_programs_locale_changes_no_number),
  };
  return cmocka_run_group_tests(tests, register_operators, NULL);
}
