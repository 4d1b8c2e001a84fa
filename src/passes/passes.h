/* ONNX-to-ONNX rewrites. */
#ifndef OXL_PASSES_PASSES_H
#define OXL_PASSES_PASSES_H

#include "graph/graph.h"

/* Computes a node without subgraphs. There is one tensor per slot: NULL for an input that is left
 * out, and {0} for such an output. The caller releases the outputs. */
typedef oxl_status oxl_evaluator(void *context, const oxl_node *node,
                                 const oxl_tensor *const *inputs, oxl_tensor *outputs,
                                 oxl_error *err);

typedef struct {
  const char *name, *summary;
} oxl_pass;

/* The passes that a model which is to be saved goes through. */
enum { OXL_PASS_COUNT = 22 };
extern const oxl_pass oxl_passes[OXL_PASS_COUNT];
int oxl_pass_index(const char *name); /* Or -1. */

/* Rewritten weights are held in memory, so only this many bytes of side files are rewritten. */
enum { OXL_MOST_REWRITTEN = 128000000 };

typedef struct {
  int64_t counts[OXL_PASS_COUNT]; /* How often each pass has changed the model. */
  bool held_back;                 /* OXL_MOST_REWRITTEN has stopped a rewrite. */
} oxl_pass_tally;

typedef struct {
  oxl_evaluator *evaluate;
  void *context;
  /* False leaves every node and value in place, apart from what the engine cannot run as it is. */
  bool optimize;
  /* The result is to be saved: no node may be newer than the model's opset, folding may not widen
   * or repeat weights, and a weight that a run or training can replace is no constant. */
  bool portable;
  oxl_error *warning;    /* Optional. Gets a message if annotations contradict inference. */
  uint32_t skipped;      /* A bit for each of oxl_passes that is switched off. */
  oxl_pass_tally *tally; /* Optional, and added to. */
} oxl_pass_options;

/* Makes a clone ready for the engine, or with `portable` any model ready to be saved. The main
 * graph's inputs and outputs stay as they are. For the engine, an input with an initializer counts
 * as that constant. Fails, naming the node, if shape
 * inference finds a problem in a node of the main graph that an output depends on. */
oxl_status oxl_run_passes(oxl_model *model, const oxl_pass_options *options, oxl_error *err);

/* Whether the node itself can give other results each time that it runs. */
bool oxl_may_be_random(const oxl_node *node);

/* Takes the inputs that have initializers off the list of inputs, which leaves them constants. */
oxl_status oxl_freeze_defaults(oxl_model *model, oxl_error *err);
/* Takes the initializer away from an input, so that runs give its value. */
oxl_status oxl_drop_default(oxl_model *model, oxl_value *input, oxl_error *err);

#endif
