/* Files: mapped for reading, and written whole or not at all. Errors name the path. */
#ifndef OXL_BASE_FILE_H
#define OXL_BASE_FILE_H

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

/* Maps a regular file without reading it. An empty file gives no bytes. */
oxl_status oxl_file_map(const char *path, oxl_bytes *bytes, oxl_error *err);
void oxl_file_unmap(oxl_bytes *bytes); /* Leaves {0}, and accepts it. */
/* Replaces a mapping by one of a private copy, which no write to the file can change. A large copy
 * is a temporary file with no name, if one can be written, so that its pages can be let go of. */
oxl_status oxl_file_detach(oxl_bytes *bytes, oxl_error *err);
const char *oxl_temporary_folder(void); /* TMPDIR, or /tmp. */

/* Tells that so many bytes of mapped files have been read and are not needed soon. Now and then it
 * lets go of the pages of all mappings, so that gigabytes pass through little memory. */
void oxl_file_passed(size_t size);
enum { OXL_FILE_CHUNK = 4 << 20 }; /* How much to read between two calls. */
/* The same for a piece of that size of which only the ends were read. The system has still mapped
 * the pages around them. */
void oxl_file_skipped(size_t size);
/* Lets go of the pages of one whole mapping now. Does nothing to other bytes. */
void oxl_file_let_go(oxl_bytes bytes);

/* Whether the path still leads to the open file. */
bool oxl_is_open_as(int descriptor, const char *path);
bool oxl_is_temporary_name(const char *name);

/* Bytes go to a temporary file beside `path`, which takes its place on commit. A mapping of the
 * old file stays valid. Write to `stream` freely: commit reports any error. The temporary file
 * of a process that was killed goes with the next output to that folder. */
typedef struct {
  FILE *stream;
  char *path, *temporary;
} oxl_output_file;

oxl_status oxl_output_open(oxl_output_file *file, const char *path, oxl_error *err);
oxl_status oxl_output_flush(oxl_output_file *file, oxl_error *err);  /* To the disk. */
oxl_status oxl_output_commit(oxl_output_file *file, oxl_error *err); /* Closes it either way. */
void oxl_output_discard(oxl_output_file *file); /* Harmless after a commit, and on {0}. */

#endif
