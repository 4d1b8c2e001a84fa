/* The commands that connect nodes, and those that delete them. */
#include <ctype.h>

#include "graph/order.h"
#include "ops/op.h"
#include "workspace/editing.h"

/* ---- Connecting ---- */

static void plan_input(oxl_request *call, const oxl_node *node, int slot, const oxl_value *value) {
  int count = (int)oxl_max(node->input_count, slot + 1);
  const oxl_value **inputs = OXL_NEW(call->scratch, const oxl_value *, (size_t)count);
  oxl_patch_has_memory(&call->patch, inputs != NULL);
  if (!inputs) return;
  for (int i = 0; i < count; i++) inputs[i] = i == slot ? value : oxl_node_input(node, i);
  while (count && !inputs[count - 1]) count--;
  if (count == node->input_count && slot < count)
    oxl_patch_set_use(&call->patch, &node->inputs[slot], value);
  else
    oxl_patch_set_node_inputs(&call->patch, node, inputs, count);
}

/* The operator's name for it, its number from 1, or the value that is in it. */
static oxl_status read_slot(const oxl_request *call, const oxl_word *word, const oxl_node *node,
                            int *slot) {
  const oxl_signature *signature = oxl_signature_find(node);
  int named = signature ? signature->inputs.count : 0;
  if (!word->quoted && isdigit((unsigned char)*word->text)) {
    int64_t number,
        most = oxl_max(named,
                       node->input_count + !(signature && !oxl_param_at(signature->inputs, named)));
    OXL_TRY(oxl_word_integer(word, "the number of the input", 1, most, &number, call->err));
    *slot = (int)number - 1;
    return OXL_OK;
  }
  for (*slot = 0; *slot < named; ++*slot)
    if (!strcmp(signature->inputs.items[*slot].name, word->text)) return OXL_OK;
  for (*slot = 0; *slot < node->input_count; ++*slot)
    if (node->inputs[*slot].value && !strcmp(node->inputs[*slot].value->name, word->text))
      return OXL_OK;
  return oxl_refuse(call, "%s has no input '%.200s'; 'help %.60s' lists the slots",
                    oxl_node_label(node).text, word->text, node->op_type);
}

static oxl_status find_free_slot(const oxl_request *call, const oxl_node *node, int *slot) {
  const oxl_signature *signature = oxl_signature_find(node);
  for (*slot = 0; oxl_node_input(node, *slot) && oxl_value_is_defined(node->inputs[*slot].value);)
    ++*slot;
  if (!signature || oxl_param_at(signature->inputs, *slot)) return OXL_OK;
  return oxl_refuse(call, "%s has no free input; name the one to change, or give its number",
                    oxl_node_label(node).text);
}

oxl_status oxl_command_connect(oxl_request *call) {
  const oxl_node *node;
  const oxl_value *value;
  int slot;
  OXL_TRY(oxl_lookup_node(call, &call->arguments[1], &node));
  OXL_TRY(call->argument_count > 2 ? read_slot(call, &call->arguments[2], node, &slot)
                                   : find_free_slot(call, node, &slot));
  OXL_TRY(oxl_read_input(call, call->arguments, node, slot, &value));
  plan_input(call, node, slot, value);
  OXL_TRY(oxl_apply(call));
  oxl_patch_order_readers(&call->patch, value);
  OXL_TRY(oxl_apply(call));
  return oxl_tell_of_node(call, "Connected", node);
}

oxl_status oxl_command_disconnect(oxl_request *call) {
  const oxl_node *node;
  int slot;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  OXL_TRY(read_slot(call, &call->arguments[1], node, &slot));
  if (!oxl_node_input(node, slot))
    return oxl_refuse(call, "input %d of %s is empty already", slot + 1, oxl_node_label(node).text);
  plan_input(call, node, slot, NULL);
  OXL_TRY(oxl_apply(call));
  return oxl_tell_of_node(call, "Disconnected", node);
}

oxl_status oxl_feed_output(oxl_request *call, const oxl_value *old, const oxl_value *value) {
  oxl_patch *patch = &call->patch;
  const oxl_node *producer = value->producer;
  if (producer && value->graph == old->graph && !oxl_value_is_output(value)) {
    oxl_patch_replace_uses(patch, value, old);
    for (int i = 0; i < producer->output_count; i++)
      if (producer->outputs[i] == value) oxl_patch_set_output(patch, producer, i, old);
  } else {
    oxl_patch_add_node(patch, &(oxl_node_spec){"Identity", .name = "Identity", .graph = old->graph,
                                               .inputs = &value, .outputs = &old, .input_count = 1,
                                               .output_count = 1});
  }
  OXL_TRY(oxl_apply(call));
  return oxl_put_in_order(call, old->producer);
}

