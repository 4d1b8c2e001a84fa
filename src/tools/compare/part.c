/* Copying a cone of a subject into a model of its own, and running that. */
#include <math.h>

#include "base/tensor.h"
#include "base/text.h"
#include "graph/copy.h"
#include "ops/annotations.h"
#include "tools/compare/subject.h"
#include "tools/value_error.h"

oxl_status oxl_keep_as(oxl_datum *out, const oxl_datum *in, oxl_dtype dtype, oxl_error *err) {
  const oxl_tensor *from = &in->tensor;
  if (in->kind != OXL_TENSOR || from->dtype == dtype || !oxl_dtype_is_numeric(from->dtype) ||
      !oxl_dtype_is_numeric(dtype))
    return oxl_datum_keep(out, in, err);
  *out = (oxl_datum){OXL_TENSOR};
  if (!oxl_dtype_is_float(dtype) || !oxl_dtype_is_float(from->dtype))
    return oxl_tensor_convert(&out->tensor, from, dtype, err);
  OXL_TRY(oxl_tensor_create(&out->tensor, dtype, &from->shape, err));
  enum { BLOCK = 512 };
  double largest = oxl_largest_float(dtype), block[BLOCK];
  for (int64_t at = 0, total = oxl_tensor_count(from); at < total; at += BLOCK) {
    int64_t count = oxl_min(BLOCK, total - at);
    oxl_tensor_read(from, at, count, block);
    for (int64_t i = 0; i < count; i++)
      if (fabs(block[i]) > largest && isfinite(block[i])) block[i] = copysign(largest, block[i]);
    oxl_tensor_write(&out->tensor, at, count, block);
  }
  return OXL_OK;
}

typedef struct {
  const oxl_subject *subject;
  const oxl_cone *cone;
  oxl_part *part;
  oxl_patch patch;
  oxl_copier copier;
  oxl_map made, fed, slots; /* From a value's id. */
  const oxl_value **inputs, **outputs;
} part_maker;

static void *entry(const oxl_map *map, const oxl_value *value) {
  return oxl_map_get(map, &value->id, sizeof value->id);
}

static void enter(part_maker *m, oxl_map *map, const oxl_value *value, const void *item) {
  oxl_patch_has_memory(&m->patch, oxl_map_put(map, &value->id, sizeof value->id, (void *)item));
}

typedef struct {
  oxl_map copied; /* From a function's body. */
  OXL_ARRAY(const oxl_graph *) unsearched;
} callees;

static bool add_subgraphs(callees *c, const oxl_node *node) {
  OXL_EACH_SUBGRAPH(inner, node) {
    if (!OXL_PUSH(&c->unsearched, inner)) return false;
  }
  return true;
}

static bool copy_callee(part_maker *m, callees *c, const oxl_node *node) {
  if (!add_subgraphs(c, node)) return false;
  const oxl_function *function = oxl_function_of(node);
  const void *key = function ? (const void *)&function->body : NULL;
  if (!key || oxl_map_get(&c->copied, key, sizeof key)) return true;
  oxl_copy_function(&m->patch, function);
  oxl_node defaults = {.attrs = function->defaults, .attr_count = (int)function->default_count};
  return oxl_map_put(&c->copied, key, sizeof key, c) && add_subgraphs(c, &defaults) &&
         OXL_PUSH(&c->unsearched, function->body);
}

static void copy_called_functions(part_maker *m) {
  callees c = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < m->cone->nodes.count; i++)
    ok = copy_callee(m, &c, m->cone->nodes.items[i]);
  while (ok && c.unsearched.count)
    for (const oxl_node *node = c.unsearched.items[--c.unsearched.count]->first; ok && node;
         node = node->next)
      ok = copy_callee(m, &c, node);
  oxl_patch_has_memory(&m->patch, ok);
  oxl_map_free(&c.copied);
  oxl_free((void *)c.unsearched.items);
}

static void copy_surroundings(part_maker *m) {
  const oxl_model *from = m->subject->model;
  oxl_patch_import(&m->patch, m->part->model->graph, "", 0);
  for (size_t i = 0; i < from->opset_count; i++)
    oxl_patch_import(&m->patch, m->part->model->graph, from->opsets[i].domain,
                     from->opsets[i].version);
  if (from->function_count) copy_called_functions(m);
}

