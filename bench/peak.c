/* Prints the GFLOP/s of independent float32 multiply-adds on one core, at their best. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16, SUMS = 24 };
#elif defined(__x86_64__)
enum { LANES = 8, SUMS = 12 };
#else
enum { LANES = 4, SUMS = 24 };
#endif
enum { STEPS = 1000000, TRIES = 40 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
static volatile vector unknown; /* So that the compiler can work nothing out. */

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double seconds_of_one_try(void) {
  vector sums[SUMS], factor = unknown + 0.5F, term = unknown + 1;
  for (int i = 0; i < SUMS; i++) sums[i] = unknown;
  double start = now();
  for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
    for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * factor + term;
  for (int i = 0; i < SUMS; i++) unknown = sums[i] - 2;
  return now() - start;
}

int main(void) {
  double best = 1e9;
  for (int i = 0; i < TRIES; i++) {
    double seconds = seconds_of_one_try();
    if (seconds < best) best = seconds;
  }
  printf("%f\n", 2e-9 * LANES * SUMS * STEPS / best);
  return 0;
}
