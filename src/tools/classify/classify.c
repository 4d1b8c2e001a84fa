/* The work of each device, and what they share; see classifier.h. */
#include "base/clock.h"
#include "base/cpu.h"
#include "formats/class_names.h"
#include "tools/classify/classifier.h"
#include "tools/profile/profile.h"

enum {
  USUAL_TOP = 5,
  PICTURES_AT_ONCE = 64 /* With large batches there are fewer devices, each with more threads. */
};

typedef struct classifier classifier;

/* What a device keeps from one mini-batch to the next. */
typedef struct {
  classifier *all;
  oxl_device *device;
  oxl_read_options options;
  oxl_data_set inputs;   /* The pictures come first. All but they are borrowed. */
  int64_t room;          /* For how many pictures. */
  oxl_verdict **waiting; /* Of those that the input holds. */
  const char **files;    /* Likewise. */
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
  oxl_replicas *replicas;
  int64_t classes;   /* As the rehearsal found. */
  int64_t *expected; /* For each picture. */
  bool has_run;      /* The model has worked on one picture. */
  lane *lanes;
  oxl_arena arena;
  double start; /* 0 until the rehearsal is over. */
  oxl_error *err;
};

/* One call of fprintf is whole, whichever threads write beside it. */
static void trace_span(lane *l, const char *name, const oxl_batch *batch, double start,
                       double end) {
  classifier *c = l->all;
  if (!c->options.trace || c->start == 0) return;
  fprintf(c->options.trace,
          ",\n{\"name\":\"%s\",\"cat\":\"classify\",\"ph\":\"X\",\"pid\":2,\"tid\":%td,\"ts\":%.3f,"
          "\"dur\":%.3f,\"args\":{\"first\":%zu,\"pictures\":%zu}}",
          name, l - c->lanes + 1, 1e6 * (start - c->start), 1e6 * (end - start), batch->first,
          batch->count);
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
    if (room == 1 || room != l->room || !has_same_shape(all, one) ||
        !oxl_tensor_is_sole_owner(all)) {
      oxl_tensor_release(all);
      OXL_TRY(room == 1 ? oxl_tensor_keep(all, one, &l->err)
                        : oxl_tensor_create(all, one->dtype, &shape, &l->err));
    }
    all->shape = shape;
    l->room = room;
  }
  size_t size = oxl_tensor_bytes(one);
  if (l->room > 1) memcpy((char *)all->data + l->waiting_count * size, one->data, size);
  l->files[l->waiting_count] = verdict->image->path;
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
  oxl_mini_batch run = {.first = (size_t)(l->waiting[0]->image - c->images->items),
                        .count = c->start == 0 ? 0 : l->waiting_count,
                        .files = l->files,
                        .inputs = l->inputs.items,
                        .input_count = l->inputs.count};
  oxl_data_set passing = {0};
  oxl_data_set *outputs =
      c->options.devices.every_device ? oxl_device_outputs(l->device) : &passing;
  size_t scores = outputs->count + c->ends.output;
  double seconds = 0;
  oxl_status status = oxl_replicas_run(c->replicas, l->device, run, outputs, &seconds, &l->err);
  double end = oxl_now();
  if (status == OXL_OK) {
    status = oxl_rank_scores(&c->options, &c->ends, &outputs->items[scores], rows, l->waiting,
                             l->waiting_count, batch, &l->err);
  } else {
    oxl_error_prefix(&l->err, "cannot run '%s'%s", l->waiting[0]->image->path,
                     l->waiting_count > 1 ? " and the rest of its batch" : "");
  }
  oxl_data_set_free(&passing);
  /* Where the model takes any size, one that it then refuses is the picture's fault. */
  if (status == OXL_BAD_SHAPE && c->has_run) {
    const char *problem = oxl_arena_text(&batch->arena, l->err.message);
    for (size_t i = 0; problem && i < l->waiting_count; i++) l->waiting[i]->problem = problem;
    if (problem) status = OXL_OK;
  }
  l->waiting_count = 0;
  l->runs++;
  l->run_seconds += seconds;
  trace_span(l, "run", batch, end - seconds, end);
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
    verdict->problem = oxl_arena_text(&batch->arena, l->err.message);
    status = verdict->problem ? OXL_OK : oxl_no_memory(&l->err);
  }
  oxl_tensor_release(&one);
  return status;
}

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

