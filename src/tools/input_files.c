#include "tools/input_files.h"

#include <string.h>

#include "base/folder.h"
#include "base/path.h"
#include "formats/tensor_file.h"
#include "formats/typed_values.h"
#include "tools/statistics.h"

typedef struct {
  const oxl_input_reader *reader;
  const oxl_model *model;
  oxl_value_list required;
  oxl_data_set *inputs;
  size_t given_before, found;
  oxl_arena arena;
  oxl_text notes; /* Of the file at hand. */
  oxl_error *err;
} matcher;

static matcher begin(const oxl_input_reader *reader, oxl_data_set *inputs, oxl_error *err) {
  return (matcher){reader, reader->model, .inputs = inputs, .given_before = inputs->count,
                   .err = err};
}

static oxl_status end(matcher *m, const char *file_name, oxl_status status) {
  if (status == OXL_OK && m->notes.failed) status = oxl_no_memory(m->err);
  if (status == OXL_OK && m->notes.size && m->reader->note)
    m->reader->note(m->reader->context, file_name, m->notes.data);
  oxl_free(m->required.items);
  oxl_arena_free(&m->arena);
  oxl_text_free(&m->notes);
  return status;
}

/* The shape that the user has asked of an input, or NULL. */
static oxl_status asked_shape(const matcher *m, const oxl_value *input, const oxl_shape **shape) {
  *shape = NULL;
  for (size_t i = 0; i < m->reader->shape_count; i++) {
    const oxl_value *named;
    OXL_TRY(oxl_find_input(m->model, m->reader->shapes[i].name, &named, m->err));
    if (named == input) *shape = &m->reader->shapes[i].shape;
  }
  return *shape ? oxl_check_input_shape(input, *shape, m->err) : OXL_OK;
}

/* The input's type, with that shape. */
static oxl_status want(matcher *m, const oxl_value *input, oxl_wanted *wanted) {
  *wanted = (oxl_wanted){input->name, input->declared};
  const oxl_shape *shape;
  OXL_TRY(asked_shape(m, input, &shape));
  if (!shape || (input->declared && input->declared->kind != OXL_TENSOR)) return OXL_OK;
  oxl_type *type = OXL_NEW(&m->arena, oxl_type, 1);
  oxl_declared_dim *dims = OXL_NEW(&m->arena, oxl_declared_dim, OXL_MAX_RANK);
  if (!type || !dims) return oxl_no_memory(m->err);
  for (int i = 0; i < shape->rank; i++) dims[i].size = shape->dims[i];
  *type = (oxl_type){OXL_TENSOR, oxl_tensor_type(input->declared)->dtype, shape->rank, dims};
  wanted->type = type;
  return OXL_OK;
}

static oxl_status prepare_reading(matcher *m, const oxl_value *const *inputs, size_t count,
                                  oxl_reading *reading) {
  oxl_wanted *wanted = OXL_NEW(&m->arena, oxl_wanted, count + 1);
  if (!wanted) return oxl_no_memory(m->err);
  for (size_t i = 0; i < count; i++) OXL_TRY(want(m, inputs[i], &wanted[i]));
  *reading = (oxl_reading){wanted, count, m->model, m->reader->options, &m->notes};
  return OXL_OK;
}

static oxl_status take_value(matcher *m, const oxl_value *input, oxl_datum *datum) {
  m->found++;
  const oxl_named_datum *present = oxl_data_set_find(m->inputs, input->name);
  if (present && present < m->inputs->items + m->given_before) return OXL_OK;
  if (present)
    return oxl_fail(m->err, OXL_BAD_INPUT,
                    "input '%s' has already been given by another file or array", input->name);
  OXL_TRY(oxl_fit_input(input, datum, m->err));
  const oxl_shape *shape;
  OXL_TRY(asked_shape(m, input, &shape));
  if (shape && datum->kind == OXL_TENSOR && !oxl_shape_equal(shape, &datum->tensor.shape))
    return oxl_fail(m->err, OXL_BAD_USAGE,
                    "input '%s' is given as %s, so it cannot have the shape %s", input->name,
                    oxl_datum_label(datum).text, oxl_shape_label(shape).text);
  return oxl_data_set_add(m->inputs, input->name, datum, m->err);
}

static oxl_status in_file(oxl_status status, const char *path, oxl_error *err) {
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "'%s'", path);
}

/* From `contents`, or else from the disk. */
static oxl_status read_one(matcher *m, const oxl_value *input, const char *name,
                           const oxl_bytes *contents) {
  oxl_reading reading;
  OXL_TRY(prepare_reading(m, &input, 1, &reading));
  oxl_data_set values = {0};
  oxl_status status = contents ? oxl_tensor_file_parse(*contents, name, &reading, &values, m->err)
                               : oxl_tensor_file_load(name, &reading, &values, m->err);
  oxl_named_datum *value =
      values.count == 1 ? values.items : oxl_data_set_find(&values, input->name);
  if (status == OXL_OK && !value)
    status = oxl_fail(m->err, OXL_BAD_INPUT, "'%s' holds %zu arrays, and none is called '%s'", name,
                      values.count, input->name);
  if (status == OXL_OK) status = in_file(take_value(m, input, &value->datum), name, m->err);
  oxl_data_set_free(&values);
  return status;
}

