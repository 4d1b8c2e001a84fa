/* Profiling the open model on the chosen back end, and listing the back ends. */
#include "workspace/profiling.h"

#include <stdlib.h>

#include "backends/survey.h"
#include "base/milliseconds.h"
#include "tools/profile/profile.h"
#include "workspace/debug/debugging.h"

enum { OPERATORS_TOLD = 10, PROGRESS_STEPS = 1000 };

typedef struct {
  oxl_profile_options options;
  bool with_steps, with_files;
} wishes;

static void note_progress(void *workspace, double done) {
  ((oxl_workspace *)workspace)->profile_progress = 1 + (int)(done * PROGRESS_STEPS);
}

static oxl_status read_wishes(const oxl_request *call, wishes *w) {
  for (size_t i = 0; i < call->argument_count; i++) {
    const oxl_word *word = &call->arguments[i];
    if (oxl_word_is(word, "steps"))
      w->with_steps = true;
    else if (oxl_word_is(word, "files"))
      w->with_files = true;
    else
      OXL_TRY(oxl_word_integer(word, "the number of runs", 1, OXL_MOST_PROFILED_RUNS,
                               &w->options.runs, call->err));
  }
  return OXL_OK;
}

/* Other commands go on meanwhile, but none that would change the model. */
static oxl_status measure(const oxl_request *call, const oxl_backend_options *choice,
                          const oxl_data_set *inputs, const wishes *w, oxl_profile *profile) {
  oxl_workspace *workspace = call->workspace;
  oxl_backend *backend = NULL;
  note_progress(workspace, 0);
  oxl_begin_long_work(workspace);
  oxl_status status = oxl_backend_open(choice, &backend, call->err);
  if (status == OXL_OK)
    status = oxl_profile_model(backend, workspace->model, inputs, &w->options, profile, call->err);
  oxl_backend_close(backend);
  oxl_end_long_work(workspace);
  workspace->profile_progress = 0;
  return status == OXL_STOPPED ? oxl_fail(call->err, status, "profiling was stopped") : status;
}

static oxl_status attach(const oxl_request *call, const oxl_profile *profile, bool is_trace) {
  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (!stream) return oxl_no_memory(call->err);
  oxl_status status = is_trace ? oxl_profile_write_trace(stream, profile, call->err)
                               : oxl_profile_write_csv(stream, profile, OXL_BY_NODE, call->err);
  if (fclose(stream)) status = oxl_no_memory(call->err);
  if (status == OXL_OK)
    oxl_reply_add_array(call->reply, is_trace ? "trace" : "csv", OXL_U8, text, size);
  free(text);
  return status;
}

static oxl_status answer(const oxl_request *call, const wishes *w, const oxl_profile *profile) {
  oxl_reply_set(call->reply, "profile", oxl_profile_json(profile, w->with_steps));
  if (profile->warning) oxl_say(call, "Warning: %s", profile->warning);
  oxl_say(call, "A run takes %s with %s", oxl_milliseconds_label(1e3 * profile->run_seconds).text,
          profile->backend.text);
  for (size_t i = 0; i < profile->operators.count && i < OPERATORS_TOLD; i++) {
    const oxl_profile_operator *sum = &profile->operators.items[i];
    if (sum->cost.seconds > 0)
      oxl_say(call, "%5.1f%%  %s", 100 * sum->cost.seconds / profile->step_seconds, sum->op_type);
  }
  if (w->with_files) OXL_TRY(attach(call, profile, false));
  return w->with_files ? attach(call, profile, true) : OXL_OK;
}

oxl_status oxl_command_profile(oxl_request *call) {
  wishes w = {{.warmup = 1, .progress = note_progress, .context = call->workspace}};
  oxl_backend_options choice;
  oxl_debugger *idle;
  OXL_TRY(read_wishes(call, &w));
  OXL_TRY(oxl_idle_debugger(call, &idle));
  OXL_TRY(oxl_current_backend(call, &choice));
  oxl_data_set inputs = {0};
  oxl_profile profile = {0};
  oxl_status status = oxl_feeds_gather(call, &inputs);
  if (status == OXL_OK) status = measure(call, &choice, &inputs, &w, &profile);
  if (status == OXL_OK) status = answer(call, &w, &profile);
  oxl_profile_free(&profile);
  oxl_data_set_free(&inputs);
  return status;
}

oxl_status oxl_command_profile_progress(oxl_request *call) {
  int progress = call->workspace->profile_progress;
  oxl_reply_merge(call->reply, json_pack("{sb sf}", "profiling", progress > 0, "done",
                                         progress ? (progress - 1.0) / PROGRESS_STEPS : 0));
  return OXL_OK;
}

oxl_status oxl_command_backends(oxl_request *call) {
  pthread_mutex_unlock(&call->workspace->turn); /* It starts other programs. */
  json_t *list = oxl_survey_backends();
  pthread_mutex_lock(&call->workspace->turn);
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *entry = json_array_get(list, i);
    const char *title = json_string_value(json_object_get(entry, "title"));
    oxl_say(call, "%-10s %s", json_string_value(json_object_get(entry, "name")),
            title ? title : json_string_value(json_object_get(entry, "problem")));
  }
  oxl_reply_set(call->reply, "backends", list);
  return OXL_OK;
}