static uint64_t first_reader_rank(const oxl_value *value, const oxl_graph *graph) {
  uint64_t first = UINT64_MAX;
  for (const oxl_use *use = value->uses; use; use = use->next) {
    const oxl_node *reader = oxl_reader_in(graph, use);
    if (reader && reader->rank < first) first = reader->rank;
  }
  return first;
}

oxl_status oxl_command_rewire(oxl_request *call) {
  const oxl_value *old, *value;
  OXL_TRY(oxl_lookup_value(call, &call->arguments[0], &old, NULL));
  OXL_TRY(oxl_lookup_value(call, &call->arguments[1], &value, NULL));
  if (old == value) return oxl_refuse(call, "those are the same value");
  /* What the new value is made from goes on reading the old one. */
  bool *needed = OXL_NEW(call->scratch, bool, call->workspace->model->node_count);
  if (!needed) return oxl_no_memory(call->err);
  if (value->producer) needed[value->producer->id] = true;
  uint64_t first = first_reader_rank(old, value->graph);
  for (const oxl_node *node = value->producer; node && node->rank >= first; node = node->previous)
    needed[node->id] |= oxl_has_marked_reader(node, needed);
  size_t count = 0;
  for (const oxl_use *use = old->uses; use; use = use->next) {
    const oxl_node *reader = oxl_reader_in(value->graph, use);
    if (reader && needed[reader->id]) continue;
    oxl_patch_set_use(&call->patch, use, value);
    count++;
  }
  if (!count)
    return oxl_refuse(call, "nothing reads '%.200s' that could read '%.200s' instead", old->name,
                      value->name);
  OXL_TRY(oxl_apply(call));
  oxl_patch_order_readers(&call->patch, value);
  OXL_TRY(oxl_apply(call));
  oxl_say(call, "'%s' is now read in place of '%s', in %zu place%s", value->name, old->name, count,
          oxl_plural(count));
  return OXL_OK;
}

/* ---- Deleting ---- */

static oxl_status drop_if_idle(oxl_request *call, const oxl_value *value) {
  if (!value || value->uses || !oxl_is_stored(value)) return OXL_OK;
  /* Before IR version 4 every weight is listed as an input too, and is none the less constant. */
  if (value->is_input && call->workspace->model->ir_version >= OXL_FIRST_IR_WITH_CONSTANTS)
    return OXL_OK;
  if (value->producer)
    oxl_patch_remove_node(&call->patch, value->producer);
  else
    oxl_patch_set_initializer(&call->patch, value, NULL);
  OXL_TRY(oxl_apply(call));
  if (value->is_input) oxl_patch_remove_graph_input(&call->patch, value);
  return oxl_apply(call);
}

oxl_status oxl_drop_idle_weights(oxl_request *call, const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++) OXL_TRY(drop_if_idle(call, node->inputs[i].value));
  return OXL_OK;
}

/* The data that flows through: the first input that is not stored, or else the first. */
static const oxl_value *main_input(const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value && !oxl_is_stored(node->inputs[i].value))
      return node->inputs[i].value;
  return oxl_node_input(node, 0);
}

oxl_status oxl_delete_node(oxl_request *call, const oxl_node *node, bool bridge) {
  const oxl_value *from = bridge ? main_input(node) : NULL, *to = oxl_node_output(node, 0);
  oxl_say(call, "Deleted %s", oxl_node_label(node).text);
  oxl_patch_remove_node(&call->patch, node);
  bool is_output = from && to && oxl_value_is_output(to);
  if (from && to && !is_output) oxl_patch_replace_uses(&call->patch, to, from);
  OXL_TRY(oxl_apply(call));
  if (is_output) OXL_TRY(oxl_feed_output(call, to, from));
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && node->outputs[i]->uses && !oxl_value_is_defined(node->outputs[i]))
      oxl_say(call, "Nothing makes '%s' now", node->outputs[i]->name);
  return oxl_drop_idle_weights(call, node);
}

static oxl_status delete_all(oxl_request *call, const oxl_node_list *gone, size_t *count) {
  for (size_t i = 0; i < gone->count; i++) oxl_patch_remove_node(&call->patch, gone->items[i]);
  oxl_status status = oxl_apply(call);
  for (size_t i = 0; status == OXL_OK && i < gone->count; i++)
    status = oxl_drop_idle_weights(call, gone->items[i]);
  *count += gone->count;
  return status;
}

static bool list_dependents(const oxl_graph *graph, const oxl_node_list *nodes,
                            oxl_node_list *found) {
  oxl_node_queue queue = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < nodes->count; i++)
    if (nodes->items[i]->graph == graph && !nodes->items[i]->removed)
      ok = oxl_queue_node(&queue, nodes->items[i]);
  for (const oxl_node *node; ok && (node = oxl_next_queued(&queue));) {
    ok = OXL_PUSH(found, node);
    for (int i = 0; ok && i < node->output_count; i++)
      ok = oxl_queue_readers(&queue, node->outputs[i]);
  }
  oxl_free((void *)queue.heap.items);
  return ok;
}

