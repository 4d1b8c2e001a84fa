#include "base/strided.h"

#include <string.h>

enum { TILE = 32 };

typedef struct {
  int64_t count, stride; /* The stride in bytes. */
} axis;

/* In tiles, since the two axes are often a transposition. */
static inline void copy_table(char *to, const char *from, axis rows, axis columns, size_t size) {
  for (int64_t first = 0; first < columns.count; first += TILE) {
    int64_t end = oxl_min(first + TILE, columns.count);
    for (int64_t row = 0; row < rows.count; row++)
      for (int64_t column = first; column < end; column++)
        memcpy(to + (size_t)(row * columns.count + column) * size,
               from + row * rows.stride + column * columns.stride, size);
  }
}

static char *copy_axes(char *to, const char *from, const axis *axes, int rank, size_t size) {
  if (rank == 1 && axes->stride == (int64_t)size) {
    memcpy(to, from, (size_t)axes->count * size);
    return to + (size_t)axes->count * size;
  }
  if (rank > 2 || (rank == 2 && axes[1].stride == (int64_t)size)) {
    for (int64_t i = 0; i < axes->count; i++)
      to = copy_axes(to, from + i * axes->stride, axes + 1, rank - 1, size);
    return to;
  }
  axis rows = rank == 2 ? axes[0] : (axis){1, 0}, columns = rank ? axes[rank - 1] : rows;
  if (size == sizeof(float))
    copy_table(to, from, rows, columns, sizeof(float));
  else
    copy_table(to, from, rows, columns, size);
  return to + (size_t)(rows.count * columns.count) * size;
}

oxl_status oxl_tensor_from_strides(oxl_tensor *out, const oxl_tensor *from, const int64_t *strides,
                                   oxl_error *err) {
  size_t size = oxl_dtype_size(from->dtype);
  axis axes[OXL_MAX_RANK];
  int rank = 0;
  for (int i = 0; i < from->shape.rank; i++) {
    axis next = {from->shape.dims[i], strides[i] * (int64_t)size};
    if (next.count == 1) continue;
    if (rank && axes[rank - 1].stride == next.count * next.stride) next.count *= axes[--rank].count;
    axes[rank++] = next;
  }
  oxl_tensor made;
  OXL_TRY(oxl_tensor_create(&made, from->dtype, &from->shape, err));
  if (oxl_tensor_count(&made)) copy_axes(made.data, from->data, axes, rank, size);
  oxl_status status = OXL_OK;
  if (made.dtype == OXL_STRING) { /* So far it only points to the text. */
    status = oxl_tensor_convert(out, &made, OXL_STRING, err);
    oxl_tensor_release(&made);
  } else {
    *out = made;
  }
  return status;
}
