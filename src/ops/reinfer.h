/* Keeping the facts and the annotations true while a model is edited. */
#ifndef OXL_OPS_REINFER_H
#define OXL_OPS_REINFER_H

#include "graph/patch.h"
#include "ops/facts.h"

/* Infers again what the edits, just applied or undone, have touched, and from there downstream for
 * as long as facts change. An edit in a function goes on from each of its calls.
 *
 * Unless `mends` is NULL, it gets the edits that keep annotations true, for the caller to apply.
 * They correct what is contradicted or has changed, open the sizes that can no longer be vouched
 * for, and give a type to an output that lacks one. Applying them changes no fact, unless some are
 * in a function: other calls may have used its old annotations, so follow those too.
 * `keeps_shapes` is the caller's word that no value has changed its shape: no size is then opened.
 */
oxl_status oxl_reinfer(oxl_facts *facts, const oxl_model *model, const oxl_edit *edits,
                       size_t count, bool keeps_shapes, oxl_patch *mends, oxl_error *err);
/* Gives one by one the main graph's nodes that were inferred again with `mends`, and then NULL. */
const oxl_node *oxl_take_reinferred(oxl_facts *facts);

#endif
