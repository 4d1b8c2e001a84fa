#include "formats/json.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "formats/element_text.h"

json_t *oxl_json_bytes(oxl_bytes text) {
  oxl_text valid = {0};
  while (text.size) {
    int32_t c = oxl_utf8_next(&text);
    oxl_utf8_append(&valid, c < 0 ? 0xfffd : (uint32_t)c);
  }
  json_t *string = valid.failed ? NULL : json_stringn_nocheck(oxl_text_string(&valid), valid.size);
  oxl_text_free(&valid);
  return string;
}

json_t *oxl_json_string(const char *text) {
  return text ? oxl_json_bytes(oxl_bytes_of(text)) : json_null();
}

json_t *oxl_json_number(double number) {
  if (isfinite(number)) return json_real(number);
  return json_string(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
}

json_t *oxl_json_integers(const int64_t *numbers, int64_t count) {
  json_t *list = json_array();
  for (int64_t i = 0; i < count; i++) oxl_json_append(&list, json_integer(numbers[i]));
  return list;
}

json_t *oxl_element_json(const oxl_tensor *tensor, int64_t index) {
  oxl_text text = {0};
  oxl_element_text(&text, tensor, index);
  json_t *string = text.failed ? NULL : oxl_json_string(oxl_text_string(&text));
  oxl_text_free(&text);
  return string;
}

static int append_dumped(const char *data, size_t size, void *text) {
  oxl_text_append(text, data, size);
  return 0;
}

void oxl_json_dump(const json_t *value, oxl_text *text) {
  if (json_dump_callback(value, append_dumped, text, JSON_COMPACT)) text->failed = true;
}

bool oxl_json_print_string(FILE *stream, oxl_bytes text) {
  json_t *string = oxl_json_bytes(text);
  if (!string) return false;
  json_dumpf(string, stream, JSON_ENCODE_ANY);
  json_decref(string);
  return true;
}

static void drop(json_t **container) {
  json_decref(*container);
  *container = NULL;
}

void oxl_json_append(json_t **array, json_t *item) {
  if (json_array_append_new(*array, item)) drop(array);
}

void oxl_json_set(json_t **object, const char *key, json_t *item) {
  json_t *valid_key = oxl_json_string(key);
  if (json_object_set_new(*object, json_string_value(valid_key), item)) drop(object);
  json_decref(valid_key);
}
