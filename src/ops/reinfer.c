#include "ops/reinfer.h"

#include "graph/order.h"
#include "ops/facts_state.h"
#include "ops/revision.h"

/* Marks on nodes. One that is queued but not awake only has nodes to infer in its subgraphs. An
 * altered one may give other sizes than before, even where they are unknown. */
enum { QUEUED = 1, AWAKE = 2, ALTERED = 4, FAULTY = 8 };
/* Marks on values. A reshaped one alters the nodes that read it. */
enum { RESHAPED = 1, PINNED = 2, SEEDED = 4 };

typedef struct graph_queue {
  const oxl_graph *graph;
  oxl_node_queue nodes;
  struct graph_queue *next;
} graph_queue;

typedef struct {
  oxl_facts_watcher watcher;
  oxl_facts *facts;
  const oxl_model *model;
  oxl_patch *mends;
  oxl_marks *nodes, *values;
  graph_queue *queues;
  oxl_map queue_of; /* By the address of a graph. */
  OXL_ARRAY(const oxl_function *) edited;
  oxl_map is_edited;    /* By the address of a body. */
  bool call_is_altered; /* The one whose inputs are being passed in. */
  bool keeps_shapes, inferring, renamed, out_of_memory;
} follower;

static bool has_mark(const oxl_marks *m, uint32_t id, int mark) {
  return id < m->by_id.count && m->by_id.items[id] & mark;
}

static void add_mark(follower *f, oxl_marks *m, uint32_t id, int mark) {
  bool ok = true;
  while (ok && m->by_id.count <= id) ok = OXL_PUSH(&m->by_id, 0);
  if (ok && (m->by_id.items[id] || OXL_PUSH(&m->marked, id)))
    m->by_id.items[id] |= (uint8_t)mark;
  else
    f->out_of_memory = true;
}

static void clear_marks(oxl_marks *m) {
  while (m->marked.count) m->by_id.items[m->marked.items[--m->marked.count]] = 0;
}

/* ---- What to infer ---- */

static void note_edited(follower *f, const oxl_graph *graph) {
  const oxl_function *function = oxl_function_around(graph);
  const void *key = function ? (const void *)&function->body : NULL;
  if (!key || oxl_map_get(&f->is_edited, key, sizeof key)) return;
  f->out_of_memory |= !oxl_map_put(&f->is_edited, key, sizeof key, f) ||
                      !OXL_PUSH(&f->edited, function) ||
                      !oxl_unsettle(f->facts, oxl_body_state_of(f->facts, function->body));
}

static graph_queue *find_queue(const follower *f, const oxl_graph *graph) {
  return oxl_map_get(&f->queue_of, (const void *)&graph, sizeof(const oxl_graph *));
}

static bool enqueue(follower *f, const oxl_node *node) {
  graph_queue *queue = find_queue(f, node->graph);
  if (!queue) {
    if (!(queue = oxl_alloc(1, sizeof *queue))) return false;
    *queue = (graph_queue){node->graph, .next = f->queues};
    f->queues = queue;
    if (!oxl_map_put(&f->queue_of, (const void *)&queue->graph, sizeof(const oxl_graph *), queue))
      return false;
  }
  return oxl_queue_node(&queue->nodes, node);
}

/* Something in `graph` has changed: `node`, unless that is NULL. */
static void wake_in(follower *f, const oxl_graph *graph, const oxl_node *node) {
  if (!f->inferring) note_edited(f, graph);
  if (node && !node->removed)
    add_mark(f, f->nodes, node->id, AWAKE);
  else
    node = graph->owner;
  for (; node && !node->removed && !has_mark(f->nodes, node->id, QUEUED);
       node = node->graph->owner) {
    add_mark(f, f->nodes, node->id, QUEUED);
    f->out_of_memory |= !enqueue(f, node);
  }
}

/* `node` is of `graph`, or NULL for its inputs and outputs, which are its owner's to infer. */
static void wake(follower *f, const oxl_graph *graph, const oxl_node *node) {
  if (!node && graph->owner)
    wake_in(f, graph->owner->graph, graph->owner);
  else
    wake_in(f, graph, node);
}

