#include "tools/compare/rounding.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "kernels/convert.h"
#include "ops/calls.h"
#include "ops/op.h"
#include "passes/passes.h"
#include "tools/compare/compare.h"

/* ---- The work of a node ---- */

/* They move, choose or compare elements. */
static const char exact_operators[] =
    "Abs And CenterCropPad Clip Col2Im Compress Concat ConcatFromSequence Constant"
    " ConstantOfShape DepthToSpace Dropout Expand EyeLike Flatten Gather GatherElements GatherND"
    " GlobalMaxPool Identity Max MaxPool MaxUnpool Min Neg Not Optional OptionalGetElement"
    " OptionalHasElement Or Pad ReduceMax ReduceMin Relu Reshape ReverseSequence SequenceAt"
    " SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength Shape Size Slice"
    " SpaceToDepth Split SplitToSequence Squeeze TensorScatter Tile Transpose Trilu Unsqueeze Where"
    " Xor ZipMap";
/* They are exact too, but a small change to an input can change the result entirely. */
static const char jumping_operators[] =
    "ArgMax ArgMin Binarizer Ceil Equal Floor Greater GreaterOrEqual Hardmax Less LessOrEqual Mod"
    " NonMaxSuppression NonZero OneHot Round Shrink Sign ThresholdedRelu TopK Unique";
static const char arithmetic_operators[] =
    "Add Cast CastLike DequantizeLinear Div LeakyRelu Mul PRelu Reciprocal Sqrt Sub";
/* Their error is of the size of their inputs, or of 1, whatever that of the result. */
static const char saturating_operators[] =
    "Acos Acosh Asinh Atanh BiasGelu Celu Cos Cosh Elu Erf FastGelu Gelu GRU HardSigmoid HardSwish"
    " Log LogSoftmax LSTM Mish QuickGelu ReduceLogSum ReduceLogSumExp RNN Selu Sigmoid Sin Sinh"
    " SoftmaxCrossEntropyLoss Softplus Swish Tan Tanh BlackmanWindow HammingWindow HannWindow";
/* They round positions and angles, or repeat their sums many times. */
static const char rough_operators[] =
    "AffineGrid DeformConv Det DFT DynamicQuantizeLSTM GridSample GRU Loop LSTM Range Resize RNN"
    " RoiAlign Scan STFT Upsample";

enum { ORDINARY_SUM = 4096, ROUGH_SUMS = 36, FUNCTION_ROUNDINGS = 4 };

static bool is_named(const oxl_node *node, const char *part) {
  return strstr(node->op_type, part) != NULL;
}

float oxl_rounding_unit(oxl_dtype dtype) {
  dtype = oxl_dtype_part(dtype);
  if (!oxl_dtype_is_float(dtype)) return 0;
  if (dtype == OXL_F8E8M0) return 0.5F;
  /* Attributes are float32, and so is some runtimes' arithmetic on them. */
  if (dtype == OXL_F64) return FLT_EPSILON / 32;
  return dtype == OXL_F32 ? FLT_EPSILON / 2 : ldexpf(0.5F, -oxl_minifloat_of(dtype).mantissa_bits);
}

static void merge(oxl_work *into, const oxl_work *other) {
  into->roundings = fmaxf(into->roundings, other->roundings);
  into->sums = fmaxf(into->sums, other->sums);
  into->quantizers = fmaxf(into->quantizers, other->quantizers);
  into->unit = fmaxf(into->unit, other->unit);
  into->step = fmaxf(into->step, other->step);
  if (other->bits && (!into->bits || other->bits < into->bits)) into->bits = other->bits;
  into->saturates |= other->saturates;
  into->jumps |= other->jumps;
  into->ties |= other->ties;
  into->random |= other->random;
}

/* Without a subject, in a function, nothing is known of the values. */
static const oxl_value_note *note_of(const oxl_subject *s, const oxl_value *value) {
  static const oxl_value_note nothing;
  return s && value ? &s->notes[value->id] : &nothing;
}

