#include "counting_heap.h"

#include <jansson.h>
#include <stdlib.h>

#include "onnxlab/data.h"

counting_heap heap;

static bool grants(size_t size) {
  heap.bytes += (long)size;
  long request = ++heap.requests;
  return request < heap.first_failure || request > heap.last_failure;
}

static void *allocate_aligned(void *context, size_t alignment, size_t size) {
  (void)context;
  void *block = grants(size) ? aligned_alloc(alignment, size) : NULL;
  heap.live += block != NULL;
  return block;
}

static void *reallocate(void *context, void *block, size_t size) {
  (void)context;
  bool is_new = !block;
  void *moved = grants(size) ? realloc(block, size) : NULL;
  heap.live += moved && is_new;
  return moved;
}

static void release(void *context, void *block) {
  (void)context;
  heap.live -= block != NULL;
  free(block);
}

static void *json_allocate(size_t size) { return reallocate(NULL, NULL, size); }
static void json_release(void *block) { release(NULL, block); }

void use_counting_heap(void) {
  oxl_set_allocator(&(oxl_allocator){allocate_aligned, reallocate, release});
  json_set_alloc_funcs(json_allocate, json_release);
}
