/* Reducing a model that a back end cannot run, or on which a command fails. */
#include <ctype.h>

#include "base/folder.h"
#include "base/random.h"
#include "tools/compare/inside.h"
#include "tools/reduce/reducer.h"
#include "tools/reduce/shrink.h"

enum { MOST_HELPERS = 3 };

typedef struct {
  const oxl_reduce_options *options;
  oxl_reduction *result;
  oxl_error *err;
  oxl_backend *backend;
  oxl_backend *helpers[MOST_HELPERS]; /* They compute the values that are frozen. */
  int helper_count;
  oxl_text folder; /* For the command. */
  oxl_outcome first;
} reducer;

/* ---- The same failure ---- */

/* Numbers count as gaps: sizes, positions and addresses change as the model shrinks. */
static bool is_letter(char c) { return isalpha((unsigned char)c) || (unsigned char)c > 127; }

static oxl_bytes next_word(const char **text) {
  for (;;) {
    while (**text && !is_letter(**text) && !isdigit((unsigned char)**text)) ++*text;
    const char *begin = *text;
    bool has_digit = false;
    for (; is_letter(**text) || isdigit((unsigned char)**text); ++*text)
      has_digit |= !is_letter(**text);
    if (!has_digit) return (oxl_bytes){(const uint8_t *)begin, (size_t)(*text - begin)};
  }
}

static bool learn(oxl_map *words, const char *text) {
  for (oxl_bytes word; (word = next_word(&text)).size;)
    if (!oxl_map_put(words, word.data, word.size, words)) return false;
  return true;
}

static bool learn_names(oxl_map *words, const oxl_graph *graph) {
  bool ok = true;
  for (size_t i = 0; i < graph->input_count; i++) ok &= learn(words, graph->inputs[i]->name);
  for (const oxl_node *node = graph->first; node; node = node->next) {
    ok &= learn(words, node->name ? node->name : "");
    for (int i = 0; i < node->output_count; i++)
      ok &= learn(words, node->outputs[i] ? node->outputs[i]->name : "");
  }
  return ok;
}

/* It says nothing new, but for the model's names, and keeps half of the first one's last words. A
 * message may lose words, as when it lists operators or tells where in a loop it arose. */
static bool is_much_the_same(const char *first, const char *now, const oxl_model *model) {
  enum { ENDING = 8 };
  oxl_map known = {0}, present = {0};
  bool same = learn(&known, first) && learn_names(&known, model->graph) && learn(&present, now);
  for (oxl_bytes word; same && (word = next_word(&now)).size;)
    same = oxl_map_get(&known, word.data, word.size);
  bool found[ENDING] = {0};
  int count = 0, kept = 0;
  for (oxl_bytes word; (word = next_word(&first)).size; count++)
    found[count % ENDING] = oxl_map_get(&present, word.data, word.size);
  for (int i = 0; i < ENDING; i++) kept += found[i];
  oxl_map_free(&known);
  oxl_map_free(&present);
  return same && 2 * kept >= oxl_min(count, ENDING);
}

static oxl_status compute_outputs(const reducer *r, const oxl_model *model,
                                  const oxl_data_set *inputs, oxl_data_set *outputs) {
  for (int i = 0; i < r->helper_count && !outputs->count; i++) {
    oxl_status status = oxl_run_whole(r->helpers[i], model, inputs, NULL, NULL, outputs, r->err);
    if (oxl_is_fatal(status)) return status;
  }
  return OXL_OK;
}

