/* The commands that make nodes, and those that set their attributes. */
#include <strings.h>

#include "graph/copy.h"
#include "graph/order.h"
#include "ops/op.h"
#include "passes/functions.h"
#include "tools/check.h"
#include "workspace/building/layers.h"

/* ---- Operators ---- */

static bool find_standard(const char *text, oxl_node *like) {
  for (const oxl_signature *s = oxl_signatures; s < oxl_signatures + oxl_signature_count; s++) {
    if (strcasecmp(s->name, text) != 0) continue;
    like->op_type = s->name;
    like->domain = s->domain;
    return true;
  }
  return false;
}

oxl_status oxl_lookup_operator(const oxl_request *call, const char *text, const oxl_graph *graph,
                               oxl_node *like) {
  const oxl_model *model = graph->model;
  const oxl_function *function = oxl_function_named(model, text);
  const char *dot = strrchr(text, '.');
  *like = (oxl_node){.graph = (oxl_graph *)graph};
  if (function) {
    like->op_type = function->name;
    like->domain = function->domain;
  } else if (dot && dot != text && dot[1]) {
    like->op_type = dot + 1;
    like->domain = oxl_arena_string(call->scratch, text, (size_t)(dot - text));
    if (!like->domain) return oxl_no_memory(call->err);
    if (!strcmp(like->domain, "ai.onnx")) like->domain = "";
  } else if (!find_standard(text, like)) {
    return oxl_refuse(
        call, "there is no operator '%.80s'; one of another domain is written DOMAIN.NAME", text);
  }
  int newest = oxl_newest_opset(like->domain);
  like->opset = oxl_graph_opset(graph, like->domain);
  if (!like->opset) like->opset = oxl_graph_opset(model->graph, like->domain);
  if (!like->opset) like->opset = newest ? newest : 1;
  const oxl_signature *signature = oxl_signature_find(like);
  if (function || !newest || (signature && signature->name && !signature->deprecated))
    return OXL_OK;
  return oxl_refuse(call, "opset %d has no operator %.80s", like->opset, like->op_type);
}

void oxl_plan_import(oxl_request *call, const oxl_graph *graph, const char *domain, int opset) {
  oxl_patch_need_import(&call->patch, graph, domain, opset);
}

/* ---- Inputs ---- */

/* The one that the operator asks for, or that an input of the same type has; or none. */
static oxl_dtype dtype_for_slot(const oxl_request *call, const oxl_node *node, int slot) {
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_param *param = signature ? oxl_param_at(signature->inputs, slot) : NULL;
  if (!param) return OXL_NO_DTYPE;
  for (int i = 0; param->group && i < node->input_count; i++) {
    const oxl_param *other = oxl_param_at(signature->inputs, i);
    oxl_dtype dtype = oxl_facts_of(call->workspace->facts, node->inputs[i].value)->dtype;
    if (i != slot && other && other->group == param->group && dtype) return dtype;
  }
  uint32_t allowed = param->types->tensors;
  if (allowed && !(allowed & (allowed - 1))) return (oxl_dtype)__builtin_ctz(allowed);
  return allowed & OXL_TYPE_BIT(OXL_F32) && !(allowed & OXL_TYPE_BIT(OXL_I64)) ? OXL_F32
                                                                               : OXL_NO_DTYPE;
}

static bool is_new_constant(const oxl_request *call, const oxl_word *word) {
  return oxl_is_literal(word) && oxl_names_no_value(call, word);
}

static oxl_status lookup_input(const oxl_request *call, const oxl_word *word,
                               const oxl_value **value) {
  *value = NULL;
  return oxl_word_is(word, "_") ? OXL_OK : oxl_lookup_value(call, word, value, NULL);
}

oxl_status oxl_read_input(oxl_request *call, const oxl_word *word, const oxl_node *node, int slot,
                          const oxl_value **value) {
  if (!is_new_constant(call, word)) return lookup_input(call, word, value);
  oxl_tensor tensor;
  OXL_TRY(oxl_parse_literal(call, word->text, dtype_for_slot(call, node, slot), &tensor));
  oxl_label hint =
      oxl_format_label("%.180s.%.60s", node->name && *node->name ? node->name : node->op_type,
                       oxl_slot_label(node, false, slot).text);
  *value = oxl_patch_value(&call->patch, node->graph, hint.text);
  oxl_status status = *value ? oxl_store(call, *value, &tensor) : call->patch.status;
  oxl_tensor_release(&tensor);
  return status;
}

