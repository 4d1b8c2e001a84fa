/* Writing the quantized graph, as one patch. After a failure the functions give NULL. */
#ifndef OXL_TOOLS_QUANTIZE_EMITTER_H
#define OXL_TOOLS_QUANTIZE_EMITTER_H

#include "tools/quantize/quantizer.h"

/* A value in integers. Initializers, or the results of nodes. */
typedef struct {
  const oxl_value *codes, *scale, *zero, *restored;
  int64_t axis, block;
  bool per_tensor;
  const float *scales; /* Of a weight: one for each channel. */
} oxl_coded;

typedef struct {
  oxl_quantizer *q;
  oxl_emitting how;
  oxl_patch patch;
  oxl_coded *coded; /* By value id. */
  const oxl_graph *graph;
  const oxl_node *at;       /* New nodes go before it, or at the end of the graph. */
  oxl_arena arena, scratch; /* The latter lasts for one layer. */
  oxl_value_list outputs;
} oxl_emitter;

static inline void *oxl_emitter_alloc(oxl_emitter *e, oxl_arena *arena, int64_t count,
                                      size_t size) {
  void *block = e->patch.status == OXL_OK ? oxl_arena_alloc(arena, (size_t)count, size) : NULL;
  oxl_patch_has_memory(&e->patch, block != NULL);
  return block;
}

/* An initializer named after `like`, in its graph. The data is copied. */
const oxl_value *oxl_emit_stored(oxl_emitter *e, const oxl_value *like, const char *suffix,
                                 oxl_tensor tensor);

/* weights.c */
/* With a scale for each index of the axis. */
oxl_coded oxl_code_weight(oxl_emitter *e, const oxl_value *weight, int axis);

typedef struct {
  oxl_coded weight;
  bool by_rows; /* It may have been transposed. */
  float *bias;  /* With gains and corrections; or NULL to leave the node's as it is. */
} oxl_coded_product;

/* `bias` is what is added to the product, if that is known to be plain or may be made. */
oxl_coded_product oxl_code_product(oxl_emitter *e, oxl_layer *layer, const oxl_value *weight,
                                   const oxl_value *bias, bool has_bias);

#endif
