/* What calibration learns from one tensor, in one pass and without knowing its range. */
#ifndef OXL_KERNELS_OBSERVE_H
#define OXL_KERNELS_OBSERVE_H

#include "kernels/kernel.h"

/* A magnitude's bin is the leading bits of its float32 form: 64 bins for each doubling from 2^-24
 * to 2^24. The first OXL_ZERO_BINS all stand for zero. Negative numbers have a second set. */
enum {
  OXL_BIN_SHIFT = 17,
  OXL_BIN_OFFSET = (127 - 24) << 6,
  OXL_BINS_PER_SIGN = 48 << 6,
  OXL_BINS = 2 * OXL_BINS_PER_SIGN,
  OXL_ZERO_BINS = 16
};

enum { OXL_SEEN_MIN, OXL_SEEN_MAX, OXL_SEEN_SUM, OXL_SEEN_SQUARES, OXL_SEEN_KINDS };

/* One task. Operands: float32 [OXL_SEEN_KINDS, channels]; uint32 [OXL_BINS]; dense float32 x. */
typedef struct {
  int64_t outer, channels, inner;
} oxl_observe_params;

extern const oxl_kernel oxl_kernel_observe;

#endif
