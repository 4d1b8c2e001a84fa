#include "apps/cli/runner.h"
#include "other_backends.h"

const cli_option cli_backend = {"--backend", "NAME",
                                "What runs the model: native (default), " OXL_OTHER_BACKEND_NAMES};
const cli_option cli_threads = {"--threads", "N", "Threads to run on (default: one per core)"};
const cli_option cli_no_optimize = {"--no-optimize", NULL,
                                    "Run each node as written, with no rewrites or fusion"};
const cli_option cli_opt_level = {"--opt-level", "LEVEL", "none, basic, extended or all (default)"};
const cli_option cli_provider = {"--provider", "NAME",
                                 "ort's execution provider: cpu (default), cuda, coreml..."};
const cli_option cli_library = {"--library", "PATH",
                                "ort's shared library, or a model that onnx-mlir compiled"};
const cli_option cli_compiler = {"--compiler", "PATH",
                                 "The C compiler for compiled, or the onnx-mlir program"};
const cli_option cli_timeout = {"--timeout", "SECONDS",
                                "Give up on another back end when one call takes longer"};

/* "compiled, ort and onnx-mlir" */
static oxl_label takers_of(const char *key) {
  oxl_label before = {""};
  const char *last = "";
  for (size_t i = 0; oxl_backend_name_at(i); i++) {
    if (!oxl_backend_takes(&(oxl_backend_options){oxl_backend_name_at(i)}, key)) continue;
    before = oxl_format_label("%s%s%s", before.text, *before.text ? ", " : "", last);
    last = oxl_backend_name_at(i);
  }
  return oxl_format_label("%s%s%s", before.text, *before.text ? " and " : "", last);
}

static oxl_status hand_out(const cli_option *option, const char *value,
                           oxl_backend_options *options, size_t count, oxl_error *err) {
  const char *key = option->name + 2;
  bool taken = false;
  for (size_t i = 0; i < count; i++) {
    if (!oxl_backend_takes(&options[i], key)) continue;
    OXL_TRY(oxl_backend_set_option(&options[i], key, value, err));
    taken = true;
  }
  if (taken) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE, "%s means nothing to the back end '%s'; it is for %s",
                  option->name, options[0].name, takers_of(key).text);
}

oxl_status cli_backend_options(const cli_call *call, const char *const *names, size_t count,
                               oxl_arena *arena, oxl_backend_options *options, oxl_error *err) {
  static const cli_option *const passed_on[] = {&cli_opt_level, &cli_provider, &cli_library,
                                                &cli_compiler, &cli_timeout};
  int64_t threads = 0;
  OXL_TRY(cli_integer(call, &cli_threads, 1, OXL_MAX_THREADS, &threads, err));
  if (cli_has(call, &cli_no_optimize) && cli_has(call, &cli_opt_level))
    return oxl_fail(err, OXL_BAD_USAGE, "--no-optimize is --opt-level none, so give only one");
  for (size_t i = 0; i < count; i++) {
    options[i] = (oxl_backend_options){.threads = (int)threads};
    OXL_TRY(oxl_backend_parse(names[i], arena, &options[i], err));
    if (cli_has(call, &cli_no_optimize)) options[i].opt_level = OXL_OPT_NONE;
  }
  for (size_t i = 0; i < OXL_COUNT(passed_on); i++)
    if (cli_has(call, passed_on[i]))
      OXL_TRY(hand_out(passed_on[i], cli_value(call, passed_on[i]), options, count, err));
  /* What a name itself says has the last word. */
  for (size_t i = 0; i < count; i++) OXL_TRY(oxl_backend_parse(names[i], arena, &options[i], err));
  return OXL_OK;
}

oxl_status cli_backend_open(const cli_call *call, bool (*should_stop)(void *), void *context,
                            oxl_backend **backend, oxl_error *err) {
  const char *name = cli_has(call, &cli_backend) ? cli_value(call, &cli_backend) : "native";
  oxl_arena arena = {0};
  oxl_backend_options options;
  oxl_status status = cli_backend_options(call, &name, 1, &arena, &options, err);
  options.should_stop = should_stop;
  options.stop_context = context;
  if (status == OXL_OK) status = oxl_backend_open(&options, backend, err);
  oxl_arena_free(&arena);
  return status;
}
