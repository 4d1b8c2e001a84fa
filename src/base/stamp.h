/* Telling whether a file has changed, without reading it. A signal handler may call these. */
#ifndef OXL_BASE_STAMP_H
#define OXL_BASE_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* A file as it was at some time. The size is -1 if there was none. */
typedef struct {
  const char *path;
  int64_t size, changed; /* In nanoseconds since 1970. */
  uint64_t device, inode;
} oxl_stamp;

oxl_stamp oxl_stamp_of(const char *path);
bool oxl_has_changed(const oxl_stamp *stamp);
/* Changed where it lies, and so under any mapping of it. One that was replaced by a rename is not.
 */
bool oxl_is_written_over(const oxl_stamp *stamp);

#endif
