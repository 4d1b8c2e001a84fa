/* An allocator for the library, and for Jansson, that counts and can be made to fail. */
#ifndef OXL_TESTS_COUNTING_HEAP_H
#define OXL_TESTS_COUNTING_HEAP_H

#include <stdatomic.h>

typedef struct {
  atomic_long requests, bytes, live;
  long first_failure, last_failure; /* Requests count from 1. With 0 and 0, none fails. */
} counting_heap;

extern counting_heap heap;

void use_counting_heap(void); /* Before anything is allocated. */

#endif
