/* Changes the digit classifier and saves it. docs/editing.md lists the commands.
 *
 *   edit examples/digits/model.onnx edited.onnx */
#include "check.h"

int main(int argc, char **argv) {
  if (argc != 3) return fputs("usage: edit MODEL OUT.onnx\n", stderr), 2;
  oxl_error err;
  oxl_model *model;
  oxl_workspace *workspace;
  check(oxl_load_model(argv[1], NULL, &model, &err), &err);
  check(oxl_workspace_open(model, argv[1], &workspace, &err), &err); /* It owns the model now. */

  check(oxl_workspace_apply(workspace, "rename image pixels", NULL, &err), &err);
  check(oxl_workspace_apply(workspace, "add-output features", NULL, &err), &err);

  const float bias[10] = {0};
  const int64_t size = 10;
  oxl_datum zeros = oxl_borrow(OXL_F32, 1, &size, bias);
  check(oxl_workspace_set_weight(workspace, "classify.bias", &zeros.tensor, &err), &err);

  char *reply;
  check(oxl_workspace_apply(workspace, "history", &reply, &err), &err);
  printf("%s\n", reply);
  oxl_free(reply);

  check(oxl_save_model(oxl_workspace_model(workspace), argv[2], &err), &err);
  oxl_workspace_close(workspace);
  printf("Saved %s\n", argv[2]);
  return 0;
}
