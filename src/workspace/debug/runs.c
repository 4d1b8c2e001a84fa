/* Running the model: to its end, or a little at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "workspace/debug/debugging.h"

bool oxl_is_told_to_stop(void *context) {
  const oxl_workspace *workspace = context;
  if (workspace->meanwhile) workspace->meanwhile();
  return workspace->stop_asked || workspace->winding_down;
}

static oxl_status make_debugger(oxl_workspace *workspace, oxl_error *err) {
  if (workspace->debugger) return OXL_OK;
  return oxl_debugger_create(workspace->model, oxl_is_told_to_stop, workspace, &workspace->debugger,
                             err);
}

oxl_status oxl_idle_debugger(const oxl_request *call, oxl_debugger **d) {
  if (call->workspace->running) return oxl_refuse(call, "the model is running already");
  OXL_TRY(make_debugger(call->workspace, call->err));
  *d = call->workspace->debugger;
  return OXL_OK;
}

void oxl_workspace_forget_runs(oxl_workspace *workspace) {
  if (workspace->debugger) oxl_debugger_model_changed(workspace->debugger);
}

const oxl_datum *oxl_result_of(const oxl_workspace *workspace, const oxl_value *value) {
  bool is_at_rest = workspace->debugger && !workspace->running && !workspace->model->change;
  return is_at_rest ? oxl_debugger_outline(workspace->debugger, value) : NULL;
}

void oxl_workspace_interrupt(oxl_workspace *workspace) { workspace->stop_asked = true; }

/* ---- Moves ---- */

void oxl_begin_long_work(oxl_workspace *workspace) {
  workspace->running = true;
  pthread_mutex_unlock(&workspace->turn);
}

void oxl_end_long_work(oxl_workspace *workspace) {
  pthread_mutex_lock(&workspace->turn);
  workspace->running = false;
  workspace->stop_asked = false;
}

static oxl_status go(oxl_request *call, oxl_debugger *d, oxl_move move) {
  oxl_workspace *workspace = call->workspace;
  int64_t computed = oxl_debugger_settings(d).computed;
  workspace->stop_fails = false;
  oxl_begin_long_work(workspace);
  double start = oxl_now();
  oxl_status status = oxl_debugger_move(d, move, call->err);
  double seconds = oxl_now() - start;
  oxl_end_long_work(workspace);
  OXL_TRY(status);
  workspace->run_count++;
  workspace->run_seconds = seconds;
  computed = oxl_debugger_settings(d).computed - computed;
  oxl_reply_set(call->reply, "computed", json_integer(computed));
  OXL_TRY(oxl_tell_of_halt(call, d, computed));
  OXL_TRY(oxl_command_status(call));
  const oxl_halt *halt = oxl_debugger_halt(d);
  if (halt->reason == OXL_AT_FAILURE) return *call->err = halt->trouble, OXL_BAD_MODEL;
  if (halt->reason == OXL_INTERRUPTED && (workspace->stop_fails || workspace->winding_down))
    return oxl_fail(call->err, OXL_STOPPED, "the run was stopped");
  return OXL_OK;
}

static oxl_status begin_run(oxl_request *call, bool keeps_overwrites, oxl_debugger **d) {
  oxl_data_set inputs = {0};
  size_t dropped = 0;
  OXL_TRY(oxl_idle_debugger(call, d));
  oxl_status status = oxl_feeds_gather(call, &inputs);
  if (status == OXL_OK && !keeps_overwrites)
    status = oxl_debugger_restore(*d, NULL, &dropped, call->err);
  if (status == OXL_OK) status = oxl_debugger_start(*d, inputs.items, inputs.count, call->err);
  oxl_data_set_free(&inputs);
  OXL_TRY(status);
  if (dropped) oxl_say(call, "Starting without what was overwritten; 'run --keep' would keep it");
  call->workspace->inputs_changed = false;
  return OXL_OK;
}

