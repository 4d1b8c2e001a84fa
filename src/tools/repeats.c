/* Short phrases vote for the distance at which they come again. Of the likeliest periods, the one
 * that covers most is cut into blocks, and then the next on what is left. */
#include "tools/repeats.h"

#include <stdlib.h>

#include "base/map.h"

enum { PHRASE = 4, SHORTEST = 4, SHORT = 8, CANDIDATES = 12 };

typedef struct {
  uint32_t *tokens; /* Set to 0 as they are taken. */
  const uint32_t *original;
  const int32_t *cut_costs;
  int32_t count;
  oxl_blocks *blocks;
} finder;

static bool vote(const finder *f, int32_t *votes) {
  oxl_map latest = {0};
  bool ok = true;
  for (const uint32_t *at = f->tokens; ok && at + PHRASE <= f->tokens + f->count; at++) {
    const uint32_t *before = oxl_map_get(&latest, at, PHRASE * sizeof *at);
    if (before && *at) votes[at - before]++;
    ok = oxl_map_put(&latest, at, PHRASE * sizeof *at, (void *)at);
  }
  oxl_map_free(&latest);
  return ok;
}

/* The next stretch from `from` on that repeats often enough; its count is 0 if there is none. */
static oxl_block next_run(const finder *f, int32_t from, int32_t period) {
  for (int32_t first = from, at = from; at + period <= f->count; at++) {
    if (at + period < f->count && f->tokens[at] && f->tokens[at] == f->tokens[at + period])
      continue;
    if (at - first >= (period < SHORT ? 2 : 1) * period)
      return (oxl_block){first, at - first + period};
    first = at + 1;
  }
  return (oxl_block){f->count, 0};
}

static int32_t coverage(const finder *f, int32_t period) {
  int32_t covered = 0;
  for (oxl_block run = {0}; (run = next_run(f, run.first + run.count, period)).count;)
    covered += run.count;
  return covered;
}

/* The cheapest cut; of equal ones, that which gives the same block as `model` (or -1) starts. */
static int32_t best_start(const finder *f, oxl_block run, int32_t period, int32_t model) {
  int32_t best = run.first;
  for (int32_t at = run.first; at < run.first + period; at++) {
    int32_t cost = f->cut_costs[at + period], least = f->cut_costs[best + period];
    if (cost < least) best = at;
    if (cost <= least && model >= 0 &&
        !memcmp(f->original + at, f->original + model, (size_t)period * sizeof *f->original))
      return at;
  }
  return best;
}

static bool take(finder *f, int32_t first, int32_t count) {
  for (int32_t at = first; at < first + count; at++)
    if (!f->tokens[at]) return true;
  memset(f->tokens + first, 0, (size_t)count * sizeof *f->tokens);
  return OXL_PUSH(f->blocks, (oxl_block){first, count});
}

static bool cut_runs(finder *f, int32_t period) {
  int32_t model = -1, end = 0;
  for (oxl_block run = {0};
       (run = next_run(f, end > run.first ? end : run.first + run.count, period)).count;) {
    int32_t at = best_start(f, run, period, model), gap = at - end;
    /* One layer among many that differs a little is still a layer. */
    if (model >= 0 && gap > period / 2 && gap < 2 * period && !take(f, end, gap)) return false;
    if (model < 0) model = at;
    for (; at + period <= run.first + run.count; at += period)
      if (!take(f, at, period)) return false;
    end = at;
  }
  return true;
}

static int compare_blocks(const void *a, const void *b) {
  return ((const oxl_block *)a)->first - ((const oxl_block *)b)->first;
}

static bool find(finder *f, int32_t *votes) {
  int32_t periods[CANDIDATES], count = 0;
  if (!vote(f, votes)) return false;
  for (; count < CANDIDATES; count++) {
    int32_t best = 0;
    for (int32_t period = SHORTEST; period <= f->count / 2; period++)
      if (votes[period] > votes[best]) best = period;
    if (!best) break;
    votes[periods[count] = best] = 0;
  }
  while (count) {
    int32_t best = 0, most = 0;
    for (int32_t i = 0; i < count; i++) {
      int32_t covered = coverage(f, periods[i]);
      if (covered > most) most = covered, best = i;
    }
    if (!most) break;
    if (!cut_runs(f, periods[best])) return false;
    periods[best] = periods[--count];
  }
  if (f->blocks->count)
    qsort(f->blocks->items, f->blocks->count, sizeof(oxl_block), compare_blocks);
  return true;
}

bool oxl_find_repeats(const uint32_t *tokens, const int32_t *cut_costs, int32_t count,
                      oxl_blocks *blocks) {
  oxl_arena arena = {0};
  finder f = {OXL_NEW(&arena, uint32_t, count), tokens, cut_costs, count, blocks};
  int32_t *votes = OXL_NEW(&arena, int32_t, (size_t)count + 1);
  if (f.tokens) memcpy(f.tokens, tokens, (size_t)count * sizeof *tokens);
  bool ok = f.tokens && votes && find(&f, votes);
  oxl_arena_free(&arena);
  return ok;
}