static oxl_status order_readers(oxl_request *call, const oxl_value *value) {
  oxl_patch_order_readers(&call->patch, value);
  return oxl_apply(call);
}

static bool comes_too_early(const oxl_use *use) {
  const oxl_node *reader = use->value && use->value->producer ? oxl_use_reader(use) : NULL;
  return reader && reader->rank <= use->value->producer->rank;
}

oxl_status oxl_put_in_order(oxl_request *call, const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (comes_too_early(&node->inputs[i])) OXL_TRY(order_readers(call, node->inputs[i].value));
  for (int i = 0; i < node->output_count; i++) OXL_TRY(order_readers(call, node->outputs[i]));
  return OXL_OK;
}

/* ---- What a command says of a new node ---- */

typedef struct {
  const oxl_word **items;
  int count;
} word_list;

typedef struct {
  word_list inputs, attrs, outputs;
  const oxl_word *name, *before;
} phrase;

static oxl_status read_phrase(const oxl_request *call, size_t first, bool takes_before, phrase *p) {
  size_t count = call->argument_count;
  const oxl_word **room = OXL_NEW(call->scratch, const oxl_word *, 3 * count);
  if (!room) return oxl_no_memory(call->err);
  *p = (phrase){{room}, {room + count}, {room + 2 * count}};
  word_list *values = &p->inputs;
  for (const oxl_word *word = call->arguments + first, *end = call->arguments + count; word < end;
       word++) {
    if (oxl_word_is(word, "->")) {
      if (word + 1 == end) return oxl_refuse(call, "-> needs the name of an output after it");
      values = &p->outputs;
    } else if (oxl_word_is(word, "as") || (takes_before && oxl_word_is(word, "before"))) {
      if (word + 1 == end) return oxl_refuse(call, "'%s' needs a name after it", word->text);
      *(oxl_word_is(word, "as") ? &p->name : &p->before) = word + 1;
      word++;
    } else {
      word_list *list = memchr(word->text, '=', word->plain) ? &p->attrs : values;
      list->items[list->count++] = word;
    }
  }
  return OXL_OK;
}

/* The scope, or the subgraph within it that an input belongs to. */
static oxl_status choose_graph(const oxl_request *call, const phrase *p, const oxl_graph **graph) {
  *graph = oxl_scope(call->workspace);
  for (int i = 0; i < p->inputs.count; i++) {
    const oxl_value *value = NULL;
    if (!is_new_constant(call, p->inputs.items[i]))
      OXL_TRY(lookup_input(call, p->inputs.items[i], &value));
    if (value && (value->graph->depth > (*graph)->depth ||
                  (!i && !call->workspace->entered && oxl_graph_root(value->graph) != *graph)))
      *graph = value->graph;
  }
  return OXL_OK;
}

/* With no inputs or outputs yet. The patch is applied. */
static oxl_status start_node(oxl_request *call, const char *op, const oxl_graph *graph,
                             const oxl_node *before, const oxl_node *source,
                             const oxl_node **node) {
  oxl_node like;
  OXL_TRY(oxl_lookup_operator(call, op, graph, &like));
  oxl_patch *patch = &call->patch;
  oxl_plan_import(call, graph, like.domain, like.opset);
  *node = oxl_patch_add_node(
      patch,
      &(oxl_node_spec){oxl_patch_text(patch, like.op_type), oxl_patch_text(patch, like.domain),
                       like.opset, source ? NULL : like.op_type, .graph = graph, .before = before,
                       .sources = &source, .source_count = source != NULL});
  return oxl_apply(call);
}

static oxl_status name_node(oxl_request *call, const phrase *p, const oxl_node *node) {
  if (p->name) OXL_TRY(oxl_plan_node_name(call, node, p->name->text));
  return oxl_apply(call);
}

