/* Meeting a budget: first by tuning ranges, which costs no speed, and then with few float layers.
 */
#include <math.h>
#include <stdlib.h>

#include "tools/quantize/quantizer.h"

enum { RANKING_SAMPLES = 8, TUNING_SAMPLES = 32, TUNED_LAYERS = 8, MOST_PRUNED = 48 };

typedef OXL_ARRAY(oxl_layer *) layer_list;

/* So many items hold about so many samples. Small ones come many to an item, and are cheap. */
static int64_t items_for(const oxl_quantizer *q, int64_t samples) {
  return oxl_max(4, samples / oxl_max(1, q->judged->single.step));
}

static bool is_candidate(const oxl_layer *layer) {
  return oxl_has_weights(layer) && layer->state == OXL_QUANTIZED;
}

static oxl_status try_alone(oxl_quantizer *q, oxl_layer *layer) {
  oxl_score score;
  layer->state = OXL_QUANTIZED;
  OXL_TRY(oxl_try_quantized(q, items_for(q, RANKING_SAMPLES), false, &score));
  layer->state = OXL_FLOAT_FOR_NOW;
  layer->effect = score.error;
  return OXL_OK;
}

oxl_status oxl_measure_effects(oxl_quantizer *q) {
  int64_t done = 0, total = 0;
  oxl_quantize_settings given = q->settings;
  q->settings.quantized_inputs = q->settings.quantized_outputs = false;
  q->searching = true;
  OXL_EACH_LAYER(layer, q) {
    if (is_candidate(layer)) layer->state = OXL_FLOAT_FOR_NOW, total++;
  }
  OXL_EACH_LAYER(layer, q) {
    if (layer->state != OXL_FLOAT_FOR_NOW) continue;
    OXL_TRY(oxl_quantizer_tell(q, "Trying each layer alone", done++, total));
    OXL_TRY(try_alone(q, layer));
  }
  OXL_EACH_LAYER(layer, q) {
    if (layer->state == OXL_FLOAT_FOR_NOW) layer->state = OXL_QUANTIZED;
  }
  q->settings = given;
  q->searching = false;
  return OXL_OK;
}

/* Keeps the score of a trial that is within the budget. */
static oxl_status check(oxl_quantizer *q, bool *met) {
  oxl_score score;
  OXL_TRY(oxl_try_quantized(q, q->judged->count, true, &score));
  *met = oxl_meets_budget(q, &score);
  if (*met) q->score = score;
  return OXL_OK;
}

/* ---- Ranges. The error is the guide even for accuracy, which moves in too coarse steps. ---- */

static oxl_status is_better(oxl_quantizer *q, double *least, bool *better) {
  oxl_score score;
  OXL_TRY(oxl_try_quantized(q, items_for(q, TUNING_SAMPLES), false, &score));
  *better = score.error < *least * 0.98;
  if (*better) *least = score.error;
  return OXL_OK;
}

static oxl_status use_method(oxl_quantizer *q, oxl_range_method method) {
  q->settings.method = method;
  oxl_choose_ranges(q);
  return oxl_weigh_layers(q);
}

static oxl_status tune_method(oxl_quantizer *q, double *least) {
  oxl_range_method first = q->settings.method, best = first;
  bool better;
  OXL_TRY(is_better(q, least, &better));
  if (q->request.given[OXL_QUANTIZE_METHOD] || q->request.given[OXL_QUANTIZE_PERCENTILE])
    return OXL_OK;
  for (int method = 0; method <= OXL_BY_KL; method++) {
    OXL_TRY(oxl_quantizer_tell(q, "Trying calibration methods", method, OXL_BY_KL + 1));
    if (method == (int)first) continue;
    OXL_TRY(use_method(q, method));
    OXL_TRY(is_better(q, least, &better));
    if (better) best = method;
  }
  return use_method(q, best);
}

/* Narrows the range for as long as that helps, or else widens it. */
static oxl_status tune_range(oxl_quantizer *q, oxl_wire *wire, double *least) {
  static const double factors[] = {0.7, 1.4};
  for (size_t i = 0; i < OXL_COUNT(factors) && !wire->tuned; i++)
    for (bool better = true; better;) {
      oxl_range old = wire->range;
      wire->range = (oxl_range){fmax(old.low * factors[i], fminf(wire->seen->low, 0)),
                                fmin(old.high * factors[i], fmaxf(wire->seen->high, 0))};
      if (old.high > -4 * old.low) wire->range.low = old.low; /* A floor, as under SiLU. */
      better = wire->range.low != old.low || wire->range.high != old.high;
      if (better) OXL_TRY(is_better(q, least, &better));
      if (!better) wire->range = old;
      wire->tuned |= better;
    }
  return OXL_OK;
}

