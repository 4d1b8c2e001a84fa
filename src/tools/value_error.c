#include "tools/value_error.h"

#include <float.h>
#include <math.h>

#include "base/map.h"
#include "kernels/convert.h"

enum { BLOCK = 1024, LANES = 4 };

typedef struct {
  oxl_value_error *error;
  double gaps, sizes, squared_gaps, squared_sizes; /* Sums, without masks. */
  double plain_gap, masked_gap, masked_share;      /* The largest of each. */
  double lowest; /* Of the narrower type: a mask from a wider one cannot stay below it. */
  bool texts_differ;
} tally;

double oxl_largest_float(oxl_dtype dtype) {
  if (dtype == OXL_F64) return DBL_MAX;
  if (dtype == OXL_F32 || dtype == OXL_F8E8M0) return FLT_MAX;
  uint16_t wide = (uint16_t)oxl_minifloat_of(dtype).largest;
  uint8_t narrow = (uint8_t)wide;
  double largest;
  oxl_convert(OXL_F64, &largest, dtype, oxl_dtype_size(dtype) == 2 ? (void *)&wide : &narrow, 1);
  return largest;
}

static void add_element(tally *t, double got, double want) {
  if (got != want && fmin(got, want) < t->lowest && fmax(got, want) <= OXL_MASK_LEVEL &&
      !isnan(got) && !isnan(want))
    return;
  bool equal = got == want || (isnan(got) && isnan(want));
  t->error->differing += !equal;
  if (!isfinite(got) || !isfinite(want)) {
    t->error->not_finite += !equal;
    return;
  }
  double gap = fabs(got - want), size = fabs(want);
  if (want < OXL_MASK_LEVEL) {
    t->masked_gap = fmax(t->masked_gap, gap);
    t->masked_share = fmax(t->masked_share, gap / size);
    return;
  }
  if (gap > t->plain_gap) t->plain_gap = gap;
  if (size > t->error->scale) t->error->scale = size;
  t->gaps += gap, t->squared_gaps += gap * gap;
  t->sizes += size, t->squared_sizes += size * size;
}

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(float))));

static floats magnitude(floats x) { return (floats)((lanes)x & INT32_MAX); }

static floats larger(floats a, floats b) {
  lanes first = a > b;
  return (floats)(((lanes)a & first) | ((lanes)b & ~first));
}

/* Nearly all the time goes here. False, with nothing added, for a block that needs more care. */
static bool add_ordinary_block(tally *t, const char *got, const char *want) {
  floats gaps = {0}, sizes = {0}, squared_gaps = {0}, squared_sizes = {0}, gap = {0}, size = {0};
  lanes differing = {0}, masked = {0};
  for (size_t at = 0; at < BLOCK * sizeof(float); at += sizeof(floats)) {
    floats a, b;
    memcpy(&a, got + at, sizeof a);
    memcpy(&b, want + at, sizeof b);
    differing -= a != b;
    masked |= b < (float)OXL_MASK_LEVEL;
    a = magnitude(a - b), b = magnitude(b);
    gaps += a, squared_gaps += a * a, gap = larger(a, gap);
    sizes += b, squared_sizes += b * b, size = larger(b, size);
  }
  for (int i = 0; i < LANES; i++)
    if (masked[i] || !isfinite(squared_gaps[i] + squared_sizes[i]) || (size[i] && size[i] < 1e-9F))
      return false;
  for (int i = 0; i < LANES; i++) {
    t->error->differing += differing[i];
    t->error->scale = fmax(t->error->scale, size[i]);
    t->plain_gap = fmax(t->plain_gap, gap[i]);
    t->gaps += gaps[i], t->squared_gaps += squared_gaps[i];
    t->sizes += sizes[i], t->squared_sizes += squared_sizes[i];
  }
  return true;
}

static const char *part_at(const oxl_tensor *tensor, int64_t index) {
  return (const char *)tensor->data + (size_t)index * oxl_dtype_size(oxl_dtype_part(tensor->dtype));
}

static void add_floats(tally *t, const oxl_tensor *got, const oxl_tensor *want) {
  oxl_dtype types[] = {oxl_dtype_part(got->dtype), oxl_dtype_part(want->dtype)};
  int64_t total = oxl_tensor_count(want) * (types[1] == want->dtype ? 1 : 2);
  t->lowest = types[0] == types[1]
                  ? -INFINITY
                  : -fmin(oxl_largest_float(types[0]), oxl_largest_float(types[1]));
  for (int64_t at = 0; at < total; at += BLOCK) {
    int64_t count = oxl_min(BLOCK, total - at);
    if (count == BLOCK && types[0] == OXL_F32 && types[1] == OXL_F32 &&
        add_ordinary_block(t, part_at(got, at), part_at(want, at)))
      continue;
    double a[BLOCK], b[BLOCK];
    oxl_tensor_read(got, at, count, a);
    oxl_tensor_read(want, at, count, b);
    for (int64_t i = 0; i < count; i++) add_element(t, a[i], b[i]);
  }
}

