/* What is decided once for a graph, whatever the shapes: the nodes that are needed, how long each
 * value lives, and which values fusion never stores. A plan does not change once it is made. */
#ifndef OXL_LOWER_PLAN_H
#define OXL_LOWER_PLAN_H

#include "lower/constants.h"
#include "lower/step.h"
#include "ops/op.h"

typedef struct oxl_plan oxl_plan;

enum { OXL_NO_SLOT = -1 };

/* A value, numbered within one plan. */
typedef struct {
  const oxl_fact *constant; /* For a weight. */
  int last_use;             /* A node's index, or -1. */
  int output;               /* The first of the plan's outputs that it is, or -1. */
  bool fuses;               /* Its making can wait until it is read, and merge with that. */
} oxl_slot;

typedef struct {
  const oxl_graph *graph;
  const oxl_plan *plan;
  int own_input_count;
  int first_capture; /* Where the outer values that it reads begin among the node's inputs. */
} oxl_subplan;

typedef struct {
  const oxl_node *node;
  const oxl_op *op;
  const oxl_signature *signature;
  const void *prepared;
  const int *inputs, *outputs; /* Slots. The values that subgraphs capture follow the inputs. */
  int input_count;
  int first_subplan, subplan_count;
} oxl_plan_node;

struct oxl_plan {
  oxl_target target;
  oxl_constants *constants;
  const oxl_plan_node *nodes;
  const oxl_slot *slots;
  const oxl_subplan *subplans;
  const int *inputs, *outputs; /* Slots. */
  int node_count, slot_count, subplan_count, input_count, output_count;
  bool optimized; /* Nodes may fuse, and take ways that round otherwise than the plain one. */
};

/* Of the nodes from `first` to `last`, those that lead from `inputs` to `outputs`. */
typedef struct {
  const oxl_node *first, *last;
  const oxl_value *const *inputs, *const *outputs;
  size_t input_count, output_count;
} oxl_plan_source;

typedef struct {
  oxl_target target;
  bool fuse;
  oxl_constants *constants;
  oxl_arena *arena;      /* Holds the plan. */
  bool leaves_subgraphs; /* Unplanned, for a runner that delegates them. */
} oxl_plan_options;

/* Operators that cannot be run, in subgraphs too, are all listed in one error. */
oxl_status oxl_plan_create(const oxl_plan_source *source, const oxl_plan_options *options,
                           const oxl_plan **plan, oxl_error *err);

#endif
