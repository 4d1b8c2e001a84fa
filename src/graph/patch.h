/* The one way to change a model. A patch is built aside, which is when it allocates and when it
 * can be refused; it remembers its first failure, so the calls that build it need no checks. Then
 * it is applied, whole or not at all. Each edit is a swap, so undoing is the same edits in
 * reverse, costs what the change cost, and cannot fail.
 *
 * While a patch is being built the model does not change, and no other patch may be applied or
 * undone. Patches are undone in the reverse of the order in which they were applied. Keeping each
 * node after the producers of what it reads is up to the caller. */
#ifndef OXL_GRAPH_PATCH_H
#define OXL_GRAPH_PATCH_H

#include "graph/graph.h"

typedef enum {
  OXL_EDIT_PLACE,
  OXL_EDIT_USE,
  OXL_EDIT_OUTPUT,
  OXL_EDIT_INITIALIZER,
  OXL_EDIT_NAME,
  OXL_EDIT_FIELD,
  OXL_EDIT_LINKS,
  OXL_EDIT_PORT,
  OXL_EDIT_FUNCTIONS
} oxl_edit_kind;

/* A member of the model or of one of its parts, and other contents for it. */
typedef struct {
  void *at;
  size_t size;
  const oxl_value *value; /* Whose member it is, if a value's. */
  _Alignas(8) uint8_t held[];
} oxl_field_edit;

/* An input or output that enters its list or leaves it, in place. */
typedef struct {
  oxl_graph *graph;
  oxl_value *value;
  oxl_bytes source;
  size_t index;
  bool is_output;
} oxl_port_edit;

typedef struct {
  oxl_function function;
  size_t index; /* In model->functions; SIZE_MAX for the end. */
} oxl_function_edit;

/* Each holds the state that the model does not have: the new one, or once applied the old one. */
typedef struct {
  oxl_edit_kind kind;
  union {
    struct {
      oxl_node *node, *before;
      bool removed;
    } place;
    struct {
      oxl_use *use;
      oxl_value *value;
    } use;
    struct {
      oxl_node *node;
      oxl_value *value;
      int index;
    } output;
    struct {
      oxl_value *value;
      const oxl_weight *weight;
      uint32_t index;
    } initializer;
    struct {
      const char **at, *name;
    } name;
    oxl_field_edit *field;
    /* A pair of these stands around the edits that give a node or a graph's outputs new lists. */
    struct {
      oxl_node *node;
      oxl_graph *graph; /* Counts when there is no node. */
      bool attach;
    } links;
    struct {
      oxl_port_edit *item;
      size_t others; /* How many the list has without it. */
      bool enters;
    } port;
    struct {
      oxl_function_edit *items; /* In the order of their indices. */
      size_t count;
      bool enter;
    } functions;
  };
} oxl_edit;

typedef struct {
  oxl_model *model;
  const char *label; /* Says what it does, in history and in origins. It outlives the model. */
  oxl_error *err;    /* Used up to and including oxl_patch_apply. */
  oxl_status status;
  OXL_ARRAY(oxl_edit) edits;
  oxl_map new_names; /* The names that it gives by renaming, and to functions. */
  oxl_map planned;   /* From the address of a member to its latest oxl_field_edit. */
  bool shifts_ports; /* It removes or moves an input or output. */
} oxl_patch;

static inline oxl_patch oxl_patch_begin(oxl_model *model, const char *label, oxl_error *err) {
  return (oxl_patch){model, label, err};
}

/* Changes nothing if building failed, and then gives that failure. */
oxl_status oxl_patch_apply(oxl_patch *patch);
void oxl_patch_undo(oxl_patch *patch);
/* Forgets the edits, applied or not, so that the patch can be built again. */
void oxl_patch_restart(oxl_patch *patch, const char *label);
void oxl_patch_free(oxl_patch *patch); /* What it has applied stays. */

/* One step of history: all the patches that are applied to a model between begin and end, by
 * whatever code. Changes can nest. A weight that undoing brings back must not be forgotten. */
