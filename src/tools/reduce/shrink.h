/* Finding few of many things in a row that still fail together. */
#ifndef OXL_TOOLS_REDUCE_SHRINK_H
#define OXL_TOOLS_REDUCE_SHRINK_H

#include "base/error.h"
#include "base/memory.h"

/* `kept` always has something in it. */
typedef oxl_status oxl_shrink_trial(void *context, const bool *kept, bool *fails);

/* What is `kept` fails, before and after. Afterwards no one thing can be left out, unless that
 * would take too many trials to show. For k things out of n they come to about 2 k log n, and to
 * 2 log n if the things are neighbours. */
oxl_status oxl_shrink(bool *kept, size_t count, oxl_shrink_trial *trial, void *context,
                      oxl_error *err);

#endif