/* ---- All mini-batches ---- */

static lane *lane_of(const classifier *c, oxl_device *device) {
  lane *l = &c->lanes[oxl_device_number(device) - 1];
  l->device = device;
  l->waiting_count = 0;
  return l;
}

static oxl_status run_job(void *context, const oxl_series_job *job, oxl_device *device,
                          oxl_error *err) {
  const classifier *c = context;
  lane *l = lane_of(c, device);
  oxl_batch *batch = job->state;
  batch->first = job->index * (size_t)c->options.batch;
  batch->count = (size_t)oxl_min(c->options.batch, (int64_t)(c->images->count - batch->first));
  oxl_status status = classify_batch(l, batch);
  if (status != OXL_OK) *err = l->err;
  return status;
}

static void clear_batch(void *batch) { oxl_arena_free(&((oxl_batch *)batch)->arena); }

static void note_difference(classifier *c, const oxl_batch *batch, const char *difference) {
  oxl_error said;
  oxl_error_set(&said, "'%s'%s: %s", batch->verdicts->image->path,
                batch->count > 1 ? " or another of its batch" : "", difference);
  c->totals->differing++;
  if (c->options.differ) c->options.differ(c->options.context, said.message);
}

static oxl_status report(void *context, const oxl_series_job *job, oxl_error *err) {
  classifier *c = context;
  const oxl_batch *batch = job->state;
  oxl_classify_totals *totals = c->totals;
  totals->compared += c->options.devices.every_device;
  if (job->difference) note_difference(c, batch, job->difference);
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
    OXL_TRY(c->options.report(c->options.context, v, err));
  }
  return OXL_OK;
}

/* ---- Beginning and ending ---- */

static void warn(const classifier *c, const char *warning) {
  if (warning && c->options.warn) c->options.warn(c->options.context, warning);
}

static oxl_status open_lane(classifier *c, lane *l) {
  const oxl_data_set *more = c->options.more_inputs;
  size_t count = more ? more->count : 0;
  *l = (lane){c, .inputs = {OXL_NEW(&c->arena, oxl_named_datum, count + 1)},
              .waiting = OXL_NEW(&c->arena, oxl_verdict *, (size_t)c->options.batch),
              .files = OXL_NEW(&c->arena, const char *, (size_t)c->options.batch)};
  if (!l->inputs.items || !l->waiting || !l->files) return oxl_no_memory(c->err);
  if (c->options.reader.options) l->options = *c->options.reader.options;
  l->inputs.items[l->inputs.count++] = (oxl_named_datum){c->ends.input->name, {OXL_TENSOR}};
  for (size_t i = 0; i < count; i++) l->inputs.items[l->inputs.count++] = more->items[i];
  return OXL_OK;
}

/* Unless devices are asked for, there is one for each thread, as far as there is work for them. */
static void share_threads(classifier *c) {
  oxl_backend_options *backend = &c->options.backend;
  int64_t batch = c->options.batch,
          threads = backend->threads ? backend->threads : oxl_core_count();
  int64_t devices = oxl_min(oxl_min(threads, oxl_max(2, PICTURES_AT_ONCE / batch)),
                            ((int64_t)c->images->count + batch - 1) / batch);
  if (c->options.devices.devices || devices < 2) return;
  c->options.devices.devices = (int)devices;
  c->options.devices.are_informal = true;
  if (!oxl_is_foreign(backend)) backend->threads = (int)(threads / devices);
}

