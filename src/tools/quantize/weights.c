/* Weights as integers. */
#include <math.h>

#include "base/file.h"
#include "tools/quantize/emitter.h"
#include "tools/quantize/rounding.h"

enum { MOST_TAPS = 64 }; /* The ends of a larger window are too far apart to be alike. */

/* A copy in the scratch memory; a matrix can be transposed on the way. */
static float *floats_of(oxl_emitter *e, const oxl_value *value, bool transposed) {
  enum { TILE = 16 };
  const oxl_tensor *given = oxl_constant_tensor(&(oxl_rewrite){&e->patch}, value);
  float *copy = given ? oxl_emitter_alloc(e, &e->scratch, oxl_tensor_count(given), 4) : NULL;
  if (!copy) return NULL;
  int64_t rows = given->shape.dims[0], columns = given->shape.dims[1];
  if (!transposed) memcpy(copy, given->data, oxl_tensor_bytes(given));
  for (int64_t first = 0; transposed && first < rows; first += TILE)
    for (int64_t c = 0; c < columns; c++)
      for (int64_t r = first; r < oxl_min(rows, first + TILE); r++)
        memcpy(copy + c * rows + r, (const char *)given->data + (r * columns + c) * 4, 4);
  if (value->initializer->external) oxl_file_passed(oxl_tensor_bytes(given));
  return copy;
}

/* `r` comes with the weights, the bits, the block, and the least scales. */
static oxl_coded round_and_store(oxl_emitter *e, const oxl_value *like, oxl_rounding r,
                                 oxl_shape shape, int axis) {
  const oxl_quantize_settings *s = &e->q->settings;
  oxl_dtype dtype = r.bits == 4 ? OXL_I4 : r.bits <= 8 ? OXL_I8 : OXL_I16;
  r.outer = oxl_shape_span(&shape, 0, axis);
  r.channels = shape.dims[axis];
  r.inner = oxl_shape_span(&shape, axis + 1, shape.rank);
  r.per_tensor = s->per_tensor;
  r.power_of_two = s->schema == OXL_POWER2;
  oxl_shape each = r.block        ? OXL_SHAPE(oxl_ceil_div(r.outer, r.block), r.channels)
                   : r.per_tensor ? (oxl_shape){0}
                                  : OXL_SHAPE(r.channels);
  if (!r.scales)
    r.scales = oxl_emitter_alloc(e, r.block ? &e->scratch : &e->arena,
                                 r.block ? oxl_shape_count(&each) : r.channels, sizeof(float));
  r.codes = oxl_emitter_alloc(e, &e->scratch, oxl_shape_count(&shape), oxl_dtype_size(dtype));
  void *zeros = oxl_emitter_alloc(e, &e->scratch, r.channels, oxl_dtype_size(dtype));
  if (!r.weights || !r.scales || !r.codes || !zeros) return (oxl_coded){0};
  if (!oxl_round_weights(&r))
    oxl_patch_refuse(&e->patch, OXL_BAD_MODEL,
                     "%s has a weight that is not finite; --keep leaves it in float",
                     oxl_node_label(e->at).text);
  oxl_coded coded = {oxl_emit_stored(e, like, "quantized", (oxl_tensor){dtype, shape, r.codes}),
                     oxl_emit_stored(e, like, "scale", (oxl_tensor){OXL_F32, each, r.scales}),
                     .axis = r.block ? 0 : axis, .block = r.block,
                     .scales = r.block ? NULL : r.scales};
  if (!r.block)
    coded.zero = oxl_emit_stored(e, like, "zero_point", (oxl_tensor){dtype, each, zeros});
  return coded;
}

oxl_coded oxl_code_weight(oxl_emitter *e, const oxl_value *weight, int axis) {
  oxl_coded *known = &e->coded[weight->id];
  if (known->codes && known->axis == axis && !known->block) return *known;
  oxl_rounding r = {floats_of(e, weight, false),
                    .bits = (int)oxl_max(8, e->q->settings.weight_bits)};
  return *known = round_and_store(e, weight, r, weight->initializer->shape, axis);
}

/* A number for each weight of one output in each group, from one for each input channel. */
static float *spread_over_taps(oxl_emitter *e, const oxl_matrix *m, const double *numbers,
                               const float *gains, bool divide) {
  float *spread = oxl_emitter_alloc(e, &e->scratch, m->groups * m->depth, sizeof *spread);
  for (int64_t i = 0; spread && i < m->groups * m->depth; i++) {
    float gain = gains ? gains[i / m->taps] : 1;
    spread[i] = (numbers ? (float)numbers[i / m->taps] : 1) * (divide ? 1 / gain : gain);
  }
  return spread;
}

