#ifndef OXL_BASE_HEAP_H
#define OXL_BASE_HEAP_H

#include <stddef.h>

/* The bytes that this machine has, or its container may use; SIZE_MAX if that is not known. */
size_t oxl_memory_size(void);

/* For a process that frees and allocates large blocks over and over: it keeps them, and so is
 * spared having the system clear new pages each time. */
void oxl_keep_freed_memory(void);

#endif
