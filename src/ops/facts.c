#include <string.h>

#include "ops/facts_state.h"

/* What a loop has been seen not to keep in a carried value. The lower bits stand for its axes. */
enum { DOUBTED_RANK = 1 << OXL_MAX_RANK, DOUBTED_TYPE = DOUBTED_RANK << 1 };
enum { RETYPED = DOUBTED_TYPE << 1 }; /* Its element type surely changes, which ONNX forbids. */
/* A whole nest of loops is inferred in rounds until no doubt is new, so that the time does not
 * multiply with each level. Late rounds give up on what is carried, which always holds. */
enum { ROUNDS_WITH_SHAPES = 4, ROUNDS_WITH_TYPES = 6 };

static oxl_fact *slot(const oxl_facts *facts, const oxl_value *value) {
  return &oxl_entry_of(facts, value)->fact;
}

static oxl_status make_slot(oxl_facts *facts, const oxl_value *value, oxl_error *err) {
  while (facts->pages.count <= value->id / OXL_FACTS_PAGE)
    if (!OXL_PUSH(&facts->pages, NULL)) return oxl_no_memory(err);
  oxl_fact_entry **page = &facts->pages.items[value->id / OXL_FACTS_PAGE];
  if (!*page) *page = OXL_NEW(&facts->arena, oxl_fact_entry, OXL_FACTS_PAGE);
  return *page ? OXL_OK : oxl_no_memory(err);
}

static oxl_status set_problem(oxl_facts *facts, const oxl_node *node, oxl_status status,
                              const char *problem, oxl_error *err) {
  if (problem && !(problem = oxl_arena_text(&facts->arena, problem))) return oxl_no_memory(err);
  if (problem && !facts->call_depth && !oxl_facts_problem(facts, node) &&
      !OXL_PUSH(&facts->faulty, node))
    return oxl_no_memory(err);
  while (problem && facts->problems.count <= node->id)
    if (!OXL_PUSH(&facts->problems, (oxl_node_problem){0})) return oxl_no_memory(err);
  facts->nest_matters += status == OXL_BAD_SHAPE;
  if (node->id < facts->problems.count)
    facts->problems.items[node->id] = (oxl_node_problem){problem, status};
  return OXL_OK;
}

/* ---- Declared types ---- */

static bool uses_annotations(const oxl_facts *facts) {
  return !facts->options.proven_only && !facts->options.without_annotations;
}

static const oxl_type *innermost(const oxl_type *type) {
  while (type->element && (type->kind == OXL_SEQUENCE || type->kind == OXL_OPTIONAL))
    type = type->element;
  return type;
}

static oxl_dim declared_dim(oxl_facts *facts, oxl_declared_dim dim) {
  if (dim.size >= 0) return dim.size;
  bool named = dim.name && !facts->options.proven_only && strcmp(dim.name, "?") != 0;
  return named ? oxl_dim_named(facts->symbols, dim.name) : oxl_dim_unknown(facts->symbols);
}

/* Fills the gaps of `fact`. Unknown sizes up to the handle `inherited` came in with the node's
 * inputs; they say which sizes are equal, so they are no gaps. */
static void fill_from_declared(oxl_facts *facts, oxl_fact *fact, const oxl_type *type,
                               oxl_dim inherited) {
  if (!type || !type->kind) return;
  if (!fact->kind) *fact = (oxl_fact){type->kind, .shape.rank = OXL_UNKNOWN_RANK};
  if (fact->kind != type->kind) return;
  if (type->kind == OXL_OPTIONAL && type->element && !fact->held) fact->held = type->element->kind;
  const oxl_type *tensor = innermost(type);
  if (tensor->kind == OXL_MAP && tensor != type) return;
  if (!fact->dtype && oxl_dtype_is_valid(tensor->dtype)) fact->dtype = tensor->dtype;
  if (tensor->kind != OXL_TENSOR || tensor->rank > OXL_MAX_RANK) return;
  if (facts->options.proven_only && type->kind != OXL_TENSOR) return;
  oxl_shape *shape = &fact->shape;
  if (shape->rank >= 0 && shape->rank != tensor->rank) return;
  for (int i = 0; i < tensor->rank; i++)
    if (shape->rank < 0 ||
        (shape->dims[i] > inherited && oxl_dim_holds_unknown(facts->symbols, shape->dims[i])))
      shape->dims[i] = declared_dim(facts, tensor->dims[i]);
  shape->rank = tensor->rank;
}

void oxl_facts_fill_gaps(oxl_facts *facts, oxl_fact *fact, const oxl_type *type) {
  if (uses_annotations(facts))
    fill_from_declared(facts, fact, type, oxl_symbols_newest(facts->symbols));
}

