/* Rules that several families use, as the quantized and fused forms of an operator do.
 * Each is defined beside its operator. */
#ifndef OXL_OPS_SHARED_RULES_H
#define OXL_OPS_SHARED_RULES_H

#include "ops/inference.h"
#include "ops/primitives.h"

/* For an operator whose one setting is the attribute `axis`, of input 0. */
typedef struct {
  int axis;
} oxl_axis_attrs;

static inline oxl_status oxl_parse_axis(oxl_inference *c, void *attrs) {
  return oxl_get_axis(c, "axis", oxl_input_shape(c, 0)->rank, &((oxl_axis_attrs *)attrs)->axis);
}

/* These set the shape of output 0. A is input 0. */
oxl_status oxl_infer_matmul(oxl_inference *c, int b_index);
oxl_status oxl_infer_gemm(oxl_inference *c, int b_index, int c_index);
/* Joins the inputs `start`, `start + step` and so on, along the attribute `axis`. */
oxl_status oxl_infer_concat(oxl_inference *c, int start, int step, int *axis);

/* The results of MatMul, of Gemm and of Conv, before they are rounded. */
oxl_view oxl_lower_matmul(oxl_lowering *l, oxl_view a, oxl_view b); /* Vectors keep an axis. */
oxl_view oxl_lower_gemm(oxl_lowering *l);
oxl_view oxl_lower_convolution(oxl_lowering *l, const oxl_window *window);

/* Sets the outputs, if the node has them, that tell the mean of x and 1 / its deviation. */
oxl_status oxl_set_statistics(oxl_lowering *l, oxl_view x, const oxl_normalization *how,
                              int mean_index, int inverse_index);

/* An activation that another operator names. Its parameters are its attributes in their order. */
typedef struct {
  oxl_view (*apply)(oxl_lowering *l, oxl_view x, float alpha, float beta);
  float alpha, beta;
} oxl_activation;

/* Gives it with its default parameters; or false. */
bool oxl_find_activation(const char *name, oxl_activation *activation);

#endif
