/* The asynchronous host, through its public header. No test depends on how long anything takes: a
 * device is kept busy by a loop that only cancelling ends. */
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/random.h"
#include "counting_heap.h"
#include "hosted_models.h"
#include "model_text.h"
#include "onnxlab/onnxlab.h"
#include "testing.h"

static float three[3] = {1, 2, 3};
static int64_t endless = INT64_MAX;
static const oxl_named_datum inputs[] = {{"x", {OXL_TENSOR, {OXL_F32, {1, {3}}, three}}},
                                         {"n", {OXL_TENSOR, {OXL_I64, {0}, &endless}}}};
#define AFFINE(...) (&(oxl_host_request){"affine", inputs, 1, __VA_ARGS__})

static void add(oxl_host *host, const char *name, const char *text) {
  oxl_model *model = model_of(text);
  assert_ok(oxl_host_add_model(host, name, model, NULL, &test_error));
  oxl_model_free(model);
}

static oxl_status tell_start(void *context, oxl_mini_batch *batch, oxl_error *err) {
  (void)context;
  return strcmp(batch->model, "counting") ? OXL_OK : oxl_event_signal(batch->context, err);
}

static oxl_host *open_host(oxl_host_options options) {
  oxl_host *host;
  if (!options.hooks) {
    static const oxl_hooks hooks = {.before_batch = tell_start};
    options.hooks = &hooks;
    options.hook_count = 1;
  }
  assert_ok(oxl_host_create(&options, &host, &test_error));
  add(host, "counting", COUNTING_MODEL);
  add(host, "affine", AFFINE_MODEL);
  return host;
}

static oxl_event *submit(oxl_host *host, const oxl_host_request *request) {
  oxl_event *event;
  assert_ok(oxl_host_submit(host, request, &event, &test_error));
  return event;
}

/* Returns when the device is at it. */
static oxl_event *occupy(oxl_host *host, int device) {
  oxl_event *started;
  assert_ok(oxl_event_create(&started, &test_error));
  oxl_event *event = submit(
      host, &(oxl_host_request){"counting", inputs, 2, .device = device, .context = started});
  oxl_event_wait(started, OXL_FOREVER);
  oxl_event_release(started);
  return event;
}

static oxl_status finish(oxl_event *event) {
  assert_true(oxl_event_wait(event, OXL_FOREVER));
  oxl_status status = oxl_event_status(event, &test_error);
  oxl_event_release(event);
  return status;
}

static void stop(oxl_event *event) {
  oxl_event_cancel(event);
  assert_refused(finish(event), "cancelled while it ran");
}

static void assert_output(oxl_event *event, const float *want) {
  size_t count;
  oxl_event_wait(event, OXL_FOREVER);
  assert_ok(oxl_event_status(event, &test_error));
  const oxl_named_datum *outputs = oxl_event_outputs(event, &count);
  assert_int_equal(count, 1);
  assert_string_equal(outputs->name, "y");
  assert_memory_equal(outputs->datum.tensor.data, want, sizeof three);
  oxl_event_release(event);
}

static const float affine_of_three[] = {3, 5, 7};

OXL_TEST(results_outlive_their_model_and_host) {
  oxl_host *host = open_host((oxl_host_options){3});
  enum { COUNT = 50 };
  oxl_event *events[COUNT];
  for (int i = 0; i < COUNT; i++) {
    oxl_named_datum own = {"x", {OXL_TENSOR}};
    assert_ok(oxl_tensor_convert(&own.datum.tensor, &inputs->datum.tensor, OXL_F32, &test_error));
    *(float *)own.datum.tensor.data = (float)i;
    events[i] = submit(host, &(oxl_host_request){"affine", &own, 1, .device = i % 4});
    oxl_datum_release(&own.datum);
  }
  assert_ok(oxl_host_remove_model(host, "affine", false, &test_error));
  oxl_host_free(host);
  for (int i = 0; i < COUNT; i++) {
    assert_in_range(oxl_event_device(events[i]), i % 4 ? i % 4 : 1, i % 4 ? i % 4 : 3);
    assert_output(events[i], (float[]){2 * (float)i + 1, 5, 7});
  }
}

