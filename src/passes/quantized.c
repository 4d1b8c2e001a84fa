/* A float operator after DequantizeLinear, and mostly before QuantizeLinear, made one operator on
 * bytes. */
#include <math.h>

#include "ops/op.h"
#include "passes/rule.h"

enum { MOST_PARTS = 16, PLAIN = -1 };

/* The most, in steps of the result, that rounding a bias to the unit of the sums may cost. */
static const double bias_tolerance = 1.0 / 256;

typedef struct {
  const oxl_rewrite *r;
  const oxl_node *quantize, *activation, *center;
  const oxl_value *inputs[3 * MOST_PARTS + 2];
  const oxl_node *sources[MOST_PARTS + 3];
  int input_count, source_count;
  double bounds[2]; /* Of the activation, in steps of the result. */
  bool clamps;      /* They are narrower than the result's type. */
} fusion;

static bool is_bytes(oxl_dtype dtype) { return dtype == OXL_U8 || dtype == OXL_I8; }

static oxl_dtype quantized_type(const oxl_rewrite *r, const oxl_node *node) {
  bool quantizes = oxl_node_is(node, "QuantizeLinear");
  return oxl_facts_of(r->facts, quantizes ? node->outputs[0] : node->inputs[0].value)->dtype;
}

/* The node's scales, if it works in float32, with one positive constant scale or, unless `axis` is
 * PLAIN, one for each index of that axis. */
static const oxl_tensor *scales_of(const oxl_rewrite *r, const oxl_node *node, int axis) {
  const oxl_tensor *scales = node ? oxl_constant_tensor(r, node->inputs[1].value) : NULL;
  if (!scales || scales->dtype != OXL_F32 || oxl_attr_int(node, "block_size", 0) ||
      oxl_attr_int(node, "precision", 0) || scales->shape.rank > 1)
    return NULL;
  const oxl_value *floats =
      oxl_node_is(node, "QuantizeLinear") ? node->inputs[0].value : node->outputs[0];
  if (oxl_facts_of(r->facts, floats)->dtype != OXL_F32) return NULL;
  /* The scale of a bias is a product of two already. */
  float least = quantized_type(r, node) == OXL_I32 ? 0x1p-80F : 0x1p-40F;
  for (int64_t i = 0; i < oxl_tensor_count(scales); i++) {
    float scale = (float)oxl_tensor_double(scales, i);
    if (!(scale > least && scale < 0x1p40F)) return NULL; /* Products of three stay finite. */
  }
  int64_t given = oxl_attr_int(node, "axis", 1);
  if (given < 0) given += oxl_proven_rank(r, floats);
  return oxl_tensor_count(scales) == 1 || (axis != PLAIN && given == axis) ? scales : NULL;
}

static bool zero_of(const oxl_rewrite *r, const oxl_node *node, double *zero) {
  *zero = 0;
  return !oxl_node_input(node, 2) || oxl_constant_scalar(r, node->inputs[2].value, 1, zero);
}

static const oxl_node *dequantizer(const fusion *f, int index) {
  return oxl_made_by(f->r, f->center->graph, oxl_node_input(f->center, index), "DequantizeLinear");
}

/* The scales of the center's input, if that comes from bytes. */
static const oxl_tensor *byte_scales(const fusion *f, int index, int axis) {
  const oxl_node *node = dequantizer(f, index);
  return node && is_bytes(quantized_type(f->r, node)) ? scales_of(f->r, node, axis) : NULL;
}

/* ---- Building ---- */

static void add_scaling(fusion *f, const oxl_node *node) {
  const oxl_value *scale = node->inputs[1].value, *zero = oxl_node_input(node, 2);
  oxl_tensor tensor;
  if (!zero && oxl_create_tensor(f->r, &tensor, quantized_type(f->r, node), &(oxl_shape){0})) {
    *(uint8_t *)tensor.data = 0;
    zero = oxl_add_constant(f->r, f->center->graph, scale, "_zero", &tensor);
  }
  f->inputs[f->input_count++] = scale;
  f->inputs[f->input_count++] = zero;
}

