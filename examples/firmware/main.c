/* Two models in one program. They take turns, so they share their memory.
 *
 * Each reads NAME.in on the host, runs, writes NAME.out, and tells its time and stack. */
#include "board.h"
#include "first/first.h"
#include "second/second.h"

/* A bundle's header gives the room for all its inputs and outputs, and that for its work. */
static union {
  _Alignas(FIRST_ALIGNMENT) char first[FIRST_MUTABLE_MEM_SIZE + FIRST_WORKSPACE_SIZE];
  _Alignas(SECOND_ALIGNMENT) char second[SECOND_MUTABLE_MEM_SIZE + SECOND_WORKSPACE_SIZE];
} memory;

/* One input and one output. */
typedef struct {
  const char *name, *input_file, *output_file;
  int (*run)(onnxlab_call *call);
  onnxlab_tensor (*input)(int index), (*output)(int index);
  size_t workspace_size, alignment;
} model;

static const model models[] = {{"first", "first.in", "first.out", first_run, first_input,
                                first_output, FIRST_WORKSPACE_SIZE, FIRST_ALIGNMENT},
                               {"second", "second.in", "second.out", second_run, second_input,
                                second_output, SECOND_WORKSPACE_SIZE, SECOND_ALIGNMENT}};

static bool run(const model *m) {
  size_t input_size = m->input(0).bytes, output_size = m->output(0).bytes;
  char *input = (char *)&memory + m->workspace_size;
  char *output = input + (input_size + m->alignment - 1) / m->alignment * m->alignment;
  onnxlab_call call = {
      .inputs = (const void *[]){input}, .outputs = (void *[]){output}, .workspace = &memory};
  board_print(m->name);
  if (!board_read(m->input_file, input, input_size)) board_print(" has no input file, and");
  uint32_t start = board_nanoseconds();
  int status = m->run(&call);
  uint32_t time = board_nanoseconds() - start;
  board_print(status == ONNXLAB_OK ? " ran in " : " failed after ");
  board_print_number(time);
  board_print(" ns. Stack so far: ");
  board_print_number(board_stack_used());
  board_print(" bytes. ");
  board_print(call.error);
  board_print("\n");
  return status == ONNXLAB_OK && board_write(m->output_file, output, output_size);
}

int main(void) { return run(&models[0]) && run(&models[1]) ? 0 : 1; }
