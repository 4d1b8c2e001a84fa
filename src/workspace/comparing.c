#include "workspace/comparing.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/load.h"
#include "tools/reduce/reduce.h"
#include "workspace/debug/debugging.h"

enum { BACKENDS, BACKEND, REFERENCE, OTHER, AGAINST, RTOL, ATOL, FOLDER, OPTION_COUNT };
static const char *const option_names[OPTION_COUNT] = {
    "--backends", "--backend", "--reference", "--other", "--against", "--rtol", "--atol", "-o"};

typedef struct {
  oxl_request *call;
  const char *given[OPTION_COUNT];
  bool uploaded;
  int open; /* The side of the workspace's model. */
  oxl_reduce_options options;
  oxl_backend_options backends[2];
  oxl_model *second;
  oxl_data_set inputs, saved;
  oxl_tolerance tolerance;
} job;

static oxl_status read_words(job *j, bool reduces) {
  const oxl_request *call = j->call;
  for (size_t i = 0; i < call->argument_count; i++) {
    const char *word = call->arguments[i].text;
    int option = 0;
    while (option < OPTION_COUNT - !reduces && strcmp(word, option_names[option]) != 0) option++;
    if (!strcmp(word, "--upload"))
      j->uploaded = true;
    else if (option == OPTION_COUNT - !reduces)
      return oxl_fail(call->err, OXL_BAD_USAGE, "'%.80s' is no option; 'help %s' lists them", word,
                      reduces ? "reduce" : "compare");
    else if (++i == call->argument_count)
      return oxl_fail(call->err, OXL_BAD_USAGE, "%s needs a value", word);
    else
      j->given[option] = call->arguments[i].text;
  }
  if (!!j->given[REFERENCE] + !!j->given[OTHER] + !!j->given[AGAINST] > 1)
    return oxl_fail(call->err, OXL_BAD_USAGE,
                    "give only one of --reference, --other and --against");
  for (int option = RTOL; option <= ATOL; option++) {
    if (!j->given[option]) continue;
    char *end;
    double number = strtod(j->given[option], &end);
    if (*end || end == j->given[option] || !isfinite(number) || number < 0)
      return oxl_fail(call->err, OXL_BAD_USAGE, "%s takes a number, 0 or more",
                      option_names[option]);
    *(option == RTOL ? &j->tolerance.relative : &j->tolerance.absolute) = number;
    j->options.sides.tolerance = &j->tolerance;
  }
  return OXL_OK;
}

static const char *file_of(const job *j) {
  return j->given[j->given[REFERENCE] ? REFERENCE : j->given[OTHER] ? OTHER : AGAINST];
}

static bool note_progress(void *context, const char *stage, double share) {
  oxl_workspace *workspace = context;
  if (stage) {
    workspace->comparing_stage = stage;
    workspace->comparing_share = (int)(1000 * share);
  }
  return !oxl_is_told_to_stop(context);
}

static oxl_status read_backends(job *j) {
  const oxl_request *call = j->call;
  const char *names[2];
  OXL_TRY(oxl_name_sides(j->given[BACKENDS], j->given[BACKEND], j->given[AGAINST], call->scratch,
                         names, call->err));
  for (int side = 0; side < 2; side++) {
    oxl_backend_options *options = &j->backends[side];
    OXL_TRY(oxl_backend_parse(names[side], call->scratch, options, call->err));
    /* These name code to be run, or files for a provider to write. */
    bool names_files = options->library || options->compiler ||
                       (options->provider && strchr(options->provider, ':'));
    if (names_files) OXL_TRY(oxl_check_files_allowed(call));
    if (!j->given[BACKENDS] && !j->given[BACKEND]) OXL_TRY(oxl_current_backend(call, options));
    options->runs_once = true;
    options->should_stop = oxl_is_told_to_stop;
    options->stop_context = call->workspace;
  }
  if (!file_of(j) && !j->given[BACKENDS]) j->backends[0].opt_level = OXL_OPT_NONE;
  return OXL_OK;
}

static oxl_status prefer_saved_inputs(job *j) {
  oxl_data_set chosen = j->inputs;
  j->inputs = (oxl_data_set){0};
  const oxl_model *model = j->call->workspace->model;
  oxl_status status = oxl_take_saved_inputs(model, &j->saved, &j->inputs, j->call->err);
  if (status == OXL_OK) status = oxl_take_saved_inputs(model, &chosen, &j->inputs, j->call->err);
  oxl_data_set_free(&chosen);
  return status;
}

