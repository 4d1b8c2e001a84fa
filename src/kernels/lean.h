/* Convolutions and products for a plan with least memory. They read their input where it lies,
 * with no border and at any strides, and their weights are neither padded nor widened. They work
 * through the pixels of the result in order, so it can overwrite input that is done with. Indices
 * have 32 bits, as the registers of a microcontroller do. */
#ifndef OXL_KERNELS_LEAN_H
#define OXL_KERNELS_LEAN_H

#include "kernels/integer_gemm.h"
#include "kernels/trimming.h"

enum {
  OXL_LEAN_PIXELS = 2,   /* So many are made at a time. */
  OXL_LEAN_CHANNELS = 4, /* And so many channels in a depthwise kernel, which needs that many. */
  OXL_LEAN_SPARE = 3     /* Bytes after weights of bytes, which are read four at a time. */
};

typedef struct {
  int32_t input, output, size, stride, dilation, pad_before, input_stride;
} oxl_lean_axis;

/* One task. The rows of a product are the pixels of one line. The epilogue has a row for each
 * pixel, and only the strides that it uses are stored. */
typedef struct {
  oxl_lean_axis y, x;
  int32_t pixels, image_stride, channel_stride;
  int32_t groups, channels, filters; /* Of each group. A depthwise kernel has one group. */
  bool reads_in_place;               /* Each window is one run of elements, and is not gathered. */
  bool b_zero_per_column, scale_per_column;
  uint8_t a_type, b_type, pooling;
  uint8_t b_flip; /* 0x80 if packing has made the weights signed, and their zero points are not. */
  oxl_epilogue epilogue;
} oxl_lean_params;

/* The operands are those of integer_gemm.h, and for floats only the first three. B is [filters,
 * taps, channels], or for a depthwise kernel [taps, channels] with at most one zero point. In place
 * of the offsets there is room to work in: for the list of taps, and then the gathered windows. */
enum {
  OXL_LEAN_A = OXL_INTEGER_A,
  OXL_LEAN_ROOM = OXL_INTEGER_OFFSETS,
  OXL_LEAN_B = OXL_INTEGER_B,
  OXL_LEAN_FLOAT_OPERANDS
};

extern const oxl_kernel oxl_kernel_lean_bytes, oxl_kernel_lean_depthwise_bytes,
    oxl_kernel_lean_floats, oxl_kernel_lean_depthwise_floats;
extern const oxl_kernel oxl_kernel_lean_halves; /* For floats, with a B of float16 or bfloat16. */

/* Its operands are as for floats, with the zero point of a mean of bytes, or NULL, in place of B.
 * The result is dense, and float32 but for a maximum of bytes. Of the epilogue it needs nothing. */
extern const oxl_kernel oxl_kernel_lean_pool;

/* One task. Operands: the dense weights, as floats or signed bytes; their source. */
typedef struct {
  int64_t to, from; /* Types. */
  int64_t dims[4], strides[4];
} oxl_lean_pack_params;

extern const oxl_kernel oxl_kernel_lean_pack;

/* Where the first channel of a tap lies in the input, and in a filter. */
typedef struct {
  int32_t input, weight;
} oxl_lean_tap;

static inline int32_t oxl_lean_taps(const oxl_lean_params *p) { return p->y.size * p->x.size; }

/* Lists those taps of a pixel's window that lie inside the input, and gives the list's end. */
static inline oxl_lean_tap *oxl_list_taps(const oxl_lean_params *p, int32_t pixel,
                                          oxl_lean_tap *tap) {
  const int32_t line = pixel / p->x.output, image = line / p->y.output, channels = p->channels;
  const int32_t left = (pixel - line * p->x.output) * p->x.stride - p->x.pad_before;
  const oxl_lean_axis across = p->x;
  int32_t y = (line - image * p->y.output) * p->y.stride - p->y.pad_before;
  for (int32_t row = 0; row < p->y.size; row++, y += p->y.dilation) {
    if ((uint32_t)y >= (uint32_t)p->y.input) continue;
    int32_t start = image * p->image_stride + y * p->y.input_stride;
    int32_t x = left, weight = row * across.size * channels, end = weight + across.size * channels;
    do {
      if ((uint32_t)x < (uint32_t)across.input)
        *tap++ = (oxl_lean_tap){start + x * across.input_stride, weight};
      x += across.dilation;
    } while ((weight += channels) != end);
  }
  return tap;
}

/* A depthwise kernel's next channels, in whole fours. The last four overlap those before. */
static inline int32_t oxl_next_channels(const oxl_lean_params *p, int32_t first, int32_t most,
                                        int32_t *count) {
  int32_t left = p->channels - first;
  if (left < OXL_LEAN_CHANNELS) left = OXL_LEAN_CHANNELS;
  *count = left < most ? left - left % OXL_LEAN_CHANNELS : most;
  return p->channels - left;
}

/* Applies the epilogue's formula to whole pixels. `operands` are the epilogue's. */
static inline void oxl_finish_pixels(const oxl_lean_params *p, void *const *operands, int32_t pixel,
                                     int32_t count, void *scratch) {
  if (!OXL_USED_OPCODES(OXL_F32) || !p->epilogue.formula.instruction_count) return;
  oxl_plane planes[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
  for (int i = 0; i < oxl_epilogue_operands(&p->epilogue); i++)
    planes[i] = (oxl_plane){operands[i], p->epilogue.strides[i].row, p->epilogue.strides[i].col};
  oxl_run_epilogue_formula(&p->epilogue, planes, pixel, 0, count, (int64_t)p->groups * p->filters,
                           scratch);
}

#endif
