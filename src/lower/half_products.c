/* Products with large weights that 16 bits hold exactly: those of a float16 model, and the float32
 * ones of a model that was trained in 16 bits. They take half the memory, and half the time to
 * read.
 */
#include <string.h>

#include "kernels/convert.h"
#include "kernels/half_gemm.h"
#include "lower/products.h"

enum { LEAST_WEIGHTS = 1 << 16, CHUNK = 1024 };

static bool fits_bfloat16(const uint32_t *bits, size_t count) {
  uint32_t all = 0;
  for (size_t i = 0; i < count; i++) all |= bits[i];
  return !(all & 0xffff);
}

static bool fits_float16(const uint32_t *bits, size_t count) {
  uint16_t halves[CHUNK];
  uint32_t back[CHUNK];
  oxl_convert(OXL_F16, halves, OXL_F32, bits, (int64_t)count);
  oxl_convert(OXL_F32, back, OXL_F16, halves, (int64_t)count);
  return !memcmp(bits, back, count * sizeof *bits);
}

static bool all_fit(const oxl_bytes *floats, bool fit(const uint32_t *, size_t)) {
  uint32_t bits[CHUNK];
  for (size_t at = 0; at < floats->size; at += sizeof bits) {
    size_t size = floats->size - at < sizeof bits ? floats->size - at : sizeof bits;
    memcpy(bits, floats->data + at, size);
    if (!fit(bits, size / sizeof *bits)) return false;
  }
  return true;
}

typedef struct {
  oxl_bytes floats;
  oxl_fill_fn *question; /* Sets this key apart from others for the same bytes. */
} weight_key;

static bool find_narrowest(__attribute__((unused)) void *context, void *type, const void *key) {
  const oxl_bytes *floats = &((const weight_key *)key)->floats;
  *(oxl_dtype *)type = all_fit(floats, fits_bfloat16)  ? OXL_BF16
                       : all_fit(floats, fits_float16) ? OXL_F16
                                                       : OXL_F32;
  return true;
}

oxl_dtype oxl_narrowest_type(oxl_lowering *l, const oxl_view *b, size_t least) {
  const oxl_buffer *buffer = oxl_buffer_of(l, b);
  size_t count = (size_t)oxl_shape_count(&b->shape);
  if (!buffer->is_weight || count < least || count * oxl_dtype_size(b->dtype) != buffer->bytes)
    return OXL_F32;
  if (b->dtype != OXL_F32) return b->dtype;
  weight_key key = {{buffer->data, buffer->bytes}, find_narrowest};
  const oxl_dtype *type = oxl_constants_get(l->binding->plan->constants, &key, sizeof key,
                                            sizeof *type, find_narrowest, NULL);
  if (!type) oxl_lowering_no_memory(l);
  return type ? *type : OXL_F32;
}

bool oxl_multiply_by_halves(oxl_lowering *l, oxl_view a, oxl_view b, oxl_view *result) {
  oxl_dtype type =
      b.shape.rank == 2 && a.dtype == OXL_F32 ? oxl_narrowest_type(l, &b, LEAST_WEIGHTS) : OXL_F32;
  if (type != OXL_F16 && type != OXL_BF16) return false;
  int64_t k = b.shape.dims[0], n = b.shape.dims[1], m = oxl_shape_count(&a.shape) / k;
  int64_t width = oxl_isa_panel_width(l->target.isa);
  oxl_pack_halves_params pack = {k,
                                 n,
                                 b.strides[0],
                                 b.strides[1],
                                 b.dtype,
                                 type,
                                 width,
                                 oxl_isa_lanes(l->target.isa),
                                 oxl_split_work(l, oxl_ceil_div(n, width), k * width)};
  oxl_view packing[] = {
      {type, .shape = OXL_SHAPE(oxl_round_up(n, oxl_isa_lanes(l->target.isa)), k)}, b};
  oxl_view operands[] = {oxl_dense(l, a),
                         {0},
                         oxl_derive(l, (oxl_call){&oxl_kernel_pack_halves, &pack, sizeof pack,
                                                  packing, 2, oxl_split_tasks(pack.panels)})};
  oxl_half_gemm_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (!p) return false;
  p->gemm = (oxl_gemm_params){.k = k, .rows = {m}, .cols = {n}};
  p->type = type;
  p->depth = m > 1 ? oxl_expanded_depth(m) : 0;
  p->own_scratch = p->depth * width * (int64_t)sizeof(float);
  oxl_anchor anchor = {.kernel = &oxl_kernel_half_gemm,
                       .params_size = sizeof *p,
                       .own_scratch = (size_t)p->own_scratch,
                       .operand_count = OXL_GEMM_OWN_OPERANDS,
                       .space = OXL_SHAPE(m, n),
                       .formula_only = true};
  *result = oxl_defer_gemm(l, *result, anchor, &p->gemm, operands, k);
  return true;
}
