/* Telling what a file is that is not what it should be. */
#ifndef OXL_FORMATS_SNIFF_H
#define OXL_FORMATS_SNIFF_H

#include "base/memory.h"

/* What the first bytes look like, as in "a zip archive", with advice where there is some; or NULL.
 */
const char *oxl_sniff(oxl_bytes bytes);

bool oxl_has_at(oxl_bytes bytes, size_t offset, const char *text);

static inline bool oxl_is_tflite(oxl_bytes bytes) { return oxl_has_at(bytes, 4, "TFL3"); }

bool oxl_is_lfs_pointer(oxl_bytes bytes);
#define OXL_LFS_POINTER "a Git LFS pointer, not the real file; fetch that with 'git lfs pull'"

#endif
