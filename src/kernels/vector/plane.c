#include "kernels/plane.h"

#include "kernels/simd_bytes.h"

#ifdef OXL_SMALL

/* With no cache and no vectors, any order is as quick as another. */
void oxl_copy_plane(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols, size_t size) {
  const ptrdiff_t to_step = (ptrdiff_t)to.col_stride * (ptrdiff_t)size;
  const ptrdiff_t from_step = (ptrdiff_t)from.col_stride * (ptrdiff_t)size;
  for (ptrdiff_t row = 0; row < rows; row++) {
    char *out = oxl_plane_at(to, row, 0, size).data, *in = oxl_plane_at(from, row, 0, size).data;
    if (to.col_stride == 1 && from.col_stride == 1) {
      memcpy(out, in, (size_t)cols * size);
      continue;
    }
    for (ptrdiff_t col = 0, end = (ptrdiff_t)cols; col < end; col++)
      for (size_t i = 0; i < size; i++) (out + col * to_step)[i] = (in + col * from_step)[i];
  }
}

#else

/* `from` is contiguous down its columns, and `to` along its rows. `size` is 1 or 4. */
OXL_INLINE void transpose_tile(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols,
                               const int size) {
  vf32 tile[VF32_LANES];
  OXL_UNROLL for (int i = 0; i < VF32_LANES; i++) tile[i] =
      i >= cols   ? (vf32){0}
      : size == 4 ? vf32_load_n(from.data + i * from.col_stride * 4, rows)
                  : (vf32)vu32_load_bytes(from.data + i * from.col_stride, rows);
  vf32_transpose(tile);
  OXL_UNROLL for (int i = 0; i < VF32_LANES; i++) {
    if (i < rows && size == 4) vf32_store_n(to.data + i * to.row_stride * 4, tile[i], cols);
    if (i < rows && size == 1) vu32_store_bytes(to.data + i * to.row_stride, (vu32)tile[i], cols);
  }
}

OXL_INLINE void transpose(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols,
                          const int size) {
  enum { BAND = 64 }; /* Whole cache lines on both sides, and few pages. */
  for (int64_t band = 0; band < rows; band += BAND)
    for (int64_t col = 0; col < cols; col += VF32_LANES)
      for (int64_t row = band; row < oxl_min(rows, band + BAND); row += VF32_LANES) {
        oxl_plane out = oxl_plane_at(to, row, col, size), in = oxl_plane_at(from, row, col, size);
        if (rows - row >= VF32_LANES && cols - col >= VF32_LANES)
          transpose_tile(out, in, VF32_LANES, VF32_LANES, size);
        else
          transpose_tile(out, in, rows - row, cols - col, size);
      }
}

static void transpose_words(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols) {
  transpose(to, from, rows, cols, 4);
}

static void transpose_bytes(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols) {
  transpose(to, from, rows, cols, 1);
}

OXL_INLINE void copy_row(char *restrict to, const char *restrict from, size_t bytes) {
  if (bytes > 512 || bytes % 4) {
    memcpy(to, from, bytes);
    return;
  }
  for (size_t at = 0; at < bytes; at += sizeof(vf32)) {
    int64_t words = (int64_t)(bytes - at) / 4;
    vf32_store_n(to + at, vf32_load_n(from + at, words), words);
  }
}

/* With a constant size and strides, the compiler makes a vector loop of this. */
OXL_INLINE void copy_rows(oxl_plane to, int64_t to_stride, oxl_plane from, int64_t from_stride,
                          int64_t rows, int64_t cols, int64_t size) {
  for (int64_t row = 0; row < rows; row++) {
    char *restrict out = to.data + row * to.row_stride * size;
    const char *restrict in = from.data + row * from.row_stride * size;
    for (int64_t col = 0; col < cols; col++)
      memcpy(out + col * to_stride * size, in + col * from_stride * size, (size_t)size);
  }
}

