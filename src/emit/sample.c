/* The self-test's data. The plan is tried on it here too, since it may have bounds. */
#include <math.h>

#include "emit/build.h"
#include "emit/trial.h"

enum { PIECE_ALIGNMENT = 16, MOST_BYTES_TO_COPY = 16 << 20 };

typedef struct {
  const oxl_build *build;
  const oxl_bundle *bundle;
  const oxl_bundle_options *options;
  oxl_session *session;
  oxl_named_datum *inputs;
  void **ports;
  onnxlab_shape *shapes;
  oxl_arena arena;
  oxl_error *err;
} sampler;

static onnxlab_shape shape_of(const oxl_tensor *tensor) {
  onnxlab_shape shape = {tensor->shape.rank};
  memcpy(shape.dims, tensor->shape.dims, (size_t)shape.rank * sizeof(int64_t));
  return shape;
}

/* A fault and the note of its bound start with the same name, in quotes. */
static const char *note_for(const oxl_bundle *bundle, const char *fault) {
  const char *end = *fault == '\'' ? strstr(fault, "' ") : NULL;
  for (size_t i = 0; end && i < bundle->notes.count; i++)
    if (!strncmp(bundle->notes.items[i], fault, (size_t)(end - fault) + 2))
      return bundle->notes.items[i];
  return "--bound sets that";
}

static oxl_status run_plan(sampler *s) {
  onnxlab_call call = {(const void *const *)s->ports, s->ports + s->bundle->input_count,
                       .shapes = s->shapes};
  int status = oxl_try_plan(&s->build->assembly, &s->build->plan,
                            s->build->program->plan->target.isa, s->options, &call);
  if (status == OXL_TRIAL_NO_MEMORY) return oxl_no_memory(s->err);
  if (status == OXL_TRIAL_STOPPED) return oxl_fail(s->err, OXL_STOPPED, "it was stopped");
  if (status == ONNXLAB_OK) return OXL_OK;
  if (status != ONNXLAB_PAST_BOUND) return oxl_fail(s->err, OXL_BAD_INPUT, "%s", call.error);
  return oxl_fail(s->err, OXL_BAD_INPUT, "%s. %s, as far as the cases do not become too many",
                  call.error, note_for(s->bundle, call.error));
}

static oxl_status run_both(sampler *s) {
  const oxl_assembly *a = &s->build->assembly;
  bool is_tried = a->branches || a->weights.size <= MOST_BYTES_TO_COPY;
  if (is_tried) OXL_TRY(run_plan(s));
  OXL_TRY(oxl_session_run(s->session, s->inputs, s->bundle->input_count, s->err));
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(s->session, &count);
  for (size_t i = 0; is_tried && !a->seeds.count && i < count; i++) {
    const oxl_tensor *wanted = &outputs[i].datum.tensor;
    onnxlab_shape shape = shape_of(wanted);
    if (memcmp(&shape, &s->shapes[i], sizeof shape) != 0 ||
        !oxl_same_bytes(
            (oxl_bytes){wanted->data, oxl_tensor_bytes(wanted)},
            (oxl_bytes){s->ports[s->bundle->input_count + i], oxl_tensor_bytes(wanted)}))
      return oxl_fail(s->err, OXL_UNSUPPORTED,
                      "internal fault: the bundle's '%s' would differ from the engine's",
                      outputs[i].name);
  }
  return OXL_OK;
}

/* Whether the outputs that have room hold only NaN, or nothing, so that any arithmetic would pass.
 */
static bool is_blank(const sampler *s) {
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(s->session, &count);
  bool has_room = false;
  for (size_t i = 0; i < count; i++) {
    const oxl_tensor *output = &outputs[i].datum.tensor;
    has_room |= s->bundle->outputs[i].bytes > 0;
    for (int64_t k = 0, size = oxl_tensor_count(output); k < size; k++)
      if (!oxl_dtype_is_float(output->dtype) || !isnan(oxl_tensor_double(output, k))) return false;
  }
  return has_room;
}

/* What becomes of the inputs that were made up. */
typedef enum { AS_THEY_ARE, WITHOUT_SIGNS, ZEROS, VARIANTS } variant;

static oxl_status try_variant(sampler *s, variant kind) {
  for (size_t i = 0; i < s->bundle->input_count; i++) {
    const oxl_tensor *given = &s->build->inputs[i]->tensor;
    size_t bytes = s->bundle->inputs[i].bytes, size = oxl_dtype_size(given->dtype);
    uint8_t *data = s->ports[i];
    if (bytes) memcpy(data, given->data, bytes);
    if (!oxl_is_made_up(s->options, s->build->inputs[i])) continue;
    if (kind == ZEROS) memset(data, 0, bytes);
    bool has_sign_bit = given->dtype == OXL_I8 || (size > 1 && oxl_dtype_is_float(given->dtype));
    if (kind == WITHOUT_SIGNS && has_sign_bit)
      for (size_t at = size - 1; at < bytes; at += size) data[at] &= 0x7f;
  }
  return run_both(s);
}

