#include "passes/rule.h"

#include <stdio.h>

#include "base/file.h"
#include "ops/op.h"

const oxl_node *oxl_made_by(const oxl_rewrite *r, const oxl_graph *graph, const oxl_value *value,
                            const char *op_type) {
  const oxl_node *node = value ? value->producer : NULL;
  bool matches = oxl_node_is(node, op_type) && node->graph == graph;
  return matches && !oxl_facts_problem(r->facts, node) ? node : NULL;
}

const oxl_node *oxl_made_only_for(const oxl_rewrite *r, const oxl_node *reader,
                                  const oxl_value *value, const char *op_type) {
  const oxl_node *node = reader ? oxl_made_by(r, reader->graph, value, op_type) : NULL;
  return node && oxl_only_reader(value) == reader ? node : NULL;
}

const oxl_node *oxl_only_reader(const oxl_value *value) {
  const oxl_use *use = value ? value->uses : NULL;
  return use && !use->next && use->graph == value->graph ? use->node : NULL;
}

const oxl_value *oxl_other_input(const oxl_node *node, const oxl_value *one) {
  if (!node || node->input_count != 2) return NULL;
  return node->inputs[node->inputs[0].value == one].value;
}

bool oxl_is_graph_output(const oxl_value *value) {
  for (const oxl_use *use = value->uses; use; use = use->next)
    if (!use->node) return true;
  return false;
}

bool oxl_have_same_shape(const oxl_rewrite *r, const oxl_value *a, const oxl_value *b) {
  return oxl_proven_rank(r, a) >= 0 && oxl_proven_rank(r, b) >= 0 &&
         oxl_shape_equal(&oxl_facts_of(r->facts, a)->shape, &oxl_facts_of(r->facts, b)->shape);
}

bool oxl_is_repeatable(const oxl_rewrite *r, const oxl_node *node) {
  /* Runtimes find the integer arithmetic in a model by where these two stand. */
  if (r->options->portable &&
      (!strcmp(node->op_type, "DequantizeLinear") || !strcmp(node->op_type, "QuantizeLinear")))
    return false;
  return oxl_op_find(node) && !oxl_may_be_random(node);
}

bool oxl_may_be_random(const oxl_node *node) {
  const oxl_op *op = oxl_op_find(node);
  if (op && op->flags & OXL_OP_RANDOM) return true;
  return oxl_node_is(node, "Dropout") &&
         (node->opset < 7 ? !oxl_attr_int(node, "is_test", 0) : oxl_node_input(node, 2) != NULL);
}

const void **oxl_recall(const oxl_rewrite *r, oxl_memo_table table, const void *key, size_t size) {
  oxl_map *map = &r->memo->tables[table];
  const void **slot = (const void **)oxl_map_get(map, key, size);
  if (slot) return slot;
  slot = (const void **)oxl_arena_alloc(&r->memo->arena, 1, sizeof *slot + size);
  if (slot && oxl_map_put(map, memcpy((void *)(slot + 1), key, size), size, (void *)slot))
    return slot;
  oxl_patch_refuse(r->patch, OXL_NO_MEMORY, "out of memory");
  return NULL;
}

bool oxl_may_rewrite(const oxl_rewrite *r, const oxl_weight *weight) {
  double bytes = oxl_weight_bytes(weight);
  if (!r->options->portable || !weight->external || bytes <= OXL_SMALL_BYTES) return true;
  bool fits = r->memo->rewritten + bytes <= OXL_MOST_REWRITTEN;
  r->memo->rewritten += fits ? bytes : 0;
  r->memo->held_back |= !fits;
  if (fits) oxl_file_passed(weight->raw.size);
  return fits;
}

const oxl_weight *oxl_constant_weight(const oxl_value *value) {
  /* A subgraph's input is given by its owner, whatever initializer it has. */
  return value && !(value->is_input && value->graph->owner) ? value->initializer : NULL;
}

const oxl_tensor *oxl_constant_tensor(const oxl_rewrite *r, const oxl_value *value) {
  const oxl_weight *weight = oxl_constant_weight(value);
  const oxl_tensor *tensor = NULL;
  if (weight && r->patch->status == OXL_OK)
    r->patch->status = oxl_weight_tensor(weight, &tensor, r->patch->err);
  return tensor;
}

bool oxl_constant_scalar(const oxl_rewrite *r, const oxl_value *value, int rank, double *number) {
  const oxl_weight *weight = oxl_constant_weight(value);
  if (!weight || oxl_shape_count(&weight->shape) != 1 || !oxl_dtype_is_numeric(weight->dtype) ||
      (weight->shape.rank && weight->shape.rank > rank))
    return false;
  const oxl_tensor *tensor = oxl_constant_tensor(r, value);
  if (tensor) *number = oxl_tensor_double(tensor, 0);
  return tensor;
}

int oxl_proven_rank(const oxl_rewrite *r, const oxl_value *value) {
  const oxl_fact *fact = oxl_facts_of(r->facts, value);
  return fact->kind == OXL_TENSOR ? fact->shape.rank : OXL_UNKNOWN_RANK;
}

