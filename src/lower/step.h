/* The unit of work. A step is plain data, so whatever runs, prints or times steps needs no code
 * for any one operator. */
#ifndef OXL_LOWER_STEP_H
#define OXL_LOWER_STEP_H

#include "graph/graph.h"
#include "kernels/kernel.h"

/* What a plan is made for, which need not be the machine that makes it. */
typedef struct {
  oxl_isa isa;
  int threads;
  bool has_small_cache; /* Under 1 MB at the second level. It never changes a result. */
  bool least_memory;    /* Small weights, scratch and arena go before speed. For one thread. */
} oxl_target;

/* The size of a block that would be `size` in a second-level cache of 1 MB. */
static inline int64_t oxl_fit_to_cache(const oxl_target *target, int64_t size) {
  return target->has_small_cache ? size / 2 : size;
}

typedef struct {
  int region; /* Indexes the binding's regions. */
  size_t offset;
} oxl_operand;

typedef struct {
  const oxl_kernel *kernel;
  const void *params;
  size_t params_size;
  oxl_operand *operands;
  int operand_count;
  int64_t tasks;
  size_t scratch_bytes;
  const char *fault_subject, *fault; /* See oxl_call. */
  /* The nodes whose work this is. Their origins lead back to the file's nodes and the passes. */
  const oxl_node *const *nodes;
  int node_count;
} oxl_step;

#endif
