#include "apps/cli/values.h"

#include <inttypes.h>
#include <math.h>

#include "apps/cli/terminal.h"
#include "tools/statistics.h"

enum { SHOWN_ELEMENTS = 10, SHOWN_ITEMS = 5, SHOWN_STRING_BYTES = 60, JSON_ELEMENTS = 100 };

static void append_brief(oxl_text *line, const oxl_tensor *tensor, int64_t index) {
  if (tensor->dtype == OXL_STRING) {
    oxl_bytes string = oxl_tensor_string(tensor, index);
    oxl_text_append(line, "\"", 1);
    cli_escape(line, (oxl_bytes){string.data, oxl_min((int64_t)string.size, SHOWN_STRING_BYTES)});
    oxl_text_printf(line, "%s\"", string.size > SHOWN_STRING_BYTES ? "..." : "");
  } else if (oxl_dtype_is_float(tensor->dtype) && isfinite(oxl_tensor_double(tensor, index))) {
    oxl_text_printf(line, "%.4g", oxl_tensor_double(tensor, index));
  } else {
    oxl_element_text(line, tensor, index);
  }
}

static void append_statistics(oxl_text *line, const oxl_tensor *tensor) {
  oxl_statistics s = oxl_tensor_statistics(tensor);
  if (tensor->dtype == OXL_BOOL) {
    oxl_text_printf(line, "  %" PRId64 " true, %" PRId64 " false", s.count - s.zeros, s.zeros);
    return;
  }
  if (s.finite) {
    oxl_text_printf(line, "  min ");
    append_brief(line, tensor, s.min_at);
    oxl_text_printf(line, "  max ");
    append_brief(line, tensor, s.max_at);
    oxl_text_printf(line, " at %s  mean %.4g  deviation %.4g",
                    oxl_index_label(&tensor->shape, s.max_at).text, s.mean, s.deviation);
  }
  if (s.nans) oxl_text_printf(line, "  %s NaN", cli_count_label(s.nans).text);
  if (s.infinities) oxl_text_printf(line, "  %s infinite", cli_count_label(s.infinities).text);
}

static void print_tensor(const oxl_tensor *tensor, int indent) {
  int64_t count = oxl_tensor_count(tensor);
  oxl_text line = {0};
  if (count > 1) append_statistics(&line, tensor);
  if (line.size) cli_line("%*s%s", indent, "", line.data);
  line.size = 0;
  for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++) {
    if (i) oxl_text_append(&line, ", ", 2);
    append_brief(&line, tensor, i);
  }
  if (count > SHOWN_ELEMENTS)
    oxl_text_printf(&line, ", and %s more", cli_count_label(count - SHOWN_ELEMENTS).text);
  cli_line("%*s  %s", indent, "", count ? oxl_text_string(&line) : "(empty)");
  oxl_text_free(&line);
}

static void append_entry(oxl_text *line, const oxl_datum *map, int64_t index) {
  append_brief(line, &map->items[0].tensor, index);
  oxl_text_printf(line, ": ");
  append_brief(line, &map->items[1].tensor, index);
}

/* Of a map too large to show whole, the largest value is told too: it is a classifier's choice. */
static void print_map(const char *name, const oxl_datum *map, int indent) {
  const oxl_tensor *keys = &map->items[0].tensor, *values = &map->items[1].tensor;
  int64_t count = oxl_tensor_count(keys);
  oxl_text line = {0};
  for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++) {
    if (i) oxl_text_printf(&line, ", ");
    append_entry(&line, map, i);
  }
  if (count > SHOWN_ELEMENTS) {
    oxl_text_printf(&line, ", and %s more", cli_count_label(count - SHOWN_ELEMENTS).text);
    oxl_statistics s = oxl_tensor_statistics(values);
    if (s.finite) oxl_text_printf(&line, "; the largest is ");
    if (s.finite) append_entry(&line, map, s.max_at);
  }
  cli_line("%*s%s: {%s}", indent, "", name, oxl_text_string(&line));
  oxl_text_free(&line);
}

