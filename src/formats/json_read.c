#include <math.h>
#include <string.h>

#include "formats/element_text.h"
#include "formats/json_values.h"
#include "formats/numbers.h"
#include "formats/polygraphy.h"

typedef struct {
  oxl_shape nested;
  oxl_tensor strings; /* If that is what is wanted. */
  oxl_numbers numbers;
  int64_t count;
  oxl_error *err;
} gatherer;

static oxl_status gather_number(gatherer *g, json_t *item) {
  oxl_number number = {OXL_F64, .real = NAN}; /* JavaScript writes NaN as null. */
  if (json_is_integer(item)) {
    number = (oxl_number){OXL_I64, .integer = json_integer_value(item)};
  } else if (json_is_real(item)) {
    number.real = json_real_value(item);
  } else if (json_is_boolean(item)) {
    number = (oxl_number){OXL_I64, .integer = json_is_true(item)};
  } else if (json_is_string(item)) {
    const char *text = json_string_value(item);
    const char *fault = oxl_scan_number(text, json_string_length(item), &number);
    if (fault) return oxl_fail(g->err, OXL_BAD_INPUT, "'%.40s' is %s", text, fault);
  } else if (!json_is_null(item)) {
    return oxl_fail(g->err, OXL_BAD_INPUT, "there is an object where a number should be");
  }
  return oxl_numbers_add(&g->numbers, number, g->err);
}

static oxl_status gather_string(gatherer *g, json_t *item) {
  if (!json_is_string(item))
    return oxl_fail(g->err, OXL_BAD_INPUT, "a string is wanted, so it needs quotes");
  oxl_bytes text = {(const uint8_t *)json_string_value(item), json_string_length(item)};
  return oxl_tensor_set_string(&g->strings, g->count, text, g->err);
}

/* Without `store`, it only checks that the lists are even, before anything is allocated. */
static oxl_status gather(gatherer *g, json_t *item, int axis, bool store) {
  if (axis == g->nested.rank && !json_is_array(item)) {
    if (store) OXL_TRY(g->strings.dtype ? gather_string(g, item) : gather_number(g, item));
    g->count++;
    return OXL_OK;
  }
  if (axis == g->nested.rank || !json_is_array(item) ||
      (int64_t)json_array_size(item) != g->nested.dims[axis])
    return oxl_fail(g->err, OXL_BAD_INPUT, "the lists are not all of the same length");
  for (size_t i = 0; i < json_array_size(item); i++)
    OXL_TRY(gather(g, json_array_get(item, i), axis + 1, store));
  return OXL_OK;
}

static oxl_status gather_all(gatherer *g, json_t *value, bool store) {
  g->count = 0;
  oxl_status status = gather(g, value, 0, store);
  if (status == OXL_OK || !g->nested.rank || !oxl_shape_count(&g->nested)) return status;
  return oxl_context(g->err, status, "at %s", oxl_index_label(&g->nested, g->count).text);
}

static bool spells_number(json_t *string) {
  oxl_number number;
  return !oxl_scan_number(json_string_value(string), json_string_length(string), &number);
}

static oxl_status read_tensor(json_t *value, const oxl_type *type, oxl_tensor *tensor,
                              oxl_error *err) {
  if (oxl_is_polygraphy_object(value)) return oxl_polygraphy_array(value, tensor, err);
  gatherer g = {.err = err};
  json_t *first = value;
  for (; json_is_array(first); first = json_array_get(first, 0)) {
    if (g.nested.rank == OXL_MAX_RANK)
      return oxl_fail(err, OXL_OVER_LIMIT, "lists cannot be over %d deep", OXL_MAX_RANK);
    g.nested.dims[g.nested.rank++] = (int64_t)json_array_size(first);
  }
  OXL_TRY(oxl_shape_check(&g.nested, err));
  OXL_TRY(gather_all(&g, value, false));
  oxl_shape shape = g.nested;
  if (shape.rank <= 1 && type->rank >= 0) OXL_TRY(oxl_shape_for_count(type, g.count, &shape, err));
  bool is_text =
      type->dtype ? type->dtype == OXL_STRING : json_is_string(first) && !spells_number(first);
  OXL_TRY(is_text ? oxl_tensor_create(&g.strings, OXL_STRING, &shape, err)
                  : oxl_numbers_create(&g.numbers, type->dtype, &shape, err));
  oxl_status status = gather_all(&g, value, true);
  *tensor = is_text ? g.strings : g.numbers.tensor;
  return status;
}