static oxl_status attempt(reducer *r, const oxl_model *model, const oxl_data_set *inputs,
                          oxl_outcome *outcome) {
  const oxl_compare_options *sides = &r->options->sides;
  if (sides->progress && !sides->progress(sides->context, "Trying smaller models",
                                          1 - 16.0 / (double)(16 + r->result->trials)))
    return oxl_fail(r->err, OXL_STOPPED, "the reduction was stopped");
  r->result->trials++;
  oxl_data_set outputs = {0};
  oxl_status status = OXL_OK;
  if (r->options->command) {
    if (oxl_command_mentions(r->options, "{dir}"))
      status = compute_outputs(r, model, inputs, &outputs);
    if (status == OXL_OK)
      status = oxl_write_case(r->folder.data, model, NULL, inputs, &outputs, r->err);
    if (status == OXL_OK) status = oxl_try_command(r->options, r->folder.data, outcome, r->err);
  } else if ((status = oxl_run_whole(r->backend, model, inputs, NULL, NULL, &outputs, r->err)) &&
             status != OXL_STOPPED) {
    oxl_text_printf(&outcome->said, "%s", r->err->message);
    outcome->failed = true;
    outcome->has_message = r->options->message && strstr(r->err->message, r->options->message);
    status = OXL_OK;
  }
  oxl_data_set_free(&outputs);
  return status;
}

static oxl_status fails_alike(reducer *r, const oxl_part *part, bool *fails) {
  oxl_outcome now = {0};
  if (r->options->command) OXL_TRY(oxl_declare_outputs(part->model, &(oxl_data_set){0}, r->err));
  oxl_status status = attempt(r, part->model, &part->inputs, &now);
  *fails = status == OXL_OK && now.failed && !strcmp(now.ending.text, r->first.ending.text) &&
           (r->options->message ? now.has_message
                                : is_much_the_same(oxl_text_string(&r->first.said),
                                                   oxl_text_string(&now.said), part->model));
  oxl_text_free(&now.said);
  return status;
}

/* ---- Leaving nodes out ---- */

typedef struct {
  reducer *r;
  oxl_subject subject;
  oxl_node_list nodes;
  bool *kept, *is_kept; /* By place in `nodes`; by node id. */
  bool freezes_constants;
  oxl_datum *frozen; /* These by value id. */
  const oxl_datum **data;
  bool *stops, *is_frozen, *made_up;
  size_t frozen_bytes;
  oxl_cone cone;
} cutter;

static oxl_status compute_with(cutter *k, oxl_backend *helper, oxl_cone *cone, oxl_part *part) {
  oxl_error *err = k->r->err;
  k->subject.backend = helper;
  OXL_TRY(oxl_find_cone(&k->subject, k->is_frozen, cone, err));
  OXL_TRY(oxl_part_make(&k->subject, cone, k->data, part, err));
  OXL_TRY(oxl_part_prepare(part, &k->subject, true, err));
  OXL_TRY(oxl_part_run(part, NULL, err));
  for (size_t i = 0; i < cone->ends.count; i++) {
    uint32_t id = cone->ends.items[i]->id;
    OXL_TRY(oxl_datum_keep(&k->frozen[id], oxl_part_result(part, i), err));
    k->data[id] = &k->frozen[id];
    k->is_frozen[id] = !k->subject.notes[id].fixed;
    k->frozen_bytes += oxl_datum_bytes(&k->frozen[id]);
    k->made_up[id] = false;
    for (size_t n = 0; n < cone->starts.count; n++)
      k->made_up[id] |= k->made_up[cone->starts.items[n]->id];
  }
  return OXL_OK;
}

/* Behind an operator that nothing here can run. Zeros are valid as indices. */
static oxl_status make_up(cutter *k, const oxl_value *value) {
  const oxl_value_note *note = &k->subject.notes[value->id];
  if (note->shape.rank < 0 || !oxl_dtype_is_numeric(note->dtype)) return OXL_OK;
  oxl_datum floats = {OXL_TENSOR};
  OXL_TRY(oxl_tensor_create(&floats.tensor, OXL_F32, &note->shape, k->r->err));
  oxl_random random = {value->id};
  for (int64_t i = 0; i < note->count; i++)
    ((float *)floats.tensor.data)[i] =
        oxl_dtype_is_float(note->dtype) ? (float)oxl_random_unit(&random) : 0;
  oxl_status status = oxl_keep_as(&k->frozen[value->id], &floats, note->dtype, k->r->err);
  oxl_datum_release(&floats);
  k->data[value->id] = &k->frozen[value->id];
  k->is_frozen[value->id] = k->made_up[value->id] = status == OXL_OK;
  return status;
}

