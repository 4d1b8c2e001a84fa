/* A batch has two halves. The second must give what the original gives for it. Where it does not,
 * the first half is changed: rounding and random numbers stay as they were, and mixing shows. */
#include "tools/convert/batch_check.h"

#include <math.h>

#include "tools/convert/kit.h"
#include "tools/same_results.h"
#include "tools/statistics.h"
#include "tools/tolerance.h"

enum { MOST_WEIGHT_BYTES = 512 << 20 };

typedef struct {
  const oxl_model *original, *grown;
  int64_t size;
  oxl_change *change;
  oxl_data_set second, alone; /* The second half's inputs, and the original's outputs for them. */
  oxl_data_set together[2];   /* The outputs with two different first halves. */
  oxl_error why;
} trial;

static void add_weight_bytes(void *total, const oxl_value *value) {
  const oxl_weight *weight = value->initializer;
  if (weight)
    *(int64_t *)total += oxl_shape_count(&weight->shape) * oxl_dtype_bits(weight->dtype) / 8;
}

static bool shares_a_range(const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (strstr(node->op_type, "DynamicQuantize")) return true;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (shares_a_range(inner)) return true;
    }
  }
  return false;
}

static bool is_plain(const oxl_datum *datum) {
  return datum->kind == OXL_TENSOR && datum->tensor.dtype != OXL_STRING;
}

static size_t bytes_from(const oxl_tensor *tensor, int axis) {
  return (size_t)oxl_shape_span(&tensor->shape, axis, tensor->shape.rank) *
         oxl_dtype_size(tensor->dtype);
}

static oxl_status join(trial *t, const oxl_datum *first, const oxl_datum *second, oxl_datum *both) {
  if (!is_plain(second)) return oxl_fail(&t->why, OXL_UNSUPPORTED, "it takes text");
  oxl_shape shape = second->tensor.shape;
  shape.dims[0] *= 2;
  *both = (oxl_datum){OXL_TENSOR};
  OXL_TRY(oxl_tensor_create(&both->tensor, second->tensor.dtype, &shape, &t->why));
  size_t half = bytes_from(&second->tensor, 0);
  if (!half) return OXL_OK;
  memcpy(both->tensor.data, first->tensor.data, half);
  memcpy((char *)both->tensor.data + half, second->tensor.data, half);
  return OXL_OK;
}

static bool has_grown(const trial *t, const char *input) {
  const oxl_type *before = oxl_input_named(t->original, input)->declared,
                 *after = oxl_input_named(t->grown, input)->declared;
  return before->kind == OXL_TENSOR && before->rank > 0 && before->dims[0].size == t->size &&
         after->dims[0].size != t->size;
}

/* Whether an input that stays as it was has an open axis which may be the batch too. */
static bool may_lack_samples(const trial *t) {
  for (size_t i = 0; i < t->second.count; i++) {
    const oxl_named_datum *given = &t->second.items[i];
    const oxl_type *type = oxl_input_named(t->original, given->name)->declared;
    if (type->kind != OXL_TENSOR || has_grown(t, given->name)) continue;
    for (int axis = 0; axis < type->rank; axis++)
      if (type->dims[axis].size < 0 && given->datum.tensor.shape.dims[axis] == t->size) return true;
  }
  return false;
}

static oxl_status make_batch(trial *t, uint64_t seed, oxl_data_set *batch) {
  oxl_data_set first = {0};
  oxl_status status =
      oxl_make_up_inputs(t->original, &(oxl_made_up_options){seed}, &first, NULL, &t->why);
  for (size_t i = 0; status == OXL_OK && i < first.count; i++) {
    const oxl_named_datum *second = &t->second.items[i];
    oxl_datum both;
    status = has_grown(t, second->name) ? join(t, &first.items[i].datum, &second->datum, &both)
                                        : oxl_datum_keep(&both, &second->datum, &t->why);
    if (status == OXL_OK) status = oxl_data_set_add(batch, second->name, &both, &t->why);
  }
  oxl_data_set_free(&first);
  return status;
}

/* The output's axis of samples; or -1. */
static int samples_axis(const trial *t, const oxl_datum *alone, const oxl_datum *together) {
  if (!is_plain(alone) || !is_plain(together)) return -1;
  for (int axis = 0; axis < alone->tensor.shape.rank; axis++) {
    oxl_shape doubled = alone->tensor.shape;
    doubled.dims[axis] *= 2;
    if (doubled.dims[axis] == 2 * t->size && oxl_shape_equal(&doubled, &together->tensor.shape))
      return axis;
  }
  return -1;
}