OXL_TEST(outputs_go_to_the_callers_buffers) {
  oxl_host *host = open_host((oxl_host_options){0});
  float y[3];
  size_t count;
  oxl_event *event = submit(host, AFFINE(&(oxl_output_buffer){"y", y, sizeof y}, 1));
  oxl_event_wait(event, OXL_FOREVER);
  assert_ptr_equal(oxl_event_outputs(event, &count)->datum.tensor.data, y);
  assert_output(event, affine_of_three);
  assert_refused(finish(submit(host, AFFINE(&(oxl_output_buffer){"y", y, 4}, 1))), "'y'");
  oxl_host_free(host);
}

OXL_TEST(faults_are_told_with_their_cause) {
  oxl_host *host = open_host((oxl_host_options){2}), *other;
  oxl_event *event;
  oxl_error *err = &test_error;
  assert_refused(oxl_host_submit(host, &(oxl_host_request){"none"}, &event, err),
                 "no model 'none'");
  assert_refused(oxl_host_submit(host, AFFINE(.device = 3), &event, err), "no device 3");
  oxl_named_datum hollow = {"x", oxl_borrow(OXL_F32, 1, (int64_t[]){3}, NULL)};
  assert_refused(oxl_host_submit(host, &(oxl_host_request){"affine", &hollow, 1}, &event, err),
                 "input 'x'");
  assert_refused(oxl_host_remove_model(host, "none", true, err), "no model 'none'");
  assert_refused(oxl_host_create(&(oxl_host_options){-1}, &other, err), "from 1 to 1024");
  assert_refused(oxl_host_create(&(oxl_host_options){64, 64}, &other, err), "threads in all");
  oxl_model *model = model_of("input x f32[1]; y = Nothing(x); output y");
  assert_refused(oxl_host_add_model(host, "odd", model, NULL, err), "model 'odd': unsupported");
  oxl_model_free(model);
  model = model_of(AFFINE_MODEL);
  assert_refused(oxl_host_add_model(host, "affine", model, NULL, err), "already");
  oxl_model_free(model);
  event = submit(host, &(oxl_host_request){"affine"});
  assert_refused(oxl_event_signal(event, err), "cannot be signalled");
  assert_refused(finish(event), "model 'affine': input 'x' (float32[N]) is missing");
  assert_output(submit(host, AFFINE()), affine_of_three);
  oxl_host_free(host);
}

OXL_TEST(a_wait_times_out_and_other_devices_go_on) {
  oxl_host *host = open_host((oxl_host_options){2});
  oxl_event *busy = occupy(host, 1), *behind = submit(host, AFFINE(.device = 1));
  size_t count;
  assert_false(oxl_event_wait(busy, 0));
  assert_false(oxl_event_wait(behind, 0.01));
  assert_int_equal(oxl_event_status(busy, &test_error), OXL_NOT_KNOWN);
  assert_null(oxl_event_outputs(busy, &count));
  add(host, "more", AFFINE_MODEL);
  assert_output(submit(host, &(oxl_host_request){"more", inputs, 1}), affine_of_three);
  assert_ok(oxl_host_remove_model(host, "more", false, &test_error));
  stop(busy);
  assert_output(behind, affine_of_three);
  oxl_host_free(host);
}

typedef struct {
  int priority, place;
} ticket;

static int places_given;

static void take_place(void *context, oxl_event *event) {
  ((ticket *)context)->place =
      oxl_event_status(event, &(oxl_error){0}) == OXL_OK ? ++places_given : -1;
}

OXL_TEST(the_highest_priority_and_then_the_oldest_goes_first) {
  enum { COUNT = 300 };
  oxl_host *host = open_host((oxl_host_options){1, 1});
  oxl_event *busy = occupy(host, 0), *events[COUNT];
  ticket tickets[COUNT];
  oxl_random random = {5};
  for (int i = 0; i < COUNT; i++) {
    tickets[i] = (ticket){(int)oxl_random_between(&random, -4, 4)};
    events[i] = submit(host, AFFINE(.priority = tickets[i].priority, .device = i % 2,
                                    .done = take_place, .context = &tickets[i]));
  }
  for (int i = 0; i < COUNT; i += 3) {
    oxl_event_cancel(events[i]);
    assert_true(oxl_event_wait(events[i], 0));
    assert_int_equal(tickets[i].place, -1);
  }
  stop(busy);
  for (int i = 0; i < COUNT; i++) assert_int_equal(finish(events[i]), i % 3 ? OXL_OK : OXL_STOPPED);
  for (int i = 0; i < COUNT; i++)
    for (int later = i + 1; i % 3 && later < COUNT; later++)
      if (later % 3)
        assert_int_equal(tickets[i].place < tickets[later].place,
                         tickets[i].priority >= tickets[later].priority);
  oxl_host_free(host);
}

