#include <stdlib.h>
#include <string.h>

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "emit/bundle.h"

enum { MOST_ROWS = 8 };

static const cli_option output = {"--output", "DIR", "The folder to write the bundle to", "-o"};
static const cli_option name = {"--name", "N",
                                "The prefix of its files and symbols (default: the model's name)"};
static const cli_option target = {"--target", "T", "What it is for (default: host)"};
static const cli_option list_targets = {"--list-targets", NULL, "List the targets, and do no more"};
static const cli_option weights = {
    "--weights", "embedded|file",
    "Link the weights in (the default), or leave them to be loaded or mapped"};
static const cli_option bound = {"--bound", "[NAME=]N",
                                 "The most results, iterations or size that data may lead to", NULL,
                                 true};

static oxl_status print_targets(const cli_call *call, oxl_error *err) {
  const oxl_bundle_target *host, *each;
  OXL_TRY(oxl_find_bundle_target(NULL, &host, err));
  json_t *list = cli_has(call, &cli_json) ? json_array() : NULL;
  for (size_t i = 0; (each = oxl_bundle_target_at(i)); i++) {
    if (cli_has(call, &cli_json))
      oxl_json_append(&list, json_pack("{ss ss sb}", "name", each->name, "summary", each->summary,
                                       "host", each == host));
    else
      cli_line("%-12s %s%s", each->name, each->summary, each == host ? " (host)" : "");
  }
  return cli_has(call, &cli_json) ? cli_print_json(list, 0, err) : OXL_OK;
}

static oxl_status read_bounds(const cli_call *call, oxl_arena *arena, oxl_bundle_options *options,
                              oxl_error *err) {
  oxl_bound *bounds = OXL_NEW(arena, oxl_bound, call->given.count);
  if (!bounds) return oxl_no_memory(err);
  options->bounds = bounds;
  for (size_t i = 0; i < call->given.count; i++) {
    if (call->given.items[i].option != &bound) continue;
    const char *text = call->given.items[i].value, *sign = strrchr(text, '='),
               *number = sign ? sign + 1 : text;
    size_t digits = strspn(number, "0123456789");
    if (!digits || digits > 9 || number[digits])
      return oxl_fail(err, OXL_BAD_USAGE,
                      "--bound takes a whole number, as in 100 or boxes=100, not '%s'", text);
    oxl_bound *added = &bounds[options->bound_count++];
    *added = (oxl_bound){sign ? oxl_arena_string(arena, text, (size_t)(sign - text)) : NULL,
                         strtol(number, NULL, 10)};
    if (sign && !added->name) return oxl_no_memory(err);
  }
  return OXL_OK;
}

/* The file's name without its ending. */
static const char *name_from(const char *path, oxl_arena *arena) {
  size_t end = strlen(path);
  while (end && path[end - 1] == '/') end--;
  size_t start = end;
  while (start && path[start - 1] != '/') start--;
  size_t dot = end;
  while (dot > start && path[--dot] != '.') continue;
  return oxl_arena_string(arena, path + start, (dot > start ? dot : end) - start);
}

static oxl_status read_options(const cli_call *call, oxl_arena *arena, oxl_bundle_options *options,
                               oxl_error *err) {
  const char *where = cli_value(call, &weights);
  int64_t threads = 0;
  OXL_TRY(cli_integer(call, &cli_threads, 1, OXL_MAX_THREADS, &threads, err));
  if (where && strcmp(where, "embedded") != 0 && strcmp(where, "file") != 0)
    return oxl_fail(err, OXL_BAD_USAGE, "--weights can be embedded or file, not '%s'", where);
  *options =
      (oxl_bundle_options){.name = cli_has(call, &name) ? cli_value(call, &name)
                                                        : name_from(call->operands.items[0], arena),
                           .threads = (int)threads,
                           .unoptimized = cli_has(call, &cli_no_optimize),
                           .weights_in_file = where && *where == 'f'};
  if (!options->name) return oxl_no_memory(err);
  OXL_TRY(oxl_find_bundle_target(cli_value(call, &target), &options->target, err));
  return read_bounds(call, arena, options, err);
}

