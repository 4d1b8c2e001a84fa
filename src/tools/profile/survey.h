/* What a back end's measuring hands to the summing up. Both work on a clone of the model with its
 * functions inlined, so that each node has one set of shapes. */
#ifndef OXL_TOOLS_PROFILE_SURVEY_H
#define OXL_TOOLS_PROFILE_SURVEY_H

#include "graph/calls.h"
#include "tools/profile/profile.h"

enum { OXL_KEPT_SAMPLES = 31, OXL_MOST_EVENTS = 1000000 };

/* A step as it is being measured. */
typedef struct {
  const char *kernel, *passes;
  oxl_node_span nodes; /* Of the clone. */
  bool is_helper;      /* It only moves data for them. */
  int64_t tasks, calls;
  size_t moment;                   /* Its turn among all steps, from 1 on; 0 until it has run. */
  float seconds[OXL_KEPT_SAMPLES]; /* In each of the last timed runs. */
  size_t index;                    /* In the survey. */
} oxl_gauge;

typedef struct {
  const char *name;
  const oxl_value *value; /* Of the clone, or NULL. */
  size_t bytes, first_moment, last_moment;
} oxl_surveyed_block;

typedef struct {
  oxl_backend *backend;
  const oxl_model *model;
  oxl_model *clone;
  const oxl_data_set *inputs;
  const oxl_profile_options *options;
  oxl_profile *profile;
  oxl_prepared *prepared;

  oxl_profile_value *values; /* By the clone's ids. */
  double *flops, *calls;     /* Likewise, added up over the timed runs. */
  OXL_ARRAY(oxl_gauge *) gauges;
  OXL_ARRAY(oxl_surveyed_block) blocks;
  OXL_ARRAY(double) run_seconds;
  size_t moment_count;
  double step_seconds; /* If not 0, the steps' times are scaled to add up to this. */

  uint32_t *visits, visit; /* By node id, for oxl_survey_sources. */
  oxl_node_list stack;
  oxl_arena arena;
  oxl_error *err;
} oxl_survey;

/* ---- profile.c ---- */

oxl_status oxl_survey_prepare(oxl_survey *s);
oxl_status oxl_survey_run(const oxl_survey *s, size_t runs, double *seconds);
/* Reports the progress, and tells whether enough has been run. */
bool oxl_survey_is_done(const oxl_survey *s, double seconds_spent);
oxl_gauge *oxl_survey_add_gauge(oxl_survey *s); /* NULL when memory runs out. */
/* Appends once each the nodes with ids below `known` that `nodes` stem from, and names the passes
 * on the way. */
oxl_status oxl_survey_sources(oxl_survey *s, oxl_node_span nodes, uint32_t known,
                              oxl_node_list *sources, oxl_text *passes);
bool oxl_survey_keep_nodes(oxl_arena *arena, const oxl_node_list *list, oxl_node_span *span);
/* The node after this one, with each subgraph after its owner; NULL at the end of the root. */
const oxl_node *oxl_next_in_depth(const oxl_node *node);
double oxl_median(double *numbers, size_t count); /* Sorts them. 0 for none. */

/* Each of the two measures, and then sums up. */
oxl_status oxl_survey_native(oxl_survey *s);
oxl_status oxl_survey_ort(oxl_survey *s);
oxl_status oxl_survey_sum_up(oxl_survey *s);

/* flops.c. As the node is written: a multiplication and an addition count as two. */
double oxl_count_flops(const oxl_node *node, const oxl_profile_value *values_by_id);

#endif
