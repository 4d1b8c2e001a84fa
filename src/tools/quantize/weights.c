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

static float *create(oxl_emitter *e, oxl_tensor *tensor, oxl_dtype dtype, oxl_shape shape) {
  if (!oxl_create_tensor(&(oxl_rewrite){&e->patch}, tensor, dtype, &shape)) return NULL;
  return dtype == OXL_F32 ? memset(tensor->data, 0, oxl_tensor_bytes(tensor)) : NULL;
}

/* Makes room in `made`, and completes `r`, which comes with the weights, bits and block. */
static bool prepare(oxl_emitter *e, oxl_rounding *r, oxl_shape shape, int axis, oxl_rounded *made) {
  r->outer = oxl_shape_span(&shape, 0, axis);
  r->channels = shape.dims[axis];
  r->inner = oxl_shape_span(&shape, axis + 1, shape.rank);
  r->per_tensor = e->q->settings.per_tensor;
  r->power_of_two = e->q->settings.schema == OXL_POWER2;
  r->scales = create(
      e, &made->scales, OXL_F32,
      r->block ? OXL_SHAPE(oxl_ceil_div(r->outer, r->block), r->channels) : OXL_SHAPE(r->channels));
  create(e, &made->codes, r->bits == 4 ? OXL_I4 : r->bits <= 8 ? OXL_I8 : OXL_I16, shape);
  r->codes = made->codes.data;
  return e->patch.status == OXL_OK;
}

static void round_or_refuse(oxl_emitter *e, const oxl_rounding *r) {
  if (e->patch.status == OXL_OK && !oxl_round_weights(r))
    oxl_patch_refuse(&e->patch, OXL_BAD_MODEL,
                     "%s has a weight that is not finite; --keep leaves it in float",
                     oxl_node_label(e->at).text);
}

/* `divisors`, if there are any, take gains out again. */
static oxl_coded store(oxl_emitter *e, const oxl_value *like, const oxl_rounded *made, int axis,
                       int64_t block, const float *divisors) {
  if (e->patch.status != OXL_OK) return (oxl_coded){0};
  oxl_coded coded = {oxl_emit_stored(e, like, "quantized", made->codes), .axis = block ? 0 : axis,
                     .block = block};
  if (block) {
    coded.scale = oxl_emit_stored(e, like, "scale", made->scales);
    return coded;
  }
  int64_t count = oxl_tensor_count(&made->scales);
  oxl_shape each = e->q->settings.per_tensor && !divisors ? (oxl_shape){0} : OXL_SHAPE(count);
  float *scales = oxl_emitter_alloc(e, &e->arena, count, sizeof *scales);
  void *zeros = oxl_emitter_alloc(e, &e->scratch, count, sizeof(int16_t));
  if (!zeros) return (oxl_coded){0};
  for (int64_t i = 0; i < count; i++)
    scales[i] = ((const float *)made->scales.data)[i] / (divisors ? divisors[i] : 1);
  coded.scales = scales;
  coded.per_tensor = !each.rank;
  coded.scale = oxl_emit_stored(e, like, "scale", (oxl_tensor){OXL_F32, each, scales});
  coded.zero = oxl_emit_stored(e, like, "zero_point", (oxl_tensor){made->codes.dtype, each, zeros});
  return coded;
}

