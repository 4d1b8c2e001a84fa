/* RotaryEmbedding. Its two definitions differ in the order of their inputs, and in what stands for
 * consecutive positions: ai.onnx leaves them out, and com.microsoft gives the first. */
#include "ops/attention.h"
#include "ops/kit.h"
#include "ops/microsoft.h"

enum { STANDARD, MICROSOFT };

typedef struct {
  int cosines, positions; /* Inputs. */
  oxl_dim heads, pairs;
  bool from_first_position;
} rotary_attrs;

/* com.microsoft lets the width of the tables tell that of a head. */
static oxl_status get_heads(oxl_inference *c, const rotary_attrs *a, oxl_shape *heads) {
  const oxl_shape *x = oxl_input_shape(c, 0), *table = oxl_input_shape(c, a->cosines);
  if (c->op->variant == STANDARD || x->rank != 3 || oxl_get_int(c, "num_heads") ||
      oxl_get_int(c, "rotary_embedding_dim"))
    return oxl_input_heads(c, 0, "num_heads", heads);
  OXL_TRY(oxl_expect_rank(c, a->cosines, 2, 2));
  oxl_dim features = oxl_dim_mul(c->symbols, table->dims[1], 2);
  oxl_dim count = oxl_dim_floor_div(c->symbols, x->dims[2], features);
  *heads = OXL_SHAPE(x->dims[0], count, x->dims[1], features);
  return oxl_expect_shape(
      c, 0, OXL_SHAPE(x->dims[0], x->dims[1], oxl_dim_mul(c->symbols, count, features)));
}

OXL_INFER(infer_rotary) {
  rotary_attrs *a = c->attrs;
  bool standard = c->op->variant == STANDARD;
  *a = standard ? (rotary_attrs){1, 3} : (rotary_attrs){2, 1};
  OXL_TRY(oxl_refuse_attr(c, "is_packed_batching"));
  oxl_shape heads;
  OXL_TRY(get_heads(c, a, &heads));
  a->heads = heads.dims[OXL_HEAD_AXIS];
  oxl_dim features = heads.dims[OXL_FEATURE_AXIS], width;
  oxl_dim turned = oxl_dim_of(oxl_get_int(c, "rotary_embedding_dim"));
  if (!turned) turned = features;
  if (oxl_dim_is_number(turned) &&
      (turned < 0 || turned % 2 || (oxl_dim_is_number(features) && turned > features)))
    return oxl_reject(c, "%" PRId64 " of a head's %s features cannot be turned in pairs", turned,
                      OXL_DIM_TEXT(c, features));
  a->pairs = oxl_dim_floor_div(c->symbols, turned, 2);
  bool looked_up = oxl_has_input(c, a->positions);
  OXL_TRY(oxl_infer_rotary_tables(c, a->cosines, looked_up ? 2 : 3, features, &width));
  /* com.microsoft also takes tables made for whole heads. */
  if (oxl_dims_conflict(width, a->pairs) &&
      (standard || oxl_dims_conflict(width, oxl_dim_floor_div(c->symbols, features, 2))))
    return oxl_reject(c, "cos_cache has %" PRId64 " columns, but %" PRId64 " pairs are turned",
                      width, a->pairs);
  oxl_shape tokens = OXL_SHAPE(heads.dims[OXL_BATCH_AXIS], heads.dims[OXL_TOKEN_AXIS]);
  a->from_first_position = !standard && oxl_input_shape(c, a->positions)->rank < 2;
  OXL_TRY(a->from_first_position ? oxl_expect_scalar(c, a->positions)
                                 : oxl_expect_broadcast_to(c, a->positions, &tokens));
  oxl_append_dim(&tokens, width);
  if (!looked_up) OXL_TRY(oxl_expect_broadcast_to(c, a->cosines, &tokens));
  return oxl_set_shape(c, 0, oxl_input_shape(c, 0));
}

static oxl_view table_input(oxl_lowering *l, int index, int64_t pairs) {
  oxl_view table = oxl_input(l, index);
  int last = table.shape.rank - 1;
  return oxl_reshape(l, oxl_slice(table, last, 0, pairs, 1),
                     OXL_SHAPE(oxl_shape_span(&table.shape, 0, last), pairs));
}

OXL_LOWER(lower_rotary) {
  const rotary_attrs *a = attrs;
  const oxl_inference *c = oxl_inferred(l);
  const oxl_shape *table = oxl_input_shape(c, a->cosines);
  oxl_rotation how = {table_input(l, a->cosines, a->pairs),
                      table_input(l, a->cosines + 1, a->pairs), oxl_input(l, a->positions),
                      .per_token = a->from_first_position,
                      .interleaved = oxl_get_int(c, "interleaved")};
  if (table->rank == 3) {
    how.per_batch = table->dims[0] > 1 ? table->dims[1] : 0;
    how.per_token = table->dims[1] > 1;
  }
  oxl_view x = oxl_input(l, 0);
  return oxl_set_heads_result(l,
                              oxl_rotate(l, oxl_split_heads(l, x, a->heads), &how, x.shape.rank));
}

static const oxl_signature microsoft = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("input"), {"position_ids", &oxl_int64_only},
                         OXL_REAL("cos_cache"), OXL_REAL("sin_cache")),
    .outputs = OXL_PARAMS(OXL_REAL("output")),
    .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("interleaved", 0), OXL_INT_ATTR("is_packed_batching", 0),
                            OXL_INT_ATTR("num_heads", 0), OXL_INT_ATTR("rotary_embedding_dim", 0),
                            OXL_FLOAT_ATTR("scale", 1))};

#define ROTARY .attrs_size = sizeof(rotary_attrs), .infer = infer_rotary, .lower = lower_rotary

static const oxl_op ops[] = {
    {"RotaryEmbedding", .variant = STANDARD, ROTARY,
     OXL_ABOUT(ATTENTION, "Marks each token's position by rotating pairs of its features.")},
    {"RotaryEmbedding", OXL_MICROSOFT, .variant = MICROSOFT, ROTARY, .signature = &microsoft,
     OXL_ABOUT(ATTENTION, "Marks each token's position by rotating pairs of its features.")},
};
OXL_FAMILY(rotary, ops);
