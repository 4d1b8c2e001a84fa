/* Running nodes on another back end. It takes whole models, so a stretch of nodes becomes one, with
 * every value as an output. A stretch that fails is halved until the node at fault stands alone. */
#include "graph/copy.h"
#include "tools/debug/core.h"

enum { LONGEST_STRETCH = 1000, ASSUMED_BYTES = 1 << 20, MOST_GROWTH = 4 };

struct oxl_stretch {
  oxl_model *model;
  oxl_prepared *prepared;
  oxl_named_datum *inputs;
  size_t *places; /* Of each input among the work's given values, which may repeat. */
  size_t input_count;
};

void oxl_stretch_free(oxl_stretch *stretch) {
  if (!stretch) return;
  oxl_prepared_free(stretch->prepared);
  oxl_model_free(stretch->model);
  oxl_free(stretch->inputs);
  oxl_free(stretch->places);
  oxl_free(stretch);
}

const oxl_type *oxl_type_for(oxl_arena *arena, const oxl_datum *datum, bool fixed_sizes) {
  const oxl_shape *shape = &datum->tensor.shape;
  oxl_type *type = OXL_NEW(arena, oxl_type, 1);
  oxl_declared_dim *dims = OXL_NEW(arena, oxl_declared_dim, (size_t)shape->rank);
  if (!type || !dims) return NULL;
  *type = (oxl_type){datum->kind, datum->tensor.dtype, shape->rank, dims};
  for (int i = 0; i < shape->rank; i++) dims[i].size = fixed_sizes ? shape->dims[i] : -1;
  if (datum->kind == OXL_TENSOR) return type;
  const oxl_datum *item = datum->count ? &datum->items[datum->count - 1] : NULL;
  oxl_type *element =
      (oxl_type *)oxl_type_for(arena, item ? item : &(oxl_datum){OXL_TENSOR, {OXL_F32}}, false);
  if (!element) return NULL;
  if (datum->kind == OXL_MAP && item) type->dtype = datum->items->tensor.dtype;
  element->rank = OXL_UNKNOWN_RANK;
  type->element = element;
  return type;
}

static void import_opsets(oxl_patch *patch, const oxl_graph *from) {
  from = oxl_graph_root(from);
  for (size_t i = 0; i < from->opset_count; i++)
    oxl_patch_import(patch, patch->model->graph, from->opsets[i].domain,
                     oxl_graph_opset(from, from->opsets[i].domain));
}

static void copy_inputs(oxl_copier *copier, const oxl_work *work, oxl_stretch *stretch,
                        const oxl_value **inputs) {
  oxl_patch *patch = copier->patch;
  for (size_t i = 0; i < work->given_count; i++) {
    const oxl_value *from = work->given[i];
    const oxl_datum *datum = &work->data[i];
    if (oxl_copier_find(copier, from)) continue;
    const oxl_value *input = oxl_patch_value(patch, patch->model->graph, from->name);
    bool is_empty = datum->kind != OXL_TENSOR && !datum->count;
    const oxl_type *type = is_empty && from->declared && from->declared->kind == datum->kind
                               ? from->declared
                               : oxl_type_for(&patch->model->arena, datum, !work->frame->repeats);
    if (!input || !oxl_patch_has_memory(patch, type != NULL)) return;
    oxl_patch_set_type(patch, input, type);
    oxl_copier_map(copier, from, input);
    inputs[stretch->input_count] = input;
    stretch->inputs[stretch->input_count].name = input->name;
    stretch->places[stretch->input_count++] = i;
  }
  oxl_patch_set_inputs(patch, patch->model->graph, inputs, stretch->input_count);
}

/* The outputs get no types: the file's may be out of date, and are not those of widened work. */
static void copy_stages(oxl_debugger *d, oxl_copier *copier, const oxl_work *work,
                        const oxl_value **outputs) {
  oxl_patch *patch = copier->patch;
  const oxl_graph *graph = patch->model->graph;
  size_t count = 0;
  for (int i = work->first; patch->status == OXL_OK && i < work->first + work->count; i++) {
    const oxl_stage *stage;
    if ((patch->status = oxl_stage_at(d, work->frame, i, &stage)) != OXL_OK) return;
    for (int k = 0; k < stage->node->output_count; k++) {
      const oxl_value *from = stage->node->outputs[k];
      if (from)
        oxl_copier_map(copier, from, outputs[count++] = oxl_patch_value(patch, graph, from->name));
    }
    oxl_copy_node(copier, stage->node, graph, NULL);
  }
  oxl_patch_set_outputs(patch, graph, outputs, count);
}

