/* Data derived from weights, such as packed panels. Each piece is made once, on first use, and
 * then serves every binding and session of the program. */
#ifndef OXL_LOWER_CONSTANTS_H
#define OXL_LOWER_CONSTANTS_H

#include "base/memory.h"

typedef struct oxl_constants oxl_constants;
typedef bool oxl_fill_fn(void *context, void *data, const void *key);

oxl_constants *oxl_constants_create(void);
void oxl_constants_free(oxl_constants *constants); /* Accepts NULL. */

/* The aligned bytes stored under `key`, which `fill` writes if they are new. Thread-safe. NULL
 * when memory runs out or `fill` gives false. */
const void *oxl_constants_get(oxl_constants *constants, const void *key, size_t key_size,
                              size_t bytes, oxl_fill_fn *fill, void *context);

/* Whether `key` is stored, or may be: it stands for `bytes` of `source`, and only a few times the
 * size of one source is kept. A slice that follows an input's length would otherwise pile up. */
bool oxl_constants_admit(oxl_constants *constants, const void *key, size_t key_size,
                         oxl_bytes source, size_t bytes);

#endif
