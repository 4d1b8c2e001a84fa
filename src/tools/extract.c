#include "tools/extract.h"

#include "base/guess.h"
#include "graph/patch.h"
#include "ops/annotations.h"

enum { MOST_NAMED = 12 };
/* What is known of each value. */
enum { IS_START = 1, IS_END = 2, NEEDED = 4, AFTER_START = 8, AFTER_OTHER_INPUT = 16, NAMED = 32 };

typedef struct {
  oxl_model *model;
  const oxl_cut *cut;
  uint8_t *marks;       /* By value id. */
  bool *kept_functions; /* By position. */
  OXL_ARRAY(const oxl_graph *) unsearched;
  oxl_value_list reads, inputs;
  oxl_text *notes;
  oxl_error *err;
} extraction;

static bool defines_inside(const oxl_graph *graph, const char *name, const oxl_node **owner) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) {
      if (!oxl_graph_find_value(inner, name) && !defines_inside(inner, name, owner)) continue;
      *owner = node;
      return true;
    }
  }
  return false;
}

/* Gives the node that has the name, if it meets one. */
static const oxl_node *consider_values(const oxl_graph *graph, const char *name, oxl_guess *guess) {
  for (size_t i = 0; i < graph->input_count; i++) oxl_consider(guess, graph->inputs[i]->name);
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (node->name && !strcmp(node->name, name) && oxl_node_output(node, 0)) return node;
    for (int i = 0; i < node->output_count; i++)
      if (node->outputs[i]) oxl_consider(guess, node->outputs[i]->name);
    OXL_EACH_SUBGRAPH(inner, node) {
      const oxl_node *named = consider_values(inner, name, guess);
      if (named) return named;
    }
  }
  return NULL;
}

oxl_status oxl_find_cut_value(const oxl_model *model, const char *name, const oxl_value **value,
                              oxl_error *err) {
  const oxl_graph *graph = model->graph;
  const oxl_node *owner;
  if ((*value = oxl_graph_find_value(graph, name))) return OXL_OK;
  if (defines_inside(graph, name, &owner))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "'%.200s' is inside %s, and only values of the main graph can be used here",
                    name, oxl_node_label(owner).text);
  oxl_guess guess = {name};
  const oxl_node *named = consider_values(graph, name, &guess);
  if (named)
    return oxl_fail(err, OXL_BAD_USAGE, "'%.200s' is a node, not a value. It makes '%.200s'", name,
                    named->outputs[0]->name);
  if (!guess.best) return oxl_fail(err, OXL_BAD_USAGE, "there is no value '%.200s'", name);
  return oxl_fail(err, OXL_BAD_USAGE, "there is no value '%.200s'. Did you mean '%.200s'?", name,
                  guess.best);
}

static bool is_needed(const extraction *e, const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && (e->marks[node->outputs[i]->id] & (NEEDED | IS_START)) == NEEDED)
      return true;
  return false;
}

static oxl_status mark_ends(extraction *e, const oxl_value *const *values, size_t count,
                            uint8_t mark, uint8_t also) {
  for (size_t i = 0; i < count; i++) {
    if (values[i]->graph != e->model->graph)
      return oxl_fail(e->err, OXL_BAD_USAGE, "'%.200s' is not in the main graph", values[i]->name);
    if (e->marks[values[i]->id] & mark)
      return oxl_fail(e->err, OXL_BAD_USAGE, "'%.200s' is named twice", values[i]->name);
    e->marks[values[i]->id] |= mark | also;
  }
  return OXL_OK;
}

static oxl_status mark_needed(extraction *e) {
  OXL_TRY(mark_ends(e, e->cut->from, e->cut->from_count, IS_START, AFTER_START));
  OXL_TRY(mark_ends(e, e->cut->to, e->cut->to_count, IS_END, NEEDED));
  for (const oxl_node *node = e->model->graph->last; node; node = node->previous) {
    if (!is_needed(e, node)) continue;
    OXL_TRY(oxl_node_reads(node, &e->reads, e->err));
    for (size_t i = 0; i < e->reads.count; i++) {
      const oxl_value *value = e->reads.items[i];
      e->marks[value->id] |= NEEDED;
      if (!oxl_value_is_defined(value) && !(e->marks[value->id] & IS_START))
        return oxl_fail(e->err, OXL_BAD_MODEL, "%s reads '%.200s', which nothing defines",
                        oxl_node_label(node).text, value->name);
    }
  }
  return OXL_OK;
}

static void name_once(const extraction *e, const oxl_value *value, oxl_text *names, size_t *count) {
  if (e->marks[value->id] & NAMED) return;
  e->marks[value->id] |= NAMED;
  if (++*count <= MOST_NAMED)
    oxl_text_printf(names, "%s'%.100s'", *count > 1 ? ", " : "", value->name);
  if (*count == MOST_NAMED + 1) oxl_text_printf(names, " and more");
}

