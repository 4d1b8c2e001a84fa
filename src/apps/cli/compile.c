#include <string.h>

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "backends/compiled/library.h"
#include "tools/bundles.h"

enum { MOST_ROWS = 8 };

static const cli_option output = {"--output", "DIR", "The folder to write the bundle to, or a .zip",
                                  "-o"};
static const cli_option name = {"--name", "N",
                                "The prefix of its files and symbols (default: the model's name)"};
static const cli_option target = {"--target", "T", "What it is for (default: host)"};
static const cli_option list_targets = {"--list-targets", NULL, "List the targets, and do no more"};
static const cli_option weights = {
    "--weights", "embedded|file",
    "Link the weights in (the default), or leave them to be loaded or mapped"};
static const cli_option abi = {"--abi", "onnx-mlir",
                               "Also build DIR/N.so, a shared library with onnx-mlir's ABI"};
static const cli_option xcframework = {"--xcframework", NULL,
                                       "Build a Swift package for iOS and Mac Catalyst instead"};
static const cli_option bound = {"--bound", "[NAME=]N",
                                 "The most results, iterations or size that data may lead to", NULL,
                                 true};

static oxl_status print_targets(const cli_call *call, oxl_error *err) {
  const oxl_bundle_target *host, *each;
  OXL_TRY(oxl_find_bundle_target(NULL, &host, err));
  if (cli_has(call, &cli_json)) return cli_print_json(oxl_bundle_targets_json(host), 0, err);
  for (size_t i = 0; (each = oxl_bundle_target_at(i)); i++)
    cli_line("%-12s %s%s", each->name, each->summary, each == host ? " (host)" : "");
  return OXL_OK;
}

static oxl_status read_bounds(const cli_call *call, oxl_arena *arena, oxl_bundle_options *options,
                              oxl_error *err) {
  oxl_bound *bounds = OXL_NEW(arena, oxl_bound, call->given.count);
  if (!bounds) return oxl_no_memory(err);
  options->bounds = bounds;
  for (size_t i = 0; i < call->given.count; i++) {
    if (call->given.items[i].option != &bound) continue;
    OXL_TRY(
        oxl_parse_bound(call->given.items[i].value, arena, &bounds[options->bound_count++], err));
  }
  return OXL_OK;
}

static oxl_status read_options(const cli_call *call, oxl_arena *arena, oxl_bundle_options *options,
                               oxl_error *err) {
  const char *where = cli_value(call, &weights);
  int64_t threads = 0;
  OXL_TRY(cli_integer(call, &cli_threads, 1, OXL_MAX_THREADS, &threads, err));
  if (cli_has(call, &abi) && strcmp(cli_value(call, &abi), "onnx-mlir") != 0)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "--abi can only be onnx-mlir, not '%s'. Every bundle has Glow's entry point",
                    cli_value(call, &abi));
  *options = (oxl_bundle_options){.name = cli_has(call, &name)
                                              ? cli_value(call, &name)
                                              : oxl_name_from_path(call->operands.items[0], arena),
                                  .threads = (int)threads,
                                  .unoptimized = cli_has(call, &cli_no_optimize),
                                  .onnx_mlir_abi = cli_has(call, &abi)};
  if (where) OXL_TRY(oxl_parse_weights_place(where, options, err));
  if (!options->name) return oxl_no_memory(err);
  OXL_TRY(oxl_find_bundle_target(cli_value(call, &target), &options->target, err));
  return read_bounds(call, arena, options, err);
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

