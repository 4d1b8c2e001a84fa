/* Runs the digit classifier on a picture, in the program's own buffers.
 *
 *   run examples/digits/model.onnx */
#include "check.h"

static const char seven[] =
    "..#####."
    "......#."
    ".....##."
    "..#####."
    "....#..."
    "...##..."
    "...#...."
    "...#....";

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: run MODEL\n", stderr), 2;
  oxl_error err;
  oxl_model *model;
  oxl_program *program;
  oxl_session *session;
  check(oxl_load_model(argv[1], NULL, &model, &err), &err);
  check(oxl_compile(model, NULL, &program, &err), &err);
  check(oxl_session_create(program, &session, &err), &err);

  float image[64], probabilities[10];
  for (int i = 0; i < 64; i++) image[i] = seven[i] == '#' ? 1 : 0;
  const int64_t dims[] = {1, 1, 8, 8};
  oxl_named_datum input = {"image", oxl_borrow(OXL_F32, 4, dims, image)};
  oxl_output_buffer output = {"probabilities", probabilities, sizeof probabilities};
  check(oxl_session_run_into(session, &input, 1, &output, 1, &err), &err);

  int best = 0;
  for (int digit = 1; digit < 10; digit++)
    if (probabilities[digit] > probabilities[best]) best = digit;
  printf("It is a %d (%.0f%%)\n", best, 100 * probabilities[best]);

  oxl_session_free(session);
  oxl_program_free(program);
  oxl_model_free(model);
  return 0;
}
