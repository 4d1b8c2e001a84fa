/* The lanes, and what they share; see classifier.h. */
#include "base/clock.h"
#include "base/cpu.h"
#include "formats/class_names.h"
#include "tools/classify/classifier.h"
#include "tools/profile/profile.h"

enum {
  USUAL_TOP = 5,
  BATCHES_PER_LANE = 4, /* How far lanes may get ahead of the slowest. */
  PICTURES_AT_ONCE = 64 /* With large batches there are fewer lanes, each with more threads. */
};

typedef struct classifier classifier;

typedef struct {
  classifier *all;
  pthread_t thread;
  oxl_session *session; /* NULL where lanes take turns on the back end. */
  oxl_read_options options;
  oxl_data_set inputs;   /* The pictures come first. All but they are borrowed. */
  int64_t room;          /* For how many pictures. */
  oxl_verdict **waiting; /* Of those that the input holds. */
  size_t waiting_count;
  double read_seconds, run_seconds;
  int64_t runs;
  oxl_error err;
} lane;

struct classifier {
  const oxl_images *images;
  oxl_classify_options options;
  oxl_classify_totals *totals;
  oxl_ends ends;
  oxl_labels labels;
  oxl_backend *backend;
  oxl_prepared *prepared;
  pthread_mutex_t backend_turn;
  int64_t *expected; /* For each picture. */
  bool has_run;      /* The model has worked on one picture. */
  lane *lanes;
  oxl_arena arena;
  double start;

  pthread_mutex_t turn; /* For all that follows, the totals, the trace and the callbacks. */
  pthread_cond_t reported;
  oxl_batch *ring;
  size_t ring_size, taken_count, reported_count;
  oxl_status status;
  oxl_error *err;
};

static void trace_span(lane *l, const char *name, const oxl_batch *batch, double start,
                       double end) {
  classifier *c = l->all;
  if (!c->options.trace) return;
  pthread_mutex_lock(&c->turn);
  fprintf(c->options.trace,
          ",\n{\"name\":\"%s\",\"cat\":\"classify\",\"ph\":\"X\",\"pid\":2,\"tid\":%td,\"ts\":%.3f,"
          "\"dur\":%.3f,\"args\":{\"first\":%zu,\"pictures\":%zu}}",
          name, l - c->lanes + 1, 1e6 * (start - c->start), 1e6 * (end - start), batch->first,
          batch->count);
  pthread_mutex_unlock(&c->turn);
}

/* ---- One mini-batch ---- */

static oxl_tensor *pictures_of(const lane *l) { return &l->inputs.items->datum.tensor; }

/* Whether it can go in one run with those that are waiting. */
static bool has_same_shape(const oxl_tensor *all, const oxl_tensor *one) {
  oxl_shape shape = all->shape;
  shape.dims[0] = one->shape.dims[0];
  return all->dtype == one->dtype && oxl_shape_equal(&shape, &one->shape);
}

static oxl_status put_picture(lane *l, const oxl_tensor *one, oxl_verdict *verdict) {
  const classifier *c = l->all;
  oxl_tensor *all = pictures_of(l);
  if (!l->waiting_count) {
    bool stacks = one->shape.rank > 1 && one->shape.dims[0] == 1;
    int64_t room = !stacks ? 1 : c->ends.fixed_rows ? c->ends.fixed_rows : c->options.batch;
    oxl_shape shape = one->shape;
    if (stacks) shape.dims[0] = room;
    if (room == 1 || room != l->room || !has_same_shape(all, one)) {
      oxl_tensor_release(all);
      OXL_TRY(room == 1 ? oxl_tensor_keep(all, one, &l->err)
                        : oxl_tensor_create(all, one->dtype, &shape, &l->err));
    }
    all->shape = shape;
    l->room = room;
  }
  size_t size = oxl_tensor_bytes(one);
  if (l->room > 1) memcpy((char *)all->data + l->waiting_count * size, one->data, size);
  l->waiting[l->waiting_count++] = verdict;
  return OXL_OK;
}

