/* Finding the blocks that follow one another in a sequence, such as the layers of a decoder. */
#ifndef OXL_TOOLS_REPEATS_H
#define OXL_TOOLS_REPEATS_H

#include "base/memory.h"

typedef struct {
  int32_t first, count;
} oxl_block;

typedef OXL_ARRAY(oxl_block) oxl_blocks;

/* A token of 0 is in no block. `cut_costs` says how bad it is to start a block at each place. The
 * blocks come in order and do not overlap. False when memory runs out. */
bool oxl_find_repeats(const uint32_t *tokens, const int32_t *cut_costs, int32_t count,
                      oxl_blocks *blocks);

#endif
