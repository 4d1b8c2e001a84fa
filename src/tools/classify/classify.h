/* Classifying many pictures (docs/classifying.md). */
#ifndef OXL_TOOLS_CLASSIFY_CLASSIFY_H
#define OXL_TOOLS_CLASSIFY_CLASSIFY_H

#include "formats/json.h"
#include "tools/input_files.h"
#include "tools/replicas.h"

enum { OXL_CLASSIFY_VERSION = 1, OXL_LARGEST_BATCH = 65536 };
#define OXL_NO_CLASS INT64_MIN

/* ---- images.c ---- */

typedef struct {
  const char *path;
  const char *expected; /* The number or name of its class, or NULL. */
} oxl_image;

/* Starts as {0}. */
typedef struct {
  oxl_image *items;
  size_t count, capacity;
  size_t ignored;   /* Files in folders that are not named as pictures. */
  bool are_samples; /* They are files or folders of any kind, and messages say so. */
  oxl_arena arena;
} oxl_images;

/* A file, or the pictures in a folder and below it, in the order of their names. */
oxl_status oxl_images_add(oxl_images *images, const char *path, oxl_error *err);
/* From rows of a path and, optionally, a class. A path is looked for in `folder` first. */
oxl_status oxl_images_add_listed(oxl_images *images, const char *text, const char *folder,
                                 oxl_error *err);
/* From classes in the pictures' order, or from rows of a path and a class in any order. */
oxl_status oxl_images_expect(oxl_images *images, const char *text, oxl_error *err);
/* Each picture's class is the name of its folder. */
oxl_status oxl_images_expect_folders(oxl_images *images, oxl_error *err);
void oxl_images_free(oxl_images *images);

/* ---- labels.c ---- */

bool oxl_is_class_number(const char *text, int64_t *number);

/* ---- classify.c ---- */

typedef struct {
  int64_t number;    /* Its place in the output, less the offset. */
  const char *label; /* Or NULL. */
  double score;
} oxl_class;

typedef struct {
  const oxl_image *image;
  const char *problem;   /* Why it has no classes; or NULL. */
  const oxl_class *best; /* The best first. */
  size_t count;
  oxl_class expected;    /* Its number may be OXL_NO_CLASS. */
  int64_t expected_rank; /* From 1; 0 if none is expected. */
} oxl_verdict;

/* All but `reader.model` and `report` may be left zero. */
typedef struct {
  oxl_input_reader reader;         /* Its note is for the first picture only. */
  const oxl_data_set *more_inputs; /* The same for each run. The picture goes to the one left. */
  oxl_backend_options backend;
  oxl_device_options devices; /* With no number, the back end's threads are shared out. */
  const char *output;         /* That has the scores. */
  const json_t *labels;       /* See formats/class_names.h. By default those of the model. */
  int64_t batch, top, label_offset;
  bool has_offset; /* Then labels need not be as many as classes. */
  bool softmax;
  FILE *trace; /* Gets a Chrome trace. The caller checks it for errors. */

  /* These are called on the caller's thread. Pictures are reported in their order. */
  oxl_status (*report)(void *context, const oxl_verdict *verdict, oxl_error *err);
  void (*warn)(void *context, const char *warning);
  void (*differ)(void *context, const char *difference); /* Between devices. */
  void *context;
} oxl_classify_options;

typedef struct {
  oxl_label backend;
  int64_t batch, top, devices;
  int64_t classified, failed, runs;
  int64_t compared, differing; /* Mini-batches that ran on every device. */
  int64_t expected, right_first, right_in_top;
  double prepare_seconds, seconds;  /* By the clock: before the first picture, and from it on. */
  double read_seconds, run_seconds; /* Summed over the devices. */
} oxl_classify_totals;

/* A picture that cannot be read is reported with its problem, and is no failure. */
oxl_status oxl_classify(const oxl_images *images, const oxl_classify_options *options,
                        oxl_classify_totals *totals, oxl_error *err);

/* ---- report.c ---- */

json_t *oxl_verdict_json(const oxl_verdict *verdict);
json_t *oxl_classify_totals_json(const oxl_classify_totals *totals);

#endif
