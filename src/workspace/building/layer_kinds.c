#include <inttypes.h>
#include <math.h>

#include "workspace/building/layers.h"

enum { MOST_UNITS = 1 << 20, MOST_SIZE = 1024, FIRST_OPSET_WITH_LAYER_NORM = 17 };

static oxl_shape repeated(int count, int64_t value) {
  oxl_shape list = {count};
  for (int i = 0; i < count; i++) list.dims[i] = value;
  return list;
}

/* He's rule: with it, values neither fade nor grow through many layers of Relu. */
static double reach_for(double inputs) { return sqrt(6 / fmax(inputs, 1)); }

static bool plan_dense(const int64_t *settings, const oxl_shape *input, int opset,
                       oxl_layer_plan *plan) {
  (void)opset;
  int64_t width = input->dims[1], units = settings[0];
  *plan = (oxl_layer_plan){{"Gemm"},
                           .weights = {{"weight", {2, {width, units}}, 0, reach_for((double)width)},
                                       {"bias", {1, {units}}}}};
  return oxl_dim_is_number(width);
}

static bool plan_convolution(const int64_t *settings, const oxl_shape *input, int opset,
                             oxl_layer_plan *plan) {
  (void)opset;
  int64_t filters = settings[0], size = settings[1], channels = input->dims[1];
  int axes = input->rank - 2;
  bool padded = settings[3] == 0;
  oxl_shape shape = repeated(input->rank, size), pads = repeated(2 * axes, padded ? size / 2 : 0);
  shape.dims[0] = filters;
  shape.dims[1] = channels;
  for (int i = 0; padded && i < axes; i++) pads.dims[i] = (size - 1) / 2;
  double reach = reach_for((double)channels * pow((double)size, axes));
  *plan = (oxl_layer_plan){{"Conv"},
                           .attrs = {{"kernel_shape", repeated(axes, size)},
                                     {"strides", repeated(axes, settings[2])},
                                     {"pads", pads}},
                           .weights = {{"weight", shape, 0, reach}, {"bias", {1, {filters}}}}};
  return oxl_dim_is_number(channels);
}

static bool plan_pooling(const int64_t *settings, const oxl_shape *input, int opset,
                         oxl_layer_plan *plan) {
  (void)opset;
  oxl_shape window = repeated(input->rank - 2, settings[1]);
  *plan = (oxl_layer_plan){settings[0] ? (oxl_label){"AveragePool"} : (oxl_label){"MaxPool"},
                           .attrs = {{"kernel_shape", window}, {"strides", window}}};
  return true;
}

static bool plan_normalization(const int64_t *settings, const oxl_shape *input, int opset,
                               oxl_layer_plan *plan) {
  enum { AUTOMATIC, BATCH };
  bool is_picture = input->rank > 3;
  bool by_batch = settings[0] == BATCH || (!is_picture && opset < FIRST_OPSET_WITH_LAYER_NORM);
  oxl_shape each = {1, {input->dims[by_batch || is_picture ? 1 : input->rank - 1]}};
  *plan = (oxl_layer_plan){
      {"BatchNormalization"},
      .weights = {{"scale", each, 1}, {"bias", each}, {"mean", each}, {"variance", each, 1}}};
  if (!by_batch) {
    plan->op_type =
        is_picture ? (oxl_label){"InstanceNormalization"} : (oxl_label){"LayerNormalization"};
    plan->weights[2].name = plan->weights[3].name = NULL;
  }
  return oxl_dim_is_number(each.dims[0]);
}

static bool plan_attention(const int64_t *settings, const oxl_shape *input, int opset,
                           oxl_layer_plan *plan) {
  (void)opset;
  int64_t heads = settings[0], width = input->dims[2];
  if (!oxl_dim_is_number(width) || width > MOST_UNITS) return false;
  int64_t each = oxl_max((width + heads - 1) / heads, 1);
  oxl_shape in = {2, {width, heads * each}}, out = {2, {heads * each, width}};
  double reach = sqrt(3 / (double)(heads * each));
  *plan = (oxl_layer_plan){.weights = {{"query", in, 0, reach},
                                       {"key", in, 0, reach},
                                       {"value", in, 0, reach},
                                       {"output", out, 0, reach},
                                       {"scale", {0}, 1 / sqrt((double)each)}}};
  snprintf(plan->op_type.text, sizeof plan->op_type.text, "SelfAttention%" PRId64, heads);
  return true;
}