static void print_datum(const char *name, const oxl_datum *datum, int indent) {
  if (datum->kind == OXL_MAP) {
    print_map(name, datum, indent);
    return;
  }
  cli_line("%*s%s: %s", indent, "", name, oxl_datum_label(datum).text);
  while (datum->kind == OXL_OPTIONAL && datum->count) datum = datum->items;
  if (datum->kind == OXL_TENSOR) print_tensor(&datum->tensor, indent);
  for (size_t i = 0; i < datum->count && i < SHOWN_ITEMS; i++) {
    char item[32];
    snprintf(item, sizeof item, "item %zu", i);
    print_datum(item, &datum->items[i], indent + 2);
  }
  if (datum->count > SHOWN_ITEMS)
    cli_line("%*s  and %zu more", indent, "", datum->count - SHOWN_ITEMS);
}

void cli_print_value(const oxl_named_datum *value) { print_datum(value->name, &value->datum, 0); }

static json_t *element_json(const oxl_tensor *tensor, int64_t index) {
  oxl_dtype dtype = tensor->dtype;
  if (dtype == OXL_STRING) return oxl_json_bytes(oxl_tensor_string(tensor, index));
  if (dtype == OXL_BOOL) return json_boolean(oxl_tensor_int(tensor, index));
  if (oxl_dtype_is_float(dtype)) return oxl_json_number(oxl_tensor_double(tensor, index));
  if (oxl_dtype_is_integer(dtype) && (dtype != OXL_U64 || oxl_tensor_int(tensor, index) >= 0))
    return json_integer(oxl_tensor_int(tensor, index));
  /* A complex number, or an integer that Jansson cannot hold. */
  return oxl_element_json(tensor, index);
}

static void add_tensor_json(json_t **object, const oxl_tensor *tensor) {
  json_t *shape = oxl_json_integers(tensor->shape.dims, tensor->shape.rank), *first = json_array();
  oxl_json_set(object, "dtype", json_string(oxl_dtype_name(tensor->dtype)));
  oxl_json_set(object, "shape", shape);
  oxl_statistics s = oxl_tensor_statistics(tensor);
  if (oxl_dtype_is_numeric(tensor->dtype)) {
    oxl_json_set(object, "min", s.finite ? element_json(tensor, s.min_at) : json_null());
    oxl_json_set(object, "max", s.finite ? element_json(tensor, s.max_at) : json_null());
    oxl_json_set(object, "mean", s.finite ? oxl_json_number(s.mean) : json_null());
    oxl_json_set(object, "deviation", s.finite ? oxl_json_number(s.deviation) : json_null());
    oxl_json_set(object, "nans", json_integer(s.nans));
    oxl_json_set(object, "infinities", json_integer(s.infinities));
    oxl_json_set(object, "zeros", json_integer(s.zeros));
  }
  for (int64_t i = 0; i < s.count && i < JSON_ELEMENTS; i++)
    oxl_json_append(&first, element_json(tensor, i));
  oxl_json_set(object, "first_values", first);
}

/* Two lists, since JSON's own keys cannot be integers. */
static void add_map_json(json_t **object, const oxl_datum *map) {
  for (int part = 0; part < 2; part++) {
    const oxl_tensor *tensor = &map->items[part].tensor;
    json_t *list = json_array();
    for (int64_t i = 0; i < oxl_tensor_count(tensor); i++)
      oxl_json_append(&list, element_json(tensor, i));
    oxl_json_set(object, part ? "values" : "keys", list);
  }
}

static json_t *datum_json(json_t *object, const oxl_datum *datum) {
  oxl_json_set(&object, "type", json_string(oxl_datum_label(datum).text));
  if (datum->kind == OXL_TENSOR) {
    add_tensor_json(&object, &datum->tensor);
    return object;
  }
  if (datum->kind == OXL_MAP) {
    add_map_json(&object, datum);
    return object;
  }
  json_t *items = json_array();
  for (size_t i = 0; i < datum->count; i++)
    oxl_json_append(&items, datum_json(json_object(), &datum->items[i]));
  oxl_json_set(&object, "items", items);
  return object;
}

static json_t *named_json(const oxl_named_datum *value) {
  return datum_json(json_pack("{so}", "name", oxl_json_string(value->name)), &value->datum);
}

json_t *cli_values_json(const oxl_named_datum *values, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) oxl_json_append(&list, named_json(&values[i]));
  return list;
}
