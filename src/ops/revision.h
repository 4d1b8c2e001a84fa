/* What a declared type becomes when an edit has changed what is inferred. */
#ifndef OXL_OPS_REVISION_H
#define OXL_OPS_REVISION_H

#include "ops/annotations.h"

typedef struct {
  const oxl_fact *old, *found;
  bool is_port; /* Of the main graph, which has to declare at least the rank. */
  bool narrows; /* What has become known is declared. In a loop that may hold for one round only. */
  bool doubtful; /* What inference does not confirm cannot be kept. */
} oxl_revision;

/* Gives `type` itself if that still holds. Any other lies in `draft`. A type may be NULL. */
const oxl_type *oxl_revised_type(const oxl_symbols *symbols, const oxl_revision *r,
                                 const oxl_type *type, oxl_type_draft *draft);

#endif