/* Not through doubles, which would lose a difference between two large integers. */
static double integer_gap(int64_t a, int64_t b) {
  return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a);
}

static void add_integers(tally *t, const oxl_tensor *got, const oxl_tensor *want) {
  for (int64_t at = 0, total = oxl_tensor_count(want); at < total; at += BLOCK) {
    int64_t a[BLOCK], b[BLOCK], count = oxl_min(BLOCK, total - at);
    oxl_convert(OXL_I64, a, got->dtype, part_at(got, at), count);
    oxl_convert(OXL_I64, b, want->dtype, part_at(want, at), count);
    for (int64_t i = 0; i < count; i++) {
      double gap = integer_gap(a[i], b[i]), size = fabs((double)b[i]);
      t->error->differing += a[i] != b[i];
      if (gap > t->plain_gap) t->plain_gap = gap;
      if (size > t->error->scale) t->error->scale = size;
      t->gaps += gap, t->squared_gaps += gap * gap;
      t->sizes += size, t->squared_sizes += size * size;
    }
  }
}

typedef enum { REAL, COMPLEX, WHOLE, TEXT } element_class;

static element_class class_of(oxl_dtype dtype) {
  if (oxl_dtype_is_float(dtype)) return REAL;
  return dtype == OXL_STRING ? TEXT : oxl_dtype_is_numeric(dtype) ? WHOLE : COMPLEX;
}

static bool texts_differ(const oxl_tensor *got, const oxl_tensor *want, int64_t index) {
  return !oxl_same_bytes(oxl_tensor_string(got, index), oxl_tensor_string(want, index));
}

static bool add_datum(tally *t, const oxl_datum *got, const oxl_datum *want) {
  /* Some runtimes give an optional's contents in its place. */
  if (got->kind == OXL_OPTIONAL && got->count) return add_datum(t, got->items, want);
  if (want->kind == OXL_OPTIONAL && want->count) return add_datum(t, got, want->items);
  if (got->kind != want->kind || got->count != want->count) return false;
  for (size_t i = 0; i < want->count; i++)
    if (!add_datum(t, &got->items[i], &want->items[i])) return false;
  if (want->kind != OXL_TENSOR) return true;
  const oxl_tensor *a = &got->tensor, *b = &want->tensor;
  element_class class = class_of(b->dtype);
  if (class_of(a->dtype) != class || !oxl_shape_equal(&a->shape, &b->shape)) return false;
  t->error->count += oxl_tensor_count(b);
  if (class == REAL || class == COMPLEX) add_floats(t, a, b);
  if (class == WHOLE) add_integers(t, a, b);
  for (int64_t i = 0; class == TEXT && i < oxl_tensor_count(b); i++)
    if (texts_differ(a, b, i)) t->error->differing++, t->texts_differ = true;
  return true;
}

/* Against a value of all zeros, any error is the whole of it. */
static double share(double part, double whole) { return whole > 0 ? part / whole : part > 0; }

oxl_value_error oxl_measure_error(const oxl_datum *got, const oxl_datum *want) {
  oxl_value_error error = {true};
  tally t = {&error};
  if (!add_datum(&t, got, want)) return (oxl_value_error){true, true, .relative = INFINITY};
  error.largest = fmax(t.plain_gap, t.masked_gap);
  error.mean = share(t.gaps, (double)error.count);
  error.mean_size = share(t.sizes, (double)error.count);
  error.norm = sqrt(share(t.squared_gaps, t.squared_sizes));
  error.relative = fmax(fmax(share(t.plain_gap, error.scale), share(t.gaps, t.sizes)),
                        fmin(t.masked_share, share(t.masked_gap, error.scale)));
  if (error.not_finite || t.texts_differ) error.relative = INFINITY;
  return error;
}

double oxl_element_gap(const oxl_tensor *got, const oxl_tensor *want, int64_t index) {
  element_class class = class_of(want->dtype);
  if (class == TEXT) return texts_differ(got, want, index);
  if (class == WHOLE) return integer_gap(oxl_tensor_int(got, index), oxl_tensor_int(want, index));
  if (class == COMPLEX)
    return memcmp(part_at(got, 2 * index), part_at(want, 2 * index),
                  (size_t)oxl_min((int64_t)oxl_dtype_size(got->dtype),
                                  (int64_t)oxl_dtype_size(want->dtype))) != 0;
  double a = oxl_tensor_double(got, index), b = oxl_tensor_double(want, index);
  return a == b || (isnan(a) && isnan(b)) ? 0 : isnan(a - b) ? INFINITY : fabs(a - b);
}

int64_t oxl_worst_element(const oxl_tensor *got, const oxl_tensor *want) {
  int64_t worst = 0;
  double largest = 0;
  for (int64_t i = 0, count = oxl_tensor_count(want); i < count && largest < INFINITY; i++) {
    double gap = oxl_element_gap(got, want, i);
    if (gap > largest) largest = gap, worst = i;
  }
  return worst;
}
