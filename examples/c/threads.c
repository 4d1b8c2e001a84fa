/* Serves one model from several threads. They share its packed weights, and each has a session.
 *
 *   threads examples/digits/model.onnx */
#include <pthread.h>

#include "check.h"

enum { THREADS = 4, RUNS = 100 };

static void *serve(void *program) {
  oxl_error err;
  oxl_session *session;
  check(oxl_session_create(program, &session, &err), &err);
  float image[64] = {0};
  const int64_t dims[] = {1, 1, 8, 8};
  oxl_named_datum input = {"image", oxl_borrow(OXL_F32, 4, dims, image)};
  for (int run = 0; run < RUNS; run++) { /* Only the first allocates. */
    image[run % 64] += 0.5F;
    check(oxl_session_run(session, &input, 1, &err), &err);
  }
  oxl_session_free(session);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: threads MODEL\n", stderr), 2;
  oxl_error err;
  oxl_model *model;
  oxl_program *program;
  check(oxl_load_model(argv[1], NULL, &model, &err), &err);
  /* The threads are ours, so a run gets no more of its own. */
  check(oxl_compile(model, &(oxl_compile_options){.threads = 1}, &program, &err), &err);
  oxl_model_free(model);

  pthread_t threads[THREADS];
  int started = 0;
  while (started < THREADS && !pthread_create(&threads[started], NULL, serve, program)) started++;
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
  oxl_program_free(program);
  printf("%d threads ran %d times\n", started, started * RUNS);
  return 0;
}