oxl_status oxl_command_run(oxl_request *call) {
  bool keeps = false, through = false;
  for (const oxl_word *word = call->arguments; word < call->arguments + call->argument_count;
       word++) {
    keeps |= oxl_word_is(word, "--keep");
    through |= oxl_word_is(word, "--through");
    if (!oxl_word_is(word, "--keep") && !oxl_word_is(word, "--through"))
      return oxl_refuse(call, "usage: run [--keep] [--through]");
  }
  oxl_debugger *d;
  OXL_TRY(begin_run(call, keeps, &d));
  return go(call, d, (oxl_move){through ? OXL_RUN_THROUGH : OXL_CONTINUE});
}

oxl_status oxl_command_start(oxl_request *call) {
  oxl_debugger *d;
  OXL_TRY(begin_run(call, false, &d));
  call->workspace->run_count++;
  OXL_TRY(oxl_tell_of_halt(call, d, 0));
  return oxl_command_status(call);
}

/* Going forwards starts a run if there is none. */
static oxl_status move(oxl_request *call, oxl_move_kind kind) {
  oxl_move wanted = {kind, 1};
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (kind == OXL_UNTIL)
    OXL_TRY(oxl_find_run_node(call, call->arguments, &wanted.node));
  else if (call->argument_count)
    OXL_TRY(oxl_word_integer(call->arguments, kind == OXL_TO_ITERATION ? "the iteration" : "COUNT",
                             kind != OXL_TO_ITERATION, INT64_MAX, &wanted.number, call->err));
  bool starts = kind == OXL_CONTINUE || kind == OXL_STEP || kind == OXL_NEXT || kind == OXL_UNTIL;
  if (starts && !oxl_debugger_halt(d)->reason) OXL_TRY(begin_run(call, false, &d));
  oxl_breakpoint *last = oxl_debugger_find_breakpoint(d, oxl_debugger_halt(d)->breakpoint);
  if (last && kind == OXL_CONTINUE && call->argument_count) last->ignored = wanted.number - 1;
  return go(call, d, wanted);
}

oxl_status oxl_command_continue(oxl_request *call) { return move(call, OXL_CONTINUE); }
oxl_status oxl_command_step(oxl_request *call) { return move(call, OXL_STEP); }
oxl_status oxl_command_next(oxl_request *call) { return move(call, OXL_NEXT); }
oxl_status oxl_command_finish(oxl_request *call) { return move(call, OXL_FINISH); }
oxl_status oxl_command_until(oxl_request *call) { return move(call, OXL_UNTIL); }
oxl_status oxl_command_iteration(oxl_request *call) { return move(call, OXL_TO_ITERATION); }
oxl_status oxl_command_back(oxl_request *call) { return move(call, OXL_STEP_BACK); }
oxl_status oxl_command_reverse_next(oxl_request *call) { return move(call, OXL_NEXT_BACK); }
oxl_status oxl_command_reverse_finish(oxl_request *call) { return move(call, OXL_FINISH_BACK); }
oxl_status oxl_command_reverse_continue(oxl_request *call) { return move(call, OXL_CONTINUE_BACK); }

oxl_status oxl_command_interrupt(oxl_request *call) {
  oxl_workspace_interrupt(call->workspace);
  return OXL_OK;
}

oxl_status oxl_command_stop(oxl_request *call) {
  call->workspace->stop_fails = true;
  return oxl_command_interrupt(call);
}

/* ---- Settings ---- */

oxl_status oxl_workspace_choose_backend(oxl_workspace *workspace,
                                        const oxl_backend_options *options, oxl_error *err) {
  OXL_TRY(make_debugger(workspace, err));
  return oxl_debugger_choose(workspace->debugger, options,
                             oxl_debugger_settings(workspace->debugger).optimized, err);
}

oxl_status oxl_current_backend(const oxl_request *call, oxl_backend_options *options) {
  OXL_TRY(make_debugger(call->workspace, call->err));
  *options = *oxl_backend_settings(oxl_debugger_backend(call->workspace->debugger));
  return OXL_OK;
}

