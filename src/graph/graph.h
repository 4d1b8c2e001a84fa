/* The editable model, which mirrors ONNX without loss. Read these structures freely; change them
 * only through a patch. All of it lives as long as the model, removed nodes included.
 *
 * A `source` is the message that a thing was read from. Saving copies from it every field that
 * is not modelled here, unknown ones too. A NULL string was absent from the file. */
#ifndef OXL_GRAPH_GRAPH_H
#define OXL_GRAPH_GRAPH_H

#include "base/datum.h"
#include "base/map.h"
#include "graph/weight.h"

typedef struct oxl_value oxl_value;

/* How deep graphs, and types, can lie inside one another. Code may recurse on this. */
enum { OXL_MAX_NESTING = 64 };
enum {
  OXL_FIRST_IR_WITH_OPSETS = 3,
  OXL_FIRST_IR_WITH_CONSTANTS = 4,
  OXL_FIRST_IR_WITH_FUNCTIONS = 8,
  OXL_NEWEST_IR_VERSION = 13
};

/* One reading of a value: a node's input, or a graph's output. */
typedef struct oxl_use {
  oxl_value *value; /* NULL for an optional input that is left out. */
  oxl_node *node;   /* NULL for a graph's output. */
  struct oxl_use *previous, *next;
  oxl_graph *graph; /* Where it is read. */
} oxl_use;

struct oxl_value {
  uint32_t id; /* Below model->value_count, so it can index a table. */
  const char *name;
  oxl_graph *graph;
  /* A value with no producer, no initializer and no is_input is used but never defined. */
  oxl_node *producer;
  const oxl_weight *initializer;
  bool is_input;
  bool retyped;               /* `declared` is from a patch, and overrides what the file says. */
  uint32_t initializer_index; /* Its place in graph->initializers, while it has an initializer. */
  const oxl_type *declared;   /* Or NULL. Only an input's is to be trusted. */
  oxl_use *uses;              /* At any depth of subgraphs. */
  const char *source_name;    /* Its name in the file; NULL if a patch made it. */
};

/* Why a node that was not in the file exists. */
typedef struct {
  const char *pass;
  const oxl_node *const *sources; /* The nodes that it stands for; each may have an origin too. */
  size_t source_count;
} oxl_origin;

struct oxl_node {
  uint32_t id; /* Below model->node_count. Names are optional and may repeat; this does not. */
  const char *name;
  const char *op_type;  /* Never NULL. */
  const char *domain;   /* Never NULL; "" for ai.onnx, however the file spells it. */
  const char *overload; /* Tells apart functions of one name. */
  int opset;            /* The version of `domain` that gives it meaning; 0 when not imported. */
  oxl_use *inputs;
  oxl_value **outputs; /* NULL for an optional output that is left out. */
  const oxl_attr *attrs;
  int input_count, output_count, attr_count;
  bool removed; /* Not in its graph's list. */
  oxl_graph *graph;
  oxl_node *previous, *next;
  uint64_t rank;            /* Grows along that list. Placing a node may give others new ones. */
  const oxl_origin *origin; /* NULL for a node from a file. */
  const char *new_doc;      /* NULL unless a patch has set its description; "" for none. */
  oxl_bytes source;
};

/* Spare room behind the inputs or outputs that a patch has made last, so that adding one need not
 * copy the list. */
typedef struct {
  void *items;
  oxl_bytes *sources;
  size_t capacity;
} oxl_port_room;

struct oxl_graph {
  const char *name;
  oxl_model *model;
  oxl_node *owner;                     /* The node whose attribute this is, or NULL. */
  const struct oxl_function *function; /* Whose body it is, while the model has that; or NULL. */
  /* A node comes after the producers of all that it and its subgraphs read. */
  oxl_node *first, *last;
  oxl_value **inputs;
  oxl_use *outputs;
  oxl_value **initializers;
  size_t input_count, output_count, initializer_count;
  oxl_bytes source;

  int depth;               /* The number of graphs around it. */
  const oxl_opset *opsets; /* The model's, or a function's. None in a subgraph. */
  size_t opset_count;
  bool opsets_changed;
  /* NULL in a function's body. Empty for an input or output that a patch has added. Patches change
   * these lists in place, so no two graphs share one. */
  const oxl_bytes *input_sources, *output_sources;
  const char *new_doc; /* As a node's. */
  oxl_bytes gained;    /* Quantization annotations from other graphs, as if `source` had them. */

  /* Private to src/graph. The index only grows: see names.c. */
  oxl_map index, namesakes;
  size_t initializers_reserved, initializer_capacity;
  oxl_port_room input_room, output_room;
  const oxl_graph *original; /* What it is a clone of. */
  oxl_graph *made_before;
};

typedef struct oxl_function {
  const char *name, *domain, *overload;
  oxl_graph *body;
  const oxl_attr *defaults;
  size_t default_count;
  oxl_bytes source;
} oxl_function;