/* Constants come second, since they take their types from the other inputs. */
static oxl_status give_inputs(oxl_request *call, const phrase *p, const oxl_node *node,
                              const oxl_value *first) {
  const oxl_value **inputs = OXL_NEW(call->scratch, const oxl_value *, (size_t)p->inputs.count);
  if (!inputs) return oxl_no_memory(call->err);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < p->inputs.count; i++) {
      if (is_new_constant(call, p->inputs.items[i]) == round)
        OXL_TRY(oxl_read_input(call, p->inputs.items[i], node, i, &inputs[i]));
    }
    if (round && first) inputs[0] = first; /* It may be too new to have a type. */
    oxl_patch_set_node_inputs(&call->patch, node, inputs, p->inputs.count);
    OXL_TRY(oxl_apply(call));
  }
  return OXL_OK;
}

/* The subgraphs that the operator needs start empty. */
static oxl_status give_attrs(oxl_request *call, const phrase *p, const oxl_node *node) {
  const oxl_signature *signature = oxl_signature_find(node);
  for (int i = 0; signature && i < signature->attrs.count; i++)
    if (signature->attrs.items[i].type == OXL_ATTR_GRAPH)
      oxl_patch_add_subgraph(&call->patch, node, signature->attrs.items[i].name);
  for (int i = 0; i < p->attrs.count; i++)
    OXL_TRY(oxl_plan_attribute(call, node, p->attrs.items[i]));
  return oxl_apply(call);
}

static int usual_output_count(const oxl_node *node) {
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_function *function = oxl_function_of(node);
  int count = function ? (int)function->body->output_count : 0;
  for (int i = 0; signature && i < signature->outputs.count; i++)
    if (signature->outputs.items[i].presence == OXL_REQUIRED) count = i + 1;
  int64_t asked = oxl_attr_int(node, "num_outputs", 0);
  if (asked > 0 && asked <= OXL_MAX_WORDS) count = (int)asked;
  return count ? count : 1;
}

/* A name can be new, or that of a gap, of an input that the node replaces, or of its own output. */
static oxl_status read_output(oxl_request *call, const oxl_word *word, const oxl_node *node,
                              const oxl_value **value) {
  *value = NULL;
  if (oxl_word_is(word, "_")) return OXL_OK;
  if (!oxl_names_no_value(call, word)) oxl_lookup_value(call, word, value, NULL);
  if (!*value || (*value)->graph != node->graph) {
    *value = oxl_patch_named_value(&call->patch, node->graph, word->text);
    return call->patch.status;
  }
  if ((*value)->is_input || !oxl_value_is_defined(*value) || (*value)->producer == node)
    return OXL_OK;
  return oxl_refuse(call, "there is already a value called '%.200s'", (*value)->name);
}

/* Where the phrase names none, those of `kept` are used, and then new ones. */
static oxl_status give_outputs(oxl_request *call, const phrase *p, const oxl_node *node,
                               oxl_value *const *kept, int kept_count) {
  int count =
      p->outputs.count ? p->outputs.count : (int)oxl_max(usual_output_count(node), kept_count);
  const oxl_value **outputs = OXL_NEW(call->scratch, const oxl_value *, (size_t)count);
  if (!outputs) return oxl_no_memory(call->err);
  oxl_label hint =
      oxl_format_label("%.200s_out", node->name && *node->name ? node->name : node->op_type);
  for (int i = 0; i < count; i++) {
    if (p->outputs.count)
      OXL_TRY(read_output(call, p->outputs.items[i], node, &outputs[i]));
    else
      outputs[i] = i < kept_count ? kept[i] : oxl_patch_value(&call->patch, node->graph, hint.text);
  }
  OXL_TRY(call->patch.status);
  for (int i = 0; i < count; i++) {
    if (!outputs[i] || !outputs[i]->is_input) continue;
    oxl_patch_remove_graph_input(&call->patch, outputs[i]);
    OXL_TRY(oxl_apply(call));
    oxl_say(call, "'%s' is no longer an input", outputs[i]->name);
  }
  oxl_patch_set_node_outputs(&call->patch, node, outputs, count);
  return oxl_apply(call);
}

