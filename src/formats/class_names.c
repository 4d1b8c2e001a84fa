#include "formats/class_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/encoding.h"

enum { MOST_CLASSES = 1 << 20 };

static const char *append_quoted(oxl_text *json, const char *at) {
  char quote = *at++;
  oxl_text_append(json, "\"", 1);
  for (; *at && *at != quote; at++) {
    bool is_escape = *at == '\\' && at[1];
    at += is_escape;
    if (*at == '"' || (is_escape && *at != '\'')) oxl_text_append(json, "\\", 1);
    oxl_text_append(json, at, 1);
  }
  oxl_text_append(json, "\"", 1);
  return at + (*at != 0);
}

/* Python differs from JSON in its quotes, in numbers as keys, and in a comma after the last item.
 */
static json_t *parse_literal(const char *at) {
  oxl_text json = {0};
  while (*at) {
    size_t digits = strspn(at, "0123456789");
    if (*at == '"' || *at == '\'') {
      at = append_quoted(&json, at);
    } else if (digits) {
      oxl_text_printf(&json, "\"%.*s\"", (int)digits, at);
      at += digits;
    } else {
      if (*at != ',' || !strchr("]}", at[1 + strspn(at + 1, " \t\r\n")]))
        oxl_text_append(&json, at, 1);
      at++;
    }
  }
  json_t *parsed = json.failed ? NULL : json_loadb(json.data, json.size, 0, NULL);
  oxl_text_free(&json);
  return parsed;
}

/* Of a list, such as ["n01440764", "tench"], the last item is the name. */
static bool put_name(json_t *names, size_t index, json_t *item) {
  if (json_is_array(item)) item = json_array_get(item, json_array_size(item) - 1);
  if (!json_is_string(item) || index >= MOST_CLASSES) return false;
  while (json_array_size(names) <= index)
    if (json_array_append_new(names, json_string(""))) return false;
  return !json_array_set(names, index, item);
}

static json_t *names_in_literal(json_t *literal) {
  json_t *names = json_array(), *item;
  const char *key;
  size_t index;
  bool ok = true;
  json_array_foreach(literal, index, item) ok = ok && put_name(names, index, item);
  json_object_foreach(literal, key, item) {
    char *end;
    index = strtoul(key, &end, 10);
    ok = ok && end > key && !*end && put_name(names, index, item);
  }
  json_decref(literal);
  if (!ok) json_array_clear(names);
  return names;
}

static json_t *names_in_lines(const char *at, const char *end) {
  const char *ends = at + strcspn(at, "\r\n") < end ? "\r\n" : ",\r\n";
  json_t *names = json_array();
  while (at < end && json_array_size(names) < MOST_CLASSES) {
    at += strspn(at, " \t");
    size_t size = strcspn(at, ends);
    oxl_json_append(&names, oxl_json_bytes((oxl_bytes){(const uint8_t *)at, size}));
    at += size + 1 + !strncmp(at + size, "\r\n", 2);
  }
  return names;
}

oxl_status oxl_parse_class_names(oxl_bytes contents, json_t **names, oxl_error *err) {
  oxl_text text = {0};
  *names = NULL;
  oxl_status status = oxl_looks_like_text(contents)
                          ? oxl_decode_text(contents, &(oxl_reading){0}, &text, err)
                          : oxl_fail(err, OXL_BAD_INPUT, "labels must be text");
  if (status == OXL_OK) {
    const char *start = oxl_text_string(&text), *end = start + strlen(start);
    const char *first = start + strspn(start, " \t\r\n");
    while (end > start && isspace((unsigned char)end[-1])) end--;
    /* A vocabulary may start with a name such as [PAD]. */
    json_t *literal = *first == '[' || *first == '{' ? parse_literal(first) : NULL;
    *names = literal || *first == '{' ? names_in_literal(literal) : names_in_lines(start, end);
  }
  oxl_text_free(&text);
  if (status != OXL_OK || json_array_size(*names) > 1) return status;
  json_decref(*names);
  *names = NULL;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "labels are two or more names: one on each line, or in a JSON list, or in a JSON "
                  "object by class number");
}

json_t *oxl_class_names_of(const oxl_model *model) {
  static const char *const keys[] = {"labels",      "names",        "classes",
                                     "class_names", "class_labels", "id2label"};
  json_t *names = NULL;
  for (size_t i = 0; !names && i < model->metadata_count; i++) {
    const oxl_property *entry = &model->metadata[i];
    for (size_t k = 0; entry->key && entry->value && k < OXL_COUNT(keys); k++)
      if (!strcasecmp(entry->key, keys[k]))
        oxl_parse_class_names((oxl_bytes){(const uint8_t *)entry->value, strlen(entry->value)},
                              &names, &(oxl_error){0});
  }
  return names;
}