/* Brings up to date the fact of a value that no node makes. */
static oxl_status seed(oxl_facts *facts, const oxl_value *value, oxl_error *err) {
  OXL_TRY(make_slot(facts, value, err));
  oxl_fact *fact = slot(facts, value);
  if (value->is_input && oxl_is_function_body(value->graph)) return OXL_OK; /* A call tells. */
  bool in_main_graph = !value->graph->owner;
  /* A subgraph's inputs get their values from its owner, and no run checks their types. */
  if (value->initializer && (in_main_graph || !value->is_input)) {
    if (fact->weight == value->initializer) return OXL_OK;
    oxl_status status = oxl_fact_of_weight(fact, value->initializer, &facts->arena, err);
    return status == OXL_OK ? status : oxl_context(err, status, "weight '%s'", value->name);
  }
  if (fact->weight) *fact = (oxl_fact){0};
  if (!fact->kind && value->is_input && (in_main_graph || uses_annotations(facts)))
    fill_from_declared(facts, fact, value->declared, 0);
  return OXL_OK;
}

oxl_status oxl_facts_reseed(oxl_facts *facts, const oxl_value *value, oxl_error *err) {
  OXL_TRY(make_slot(facts, value, err));
  *slot(facts, value) = (oxl_fact){0};
  return seed(facts, value, err);
}

void oxl_facts_watch(oxl_facts *facts, oxl_facts_watcher *watcher) {
  facts->watcher = watcher;
  if (watcher) facts->expanded = 0;
}

bool oxl_is_given_size(const oxl_facts *facts, const oxl_node *node, oxl_dim dim) {
  for (int i = 0; i < node->input_count; i++) {
    const oxl_fact *fact = oxl_facts_of(facts, node->inputs[i].value);
    for (int axis = 0; fact->kind && axis < fact->shape.rank; axis++)
      if (fact->shape.dims[axis] == dim) return true;
    for (int k = 0; fact->elements && k < oxl_followed_count(fact); k++)
      if (fact->elements[k] == dim) return true;
  }
  return false;
}

/* A formula such as 2*? is interned, so its handle is old if it has been worked out before. It is
 * a gap all the same. Subgraphs may pass one on from around them. */
static void open_formulas(oxl_facts *facts, const oxl_node *node, oxl_fact *fact,
                          const oxl_type *type) {
  if (!type || !fact->kind || innermost(type)->rank != fact->shape.rank) return;
  for (int i = 0; i < fact->shape.rank; i++) {
    oxl_dim *dim = &fact->shape.dims[i];
    if (oxl_dim_is_formula_of_unknown(facts->symbols, *dim) && !oxl_has_subgraphs(node) &&
        !oxl_is_given_size(facts, node, *dim))
      *dim = oxl_dim_unknown(facts->symbols);
  }
}

/* Makes `found`, with its gaps filled, the fact of the value. NULL stands for a fault. */
static void settle(oxl_facts *facts, const oxl_node *node, const oxl_value *value,
                   const oxl_fact *found, oxl_dim inherited) {
  oxl_facts_watcher *watcher = node ? facts->watcher : NULL;
  oxl_fact *fact = slot(facts, value), old;
  if (watcher) old = *fact;
  *fact = found ? *found : (oxl_fact){0};
  if (found && uses_annotations(facts)) {
    const oxl_type *type =
        watcher ? watcher->review(watcher, node, value, &old, fact) : value->declared;
    if (node) open_formulas(facts, node, fact, type);
    fill_from_declared(facts, fact, type, inherited);
  }
  if (watcher) watcher->settled(watcher, node, value, &old, fact);
}

oxl_status oxl_facts_assign(oxl_facts *facts, const oxl_node *node, const oxl_value *value,
                            const oxl_fact *fact, oxl_error *err) {
  OXL_TRY(make_slot(facts, value, err));
  oxl_fact *now = slot(facts, value), old = *now;
  *now = *fact;
  if (node && facts->watcher) facts->watcher->settled(facts->watcher, node, value, &old, now);
  return OXL_OK;
}

/* ---- Nodes ---- */