/* Keeps of each output the second half, or nothing if it has no axis of samples. */
static oxl_status cut_halves(trial *t, oxl_data_set *outputs) {
  for (size_t i = 0; i < outputs->count; i++) {
    const oxl_datum *alone = &t->alone.items[i].datum;
    oxl_datum *whole = &outputs->items[i].datum, half = {0};
    int axis = samples_axis(t, alone, whole);
    if (axis >= 0) {
      half.kind = OXL_TENSOR;
      OXL_TRY(oxl_tensor_create(&half.tensor, whole->tensor.dtype, &alone->tensor.shape, &t->why));
      size_t run = bytes_from(&half.tensor, axis), all = bytes_from(&half.tensor, 0);
      for (size_t at = 0; at < all; at += run)
        memcpy((char *)half.tensor.data + at, (char *)whole->tensor.data + 2 * at + run, run);
    }
    oxl_datum_release(whole);
    *whole = half;
  }
  return OXL_OK;
}

/* OXL_BAD_MODEL is for a failure of the grown model itself. */
static oxl_status run_together(trial *t, int which) {
  oxl_data_set batch = {0}, *outputs = &t->together[which];
  oxl_status status = make_batch(t, (uint64_t)which + 1, &batch);
  if (status == OXL_OK) {
    status = oxl_run_as_written(t->grown, &batch, t->change, outputs, &t->why);
    if (status != OXL_OK && status != OXL_NO_MEMORY && status != OXL_OVER_LIMIT &&
        status != OXL_STOPPED)
      status = OXL_BAD_MODEL;
  }
  oxl_data_set_free(&batch);
  return status == OXL_OK ? cut_halves(t, outputs) : status;
}

static bool differs(const oxl_datum *got, const oxl_datum *want) {
  if (!got->kind || !want->kind) return false;
  oxl_statistics found = oxl_tensor_statistics(&want->tensor);
  oxl_tolerance tolerance = {.absolute = 1e-4 * fmax(fabs(found.min), fabs(found.max))};
  oxl_text how = {0};
  bool matches = oxl_datum_matches(got, want, tolerance, &how);
  oxl_text_free(&how);
  return !matches;
}

static oxl_status find_mixed_output(trial *t, const char **name) {
  OXL_TRY(run_together(t, 0));
  for (size_t i = 0; !*name && i < t->alone.count; i++) {
    const oxl_datum *got = &t->together[0].items[i].datum;
    if (!differs(got, &t->alone.items[i].datum)) continue;
    if (!t->together[1].count) OXL_TRY(run_together(t, 1));
    if (differs(&t->together[1].items[i].datum, got)) *name = t->alone.items[i].name;
  }
  return OXL_OK;
}

static oxl_status run_alone(trial *t) {
  int64_t bytes = 0;
  oxl_visit_values(t->original->graph, add_weight_bytes, &bytes);
  if (bytes > MOST_WEIGHT_BYTES)
    return oxl_fail(&t->why, OXL_OVER_LIMIT, "it has over %d MB of weights",
                    MOST_WEIGHT_BYTES >> 20);
  if (shares_a_range(t->original->graph))
    return oxl_fail(&t->why, OXL_UNSUPPORTED,
                    "its samples share the ranges of dynamic quantization");
  OXL_TRY(oxl_make_up_inputs(t->original, &(oxl_made_up_options){0}, &t->second, NULL, &t->why));
  return oxl_run_as_written(t->original, &t->second, t->change, &t->alone, &t->why);
}

static oxl_status judge(trial *t, oxl_conversion_report *report, oxl_error *err) {
  const char *mixed = NULL;
  oxl_status status = run_alone(t);
  bool original_runs = status == OXL_OK;
  if (original_runs) status = find_mixed_output(t, &mixed);
  if (status == OXL_STOPPED) return oxl_fail(err, status, "%s", t->why.message);
  if (mixed)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "the batch cannot grow: in a trial, one sample changed another's '%.200s'. If "
                    "that is meant, change the axis as a dimension, by INPUT:0",
                    mixed);
  bool has_failed = original_runs && status == OXL_BAD_MODEL;
  if (has_failed && !may_lack_samples(t))
    return oxl_fail(err, OXL_UNSUPPORTED, "the batch cannot grow: in a trial with %lld samples, %s",
                    2 * (long long)t->size, t->why.message);
  if (has_failed)
    oxl_error_set(&t->why, "another input has an open size that may have to follow it");
  if (status == OXL_OK) return OXL_OK;
  oxl_error_prefix(&t->why, "the new batch was not tried in a run");
  const char *note = oxl_arena_text(&report->arena, t->why.message);
  return note && OXL_PUSH(&report->notes, note) ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_check_batch(const oxl_model *original, const oxl_model *grown, int64_t size,
                           oxl_change *change, oxl_conversion_report *report, oxl_error *err) {
  trial t = {original, grown, size, change};
  oxl_status status = judge(&t, report, err);
  oxl_data_set_free(&t.second);
  oxl_data_set_free(&t.alone);
  for (int i = 0; i < 2; i++) oxl_data_set_free(&t.together[i]);
  return status;
}