oxl_coded oxl_code_weight(oxl_emitter *e, const oxl_value *weight, int axis) {
  oxl_coded *known = &e->coded[weight->id];
  if (known->codes && known->axis == axis && !known->block) return *known;
  oxl_rounding r = {floats_of(e, weight, false),
                    .bits = (int)oxl_max(8, e->q->settings.weight_bits)};
  oxl_rounded made = {0};
  if (prepare(e, &r, weight->initializer->shape, axis, &made)) round_or_refuse(e, &r);
  *known = store(e, weight, &made, axis, 0, NULL);
  oxl_rounded_free(&made);
  return *known;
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
static void find_corrections(oxl_emitter *e, oxl_layer *layer, bool by_rows, const float *errors,
                             const oxl_wire *input) {
  const oxl_matrix *m = &layer->matrix;
  const double *means = input->seen->seen + OXL_SEEN_SUM * input->seen->channels;
  const float *spread = spread_over_taps(e, m, means, input->gains, false);
  float *sums = create(e, &layer->rounded.corrections, OXL_F32, OXL_SHAPE(m->outputs));
  int64_t rows = m->outputs / m->groups;
  if (!sums) return;
  if (!by_rows) oxl_subtract_product(sums, errors, m->depth, m->outputs, spread, false);
  for (int64_t g = 0; by_rows && g < m->groups; g++)
    oxl_subtract_product(sums + g * rows, errors + g * rows * m->depth, rows, m->depth,
                         spread + g * m->depth, true);
}

static uint32_t hash_gains(const float *gains, int64_t count) {
  return gains ? oxl_hash_bytes((const uint8_t *)gains, (size_t)count * sizeof *gains) : 0;
}

/* The bias has to fit 32 bits in the unit of the sums, with room for them. */
static float least_scale(const oxl_emitter *e, const oxl_layer *layer, const oxl_coded_product *p,
                         int64_t output) {
  const oxl_quantize_settings *s = &e->q->settings;
  if (!p->bias || s->mode != OXL_STATIC || s->bits != 8 || oxl_node_is(layer->node, "MatMul"))
    return 0;
  return fabsf(p->bias[output]) / e->q->wires[layer->node->inputs[0].value->id].scaling.scale *
         0x1p-28F;
}

/* Whether the scales are as the weights alone would have them, and suit the bias. One that was
 * raised for it may have been doubled since, to a power of two. */
static bool leaves_room(const oxl_emitter *e, const oxl_layer *layer, const oxl_coded_product *p,
                        const oxl_coded *weight) {
  for (int64_t i = 0; weight->scales && i < layer->matrix.outputs; i++)
    if (weight->scales[i] <= 2 * least_scale(e, layer, p, i)) return false;
  return true;
}

static void round_matrix(oxl_emitter *e, oxl_layer *layer, const oxl_value *weight,
                         const oxl_coded_product *p, const float *out) {
  const oxl_quantize_settings *s = &e->q->settings;
  const oxl_matrix *m = &layer->matrix;
  const oxl_wire *input = &e->q->wires[layer->node->inputs[0].value->id];
  bool whole = layer->role == OXL_PRODUCT, transposed = p->by_rows != m->by_rows;
  const float *in = whole ? input->gains : NULL;
  uint32_t key[] = {hash_gains(in, m->depth / m->taps * m->groups), hash_gains(out, m->outputs),
                    hash_gains(&input->scaling.scale, 1)};
  if (layer->rounded.codes.data && !memcmp(key, layer->rounded.key, sizeof key)) return;
  oxl_rounded_free(&layer->rounded);
  memcpy(layer->rounded.key, key, sizeof key);
  oxl_rounding r = {floats_of(e, weight, transposed), .block = p->weight.block,
                    .taps = s->plain || m->taps > MOST_TAPS ? 0 : m->taps,
                    .bits = p->weight.block || s->weight_bits > 4 ? s->weight_bits : 8};
  oxl_shape shape = transposed ? OXL_SHAPE(m->depth, m->outputs) : weight->initializer->shape;
  if (!prepare(e, &r, shape, !p->by_rows, &layer->rounded)) return;
  for (int64_t i = 0; !r.block && i < m->outputs; i++) r.scales[i] = least_scale(e, layer, p, i);
  apply_gains(e, m, p->by_rows, r.weights, in, out);
  round_or_refuse(e, &r);
  if (whole && !s->plain && !m->shared && oxl_knows_channels(input, m))
    find_corrections(e, layer, p->by_rows, r.weights, input);
}

oxl_coded_product oxl_code_product(oxl_emitter *e, oxl_layer *layer, const oxl_value *weight,
                                   const oxl_value *bias, bool has_bias) {
  const oxl_quantize_settings *s = &e->q->settings;
  const oxl_matrix *m = &layer->matrix;
  const oxl_wire *result = &e->q->wires[layer->result->id];
  const float *out = result->folded ? result->gains : NULL;
  const float *undone = e->how == OXL_EMIT_SHADOWS ? out : NULL; /* A twin matches its layer. */
  bool conv = m->axis == 1;
  oxl_coded_product p = {
      .weight.block = conv ? 0 : s->block,
      .by_rows = conv || (m->by_rows && s->mode == OXL_STATIC && oxl_node_is(layer->node, "Gemm"))};
  if (has_bias && bias) p.bias = floats_of(e, bias, false);
  if (p.bias) oxl_scale_matrix(p.bias, 1, m->outputs, NULL, out);

  oxl_coded *known = &e->coded[weight->id];
  bool shares = m->shared && p.by_rows == m->by_rows;
  if (shares && known->codes && known->block == p.weight.block &&
      (known->block || known->axis == !p.by_rows) && leaves_room(e, layer, &p, known)) {
    p.weight = *known;
    return p;
  }
  round_matrix(e, layer, weight, &p, out);
  p.weight = store(e, weight, &layer->rounded, !p.by_rows, p.weight.block, undone);
  if (shares && leaves_room(e, layer, &p, &p.weight)) *known = p.weight;
  const float *corrections = has_bias ? layer->rounded.corrections.data : NULL;
  if (corrections && !p.bias) p.bias = oxl_emitter_alloc(e, &e->scratch, m->outputs, sizeof(float));
  for (int64_t i = 0; p.bias && i < m->outputs; i++)
    p.bias[i] = (p.bias[i] + (corrections ? corrections[i] : 0)) / (undone ? undone[i] : 1);
  return p;
}
