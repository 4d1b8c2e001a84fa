/* The scale of each value. One scale has to serve all its channels, which starves the small ones.
 * So these are balanced: multiplied by gains that the weights of their readers undo. That coarsens
 * those weights, and the strength is chosen for the least noise of both kinds. */
#include <math.h>

#include "tools/quantize/quantizer.h"

enum { STRENGTHS = 4, SAMPLED_WEIGHTS = 32768, LEAST_SEEN_PER_CHANNEL = 16 };

/* A channel that was quiet on the samples may still speak, so none counts as smaller than this. */
#define QUIETEST (1.0 / 64)
#define STRONGEST 0.75
#define FRAGILE 0.15    /* A layer whose estimated error is larger stays in float. */
#define NOTICEABLE 5e-5 /* Noise against signal: an error of 0.7%. */

void oxl_choose_ranges(oxl_quantizer *q) {
  for (oxl_wire *wire = q->wires; wire < q->wires + q->value_count; wire++)
    if (wire->seen) wire->range = oxl_choose_range(wire->seen, &q->settings);
}

static oxl_range channel_range(const oxl_wire *wire, int64_t channel) {
  return (oxl_range){fmax(fmin(oxl_seen(wire->seen, OXL_SEEN_MIN, channel), 0), wire->range.low),
                     fmin(fmax(oxl_seen(wire->seen, OXL_SEEN_MAX, channel), 0), wire->range.high)};
}

/* Gives the range after the gains. */
static oxl_range find_gains(const oxl_wire *wire, double strength, float *gains) {
  oxl_range all = wire->range;
  double top = fmax(-all.low, all.high);
  for (int64_t c = 0; c < wire->seen->channels; c++) {
    oxl_range range = channel_range(wire, c);
    double size = fmax(fmax(-range.low, range.high), top * QUIETEST);
    gains[c] = top > 0 ? (float)pow(top / size, strength) : 1;
    all = (oxl_range){fmin(all.low, range.low * gains[c]), fmax(all.high, range.high * gains[c])};
  }
  return all;
}

/* The power of the noise in a product's result against that of the signal, as if the channels were
 * independent. A few huge elements, as language models have, do not count as signal: they would
 * hide that nothing is left of the others. */
static double relative_noise(const oxl_quantizer *q, const oxl_wire *wire, const oxl_matrix *m,
                             const oxl_tensor *weights, const float *gains, oxl_range range) {
  const oxl_quantize_settings *s = &q->settings;
  double step = oxl_scaling_for(range, s).scale, levels = ldexp(1, s->weight_bits - 1) - 1;
  double signal = 0, from_input = 0, from_weights = 0, all_power = 0, all_largest = 0;
  int64_t stride = oxl_max(1, m->outputs / oxl_max(16, SAMPLED_WEIGHTS / m->depth));
  int64_t channels = m->depth / m->taps;
  double usual = pow(oxl_typical_magnitude(wire->seen, 0.99), 2);
  for (int64_t out = 0; out < m->outputs; out += stride) {
    double power = 0, largest = 0;
    for (int64_t i = 0, c = out / (m->outputs / m->groups) * channels; i < channels; i++, c++) {
      double squares = 0, peak = 0, mean_square = oxl_seen(wire->seen, OXL_SEEN_SQUARES, c);
      for (int64_t k = i * m->taps; k < (i + 1) * m->taps; k++) {
        float w;
        int64_t at = m->by_rows ? out * m->depth + k : k * m->outputs + out;
        memcpy(&w, (const char *)weights->data + at * (int64_t)sizeof w, sizeof w);
        squares += w * w;
        if (fabsf(w) > peak) peak = fabsf(w);
      }
      double gain = gains[c], rounding = step * step / (12 * gain * gain);
      signal += squares * (mean_square < usual ? mean_square : usual);
      from_input += squares * (rounding < mean_square ? rounding : mean_square);
      power += (double)m->taps * gain * gain * mean_square;
      if (peak > largest * gain) largest = peak / gain;
    }
    from_weights += largest * largest * power;
    all_power += power;
    all_largest = fmax(all_largest, largest);
  }
  if (s->per_tensor) from_weights = all_largest * all_largest * all_power;
  return signal > 0 ? (from_input + from_weights / (12 * levels * levels)) / signal : 0;
}

static oxl_layer *product_at(const oxl_quantizer *q, const oxl_use *use) {
  oxl_layer *layer = oxl_layer_of(q, use->node);
  return layer && layer->role == OXL_PRODUCT && use == use->node->inputs ? layer : NULL;
}

/* Sets its readers' estimates, and adds up their noise. */
static oxl_status try_strength(const oxl_quantizer *q, const oxl_wire *wire, double strength,
                               float *gains, double *noise) {
  oxl_range range = find_gains(wire, strength, gains);
  *noise = 0;
  for (const oxl_use *use = wire->value->uses; use; use = use->next) {
    oxl_layer *layer = product_at(q, use);
    const oxl_tensor *weights;
    if (!layer || !oxl_knows_channels(wire, &layer->matrix)) continue;
    OXL_TRY(oxl_weight_tensor(layer->matrix.value->initializer, &weights, q->err));
    double own = relative_noise(q, wire, &layer->matrix, weights, gains, range);
    layer->estimate = sqrt(own);
    *noise += own;
  }
  return OXL_OK;
}