static const oxl_levels *levels_of(const part_maker *m, const oxl_value *value) {
  const oxl_levels *levels = &m->subject->notes[value->id].levels;
  return levels->dtype ? levels : NULL;
}

static const oxl_value *new_value(part_maker *m, const oxl_value *like, const char *suffix) {
  oxl_text name = {0};
  oxl_text_printf(&name, "%s%s", like->name, suffix);
  const oxl_value *made = oxl_patch_value(&m->patch, m->part->model->graph, oxl_text_string(&name));
  oxl_text_free(&name);
  return made;
}

/* The names go first to the values that are computed, so that a start gets another if it is one. */
static void make_values(part_maker *m) {
  const oxl_graph *graph = m->part->model->graph;
  for (size_t i = 0; i < m->cone->nodes.count; i++) {
    const oxl_node *node = m->cone->nodes.items[i];
    for (int k = 0; k < node->output_count; k++)
      if (node->outputs[k])
        enter(m, &m->made, node->outputs[k], oxl_copy_value(&m->copier, node->outputs[k], graph));
  }
  for (size_t i = 0; i < m->cone->starts.count; i++) {
    const oxl_value *start = m->cone->starts.items[i];
    const oxl_value *fed = new_value(m, start, entry(&m->made, start) ? ":given" : "");
    m->inputs[i] = levels_of(m, start) ? new_value(m, start, ":given:real") : fed;
    if (levels_of(m, start))
      oxl_add_conversion(&m->patch, "QuantizeLinear", levels_of(m, start), m->inputs[i], fed);
    enter(m, &m->fed, start, fed);
    oxl_copier_map(&m->copier, start, fed);
  }
}

static void map_outputs(part_maker *m, const oxl_node *node, const oxl_map *to) {
  for (int k = 0; k < node->output_count; k++)
    if (node->outputs[k] && entry(to, node->outputs[k]))
      oxl_copier_map(&m->copier, node->outputs[k], entry(to, node->outputs[k]));
}

static oxl_status feed_starts(part_maker *m, const oxl_datum *const *data, oxl_error *err) {
  for (size_t i = 0; i < m->cone->starts.count; i++) {
    const oxl_value *start = m->cone->starts.items[i];
    const oxl_datum *given = m->subject->given[start->id];
    oxl_dtype dtype = oxl_compared_dtype(&m->subject->notes[start->id]);
    oxl_datum kept;
    OXL_TRY(oxl_keep_as(&kept, data && data[start->id] ? data[start->id] : given, dtype, err));
    if (start->declared && start->declared->kind && (given || kept.kind != OXL_TENSOR))
      oxl_patch_set_type(&m->patch, m->inputs[i], start->declared);
    else
      oxl_declare_as(&m->patch, m->inputs[i], &kept, dtype);
    OXL_TRY(oxl_data_set_add(&m->part->inputs, m->inputs[i]->name, &kept, err));
  }
  return OXL_OK;
}

static oxl_status make_part(part_maker *m, const oxl_datum *const *data, oxl_error *err) {
  const oxl_cone *cone = m->cone;
  const oxl_graph *graph = m->part->model->graph;
  copy_surroundings(m);
  OXL_TRY(oxl_patch_apply(&m->patch));
  oxl_patch_restart(&m->patch, "cut");
  make_values(m);
  OXL_TRY(m->patch.status);
  OXL_TRY(feed_starts(m, data, err));
  oxl_patch_set_inputs(&m->patch, graph, m->inputs, cone->starts.count);
  for (size_t i = 0; i < cone->nodes.count; i++) {
    map_outputs(m, cone->nodes.items[i], &m->made);
    oxl_copy_node(&m->copier, cone->nodes.items[i], graph, NULL);
    map_outputs(m, cone->nodes.items[i], &m->fed);
  }
  size_t count = 0;
  for (size_t i = 0; i < cone->ends.count; i++) {
    const oxl_value *end = cone->ends.items[i], *made = entry(&m->made, end);
    const size_t *earlier = entry(&m->slots, end);
    m->part->output_slots[i] = earlier ? *earlier : count;
    if (earlier) continue;
    enter(m, &m->slots, end, &m->part->output_slots[i]);
    if (!made) made = oxl_copy_value(&m->copier, end, graph);
    m->outputs[count] = levels_of(m, end) ? new_value(m, end, ":real") : made;
    if (levels_of(m, end))
      oxl_add_conversion(&m->patch, "DequantizeLinear", levels_of(m, end), made, m->outputs[count]);
    count++;
  }
  oxl_patch_set_outputs(&m->patch, graph, m->outputs, count);
  return oxl_patch_apply(&m->patch);
}