static void add_operands(fusion *f, int count) {
  for (int i = 0; i < count; i++) {
    const oxl_node *node = f->sources[f->source_count++] = dequantizer(f, i);
    f->inputs[f->input_count++] = node->inputs[0].value;
    add_scaling(f, node);
  }
}

static const oxl_value *add_byte(const oxl_rewrite *r, const oxl_node *quantize, oxl_dtype dtype,
                                 double number) {
  uint8_t byte = (uint8_t)(int)number;
  return oxl_patch_constant(r->patch, quantize->graph, "step", &(oxl_tensor){dtype, .data = &byte});
}

OXL_MAKES("Clip", "DequantizeLinear Relu QuantizeLinear");
/* Rounding keeps the order of numbers, so the activation can as well come after it. */
static void add_clamp(const fusion *f, const oxl_value *from) {
  const oxl_node *last = f->quantize;
  oxl_dtype dtype = quantized_type(f->r, last);
  const oxl_value *inputs[] = {from, add_byte(f->r, last, dtype, f->bounds[0]),
                               add_byte(f->r, last, dtype, f->bounds[1])};
  oxl_patch_add_node(
      f->r->patch, &(oxl_node_spec){"Clip", NULL, 13, f->activation->name, last, .inputs = inputs,
                                    .outputs = (const oxl_value *[]){last->outputs[0]},
                                    .sources = &f->activation, .input_count = 3, .output_count = 1,
                                    .source_count = 1});
}

static void replace(fusion *f, const char *op_type, const char *domain, int opset) {
  const oxl_node *last = f->quantize ? f->quantize : f->center;
  const oxl_value *result =
      f->clamps ? oxl_patch_value(f->r->patch, last->graph, "unclamped") : last->outputs[0];
  f->sources[f->source_count++] = f->center;
  if (f->activation && !f->clamps) f->sources[f->source_count++] = f->activation;
  if (f->quantize) f->sources[f->source_count++] = f->quantize;
  oxl_node_spec spec = {op_type,
                        domain,
                        opset,
                        f->center->name,
                        .replaces = f->clamps ? NULL : last,
                        .graph = last->graph,
                        .before = last,
                        .inputs = f->inputs,
                        .input_count = f->input_count,
                        .outputs = &result,
                        .output_count = 1,
                        .sources = f->sources,
                        .source_count = f->source_count};
  const char *unit_factors[] = {"alpha", "beta", NULL};
  oxl_keep_attrs(f->r, &spec, f->center, unit_factors + !oxl_node_is(f->center, "Gemm"), NULL);
  oxl_patch_add_node(f->r->patch, &spec);
  if (f->clamps) add_clamp(f, result);
}

/* ---- Products ---- */

static double per_output(const oxl_tensor *tensor, int64_t index) {
  return oxl_tensor_double(tensor, oxl_tensor_count(tensor) == 1 ? 0 : index);
}

/* Puts the bias, which is float32 or dequantized int32, in the unit of the sums. */
static const oxl_value *integer_bias(const fusion *f, const oxl_tensor *weight_scales,
                                     int64_t outputs, double room) {
  const oxl_rewrite *r = f->r;
  const oxl_node *node = dequantizer(f, 2);
  const oxl_value *stored = node ? node->inputs[0].value : f->center->inputs[2].value;
  const oxl_tensor *given = oxl_constant_tensor(r, stored), *scales = scales_of(r, node, 0);
  const oxl_tensor *zeros = node ? oxl_constant_tensor(r, oxl_node_input(node, 2)) : NULL;
  oxl_tensor bias;
  if (!given || !oxl_shape_equal(&given->shape, &OXL_SHAPE(outputs)) ||
      (node && (!scales || (oxl_node_input(node, 2) && !zeros))) ||
      !oxl_create_tensor(r, &bias, OXL_I32, &given->shape))
    return NULL;
  double input_scale = per_output(byte_scales(f, 0, PLAIN), 0);
  double step = per_output(scales_of(r, f->quantize, PLAIN), 0);
  for (int64_t i = 0; i < outputs; i++) {
    double unit = (float)(input_scale * per_output(weight_scales, i));
    double value = oxl_tensor_double(given, i) - (zeros ? per_output(zeros, i) : 0);
    if (scales) value *= per_output(scales, i);
    double units = nearbyint(value / unit);
    if (!(fabs(units) <= room && fabs(units * unit - value) <= bias_tolerance * step)) {
      oxl_tensor_release(&bias);
      return NULL;
    }
    ((int32_t *)bias.data)[i] = (int32_t)units;
  }
  return oxl_add_constant(r, f->center->graph, stored, "_sums", &bias);
}

