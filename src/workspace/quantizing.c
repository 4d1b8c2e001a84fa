#include "workspace/quantizing.h"

#include "tools/quantize.h"

enum { LAYERS_SAID = 10 };

static const struct {
  const char *name, *value;
} options[] = {
#define X(id, name, value, help) {name, value},
    OXL_QUANTIZE_OPTIONS(X)
#undef X
};

/* As on the command line. Gives the place of the option's value, and whether it takes one. */
static oxl_status find_option(const oxl_request *call, const char *name, oxl_quantize_request *r,
                              const char ***place, bool *has_value) {
  for (size_t i = 0; i < OXL_COUNT(options); i++) {
    *place = &r->given[i];
    *has_value = options[i].value;
    if (!strcmp(name, options[i].name)) return OXL_OK;
  }
  oxl_option option;
  if (oxl_option_find(name, &option, call->err) != OXL_OK)
    return oxl_fail(call->err, OXL_BAD_USAGE,
                    "there is no option '%.80s'; 'onnxlab quantize --help' lists them", name);
  *place = &r->reader.options->given[option];
  *has_value = true;
  return OXL_OK;
}

static oxl_status read_request(const oxl_request *call, oxl_quantize_request *r) {
  const char **kept = OXL_NEW(call->scratch, const char *, call->argument_count + 1), **place;
  r->kept = kept;
  r->reader.options = OXL_NEW(call->scratch, oxl_read_options, 1);
  if (!kept || !r->reader.options) return oxl_no_memory(call->err);
  for (size_t i = 0; i < call->argument_count; i++) {
    const char *word = call->arguments[i].text, *sign = word + strcspn(word, "=");
    const char *name = oxl_arena_string(call->scratch, word, (size_t)(sign - word));
    bool has_value;
    if (!name) return oxl_no_memory(call->err);
    OXL_TRY(find_option(call, name, r, &place, &has_value));
    if (has_value ? !*sign && ++i == call->argument_count : *sign)
      return oxl_fail(call->err, OXL_BAD_USAGE, "%s %s value", name,
                      has_value ? "needs a" : "takes no");
    *place = !has_value ? "" : *sign ? sign + 1 : call->arguments[i].text;
    if (place == &r->given[OXL_QUANTIZE_KEEP]) kept[r->kept_count++] = *place;
  }
  return OXL_OK;
}

static oxl_status check_paths(const oxl_request *call, const oxl_quantize_request *r) {
  static const oxl_quantize_option read[] = {OXL_QUANTIZE_CALIBRATE, OXL_QUANTIZE_EVALUATE,
                                             OXL_QUANTIZE_LABELS};
  for (size_t i = r->contents.size > 0; i < OXL_COUNT(read); i++)
    if (r->given[read[i]]) OXL_TRY(oxl_check_path(call, r->given[read[i]], OXL_TO_READ));
  const char *saved = r->given[OXL_QUANTIZE_SAVE_PROFILE];
  return saved ? oxl_check_path(call, saved, OXL_TO_WRITE) : OXL_OK;
}

static void note_reading(void *call, const char *file_name, const char *note) {
  oxl_say(call, "Note: '%s': %s", file_name, note);
}

static bool note_progress(void *context, const char *stage, int64_t done, int64_t total) {
  oxl_workspace *workspace = context;
  workspace->quantizing.stage = stage;
  workspace->quantizing.done = done;
  workspace->quantizing.total = total;
  return !oxl_is_told_to_stop(workspace);
}

/* Without the workspace's turn, so that others can look at the model, ask how far it is, or stop
 * it. */
static oxl_status study(oxl_workspace *workspace, oxl_quantizer *quantizer) {
  note_progress(workspace, "Starting", 0, 0);
  oxl_begin_long_work(workspace);
  oxl_status status = oxl_quantizer_study(quantizer);
  oxl_end_long_work(workspace);
  note_progress(workspace, NULL, 0, 0);
  return status;
}

static oxl_status tell(const oxl_request *call, const oxl_quantizer *quantizer) {
  json_t *lines = oxl_quantizer_lines(quantizer, LAYERS_SAID),
         *report = oxl_quantizer_report(quantizer);
  json_t *notes = json_object_get(report, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++)
    oxl_say(call, "Note: %s", json_string_value(json_array_get(notes, i)));
  for (size_t i = 0; i < json_array_size(lines); i++)
    oxl_say(call, "%s", json_string_value(json_array_get(lines, i)));
  oxl_reply_merge(call->reply, report);
  oxl_status status = lines ? OXL_OK : oxl_no_memory(call->err);
  json_decref(lines);
  return status;
}

static oxl_status work_on(oxl_request *call, oxl_model *model, oxl_quantizer **quantizer) {
  oxl_workspace *workspace = call->workspace;
  bool edits = model == workspace->model;
  oxl_quantize_request request = {.contents = call->attachment,
                                  .reader = {.note = note_reading, .context = call},
                                  .progress = note_progress,
                                  .context = workspace,
                                  .should_stop = oxl_is_told_to_stop,
                                  .confined = workspace->desk};
  OXL_TRY(read_request(call, &request));
  OXL_TRY(check_paths(call, &request));
  OXL_TRY(oxl_quantizer_begin(model, &request, quantizer, call->err));
  if (edits) OXL_TRY(oxl_catch_up(call));
  OXL_TRY(study(workspace, *quantizer));
  OXL_TRY(oxl_quantizer_apply(*quantizer));
  return tell(call, *quantizer);
}

oxl_status oxl_command_quantize(oxl_request *call) {
  oxl_quantizer *quantizer = NULL;
  call->keeps_shapes = true;
  oxl_status status = work_on(call, call->workspace->model, &quantizer);
  oxl_quantizer_free(quantizer);
  return status;
}

oxl_status oxl_command_damage(oxl_request *call) {
  if (call->workspace->running)
    return oxl_fail(call->err, OXL_BAD_USAGE, "the model is running already");
  oxl_model *clone;
  oxl_quantizer *quantizer = NULL;
  OXL_TRY(oxl_model_clone(call->workspace->model, &clone, call->err));
  oxl_status status = work_on(call, clone, &quantizer);
  oxl_quantizer_free(quantizer);
  oxl_model_free(clone);
  json_t *layers = json_object_get(call->reply->fields, "layers");
  for (size_t i = 0; i < json_array_size(layers); i++)
    json_object_del(json_array_get(layers, i), "id");
  return status;
}

oxl_status oxl_command_quantize_progress(oxl_request *call) {
  const oxl_workspace *workspace = call->workspace;
  oxl_reply_merge(call->reply, json_pack("{ss? sI sI}", "stage", workspace->quantizing.stage,
                                         "done", (json_int_t)workspace->quantizing.done, "total",
                                         (json_int_t)workspace->quantizing.total));
  return OXL_OK;
}
