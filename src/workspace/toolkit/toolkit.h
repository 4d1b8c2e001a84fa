/* What the toolkit page asks of the core. It works on a model of its own, and leaves the open one
 * as it is.
 *
 * The attachment of `toolkit` is an order: one line of JSON, and then the bytes that it refers to.
 * The model is the first "modelSize" of them, or else the file at "path", or else the open one.
 * web/src/toolkit/orders.ts has the fields of each order and its reply. */
#ifndef OXL_WORKSPACE_TOOLKIT_TOOLKIT_H
#define OXL_WORKSPACE_TOOLKIT_TOOLKIT_H

#include "workspace/state.h"

oxl_command_fn oxl_command_toolkit;

typedef struct {
  oxl_request *call;
  json_t *fields;
  oxl_bytes bytes;
  const oxl_model *model;
  oxl_data_set inputs;
} oxl_order;

typedef oxl_status oxl_order_fn(oxl_order *order);

oxl_order_fn oxl_toolkit_run, oxl_toolkit_profile; /* runs.c */
oxl_order_fn oxl_toolkit_judge;                    /* judge.c */

/* A field that is left out leaves `*number` as it is. */
oxl_status oxl_order_integer(const oxl_order *order, const json_t *object, const char *key,
                             int64_t low, int64_t high, int64_t *number);

/* values.c. A value has a "name", a "type", a "shape", and either "texts" or the "offset" and
 * "size" of its elements. A container has no type, and its bytes are those of a .pb file. */
oxl_status oxl_order_values(const oxl_order *order, const char *key, oxl_data_set *values);
/* Sets the reply's "values", and its array "data". */
oxl_status oxl_answer_values(const oxl_request *call, const oxl_data_set *values);

#endif