static const oxl_layer_kind *layer_asked_for(const oxl_request *call) {
  const char *name = call->arguments->text;
  return oxl_function_named(call->workspace->model, name) ? NULL : oxl_layer_kind_named(name);
}

oxl_status oxl_command_add(oxl_request *call) {
  const oxl_layer_kind *layer = layer_asked_for(call);
  if (layer) return oxl_add_layer(call, layer, oxl_command_add);
  phrase p;
  const oxl_graph *graph;
  const oxl_node *node;
  OXL_TRY(read_phrase(call, 1, false, &p));
  OXL_TRY(choose_graph(call, &p, &graph));
  OXL_TRY(start_node(call, call->arguments->text, graph, NULL, NULL, &node));
  OXL_TRY(name_node(call, &p, node));
  OXL_TRY(give_inputs(call, &p, node, NULL));
  OXL_TRY(give_attrs(call, &p, node));
  OXL_TRY(give_outputs(call, &p, node, NULL, 0));
  OXL_TRY(oxl_put_in_order(call, node));
  return oxl_tell_of_node(call, "Added", node);
}

/* The model's outputs keep their names, so the new node takes over the making of the wire. */
static oxl_status insert_before_output(oxl_request *call, const phrase *p, const oxl_node *node,
                                       const oxl_value *wire) {
  const oxl_node *producer = wire->producer;
  oxl_label hint = oxl_format_label("%.180s_before_%.60s", wire->name, node->op_type);
  const oxl_value *earlier = oxl_patch_value(&call->patch, wire->graph, hint.text);
  oxl_patch_set_type(&call->patch, earlier, oxl_can_run(producer) ? NULL : wire->declared);
  for (int i = 0; i < producer->output_count; i++)
    if (producer->outputs[i] == wire) oxl_patch_set_output(&call->patch, producer, i, earlier);
  OXL_TRY(oxl_apply(call));
  OXL_TRY(give_inputs(call, p, node, earlier));
  return give_outputs(call, p, node, (oxl_value *const *)&wire, 1);
}

static oxl_status insert_on_wire(oxl_request *call, const phrase *p, const oxl_node *node,
                                 const oxl_value *wire, const oxl_node *reader) {
  OXL_TRY(give_inputs(call, p, node, wire));
  OXL_TRY(give_outputs(call, p, node, NULL, 0));
  if (!node->outputs[0]) return oxl_refuse(call, "the first output of the new node needs a name");
  for (const oxl_use *use = wire->uses; use; use = use->next)
    if (reader ? use->node == reader : use->node != node)
      oxl_patch_set_use(&call->patch, use, node->outputs[0]);
  if (reader && !call->patch.edits.count && call->patch.status == OXL_OK)
    return oxl_refuse(call, "%s does not read '%.200s'", oxl_node_label(reader).text, wire->name);
  return oxl_apply(call);
}

oxl_status oxl_command_insert(oxl_request *call) {
  const oxl_layer_kind *layer = layer_asked_for(call);
  if (layer) return oxl_add_layer(call, layer, oxl_command_insert);
  phrase p;
  const oxl_value *wire;
  const oxl_node *node, *reader = NULL;
  OXL_TRY(read_phrase(call, 1, true, &p));
  if (!p.inputs.count) return oxl_refuse(call, "name the value that the node is to be put on");
  OXL_TRY(oxl_lookup_value(call, p.inputs.items[0], &wire, NULL));
  if (p.before) OXL_TRY(oxl_lookup_node(call, p.before, &reader));
  const oxl_node *place = reader           ? reader
                          : wire->producer ? wire->producer->next
                                           : wire->graph->first;
  OXL_TRY(start_node(call, call->arguments->text, reader ? reader->graph : wire->graph, place, NULL,
                     &node));
  OXL_TRY(name_node(call, &p, node));
  OXL_TRY(give_attrs(call, &p, node));
  bool ends_graph = !reader && !p.outputs.count && wire->producer && oxl_value_is_output(wire);
  OXL_TRY(ends_graph ? insert_before_output(call, &p, node, wire)
                     : insert_on_wire(call, &p, node, wire, reader));
  call->keeps_shapes = !p.outputs.count && oxl_keeps_shape(node);
  OXL_TRY(oxl_put_in_order(call, node));
  return oxl_tell_of_node(call, "Inserted", node);
}

