#include "kernels/selection.h"

#include <string.h>

OXL_KERNEL(locate) {
  const oxl_locate_params *p = params;
  const int64_t begin = oxl_split_begin(p->tuples, task), end = oxl_split_end(p->tuples, task);
  const int64_t *given = (const int64_t *)operands[1] + begin * p->depth;
  int64_t *restrict positions = operands[0];
  for (int64_t i = begin, batch = begin / p->per_batch; i < end; i++, given += p->depth) {
    batch += i == (batch + 1) * p->per_batch;
    int64_t position = batch;
    for (int64_t axis = 0; axis < p->depth; axis++) {
      int64_t index = given[axis] + (given[axis] < 0 && p->from_end ? p->sizes[axis] : 0);
      if ((uint64_t)index >= (uint64_t)p->sizes[axis]) {
        oxl_raise_fault(operands[2], given[axis]);
        return;
      }
      position = position * p->sizes[axis] + index;
    }
    positions[i] = position;
  }
}

/* The loops below write every candidate and move on only past those that count, since a branch on
 * the flag could not be predicted. */

OXL_KERNEL(non_zero) {
  const oxl_non_zero_params *p = params;
  const int64_t last = p->rank - 1, width = p->dims[last];
  int64_t *found = operands[0], *columns = found + last * p->count, count = 0;
  int64_t index[OXL_MAX_RANK] = {0};
  const uint8_t *flags = operands[2];
  (void)task;
  for (int64_t start = 0; start < p->count; start += width) {
    int64_t before = count;
    for (int64_t i = 0; i < width; i++) {
      columns[count] = i;
      count += flags[start + i] != 0;
    }
    for (int64_t axis = 0; axis < last; axis++) {
      int64_t *row = found + axis * p->count, coordinate = index[axis];
      for (int64_t i = before; i < count; i++) row[i] = coordinate;
    }
    for (int64_t axis = last - 1; axis >= 0 && ++index[axis] == p->dims[axis]; axis--)
      index[axis] = 0;
  }
  *(int64_t *)operands[1] = count;
}

OXL_INLINE void compress_row(char *to, const char *from, const uint8_t *flags, int64_t count,
                             int64_t bytes) {
  for (int64_t i = 0; i < count; i++) {
    if (bytes <= OXL_SMALL_BLOCK || flags[i]) memcpy(to, from + i * bytes, (size_t)bytes);
    to += (flags[i] != 0) * bytes;
  }
}

static int64_t count_flags(const uint8_t *flags, int64_t length) {
  int64_t count = 0;
  for (int64_t i = 0; i < length; i++) count += flags[i] != 0;
  return count;
}

OXL_KERNEL(compress) {
  const oxl_compress_params *p = params;
  const int64_t bytes = p->block_bytes, end = oxl_split_end(p->blocks, task);
  for (int64_t at = oxl_split_begin(p->blocks, task), count; at < end; at += count) {
    int64_t row = at / p->flag_count, first = at % p->flag_count;
    count = oxl_min(p->flag_count - first, end - at);
    const uint8_t *flags = (const uint8_t *)operands[3] + first;
    char *to =
        (char *)operands[0] + (row * p->flag_count + count_flags(operands[3], first)) * bytes;
    const char *from = (const char *)operands[2] + (row * p->length + first) * bytes;
    switch (bytes) {
      case 1: compress_row(to, from, flags, count, 1); break;
      case 2: compress_row(to, from, flags, count, 2); break;
      case 4: compress_row(to, from, flags, count, 4); break;
      case 8: compress_row(to, from, flags, count, 8); break;
      default: compress_row(to, from, flags, count, bytes); break;
    }
  }
  if (task == 0) *(int64_t *)operands[1] = count_flags(operands[3], p->flag_count);
}

OXL_KERNEL(triangle) {
  const oxl_triangle_params *p = params;
  const int64_t diagonal =
      oxl_max(-p->height - 1, oxl_min(p->width, *(const int64_t *)operands[2]));
  const int64_t bytes = p->width * p->element_bytes;
  for (int64_t row = oxl_split_begin(p->rows, task); row < oxl_split_end(p->rows, task); row++) {
    int64_t edge =
        oxl_max(0, oxl_min(p->width, row % p->height + diagonal + !p->upper)) * p->element_bytes;
    int64_t begin = p->upper ? edge : 0, kept = p->upper ? bytes - edge : edge;
    char *to = (char *)operands[0] + row * bytes;
    memcpy(to + begin, (const char *)operands[1] + row * bytes + begin, (size_t)kept);
    memset(to + (p->upper ? 0 : edge), 0, (size_t)(bytes - kept));
  }
}
