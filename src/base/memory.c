#include "base/memory.h"

#include <errno.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/heap.h"

/* The sanitizer then sees where an arena's blocks end, and that they are gone after a rewind. */
#ifdef OXL_SANITIZED
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP = 0 };
#endif

enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20, HUGE_PAGE = 2 << 20, LARGE_BLOCK = 256 << 20 };

static oxl_allocator callers; /* {0} while the C library's serves. */

void oxl_set_allocator(const oxl_allocator *allocator) {
  callers = allocator ? *allocator : (oxl_allocator){0};
}

size_t oxl_memory_size(void) {
  long pages = sysconf(_SC_PHYS_PAGES);
  size_t size;
  if (pages <= 0 || __builtin_mul_overflow(pages, sysconf(_SC_PAGESIZE), &size)) size = SIZE_MAX;
#ifdef __linux__
  FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
  char line[32];
  unsigned long long allowed =
      file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
  if (file) fclose(file);
  if (allowed && allowed < size) size = (size_t)allowed;
#endif
  return size;
}

/* A system may promise more than it has, and then kills the process that uses it. */
static bool may_fit(size_t bytes) {
  if (bytes < LARGE_BLOCK || bytes <= oxl_memory_size()) return true;
  errno = ENOMEM;
  return false;
}

static bool multiply(size_t count, size_t size, size_t *bytes) {
  return !__builtin_mul_overflow(count, size, bytes) && *bytes <= PTRDIFF_MAX / 2 &&
         may_fit(*bytes);
}

/* For a block that will soon be filled. A fault for each page, and two if it is read first, would
 * take a third of the time to load a large graph. */
static void *with_pages(void *block, __attribute__((unused)) size_t size) {
#ifdef MADV_POPULATE_WRITE
  if (block && size >= LARGEST_CHUNK / 4 && size <= 8 * LARGEST_CHUNK)
    madvise((char *)block - (uintptr_t)block % 4096, size, MADV_POPULATE_WRITE);
#endif
  return block;
}

void *oxl_alloc(size_t count, size_t size) {
  size_t bytes;
  if (!multiply(count, size, &bytes)) return NULL;
  if (!callers.reallocate) return with_pages(calloc(1, bytes ? bytes : 1), bytes);
  void *block = oxl_realloc(NULL, 1, bytes);
  return block ? memset(block, 0, bytes) : NULL;
}

