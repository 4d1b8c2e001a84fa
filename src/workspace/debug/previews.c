/* What a value holds, at a glance: its largest elements with their labels, and a wire's preview. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "formats/class_names.h"
#include "workspace/debug/debugging.h"
#include "workspace/tensor_view.h"

enum { THUMBNAIL = 22, MOST_SPELLED = 3, LONGEST_PREVIEW = 60 };
static const double patience_seconds = 0.1;

/* ---- Labels ---- */

/* The user's, or else the model's, or NULL. Release them. */
static json_t *class_names(const oxl_workspace *workspace) {
  return workspace->class_names ? json_incref(workspace->class_names)
                                : oxl_class_names_of(workspace->model);
}

/* Where there is one class or one label too many, the first is taken for the background. */
static bool names_fit(const json_t *names, int64_t classes) {
  return names && llabs((int64_t)json_array_size(names) - classes) <= (classes > 20);
}

static const char *class_name(const json_t *names, int64_t classes, int64_t index) {
  if (!names_fit(names, classes)) return NULL;
  index += (int64_t)json_array_size(names) - classes;
  return index < 0 ? "background" : json_string_value(json_array_get(names, (size_t)index));
}

oxl_status oxl_command_labels(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  json_t *names = NULL;
  if (call->argument_count && !oxl_word_is(call->arguments, "--off"))
    return oxl_refuse(call, "usage: labels [--off]");
  if (!call->argument_count) OXL_TRY(oxl_parse_class_names(call->attachment, &names, call->err));
  json_decref(workspace->class_names);
  workspace->class_names = names;
  workspace->run_count++;
  oxl_say(call, "%zu labels are in use", json_array_size(names));
  return oxl_command_status(call);
}

/* ---- The largest elements ---- */

oxl_status oxl_command_top(oxl_request *call) {
  oxl_tensor tensor;
  int64_t most, row = 0, indices[OXL_MOST_LARGEST];
  OXL_TRY(oxl_find_numbers(call, &tensor));
  OXL_TRY(oxl_word_integer(&call->arguments[1], "COUNT", 1, OXL_MOST_LARGEST, &most, call->err));
  oxl_tables tables = oxl_tables_of(&tensor.shape);
  int64_t count = oxl_tensor_count(&tensor);
  int64_t width = tables.column_axis < 0 ? tables.rows : tables.columns;
  if (call->argument_count > 2) {
    OXL_TRY(oxl_word_integer(&call->arguments[2], "ROW", 0, count / width - 1, &row, call->err));
    count = width;
  }
  bool is_row = count == width;
  json_t *list = json_array(), *names = class_names(call->workspace);
  int found = oxl_largest(&tensor, row * width, count, (int)most, indices);
  for (int i = 0; i < found; i++) {
    int64_t at = indices[i];
    oxl_label place = is_row ? oxl_index_label(&OXL_SHAPE(width), at % width)
                             : oxl_index_label(&tensor.shape, at);
    oxl_json_append(&list,
                    json_pack("{s:s, s:o, s:o, s:o}", "place", place.text, "number",
                              oxl_finite_json(oxl_tensor_double(&tensor, at)), "text",
                              oxl_element_json(&tensor, at), "label",
                              oxl_json_text(is_row ? class_name(names, width, at % width) : NULL)));
  }
  oxl_reply_merge(call->reply, json_pack("{s:o, s:I, s:b, s:b}", "largest", list, "labelCount",
                                         (json_int_t)json_array_size(names), "labelsFit",
                                         names_fit(names, width), "labelsFromFile",
                                         call->workspace->class_names != NULL));
  json_decref(names);
  return OXL_OK;
}

/* ---- Previews ---- */

static void append_briefly(oxl_text *text, const oxl_tensor *tensor, int64_t index) {
  double number = oxl_dtype_is_float(tensor->dtype) ? oxl_tensor_double(tensor, index) : NAN;
  if (isfinite(number))
    oxl_text_printf(text, fabs(number) >= 999.5 && fabs(number) < 1e6 ? "%.0f" : "%.3g", number);
  else
    oxl_append_element(text, tensor, index);
}

