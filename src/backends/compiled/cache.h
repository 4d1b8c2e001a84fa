/* What the C compiler has made, kept for one user from run to run. An entry holds all that went
 * into it, and counts only if that is the same byte for byte. It appears whole and is only ever
 * copied out, so any number of processes can share the cache. A cache that fails is just empty. */
#ifndef OXL_BACKENDS_COMPILED_CACHE_H
#define OXL_BACKENDS_COMPILED_CACHE_H

#include "base/text.h"

enum { OXL_CACHE_BYTES = 256 << 20 }; /* Past this, the entries that were used longest ago go. */

/* Makes the cache's folder. Fails if there is none that only this user can write to. */
oxl_status oxl_cache_open(oxl_arena *arena, const char **folder, oxl_error *err);
/* These accept a `folder` of NULL. */
bool oxl_cache_fetch(const char *folder, const oxl_text *key, const char *path);
void oxl_cache_keep(const char *folder, const oxl_text *key, const char *path);
void oxl_cache_trim(const char *folder);

#endif
