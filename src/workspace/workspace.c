#include "base/plain_numbers.h"
#include "workspace/debug/debugging.h"
#include "workspace/desk/hooks.h"
#include "workspace/picture/canvas.h"

static void let_go_of_model(oxl_workspace *workspace) {
  oxl_debugger_free(workspace->debugger);
  workspace->debugger = NULL;
  oxl_free((void *)workspace->displays.items);
  memset(&workspace->displays, 0, sizeof workspace->displays);
  oxl_data_set_free(&workspace->given_defaults);
  json_decref(workspace->class_names);
  workspace->class_names = NULL;
  oxl_canvas_free(workspace);
  oxl_history_free(workspace);
  oxl_feeds_free(workspace);
  oxl_free((void *)workspace->nodes.items);
  oxl_free((void *)workspace->values.items);
  oxl_map_free(&workspace->node_names);
  oxl_map_free(&workspace->inner_names);
  oxl_facts_free(workspace->facts);
  oxl_model_free(workspace->model);
  oxl_arena_free(&workspace->arena);
}

static oxl_status prepare(oxl_workspace *workspace, const char *title, oxl_error *err) {
  workspace->title = oxl_arena_text(&workspace->arena, title);
  if (!workspace->title) return oxl_no_memory(err);
  OXL_TRY(oxl_infer_model(workspace->model, (oxl_infer_options){.into_functions = true},
                          &workspace->facts, err));
  return oxl_workspace_index(workspace, err);
}

oxl_status oxl_workspace_replace_model(oxl_workspace *workspace, oxl_model *model,
                                       const char *title, oxl_error *err) {
  oxl_workspace fresh = {.model = model};
  oxl_status status = prepare(&fresh, title, err);
  let_go_of_model(status == OXL_OK ? workspace : &fresh);
  OXL_TRY(status);
  workspace->arena = fresh.arena;
  workspace->title = fresh.title;
  workspace->model = model;
  workspace->facts = fresh.facts;
  workspace->nodes = fresh.nodes;
  workspace->node_names = fresh.node_names;
  workspace->inner_names = fresh.inner_names;
  workspace->values = fresh.values;
  workspace->feeds = fresh.feeds;
  workspace->feeds_by_id = fresh.feeds_by_id;
  workspace->entered = NULL;
  workspace->nodes_without_layer = 0;
  return OXL_OK;
}

oxl_status oxl_workspace_open(oxl_model *model, const char *title, oxl_workspace **workspace,
                              oxl_error *err) {
  oxl_workspace *made = oxl_alloc(1, sizeof *made);
  if (!made) {
    oxl_model_free(model);
    return oxl_no_memory(err);
  }
  pthread_mutex_init(&made->turn, NULL);
  made->model = model;
  oxl_status status = prepare(made, title, err);
  if (status == OXL_OK)
    *workspace = made;
  else
    oxl_workspace_close(made);
  return status;
}

void oxl_workspace_close(oxl_workspace *workspace) {
  if (!workspace) return;
  if (workspace->desk) oxl_desk_free(workspace);
  let_go_of_model(workspace);
  pthread_mutex_destroy(&workspace->turn);
  oxl_free(workspace);
}

oxl_status oxl_read_command(oxl_request *call, oxl_bytes line,
                            const oxl_workspace_command **command) {
  oxl_words words;
  *command = NULL;
  OXL_TRY(oxl_split_words(line, call->scratch, &words, call->err));
  if (!words.count) return OXL_OK;
  call->joins = words.count > 1 && !strcmp(words.items->text, "also");
  words.items += call->joins;
  words.count -= call->joins;
  if (call->workspace->desk) *command = oxl_desk_command(words.items[0].text);
  if (!*command) OXL_TRY(oxl_find_command(words.items[0].text, command, call->err));
  const oxl_workspace_command *c = *command;
  if (c->edits) oxl_join_brackets(&words);
  call->arguments = words.items + 1;
  call->argument_count = words.count - 1;
  if (!c->run || call->argument_count < c->least || call->argument_count > c->most)
    return oxl_fail(call->err, OXL_BAD_USAGE, "usage: %s%s%s", c->name, *c->usage ? " " : "",
                    c->usage);
  return OXL_OK;
}