OXL_MAKES("ConvToFloat", "DequantizeLinear Conv");
OXL_MAKES("GemmToFloat", "DequantizeLinear Gemm");
OXL_MAKES("MatMulToFloat", "DequantizeLinear MatMul");
OXL_MAKES("QLinearConv", "DequantizeLinear Conv QuantizeLinear");
OXL_MAKES("QGemm", "DequantizeLinear Gemm QuantizeLinear");
OXL_MAKES("QLinearMatMul", "DequantizeLinear MatMul QuantizeLinear");
static void fuse_product(fusion *f) {
  const oxl_node *node = f->center;
  bool conv = oxl_node_is(node, "Conv"), gemm = oxl_node_is(node, "Gemm");
  const oxl_shape *w = &oxl_facts_of(f->r->facts, node->inputs[1].value)->shape;
  if (oxl_proven_rank(f->r, node->inputs[1].value) < 2 || !byte_scales(f, 0, PLAIN) ||
      oxl_attr_float(node, "alpha", 1) != 1 || oxl_attr_float(node, "beta", 1) != 1)
    return;
  int axis = conv || oxl_attr_int(node, "transB", 0) ? 0 : w->rank - 1;
  const oxl_tensor *scales = byte_scales(f, 1, axis);
  double terms = 1; /* In each sum, which as floats could not overflow. */
  for (int i = conv ? 0 : w->rank - 2; i < w->rank; i++)
    if (i != axis) terms *= oxl_dim_is_number(w->dims[i]) ? (double)w->dims[i] : INFINITY;
  double room = INT32_MAX - terms * 255 * 255;
  if (!scales || !(room >= 0)) return;
  if (!f->quantize) {
    add_operands(f, 2);
    if (oxl_node_input(node, 2)) f->inputs[f->input_count++] = node->inputs[2].value;
    replace(f, conv ? "ConvToFloat" : gemm ? "GemmToFloat" : "MatMulToFloat", OXL_OWN_DOMAIN, 1);
    return;
  }
  const oxl_value *bias = NULL;
  if (oxl_node_input(node, 2)) {
    bias = integer_bias(f, scales, w->dims[axis], room);
    if (!bias) return;
  }
  add_operands(f, 2);
  if (gemm) f->inputs[f->input_count++] = bias;
  add_scaling(f, f->quantize);
  if (conv && bias) f->inputs[f->input_count++] = bias;
  if (gemm)
    replace(f, "QGemm", "com.microsoft", 1);
  else
    replace(f, conv ? "QLinearConv" : "QLinearMatMul", NULL, 0);
}

/* ---- The rest ---- */

