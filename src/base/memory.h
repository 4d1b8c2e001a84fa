/* The heap, arenas and growable arrays. Every allocation can fail, and says so with NULL. */
#ifndef OXL_BASE_MEMORY_H
#define OXL_BASE_MEMORY_H

#include "base/error.h"

enum { OXL_ALIGNMENT = 64 };

void *oxl_alloc(size_t count, size_t size); /* Zeroed. */
void *oxl_alloc_aligned(size_t size);       /* Not zeroed; for tensor data. */
void *oxl_realloc(void *block, size_t count, size_t size);

/* Many small allocations that die together. Starts as {0}. */
typedef struct oxl_arena_chunk oxl_arena_chunk;
typedef struct {
  oxl_arena_chunk *chunk, *spare;
  size_t used;
} oxl_arena;

typedef struct {
  oxl_arena_chunk *chunk;
  size_t used;
} oxl_arena_mark;

void *oxl_arena_alloc(oxl_arena *arena, size_t count, size_t size); /* Zeroed, 16-byte aligned. */
void *oxl_arena_copy(oxl_arena *arena, const void *data, size_t size);
char *oxl_arena_string(oxl_arena *arena, const void *data, size_t size); /* Adds the NUL. */
char *oxl_arena_text(oxl_arena *arena, const char *text);
char *oxl_arena_printf(oxl_arena *arena, const char *format, ...) OXL_PRINTF(2);
oxl_arena_mark oxl_arena_save(const oxl_arena *arena);
/* Drops all that came after the mark, and keeps the memory for reuse. */
void oxl_arena_rewind(oxl_arena *arena, oxl_arena_mark mark);
void oxl_arena_free(oxl_arena *arena);

#define OXL_NEW(arena, type, count) ((type *)oxl_arena_alloc(arena, count, sizeof(type)))

/* A growable array. Starts as {0}; release it with oxl_free(array.items). */
#define OXL_ARRAY(type)     \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

bool oxl_array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

/* Both are false when memory runs out, and then change nothing. */
#define OXL_RESERVE(array, wanted)                                                              \
  ((wanted) <= (array)->capacity || oxl_array_grow(&(array)->items, &(array)->capacity, wanted, \
                                                   sizeof(__typeof__(*(array)->items))))
#define OXL_PUSH(array, ...)                 \
  (OXL_RESERVE(array, (array)->count + 1) && \
   ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

#endif