static oxl_status open_lanes(classifier *c) {
  const oxl_classify_options *options = &c->options;
  share_threads(c);
  int64_t devices = oxl_max(options->devices.devices, 1);
  c->lanes = OXL_NEW(&c->arena, lane, (size_t)devices);
  if (!c->lanes) return oxl_no_memory(c->err);
  while (c->totals->devices < devices) OXL_TRY(open_lane(c, &c->lanes[c->totals->devices++]));

  const oxl_data_set *inputs = &c->lanes->inputs;
  const char **names = oxl_data_set_names(inputs, &c->arena);
  if (!names) return oxl_no_memory(c->err);
  oxl_prepare_options prepare = {.given_inputs = names, .given_input_count = inputs->count};
  OXL_TRY(oxl_replicas_open(&options->devices, &options->backend, options->reader.model, &prepare,
                            &c->replicas, c->err));
  c->totals->devices = oxl_replicas_count(c->replicas);
  snprintf(c->totals->backend.text, sizeof c->totals->backend.text, "%s",
           oxl_backend_title(oxl_replicas_backend(c->replicas)));
  warn(c, oxl_prepared_warning(oxl_replicas_prepared(c->replicas)));
  return OXL_OK;
}

/* The first picture that can be read goes ahead alone. It shows a fault in the options before any
 * result is out, tells how many classes there are, and packs the weights. No hook sees it. */
static oxl_status rehearse(void *context, oxl_device *device, oxl_error *err) {
  classifier *c = context;
  lane *l = lane_of(c, device);
  oxl_batch batch = {0};
  oxl_text notes = {0};
  oxl_status status = OXL_OK;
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
  c->has_run = l->runs;
  c->classes = batch.classes;
  l->runs = 0;
  l->read_seconds = l->run_seconds = 0;
  oxl_text_free(&notes);
  oxl_arena_free(&batch.arena);
  if (status != OXL_OK) *err = l->err;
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
  while (l + 1 < c->lanes + c->totals->devices && !pictures_of(l)->dtype) l++;
  if (!pictures_of(l)->dtype) return OXL_OK;
  oxl_profile profile = {0};
  oxl_status status =
      oxl_profile_model(oxl_replicas_backend(c->replicas), c->options.reader.model, &l->inputs,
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
  OXL_TRY(oxl_find_ends(options, &c->ends, c->err));
  int64_t unit = oxl_max(c->ends.fixed_rows, 1); /* A mini-batch is whole runs. */
  options->batch =
      oxl_max(1, (oxl_min(options->batch, (int64_t)c->images->count) + unit - 1) / unit) * unit;
  if (!options->top) options->top = USUAL_TOP;
  OXL_TRY(open_lanes(c));
  OXL_TRY(oxl_replicas_call(c->replicas, 1, rehearse, c, c->err));
  int64_t classes = c->classes;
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
  size_t batches = (size_t)oxl_ceil_div((int64_t)c->images->count, options->batch);
  oxl_series series = {batches, sizeof(oxl_batch), run_job, report, clear_batch, c};
  OXL_TRY(oxl_replicas_serve(c->replicas, &series, c->err));
  for (const lane *l = c->lanes; l < c->lanes + totals->devices; l++) {
    totals->read_seconds += l->read_seconds;
    totals->run_seconds += l->run_seconds;
    totals->runs += l->runs;
  }
  totals->seconds = oxl_now() - c->start;
  if (!options->trace) return OXL_OK;
  OXL_TRY(trace_operators(c));
  fputs("\n]}\n", options->trace);
  return OXL_OK;
}

oxl_status oxl_classify(const oxl_images *images, const oxl_classify_options *options,
                        oxl_classify_totals *totals, oxl_error *err) {
  json_t *own_labels = options->labels ? NULL : oxl_class_names_of(options->reader.model);
  *totals = (oxl_classify_totals){0};
  classifier c = {images, *options, totals, .labels = {own_labels ? own_labels : options->labels},
                  .err = err};
  oxl_status status = classify(&c);
  if (status == OXL_STOPPED && options->backend.should_stop)
    oxl_error_set(err, "classifying was stopped");
  oxl_replicas_close(c.replicas);
  for (int64_t i = 0; i < totals->devices; i++)
    if (c.lanes[i].inputs.count) oxl_tensor_release(pictures_of(&c.lanes[i]));
  oxl_labels_free(&c.labels);
  json_decref(own_labels);
  oxl_arena_free(&c.arena);
  return status;
}