static void print_report(const oxl_bundle *b, const char *folder, bool is_package) {
  print_ports("Input", b->inputs, b->input_count);
  print_ports("Output", b->outputs, b->output_count);
  printf("\n");
  if (b->code_bytes) {
    print_size("Flash", "in all", oxl_bundle_flash(b));
    print_size("", "weights and plan", b->weight_bytes + b->plan_bytes);
    print_size("", "code, as estimated for a Cortex-M4", b->code_bytes);
  } else {
    print_size("Flash",
               is_package ? "weights and plan, on arm64"
                          : "weights and plan; 'make size' adds the kernels' code",
               oxl_bundle_flash(b));
  }
  print_size("Peak RAM", "in all, for one thread", oxl_bundle_ram(b));
  print_size("", "inputs and outputs", b->input_bytes + b->output_bytes);
  print_size("", "scratch, for each thread", b->scratch_bytes);
  print_size("", "values in between", b->workspace_bytes - b->scratch_bytes);
  if (b->stack_bytes) print_size("", "stack, at most", b->stack_bytes);
  if (b->peak.count) printf("\n");
  if (b->peak.count) cli_line("The peak is at %s:", b->peak_node ? b->peak_node : "the end");
  for (size_t i = 0; i < b->peak.count && i < MOST_ROWS; i++)
    print_size("", b->peak.items[i].name ? b->peak.items[i].name : "(working space)",
               b->peak.items[i].bytes);
  if (b->peak.count > MOST_ROWS) cli_line("%-20s and %zu more", "", b->peak.count - MOST_ROWS);
  if (b->peak.count > 1 && b->target->plan.least_memory)
    cli_line("These can overlap: a layer writes over the input that it is done with");
  printf("\n");
  if (is_package) {
    cli_line(
        "Wrote %s.xcframework and Package.swift to %s, for iOS, its simulator and Mac Catalyst",
        b->name, folder);
    return;
  }
  cli_line("Wrote the bundle %s for %s to %s: %s step%s, %zu kernel%s", b->name, b->target->name,
           folder, cli_count_label((int64_t)b->step_count).text, oxl_plural((int64_t)b->step_count),
           b->kernels.count, oxl_plural((int64_t)b->kernels.count));
  cli_line("%s, 'make' builds it and 'make check' tests it",
           oxl_is_zip_name(folder) ? "Once that is unpacked" : "In that folder");
}

static oxl_status compile_file(cli_call *call, cli_runner *runner, oxl_arena *arena,
                               oxl_bundle *bundle, oxl_error *err) {
  const char *folder = cli_value(call, &output);
  oxl_bundle_options options;
  OXL_TRY(read_options(call, arena, &options, err));
  bool is_package = cli_has(call, &xcframework);
  if (is_package && options.onnx_mlir_abi)
    return oxl_fail(err, OXL_BAD_USAGE, "give either --abi or --xcframework");
  if (is_package && !cli_has(call, &target)) options.target = NULL;
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  OXL_TRY(oxl_add_starting_state(runner->model, &runner->inputs, err));
  options.inputs = runner->inputs.items;
  options.input_count = runner->inputs.count;
  options.made_up_count = runner->made_up_count;
  oxl_status status = is_package
                          ? oxl_write_xcframework(runner->model, &options, folder, bundle, err)
                          : oxl_bundle_create(runner->model, &options, bundle, err);
  if (status != OXL_OK) return oxl_context(err, status, "cannot compile '%s'", runner->path);
  const char *library = NULL;
  if (options.onnx_mlir_abi && !oxl_is_zip_name(folder)) /* A zip file has only the sources. */
    OXL_TRY(oxl_save_with_library(bundle, folder, arena, &library, err));
  else if (!is_package)
    OXL_TRY(oxl_bundle_write(bundle, folder, err));
  for (size_t i = 0; i < bundle->notes.count; i++) cli_report("note", bundle->notes.items[i]);
  if (cli_has(call, &cli_json)) {
    json_t *report = oxl_bundle_json(bundle, folder);
    if (library) oxl_json_set(&report, "library", oxl_json_string(library));
    return cli_print_json(report, 9, err);
  }
  print_report(bundle, folder, is_package);
  if (library) cli_line("Built %s, with onnx-mlir's ABI", library);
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
        CLI_OPTIONS(&output, &name, &target, &list_targets, &weights, &abi, &xcframework, &bound,
                    CLI_INPUT_OPTIONS, &cli_threads, &cli_no_optimize, &cli_json, CLI_READ_OPTIONS),
    .run = compile};
