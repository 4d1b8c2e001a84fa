/* From matched outlines to a list of differences. */
#include <inttypes.h>

#include "tools/differ.h"
#include "tools/outline.h"

enum { MOST_SKIPPED = 256, MOST_NAMED = 6 };

typedef struct {
  oxl_differ *d;
  const oxl_outline *outlines;
} listing;

static const oxl_vertex *maker(const listing *l, int side, const oxl_value *value) {
  return l->outlines[side].of_value[value->id];
}

static bool correspond(const listing *l, const oxl_value *a, const oxl_value *b) {
  return maker(l, 0, a)->partner == maker(l, 1, b) &&
         l->outlines[0].slots[a->id] == l->outlines[1].slots[b->id];
}

typedef struct {
  const oxl_value *items[MOST_SKIPPED];
  size_t count;
} trail;

/* The value, and what it comes from through nodes that the other model lacks. */
static void trace(const listing *l, int side, const oxl_value *value, trail *t) {
  t->items[0] = value;
  t->count = 1;
  for (size_t at = 0; at < t->count; at++) {
    const oxl_vertex *vertex = maker(l, side, t->items[at]);
    const oxl_node *node = vertex->partner ? NULL : vertex->node;
    for (int i = 0; node && i < node->input_count && t->count < MOST_SKIPPED; i++) {
      const oxl_value *input = node->inputs[i].value;
      bool skip = !input;
      for (size_t k = 0; !skip && k < t->count; k++) skip = t->items[k] == input;
      if (!skip) t->items[t->count++] = input;
    }
  }
}

/* A wire is the same if nodes were only put into it or taken out of it. */
static bool same_wire(const listing *l, const oxl_value *a, const oxl_value *b) {
  if (!a || !b) return a == b;
  if (correspond(l, a, b)) return true;
  trail first, second;
  trace(l, 0, a, &first);
  trace(l, 1, b, &second);
  for (size_t i = 0; i < first.count; i++)
    for (size_t k = 0; maker(l, 0, first.items[i])->partner && k < second.count; k++)
      if (correspond(l, first.items[i], second.items[k])) return true;
  return false;
}

static const char *wire_text(oxl_differ *d, const oxl_value *value) {
  if (!value) return NULL;
  const oxl_node *node = value->producer;
  if (!node) return oxl_differ_format(d, "'%s'", value->name);
  return oxl_differ_format(d, "'%s' (from %s)", value->name, node->op_type);
}

static const char *operator_text(oxl_differ *d, const oxl_node *node) {
  const char *overload = oxl_or_empty(node->overload);
  return oxl_differ_format(d, "%s%s%s%s%s", node->domain, *node->domain ? "." : "", node->op_type,
                           *overload ? ":" : "", overload);
}

static oxl_difference about(oxl_difference_kind kind, const oxl_vertex *a, const oxl_vertex *b) {
  static const char *const subjects[] = {"node", "weight", "input", "output", "value", "function"};
  const oxl_vertex *sides[] = {a, b}, *shown = b ? b : a;
  oxl_difference made = {kind, subjects[shown->role],
                         .graph = shown->function ? NULL : shown->graph};
  for (int side = 0; side < 2; side++) {
    const oxl_vertex *v = sides[side];
    if (!v) continue;
    made.node[side] = v->node;
    made.value[side] = v->value;
    made.name[side] = v->node       ? v->node->name
                      : v->function ? v->function->name
                      : v->value    ? v->value->name
                                    : NULL;
  }
  return made;
}

/* ---- What only one model has ---- */

static bool goes_with_its_readers(const oxl_vertex *vertex) {
  bool is_read = false;
  for (uint32_t i = 0; i < vertex->link_count[OXL_AHEAD]; i++) {
    const oxl_vertex *reader = vertex->links[OXL_AHEAD][i].to;
    if (reader == vertex->owner) continue;
    if (reader->partner || !reader->node) return false;
    is_read = true;
  }
  return is_read;
}