typedef struct oxl_change {
  oxl_model *model;
  struct oxl_change *outer;
  OXL_ARRAY(oxl_edit) edits;
  bool (*should_stop)(void *context); /* Optional. While it gives true, every patch is refused. */
  void *stop_context;
} oxl_change;

/* Long work asks this often. `change` may be NULL. */
static inline bool oxl_change_is_stopped(const oxl_change *change) {
  return change && change->should_stop && change->should_stop(change->stop_context);
}

void oxl_change_begin(oxl_change *change, oxl_model *model);
/* Gives `status` back. Unless that is OXL_OK, all is undone and nothing is left to free. A nested
 * change becomes part of the one around it, and likewise leaves nothing. */
oxl_status oxl_change_end(oxl_change *change, oxl_status status);
void oxl_change_undo(oxl_change *change);
void oxl_change_redo(oxl_change *change);
void oxl_change_free(oxl_change *change); /* What it has applied stays. */

/* Keeps the first failure. */
void oxl_patch_refuse(oxl_patch *patch, oxl_status status, const char *format, ...) OXL_PRINTF(3);
/* Zeroed memory that lives as long as the model, for attributes' values; or NULL. */
void *oxl_patch_alloc(oxl_patch *patch, size_t count, size_t size);
const char *oxl_patch_text(oxl_patch *patch, const char *text); /* A copy there. NULL for NULL. */
const oxl_type *oxl_patch_type(oxl_patch *patch, const oxl_type *type); /* Likewise. */
/* Room there for `room` items, of which the first `count` are copied. */
void *oxl_patch_list(oxl_patch *patch, const void *items, size_t count, size_t room, size_t size);

/* After a failure, the functions that make things give NULL, and all the others do nothing. */

/* A value that is not defined yet. Its name is `hint`, with a number added if that is needed to
 * set it apart from every other name in the model. */
const oxl_value *oxl_patch_value(oxl_patch *patch, const oxl_graph *graph, const char *hint);
/* With exactly this name. Refused where oxl_patch_rename_value would be. */
const oxl_value *oxl_patch_named_value(oxl_patch *patch, const oxl_graph *graph, const char *name);
/* Keeps the tensor; see oxl_tensor_keep. */
const oxl_weight *oxl_patch_weight(oxl_patch *patch, const oxl_tensor *tensor);
/* The elements of a numeric weight in a type of 8 bits or more, converted only when needed. */
const oxl_weight *oxl_patch_converted_weight(oxl_patch *patch, const oxl_weight *weight,
                                             oxl_dtype dtype);
/* A new value with the tensor as its initializer. */
const oxl_value *oxl_patch_constant(oxl_patch *patch, const oxl_graph *graph, const char *hint,
                                    const oxl_tensor *tensor);

typedef struct {
  const char *op_type, *domain; /* Not copied. A NULL domain is ai.onnx. */
  int opset;                    /* 0: the one that is imported. With another it cannot be saved. */
  const char *name;             /* A hint, as for a value; or NULL. */

  /* Either the node whose place it takes, and whose name if `name` is NULL; */
  const oxl_node *replaces;
  /* or its graph, and the node that it goes before (NULL for the end). */
  const oxl_graph *graph;
  const oxl_node *before;

  /* An output may be an existing value, which so keeps its name and uses. What defined it goes. */
  const oxl_value *const *inputs, *const *outputs;
  /* The list is copied, but not what it points to. Graphs come from oxl_patch_add_subgraph. */
  const oxl_attr *attrs;
  const oxl_node *const *sources; /* For its origin. */
  int input_count, output_count, attr_count, source_count;
} oxl_node_spec;

const oxl_node *oxl_patch_add_node(oxl_patch *patch, const oxl_node_spec *spec);
/* Its outputs become undefined. Removing a node twice is harmless. */
void oxl_patch_remove_node(oxl_patch *patch, const oxl_node *node);
/* `before` is in the same graph, or NULL for the end. */
void oxl_patch_move_node(oxl_patch *patch, const oxl_node *node, const oxl_node *before);
/* The node makes `value`, or nothing, in this slot. What defined the value goes. */
void oxl_patch_set_output(oxl_patch *patch, const oxl_node *node, int index,
                          const oxl_value *value);

