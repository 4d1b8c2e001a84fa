/* Exporting the open model as a C bundle. */
#include "workspace/compiling.h"

#include <sys/stat.h>

#include "formats/reading.h"
#include "tools/bundles.h"
#include "tools/load.h"

typedef enum { OUTPUT, NAME, TARGET, SHAPE, WEIGHTS, BOUND } option;
#define OPTIONS "-o|--name|--target|--shape|--weights|--bound"

typedef struct {
  oxl_bundle_options options;
  const char *path; /* NULL only asks for the report. */
  oxl_input_shape *shapes;
  size_t shape_count;
  oxl_bound *bounds;
} order;

static oxl_status read_shape(const oxl_request *call, const char *text, oxl_input_shape *shape) {
  oxl_input_hint hint;
  const oxl_value *input;
  OXL_TRY(oxl_parse_hint(text, false, call->scratch, &hint, call->err));
  OXL_TRY(oxl_find_input(call->workspace->model, hint.name, &input, call->err));
  *shape = (oxl_input_shape){input->name, hint.shape};
  return OXL_OK;
}

static oxl_status read_option(const oxl_request *call, const char *name, const char *value,
                              order *o) {
  int chosen = oxl_choice_index(OPTIONS, name);
  if (chosen < 0)
    return oxl_fail(call->err, OXL_BAD_USAGE, "there is no option '%.80s'; see 'help compile'",
                    name);
  if (!value) return oxl_fail(call->err, OXL_BAD_USAGE, "%s needs a value", name);
  switch ((option)chosen) {
    case OUTPUT: o->path = value; return OXL_OK;
    case NAME: o->options.name = value; return OXL_OK;
    case TARGET: return oxl_find_bundle_target(value, &o->options.target, call->err);
    case SHAPE: return read_shape(call, value, &o->shapes[o->shape_count++]);
    case WEIGHTS: return oxl_parse_weights_place(value, &o->options, call->err);
    default:
      return oxl_parse_bound(value, call->scratch, &o->bounds[o->options.bound_count++], call->err);
  }
}

static oxl_status read_order(const oxl_request *call, order *o) {
  const oxl_word *words = call->arguments;
  size_t count = call->argument_count;
  o->options.name = oxl_name_from_path(call->workspace->title, call->scratch);
  o->options.bounds = o->bounds = OXL_NEW(call->scratch, oxl_bound, count);
  o->shapes = OXL_NEW(call->scratch, oxl_input_shape, count);
  if (!o->options.name || !o->bounds || !o->shapes) return oxl_no_memory(call->err);
  for (size_t i = 0; i < count; i += 2)
    OXL_TRY(read_option(call, words[i].text, i + 1 < count ? words[i + 1].text : NULL, o));
  o->options.no_programs = !o->path;
  return OXL_OK;
}

/* A page may write a bundle wherever it may write a model. Saving one harms no other file. */
static oxl_status check_place(const oxl_request *call, const char *path) {
  if (!call->workspace->desk) return oxl_check_files_allowed(call);
  if (oxl_is_zip_name(path)) return oxl_check_path(call, path, OXL_TO_WRITE);
  if (!lstat(path, &(struct stat){0})) return oxl_check_path(call, path, OXL_TO_READ);
  size_t size = strlen(path);
  while (size && path[size - 1] == '/') size--;
  oxl_text beside = {0};
  oxl_text_printf(&beside, "%.*s.onnx", (int)size, path);
  oxl_status status = oxl_check_path(call, oxl_text_string(&beside), OXL_TO_REPLACE);
  oxl_text_free(&beside);
  if (status == OXL_OK) return OXL_OK;
  return oxl_fail(call->err, status,
                  "'%.400s' is not in a folder that the workbench was opened on. Choose another "
                  "place, or download the bundle",
                  path);
}

static void tell(const oxl_request *call, const oxl_bundle *bundle, const char *path) {
  for (size_t i = 0; i < bundle->notes.count; i++)
    oxl_say(call, "Note: %s", bundle->notes.items[i]);
  oxl_say(call, "The bundle %s for %s takes %zu bytes of flash, %s its code, and %zu of RAM",
          bundle->name, bundle->target->name, oxl_bundle_flash(bundle),
          bundle->code_bytes ? "with" : "beside", oxl_bundle_ram(bundle));
  if (path) oxl_say(call, "Saved %s", path);
  oxl_reply_merge(call->reply, oxl_bundle_json(bundle, path));
}

oxl_status oxl_command_compile(oxl_request *call) {
  order o = {.options = {.should_stop = oxl_is_told_to_stop, .stop_context = call->workspace}};
  OXL_TRY(read_order(call, &o));
  if (o.path) OXL_TRY(check_place(call, o.path));
  oxl_data_set inputs = {0};
  oxl_bundle bundle = {0};
  oxl_status status =
      oxl_feeds_gather_at(call, o.shapes, o.shape_count, &inputs, &o.options.made_up_count);
  if (status == OXL_OK) status = oxl_add_starting_state(call->workspace->model, &inputs, call->err);
  o.options.inputs = inputs.items;
  o.options.input_count = inputs.count;
  if (status == OXL_OK)
    status = oxl_bundle_create(call->workspace->model, &o.options, &bundle, call->err);
  if (status == OXL_OK && o.path) status = oxl_bundle_write(&bundle, o.path, call->err);
  if (status == OXL_OK) tell(call, &bundle, o.path);
  oxl_bundle_free(&bundle);
  oxl_data_set_free(&inputs);
  return status;
}

oxl_status oxl_command_targets(oxl_request *call) {
  const oxl_bundle_target *host, *each;
  OXL_TRY(oxl_find_bundle_target(NULL, &host, call->err));
  for (size_t i = 0; (each = oxl_bundle_target_at(i)); i++)
    oxl_say(call, "%-12s %s", each->name, each->summary);
  oxl_reply_set(call->reply, "targets", oxl_bundle_targets_json(host));
  return OXL_OK;
}