static void sum_up(oxl_text *text, const oxl_tensor *tensor, const oxl_statistics *s,
                   const json_t *names) {
  bool is_vector = oxl_tables_of(&tensor->shape).column_axis < 0;
  const char *name = is_vector && s->finite ? class_name(names, s->count, s->max_at) : NULL;
  if (!s->count) {
    oxl_text_printf(text, "empty");
  } else if (s->count > 1 && s->nans + s->infinities) {
    if (s->nans) oxl_text_printf(text, "%" PRId64 " NaN%s", s->nans, s->infinities ? ", " : "");
    if (s->infinities) oxl_text_printf(text, "%" PRId64 " infinite", s->infinities);
  } else if (name) {
    append_briefly(text, tensor, s->max_at);
    oxl_text_printf(text, " %s", name);
  } else if (s->count <= MOST_SPELLED + !oxl_dtype_is_float(tensor->dtype) || !s->finite) {
    for (int64_t i = 0; i < s->count && text->size < LONGEST_PREVIEW; i++) {
      if (i) oxl_text_printf(text, ", ");
      append_briefly(text, tensor, i);
    }
  } else {
    if (s->min == s->max) oxl_text_printf(text, "all ");
    append_briefly(text, tensor, s->min_at);
    if (s->min == s->max) return;
    oxl_text_printf(text, " to ");
    append_briefly(text, tensor, s->max_at);
  }
}

/* The first table, where a vector lies on its side. Of channels that come last, the first. */
static void add_thumbnail(json_t **entry, const oxl_tensor *tensor, oxl_text *cells) {
  oxl_tables tables = oxl_tables_of(&tensor->shape);
  const int64_t *dims = tensor->shape.dims;
  int64_t height = tables.rows, width = tables.columns, stride = 1;
  if (tables.column_axis < 0) height = 1, width = tables.rows;
  if (oxl_has_channels_last(&tensor->shape)) height = dims[1], width = dims[2], stride = dims[3];
  int64_t rows = oxl_min(height, THUMBNAIL), columns = oxl_min(width, THUMBNAIL);
  double shrunk[THUMBNAIL * THUMBNAIL];
  if (stride == 1)
    oxl_shrink_table(tensor, 0, height == 1 ? columns : rows, height == 1 ? 1 : columns, shrunk);
  for (int64_t i = 0; stride > 1 && i < rows * columns; i++)
    shrunk[i] = oxl_tensor_double(
        tensor, (i / columns * height / rows * width + i % columns * width / columns) * stride);
  oxl_text_append(cells, shrunk, (size_t)(rows * columns) * sizeof *shrunk);
  oxl_json_set(entry, "rows", json_integer(rows));
  oxl_json_set(entry, "columns", json_integer(columns));
}

static json_t *preview(const oxl_value *value, const oxl_look *look, const json_t *names,
                       oxl_text *cells) {
  const oxl_tensor *tensor = &look->datum.tensor;
  bool is_tensor = look->datum.kind == OXL_TENSOR;
  oxl_statistics s = is_tensor ? oxl_tensor_statistics(tensor) : (oxl_statistics){0};
  oxl_text text = {0};
  if (look->overwritten) oxl_text_printf(&text, "set: ");
  if (is_tensor)
    sum_up(&text, tensor, &s, names);
  else
    oxl_text_printf(&text, "%s", oxl_datum_label(&look->datum).text);
  json_t *entry = json_pack("{s:I, s:o, s:b}", "id", (json_int_t)value->id, "text",
                            text.failed ? NULL : oxl_json_text(text.data), "alarming",
                            s.nans + s.infinities > 0);
  oxl_text_free(&text);
  if (s.count > MOST_SPELLED + 1 && oxl_dtype_is_numeric(tensor->dtype))
    add_thumbnail(&entry, tensor, cells);
  return entry;
}

static bool is_output(const oxl_value *value) {
  const oxl_use *use = value->uses;
  while (use && use->node) use = use->next;
  return use && !value->graph->owner;
}

/* It stops after a moment, so that other commands get their turn. "done" tells how far it came. */
oxl_status oxl_command_previews(oxl_request *call) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  json_t *list = json_array(), *names = class_names(call->workspace);
  oxl_text cells = {0};
  size_t done = 0;
  for (double end = oxl_now() + patience_seconds;
       done < call->argument_count && (!done || oxl_now() < end); done++) {
    const oxl_value *value;
    oxl_look look = {0};
    if (oxl_lookup_value(call, &call->arguments[done], &value, NULL) == OXL_OK &&
        !value->initializer && oxl_debugger_look(d, value, false, &look, call->err) == OXL_OK)
      oxl_json_append(&list, preview(value, &look, is_output(value) ? names : NULL, &cells));
    oxl_datum_release(&look.datum);
  }
  oxl_reply_merge(call->reply, json_pack("{s:o, s:I}", "previews", list, "done", (json_int_t)done));
  oxl_reply_add_array(call->reply, "cells", OXL_F64, cells.data, cells.size / sizeof(double));
  call->reply->failed |= cells.failed;
  oxl_text_free(&cells);
  json_decref(names);
  return OXL_OK;
}