oxl_status oxl_command_backend(oxl_request *call) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (call->argument_count) {
    oxl_backend_options options = {.threads = oxl_backend_asked_threads(oxl_debugger_backend(d))};
    OXL_TRY(oxl_backend_parse(call->arguments->text, call->scratch, &options, call->err));
    /* These name programs to run, so only the command line may give them. */
    if (options.library || options.compiler || (options.provider && strchr(options.provider, ':')))
      OXL_TRY(oxl_check_files_allowed(call));
    OXL_TRY(oxl_workspace_choose_backend(call->workspace, &options, call->err));
    call->workspace->run_count++;
  }
  const oxl_backend *backend = oxl_debugger_backend(d);
  oxl_say(call, "The back end is %s: %s", oxl_backend_settings(backend)->name,
          oxl_backend_title(backend));
  return oxl_command_status(call);
}

oxl_status oxl_command_plan(oxl_request *call) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (call->argument_count) {
    bool optimized = oxl_word_is(call->arguments, "optimized");
    if (!optimized && !oxl_word_is(call->arguments, "unfused"))
      return oxl_refuse(call, "the plan is 'optimized' or 'unfused', not '%.40s'",
                        call->arguments->text);
    OXL_TRY(oxl_debugger_choose(d, NULL, optimized, call->err));
    call->workspace->run_count++;
  }
  oxl_say(call,
          oxl_debugger_settings(d).optimized
              ? "The plan is optimized: values that it does not store are marked as recomputed"
              : "The plan is unfused: each node runs as it is written");
  return oxl_command_status(call);
}

static oxl_status read_size(const oxl_request *call, size_t *bytes) {
  static const char units[] = "kKmMgGtT";
  char *end;
  const char *text = oxl_text_from(call, 0);
  double size = strtod(text, &end);
  const char *rest = end + strspn(end, " "), *unit = *rest ? strchr(units, *rest) : NULL;
  if (unit) size *= pow(*++rest == 'i' ? 1024 : 1000, (int)((unit - units) / 2) + 1);
  rest += unit && *rest == 'i';
  if (end == text || !(size >= 0 && size <= (double)(SIZE_MAX / 2)) ||
      (*rest && strcasecmp(rest, "B") != 0))
    return oxl_refuse(call, "a budget is a size such as 500MB or 2GB, not '%.40s'", text);
  *bytes = (size_t)size;
  return OXL_OK;
}

oxl_status oxl_command_budget(oxl_request *call) {
  oxl_debugger *d;
  size_t bytes;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (call->argument_count) {
    OXL_TRY(read_size(call, &bytes));
    oxl_debugger_set_budget(d, bytes);
  }
  oxl_debug_settings settings = oxl_debugger_settings(d);
  oxl_say(call, "Kept values take %.1f MB of a budget of %.1f MB%s",
          (double)settings.kept_bytes / 1e6, (double)settings.budget / 1e6,
          settings.kept_bytes > settings.budget ? ", since the run needs them all" : "");
  return oxl_command_status(call);
}

/* ---- Status ---- */

oxl_status oxl_command_progress(oxl_request *call) {
  const oxl_workspace *w = call->workspace;
  oxl_progress run = w->debugger ? oxl_debugger_progress(w->debugger) : (oxl_progress){0, 0, -1};
  const char *comparing = w->comparing_stage, *quantizing = w->quantizing.stage;
  double done = run.done, count = run.count;
  if (comparing) done = w->comparing_share, count = 1000;
  if (quantizing) done = (double)w->quantizing.done, count = (double)w->quantizing.total;
  if (w->profile_progress) done = w->profile_progress, count = 1000;
  oxl_label stage = {""};
  if (comparing || quantizing)
    snprintf(stage.text, sizeof stage.text, "%s", comparing ? comparing : quantizing);
  else if (!w->profile_progress && run.iteration >= 0)
    snprintf(stage.text, sizeof stage.text, "Iteration %" PRId64, run.iteration);
  oxl_reply_merge(call->reply,
                  json_pack("{s:b, s:s, s:o}", "running", w->running, "stage", stage.text, "share",
                            oxl_finite_json(count > 0 ? fmin(done / count, 1) : NAN)));
  return OXL_OK;
}