static float largest_scale(const oxl_value *scale) {
  const oxl_tensor *tensor;
  oxl_error ignored;
  if (!scale || !scale->initializer ||
      oxl_weight_tensor(scale->initializer, &tensor, &ignored) != OXL_OK ||
      !oxl_dtype_is_float(tensor->dtype))
    return 0;
  double largest = 0;
  for (int64_t i = 0; i < oxl_tensor_count(tensor); i++)
    largest = fmax(largest, fabs(oxl_tensor_double(tensor, i)));
  return (float)largest;
}

/* A sum's error grows as the root of its length, and so does that of a chain of sums. */
static float sums_of(const oxl_subject *s, const oxl_node *node) {
  if (oxl_is_among(node->op_type, rough_operators)) return ROUGH_SUMS;
  const oxl_value_note *in = note_of(s, oxl_node_input(node, 0));
  double length = in->shape.rank > 0 ? (double)in->shape.dims[in->shape.rank - 1] : 1;
  if (is_named(node, "Reduce") || is_named(node, "Global"))
    length = (double)in->count / fmax(1, (double)note_of(s, oxl_node_output(node, 0))->count);
  if (is_named(node, "Norm") && !is_named(node, "Batch") && !is_named(node, "Layer"))
    length = (double)in->count / 8;
  return (float)fmax(1, length / ORDINARY_SUM);
}

static void add_quantized(const oxl_subject *s, const oxl_node *node, oxl_work *w) {
  bool gives_levels = is_named(node, "QLinear") || is_named(node, "QGemm") ||
                      (is_named(node, "QuantizeLinear") && !is_named(node, "Dequantize"));
  bool dequantizes = is_named(node, "DequantizeLinear");
  if (gives_levels || is_named(node, "DynamicQuantize") || is_named(node, "QAttention") ||
      (is_named(node, "NBits") && oxl_attr_int(node, "accuracy_level", 0) == 4))
    w->quantizers++;
  if (gives_levels) w->step = 1;
  if (dequantizes && !note_of(s, oxl_node_output(node, 0))->fixed)
    w->step = largest_scale(oxl_node_input(node, 1));
  const oxl_value *levels = dequantizes ? oxl_node_input(node, 0) : oxl_node_output(node, 0);
  oxl_dtype dtype = gives_levels || dequantizes ? note_of(s, levels)->dtype : OXL_NO_DTYPE;
  int bits = is_named(node, "NBits") || is_named(node, "BlockQuantized") ? 4
             : dtype ? oxl_dtype_bits(dtype) / (oxl_dtype_is_float(dtype) ? 2 : 1)
             : gives_levels || is_named(node, "Quantize") || is_named(node, "Integer") ? 8
                                                                                       : 0;
  merge(w, &(oxl_work){.bits = (uint8_t)bits});
}

static void add_node(const oxl_subject *s, const oxl_node *node, oxl_work *w, int depth);

static void add_graph(const oxl_subject *s, const oxl_graph *graph, oxl_work *w, int depth) {
  /* Calls can nest to a size without bound; what lies deeper counts as rough work. */
  if (depth > 3) w->sums += ROUGH_SUMS, w->saturates = true;
  for (const oxl_node *node = graph->first; depth <= 3 && node; node = node->next)
    add_node(s, node, w, depth + 1);
}

