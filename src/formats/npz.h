/* NumPy's .npz format: a zip archive of NAME.npy files. */
#ifndef OXL_FORMATS_NPZ_H
#define OXL_FORMATS_NPZ_H

#include "formats/data_set.h"

/* An archive may unpack to at most this many GiB more than its own size. */
enum { OXL_NPZ_MAX_GROWTH_GIB = 8 };

/* Adds each array to `set`. With `borrows`, large ones that are not compressed stay in the bytes.
 * Errors do not name the file. */
oxl_status oxl_npz_parse(oxl_bytes bytes, bool borrows, oxl_data_set *set, oxl_error *err);

/* A sequence becomes NAME[0], NAME[1] and so on, and a map NAME[keys] and NAME[values]. Maps
 * that fill a sequence and share their keys count as one, with a row of values each. In a name,
 * the dots of a ".." step, control characters and bytes that are not UTF-8 are written as %XX. */
oxl_status oxl_npz_save(const char *path, const oxl_named_datum *values, size_t count,
                        oxl_error *err);

typedef struct {
  const char *name;
  oxl_bytes contents;
} oxl_zip_entry;

/* Any files, as a zip archive. */
oxl_status oxl_zip_save(const char *path, const oxl_zip_entry *entries, size_t count,
                        oxl_error *err);

#endif