static bool can_resume(oxl_facts_watcher *watcher, const oxl_node *call) {
  const follower *f = (follower *)watcher;
  return !has_mark(f->nodes, call->id, ALTERED) &&
         !(f->renamed && oxl_facts_problem(f->facts, call)); /* It may quote a name. */
}

static void alter(follower *f, const oxl_graph *graph, const oxl_node *node) {
  if (node || graph->owner) add_mark(f, f->nodes, (node ? node : graph->owner)->id, ALTERED);
  wake(f, graph, node);
}

static void wake_readers(follower *f, const oxl_value *value) {
  for (const oxl_use *use = value->uses; use; use = use->next) wake(f, use->graph, use->node);
}

static bool same_elements(const oxl_fact *a, const oxl_fact *b) {
  if (!a->elements || !b->elements) return a->elements == b->elements;
  int count = oxl_followed_count(a);
  return count == oxl_followed_count(b) &&
         (count <= 0 || !memcmp(a->elements, b->elements, (size_t)count * sizeof(oxl_dim)));
}

static bool same_data(const oxl_fact *a, const oxl_fact *b) {
  return a->weight == b->weight && a->tensor == b->tensor;
}

static bool same_facts(const oxl_fact *a, const oxl_fact *b) {
  if (!a->kind || !b->kind) return a->kind == b->kind;
  return a->kind == b->kind && a->dtype == b->dtype && a->held == b->held &&
         a->shape.rank == b->shape.rank &&
         (a->shape.rank < 0 || oxl_shape_equal(&a->shape, &b->shape)) && same_elements(a, b) &&
         same_data(a, b);
}

/* Whether a reader could tell the two apart by the sizes of its results. */
static bool is_reshaped(const follower *f, const oxl_fact *a, const oxl_fact *b) {
  const oxl_symbols *symbols = oxl_facts_symbols(f->facts);
  if (!a->kind || !b->kind) return a->kind != b->kind;
  if (a->kind != b->kind || a->shape.rank != b->shape.rank) return true;
  for (int i = 0; i < a->shape.rank; i++)
    if (a->shape.dims[i] != b->shape.dims[i] &&
        !(oxl_dim_holds_unknown(symbols, a->shape.dims[i]) &&
          oxl_dim_holds_unknown(symbols, b->shape.dims[i])))
      return true;
  bool is_small = oxl_shape_is_numeric(&a->shape) && a->shape.rank <= 1 &&
                  oxl_shape_count(&a->shape) <= OXL_MAX_RANK;
  return a->elements || b->elements ? !same_elements(a, b)
                                    : is_small && a->dtype == b->dtype && a->weight != b->weight;
}

static bool gives_reshaped(const follower *f, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++)
    if (has_mark(f->values, graph->outputs[i].value->id, RESHAPED)) return true;
  return false;
}

/* Whether the node may now give `value` other sizes. What it passes into a subgraph depends on that
 * graph's results only if they come back changed. */
static bool is_altered(const follower *f, const oxl_node *node, const oxl_value *value) {
  if (f->keeps_shapes) return false;
  if (has_mark(f->nodes, node->id, ALTERED)) return true;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value && has_mark(f->values, node->inputs[i].value->id, RESHAPED))
      return true;
  if (value->is_input && value->graph->owner && !oxl_entry_of(f->facts, value)->doubts)
    return false;
  OXL_EACH_SUBGRAPH(inner, node) {
    if (gives_reshaped(f, inner)) return true;
  }
  const oxl_function *function = oxl_function_of(node);
  return function && gives_reshaped(f, function->body);
}

static void settled(oxl_facts_watcher *watcher, const oxl_node *node, const oxl_value *value,
                    const oxl_fact *old, const oxl_fact *now) {
  follower *f = (follower *)watcher;
  /* In a function, the earlier fact may be of another call. */
  bool is_argument = value->is_input && oxl_is_function_body(value->graph);
  if (is_argument && value == value->graph->inputs[0])
    f->call_is_altered = is_altered(f, node, value);
  /* With no rank, equal facts do not tell that the sizes are the same. */
  bool hides_change = now->kind && now->shape.rank < 0 && is_altered(f, node, value);
  if (is_argument                        ? f->call_is_altered
      : oxl_is_in_function(value->graph) ? is_altered(f, node, value)
                                         : hides_change || is_reshaped(f, old, now))
    add_mark(f, f->values, value->id, RESHAPED);
  if (hides_change || !same_facts(old, now)) wake_readers(f, value);
}

