/* Ensembles of decision trees, in which every test has the one form key <= limit. */
#ifndef OXL_KERNELS_FOREST_H
#define OXL_KERNELS_FOREST_H

#include <string.h>

#include "kernels/kernel.h"

/* So many trees are walked side by side, which hides the wait for each one's next node. */
enum { OXL_FOREST_LANES = 8 };

/* A key is an integer that sorts as its float does, and is negated with it. Not for NaN. */
static inline int32_t oxl_key32(float x) {
  int32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

static inline int64_t oxl_key64(double x) {
  int64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/* A column holds the keys of a feature or of its negation. NaN has the largest key in both. */
typedef struct {
  int32_t feature, sign;
} oxl_forest_column;

/* Nodes are addressed in bytes from the first branch, and leaves lie before that. A leaf passes
 * its test and leads to itself; its next[1] is the index of its first vote. */
typedef struct {
  int32_t limit, column;
  int32_t next[2]; /* When the test passes, and when it fails. */
} oxl_forest_node;

typedef struct {
  double weight;
  int32_t target; /* One past the last for a leaf that has nothing to say. */
  int32_t more;   /* The next vote is of the same leaf. */
} oxl_forest_vote;

/* Numbered as in TreeEnsemble. */
typedef enum OXL_32_BITS {
  OXL_VOTES_MEAN,
  OXL_VOTES_SUM,
  OXL_VOTES_MIN,
  OXL_VOTES_MAX
} oxl_aggregate;

typedef struct {
  oxl_split rows;
  int64_t block_rows; /* Rows that meet each group of trees together. */
  int64_t features, columns, targets, trees, leaves;
  oxl_aggregate aggregate;
  bool wide;      /* x and the result are float64, and the limits of 64 bits count. */
  bool one_total; /* The votes are summed, and each leaf has one, for the only target. */
} oxl_forest_params;

/* A row's share of the scratch memory: its totals, and its keys. */
static inline int64_t oxl_forest_row_bytes(const oxl_forest_params *p) {
  return (p->targets + 1) * 8 + oxl_round_up((p->columns + 1) * (p->wide ? 8 : 4), 8);
}

/* x [rows, features], the result [rows, targets], and the tables: columns; nodes; their limits
 * as int64; int32 roots, padded to whole groups of lanes; votes; float64 base values. */
extern const oxl_kernel oxl_kernel_forest;

#endif
