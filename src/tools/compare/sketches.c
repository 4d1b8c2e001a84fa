#include <math.h>

#include "base/random.h"
#include "tools/compare/comparer.h"

enum { MOST_SAMPLES = 2048 };

static oxl_sketch sketch_of(const oxl_datum *datum) {
  oxl_sketch sketch = {0};
  const oxl_tensor *tensor = &datum->tensor;
  if (datum->kind != OXL_TENSOR || !oxl_dtype_is_numeric(tensor->dtype)) return sketch;
  int64_t count = oxl_tensor_count(tensor), samples = oxl_min(count, MOST_SAMPLES);
  oxl_random random = {0};
  for (int64_t i = 0; i < samples; i++) {
    uint64_t bits = oxl_random_bits(&random);
    double x = oxl_tensor_double(tensor, count == samples ? i : (int64_t)((bits >> 8) % count));
    if (!isfinite(x) || x < OXL_MASK_LEVEL) continue;
    for (int k = 0; k < OXL_SKETCH_SIZE; k++) sketch.sums[k] += bits >> k & 1 ? x : -x;
    sketch.norm += x * x;
  }
  sketch.norm = sqrt(sketch.norm);
  if (sketch.norm == 0 || !isfinite(sketch.norm)) return sketch;
  sketch.shape = 1 + oxl_dtype_is_float(tensor->dtype);
  for (int i = 0; i < tensor->shape.rank; i++)
    sketch.shape = oxl_hash_mix(sketch.shape, (uint64_t)tensor->shape.dims[i]);
  return sketch;
}

double oxl_sketch_distance(const oxl_sketch *a, const oxl_sketch *b) {
  if (!a->shape || a->shape != b->shape) return INFINITY;
  double gap = fabs(a->norm - b->norm);
  for (int k = 0; k < OXL_SKETCH_SIZE; k++) gap = fmax(gap, fabs(a->sums[k] - b->sums[k]) / 2);
  return gap / a->norm;
}

typedef struct {
  oxl_subject *subject;
  oxl_sketch *sketches;
  oxl_datum *held; /* These three by value id. */
  const oxl_datum **data;
  bool *stops;
  oxl_value_list live;
  oxl_cone cone;
  oxl_error *err;
} sketcher;

static bool is_read_after(const oxl_subject *s, const oxl_value *value, const oxl_node *last) {
  for (const oxl_use *use = value->uses; use; use = use->next) {
    const oxl_node *reader = oxl_use_reader(use);
    if (reader && s->positions[reader->id] > s->positions[last->id]) return true;
  }
  return false;
}

static oxl_status sketch_stretch(sketcher *k, const oxl_node *last, oxl_part *part) {
  OXL_TRY(oxl_find_cone(k->subject, k->stops, &k->cone, k->err));
  OXL_TRY(oxl_part_make(k->subject, &k->cone, k->data, part, k->err));
  OXL_TRY(oxl_part_prepare(part, k->subject, true, k->err));
  OXL_TRY(oxl_part_run(part, NULL, k->err));
  for (size_t i = 0; i < k->cone.ends.count; i++) {
    const oxl_value *value = k->cone.ends.items[i];
    k->sketches[value->id] = sketch_of(oxl_part_result(part, i));
    if (!is_read_after(k->subject, value, last)) continue;
    if (!OXL_PUSH(&k->live, value)) return oxl_no_memory(k->err);
    OXL_TRY(oxl_datum_keep(&k->held[value->id], oxl_part_result(part, i), k->err));
    k->data[value->id] = &k->held[value->id];
    k->stops[value->id] = true;
  }
  for (size_t i = k->live.count; i-- > 0;) {
    const oxl_value *value = k->live.items[i];
    if (is_read_after(k->subject, value, last)) continue;
    oxl_datum_release(&k->held[value->id]);
    k->stops[value->id] = false;
    k->live.items[i] = k->live.items[--k->live.count];
  }
  return OXL_OK;
}

static oxl_status sketch_all(sketcher *k, size_t memory) {
  size_t bytes = 0;
  for (const oxl_node *node = k->subject->model->graph->first; node; node = node->next) {
    for (int i = 0; i < node->output_count; i++) {
      const oxl_value_note *note =
          node->outputs[i] ? &k->subject->notes[node->outputs[i]->id] : NULL;
      if (!note || note->fixed) continue;
      if (!OXL_PUSH(&k->cone.ends, node->outputs[i])) return oxl_no_memory(k->err);
      bytes += oxl_noted_bytes(note);
    }
    if (!k->cone.ends.count ||
        (node->next && bytes < memory && k->cone.ends.count < OXL_LONGEST_STRETCH))
      continue;
    oxl_part part = {0};
    oxl_status status = sketch_stretch(k, node, &part);
    oxl_part_free(&part);
    if (status != OXL_OK) return oxl_is_fatal(status) ? status : OXL_OK;
    k->cone.ends.count = bytes = 0;
  }
  return OXL_OK;
}

oxl_status oxl_sketch_values(oxl_subject *subject, size_t memory, oxl_sketch *sketches,
                             oxl_error *err) {
  size_t count = subject->model->value_count + 1;
  sketcher k = {subject,
                sketches,
                oxl_alloc(count, sizeof *k.held),
                (const oxl_datum **)oxl_alloc(count, sizeof *k.data),
                oxl_alloc(count, sizeof *k.stops),
                .err = err};
  oxl_status status = k.held && k.data && k.stops ? sketch_all(&k, memory) : oxl_no_memory(err);
  for (size_t i = 0; i < k.live.count; i++) oxl_datum_release(&k.held[k.live.items[i]->id]);
  oxl_free(k.held);
  oxl_free((void *)k.data);
  oxl_free(k.stops);
  oxl_free((void *)k.live.items);
  oxl_cone_free(&k.cone);
  return status;
}
