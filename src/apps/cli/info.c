/* The text is a view of the JSON summary, so the two cannot disagree. */
#include <stdlib.h>
#include <string.h>

#include "apps/cli/command.h"
#include "apps/cli/loading.h"
#include "apps/cli/summary.h"
#include "apps/cli/terminal.h"
#include "base/utf8.h"

enum { MOST_LISTED = 20, WIDEST_COLUMN = 40, LONGEST_TEXT = 200, LINE_WIDTH = 96 };
enum { LONGEST_PERIOD = 6, FEWEST_FOLDED = 4 };
#define DIGITS "0123456789"

static const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static int64_t number_at(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

/* A long text, such as a list of labels, is cut short. */
static void print_text(const char *before, const char *between, const char *text) {
  oxl_bytes rest = oxl_bytes_of(text);
  for (int i = 0; i < LONGEST_TEXT && rest.size; i++) oxl_utf8_next(&rest);
  cli_line("  %s%s%.*s%s", before, between, (int)((const char *)rest.data - text), text,
           rest.size ? "..." : "");
}

static void print_rest(size_t count) {
  if (count > MOST_LISTED)
    cli_line("  and %s more (--json lists all)",
             cli_count_label((int64_t)count - MOST_LISTED).text);
}

static int name_width(const json_t *value) {
  oxl_text escaped = {0};
  const char *name = text_at(value, "name");
  size_t width = cli_escape(&escaped, oxl_bytes_of(name));
  oxl_text_free(&escaped);
  return (int)oxl_min((int64_t)width, WIDEST_COLUMN);
}

/* Whether the two differ only in the first number of their names, which is 1 more in `b`. */
static bool is_next(const json_t *a, const json_t *b) {
  const char *first = text_at(a, "name"), *second = text_at(b, "name");
  size_t at = strcspn(first, DIGITS), digits = strspn(first + at, DIGITS);
  if (!digits || digits > 6 || (first[at] == '0' && digits > 1)) return false;
  oxl_label wanted;
  int size = snprintf(wanted.text, sizeof wanted.text, "%.*s%ld%s", (int)at, first,
                      strtol(first + at, NULL, 10) + 1, first + at + digits);
  return (size_t)size < sizeof wanted.text && !strcmp(wanted.text, second) &&
         !strcmp(text_at(a, "type"), text_at(b, "type"));
}

/* How many items from `first` on repeat the first `period` of them, with rising numbers. */
static size_t count_repeating(const json_t *values, size_t first, size_t period) {
  size_t end = first + period;
  while (end < json_array_size(values) &&
         is_next(json_array_get(values, end - period), json_array_get(values, end)))
    end++;
  return (end - first) / period * period;
}

/* The caches of a decoder's layers become a line for each kind, as in past.{0..31}.key. */
static json_t *fold_numbered(const json_t *values) {
  json_t *rows = json_array();
  for (size_t i = 0; i < json_array_size(values);) {
    size_t period = 1;
    while (period <= LONGEST_PERIOD && count_repeating(values, i, period) < FEWEST_FOLDED * period)
      period++;
    if (period > LONGEST_PERIOD) {
      oxl_json_append(&rows, json_incref(json_array_get(values, i++)));
      continue;
    }
    size_t count = count_repeating(values, i, period);
    for (size_t k = i; k < i + period; k++) {
      const json_t *value = json_array_get(values, k);
      const char *name = text_at(value, "name");
      char *rest;
      int at = (int)strcspn(name, DIGITS);
      long number = strtol(name + at, &rest, 10);
      json_t *folded = json_sprintf("%.*s{%ld..%ld}%s", at, name, number,
                                    number + (long)(count / period) - 1, rest);
      oxl_json_append(&rows, json_pack("{soss}", "name", folded, "type", text_at(value, "type")));
    }
    i += count;
  }
  return rows;
}

static void print_values(const char *heading, const json_t *all) {
  json_t *folded = json_array_size(all) > MOST_LISTED ? fold_numbered(all) : NULL;
  const json_t *values = folded ? folded : all;
  size_t count = json_array_size(values);
  int column = 0;
  for (size_t i = 0; i < count; i++)
    column = (int)oxl_max(column, name_width(json_array_get(values, i)));
  printf("\n%s\n%s", heading, count ? "" : "  none\n");
  for (size_t i = 0; i < count; i++) {
    const json_t *value = json_array_get(values, i);
    cli_line("  %s%*s  %s", text_at(value, "name"), column - name_width(value), "",
             text_at(value, "type"));
  }
  json_decref(folded);
}

static void print_strings(const char *heading, const json_t *strings) {
  size_t count = json_array_size(strings);
  if (count) printf("\n%s\n", heading);
  for (size_t i = 0; i < count && i < MOST_LISTED; i++)
    cli_line("  %s", json_string_value(json_array_get(strings, i)));
  print_rest(count);
}

static void print_origin(const char *path, const json_t *summary) {
  cli_line("%s", path);
  if (*text_at(summary, "doc")) print_text("", "", text_at(summary, "doc"));
  oxl_text line = {0};
  oxl_text_printf(&line, "ONNX IR version %lld", (long long)number_at(summary, "ir_version"));
  const char *domain, *version_of_producer = text_at(summary, "producer_version");
  json_t *version;
  json_object_foreach(json_object_get(summary, "opsets"), domain, version) {
    oxl_text_printf(&line, ", %s opset %lld", domain, (long long)json_integer_value(version));
  }
  if (*text_at(summary, "producer"))
    oxl_text_printf(&line, "; made by %s%s%s", text_at(summary, "producer"),
                    *version_of_producer ? " " : "", version_of_producer);
  cli_line("  %s", oxl_text_string(&line));
  oxl_text_free(&line);
}

static void print_contents(const json_t *summary) {
  int64_t nodes = number_at(summary, "nodes");
  printf("\nOperators (%s node%s)\n", cli_count_label(nodes).text, oxl_plural(nodes));
  oxl_text line = {0};
  const char *name;
  json_t *count;
  json_object_foreach(json_object_get(summary, "operators"), name, count) {
    if (line.size && line.size + strlen(name) + 12 > LINE_WIDTH) {
      cli_line("  %s,", line.data);
      line.size = 0;
    }
    oxl_text_printf(&line, "%s%s %s", line.size ? ", " : "",
                    cli_count_label(json_integer_value(count)).text, name);
  }
  cli_line("  %s", line.size ? line.data : "none");
  oxl_text_free(&line);

  const json_t *weights = json_object_get(summary, "weights");
  int64_t tensors = number_at(weights, "tensors"), elements = number_at(weights, "elements");
  printf("\nWeights\n  %s value%s in %s tensor%s, %s\n", cli_count_label(elements).text,
         oxl_plural(elements), cli_count_label(tensors).text, oxl_plural(tensors),
         cli_size_label(number_at(weights, "bytes")).text);
}

static void print_metadata(json_t *metadata) {
  if (json_object_size(metadata)) printf("\nMetadata\n");
  const char *key;
  json_t *value;
  size_t count = 0;
  json_object_foreach(metadata, key, value) {
    if (count++ < MOST_LISTED) print_text(key, ": ", json_string_value(value));
  }
  print_rest(count);
}

static void print_problems(const json_t *problems) {
  size_t count = json_array_size(problems);
  if (count) printf("\nProblems\n");
  for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
    const json_t *entry = json_array_get(problems, i);
    cli_line("  %s: %s", text_at(entry, "where"), text_at(entry, "problem"));
  }
  print_rest(count);
}