/* From here on the workspace is only read, and other commands may go on. */
static oxl_status open_sides(job *j) {
  const oxl_request *call = j->call;
  oxl_compare_options *sides = &j->options.sides;
  const oxl_model *model = call->workspace->model;
  const char *path = file_of(j);
  oxl_bytes contents = j->uploaded ? call->attachment : (oxl_bytes){0};
  if (j->uploaded && (!path || !contents.size))
    return oxl_fail(call->err, OXL_BAD_USAGE, "--upload needs a file, and its name");
  sides->models[0] = sides->models[1] = model;
  sides->inputs = &j->inputs;
  j->open = j->given[OTHER] ? OXL_REFERENCE : OXL_CANDIDATE;
  if (j->given[AGAINST]) {
    OXL_TRY(oxl_load_saved_values(model, path, contents, NULL, &j->saved, call->err));
    OXL_TRY(prefer_saved_inputs(j));
    sides->saved = &j->saved;
    sides->models[0] = NULL;
  } else if (path) {
    OXL_TRY(j->uploaded ? oxl_parse_model(contents, NULL, NULL, &j->second, call->err)
                        : oxl_load_model(path, NULL, &j->second, call->err));
    sides->models[!j->open] = j->second;
    oxl_data_set ours = j->inputs;
    oxl_status status =
        j->open ? oxl_carry_inputs(model, j->second, &ours, &j->inputs, call->err) : OXL_OK;
    if (j->open) oxl_data_set_free(&ours);
    OXL_TRY(status);
  }
  for (int side = sides->saved != NULL; side < 2; side++)
    OXL_TRY(oxl_backend_open(&j->backends[side], &sides->backends[side], call->err));
  sides->progress = note_progress;
  sides->context = call->workspace;
  return OXL_OK;
}

static oxl_status compare(job *j) {
  static const char *const titles[] = {"the reference", "the candidate"};
  oxl_comparison result;
  oxl_text text = {0};
  oxl_status status = oxl_compare(&j->options.sides, &result, j->call->err);
  if (status == OXL_OK) {
    oxl_reply_merge(j->call->reply, oxl_comparison_json(&result, j->open));
    oxl_describe_comparison(&result, titles, &text);
    for (size_t at = 0; !text.failed && at < text.size; at += strlen(text.data + at) + 1)
      oxl_say(j->call, "%s", text.data + at);
    for (size_t i = 0; i < result.notes.count; i++)
      oxl_say(j->call, "Note: %s", result.notes.items[i]);
  }
  oxl_text_free(&text);
  oxl_comparison_free(&result);
  return status;
}

static oxl_status reduce(job *j) {
  const char *folder = j->given[FOLDER];
  oxl_error *err = j->call->err;
  if (folder) OXL_TRY(oxl_check_case_folder(&j->options, folder, err));
  oxl_reduction result;
  oxl_status status = oxl_reduce_model(&j->options, &result, err);
  if (status == OXL_OK && folder) status = oxl_reduction_save(&result, folder, err);
  if (status == OXL_OK) {
    oxl_reply_merge(j->call->reply, oxl_reduction_json(&result));
    oxl_reply_set(j->call->reply, "saved", oxl_json_string(folder));
    oxl_say(j->call, "Reduced %lld nodes to %lld: %s", (long long)result.nodes_before,
            (long long)result.nodes_after, oxl_text_string(&result.what));
    if (folder) oxl_say(j->call, "Saved the case in %s", folder);
  }
  oxl_reduction_free(&result);
  return status;
}

static oxl_status check_paths(const job *j) {
  const char *folder = j->given[FOLDER];
  if (file_of(j) && !j->uploaded) OXL_TRY(oxl_check_path(j->call, file_of(j), OXL_TO_READ));
  if (!folder || j->call->workspace->files_allowed) return OXL_OK;
  /* A page may make a new folder wherever it may make a new model. */
  struct stat there;
  if (!lstat(folder, &there))
    return oxl_fail(j->call->err, OXL_BAD_USAGE, "'%.400s' is there already; choose another name",
                    folder);
  oxl_text beside = {0};
  oxl_text_printf(&beside, "%s.onnx", folder);
  oxl_status status = oxl_check_path(j->call, oxl_text_string(&beside), OXL_TO_WRITE);
  oxl_text_free(&beside);
  return status;
}

static oxl_status work(job *j, oxl_status (*run)(job *)) {
  oxl_request *call = j->call;
  oxl_workspace *workspace = call->workspace;
  OXL_TRY(read_words(j, run == reduce));
  if (workspace->running) return oxl_fail(call->err, OXL_BAD_USAGE, "the model is running already");
  OXL_TRY(read_backends(j));
  OXL_TRY(check_paths(j));
  OXL_TRY(oxl_feeds_gather(call, &j->inputs));
  note_progress(workspace, "Loading", 0);
  oxl_begin_long_work(workspace);
  oxl_status status = open_sides(j);
  if (status == OXL_OK) status = run(j);
  oxl_end_long_work(workspace);
  workspace->comparing_stage = NULL;
  return status;
}

static oxl_status start(oxl_request *call, oxl_status (*run)(job *)) {
  job j = {call};
  oxl_status status = work(&j, run);
  for (int side = 0; side < 2; side++) oxl_backend_close(j.options.sides.backends[side]);
  oxl_model_free(j.second);
  oxl_data_set_free(&j.inputs);
  oxl_data_set_free(&j.saved);
  return status;
}

oxl_status oxl_command_compare(oxl_request *call) { return start(call, compare); }
oxl_status oxl_command_reduce(oxl_request *call) { return start(call, reduce); }

oxl_status oxl_command_comparing(oxl_request *call) {
  const char *stage = call->workspace->comparing_stage;
  oxl_reply_merge(call->reply, json_pack("{so sf}", "stage", oxl_json_string(stage), "share",
                                         stage ? call->workspace->comparing_share / 1000.0 : 0));
  return OXL_OK;
}