static void apply_gains(oxl_emitter *e, const oxl_matrix *m, bool by_rows, float *weights,
                        const float *in, const float *out) {
  const float *undone = in ? spread_over_taps(e, m, NULL, in, true) : NULL;
  int64_t rows = m->outputs / m->groups;
  if (!by_rows) oxl_scale_matrix(weights, m->depth, m->outputs, undone, out);
  for (int64_t g = 0; by_rows && g < m->groups; g++)
    oxl_scale_matrix(weights + g * rows * m->depth, rows, m->depth, out ? out + g * rows : NULL,
                     undone ? undone + g * m->depth : NULL);
}

/* The errors of rounding meet inputs whose mean is not 0, which shifts each output. */
static void correct_bias(oxl_emitter *e, const oxl_matrix *m, oxl_coded_product *p,
                         const float *errors, const oxl_wire *input) {
  const double *means = input->seen->seen + OXL_SEEN_SUM * input->seen->channels;
  const float *spread = spread_over_taps(e, m, means, input->gains, false);
  int64_t rows = m->outputs / m->groups;
  if (!spread) return;
  if (!p->by_rows) oxl_subtract_product(p->bias, errors, m->depth, m->outputs, spread, false);
  for (int64_t g = 0; p->by_rows && g < m->groups; g++)
    oxl_subtract_product(p->bias + g * rows, errors + g * rows * m->depth, rows, m->depth,
                         spread + g * m->depth, true);
}

oxl_coded_product oxl_code_product(oxl_emitter *e, const oxl_layer *layer, const oxl_value *weight,
                                   const oxl_value *bias, bool has_bias) {
  const oxl_quantize_settings *s = &e->q->settings;
  const oxl_matrix *m = &layer->matrix;
  const oxl_wire *input = &e->q->wires[layer->node->inputs[0].value->id];
  const oxl_wire *result = &e->q->wires[layer->result->id];
  bool conv = m->axis == 1, whole = layer->role == OXL_PRODUCT;
  bool corrects = has_bias && whole && !s->plain && !m->shared && oxl_knows_channels(input, m);
  const float *out = result->folded && e->how != OXL_EMIT_SHADOWS ? result->gains : NULL;
  oxl_coded_product p = {
      .by_rows = conv || (m->by_rows && s->mode == OXL_STATIC && oxl_node_is(layer->node, "Gemm"))};
  if (has_bias && (bias || corrects))
    p.bias = bias ? floats_of(e, bias, false) : oxl_emitter_alloc(e, &e->scratch, m->outputs, 4);
  if (p.bias) oxl_scale_matrix(p.bias, 1, m->outputs, NULL, out);

  oxl_coded *known = &e->coded[weight->id];
  bool transposed = p.by_rows != m->by_rows;
  int64_t block = conv ? 0 : s->block, axis = !p.by_rows;
  if (m->shared && !transposed && known->codes && known->block == block &&
      (block || known->axis == axis)) {
    p.weight = *known;
    return p;
  }
  oxl_rounding r = {floats_of(e, weight, transposed), .block = block,
                    .taps = s->plain || m->taps > MOST_TAPS ? 0 : m->taps,
                    .bits = block || s->weight_bits > 4 ? s->weight_bits : 8};
  if (!block) r.scales = oxl_emitter_alloc(e, &e->arena, m->outputs, sizeof(float));
  if (e->patch.status != OXL_OK) return p;
  /* The bias has to fit 32 bits in the unit of the sums, with room for them. */
  for (int64_t i = 0; p.bias && whole && s->mode == OXL_STATIC && s->bits == 8 && i < m->outputs;
       i++)
    r.scales[i] = fabsf(p.bias[i]) / input->scaling.scale * 0x1p-28F;
  apply_gains(e, m, p.by_rows, r.weights, whole ? input->gains : NULL, out);
  oxl_shape shape = transposed ? OXL_SHAPE(m->depth, m->outputs) : weight->initializer->shape;
  p.weight = round_and_store(e, weight, r, shape, (int)axis);
  if (m->shared && !transposed) *known = p.weight;
  if (corrects) correct_bias(e, m, &p, r.weights, input);
  return p;
}