static void *submit_patiently(void *host) {
  oxl_event *event;
  oxl_host_submit(host, AFFINE(.waits_for_room = true), &event, &(oxl_error){0});
  return event;
}

OXL_TEST(a_full_queue_refuses_or_makes_the_caller_wait) {
  oxl_host *host = open_host((oxl_host_options){.queue_limit = 2});
  oxl_event *busy = occupy(host, 0), *first = submit(host, AFFINE()), *refused;
  assert_ok(oxl_host_submit(host, AFFINE(), NULL, &test_error));
  assert_int_equal(oxl_host_submit(host, AFFINE(), &refused, &test_error), OXL_OVER_LIMIT);
  pthread_t thread;
  void *late;
  pthread_create(&thread, NULL, submit_patiently, host);
  oxl_event_wait(busy, 0.01);
  oxl_event_cancel(first);
  pthread_join(thread, &late);
  assert_refused(finish(first), "cancelled before it ran");
  stop(busy);
  assert_output(late, affine_of_three);
  oxl_host_free(host);
}

OXL_TEST(removing_cancels_only_that_model) {
  oxl_host *host = open_host((oxl_host_options){0});
  oxl_event *busy = occupy(host, 0), *other = submit(host, AFFINE());
  oxl_event *queued = submit(host, &(oxl_host_request){"counting", inputs, 2});
  assert_ok(oxl_host_remove_model(host, "counting", true, &test_error));
  assert_true(oxl_event_wait(busy, 0) && oxl_event_wait(queued, 0));
  assert_int_equal(finish(busy), OXL_STOPPED);
  assert_int_equal(finish(queued), OXL_STOPPED);
  assert_output(other, affine_of_three);
  add(host, "counting", COUNTING_MODEL);
  busy = occupy(host, 0);
  queued = submit(host, AFFINE());
  oxl_host_free(host);
  assert_int_equal(finish(busy), OXL_STOPPED);
  assert_int_equal(finish(queued), OXL_STOPPED);
}

OXL_TEST(requests_follow_events) {
  enum { LENGTH = 1000 };
  oxl_host *host = open_host((oxl_host_options){2}), *second = open_host((oxl_host_options){0});
  for (int signals = 0; signals < 2; signals++) {
    float x[3] = {-1, -1, 0};
    oxl_named_datum input = {"x", oxl_borrow(OXL_F32, 1, (int64_t[]){3}, x)};
    oxl_event *gate, *last = NULL;
    assert_ok(oxl_event_create(&gate, &test_error));
    for (int i = 0; i < LENGTH; i++) {
      oxl_event *before = last;
      last = submit(i % 2 ? host : second,
                    &(oxl_host_request){"affine", &input, 1, &(oxl_output_buffer){"y", x, sizeof x},
                                        1, .after = i ? before : gate});
      oxl_event_release(before);
    }
    assert_false(oxl_event_wait(last, 0.005));
    if (signals) {
      assert_ok(oxl_event_signal(gate, &test_error));
      assert_refused(oxl_event_signal(gate, &test_error), "done already");
    }
    oxl_event_release(gate);
    if (signals)
      assert_output(last, (float[]){-1, -1, INFINITY});
    else
      assert_refused(finish(last), "came after has failed: the event was given up");
  }
  oxl_host_free(host);
  oxl_host_free(second);
}

static void remove_from_within(void *host, oxl_event *event) {
  (void)event;
  places_given = oxl_host_remove_model(host, "affine", false, &(oxl_error){0});
}

OXL_TEST(a_request_cannot_wait_for_itself) {
  oxl_host *host = open_host((oxl_host_options){0});
  assert_ok(finish(submit(host, AFFINE(.done = remove_from_within, .context = host))));
  assert_int_equal(places_given, OXL_BAD_USAGE);
  oxl_host_free(host);
}

