/* What another model, such as the float32 original, has at the place where a run has stopped. */
#ifndef OXL_TOOLS_SECOND_RUN_H
#define OXL_TOOLS_SECOND_RUN_H

#include "tools/debugger.h"

/* Runs `other` on the same inputs, as far as it must, and gives its value of that name in the same
 * iterations. The datum outlives both. */
oxl_status oxl_value_in_second_run(oxl_debugger *first, const oxl_model *other, const char *name,
                                   oxl_datum *datum, oxl_error *err);

#endif
