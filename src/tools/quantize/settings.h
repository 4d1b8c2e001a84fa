/* The options of a request, checked and with their defaults. */
#ifndef OXL_TOOLS_QUANTIZE_SETTINGS_H
#define OXL_TOOLS_QUANTIZE_SETTINGS_H

#include "tools/quantize.h"

typedef enum { OXL_STATIC, OXL_DYNAMIC, OXL_WEIGHTS_ONLY } oxl_quantize_mode;
typedef enum { OXL_ASYMMETRIC, OXL_SYMMETRIC, OXL_SYMMETRIC_UINT8, OXL_POWER2 } oxl_schema;
typedef enum { OXL_BY_MSE, OXL_BY_MIN_MAX, OXL_BY_PERCENTILE, OXL_BY_KL } oxl_range_method;

extern const char *const oxl_mode_names[], *const oxl_schema_names[], *const oxl_method_names[];

typedef struct {
  oxl_quantize_mode mode;
  oxl_schema schema;
  oxl_range_method method;
  double percentile;
  int bits, weight_bits;
  int64_t block, limit, label_offset; /* A block or limit of 0 is none. */
  bool per_tensor, quantized_inputs, quantized_outputs, all_activations, plain, sensitivity;
  bool unchecked;
  double max_error, max_drop; /* Shares; negative when there is no such budget. */
} oxl_quantize_settings;

oxl_status oxl_read_quantize_settings(const oxl_quantize_request *request,
                                      oxl_quantize_settings *settings, oxl_error *err);

static inline bool oxl_has_budget(const oxl_quantize_settings *s) {
  return s->max_error >= 0 || s->max_drop >= 0;
}

#endif
