/* Attributes in plain words, with their choices, and a value to start from where one is required.
 */
#include "workspace/building/building.h"

#define YES_NO OXL_YES_OR_NO
#define TYPES OXL_ELEMENT_TYPES

// clang-format off
/* The first that fits counts, so those of particular operators come first. */
static const oxl_attribute_note notes[] = {
    {"Resize", "mode", "How new pixels are made from old ones", "nearest linear cubic"},
    {"Upsample", "mode", "How new pixels are made from old ones", "nearest linear"},
    {"GridSample", "mode", "How to read between pixels", "linear nearest cubic", .since = 20},
    {"GridSample", "mode", "How to read between pixels", "bilinear nearest bicubic"},
    {"Pad", "mode", "What the border is made of", "constant reflect edge wrap", .since = 19},
    {"Pad", "mode", "What the border is made of", "constant reflect edge"},
    {"DepthToSpace", "mode", "Whether blocks or channels vary slowest", "DCR CRD"},
    {"RoiAlign", "mode", "How the samples of a cell are combined", "avg max"},
    {"TensorScatter", "mode", "Whether writing wraps around at the end", "linear circular"},
    {"TfIdfVectorizer", "mode", "Counts, weights, or their product", "TF IDF TFIDF", "TF"},
    {"RoiAlign", "coordinate_transformation_mode", "Where pixels' centres lie", "half_pixel output_half_pixel"},
    {"BitShift", "direction", "Which way the bits move", "LEFT RIGHT", "LEFT"},
    {"ScatterElements ScatterND", "reduction", "How an update meets the old value", "none add mul max min"},
    {"Flatten", "axis", "The axes before it make the rows, and the rest the columns"},
    {"Concat ConcatFromSequence", "axis", "The axis to join along; -1 is the last", NULL, "-1"},
    {"Gemm FusedGemm FusedMatMul", "alpha", "Multiplies the product"},
    {"Gemm FusedGemm", "beta", "Multiplies C"},
    {"LeakyRelu QLinearLeakyRelu", "alpha", "The slope for negative numbers"},
    {"LRN", "size", "How many channels count as neighbours", NULL, "3"},
    {"RandomNormal RandomNormalLike", "scale", "The spread: the standard deviation"},
    {"RandomNormal RandomUniform", "shape", "The sizes of the result", NULL, "[1]"},
    {"Constant ConstantOfShape", "value", "A number, or a list such as [1, 2.5]"},
    {"CausalConvWithState", "activation", "What follows the convolution", "none silu swish"},
    {"TreeEnsemble", "post_transform", "0 none, 1 softmax, 2 logistic, 3 softmax of the nonzero, 4 probit"},
    {"TreeEnsemble", "aggregate_function", "0 average, 1 sum, 2 minimum, 3 maximum"},
    {"SVMClassifier SVMRegressor", "kernel_type", "How likeness is measured", "LINEAR POLY RBF SIGMOID"},

    {NULL, "axis", "Counted from 0; -1 is the last"},
    {NULL, "axes", "Counted from 0; -1 is the last"},
    {NULL, "perm", "For each new axis, the old one that it is; such as [0, 3, 1, 2]"},
    {NULL, "kernel_shape", "The size of the window, such as [3, 3]", NULL, "[2,2]"},
    {NULL, "strides", "How far the window moves along each axis"},
    {NULL, "pads", "The border at the start of each axis, then at the end of each"},
    {NULL, "dilations", "The distance between the window's points"},
    {NULL, "auto_pad", "SAME keeps the size, VALID adds no border, NOTSET uses pads", "NOTSET SAME_UPPER SAME_LOWER VALID"},
    {NULL, "group", "How many separate sets the channels form"},
    {NULL, "ceil_mode", "Keep a last window that reaches past the end", YES_NO},
    {NULL, "count_include_pad", "Count the border in the average", YES_NO},
    {NULL, "storage_order", "Count indices by columns", YES_NO},
    {NULL, "keepdims", "Keep the axes, with size 1", YES_NO},
    {NULL, "noop_with_empty_axes", "With no axes given, change nothing", YES_NO},
    {NULL, "select_last_index", "Of equal values, take the last", YES_NO},
    {NULL, "transA", "Swap A's rows and columns first", YES_NO},
    {NULL, "transB", "Swap B's rows and columns first", YES_NO},
    {NULL, "to", "The element type of the result", TYPES, "float32"},
    {NULL, "dtype", "The element type of the result", TYPES},
    {NULL, "output_dtype", "The element type of the result", TYPES},
    {NULL, "output_datatype", "The element type of the result", TYPES},
    {NULL, "stash_type", "The element type to compute in", TYPES},
    {NULL, "softmax_precision", "The element type to compute in", TYPES},
    {NULL, "precision", "The element type to compute in", TYPES},
    {NULL, "saturate", "Hold numbers that are too large for float8 at its limit", YES_NO},
    {NULL, "round_mode", "How to round to float8e8m0", "up down nearest"},
    {NULL, "block_size", "How many numbers share a scale"},
    {NULL, "epsilon", "A tiny number that prevents dividing by 0"},
    {NULL, "momentum", "In training, how much of the old mean and variance stays"},
    {NULL, "training_mode", "Use the batch's own mean and variance", YES_NO},
    {NULL, "num_groups", "How many sets the channels form", NULL, "1"},
    {NULL, "num_outputs", "How many equal parts to make"},
    {NULL, "blocksize", "The side of a block of pixels", NULL, "2"},
    {NULL, "pooled_shape", "The height and width of each result", NULL, "[2,2]"},
    {NULL, "equation", "Letters name the axes, as in ij,jk->ik"},
    {NULL, "approximate", "Use the exact curve, or a quicker one", "none tanh"},
    {NULL, "allowzero", "A 0 in the shape means size 0, not the same size", YES_NO},
    {NULL, "fmod", "The remainder has the first input's sign; needed for floats", YES_NO},
    {NULL, "exclusive", "Leave each number out of its own total", YES_NO},
    {NULL, "reverse", "Go from the end to the start", YES_NO},
    {NULL, "largest", "Take the largest, not the smallest", YES_NO},
    {NULL, "sorted", "Put the results in order", YES_NO},
    {NULL, "upper", "Keep the upper triangle, not the lower", YES_NO},
    {NULL, "new_axis", "Stack along a new axis", YES_NO},
    {NULL, "batch_dims", "How many leading axes the data and indices share"},
    {NULL, "detect_negative", "Count negative infinity", YES_NO},
    {NULL, "detect_positive", "Count positive infinity", YES_NO},
    {NULL, "seed", "The same seed gives the same numbers"},
    {NULL, "p", "1 adds up absolute values, and 2 gives the usual length"},
    {NULL, "hidden_size", "How many numbers the state has"},
    {NULL, "direction", "Which way the sequence is read", "forward reverse bidirectional"},
    {NULL, "layout", "The batch comes before the steps", YES_NO},
    {NULL, "linear_before_reset", "Apply the reset gate after the weights", YES_NO},
    {NULL, "input_forget", "Tie the forget gate to the input gate", YES_NO},
    {NULL, "is_causal", "A position sees only itself and earlier ones", YES_NO},
    {NULL, "num_heads", "How many separate attentions there are", NULL, "1"},
    {NULL, "q_num_heads", "How many heads the queries have", NULL, "1"},
    {NULL, "kv_num_heads", "How many heads the keys and values have", NULL, "1"},
    {NULL, "update_rule", "How the summary of the past changes", "linear gated delta gated_delta"},
    {NULL, "interleaved", "Pair neighbours, not the two halves", YES_NO},
    {NULL, "num_scan_inputs", "How many of the last inputs are read slice by slice", NULL, "1"},
    {NULL, "coordinate_transformation_mode", "How new pixels line up with old ones",
     "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"},
    {NULL, "nearest_mode", "Which neighbour counts as nearest", "round_prefer_floor round_prefer_ceil floor ceil"},
    {NULL, "keep_aspect_ratio_policy", "Stretch, or keep the proportions", "stretch not_larger not_smaller"},
    {NULL, "antialias", "Blur when shrinking, against jagged edges", YES_NO},
    {NULL, "exclude_outside", "Ignore points beyond the edge", YES_NO},
    {NULL, "align_corners", "-1 and 1 are the centres of the corner pixels", YES_NO},
    {NULL, "padding_mode", "What lies beyond the edge", "zeros border reflection"},
    {NULL, "pixel_format", "The channels of the result", "RGB BGR Grayscale"},
    {NULL, "center_point_box", "Boxes are a centre and a size, not two corners", YES_NO},
    {NULL, "inverse", "Go from frequencies back to the signal", YES_NO},
    {NULL, "onesided", "Leave out the mirrored half of the frequencies", YES_NO},
    {NULL, "periodic", "Make a window that repeats, not a symmetric one", YES_NO},
    {NULL, "reduction", "How the examples' losses are combined", "mean sum none"},
    {NULL, "case_change_action", "The letter case of the result", "NONE LOWER UPPER"},
    {NULL, "is_case_sensitive", "Unwanted words must match in letter case", YES_NO},
    {NULL, "post_transform", "What is done to the scores", "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"},
    {NULL, "aggregate_function", "How the trees' answers are combined", "SUM AVERAGE MIN MAX"},
    {NULL, "norm", "What each row is divided by", "MAX L1 L2"},
    {NULL, "cast_to", "The element type of the result", "TO_FLOAT TO_INT64 TO_STRING"},
    {NULL, "map_form", "Pack the values, or put each at its key", "DENSE SPARSE"},
};
// clang-format on

bool oxl_is_among(const char *word, const char *list) {
  size_t size = strlen(word);
  for (const char *at = list; *at; at += *at == ' ') {
    size_t length = strcspn(at, " ");
    if (length == size && !memcmp(at, word, size)) return true;
    at += length;
  }
  return false;
}

const oxl_attribute_note *oxl_note_on_attribute(const oxl_node *node, const char *name) {
  static const oxl_attribute_note none = {.about = ""};
  for (const oxl_attribute_note *note = notes; note < notes + OXL_COUNT(notes); note++)
    if (!strcmp(note->name, name) && node->opset >= note->since &&
        (!note->operators || oxl_is_among(node->op_type, note->operators)))
      return note;
  return &none;
}