static oxl_status freeze(cutter *k, const oxl_value *const *values, size_t count) {
  oxl_cone cone = {0};
  oxl_status status = OXL_BAD_MODEL;
  for (size_t i = 0; i < count; i++)
    if (!OXL_PUSH(&cone.ends, values[i])) status = oxl_no_memory(k->r->err);
  for (int i = 0; i < k->r->helper_count && status != OXL_OK && !oxl_is_fatal(status); i++) {
    oxl_part part = {0};
    status = compute_with(k, k->r->helpers[i], &cone, &part);
    oxl_part_free(&part);
  }
  oxl_cone_free(&cone);
  if (status == OXL_OK || oxl_is_fatal(status)) return status;
  if (count == 1) return make_up(k, *values);
  OXL_TRY(freeze(k, values, count / 2));
  return freeze(k, values + count / 2, count - count / 2);
}

static void thaw(cutter *k) {
  for (uint32_t id = 0; k->frozen && id < k->subject.model->value_count; id++) {
    oxl_datum_release(&k->frozen[id]);
    k->data[id] = NULL;
    k->is_frozen[id] = false;
  }
  k->frozen_bytes = 0;
}

static bool is_end(const cutter *k, const oxl_value *value) {
  bool read = false;
  for (const oxl_use *use = value->uses; use; use = use->next) {
    const oxl_node *reader = oxl_use_reader(use);
    if (!reader) return true;
    read |= k->is_kept[reader->id];
  }
  return !read && value->uses;
}

static oxl_status list_ends(cutter *k, const bool *kept) {
  for (size_t i = 0; i < k->nodes.count; i++) k->is_kept[k->nodes.items[i]->id] = kept[i];
  k->cone.ends.count = 0;
  for (size_t i = 0; i < k->nodes.count; i++) {
    const oxl_node *node = k->nodes.items[i];
    bool is_dead = true;
    for (int n = node->output_count; n-- > 0;)
      is_dead &= !node->outputs[n] || !node->outputs[n]->uses;
    for (int n = 0; n < node->output_count; n++) {
      const oxl_value *value = node->outputs[n];
      if (!value) continue;
      k->stops[value->id] =
          !kept[i] && (k->freezes_constants || !k->subject.notes[value->id].fixed);
      if (kept[i] && (is_dead || is_end(k, value)) && !OXL_PUSH(&k->cone.ends, value))
        return oxl_no_memory(k->r->err);
    }
  }
  return OXL_OK;
}

/* A value that can be neither computed nor made up keeps the nodes that make it. */
static oxl_status cut(cutter *k, const bool *kept, oxl_part *part) {
  size_t memory = k->r->options->sides.memory;
  if (k->frozen_bytes > (memory ? memory : OXL_USUAL_COMPARE_MEMORY) / 2) thaw(k);
  OXL_TRY(list_ends(k, kept));
  oxl_value_list missing = {0};
  oxl_status status = OXL_OK;
  for (bool again = true; status == OXL_OK && again;) {
    status = oxl_find_cone(&k->subject, k->stops, &k->cone, k->r->err);
    missing.count = 0;
    for (size_t i = 0; i < k->cone.starts.count; i++) {
      const oxl_value *start = k->cone.starts.items[i];
      if (start->producer && !k->data[start->id] && !OXL_PUSH(&missing, start))
        status = oxl_no_memory(k->r->err);
    }
    if (status == OXL_OK && missing.count) status = freeze(k, missing.items, missing.count);
    again = false;
    for (size_t i = 0; i < missing.count; i++)
      if (!k->data[missing.items[i]->id]) k->stops[missing.items[i]->id] = false, again = true;
  }
  oxl_free((void *)missing.items);
  return status == OXL_OK ? oxl_part_make(&k->subject, &k->cone, k->data, part, k->r->err) : status;
}

static oxl_status trial(void *context, const bool *kept, bool *fails) {
  cutter *k = context;
  oxl_part part = {0};
  oxl_status status = cut(k, kept, &part);
  if (status == OXL_OK) status = fails_alike(k->r, &part, fails);
  oxl_part_free(&part);
  return status;
}