/* The values that come from other inputs alone, and are read by what follows the starts. */
static oxl_status name_crossings(extraction *e, oxl_text *names, size_t *count) {
  for (const oxl_node *node = e->model->graph->first; node; node = node->next) {
    if (!is_needed(e, node)) continue;
    OXL_TRY(oxl_node_reads(node, &e->reads, e->err));
    uint8_t after = 0;
    for (size_t i = 0; i < e->reads.count; i++)
      after |= e->marks[e->reads.items[i]->id] & (AFTER_START | AFTER_OTHER_INPUT);
    for (size_t i = 0; after & AFTER_START && i < e->reads.count; i++)
      if ((e->marks[e->reads.items[i]->id] & (AFTER_START | AFTER_OTHER_INPUT)) ==
          AFTER_OTHER_INPUT)
        name_once(e, e->reads.items[i], names, count);
    for (int i = 0; i < node->output_count; i++)
      if (node->outputs[i] && !(e->marks[node->outputs[i]->id] & IS_START))
        e->marks[node->outputs[i]->id] |= after;
  }
  return OXL_OK;
}

static oxl_status refuse_incomplete(extraction *e) {
  oxl_text names = {0};
  size_t count = 0;
  oxl_status status = name_crossings(e, &names, &count);
  for (size_t i = 0; status == OXL_OK && i < e->cut->to_count; i++)
    if ((e->marks[e->cut->to[i]->id] & (AFTER_START | AFTER_OTHER_INPUT)) == AFTER_OTHER_INPUT)
      status = oxl_fail(e->err, OXL_BAD_USAGE,
                        "'%.200s' does not come after any value that the cut starts from; "
                        "--keep-inputs keeps the model's inputs that it needs",
                        e->cut->to[i]->name);
  if (status == OXL_OK)
    status =
        oxl_fail(e->err, OXL_BAD_USAGE,
                 "the cut is incomplete: the part also reads %s.\nAdd %s with --from, or use "
                 "--keep-inputs to keep the model's inputs and the nodes that lead to %s",
                 oxl_text_string(&names), count > 1 ? "each" : "it", count > 1 ? "them" : "it");
  oxl_text_free(&names);
  return status;
}

static oxl_status choose_inputs(extraction *e) {
  const oxl_graph *graph = e->model->graph;
  bool incomplete = false;
  for (size_t i = 0; i < e->cut->from_count; i++) {
    const oxl_value *value = e->cut->from[i];
    if (!OXL_PUSH(&e->inputs, value)) return oxl_no_memory(e->err);
    if (!(e->marks[value->id] & NEEDED))
      oxl_text_printf(e->notes, "Note: nothing in the part reads the input '%s'\n", value->name);
  }
  for (size_t i = 0; i < graph->input_count; i++) {
    const oxl_value *value = graph->inputs[i];
    if ((e->marks[value->id] & (NEEDED | IS_START)) != NEEDED) continue;
    if (!OXL_PUSH(&e->inputs, value)) return oxl_no_memory(e->err);
    if (value->initializer) continue;
    e->marks[value->id] |= AFTER_OTHER_INPUT;
    incomplete = e->cut->from_count && !e->cut->keep_inputs;
  }
  return incomplete ? refuse_incomplete(e) : OXL_OK;
}

/* The nearest node before the value whose inputs are known and whose output is not. */
static const oxl_node *where_inference_ends(const oxl_facts *facts, const oxl_value *value) {
  const oxl_node *node = value->producer;
  for (int i = 0; node && i < node->input_count; i++) {
    const oxl_value *input = node->inputs[i].value;
    if (!input || !input->producer || oxl_facts_of(facts, input)->dtype) continue;
    node = input->producer;
    i = -1;
  }
  return node;
}

static void declare(oxl_patch *patch, const oxl_facts *facts, const oxl_value *value) {
  const oxl_type *old = value->declared;
  bool is_port = value->is_input || oxl_value_is_output(value);
  if (old && old->kind && is_port && (old->kind != OXL_TENSOR || old->rank >= 0)) return;
  const oxl_fact *fact = oxl_facts_of(facts, value);
  oxl_type_draft draft;
  const oxl_type *type = oxl_draft_type(&draft, oxl_facts_symbols(facts), fact);
  if (!type && old && old->kind) type = old;
  const oxl_node *culprit = type ? NULL : where_inference_ends(facts, value);
  if (!type)
    oxl_patch_refuse(patch, OXL_BAD_USAGE,
                     "the type of '%.200s' is not known%s%s.\nDeclare it, as in --type "
                     "'%.200s=float32[N,3]'",
                     value->name, culprit ? ", because nothing can be inferred past " : "",
                     culprit ? oxl_node_label(culprit).text : "", value->name);
  /* ONNX asks for the rank of each input and output. One that the model lacks is not our doing. */
  if (type && type->kind == OXL_TENSOR && type->rank == OXL_UNKNOWN_RANK && !is_port)
    oxl_patch_refuse(patch, OXL_BAD_USAGE,
                     "the number of axes of '%.200s' shows only in a run.\nDeclare it, as in "
                     "--type '%.200s=[?,?,?]' for three",
                     value->name, value->name);
  oxl_patch_set_type(patch, value, type);
}