int oxl_integer_argument(const oxl_rewrite *r, const oxl_node *node, const char *name, int index,
                         int64_t *integers, int capacity) {
  const oxl_value *input = oxl_node_input(node, index);
  if (!input) {
    const oxl_attr *attr = oxl_attr_find(node, name, OXL_ATTR_INTS);
    if (!attr) return 0;
    if (attr->count > (size_t)capacity) return -1;
    for (size_t i = 0; i < attr->count; i++) integers[i] = attr->ints[i];
    return (int)attr->count;
  }
  const oxl_tensor *tensor = oxl_constant_tensor(r, input);
  if (!tensor || !oxl_dtype_is_integer(tensor->dtype) || oxl_tensor_count(tensor) > capacity)
    return -1;
  for (int i = 0; i < oxl_tensor_count(tensor); i++) integers[i] = oxl_tensor_int(tensor, i);
  return (int)oxl_tensor_count(tensor);
}

bool oxl_create_tensor(const oxl_rewrite *r, oxl_tensor *tensor, oxl_dtype dtype,
                       const oxl_shape *shape) {
  if (r->patch->status == OXL_OK)
    r->patch->status = oxl_tensor_create(tensor, dtype, shape, r->patch->err);
  return r->patch->status == OXL_OK;
}

const oxl_value *oxl_add_constant(const oxl_rewrite *r, const oxl_graph *graph,
                                  const oxl_value *like, const char *suffix, oxl_tensor *tensor) {
  oxl_label hint = oxl_format_label("%s", like->name);
  /* A name that is too long is left out: cutting it could split a character. */
  size_t stem = strlen(like->name) + strlen(suffix) < sizeof hint.text ? strlen(like->name) : 0;
  snprintf(hint.text + stem, sizeof hint.text - stem, "%s", suffix);
  const oxl_value *value = oxl_patch_constant(r->patch, graph, hint.text, tensor);
  oxl_tensor_release(tensor);
  return value;
}

const oxl_value *oxl_add_integers(const oxl_rewrite *r, const oxl_node *node, const char *suffix,
                                  const int64_t *integers, int count) {
  oxl_tensor tensor;
  if (!oxl_create_tensor(r, &tensor, OXL_I64, &OXL_SHAPE(count))) return NULL;
  for (int i = 0; i < count; i++) ((int64_t *)tensor.data)[i] = integers[i];
  return oxl_add_constant(r, node->graph, node->outputs[0], suffix, &tensor);
}

bool oxl_forward(const oxl_rewrite *r, const oxl_node *node, const oxl_value *value) {
  const oxl_value *result = oxl_node_output(node, 0);
  if (!result) return false;
  if (!oxl_is_graph_output(result)) {
    oxl_patch_replace_uses(r->patch, result, value);
    oxl_patch_remove_node(r->patch, node);
    return true;
  }
  /* An output keeps its name, so the node before takes it over, if there is one to do so. */
  const oxl_node *producer = value->producer;
  if (!producer || producer->graph != node->graph || oxl_is_graph_output(value)) return false;
  int slot = 0;
  while (producer->outputs[slot] != value) slot++;
  oxl_patch_set_output(r->patch, producer, slot, result);
  oxl_patch_replace_uses(r->patch, value, result);
  return true;
}

void oxl_replace_node(const oxl_rewrite *r, const oxl_node *node, const oxl_node *inner,
                      const oxl_node_spec *spec) {
  oxl_node_spec whole = *spec;
  if (!whole.opset) whole.opset = node->opset;
  whole.replaces = node;
  whole.outputs = (const oxl_value *[]){node->outputs[0]};
  whole.output_count = 1;
  whole.sources = (const oxl_node *[]){node, inner};
  whole.source_count = inner ? 2 : 1;
  oxl_patch_add_node(r->patch, &whole);
}

static oxl_attr make_attr(const oxl_rewrite *r, const char *name, oxl_attr_type type,
                          const void *items, size_t count, size_t size) {
  void *kept = oxl_patch_alloc(r->patch, count, size);
  return (oxl_attr){name, type, count, .ints = kept ? memcpy(kept, items, count * size) : NULL};
}

oxl_attr oxl_make_ints(const oxl_rewrite *r, const char *name, const int64_t *ints, size_t count) {
  return make_attr(r, name, OXL_ATTR_INTS, ints, count, sizeof *ints);
}

oxl_attr oxl_make_int(const oxl_rewrite *r, const char *name, int64_t number) {
  return make_attr(r, name, OXL_ATTR_INT, &number, 1, sizeof number);
}

oxl_attr oxl_make_float(const oxl_rewrite *r, const char *name, float number) {
  return make_attr(r, name, OXL_ATTR_FLOAT, &number, 1, sizeof number);
}

void oxl_keep_attrs(const oxl_rewrite *r, oxl_node_spec *spec, const oxl_node *node,
                    const char *const *dropped, const oxl_attr *added) {
  oxl_attr *attrs = oxl_patch_alloc(r->patch, (size_t)node->attr_count + 1, sizeof *attrs);
  if (!attrs) return;
  spec->attrs = attrs;
  for (int i = 0; i < node->attr_count; i++) {
    const char *const *name = dropped;
    while (*name && strcmp(*name, node->attrs[i].name) != 0) name++;
    if (!*name) attrs[spec->attr_count++] = node->attrs[i];
  }
  if (added) attrs[spec->attr_count++] = *added;
}