/* Constants stay constants for as long as possible, since a back end treats them differently. */
static oxl_status shrink_constants(cutter *k) {
  memset(k->is_kept, 0, k->subject.model->node_count);
  for (size_t i = 0; i < k->cone.nodes.count; i++) k->is_kept[k->cone.nodes.items[i]->id] = true;
  bool more = false;
  for (size_t i = 0; i < k->nodes.count; i++) {
    more |= k->is_kept[k->nodes.items[i]->id] && !k->kept[i];
    k->kept[i] = k->is_kept[k->nodes.items[i]->id];
  }
  k->freezes_constants = true;
  return more ? oxl_shrink(k->kept, k->nodes.count, trial, k, k->r->err) : OXL_OK;
}

static oxl_status shrink(cutter *k, oxl_part *part) {
  for (size_t i = 0; i < k->nodes.count; i++) k->kept[i] = true;
  bool fails = false;
  if (k->nodes.count) OXL_TRY(trial(k, k->kept, &fails));
  if (!fails) return OXL_OK;
  OXL_TRY(oxl_shrink(k->kept, k->nodes.count, trial, k, k->r->err));
  OXL_TRY(cut(k, k->kept, part));
  oxl_part_free(part);
  OXL_TRY(shrink_constants(k));
  OXL_TRY(cut(k, k->kept, part));
  for (size_t i = 0; i < k->cone.starts.count; i++)
    k->r->result->made_up_inputs += k->made_up[k->cone.starts.items[i]->id];
  return OXL_OK;
}

/* Leaves `part` empty if the nodes do not fail once they are copied to a new model. */
static oxl_status shrink_model(reducer *r, const oxl_model *model, const oxl_data_set *inputs,
                               oxl_part *part) {
  size_t values = model->value_count + 1, nodes = model->node_count + 1;
  cutter k = {r, .kept = oxl_alloc(2 * nodes + 3 * values, sizeof(bool)),
              .frozen = oxl_alloc(values, sizeof(oxl_datum)),
              .data = (const oxl_datum **)oxl_alloc(values, sizeof(oxl_datum *))};
  oxl_status status = oxl_subject_open(&k.subject, model, NULL, inputs, r->err);
  bool ok = k.kept && k.frozen && k.data;
  for (const oxl_node *node = model->graph->first; ok && node; node = node->next)
    if (strcmp(node->op_type, "Constant") != 0) ok = OXL_PUSH(&k.nodes, node);
  if (!ok) status = oxl_no_memory(r->err);
  if (status == OXL_OK) {
    k.is_kept = k.kept + nodes;
    k.stops = k.is_kept + nodes;
    k.is_frozen = k.stops + values;
    k.made_up = k.is_frozen + values;
    status = shrink(&k, part);
    thaw(&k);
  }
  oxl_subject_free(&k.subject);
  oxl_cone_free(&k.cone);
  oxl_free((void *)k.nodes.items);
  oxl_free(k.kept);
  oxl_free(k.frozen);
  oxl_free((void *)k.data);
  return status;
}

/* ---- Going inside ---- */

static oxl_part *new_part(reducer *r) {
  oxl_part *part = oxl_alloc(1, sizeof *part);
  if (part && OXL_PUSH(&r->result->parts, part)) return part;
  oxl_free(part);
  return NULL;
}

/* Leaves `body` empty if nothing inside fails alike. */
static oxl_status enter(reducer *r, const oxl_part *outer, oxl_part *body) {
  oxl_inside inside = {0};
  oxl_status status = oxl_inside_open(&inside, outer, r->helpers[0], r->err);
  inside.other_branch = true; /* It may be loading that fails. */
  for (bool fails = false; status == OXL_OK && !fails;) {
    oxl_part_free(body);
    status = oxl_inside_next(&inside, body, r->err);
    if (!body->model) break;
    status = fails_alike(r, body, &fails);
  }
  if (status == OXL_OK && body->model)
    oxl_text_printf(&r->result->place, "%s%s of %s", r->result->place.size ? ", and there " : "",
                    inside.place.text, oxl_node_label(inside.node).text);
  oxl_inside_free(&inside);
  return status;
}

