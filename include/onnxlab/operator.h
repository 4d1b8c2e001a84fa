/* Operators of the caller's own. */
#ifndef ONNXLAB_OPERATOR_H
#define ONNXLAB_OPERATOR_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One use of an operator. Later versions may add fields at its end. */
typedef struct {
  void *context;
  const oxl_node *node;     /* For oxl_attr_int and its kin. */
  int opset;                /* The version of the domain that the model imports. */
  const oxl_tensor *inputs; /* Aligned and read-only. One that is left out has no dtype. */
  oxl_tensor *outputs;
  size_t input_count, output_count;
} oxl_operator_call;

/* Both functions may be called from several threads at once. A failure is told to the caller of the
 * run, behind the node's name. */
typedef struct {
  const char *domain; /* "" for ai.onnx. */
  const char *name;
  /* Checks the inputs, and sets the dtype and shape of each output. If NULL, each output is like
   * the first input. It is also called ahead of runs, where an input's `data` may be NULL: if it
   * needs that, it gives OXL_NOT_KNOWN. Shapes are always known. */
  oxl_status (*shape)(const oxl_operator_call *call, oxl_error *err);
  /* Fills the data of each output. */
  oxl_status (*run)(const oxl_operator_call *call, oxl_error *err);
  void *context;

  void *reserved[8]; /* Zero. */
} oxl_operator;

/* For the rest of the process, from any thread. The description is copied. An operator that exists
 * already is refused. */
OXL_API oxl_status oxl_register_operator(const oxl_operator *description, oxl_error *err);

#ifdef __cplusplus
}
#endif

#endif