void *oxl_alloc_aligned(size_t size) {
  if (!may_fit(size)) return NULL;
  if (callers.allocate_aligned)
    return callers.allocate_aligned(callers.context, OXL_ALIGNMENT,
                                    (size / OXL_ALIGNMENT + 1) * OXL_ALIGNMENT);
  void *block;
  bool huge = size >= HUGE_PAGE;
  if (posix_memalign(&block, huge ? HUGE_PAGE : OXL_ALIGNMENT, size ? size : 1)) return NULL;
#ifdef MADV_HUGEPAGE
  /* Far fewer page faults on first use, and no TLB misses while weights stream past. */
  if (huge) madvise(block, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
  return block;
}

void *oxl_realloc(void *block, size_t count, size_t size) {
  size_t bytes;
  if (!multiply(count, size, &bytes)) return NULL;
  if (!bytes) bytes = 1;
  if (!callers.reallocate) return realloc(block, bytes);
  void *moved = callers.reallocate(callers.context, block, bytes);
  if (!moved) errno = ENOMEM;
  return moved;
}

void oxl_free(void *block) {
  if (!callers.free)
    free(block);
  else if (block)
    callers.free(callers.context, block);
}

void oxl_keep_freed_memory(void) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

struct oxl_arena_chunk {
  oxl_arena_chunk *previous;
  size_t size;
  alignas(16) unsigned char data[];
};

static oxl_arena_chunk *take_chunk(oxl_arena *arena, size_t bytes) {
  for (oxl_arena_chunk **link = &arena->spare; *link; link = &(*link)->previous) {
    oxl_arena_chunk *chunk = *link;
    if (chunk->size < bytes) continue;
    *link = chunk->previous;
    return chunk;
  }
  size_t size = arena->chunk ? arena->chunk->size * 2 : FIRST_CHUNK;
  if (size > LARGEST_CHUNK) size = LARGEST_CHUNK;
  if (size < bytes) size = bytes;
  oxl_arena_chunk *chunk = oxl_realloc(NULL, 1, sizeof *chunk + size);
  if (chunk) chunk->size = size;
  if (size <= LARGEST_CHUNK) with_pages(chunk, size);
  if (chunk) ASAN_POISON_MEMORY_REGION(chunk->data, size);
  return chunk;
}

static void *bump(oxl_arena *arena, size_t size) {
  size_t bytes = (size + GAP + 15) & ~(size_t)15;
  if (!arena->chunk || arena->chunk->size - arena->used < bytes) {
    oxl_arena_chunk *chunk = take_chunk(arena, bytes);
    if (!chunk) return NULL;
    chunk->previous = arena->chunk;
    arena->chunk = chunk;
    arena->used = 0;
  }
  ASAN_UNPOISON_MEMORY_REGION(arena->chunk->data + arena->used, size);
  arena->used += bytes;
  return arena->chunk->data + arena->used - bytes;
}

void *oxl_arena_alloc(oxl_arena *arena, size_t count, size_t size) {
  size_t bytes;
  void *block = multiply(count, size, &bytes) ? bump(arena, bytes) : NULL;
  return block ? memset(block, 0, bytes) : NULL;
}

void *oxl_arena_copy(oxl_arena *arena, const void *data, size_t size) {
  void *block = bump(arena, size);
  return block && size ? memcpy(block, data, size) : block;
}

char *oxl_arena_string(oxl_arena *arena, const void *data, size_t size) {
  char *text = bump(arena, size + 1);
  if (!text) return NULL;
  if (size) memcpy(text, data, size);
  text[size] = '\0';
  return text;
}

char *oxl_arena_text(oxl_arena *arena, const char *text) {
  return oxl_arena_string(arena, text, strlen(text));
}

char *oxl_arena_printf(oxl_arena *arena, const char *format, ...) {
  va_list args, again;
  va_start(args, format);
  va_copy(again, args);
  int size = vsnprintf(NULL, 0, format, args);
  char *text = size < 0 ? NULL : bump(arena, (size_t)size + 1);
  if (text) vsnprintf(text, (size_t)size + 1, format, again);
  va_end(again);
  va_end(args);
  return text;
}

oxl_arena_mark oxl_arena_save(const oxl_arena *arena) {
  return (oxl_arena_mark){arena->chunk, arena->used};
}

void oxl_arena_rewind(oxl_arena *arena, oxl_arena_mark mark) {
  while (arena->chunk != mark.chunk) {
    oxl_arena_chunk *chunk = arena->chunk;
    arena->chunk = chunk->previous;
    chunk->previous = arena->spare;
    arena->spare = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->data, chunk->size);
  }
  if (mark.chunk)
    ASAN_POISON_MEMORY_REGION(mark.chunk->data + mark.used, mark.chunk->size - mark.used);
  arena->used = mark.used;
}

void oxl_arena_free(oxl_arena *arena) {
  oxl_arena_rewind(arena, (oxl_arena_mark){0});
  while (arena->spare) {
    oxl_arena_chunk *chunk = arena->spare;
    arena->spare = chunk->previous;
    ASAN_UNPOISON_MEMORY_REGION(chunk->data, chunk->size); /* A caller's heap may use it again. */
    oxl_free(chunk);
  }
}

bool oxl_array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size) {
  size_t grown = *capacity ? *capacity * 2 : 8;
  if (grown < wanted) grown = wanted;
  void *items;
  memcpy(&items, items_address, sizeof items);
  items = oxl_realloc(items, grown, item_size);
  if (!items) return false;
  memcpy(items_address, &items, sizeof items);
  *capacity = grown;
  return true;
}
