/* The inside of classifying. A device takes the next mini-batch, reads its pictures, runs them and
 * ranks the scores. So reading and running overlap, and memory does not grow with the number of
 * pictures. */
#ifndef OXL_TOOLS_CLASSIFY_CLASSIFIER_H
#define OXL_TOOLS_CLASSIFY_CLASSIFIER_H

#include "tools/classify/classify.h"

typedef struct {
  double scale, zero; /* The scale is 0 where integers stand for themselves. */
} oxl_scaling;

/* Where pictures go in and scores come out. */
typedef struct {
  const oxl_value *input;
  int64_t fixed_rows; /* How many pictures each run takes; 0 for any number. */
  oxl_type one;       /* The input's type for one picture, and as it is read. */
  oxl_declared_dim dims[OXL_MAX_RANK];
  oxl_scaling input_scaling, output_scaling;
  size_t output;
} oxl_ends;

/* A mini-batch, from when a device takes it until it has been reported. */
typedef struct {
  size_t first, count;
  oxl_verdict *verdicts;
  oxl_arena arena;
  int64_t classes; /* How many the output had; 0 if that does not show. */
} oxl_batch;

/* ---- ends.c ---- */

oxl_status oxl_find_ends(const oxl_classify_options *options, oxl_ends *ends, oxl_error *err);
/* One picture, as the input takes it. Release the tensor either way. */
oxl_status oxl_read_image(const oxl_ends *ends, const oxl_reading *reading, const char *path,
                          oxl_tensor *tensor, oxl_error *err);

/* ---- scores.c ---- */

/* Ranks the first `count` of the output's `rows`. `verdicts` have their expected classes. */
oxl_status oxl_rank_scores(const oxl_classify_options *options, const oxl_ends *ends,
                           const oxl_named_datum *output, int64_t rows, oxl_verdict **verdicts,
                           size_t count, oxl_batch *batch, oxl_error *err);

/* ---- labels.c ---- */

/* Starts as {list}, which may be NULL. */
typedef struct {
  const json_t *list;
  int64_t shift; /* From a class's number to its place in the list. */
  oxl_map places;
  oxl_arena arena;
} oxl_labels;

/* Settles the shift, once the number of classes is known. */
oxl_status oxl_labels_fit(oxl_labels *labels, const oxl_classify_options *options, int64_t classes,
                          oxl_error *err);
const char *oxl_label_of(const oxl_labels *labels, int64_t number); /* Or NULL. */
oxl_status oxl_class_called(oxl_labels *labels, const char *text, int64_t *number, oxl_error *err);
void oxl_labels_free(oxl_labels *labels);

#endif
