#include "formats/reading.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define METADATA_PREFIX "onnxlab.v1."

static const char *const option_names[] = {
#define X(id, name, ...) name,
    OXL_READ_OPTIONS(X)
#undef X
};

/* ONNX's own way for a model to say what pictures it takes. */
static const struct {
  oxl_option option;
  const char *key, *value, *means;
} standard_metadata[] = {
    {OXL_OPTION_CHANNELS, "Image.BitmapPixelFormat", "Gray8", "grey"},
    {OXL_OPTION_CHANNELS, "Image.BitmapPixelFormat", "Rgb8", "rgb"},
    {OXL_OPTION_CHANNELS, "Image.BitmapPixelFormat", "Bgr8", "bgr"},
    {OXL_OPTION_CHANNELS, "Image.BitmapPixelFormat", "Rgba8", "rgba"},
    {OXL_OPTION_CHANNELS, "Image.BitmapPixelFormat", "Bgra8", "bgra"},
    {OXL_OPTION_RANGE, "Image.NominalPixelRange", "NominalRange_0_255", "0,255"},
    {OXL_OPTION_RANGE, "Image.NominalPixelRange", "Normalized_0_1", "0,1"},
    {OXL_OPTION_RANGE, "Image.NominalPixelRange", "Normalized_1_1", "-1,1"},
    {OXL_OPTION_RANGE, "Image.NominalPixelRange", "NominalRange_16_235", "16,235"},
};

oxl_status oxl_option_find(const char *name, oxl_option *option, oxl_error *err) {
  for (*option = 0; *option < OXL_OPTION_COUNT; ++*option)
    if (strcmp(name, option_names[*option]) == 0) return OXL_OK;
#define X(id, name, ...) " " name
  return oxl_fail(err, OXL_BAD_USAGE, "'%.40s' is not one of the options:" OXL_READ_OPTIONS(X),
                  name);
#undef X
}

oxl_status oxl_options_check_used(const oxl_read_options *options, oxl_error *err) {
  for (int i = 0; i < OXL_OPTION_COUNT; i++)
    if (options->given[i] && !options->used[i])
      return oxl_fail(err, OXL_BAD_USAGE, "%s does not apply to any file that was given",
                      option_names[i]);
  return OXL_OK;
}

const oxl_type *oxl_wanted_type(const oxl_reading *reading) {
  return reading->wanted_count == 1 ? reading->wanted->type : NULL;
}

const oxl_type *oxl_tensor_type(const oxl_type *type) {
  static const oxl_type any = {OXL_TENSOR, OXL_NO_DTYPE, OXL_UNKNOWN_RANK};
  if (type && type->kind == OXL_OPTIONAL) type = type->element;
  return type && type->kind == OXL_TENSOR && type->rank <= OXL_MAX_RANK ? type : &any;
}

const oxl_type *oxl_wanted_tensor(const oxl_reading *reading) {
  return oxl_tensor_type(oxl_wanted_type(reading));
}

void oxl_note(const oxl_reading *reading, const char *format, ...) {
  if (!reading->notes) return;
  char clause[400];
  OXL_FORMAT_INTO(clause, format);
  oxl_text_printf(reading->notes, "%s%s", reading->notes->size ? "; " : "", clause);
}

static const char *metadata_means(const oxl_property *property, oxl_option option) {
  const char *key = property->key, *value = property->value;
  if (!key || !value) return NULL;
  if (oxl_starts_with(key, METADATA_PREFIX) &&
      strcmp(key + strlen(METADATA_PREFIX), option_names[option] + 2) == 0)
    return value;
  for (size_t i = 0; i < OXL_COUNT(standard_metadata); i++)
    if (standard_metadata[i].option == option && strcasecmp(key, standard_metadata[i].key) == 0 &&
        strcasecmp(value, standard_metadata[i].value) == 0)
      return standard_metadata[i].means;
  return NULL;
}

const char *oxl_option_text(const oxl_reading *reading, oxl_option option) {
  if (reading->options && reading->options->given[option]) {
    reading->options->used[option] = true;
    return reading->options->given[option];
  }
  /* A preset that the user asks for takes the place of all that the model says. */
  if (!reading->model || (reading->options && reading->options->given[OXL_OPTION_PRESET]))
    return NULL;
  for (size_t i = 0; i < reading->model->metadata_count; i++) {
    const char *text = metadata_means(&reading->model->metadata[i], option);
    if (text) return text;
  }
  return NULL;
}

oxl_status oxl_option_choice(const oxl_reading *reading, oxl_option option, const char *choices,
                             int *choice, oxl_error *err) {
  const char *text = oxl_option_text(reading, option);
  if (!text) return OXL_OK;
  int index = oxl_choice_index(choices, strcasecmp(text, "gray") == 0 ? "grey" : text);
  if (index < 0)
    return oxl_fail(err, OXL_BAD_USAGE, "%s takes %s, not '%.40s'", option_names[option], choices,
                    text);
  *choice = index;
  return OXL_OK;
}

