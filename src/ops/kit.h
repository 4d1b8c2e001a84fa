/* All that a file of families/ includes. Each defines a table of operators, which it ends with
 * OXL_FAMILY(name, table), where the name is that of the file. */
#ifndef OXL_OPS_KIT_H
#define OXL_OPS_KIT_H

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/evaluation.h"
#include "ops/following.h"
#include "ops/formula.h"
#include "ops/inference.h"
#include "ops/signature.h"

typedef struct {
  const oxl_op *ops;
  size_t count;
} oxl_family;

#define OXL_FAMILY(name, table) const oxl_family oxl_family_##name = {table, OXL_COUNT(table)}

/* The heads of an operator's functions. They see `c` or `l`, and `attrs`. */
#define OXL_INFER(name) \
  static oxl_status name(oxl_inference *c, __attribute__((unused)) const void *attrs)
#define OXL_LOWER(name) \
  static oxl_status name(oxl_lowering *l, __attribute__((unused)) const void *attrs)

/* Ends a row of the table: its oxl_topic, and a sentence that a beginner can follow. */
#define OXL_ABOUT(subject, sentence) .topic = OXL_TOPIC_##subject, .description = (sentence)

/* For a row of the table: an elementwise operator of one input; and one that is one opcode. */
#define OXL_SAME_SHAPE .flags = OXL_OP_ELEMENTWISE, .infer = oxl_infer_same_shape
#define OXL_UNARY(opcode) OXL_SAME_SHAPE, .variant = (opcode), .lower = oxl_lower_unary
/* One that always runs through `evaluate`, and whose rule needs no ranks. */
#define OXL_EVALUATED(rule, run) .flags = OXL_OP_ANY_RANK, .infer = (rule), .evaluate = (run)

#endif
