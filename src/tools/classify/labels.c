/* Between the numbers of classes and their names. */
#include <ctype.h>
#include <math.h>

#include "formats/accents.h"
#include "formats/table/grid.h"
#include "tools/classify/classifier.h"

oxl_status oxl_labels_fit(oxl_labels *labels, const oxl_classify_options *options, int64_t classes,
                          oxl_error *err) {
  int64_t count = (int64_t)json_array_size(labels->list), offset = options->label_offset;
  if (count == classes) labels->shift = offset; /* They name all of the output. */
  if (!labels->list || !classes || count == classes || count == classes - offset) return OXL_OK;
  if (!options->labels) { /* Those of the model were not asked for. */
    labels->list = NULL;
    return OXL_OK;
  }
  oxl_error_set(err, "there are %lld labels, but the model has %lld classes", (long long)count,
                (long long)classes);
  if (options->has_offset) {
    if (options->warn) options->warn(options->context, err->message);
    return OXL_OK;
  }
  oxl_error counts = *err;
  return oxl_fail(
      err, OXL_BAD_INPUT,
      "%.200s. Give --label-offset %lld if the extra ones come first, or 0 if they come last",
      counts.message, (long long)(classes - count));
}

const char *oxl_label_of(const oxl_labels *labels, int64_t number) {
  const char *label =
      json_string_value(json_array_get(labels->list, (size_t)(number + labels->shift)));
  return label && *label ? label : NULL;
}

/* Without regard to letter case or how accents are spelt, and with a space for each underscore. */
static char *key_of(oxl_arena *arena, const char *text, size_t size) {
  char *key = oxl_arena_string(arena, text, size);
  if (key) key = oxl_join_accents(arena, key);
  for (char *at = key; key && *at; at++)
    *at = (char)(*at == '_' ? ' ' : tolower((unsigned char)*at));
  return key;
}

typedef struct {
  int64_t place, other; /* The other is -1 unless two share the key. */
  bool is_whole;
} meaning;

static bool add_key(oxl_labels *labels, const char *text, size_t size, size_t place) {
  const char *key = key_of(&labels->arena, text, size);
  meaning *known = key ? oxl_map_get_name(&labels->places, key) : NULL;
  meaning found = {(int64_t)place, -1, !text[size]};
  if (!known) {
    known = oxl_arena_copy(&labels->arena, &found, sizeof found);
    return key && known && oxl_map_put_name(&labels->places, key, known);
  }
  if (found.is_whole > known->is_whole) *known = found;
  if (found.is_whole == known->is_whole && found.place != known->place) known->other = found.place;
  return true;
}

/* "n01440764 tench, Tinca tinca" is also called "n01440764", and "tench, Tinca tinca" "tench". */
static bool index_labels(oxl_labels *labels) {
  bool has_memory = true;
  for (size_t i = 0; has_memory && i < json_array_size(labels->list); i++) {
    const char *label = json_string_value(json_array_get(labels->list, i));
    size_t word = strcspn(label, " \t");
    bool has_code = word > 1 && isdigit((unsigned char)label[word - 1]);
    has_memory = add_key(labels, label, strlen(label), i) &&
                 add_key(labels, label, has_code ? word : strcspn(label, ","), i);
  }
  return has_memory;
}

bool oxl_is_class_number(const char *text, int64_t *number) {
  oxl_bytes cell = oxl_bytes_of(text);
  oxl_number read;
  bool is_number = isdigit((unsigned char)text[*text == '-' || *text == '+']) &&
                   !oxl_cell_number(cell, strchr(text, ',') ? ',' : '.', &read);
  double value = !is_number              ? NAN
                 : read.dtype == OXL_I64 ? (double)read.integer
                 : read.dtype == OXL_F64 ? read.real
                                         : NAN;
  if (!(fabs(value) < 1e15 && value == floor(value))) return false;
  *number = (int64_t)value;
  return true;
}

oxl_status oxl_class_called(oxl_labels *labels, const char *text, int64_t *number, oxl_error *err) {
  if (oxl_is_class_number(text, number)) return OXL_OK;
  if (!labels->places.count && !index_labels(labels)) return oxl_no_memory(err);
  oxl_arena_mark mark = oxl_arena_save(&labels->arena);
  const char *key = key_of(&labels->arena, text, strlen(text));
  if (!key) return oxl_no_memory(err);
  const meaning *known = oxl_map_get_name(&labels->places, key);
  oxl_arena_rewind(&labels->arena, mark);
  if (!known)
    return oxl_fail(err, OXL_BAD_INPUT, "'%.200s' is %s", text,
                    labels->list ? "neither the number of a class nor one of the labels"
                                 : "not the number of a class. For names, give --labels");
  *number = known->place - labels->shift;
  if (known->other < 0) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "both class %lld and class %lld are called '%.200s'. Give the number",
                  (long long)*number, (long long)(known->other - labels->shift), text);
}

void oxl_labels_free(oxl_labels *labels) {
  oxl_map_free(&labels->places);
  oxl_arena_free(&labels->arena);
}