/* Only newer opsets have an Attention operator, and it would still lack the projections. */
static oxl_status define_attention(oxl_request *call, const int64_t *settings, const char *name) {
  static const char *const lines[] = {
      "add MatMul x query -> q_all",
      "add MatMul x key -> k_all",
      "add MatMul x value -> v_all",
      "add Reshape q_all by_heads -> q_split",
      "add Reshape k_all by_heads -> k_split",
      "add Reshape v_all by_heads -> v_split",
      "add Transpose q_split perm=[0,2,1,3] -> q",
      "add Transpose k_split perm=[0,2,3,1] -> k",
      "add Transpose v_split perm=[0,2,1,3] -> v",
      "add MatMul q k -> matches",
      "add Mul matches scale -> scores",
      "add Softmax scores axis=3 -> shares",
      "add MatMul shares v -> mixed",
      "add Transpose mixed perm=[0,2,1,3] -> by_position",
      "add Reshape by_position joined -> all_heads",
      "add MatMul all_heads output -> y",
      "add-output y",
  };
  static const char *const names[] = {"x", "query", "key", "value", "output", "scale"};
  const oxl_value *values[OXL_COUNT(names)];
  const oxl_graph *body = oxl_patch_add_function(&call->patch, "local", name, NULL);
  oxl_patch_need_ir_version(&call->patch, OXL_FIRST_IR_WITH_FUNCTIONS);
  OXL_TRY(oxl_apply(call));
  for (size_t i = 0; i < OXL_COUNT(names); i++)
    values[i] = oxl_patch_named_value(&call->patch, body, names[i]);
  oxl_patch_set_inputs(&call->patch, body, values, OXL_COUNT(names));
  const oxl_value *shapes[] = {oxl_patch_named_value(&call->patch, body, "by_heads"),
                               oxl_patch_named_value(&call->patch, body, "joined")};
  OXL_TRY(oxl_apply(call));
  OXL_TRY(oxl_store(call, shapes[0],
                    &(oxl_tensor){OXL_I64, {1, {4}}, .data = (int64_t[]){0, 0, settings[0], -1}}));
  OXL_TRY(
      oxl_store(call, shapes[1], &(oxl_tensor){OXL_I64, {1, {3}}, .data = (int64_t[]){0, 0, -1}}));
  const oxl_graph *entered = call->workspace->entered;
  oxl_status status = oxl_catch_up(call);
  call->workspace->entered = body;
  for (size_t i = 0; status == OXL_OK && i < OXL_COUNT(lines); i++)
    status = oxl_edit_within(call, lines[i]);
  call->workspace->entered = entered;
  return status;
}

#define PICTURES "pictures or signals, shaped batch × channels × height × width"

const oxl_layer_kind oxl_layer_kinds[] = {
    {"dense", "Dense",
     "Makes each of its results from all of its inputs, by a weighted sum. Also called fully "
     "connected or linear.",
     "Gemm", OXL_CATEGORY_LAYER, 2, 2, 2, "one flat row of numbers for each example",
     .settings = {{"units", "How many numbers come out", 10, MOST_UNITS}}, plan_dense},
    {"convolution", "Convolution",
     "Slides small filters over a picture or signal, to find patterns such as edges anywhere in "
     "it.",
     "Conv", OXL_CATEGORY_LAYER, 3, 5, 4, PICTURES,
     .settings = {{"filters", "How many patterns it looks for", 8, MOST_UNITS},
                  {"size", "The side of each filter", 3, MOST_SIZE},
                  {"stride", "How far a filter moves at each step", 1, MOST_SIZE},
                  {"padding", "A border of zeros keeps the picture the same size",
                   .choices = {"same", "none"}}},
     plan_convolution},
    {"pooling", "Pooling", "Shrinks a picture by keeping one number for each small window.",
     "MaxPool AveragePool", OXL_CATEGORY_POOLING, 3, 5, 4, PICTURES,
     .settings = {{"keep", "Which number stands for the window", .choices = {"largest", "average"}},
                  {"size", "The side of the window", 2, MOST_SIZE}},
     plan_pooling},
    {"normalization", "Normalization",
     "Brings values to a mean of 0 and a spread of 1, so that they neither grow nor fade.",
     "LayerNormalization InstanceNormalization BatchNormalization", OXL_CATEGORY_NORMALIZATION, 2,
     OXL_MAX_RANK, 2, "a batch of rows or pictures",
     .settings = {{"by", "Each example's own mean and spread, or stored ones of the batch",
                   .choices = {"example", "batch"}}},
     plan_normalization},
    {"self-attention", "Self-attention",
     "Lets each position of a sequence draw on all the others. The heart of a transformer.", NULL,
     OXL_CATEGORY_LAYER, 3, 3, 3, "sequences, shaped batch × positions × features",
     .settings = {{"heads", "How many separate attentions there are", 2, MOST_SIZE}},
     plan_attention, define_attention},
};

const size_t oxl_layer_kind_count = OXL_COUNT(oxl_layer_kinds);