/* Refused where the value is out of scope, or hidden by another of the same name. Only a node's
 * input can be set to NULL. */
void oxl_patch_set_use(oxl_patch *patch, const oxl_use *use, const oxl_value *value);
/* Every use that `old` has before the patch, at any depth, graphs' outputs too. */
void oxl_patch_replace_uses(oxl_patch *patch, const oxl_value *old, const oxl_value *value);

/* A node that made the value goes. With NULL, takes the initializer away. Before IR version 4
 * only inputs have initializers, so giving one to another value raises the version to that. */
void oxl_patch_set_initializer(oxl_patch *patch, const oxl_value *value, const oxl_weight *weight);

/* Refused if a value of the same graph, or of one around or inside it, has the name. */
void oxl_patch_rename_value(oxl_patch *patch, const oxl_value *value, const char *name);
/* NULL takes the name away. That no other node has it is for the caller to see to. */
void oxl_patch_rename_node(oxl_patch *patch, const oxl_node *node, const char *name);

/* ---- From here on, each call sees what the earlier ones below have planned in the same patch.
 * Lists, names and types are copied; what an attribute points to is not. ---- */

/* These two can change the number of slots. After either, the patch must not edit a single slot of
 * that node. What defined a new output goes, and an output that is dropped becomes undefined. */
void oxl_patch_set_node_inputs(oxl_patch *patch, const oxl_node *node,
                               const oxl_value *const *values, int count);
void oxl_patch_set_node_outputs(oxl_patch *patch, const oxl_node *node,
                                const oxl_value *const *values, int count);
/* Adds it, or replaces the one of that name. Give it no `source`, and no graphs. */
void oxl_patch_set_attr(oxl_patch *patch, const oxl_node *node, const oxl_attr *attr);
void oxl_patch_remove_attr(oxl_patch *patch, const oxl_node *node, const char *name);
/* An empty graph as the attribute `name`, for the same patch or a later one to fill. */
const oxl_graph *oxl_patch_add_subgraph(oxl_patch *patch, const oxl_node *node, const char *name);
/* A model can be saved only while each node's opset is the imported one. */
void oxl_patch_set_node_opset(oxl_patch *patch, const oxl_node *node, int opset);
/* For a call whose function gets another name. */
void oxl_patch_set_operator(oxl_patch *patch, const oxl_node *node, const char *op_type);
void oxl_patch_set_node_doc(oxl_patch *patch, const oxl_node *node, const char *doc);

/* The whole lists. One that stays keeps its description and metadata. A node that made a new input
 * goes; an initializer stays, as its default. A dropped input without one becomes undefined. */
void oxl_patch_set_inputs(oxl_patch *patch, const oxl_graph *graph, const oxl_value *const *values,
                          size_t count);
void oxl_patch_set_outputs(oxl_patch *patch, const oxl_graph *graph, const oxl_value *const *values,
                           size_t count);
/* They add at the end. */
void oxl_patch_add_graph_input(oxl_patch *patch, const oxl_value *value);
void oxl_patch_add_graph_output(oxl_patch *patch, const oxl_graph *graph, const oxl_value *value);
/* These three shift the list in place, so that history holds no copy of it. After one of them, the
 * patch refuses to edit inputs or outputs again. An output that is listed twice goes from both
 * places, but moves from its first only. */
void oxl_patch_remove_graph_input(oxl_patch *patch, const oxl_value *value);
void oxl_patch_remove_graph_output(oxl_patch *patch, const oxl_graph *graph,
                                   const oxl_value *value);
void oxl_patch_move_port(oxl_patch *patch, const oxl_value *value, bool is_output, size_t index);
/* Saved with the input or output, or else in value_info. NULL drops the annotation. */
void oxl_patch_set_type(oxl_patch *patch, const oxl_value *value, const oxl_type *type);
/* For a value that becomes an output, or stops being one: its type is saved in the new place. */
void oxl_patch_keep_type(oxl_patch *patch, const oxl_value *value);
const oxl_type *oxl_patch_planned_type(const oxl_patch *patch, const oxl_value *value);
void oxl_patch_set_graph_doc(oxl_patch *patch, const oxl_graph *graph, const char *doc);

