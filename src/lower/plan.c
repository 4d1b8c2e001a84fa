#include "lower/plan.h"

#include "base/map.h"
#include "base/text.h"
#include "ops/reduced.h"

enum { UNREAD = -1, SEVERAL_GROUPS = -2, MOST_LISTED = 40 };

typedef struct {
  const oxl_node *example;
  size_t count;
} missing_op;

typedef struct {
  const oxl_plan_options *options;
  OXL_ARRAY(missing_op) missing;
  oxl_error *err;
} planner;

typedef struct {
  oxl_slot slot;
  const oxl_value *value;
  int index;
  bool is_input, is_made;
  int reader_group; /* The fused group that all its readers belong to, if there is one. */
  int readers;
  bool read_by_others; /* Than elementwise nodes. */
} draft_slot;

/* Nodes are visited last to first, so `nodes` is reversed and node numbers count from the end. */
typedef struct {
  planner *planner;
  oxl_arena arena;
  oxl_map by_value;
  OXL_ARRAY(draft_slot *) slots;
  OXL_ARRAY(oxl_plan_node) nodes;
  OXL_ARRAY(oxl_subplan) subplans;
  oxl_value_list reads;
} draft;

static oxl_status plan_nodes(planner *p, const oxl_plan_source *source, const oxl_plan **plan);

static draft_slot *find_slot(const draft *d, const oxl_value *value) {
  return value ? oxl_map_get(&d->by_value, &value->id, sizeof value->id) : NULL;
}

static draft_slot *slot_for(draft *d, const oxl_value *value) {
  draft_slot *slot = find_slot(d, value);
  if (slot) return slot;
  slot = OXL_NEW(&d->arena, draft_slot, 1);
  if (!slot) return NULL;
  *slot = (draft_slot){{NULL, -1, -1}, value, (int)d->slots.count, .reader_group = UNREAD};
  bool added =
      OXL_PUSH(&d->slots, slot) && oxl_map_put(&d->by_value, &value->id, sizeof value->id, slot);
  return added ? slot : NULL;
}

static oxl_status note_missing(planner *p, const oxl_node *node) {
  for (size_t i = 0; i < p->missing.count; i++) {
    const oxl_node *seen = p->missing.items[i].example;
    if (strcmp(seen->op_type, node->op_type) != 0 || strcmp(seen->domain, node->domain) != 0)
      continue;
    p->missing.items[i] = (missing_op){node, p->missing.items[i].count + 1};
    return OXL_OK;
  }
  bool noted = p->missing.count > MOST_LISTED || OXL_PUSH(&p->missing, (missing_op){node, 1});
  return noted ? OXL_OK : oxl_no_memory(p->err);
}

/* In a reduced runtime: a line of its config for each domain and opset that it lacks some of. */
static void tell_lines_to_add(const planner *p) {
  oxl_text lines = {0};
  const oxl_node *last = NULL;
  for (size_t i = p->missing.count; i-- > 0;) {
    const oxl_node *node = p->missing.items[i].example;
    if (!oxl_is_left_out(node)) continue;
    if (last && last->opset == node->opset && !strcmp(last->domain, node->domain))
      oxl_text_printf(&lines, ",%s", node->op_type);
    else
      oxl_text_printf(&lines, "\n%s;%d;%s", oxl_domain_name(node->domain), node->opset,
                      node->op_type);
    last = node;
  }
  oxl_error told = *p->err;
  if (last)
    oxl_error_set(p->err, "%s. This is a reduced runtime: add this to its config, and rebuild:%s",
                  told.message, oxl_text_string(&lines));
  oxl_text_free(&lines);
}

static oxl_status report_missing(const planner *p) {
  oxl_text list = {0};
  for (size_t i = p->missing.count; i-- > 0;) {
    const missing_op *missing = &p->missing.items[i];
    const oxl_node *node = missing->example;
    oxl_text_printf(&list, "%.128s", oxl_operator_label(node->domain, node->op_type).text);
    if (!node->opset)
      oxl_text_printf(&list, " (its domain is not imported)");
    else if (!*node->domain)
      oxl_text_printf(&list, " (opset %d)", node->opset);
    /* The debugger plans each node alone, so a count of 1 may not be the model's. */
    if (missing->count > 1) oxl_text_printf(&list, " in %zu nodes", missing->count);
    if (i) oxl_text_printf(&list, ", ");
  }
  oxl_error_set(p->err, "unsupported operator%s: %s%s", oxl_plural(p->missing.count),
                oxl_text_string(&list), p->missing.count > MOST_LISTED ? ", and more" : "");
  oxl_text_free(&list);
  if (OXL_IS_REDUCED) tell_lines_to_add(p);
  return OXL_UNSUPPORTED;
}

