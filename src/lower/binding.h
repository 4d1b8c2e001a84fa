/* A plan bound to shapes: steps, and a place for every value.
 *
 * Most models bind in one segment. A segment ends where binding needs something that only running
 * can tell: a value that a shape depends on, how many results were found, or what an `evaluate`
 * gave. Whoever runs the steps reports that, and later segments stay valid while it is the same. */
#ifndef OXL_LOWER_BINDING_H
#define OXL_LOWER_BINDING_H

#include "lower/plan.h"
#include "ops/view.h"

/* Every other region is a constant or a port. */
enum { OXL_REGION_NULL, OXL_REGION_ARENA, OXL_REGION_FAULT, OXL_FIXED_REGIONS };

/* A region whose address changes from run to run: a datum that was given, or else an output. */
typedef struct {
  int region;
  const oxl_datum *given;
  int output;
  oxl_dtype dtype;
  oxl_shape shape;
} oxl_port;

/* A value that leaves a segment: a datum that was given, or else a dense tensor at `place`. */
typedef struct {
  int slot; /* OXL_NO_SLOT for an input that is left out. */
  const oxl_datum *given;
  oxl_dtype dtype;
  oxl_shape shape;
  oxl_operand place;
  int counted_axis; /* If not -1, the export is the true size of this axis of the slot. */
} oxl_export;

/* A node's output that lies whole in memory once so many of the binding's steps have run. */
typedef struct {
  const oxl_value *value;
  size_t after_steps, order;
  const oxl_datum *given; /* Either this, or a view: see oxl_first_element. */
  const void *known;
  oxl_view view;
} oxl_whereabouts;

/* An output that is kept as an input of the next run. */
typedef struct {
  int output, input;
  oxl_tensor kept;
  oxl_shape filled; /* The part of `kept` that counts: all of it, unless it is roomy. */
  bool is_roomy;    /* It has room to grow, and nothing else holds it. */
  bool is_in_room;  /* That is so, and this run's input is that part of it. */
} oxl_cache;

/* Where an output lies: dense in its port; in a port with room to spare; or in its cache's room. */
typedef enum { OXL_DENSE, OXL_IN_NEW_ROOM, OXL_IN_OLD_ROOM } oxl_home;

typedef enum { OXL_AT_END, OXL_AT_READ, OXL_AT_EVALUATE } oxl_stop;

typedef struct {
  size_t first_step, end_step, first_port, end_port, first_value, end_value;
  oxl_stop stop;
  const oxl_plan_node *node; /* The one to evaluate. */
  oxl_export *exports;
  /* For the runner to fill: a copy of each export that is read, or each output of the node. The
   * binding releases them. */
  oxl_datum *results;
  int export_count, result_count;
  struct oxl_resume_point *resume;
  void *note; /* For a tracer. It starts as NULL. */
} oxl_segment;

/* Work that is done while binding. It needs no scratch. */
typedef struct {
  oxl_kernel_fn *kernel;
  const void *params;
  int64_t tasks;
  void *operands[OXL_MAX_OPERANDS];
} oxl_job;
typedef oxl_status oxl_run_now_fn(void *runner, const oxl_job *job, oxl_error *err);

typedef struct {
  const oxl_plan *plan;
  oxl_run_now_fn *run_now; /* For the runner to set. Weights are packed with it. */
  void *runner;
  oxl_datum *inputs;           /* For the runner to fill; borrowed. */
  OXL_ARRAY(oxl_cache) caches; /* For the runner to fill. The binding releases them. */
  OXL_ARRAY(oxl_segment) segments;
  OXL_ARRAY(oxl_step) steps;
  OXL_ARRAY(oxl_port) ports;
  OXL_ARRAY(void *) regions; /* Addresses. The runner sets all but the constants'. */
  size_t arena_bytes, scratch_bytes;
  oxl_lowering *lowering;
  bool tells_whereabouts; /* For the runner to set. */
  OXL_ARRAY(oxl_whereabouts) whereabouts;
  struct oxl_instruction_set *instructions; /* If the runner sets it, all formulas are noted. */
} oxl_binding;

oxl_status oxl_binding_create(const oxl_plan *plan, oxl_binding **binding, oxl_error *err);
void oxl_binding_free(oxl_binding *binding); /* Accepts NULL. */

/* Adds a segment, given the inputs and the results of those before it. A failure drops them all. */
oxl_status oxl_bind_segment(oxl_binding *binding, oxl_error *err);
/* Keeps only the first `count` segments. */
void oxl_binding_truncate(oxl_binding *binding, size_t count);

/* Whether what was bound for one datum serves for the other. */
bool oxl_binds_alike(const oxl_datum *a, const oxl_datum *b);
/* Once all is bound: the datum that an output passes on unchanged, or NULL if a port holds it. */
const oxl_datum *oxl_binding_passed_output(const oxl_binding *binding, int output);
/* Once all is bound. Sets the shape of an output that is in a room. */
oxl_home oxl_binding_home(const oxl_binding *binding, int output, oxl_shape *filled);
const void *oxl_first_element(const oxl_binding *binding, const oxl_whereabouts *w);

#endif
