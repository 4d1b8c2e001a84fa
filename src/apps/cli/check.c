#include "tools/check.h"

#include "apps/cli/command.h"
#include "apps/cli/loading.h"
#include "apps/cli/terminal.h"

static oxl_text place_of(const oxl_finding *finding) {
  oxl_text place = {0};
  oxl_describe_finding(&place, finding);
  return place;
}

static json_t *findings_json(const oxl_findings *findings) {
  json_t *list = json_array();
  for (size_t i = 0; i < findings->count; i++) {
    const oxl_finding *finding = &findings->items[i];
    const oxl_node *node = finding->node;
    const oxl_graph *graph = finding->graph;
    const oxl_function *function = graph ? oxl_function_around(graph) : NULL;
    oxl_text place = place_of(finding);
    oxl_json_append(
        &list, json_pack("{so so so so so so}", "node", oxl_json_string(node ? node->name : NULL),
                         "operator", oxl_json_string(node ? node->op_type : NULL), "subgraph",
                         oxl_json_string(graph && graph->owner ? graph->name : NULL), "function",
                         oxl_json_string(function ? function->name : NULL), "where",
                         place.failed ? NULL : oxl_json_string(place.data), "problem",
                         oxl_json_string(finding->text)));
    oxl_text_free(&place);
  }
  return list;
}

static void print_findings(const char *heading, const oxl_findings *findings) {
  if (findings->count) printf("%s\n", heading);
  for (size_t i = 0; i < findings->count; i++) {
    oxl_text place = place_of(&findings->items[i]);
    cli_line("  %s%s%s", oxl_text_string(&place), place.size ? ": " : "", findings->items[i].text);
    oxl_text_free(&place);
  }
  if (findings->count) printf("\n");
}

static oxl_status show(const cli_call *call, const oxl_check_report *report, oxl_error *err) {
  int64_t faults = (int64_t)report->faults.count;
  if (cli_has(call, &cli_json))
    return cli_print_json(
        json_pack("{sb so so}", "sound", !faults, "faults", findings_json(&report->faults), "notes",
                  findings_json(&report->notes)),
        0, err);
  print_findings("Faults", &report->faults);
  print_findings("Notes", &report->notes);
  cli_line("%s has %s fault%s", call->operands.items[0],
           faults ? cli_count_label(faults).text : "no", oxl_plural(faults));
  return OXL_OK;
}

static oxl_status check(cli_call *call, oxl_error *err) {
  oxl_check_report report;
  oxl_status status = oxl_check_file(call->operands.items[0], cli_load_options(), &report, err);
  if (status == OXL_OK) status = show(call, &report, err);
  call->exit_status = report.faults.count ? CLI_DIFFERENT : CLI_DONE;
  oxl_check_report_free(&report);
  return status;
}

const cli_command cli_check = {
    .name = "check",
    .operands = "MODEL",
    .summary = "List every fault of a model against the ONNX specification",
    .details =
        "The exit status is 0 for a sound model, 1 for one with faults, and 2 for a file that\n"
        "cannot be read. Notes, as on an operator of a custom domain, are no faults. Some\n"
        "faults, such as nodes out of order, do not stop onnxlab from running the model.",
    .example = "onnxlab check examples/digits/model.onnx",
    .options = CLI_OPTIONS(&cli_json),
    .run = check};