OXL_MAKES("QLinearAdd", "DequantizeLinear Add QuantizeLinear");
OXL_MAKES("QLinearMul", "DequantizeLinear Mul QuantizeLinear");
OXL_MAKES("QLinearConcat", "DequantizeLinear Concat QuantizeLinear");
OXL_MAKES("QLinearSigmoid", "DequantizeLinear Sigmoid QuantizeLinear");
OXL_MAKES("QLinearLeakyRelu", "DequantizeLinear LeakyRelu QuantizeLinear");
OXL_MAKES("QLinearAveragePool", "DequantizeLinear AveragePool QuantizeLinear");
OXL_MAKES("QLinearGlobalAveragePool", "DequantizeLinear GlobalAveragePool QuantizeLinear");
static void fuse_plain(fusion *f, const char *op_type) {
  int count = f->center->input_count;
  bool joins = oxl_node_is(f->center, "Concat"), mixed = false;
  for (int i = 0; i < count; i++) {
    if (i == MOST_PARTS || !byte_scales(f, i, PLAIN)) return;
    mixed |= quantized_type(f->r, dequantizer(f, i)) != quantized_type(f->r, f->quantize);
  }
  if (mixed && (joins || count != 2)) return;
  if (joins) add_scaling(f, f->quantize);
  add_operands(f, count);
  if (!joins) add_scaling(f, f->quantize);
  replace(f, op_type, mixed ? OXL_OWN_DOMAIN : "com.microsoft", 1);
}

/* An operator that only picks elements can pick bytes, if they mean the same on both sides. */
static void fuse_picking(fusion *f) {
  const oxl_node *node = dequantizer(f, 0);
  const oxl_tensor *scale = byte_scales(f, 0, PLAIN);
  double before, after;
  if (!scale || f->center->input_count > MOST_PARTS ||
      quantized_type(f->r, node) != quantized_type(f->r, f->quantize) ||
      per_output(scale, 0) != per_output(scales_of(f->r, f->quantize, PLAIN), 0) ||
      !zero_of(f->r, node, &before) || !zero_of(f->r, f->quantize, &after) || before != after)
    return;
  f->sources[f->source_count++] = node;
  for (int i = 0; i < f->center->input_count; i++)
    f->inputs[f->input_count++] = (i ? f->center : node)->inputs[i].value;
  replace(f, f->center->op_type, NULL, f->center->opset);
}

/* Whether the node is a Relu, or a Clip with constant bounds. */
static bool take_activation(fusion *f, const oxl_node *node) {
  double zero, bounds[] = {0, INFINITY}, scale = per_output(scales_of(f->r, f->quantize, PLAIN), 0);
  if (!zero_of(f->r, f->quantize, &zero)) return false;
  if (oxl_node_is(node, "Clip")) {
    bounds[0] = oxl_attr_float(node, "min", -INFINITY);
    bounds[1] = oxl_attr_float(node, "max", INFINITY);
    for (int i = 0; i < 2; i++)
      if (oxl_node_input(node, 1 + i) &&
          !oxl_constant_scalar(f->r, node->inputs[1 + i].value, 1, &bounds[i]))
        return false;
  } else if (!oxl_node_is(node, "Relu")) {
    return false;
  }
  if (!(bounds[0] <= bounds[1])) return false;
  double lowest = quantized_type(f->r, f->quantize) == OXL_I8 ? -128 : 0;
  for (int i = 0; i < 2; i++)
    f->bounds[i] = fmin(fmax(nearbyintf((float)(bounds[i] / scale)) + zero, lowest), lowest + 255);
  f->clamps = f->bounds[1] - f->bounds[0] < 255;
  f->activation = node;
  return true;
}

static const oxl_node *only_source(const oxl_rewrite *r, const oxl_node *reader) {
  const oxl_value *value = reader->inputs[0].value;
  const oxl_node *node = value->producer;
  if (!node || node->output_count != 1) return NULL;
  return oxl_made_only_for(r, reader, value, node->op_type);
}