static void add_node(const oxl_subject *s, const oxl_node *node, oxl_work *w, int depth) {
  oxl_dtype result = note_of(s, oxl_node_output(node, 0))->dtype;
  for (int i = 0; i < node->input_count; i++)
    w->unit = fmaxf(w->unit, oxl_rounding_unit(note_of(s, node->inputs[i].value)->dtype));
  w->unit = fmaxf(w->unit, oxl_rounding_unit(result));
  w->random |= oxl_may_be_random(node);
  OXL_EACH_SUBGRAPH(inner, node) { add_graph(s, inner, w, depth); }
  const oxl_function *function = oxl_callee_of(node);
  if (function) add_graph(NULL, function->body, w, depth);
  if (function || oxl_is_among(node->op_type, "If") || oxl_is_among(node->op_type, exact_operators))
    return;
  w->step = 0;
  bool whole = result && !oxl_rounding_unit(result);
  bool casts_to_whole = whole && is_named(node, "Cast") &&
                        oxl_rounding_unit(note_of(s, oxl_node_input(node, 0))->dtype) > 0;
  if (casts_to_whole || oxl_is_among(node->op_type, jumping_operators)) {
    w->jumps |= w->roundings + w->sums > 0;
    return;
  }
  add_quantized(s, node, w);
  w->ties |= is_named(node, "Pool") || is_named(node, "Add") || is_named(node, "Mean") ||
             is_named(node, "Resize") || is_named(node, "QLinearMul");
  w->saturates |= oxl_is_among(node->op_type, saturating_operators);
  if (whole && node->output_count == 1 && !note_of(s, node->outputs[0])->levels.dtype) return;
  /* A rounded angle may be hundreds of times the size of its sine. */
  if (w->roundings > 0 && oxl_is_among(node->op_type, "Cos Sin")) w->sums += ROUGH_SUMS;
  const oxl_op *op = oxl_op_find(node);
  if (oxl_is_among(node->op_type, arithmetic_operators))
    w->roundings++;
  else if (op && op->flags & OXL_OP_ELEMENTWISE && !is_named(node, "Norm"))
    w->roundings += FUNCTION_ROUNDINGS;
  else
    w->sums += sums_of(s, node);
}

oxl_status oxl_trace_work(const oxl_subject *s, const bool *stops, oxl_work *work, oxl_error *err) {
  oxl_value_list reads = {0};
  oxl_status status = OXL_OK;
  for (const oxl_node *node = s->model->graph->first; status == OXL_OK && node; node = node->next) {
    status = oxl_node_reads(node, &reads, err);
    oxl_work w = {0};
    const oxl_op *op = oxl_op_find(node);
    for (size_t i = 0; i < reads.count && !(op && op->flags & OXL_OP_SHAPE_ONLY); i++) {
      const oxl_value *read = reads.items[i];
      if (read->producer && !(stops && stops[read->id])) merge(&w, &work[read->id]);
      if (s->notes[read->id].levels.dtype) merge(&w, &(oxl_work){.bits = 8});
    }
    add_node(s, node, &w, 0);
    for (int i = 0; i < node->output_count; i++) {
      if (!node->outputs[i]) continue;
      const oxl_levels *levels = &s->notes[node->outputs[i]->id].levels;
      work[node->outputs[i]->id] = w;
      if (levels->dtype) work[node->outputs[i]->id].step = levels->scale;
    }
  }
  oxl_free((void *)reads.items);
  return status;
}

bool oxl_takes_either_sign(const oxl_model *model) {
  static const char harmless[] =
      "Add AveragePool BatchNormalization Elu GlobalAveragePool LeakyRelu Mul PRelu ReduceMean"
      " ReduceSum Sigmoid Softmax Sub Sum Tanh";
  static const char mixing[] =
      "Conv ConvTranspose Gemm GRU InstanceNormalization LayerNormalization LSTM MatMul RNN "
      "Shape";
  bool *raw = oxl_alloc(model->value_count + 1, sizeof *raw), suits = raw;
  for (size_t i = 0; raw && i < model->graph->input_count; i++) {
    const oxl_value *input = model->graph->inputs[i];
    raw[input->id] = !input->initializer && (!input->declared || !input->declared->dtype ||
                                             input->declared->dtype == OXL_I8 ||
                                             oxl_dtype_is_float(input->declared->dtype));
  }
  for (const oxl_node *node = model->graph->first; suits && node; node = node->next) {
    bool reads_raw = false;
    for (int i = 0; i < node->input_count; i++)
      reads_raw |= node->inputs[i].value && raw[node->inputs[i].value->id];
    suits = !oxl_has_subgraphs(node);
    if (!reads_raw || oxl_is_among(node->op_type, mixing)) continue;
    suits &=
        oxl_is_among(node->op_type, harmless) || oxl_is_among(node->op_type, exact_operators) ||
        (oxl_is_among(node->op_type, "Cast") && oxl_dtype_is_valid(oxl_attr_int(node, "to", 0)) &&
         oxl_dtype_is_float((oxl_dtype)oxl_attr_int(node, "to", 0)));
    for (int i = 0; i < node->output_count; i++)
      if (node->outputs[i]) raw[node->outputs[i]->id] = true;
  }
  oxl_free(raw);
  return suits;
}

