/* Threads that run, time out, cancel and release at once. Every result is checked, and
 * `make test-threads` runs this under ThreadSanitizer. Each thread does a fixed number of seeded
 * rounds; `test_stress N` does N times as many. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "hosted_models.h"
#include "model_text.h"
#include "onnxifi_calls.h"
#include "onnxlab/onnxlab.h"
#include "testing.h"
#include "tools/classify/classify.h"

enum { THREADS = 4, MOST = 16 };
static int scale = 1;

/* cmocka's own checks are only for the main thread. */
#define require(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

static void give_up(const char *condition, int line) {
  fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, line, condition);
  abort();
}

static bool one_in(oxl_random *random, int count) {
  return !oxl_random_between(random, 0, count - 1);
}

typedef struct {
  void (*round)(void *shared, oxl_random *random);
  void *shared;
  int rounds;
  oxl_random random;
  pthread_t thread;
} player;

static void *play(void *context) {
  player *p = context;
  for (int i = 0; i < p->rounds * scale; i++) p->round(p->shared, &p->random);
  return NULL;
}

static void play_together(void (*round)(void *, oxl_random *), void *shared, int rounds) {
  player players[THREADS];
  for (int i = 0; i < THREADS; i++) {
    players[i] = (player){round, shared, rounds, {(uint64_t)i + 1}};
    assert_int_equal(pthread_create(&players[i].thread, NULL, play, &players[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(players[i].thread, NULL);
}

/* ---- The host ---- */

typedef struct {
  oxl_host *host;
  oxl_model *affine;
  atomic_long submitted, ended, succeeded;
  long hooked;                 /* The hooks take turns, so this needs no lock. */
  _Atomic(oxl_event *) passed; /* From one thread to another, which cancels and releases it. */
} hosting;

static oxl_status count_batch(void *context, oxl_mini_batch *batch, oxl_error *err) {
  (void)batch, (void)err;
  ((hosting *)context)->hooked++;
  return OXL_OK;
}

static void count_end(void *context, oxl_event *event) {
  hosting *h = context;
  h->succeeded += oxl_event_status(event, &(oxl_error){0}) == OXL_OK;
  h->ended++;
}

static void check_event(oxl_event *event, bool may_stop, float want) {
  size_t count;
  oxl_event_wait(event, OXL_FOREVER);
  oxl_status status = oxl_event_status(event, &(oxl_error){0});
  const oxl_named_datum *y = oxl_event_outputs(event, &count);
  require(status == OXL_OK ? *(float *)y->datum.tensor.data == want
                           : may_stop && status == OXL_STOPPED);
}

static void use_host(void *shared, oxl_random *random) {
  hosting *h = shared;
  oxl_error err;
  if (one_in(random, 8)) oxl_host_add_model(h->host, "guest", h->affine, NULL, &err);
  if (one_in(random, 8)) oxl_host_remove_model(h->host, "guest", one_in(random, 2), &err);
  static const char *const names[] = {"affine", "guest", "counting"};
  int64_t model = oxl_random_between(random, 0, 2), rounds = one_in(random, 3) ? INT64_MAX : 20;
  float x[MOST] = {(float)oxl_random_between(random, 0, 99)};
  oxl_named_datum inputs[] = {
      {"x", oxl_borrow(OXL_F32, 1, (int64_t[]){oxl_random_between(random, 1, MOST)}, x)},
      {"n", oxl_borrow(OXL_I64, 0, NULL, &rounds)}};
  oxl_host_request request = {names[model],
                              inputs,
                              model == 2 ? 2 : 1,
                              .priority = (int)oxl_random_between(random, -1, 1),
                              .device = (int)oxl_random_between(random, 0, 2),
                              .traced = one_in(random, 4) && rounds < INT64_MAX,
                              .waits_for_room = one_in(random, 2),
                              .done = count_end,
                              .context = h};
  if (one_in(random, 4)) require(oxl_event_create(&request.after, &err) == OXL_OK);
  oxl_event *event;
  oxl_status status = oxl_host_submit(h->host, &request, &event, &err);
  bool abandons = request.after && one_in(random, 2);
  if (request.after && !abandons) oxl_event_signal(request.after, &err);
  oxl_event_release(request.after);
  if (status != OXL_OK) {
    require(model == 1 || (status == OXL_OVER_LIMIT && !request.waits_for_room));
    return;
  }
  h->submitted++;
  oxl_event_wait(event, 1e-4 * (double)oxl_random_between(random, 0, 3));
  bool cancels = (model == 2 && rounds == INT64_MAX) || one_in(random, 4);
  if (cancels) oxl_event_cancel(event);
  check_event(event, cancels || abandons || model == 1, model == 2 ? *x + 20 : 2 * *x + 1);
  oxl_event_release(event);
}

/* Requests that own their inputs, and that the thread which made them does not wait for. */
static void pass_requests_on(void *shared, oxl_random *random) {
  hosting *h = shared;
  oxl_error err;
  oxl_named_datum x = {"x", {OXL_TENSOR}};
  require(oxl_tensor_create(&x.datum.tensor, OXL_F32, &OXL_SHAPE(1), &err) == OXL_OK);
  *(float *)x.datum.tensor.data = 4;
  oxl_event *before = atomic_exchange(&h->passed, NULL), *event;
  oxl_host_request request = {"affine",
                              &x,
                              1,
                              .after = one_in(random, 2) ? before : NULL,
                              .waits_for_room = true,
                              .done = count_end,
                              .context = h};
  require(oxl_host_submit(h->host, &request, &event, &err) == OXL_OK);
  h->submitted++;
  oxl_datum_release(&x.datum);
  oxl_event_release(atomic_exchange(&h->passed, event));
  if (before && one_in(random, 3)) oxl_event_cancel(before);
  if (before && one_in(random, 3)) check_event(before, true, 9);
  oxl_event_release(before);
}

OXL_TEST(the_host) {
  hosting h = {.affine = model_of(AFFINE_MODEL)};
  oxl_model *counting = model_of(COUNTING_MODEL);
  oxl_hooks hooks = {&h, .after_batch = count_batch};
  assert_ok(oxl_host_create(&(oxl_host_options){2, 1, 2, .hooks = &hooks, .hook_count = 1}, &h.host,
                            &test_error));
  assert_ok(oxl_host_add_model(h.host, "affine", h.affine, NULL, &test_error));
  assert_ok(oxl_host_add_model(h.host, "counting", counting, NULL, &test_error));
  oxl_model_free(counting);
  play_together(use_host, &h, 300);
  play_together(pass_requests_on, &h, 500);
  oxl_host_free(h.host);
  oxl_event_release(h.passed);
  oxl_model_free(h.affine);
  assert_int_equal(h.ended, h.submitted);
  assert_int_equal(h.hooked, h.succeeded);
  assert_in_range(h.succeeded, 1, h.submitted - 1);
}

/* ---- Many sessions on one program, beside a host whose devices have threads ---- */

enum { WIDTH = 256, MOST_ROWS = 24 };
#define LAYERS_MODEL                                                                              \
  "input x f32[N,256]; const w f32[256,256]; a = MatMul(x w); b = Relu(a); c = MatMul(b w); y = " \
  "Softmax(c); output y"

typedef struct {
  oxl_program *program;
  oxl_host *host;
  float x[MOST_ROWS][WIDTH], y[MOST_ROWS][WIDTH];
} sharing;

static bool stop_by_chance(void *random) { return one_in(random, 12); }

static void use_session(void *shared, oxl_random *random) {
  sharing *s = shared;
  oxl_error err;
  oxl_session *session;
  require(oxl_session_create(s->program, &session, &err) == OXL_OK);
  oxl_session_stop_when(session, stop_by_chance, random);
  for (int i = 0; i < 3; i++) {
    float y[MOST_ROWS][WIDTH];
    int64_t rows = one_in(random, 2) ? MOST_ROWS : oxl_random_between(random, 1, MOST_ROWS);
    oxl_named_datum x = {"x", oxl_borrow(OXL_F32, 2, (int64_t[]){rows, WIDTH}, s->x)};
    oxl_output_buffer buffer = {"y", y, sizeof y};
    oxl_event *event = NULL;
    oxl_status status =
        i ? oxl_session_run_into(session, &x, 1, &buffer, 1, &err)
          : oxl_host_submit(s->host, &(oxl_host_request){"layers", &x, 1, &buffer, 1}, &event,
                            &err);
    if (event && oxl_event_wait(event, OXL_FOREVER)) status = oxl_event_status(event, &err);
    oxl_event_release(event);
    require(status == OXL_OK || (i && status == OXL_STOPPED));
    for (int k = 0; status == OXL_OK && k < WIDTH; k++)
      require(fabsf(y[rows - 1][k] - s->y[rows - 1][k]) < 1e-4F);
  }
  oxl_session_free(session);
}

OXL_TEST(sessions_of_one_program) {
  static sharing s;
  oxl_model *model = model_of(LAYERS_MODEL);
  oxl_random random = {9};
  for (int i = 0; i < MOST_ROWS * WIDTH; i++)
    s.x[i / WIDTH][i % WIDTH] = 1e-3F * (float)(oxl_random_unit(&random) - 0.5);
  oxl_session *alone;
  oxl_named_datum x = {"x", oxl_borrow(OXL_F32, 2, (int64_t[]){MOST_ROWS, WIDTH}, s.x)};
  assert_ok(oxl_compile(model, &(oxl_compile_options){1}, &s.program, &test_error));
  assert_ok(oxl_session_create(s.program, &alone, &test_error));
  assert_ok(oxl_session_run_into(alone, &x, 1, &(oxl_output_buffer){"y", s.y, sizeof s.y}, 1,
                                 &test_error));
  oxl_session_free(alone);
  oxl_program_free(s.program);
  /* Compiled afresh, so that the threads race to pack its weights. */
  assert_ok(oxl_compile(model, &(oxl_compile_options){2}, &s.program, &test_error));
  assert_ok(oxl_host_create(&(oxl_host_options){2, 2}, &s.host, &test_error));
  assert_ok(oxl_host_add_model(s.host, "layers", model, NULL, &test_error));
  oxl_model_free(model);
  play_together(use_session, &s, 6);
  oxl_host_free(s.host);
  oxl_program_free(s.program);
}

/* ---- ONNXIFI ---- */

typedef struct {
  onnxBackendID id;
  onnxBackend backend;
  oxl_bytes model;
  _Atomic(onnxGraph) common; /* Any thread may release it while the others use it. */
} interfacing;

static void run_own_graph(const interfacing *s, oxl_random *random) {
  onnxBackend backend = s->backend;
  onnxGraph graph;
  onnxMemoryFenceV1 ready = fence_of(NULL), done = ready;
  float x = 0, y = 0;
  if (one_in(random, 2)) require(!onnxInitBackend(s->id, NULL, &backend));
  require(!init_graph(backend, s->model, 0, NULL, &graph) &&
          !onnxInitEvent(s->backend, &ready.event));
  require(!onnxSetGraphIO(graph, 1, &TENSOR("x", OXL_F32, &x, 1), 1, &TENSOR("y", OXL_F32, &y, 1)));
  require(!onnxRunGraph(graph, &ready, &done));
  bool signals = !one_in(random, 3);
  x = 5;
  require(!(signals && onnxSignalEvent(ready.event)) && !onnxReleaseEvent(ready.event));
  if (backend != s->backend) require(!onnxReleaseBackend(backend));
  require(!onnxReleaseGraph(graph) && y == (signals ? 11 : 0));
  require(finish_event(done.event) == (signals ? 0 : STATUS(INVALID_EVENT)));
}

static void use_onnxifi(void *shared, oxl_random *random) {
  interfacing *s = shared;
  if (one_in(random, 6)) run_own_graph(s, random);
  if (one_in(random, 12)) {
    onnxGraph fresh;
    require(!init_graph(s->backend, s->model, 0, NULL, &fresh));
    require(!onnxReleaseGraph(atomic_exchange(&s->common, fresh)));
  }
  float x[MOST] = {(float)oxl_random_between(random, 0, 99)}, y[MOST];
  uint64_t size = (uint64_t)oxl_random_between(random, 1, 3);
  onnxMemoryFenceV1 done = fence_of(NULL);
  onnxTraceEventList trace;
  onnxStatus status = onnxSetIOAndRunGraph(s->common, 1, &TENSOR("x", OXL_F32, x, size), 1,
                                           &TENSOR("y", OXL_F32, y, size), &done, &trace);
  if (status == STATUS(INVALID_GRAPH)) return;
  require(!status);
  for (onnxEventState state = 0; state != ONNXIFI_EVENT_STATE_SIGNALLED;)
    require(!onnxWaitEventFor(done.event, 1, &state, &status, NULL, NULL));
  require(!status && *y == 2 * *x + 1 && trace.numEvents == 2);
  require(!onnxReleaseEvent(done.event) && !onnxReleaseTraceEvents(&trace));
}

OXL_TEST(onnxifi) {
  interfacing s = {.model = model_bytes(AFFINE_MODEL)};
  onnxGraph first = NULL;
  assert_false(onnxGetBackendIDs(&s.id, &(size_t){1}) || onnxSetOption("glow_num_devices", "2") ||
               onnxInitBackend(s.id, NULL, &s.backend) ||
               init_graph(s.backend, s.model, 0, NULL, &first));
  s.common = first;
  play_together(use_onnxifi, &s, 200);
  assert_false(onnxReleaseGraph(s.common) || onnxReleaseBackend(s.backend));
}

/* ---- Classifying ---- */

typedef struct {
  size_t reported, fails_at;
  atomic_int patience; /* How often it may still be asked to go on. */
} classifying;

static oxl_status check_verdict(void *context, const oxl_verdict *verdict, oxl_error *err) {
  classifying *c = context;
  require(!verdict->problem &&
          verdict->best->number == (strstr(verdict->image->path, "seven") ? 7 : 3));
  return ++c->reported == c->fails_at ? oxl_fail(err, OXL_IO_ERROR, "the pipe is closed") : OXL_OK;
}

static bool lose_patience(void *context) { return --((classifying *)context)->patience < 0; }

static void classify_digits(void *model, oxl_random *random) {
  enum { PICTURES = 12 };
  oxl_images images = {0};
  oxl_error err;
  for (int i = 0; i < PICTURES; i++)
    require(oxl_images_add(&images,
                           i != 6 || !one_in(random, 4) ? "examples/digits/image.npy"
                                                        : "examples/digits/seven.jpg",
                           &err) == OXL_OK);
  classifying c = {0, one_in(random, 4) ? 5 : 0, one_in(random, 4) ? 20 : INT32_MAX};
  int devices = (int)oxl_random_between(random, 0, 3);
  oxl_classify_options options = {
      {model},
      .backend = {.threads = 2, .should_stop = lose_patience, .stop_context = &c},
      .devices = {devices, devices > 1 && one_in(random, 2)},
      .batch = oxl_random_between(random, 1, 3),
      .trace = one_in(random, 3) ? tmpfile() : NULL,
      .report = check_verdict,
      .context = &c};
  oxl_classify_totals totals;
  oxl_status status = oxl_classify(&images, &options, &totals, &err);
  require(status == OXL_OK        ? c.reported == PICTURES && !totals.differing
          : status == OXL_STOPPED ? c.patience < 0
                                  : c.reported == c.fails_at && c.reported);
  if (options.trace) fclose(options.trace);
  oxl_images_free(&images);
}

OXL_TEST(classifying_pictures) {
  oxl_model *model;
  assert_ok(oxl_load_model("examples/digits/model.onnx", NULL, &model, &test_error));
  play_together(classify_digits, model, 4);
  oxl_model_free(model);
}

int main(int argc, char **argv) {
  if (argc > 1) scale = (int)strtol(argv[1], NULL, 10);
  alarm(600 * (unsigned)scale); /* A deadlock fails, rather than hangs. */
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_host), cmocka_unit_test(sessions_of_one_program),
      cmocka_unit_test(onnxifi), cmocka_unit_test(classifying_pictures)};
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
