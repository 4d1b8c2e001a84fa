/* From a row of scores to the best classes. */
#include <math.h>
#include <stdlib.h>

#include "base/tensor.h"
#include "tools/classify/classifier.h"

static void softmax(double *scores, int64_t count) {
  double largest = -INFINITY, sum = 0;
  for (int64_t i = 0; i < count; i++) largest = fmax(largest, scores[i]);
  for (int64_t i = 0; i < count; i++)
    sum += scores[i] = scores[i] == largest ? 1 : exp(scores[i] - largest);
  for (int64_t i = 0; i < count; i++) scores[i] /= sum;
}

/* Of equal scores, the lower class comes first. */
static int compare_classes(const void *first, const void *second) {
  const oxl_class *a = first, *b = second;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

/* `best` has room for twice `top`. Whenever it is full, its worse half goes. */
static void choose_best(const double *scores, int64_t classes, oxl_class *best, size_t top) {
  size_t count = 0;
  for (int64_t i = 0, sorted = 0; i < classes; i++) {
    if (!sorted || scores[i] > best[top - 1].score) best[count++] = (oxl_class){i, NULL, scores[i]};
    if (count < 2 * top && i + 1 < classes) continue;
    qsort(best, count, sizeof *best, compare_classes);
    count = top;
    sorted = 1;
  }
}

static oxl_status rank_row(const oxl_classify_options *options, double *scores, int64_t classes,
                           oxl_verdict *verdict, oxl_arena *arena, oxl_error *err) {
  for (int64_t i = 0; i < classes; i++) {
    if (!isnan(scores[i])) continue;
    oxl_error why;
    oxl_error_set(&why, "'%s': the model gives scores that are not numbers", verdict->image->path);
    verdict->problem = oxl_arena_text(arena, why.message);
    return verdict->problem ? OXL_OK : oxl_no_memory(err);
  }
  size_t top = (size_t)oxl_min(options->top, classes);
  oxl_class *best = OXL_NEW(arena, oxl_class, 2 * top);
  if (!best) return oxl_no_memory(err);
  choose_best(scores, classes, best, top);
  int64_t place = verdict->expected.number;
  if (place != OXL_NO_CLASS) {
    place += options->label_offset;
    if (place < 0 || place >= classes)
      return oxl_fail(err, OXL_BAD_INPUT,
                      "'%s' is expected to be class %s, but the model has the classes %lld to %lld",
                      verdict->image->path, verdict->image->expected,
                      (long long)-options->label_offset,
                      (long long)(classes - 1 - options->label_offset));
    verdict->expected_rank = 1;
    for (int64_t i = 0; i < classes; i++)
      verdict->expected_rank +=
          scores[i] > scores[place] || (scores[i] == scores[place] && i < place);
  }
  if (options->softmax) softmax(scores, classes); /* Last, since small scores become equal. */
  if (place != OXL_NO_CLASS) verdict->expected.score = scores[place];
  for (size_t i = 0; i < top; i++)
    best[i] = (oxl_class){best[i].number - options->label_offset, NULL, scores[best[i].number]};
  verdict->best = best;
  verdict->count = top;
  return OXL_OK;
}

/* For a model that ends in ArgMax. */
static oxl_status take_class(int64_t number, oxl_verdict *verdict, oxl_arena *arena,
                             oxl_error *err) {
  verdict->best = oxl_arena_copy(arena, &(oxl_class){number, NULL, 1}, sizeof(oxl_class));
  verdict->count = 1;
  bool is_right = verdict->expected.number == number;
  verdict->expected.score = is_right;
  if (verdict->expected.number != OXL_NO_CLASS) verdict->expected_rank = is_right ? 1 : INT64_MAX;
  return verdict->best ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_rank_scores(const oxl_classify_options *options, const oxl_ends *ends,
                           const oxl_named_datum *output, int64_t rows, oxl_verdict **verdicts,
                           size_t count, oxl_batch *batch, oxl_error *err) {
  const oxl_tensor *tensor = &output->datum.tensor;
  if (output->datum.kind != OXL_TENSOR || !oxl_dtype_is_numeric(tensor->dtype) ||
      !oxl_tensor_count(tensor))
    return oxl_fail(err, OXL_BAD_USAGE, "output '%s' holds no scores. Choose one with --scores",
                    output->name);
  if (rows > 1 && (!tensor->shape.rank || tensor->shape.dims[0] != rows))
    return oxl_fail(err, OXL_BAD_USAGE, "output '%s' is %s for %lld pictures. Try --batch 1",
                    output->name, oxl_shape_label(&tensor->shape).text, (long long)rows);
  int64_t classes = oxl_tensor_count(tensor) / rows;
  oxl_scaling scaling =
      oxl_dtype_is_integer(tensor->dtype) ? ends->output_scaling : (oxl_scaling){0};
  bool is_class = classes == 1 && oxl_dtype_is_integer(tensor->dtype) && scaling.scale == 0;
  batch->classes = is_class ? 0 : classes;
  double *scores = oxl_alloc((size_t)classes, sizeof *scores);
  if (!scores) return oxl_no_memory(err);
  oxl_status status = OXL_OK;
  for (size_t row = 0; status == OXL_OK && row < count; row++) {
    oxl_tensor_read(tensor, (int64_t)row * classes, classes, scores);
    for (int64_t i = 0; scaling.scale > 0 && i < classes; i++)
      scores[i] = (scores[i] - scaling.zero) * scaling.scale;
    status = is_class
                 ? take_class((int64_t)fmax(fmin(*scores, 1e18), -1e18) - options->label_offset,
                              verdicts[row], &batch->arena, err)
                 : rank_row(options, scores, classes, verdicts[row], &batch->arena, err);
  }
  oxl_free(scores);
  return status;
}