/* In the order of oxl_halt_reason. */
static const char *const reasons[] = {"idle",        "start",  "step",    "breakpoint",
                                      "interrupted", "failed", "finished"};

bool oxl_needs_no_lists(const oxl_request *call) {
  return call->reply->is_for_reading && json_object_get(call->reply->fields, "said");
}

static json_t *describe_debugger(const oxl_request *call, oxl_debugger *d) {
  oxl_place *place = OXL_NEW(call->scratch, oxl_place, 1);
  const oxl_halt *halt = oxl_debugger_halt(d);
  if (!place || (halt->reason && oxl_debugger_place(d, false, place, call->err) != OXL_OK))
    return NULL;
  oxl_debug_settings settings = oxl_debugger_settings(d);
  json_t *widened = json_array();
  for (size_t i = 0; oxl_debugger_widened_node(d, i); i++)
    oxl_json_append(&widened, oxl_node_link(oxl_debugger_widened_node(d, i)));
  return json_pack(
      "{s:o, s:s, s:i, s:o, s:o, s:o, s:b, s:o, s:o, s:s, s:b, s:I, s:I}", "widened", widened,
      "state", reasons[halt->reason], "breakpoint", halt->breakpoint, "value",
      halt->value ? oxl_value_link(call->workspace, halt->value) : json_null(), "trouble",
      oxl_json_text(halt->trouble.message), "place",
      halt->reason ? oxl_describe_place(place) : json_array(), "after", place->after, "breakpoints",
      oxl_describe_breakpoints(call, d), "overwrites", oxl_describe_overwrites(call, d), "backend",
      oxl_backend_settings(oxl_debugger_backend(d))->name, "optimized", settings.optimized,
      "keptBytes", (json_int_t)settings.kept_bytes, "budget", (json_int_t)settings.budget);
}

oxl_status oxl_command_status(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  const oxl_graph *graph = workspace->model->graph;
  OXL_TRY(make_debugger(workspace, call->err));
  oxl_debugger *d = workspace->debugger;
  if (!workspace->running && oxl_needs_no_lists(call)) {
    oxl_reply_set(call->reply, "debugger",
                  json_pack("{s:s}", "state", reasons[oxl_debugger_halt(d)->reason]));
    return OXL_OK;
  }
  json_t *outputs = json_array();
  for (size_t i = 0; i < graph->output_count; i++)
    if (graph->outputs[i].value)
      oxl_json_append(&outputs, oxl_value_link(workspace, graph->outputs[i].value));
  json_t *backends = json_array();
  for (size_t i = 0; oxl_backend_name_at(i); i++)
    oxl_json_append(&backends, json_string(oxl_backend_name_at(i)));
  oxl_reply_set(call->reply, "backendNames", backends);
  oxl_progress progress = oxl_debugger_progress(d);
  oxl_reply_merge(
      call->reply,
      json_pack("{s:o, s:o, s:I, s:b, s:b, s:b, s:I, s:f, s:{s:i, s:i, s:I}, s:o}", "feeds",
                oxl_feeds_describe(workspace), "outputs", outputs, "seed",
                (json_int_t)workspace->seed, "running", workspace->running, "hasResults",
                !workspace->running && oxl_debugger_is_complete(d), "inputsChanged",
                workspace->inputs_changed, "runCount", (json_int_t)workspace->run_count,
                "runSeconds", workspace->run_seconds, "progress", "done", progress.done, "count",
                progress.count, "iteration", (json_int_t)progress.iteration, "debugger",
                workspace->running ? json_null() : describe_debugger(call, d)));
  return OXL_OK;
}
