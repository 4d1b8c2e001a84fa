#include "workspace/tensor_view.h"

#include "base/tensor.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 1024 };

/* Reads a run of elements as doubles, a block at a time. */
typedef struct {
  const oxl_tensor *tensor;
  int64_t at, end; /* `at` is the flat index of block[0]. */
  int size;
  double block[BLOCK];
} reader;

static bool read_block(reader *r) {
  r->at += r->size;
  r->size = (int)oxl_min(BLOCK, r->end - r->at);
  if (!r->size) return false;
  oxl_tensor_read(r->tensor, r->at, r->size, r->block);
  return true;
}

oxl_tables oxl_tables_of(const oxl_shape *shape) {
  int last = shape->rank - 1;
  while (last > 0 && shape->dims[last] == 1) last--;
  if (last < 0) return (oxl_tables){0, -1, -1, 1, 1};
  if (oxl_shape_span(shape, 0, last) == 1)
    return (oxl_tables){last, last, -1, shape->dims[last], 1};
  return (oxl_tables){last - 1, last - 1, last, shape->dims[last - 1], shape->dims[last]};
}

bool oxl_has_channels_last(const oxl_shape *shape) {
  const int64_t *dims = shape->dims;
  if (shape->rank != 4 || dims[3] == 1 || dims[2] == dims[3]) return false;
  return dims[3] == 3 ? dims[1] > 4 && dims[2] > 4 : dims[1] > 1 && dims[1] == dims[2];
}

int oxl_histogram(const oxl_tensor *tensor, const oxl_statistics *statistics,
                  double counts[OXL_MOST_BINS]) {
  if (!statistics->finite) return 0;
  /* Halves, so that the range of a float64 tensor cannot overflow. */
  double low = statistics->min / 2, range = statistics->max / 2 - low;
  int bins = range > 0 ? OXL_MOST_BINS : 1;
  if (!oxl_dtype_is_float(tensor->dtype) && 2 * range < bins) bins = (int)(2 * range) + 1;
  memset(counts, 0, OXL_MOST_BINS * sizeof *counts);
  for (reader r = {tensor, 0, statistics->count}; read_block(&r);)
    for (int i = 0; i < r.size; i++) {
      if (!isfinite(r.block[i])) continue;
      int bin = range > 0 ? (int)((r.block[i] / 2 - low) / range * bins) : 0;
      counts[bin < bins ? bin : bins - 1]++;
    }
  return bins;
}

int oxl_largest(const oxl_tensor *tensor, int64_t first, int64_t size, int most,
                int64_t indices[OXL_MOST_LARGEST]) {
  double values[OXL_MOST_LARGEST];
  int count = 0;
  for (reader r = {tensor, first, first + size}; most > 0 && read_block(&r);)
    for (int i = 0; i < r.size; i++) {
      double x = r.block[i];
      if (isnan(x) || (count == most && x <= values[count - 1])) continue;
      if (count < most) count++;
      int place = count - 1;
      for (; place && x > values[place - 1]; place--) {
        values[place] = values[place - 1];
        indices[place] = indices[place - 1];
      }
      values[place] = x;
      indices[place] = r.at + i;
    }
  return count;
}

void oxl_shrink_table(const oxl_tensor *tensor, int64_t first, int64_t rows, int64_t columns,
                      double *cells) {
  oxl_tables table = oxl_tables_of(&tensor->shape);
  memset(cells, 0, (size_t)(rows * columns) * sizeof *cells);
  int64_t row = 0, column = 0;
  for (reader r = {tensor, first, first + table.rows * table.columns}; read_block(&r);)
    for (int i = 0; i < r.size; i++) {
      double *cell = &cells[row * rows / table.rows * columns + column * columns / table.columns];
      if (isnan(r.block[i]) || fabs(r.block[i]) > fabs(*cell)) *cell = r.block[i];
      if (++column < table.columns) continue;
      column = 0;
      row++;
    }
}
