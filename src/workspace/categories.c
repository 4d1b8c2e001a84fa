#include "workspace/categories.h"

const oxl_topic_row oxl_topics[OXL_TOPIC_COUNT] = {
    [OXL_NO_TOPIC] = {"Other", OXL_CATEGORY_OTHER, ""},
    [OXL_TOPIC_ACTIVATIONS] = {"Activations", OXL_CATEGORY_ACTIVATION,
                               "Relu Sigmoid Tanh Softmax LogSoftmax Gelu LeakyRelu"},
    [OXL_TOPIC_ARITHMETIC] = {"Arithmetic", OXL_CATEGORY_ARITHMETIC, "Add Sub Mul Div Pow Mod"},
    [OXL_TOPIC_MATRICES] = {"Matrices and convolution", OXL_CATEGORY_LAYER,
                            "MatMul Gemm Conv ConvTranspose"},
    [OXL_TOPIC_POOLING] = {"Pooling", OXL_CATEGORY_POOLING,
                           "MaxPool AveragePool GlobalAveragePool GlobalMaxPool"},
    [OXL_TOPIC_NORMALIZATION] = {"Normalization", OXL_CATEGORY_NORMALIZATION,
                                 "BatchNormalization LayerNormalization RMSNormalization"},
    [OXL_TOPIC_ATTENTION] = {"Attention and recurrence", OXL_CATEGORY_LAYER,
                             "Attention RNN GRU LSTM"},
    [OXL_TOPIC_TOTALS] = {"Totals and ranking", OXL_CATEGORY_POOLING,
                          "ReduceSum ReduceMean ReduceMax ReduceMin ArgMax ArgMin TopK"},
    [OXL_TOPIC_SHAPES] = {"Shape", OXL_CATEGORY_SHAPE,
                          "Flatten Reshape Transpose Concat Split Squeeze Unsqueeze"},
    [OXL_TOPIC_PICKING] = {"Picking and placing", OXL_CATEGORY_SHAPE, "Slice Gather"},
    [OXL_TOPIC_LOGIC] = {"Comparison and logic", OXL_CATEGORY_ARITHMETIC,
                         "Where Equal Greater GreaterOrEqual Less LessOrEqual And Or Xor Not"},
    [OXL_TOPIC_CONSTANTS] = {"Constants and random", OXL_CATEGORY_OTHER, ""},
    [OXL_TOPIC_TYPES] = {"Types and quantization", OXL_CATEGORY_CONVERSION,
                         "Cast CastLike QuantizeLinear DequantizeLinear"},
    [OXL_TOPIC_PICTURES] = {"Pictures and detection", OXL_CATEGORY_OTHER, "Resize"},
    [OXL_TOPIC_TRIGONOMETRY] = {"Trigonometry", OXL_CATEGORY_ARITHMETIC, ""},
    [OXL_TOPIC_SIGNALS] = {"Sound and signals", OXL_CATEGORY_OTHER, ""},
    [OXL_TOPIC_TEXT] = {"Text", OXL_CATEGORY_OTHER, ""},
    [OXL_TOPIC_CONTROL] = {"Control flow and lists", OXL_CATEGORY_CONTROL,
                           "If Loop Scan SequenceMap"},
    [OXL_TOPIC_CLASSICAL] = {"Classical machine learning", OXL_CATEGORY_OTHER, ""},
    [OXL_TOPIC_TRAINING] = {"Training", OXL_CATEGORY_OTHER, ""},
};

/* These go before the topic, and also serve operators that onnxlab lacks. A name that ends in * is
 * a prefix, and one that starts with * a suffix. */
static const struct {
  oxl_category category;
  const char *names;
} members[] = {
    {OXL_CATEGORY_LAYER, "*Conv Conv* *MatMul MatMul* *Attention Linear* SVM* TreeEnsemble*"},
    {OXL_CATEGORY_ACTIVATION, "*Relu *Gelu *Sigmoid *Swish Soft*"},
    {OXL_CATEGORY_POOLING, "*Pool Reduce* RoiAlign"},
    {OXL_CATEGORY_NORMALIZATION, "*Normalization Normalizer Scaler"},
    {OXL_CATEGORY_SHAPE,
     "Concat* Split* Gather* Scatter* Resize Upsample Range ConstantOfShape Trilu"},
    {OXL_CATEGORY_CONVERSION, "Cast* Quantize* Dequantize*"},
};

static bool matches(const char *pattern, size_t size, const char *name, size_t name_size) {
  bool suffix = pattern[0] == '*', prefix = pattern[size - 1] == '*';
  if (!suffix && !prefix) return size == name_size && memcmp(pattern, name, size) == 0;
  size--;
  return name_size >= size &&
         memcmp(pattern + suffix, suffix ? name + name_size - size : name, size) == 0;
}

oxl_category oxl_category_of(const char *domain, const char *op_type) {
  size_t name_size = strlen(op_type);
  for (size_t i = 0; i < OXL_COUNT(members); i++)
    for (const char *at = members[i].names; *at;) {
      size_t size = strcspn(at, " ");
      if (matches(at, size, op_type, name_size)) return members[i].category;
      at += size + (at[size] == ' ');
    }
  const oxl_op *op = oxl_op_named(domain, op_type);
  return oxl_topics[op ? op->topic : OXL_NO_TOPIC].category;
}
