/* The `optimize` and `passes` commands. */
#include <inttypes.h>

#include "tools/optimize.h"
#include "workspace/state.h"

static oxl_status read_options(const oxl_request *call, oxl_optimize_options *options) {
  bool skipping = false;
  for (size_t i = 0; i < call->argument_count; i++) {
    const char *word = call->arguments[i].text;
    if (!strcmp(word, "no-check"))
      options->unchecked = true;
    else if (!strcmp(word, "freeze-defaults"))
      options->freeze_defaults = true;
    else if (!strcmp(word, "skip") && i + 1 < call->argument_count)
      skipping = true;
    else if (skipping)
      OXL_TRY(oxl_skip_passes(word, &options->skipped, call->err));
    else
      return oxl_fail(call->err, OXL_BAD_USAGE,
                      "usage: optimize [no-check] [freeze-defaults] [skip PASS...]");
  }
  return OXL_OK;
}

static oxl_status tell(const oxl_request *call, const oxl_optimize_report *report) {
  oxl_text check = {0};
  oxl_status status = OXL_OK;
  oxl_describe_check(report, &check);
  if (report->trial.verdict == OXL_DIFFERENT) {
    status = oxl_fail(call->err, OXL_BAD_MODEL, "nothing was changed. %s", oxl_text_string(&check));
  } else {
    if (report->changed)
      oxl_say(call, "Optimized: %" PRId64 " nodes became %" PRId64, report->nodes[OXL_BEFORE],
              report->nodes[OXL_AFTER]);
    oxl_say(call, "%s", oxl_text_string(&check));
    oxl_reply_merge(call->reply, oxl_optimize_json(report));
  }
  oxl_text_free(&check);
  return status;
}

oxl_status oxl_command_optimize(oxl_request *call) {
  oxl_data_set inputs = {0};
  oxl_optimize_options options = {.inputs = &inputs};
  oxl_optimize_report report;
  OXL_TRY(read_options(call, &options));
  /* If an input cannot be made up, the check finds that too, and says so. */
  if (!options.unchecked && oxl_feeds_gather(call, &inputs) != OXL_OK) oxl_data_set_free(&inputs);
  call->keeps_shapes = true;
  oxl_status status = oxl_optimize(call->workspace->model, &options, &report, call->err);
  if (status == OXL_OK) status = tell(call, &report);
  oxl_optimize_report_free(&report);
  oxl_data_set_free(&inputs);
  return status;
}

oxl_status oxl_command_passes(oxl_request *call) {
  for (int i = 0; i < OXL_PASS_COUNT; i++)
    oxl_say(call, "%-17s %s", oxl_passes[i].name, oxl_passes[i].summary);
  return OXL_OK;
}
