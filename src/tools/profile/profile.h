/* Where a run's time and memory go. All numbers are for one run. */
#ifndef OXL_TOOLS_PROFILE_PROFILE_H
#define OXL_TOOLS_PROFILE_PROFILE_H

#include "backends/backend.h"
#include "base/text.h"
#include "formats/data_set.h"
#include "formats/json.h"
#include "tools/node_handle.h"

enum { OXL_PROFILE_VERSION = 1, OXL_MOST_PROFILED_RUNS = 1000000 };

typedef struct {
  int64_t warmup; /* Runs after the first that do not count. */
  int64_t runs;   /* 0: enough to fill a second. */
  /* Optional. Told how much is done, from 0 to 1. */
  void (*progress)(void *context, double done);
  void *context;
} oxl_profile_options;

typedef struct {
  const char *name;
  oxl_dtype dtype; /* None unless it is a tensor of known shape. */
  oxl_shape shape;
  bool is_weight;
} oxl_profile_value;

typedef struct {
  const oxl_node **items;
  size_t count;
} oxl_node_span;

typedef struct {
  const oxl_profile_value **items;
  size_t count;
} oxl_value_span;

typedef struct {
  double seconds, flops, calls;
  int64_t output_bytes, weight_bytes;
  int64_t live_bytes; /* The most that values take up while it runs. */
} oxl_cost;

/* One call of a kernel, or one node of ONNX Runtime's optimized graph. */
typedef struct {
  const char *kernel, *passes;
  oxl_node_span nodes;  /* Those whose work it does. The first is charged for it. */
  oxl_node_span within; /* The loops, branches and calls of functions around it. */
  oxl_value_span inputs, outputs;
  oxl_cost cost;
  int64_t tasks; /* 0 where that is not known. */
} oxl_profile_step;

/* A node of a function has one row for all the calls. */
typedef struct {
  const oxl_node *node;
  const oxl_node *fused_into;        /* If another node is charged for all its work. */
  const oxl_profile_step *main_step; /* The slowest that it has a part in, or NULL. */
  oxl_value_span inputs, outputs;
  oxl_cost cost;
  double total_seconds; /* With all that lies within it. */
} oxl_profile_node;

typedef struct {
  const char *op_type;
  size_t node_count, fused_count;
  oxl_cost cost;
} oxl_profile_operator;

typedef struct {
  const char *name;               /* NULL for working space. */
  const oxl_node *node;           /* That makes it, or NULL. */
  const oxl_profile_value *value; /* Or NULL. */
  int64_t bytes;
} oxl_profile_holding;

typedef struct {
  size_t step;
  double start, seconds;
} oxl_profile_event;

/* Starts as {0}. Its nodes are the model's, which must stay as it is. */
typedef struct {
  oxl_label backend;
  const char *backend_name, *warning;
  int threads;
  int64_t runs, timed_runs; /* Steps are timed in only some runs where that would slow them down. */
  double run_seconds;       /* The median. */
  double mean_seconds;      /* With all that profiling cost. */
  double step_seconds, flops; /* Of all steps. Shares are of this time. */

  OXL_ARRAY(oxl_profile_step) steps;         /* In the order in which they first run. */
  OXL_ARRAY(oxl_profile_node) nodes;         /* Slowest first. Every node of the model has one. */
  OXL_ARRAY(oxl_profile_operator) operators; /* Slowest first. */
  OXL_ARRAY(oxl_profile_event) timeline;     /* Of one run, or of its first million steps. */

  int64_t weight_bytes, peak_bytes;
  int64_t reserved_bytes; /* What the engine sets aside for values; 0 on another back end. */
  const oxl_profile_step *peak_step;   /* Or NULL. */
  OXL_ARRAY(oxl_profile_holding) peak; /* Largest first. */
  oxl_arena arena;
} oxl_profile;

/* The back end's `should_stop` can end it. Free the profile, also on failure. */
oxl_status oxl_profile_model(oxl_backend *backend, const oxl_model *model,
                             const oxl_data_set *inputs, const oxl_profile_options *options,
                             oxl_profile *profile, oxl_error *err);
void oxl_profile_free(oxl_profile *profile);

/* ---- report.c ---- */

void oxl_profile_shapes(oxl_text *text, oxl_value_span values); /* "1x3x8x8, 16x3x3x3" */
/* "Conv+Relu", or from the second node on, "relu1, add2". */
void oxl_profile_operators(oxl_text *text, const oxl_profile_step *step);
void oxl_profile_names(oxl_text *text, oxl_node_span nodes, size_t from);

json_t *oxl_profile_json(const oxl_profile *profile, bool with_steps);
typedef enum { OXL_BY_NODE, OXL_BY_OPERATOR, OXL_BY_STEP } oxl_profile_view;
/* The caller checks the stream for errors. */
oxl_status oxl_profile_write_csv(FILE *stream, const oxl_profile *profile, oxl_profile_view view,
                                 oxl_error *err);
/* The items of a trace's list, as process 1. */
oxl_status oxl_profile_write_events(FILE *stream, const oxl_profile *profile, oxl_error *err);
oxl_status oxl_profile_write_trace(FILE *stream, const oxl_profile *profile, oxl_error *err);

#endif