oxl_status oxl_option_integer(const oxl_reading *reading, oxl_option option, int low, int high,
                              int *number, oxl_error *err) {
  const char *text = oxl_option_text(reading, option);
  if (!text) return OXL_OK;
  char *end;
  long value = strtol(text, &end, 10);
  if (*end || value < low || value > high)
    return oxl_fail(err, OXL_BAD_USAGE, "%s takes a whole number from %d to %d, not '%.40s'",
                    option_names[option], low, high, text);
  *number = (int)value;
  return OXL_OK;
}

oxl_status oxl_option_numbers(const oxl_reading *reading, oxl_option option, int count, bool spread,
                              double *numbers, oxl_error *err) {
  const char *text = oxl_option_text(reading, option);
  if (!text) return OXL_OK;
  const char *at = text + strspn(text, "[( ");
  int found = 0;
  for (char *end; found < count; at = end + strspn(end, ", ")) {
    double number = strtod(at, &end);
    if (end == at || !isfinite(number)) break;
    numbers[found++] = number;
  }
  if (at[strspn(at, "]) ")] || (found != count && !(spread && found == 1)))
    return oxl_fail(err, OXL_BAD_USAGE, "%s takes %s%d number%s, not '%.60s'", option_names[option],
                    spread && count > 1 ? "1 or " : "", count,
                    count > 1 ? "s with commas between them" : "", text);
  for (int i = found; i < count; i++) numbers[i] = numbers[0];
  return OXL_OK;
}

typedef struct {
  int64_t fixed; /* The product of the sizes that are not open. */
  int open_count, last_open;
} axes_survey;

/* Also sets those axes of `shape`, with 1 for an open size. */
static axes_survey survey_axes(const oxl_type *type, int begin, int end, oxl_shape *shape) {
  axes_survey s = {1};
  for (int i = begin; i < end; i++) {
    int64_t size = type->dims[i].size;
    shape->dims[i] = size < 0 ? 1 : size;
    if (size < 0) s.open_count++, s.last_open = i;
    if (__builtin_mul_overflow(s.fixed, shape->dims[i], &s.fixed)) s.fixed = INT64_MAX;
  }
  return s;
}

/* Besides the batch, only one open size may take up the count. */
static bool fill_axes(const oxl_type *type, int begin, int end, int64_t count, oxl_shape *shape) {
  axes_survey s = survey_axes(type, begin, end, shape);
  if (count == s.fixed) return true;
  bool has_batch = begin == 0 && end > 0 && type->dims[0].size < 0;
  if (!s.open_count || s.open_count > 1 + has_batch || !s.fixed || count % s.fixed) return false;
  shape->dims[s.last_open] = count / s.fixed;
  return true;
}

oxl_status oxl_shape_for_count(const oxl_type *type, int64_t count, oxl_shape *shape,
                               oxl_error *err) {
  type = oxl_tensor_type(type);
  *shape = OXL_SHAPE(count);
  if (type->rank < 0) return OXL_OK;
  shape->rank = type->rank;
  axes_survey s = survey_axes(type, 0, type->rank, shape);
  if (count == s.fixed) return OXL_OK;
  if (!s.open_count || !s.fixed || count % s.fixed)
    return oxl_fail(err, OXL_BAD_INPUT, "%s takes %s%" PRId64 " value%s, but %" PRId64 " %s given",
                    oxl_type_label(type).text, s.open_count ? "a multiple of " : "", s.fixed,
                    oxl_plural(s.fixed), count, count == 1 ? "is" : "are");
  if (s.open_count > 1 && type->rank > 2)
    return oxl_fail(err, OXL_BAD_INPUT,
                    "%s has several open sizes; give them with --shape, or show them with "
                    "brackets, as in [[1, 2], [3, 4]]",
                    oxl_type_label(type).text);
  shape->dims[s.last_open] = count / s.fixed;
  return OXL_OK;
}

bool oxl_shape_for_table(const oxl_type *type, int64_t rows, int64_t columns, oxl_shape *shape) {
  type = oxl_tensor_type(type);
  *shape = OXL_SHAPE(rows, columns);
  if (type->rank < 0) return true;
  shape->rank = type->rank;
  for (int split = type->rank - 1; split >= 0; split--)
    if (fill_axes(type, 0, split, rows, shape) &&
        fill_axes(type, split, type->rank, columns, shape))
      return true;
  if (columns == 1) return fill_axes(type, 0, type->rank, rows, shape);
  /* One vector may be laid out as a grid, as 784 pixels are in 28 rows. */
  int64_t count = rows * columns;
  if (survey_axes(type, 0, type->rank, shape).fixed != count) return false;
  for (int i = 0; i < type->rank; i++)
    if (shape->dims[i] == count) return true;
  return false;
}