/* A fixed batch is filled up with copies of the first picture. Gives the number of rows. */
static int64_t close_input(lane *l) {
  oxl_tensor *all = pictures_of(l);
  if (l->room == 1) return 1;
  if (!l->all->ends.fixed_rows) return all->shape.dims[0] = (int64_t)l->waiting_count;
  size_t size = oxl_tensor_bytes(all) / (size_t)l->room;
  for (size_t row = l->waiting_count; row < (size_t)l->room; row++)
    memcpy((char *)all->data + row * size, all->data, size);
  return l->room;
}

static oxl_status run_waiting(lane *l, oxl_batch *batch) {
  classifier *c = l->all;
  if (!l->waiting_count) return OXL_OK;
  int64_t rows = close_input(l);
  if (!l->session) pthread_mutex_lock(&c->backend_turn);
  double start = oxl_now();
  oxl_status status =
      l->session ? oxl_session_run(l->session, l->inputs.items, l->inputs.count, &l->err)
                 : oxl_prepared_run(c->prepared, l->inputs.items, l->inputs.count, &l->err);
  double end = oxl_now();
  if (status == OXL_OK) {
    size_t count;
    const oxl_named_datum *outputs = l->session ? oxl_session_outputs(l->session, &count)
                                                : oxl_prepared_outputs(c->prepared, &count);
    status = oxl_rank_scores(&c->options, &c->ends, &outputs[c->ends.output], rows, l->waiting,
                             l->waiting_count, batch, &l->err);
  } else {
    oxl_error_prefix(&l->err, "cannot run '%s'%s", l->waiting[0]->image->path,
                     l->waiting_count > 1 ? " and the rest of its batch" : "");
  }
  if (!l->session) pthread_mutex_unlock(&c->backend_turn);
  /* Where the model takes any size, one that it then refuses is the picture's fault. */
  if (status == OXL_BAD_SHAPE && c->has_run) {
    const char *problem = oxl_arena_string(&batch->arena, l->err.message, strlen(l->err.message));
    for (size_t i = 0; problem && i < l->waiting_count; i++) l->waiting[i]->problem = problem;
    if (problem) status = OXL_OK;
  }
  l->waiting_count = 0;
  l->runs++;
  l->run_seconds += end - start;
  trace_span(l, "run", batch, start, end);
  return status;
}

static oxl_status take_picture(lane *l, oxl_batch *batch, oxl_verdict *verdict, oxl_text *notes) {
  classifier *c = l->all;
  oxl_reading reading = {.model = c->options.reader.model, .options = &l->options, .notes = notes};
  oxl_tensor one = {0};
  double start = oxl_now();
  oxl_status status = oxl_read_image(&c->ends, &reading, verdict->image->path, &one, &l->err);
  double end = oxl_now();
  l->read_seconds += end - start;
  trace_span(l, "read", batch, start, end);
  if (status == OXL_OK) {
    if (l->waiting_count && !has_same_shape(pictures_of(l), &one)) status = run_waiting(l, batch);
    if (status == OXL_OK) status = put_picture(l, &one, verdict);
    if (status == OXL_OK && l->waiting_count == (size_t)l->room) status = run_waiting(l, batch);
  } else if (status != OXL_BAD_USAGE) {
    verdict->problem = oxl_arena_string(&batch->arena, l->err.message, strlen(l->err.message));
    status = verdict->problem ? OXL_OK : oxl_no_memory(&l->err);
  }
  oxl_tensor_release(&one);
  return status;
}

/* A hook before or after each mini-batch belongs at the two ends of this. */
static oxl_status classify_batch(lane *l, oxl_batch *batch) {
  const classifier *c = l->all;
  batch->verdicts = OXL_NEW(&batch->arena, oxl_verdict, batch->count);
  if (!batch->verdicts) return oxl_no_memory(&l->err);
  for (size_t i = 0; i < batch->count; i++) {
    size_t index = batch->first + i;
    batch->verdicts[i] = (oxl_verdict){&c->images->items[index], .expected = {c->expected[index]}};
    OXL_TRY(take_picture(l, batch, &batch->verdicts[i], NULL));
  }
  return run_waiting(l, batch);
}

