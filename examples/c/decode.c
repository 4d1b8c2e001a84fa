/* Keeps a cache in the session from run to run, as a language model's keys and values are kept. */
#include <inttypes.h>

#include "check.h"

int main(void) {
  oxl_workspace *workspace = build_model((const char *[]){
      "add-input token float32[1,2]", "add-input past float32[tokens,2]",
      "add Concat past token axis=0 -> present", "add ReduceMean present [0] -> mean",
      "add-output mean", "add-output present", NULL});
  oxl_error err;
  oxl_program *program;
  oxl_session *session;
  check(oxl_compile(oxl_workspace_model(workspace), NULL, &program, &err), &err);
  check(oxl_session_create(program, &session, &err), &err);
  check(oxl_session_feed_back(session, "present", "past", &err), &err);

  for (int step = 0; step < 4; step++) {
    float token[] = {(float)step, 1}, mean[2];
    oxl_named_datum inputs[] = {{"token", oxl_borrow(OXL_F32, 2, (int64_t[]){1, 2}, token)},
                                {"past", oxl_borrow(OXL_F32, 2, (int64_t[]){0, 2}, NULL)}};
    oxl_output_buffer output = {"mean", mean, sizeof mean};
    /* Giving the cache starts it afresh; leaving it out goes on from the last run. */
    check(oxl_session_run_into(session, inputs, step ? 1 : 2, &output, 1, &err), &err);
    printf("mean = %g %g\n", mean[0], mean[1]);
  }

  oxl_tensor cache;
  check(oxl_session_read_state(session, "past", &cache, &err), &err);
  printf("The cache holds %" PRId64 " tokens\n", cache.shape.dims[0]);
  oxl_tensor_release(&cache);
  oxl_session_free(session);
  oxl_program_free(program);
  oxl_workspace_close(workspace);
  return 0;
}