static bool may_balance(const oxl_quantizer *q, const oxl_wire *wire) {
  for (const oxl_use *use = wire->value->uses; use; use = use->next) {
    const oxl_layer *layer = product_at(q, use);
    if (layer && (layer->matrix.shared || !oxl_knows_channels(wire, &layer->matrix))) return false;
  }
  return !q->settings.plain && q->settings.bits == 8 &&
         wire->seen->count >= (double)wire->seen->channels * LEAST_SEEN_PER_CHANNEL;
}

static oxl_status weigh_wire(const oxl_quantizer *q, oxl_wire *wire, float *gains) {
  double plain, noise;
  OXL_TRY(try_strength(q, wire, 0, gains, &plain));
  double least = plain * 0.95;
  wire->strength = 0;
  if (!may_balance(q, wire)) return OXL_OK;
  for (int i = 1; i < STRENGTHS; i++) {
    OXL_TRY(try_strength(q, wire, STRONGEST * i / (STRENGTHS - 1), gains, &noise));
    if (noise < least) least = noise, wire->strength = STRONGEST * i / (STRENGTHS - 1);
  }
  wire->pays = plain - least > NOTICEABLE && least < plain * 0.75;
  return try_strength(q, wire, wire->strength, gains, &noise);
}

oxl_status oxl_weigh_layers(oxl_quantizer *q) {
  for (oxl_wire *wire = q->wires; wire < q->wires + q->value_count; wire++) {
    if (!wire->seen) continue;
    float *gains = oxl_alloc((size_t)wire->seen->channels, sizeof *gains);
    oxl_status status = gains ? weigh_wire(q, wire, gains) : oxl_no_memory(q->err);
    oxl_free(gains);
    OXL_TRY(status);
  }
  return OXL_OK;
}

void oxl_spare_fragile_layers(oxl_quantizer *q) {
  OXL_EACH_LAYER(layer, q) {
    if (layer->role != OXL_PRODUCT || layer->state != OXL_QUANTIZED) continue;
    if (layer->estimate > FRAGILE) layer->state = OXL_FLOAT_FRAGILE;
  }
}

/* ---- With the layers' states as they are ---- */

/* A gain passes through a ReLU. At the top of a ReLU6 it passes as well as through the rounding
 * that follows, which saturates there too. */
static bool can_fold_into(const oxl_layer *maker, const oxl_observation *seen) {
  if (!maker || maker->role != OXL_PRODUCT || maker->matrix.shared ||
      maker->matrix.axis != seen->axis)
    return false;
  const oxl_value *bias = oxl_node_input(maker->node, 2);
  if (bias && !oxl_is_plain_bias(bias, maker->matrix.outputs)) return false;
  if (!oxl_node_is(maker->activation, "Clip")) return true;
  const oxl_weight *low = oxl_constant_weight(oxl_node_input(maker->activation, 1));
  const oxl_tensor *tensor;
  return low && oxl_weight_tensor(low, &tensor, &(oxl_error){0}) == OXL_OK &&
         oxl_tensor_count(tensor) == 1 && oxl_tensor_double(tensor, 0) == 0;
}

static bool takes_gains(const oxl_quantizer *q, oxl_wire *wire) {
  if (!wire->strength || !wire->needed) return false;
  for (const oxl_use *use = wire->value->uses; use; use = use->next) {
    const oxl_layer *reader = oxl_layer_of(q, use->node);
    bool runs = reader && reader->runs;
    bool rounded = wire->integer || runs || (!use->node && q->settings.quantized_outputs);
    if (rounded && !(runs && product_at(q, use)) && !oxl_node_is(use->node, "Shape")) return false;
  }
  if (!wire->integer) return wire->pays && !q->settings.all_activations;
  return wire->folded = can_fold_into(oxl_layer_making(q, wire->value), wire->seen);
}

static bool keeps_scale(const oxl_layer *layer) {
  return layer && layer->runs && layer->role == OXL_PICKING;
}

/* The parts of a Concat take its scale, or they would be rounded twice. */
static void share_with_parts(oxl_quantizer *q, const oxl_layer *concat) {
  for (int i = 0; i < concat->node->input_count; i++) {
    const oxl_value *part = concat->node->inputs[i].value;
    if (oxl_only_reader(part) && !keeps_scale(oxl_layer_making(q, part)))
      q->wires[part->id].scaling = q->wires[concat->result->id].scaling;
  }
}

oxl_status oxl_settle_scales(oxl_quantizer *q) {
  oxl_place_quantization(q);
  oxl_arena_free(&q->gains);
  for (oxl_wire *wire = q->wires; wire < q->wires + q->value_count; wire++) {
    oxl_range range = wire->range;
    wire->gains = NULL;
    wire->folded = false;
    if (!wire->seen) continue;
    if (takes_gains(q, wire)) {
      wire->gains = OXL_NEW(&q->gains, float, (size_t)wire->seen->channels);
      if (!wire->gains) return oxl_no_memory(q->err);
      range = find_gains(wire, wire->strength, wire->gains);
    }
    wire->scaling = oxl_scaling_for(range, &q->settings);
  }
  for (size_t i = q->layers.count; i-- > 0;)
    if (q->layers.items[i].runs && oxl_node_is(q->layers.items[i].node, "Concat"))
      share_with_parts(q, &q->layers.items[i]);
  OXL_EACH_LAYER(layer, q) {
    if (keeps_scale(layer))
      q->wires[layer->result->id].scaling = q->wires[layer->node->inputs[0].value->id].scaling;
  }
  return OXL_OK;
}