static void print_summary(const char *path, const json_t *summary) {
  print_origin(path, summary);
  print_values("Inputs", json_object_get(summary, "inputs"));
  size_t defaults = json_array_size(json_object_get(summary, "inputs_with_defaults"));
  if (defaults) printf("  (and %zu with a stored default, which need not be given)\n", defaults);
  print_values("Outputs", json_object_get(summary, "outputs"));
  print_contents(summary);
  print_strings("Functions", json_object_get(summary, "functions"));
  print_metadata(json_object_get(summary, "metadata"));
  print_strings("Warnings", json_object_get(summary, "warnings"));
  print_problems(json_object_get(summary, "problems"));
  print_strings("Operators that onnxlab cannot run", json_object_get(summary, "unsupported"));
}

static oxl_status info(cli_call *call, oxl_error *err) {
  const char *path = call->operands.items[0];
  oxl_model *model;
  OXL_TRY(cli_load_model(path, &model, err));
  json_t *summary;
  oxl_status status = cli_summarize(model, &summary, err);
  oxl_model_free(model);
  if (status != OXL_OK) return oxl_context(err, status, "'%s'", path);
  if (cli_has(call, &cli_json)) return cli_print_json(summary, 0, err);
  print_summary(path, summary);
  json_decref(summary);
  return OXL_OK;
}

const cli_command cli_info = {
    .name = "info",
    .operands = "MODEL",
    .summary = "Describe a model: its inputs, outputs, operators and weights",
    .details =
        "float32[batch,3,224,224] is an array of 32-bit floats with four axes. A name or '?'\n"
        "stands for a size that is known only when the model runs.",
    .example = "onnxlab info examples/digits/model.onnx",
    .options = CLI_OPTIONS(&cli_json),
    .run = info};