oxl_status oxl_part_make(const oxl_subject *subject, const oxl_cone *cone,
                         const oxl_datum *const *data, oxl_part *part, oxl_error *err) {
  OXL_TRY(oxl_model_new(oxl_max(subject->model->ir_version, OXL_FIRST_IR_WITH_CONSTANTS),
                        OXL_USUAL_OPSET, &part->model, err));
  part_maker m = {subject, cone, part, oxl_patch_begin(part->model, "cut", err), {&m.patch}};
  m.inputs = (const oxl_value **)oxl_alloc(cone->starts.count + 1, sizeof *m.inputs);
  m.outputs = (const oxl_value **)oxl_alloc(cone->ends.count + 1, sizeof *m.outputs);
  part->output_slots = oxl_alloc(cone->ends.count + 1, sizeof(size_t));
  part->end_count = cone->ends.count;
  oxl_status status =
      m.inputs && m.outputs && part->output_slots ? make_part(&m, data, err) : oxl_no_memory(err);
  oxl_free((void *)m.inputs);
  oxl_free((void *)m.outputs);
  oxl_map_free(&m.made);
  oxl_map_free(&m.fed);
  oxl_map_free(&m.slots);
  oxl_copier_free(&m.copier);
  oxl_patch_free(&m.patch);
  return status;
}

oxl_status oxl_part_prepare(oxl_part *part, const oxl_subject *subject, bool unoptimized,
                            oxl_error *err) {
  if (subject->run_count) ++*subject->run_count;
  return oxl_backend_prepare(subject->backend, part->model,
                             &(oxl_prepare_options){.unoptimized = unoptimized}, &part->prepared,
                             err);
}

oxl_status oxl_part_run(oxl_part *part, const oxl_data_set *inputs, oxl_error *err) {
  if (!inputs) inputs = &part->inputs;
  return oxl_prepared_run(part->prepared, inputs->items, inputs->count, err);
}

const oxl_datum *oxl_part_result(const oxl_part *part, size_t end) {
  size_t count;
  return &oxl_prepared_outputs(part->prepared, &count)[part->output_slots[end]].datum;
}

oxl_status oxl_declare_outputs(oxl_model *model, const oxl_data_set *results, oxl_error *err) {
  oxl_facts *facts;
  OXL_TRY(oxl_infer_model(model, (oxl_infer_options){0}, &facts, err));
  oxl_patch patch = oxl_patch_begin(model, "cut", err);
  for (size_t i = 0; i < model->graph->output_count; i++) {
    const oxl_value *output = model->graph->outputs[i].value;
    const oxl_fact *fact = oxl_facts_of(facts, output);
    if (output->is_input || (output->declared && output->declared->rank >= 0)) continue;
    oxl_type_draft draft;
    const oxl_type *type = oxl_draft_type(&draft, oxl_facts_symbols(facts), fact);
    const oxl_datum *result = i < results->count ? &results->items[i].datum : NULL;
    if (result && (!type || (type->kind == OXL_TENSOR && type->rank < 0)))
      oxl_declare_as(&patch, output, result, fact->dtype);
    else if (type)
      oxl_patch_set_type(&patch, output, type);
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  oxl_facts_free(facts);
  return status;
}

void oxl_part_free(oxl_part *part) {
  oxl_prepared_free(part->prepared);
  oxl_model_free(part->model);
  oxl_data_set_free(&part->inputs);
  oxl_free(part->output_slots);
  *part = (oxl_part){0};
}
