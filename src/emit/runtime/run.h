/* Carries out a plan. Whoever includes this defines oxl_call_kernel_at. A plan of one block may
 * define OXL_STRAIGHT_PLAN, for less code. */
#ifndef OXL_EMIT_RUNTIME_RUN_H
#define OXL_EMIT_RUNTIME_RUN_H

#include <string.h>

#include "emit/runtime/interface.h"
#include "emit/runtime/plan.h"
#include "kernels/kernel.h"

static void oxl_call_kernel_at(const oxl_printed_plan *plan, int kernel, const void *params,
                               void *const *operands, int64_t task, void *scratch);

typedef struct {
  const oxl_printed_plan *plan;
  onnxlab_call *call;
  char **regions;
  oxl_fault fault;
  int status;
  int kernel; /* Of the step that is running, as are the rest. */
  const void *params;
  void *operands[OXL_MAX_OPERANDS];
} oxl_run;

static char *oxl_at(const oxl_run *r, int64_t place) {
  char *base = r->regions[OXL_REGION_OF(place)];
  return base ? base + OXL_OFFSET_OF(place) : NULL;
}

static int oxl_stop_run(onnxlab_call *call, int status, const char *text, int64_t value) {
  size_t size = 0;
  for (; *text && size < sizeof call->error - 22; text++) {
    if (*text != *OXL_VALUE_MARK) {
      call->error[size++] = *text;
      continue;
    }
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value, unit = 1;
    if (value < 0) call->error[size++] = '-';
    while (rest / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) call->error[size++] = (char)('0' + rest / unit % 10);
  }
  call->error[size] = '\0';
  return status;
}

static void oxl_fail_run(oxl_run *r, int64_t message, int64_t value) {
  const char *text = r->regions[OXL_WEIGHTS] + message;
  r->status = oxl_stop_run(r->call, *text, text + 1, value);
}

static void oxl_run_task(void *job, int64_t task, int thread) {
  const oxl_run *r = job;
  oxl_call_kernel_at(
      r->plan, r->kernel, r->params, r->operands, task,
      r->regions[OXL_WORKSPACE] + r->plan->scratch + thread * r->plan->scratch_bytes);
}

static void oxl_run_step(oxl_run *r, const int64_t *w) {
  const onnxlab_call *call = r->call;
  int count = OXL_OPERANDS_OF(*w);
  for (int i = 0; i < count; i++) r->operands[i] = oxl_at(r, w[OXL_STEP_WORDS + i]);
  r->kernel = OXL_KERNEL_OF(*w);
  r->params =
      w[3] < 0 ? (const char *)(w + OXL_STEP_WORDS + count) : r->regions[OXL_WEIGHTS] + w[3];
  if (w[1] > 1 && call->parallel && call->threads > 1)
    call->parallel(call->parallel_context, w[1], oxl_run_task, r);
  else
    for (int64_t task = 0; task < w[1]; task++) oxl_run_task(r, task, 0);
  if (r->fault.raised) oxl_fail_run(r, w[2], r->fault.value);
}

static void oxl_give_shape(const oxl_run *r, const int64_t *w) {
  if (!r->call->shapes) return;
  onnxlab_shape *shape = &r->call->shapes[w[1]];
  shape->rank = OXL_WORDS_OF(*w) - 2;
  for (int i = 0; i < OXL_MAX_RANK; i++) shape->dims[i] = i < shape->rank ? w[2 + i] : 0;
}

#ifndef OXL_STRAIGHT_PLAN

static const int64_t *oxl_find_block(const oxl_run *r, int64_t family, int64_t block) {
  const char *weights = r->regions[OXL_WEIGHTS];
  const oxl_family *f = (const oxl_family *)(weights + r->plan->families) + family;
  const oxl_stretch *s = (const oxl_stretch *)(weights + f->stretches);
  for (int64_t count = f->stretch_count; count > 1; count -= count / 2)
    if (s[count / 2].first <= block) s += count / 2;
  if (!s->patch_count) return r->plan->code + s->code;
  const oxl_patch_of_word *patch = (const oxl_patch_of_word *)(weights + s->patches);
  int64_t *words = (int64_t *)(r->regions[OXL_WORKSPACE] + f->room);
  memcpy(words, r->plan->code + s->code, (size_t)s->words * sizeof *words);
  for (int64_t i = 0; i < s->patch_count; i++, patch++)
    words[patch->word] =
        (int64_t)((uint64_t)patch->base + (uint64_t)patch->slope * (uint64_t)(block - s->first));
  return words;
}

static int64_t oxl_pick_case(oxl_run *r, const int64_t *w) {
  const char *place = oxl_at(r, w[1]);
  if (!w[2]) return *place != 0;
  int64_t value = 0;
  int32_t narrow = 0;
  memcpy(w[2] == sizeof value ? (void *)&value : &narrow, place, (size_t)w[2]);
  if (w[2] != sizeof value) value = narrow;
  if (value >= w[3] && value - w[3] < w[4]) return value - w[3];
  oxl_fail_run(r, w[5], value);
  return 0;
}

