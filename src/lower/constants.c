#include "lower/constants.h"

#include <pthread.h>

#include "base/map.h"

enum { FIRST_BLOCK = 64 << 10, LARGEST_BLOCK = 32 << 20, COPIES_OF_A_SOURCE = 4 };

typedef struct {
  const void *source;
  size_t bytes;
} tally;

/* Pieces lie end to end in the order of first use, so one layer can prefetch the next one's. */
struct oxl_constants {
  pthread_mutex_t lock;
  oxl_map by_key, tallies;
  oxl_arena keys;
  OXL_ARRAY(void *) blocks;
  char *next;
  size_t room, block_size;
};

oxl_constants *oxl_constants_create(void) {
  oxl_constants *constants = oxl_alloc(1, sizeof *constants);
  if (!constants) return NULL;
  pthread_mutex_init(&constants->lock, NULL);
  constants->block_size = FIRST_BLOCK;
  return constants;
}

void oxl_constants_free(oxl_constants *constants) {
  if (!constants) return;
  for (size_t i = 0; i < constants->blocks.count; i++) oxl_free(constants->blocks.items[i]);
  oxl_free((void *)constants->blocks.items);
  oxl_arena_free(&constants->keys);
  oxl_map_free(&constants->by_key);
  oxl_map_free(&constants->tallies);
  pthread_mutex_destroy(&constants->lock);
  oxl_free(constants);
}

static void *reserve(oxl_constants *c, size_t bytes) {
  bytes = (bytes / OXL_ALIGNMENT + 1) * OXL_ALIGNMENT;
  if (bytes > c->room) {
    size_t size = bytes > c->block_size ? bytes : c->block_size;
    void *block = oxl_alloc_aligned(size);
    if (!block || !OXL_PUSH(&c->blocks, block)) {
      oxl_free(block);
      return NULL;
    }
    c->next = block;
    c->room = size;
    if (c->block_size < LARGEST_BLOCK) c->block_size *= 8;
  }
  c->next += bytes;
  c->room -= bytes;
  return c->next - bytes;
}

const void *oxl_constants_get(oxl_constants *constants, const void *key, size_t key_size,
                              size_t bytes, oxl_fill_fn *fill, void *context) {
  pthread_mutex_lock(&constants->lock);
  void *data = oxl_map_get(&constants->by_key, key, key_size);
  if (!data) {
    const void *kept_key = oxl_arena_copy(&constants->keys, key, key_size);
    data = kept_key ? reserve(constants, bytes) : NULL;
    if (data &&
        !(fill(context, data, key) && oxl_map_put(&constants->by_key, kept_key, key_size, data)))
      data = NULL;
  }
  pthread_mutex_unlock(&constants->lock);
  return data;
}

static tally *tally_of(oxl_constants *c, const void *source) {
  tally *found = oxl_map_get(&c->tallies, (const void *)&source, sizeof source);
  if (found) return found;
  found = oxl_arena_copy(&c->keys, &(tally){source}, sizeof *found);
  return found && oxl_map_put(&c->tallies, (const void *)&found->source, sizeof source, found)
             ? found
             : NULL;
}

bool oxl_constants_admit(oxl_constants *constants, const void *key, size_t key_size,
                         oxl_bytes source, size_t bytes) {
  pthread_mutex_lock(&constants->lock);
  bool admitted = oxl_map_get(&constants->by_key, key, key_size) != NULL;
  tally *kept = admitted ? NULL : tally_of(constants, source.data);
  if (kept && kept->bytes + bytes <= COPIES_OF_A_SOURCE * source.size) {
    kept->bytes += bytes;
    admitted = true;
  }
  pthread_mutex_unlock(&constants->lock);
  return admitted;
}