static oxl_status drop_outputs_of(oxl_request *call, const oxl_node_list *nodes) {
  const oxl_graph *graph = call->workspace->model->graph;
  bool *marks = OXL_NEW(call->scratch, bool, graph->model->node_count);
  const oxl_value **outputs = OXL_NEW(call->scratch, const oxl_value *, graph->output_count);
  const oxl_value *dropped[OXL_FEW_PORTS];
  if (!marks || !outputs) return oxl_no_memory(call->err);
  for (size_t i = 0; i < nodes->count; i++) marks[nodes->items[i]->id] = true;
  size_t kept = 0, count = 0;
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!value->producer || !marks[value->producer->id]) {
      outputs[kept++] = value;
      continue;
    }
    oxl_say(call, "'%s' is no longer an output", value->name);
    dropped[count++ % OXL_FEW_PORTS] = value;
  }
  if (count > OXL_FEW_PORTS) oxl_patch_set_outputs(&call->patch, graph, outputs, kept);
  for (size_t i = 0; count <= OXL_FEW_PORTS && i < count; i++) {
    oxl_patch_remove_graph_output(&call->patch, graph, dropped[i]);
    OXL_TRY(oxl_apply(call));
  }
  return OXL_OK;
}

/* A subgraph's outputs stay, as gaps, since its owner counts on their number. */
static oxl_status delete_with_dependents(oxl_request *call, const oxl_graph *graph,
                                         const oxl_node_list *nodes, size_t *count) {
  oxl_node_list gone = {0};
  oxl_status status = list_dependents(graph, nodes, &gone) ? OXL_OK : oxl_no_memory(call->err);
  if (status == OXL_OK && graph == graph->model->graph) status = drop_outputs_of(call, &gone);
  if (status == OXL_OK) status = delete_all(call, &gone, count);
  oxl_free((void *)gone.items);
  return status;
}

static oxl_status delete_listed(oxl_request *call, oxl_node_list *nodes) {
  bool open = false, dependents = false;
  size_t deleted = 0;
  for (const oxl_word *word = call->arguments; word < call->arguments + call->argument_count;
       word++) {
    if (oxl_word_is(word, "--open"))
      open = true;
    else if (oxl_word_is(word, "--dependents"))
      dependents = true;
    else
      OXL_TRY(oxl_lookup_nodes(call, word, nodes));
  }
  if (!nodes->count || (open && dependents))
    return oxl_refuse(call, "usage: delete NODE... [--open | --dependents]");
  call->keeps_shapes = !open && !dependents;
  for (size_t i = 0; i < nodes->count; i++) call->keeps_shapes &= oxl_keeps_shape(nodes->items[i]);
  for (size_t i = 0; i < nodes->count; i++) {
    const oxl_node *node = nodes->items[i];
    if (!node->removed && oxl_graph_is_present(node->graph))
      OXL_TRY(dependents ? delete_with_dependents(call, node->graph, nodes, &deleted)
                         : oxl_delete_node(call, node, !open));
  }
  if (dependents) oxl_say(call, "Deleted %zu node%s", deleted, oxl_plural(deleted));
  return OXL_OK;
}

oxl_status oxl_command_delete(oxl_request *call) {
  oxl_node_list nodes = {0};
  oxl_status status = delete_listed(call, &nodes);
  oxl_free((void *)nodes.items);
  return status;
}

static bool makes_an_output(const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && oxl_value_is_output(node->outputs[i])) return true;
  return false;
}

oxl_status oxl_command_prune(oxl_request *call) {
  const oxl_graph *graph = oxl_scope(call->workspace);
  bool *marks = OXL_NEW(call->scratch, bool, graph->model->node_count);
  if (!marks) return oxl_no_memory(call->err);
  if (!graph->output_count)
    return oxl_refuse(call, "the graph has no outputs, so that would delete everything");
  for (const oxl_node *node = graph->last; node; node = node->previous)
    marks[node->id] = makes_an_output(node) || oxl_has_marked_reader(node, marks);
  oxl_node_list gone = {0};
  for (const oxl_node *node = graph->first; node; node = node->next)
    if (!marks[node->id]) oxl_patch_has_memory(&call->patch, OXL_PUSH(&gone, node));
  size_t nodes = 0, weights = graph->initializer_count;
  oxl_status status = delete_all(call, &gone, &nodes);
  oxl_free((void *)gone.items);
  OXL_TRY(status);
  for (size_t i = graph->initializer_count; i-- > 0;)
    OXL_TRY(drop_if_idle(call, graph->initializers[i]));
  weights -= graph->initializer_count;
  oxl_say(call, "Deleted %zu node%s and %zu weight%s", nodes, oxl_plural(nodes), weights,
          oxl_plural(weights));
  return OXL_OK;
}
