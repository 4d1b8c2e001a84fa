/* com.microsoft's MatMulNBits: floats times weights that are quantized in blocks. */
#include "ops/quantized_kit.h"

enum { A, B, SCALES, ZEROS, GROUPS, BIAS, LARGEST_BLOCK = 1 << 20 };
/* The other values of accuracy_level permit narrower floats, and get float32. */
enum { INT8_ACCURACY = 4 };

typedef struct {
  int64_t k, n, bits, block, blocks;
} layout;

static oxl_status parse_layout(oxl_inference *c, void *attrs) {
  layout *w = attrs;
  *w = (layout){oxl_get_int(c, "K"), oxl_get_int(c, "N"), oxl_get_int(c, "bits"),
                oxl_get_int(c, "block_size")};
  if (w->k < 0 || w->n < 0 || w->k > INT32_MAX || w->n > INT32_MAX)
    return oxl_reject(c, "K is %" PRId64 " and N is %" PRId64 ", but each must be from 0 to 2^31-1",
                      w->k, w->n);
  if (w->bits != 2 && w->bits != 4 && w->bits != 8)
    return oxl_reject(c, "bits is %" PRId64 ", but must be 2, 4 or 8", w->bits);
  if (w->block < 16 || w->block > LARGEST_BLOCK || w->block & (w->block - 1))
    return oxl_reject(c, "block_size is %" PRId64 ", but must be a power of two from 16 to 2^20",
                      w->block);
  if (oxl_get_int(c, "weight_prepacked"))
    return oxl_fail(c->err, OXL_UNSUPPORTED, "weights prepacked for a GPU are not supported");
  w->blocks = oxl_ceil_div(w->k, w->block);
  return OXL_OK;
}

/* Exporters differ in the shapes that they give these inputs, but not in the order of the data. */
static oxl_status expect_per_column(const oxl_inference *c, int index, int64_t count) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  int64_t wanted = ((const layout *)c->attrs)->n * count;
  if (!oxl_shape_is_numeric(shape) || oxl_dim_span(NULL, shape, 0, shape->rank) == wanted)
    return OXL_OK;
  return oxl_reject(c, "%s is %s, but K, N, bits and block_size call for %" PRId64 " elements",
                    oxl_input_name(c, index), OXL_SHAPE_TEXT(c, shape), wanted);
}

/* Empty weights stand for a projection that is left out, and so gives zeros. */
static bool is_left_out(const oxl_inference *c) {
  const oxl_shape *b = oxl_input_shape(c, B);
  for (int i = 0; i < b->rank; i++)
    if (b->dims[i] == 0) return true;
  return false;
}

static oxl_status check_weights(const oxl_inference *c, const layout *w) {
  OXL_TRY(expect_per_column(c, B, w->blocks * w->block * w->bits / 8));
  OXL_TRY(expect_per_column(c, SCALES, w->blocks));
  if (oxl_has_input(c, ZEROS) && c->inputs[ZEROS]->dtype) {
    bool packed = c->inputs[ZEROS]->dtype == OXL_U8;
    OXL_TRY(expect_per_column(c, ZEROS, packed ? oxl_ceil_div(w->blocks * w->bits, 8) : w->blocks));
  }
  const oxl_shape *groups = oxl_input_shape(c, GROUPS);
  if (groups->rank == 1 && groups->dims[0] == w->blocks * w->block) return OXL_OK;
  return oxl_expect_shape(c, GROUPS, OXL_SHAPE(w->k));
}

OXL_INFER(infer_block_product) {
  const layout *w = attrs;
  oxl_shape shape = *oxl_input_shape(c, A);
  OXL_TRY(oxl_expect_rank(c, A, 1, OXL_MAX_RANK));
  if (oxl_dims_conflict(shape.dims[shape.rank - 1], w->k))
    return oxl_reject(c, "A is %s, but K is %" PRId64, OXL_SHAPE_TEXT(c, &shape), w->k);
  if (!is_left_out(c)) OXL_TRY(check_weights(c, w));
  OXL_TRY(oxl_expect_shape(c, BIAS, OXL_SHAPE(w->n)));
  shape.dims[shape.rank - 1] = w->n;
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_block_product) {
  const layout *w = attrs;
  oxl_block_weights weights = {w->n,
                               w->bits,
                               w->block,
                               oxl_input(l, B),
                               oxl_input(l, SCALES),
                               oxl_input(l, ZEROS),
                               oxl_input(l, GROUPS),
                               oxl_get_int(oxl_inferred(l), "accuracy_level") == INT8_ACCURACY};
  oxl_view bias = oxl_wide_input(l, BIAS);
  oxl_view y = is_left_out(oxl_inferred(l))
                   ? oxl_broadcast(oxl_scalar(l, OXL_F32, 0), oxl_result_shape(l, 0))
                   : oxl_block_matmul(l, oxl_input(l, A), &weights);
  return oxl_set_result(l, 0, oxl_is_present(&bias) ? oxl_add(l, y, bias) : y);
}

#define FLOATS (OXL_TYPE_BIT(OXL_F32) | OXL_TYPE_BIT(OXL_F16) | OXL_TYPE_BIT(OXL_BF16))
static const oxl_type_set floats = {FLOATS}, codes = {OXL_TYPE_BIT(OXL_U8)},
                          zeros = {FLOATS | OXL_TYPE_BIT(OXL_U8)};

static const oxl_signature signature = {
    .since = 1,
    .inputs = OXL_PARAMS({"A", &floats, 1}, {"B", &codes}, {"scales", &floats, 1},
                         {"zero_points", &zeros, 0, OXL_OMISSIBLE},
                         {"g_idx", &oxl_int32_only, 0, OXL_OMISSIBLE},
                         {"bias", &floats, 1, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"Y", &floats, 1}),
    .attrs = OXL_ATTR_SPECS({"K", OXL_ATTR_INT}, {"N", OXL_ATTR_INT}, {"block_size", OXL_ATTR_INT},
                            OXL_INT_ATTR("bits", 4), OXL_INT_ATTR("accuracy_level", 0),
                            OXL_INT_ATTR("weight_prepacked", 0))};

static const oxl_op ops[] = {
    {"MatMulNBits", "com.microsoft", .attrs_size = sizeof(layout), .parse = parse_layout,
     .infer = infer_block_product, .lower = lower_block_product, .signature = &signature,
     OXL_ABOUT(MATRICES,
               "Multiplies by a matrix that is stored in blocks of a few bits for each number.")},
};
OXL_FAMILY(block_product, ops);
