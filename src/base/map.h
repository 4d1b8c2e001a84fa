/* A hash table from byte strings to pointers. It does not copy keys. Starts as {0}. */
#ifndef OXL_BASE_MAP_H
#define OXL_BASE_MAP_H

#include "base/cstring.h"
#include "base/memory.h"

typedef struct oxl_map_entry oxl_map_entry;
typedef struct {
  oxl_map_entry *entries;
  size_t count, capacity;
} oxl_map;

/* NULL when the key is absent. Putting NULL makes a key absent again. */
void *oxl_map_get(const oxl_map *map, const void *key, size_t size);
bool oxl_map_put(oxl_map *map, const void *key, size_t size, void *value);
/* After this, the map can hold `count` keys without allocating. */
bool oxl_map_reserve(oxl_map *map, size_t count);
void oxl_map_free(oxl_map *map);

uint32_t oxl_hash_bytes(const uint8_t *key, size_t size);

static inline void *oxl_map_get_name(const oxl_map *map, const char *name) {
  return oxl_map_get(map, name, strlen(name));
}

static inline bool oxl_map_put_name(oxl_map *map, const char *name, void *value) {
  return oxl_map_put(map, name, strlen(name), value);
}

#endif