OXL_TEST(a_trace_has_the_wait_the_run_and_its_steps) {
  oxl_host *host = open_host((oxl_host_options){0});
  int64_t rounds = 5;
  oxl_named_datum few[] = {inputs[0], {"n", oxl_borrow(OXL_I64, 0, NULL, &rounds)}};
  add(host, "few", COUNTING_MODEL);
  double before = (double)time(NULL) - 2;
  oxl_event *traced = submit(host, &(oxl_host_request){"few", few, 2, .traced = true});
  oxl_event *plain = submit(host, &(oxl_host_request){"few", few, 2});
  oxl_event_wait(plain, OXL_FOREVER);
  oxl_host_free(host);
  size_t count, additions = 0;
  assert_null(oxl_event_trace(plain, &count));
  const oxl_trace_event *spans = oxl_event_trace(traced, &count), *run = &spans[1];
  assert_string_equal(spans->kind, "queue");
  assert_string_equal(run->kind, "run");
  assert_true(spans->start >= before && run->start <= (double)time(NULL) + 2);
  for (const oxl_trace_event *step = run + 1; step < spans + count; step++) {
    assert_true(step->start >= step[-1].start && step->seconds >= 0);
    assert_true(step->start + step->seconds <= run->start + run->seconds + 1e-6);
    additions += !strcmp(step->name, "Add");
  }
  assert_int_equal(additions, rounds);
  assert_output(traced, (float[]){6, 7, 8});
  oxl_event_release(plain);
}

#ifdef __linux__
static oxl_status note_cores(void *sets, oxl_mini_batch *batch, oxl_error *err) {
  (void)err;
  sched_getaffinity(0, sizeof(cpu_set_t), (cpu_set_t *)sets + batch->device);
  return OXL_OK;
}

OXL_TEST(devices_split_the_cores) {
  cpu_set_t sets[3], shared, together;
  sched_getaffinity(0, sizeof *sets, sets);
  if (CPU_COUNT(sets) < 2) skip();
  oxl_hooks hooks = {sets, .before_batch = note_cores};
  oxl_host *host = open_host((oxl_host_options){2, 1, .hooks = &hooks, .hook_count = 1});
  for (int device = 1; device <= 2; device++)
    assert_ok(finish(submit(host, AFFINE(.device = device))));
  oxl_host_free(host);
  CPU_AND(&shared, &sets[1], &sets[2]);
  CPU_OR(&together, &sets[1], &sets[2]);
  assert_int_equal(CPU_COUNT(&shared), 0);
  assert_true(CPU_EQUAL(&together, sets));
}
#endif

/* ---- Hooks ---- */

static char calls[64];

static void note(const void *mark, char moment) {
  calls[strlen(calls)] = moment;
  calls[strlen(calls)] = *(const char *)mark;
}

static oxl_model *replacement;

static oxl_status loaded(void *mark, const char *name, const oxl_model **model, oxl_error *err) {
  (void)err;
  if (strcmp(name, "counting") == 0) *model = replacement;
  note(mark, 'L');
  return OXL_OK;
}

static oxl_status before(void *mark, oxl_mini_batch *batch, oxl_error *err) {
  note(mark, 'B');
  *(float *)batch->inputs->datum.tensor.data += 10;
  return batch->context ? oxl_fail(err, OXL_BAD_INPUT, "not request %zu", batch->first) : OXL_OK;
}

static oxl_status after(void *mark, oxl_mini_batch *batch, oxl_error *err) {
  (void)err;
  note(mark, 'A');
  ((float *)batch->outputs->datum.tensor.data)[2] += 100;
  return OXL_OK;
}

static void closed(void *mark) { note(mark, 'C'); }

OXL_TEST(hooks_come_in_order_and_change_only_copies) {
  replacement = model_of("input x f32[3]; const y f32[3] 7 8 9; output y");
  oxl_hooks hooks[] = {{"1", loaded, before, after, closed}, {"2", NULL, before, after, closed}};
  oxl_host *host = open_host((oxl_host_options){.hooks = hooks, .hook_count = 2});
  assert_output(submit(host, AFFINE()), (float[]){43, 5, 207});
  assert_true(three[0] == 1);
  assert_refused(finish(submit(host, AFFINE(.context = host))), "hook before_batch: not request 1");
  assert_string_equal(calls, "L1L1B1B2A1A2B1");
  for (int i = 0; i < 2; i++)
    assert_output(submit(host, &(oxl_host_request){"counting", inputs, 1}), (float[]){7, 8, 209});
  memset(calls, 0, sizeof calls);
  oxl_host_free(host);
  assert_string_equal(calls, "C2C1");
  oxl_model_free(replacement);
}