/* ---- Annotations ---- */

/* A new input of a subgraph gets a type, since other tools need that of a Loop's first two. */
static void type_subgraph_input(follower *f, const oxl_value *value, const oxl_fact *found) {
  const oxl_graph *graph = value->graph;
  if (!value->is_input || !graph->owner || !value->retyped || found->kind != OXL_TENSOR ||
      !found->dtype)
    return;
  bool counts = !strcmp(graph->owner->op_type, "Loop") &&
                (value == graph->inputs[0] || value == graph->inputs[1]);
  oxl_patch_set_type(f->mends, value,
                     &(oxl_type){OXL_TENSOR, found->dtype, counts ? 0 : OXL_UNKNOWN_RANK});
}

static const oxl_type *mend(follower *f, const oxl_value *value, oxl_revision r) {
  const oxl_type *type = oxl_patch_planned_type(f->mends, value);
  r.is_port = value->graph == f->model->graph && (value->is_input || oxl_value_is_output(value));
  r.narrows = !value->graph->owner;
  if (has_mark(f->values, value->id, PINNED))
    r = (oxl_revision){r.found, r.found, r.is_port, r.narrows};
  if (!type && !r.is_port) {
    type_subgraph_input(f, value, r.found);
    return NULL;
  }
  oxl_type_draft draft;
  const oxl_type *now = oxl_revised_type(oxl_facts_symbols(f->facts), &r, type, &draft);
  if (now != type) oxl_patch_set_type(f->mends, value, now);
  return oxl_patch_planned_type(f->mends, value);
}

/* Behind a gap or a fault nothing can be told, so annotations wait until it is closed. */
static bool knows_inputs(const follower *f, const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value && !oxl_facts_of(f->facts, node->inputs[i].value)->kind) return false;
  return true;
}

/* A function serves all its calls, so an annotation there can only be loosened. */
static void mend_in_function(follower *f, const oxl_value *value, const oxl_fact *found,
                             bool doubtful) {
  const oxl_type *type = oxl_patch_planned_type(f->mends, value);
  if (!type) {
    type_subgraph_input(f, value, found);
    return;
  }
  bool confirmed = found->kind && oxl_shape_is_numeric(&found->shape);
  bool stale = doubtful && !confirmed && type->rank >= 0 && !has_mark(f->values, value->id, PINNED);
  if (!stale && !oxl_fact_conflicts(found, type)) return;
  oxl_type loose = {OXL_TENSOR, type->dtype, OXL_UNKNOWN_RANK};
  bool holds = type->kind == OXL_TENSOR && !oxl_fact_conflicts(found, &loose);
  oxl_patch_set_type(f->mends, value, holds ? &loose : NULL);
}

static const oxl_type *review(oxl_facts_watcher *watcher, const oxl_node *node,
                              const oxl_value *value, const oxl_fact *old, const oxl_fact *found) {
  follower *f = (follower *)watcher;
  if (!f->mends) return value->declared;
  bool doubtful = is_altered(f, node, value) && knows_inputs(f, node);
  if (!oxl_is_in_function(value->graph))
    return mend(f, value, (oxl_revision){old, found, .doubtful = doubtful});
  mend_in_function(f, value, found, doubtful);
  return oxl_patch_planned_type(f->mends, value);
}

/* ---- Reading the edits ---- */

static oxl_status touch(follower *f, const oxl_value *value, oxl_error *err) {
  if (!value || has_mark(f->values, value->id, SEEDED)) return OXL_OK;
  add_mark(f, f->values, value->id, SEEDED);
  (value->is_input ? wake : wake_in)(f, value->graph, value->producer);
  /* It may have been a gap, which its readers tell of even if its fact stays empty. */
  if (!oxl_facts_of(f->facts, value)->kind) wake_readers(f, value);
  if (value->producer || (value->is_input && value->graph != f->model->graph)) return OXL_OK;
  oxl_fact old = *oxl_facts_of(f->facts, value);
  OXL_TRY(oxl_facts_reseed(f->facts, value, err));
  const oxl_fact *now = oxl_facts_of(f->facts, value);
  if (is_reshaped(f, &old, now)) add_mark(f, f->values, value->id, RESHAPED);
  if (f->mends && value->initializer) mend(f, value, (oxl_revision){now, now});
  wake_readers(f, value);
  return OXL_OK;
}

