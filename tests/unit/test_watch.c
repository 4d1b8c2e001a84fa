/* Watching an optimized plan: the values are those of a plain run, and the steps stay the same. */
#include "engine/watch.h"
#include "model_text.h"
#include "testing.h"
#include "tools/inputs.h"
#include "tools/tolerance.h"

typedef struct {
  oxl_program *program;
  oxl_session *session;
  int steps;
  oxl_data_set seen;
} run;

static bool count_step(void *context, const oxl_step *step, void *const *operands, bool done) {
  (void)step, (void)operands;
  ((run *)context)->steps += done;
  return true;
}

static oxl_status keep(void *context, const oxl_sighting *seen, oxl_error *err) {
  oxl_datum kept;
  OXL_TRY(oxl_sighting_keep(&kept, seen, OXL_NO_DTYPE, err));
  return oxl_data_set_add(&((run *)context)->seen, seen->value->name, &kept, err);
}

static void start(run *r, const oxl_model *model, const oxl_data_set *inputs, bool plain,
                  bool watched) {
  assert_ok(
      oxl_compile(model, &(oxl_compile_options){.all_values = plain}, &r->program, &test_error));
  assert_ok(oxl_session_create(r->program, &r->session, &test_error));
  oxl_session_observe(r->session, count_step, r);
  if (watched) oxl_session_watch(r->session, keep, r);
  assert_ok(oxl_session_run(r->session, inputs->items, inputs->count, &test_error));
}

static void check_watching(const oxl_model *model, oxl_text *names) {
  oxl_data_set inputs = {0};
  assert_ok(oxl_make_up_inputs(model, &(oxl_made_up_options){0}, &inputs, NULL, &test_error));
  run runs[3] = {0}, *plain = runs, *unwatched = runs + 1, *watched = runs + 2;
  for (run *r = runs; r <= watched; r++) start(r, model, &inputs, r == plain, r == watched);
  assert_int_equal(watched->steps, unwatched->steps);
  size_t count;
  const oxl_named_datum *wanted = oxl_session_outputs(plain->session, &count);
  for (const oxl_named_datum *got = watched->seen.items;
       got < watched->seen.items + watched->seen.count; got++) {
    oxl_text_printf(names, "%s%s", names->size ? " " : "", got->name);
    oxl_text why = {0};
    for (size_t i = 0; i < count; i++)
      if (!strcmp(wanted[i].name, got->name) &&
          !oxl_datum_matches(&got->datum, &wanted[i].datum, (oxl_tolerance){1e-3, 1e-3}, &why))
        fail_msg("'%s': %s", got->name, oxl_text_string(&why));
  }
  for (run *r = runs; r <= watched; r++) {
    oxl_data_set_free(&r->seen);
    oxl_session_free(r->session);
    oxl_program_free(r->program);
  }
  oxl_data_set_free(&inputs);
}

OXL_TEST(the_stored_values_are_seen_in_order) {
  static const char *const cases[][2] = {
      {"input x f32[1,2,5,5]; const w f32[2,2,3,3]; c = Conv(x w) pads=[1 1 1 1]; r = Relu(c);"
       "p = MaxPool(r) kernel_shape=[2 2]; y = Neg(p); output y",
       "r p y"},
      {"input x f32[2,3]; a = Exp(x); b = Neg(x); c = Concat(a b) axis=1; t = Transpose(c);"
       "y = Softmax(t); output y",
       "a b c t y"},
      {"input x f32[N,3]; r = Relu(x); n = NonZero(r); s = Shape(n); y = Neg(n); output y;"
       "output s",
       "n s y"},
      {"input x f32[3]; const n i64[] 2; a = Abs(x); l = Loop(n _ a) body={input i i64[];"
       "input c bool[]; input v f32[3]; e = Neg(v); f = Exp(e); output c; output f}; y = Neg(l);"
       "output y",
       "a f f l y"},
  };
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    oxl_model *model = model_of(cases[i][0]);
    oxl_text names = {0};
    check_watching(model, &names);
    assert_string_equal(oxl_text_string(&names), cases[i][1]);
    oxl_text_free(&names);
    oxl_model_free(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(the_stored_values_are_seen_in_order, free_test_bytes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
