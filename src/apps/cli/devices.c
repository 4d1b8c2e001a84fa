#include "apps/cli/devices.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "apps/cli/feeding.h"
#include "apps/cli/terminal.h"
#include "base/cpu.h"

const cli_option cli_device_count = {"--devices", "N",
                                     "Split the cores into N devices; --threads is then for each"};
const cli_option cli_every_device = {"--every-device", NULL,
                                     "Run every input on every device, and compare"};
const cli_option cli_plugin = {"--plugin", "FILE[=ARG]", "A shared library of hooks and operators",
                               .repeats = true};

/* It stays loaded, since the operators that it registers are for the rest of the process. */
static oxl_status open_plugin(cli_devices *devices, const char *text, oxl_error *err) {
  size_t length = access(text, F_OK) ? strcspn(text, "=") : strlen(text);
  char *path = oxl_arena_alloc(&devices->arena, length + 3, 1);
  if (!path || !OXL_RESERVE(&devices->hooks, devices->hooks.count + 1)) return oxl_no_memory(err);
  /* A bare name would be looked for among the system's libraries. */
  snprintf(path, length + 3, "%s%.*s", memchr(text, '/', length) ? "" : "./", (int)length, text);
  if (access(path, R_OK)) return oxl_fail(err, OXL_IO_ERROR, "%s", strerror(errno));
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return oxl_fail(err, OXL_BAD_FILE, "it cannot be loaded: %s", dlerror());
  __typeof__(oxl_plugin_v1) *enter = (__typeof__(oxl_plugin_v1) *)dlsym(library, "oxl_plugin_v1");
  if (!enter)
    return oxl_fail(err, OXL_BAD_FILE, "it is no plug-in, since it does not define oxl_plugin_v1");
  oxl_hooks hooks = {0};
  oxl_error_set(err, "it has failed");
  OXL_TRY(enter(text[length] ? text + length + 1 : "", &hooks, err));
  devices->hooks.items[devices->hooks.count++] = hooks;
  return OXL_OK;
}

oxl_status cli_devices_begin(cli_devices *devices, const cli_call *call, oxl_error *err) {
  oxl_hooks_begin(&devices->hooks);
  const char *backend = cli_has(call, &cli_backend) ? cli_value(call, &cli_backend) : "native";
  OXL_TRY(cli_backend_options(call, &backend, 1, &devices->arena, &devices->backend, err));
  int64_t count = 0;
  OXL_TRY(cli_integer(call, &cli_device_count, 1, OXL_MAX_DEVICES, &count, err));
  devices->options =
      (oxl_device_options){(int)count, cli_has(call, &cli_every_device), .hooks = &devices->hooks,
                           .name = call->operands.items[0]};
  if (devices->options.every_device && count < 2)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "--every-device compares devices, so it needs --devices 2 or more");
  for (size_t i = 0; i < call->given.count; i++) {
    const cli_given *given = &call->given.items[i];
    oxl_status status =
        given->option == &cli_plugin ? open_plugin(devices, given->value, err) : OXL_OK;
    if (status != OXL_OK) return oxl_context(err, status, "--plugin '%s'", given->value);
  }
  if (cli_has(call, &cli_feed) && cli_devices_are_needed(devices))
    return oxl_fail(err, OXL_BAD_USAGE, "--feed does not go with %s",
                    count ? "--devices, since each run waits for the one before"
                          : "a plug-in that has hooks for mini-batches");
  int64_t threads = count * oxl_max(devices->backend.threads, 1);
  if (count > 1 && threads > oxl_core_count()) {
    oxl_error note;
    oxl_error_set(&note, "the devices have %lld threads in all, and take turns on %d core%s",
                  (long long)threads, oxl_core_count(), oxl_plural(oxl_core_count()));
    cli_report("note", note.message);
  }
  return OXL_OK;
}

oxl_status cli_devices_load(cli_devices *devices, cli_runner *runner, oxl_error *err) {
  OXL_TRY(cli_runner_load(runner, devices->options.name, err));
  const oxl_model *chosen = runner->model;
  OXL_TRY(cli_blame_model(runner, oxl_hooks_after_load(&devices->hooks, runner->path, &chosen, err),
                          err));
  if (chosen == runner->model) return OXL_OK;
  oxl_model *clone;
  OXL_TRY(oxl_model_clone(chosen, &clone, err));
  oxl_model_keep(clone, runner->model);
  runner->model = clone;
  return OXL_OK;
}

bool cli_devices_are_needed(const cli_devices *devices) {
  return devices->options.devices || oxl_hooks_see_batches(&devices->hooks);
}

oxl_status cli_devices_open(cli_devices *devices, const cli_runner *runner,
                            oxl_prepare_options options, oxl_error *err) {
  OXL_TRY(cli_runner_name_inputs(runner, &options, err));
  OXL_TRY(cli_blame_model(runner,
                          oxl_replicas_open(&devices->options, &devices->backend, runner->model,
                                            &options, &devices->replicas, err),
                          err));
  cli_runner_warn(runner, oxl_prepared_warning(oxl_replicas_prepared(devices->replicas)));
  return OXL_OK;
}

void cli_devices_close(cli_devices *devices) {
  oxl_replicas_close(devices->replicas);
  devices->replicas = NULL;
}

void cli_devices_end(cli_devices *devices) {
  if (devices->hooks.items) oxl_hooks_end(&devices->hooks);
  oxl_arena_free(&devices->arena);
}

void cli_show_agreement(const cli_devices *devices, int64_t differing, int64_t compared,
                        const char *things) {
  int count = devices->options.devices;
  if (!differing)
    cli_line("The %d devices gave the same outputs", count);
  else if (compared == 1)
    cli_line("The %d devices gave different outputs", count);
  else
    cli_line("The %d devices gave different outputs in %s of %s %s", count,
             cli_count_label(differing).text, cli_count_label(compared).text, things);
}

json_t *cli_agreement_json(const cli_devices *devices, bool differ) {
  return devices->options.every_device ? json_boolean(!differ) : json_null();
}