static oxl_status follow_place(follower *f, const oxl_node *node, oxl_error *err) {
  wake(f, node->graph, node);
  for (int i = 0; i < node->output_count; i++) OXL_TRY(touch(f, node->outputs[i], err));
  return OXL_OK;
}

/* An output that is new, or another value, has the type of that value written out. */
static oxl_status follow_output(follower *f, const oxl_graph *graph, const oxl_value *value,
                                oxl_error *err) {
  if (!f->mends || graph != f->model->graph) return OXL_OK;
  return value->declared ? OXL_OK : touch(f, value, err);
}

static oxl_status follow_use(follower *f, const oxl_use *use, const oxl_value *other,
                             oxl_error *err) {
  bool alike = use->value && other &&
               !is_reshaped(f, oxl_facts_of(f->facts, use->value), oxl_facts_of(f->facts, other));
  (alike ? wake : alter)(f, use->graph, use->node);
  if (use->node || !use->value || !f->mends) return OXL_OK;
  oxl_patch_keep_type(f->mends, use->value);
  if (other && other->producer) oxl_patch_keep_type(f->mends, other);
  return follow_output(f, use->graph, use->value, err);
}

static void follow_ports(follower *f, const oxl_graph *graph) {
  alter(f, graph, NULL);
  for (size_t i = 0; oxl_is_function_body(graph) && i < graph->input_count; i++)
    wake_readers(f, graph->inputs[i]);
}

static oxl_status follow_links(follower *f, const oxl_graph *graph, const oxl_node *node,
                               oxl_error *err) {
  if (node)
    alter(f, graph, node);
  else
    follow_ports(f, graph);
  for (size_t i = 0; !node && i < graph->output_count; i++)
    OXL_TRY(follow_output(f, graph, graph->outputs[i].value, err));
  return OXL_OK;
}

static oxl_status follow_port(follower *f, const oxl_port_edit *port, bool has_entered,
                              oxl_error *err) {
  follow_ports(f, port->graph);
  return port->is_output && has_entered ? follow_output(f, port->graph, port->value, err) : OXL_OK;
}

static oxl_status wake_callers(follower *f, const oxl_function *function, oxl_error *err) {
  const oxl_caller *callers;
  OXL_TRY(oxl_find_callers(f->facts, f->model, function->name, &callers, err));
  for (const oxl_node *node; (node = oxl_next_caller(&callers));)
    if (!strcmp(node->domain, function->domain)) wake(f, node->graph, node);
  return OXL_OK;
}

static oxl_status follow_functions(follower *f, const oxl_edit *edit, oxl_error *err) {
  for (size_t i = 0; i < edit->functions.count; i++)
    OXL_TRY(wake_callers(f, &edit->functions.items[i].function, err));
  return OXL_OK;
}

static oxl_status follow(follower *f, const oxl_edit *edit, oxl_error *err) {
  switch (edit->kind) {
    case OXL_EDIT_PLACE: return follow_place(f, edit->place.node, err);
    case OXL_EDIT_USE: return follow_use(f, edit->use.use, edit->use.value, err);
    case OXL_EDIT_OUTPUT:
      alter(f, edit->output.node->graph, edit->output.node);
      OXL_TRY(touch(f, oxl_node_output(edit->output.node, edit->output.index), err));
      return touch(f, edit->output.value, err);
    case OXL_EDIT_INITIALIZER: return touch(f, edit->initializer.value, err);
    case OXL_EDIT_NAME: f->renamed = true; return OXL_OK;
    case OXL_EDIT_FIELD: return touch(f, edit->field->value, err);
    case OXL_EDIT_PORT: return follow_port(f, edit->port.item, !edit->port.enters, err);
    case OXL_EDIT_FUNCTIONS: return follow_functions(f, edit, err);
    case OXL_EDIT_LINKS: return follow_links(f, edit->links.graph, edit->links.node, err);
  }
  return OXL_OK;
}

