/* Common subexpressions: a node that repeats an earlier one, and weights that are equal. */
#include "base/file.h"
#include "passes/rule.h"

enum { SAMPLE = 256, CHUNK = 4 << 20, MAPPED_AT_ONCE = 2 << 20 };

static uint32_t mix(uint32_t hash, const void *data, size_t size) {
  return hash * 31 + oxl_hash_bytes(data, size);
}

/* ---- Weights ---- */

/* The elements of a dense weight as they are stored, where they lie in one run. */
static bool bytes_of(const oxl_rewrite *r, const oxl_weight *weight, oxl_bytes *bytes) {
  if (weight->values || weight->dtype == OXL_STRING) return false;
  *bytes = weight->raw;
  /* Decoding unpacks the narrowest types, and packed bytes must not be compared with those. */
  if (weight->raw.data || oxl_dtype_bits(weight->dtype) < 8) return weight->raw.data != NULL;
  const oxl_tensor *tensor = NULL;
  if (r->patch->status == OXL_OK)
    r->patch->status = oxl_weight_tensor(weight, &tensor, r->patch->err);
  if (tensor) *bytes = (oxl_bytes){tensor->data, oxl_tensor_bytes(tensor)};
  return tensor;
}

static oxl_bytes chunk_at(oxl_bytes bytes, size_t at, size_t most) {
  return (oxl_bytes){bytes.data + at, bytes.size - at < most ? bytes.size - at : most};
}

static bool are_equal_weights(const oxl_rewrite *r, const oxl_weight *a, const oxl_weight *b) {
  oxl_bytes x, y;
  if (a == b) return true;
  bool equal = a->dtype == b->dtype && oxl_shape_equal(&a->shape, &b->shape) &&
               bytes_of(r, a, &x) && bytes_of(r, b, &y) && x.size == y.size;
  for (size_t at = 0; equal && at < x.size; at += CHUNK) {
    oxl_bytes left = chunk_at(x, at, CHUNK), right = chunk_at(y, at, CHUNK);
    equal = !memcmp(left.data, right.data, left.size);
    oxl_file_passed(left.size + right.size);
  }
  return equal;
}

static uint32_t hash_weight(const oxl_weight *weight, oxl_bytes bytes, bool whole) {
  uint32_t hash = mix(weight->dtype, weight->shape.dims,
                      (size_t)weight->shape.rank * sizeof *weight->shape.dims);
  size_t most = whole ? CHUNK : SAMPLE;
  for (size_t at = 0; at < bytes.size; at += whole ? CHUNK : bytes.size / 3 + SAMPLE) {
    oxl_bytes chunk = chunk_at(bytes, at, most);
    hash = mix(hash, chunk.data, chunk.size);
    oxl_file_passed(chunk_at(bytes, at, whole ? CHUNK : MAPPED_AT_ONCE).size);
  }
  return hash;
}

/* A few samples tell most weights apart, so only those that they do not are read whole. */
static const oxl_value *first_equal(const oxl_rewrite *r, const oxl_value *value) {
  oxl_bytes bytes;
  if (!bytes_of(r, value->initializer, &bytes)) return value;
  for (int whole = 0; whole < 2; whole++) {
    const uint64_t key[] = {(uintptr_t)value->graph, (uint64_t)whole,
                            hash_weight(value->initializer, bytes, whole)};
    const void **slot = oxl_recall(r, OXL_MEMO_WEIGHTS, key, sizeof key);
    if (!slot) break;
    const oxl_value *first = *slot;
    if (!first || !first->initializer) *slot = first = value;
    if (are_equal_weights(r, first->initializer, value->initializer)) return first;
  }
  return value;
}

static void merge_inputs(const oxl_rewrite *r, const oxl_node *node, double most_bytes) {
  for (int i = 0; i < node->input_count; i++) {
    const oxl_value *value = node->inputs[i].value;
    const oxl_weight *weight = oxl_constant_weight(value);
    if (!weight || value->is_input || oxl_weight_bytes(weight) > most_bytes) continue;
    const void **seen = oxl_recall(r, OXL_MEMO_WEIGHTS, &value->id, sizeof value->id);
    if (!seen || *seen) continue;
    *seen = value;
    const oxl_value *first = first_equal(r, value);
    if (first != value && !oxl_is_graph_output(value))
      oxl_patch_replace_uses(r->patch, value, first);
  }
}

static void merge_small_weights(const oxl_rewrite *r, const oxl_node *node) {
  merge_inputs(r, node, OXL_SMALL_BYTES);
}

