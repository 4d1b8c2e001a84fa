#include "apps/cli/run_each.h"

#include "apps/cli/terminal.h"
#include "apps/cli/values.h"
#include "base/folder.h"
#include "base/path.h"
#include "formats/tensor_file.h"

typedef struct {
  cli_devices *devices;
  cli_runner *runner;
  cli_call *call;
  const char *output;
  oxl_folder sets;
  const char **saved; /* A path for each set, if there is an output. */
  json_t *runs;       /* With --json. */
  int64_t differing;
} running;

static oxl_status list_sets(running *r, const char *folder, oxl_error *err) {
  OXL_TRY(oxl_folder_list(folder, &r->sets, err));
  size_t kept = 0;
  for (size_t i = 0; i < r->sets.count; i++) {
    oxl_folder_entry entry = r->sets.items[i];
    bool is_set = oxl_is_folder(entry.path) ? !oxl_is_same_file(entry.path, r->output)
                                            : oxl_is_tensor_file_name(entry.name);
    if (*entry.name != '.' && is_set) r->sets.items[kept++] = entry;
  }
  r->sets.count = kept;
  return kept ? OXL_OK
              : oxl_fail(err, OXL_BAD_INPUT, "'%s' holds no files or folders of inputs", folder);
}

static oxl_status name_output(running *r, size_t index, oxl_map *taken, oxl_error *err) {
  const oxl_folder_entry *set = &r->sets.items[index];
  oxl_arena *arena = &r->sets.arena;
  const char *stem = oxl_is_folder(set->path) ? set->name : oxl_path_stem(arena, set->name);
  const char *path = stem ? oxl_arena_printf(arena, "%s/%s.npz", r->output, stem) : NULL;
  if (!path) return oxl_no_memory(err);
  const char *other = oxl_map_get_name(taken, path);
  if (other)
    return oxl_fail(err, OXL_BAD_USAGE, "the outputs of '%s' and '%s' would both be saved as '%s'",
                    other, set->path, path);
  r->saved[index] = path;
  return oxl_map_put_name(taken, path, (void *)set->path) ? OXL_OK : oxl_no_memory(err);
}

static oxl_status name_outputs(running *r, const char *folder, oxl_error *err) {
  if (oxl_is_same_file(folder, r->output))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "-o is the folder of the inputs, which could be overwritten");
  r->saved = OXL_NEW(&r->sets.arena, const char *, r->sets.count);
  oxl_map taken = {0};
  oxl_status status = r->saved ? OXL_OK : oxl_no_memory(err);
  for (size_t i = 0; status == OXL_OK && i < r->sets.count; i++)
    status = name_output(r, i, &taken, err);
  oxl_map_free(&taken);
  return status;
}

static oxl_status gather(cli_runner *runner, const cli_call *call, oxl_error *err) {
  oxl_status status = cli_runner_gather(runner, call, false, err);
  if (status == OXL_OK || strstr(err->message, runner->input_set)) return status;
  return oxl_context(err, status, "'%s'", runner->input_set);
}

static oxl_status run_set(void *context, const oxl_series_job *job, oxl_device *device,
                          oxl_error *err) {
  const running *r = context;
  cli_runner own = {r->runner->path, r->runner->model, .input_set = r->sets.items[job->index].path,
                    .is_quiet = true};
  oxl_status status = gather(&own, r->call, err);
  if (status == OXL_OK) {
    oxl_mini_batch batch = cli_mini_batch(&own, job->index);
    batch.files = &own.input_set;
    status = oxl_replicas_run(r->devices->replicas, device, batch, oxl_device_outputs(device),
                              &(double){0}, err);
    if (status != OXL_OK) oxl_error_prefix(err, "cannot run '%s'", own.input_set);
  }
  oxl_data_set_free(&own.inputs);
  return status;
}

static oxl_status show_set(void *context, const oxl_series_job *job, oxl_error *err) {
  running *r = context;
  const char *set = r->sets.items[job->index].path, *saved = r->saved ? r->saved[job->index] : NULL;
  if (job->difference) {
    oxl_error said;
    oxl_error_set(&said, "'%s': %s", set, job->difference);
    cli_report("difference", said.message);
    r->differing++;
  }
  if (saved)
    OXL_TRY(oxl_tensor_file_save(saved, OXL_NESTED_LISTS, job->outputs, job->output_count, err));
  if (cli_has(r->call, &cli_json)) {
    oxl_json_append(
        &r->runs, json_pack("{so si so so}", "inputs", oxl_json_string(set), "device", job->device,
                            "outputs", cli_values_json(job->outputs, job->output_count), "saved",
                            oxl_json_string(saved)));
    return r->runs ? OXL_OK : oxl_no_memory(err);
  }
  if (job->index) putchar('\n');
  cli_line("%s:", set);
  for (size_t i = 0; i < job->output_count; i++) cli_print_value(&job->outputs[i]);
  return OXL_OK;
}

static oxl_status run_all(running *r, const char *folder, oxl_prepare_options options,
                          oxl_error *err) {
  OXL_TRY(list_sets(r, folder, err));
  if (r->output) OXL_TRY(name_outputs(r, folder, err));
  /* The first set goes ahead, for the notes, and to show which inputs are given. */
  r->runner->input_set = r->sets.items->path;
  OXL_TRY(gather(r->runner, r->call, err));
  OXL_TRY(cli_devices_open(r->devices, r->runner, options, err));
  if (r->output) OXL_TRY(oxl_folder_create(r->output, err));
  int64_t count = (int64_t)r->sets.count;
  OXL_TRY(oxl_replicas_serve(
      r->devices->replicas, &(oxl_series){r->sets.count, 0, run_set, show_set, .context = r}, err));
  if (r->differing) r->call->exit_status = CLI_DIFFERENT;
  if (cli_has(r->call, &cli_json))
    return cli_print_json(json_pack("{sO so}", "runs", r->runs, "devices_match",
                                    cli_agreement_json(r->devices, r->differing)),
                          17, err);
  if (r->output)
    cli_line("Saved %s file%s to %s", cli_count_label(count).text, oxl_plural(count), r->output);
  if (r->devices->options.every_device) cli_show_agreement(r->devices, r->differing, count, "runs");
  return OXL_OK;
}

oxl_status cli_run_each(cli_devices *devices, cli_runner *runner, cli_call *call,
                        const char *folder, const char *output, oxl_prepare_options options,
                        oxl_error *err) {
  running r = {devices, runner, call, output, .runs = json_array()};
  oxl_status status = run_all(&r, folder, options, err);
  json_decref(r.runs);
  oxl_folder_free(&r.sets);
  return status;
}
