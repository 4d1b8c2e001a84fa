/* Which steps can write their result over an input that they are the last to read. */
#include <string.h>

#include "kernels/lean.h"
#include "kernels/quantized.h"
#include "lower/lowering.h"

enum { MOST_WALKED_PIXELS = 1 << 24 }; /* Walking 2^27 takes about a second for each layer. */

static int64_t first_inside(const oxl_lean_axis *axis, int64_t position) {
  return oxl_max(0, position * axis->stride - axis->pad_before) * axis->input_stride;
}

/* The furthest that the result gets ahead of what is still to be read, in bytes. */
static int64_t lead_of(const oxl_lean_params *p) {
  int64_t input_size = (int64_t)oxl_dtype_size(p->a_type);
  int64_t size = (int64_t)oxl_dtype_size(p->epilogue.formula.result);
  int64_t row = p->epilogue.strides[0].row, lead = 0, lowest = INT64_MAX;
  if (p->x.input_stride < 0 || p->y.input_stride < 0 || p->image_stride < 0 ||
      p->channel_stride < 0 || row < 0)
    return INT32_MAX;
  for (int64_t pixel = p->pixels; pixel-- > 0;) {
    int64_t line = pixel / p->x.output;
    int64_t last = oxl_min(pixel + OXL_LEAN_PIXELS, p->pixels) - 1;
    lowest = oxl_min(lowest, line / p->y.output * p->image_stride +
                                 first_inside(&p->y, line % p->y.output) +
                                 first_inside(&p->x, pixel % p->x.output));
    lead =
        oxl_max(lead, (last * row + (int64_t)p->groups * p->filters) * size - lowest * input_size);
  }
  return lead;
}

static bool walk_alike(const int64_t *a, const int64_t *b, int rank) {
  return memcmp(a, b, (size_t)rank * sizeof *a) == 0;
}

static bool is_element_for_element(const oxl_step *step, int operand) {
  if (step->kernel == &oxl_kernel_look_up) return operand == 1;
  if (step->kernel == &oxl_kernel_combine_quantized) {
    const oxl_combine_params *p = step->params;
    return operand % 3 == 0 && walk_alike(p->strides[0], p->strides[operand / 3], p->nest.rank);
  }
  if (step->kernel != &oxl_kernel_elementwise) return false;
  const oxl_elementwise_params *p = step->params;
  return p->formula.instruction_count &&
         oxl_dtype_size(p->formula.result) == oxl_dtype_size(p->formula.leaf_types[operand - 1]) &&
         walk_alike(p->strides, p->strides + (ptrdiff_t)operand * p->nest.rank, p->nest.rank);
}

oxl_overlap oxl_overlap_of(const oxl_step *step, int operand) {
  const oxl_kernel *kernel = step->kernel;
  const oxl_operand *operands = step->operands;
  bool bytes = kernel == &oxl_kernel_lean_bytes || kernel == &oxl_kernel_lean_depthwise_bytes;
  bool floats = kernel == &oxl_kernel_lean_halves || kernel == &oxl_kernel_lean_floats ||
                kernel == &oxl_kernel_lean_depthwise_floats;
  bool is_lean = bytes || floats || kernel == &oxl_kernel_lean_pool;
  int result = bytes ? OXL_INTEGER_OWN_OPERANDS : is_lean ? OXL_LEAN_FLOAT_OPERANDS : 0;
  for (int i = 0; i < step->operand_count; i++)
    if ((i != operand && operands[i].region == operands[operand].region) ||
        (i != result && operands[i].region == operands[result].region))
      return (oxl_overlap){OXL_APART};
  int64_t shift = (int64_t)operands[result].offset - (int64_t)operands[operand].offset;
  if (is_lean && operand == OXL_LEAN_A &&
      ((const oxl_lean_params *)step->params)->pixels <= MOST_WALKED_PIXELS)
    return (oxl_overlap){OXL_AHEAD, operands[result].region,
                         oxl_max(0, lead_of(step->params) + shift)};
  bool in_place = operand != result && !shift && is_element_for_element(step, operand);
  return (oxl_overlap){in_place ? OXL_IN_PLACE : OXL_APART, operands[result].region};
}
