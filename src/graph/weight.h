/* A tensor stored in a model: an initializer or the value of an attribute. */
#ifndef OXL_GRAPH_WEIGHT_H
#define OXL_GRAPH_WEIGHT_H

#include "base/tensor.h"
#include "onnxlab/model.h"

typedef oxl_status oxl_weight_decoder(const struct oxl_weight *weight, oxl_tensor *tensor,
                                      oxl_error *err);

/* Opening a model reads a weight's type and shape, never its data. Weights do not change. */
struct oxl_weight {
  oxl_dtype dtype;
  oxl_shape shape;

  uint32_t id; /* Below model->weight_count. */
  oxl_weight_decoder *decode;
  const void *supplier; /* For the decoder of a weight that the caller gives on demand. */
  /* For the format that it was read from. All are zero in a weight that a patch made. */
  oxl_bytes source;
  oxl_bytes raw;                             /* The elements' bytes, if they lie in one run. */
  bool external;                             /* `raw` is in a side file. */
  const struct oxl_weight *values, *indices; /* The parts of a sparse tensor. */

  /* The weight whose elements this one has, in another type. Saving converts them in pieces. */
  const struct oxl_weight *converted;

  /* Private to src/graph. */
  _Atomic(oxl_tensor *) decoded;
  struct oxl_weight *made_before;
};

/* Frees the elements, which nobody may hold. A weight that a patch made cannot be read again. */
void oxl_weight_forget(const oxl_weight *weight);

#endif
