/* A plan being put together, in the form of runtime/plan.h: its code, its weights, and the layout
 * of its workspace. It remembers a failed allocation, so check once at the end. */
#ifndef OXL_EMIT_ASSEMBLY_H
#define OXL_EMIT_ASSEMBLY_H

#include "base/text.h"
#include "emit/runtime/interface.h"
#include "emit/runtime/plan.h"
#include "lower/ahead.h"
#include "lower/instructions.h"

typedef OXL_ARRAY(int64_t) oxl_words;

/* What the printed code says of the instruction at a word. */
typedef struct {
  size_t word;
  const oxl_node *node; /* Or NULL. */
} oxl_remark;
typedef OXL_ARRAY(oxl_remark) oxl_remarks;

typedef struct {
  int id;
  int64_t count;
  OXL_ARRAY(oxl_stretch) stretches;
  OXL_ARRAY(oxl_patch_of_word) patches;
  OXL_ARRAY(oxl_stretch) models; /* A block of each length, for others to be patched from. */
  oxl_words base, slope;         /* Of the last stretch, while it can still grow. */
  size_t room;
} oxl_block_family;

/* A region of the workspace that is in use between two nodes of its graph. */
typedef struct oxl_room {
  int region;
  size_t bytes, offset;
  int first_node, last_node;
  struct oxl_room *twin;       /* It is in use for as long. */
  struct oxl_floor *floors[2]; /* If set, it holds the rooms of one of a node's subgraphs. */
} oxl_room;

typedef struct oxl_floor {
  OXL_ARRAY(oxl_room *) rooms;
} oxl_floor;

/* Starts as {0}, but for `alignment`. */
typedef struct {
  size_t alignment;
  bool failed;
  oxl_words block; /* The one being written. */
  oxl_remarks block_remarks;

  oxl_words code;
  oxl_remarks remarks;
  oxl_text weights;
  OXL_ARRAY(const oxl_kernel *) kernels;
  OXL_ARRAY(oxl_block_family *) families;
  oxl_instruction_set instructions;
  oxl_words seeds; /* Regions. */
  int region_count;
  size_t scratch_bytes, table_bytes;
  bool branches; /* It needs more than OXL_STRAIGHT_PLAN has. */

  oxl_map pieces;   /* Of the weights, by their size and hash. */
  oxl_room no_room; /* Stands in after a failure. */
  oxl_arena arena;
} oxl_assembly;

void oxl_assembly_free(oxl_assembly *a);
/* From its arena; NULL after recording the failure. */
void *oxl_assembly_alloc(oxl_assembly *a, size_t count, size_t size);
#define OXL_ADD(a, array, ...) ((a)->failed |= !OXL_PUSH(array, __VA_ARGS__))

/* These give an offset among the weights. Equal bytes are kept once. */
int64_t oxl_add_weights(oxl_assembly *a, const void *data, size_t size, bool for_vectors);
int64_t oxl_add_message(oxl_assembly *a, int status, const char *format, ...) OXL_PRINTF(3);

void oxl_append_words(oxl_assembly *a, oxl_words *to, const int64_t *words, size_t count);
void oxl_write_words(oxl_assembly *a, int kind, const int64_t *words, size_t count);
#define OXL_WRITE(a, kind, ...) \
  oxl_write_words(a, kind, (const int64_t[]){__VA_ARGS__}, OXL_COUNT(((int64_t[]){__VA_ARGS__})))
void oxl_write_copy(oxl_assembly *a, int64_t to, int64_t from, size_t bytes);
/* With `inline_params`, they can be patched. */
void oxl_write_step(oxl_assembly *a, const oxl_step *step, const int64_t *places,
                    bool inline_params);

/* NULL after recording the failure. */
oxl_block_family *oxl_new_family(oxl_assembly *a);
/* Makes the block that was being written the family's next. */
void oxl_end_block(oxl_assembly *a, oxl_block_family *family);

oxl_room *oxl_new_room(oxl_assembly *a, oxl_floor *floor, int node);
static inline void oxl_need_room(oxl_room *room, size_t bytes) {
  if (bytes > room->bytes) room->bytes = bytes;
}

/* Lays out the workspace, and adds the block that starts a run at the first of `entry`. */
oxl_printed_plan oxl_finish_assembly(oxl_assembly *a, oxl_floor *floor,
                                     const oxl_block_family *entry, int inputs, int outputs);

#endif
