/* Registers an operator, and runs a model that uses it. */
#include "check.h"

/* This rule is the default one, with a check added. */
static oxl_status shape(const oxl_operator_call *call, oxl_error *err) {
  if (call->input_count != 1 || call->output_count != 1 || call->inputs[0].dtype != OXL_F32) {
    snprintf(err->message, sizeof err->message, "it takes one float32 tensor, and gives one");
    return OXL_BAD_MODEL;
  }
  call->outputs[0].dtype = OXL_F32;
  call->outputs[0].shape = call->inputs[0].shape;
  return OXL_OK;
}

static oxl_status running_sum(const oxl_operator_call *call, oxl_error *err) {
  (void)err;
  const float *x = call->inputs[0].data, scale = oxl_attr_float(call->node, "scale", 1);
  float *y = call->outputs[0].data, sum = 0;
  for (int64_t i = 0; i < oxl_tensor_count(&call->inputs[0]); i++) {
    sum += x[i];
    y[i] = scale * sum;
  }
  return OXL_OK;
}

int main(void) {
  oxl_error err;
  oxl_operator description = {
      .domain = "com.example", .name = "RunningSum", .shape = shape, .run = running_sum};
  check(oxl_register_operator(&description, &err), &err);

  oxl_workspace *workspace = build_model(
      (const char *[]){"add-input x float32[4]", "add Relu x -> positive",
                       "add com.example.RunningSum positive scale=2.0 -> y", "add-output y", NULL});
  oxl_program *program;
  oxl_session *session;
  check(oxl_compile(oxl_workspace_model(workspace), NULL, &program, &err), &err);
  check(oxl_session_create(program, &session, &err), &err);

  const float x[] = {-5, 1, 2, 3};
  const int64_t size = 4;
  oxl_named_datum input = {"x", oxl_borrow(OXL_F32, 1, &size, x)};
  check(oxl_session_run(session, &input, 1, &err), &err);
  size_t count;
  const float *y = oxl_session_outputs(session, &count)[0].datum.tensor.data;
  printf("y = %g %g %g %g\n", y[0], y[1], y[2], y[3]);

  oxl_session_free(session);
  oxl_program_free(program);
  oxl_workspace_close(workspace);
  return 0;
}
