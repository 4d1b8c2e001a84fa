#include "tools/tolerance.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/statistics.h"

typedef struct {
  int64_t count, worst_at;
  double worst;
} differences;

static void note(differences *found, int64_t index, double error) {
  if (!found->count++ || error > found->worst) found->worst = error, found->worst_at = index;
}

static void compare_floats(const oxl_tensor *got, const oxl_tensor *want, oxl_tolerance tolerance,
                           differences *found) {
  enum { BLOCK = 256 };
  oxl_dtype part = oxl_dtype_part(want->dtype);
  int64_t parts = part == want->dtype ? 1 : 2, total = oxl_tensor_count(want) * parts;
  for (int64_t at = 0; at < total; at += BLOCK) {
    double a[BLOCK], b[BLOCK];
    int64_t count = oxl_min(BLOCK, total - at);
    oxl_tensor_read(got, at, count, a);
    oxl_tensor_read(want, at, count, b);
    for (int64_t i = 0; i < count; i++) {
      if (a[i] == b[i] || (isnan(a[i]) && isnan(b[i]))) continue;
      bool finite = isfinite(a[i]) && isfinite(b[i]);
      double error = finite ? fabs(a[i] - b[i]) : INFINITY;
      if (finite && error <= tolerance.absolute + tolerance.relative * fabs(b[i])) continue;
      note(found, (at + i) / parts, error);
      i += (i + 1) % parts; /* A complex number counts once. */
    }
  }
}

static oxl_bytes element_bytes(const oxl_tensor *tensor, int64_t index) {
  if (tensor->dtype == OXL_STRING) return oxl_tensor_string(tensor, index);
  size_t size = oxl_dtype_size(tensor->dtype);
  return (oxl_bytes){(const uint8_t *)tensor->data + (size_t)index * size, size};
}

static void compare_exactly(const oxl_tensor *got, const oxl_tensor *want, differences *found) {
  for (int64_t i = 0, count = oxl_tensor_count(want); i < count; i++) {
    oxl_bytes a = element_bytes(got, i), b = element_bytes(want, i);
    if (oxl_same_bytes(a, b)) continue;
    note(found, i,
         want->dtype == OXL_STRING ? 0
                                   : fabs(oxl_tensor_double(got, i) - oxl_tensor_double(want, i)));
  }
}

static bool elements_match(const oxl_tensor *got, const oxl_tensor *want, oxl_tolerance tolerance,
                           oxl_text *why) {
  differences found = {0};
  if (oxl_dtype_is_float(oxl_dtype_part(want->dtype))) {
    compare_floats(got, want, tolerance, &found);
  } else {
    compare_exactly(got, want, &found);
  }
  if (!found.count) return true;
  oxl_text_printf(why, "%" PRId64 " of %" PRId64 " values %s; at %s got ", found.count,
                  oxl_tensor_count(want), found.count == 1 ? "differs" : "differ",
                  oxl_index_label(&want->shape, found.worst_at).text);
  oxl_element_text(why, got, found.worst_at);
  oxl_text_printf(why, " but expected ");
  oxl_element_text(why, want, found.worst_at);
  return false;
}

bool oxl_datum_matches(const oxl_datum *got, const oxl_datum *want, oxl_tolerance tolerance,
                       oxl_text *why) {
  if (got->kind != want->kind || got->count != want->count ||
      got->tensor.dtype != want->tensor.dtype ||
      !oxl_shape_equal(&got->tensor.shape, &want->tensor.shape)) {
    oxl_text_printf(why, "got %s but expected %s", oxl_datum_label(got).text,
                    oxl_datum_label(want).text);
    return false;
  }
  if (want->kind == OXL_TENSOR) return elements_match(&got->tensor, &want->tensor, tolerance, why);
  for (size_t i = 0; i < want->count; i++) {
    if (oxl_datum_matches(&got->items[i], &want->items[i], tolerance, why)) continue;
    if (want->kind == OXL_SEQUENCE) oxl_text_printf(why, ", in item %zu", i);
    if (want->kind == OXL_MAP) oxl_text_printf(why, ", in the %s", i ? "values" : "keys");
    return false;
  }
  return true;
}