static void remove_unneeded(const extraction *e, oxl_patch *patch) {
  const oxl_graph *graph = e->model->graph;
  for (const oxl_node *node = graph->first; node; node = node->next) {
    bool needed = is_needed(e, node);
    if (!needed) oxl_patch_remove_node(patch, node);
    /* It may be needed for one output while another becomes an input. */
    for (int i = 0; needed && i < node->output_count; i++)
      if (node->outputs[i] && e->marks[node->outputs[i]->id] & IS_START)
        oxl_patch_set_output(patch, node, i, oxl_patch_value(patch, graph, node->outputs[i]->name));
  }
  for (size_t i = graph->initializer_count; i-- > 0;)
    if ((e->marks[graph->initializers[i]->id] & (NEEDED | IS_START)) != NEEDED)
      oxl_patch_set_initializer(patch, graph->initializers[i], NULL);
}

static bool note_calls(extraction *e, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    const oxl_function *function = oxl_function_of(node);
    if (function && !e->kept_functions[function - e->model->functions]) {
      e->kept_functions[function - e->model->functions] = true;
      if (!OXL_PUSH(&e->unsearched, function->body)) return false;
      for (const oxl_attr *a = function->defaults;
           a && a < function->defaults + function->default_count; a++)
        for (size_t i = 0; i < oxl_attr_graph_count(a); i++)
          if (!OXL_PUSH(&e->unsearched, a->graphs[i])) return false;
    }
    OXL_EACH_SUBGRAPH(inner, node) {
      if (!OXL_PUSH(&e->unsearched, inner)) return false;
    }
  }
  return true;
}

static void remove_uncalled(extraction *e, oxl_patch *patch) {
  if (!e->model->function_count) return;
  bool ok = note_calls(e, e->model->graph);
  while (ok && e->unsearched.count) ok = note_calls(e, e->unsearched.items[--e->unsearched.count]);
  if (!ok) oxl_patch_refuse(patch, OXL_NO_MEMORY, "out of memory");
  bool *dropped = e->kept_functions;
  for (size_t i = 0; i < e->model->function_count; i++) dropped[i] = !dropped[i];
  oxl_patch_remove_functions(patch, dropped);
}

static oxl_status cut_model(extraction *e, const oxl_facts *facts, oxl_patch *patch) {
  const oxl_cut *cut = e->cut;
  OXL_TRY(mark_needed(e));
  OXL_TRY(choose_inputs(e));
  for (size_t i = 0; i < cut->from_count; i++) declare(patch, facts, cut->from[i]);
  for (size_t i = 0; i < cut->to_count; i++) declare(patch, facts, cut->to[i]);
  remove_unneeded(e, patch);
  oxl_patch_set_outputs(patch, e->model->graph, cut->to, cut->to_count);
  OXL_TRY(oxl_patch_apply(patch));
  oxl_patch_restart(patch, "extract");
  oxl_patch_set_inputs(patch, e->model->graph, e->inputs.items, e->inputs.count);
  remove_uncalled(e, patch);
  return oxl_patch_apply(patch);
}

oxl_status oxl_extract(oxl_model *model, const oxl_facts *facts, const oxl_cut *cut,
                       oxl_text *notes, oxl_error *err) {
  if (model->training_count)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "the model has training information, which a part of it would not fit");
  extraction e = {model,
                  cut,
                  oxl_alloc(model->value_count + 1, 1),
                  oxl_alloc(model->function_count + 1, sizeof(bool)),
                  .notes = notes,
                  .err = err};
  oxl_patch patch = oxl_patch_begin(model, "extract", err);
  oxl_change change;
  oxl_change_begin(&change, model);
  oxl_status status =
      e.marks && e.kept_functions ? cut_model(&e, facts, &patch) : oxl_no_memory(err);
  status = oxl_change_end(&change, status);
  oxl_change_free(&change);
  oxl_patch_free(&patch);
  oxl_free(e.marks);
  oxl_free(e.kept_functions);
  oxl_free((void *)e.unsearched.items);
  oxl_free((void *)e.reads.items);
  oxl_free((void *)e.inputs.items);
  return status;
}
