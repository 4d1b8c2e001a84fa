/* A rule reads the graph around one node and fills a patch; an empty patch means no match. The
 * driver applies it, checks the new nodes, and drops those that are left dead. */
#ifndef OXL_PASSES_RULE_H
#define OXL_PASSES_RULE_H

#include "graph/patch.h"
#include "ops/facts.h"
#include "ops/reduced.h"
#include "passes/passes.h"

/* What rules remember of earlier nodes. All but the weights is forgotten between sweeps. */
typedef enum {
  OXL_MEMO_NODES,
  OXL_MEMO_ELEMENTS,
  OXL_MEMO_SIZES,
  OXL_MEMO_WEIGHTS,
  OXL_MEMO_TABLES
} oxl_memo_table;

typedef struct {
  oxl_map tables[OXL_MEMO_TABLES];
  oxl_arena arena;
  double rewritten; /* Bytes, towards OXL_MOST_REWRITTEN. */
  bool held_back;
} oxl_memo;

/* A weight of this size is not worth saving: it may be made, or copied, freely. */
enum { OXL_SMALL_BYTES = 4096 };

typedef struct {
  oxl_patch *patch;
  const oxl_facts *facts; /* Proven, and up to date for the node and all that comes before it. */
  const oxl_pass_options *options;
  oxl_memo *memo;
} oxl_rewrite;

typedef struct {
  const char *name;
  const char
      *op_types; /* Of the ai.onnx nodes that it is shown, with spaces; NULL for all nodes. */
  void (*match)(const oxl_rewrite *r, const oxl_node *node);
  int opset; /* If it brings in an operator, the first opset that has that; else 0. */
} oxl_rule;

/* This one needs no facts, and runs before there are any. */
extern const oxl_rule oxl_rule_lift_constants;
/* These run before constant folding can turn quantized weights into floats. */
extern const oxl_rule oxl_rule_make_unsigned, oxl_rule_fuse_quantized, oxl_rule_fuse_dequantized;
extern const oxl_rule oxl_rule_remove_no_ops, oxl_rule_fold_constants, oxl_rule_fold_batch_norm,
    oxl_rule_fold_channel_mul, oxl_rule_fold_channel_add, oxl_rule_fold_pad, oxl_rule_fuse_gelu,
    oxl_rule_fuse_hard_swish, oxl_rule_inline_branch, oxl_rule_fuse_layer_norm,
    oxl_rule_merge_twins, oxl_rule_merge_chains;
/* This one makes a node that only the engine knows. */
extern const oxl_rule oxl_rule_fuse_attention;
/* These gain the engine nothing: it settles shapes while binding, and rearranges through views. */
extern const oxl_rule oxl_rule_remove_neutral, oxl_rule_merge_small_weights,
    oxl_rule_merge_any_weights, oxl_rule_simplify_shapes, oxl_rule_merge_reshapes,
    oxl_rule_merge_transposes, oxl_rule_fuse_gemm, oxl_rule_drop_stale_types;

/* While the rules run on a model that is to be saved, weights that can be replaced are taken out
 * of it, and values that are named outside its nodes are outputs. Starts as {0}. */
typedef struct {
  const oxl_value *value;
  const oxl_weight *weight;
} oxl_hidden_weight;

typedef struct {
  OXL_ARRAY(oxl_hidden_weight) hidden;
  oxl_value_list outputs;
  size_t own_output_count;
} oxl_shelter;

oxl_status oxl_shelter_begin(oxl_shelter *shelter, oxl_patch *patch);
oxl_status oxl_shelter_end(const oxl_shelter *shelter, oxl_patch *patch);
void oxl_shelter_free(oxl_shelter *shelter);

/* No rule, since it takes several patches, and the engine needs it. It leaves the facts stale. */
oxl_status oxl_expand_flex_attention(oxl_patch *patch, const oxl_facts *facts,
                                     const oxl_graph *graph, bool *changed);

/* ---- For matching. Each accepts NULL, and gives NULL or false when there is no match. ---- */

/* The first opset in which arithmetic broadcasts as NumPy does. */
enum { OXL_OPSET_OF_BROADCASTING = 7 };

/* The node of this type that makes the value, if it is in `graph` and has no problem. */
const oxl_node *oxl_made_by(const oxl_rewrite *r, const oxl_graph *graph, const oxl_value *value,
                            const char *op_type);
