#include "tools/bundles.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "formats/npz.h"

oxl_status oxl_parse_bound(const char *text, oxl_arena *arena, oxl_bound *bound, oxl_error *err) {
  const char *sign = strrchr(text, '='), *number = sign ? sign + 1 : text;
  size_t digits = strspn(number, "0123456789");
  if (!digits || digits > 9 || number[digits])
    return oxl_fail(err, OXL_BAD_USAGE,
                    "--bound takes a whole number, as in 100 or boxes=100, not '%s'", text);
  *bound = (oxl_bound){sign ? oxl_arena_string(arena, text, (size_t)(sign - text)) : NULL,
                       strtol(number, NULL, 10)};
  return sign && !bound->name ? oxl_no_memory(err) : OXL_OK;
}

oxl_status oxl_parse_weights_place(const char *text, oxl_bundle_options *options, oxl_error *err) {
  options->weights_in_file = strcmp(text, "file") == 0;
  if (options->weights_in_file || strcmp(text, "embedded") == 0) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE, "--weights can be embedded or file, not '%s'", text);
}

const char *oxl_name_from_path(const char *path, oxl_arena *arena) {
  size_t end = strlen(path);
  while (end && path[end - 1] == '/') end--;
  size_t start = end;
  while (start && path[start - 1] != '/') start--;
  size_t dot = end;
  while (dot > start && path[--dot] != '.') continue;
  return oxl_arena_string(arena, path + start, (dot > start ? dot : end) - start);
}

static json_t *ports_json(const onnxlab_tensor *ports, size_t count) {
  json_t *list = json_array();
  for (const onnxlab_tensor *t = ports; t < ports + count; t++) {
    json_t *shape = oxl_json_integers(t->shape.dims, t->shape.rank);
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

json_t *oxl_bundle_json(const oxl_bundle *b, const char *folder) {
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
  } numbers[] = {{"steps", b->step_count},
                 {"flash_bytes", oxl_bundle_flash(b)},
                 {"weight_bytes", b->weight_bytes},
                 {"plan_bytes", b->plan_bytes},
                 {"peak_ram_bytes", oxl_bundle_ram(b)},
                 {"workspace_bytes", b->workspace_bytes},
                 {"scratch_bytes", b->scratch_bytes}};
  for (size_t i = 0; i < OXL_COUNT(numbers); i++)
    oxl_json_set(&all, numbers[i].key, json_integer((json_int_t)numbers[i].number));
  if (b->code_bytes) {
    oxl_json_set(&all, "code_bytes", json_integer((json_int_t)b->code_bytes));
    oxl_json_set(&all, "stack_bytes", json_integer((json_int_t)b->stack_bytes));
  }
  oxl_json_set(&all, "peak_node", oxl_json_string(b->peak_node));
  oxl_json_set(&all, "peak_values", peak);
  oxl_json_set(&all, "kernels", strings_json(b->kernels.items, b->kernels.count));
  oxl_json_set(&all, "sources", sources);
  oxl_json_set(&all, "flags", json_sprintf("%s %s", oxl_bundle_flags, b->target->flags));
  oxl_json_set(&all, "exact", json_boolean(b->is_exact));
  oxl_json_set(&all, "notes", strings_json(b->notes.items, b->notes.count));
  return all;
}

json_t *oxl_bundle_targets_json(const oxl_bundle_target *host) {
  json_t *list = json_array();
  const oxl_bundle_target *each;
  for (size_t i = 0; (each = oxl_bundle_target_at(i)); i++)
    oxl_json_append(&list, json_pack("{ss ss sb}", "name", each->name, "summary", each->summary,
                                     "host", each == host));
  return list;
}

bool oxl_is_zip_name(const char *path) { return oxl_path_ends_in(path, "zip"); }

oxl_status oxl_bundle_write(const oxl_bundle *bundle, const char *path, oxl_error *err) {
  if (!oxl_is_zip_name(path)) return oxl_bundle_save(bundle, path, err);
  oxl_arena arena = {0};
  oxl_zip_entry *entries = OXL_NEW(&arena, oxl_zip_entry, bundle->files.count);
  bool fits = entries != NULL;
  for (size_t i = 0; fits && i < bundle->files.count; i++) {
    const oxl_bundle_file *file = &bundle->files.items[i];
    entries[i] = (oxl_zip_entry){oxl_path_join(&arena, bundle->name, file->path), file->contents};
    fits = entries[i].name != NULL;
  }
  oxl_status status =
      fits ? oxl_zip_save(path, entries, bundle->files.count, err) : oxl_no_memory(err);
  oxl_arena_free(&arena);
  return status;
}
