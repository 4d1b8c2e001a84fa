/* Samples that are read when they are needed, so that memory does not grow with their number. */
#ifndef OXL_TOOLS_QUANTIZE_SAMPLES_H
#define OXL_TOOLS_QUANTIZE_SAMPLES_H

#include "tools/input_files.h"

/* The inputs of one run. */
typedef struct {
  oxl_data_set inputs;
  oxl_tensor labels; /* int64; or {0}. */
  int64_t rows;      /* How many samples it holds. */
} oxl_sample_run;

/* What a file holds, and how that is cut into runs. */
typedef struct {
  oxl_sample_run all; /* Its inputs may borrow from `mapped`. */
  oxl_bytes mapped;
  int64_t step; /* Rows to a run; 0 when the file is one run as it is. */
  bool stacked; /* The rows are an axis that the inputs do not have. */
} oxl_sample_file;

/* Items are the files of a folder, or the runs of a single file. Starts as {0}. */
typedef struct {
  int64_t count;
  size_t ignored; /* Files of other kinds. */
  bool labelled;
  bool confined; /* Set before opening: see oxl_quantize_request. */

  oxl_input_reader reader;
  oxl_value_list inputs;
  OXL_ARRAY(const char *) paths;
  oxl_sample_file single;
  OXL_ARRAY(int64_t) labels; /* From a file of labels: for each path, or each row of `single`. */
  oxl_arena arena;
} oxl_samples;

/* `contents`, if there are any, stand for the file at `path`. `labels` is a path, or NULL. */
oxl_status oxl_samples_open(oxl_samples *samples, const oxl_input_reader *reader, const char *path,
                            oxl_bytes contents, const char *labels, oxl_error *err);
void oxl_samples_free(oxl_samples *samples); /* Also after a failure. */

/* The run is only lent. */
typedef oxl_status oxl_sample_visitor(void *context, const oxl_sample_run *run, oxl_error *err);
/* Visits the runs of item number `turn`, in an order whose first few are spread over all.
 * Thread-safe. Errors name the file. */
oxl_status oxl_samples_visit(const oxl_samples *samples, int64_t turn, oxl_sample_visitor *visit,
                             void *context, oxl_error *err);
void oxl_sample_run_free(oxl_sample_run *run);

/* labels.c */
oxl_status oxl_read_sample_labels(oxl_samples *samples, const char *path, oxl_error *err);

#endif
