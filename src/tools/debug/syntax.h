/* The tree of an expression, and the functions that it can call. */
#ifndef OXL_TOOLS_DEBUG_SYNTAX_H
#define OXL_TOOLS_DEBUG_SYNTAX_H

#include "tools/expression.h"

/* The type of a function's result. */
typedef enum {
  OXL_GIVES_REAL,
  OXL_GIVES_BOOL,
  OXL_GIVES_INDEX,
  OXL_GIVES_WHOLE,
  OXL_GIVES_SAME
} oxl_gives;

/* Of one result of a reduction. */
typedef struct {
  double value, spread;
  int64_t count, at;
} oxl_tally;

typedef struct {
  const char *name;
  int least, most; /* Arguments. */
  oxl_gives gives; /* WHOLE is REAL, unless all the arguments are integers. */
  /* One of these two, or neither for a function that rearranges. */
  double (*each)(double a, double b, double c);
  void (*add)(oxl_tally *tally, double x);
  double (*finish)(const oxl_tally *tally); /* Goes with `add`. */
  bool needs_elements;
} oxl_math_function;

const oxl_math_function *oxl_math_function_named(const char *name); /* Or NULL. */

typedef enum {
  OXL_SYNTAX_NUMBER,
  OXL_SYNTAX_TEXT,
  OXL_SYNTAX_VALUE,
  OXL_SYNTAX_SUBJECT,
  OXL_SYNTAX_ITERATION,
  OXL_SYNTAX_CALL,
  OXL_SYNTAX_LIST,
  OXL_SYNTAX_SUBSCRIPT, /* The tensor, and then an item for each axis. */
  OXL_SYNTAX_RANGE,     /* Start, stop and step, any of which may be NULL. */
  OXL_SYNTAX_ELLIPSIS,
  OXL_SYNTAX_NEW_AXIS
} oxl_syntax_kind;

struct oxl_expression {
  oxl_syntax_kind kind;
  double number;
  oxl_dtype dtype; /* Of the number. */
  const char *text;
  const oxl_value *value;
  const oxl_math_function *function;
  const oxl_expression **parts;
  int count, depth;
};

#endif
