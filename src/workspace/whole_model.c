/* The commands that change a whole model. */
#include "tools/convert.h"
#include "workspace/state.h"

static oxl_status tell(oxl_request *call, oxl_conversion_report *report, oxl_status status) {
  for (size_t i = 0; i < report->done.count; i++) oxl_say(call, "%s", report->done.items[i]);
  for (size_t i = 0; i < report->notes.count; i++)
    oxl_say(call, "Note: %s", report->notes.items[i]);
  json_t *obstacles = report->obstacles.count ? json_array() : NULL;
  for (size_t i = 0; i < report->obstacles.count; i++)
    json_array_append_new(obstacles, oxl_json_string(report->obstacles.items[i]));
  if (obstacles) oxl_reply_set(call->reply, "obstacles", obstacles);
  oxl_conversion_report_free(report);
  return status;
}

static const char **texts_of(const oxl_request *call) {
  const char **texts = OXL_NEW(call->scratch, const char *, call->argument_count + 1);
  for (size_t i = 0; texts && i < call->argument_count; i++) texts[i] = call->arguments[i].text;
  return texts;
}

oxl_status oxl_command_dimension(oxl_request *call) {
  const char **texts = texts_of(call);
  if (!texts) return oxl_no_memory(call->err);
  size_t last = call->argument_count - 1;
  oxl_conversion_report report = {0};
  return tell(
      call, &report,
      oxl_set_dimension(call->workspace->model, texts, last, texts[last], &report, call->err));
}

oxl_status oxl_command_float16(oxl_request *call) {
  const char **texts = texts_of(call);
  if (!texts) return oxl_no_memory(call->err);
  bool all = *texts && !strcmp(*texts, "all");
  bool unchecked = texts[all] && !strcmp(texts[all], "no-check");
  size_t at = (size_t)all + unchecked;
  if (texts[at] && (strcmp(texts[at], "keep") != 0 || !texts[++at]))
    return oxl_fail(call->err, OXL_BAD_USAGE,
                    "write it as: float16 [all] [no-check] [keep NAME...]");
  call->keeps_shapes = true;
  oxl_float16_options options = {texts + at, call->argument_count - at, all, unchecked};
  oxl_conversion_report report = {0};
  return tell(call, &report,
              oxl_convert_to_float16(call->workspace->model, options, &report, call->err));
}

oxl_status oxl_command_opset(oxl_request *call) {
  int64_t opset;
  OXL_TRY(oxl_word_integer(call->arguments, "the opset", 1, INT32_MAX, &opset, call->err));
  call->keeps_shapes = true;
  oxl_conversion_report report = {0};
  return tell(call, &report, oxl_convert_opset(call->workspace->model, opset, &report, call->err));
}

oxl_status oxl_command_storage(oxl_request *call) {
  return oxl_set_storage(call->workspace->model, call->arguments[0].text, call->err);
}