static void fuse_quantized(const oxl_rewrite *r, const oxl_node *quantize) {
  static const char *const picking[] = {"MaxPool", "Reshape",   "Transpose", "Flatten",
                                        "Squeeze", "Unsqueeze", "Slice",     "Gather"};
  static const char *const plain[] = {
      "QLinearAdd",       "QLinearMul",         "QLinearConcat",           "QLinearSigmoid",
      "QLinearLeakyRelu", "QLinearAveragePool", "QLinearGlobalAveragePool"};
  if (r->options->portable || !is_bytes(quantized_type(r, quantize)) ||
      !scales_of(r, quantize, PLAIN))
    return;
  fusion f = {r, quantize, NULL, only_source(r, quantize)};
  if (f.center && take_activation(&f, f.center)) f.center = only_source(r, f.activation);
  if (oxl_node_is(f.center, "Conv") || oxl_node_is(f.center, "Gemm") ||
      oxl_node_is(f.center, "MatMul"))
    fuse_product(&f);
  for (size_t i = 0; i < OXL_COUNT(plain); i++)
    if (oxl_node_is(f.center, plain[i] + strlen("QLinear"))) fuse_plain(&f, plain[i]);
  for (size_t i = 0; i < OXL_COUNT(picking); i++)
    if (oxl_node_is(f.center, picking[i])) fuse_picking(&f);
}

const oxl_rule oxl_rule_fuse_quantized = {"fuse-quantized", "QuantizeLinear", fuse_quantized};

/* ---- Products that give floats ---- */

enum { SMALLEST_BLOCKED = 1 << 16, USUAL_BLOCK = 128 };

/* MatMulNBits takes unsigned codes, column by column. */
static const oxl_value *block_codes(const fusion *f, const oxl_value *stored, int bits,
                                    int64_t block) {
  enum { TILE = 64 };
  const oxl_tensor *w = oxl_constant_tensor(f->r, stored);
  int64_t k = stored->initializer->shape.dims[0], n = stored->initializer->shape.dims[1];
  oxl_shape shape = OXL_SHAPE(n, oxl_ceil_div(k, block), block * bits / 8);
  oxl_tensor codes;
  if (!oxl_create_tensor(f->r, &codes, OXL_U8, &shape)) return NULL;
  memset(codes.data, 0, oxl_tensor_bytes(&codes));
  int64_t pitch = oxl_shape_span(&shape, 1, 3), shift = bits == 4;
  unsigned middle = 1U << (bits - 1), mask = 2 * middle - 1;
  for (int64_t first = 0; first < k; first += TILE)
    for (int64_t col = 0, end = oxl_min(k, first + TILE); col < n; col++) {
      const uint8_t *from = (const uint8_t *)w->data + col;
      uint8_t *to = (uint8_t *)codes.data + col * pitch;
      for (int64_t i = first; i < end; i++)
        to[i >> shift] |= (uint8_t)(((from[i * n] ^ middle) & mask) << (i & shift) * 4);
    }
  return oxl_add_constant(f->r, f->center->graph, stored, "_codes", &codes);
}

static const oxl_value *block_scales(const fusion *f, const oxl_value *stored, int64_t n,
                                     int64_t blocks) {
  const oxl_tensor *given = oxl_constant_tensor(f->r, stored);
  oxl_tensor scales;
  if (!oxl_create_tensor(f->r, &scales, OXL_F32, &OXL_SHAPE(n, blocks))) return NULL;
  for (int64_t col = 0; col < n; col++)
    for (int64_t b = 0; b < blocks; b++)
      ((float *)scales.data)[col * blocks + b] =
          (float)per_output(given, given->shape.rank == 2 ? b * n + col : col);
  return oxl_add_constant(f->r, f->center->graph, stored, "_blocks", &scales);
}

static bool is_symmetric(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_tensor *zeros = oxl_constant_tensor(r, oxl_node_input(node, 2));
  for (int64_t i = 0; zeros && i < oxl_tensor_count(zeros); i++)
    if (oxl_tensor_int(zeros, i)) return false;
  return zeros || !oxl_node_input(node, 2);
}