/* ---- Memory ---- */

OXL_TEST(devices_share_the_packed_weights) {
  enum { SIDE = 512, WEIGHT_BYTES = 4 * SIDE * SIDE };
  static float x[16 * SIDE];
  oxl_host *host = open_host((oxl_host_options){3, 1});
  add(host, "dense", "input x f32[16,512]; const w f32[512,512]; y = MatMul(x w); output y");
  oxl_named_datum input = {"x", oxl_borrow(OXL_F32, 2, (int64_t[]){16, SIDE}, x)};
  for (int device = 1; device <= 3; device++) {
    long before_run = heap.bytes;
    assert_ok(finish(submit(host, &(oxl_host_request){"dense", &input, 1, .device = device})));
    assert_int_equal(heap.bytes - before_run >= WEIGHT_BYTES / 2, device == 1);
  }
  oxl_host_free(host);
}

static oxl_status leave_alone(void *context, oxl_mini_batch *batch, oxl_error *err) {
  (void)context, (void)batch, (void)err;
  return OXL_OK;
}

static oxl_status serve_some(const oxl_model *model, oxl_host **host, oxl_event **gate) {
  oxl_hooks hooks = {NULL, NULL, leave_alone, leave_alone};
  float y[3];
  OXL_TRY(oxl_host_create(&(oxl_host_options){2, 2, .hooks = &hooks, .hook_count = 1}, host,
                          &test_error));
  OXL_TRY(oxl_host_add_model(*host, "affine", model, NULL, &test_error));
  OXL_TRY(oxl_event_create(gate, &test_error));
  OXL_TRY(oxl_host_submit(*host, AFFINE(.after = *gate), NULL, &test_error));
  for (size_t i = 0; i < 2; i++) {
    oxl_event *event;
    OXL_TRY(oxl_host_submit(
        *host,
        AFFINE(&(oxl_output_buffer){"y", y, sizeof y}, i, .device = (int)i + 1, .traced = true),
        &event, &test_error));
    oxl_event_wait(event, OXL_FOREVER);
    if (oxl_event_status(event, &test_error) != OXL_OK) return finish(event);
    assert_output(event, affine_of_three);
  }
  return oxl_host_remove_model(*host, "affine", true, &test_error);
}

OXL_TEST(failing_each_allocation_leaks_nothing) {
  oxl_model *model = model_of(AFFINE_MODEL);
  for (long i = 0, count = 1; i < 2 * count + 2; i++) {
    long live = heap.live;
    oxl_host *host = NULL;
    oxl_event *gate = NULL;
    heap.requests = 0;
    heap.first_failure = i / 2;
    heap.last_failure = i > 1 && i % 2 ? LONG_MAX : i / 2;
    oxl_status status = serve_some(model, &host, &gate);
    oxl_host_free(host);
    oxl_event_release(gate);
    heap.last_failure = 0;
    if (i < 2) count = heap.requests;
    if (i < 2 || status != OXL_NO_MEMORY) assert_ok(status);
    if (i == 2) assert_int_equal(status, OXL_NO_MEMORY);
    if (i) assert_int_equal(heap.live, live);
  }
  oxl_model_free(model);
}

int main(void) {
  use_counting_heap();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(results_outlive_their_model_and_host),
      cmocka_unit_test(outputs_go_to_the_callers_buffers),
      cmocka_unit_test(faults_are_told_with_their_cause),
      cmocka_unit_test(a_wait_times_out_and_other_devices_go_on),
      cmocka_unit_test(the_highest_priority_and_then_the_oldest_goes_first),
      cmocka_unit_test(a_full_queue_refuses_or_makes_the_caller_wait),
      cmocka_unit_test(removing_cancels_only_that_model),
      cmocka_unit_test(requests_follow_events),
      cmocka_unit_test(a_request_cannot_wait_for_itself),
      cmocka_unit_test(a_trace_has_the_wait_the_run_and_its_steps),
#ifdef __linux__
      cmocka_unit_test(devices_split_the_cores),
#endif
      cmocka_unit_test(hooks_come_in_order_and_change_only_copies),
      cmocka_unit_test(devices_share_the_packed_weights),
      cmocka_unit_test(failing_each_allocation_leaks_nothing)};
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
