#include "kernels/observe.h"

#include "kernels/simd_bytes.h"

enum { BAND = 16, BLOCK = 1024 };

typedef struct {
  vf32 low, high, sum, squares;
} tally;

OXL_INLINE tally empty_tally(void) {
  return (tally){vf32_splat(__builtin_inff()), vf32_splat(-__builtin_inff())};
}

static void count_bins(const float *x, int64_t count, uint32_t *histogram) {
  /* Each lane has a bin of its own for zero, or the increments would wait for one another. */
  static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  vf32 least = vf32_of_ints(vu32_load(lanes)), most = vf32_splat(OXL_BINS_PER_SIGN - 1);
  uint32_t bins[BLOCK];
  for (; count > 0; count -= BLOCK, x += BLOCK) {
    int64_t n = oxl_min(count, BLOCK), i;
    for (i = 0; i < n; i += VF32_LANES) {
      vu32 bits = (vu32)vf32_load_n(x + i, n - i);
      vf32 bin = vf32_of_ints((bits << 1 >> (OXL_BIN_SHIFT + 1)) - OXL_BIN_OFFSET);
      vi32 whole = __builtin_convertvector(vf32_min(vf32_max(bin, least), most), vi32);
      vf32_store(bins + i, (vf32)(whole + ((vi32)bits >> 31 & OXL_BINS_PER_SIGN)));
    }
    for (i = 0; i + 8 <= n; i += 8) OXL_UNROLL for (int k = 0; k < 8; k++) histogram[bins[i + k]]++;
    for (; i < n; i++) histogram[bins[i]]++;
  }
}

OXL_INLINE void add(tally *t, vf32 for_range, vf32 for_sums) {
  t->low = vf32_min(for_range, t->low);
  t->high = vf32_max(for_range, t->high);
  t->sum += for_sums;
  t->squares += for_sums * for_sums;
}

OXL_INLINE void merge(float *seen, int64_t channels, tally t, int64_t lanes) {
  float *low = seen, *high = low + channels, *sum = high + channels, *squares = sum + channels;
  vf32_store_n(low, vf32_min(t.low, vf32_load_n(low, lanes)), lanes);
  vf32_store_n(high, vf32_max(t.high, vf32_load_n(high, lanes)), lanes);
  vf32_store_n(sum, t.sum + vf32_load_n(sum, lanes), lanes);
  vf32_store_n(squares, t.squares + vf32_load_n(squares, lanes), lanes);
}

static void observe_columns(const float *x, int64_t rows, int64_t channels, float *seen) {
  for (int64_t c = 0; c < channels; c += VF32_LANES) {
    tally t = empty_tally();
    for (int64_t row = 0; row < rows; row++) {
      vf32 values = vf32_load_n(x + row * channels + c, channels - c);
      add(&t, values, values);
    }
    merge(seen + c, channels, t, channels - c);
  }
}

static void observe_run(const float *x, int64_t count, int64_t channels, float *seen) {
  tally t = empty_tally();
  for (int64_t i = 0; i < count; i += VF32_LANES)
    add(&t, vf32_load_or(x + i, count - i, vf32_splat(*x)), vf32_load_n(x + i, count - i));
  t = (tally){vf32_fold(t.low, vf32_min), vf32_fold(t.high, vf32_max), vf32_fold(t.sum, vf32_add),
              vf32_fold(t.squares, vf32_add)};
  merge(seen, channels, t, 1);
}

OXL_KERNEL(observe) {
  (void)task;
  const oxl_observe_params *p = params;
  float *seen = operands[0];
  const float *x = operands[2];
  memset(operands[1], 0, OXL_BINS * sizeof(uint32_t));
  memset(seen, 0, (size_t)p->channels * OXL_SEEN_KINDS * sizeof *seen);
  for (int64_t c = 0; c < p->channels; c++) seen[p->channels + c] = -(seen[c] = __builtin_inff());
  for (int64_t row = 0; p->inner == 1 && row < p->outer; row += BAND) {
    int64_t rows = oxl_min(BAND, p->outer - row);
    observe_columns(x + row * p->channels, rows, p->channels, seen);
    count_bins(x + row * p->channels, rows * p->channels, operands[1]);
  }
  for (int64_t row = 0; p->inner > 1 && row < p->outer * p->channels; row++)
    for (int64_t i = 0; i < p->inner; i += (int64_t)BAND * BLOCK) {
      int64_t count = oxl_min((int64_t)BAND * BLOCK, p->inner - i);
      observe_run(x + row * p->inner + i, count, p->channels, seen + row % p->channels);
      count_bins(x + row * p->inner + i, count, operands[1]);
    }
}