static const char *signature_text(const listing *l, int side, const oxl_node *node) {
  oxl_text text = {0};
  oxl_text_printf(&text, "%s(", node->op_type);
  for (int i = 0; i < node->input_count && i < MOST_NAMED; i++) {
    const oxl_value *input = node->inputs[i].value;
    oxl_text_printf(&text, "%s%s", i ? ", " : "", input ? input->name : "_");
    if (input && input->initializer && !maker(l, side, input)->partner)
      oxl_text_printf(&text, ": %s", oxl_differ_weight_text(l->d, input->initializer));
  }
  oxl_text_printf(&text, "%s) gives", node->input_count > MOST_NAMED ? ", ..." : "");
  for (int i = 0; i < node->output_count && i < MOST_NAMED; i++)
    oxl_text_printf(&text, "%s %s", i ? "," : "", node->outputs[i] ? node->outputs[i]->name : "_");
  if (node->output_count > MOST_NAMED) oxl_text_printf(&text, ", ...");
  return oxl_differ_take(l->d, &text);
}

static void list_lone(const listing *l, int side, const oxl_vertex *v) {
  if (v->partner || (v->owner && !v->owner->partner)) return;
  if (v->role == OXL_ROLE_WEIGHT && goes_with_its_readers(v)) return;
  const char *text = NULL;
  if (v->node)
    text = signature_text(l, side, v->node);
  else if (v->role == OXL_ROLE_WEIGHT)
    text = oxl_differ_weight_text(l->d, v->value->initializer);
  else if (v->value && v->value->declared)
    text = oxl_differ_format(l->d, "%s", oxl_type_label(v->value->declared).text);
  if (text)
    oxl_differ_detail(l->d, v->node ? "wiring" : "type", side ? NULL : text, side ? text : NULL);
  oxl_differ_list(l->d, side ? about(OXL_ADDED, NULL, v) : about(OXL_REMOVED, v, NULL));
}

/* ---- What both have ---- */

static bool is_model_output(const listing *l, int side, const oxl_value *value) {
  for (const oxl_use *use = value->uses; use; use = use->next)
    if (!use->node && use->graph == l->outlines[side].model->graph) return true;
  return false;
}

/* An output of the model has its name and type compared as such. */
static void compare_inner_value(const listing *l, const oxl_value *a, const oxl_value *b) {
  if (!a || !b || is_model_output(l, 0, a) || is_model_output(l, 1, b)) return;
  oxl_difference difference = {OXL_RENAMED,
                               a->initializer ? "weight" : "value",
                               {a->name, b->name},
                               .value = {a, b},
                               .graph = b->graph};
  if (strcmp(a->name, b->name) != 0) oxl_differ_list(l->d, difference);
  difference.kind = OXL_ANNOTATED;
  oxl_differ_types(l->d, a->declared, b->declared);
  oxl_differ_list(l->d, difference);
}

static void compare_graphs(oxl_differ *d, const oxl_graph *a, const oxl_graph *b) {
  oxl_difference difference = {OXL_RENAMED, "graph", {a->name, b->name}, .graph = b};
  if (strcmp(oxl_or_empty(a->name), oxl_or_empty(b->name)) != 0) oxl_differ_list(d, difference);
  difference.kind = OXL_CHANGED;
  oxl_differ_notes(d, OXL_NOTES_OF_GRAPH, a->source, b->source);
  oxl_differ_list(d, difference);
}

static void compare_subgraphs(oxl_differ *d, const oxl_node *a, const oxl_node *b) {
  for (int k = 0; k < a->attr_count; k++) {
    const oxl_attr *x = &a->attrs[k];
    const oxl_attr *y = oxl_attr_graph_count(x) ? oxl_attr_find(b, x->name, x->type) : NULL;
    for (size_t i = 0; y && i < x->count && i < y->count; i++)
      compare_graphs(d, x->graphs[i], y->graphs[i]);
  }
}

