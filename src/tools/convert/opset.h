/* Taking one node from its opset to another. */
#ifndef OXL_TOOLS_CONVERT_OPSET_H
#define OXL_TOOLS_CONVERT_OPSET_H

#include "ops/signature.h"
#include "tools/convert/kit.h"

typedef struct oxl_opset_rule oxl_opset_rule;

typedef struct {
  oxl_converter c; /* `at` is the node, and `opset` the target. */
  const oxl_opset_rule *rule;
  int from;
  bool up, blocked;
  bool has_defaults; /* An initializer that is an input too can be overridden. */
  size_t rewritten;
  bool *in_the_way; /* For each function, whether it holds an obstacle. */
} oxl_crossing;

/* What the signatures do not tell of a change in the specification. The rule takes a node from just
 * below `opset` to there, or back. */
struct oxl_opset_rule {
  int opset;
  const char *op_types;
  void (*cross)(oxl_crossing *x);
  const char *attr; /* These two are for `cross`. */
  int slot;
};

extern const oxl_opset_rule oxl_opset_rules[]; /* By opset. */
extern const size_t oxl_opset_rule_count;

/* Makes the node an obstacle, unless it is one. */
void oxl_block(oxl_crossing *x, const char *format, ...) OXL_PRINTF(2);
/* Puts another operator in its place, with one input list and no attributes but `attr`. */
void oxl_become(oxl_crossing *x, const char *op_type, const oxl_attr *attr,
                const oxl_value *const *inputs, int count);
/* Writes an operator that the target lacks with older ones, if it is of the few that can be. */
bool oxl_spell_out(oxl_crossing *x);

#endif