/* Its inputs are the graph's own, then the outer values that it reads, which join `reads`. */
static oxl_status plan_subgraph(draft *d, const oxl_graph *graph, oxl_value_list *captures,
                                oxl_value_list *ends) {
  oxl_error *err = d->planner->err;
  oxl_subplan subplan = {graph, .first_capture = (int)d->reads.count};
  OXL_TRY(oxl_graph_captures(graph, captures, err));
  bool listed = true;
  for (size_t i = 0; i < graph->output_count; i++)
    listed &= OXL_PUSH(ends, graph->outputs[i].value);
  for (size_t i = 0; i < graph->input_count; i++)
    if (!graph->inputs[i]->initializer) listed &= OXL_PUSH(ends, graph->inputs[i]);
  subplan.own_input_count = (int)(ends->count - graph->output_count);
  for (size_t i = 0; i < captures->count; i++)
    if (!captures->items[i]->initializer)
      listed &= OXL_PUSH(ends, captures->items[i]) && OXL_PUSH(&d->reads, captures->items[i]);
  if (!listed || !OXL_RESERVE(ends, 1)) return oxl_no_memory(err);
  oxl_plan_source source = {graph->first,
                            graph->last,
                            ends->items + graph->output_count,
                            ends->items,
                            ends->count - graph->output_count,
                            graph->output_count};
  if (!d->planner->options->leaves_subgraphs)
    OXL_TRY(plan_nodes(d->planner, &source, &subplan.plan));
  return OXL_PUSH(&d->subplans, subplan) ? OXL_OK : oxl_no_memory(err);
}

static oxl_status list_reads(draft *d, const oxl_node *node) {
  d->reads.count = 0;
  for (int i = 0; i < node->input_count; i++)
    if (!OXL_PUSH(&d->reads, node->inputs[i].value)) return oxl_no_memory(d->planner->err);
  for (int i = 0; i < node->attr_count; i++) {
    const oxl_attr *attr = &node->attrs[i];
    if (attr->type != OXL_ATTR_GRAPH || !attr->count) continue;
    oxl_value_list captures = {0}, ends = {0};
    oxl_status status = plan_subgraph(d, attr->graphs[0], &captures, &ends);
    oxl_free((void *)captures.items);
    oxl_free((void *)ends.items);
    if (status != OXL_OK)
      return oxl_context(d->planner->err, status, "%s", oxl_node_label(node).text);
  }
  return OXL_OK;
}

/* A value fuses when one node reads it, or when elementwise readers meet again, as in x * f(x).
 * Gives the node's group, which is named after the last node in it. */
static int decide_fusion(draft *d, const oxl_node *node, bool elementwise) {
  int group = (int)d->nodes.count;
  for (int i = 0; i < node->output_count; i++) {
    draft_slot *out = find_slot(d, node->outputs[i]);
    if (!out || !d->planner->options->fuse || out->slot.output >= 0) continue;
    out->slot.fuses = out->readers <= 1 || (!out->read_by_others && out->reader_group >= 0);
    if (elementwise && node->output_count == 1 && out->readers && out->slot.fuses &&
        !out->read_by_others)
      group = out->reader_group;
  }
  return group;
}

static oxl_status add_node(draft *d, const oxl_node *node) {
  planner *p = d->planner;
  oxl_plan_node added = {node, oxl_op_find(node), oxl_signature_find(node)};
  const oxl_op *op = added.op;
  if (!op || !added.signature) OXL_TRY(note_missing(p, node));
  added.first_subplan = (int)d->subplans.count;
  OXL_TRY(list_reads(d, node));
  added.subplan_count = (int)d->subplans.count - added.first_subplan;
  added.input_count = (int)d->reads.count;
  int *slots = OXL_NEW(p->options->arena, int, d->reads.count + (size_t)node->output_count);
  if (!slots) return oxl_no_memory(p->err);
  added.inputs = slots;
  added.outputs = slots + added.input_count;

  unsigned flags = op ? op->flags : 0;
  int group = decide_fusion(d, node, flags & OXL_OP_ELEMENTWISE);
  for (int i = 0; i < node->output_count; i++) {
    draft_slot *out = find_slot(d, node->outputs[i]);
    slots[added.input_count + i] = out && !out->is_input ? out->index : OXL_NO_SLOT;
    if (out) out->is_made = true;
  }
  for (int i = 0; i < added.input_count; i++) {
    draft_slot *in = d->reads.items[i] ? slot_for(d, d->reads.items[i]) : NULL;
    if (d->reads.items[i] && !in) return oxl_no_memory(p->err);
    slots[i] = in ? in->index : OXL_NO_SLOT;
    if (!in || flags & OXL_OP_SHAPE_ONLY) continue;
    if (!in->readers++) in->slot.last_use = (int)d->nodes.count;
    in->reader_group =
        in->reader_group == UNREAD || in->reader_group == group ? group : SEVERAL_GROUPS;
    in->read_by_others |= !(flags & OXL_OP_ELEMENTWISE);
  }
  if (op && op->prepare) {
    oxl_status status = op->prepare(node, p->options->arena, &added.prepared, p->err);
    if (status != OXL_OK) return oxl_context(p->err, status, "%s", oxl_node_label(node).text);
  }
  return OXL_PUSH(&d->nodes, added) ? OXL_OK : oxl_no_memory(p->err);
}