static oxl_status apply_rule(oxl_facts *facts, const oxl_node *own, const oxl_function *callee,
                             oxl_fact *outputs, oxl_error *err) {
  const oxl_node *node = oxl_as_called(facts, own);
  const oxl_fact **inputs = OXL_NEW(&facts->scratch, const oxl_fact *, (size_t)own->input_count);
  if (!node || !inputs) return oxl_no_memory(err);
  for (int i = 0; i < node->input_count; i++) {
    const oxl_value *value = node->inputs[i].value;
    if (value && !oxl_value_is_defined(value)) {
      if (!oxl_outdate_call(facts, own)) return oxl_no_memory(err);
      return oxl_fail(err, OXL_BAD_MODEL, "it reads '%s', which nothing defines", value->name);
    }
    inputs[i] = value ? oxl_facts_of(facts, value) : NULL;
  }
  if (callee) return oxl_infer_call(facts, own, callee, outputs, err);
  oxl_inference c = {.node = node,
                     .inputs = inputs,
                     .outputs = outputs,
                     .symbols = facts->symbols,
                     .arena = &facts->arena,
                     .attrs = facts->attrs,
                     .err = err,
                     .facts = facts,
                     .optimistic = !facts->options.proven_only,
                     .sizes_fit = facts->options.sizes_fit};
  c.op = oxl_op_resolve(node, &c.signature);
  return c.signature ? oxl_infer_node(&c) : OXL_OK;
}

static oxl_status infer_node(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  oxl_fact *outputs = OXL_NEW(&facts->scratch, oxl_fact, (size_t)node->output_count);
  if (!outputs) return oxl_no_memory(err);
  for (int i = 0; i < node->input_count; i++) {
    const oxl_value *value = node->inputs[i].value;
    if (value && !value->producer) OXL_TRY(seed(facts, value, err));
  }

  oxl_dim inherited = oxl_symbols_newest(facts->symbols);
  const oxl_function *callee = oxl_callee_of(node);
  if (facts->call_depth && facts->round <= 1) OXL_TRY(oxl_count_expanded(facts, node, err));
  oxl_status status = apply_rule(facts, node, callee, outputs, err);
  if (status == OXL_NO_MEMORY || status == OXL_IO_ERROR || status == OXL_BAD_FILE)
    return oxl_context(err, status, "%s", oxl_node_label(node).text);

  for (int i = 0; i < node->output_count; i++) {
    const oxl_value *value = node->outputs[i];
    if (!value) continue;
    OXL_TRY(make_slot(facts, value, err));
    settle(facts, node, value, status == OXL_OK || (callee && outputs[i].kind) ? &outputs[i] : NULL,
           inherited);
    if (status != OXL_OK || facts->options.proven_only) continue;
    const oxl_fact *fact = slot(facts, value);
    for (int axis = 0; axis < fact->shape.rank; axis++)
      if (fact->shape.dims[axis] < 0) oxl_dim_assume_size(facts->symbols, fact->shape.dims[axis]);
  }
  return set_problem(facts, node, status, status == OXL_OK ? NULL : err->message, err);
}

static oxl_status infer_with_subgraphs(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  oxl_arena_mark mark = oxl_arena_save(&facts->scratch);
  facts->last_owner = NULL;
  oxl_status status = infer_node(facts, node, err);
  oxl_arena_rewind(&facts->scratch, mark);
  OXL_TRY(status);
  if (facts->last_owner != node) { /* No rule has told their inputs. */
    OXL_EACH_SUBGRAPH(subgraph, node) {
      if (oxl_callee_of(node) && oxl_shown_call(facts, oxl_callee_of(node)->body) == node)
        break; /* The function has. */
      for (size_t i = 0; i < subgraph->input_count; i++) {
        OXL_TRY(make_slot(facts, subgraph->inputs[i], err));
        *slot(facts, subgraph->inputs[i]) = (oxl_fact){0};
      }
      OXL_TRY(oxl_facts_infer_graph(facts, subgraph, err));
    }
  }
  return oxl_symbols_failed(facts->symbols) ? oxl_no_memory(err) : OXL_OK;
}

static oxl_status infer_nest(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  /* Each node of a function is a nest of its own. */
  if (oxl_callee_of(node) && !oxl_has_subgraphs(node))
    return infer_with_subgraphs(facts, node, err);
  oxl_status status;
  facts->nest++;
  do {
    facts->has_new_doubts = false;
    facts->round++;
    status = infer_with_subgraphs(facts, node, err);
  } while (status == OXL_OK && facts->has_new_doubts);
  facts->round = 0;
  return status;
}

oxl_status oxl_facts_update(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  if (!facts->watcher) facts->expanded = 0;
  return infer_nest(facts, node, err);
}