typedef struct {
  const char *key, *value;
  oxl_bytes source;
} oxl_property;

/* Either graph may be NULL. They read the main graph's values by name, as undefined values. */
typedef struct {
  const oxl_graph *initialization, *algorithm;
  oxl_bytes source;
} oxl_training;

/* A file that the model keeps mapped. */
typedef struct {
  const char *path; /* The real path of the model's own file; a side file's as the model has it. */
  oxl_bytes bytes;
  uint64_t device, inode; /* Of a side file. */
} oxl_model_file;

/* Where saving puts the weights. */
enum { OXL_STORAGE_AS_LOADED, OXL_STORAGE_INTERNAL, OXL_STORAGE_EXTERNAL };

struct oxl_model {
  int64_t ir_version, version;
  const char *producer_name, *producer_version, *domain, *doc;
  const oxl_opset *opsets;
  const oxl_property *metadata;
  const oxl_function *functions;
  size_t opset_count, metadata_count, function_count;
  oxl_graph *graph;
  uint32_t node_count, value_count; /* Ever made, in all graphs. */
  /* What was off the specification in the file but could be accepted. */
  OXL_ARRAY(const char *) warnings;
  oxl_arena arena;
  oxl_bytes source;

  const oxl_training *training;
  size_t training_count;
  uint32_t weight_count;
  int64_t storage;
  oxl_model_file file; /* {0} when it was parsed from memory. */
  OXL_ARRAY(oxl_model_file) side_files;
  const oxl_model *original; /* What it is a clone of. The files belong to that. */
  bool has_foreign_weights;  /* Some were copied from another model's side files. */
  bool lifts_constants;      /* A function may have initializers, while it is being optimized. */
  /* The latest list of metadata that was made with room. Filled places never change, so history and
   * clones share it. */
  OXL_ARRAY(oxl_property) metadata_room;
  struct oxl_change *change; /* The innermost one that is recording its patches, or NULL. */

  /* Private to src/graph. */
  _Atomic size_t retained;
  oxl_graph **sorted_bodies; /* By their functions' names, domains and overloads. */
  size_t functions_reserved, function_capacity, standard_function_count;
  oxl_model *kept, *next_kept; /* The models that it frees with itself. */
  oxl_graph *last_graph;
  oxl_weight *last_weight;
  oxl_value *cloned_values; /* By id. They start a block that holds the cloned nodes too. */
  uint32_t cloned_value_count;
  oxl_map taken_names; /* Filled when a patch first asks for a new name. */
  OXL_ARRAY(const char *) names_set_aside;
};

/* For a new model: runtimes of the last few years all have it. */
enum { OXL_USUAL_OPSET = 21 };
/* The IR version that came out with this opset of ai.onnx, or 4 if that is later. */
int64_t oxl_ir_version_for_opset(int opset);
/* Hands `other` over, to be freed with `model`: what is copied from it still points into it. */
void oxl_model_keep(oxl_model *model, oxl_model *other);
/* A model to rewrite without touching `model`, which must outlive it: weights, names and plain
 * attributes are shared. Nodes and values keep their ids. */
oxl_status oxl_model_clone(const oxl_model *model, oxl_model **clone, oxl_error *err);
/* Makes oxl_model_free leave it until it has been called once more. Thread-safe. */
void oxl_model_retain(const oxl_model *model);

/* A value that `graph` itself defines, or NULL. */
oxl_value *oxl_graph_find_value(const oxl_graph *graph, const char *name);
/* As oxl_graph_find_value, but also finds a value that is read and not defined. */
oxl_value *oxl_graph_find_in_use(const oxl_graph *graph, const char *name);

/* The value that has, or had, this name in the file, as `graph` sees it; or NULL. */
const oxl_value *oxl_graph_source_value(const oxl_graph *graph, oxl_bytes name);
/* The version of `domain` that is imported where `graph` is, or 0. */
int oxl_graph_opset(const oxl_graph *graph, const char *domain);

static inline oxl_graph *oxl_graph_parent(const oxl_graph *graph) {
  return graph->owner ? graph->owner->graph : NULL;
}

/* The main graph or function body that it is, or lies in. */
static inline const oxl_graph *oxl_graph_root(const oxl_graph *graph) {
  while (graph->owner) graph = graph->owner->graph;
  return graph;
}

/* The node of `outer` that `graph` lies in, at any depth; or NULL. */
static inline oxl_node *oxl_owner_in(const oxl_graph *outer, const oxl_graph *graph) {
  while (graph->owner && graph->owner->graph != outer) graph = graph->owner->graph;
  return graph->owner;
}

/* The node of `graph` that has the use, itself or in a subgraph; or NULL, as for an output. */
static inline oxl_node *oxl_reader_in(const oxl_graph *graph, const oxl_use *use) {
  return use->graph == graph ? use->node : oxl_owner_in(graph, use->graph);
}

