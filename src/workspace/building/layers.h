/* Ready-made layers. A layer is one ordinary node, whose description holds its recipe, such as
 * "onnxlab layer 1: dense units=10 seed=7 ...". After each edit its operator, attributes and
 * weights are fitted to what it reads, for as long as the weights are those that it made itself. */
#ifndef OXL_WORKSPACE_BUILDING_LAYERS_H
#define OXL_WORKSPACE_BUILDING_LAYERS_H

#include "workspace/building/building.h"
#include "workspace/categories.h"

enum { OXL_MOST_SETTINGS = 4, OXL_MOST_LAYER_WEIGHTS = 5, OXL_MOST_LAYER_ATTRS = 3 };

/* A whole number from 1 up, or else the index of one of the choices. */
typedef struct {
  const char *name, *about;
  int64_t usual, most;
  const char *choices[3];
} oxl_setting;

/* What the node should be. Each weight is drawn evenly from `centre` ± `reach`. */
typedef struct {
  oxl_label op_type;
  struct {
    const char *name;
    oxl_shape values;
  } attrs[OXL_MOST_LAYER_ATTRS];
  struct {
    const char *name;
    oxl_shape shape;
    double centre, reach;
  } weights[OXL_MOST_LAYER_WEIGHTS];
} oxl_layer_plan;

typedef struct {
  const char *word, *title, *description;
  const char *operators; /* Those that it can be, with spaces between; NULL for a function. */
  oxl_category category;
  int least_rank, most_rank, usual_rank;
  const char *wants; /* What it reads, to follow "needs". */
  oxl_setting settings[OXL_MOST_SETTINGS];
  /* The rank suits it, but sizes may be symbolic. False when one that it needs is. */
  bool (*plan)(const int64_t *settings, const oxl_shape *input, int opset, oxl_layer_plan *plan);
  /* Optional. Adds the function that the plan calls. */
  oxl_status (*define)(oxl_request *call, const int64_t *settings, const char *name);
} oxl_layer_kind;

typedef struct {
  const oxl_layer_kind *kind;
  int64_t settings[OXL_MOST_SETTINGS], seed;
  int64_t opset; /* When it was made. A later conversion must not change what it computes. */
  int64_t drawn; /* The fingerprint of the weights that it made. */
} oxl_layer;

/* layer_kinds.c */
extern const oxl_layer_kind oxl_layer_kinds[];
extern const size_t oxl_layer_kind_count;

/* layers.c */
const oxl_layer_kind *oxl_layer_kind_named(const char *word); /* Or NULL. */
bool oxl_read_layer(const oxl_node *node, oxl_layer *layer);  /* False if it is none. */
/* "input", "weight" or "bias" in a layer, where another node has the likes of "A", "B" and "C". */
oxl_label oxl_input_title(const oxl_node *node, int slot);
oxl_label oxl_setting_label(const oxl_setting *setting, int64_t value);
/* Does what `add` or `insert`, which is `place`, does for an operator. */
oxl_status oxl_add_layer(oxl_request *call, const oxl_layer_kind *kind, oxl_command_fn *place);
oxl_status oxl_fit_layers(oxl_request *call);
/* Whether its weights are not those that its input asks for. */
bool oxl_layer_misfits(const oxl_request *call, const oxl_node *node);
/* Whether it still waits to make its weights, because a size that they depend on is open. */
bool oxl_layer_lacks_size(const oxl_workspace *workspace, const oxl_node *node);
oxl_command_fn oxl_command_layer;
/* catalog.c */
void oxl_tell_of_layer(const oxl_request *call, const oxl_layer_kind *kind);

static inline bool oxl_is_layer_dtype(oxl_dtype dtype) {
  return oxl_float_tensors.tensors & OXL_TYPE_BIT(dtype);
}

#endif
