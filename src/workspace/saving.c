/* The commands that start a model and save it. */
#include "formats/onnx.h"
#include "tools/check.h"
#include "workspace/editing.h"
#include "workspace/picture/canvas.h"

oxl_status oxl_command_new(oxl_request *call) {
  int64_t opset = OXL_USUAL_OPSET;
  bool discards = false;
  for (const oxl_word *word = call->arguments; word < call->arguments + call->argument_count;
       word++) {
    if (oxl_word_is(word, "--discard"))
      discards = true;
    else
      OXL_TRY(oxl_word_integer(word, "the opset", 1, oxl_newest_opset(""), &opset, call->err));
  }
  OXL_TRY(oxl_check_idle(call));
  if (!discards && oxl_workspace_has_unsaved_edits(call->workspace))
    return oxl_refuse(call, "there are edits that are not saved; 'new --discard' throws them away");
  oxl_model *model;
  OXL_TRY(oxl_model_new(oxl_ir_version_for_opset((int)opset), (int)opset, &model, call->err));
  OXL_TRY(oxl_workspace_replace_model(call->workspace, model, "new model", call->err));
  oxl_say(call, "Started an empty model with opset %d", (int)opset);
  return OXL_OK;
}

/* That is what happens when the model to open is left out of the command line. */
static oxl_status check_not_wiping(oxl_request *call, const char *path) {
  const oxl_model *model = call->workspace->model;
  oxl_model *old;
  if (model->file.path || model->graph->first || model->graph->initializer_count ||
      oxl_onnx_load(path, &old, &(oxl_error){0}) != OXL_OK)
    return OXL_OK;
  bool has_nodes = old->graph->first;
  oxl_model_free(old);
  if (!has_nodes) return OXL_OK;
  return oxl_refuse(call,
                    "an empty model would replace '%.200s'; to change that model, open it first, "
                    "as in: onnxlab edit MODEL -e COMMAND -o MODEL",
                    path);
}

oxl_status oxl_save_at(oxl_request *call, const char *path) {
  oxl_workspace *workspace = call->workspace;
  size_t problems;
  OXL_TRY(check_not_wiping(call, path));
  OXL_TRY(oxl_count_problems(call, &problems));
  OXL_TRY(oxl_save_with_places(workspace, path, call->err));
  workspace->steps_saved = workspace->steps_done;
  if (problems)
    oxl_say(call, "Saved %s, which is not valid: it has %zu problem%s", path, problems,
            oxl_plural(problems));
  else
    oxl_say(call, "Saved %s", path);
  oxl_reply_merge(call->reply, json_pack("{s:o, s:I}", "saved", oxl_json_text(path), "problemCount",
                                         (json_int_t)problems));
  return OXL_OK;
}

oxl_status oxl_command_save(oxl_request *call) {
  OXL_TRY(oxl_check_path(call, call->arguments->text, OXL_TO_REPLACE));
  return oxl_save_at(call, call->arguments->text);
}
