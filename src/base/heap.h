#ifndef OXL_BASE_HEAP_H
#define OXL_BASE_HEAP_H

/* For a process that frees and allocates large blocks over and over: it keeps them, and so is
 * spared having the system clear new pages each time. */
void oxl_keep_freed_memory(void);

#endif
