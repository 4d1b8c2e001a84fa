#ifndef OXL_BASE_CLOCK_H
#define OXL_BASE_CLOCK_H

#include <time.h>

/* The seconds by which the clock jumps, where that matters. Browsers blur theirs. */
#ifdef __EMSCRIPTEN__
#define OXL_CLOCK_GRAIN 1e-4
#else
#define OXL_CLOCK_GRAIN 0
#endif

/* Seconds since some fixed moment. */
static inline double oxl_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
