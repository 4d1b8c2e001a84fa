/* Outputs that a session feeds back: the results are those of feeding them by hand. */
#include "engine/engine.h"
#include "model_text.h"
#include "testing.h"

enum { RUNS = 60, RESTART = 45 };

typedef struct {
  oxl_program *program;
  oxl_session *session;
  int steps;
} side;

static bool count_step(void *context, const oxl_step *step, void *const *operands, bool done) {
  (void)step, (void)operands;
  ((side *)context)->steps += done;
  return true;
}

static void open_side(side *s, const oxl_model *model) {
  assert_ok(oxl_compile(model, &(oxl_compile_options){0}, &s->program, &test_error));
  assert_ok(oxl_session_create(s->program, &s->session, &test_error));
  oxl_session_observe(s->session, count_step, s);
}

static const oxl_named_datum *run(side *s, const oxl_named_datum *inputs, size_t count) {
  s->steps = 0;
  assert_ok(oxl_session_run(s->session, inputs, count, &test_error));
  return oxl_session_outputs(s->session, &count);
}

static void assert_same(const oxl_tensor *a, const oxl_tensor *b) {
  assert_true(oxl_shape_equal(&a->shape, &b->shape));
  assert_memory_equal(a->data, b->data, oxl_tensor_bytes(a));
}

/* Gives how many fewer steps the last run took when the session kept the state. */
static int check_feeding(const oxl_model *model) {
  side by_hand = {0}, fed = {0};
  open_side(&by_hand, model);
  open_side(&fed, model);
  assert_ok(oxl_session_feed_back(fed.session, "next", "past", &test_error));
  float first[] = {1, 2, 3, 4, 5, 6}, x[6];
  oxl_datum start = oxl_datum_of((oxl_tensor){OXL_F32, OXL_SHAPE(2, 1, 3), first});
  oxl_tensor wanted[RUNS], held[RUNS];
  for (int i = 0; i < RUNS; i++) {
    for (int k = 0; k < 6; k++) x[k] = (float)((i * 7 + k) % 11);
    bool starts = i == 0 || i == RESTART;
    oxl_named_datum inputs[] = {{"x", oxl_datum_of((oxl_tensor){OXL_F32, OXL_SHAPE(2, 1, 3), x})},
                                {"past", starts ? start : oxl_datum_of(wanted[i - 1])}};
    if (i == 10) assert_int_not_equal(oxl_session_run(fed.session, NULL, 0, &test_error), OXL_OK);
    const oxl_named_datum *want = run(&by_hand, inputs, 2), *got = run(&fed, inputs, 1 + starts);
    assert_same(&got[1].datum.tensor, &want[1].datum.tensor);
    assert_ok(oxl_tensor_keep(&wanted[i], &want[0].datum.tensor, &test_error));
    assert_ok(oxl_session_read_state(fed.session, "past", &held[i], &test_error));
  }
  for (int i = 0; i < RUNS; i++) { /* No later run has changed what was handed out. */
    assert_same(&held[i], &wanted[i]);
    oxl_tensor_release(&held[i]);
    oxl_tensor_release(&wanted[i]);
  }
  oxl_session_free(by_hand.session);
  oxl_session_free(fed.session);
  oxl_program_free(by_hand.program);
  oxl_program_free(fed.program);
  return by_hand.steps - fed.steps;
}

#define MODEL(nodes) \
  "opset 13; input x f32[2,1,3]; input past f32[2,T,3]; " nodes "; output next; output y"

OXL_TEST(a_state_that_is_only_added_to_is_not_copied) {
  static const char *const growing[] = {
      MODEL("next = Concat(past x) axis=1; y = Neg(next)"),
      MODEL("e = Exp(x); next = Concat(past e x) axis=1; y = Neg(past)"),
      MODEL("next = Concat(past x) axis=1; y = Transpose(next)"),
      MODEL("n = NonZero(x); f = Cast(n) to=1; s = ReduceSum(f) keepdims=0; e = Add(x s);"
            "next = Concat(past e) axis=1; y = Neg(next)"),
  };
  for (size_t i = 0; i < OXL_COUNT(growing); i++) {
    oxl_model *model = model_of(growing[i]);
    assert_int_equal(check_feeding(model), 1);
    oxl_model_free(model);
  }
}

OXL_TEST(any_other_state_is_kept_too) {
  static const char *const others[] = {
      MODEL("next = Concat(past x) axis=1; y = ReduceMax(next) axes=[1]"),
      MODEL("next = Add(past x); y = Neg(past)"),
      MODEL("next = Concat(x past) axis=1; y = Neg(next)"),
      MODEL("next = Identity(past); y = Add(past x)"),
      MODEL("next = Concat(past x) axis=1; y = Identity(past)"),
      MODEL("next = Concat(past x) axis=1; y = Identity(next)"),
      MODEL("next = Concat(past x) axis=1; s = SequenceConstruct(past next);"
            "y = ConcatFromSequence(s) axis=1"),
  };
  for (size_t i = 0; i < OXL_COUNT(others); i++) {
    oxl_model *model = model_of(others[i]);
    check_feeding(model);
    oxl_model_free(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_state_that_is_only_added_to_is_not_copied),
      cmocka_unit_test(any_other_state_is_kept_too),
  };
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
