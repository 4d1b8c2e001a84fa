#include <math.h>

#include "apps/cli/sides.h"
#include "apps/cli/terminal.h"

enum { ROWS_BEFORE = 3, ROWS_AFTER = 3, MOST_FAULTS_SHOWN = 10, MOST_OUTPUTS_SHOWN = 10 };
enum { NAME_WIDTH = 36, OPERATOR_WIDTH = 18 };

static const cli_option all = {"--all", NULL, "List every value, not only those near a fault"};

static oxl_label error_label(const oxl_value_error *error) {
  oxl_label label;
  if (error->measured && isfinite(error->relative))
    snprintf(label.text, sizeof label.text, error->relative > 0 ? "%.1e" : "%.0f", error->relative);
  else
    snprintf(label.text, sizeof label.text, "%s",
             !error->measured    ? "-"
             : error->unlike     ? "shape"
             : error->not_finite ? "NaN or inf"
                                 : "text");
  return label;
}

/* A long name keeps its end, which is where names differ. */
static void add_cell(oxl_text *line, const char *text, size_t width) {
  size_t shown = cli_escape_within(line, oxl_bytes_of(text), width, true);
  oxl_text_printf(line, "%*s", (int)(shown < width ? width - shown : 0) + 2, "");
}

static void print_cells(bool marked, const char *node, const char *op_type, const char *accumulated,
                        const char *own, const char *verdict) {
  oxl_text line = {0};
  add_cell(&line, node, NAME_WIDTH);
  add_cell(&line, op_type, OPERATOR_WIDTH);
  printf("%c %s%11s %11s%s%s\n", marked ? '>' : ' ', oxl_text_string(&line), accumulated, own,
         *verdict ? "  " : "", verdict);
  oxl_text_free(&line);
}

static void print_rows(const oxl_comparison *result, bool every) {
  const oxl_compared *rows = result->rows.items, *first = result->fault ? result->fault->row : NULL;
  size_t faults = 0, outputs = 0, next = 0;
  print_cells(false, "Node", "Operator", "Accumulated", "Own", "");
  for (size_t i = 0; i < result->rows.count; i++) {
    const oxl_compared *row = &rows[i];
    bool shown = every || (first && row - first >= -ROWS_BEFORE && row - first <= ROWS_AFTER);
    shown |= row->verdict == OXL_ROW_FAULT && faults++ < MOST_FAULTS_SHOWN;
    shown |= row->is_output && outputs++ < MOST_OUTPUTS_SHOWN;
    if (!shown) continue;
    if (i > next) printf("  ...\n");
    next = i + 1;
    const oxl_node *node = row == first ? result->fault->node : row->values[1]->producer;
    bool by_value = !node || node->output_count > 1;
    print_cells(row == first, by_value ? row->values[1]->name : oxl_node_handle(node),
                node ? node->op_type : "", error_label(&row->accumulated).text,
                error_label(&row->own).text,
                row->verdict != OXL_ROW_AGREES ? oxl_row_verdict_name(row->verdict)
                : row->is_output               ? "output"
                                               : "");
  }
  if (next < result->rows.count) printf("  ...\n");
  if (faults > 1) printf("  %zu of %zu values are at fault.\n", faults, result->rows.count);
  printf("\n");
}

static oxl_status show(const cli_call *call, const cli_sides *sides, const oxl_comparison *result,
                       oxl_error *err) {
  for (size_t i = 0; i < result->notes.count; i++) cli_report("note", result->notes.items[i]);
  if (cli_has(call, &cli_json)) return cli_print_json(oxl_comparison_json(result, -1), 6, err);
  cli_line("Reference: %s", sides->titles[0]);
  cli_line("Candidate: %s", sides->titles[1]);
  printf("\n");
  if (result->fault || cli_has(call, &all)) print_rows(result, cli_has(call, &all));
  oxl_text text = {0};
  oxl_describe_comparison(result, sides->titles, &text);
  for (size_t at = 0; !text.failed && at < text.size; at += strlen(text.data + at) + 1)
    cli_line("%s", text.data + at);
  bool failed = text.failed;
  oxl_text_free(&text);
  return failed ? oxl_no_memory(err) : OXL_OK;
}

static oxl_status compare(cli_call *call, oxl_error *err) {
  cli_sides sides = {0};
  oxl_comparison result = {0};
  oxl_status status =
      cli_sides_open(&sides, call, call->operands.count > 1 ? call->operands.items[1] : NULL, err);
  if (status == OXL_OK) status = oxl_compare(&sides.options, &result, err);
  cli_sides_end_progress();
  if (status == OXL_OK) status = show(call, &sides, &result, err);
  call->exit_status = result.fault ? CLI_DIFFERENT : CLI_DONE;
  oxl_comparison_free(&result);
  cli_sides_free(&sides);
  return status;
}

const cli_command cli_compare = {
    .name = "compare",
    .operands = "MODEL [OTHER]",
    .summary = "Find the first node at which two runs part",
    .details =
        "It compares two back ends, two models, or a model with saved values. Given none of\n"
        "these, it compares the optimized run with the unoptimized one. Each value gets its\n"
        "accumulated error, and its node's own error when fed the reference's inputs. Rounding\n"
        "passes, and NaN against a number never does. The exit status is 1 if they differ.",
    .example =
        "onnxlab compare examples/digits/model.onnx\n"
        "onnxlab compare model.onnx --backends native,ort\n"
        "onnxlab compare original.onnx optimized.onnx\n"
        "onnxlab compare model.onnx --inputs inputs.json --against outputs.json",
    .options = CLI_OPTIONS(&all, CLI_SIDE_OPTIONS),
    .run = compare};