/* ---- Taking turns ---- */

static oxl_status report(classifier *c, const oxl_batch *batch) {
  oxl_classify_totals *totals = c->totals;
  for (oxl_verdict *v = batch->verdicts; v < batch->verdicts + batch->count; v++) {
    for (size_t k = 0; k < v->count; k++)
      ((oxl_class *)v->best)[k].label = oxl_label_of(&c->labels, v->best[k].number);
    ++*(v->problem ? &totals->failed : &totals->classified);
    if (v->expected_rank) {
      v->expected.label = oxl_label_of(&c->labels, v->expected.number);
      totals->expected++;
      totals->right_first += v->expected_rank == 1;
      totals->right_in_top += v->expected_rank <= c->options.top;
    }
    OXL_TRY(c->options.report(c->options.context, v, c->err));
  }
  return OXL_OK;
}

/* With the turn held. NULL when there is no more to do. */
static oxl_batch *take_batch(classifier *c) {
  while (c->status == OXL_OK && c->taken_count == c->reported_count + c->ring_size)
    pthread_cond_wait(&c->reported, &c->turn);
  size_t first = c->taken_count * (size_t)c->options.batch;
  if (c->status != OXL_OK || first >= c->images->count) return NULL;
  const oxl_backend_options *backend = &c->options.backend;
  if (backend->should_stop && backend->should_stop(backend->stop_context)) {
    c->status = oxl_fail(c->err, OXL_STOPPED, "classifying was stopped");
    pthread_cond_broadcast(&c->reported);
    return NULL;
  }
  oxl_batch *batch = &c->ring[c->taken_count++ % c->ring_size];
  oxl_arena_rewind(&batch->arena, (oxl_arena_mark){0});
  batch->first = first;
  batch->count = (size_t)oxl_min(c->options.batch, (int64_t)(c->images->count - first));
  return batch;
}

static void *drive(void *context) {
  lane *l = context;
  classifier *c = l->all;
  pthread_mutex_lock(&c->turn);
  for (oxl_batch *batch; (batch = take_batch(c));) {
    pthread_mutex_unlock(&c->turn);
    oxl_status status = classify_batch(l, batch);
    pthread_mutex_lock(&c->turn);
    if (c->status == OXL_OK && status != OXL_OK) c->status = status, *c->err = l->err;
    batch->is_done = true;
    while (c->status == OXL_OK && (batch = &c->ring[c->reported_count % c->ring_size])->is_done) {
      c->status = report(c, batch);
      batch->is_done = false;
      c->reported_count++;
    }
    pthread_cond_broadcast(&c->reported);
  }
  pthread_mutex_unlock(&c->turn);
  return NULL;
}

/* ---- Beginning and ending ---- */

static void warn(const classifier *c, const char *warning) {
  if (warning && c->options.warn) c->options.warn(c->options.context, warning);
}

static oxl_status open_lane(classifier *c, lane *l) {
  const oxl_data_set *more = c->options.more_inputs;
  size_t count = more ? more->count : 0;
  *l = (lane){c, .inputs = {OXL_NEW(&c->arena, oxl_named_datum, count + 1)},
              .waiting = OXL_NEW(&c->arena, oxl_verdict *, (size_t)c->options.batch)};
  if (!l->inputs.items || !l->waiting) return oxl_no_memory(c->err);
  if (c->options.reader.options) l->options = *c->options.reader.options;
  l->inputs.items[l->inputs.count++] = (oxl_named_datum){c->ends.input->name, {OXL_TENSOR}};
  for (size_t i = 0; i < count; i++) l->inputs.items[l->inputs.count++] = more->items[i];
  return OXL_OK;
}

