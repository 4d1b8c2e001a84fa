/* A plug-in for test_devices.py. Its argument says what it does. */
#include <onnxlab/onnxlab.h>
#include <stdio.h>
#include <string.h>

static oxl_workspace *workspace;
static uint8_t *bytes;

static oxl_status halve(const oxl_operator_call *call, oxl_error *err) {
  (void)err;
  for (int64_t i = 0; i < oxl_tensor_count(call->inputs); i++)
    ((float *)call->outputs->data)[i] = ((const float *)call->inputs->data)[i] / 2;
  return OXL_OK;
}

static oxl_status edit(void *command, const char *name, const oxl_model **model, oxl_error *err) {
  size_t size;
  oxl_model *copy;
  oxl_status status = oxl_encode_model(*model, &bytes, &size, err);
  if (!status) status = oxl_parse_model((oxl_bytes){bytes, size}, NULL, NULL, &copy, err);
  if (!status) status = oxl_workspace_open(copy, name, &workspace, err);
  if (!status) status = oxl_workspace_apply(workspace, command, NULL, err);
  if (!status) *model = oxl_workspace_model(workspace);
  return status;
}

static void close_hooks(void *context) {
  (void)context;
  oxl_workspace_close(workspace);
  oxl_free(bytes);
}

static oxl_status meddle(void *what, oxl_mini_batch *batch, oxl_error *err) {
  if (!strcmp(what, "spoil") && batch->device == 2 && batch->first % 2 == 0)
    *(float *)batch->outputs->datum.tensor.data += 1;
  for (size_t i = 0; !strcmp(what, "list") && i < batch->count; i++)
    fprintf(stderr, "item %zu %s\n", batch->first + i, batch->files ? batch->files[i] : "-");
  snprintf(err->message, sizeof err->message, "item %zu will not do", batch->first);
  return !strcmp(what, "refuse") && batch->first == 3 ? OXL_BAD_INPUT : OXL_OK;
}

oxl_status oxl_plugin_v1(const char *argument, oxl_hooks *hooks, oxl_error *err) {
  if (!*argument)
    return oxl_register_operator(&(oxl_operator){.domain = "", .name = "Halve", .run = halve}, err);
  *hooks = (oxl_hooks){.context = (void *)argument, .close = close_hooks};
  if (strchr(argument, ' '))
    hooks->after_load = edit;
  else
    hooks->after_batch = meddle;
  return OXL_OK;
}
