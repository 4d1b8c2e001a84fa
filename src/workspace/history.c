/* Edits as steps that can be undone, and keeping the workspace in step with them. */
#include "graph/calls.h"
#include "ops/reinfer.h"
#include "workspace/building/layers.h"
#include "workspace/picture/canvas.h"

static void drop_steps_from(oxl_workspace *workspace, size_t first) {
  while (workspace->history.count > first)
    oxl_change_free(&workspace->history.items[--workspace->history.count].change);
  if (workspace->steps_saved > first) workspace->steps_saved = SIZE_MAX;
}

void oxl_history_free(oxl_workspace *workspace) {
  drop_steps_from(workspace, 0);
  oxl_free(workspace->history.items);
  memset(&workspace->history, 0, sizeof workspace->history);
  workspace->steps_done = workspace->steps_saved = 0;
}

oxl_status oxl_check_idle(const oxl_request *call) {
  if (!call->workspace->running) return OXL_OK;
  return oxl_fail(call->err, OXL_BAD_USAGE, "the model cannot be changed while it is running");
}

/* If this fails, the facts are still safe to read, and the next edit tries again. */
static oxl_status infer_afresh(oxl_workspace *workspace, oxl_error *err) {
  oxl_facts *facts;
  workspace->facts_lost = true;
  OXL_TRY(oxl_workspace_index(workspace, err));
  OXL_TRY(
      oxl_infer_model(workspace->model, (oxl_infer_options){.into_functions = true}, &facts, err));
  oxl_facts_free(workspace->facts);
  workspace->facts = facts;
  workspace->facts_lost = false;
  return OXL_OK;
}

static oxl_status begin(const oxl_request *call) {
  OXL_TRY(oxl_check_idle(call));
  return call->workspace->facts_lost ? infer_afresh(call->workspace, call->err) : OXL_OK;
}

static bool retypes_in_function(const oxl_patch *mends) {
  for (size_t i = 0; i < mends->edits.count; i++) {
    const oxl_edit *edit = &mends->edits.items[i];
    const oxl_value *value = edit->kind == OXL_EDIT_FIELD ? edit->field->value : NULL;
    if (value && oxl_is_in_function(value->graph)) return true;
  }
  return false;
}

oxl_status oxl_catch_up(const oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  const oxl_change *change = workspace->model->change;
  size_t count = change->edits.count - workspace->edits_followed;
  if (!count) return OXL_OK;
  const oxl_edit *edits = change->edits.items + workspace->edits_followed;
  workspace->edits_followed = change->edits.count;
  OXL_TRY(oxl_workspace_index_edits(workspace, edits, count, call->err));
  oxl_error why;
  oxl_patch mends = oxl_patch_begin(workspace->model, "annotations", &why);
  oxl_status status = oxl_reinfer(workspace->facts, workspace->model, edits, count,
                                  call->keeps_shapes, &mends, call->err);
  if (status == OXL_OK && (status = oxl_patch_apply(&mends)) != OXL_OK) *call->err = why;
  if (status == OXL_OK && retypes_in_function(&mends))
    status = oxl_reinfer(workspace->facts, workspace->model, mends.edits.items, mends.edits.count,
                         false, NULL, call->err);
  oxl_patch_free(&mends);
  workspace->edits_followed = change->edits.count;
  return status;
}

oxl_status oxl_apply(oxl_request *call) {
  oxl_status status = oxl_patch_apply(&call->patch);
  oxl_patch_restart(&call->patch, call->patch.label);
  return status;
}

static oxl_status make_edit(oxl_request *call, oxl_command_fn *run) {
  call->patch = oxl_patch_begin(call->workspace->model, "edit", call->err);
  oxl_status status = run(call);
  oxl_patch_restart(&call->patch, "layer");
  if (status == OXL_OK) status = oxl_fit_layers(call);
  oxl_patch_free(&call->patch);
  OXL_TRY(status);
  OXL_TRY(oxl_catch_up(call));
  return call->reply->failed ? oxl_no_memory(call->err) : OXL_OK;
}

oxl_status oxl_run_edit(oxl_request *call, oxl_command_fn *run, oxl_bytes line) {
  oxl_workspace *workspace = call->workspace;
  OXL_TRY(begin(call));
  oxl_history_step step = {.line = oxl_arena_string(&workspace->arena, line.data, line.size)};
  step.joined = call->joins && workspace->steps_done;
  if (!step.line || !OXL_RESERVE(&workspace->history, workspace->steps_done + 1))
    return oxl_no_memory(call->err);
  if (!step.joined) OXL_TRY(oxl_canvas_begin_step(workspace, call->err));
  workspace->edits_followed = 0;
  oxl_change_begin(&step.change, workspace->model);
  step.change.should_stop = oxl_is_told_to_stop;
  step.change.stop_context = workspace;
  oxl_status status = make_edit(call, run);
  if (workspace->stop_asked)
    status = oxl_fail(call->err, OXL_STOPPED, "cancelled; nothing was changed");
  status = oxl_change_end(&step.change, status);
  if (status != OXL_OK) {
    if (workspace->edits_followed) infer_afresh(workspace, &(oxl_error){0});
    oxl_canvas_end_step(workspace, false);
    return status;
  }
  oxl_feeds_follow(workspace, &step.change);
  if (step.change.edits.count) oxl_workspace_forget_runs(workspace);
  const char *said =
      json_string_value(json_array_get(json_object_get(call->reply->fields, "said"), 0));
  if (said) step.said = oxl_arena_text(&workspace->arena, said);
  drop_steps_from(workspace, workspace->steps_done);
  workspace->history.items[workspace->history.count++] = step;
  workspace->steps_done++;
  oxl_canvas_end_step(workspace, true);
  return OXL_OK;
}

