/* The results as JSON. */
#include "tools/classify/classify.h"

static json_t *class_json(const oxl_class *class) {
  return json_pack("{s:I, s:o, s:o}", "class", (json_int_t) class->number, "label",
                   oxl_json_string(class->label), "score", oxl_json_number(class->score));
}

json_t *oxl_verdict_json(const oxl_verdict *verdict) {
  json_t *object = json_pack("{s:o}", "file", oxl_json_string(verdict->image->path));
  if (verdict->problem) {
    oxl_json_set(&object, "error", oxl_json_string(verdict->problem));
    return object;
  }
  json_t *top = json_array();
  for (size_t i = 0; i < verdict->count; i++) oxl_json_append(&top, class_json(&verdict->best[i]));
  oxl_json_set(&object, "top", top);
  if (!verdict->expected_rank) return object;
  json_t *expected = class_json(&verdict->expected);
  oxl_json_set(
      &expected, "rank",
      verdict->expected_rank == INT64_MAX ? json_null() : json_integer(verdict->expected_rank));
  oxl_json_set(&object, "expected", expected);
  return object;
}

static json_t *accuracy_json(const oxl_classify_totals *t) {
  if (!t->expected) return json_null();
  return json_pack("{s:I, s:I, s:I, s:I, s:f, s:f}", "images", (json_int_t)t->expected, "k",
                   (json_int_t)t->top, "top1_right", (json_int_t)t->right_first, "topk_right",
                   (json_int_t)t->right_in_top, "top1",
                   (double)t->right_first / (double)t->expected, "topk",
                   (double)t->right_in_top / (double)t->expected);
}

json_t *oxl_classify_totals_json(const oxl_classify_totals *t) {
  json_t *time =
      json_pack("{s:f, s:f, s:f, s:f, s:o}", "prepare_ms", 1e3 * t->prepare_seconds, "total_ms",
                1e3 * t->seconds, "read_ms", 1e3 * t->read_seconds, "run_ms", 1e3 * t->run_seconds,
                "images_per_second", oxl_json_number((double)t->classified / t->seconds));
  return json_pack("{s:i, s:o, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o}", "version",
                   OXL_CLASSIFY_VERSION, "backend", oxl_json_string(t->backend.text), "batch",
                   (json_int_t)t->batch, "devices", (json_int_t)t->devices, "runs",
                   (json_int_t)t->runs, "classified", (json_int_t)t->classified, "failed",
                   (json_int_t)t->failed, "accuracy", accuracy_json(t), "time", time,
                   "devices_match", t->compared ? json_boolean(!t->differing) : json_null());
}
