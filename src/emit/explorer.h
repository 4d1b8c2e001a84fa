/* Binds a plan for every way that a run can go, and writes each segment as a block. */
#ifndef OXL_EMIT_EXPLORER_H
#define OXL_EMIT_EXPLORER_H

#include "emit/assembly.h"
#include "emit/bundle.h"
#include "lower/usage.h"

/* What a value that is known ahead of the run rests on. */
typedef enum {
  OXL_ON_SHAPES,   /* And weights. */
  OXL_ON_COUNTERS, /* A loop's iteration, or what it carries. */
  OXL_ON_SETTINGS, /* Given inputs of one number each. */
  OXL_ON_LISTS,    /* Or of a few integers, such as a shape. */
  OXL_ON_INPUTS
} oxl_footing;

/* A graph's input. It has data if that is known; else it may be a slot of the graph around. */
typedef struct {
  oxl_tensor tensor;
  oxl_footing footing;
  int outer_slot;
} oxl_argument;

/* A graph, bound for some arguments. It ends at one of its exits, which each have a tensor for
 * every output. Those have data where it is known. */
typedef struct {
  int64_t block;
  const oxl_tensor *const *exits;
  int64_t exit_count;
} oxl_routine;

struct oxl_digit {
  void *element;
  oxl_dtype dtype;
  int64_t place, unit, count;
};

/* The blocks that can follow a segment: one for each case. */
typedef struct {
  oxl_block_family *family;
  int64_t count;
  /* After a node with subgraphs: its results in each case. */
  const oxl_tensor *const *results;
  /* After a read: the value of each export. Some of their elements are digits of the case. */
  oxl_tensor *values;
  struct oxl_digit *digits;
  size_t digit_count;
} oxl_cases;

struct oxl_region_note {
  int64_t place; /* -1 until a constant is first used. */
  oxl_room *room;
};

struct oxl_noted {
  const void *subject;
  int64_t most;
};

typedef struct oxl_explorer oxl_explorer;
typedef struct oxl_site oxl_site;

/* A plan, and the run through it that is being followed. */
typedef struct oxl_unit {
  oxl_explorer *explorer;
  struct oxl_unit *outer; /* NULL for the main graph. */
  const oxl_plan *plan;
  oxl_binding *binding;
  oxl_floor floor;
  oxl_room *arena;
  int first_input, first_output; /* Regions. */
  const oxl_subplan *subplan;
  bool is_body;
  int yes_input; /* The one that tells a body that its loop goes on, or -1. */
  int carried_input, carried_output, carried_count;
  int condition; /* The output that tells a loop to go on, or -1. */
  oxl_block_family *entry;
  oxl_site **sites; /* By node. */
  oxl_map routines, families;

  const oxl_argument *arguments;
  bool *is_deciding; /* By input: blocks depend on its value. */
  struct oxl_slot_note {
    int maker, input; /* A node, or else an input; or -1. */
    int last_need;    /* The last node whose binding can depend on it. */
    int64_t visit;
    oxl_tensor value;         /* While a value is worked out. */
    const oxl_tensor *result; /* What a subgraph gave. */
  } * slots;
  int *same_output; /* By output: the next that has the same slot, or -1. */
  OXL_ARRAY(oxl_filled_region) filled;
  OXL_ARRAY(struct oxl_region_note) regions;
} oxl_unit;

/* A node with subgraphs. */
struct oxl_site {
  oxl_unit *units[2];
  struct oxl_result {
    int region;
    oxl_room *room;
  } * results;
  oxl_block_family *heads, *tails, *ends;
  oxl_room *loop, **pieces;
};

struct oxl_explorer {
  oxl_assembly *assembly;
  const oxl_bundle_options *options;
  oxl_bundle *bundle; /* Gets the notes, the peak, and the largest shape of each output. */
  oxl_target host;
  oxl_error *err;
  int64_t cap;          /* On the bounds that no option gives. */
  int64_t largest_open; /* The largest of those. */
  int64_t work, most_work, visits;
  int64_t peak_bytes;
  bool is_too_much;
  bool *used_bounds;
  oxl_error dead_end; /* Why the first case that cannot run fails. */
  OXL_ARRAY(oxl_unit *) units;
  OXL_ARRAY(struct oxl_noted) notes; /* Beside those of the bundle. */
  oxl_map weights;                   /* Their places by address, and those of seeds by node. */
};

/* ---- explore.c ---- */

