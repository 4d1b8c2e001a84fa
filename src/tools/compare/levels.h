/* Integers that stand for real numbers. Beside a float model, the values between QLinear operators
 * and the ports of an 8-bit model are compared as those numbers. */
#ifndef OXL_TOOLS_COMPARE_LEVELS_H
#define OXL_TOOLS_COMPARE_LEVELS_H

#include "base/datum.h"
#include "graph/patch.h"

/* A level stands for scale * (level - zero). {0} for a value that is taken as it is. */
typedef struct {
  float scale;
  int32_t zero;
  oxl_dtype dtype;
} oxl_levels;

bool oxl_has_quantizers(const oxl_model *model); /* Of values that it computes. */
/* The float operator whose work a node does: "Conv" for a QLinearConv. */
const char *oxl_float_operator(const oxl_node *node);
/* Of an input, an output, or a value that a QLinear operator reads. `dtype` is the value's. */
oxl_levels oxl_levels_of(const oxl_value *value, oxl_dtype dtype);

oxl_status oxl_nearest_levels(const oxl_levels *levels, const oxl_tensor *numbers, oxl_datum *out,
                              oxl_error *err);
oxl_status oxl_numbers_for(const oxl_levels *levels, const oxl_tensor *in, oxl_dtype dtype,
                           oxl_datum *out, oxl_error *err);
static inline int oxl_lowest_level(const oxl_levels *levels) {
  return levels->dtype == OXL_I8 ? INT8_MIN : 0;
}
/* Adds a QuantizeLinear or a DequantizeLinear at the end of the main graph. */
void oxl_add_conversion(oxl_patch *patch, const char *op_type, const oxl_levels *levels,
                        const oxl_value *from, const oxl_value *to);

#endif