/* The native lanes share one program, and so its packed weights. */
static oxl_status open_lanes(classifier *c) {
  oxl_backend_options choice = c->options.backend;
  int64_t batch = c->options.batch, threads = choice.threads ? choice.threads : oxl_core_count();
  int64_t lanes = oxl_min(oxl_min(threads, oxl_max(2, PICTURES_AT_ONCE / batch)),
                          ((int64_t)c->images->count + batch - 1) / batch);
  bool is_native = !choice.name || !strcmp(choice.name, "native");
  if (is_native) choice.threads = (int)(threads / oxl_max(lanes, 1));
  c->ring_size = (size_t)(BATCHES_PER_LANE * lanes);
  c->ring = OXL_NEW(&c->arena, oxl_batch, c->ring_size + 1);
  c->lanes = OXL_NEW(&c->arena, lane, (size_t)lanes + 1);
  if (!c->ring || !c->lanes) return oxl_no_memory(c->err);
  while (c->totals->lanes < oxl_max(lanes, 1)) OXL_TRY(open_lane(c, &c->lanes[c->totals->lanes++]));

  const oxl_data_set *inputs = &c->lanes->inputs;
  const char **names = OXL_NEW(&c->arena, const char *, inputs->count);
  if (!names) return oxl_no_memory(c->err);
  for (size_t i = 0; i < inputs->count; i++) names[i] = inputs->items[i].name;
  oxl_prepare_options prepare = {.given_inputs = names, .given_input_count = inputs->count};
  OXL_TRY(oxl_backend_open(&choice, &c->backend, c->err));
  snprintf(c->totals->backend.text, sizeof c->totals->backend.text, "%s",
           oxl_backend_title(c->backend));
  OXL_TRY(oxl_backend_prepare(c->backend, c->options.reader.model, &prepare, &c->prepared, c->err));
  warn(c, oxl_prepared_warning(c->prepared));
  oxl_program *program = oxl_prepared_program(c->prepared);
  for (int64_t i = 1; program && i < lanes; i++)
    OXL_TRY(oxl_session_create(program, &c->lanes[i].session, c->err));
  return OXL_OK;
}

/* The first picture that can be read goes ahead alone. It shows a fault in the options before any
 * result is out, tells how many classes there are, and packs the weights. */
static oxl_status rehearse(classifier *c, int64_t *classes) {
  lane *l = c->lanes;
  oxl_batch batch = {0};
  oxl_text notes = {0};
  oxl_status status = OXL_OK;
  FILE *trace = c->options.trace;
  c->options.trace = NULL;
  for (size_t i = 0; status == OXL_OK && !l->runs && i < c->images->count; i++) {
    oxl_verdict verdict = {&c->images->items[i], .expected = {OXL_NO_CLASS}};
    oxl_text_free(&notes);
    oxl_arena_rewind(&batch.arena, (oxl_arena_mark){0});
    status = take_picture(l, &batch, &verdict, &notes);
    if (status == OXL_OK) status = run_waiting(l, &batch);
    const oxl_input_reader *reader = &c->options.reader;
    if (status == OXL_OK && l->runs && notes.size)
      status = oxl_options_check_used(&l->options, &l->err);
    if (status == OXL_OK && l->runs && notes.size && reader->note)
      reader->note(reader->context, verdict.image->path, oxl_text_string(&notes));
  }
  c->options.trace = trace;
  c->has_run = l->runs;
  *classes = batch.classes;
  l->runs = 0;
  l->read_seconds = l->run_seconds = 0;
  oxl_text_free(&notes);
  oxl_arena_free(&batch.arena);
  if (status != OXL_OK) *c->err = l->err;
  return status;
}

static oxl_status settle_expected(classifier *c) {
  c->expected = OXL_NEW(&c->arena, int64_t, c->images->count + 1);
  if (!c->expected) return oxl_no_memory(c->err);
  for (size_t i = 0; i < c->images->count; i++) {
    const oxl_image *image = &c->images->items[i];
    c->expected[i] = OXL_NO_CLASS;
    oxl_status status = image->expected
                            ? oxl_class_called(&c->labels, image->expected, &c->expected[i], c->err)
                            : OXL_OK;
    if (status != OXL_OK) return oxl_context(c->err, status, "the class of '%s'", image->path);
  }
  return OXL_OK;
}