static oxl_status read_map(json_t *object, const oxl_type *type, oxl_datum *map, oxl_error *err) {
  json_t *halves[] = {json_array(), json_array()}, *item;
  const char *key;
  json_object_foreach(object, key, item) {
    oxl_json_append(&halves[0], json_string(key));
    oxl_json_append(&halves[1], json_incref(item));
  }
  oxl_status status =
      halves[0] && halves[1] ? oxl_datum_create(map, OXL_MAP, 2, err) : oxl_no_memory(err);
  for (int i = 0; i < 2; i++) {
    oxl_type half = {OXL_TENSOR, i ? oxl_tensor_type(type->element)->dtype : type->dtype,
                     OXL_UNKNOWN_RANK};
    oxl_datum given = {OXL_TENSOR};
    if (status == OXL_OK) status = read_tensor(halves[i], &half, &given.tensor, err);
    if (status == OXL_OK) {
      map->items[i].kind = OXL_TENSOR;
      status = oxl_tensor_convert(&map->items[i].tensor, &given.tensor,
                                  half.dtype ? half.dtype : given.tensor.dtype, err);
    }
    oxl_datum_release(&given);
    json_decref(halves[i]);
  }
  return status;
}

/* The caller releases `datum`, even on failure. */
static oxl_status read_datum(json_t *value, const oxl_type *type, oxl_datum *datum,
                             oxl_error *err) {
  oxl_kind kind = type ? type->kind : OXL_TENSOR;
  if (kind == OXL_OPTIONAL)
    return json_is_null(value) ? oxl_datum_create(datum, kind, 0, err)
                               : read_datum(value, type->element, datum, err);
  if (kind == OXL_MAP && json_is_object(value)) return read_map(value, type, datum, err);
  if (kind != OXL_SEQUENCE || !json_is_array(value)) {
    datum->kind = OXL_TENSOR;
    return read_tensor(value, oxl_tensor_type(type), &datum->tensor, err);
  }
  OXL_TRY(oxl_datum_create(datum, kind, json_array_size(value), err));
  oxl_type element = type->element ? *type->element : (oxl_type){0};
  element.rank = OXL_UNKNOWN_RANK;
  for (size_t i = 0; i < datum->count; i++) {
    oxl_status status = read_datum(json_array_get(value, i), &element, &datum->items[i], err);
    if (status != OXL_OK) return oxl_context(err, status, "item %zu", i);
  }
  return OXL_OK;
}

static oxl_status add_value(json_t *value, const char *name, const oxl_type *type,
                            oxl_data_set *set, oxl_error *err) {
  oxl_datum datum = {0};
  oxl_status status = read_datum(value, type, &datum, err);
  if (status == OXL_OK) return oxl_data_set_add(set, name, &datum, err);
  oxl_datum_release(&datum);
  return *name ? oxl_context(err, status, "'%.200s'", name) : status;
}

static oxl_status add_members(json_t *object, const oxl_reading *reading, oxl_data_set *set,
                              oxl_error *err) {
  if (!json_object_size(object)) return oxl_fail(err, OXL_BAD_INPUT, "it holds no values");
  oxl_map types = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < reading->wanted_count; i++)
    if (!oxl_map_put_name(&types, reading->wanted[i].name, (void *)reading->wanted[i].type))
      status = oxl_no_memory(err);
  const oxl_type *only = json_object_size(object) == 1 ? oxl_wanted_type(reading) : NULL;
  const char *name;
  json_t *value;
  json_object_foreach(object, name, value) {
    if (status == OXL_OK)
      status = add_value(value, name, only ? only : oxl_map_get_name(&types, name), set, err);
  }
  oxl_map_free(&types);
  return status;
}