/* The same, if nothing but `reader` needs the value: so the node can become part of the reader. */
const oxl_node *oxl_made_only_for(const oxl_rewrite *r, const oxl_node *reader,
                                  const oxl_value *value, const char *op_type);
/* The node of the value's own graph that is all that reads it. */
const oxl_node *oxl_only_reader(const oxl_value *value);
/* The operand of a node with two that is not `one`. */
const oxl_value *oxl_other_input(const oxl_node *node, const oxl_value *one);

bool oxl_is_graph_output(const oxl_value *value);
/* Whether the two are tensors that are proved to have one shape. */
bool oxl_have_same_shape(const oxl_rewrite *r, const oxl_value *a, const oxl_value *b);
/* Whether the node can be computed ahead, or once for two. */
bool oxl_is_repeatable(const oxl_rewrite *r, const oxl_node *node);
/* The place that a table has for this key, which holds NULL at first; NULL if memory runs out. */
const void **oxl_recall(const oxl_rewrite *r, oxl_memo_table table, const void *key, size_t size);

static inline bool oxl_graph_encloses(const oxl_graph *outer, const oxl_graph *graph) {
  while (graph && graph != outer) graph = oxl_graph_parent(graph);
  return graph;
}

typedef struct {
  int rank;
  int64_t axes[OXL_MAX_RANK];
} oxl_permutation;

bool oxl_permutation_of(const oxl_rewrite *r, const oxl_node *transpose, oxl_permutation *order);

static inline bool oxl_is_identity(const oxl_permutation *order) {
  for (int i = 0; i < order->rank; i++)
    if (order->axes[i] != i) return false;
  return true;
}

static inline double oxl_weight_bytes(const oxl_weight *weight) {
  return (double)oxl_shape_count(&weight->shape) * oxl_dtype_bits(weight->dtype) / 8;
}

/* For a rule to ask last before it makes a new weight from this one. */
bool oxl_may_rewrite(const oxl_rewrite *r, const oxl_weight *weight);

/* The weight that the value always is. */
const oxl_weight *oxl_constant_weight(const oxl_value *value);
const oxl_tensor *oxl_constant_tensor(const oxl_rewrite *r, const oxl_value *value);
/* A numeric constant of one element, which adds no axes to an operand of this rank. */
bool oxl_constant_scalar(const oxl_rewrite *r, const oxl_value *value, int rank, double *number);
/* OXL_UNKNOWN_RANK unless the value is a tensor whose rank is proved. */
int oxl_proven_rank(const oxl_rewrite *r, const oxl_value *value);
/* Up to `capacity` integers from the attribute `name`, or from input `index` in the opsets that
 * have it there. Gives their number: 0 when there are none, and -1 when they are not known. */
int oxl_integer_argument(const oxl_rewrite *r, const oxl_node *node, const char *name, int index,
                         int64_t *integers, int capacity);

/* ---- For building. After the patch has failed, each gives false or NULL. ---- */

bool oxl_create_tensor(const oxl_rewrite *r, oxl_tensor *tensor, oxl_dtype dtype,
                       const oxl_shape *shape);
/* An initializer named after `like`, which takes the tensor over. */
const oxl_value *oxl_add_constant(const oxl_rewrite *r, const oxl_graph *graph,
                                  const oxl_value *like, const char *suffix, oxl_tensor *tensor);
/* A list of int64, named after the node's result. */
const oxl_value *oxl_add_integers(const oxl_rewrite *r, const oxl_node *node, const char *suffix,
                                  const int64_t *integers, int count);
/* Removes a node whose result equals `value`. False if both names have to stay. */
bool oxl_forward(const oxl_rewrite *r, const oxl_node *node, const oxl_value *value);
/* Completes `spec` as a node that makes the result of `node`, and stands for it and for any
 * `inner`. */
void oxl_replace_node(const oxl_rewrite *r, const oxl_node *node, const oxl_node *inner,
                      const oxl_node_spec *spec);
/* Gives `spec` the attributes of `node`, less those in `dropped` (which ends in NULL), and with
 * `added` if that is not NULL. */
void oxl_keep_attrs(const oxl_rewrite *r, oxl_node_spec *spec, const oxl_node *node,
                    const char *const *dropped, const oxl_attr *added);
oxl_attr oxl_make_ints(const oxl_rewrite *r, const char *name, const int64_t *ints, size_t count);
oxl_attr oxl_make_int(const oxl_rewrite *r, const char *name, int64_t number);
oxl_attr oxl_make_float(const oxl_rewrite *r, const char *name, float number);

#endif