static oxl_status reduce_levels(reducer *r, const oxl_model *model, const oxl_data_set *inputs) {
  oxl_reduction *result = r->result;
  for (int depth = 0; depth < OXL_MAX_NESTING; depth++) {
    oxl_part *small = new_part(r), *body = new_part(r);
    if (!small || !body) return oxl_no_memory(r->err);
    OXL_TRY(shrink_model(r, model, inputs, small));
    if (!small->model) break;
    result->part = small;
    OXL_TRY(enter(r, small, body));
    if (!body->model) break;
    result->part = body, model = body->model, inputs = &body->inputs;
  }
  if (!result->part)
    return oxl_fail(r->err, OXL_BAD_MODEL,
                    "the failure goes when the nodes are copied to a new model, so it lies in "
                    "something else, such as the metadata, the annotations or an unused input");
  OXL_TRY(compute_outputs(r, result->part->model, &result->part->inputs, &result->results));
  result->expected = &result->results;
  return OXL_OK;
}

/* It may be the engine that crashes or hangs. A program that can have no child takes that risk. */
static oxl_status open_apart(const reducer *r, oxl_backend_options options, oxl_backend **backend) {
  options.apart = true;
  if (oxl_backend_open(&options, backend, r->err) == OXL_OK) return OXL_OK;
  options.apart = false;
  return oxl_backend_open(&options, backend, r->err);
}

static oxl_status open_helpers(reducer *r) {
  const oxl_backend_options *own = oxl_backend_settings(r->backend);
  oxl_backend_options native = {
      .timeout = own->timeout, .should_stop = own->should_stop, .stop_context = own->stop_context};
  for (int side = -1; side < 2; side++) {
    oxl_backend *backend = side < 0 ? NULL : r->options->sides.backends[side];
    oxl_backend_options options = backend ? *oxl_backend_settings(backend) : native;
    if (side >= 0 && (!backend || !strcmp(options.name, "native"))) continue;
    options.opt_level = OXL_OPT_NONE;
    OXL_TRY(open_apart(r, options, &r->helpers[r->helper_count]));
    r->helper_count++;
  }
  return OXL_OK;
}

static oxl_status reduce(reducer *r, const oxl_model *model, const oxl_data_set *inputs,
                         bool *fails) {
  if (r->options->command) OXL_TRY(oxl_folder_create_temporary(&r->folder, r->err));
  if (r->options->command) OXL_TRY(open_helpers(r));
  OXL_TRY(attempt(r, model, inputs, &r->first));
  if (!(*fails = r->first.failed)) return OXL_OK;
  if (!r->options->command) OXL_TRY(open_helpers(r));
  const char *ending = r->first.ending.text, *said = oxl_text_string(&r->first.said);
  if (r->options->message && !r->first.has_message)
    return oxl_fail(r->err, OXL_BAD_USAGE, "the model fails, but without saying '%s': %s",
                    r->options->message, *said ? said : ending);
  oxl_text_printf(&r->result->what, "%s%s%s", ending, *ending && *said ? ": " : "", said);
  return reduce_levels(r, model, inputs);
}

oxl_status oxl_reduce_failure(const oxl_reduce_options *options, oxl_reduction *result, int side,
                              const oxl_data_set *inputs, bool *fails, oxl_error *err) {
  reducer r = {options, result, err, options->sides.backends[side]};
  result->symptom = options->command ? OXL_FAILS_COMMAND : OXL_CANNOT_RUN;
  result->side = side;
  oxl_backend *apart = NULL;
  bool is_native = !options->command && !strcmp(oxl_backend_settings(r.backend)->name, "native");
  oxl_status status = is_native ? open_apart(&r, *oxl_backend_settings(r.backend), &apart) : OXL_OK;
  if (apart) r.backend = apart;
  if (status == OXL_OK) status = reduce(&r, options->sides.models[side], inputs, fails);
  oxl_backend_close(apart);
  for (int i = 0; i < r.helper_count; i++) oxl_backend_close(r.helpers[i]);
  if (r.folder.size) oxl_folder_remove(r.folder.data);
  oxl_text_free(&r.folder);
  oxl_text_free(&r.first.said);
  return status;
}