static void compare_nodes(const listing *l, const oxl_vertex *first) {
  oxl_differ *d = l->d;
  const oxl_node *a = first->node, *b = first->partner->node;
  d->diff->partners[0][a->id] = b;
  d->diff->partners[1][b->id] = a;
  d->diff->matched_nodes++;
  if (strcmp(a->op_type, b->op_type) != 0 || strcmp(a->domain, b->domain) != 0 ||
      strcmp(oxl_or_empty(a->overload), oxl_or_empty(b->overload)) != 0)
    oxl_differ_detail(d, "operator", operator_text(d, a), operator_text(d, b));
  oxl_differ_attrs(d, a->attrs, (size_t)a->attr_count, b->attrs, (size_t)b->attr_count);
  for (int i = 0; i < a->input_count || i < b->input_count; i++) {
    const oxl_value *x = oxl_node_input(a, i), *y = oxl_node_input(b, i);
    if (!same_wire(l, x, y))
      oxl_differ_detail(d, oxl_differ_format(d, "input %d", i), wire_text(d, x), wire_text(d, y));
  }
  for (int i = 0; i < a->output_count || i < b->output_count; i++) {
    const oxl_value *x = oxl_node_output(a, i), *y = oxl_node_output(b, i);
    if (!x != !y)
      oxl_differ_detail(d, oxl_differ_format(d, "output %d", i), x ? x->name : NULL,
                        y ? y->name : NULL);
  }
  oxl_differ_notes(d, OXL_NOTES_OF_NODE, a->source, b->source);
  oxl_differ_list(d, about(OXL_CHANGED, first, first->partner));
  if (strcmp(oxl_or_empty(a->name), oxl_or_empty(b->name)) != 0)
    oxl_differ_list(d, about(OXL_RENAMED, first, first->partner));
  for (int i = 0; i < a->output_count; i++)
    compare_inner_value(l, a->outputs[i], oxl_node_output(b, i));
  compare_subgraphs(d, a, b);
}

static oxl_bytes port_source(const oxl_vertex *v) {
  const oxl_bytes *all =
      v->role == OXL_ROLE_INPUT ? v->graph->input_sources : v->graph->output_sources;
  return all ? all[v->index] : (oxl_bytes){0};
}

static void compare_ports(const listing *l, const oxl_vertex *a, const oxl_vertex *b) {
  oxl_differ *d = l->d;
  if (a->role == OXL_ROLE_OUTPUT && !same_wire(l, a->value, b->value))
    oxl_differ_detail(d, "source", wire_text(d, a->value), wire_text(d, b->value));
  if (a->owner && a->position != b->position)
    oxl_differ_detail(d, "position", oxl_differ_format(d, "%u", a->position),
                      oxl_differ_format(d, "%u", b->position));
  if (!a->owner && a->value && b->value) {
    oxl_differ_texts(d, "name", a->value->name, b->value->name);
    oxl_differ_types(d, a->value->declared, b->value->declared);
  }
  oxl_differ_notes(d, OXL_NOTES_OF_PORT, port_source(a), port_source(b));
  oxl_differ_list(d, about(OXL_CHANGED, a, b));
  if (a->owner && a->role == OXL_ROLE_INPUT) compare_inner_value(l, a->value, b->value);
}

static void compare_weights(const listing *l, const oxl_vertex *first) {
  const oxl_value *a = first->value, *b = first->partner->value;
  const oxl_weight *x = a->initializer, *y = b->initializer;
  oxl_differ_weights(l->d, NULL, x, y);
  oxl_differ_texts(l->d, "also an input", a->is_input ? "yes" : "no", b->is_input ? "yes" : "no");
  oxl_differ_notes(l->d, OXL_NOTES_OF_WEIGHT, (x->values ? x->values : x)->source,
                   (y->values ? y->values : y)->source);
  oxl_differ_list(l->d, about(OXL_CHANGED, first, first->partner));
  compare_inner_value(l, a, b);
}

static void compare_functions(oxl_differ *d, const oxl_vertex *first) {
  const oxl_function *a = first->function, *b = first->partner->function;
  oxl_differ_attrs(d, a->defaults, a->default_count, b->defaults, b->default_count);
  oxl_differ_notes(d, OXL_NOTES_OF_FUNCTION, a->source, b->source);
  oxl_differ_list(d, about(OXL_CHANGED, first, first->partner));
  oxl_differ_opsets(d, a->body, b->body);
}

static void compare_pair(const listing *l, const oxl_vertex *a) {
  switch (a->role) {
    case OXL_ROLE_NODE: compare_nodes(l, a); break;
    case OXL_ROLE_WEIGHT: compare_weights(l, a); break;
    case OXL_ROLE_INPUT:
    case OXL_ROLE_OUTPUT: compare_ports(l, a, a->partner); break;
    case OXL_ROLE_UNDEFINED: compare_inner_value(l, a->value, a->partner->value); break;
    case OXL_ROLE_FUNCTION: compare_functions(l->d, a); break;
  }
}

