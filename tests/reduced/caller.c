/* Runs a model through whichever libonnxlab it is linked with.
 *
 *   caller MODEL RUNS [NAME ELEMENT_TYPE SHAPE RAW_FILE]...
 *
 * The outputs' shapes and bytes go to standard output. Standard error gets any warning, and then
 * the milliseconds of the best run. */
#include <onnxlab/onnxlab.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FIRST_INPUT = 3, WORDS_PER_INPUT = 4, MOST_INPUTS = 64 };

static oxl_error err;

static void check(oxl_status status) {
  if (status == OXL_OK) return;
  fprintf(stderr, "%s\n", err.message);
  exit(2);
}

static oxl_named_datum read_input(char **words) {
  oxl_shape shape = {0};
  for (char *at = words[2]; *at; at += *at == 'x') shape.dims[shape.rank++] = strtol(at, &at, 10);
  oxl_named_datum input = {words[0], {OXL_TENSOR}};
  oxl_tensor *tensor = &input.datum.tensor;
  check(oxl_tensor_create(tensor, (oxl_dtype)strtol(words[1], NULL, 10), &shape, &err));
  FILE *file = fopen(words[3], "rb");
  size_t size = oxl_tensor_bytes(tensor);
  if (!file || (size && fread(tensor->data, size, 1, file) != 1)) exit(3);
  fclose(file);
  return input;
}

static void print_datum(const oxl_datum *datum) {
  for (size_t i = 0; i < datum->count; i++) print_datum(&datum->items[i]);
  if (datum->kind != OXL_TENSOR) return;
  const oxl_tensor *tensor = &datum->tensor;
  fwrite(tensor->shape.dims, sizeof(int64_t), (size_t)tensor->shape.rank, stdout);
  for (int64_t i = 0; tensor->dtype == OXL_STRING && i < oxl_tensor_count(tensor); i++)
    puts((const char *)oxl_tensor_string(tensor, i).data);
  if (tensor->dtype != OXL_STRING && oxl_tensor_count(tensor))
    fwrite(tensor->data, oxl_tensor_bytes(tensor), 1, stdout);
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  oxl_named_datum inputs[MOST_INPUTS];
  size_t count = 0;
  if (argc < FIRST_INPUT) return 3;
  for (int i = FIRST_INPUT; i + WORDS_PER_INPUT <= argc && count < MOST_INPUTS;
       i += WORDS_PER_INPUT)
    inputs[count++] = read_input(argv + i);
  oxl_model *model;
  oxl_program *program;
  oxl_session *session;
  check(oxl_load_model(argv[1], NULL, &model, &err));
  check(oxl_compile(model, &(oxl_compile_options){.threads = 1}, &program, &err));
  check(oxl_session_create(program, &session, &err));
  if (oxl_program_warning(program)) fprintf(stderr, "%s\n", oxl_program_warning(program));
  double best = 0;
  for (long run = 0, runs = strtol(argv[2], NULL, 10); run < runs; run++) {
    double start = milliseconds();
    check(oxl_session_run(session, inputs, count, &err));
    double spent = milliseconds() - start;
    if (!run || spent < best) best = spent;
  }
  fprintf(stderr, "%.4f\n", best);
  size_t output_count;
  const oxl_named_datum *outputs = oxl_session_outputs(session, &output_count);
  for (size_t i = 0; i < output_count; i++) print_datum(&outputs[i].datum);
  oxl_session_free(session);
  oxl_program_free(program);
  oxl_model_free(model);
  for (size_t i = 0; i < count; i++) oxl_datum_release(&inputs[i].datum);
  return 0;
}