oxl_status oxl_facts_infer_graph(oxl_facts *facts, const oxl_graph *graph, oxl_error *err) {
  for (size_t i = 0; i < graph->input_count; i++) OXL_TRY(seed(facts, graph->inputs[i], err));
  for (size_t i = 0; i < graph->initializer_count; i++)
    OXL_TRY(seed(facts, graph->initializers[i], err));
  if (facts->resumes && !facts->round)
    OXL_TRY(facts->watcher->resume(facts->watcher, graph, err));
  else
    for (const oxl_node *node = graph->first; node; node = node->next)
      OXL_TRY((facts->round ? infer_with_subgraphs : infer_nest)(facts, node, err));
  for (size_t i = 0; i < graph->output_count; i++)
    if (!graph->outputs[i].value->producer) OXL_TRY(seed(facts, graph->outputs[i].value, err));
  return OXL_OK;
}

/* ---- Subgraphs ---- */

static oxl_fact without_doubted(const oxl_facts *facts, const oxl_fact *first, uint32_t doubts) {
  if (doubts & DOUBTED_TYPE || facts->round > ROUNDS_WITH_TYPES)
    return oxl_fact_type(&(oxl_fact){0});
  oxl_fact fact = oxl_fact_type(first);
  if (doubts & DOUBTED_RANK || facts->round > ROUNDS_WITH_SHAPES)
    fact.shape.rank = OXL_UNKNOWN_RANK;
  for (int i = 0; i < fact.shape.rank; i++)
    if (doubts >> i & 1) fact.shape.dims[i] = oxl_dim_unknown(facts->symbols);
  return fact;
}

static uint32_t doubts_between(const oxl_fact *before, const oxl_fact *after) {
  if (!before->kind) return 0;
  if (before->dtype && after->dtype && before->dtype != after->dtype) return DOUBTED_TYPE | RETYPED;
  if (before->kind != after->kind || (before->dtype && before->dtype != after->dtype) ||
      (before->held && before->held != after->held))
    return DOUBTED_TYPE;
  if (before->shape.rank >= 0 && before->shape.rank != after->shape.rank) return DOUBTED_RANK;
  uint32_t doubts = 0;
  for (int i = 0; i < before->shape.rank; i++)
    doubts |= (uint32_t)(before->shape.dims[i] != after->shape.dims[i]) << i;
  return doubts;
}

static bool is_carried(oxl_carried carried, int input) {
  return input >= carried.first_input && input < carried.first_input + carried.count;
}

static void review_carried(oxl_facts *facts, oxl_fact_entry *input, const oxl_value *next,
                           oxl_fact *fact) {
  uint32_t doubts = input->doubts | doubts_between(fact, oxl_facts_of(facts, next));
  facts->has_new_doubts |= doubts != input->doubts;
  facts->nest_matters += doubts != input->doubts;
  input->doubts = doubts;
  *fact = without_doubted(facts, fact, doubts);
}

oxl_status oxl_infer_subgraph(oxl_facts *facts, const oxl_graph *graph, oxl_fact *inputs,
                              oxl_carried carried, oxl_error *err) {
  for (int i = 0, at = 0; i < (int)graph->input_count; i++) {
    const oxl_value *value = graph->inputs[i];
    if (value->initializer) continue;
    OXL_TRY(make_slot(facts, value, err));
    oxl_fact_entry *input = oxl_entry_of(facts, value);
    if (input->nest != facts->nest) *input = (oxl_fact_entry){input->fact, facts->nest};
    if (is_carried(carried, at)) inputs[at] = without_doubted(facts, &inputs[at], input->doubts);
    settle(facts, graph->owner, value, &inputs[at++], oxl_symbols_newest(facts->symbols));
  }
  OXL_TRY(oxl_facts_infer_graph(facts, graph, err));
  for (int i = 0, at = 0, output = carried.first_output; i < (int)graph->input_count; i++) {
    if (graph->inputs[i]->initializer) continue;
    if (is_carried(carried, at))
      review_carried(facts, oxl_entry_of(facts, graph->inputs[i]), graph->outputs[output++].value,
                     &inputs[at]);
    at++;
  }
  facts->last_owner = graph->owner;
  for (size_t i = 0; !facts->options.proven_only && i < graph->input_count; i++)
    if (!graph->inputs[i]->initializer && oxl_entry_of(facts, graph->inputs[i])->doubts & RETYPED)
      return oxl_fail(err, OXL_BAD_MODEL,
                      "its body gives '%s' another element type for the next iteration",
                      graph->inputs[i]->name);
  return OXL_OK;
}

bool oxl_has_doubts(const oxl_facts *facts, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->input_count; i++)
    if (oxl_has_entry(facts, graph->inputs[i]) && oxl_entry_of(facts, graph->inputs[i])->doubts)
      return true;
  return false;
}

