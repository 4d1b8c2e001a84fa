/* How much arithmetic a node stands for. Operators that only move or convert data have none. */
#include <ctype.h>

#include "ops/op.h"
#include "tools/profile/survey.h"

typedef struct {
  const oxl_node *node;
  const oxl_profile_value *values;
} sizes;

static const oxl_shape *shape_of(const sizes *s, const oxl_value *value) {
  return value && s->values[value->id].dtype ? &s->values[value->id].shape : NULL;
}

static const oxl_shape *in(const sizes *s, int i) {
  return shape_of(s, oxl_node_input(s->node, i));
}
static const oxl_shape *out(const sizes *s, int i) {
  return shape_of(s, oxl_node_output(s->node, i));
}

/* Both give 0 for what is not known. */
static double count(const oxl_shape *shape) { return shape ? (double)oxl_shape_count(shape) : 0; }

static double dim(const oxl_shape *shape, int axis) {
  if (shape && axis < 0) axis += shape->rank;
  return shape && axis >= 0 && axis < shape->rank ? (double)shape->dims[axis] : 0;
}

static double per(double total, double parts) { return parts ? total / parts : 0; }

static bool is(const sizes *s, const char *operators) {
  return oxl_choice_index(operators, s->node->op_type) >= 0;
}

/* One operation for each operand at each point of the whole index space. */
static double einsum(const sizes *s) {
  const char *equation = oxl_attr_string(s->node, "equation", "");
  double letters[128] = {0}, space = 1, batch = 1;
  for (int input = 0; input < s->node->input_count; input++) {
    size_t size = strcspn(equation, ",-");
    int named = 0, axis = 0;
    for (size_t i = 0; i < size; i++) named += isalpha((unsigned char)equation[i]) != 0;
    double own_batch = 1;
    for (size_t i = 0; i < size && in(s, input); i++) {
      if (isalpha((unsigned char)equation[i]))
        letters[equation[i] & 127] = dim(in(s, input), axis++);
      for (; equation[i] == '.' && named < in(s, input)->rank; named++)
        own_batch *= dim(in(s, input), axis++);
    }
    if (own_batch > batch) batch = own_batch;
    equation += size + (equation[size] == ',');
  }
  for (size_t i = 0; i < OXL_COUNT(letters); i++)
    if (letters[i]) space *= letters[i];
  return space * batch * s->node->input_count;
}

/* Each element of the queries and of the result meets every key once. */
static double attention(const sizes *s) {
  double result = count(out(s, 0)), projection = 0, keys = dim(out(s, 1), -2);
  if (strcmp(s->node->domain, "com.microsoft") == 0 && is(s, "Attention"))
    projection = 2 * count(in(s, 0)) * dim(in(s, 1), 1);
  if (!keys) keys = dim(projection || !in(s, 1) ? in(s, 0) : in(s, 1), -2);
  return projection + 4 * result * keys;
}

static double pool(const sizes *s) {
  const oxl_attr *window = oxl_attr_find(s->node, "kernel_shape", OXL_ATTR_INTS);
  double flops = count(out(s, 0));
  for (size_t i = 0; window && i < window->count; i++) flops *= (double)window->ints[i];
  return flops;
}

double oxl_count_flops(const oxl_node *node, const oxl_profile_value *values_by_id) {
  const sizes *s = &(sizes){node, values_by_id};
  const oxl_op *op = oxl_op_find(node);
  double result = count(out(s, 0)), first = count(in(s, 0));
  if (is(s, "Cast|CastLike|BitCast|Identity|Dropout")) return 0;
  /* That is only how the weight is stored. */
  const oxl_value *source = oxl_node_input(node, 0);
  if (is(s, "DequantizeLinear") && source && values_by_id[source->id].is_weight) return 0;
  if (is(s, "BatchNormalization|QuantizeLinear|DequantizeLinear")) return 2 * result;
  if (op && op->flags & OXL_OP_ELEMENTWISE) return result;
  if (is(s, "Conv|ConvInteger|FusedConv|QLinearConv|DeformConv")) {
    const oxl_shape *weights = in(s, is(s, "QLinearConv") ? 3 : 1);
    return 2 * result * per(count(weights), dim(weights, 0));
  }
  if (is(s, "ConvTranspose")) return 2 * first * per(count(in(s, 1)), dim(in(s, 1), 0));
  if (is(s,
         "MatMul|Gemm|MatMulInteger|QLinearMatMul|QGemm|FusedGemm|FusedMatMul|MatMulNBits|"
         "DynamicQuantizeMatMul|MatMulIntegerToFloat"))
    return 2 * result * dim(in(s, 0), oxl_attr_int(node, "transA", 0) ? -2 : -1);
  if (is(s, "LSTM|GRU|RNN|DynamicQuantizeLSTM"))
    return 2 * per(first, dim(in(s, 0), -1)) * (count(in(s, 1)) + count(in(s, 2)));
  if (is(s, "Einsum")) return einsum(s);
  if (strstr(node->op_type, "Attention")) return attention(s);
  if (is(s, "MaxPool|AveragePool|LpPool")) return pool(s);
  if (is(s, "Softmax|LogSoftmax|QLinearSoftmax|Normalizer")) return 5 * result;
  switch (op ? op->topic : OXL_NO_TOPIC) {
    case OXL_TOPIC_NORMALIZATION: return 5 * result;
    case OXL_TOPIC_TOTALS:
    case OXL_TOPIC_POOLING: return first;
    case OXL_TOPIC_ACTIVATIONS:
    case OXL_TOPIC_ARITHMETIC:
    case OXL_TOPIC_TRIGONOMETRY: return result;
    default: return 0;
  }
}
