/* What an operator takes and gives in one opset. scripts/make_signatures.py writes those of the
 * ONNX specification to signatures.inc. Any other is given by hand, in the operator's own file:
 *
 *   static const oxl_signature bias_gelu = {
 *       .since = 1,
 *       .inputs = OXL_PARAMS({"A", &oxl_float_tensors, 1}, {"B", &oxl_float_tensors, 1}),
 *       .outputs = OXL_PARAMS({"C", &oxl_float_tensors, 1}),
 *       .attrs = OXL_ATTR_SPECS({"alpha", OXL_ATTR_FLOAT, OXL_DEFAULTED, .real = 1})};
 */
#ifndef OXL_OPS_SIGNATURE_H
#define OXL_OPS_SIGNATURE_H

#include "ops/op.h"

#define OXL_TYPE_BIT(dtype) ((uint32_t)1 << (dtype))

/* Each mask has an OXL_TYPE_BIT for every element type that is allowed. */
typedef struct {
  uint32_t tensors, sequences, optionals, optional_sequences;
  uint32_t integer_maps, string_maps; /* Named for their keys; the bits are for their values. */
  bool map_sequences;
} oxl_type_set;

extern const oxl_type_set oxl_float_tensors; /* float16, bfloat16, float32 and float64 */

typedef enum {
  OXL_REQUIRED,
  OXL_OMISSIBLE,
  OXL_DEFAULTED,   /* An attribute with a default. */
  OXL_ONE_OR_MORE, /* The last input or output may repeat. */
  OXL_ZERO_OR_MORE
} oxl_presence;

enum { OXL_MAX_TYPE_GROUPS = 16 };

typedef struct {
  const char *name;
  const oxl_type_set *types;
  int group; /* Those that share a group other than 0 have one type. */
  oxl_presence presence;
} oxl_param;

typedef struct {
  const char *name;
  oxl_attr_type type;
  oxl_presence presence;
  union { /* The default. That of a list is text, with commas. */
    int64_t integer;
    float real;
    const char *text;
  };
} oxl_attr_spec;

typedef struct {
  const oxl_param *items;
  int count;
} oxl_params;

typedef struct {
  const oxl_attr_spec *items;
  int count;
} oxl_attr_specs;

#define OXL_COUNTED(type, ...) \
  { (const type[]){__VA_ARGS__}, OXL_COUNT(((const type[]){__VA_ARGS__})) }
#define OXL_PARAMS(...) OXL_COUNTED(oxl_param, __VA_ARGS__)
#define OXL_ATTR_SPECS(...) OXL_COUNTED(oxl_attr_spec, __VA_ARGS__)

struct oxl_signature {
  const char *name, *domain; /* A signature given by hand needs neither. */
  int since;                 /* The first opset with this meaning. */
  oxl_params inputs, outputs;
  oxl_attr_specs attrs;
  bool deprecated;
  bool is_open; /* Any attribute is allowed. */
};

/* All of ai.onnx and ai.onnx.ml, sorted by domain, name and opset. */
extern const oxl_signature oxl_signatures[];
extern const size_t oxl_signature_count;

/* The description of a node's slot, or NULL for one too many. */
static inline const oxl_param *oxl_param_at(oxl_params params, int slot) {
  if (slot < params.count) return &params.items[slot];
  const oxl_param *last = params.count ? &params.items[params.count - 1] : NULL;
  return last && last->presence >= OXL_ONE_OR_MORE ? last : NULL;
}

const char *oxl_attr_type_name(oxl_attr_type type); /* "a list of floats" */
const oxl_attr_spec *oxl_attr_spec_find(const oxl_signature *signature, const char *name);

/* Checks the node's arity, attributes and input types, and sets the output types that follow. */
oxl_status oxl_apply_signature(oxl_inference *c);
/* The same checks, but past the first fault. It needs only the node, signature, inputs and err. */
typedef void oxl_fault_listener(void *context, const char *fault);
void oxl_list_signature_faults(const oxl_inference *c, oxl_fault_listener *listener, void *context);

#endif