void oxl_excuse_shapes(oxl_facts *facts, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (node->id < facts->problems.count && facts->problems.items[node->id].status == OXL_BAD_SHAPE)
      facts->problems.items[node->id] = (oxl_node_problem){0};
    OXL_EACH_SUBGRAPH(inner, node) { oxl_excuse_shapes(facts, inner); }
  }
}

static oxl_status create(oxl_infer_options options, oxl_facts **facts, oxl_error *err) {
  *facts = oxl_alloc(1, sizeof **facts);
  if (!*facts) return oxl_no_memory(err);
  (*facts)->options = options;
  (*facts)->symbols = oxl_symbols_create();
  return (*facts)->symbols ? OXL_OK : oxl_no_memory(err);
}

static oxl_status set_captures(oxl_facts *facts, const oxl_value_list *values,
                               const oxl_datum *captures, oxl_error *err) {
  for (size_t i = 0; i < values->count; i++) {
    if (values->items[i]->initializer) continue;
    OXL_TRY(make_slot(facts, values->items[i], err));
    oxl_fact *fact = slot(facts, values->items[i]);
    *fact = oxl_fact_of_datum(captures);
    if (captures->kind == OXL_TENSOR && captures->tensor.data)
      OXL_TRY(oxl_fact_of_tensor(fact, &captures->tensor, &facts->arena, err));
    captures++;
  }
  return OXL_OK;
}

oxl_status oxl_foresee_subgraph(const oxl_graph *graph, oxl_fact *inputs, const oxl_datum *captures,
                                oxl_fact *outputs, oxl_error *err) {
  oxl_facts *facts;
  oxl_value_list values = {0};
  oxl_status status = create((oxl_infer_options){0}, &facts, err);
  if (status == OXL_OK) status = oxl_graph_captures(graph, &values, err);
  if (status == OXL_OK) status = set_captures(facts, &values, captures, err);
  if (status == OXL_OK) status = oxl_infer_subgraph(facts, graph, inputs, (oxl_carried){0}, err);
  for (size_t i = 0; status == OXL_OK && i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    outputs[i] = oxl_fact_type(oxl_facts_of(facts, value));
    fill_from_declared(facts, &outputs[i], value->declared, INT64_MIN);
    for (int axis = 0; axis < outputs[i].shape.rank; axis++)
      outputs[i].shape.dims[axis] = oxl_max(outputs[i].shape.dims[axis], 0);
  }
  oxl_free((void *)values.items);
  oxl_facts_free(facts);
  return status;
}

/* ---- Models ---- */

oxl_status oxl_infer_model(const oxl_model *model, oxl_infer_options options, oxl_facts **facts,
                           oxl_error *err) {
  oxl_status status = create(options, facts, err);
  if (status == OXL_OK) status = oxl_facts_infer_graph(*facts, model->graph, err);
  if (status == OXL_OK && options.into_functions) status = oxl_show_calls(*facts, model, err);
  if (status == OXL_OK) return OXL_OK;
  oxl_facts_free(*facts);
  *facts = NULL;
  return status;
}

static void free_marks(oxl_marks *marks) {
  oxl_free(marks->by_id.items);
  oxl_free(marks->marked.items);
}

void oxl_facts_free(oxl_facts *facts) {
  if (!facts) return;
  oxl_symbols_free(facts->symbols);
  oxl_map_free(&facts->bodies);
  oxl_arena_free(&facts->arena);
  oxl_free(facts->pages.items);
  oxl_free(facts->problems.items);
  oxl_free((void *)facts->faulty.items);
  oxl_free((void *)facts->reinferred.items);
  free_marks(&facts->node_marks);
  free_marks(&facts->value_marks);
  oxl_map_free(&facts->by_operator);
  oxl_free((void *)facts->callers.items);
  oxl_free((void *)facts->unsettled.items);
  oxl_arena_free(&facts->scratch);
  oxl_free(facts);
}

const oxl_fact *oxl_facts_of(const oxl_facts *facts, const oxl_value *value) {
  static const oxl_fact nothing;
  return value && oxl_has_entry(facts, value) ? slot(facts, value) : &nothing;
}

const oxl_symbols *oxl_facts_symbols(const oxl_facts *facts) { return facts->symbols; }

const char *oxl_facts_problem(const oxl_facts *facts, const oxl_node *node) {
  return node->id < facts->problems.count ? facts->problems.items[node->id].text : NULL;
}

oxl_status oxl_facts_problem_status(const oxl_facts *facts, const oxl_node *node) {
  return node->id < facts->problems.count ? facts->problems.items[node->id].status : OXL_OK;
}