/* ---- Allowances ---- */

oxl_allowance oxl_allow(const oxl_work *reference, const oxl_work *candidate) {
  /* Both may have quantized weights, while only one rounds what it computes. */
  oxl_allowance a = {*reference, !reference->bits != !candidate->bits ||
                                     (reference->quantizers > 0) != (candidate->quantizers > 0)};
  merge(&a.work, candidate);
  const oxl_work *w = &a.work;
  double unit = w->unit > 0 ? w->unit : FLT_EPSILON / 2;
  /* Narrow types are summed in float32, so only their results are rounded coarsely. */
  bool narrow = unit > FLT_EPSILON;
  double per_rounding = (narrow ? 4 : 32) * unit, per_sum = (narrow ? 8 : 336) * unit;
  a.relative = fmin(
      0.25, hypot(per_rounding * sqrt(fmax(1, w->roundings)), per_sum * sqrt((double)w->sums)));
  /* Some runtimes flush the smallest numbers to zero. */
  double tiniest = unit == oxl_rounding_unit(OXL_F16) ? 0x1p-22 : 16 * (double)FLT_MIN;
  a.absolute = fmax(tiniest, w->saturates ? (narrow ? 1 : 16) * unit : 0);
  a.nudge = fmin(0.125, (w->sums > 0 ? per_sum : per_rounding) / 2);
  if (a.lossy) a.nudge = w->bits > 8 ? 0x1p-17 : 0x1p-9;
  a.can_probe = w->roundings + w->sums > 0 || reference->unit != candidate->unit;
  return a;
}

/* Where both sides quantize, a value just between two levels may go to either. */
static bool is_a_few_levels(const oxl_work *w, const oxl_value_error *e) {
  double flips = w->ties || w->unit > FLT_EPSILON || w->bits > 8 ? 0.3 : 0.02;
  double after_first = w->quantizers - 1;
  if (w->step == 0) return e->mean <= fmin(0.15, 0.01 * w->quantizers) * e->mean_size;
  if (after_first == 0 && e->largest > 1.01 * w->step) return false;
  return e->mean <= w->step * (flips + 0.5 * after_first + 1.01 / (double)e->count);
}

/* The mean error, where only one side is quantized. */
static double quantizing_loss(const oxl_work *w, const oxl_value_error *e) {
  double per_layer = w->bits > 8 ? 0.01 : w->bits > 4 ? 0.1 : 0.3;
  return fmin(0.5, per_layer * sqrt(fmax(1, w->sums))) * e->mean_size + w->step;
}

bool oxl_is_within(const oxl_allowance *a, const oxl_value_error *e, bool whole_numbers) {
  const oxl_work *w = &a->work;
  if (e->unlike || e->relative == INFINITY) return false;
  if (!e->differing) return true;
  if (!whole_numbers && (e->relative <= a->relative || e->largest <= a->absolute)) return true;
  if (whole_numbers && w->step != 1) return false;
  if (!a->lossy) return w->quantizers > 0 && is_a_few_levels(w, e);
  return e->mean <= quantizing_loss(w, e);
}

/* ---- A second opinion ---- */

static bool is_real_tensor(const oxl_datum *datum) {
  return datum->kind == OXL_TENSOR && oxl_dtype_is_float(datum->tensor.dtype);
}

static double range_of(const double *x, int64_t count) {
  double low = 0, high = 0;
  for (int64_t i = 0; i < count; i++)
    if (isfinite(x[i]) && x[i] >= OXL_MASK_LEVEL) low = fmin(low, x[i]), high = fmax(high, x[i]);
  return high - low;
}