/* [{"a": 1, "b": 2}, {"a": 3, "b": 4}] is {"a": [1, 3], "b": [2, 4]}. */
static oxl_status add_records(json_t *records, const oxl_reading *reading, oxl_data_set *set,
                              oxl_error *err) {
  json_t *columns = json_object(), *first = json_array_get(records, 0), *value;
  const char *name;
  size_t odd = 0;
  json_object_foreach(first, name, value) {
    json_t *column = json_array();
    for (size_t i = 0; !odd && i < json_array_size(records); i++) {
      json_t *record = json_array_get(records, i), *item = json_object_get(record, name);
      if (!item || json_object_size(record) != json_object_size(first)) odd = i;
      oxl_json_append(&column, json_incref(item));
    }
    oxl_json_set(&columns, name, column);
  }
  oxl_status status =
      odd       ? oxl_fail(err, OXL_BAD_INPUT, "records 1 and %zu have different keys", odd + 1)
      : columns ? add_members(columns, reading, set, err)
                : oxl_no_memory(err);
  json_decref(columns);
  return status;
}

/* Jansson takes neither Python's NaN and Infinity nor integers past int64, so they become strings,
 * which are numbers again where numbers are wanted. */
static void quote_odd_numbers(const char *text, oxl_text *out) {
  const char *at = text, *copied = text;
  while (*at) {
    if (*at == '"') {
      for (at++; *(at += strcspn(at, "\"\\")) == '\\';) at += at[1] ? 2 : 1;
      at += *at != '\0';
      continue;
    }
    size_t size = strcspn(at, "\"[]{},: \t\r\n"), sign = *at == '-';
    if (size && ((size - sign >= 19 && strspn(at + sign, "0123456789") == size - sign) ||
                 strncmp(at + sign, "NaN", 3) == 0 || strncmp(at + sign, "Infinity", 8) == 0)) {
      oxl_text_append(out, copied, (size_t)(at - copied));
      oxl_text_printf(out, "\"%.*s\"", (int)size, at);
      copied = at + size;
    }
    at += size ? size : 1;
  }
  if (copied != text) oxl_text_append(out, copied, (size_t)(at - copied));
}

static oxl_status read_root(json_t *root, const oxl_reading *reading, oxl_data_set *set,
                            oxl_error *err) {
  OXL_TRY(oxl_polygraphy_iteration(&root, reading, err));
  const oxl_type *type = oxl_wanted_type(reading);
  bool takes_objects = type && (type->kind == OXL_MAP || type->kind == OXL_SEQUENCE);
  if (json_is_object(root) && !oxl_is_polygraphy_object(root) &&
      !(type && type->kind == OXL_MAP &&
        !json_is_object(json_object_iter_value(json_object_iter(root)))))
    return add_members(root, reading, set, err);
  if (json_is_object(json_array_get(root, 0)) && !takes_objects)
    return add_records(root, reading, set, err);
  return add_value(root, "", type, set, err);
}

oxl_status oxl_json_values_parse(const char *text, const oxl_reading *reading, oxl_data_set *set,
                                 oxl_error *err) {
  oxl_text quoted = {0};
  quote_odd_numbers(text, &quoted);
  json_error_t fault = {.text = "out of memory"};
  json_t *root =
      quoted.failed ? NULL
                    : json_loads(quoted.size ? quoted.data : text,
                                 JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &fault);
  oxl_text_free(&quoted);
  if (!root)
    return oxl_fail(err, OXL_BAD_FILE, "line %d is not valid JSON: %s%s", fault.line, fault.text,
                    json_error_code(&fault) == json_error_invalid_utf8
                        ? ". Save it as UTF-8, or name its encoding with --encoding"
                        : "");
  oxl_status status = read_root(root, reading, set, err);
  json_decref(root);
  return status;
}