/* Of the inputs, or outputs, that both models have. */
static void compare_order(const listing *l, oxl_role role, const char *what) {
  oxl_text names[2] = {{0}, {0}};
  bool moved = false;
  for (int side = 0; side < 2; side++) {
    uint32_t previous = 0;
    for (size_t i = 0; i < l->outlines[side].vertices.count; i++) {
      const oxl_vertex *v = l->outlines[side].vertices.items[i];
      if (v->role != role || v->owner || !v->partner || !v->value) continue;
      moved |= v->partner->position < previous;
      previous = v->partner->position;
      oxl_text_printf(&names[side], "%s%s", names[side].size ? ", " : "", v->value->name);
    }
  }
  const char *before = oxl_differ_take(l->d, &names[0]), *after = oxl_differ_take(l->d, &names[1]);
  if (moved) oxl_differ_detail(l->d, what, before, after);
}

static void compare_numbers(oxl_differ *d, const char *what, int64_t a, int64_t b) {
  oxl_differ_texts(d, what, oxl_differ_format(d, "%" PRId64, a),
                   oxl_differ_format(d, "%" PRId64, b));
}

static void compare_models(const listing *l, const oxl_model *a, const oxl_model *b) {
  oxl_differ *d = l->d;
  compare_numbers(d, "IR version", a->ir_version, b->ir_version);
  oxl_differ_texts(d, "producer", a->producer_name, b->producer_name);
  oxl_differ_texts(d, "producer version", a->producer_version, b->producer_version);
  oxl_differ_texts(d, "domain", a->domain, b->domain);
  compare_numbers(d, "version", a->version, b->version);
  oxl_differ_texts(d, "description", a->doc, b->doc);
  oxl_differ_notes(d, OXL_NOTES_OF_MODEL, a->source, b->source);
  compare_order(l, OXL_ROLE_INPUT, "order of inputs");
  compare_order(l, OXL_ROLE_OUTPUT, "order of outputs");
  oxl_differ_list(d, (oxl_difference){OXL_CHANGED, "model"});
  oxl_differ_opsets(d, a->graph, b->graph);
  oxl_differ_metadata(d, a, b);
  compare_graphs(d, a->graph, b->graph);
}

/* In the order of the second model. What was removed comes near where it was. */
static void list_differences(const listing *l) {
  oxl_vertex *const *old = l->outlines[0].vertices.items;
  size_t passed = 0, old_count = l->outlines[0].vertices.count;
  for (size_t i = 0; i <= l->outlines[1].vertices.count; i++) {
    const oxl_vertex *v =
        i < l->outlines[1].vertices.count ? l->outlines[1].vertices.items[i] : NULL;
    size_t reached = !v ? old_count : v->partner && v->node ? v->partner->order : 0;
    while (passed < old_count && (passed < reached || !old[passed]->partner))
      list_lone(l, 0, old[passed++]);
    if (v) list_lone(l, 1, v);
    if (v && v->partner) compare_pair(l, v->partner);
    passed += v && passed < old_count && old[passed] == v->partner;
  }
}

static oxl_status compare(const oxl_model *const models[2], bool whole, oxl_diff *diff,
                          oxl_error *err) {
  *diff = (oxl_diff){0};
  oxl_outline outlines[2] = {{0}, {0}};
  oxl_differ d = {diff, OXL_OK, err};
  for (int side = 0; side < 2 && d.status == OXL_OK; side++) {
    diff->partners[side] = OXL_NEW(&diff->arena, const oxl_node *, models[side]->node_count + 1);
    if (oxl_differ_has_memory(&d, diff->partners[side]))
      d.status = oxl_outline_model(models[side], whole, &outlines[side], err);
  }
  if (d.status == OXL_OK) d.status = oxl_match_outlines(outlines, err);
  if (d.status == OXL_OK && whole) compare_models(&(listing){&d, outlines}, models[0], models[1]);
  if (d.status == OXL_OK) list_differences(&(listing){&d, outlines});
  for (int side = 0; side < 2; side++) oxl_outline_free(&outlines[side]);
  return d.status;
}

oxl_status oxl_diff_models(const oxl_model *first, const oxl_model *second, oxl_diff *diff,
                           oxl_error *err) {
  return compare((const oxl_model *[]){first, second}, true, diff, err);
}

oxl_status oxl_diff_functions(const oxl_model *first, const oxl_model *second, oxl_diff *diff,
                              oxl_error *err) {
  return compare((const oxl_model *[]){first, second}, false, diff, err);
}

void oxl_diff_free(oxl_diff *diff) {
  oxl_free(diff->changes.items);
  oxl_free(diff->renames.items);
  oxl_free(diff->annotations.items);
  oxl_arena_free(&diff->arena);
  *diff = (oxl_diff){0};
}