/* Takes the first variant that gives numbers, or else the first that runs. */
static oxl_status choose_inputs(sampler *s, const char **note) {
  oxl_status first = try_variant(s, AS_THEY_ARE);
  if (first == OXL_OK && !is_blank(s)) return OXL_OK;
  if (first == OXL_UNSUPPORTED || (first != OXL_OK && !s->options->made_up_count))
    return oxl_context(s->err, first, "on these inputs");
  oxl_error cause = first == OXL_OK ? (oxl_error){0} : *s->err;
  variant runs = first == OXL_OK ? AS_THEY_ARE : VARIANTS;
  for (variant kind = WITHOUT_SIGNS; s->options->made_up_count && kind < VARIANTS; kind++) {
    if (try_variant(s, kind) != OXL_OK) continue;
    if (runs == VARIANTS) runs = kind;
    if (is_blank(s)) continue;
    *note = kind == ZEROS ? "the self-test runs on zeros, since random inputs do not suit the "
                            "model. Real ones, with -i or --inputs, test more"
                          : NULL;
    return OXL_OK;
  }
  if (runs == VARIANTS)
    return oxl_fail(s->err, first,
                    "the self-test needs inputs that the model can take, with -i or --inputs. On "
                    "made-up ones: %.1800s",
                    cause.message);
  *note =
      "the self-test's outputs are all empty or NaN, so it checks no arithmetic. Give inputs that "
      "lead to results, with -i or --inputs";
  return s->options->made_up_count ? try_variant(s, runs) : OXL_OK;
}

static void add_piece(oxl_text *sample, const void *data, size_t size) {
  static const char zeros[PIECE_ALIGNMENT];
  if (size) oxl_text_append(sample, data, size);
  oxl_text_append(sample, zeros, (0 - size) % PIECE_ALIGNMENT);
}

static oxl_status make_sample(sampler *s, oxl_sample *sample) {
  const oxl_bundle *bundle = s->bundle;
  size_t count = bundle->input_count + bundle->output_count;
  s->inputs = OXL_NEW(&s->arena, oxl_named_datum, bundle->input_count);
  s->ports = OXL_NEW(&s->arena, void *, count);
  s->shapes = OXL_NEW(&s->arena, onnxlab_shape, bundle->output_count);
  if (!s->inputs || !s->ports || !s->shapes) return oxl_no_memory(s->err);
  for (size_t i = 0; i < count; i++) {
    size_t bytes = bundle->inputs[i].bytes;
    s->ports[i] = oxl_arena_alloc(&s->arena, bytes + 1, 1);
    if (!s->ports[i]) return oxl_no_memory(s->err);
    if (i >= bundle->input_count) continue;
    const oxl_tensor *given = &s->build->inputs[i]->tensor;
    s->inputs[i] =
        (oxl_named_datum){bundle->inputs[i].name,
                          oxl_datum_of((oxl_tensor){given->dtype, given->shape, s->ports[i]})};
  }
  OXL_TRY(oxl_session_create(s->build->program, &s->session, s->err));
  oxl_session_stop_when(s->session, s->options->should_stop, s->options->stop_context);
  oxl_status status = choose_inputs(s, &sample->note);
  OXL_TRY(oxl_ask_to_go_on(s->options, s->err)); /* A stopped run passes for one that failed. */
  OXL_TRY(status);
  for (size_t i = 0; i < bundle->input_count; i++)
    add_piece(&sample->data, s->ports[i], bundle->inputs[i].bytes);
  const oxl_named_datum *outputs = oxl_session_outputs(s->session, &count);
  for (size_t i = 0; i < count; i++) {
    const oxl_tensor *output = &outputs[i].datum.tensor;
    onnxlab_shape shape = shape_of(output);
    add_piece(&sample->data, &shape, sizeof shape);
    add_piece(&sample->data, output->data, oxl_tensor_bytes(output));
  }
  return sample->data.failed ? oxl_no_memory(s->err) : OXL_OK;
}

oxl_status oxl_make_sample(const oxl_build *build, const oxl_bundle *bundle,
                           const oxl_bundle_options *options, oxl_sample *sample, oxl_error *err) {
  sampler s = {build, bundle, options, .err = err};
  oxl_status status = make_sample(&s, sample);
  oxl_session_free(s.session);
  oxl_arena_free(&s.arena);
  return status;
}