OXL_INLINE void copy_elements(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols,
                              int64_t size) {
  if (to.col_stride == 1 && from.col_stride == 0) {
    copy_rows(to, 1, from, 0, rows, cols, size);
  } else if (size == 4 && to.col_stride == 1 && from.col_stride == 2) {
    copy_rows(to, 1, from, 2, rows, cols, size);
  } else {
    int64_t band = from.row_stride == 1 ? 64 : cols; /* A transpose goes in bands, for the cache. */
    for (int64_t col = 0; col < cols; col += band)
      copy_rows(oxl_plane_at(to, 0, col, (size_t)size), to.col_stride,
                oxl_plane_at(from, 0, col, (size_t)size), from.col_stride, rows,
                oxl_min(band, cols - col), size);
  }
}

/* Between a few planes and their interleaved pixels, as with the colours of an image. */
OXL_INLINE void weave(char *restrict pixels, char *restrict planes, int64_t plane_stride,
                      int64_t length, bool to_pixels, const int count, const int size) {
  enum { BAND = 512 };
  for (int64_t band = 0; band < length; band += BAND) {
    int64_t end = oxl_min(length, band + BAND);
    for (int64_t i = band; to_pixels && i < end; i++)
      OXL_UNROLL for (int c = 0; c < count; c++) memcpy(
          pixels + (i * count + c) * size, planes + (c * plane_stride + i) * size, (size_t)size);
    for (int c = 0; !to_pixels && c < count; c++)
      for (int64_t i = band; i < end; i++)
        memcpy(planes + (c * plane_stride + i) * size, pixels + (i * count + c) * size,
               (size_t)size);
  }
}

/* Rows are pixels here. False when the planes are not of that kind. */
static bool try_weave(oxl_plane pixels, oxl_plane planes, int64_t rows, int64_t cols, size_t size,
                      bool to_pixels) {
  if (pixels.col_stride != 1 || pixels.row_stride != cols || planes.row_stride != 1 || rows < 16)
    return false;
  switch (cols * 32 + (int64_t)size) {
#define CASE(count, bytes)                                                             \
  case (count)*32 + (bytes):                                                           \
    weave(pixels.data, planes.data, planes.col_stride, rows, to_pixels, count, bytes); \
    return true
    CASE(2, 4);
    CASE(3, 1);
    CASE(3, 4);
    CASE(4, 4);
    default: return false;
  }
}

static oxl_plane turned(oxl_plane p) { return (oxl_plane){p.data, p.col_stride, p.row_stride}; }

void oxl_copy_plane(oxl_plane to, oxl_plane from, int64_t rows, int64_t cols, size_t size) {
  if (to.col_stride == 1 && from.col_stride == 1 && cols > 1) {
    for (int64_t row = 0; row < rows; row++)
      copy_row(oxl_plane_at(to, row, 0, size).data, oxl_plane_at(from, row, 0, size).data,
               (size_t)cols * size);
    return;
  }
  if (try_weave(to, from, rows, cols, size, true) ||
      try_weave(turned(from), turned(to), cols, rows, size, false))
    return;
  if ((size == 4 || size == 1) && to.col_stride == 1 && from.row_stride == 1 &&
      from.col_stride != 0 && oxl_min(rows, cols) > (size == 4 ? 2 : 7)) {
    (size == 4 ? transpose_words : transpose_bytes)(to, from, rows, cols);
    return;
  }
  if (cols < 4 && rows > cols) { /* The long side makes the better inner loop. */
    oxl_copy_plane(turned(to), turned(from), cols, rows, size);
    return;
  }
  switch (size) {
    case 1: copy_elements(to, from, rows, cols, 1); break;
    case 2: copy_elements(to, from, rows, cols, 2); break;
    case 4: copy_elements(to, from, rows, cols, 4); break;
    case 8: copy_elements(to, from, rows, cols, 8); break;
    default: copy_elements(to, from, rows, cols, 16); break;
  }
}

#endif
