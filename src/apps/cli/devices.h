/* What `run`, `bench` and `classify` share: --devices, --every-device and --plugin. */
#ifndef OXL_APPS_CLI_DEVICES_H
#define OXL_APPS_CLI_DEVICES_H

#include "apps/cli/runner.h"
#include "formats/json.h"
#include "tools/replicas.h"

extern const cli_option cli_device_count, cli_every_device, cli_plugin;
#define CLI_DEVICE_OPTIONS &cli_device_count, &cli_every_device, &cli_plugin

/* Starts as {0}, and is ended whatever has failed. */
typedef struct {
  oxl_device_options options;
  oxl_backend_options backend;
  oxl_hook_list hooks;
  oxl_replicas *replicas;
  oxl_arena arena;
} cli_devices;

/* Reads CLI_DEVICE_OPTIONS and CLI_ENGINE_OPTIONS, and opens the plug-ins. */
oxl_status cli_devices_begin(cli_devices *devices, const cli_call *call, oxl_error *err);
/* As cli_runner_load for the first operand, and then the hooks have their say. */
oxl_status cli_devices_load(cli_devices *devices, cli_runner *runner, oxl_error *err);
/* Whether runs have to go through the replicas, for the devices or for the hooks. */
bool cli_devices_are_needed(const cli_devices *devices);
/* As cli_runner_prepare. */
oxl_status cli_devices_open(cli_devices *devices, const cli_runner *runner,
                            oxl_prepare_options options, oxl_error *err);
void cli_devices_close(cli_devices *devices); /* Before the runner is freed. */
void cli_devices_end(cli_devices *devices);   /* After that. */

/* How many times each job is done. */
static inline size_t cli_device_copies(const cli_devices *devices) {
  return devices->options.every_device ? (size_t)devices->options.devices : 1;
}

static inline oxl_mini_batch cli_mini_batch(const cli_runner *runner, size_t index) {
  return (oxl_mini_batch){.first = index,
                          .count = 1,
                          .inputs = runner->inputs.items,
                          .input_count = runner->inputs.count};
}

/* The verdict of --every-device. `things` says what was compared, such as "runs". */
void cli_show_agreement(const cli_devices *devices, int64_t differing, int64_t compared,
                        const char *things);
json_t *cli_agreement_json(const cli_devices *devices, bool differ); /* Null without that option. */

#endif