/* In the model, or in the function where `graph` is. Version 0 drops the import. Nodes keep their
 * opsets, and a node added by the same patch has to be told its own. */
void oxl_patch_import(oxl_patch *patch, const oxl_graph *graph, const char *domain, int version);
/* `member` is &model->ir_version or &model->version. */
void oxl_patch_set_number(oxl_patch *patch, const int64_t *member, int64_t number);
void oxl_patch_need_ir_version(oxl_patch *patch, int64_t least);
/* `member` is &model->doc, ->domain, ->producer_name or ->producer_version. NULL removes it. */
void oxl_patch_set_text(oxl_patch *patch, const char *const *member, const char *text);
void oxl_patch_set_metadata(oxl_patch *patch, const char *key, const char *value); /* Likewise. */
/* For a key that is known to be new. */
void oxl_patch_add_metadata(oxl_patch *patch, const char *key, const char *value);

/* Pointers to functions go stale at each of the next four. */

/* Gives its empty body, which imports what the model does. Refused if the name is taken. */
const oxl_graph *oxl_patch_add_function(oxl_patch *patch, const char *domain, const char *name,
                                        const char *overload);
/* For an attribute that the function has none for. It must be the patch's one edit of functions. */
void oxl_patch_add_default(oxl_patch *patch, const oxl_function *function, const oxl_attr *attr);
void oxl_patch_remove_function(oxl_patch *patch, const oxl_function *function);
/* `dropped` has an item for each of model->functions. */
void oxl_patch_remove_functions(oxl_patch *patch, const bool *dropped);

/* For the files of src/graph. */
void oxl_patch_field(oxl_patch *patch, const oxl_value *value, const void *at, const void *contents,
                     size_t size);
const void *oxl_patch_planned(const oxl_patch *patch, const void *at);
#define OXL_PLANNED(patch, member) \
  (*(const __typeof__(member) *)oxl_patch_planned(patch, (const void *)&(member)))
#define OXL_PLAN_FOR(patch, value, member, ...)          \
  oxl_patch_field(patch, value, (const void *)&(member), \
                  (const void *)(__typeof__(member)[]){__VA_ARGS__}, sizeof(__typeof__(member)))
#define OXL_PLAN(patch, member, ...) OXL_PLAN_FOR(patch, NULL, member, __VA_ARGS__)
void oxl_patch_check_scope(oxl_patch *patch, const oxl_value *value, const oxl_graph *graph);
void oxl_patch_undefine(oxl_patch *patch, const oxl_value *value, const oxl_graph *graph);
void oxl_patch_check_attr(oxl_patch *patch, const oxl_attr *attr);
oxl_graph *oxl_patch_graph(oxl_patch *patch, const oxl_node *owner);
oxl_function *oxl_patch_function(oxl_patch *patch, const oxl_function *like);
bool oxl_patch_take_name(oxl_patch *patch, const char *name); /* False if it was taken. */
void oxl_patch_record(oxl_patch *patch, oxl_edit edit);
bool oxl_patch_has_memory(oxl_patch *patch, bool has);
const char *oxl_patch_fresh_name(oxl_patch *patch, const char *hint);
const char *oxl_patch_spare_name(oxl_patch *patch, const char *hint); /* The same, not yet taken. */
void oxl_patch_links(oxl_patch *patch, const oxl_node *node, const oxl_graph *graph, bool attach);
oxl_use *oxl_patch_uses(oxl_patch *patch, const oxl_node *node, const oxl_graph *graph,
                        const oxl_value *const *values, size_t count, size_t room);
/* A copy of a graph's input_sources or output_sources. NULL for NULL. */
oxl_bytes *oxl_patch_sources(oxl_patch *patch, const oxl_bytes *sources, size_t count);
/* The names that an edit may take out of the model stay taken, since undoing brings them back. */
bool oxl_set_names_aside(oxl_model *model, const oxl_edit *edit);

#endif