/* What the edits themselves have declared is trusted, unless it is contradicted. */
static void pin(follower *f, const oxl_edit *edit) {
  const oxl_value *value = edit->kind == OXL_EDIT_FIELD ? edit->field->value : NULL;
  if (value && edit->field->at == (const void *)&value->declared)
    add_mark(f, f->values, value->id, PINNED);
}

/* ---- Inferring ---- */

/* Also drops from the list those that have been mended. */
static void wake_faulty(follower *f) {
  oxl_node_list *faulty = &f->facts->faulty;
  size_t kept = 0;
  for (size_t i = 0; i < faulty->count; i++) {
    const oxl_node *node = faulty->items[i];
    if (!oxl_facts_problem(f->facts, node) || has_mark(f->nodes, node->id, FAULTY)) continue;
    add_mark(f, f->nodes, node->id, FAULTY);
    faulty->items[kept++] = node;
    if (!node->removed) wake(f, node->graph, node);
  }
  faulty->count = kept;
}

/* A subgraph keeps its facts for as long as those of its inputs and outputs hold. But a loop in
 * doubt needs its rounds again, and a function infers the graphs that it is given. */
static bool can_infer_within(const follower *f, const oxl_node *node) {
  if (has_mark(f->nodes, node->id, AWAKE) || oxl_callee_of(node)) return false;
  OXL_EACH_SUBGRAPH(inner, node) {
    if (oxl_has_doubts(f->facts, inner)) return false;
  }
  return true;
}

static oxl_status infer_queued(oxl_facts_watcher *watcher, const oxl_graph *graph, oxl_error *err) {
  follower *f = (follower *)watcher;
  graph_queue *queue = find_queue(f, graph);
  for (const oxl_node *node; queue && (node = oxl_next_queued(&queue->nodes));) {
    OXL_EACH_SUBGRAPH(inner, node) {
      if (can_infer_within(f, node)) OXL_TRY(infer_queued(watcher, inner, err));
    }
    size_t nest_matters = f->facts->nest_matters;
    if (!can_infer_within(f, node)) OXL_TRY(oxl_facts_update(f->facts, node, err));
    if (f->facts->nest_matters != nest_matters)
      for (const oxl_graph *around = graph; around->owner; around = around->owner->graph)
        wake(f, around, NULL);
    if (f->mends && graph == f->model->graph)
      f->out_of_memory |= !OXL_PUSH(&f->facts->reinferred, node);
  }
  return OXL_OK;
}

static oxl_status infer_waiting(follower *f, oxl_error *err) {
  if (f->renamed) wake_faulty(f);
  /* A function that calls an edited one joins the list. */
  for (size_t i = 0; i < f->edited.count; i++) OXL_TRY(wake_callers(f, f->edited.items[i], err));
  f->inferring = true;
  return infer_queued(&f->watcher, f->model->graph, err);
}

const oxl_node *oxl_take_reinferred(oxl_facts *facts) {
  return facts->reinferred.count ? facts->reinferred.items[--facts->reinferred.count] : NULL;
}

oxl_status oxl_reinfer(oxl_facts *facts, const oxl_model *model, const oxl_edit *edits,
                       size_t count, bool keeps_shapes, oxl_patch *mends, oxl_error *err) {
  follower f = {{review, settled, can_resume, infer_queued},
                facts,
                model,
                mends,
                &facts->node_marks,
                &facts->value_marks,
                .keeps_shapes = keeps_shapes};
  oxl_status status = oxl_follow_calls(facts, model, edits, count, err);
  for (size_t i = 0; i < count; i++) pin(&f, &edits[i]);
  for (size_t i = 0; status == OXL_OK && i < count; i++) status = follow(&f, &edits[i], err);
  oxl_facts_watch(facts, &f.watcher);
  if (status == OXL_OK) status = infer_waiting(&f, err);
  oxl_facts_watch(facts, NULL);
  if (status == OXL_OK) status = oxl_settle_calls(facts, model, err);
  clear_marks(f.nodes);
  clear_marks(f.values);
  for (graph_queue *queue; (queue = f.queues); oxl_free(queue)) {
    f.queues = queue->next;
    oxl_free((void *)queue->nodes.heap.items);
  }
  oxl_map_free(&f.queue_of);
  oxl_free((void *)f.edited.items);
  oxl_map_free(&f.is_edited);
  return status == OXL_OK && f.out_of_memory ? oxl_no_memory(err) : status;
}
