/* libFuzzer's entry points, and the caps on memory and time. run.py starts the program in a scratch
 * folder, with FUZZ_TARGET and FUZZ_SECONDS. Time is the processor's, so load changes nothing. */
#include <ctype.h>
#include <errno.h>
#include <sanitizer/allocator_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "base/map.h"
#include "fuzz.h"
#include "ops/facts_state.h"
#include "workspace/workspace.h"

enum {
  MOST_HEAP = 48 << 20,
  LARGEST_BLOCK = 2 << 20, /* Large tensors take long, and show little that small ones do not. */
  TICKS_PER_SECOND = 20,
  TICKS_TO_STOP = 2,
  TICKS_TO_HANG = 3 * TICKS_PER_SECOND
};

static const fuzz_target *target;
static oxl_bytes input;
static _Atomic(oxl_workspace *) watched;
static atomic_int ticks; /* Of this input. */
static atomic_long ticks_left;
static atomic_size_t heap;
static atomic_bool is_capped;

/* ---- Findings ---- */

void fuzz_fail(const char *what, const char *detail) {
  char name[32];
  snprintf(name, sizeof name, "finding-%08x", oxl_hash_bytes(input.data, input.size));
  FILE *file = fopen(name, "wb");
  if (file) {
    fwrite(input.data, 1, input.size, file);
    fclose(file);
  }
  fprintf(stderr, "FINDING %s at %.0f s: %s%s\n", name, (double)clock() / CLOCKS_PER_SEC, what,
          detail);
  ticks = 0; /* A report takes long. */
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the tools' names. */
void __sanitizer_report_error_summary(const char *summary) { fuzz_fail(summary, ""); }

/* The linker sends the library's calls here, so that no input can start a program. */
int __wrap_posix_spawn(void);
int __wrap_posix_spawnp(void);
int __wrap_posix_spawn(void) { return EPERM; }
int __wrap_posix_spawnp(void) { return EPERM; }

/* Calls within the limit may expand to two million nodes, which takes long under the sanitizers. */
__typeof__(oxl_count_expanded) __wrap_oxl_count_expanded, __real_oxl_count_expanded;
oxl_status __wrap_oxl_count_expanded(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  return fuzz_is_late() ? oxl_no_memory(err) : __real_oxl_count_expanded(facts, node, err);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ---- Time ---- */

bool fuzz_is_late(void) { return ticks >= TICKS_TO_STOP; }
void fuzz_watch(oxl_workspace *workspace) { watched = workspace; }

static void tick(__attribute__((unused)) int signal) {
  if (--ticks_left == 0) raise(SIGUSR1); /* libFuzzer then ends after this input. */
  if (!is_capped) return;
  oxl_workspace *workspace = watched;
  if (++ticks >= TICKS_TO_STOP && workspace) oxl_workspace_interrupt(workspace);
  if (ticks < TICKS_TO_HANG) return;
  fuzz_fail("it goes on long after it was told to stop", "");
  __sanitizer_print_stack_trace();
  _Exit(1);
}

/* ---- Memory ---- */

static size_t size_of(void *block) { return block ? __sanitizer_get_allocated_size(block) : 0; }
static bool fits(size_t size) {
  return !is_capped || (size < LARGEST_BLOCK && heap + size < MOST_HEAP);
}

static void *allocate_aligned(__attribute__((unused)) void *context, size_t alignment,
                              size_t size) {
  void *block = fits(size) ? aligned_alloc(alignment, size) : NULL;
  heap += size_of(block);
  return block;
}

static void *reallocate(__attribute__((unused)) void *context, void *block, size_t size) {
  size_t before = size_of(block);
  void *moved = fits(size) ? realloc(block, size) : NULL;
  if (moved) heap += size - before;
  return moved;
}

static void release(__attribute__((unused)) void *context, void *block) {
  heap -= size_of(block);
  free(block);
}

/* ---- Entry points ---- */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static void split(oxl_bytes rest, oxl_bytes parts[MOST_PARTS]) {
  size_t count = strlen(target->kinds), mark = strlen(PART_MARK);
  for (size_t i = 0; i < MOST_PARTS; i++) {
    const uint8_t *end = i + 1 < count ? memmem(rest.data, rest.size, PART_MARK, mark) : NULL;
    parts[i] = (oxl_bytes){rest.data, end ? (size_t)(end - rest.data) : rest.size};
    size_t taken = parts[i].size + (end ? mark : 0);
    rest = (oxl_bytes){rest.data + taken, rest.size - taken};
  }
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv) {
  const char *name = getenv("FUZZ_TARGET"), *seconds = getenv("FUZZ_SECONDS");
  if (!name || !(target = fuzz_target_named(name))) {
    fputs("FUZZ_TARGET names no target; `make fuzz` sets it\n", stderr);
    _Exit(2);
  }
  oxl_set_allocator(&(oxl_allocator){allocate_aligned, reallocate, release});
  ticks_left = seconds ? strtol(seconds, NULL, 10) * TICKS_PER_SECOND : 0;
  struct timeval period = {0, 1000000 / TICKS_PER_SECOND};
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
  return setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  oxl_bytes parts[MOST_PARTS] = {0};
  size_t before = heap;
  input = (oxl_bytes){data, size};
  split(input, parts);
  ticks = 0;
  is_capped = true;
  target->run(parts);
  is_capped = false;
  if (heap > before) fuzz_fail("memory is not given back", "");
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  oxl_random random = {seed};
  oxl_bytes parts[MOST_PARTS] = {0};
  split((oxl_bytes){data, size}, parts);
  int64_t count = (int64_t)strlen(target->kinds), chosen;
  do chosen = oxl_random_between(&random, 0, count - 1);
  while (islower(target->kinds[chosen]) && oxl_random_between(&random, 0, 9));
  oxl_text out = {0};
  for (int64_t i = 0; i < count; i++) {
    if (i) oxl_text_printf(&out, "%s", PART_MARK);
    if (i == chosen)
      fuzz_mutate((char)tolower(target->kinds[i]), parts[i], &random, &out);
    else
      oxl_text_append(&out, parts[i].data, parts[i].size);
  }
  if (out.size && out.size <= most) memcpy(data, out.data, size = out.size);
  oxl_text_free(&out);
  return size;
}