/* The last run of a lane once more, to see it operator by operator. */
static oxl_status trace_operators(classifier *c) {
  const lane *l = c->lanes;
  while (l + 1 < c->lanes + c->totals->lanes && !pictures_of(l)->dtype) l++;
  if (!pictures_of(l)->dtype) return OXL_OK;
  oxl_profile profile = {0};
  oxl_status status = oxl_profile_model(c->backend, c->options.reader.model, &l->inputs,
                                        &(oxl_profile_options){.runs = 1}, &profile, c->err);
  if (status == OXL_OK) fputs(",\n", c->options.trace);
  if (status == OXL_OK) status = oxl_profile_write_events(c->options.trace, &profile, c->err);
  oxl_profile_free(&profile);
  if (status == OXL_OK || status == OXL_NO_MEMORY) return status;
  oxl_error_prefix(c->err, "the trace has no operators");
  warn(c, c->err->message);
  return OXL_OK;
}

static oxl_status classify(classifier *c) {
  oxl_classify_options *options = &c->options;
  oxl_classify_totals *totals = c->totals;
  double began = oxl_now();
  int64_t classes;
  OXL_TRY(oxl_find_ends(options, &c->ends, c->err));
  int64_t unit = oxl_max(c->ends.fixed_rows, 1); /* A mini-batch is whole runs. */
  options->batch =
      oxl_max(1, (oxl_min(options->batch, (int64_t)c->images->count) + unit - 1) / unit) * unit;
  if (!options->top) options->top = USUAL_TOP;
  OXL_TRY(open_lanes(c));
  OXL_TRY(rehearse(c, &classes));
  OXL_TRY(oxl_labels_fit(&c->labels, options, classes, c->err));
  OXL_TRY(settle_expected(c));
  totals->batch = options->batch;
  totals->top = options->top = classes ? oxl_min(options->top, classes) : 1;
  if (options->trace)
    fputs(
        "{\"traceEvents\":[\n{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":2,\"tid\":1,\"ts\":0,"
        "\"args\":{\"name\":\"classify\"}}",
        options->trace);
  c->start = oxl_now();
  totals->prepare_seconds = c->start - began;
  int64_t started = 1; /* Without more threads, those that there are do it all. */
  while (started < totals->lanes &&
         !pthread_create(&c->lanes[started].thread, NULL, drive, &c->lanes[started]))
    started++;
  drive(c->lanes);
  for (lane *l = c->lanes; l < c->lanes + started; l++) {
    if (l > c->lanes) pthread_join(l->thread, NULL);
    totals->read_seconds += l->read_seconds;
    totals->run_seconds += l->run_seconds;
    totals->runs += l->runs;
  }
  totals->seconds = oxl_now() - c->start;
  if (c->status != OXL_OK || !options->trace) return c->status;
  OXL_TRY(trace_operators(c));
  fputs("\n]}\n", options->trace);
  return OXL_OK;
}

oxl_status oxl_classify(const oxl_images *images, const oxl_classify_options *options,
                        oxl_classify_totals *totals, oxl_error *err) {
  json_t *own_labels = options->labels ? NULL : oxl_class_names_of(options->reader.model);
  *totals = (oxl_classify_totals){0};
  classifier c = {images,
                  *options,
                  totals,
                  .labels = {own_labels ? own_labels : options->labels},
                  .backend_turn = PTHREAD_MUTEX_INITIALIZER,
                  .turn = PTHREAD_MUTEX_INITIALIZER,
                  .reported = PTHREAD_COND_INITIALIZER,
                  .err = err};
  oxl_status status = classify(&c);
  for (int64_t i = 0; i < totals->lanes; i++) {
    if (c.lanes[i].inputs.count) oxl_tensor_release(pictures_of(&c.lanes[i]));
    oxl_session_free(c.lanes[i].session);
  }
  for (size_t i = 0; c.ring && i < c.ring_size; i++) oxl_arena_free(&c.ring[i].arena);
  oxl_prepared_free(c.prepared);
  oxl_backend_close(c.backend);
  oxl_labels_free(&c.labels);
  json_decref(own_labels);
  oxl_arena_free(&c.arena);
  return status;
}