oxl_status oxl_run_command(oxl_request *call, const oxl_workspace_command *command,
                           oxl_bytes line) {
  if (!call->workspace->running) call->workspace->stop_asked = call->workspace->winding_down;
  oxl_status status = command->edits ? oxl_run_edit(call, command->run, line) : command->run(call);
  return status == OXL_OK && call->reply->failed ? oxl_no_memory(call->err) : status;
}

static oxl_status dispatch(oxl_request *call, oxl_bytes line) {
  const oxl_workspace_command *c;
  OXL_TRY(oxl_expand_console_line(call, &line));
  OXL_TRY(oxl_read_command(call, line, &c));
  if (!c) return OXL_OK;
  pthread_mutex_lock(&call->workspace->turn);
  oxl_status status = oxl_run_command(call, c, line);
  pthread_mutex_unlock(&call->workspace->turn);
  return status;
}

oxl_status oxl_workspace_execute(oxl_workspace *workspace, oxl_bytes line, oxl_bytes attachment,
                                 oxl_reply *reply, oxl_error *err) {
  oxl_arena scratch = {0};
  oxl_request call = {workspace, NULL, 0, attachment, &scratch, reply, err};
  void *locale = oxl_plain_numbers_begin();
  oxl_status status = workspace->desk ? oxl_desk_dispatch(&call, line) : dispatch(&call, line);
  oxl_plain_numbers_end(locale);
  oxl_datum_release(&call.shown);
  oxl_arena_free(&scratch);
  return status;
}

static oxl_status hand_over_reply(const oxl_reply *reply, char **json, oxl_error *err) {
  size_t size = reply->fields ? json_dumpb(reply->fields, NULL, 0, JSON_COMPACT) : 0;
  char *text = size || !reply->fields ? oxl_alloc(size + sizeof "{}", 1) : NULL;
  if (text && !reply->fields) memcpy(text, "{}", sizeof "{}");
  if (!text || (size && json_dumpb(reply->fields, text, size, JSON_COMPACT) != size)) {
    oxl_free(text);
    return oxl_no_memory(err);
  }
  *json = text;
  return OXL_OK;
}

oxl_status oxl_workspace_apply(oxl_workspace *workspace, const char *command, char **reply,
                               oxl_error *err) {
  oxl_reply answer = {.is_for_reading = !reply};
  if (reply) *reply = NULL;
  oxl_status status =
      oxl_workspace_execute(workspace, oxl_bytes_of(command), (oxl_bytes){0}, &answer, err);
  if (status == OXL_OK && reply) status = hand_over_reply(&answer, reply, err);
  oxl_reply_free(&answer);
  return status;
}

oxl_bytes oxl_split_request(oxl_bytes request, oxl_bytes *rest) {
  const uint8_t *newline = request.size ? memchr(request.data, '\n', request.size) : NULL;
  size_t size = newline ? (size_t)(newline - request.data) : request.size;
  *rest = newline ? (oxl_bytes){newline + 1, request.size - size - 1} : (oxl_bytes){0};
  return (oxl_bytes){request.data, size};
}

void oxl_workspace_answer(oxl_workspace *workspace, oxl_bytes request, oxl_text *answer) {
  oxl_bytes attachment, line = oxl_split_request(request, &attachment);
  oxl_reply reply = {0};
  oxl_error err;
  if (oxl_workspace_execute(workspace, line, attachment, &reply, &err) != OXL_OK)
    oxl_reply_set_error(&reply, err.message);
  oxl_reply_encode(&reply, answer);
  oxl_reply_free(&reply);
}

void oxl_workspace_allow_files(oxl_workspace *workspace) { workspace->files_allowed = true; }

const oxl_model *oxl_workspace_model(const oxl_workspace *workspace) { return workspace->model; }

bool oxl_workspace_has_unsaved_edits(const oxl_workspace *workspace) {
  return workspace->steps_done != workspace->steps_saved;
}

void oxl_workspace_wind_down(oxl_workspace *workspace) {
  workspace->stop_asked = workspace->winding_down = true;
}