/* The new operator gets the attributes that it shares with the old, and as many inputs as it takes.
 */
static oxl_status inherit(oxl_request *call, const oxl_node *node, const oxl_node *old,
                          bool inputs_too) {
  const oxl_signature *signature = oxl_signature_find(node);
  for (const oxl_attr *attr = old->attrs; signature && attr && attr < old->attrs + old->attr_count;
       attr++) {
    const oxl_attr_spec *spec = oxl_attr_spec_find(signature, attr->name);
    if (spec && spec->type == attr->type && !oxl_attr_graph_count(attr))
      oxl_patch_set_attr(&call->patch, node, attr);
  }
  const oxl_value **inputs = OXL_NEW(call->scratch, const oxl_value *, (size_t)old->input_count);
  if (!inputs) return oxl_no_memory(call->err);
  int count = 0;
  for (; count < old->input_count && (!signature || oxl_param_at(signature->inputs, count));
       count++)
    inputs[count] = old->inputs[count].value;
  if (inputs_too) oxl_patch_set_node_inputs(&call->patch, node, inputs, count);
  oxl_patch_remove_node(&call->patch, old);
  oxl_patch_set_text(&call->patch, &node->name, old->name);
  return oxl_apply(call);
}

oxl_status oxl_command_replace(oxl_request *call) {
  phrase p;
  const oxl_node *old, *node;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &old));
  OXL_TRY(read_phrase(call, 2, false, &p));
  bool kept_shape = oxl_keeps_shape(old);
  OXL_TRY(start_node(call, call->arguments[1].text, old->graph, old, old, &node));
  if (p.inputs.count) OXL_TRY(give_inputs(call, &p, node, NULL));
  OXL_TRY(inherit(call, node, old, !p.inputs.count));
  OXL_TRY(name_node(call, &p, node));
  OXL_TRY(give_attrs(call, &p, node));
  int kept = old->output_count;
  while (kept > 1 && !(old->outputs[kept - 1] && old->outputs[kept - 1]->uses)) kept--;
  OXL_TRY(give_outputs(call, &p, node, old->outputs, kept));
  call->keeps_shapes = kept_shape && !p.inputs.count && !p.outputs.count && oxl_keeps_shape(node);
  OXL_TRY(oxl_put_in_order(call, node));
  OXL_TRY(oxl_drop_idle_weights(call, old));
  return oxl_tell_of_node(call, "Put in", node);
}

oxl_status oxl_command_duplicate(oxl_request *call) {
  phrase p;
  const oxl_node *old;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &old));
  OXL_TRY(read_phrase(call, 1, false, &p));
  if (p.inputs.count || p.attrs.count)
    return oxl_refuse(call, "usage: duplicate NODE [-> OUTPUT...] [as NAME]");
  oxl_copier copier = {&call->patch};
  const oxl_node *node = oxl_copy_node(&copier, old, old->graph, old->next);
  oxl_copier_free(&copier);
  OXL_TRY(oxl_apply(call));
  OXL_TRY(name_node(call, &p, node));
  if (p.outputs.count) OXL_TRY(give_outputs(call, &p, node, NULL, 0));
  OXL_TRY(oxl_put_in_order(call, node));
  return oxl_tell_of_node(call, "Added", node);
}

oxl_status oxl_command_set(oxl_request *call) {
  const oxl_node *node;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  for (size_t i = 1; i < call->argument_count; i++)
    OXL_TRY(oxl_plan_attribute(call, node, &call->arguments[i]));
  OXL_TRY(oxl_apply(call));
  return oxl_tell_of_node(call, "Changed", node);
}

oxl_status oxl_command_unset(oxl_request *call) {
  const oxl_node *node;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  for (size_t i = 1; i < call->argument_count; i++) {
    const char *name = call->arguments[i].text;
    if (!oxl_attr_named(node, name))
      return oxl_refuse(call, "%s has no attribute '%.80s'", oxl_node_label(node).text, name);
    oxl_patch_remove_attr(&call->patch, node, name);
  }
  OXL_TRY(oxl_apply(call));
  return oxl_tell_of_node(call, "Changed", node);
}