static void merge_any_weights(const oxl_rewrite *r, const oxl_node *node) {
  merge_inputs(r, node, (double)INT64_MAX);
}

/* ---- Nodes ---- */

static oxl_bytes numbers_of(const oxl_attr *attr) {
  bool ints = attr->type == OXL_ATTR_INT || attr->type == OXL_ATTR_INTS;
  bool floats = attr->type == OXL_ATTR_FLOAT || attr->type == OXL_ATTR_FLOATS;
  size_t size = ints ? sizeof(int64_t) : floats ? sizeof(float) : 0;
  return (oxl_bytes){(const uint8_t *)attr->ints, attr->count * size};
}

static bool has_attr(const oxl_rewrite *r, const oxl_node *node, const oxl_attr *wanted) {
  const oxl_attr *attr = oxl_attr_find(node, wanted->name, wanted->type);
  if (!attr || wanted->reference || attr->count != wanted->count) return false;
  if (attr->type == OXL_ATTR_TENSOR)
    return are_equal_weights(r, attr->weights[0], wanted->weights[0]);
  if (attr->type != OXL_ATTR_STRING && attr->type != OXL_ATTR_STRINGS)
    return (!attr->count || numbers_of(attr).size) &&
           oxl_same_bytes(numbers_of(attr), numbers_of(wanted));
  for (size_t i = 0; i < attr->count; i++)
    if (!oxl_same_bytes(attr->strings[i], wanted->strings[i])) return false;
  return true;
}

static bool repeats(const oxl_rewrite *r, const oxl_node *node, const oxl_node *twin) {
  bool same = !twin->removed && oxl_graph_encloses(twin->graph, node->graph) &&
              !strcmp(node->op_type, twin->op_type) && !strcmp(node->domain, twin->domain) &&
              node->opset == twin->opset && node->input_count == twin->input_count &&
              node->output_count == twin->output_count && node->attr_count == twin->attr_count;
  for (int i = 0; same && i < node->input_count; i++)
    same = node->inputs[i].value == twin->inputs[i].value;
  for (int i = 0; same && i < node->output_count; i++)
    same = !node->outputs[i] == !twin->outputs[i];
  for (int i = 0; same && i < node->attr_count; i++) same = has_attr(r, twin, &node->attrs[i]);
  return same;
}

static uint32_t hash_node(const oxl_node *node) {
  uint32_t hash = mix(0, node->op_type, strlen(node->op_type));
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value) hash = mix(hash, &node->inputs[i].value->id, sizeof(uint32_t));
  for (int i = 0; i < node->attr_count; i++) { /* A sum, since their order means nothing. */
    const oxl_attr *attr = &node->attrs[i];
    oxl_bytes bytes = attr->type == OXL_ATTR_STRING ? attr->strings[0] : numbers_of(attr);
    hash += mix((uint32_t)*attr->name, bytes.data, bytes.size);
  }
  return hash;
}

static void merge_twin(const oxl_rewrite *r, const oxl_node *node) {
  /* Most nodes are the only reader of some input, and so cost no look-up. A later node can come to
   * share that input only by a merge, and then the next sweep finds the pair. */
  bool may_gain_readers = r->options->portable;
  for (int i = 0; !may_gain_readers && i < node->input_count; i++)
    if (node->inputs[i].value && !node->inputs[i].value->uses->next) return;
  if (!oxl_is_repeatable(r, node) || oxl_has_subgraphs(node)) return;
  uint32_t key = hash_node(node);
  const void **slot = oxl_recall(r, OXL_MEMO_NODES, &key, sizeof key);
  if (!slot) return;
  const oxl_node *twin = *slot;
  if (!twin || twin == node || !repeats(r, node, twin)) {
    *slot = node;
    return;
  }
  if (node->output_count == 1) {
    oxl_forward(r, node, twin->outputs[0]);
    return;
  }
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && oxl_is_graph_output(node->outputs[i])) return;
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) oxl_patch_replace_uses(r->patch, node->outputs[i], twin->outputs[i]);
  oxl_patch_remove_node(r->patch, node);
}

const oxl_rule oxl_rule_merge_small_weights = {"merge-weights", NULL, merge_small_weights};
const oxl_rule oxl_rule_merge_any_weights = {"merge-weights", NULL, merge_any_weights};
const oxl_rule oxl_rule_merge_twins = {"merge-twins", NULL, merge_twin};
