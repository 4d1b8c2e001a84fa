/* Running through the public API, as a program that embeds the library does. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "api_calls.h"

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
  };
  return cmocka_run_group_tests(tests, register_operators, NULL);
}