static inline oxl_node *oxl_use_reader(const oxl_use *use) {
  return oxl_reader_in(use->value->graph, use);
}

/* Whether its own graph has it as an output. */
bool oxl_value_is_output(const oxl_value *value);

/* False inside a node or function that has been removed, and for a subgraph that has. */
bool oxl_graph_is_present(const oxl_graph *graph);

static inline bool oxl_value_is_defined(const oxl_value *value) {
  return value->producer || value->initializer || value->is_input;
}

/* The number of items in attr->graphs; 0 for an attribute of another type. */
static inline size_t oxl_attr_graph_count(const oxl_attr *attr) {
  return attr->type == OXL_ATTR_GRAPH || attr->type == OXL_ATTR_GRAPHS ? attr->count : 0;
}

static inline bool oxl_attr_holds_weights(const oxl_attr *attr) {
  return attr->type == OXL_ATTR_TENSOR || attr->type == OXL_ATTR_TENSORS ||
         attr->type == OXL_ATTR_SPARSE_TENSOR || attr->type == OXL_ATTR_SPARSE_TENSORS;
}

/* Runs the statement that follows with `name` as each of the node's own subgraphs. */
#define OXL_EACH_SUBGRAPH(name, node)                                          \
  for (oxl_subgraph_cursor name##_at = {node}; oxl_next_subgraph(&name##_at);) \
    for (oxl_graph * (name) = name##_at.graph; name; (name) = NULL)

typedef struct {
  const oxl_node *node;
  int attr;
  size_t index;
  oxl_graph *graph;
} oxl_subgraph_cursor;

static inline bool oxl_next_subgraph(oxl_subgraph_cursor *at) {
  for (; at->attr < at->node->attr_count; at->attr++, at->index = 0) {
    const oxl_attr *attr = &at->node->attrs[at->attr];
    if (at->index >= oxl_attr_graph_count(attr)) continue;
    at->graph = attr->graphs[at->index++];
    return true;
  }
  return false;
}

static inline bool oxl_has_subgraphs(const oxl_node *node) {
  return oxl_next_subgraph(&(oxl_subgraph_cursor){node});
}

/* Whether it is that operator of ai.onnx. Accepts NULL. */
static inline bool oxl_node_is(const oxl_node *node, const char *op_type) {
  return node && node->op_type[0] == op_type[0] && !strcmp(node->op_type, op_type) &&
         !*node->domain;
}

static inline const char *oxl_domain_name(const char *domain) {
  return *domain ? domain : "ai.onnx";
}

/* The graph's inputs, and then its outputs. */
static inline oxl_value *oxl_graph_port(const oxl_graph *graph, size_t index) {
  return index < graph->input_count ? graph->inputs[index]
                                    : graph->outputs[index - graph->input_count].value;
}

/* NULL when the slot is left out or past the end. */
static inline oxl_value *oxl_node_input(const oxl_node *node, int index) {
  return index < node->input_count ? node->inputs[index].value : NULL;
}

static inline oxl_value *oxl_node_output(const oxl_node *node, int index) {
  return index < node->output_count ? node->outputs[index] : NULL;
}

const oxl_attr *oxl_attr_named(const oxl_node *node, const char *name);  /* Of any type; or NULL. */
const oxl_graph *oxl_attr_graph(const oxl_node *node, const char *name); /* Or NULL. */
/* One item of a list of integers. */
int64_t oxl_attr_item(const oxl_node *node, const char *name, size_t index, int64_t fallback);
/* False unless the value has an initializer that is one number. Accepts NULL. */
bool oxl_initial_number(const oxl_value *value, double *number);

/* The model's own function with the node's domain, type and overload; or NULL. */
const oxl_function *oxl_function_of(const oxl_node *node);

/* The first that has this name, and this domain unless that is NULL; or NULL. */
const oxl_function *oxl_first_function(const oxl_model *model, const char *domain,
                                       const char *name);

/* For messages: "node 'fc1' (Gemm)", or without a name "the Gemm node that makes 'y'". */
oxl_label oxl_node_label(const oxl_node *node);
oxl_label oxl_operator_label(const char *domain, const char *op_type); /* "ai.onnx.ml.Scaler" */
/* "float32[batch,3,?]", "sequence(int64[2])"; "?" for NULL. */
oxl_label oxl_type_label(const oxl_type *type);

/* Appends, once each, the values of enclosing graphs that `graph` reads at any depth. */
typedef OXL_ARRAY(const oxl_value *) oxl_value_list;
oxl_status oxl_graph_captures(const oxl_graph *graph, oxl_value_list *captures, oxl_error *err);
/* Replaces the list by the node's inputs, and then what its subgraphs capture. */
oxl_status oxl_node_reads(const oxl_node *node, oxl_value_list *reads, oxl_error *err);

#endif
