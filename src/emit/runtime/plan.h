/* The form of a bundle's plan: blocks of instructions, each some 64-bit words.
 *
 * Most models are one block of steps. Where the data decides how a run goes on, there is a family
 * of blocks, one for each case. Neighbouring cases that differ in a regular way share a block. */
#ifndef OXL_EMIT_RUNTIME_PLAN_H
#define OXL_EMIT_RUNTIME_PLAN_H

#include <stdint.h>

/* A place is a region and an offset. A region is a pointer, which a run may change. */
enum {
  OXL_NOWHERE,
  OXL_WEIGHTS,
  OXL_WORKSPACE,
  OXL_FAULT,
  OXL_FIRST_PORT /* The inputs, then the outputs, and then the plan's own regions. */
};
#define OXL_PLACE(region, offset) ((int64_t)(region) << 40 | (int64_t)(offset))
#define OXL_REGION_OF(place) ((place) >> 40)
#define OXL_OFFSET_OF(place) ((place) & (((int64_t)1 << 40) - 1))

/* A message is the offset among the weights of a status byte and a text, in which this stands for
 * the value at fault. */
#define OXL_VALUE_MARK "\1"

/* The words that follow an instruction's first. */
enum {
  OXL_DO_STEP,  /* tasks, message or -1, offset of the parameters or -1 if they come last, places */
  OXL_DO_POINT, /* region, place */
  OXL_DO_SHAPE, /* output, dims */
  OXL_DO_COPY,  /* to, from, bytes */
  OXL_DO_GO,    /* the index of a word */
  OXL_DO_RETURN, /* the caller's choice */
  OXL_DO_SEED,   /* to, number: writes the call's seed plus that, as a uint32 */
  OXL_DO_EXPECT, /* place, place, bytes, message: fails if they differ */
  OXL_DO_FAIL,   /* message */
  /* place, bytes of an integer or 0 for a bool, least, count, message: a digit of the choice */
  OXL_DO_PICK,
  OXL_DO_JUMP,  /* family, the block for choice 0 */
  OXL_DO_CALL,  /* family, block */
  OXL_DO_START, /* loop, trips */
  OXL_DO_WHILE, /* loop, words to skip when it is done */
  /* loop, to, from, bytes, rows, then for `to` and `from`: bytes a row, and bytes an iteration */
  OXL_DO_SLICE,
  OXL_DO_SWAP, /* region, region */
  OXL_DO_NEXT, /* loop */
  OXL_INSTRUCTION_KINDS
};

/* Only a step has a kernel and operands. */
#define OXL_INSTRUCTION(kind, words, kernel, operands) \
  ((int64_t)(words) << 32 | (int64_t)(kernel) << 16 | (int64_t)(operands) << 8 | (kind))
#define OXL_KIND_OF(word) ((int)((word)&255))
#define OXL_OPERANDS_OF(word) ((int)((word) >> 8 & 255))
#define OXL_KERNEL_OF(word) ((int)((word) >> 16 & 65535))
#define OXL_WORDS_OF(word) ((word) >> 32)
enum { OXL_STEP_WORDS = 4 }; /* Before its places. */

typedef struct {
  int64_t iteration, trips;
  uint8_t yes, goes_on;
} oxl_loop;

/* These three lie among the weights, and name one another by offset. */
typedef struct {
  int64_t stretches, stretch_count;
  int64_t room; /* In the workspace, for a block to be patched. */
} oxl_family;

/* The blocks from `first` on are the words at `code`, with some patches. */
typedef struct {
  int64_t first, code, words, patches, patch_count;
} oxl_stretch;

typedef struct {
  int64_t word, base, slope;
} oxl_patch_of_word;

typedef struct {
  const int64_t *code;
  int64_t start, families;
  int64_t scratch, scratch_bytes; /* Where that of the first thread is, and the size of each. */
  int64_t input_count, output_count, alignment;
  int64_t fingerprint; /* The first word of the weights. */
} oxl_printed_plan;

#endif
