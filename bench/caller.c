/* Does one job through the C API, for the sweep of growth.
 *
 *   caller inspect|run|save|edit MODEL [SCRIPT] */
#include <string.h>

#include "../examples/c/check.h"

static oxl_error err;

static void inspect(oxl_model *model) {
  const oxl_model_info *info;
  check(oxl_inspect(model, OXL_WITH_NODES, &info, &err), &err);
  check(oxl_check_support(model, &err), &err);
}

/* Twice, on zeros, with 1 for each open size. */
static void run(oxl_model *model) {
  const oxl_model_info *info;
  oxl_program *program;
  oxl_session *session;
  check(oxl_inspect(model, 0, &info, &err), &err);
  check(oxl_compile(model, &(oxl_compile_options){.threads = 1}, &program, &err), &err);
  check(oxl_session_create(program, &session, &err), &err);
  static float zeros[1 << 16];
  size_t count = info->graph.input_count;
  oxl_named_datum *inputs = calloc(count, sizeof *inputs);
  if (!inputs) exit(1);
  for (size_t i = 0; i < count; i++) {
    const oxl_value_info *input = &info->graph.inputs[i];
    int64_t sizes[OXL_MAX_RANK];
    for (int k = 0; k < input->type->rank; k++) sizes[k] = llabs(input->type->dims[k].size);
    inputs[i] = (oxl_named_datum){input->name,
                                  oxl_borrow(input->type->dtype, input->type->rank, sizes, zeros)};
  }
  for (int i = 0; i < 2; i++) check(oxl_session_run(session, inputs, count, &err), &err);
  free(inputs);
}

static void save(const oxl_model *model) {
  uint8_t *bytes;
  size_t size;
  check(oxl_save_model(model, "out/m.onnx", &err), &err);
  check(oxl_encode_model(model, &bytes, &size, &err), &err);
}

static void edit(oxl_model *model, const char *path) {
  oxl_workspace *workspace;
  check(oxl_workspace_open(model, "model", &workspace, &err), &err);
  FILE *script = fopen(path, "r");
  if (!script) exit(1);
  for (char line[256], *reply; fgets(line, sizeof line, script); oxl_free(reply))
    check(oxl_workspace_apply(workspace, line, &reply, &err), &err);
  fclose(script);
  save(oxl_workspace_model(workspace));
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  oxl_model *model;
  check(oxl_load_model(argv[2], NULL, &model, &err), &err);
  if (!strcmp(argv[1], "inspect")) inspect(model);
  if (!strcmp(argv[1], "run")) run(model);
  if (!strcmp(argv[1], "save")) save(model);
  if (!strcmp(argv[1], "edit") && argc == 4) edit(model, argv[3]);
  return 0;
}