oxl_status oxl_edit_within(oxl_request *call, const char *line) {
  oxl_request inner = *call;
  const oxl_workspace_command *c;
  OXL_TRY(oxl_read_command(&inner, oxl_bytes_of(line), &c));
  if (!c || !c->edits || c->run == oxl_command_together)
    return oxl_refuse(call, "'%.200s' is not a single edit", line);
  OXL_TRY(oxl_catch_up(call)); /* What the inner edit promises does not hold for earlier ones. */
  inner.patch = oxl_patch_begin(call->workspace->model, "edit", call->err);
  oxl_status status = c->run(&inner);
  oxl_patch_free(&inner.patch);
  oxl_patch_restart(&call->patch, call->patch.label);
  OXL_TRY(status);
  return oxl_catch_up(&inner);
}

oxl_status oxl_command_together(oxl_request *call) {
  for (size_t i = 0; i < call->argument_count; i++)
    OXL_TRY(oxl_edit_within(call, call->arguments[i].text));
  return OXL_OK;
}

/* Joined steps count as one. */
static size_t count_steps(const oxl_workspace *workspace, size_t first, size_t end) {
  size_t count = 0;
  for (size_t i = first; i < end; i++) count += !workspace->history.items[i].joined;
  return count;
}

static bool is_within_a_step(const oxl_workspace *workspace) {
  return workspace->steps_done < workspace->history.count &&
         workspace->history.items[workspace->steps_done].joined;
}

static const oxl_history_step *pass_step(oxl_workspace *workspace, bool back) {
  oxl_canvas_travel(workspace, back);
  oxl_history_step *step =
      &workspace->history.items[back ? --workspace->steps_done : workspace->steps_done++];
  (back ? oxl_change_undo : oxl_change_redo)(&step->change);
  /* After each step, since the picture asks the debugger for shapes before the next. */
  oxl_workspace_forget_runs(workspace);
  return step;
}

static oxl_status travel(oxl_request *call, bool back) {
  oxl_workspace *workspace = call->workspace;
  size_t most = back ? count_steps(workspace, 0, workspace->steps_done)
                     : count_steps(workspace, workspace->steps_done, workspace->history.count);
  int64_t count = 1;
  OXL_TRY(begin(call));
  if (!most)
    return oxl_fail(call->err, OXL_BAD_USAGE, "there is nothing to %s", back ? "undo" : "redo");
  if (call->argument_count && !strcmp(call->arguments->text, "all"))
    count = (int64_t)most;
  else if (call->argument_count)
    OXL_TRY(oxl_word_integer(call->arguments, "the number of edits", 1, (int64_t)most, &count,
                             call->err));
  size_t start = workspace->steps_done;
  while (count) {
    const oxl_history_step *step = pass_step(workspace, back);
    count -= !is_within_a_step(workspace);
    /* Behind a page, the line was a gesture's, and the user has never seen it. */
    const char *what = workspace->desk && step->said && *step->said ? step->said : step->line;
    if (!step->joined) oxl_say(call, "%s: %s", back ? "Undid" : "Redid", what);
    workspace->facts_lost |=
        oxl_reinfer(workspace->facts, workspace->model, step->change.edits.items,
                    step->change.edits.count, false, NULL, call->err) != OXL_OK;
  }
  oxl_status status = call->reply->failed ? oxl_no_memory(call->err) : begin(call);
  for (size_t at = start; status == OXL_OK && at != workspace->steps_done;)
    oxl_feeds_follow(workspace, &workspace->history.items[back ? --at : at++].change);
  if (status == OXL_OK) return OXL_OK;
  while (workspace->steps_done != start) pass_step(workspace, !back);
  infer_afresh(workspace, &(oxl_error){0});
  return status;
}

oxl_status oxl_command_undo(oxl_request *call) { return travel(call, true); }

oxl_status oxl_command_redo(oxl_request *call) { return travel(call, false); }

oxl_status oxl_command_history(oxl_request *call) {
  const oxl_workspace *workspace = call->workspace;
  json_t *steps = json_array(), *effects = json_array();
  for (size_t i = 0; i < workspace->history.count; i++) {
    const char *line = workspace->history.items[i].line;
    if (workspace->history.items[i].joined) continue;
    oxl_json_append(&steps, oxl_json_text(line));
    oxl_json_append(&effects, oxl_json_text(workspace->history.items[i].said));
    oxl_say(call, "%3zu  %s%s", json_array_size(steps), line,
            i < workspace->steps_done ? "" : "  (undone)");
  }
  if (!workspace->history.count) oxl_say(call, "Nothing has been edited");
  oxl_reply_merge(call->reply,
                  json_pack("{s:o, s:o, s:I}", "steps", steps, "effects", effects, "done",
                            (json_int_t)count_steps(workspace, 0, workspace->steps_done)));
  return OXL_OK;
}
