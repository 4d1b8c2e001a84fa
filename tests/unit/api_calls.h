/* Short ways to run a model, for the tests of the public API. */
#ifndef OXL_TESTS_API_CALLS_H
#define OXL_TESTS_API_CALLS_H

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

static inline void check_floats(const oxl_tensor *tensor, const float *wanted, size_t count) {
  assert_int_equal(tensor->dtype, OXL_F32);
  assert_int_equal(oxl_tensor_count(tensor), count);
  assert_memory_equal(tensor->data, wanted, count * sizeof *wanted);
}

/* The model and the program are freed at once, which every test so relies on. */
static inline oxl_session *session_for(oxl_model *model, oxl_compile_options options) {
  oxl_program *program;
  oxl_session *session;
  assert_ok(oxl_compile(model, &options, &program, err));
  oxl_model_free(model);
  assert_ok(oxl_session_create(program, &session, err));
  oxl_program_free(program);
  return session;
}

static inline oxl_session *session_of(const char *text) {
  return session_for(model_of(text), (oxl_compile_options){1});
}

static inline const oxl_datum *output(const oxl_session *session, size_t index) {
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(session, &count);
  assert_true(index < count);
  return &outputs[index].datum;
}

static inline oxl_status run_x(oxl_session *session, oxl_datum x) {
  return oxl_session_run(session, &(oxl_named_datum){"x", x}, 1, err);
}

static inline oxl_status run_x_into(oxl_session *session, oxl_datum x, void *y, size_t size) {
  return oxl_session_run_into(session, &(oxl_named_datum){"x", x}, 1,
                              &(oxl_output_buffer){"y", y, size}, 1, err);
}

static inline int expect_no_leak(void **state) { return free_test_bytes(state) || heap.live; }

#define TEST(name) cmocka_unit_test_teardown(name, expect_no_leak)

#endif
