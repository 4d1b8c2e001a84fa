/* The operators that oxl_register_operator has added. */
#ifndef OXL_OPS_CUSTOM_H
#define OXL_OPS_CUSTOM_H

#include "ops/op.h"

const oxl_op *oxl_custom_op(const char *domain, const char *name); /* Or NULL. Thread-safe. */

#endif