static size_t flash_bytes(const oxl_bundle *b) { return b->weight_bytes + b->plan_bytes; }
static size_t ram_bytes(const oxl_bundle *b) {
  return b->workspace_bytes + b->input_bytes + b->output_bytes;
}

static json_t *ports_json(const onnxlab_tensor *ports, size_t count) {
  json_t *list = json_array();
  for (const onnxlab_tensor *t = ports; t < ports + count; t++) {
    json_t *shape = json_array();
    for (int i = 0; i < t->shape.rank; i++) oxl_json_append(&shape, json_integer(t->shape.dims[i]));
    json_t *item =
        json_pack("{so ss so sb sI}", "name", oxl_json_string(t->name), "type", t->type_name,
                  "shape", shape, "varies", t->varies, "bytes", (json_int_t)t->bytes);
    if (t->scale != 0) {
      oxl_json_set(&item, "scale", oxl_json_number(t->scale));
      oxl_json_set(&item, "zero_point", json_integer(t->zero_point));
    }
    oxl_json_append(&list, item);
  }
  return list;
}

static json_t *strings_json(const char *const *strings, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) oxl_json_append(&list, oxl_json_string(strings[i]));
  return list;
}

static json_t *report_json(const oxl_bundle *b, const char *folder) {
  json_t *peak = json_array(), *sources = json_array();
  for (size_t i = 0; i < b->peak.count; i++)
    oxl_json_append(&peak, json_pack("{so sI}", "name", oxl_json_string(b->peak.items[i].name),
                                     "bytes", (json_int_t)b->peak.items[i].bytes));
  for (size_t i = 0; i < b->files.count; i++)
    if (b->files.items[i].is_library_source)
      oxl_json_append(&sources, oxl_json_string(b->files.items[i].path));
  json_t *all = json_pack("{so ss ss si so so}", "folder", oxl_json_string(folder), "name", b->name,
                          "target", b->target->name, "threads", b->threads, "inputs",
                          ports_json(b->inputs, b->input_count), "outputs",
                          ports_json(b->outputs, b->output_count));
  const struct {
    const char *key;
    size_t number;
  } numbers[] = {{"steps", b->step_count},           {"flash_bytes", flash_bytes(b)},
                 {"weight_bytes", b->weight_bytes},  {"plan_bytes", b->plan_bytes},
                 {"peak_ram_bytes", ram_bytes(b)},   {"workspace_bytes", b->workspace_bytes},
                 {"scratch_bytes", b->scratch_bytes}};
  for (size_t i = 0; i < OXL_COUNT(numbers); i++)
    oxl_json_set(&all, numbers[i].key, json_integer((json_int_t)numbers[i].number));
  oxl_json_set(&all, "peak_node", oxl_json_string(b->peak_node));
  oxl_json_set(&all, "peak_values", peak);
  oxl_json_set(&all, "kernels", strings_json(b->kernels.items, b->kernels.count));
  oxl_json_set(&all, "sources", sources);
  oxl_json_set(&all, "flags", json_sprintf("%s %s", oxl_bundle_flags, b->target->flags));
  oxl_json_set(&all, "exact", json_boolean(b->is_exact));
  oxl_json_set(&all, "notes", strings_json(b->notes.items, b->notes.count));
  return all;
}

static void print_ports(const char *side, const onnxlab_tensor *ports, size_t count) {
  for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
    const onnxlab_tensor *t = &ports[i];
    oxl_shape shape = {(int)t->shape.rank};
    oxl_label scale = {""};
    memcpy(shape.dims, t->shape.dims, sizeof shape.dims);
    if (t->scale != 0)
      snprintf(scale.text, sizeof scale.text, ", scale %g, zero point %d", (double)t->scale,
               (int)t->zero_point);
    cli_line("%-9s %s: %s%s%s%s", side, t->name, t->type_name, t->varies ? ", at most " : "",
             oxl_shape_label(&shape).text, scale.text);
  }
  if (count > MOST_ROWS) cli_line("%-9s and %zu more", "", count - MOST_ROWS);
}