static oxl_loop *oxl_loop_of(const oxl_run *r, const int64_t *w) {
  return (oxl_loop *)oxl_at(r, w[1]);
}

static void oxl_move_slice(const oxl_run *r, const int64_t *w) {
  int64_t iteration = oxl_loop_of(r, w)->iteration;
  char *to = oxl_at(r, w[2]) + iteration * w[7], *from = oxl_at(r, w[3]) + iteration * w[9];
  for (int64_t row = 0; row < w[5]; row++) memcpy(to + row * w[6], from + row * w[8], (size_t)w[4]);
}

static void oxl_swap_regions(const oxl_run *r, const int64_t *w) {
  char *first = r->regions[w[1]];
  r->regions[w[1]] = r->regions[w[2]];
  r->regions[w[2]] = first;
}

#endif

/* It recurses only as deep as subgraphs lie inside one another. */
static int64_t oxl_run_blocks(oxl_run *r, const int64_t *next) {
  int64_t choice = 0;
  while (r->status == ONNXLAB_OK) {
    const int64_t *w = next;
    next += OXL_WORDS_OF(*w);
    switch (OXL_KIND_OF(*w)) {
      case OXL_DO_STEP: oxl_run_step(r, w); break;
      case OXL_DO_POINT: r->regions[w[1]] = oxl_at(r, w[2]); break;
      case OXL_DO_SHAPE: oxl_give_shape(r, w); break;
      case OXL_DO_COPY: memcpy(oxl_at(r, w[1]), oxl_at(r, w[2]), (size_t)w[3]); break;
      case OXL_DO_GO: next = r->plan->code + w[1]; break;
#ifndef OXL_STRAIGHT_PLAN
      case OXL_DO_SEED: *(uint32_t *)oxl_at(r, w[1]) = r->call->seed + (uint32_t)w[2]; break;
      case OXL_DO_EXPECT:
        if (memcmp(oxl_at(r, w[1]), oxl_at(r, w[2]), (size_t)w[3]) != 0) oxl_fail_run(r, w[4], 0);
        break;
      case OXL_DO_FAIL: oxl_fail_run(r, w[1], 0); break;
      case OXL_DO_PICK: choice = choice * w[4] + oxl_pick_case(r, w); break;
      case OXL_DO_JUMP:
        next = oxl_find_block(r, w[1], w[2] + choice);
        choice = 0;
        break;
      case OXL_DO_CALL: choice = oxl_run_blocks(r, oxl_find_block(r, w[1], w[2])); break;
      case OXL_DO_START: *oxl_loop_of(r, w) = (oxl_loop){0, w[2], 1, 1}; break;
      case OXL_DO_WHILE: {
        const oxl_loop *loop = oxl_loop_of(r, w);
        if (!loop->goes_on || loop->iteration >= loop->trips) next += w[2];
        break;
      }
      case OXL_DO_SLICE: oxl_move_slice(r, w); break;
      case OXL_DO_SWAP: oxl_swap_regions(r, w); break;
      case OXL_DO_NEXT: oxl_loop_of(r, w)->iteration++;
#ifdef OXL_STATUS_AFTER_A_ROUND
        r->status = OXL_STATUS_AFTER_A_ROUND(r->plan);
#endif
        break;
#endif
      default: return w[1];
    }
  }
  return choice;
}

static int oxl_run_plan(const oxl_printed_plan *plan, const void *weights, onnxlab_call *call) {
  oxl_run r = {.plan = plan, .call = call, .regions = (char **)call->workspace};
  call->error[0] = '\0';
  if (!weights || !call->workspace ||
      ((uintptr_t)weights | (uintptr_t)call->workspace) % (uintptr_t)plan->alignment)
    return oxl_stop_run(
        call, ONNXLAB_BAD_CALL,
        "the weights and the workspace must be given, and aligned to " OXL_VALUE_MARK,
        plan->alignment);
  if (*(const int64_t *)weights != plan->fingerprint)
    return oxl_stop_run(call, ONNXLAB_BAD_WEIGHTS, "the weights are not those of this bundle", 0);
  r.regions[OXL_NOWHERE] = NULL;
  r.regions[OXL_WEIGHTS] = (char *)weights;
  r.regions[OXL_WORKSPACE] = call->workspace;
  r.regions[OXL_FAULT] = (char *)&r.fault;
  for (int64_t i = 0; i < plan->input_count + plan->output_count; i++) {
    bool is_input = i < plan->input_count;
    int64_t index = is_input ? i : i - plan->input_count;
    const void *const *list = is_input ? call->inputs : (const void *const *)call->outputs;
    if (!list || !list[index])
      return oxl_stop_run(
          call, ONNXLAB_BAD_CALL,
          is_input ? "input " OXL_VALUE_MARK " is NULL" : "output " OXL_VALUE_MARK " is NULL",
          index);
    r.regions[OXL_FIRST_PORT + i] = (char *)list[index];
  }
  oxl_run_blocks(&r, plan->code + plan->start);
  return r.status;
}

#endif