oxl_status oxl_load_input(const oxl_input_reader *reader, const oxl_value *input, const char *path,
                          oxl_data_set *inputs, oxl_error *err) {
  matcher m = begin(reader, inputs, err);
  return end(&m, path, read_one(&m, input, path, NULL));
}

oxl_status oxl_parse_input(const oxl_input_reader *reader, const oxl_value *input,
                           const char *file_name, oxl_bytes contents, oxl_data_set *inputs,
                           oxl_error *err) {
  matcher m = begin(reader, inputs, err);
  return end(&m, file_name, read_one(&m, input, file_name, &contents));
}

oxl_status oxl_type_input(const oxl_input_reader *reader, const oxl_value *input, const char *text,
                          oxl_data_set *inputs, oxl_error *err) {
  matcher m = begin(reader, inputs, err);
  oxl_wanted wanted;
  oxl_datum datum = {OXL_TENSOR};
  oxl_status status = want(&m, input, &wanted);
  if (status == OXL_OK) status = oxl_parse_typed_values(text, wanted.type, &datum.tensor, err);
  if (status == OXL_OK) status = take_value(&m, input, &datum);
  oxl_datum_release(&datum);
  return end(&m, "", status);
}

static const oxl_value *input_at(const matcher *m, int64_t position) {
  return position >= 0 && (size_t)position < m->required.count ? m->required.items[position] : NULL;
}

static oxl_status match_values(matcher *m, oxl_data_set *values) {
  for (size_t i = 0; i < values->count; i++) {
    const char *name = values->items[i].name;
    const oxl_value *input = oxl_input_named(m->model, name);
    if (!input) input = input_at(m, oxl_name_number(name, "arr_", ""));
    if (!input && *name && m->reader->skips_strangers) continue;
    if (!input) OXL_TRY(oxl_find_input(m->model, name, &input, m->err));
    OXL_TRY(take_value(m, input, &values->items[i].datum));
  }
  return OXL_OK;
}

static oxl_status load_numbered(matcher *m, const char *path, int64_t position,
                                oxl_data_set *values) {
  const oxl_value *placed = input_at(m, position);
  OXL_TRY(oxl_tensor_file_load(path, OXL_READING_FOR(placed ? placed->declared : NULL), values,
                               m->err));
  const oxl_value *named = oxl_input_named(m->model, values->items[0].name);
  if (!named && !placed)
    return oxl_fail(m->err, OXL_BAD_INPUT,
                    "'%s' is not named after an input, and the model takes only %zu", path,
                    m->required.count);
  return in_file(take_value(m, named ? named : placed, &values->items[0].datum), path, m->err);
}

/* Files are found by listing the folder, so that a model's names never become paths. */
static oxl_status load_entry(matcher *m, const oxl_folder_entry *entry, oxl_data_set *values) {
  int64_t position = oxl_name_number(entry->name, "input_", ".pb");
  if (position >= 0) return load_numbered(m, entry->path, position, values);
  if (!oxl_path_ends_in(entry->name, "npy")) return OXL_OK;
  const char *name = oxl_path_stem(&values->names, entry->name);
  if (!name) return oxl_no_memory(m->err);
  const oxl_value *input = oxl_input_named(m->model, name);
  return input ? read_one(m, input, entry->path, NULL) : OXL_OK;
}

static oxl_status load_folder(matcher *m, const char *path) {
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, m->err);
  const char *data_set = NULL;
  for (size_t i = 0; status == OXL_OK && i < folder.count; i++) {
    oxl_data_set values = {0};
    status = load_entry(m, &folder.items[i], &values);
    oxl_data_set_free(&values);
    if (strcmp(folder.items[i].name, "test_data_set_0") == 0) data_set = folder.items[i].path;
  }
  if (status == OXL_OK && !m->found && m->required.count)
    status =
        oxl_fail(m->err, OXL_BAD_INPUT, "the folder '%s' has no input_0.pb or %s.npy%s%s", path,
                 m->required.items[0]->name, data_set ? ". Try " : "", data_set ? data_set : "");
  oxl_folder_free(&folder);
  return status;
}

static oxl_status load_file(matcher *m, const char *path) {
  const oxl_value *only = m->required.count == 1 ? m->required.items[0] : NULL;
  oxl_reading reading;
  OXL_TRY(prepare_reading(m, m->required.items, m->required.count, &reading));
  oxl_data_set values = {0};
  oxl_status status = only && oxl_path_ends_in(path, "pb")
                          ? load_numbered(m, path, 0, &values)
                          : oxl_tensor_file_load(path, &reading, &values, m->err);
  if (status == OXL_OK && !m->found) status = in_file(match_values(m, &values), path, m->err);
  oxl_data_set_free(&values);
  return status;
}

oxl_status oxl_load_inputs(const oxl_input_reader *reader, const char *path, oxl_data_set *inputs,
                           oxl_error *err) {
  matcher m = begin(reader, inputs, err);
  oxl_status status = oxl_required_inputs(m.model, &m.required, err);
  if (status == OXL_OK) status = (oxl_is_folder(path) ? load_folder : load_file)(&m, path);
  return end(&m, path, status);
}