static oxl_status tune_ranges(oxl_quantizer *q, const layer_list *ranked, double least) {
  int64_t count = oxl_min(TUNED_LAYERS, (int64_t)ranked->count);
  for (int64_t i = 0; i < count; i++) {
    const oxl_layer *layer = ranked->items[i];
    OXL_TRY(oxl_quantizer_tell(q, "Tuning ranges", i, count));
    if (layer->role == OXL_PRODUCT)
      OXL_TRY(tune_range(q, &q->wires[layer->node->inputs[0].value->id], &least));
  }
  return OXL_OK;
}

/* ---- Float layers ---- */

static int by_effect(const void *a, const void *b) {
  const oxl_layer *x = *(oxl_layer *const *)a, *y = *(oxl_layer *const *)b;
  return x->effect != y->effect ? (x->effect < y->effect) - (x->effect > y->effect)
                                : (x > y) - (x < y);
}

static void spare_first(const layer_list *ranked, size_t count) {
  for (size_t i = 0; i < ranked->count; i++)
    ranked->items[i]->state = i < count ? OXL_FLOAT_FOR_BUDGET : OXL_QUANTIZED;
}

/* The fewest of the worst layers that will do. The count doubles until it does, and is then halved.
 */
static oxl_status spare_worst(oxl_quantizer *q, const layer_list *ranked, size_t *enough) {
  size_t too_few = 0;
  for (*enough = SIZE_MAX; too_few<ranked->count && * enough> too_few + 1;) {
    size_t count = *enough < SIZE_MAX ? (too_few + *enough) / 2
                                      : (size_t)oxl_min((int64_t)(too_few ? 2 * too_few : 1),
                                                        (int64_t)ranked->count);
    bool met;
    OXL_TRY(oxl_quantizer_tell(q, "Choosing float layers", 0, 0));
    spare_first(ranked, count);
    OXL_TRY(check(q, &met));
    *(met ? enough : &too_few) = count;
  }
  spare_first(ranked, *enough);
  return OXL_OK;
}

/* Errors do not simply add up, so some of those may not be needed after all. */
static oxl_status prune(oxl_quantizer *q, const layer_list *ranked, size_t count) {
  int64_t total = oxl_min(MOST_PRUNED, (int64_t)count - 1);
  for (int64_t i = 0; i < total; i++) {
    oxl_layer *layer = ranked->items[count - 2 - (size_t)i];
    bool met;
    OXL_TRY(oxl_quantizer_tell(q, "Dropping float layers", i, total));
    layer->state = OXL_QUANTIZED;
    OXL_TRY(check(q, &met));
    if (!met) layer->state = OXL_FLOAT_FOR_BUDGET;
  }
  return OXL_OK;
}

static oxl_status search(oxl_quantizer *q, layer_list *ranked) {
  bool met = false, has_ranges = q->settings.mode == OXL_STATIC;
  double least = INFINITY;
  if (has_ranges) OXL_TRY(tune_method(q, &least));
  if (has_ranges) OXL_TRY(check(q, &met));
  if (met) return OXL_OK;
  OXL_TRY(oxl_measure_effects(q));
  q->searching = true;
  OXL_EACH_LAYER(layer, q) {
    if (is_candidate(layer) && !OXL_PUSH(ranked, layer)) return oxl_no_memory(q->err);
  }
  if (ranked->items) qsort((void *)ranked->items, ranked->count, sizeof(oxl_layer *), by_effect);
  if (has_ranges) OXL_TRY(tune_ranges(q, ranked, least));
  if (has_ranges) OXL_TRY(check(q, &met));
  if (met) return OXL_OK;
  size_t enough;
  OXL_TRY(spare_worst(q, ranked, &enough));
  q->missed_budget = enough == SIZE_MAX;
  return q->missed_budget ? OXL_OK : prune(q, ranked, enough);
}

oxl_status oxl_meet_budget(oxl_quantizer *q) {
  q->searching = true;
  OXL_TRY(oxl_quantizer_tell(q, "Comparing", 0, 0));
  OXL_TRY(oxl_try_quantized(q, q->judged->count, false, &q->first_score));
  q->score = q->first_score;
  if (q->settings.max_drop >= 0 && !q->score.choices)
    return oxl_fail(q->err, OXL_BAD_USAGE,
                    "--max-drop needs classes in the model's first output; use --max-error");
  layer_list ranked = {0};
  oxl_status status = oxl_meets_budget(q, &q->score) ? OXL_OK : search(q, &ranked);
  oxl_free((void *)ranked.items);
  q->searching = false;
  return status;
}