static oxl_status build(oxl_debugger *d, const oxl_work *work, oxl_stretch *stretch) {
  OXL_TRY(oxl_model_new(oxl_max(d->model->ir_version, OXL_FIRST_IR_WITH_CONSTANTS), OXL_USUAL_OPSET,
                        &stretch->model, d->err));
  stretch->inputs = oxl_alloc(work->given_count + 1, sizeof *stretch->inputs);
  stretch->places = oxl_alloc(work->given_count + 1, sizeof *stretch->places);
  const oxl_value **ends =
      OXL_NEW(&stretch->model->arena, const oxl_value *, work->given_count + work->result_count);
  if (!stretch->inputs || !stretch->places || !ends) return oxl_no_memory(d->err);
  oxl_patch patch = oxl_patch_begin(stretch->model, "debug", d->err);
  oxl_copier copier = {&patch};
  import_opsets(&patch, d->model->graph);
  import_opsets(&patch, work->frame->survey->graph);
  copy_inputs(&copier, work, stretch, ends);
  copy_stages(d, &copier, work, ends + work->given_count);
  oxl_status status = oxl_patch_apply(&patch);
  oxl_copier_free(&copier);
  oxl_patch_free(&patch);
  OXL_TRY(status);
  oxl_backend *backend = d->is_precompiled ? d->native : d->backend;
  return oxl_backend_prepare(backend, stretch->model,
                             &(oxl_prepare_options){.unoptimized = d->is_native},
                             &stretch->prepared, d->err);
}

static uint64_t key_of(const oxl_work *work) {
  uint64_t key = (uint64_t)work->count;
  for (size_t i = 0; i < work->given_count; i++) {
    const oxl_datum *datum = &work->data[i];
    if (datum->kind != OXL_TENSOR && datum->count) datum = datum->items;
    key = (key * 1000003 + work->given[i]->id) * 1009 + datum->tensor.dtype * 16U +
          (unsigned)datum->tensor.shape.rank;
  }
  return key;
}

static oxl_status run_work(oxl_debugger *d, oxl_work *work) {
  oxl_station *station = &work->frame->stations[work->first];
  if (station->key != key_of(work) || (station->stretch && !station->stretch->prepared))
    oxl_station_release(station);
  station->key = key_of(work);
  if (!station->stretch) {
    if (!(station->stretch = oxl_alloc(1, sizeof(oxl_stretch)))) return oxl_no_memory(d->err);
    OXL_TRY(build(d, work, station->stretch));
  }
  oxl_stretch *stretch = station->stretch;
  for (size_t i = 0; i < stretch->input_count; i++)
    stretch->inputs[i].datum = work->data[stretch->places[i]];
  OXL_TRY(oxl_prepared_run(stretch->prepared, stretch->inputs, stretch->input_count, d->err));
  size_t count, next = 0;
  const oxl_named_datum *outputs = oxl_prepared_outputs(stretch->prepared, &count);
  oxl_datum *result = work->results;
  for (int i = work->first; i < work->first + work->count; i++) {
    const oxl_node *node = work->frame->survey->stages[i].node;
    for (int k = 0; k < node->output_count; k++, result++)
      if (node->outputs[k] && next < count)
        OXL_TRY(oxl_datum_keep(result, &outputs[next++].datum, d->err));
  }
  return OXL_OK;
}

/* Whether it can run with the stages from `first` on, with nothing else computed. */
static bool can_join(const oxl_debugger *d, oxl_frame *frame, int first, const oxl_stage *stage) {
  if (stage->opens || stage->is_random || !stage->needed) return false;
  for (int i = 0; i < stage->node->output_count; i++) {
    const oxl_cell *cell =
        stage->node->outputs[i] ? oxl_find_cell(d, frame, stage->node->outputs[i]) : NULL;
    if (cell && cell->kept) return false;
  }
  for (int i = 0; i < stage->read_count; i++) {
    const oxl_value *read = stage->reads[i];
    const oxl_cell *cell = oxl_find_cell(d, frame, read);
    bool is_inside = read->graph == frame->survey->graph && oxl_note_of(d, read)->maker >= first;
    if (cell && cell->kept ? cell->widened : !is_inside && !read->initializer) return false;
  }
  return true;
}

static oxl_status measure(oxl_debugger *d, oxl_frame *frame, int first, int *count) {
  size_t each = d->largest > ASSUMED_BYTES ? d->largest : ASSUMED_BYTES;
  int64_t most =
      d->is_native ? 1 : oxl_min((int64_t)(d->budget / each / MOST_GROWTH), LONGEST_STRETCH);
  size_t weight_bytes = 0; /* The back end may load them all. */
  for (*count = 0; *count < most && first + *count < frame->survey->count; ++*count) {
    const oxl_stage *stage;
    OXL_TRY(oxl_stage_at(d, frame, first + *count, &stage));
    for (int i = 0; i < stage->read_count; i++)
      if (stage->reads[i]->initializer) weight_bytes += stage->reads[i]->initializer->raw.size;
    if (weight_bytes > d->budget || !can_join(d, frame, first, stage)) break;
  }
  if (!*count) *count = 1;
  return OXL_OK;
}

oxl_status oxl_run_stretch(oxl_debugger *d, oxl_frame *frame, int index) {
  int count;
  oxl_status status = measure(d, frame, index, &count);
  OXL_TRY(status);
  for (; count; count /= 2) {
    oxl_work work = {frame, index, count};
    status = oxl_begin_work(d, &work);
    status = oxl_end_work(d, &work, status == OXL_OK ? run_work(d, &work) : status);
    if (status == OXL_OK || status == OXL_STOPPED) return status;
  }
  return oxl_context(d->err, status, "%s", oxl_node_label(frame->survey->stages[index].node).text);
}