static void print_size(const char *margin, const char *what, size_t bytes) {
  cli_line("%-9s %9s  %s", margin, cli_size_label((int64_t)bytes).text, what);
}

static void print_report(const oxl_bundle *b, const char *folder) {
  print_ports("Input", b->inputs, b->input_count);
  print_ports("Output", b->outputs, b->output_count);
  printf("\n");
  print_size("Flash", "weights and plan; 'make size' adds the kernels' code", flash_bytes(b));
  print_size("Peak RAM", "in all, for one thread", ram_bytes(b));
  print_size("", "inputs and outputs", b->input_bytes + b->output_bytes);
  print_size("", "scratch, for each thread", b->scratch_bytes);
  print_size("", "values in between", b->workspace_bytes - b->scratch_bytes);
  if (b->peak.count) printf("\n");
  if (b->peak.count) cli_line("The peak is at %s:", b->peak_node ? b->peak_node : "the end");
  for (size_t i = 0; i < b->peak.count && i < MOST_ROWS; i++)
    print_size("", b->peak.items[i].name ? b->peak.items[i].name : "(working space)",
               b->peak.items[i].bytes);
  if (b->peak.count > MOST_ROWS) cli_line("%-20s and %zu more", "", b->peak.count - MOST_ROWS);
  printf("\n");
  cli_line("Wrote the bundle %s for %s to %s: %s step%s, %zu kernel%s", b->name, b->target->name,
           folder, cli_count_label((int64_t)b->step_count).text, cli_plural((int64_t)b->step_count),
           b->kernels.count, cli_plural((int64_t)b->kernels.count));
  cli_line("In that folder, 'make' builds it and 'make check' tests it");
}

static oxl_status compile_file(cli_call *call, cli_runner *runner, oxl_arena *arena,
                               oxl_bundle *bundle, oxl_error *err) {
  const char *folder = cli_value(call, &output);
  oxl_bundle_options options;
  OXL_TRY(read_options(call, arena, &options, err));
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  options.inputs = runner->inputs.items;
  options.input_count = runner->inputs.count;
  options.made_up_count = runner->made_up_count;
  oxl_status status = oxl_bundle_create(runner->model, &options, bundle, err);
  if (status != OXL_OK) return oxl_context(err, status, "cannot compile '%s'", runner->path);
  OXL_TRY(oxl_bundle_save(bundle, folder, err));
  for (size_t i = 0; i < bundle->notes.count; i++) cli_report("note", bundle->notes.items[i]);
  if (cli_has(call, &cli_json)) return cli_print_json(report_json(bundle, folder), 9, err);
  print_report(bundle, folder);
  return OXL_OK;
}

static oxl_status compile(cli_call *call, oxl_error *err) {
  if (cli_has(call, &list_targets)) return print_targets(call, err);
  if (!call->operands.count || !cli_has(call, &output))
    return oxl_fail(err, OXL_BAD_USAGE, "'compile' needs MODEL and -o DIR, as in: %s",
                    cli_compile.example);
  cli_runner runner = {.fills_gaps = true, .both_signs = true};
  oxl_arena arena = {0};
  oxl_bundle bundle = {0};
  oxl_status status = compile_file(call, &runner, &arena, &bundle, err);
  oxl_bundle_free(&bundle);
  oxl_arena_free(&arena);
  cli_runner_free(&runner);
  return status;
}

const cli_command cli_compile = {
    .name = "compile",
    .operands = "[MODEL]",
    .summary = "Turn a model into standalone C",
    .details =
        "The bundle runs the engine's plan with the engine's kernels, needs only a C compiler, "
        "and\n"
        "has no heap and no state. 'make -C DIR' builds it, and 'make -C DIR check' tests it.\n"
        "The inputs, given or made up, fix its shapes and are the data of that test.",
    .example = "onnxlab compile examples/digits/model.onnx -o digits --name digits",
    .options =
        CLI_OPTIONS(&output, &name, &target, &list_targets, &weights, &bound, CLI_INPUT_OPTIONS,
                    &cli_threads, &cli_no_optimize, &cli_json, CLI_READ_OPTIONS),
    .run = compile};
