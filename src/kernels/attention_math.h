/* What the two attention kernels compute alike. */
#ifndef OXL_KERNELS_ATTENTION_MATH_H
#define OXL_KERNELS_ATTENTION_MATH_H

#include "kernels/attention.h"
#include "kernels/simd_math.h"

OXL_INLINE void oxl_keys_seen(const oxl_attention_params *p, void *const *operands, int64_t batch,
                              int64_t token, int64_t *begin, int64_t *end) {
  const int64_t *starts = operands[OXL_ATTENTION_STARTS],
                *lengths = operands[OXL_ATTENTION_LENGTHS];
  *end = lengths ? oxl_max(0, oxl_min(p->keys, lengths[batch])) : p->keys;
  if (p->causal) *end = oxl_min(*end, (starts ? starts[batch] : p->start) + token + 1);
  *begin = p->window ? oxl_max(0, *end - p->window) : 0;
}

OXL_INLINE float oxl_query_scale(const oxl_attention_params *p) {
  return p->softcap > 0 ? p->scale / p->softcap : p->scale;
}

/* A weight too small to matter is 0, since subnormal numbers would slow the product. */
OXL_INLINE vf32 vf32_attention_weight(vf32 x) {
  vf32 floor = vf32_splat(-80);
  return vf32_select(x < floor, (vf32){0}, vf32_exp2(vf32_max(floor, x) * LOG2_E));
}

/* How what was gathered becomes the result, given the sum of its weights. */
typedef struct {
  vf32 factor;
  vi32 kept;
} oxl_attention_share;

OXL_INLINE oxl_attention_share oxl_attention_share_of(const oxl_attention_params *p, vf32 total) {
  vi32 kept = p->void_rows == OXL_NAN_IS_ZERO    ? (vi32)(total > 0)
              : p->void_rows == OXL_VOID_IS_ZERO ? (vi32)(total != 0)
                                                 : ~(vi32){0};
  return (oxl_attention_share){1 / total, kept};
}

OXL_INLINE vf32 vf32_shared_out(oxl_attention_share share, vf32 gathered) {
  return (vf32)((vi32)(gathered * share.factor) & share.kept);
}

#endif