oxl_status oxl_unit_create(oxl_explorer *e, const oxl_plan *plan, oxl_unit *outer, oxl_unit **unit);
void oxl_explorer_free(oxl_explorer *e);
/* Explores it, unless that has been done for such arguments. No block may be under way. */
oxl_status oxl_routine_for(oxl_unit *u, const oxl_argument *arguments, const oxl_routine **routine);
oxl_status oxl_refuse_work(oxl_explorer *e);
/* Refuses, if all `count` cases would take too long at the rate of those that are done. */
oxl_status oxl_check_work(oxl_explorer *e, int64_t work_before, int64_t done, int64_t count);
/* The family that follows the last segment. */
oxl_block_family *oxl_next_family(oxl_unit *u);

/* Lists of tensors, numbered by first appearance. Their data counts where they have any. */
typedef struct {
  OXL_ARRAY(const oxl_tensor *) lists;
  oxl_map numbers;
} oxl_tensor_lists;
int64_t oxl_number_tensors(oxl_assembly *a, oxl_tensor_lists *known, const oxl_tensor *tensors,
                           size_t count);
/* Moves the lists to the assembly's arena. */
const oxl_tensor *const *oxl_keep_tensor_lists(oxl_assembly *a, oxl_tensor_lists *known);

/* ---- places.c ---- */

/* Once a segment is bound: its steps, and what it gives of the graph's outputs. */
void oxl_write_segment(oxl_unit *u, size_t first_region, bool is_one_of_many);
int64_t oxl_place_of_export(oxl_unit *u, const oxl_export *item);
oxl_tensor oxl_outline_of_slot(const oxl_unit *u, int slot); /* It has no data. */
void oxl_add_tensor_key(oxl_text *key, const oxl_tensor *tensor);
/* All that the rest of the run depends on, once the last segment has ended. */
void oxl_add_state_key(oxl_unit *u, oxl_text *key);

/* ---- foresight.c ---- */

/* Gives a slot's value if it can be known on that footing, and otherwise no data. */
oxl_status oxl_foresee_slot(oxl_unit *u, int slot, oxl_footing footing, oxl_tensor *value);
/* The same, but with made-up numbers, which follow from `trial`, for the single integers on the way
 * that only a run can tell. */
oxl_status oxl_guess_slot(oxl_unit *u, int slot, int64_t trial, oxl_tensor *value);
oxl_status oxl_foresee_argument(const oxl_unit *u, const oxl_argument *argument,
                                oxl_footing footing, oxl_tensor *value);
/* 0 or 1; or -1 when it is not known. */
static inline int oxl_truth_of(const oxl_tensor *value) {
  return value->data && oxl_tensor_count(value) == 1 ? oxl_tensor_int(value, 0) != 0 : -1;
}

/* ---- reads.c ---- */

enum { OXL_USUAL_BOUND = 1024 };
/* The options' bound for a node, its results or `value`, which may be NULL; or -1. */
int64_t oxl_given_bound(oxl_explorer *e, const oxl_node *node, const oxl_value *value,
                        bool by_name);
/* A bound that no option gives, within the cap. */
int64_t oxl_open_bound(oxl_explorer *e, int64_t most);
/* Keeps one note for each subject: the one with the largest number. */
void oxl_note_limit(oxl_explorer *e, const void *subject, int64_t most, const char *format, ...)
    OXL_PRINTF(4);
/* Ends the block of a segment that stops to read. */
oxl_status oxl_write_reads(oxl_unit *u, oxl_cases *cases);

/* ---- control.c, loops.c ---- */

/* Names every node that no bundle can hold. */
oxl_status oxl_check_compilable(const oxl_plan *plan, oxl_error *err);
/* Ends the block of a segment that stops at a node with subgraphs. */
oxl_status oxl_write_control(oxl_unit *u, oxl_cases *cases);
oxl_status oxl_write_loop(oxl_unit *u, oxl_site *site, bool scans, oxl_cases *cases);
/* Room for a subgraph's arguments, with those that it captures filled in; or NULL. */
oxl_argument *oxl_new_arguments(oxl_unit *u, const oxl_unit *inner);
void oxl_point_at_captures(oxl_unit *u, const oxl_unit *inner);

/* ---- peak.c ---- */

/* Makes it that of the bundle, if no other graph or case has had a higher one. */
oxl_status oxl_note_peak(oxl_explorer *e, const oxl_binding *binding);

static inline oxl_segment *oxl_last_segment(const oxl_unit *u) {
  return &u->binding->segments.items[u->binding->segments.count - 1];
}

static inline int oxl_node_index(const oxl_unit *u, const oxl_plan_node *node) {
  return (int)(node - u->plan->nodes);
}

static inline oxl_status oxl_explorer_status(const oxl_explorer *e) {
  return e->assembly->failed ? oxl_no_memory(e->err) : OXL_OK;
}

#endif