OXL_MAKES("MatMulNBits", "DequantizeLinear MatMul");
/* Floats times a large symmetric weight of 4 or 8 bits, which so stays that small in memory. */
static void fuse_narrow_weight(fusion *f) {
  const oxl_rewrite *r = f->r;
  const oxl_node *node = dequantizer(f, 1);
  const oxl_weight *w = node ? oxl_constant_weight(node->inputs[0].value) : NULL;
  const oxl_weight *scales = w ? oxl_constant_weight(node->inputs[1].value) : NULL;
  if (!scales || (w->dtype != OXL_I8 && w->dtype != OXL_I4) || w->shape.rank != 2 ||
      oxl_shape_count(&w->shape) < SMALLEST_BLOCKED || scales->dtype != OXL_F32 ||
      oxl_facts_of(r->facts, node->outputs[0])->dtype != OXL_F32 || !is_symmetric(r, node))
    return;
  int64_t block = oxl_attr_int(node, "block_size", 0), axis = oxl_attr_int(node, "axis", 1);
  if (block
          ? block < 16 || block > 4096 || block & (block - 1) || axis & 1 || scales->shape.rank != 2
          : !scales_of(r, node, 1))
    return;
  if (!block) block = USUAL_BLOCK;
  int bits = oxl_dtype_bits(w->dtype);
  int64_t k = w->shape.dims[0], n = w->shape.dims[1];
  const oxl_value *inputs[] = {f->center->inputs[0].value,
                               block_codes(f, node->inputs[0].value, bits, block),
                               block_scales(f, node->inputs[1].value, n, oxl_ceil_div(k, block))};
  oxl_attr attrs[] = {oxl_make_int(r, "K", k), oxl_make_int(r, "N", n),
                      oxl_make_int(r, "bits", bits), oxl_make_int(r, "block_size", block)};
  oxl_replace_node(r, f->center, node,
                   &(oxl_node_spec){"MatMulNBits", "com.microsoft", 1, .inputs = inputs,
                                    .attrs = attrs, .input_count = 3, .attr_count = 4});
}

static void fuse_dequantized(const oxl_rewrite *r, const oxl_node *node) {
  fusion f = {r, .center = node};
  if (!dequantizer(&f, 1) || !node->outputs[0]) return;
  fuse_product(&f);
  if (!f.input_count && oxl_node_is(node, "MatMul")) fuse_narrow_weight(&f);
}

const oxl_rule oxl_rule_fuse_dequantized = {"fuse-quantized", "Conv Gemm MatMul", fuse_dequantized};

/* ---- The products want unsigned bytes, so int8 that nobody sees becomes that at the source ----
 */

static void make_unsigned(const oxl_rewrite *r, const oxl_node *quantize) {
  const oxl_value *bytes = quantize->outputs[0];
  double zero, other;
  if (!bytes || quantized_type(r, quantize) != OXL_I8 || !scales_of(r, quantize, PLAIN) ||
      oxl_tensor_count(scales_of(r, quantize, PLAIN)) != 1 || !zero_of(r, quantize, &zero))
    return;
  for (const oxl_use *use = bytes->uses; use; use = use->next)
    if (!oxl_node_is(use->node, "DequantizeLinear") || use != use->node->inputs ||
        use->graph != quantize->graph || !oxl_constant_tensor(r, use[1].value) ||
        oxl_shape_count(&use[1].value->initializer->shape) != 1 ||
        oxl_attr_int(use->node, "block_size", 0) || !zero_of(r, use->node, &other) || other != zero)
      return;
  const oxl_value *moved = add_byte(r, quantize, OXL_U8, zero + 128);
  const oxl_value *inputs[] = {quantize->inputs[0].value, quantize->inputs[1].value, moved};
  oxl_replace_node(r, quantize, NULL,
                   &(oxl_node_spec){"QuantizeLinear", NULL, quantize->opset, .inputs = inputs,
                                    .input_count = 3});
  for (const oxl_use *use = bytes->uses; use; use = use->next)
    oxl_patch_set_node_inputs(r->patch, use->node,
                              (const oxl_value *[]){bytes, use[1].value, moved}, 3);
}

const oxl_rule oxl_rule_make_unsigned = {"fuse-quantized", "QuantizeLinear", make_unsigned};