static bool is_needed(const draft *d, const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++) {
    const draft_slot *out = find_slot(d, node->outputs[i]);
    if (out && !out->is_input) return true;
  }
  return false;
}

static oxl_status finish_slot(const draft *d, const draft_slot *from, oxl_slot *slot) {
  const planner *p = d->planner;
  const oxl_value *value = from->value;
  *slot = from->slot;
  if (slot->last_use >= 0) slot->last_use = (int)d->nodes.count - 1 - slot->last_use;
  if (from->is_input || from->is_made) return OXL_OK;
  if (!value->initializer) {
    const oxl_node *reader = value->uses ? value->uses->node : NULL;
    return oxl_fail(p->err, OXL_BAD_MODEL, "%s needs '%s', which nothing makes",
                    reader ? oxl_node_label(reader).text : "an output", value->name);
  }
  oxl_fact *fact = OXL_NEW(p->options->arena, oxl_fact, 1);
  if (!fact) return oxl_no_memory(p->err);
  slot->constant = fact;
  return oxl_fact_of_weight(fact, value->initializer, p->options->arena, p->err);
}

static oxl_status draft_plan(draft *d, const oxl_plan_source *source, oxl_plan *plan) {
  oxl_arena *arena = d->planner->options->arena;
  oxl_error *err = d->planner->err;
  int *ends = OXL_NEW(arena, int, source->input_count + source->output_count);
  if (!ends) return oxl_no_memory(err);
  for (size_t i = 0; i < source->input_count + source->output_count; i++) {
    bool is_input = i < source->input_count;
    const oxl_value *value =
        is_input ? source->inputs[i] : source->outputs[i - source->input_count];
    if (!value) return oxl_fail(err, OXL_BAD_MODEL, "a graph's output has no name");
    draft_slot *slot = slot_for(d, value);
    if (!slot) return oxl_no_memory(err);
    ends[i] = slot->index;
    slot->is_input |= is_input;
    if (!is_input && slot->slot.output < 0) slot->slot.output = (int)(i - source->input_count);
  }
  for (const oxl_node *node = source->last; node;
       node = node == source->first ? NULL : node->previous)
    if (is_needed(d, node)) OXL_TRY(add_node(d, node));

  oxl_plan_node *nodes = OXL_NEW(arena, oxl_plan_node, d->nodes.count);
  oxl_slot *slots = OXL_NEW(arena, oxl_slot, d->slots.count);
  *plan = (oxl_plan){
      .target = d->planner->options->target,
      .optimized = d->planner->options->fuse,
      .constants = d->planner->options->constants,
      .nodes = nodes,
      .slots = slots,
      .subplans = oxl_arena_copy(arena, d->subplans.items, d->subplans.count * sizeof(oxl_subplan)),
      .inputs = ends,
      .outputs = ends + source->input_count,
      .node_count = (int)d->nodes.count,
      .slot_count = (int)d->slots.count,
      .subplan_count = (int)d->subplans.count,
      .input_count = (int)source->input_count,
      .output_count = (int)source->output_count};
  if (!nodes || !slots || !plan->subplans) return oxl_no_memory(err);
  for (size_t i = 0; i < d->nodes.count; i++) nodes[i] = d->nodes.items[d->nodes.count - 1 - i];
  for (size_t i = 0; i < d->slots.count; i++) OXL_TRY(finish_slot(d, d->slots.items[i], &slots[i]));
  return OXL_OK;
}

static oxl_status plan_nodes(planner *p, const oxl_plan_source *source, const oxl_plan **plan) {
  oxl_plan *made = OXL_NEW(p->options->arena, oxl_plan, 1);
  if (!made) return oxl_no_memory(p->err);
  draft d = {p};
  oxl_status status = draft_plan(&d, source, made);
  oxl_arena_free(&d.arena);
  oxl_map_free(&d.by_value);
  oxl_free((void *)d.slots.items);
  oxl_free(d.nodes.items);
  oxl_free(d.subplans.items);
  oxl_free((void *)d.reads.items);
  *plan = made;
  return status;
}

oxl_status oxl_plan_create(const oxl_plan_source *source, const oxl_plan_options *options,
                           const oxl_plan **plan, oxl_error *err) {
  planner p = {options, .err = err};
  oxl_status status = plan_nodes(&p, source, plan);
  if (status == OXL_OK && p.missing.count) status = report_missing(&p);
  oxl_free(p.missing.items);
  return status;
}
