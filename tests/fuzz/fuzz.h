/* The fuzzer's targets. An input has up to three parts, with PART_MARK between them. */
#ifndef OXL_TESTS_FUZZ_H
#define OXL_TESTS_FUZZ_H

#include "base/random.h"
#include "base/text.h"
#include "onnxlab/edit.h"
#include "onnxlab/run.h"

#define PART_MARK "\n%%%%\n"
enum { MOST_PARTS = 3 };

typedef struct {
  const char *name;
  void (*run)(const oxl_bytes *parts); /* A part that is missing is empty. */
  /* How each part is changed: as b(ytes), f(latbuffer), p(rotobuf) or t(ext). One in capitals is
   * chosen ten times as often. */
  const char *kinds;
} fuzz_target;

/* targets.c. The current folder is theirs to write in. */
const fuzz_target *fuzz_target_named(const char *name);

/* main.c */
/* True once the input has had its share of time. The workspace, if set, is then stopped too. */
bool fuzz_is_late(void);
void fuzz_watch(oxl_workspace *workspace);
void fuzz_fail(const char *what, const char *detail); /* Reports a finding, and goes on. */

/* fences.c. A step that fails leaves its fences up, so lift them after each run. */
void fuzz_fence_steps(oxl_session *session);
void fuzz_lift_fences(void);

/* mutator.c. Appends a changed `part` to `out`. */
void fuzz_mutate(char kind, oxl_bytes part, oxl_random *random, oxl_text *out);

#endif
