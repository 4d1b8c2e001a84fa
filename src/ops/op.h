/* An operator, defined in one place. */
#ifndef OXL_OPS_OP_H
#define OXL_OPS_OP_H

#include "ops/fact.h"

typedef struct oxl_op oxl_op;
typedef struct oxl_signature oxl_signature;   /* Arity, types and attributes in one opset. */
typedef struct oxl_inference oxl_inference;   /* Below. */
typedef struct oxl_lowering oxl_lowering;     /* ops/primitives.h */
typedef struct oxl_evaluation oxl_evaluation; /* ops/evaluation.h */

enum { OXL_MAX_ATTRS_SIZE = 2048 };

/* The domain of operators that only the passes make, for the engine. They are never saved. */
#define OXL_OWN_DOMAIN "onnxlab"

enum {
  OXL_OP_ELEMENTWISE = 1, /* Lowers to elementwise primitives alone, so it can join a fusion. */
  OXL_OP_SHAPE_ONLY = 2,  /* Reads its inputs' shapes, and never their data. */
  OXL_OP_RANDOM = 4,      /* Must not be folded. */
  OXL_OP_ANY_RANK = 8,    /* Its rule also runs when the rank of an input is not known. */
  OXL_OP_PASSES_ON = 16   /* Outside training, it gives its first input as it is. */
};

/* What an operator is for. That decides its heading in the palette, the colour of its nodes, and
 * the operations that a profile counts for it. */
typedef enum {
  OXL_NO_TOPIC,
  OXL_TOPIC_ACTIVATIONS,
  OXL_TOPIC_ARITHMETIC,
  OXL_TOPIC_MATRICES,
  OXL_TOPIC_POOLING,
  OXL_TOPIC_NORMALIZATION,
  OXL_TOPIC_ATTENTION,
  OXL_TOPIC_TOTALS,
  OXL_TOPIC_SHAPES,
  OXL_TOPIC_PICKING,
  OXL_TOPIC_LOGIC,
  OXL_TOPIC_CONSTANTS,
  OXL_TOPIC_TYPES,
  OXL_TOPIC_PICTURES,
  OXL_TOPIC_TRIGONOMETRY,
  OXL_TOPIC_SIGNALS,
  OXL_TOPIC_TEXT,
  OXL_TOPIC_CONTROL,
  OXL_TOPIC_CLASSICAL,
  OXL_TOPIC_TRAINING,
  OXL_TOPIC_COUNT
} oxl_topic;

struct oxl_op {
  const char *name;
  const char *domain; /* NULL for ai.onnx. */
  unsigned flags;
  int variant; /* Tells apart operators that share their functions. */

  /* Optional. Fills `attrs_size` zeroed bytes; defaults and opset differences end here. */
  size_t attrs_size;
  oxl_status (*parse)(oxl_inference *c, void *attrs);
  /* The one shape rule. It runs on symbols when a model is opened, and on numbers before each
   * `lower`, which may rely on all that it has checked. */
  oxl_status (*infer)(oxl_inference *c, const void *attrs);
  /* Describes the work as primitives, and never does it. Not called when `infer` has found every
   * output's value, or when every output is known to be empty. */
  oxl_status (*lower)(oxl_lowering *l, const void *attrs);

  /* In place of `lower`, for what no kernel can do: control flow, containers, text. */
  oxl_status (*evaluate)(oxl_evaluation *e);
  /* Optional. Builds tables from the attributes once per compiled node; see oxl_prepared. */
  oxl_status (*prepare)(const oxl_node *node, oxl_arena *arena, const void **prepared,
                        oxl_error *err);

  /* Optional. Serves the domains and opsets for which the ONNX specification has none. */
  const oxl_signature *signature;

  /* See OXL_ABOUT. The palette offers the operators that have a description. */
  oxl_topic topic;
  const char *description;
};

/* NULL when there is no such operator in the node's domain and opset. Both are thread-safe. */
const oxl_op *oxl_op_find(const oxl_node *node);
const oxl_signature *oxl_signature_find(const oxl_node *node);
const oxl_op *oxl_op_named(const char *domain, const char *name); /* In any opset; or NULL. */
/* The first two in one look-up. */
const oxl_op *oxl_op_resolve(const oxl_node *node, const oxl_signature **signature);
/* One of our operators goes before a function of the same name in the model. */
static inline bool oxl_is_built_in(const oxl_node *node) { return oxl_op_find(node) != NULL; }
static inline bool oxl_can_run(const oxl_node *node) {
  return oxl_is_built_in(node) || oxl_function_of(node);
}
/* Whether its one output is sure to have the shape of its one input, whatever that is. */
bool oxl_keeps_shape(const oxl_node *node);
/* Lists the operators that are defined: NULL once `index` is past the last. */
const oxl_op *oxl_op_at(size_t index);

/* One application of a shape rule. */
struct oxl_inference {
  /* Set by the caller. */
  const oxl_node *node;
  const oxl_op *op;
  const oxl_signature *signature;
  const oxl_fact *const *inputs; /* One per input slot; NULL where it is left out. */
  oxl_fact *outputs;             /* One per output slot, zeroed. */
  oxl_symbols *symbols;          /* NULL when binding, where every size is a number. */
  oxl_arena *arena;              /* For what the outputs point to. */
  void *attrs;                   /* OXL_MAX_ATTRS_SIZE bytes. */
  oxl_error *err;

  /* Set by the rule. */
  uint64_t wanted_inputs; /* Bit i: it asked for the value of input i, which was not known. */
  bool must_evaluate;     /* These inputs need `evaluate`, though the operator has a `lower`. */

  /* Optional, and set by the caller. */
  struct oxl_facts *facts; /* Of the whole model; see oxl_infer_subgraph. */
  bool optimistic; /* Symbolic sizes may be taken to be as usual: not 0, and within int32. */
  bool sizes_fit;  /* Only the second of those. */
};

/* Checks the node against its signature, then runs `parse` and `infer`. What cannot be told yet
 * is left unknown in the outputs, and is no error. Errors do not name the node. When binding,
 * the caller computes any `wanted_inputs` and calls again. */
oxl_status oxl_infer_node(oxl_inference *c);

#endif