oxl_status oxl_nudge(oxl_datum *out, const oxl_datum *in, int probe, uint64_t seed,
                     const oxl_allowance *allowance, oxl_error *err) {
  if (!is_real_tensor(in)) return oxl_datum_keep(out, in, err);
  oxl_datum wide = {OXL_TENSOR};
  OXL_TRY(oxl_tensor_create(&wide.tensor, OXL_F64, &in->tensor.shape, err));
  double *x = wide.tensor.data;
  int64_t count = oxl_tensor_count(&in->tensor);
  oxl_convert(OXL_F64, x, in->tensor.dtype, in->tensor.data, count);
  oxl_random random = {oxl_hash_mix(seed, (uint64_t)probe / 2)};
  double share = allowance->nudge, level = allowance->lossy ? share * range_of(x, count) : 0;
  bool underflows = allowance->work.unit == oxl_rounding_unit(OXL_F16);
  for (int64_t i = 0; i < count; i++) {
    bool up = probe < 2 ? (uint64_t)probe : (oxl_random_bits(&random) ^ (uint64_t)probe) & 1;
    /* A round number, such as the factor of a Resize, was not rounded. */
    if (fabs(x[i]) <= 1024 && 4 * x[i] == floor(4 * x[i])) continue;
    x[i] += (up ? 1 : -1) * (allowance->lossy ? level : share * x[i]);
    if (underflows && fabs(x[i]) < 0x1p-14) x[i] = rint(x[i] * 0x1p24) * 0x1p-24;
  }
  oxl_status status = oxl_keep_as(out, &wide, in->tensor.dtype, err);
  oxl_datum_release(&wide);
  return status;
}

static bool are_like_numbers(const oxl_datum *a, const oxl_datum *b) {
  return a->kind == OXL_TENSOR && b->kind == OXL_TENSOR && oxl_dtype_is_numeric(a->tensor.dtype) &&
         oxl_dtype_is_numeric(b->tensor.dtype) &&
         oxl_shape_equal(&a->tensor.shape, &b->tensor.shape);
}

oxl_status oxl_note_movement(oxl_movement *movement, const oxl_datum *moved, const oxl_datum *still,
                             oxl_error *err) {
  if (!are_like_numbers(moved, still)) {
    movement->reshaped |= oxl_measure_error(moved, still).unlike;
    return OXL_OK;
  }
  int64_t count = oxl_tensor_count(&still->tensor);
  if (!movement->by_element) movement->by_element = oxl_alloc((size_t)count + 1, sizeof(float));
  if (!movement->by_element) return oxl_no_memory(err);
  for (int64_t i = 0; i < count; i++) {
    double gap = fabs(oxl_tensor_double(&moved->tensor, i) - oxl_tensor_double(&still->tensor, i));
    if (gap < FLT_MAX && gap > movement->by_element[i]) movement->by_element[i] = (float)gap;
  }
  return OXL_OK;
}

bool oxl_is_explained(const oxl_movement *movement, const oxl_allowance *allowance,
                      const oxl_datum *got, const oxl_datum *want) {
  oxl_value_error error = oxl_measure_error(got, want);
  if (error.not_finite) return false;
  if (error.unlike) return movement->reshaped;
  if (!movement->by_element || !are_like_numbers(got, want)) return false;
  double usual = 0, total = 0;
  for (int64_t i = 0; i < error.count; i++)
    if (oxl_tensor_double(&want->tensor, i) >= OXL_MASK_LEVEL)
      usual += movement->by_element[i] / (double)error.count;
  bool whole = !is_real_tensor(want);
  if (allowance->lossy && !whole)
    return error.mean <= quantizing_loss(&allowance->work, &error) + usual;
  for (int64_t i = 0; i < error.count; i++) {
    double wanted = oxl_tensor_double(&want->tensor, i);
    double gap = fabs(oxl_tensor_double(&got->tensor, i) - wanted), moved = movement->by_element[i];
    if (!isfinite(wanted) || gap == 0) continue;
    if (whole ? moved == 0
              : gap > allowance->relative * fmax(error.scale, fabs(wanted)) + allowance->absolute +
                          2 * moved + 4 * usual)
      return false;
    if (wanted >= OXL_MASK_LEVEL) total += gap / (double)error.count;
  }
  return whole || total <= allowance->relative * error.mean_size + allowance->absolute + 2 * usual;
}
