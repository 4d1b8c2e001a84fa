/* Binding ahead of any run, for a caller that tries each result with which a segment can end. The
 * data that it gives need types and shapes only, apart from the values that are read. */
#ifndef OXL_LOWER_AHEAD_H
#define OXL_LOWER_AHEAD_H

#include "lower/binding.h"

/* As oxl_bind_segment, for any target; a failure drops only this segment. If it is `one_of` many
 * that differ in a size, it is bound so that their steps differ in a regular way. */
oxl_status oxl_bind_ahead(oxl_binding *binding, int64_t one_of, oxl_error *err);
enum { OXL_FEW_CASES = 8 };

/* A region that binding has filled. */
typedef struct {
  size_t bytes;
  bool is_weight;   /* Its address stands for the same bytes as long as the program lasts. */
  bool is_variable; /* See oxl_variable. */
} oxl_filled_region;
/* Describes those of the last segment, in a table that has an item for each of the binding's. */
void oxl_describe_regions(const oxl_binding *binding, oxl_filled_region *regions);

/* Of the node that the next segment starts with. */
int oxl_next_node(const oxl_binding *binding);

/* Where a slot's value lies, for the segments to come. */
typedef struct {
  const oxl_datum *given;
  bool has_view;
  oxl_view view; /* Of a buffer that starts at `place`. */
  oxl_operand place;
  size_t buffer_bytes;
} oxl_slot_layout;
oxl_slot_layout oxl_layout_of_slot(const oxl_binding *binding, int slot);

/* Whether binding knows the slot's value. */
bool oxl_is_settled(const oxl_binding *binding, int slot);
/* That value, borrowed from the binding or the arena. */
oxl_status oxl_settled_value(const oxl_binding *binding, int slot, oxl_arena *arena,
                             oxl_tensor *value, oxl_error *err);

#endif
