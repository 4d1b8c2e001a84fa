/* The layer normalizations of com.microsoft, which first add up what they normalize. */
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/shared_rules.h"

static oxl_normalization along_features(oxl_lowering *l, oxl_view x, int scale) {
  return (oxl_normalization){x.shape.rank - 1, oxl_get_float(oxl_inferred(l), "epsilon"),
                             .scale = oxl_wide_input(l, scale)};
}

/* ---- A residual connection ---- */

enum { CENTRED, ROOT_MEAN_SQUARE };
enum { SKIP = 1, SKIP_SCALE, SKIP_SHIFT };
enum { MEAN_OUTPUT = 1, INVERSE_OUTPUT, SUM_OUTPUT };

OXL_INFER(infer_skip) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 1, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_broadcast_to(c, SKIP, &shape));
  for (int i = SKIP_SCALE; i < c->node->input_count; i++)
    OXL_TRY(oxl_expect_shape(c, i, OXL_SHAPE(shape.dims[shape.rank - 1])));
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  OXL_TRY(oxl_set_shape(c, SUM_OUTPUT, &shape));
  shape.dims[shape.rank - 1] = 1;
  OXL_TRY(oxl_set_shape(c, MEAN_OUTPUT, &shape));
  return oxl_set_shape(c, INVERSE_OUTPUT, &shape);
}

OXL_LOWER(lower_skip) {
  bool centred = oxl_variant(l) == CENTRED;
  oxl_view x = oxl_wide_input(l, 0), bias = oxl_wide_input(l, SKIP_SHIFT + centred);
  if (oxl_is_present(&bias)) x = oxl_add(l, x, bias);
  x = oxl_add(l, x, oxl_wide_input(l, SKIP));
  oxl_normalization how = along_features(l, x, SKIP_SCALE);
  how.keep_mean = !centred;
  if (centred) how.bias = oxl_wide_input(l, SKIP_SHIFT);
  OXL_TRY(oxl_set_result(l, 0, oxl_normalize(l, x, &how)));
  OXL_TRY(oxl_set_statistics(l, x, &how, MEAN_OUTPUT, INVERSE_OUTPUT));
  return oxl_set_result(l, SUM_OUTPUT, x);
}

/* ---- BERT's embeddings ---- */

enum { WORDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, SCALE, SHIFT, MASK, POSITIONS };

OXL_INFER(infer_embed) {
  oxl_shape shape = *oxl_input_shape(c, WORDS);
  for (int i = WORDS; i <= SEGMENT_TABLE; i++) OXL_TRY(oxl_expect_rank(c, i, 2, 2));
  if (oxl_has_input(c, SEGMENTS) != oxl_has_input(c, SEGMENT_TABLE))
    return oxl_fail(c->err, OXL_BAD_MODEL,
                    "segment_ids and segment_embedding must be given together");
  oxl_dim features = oxl_input_shape(c, WORD_TABLE)->dims[1];
  for (int i = POSITION_TABLE; i <= SEGMENT_TABLE; i++)
    OXL_TRY(oxl_expect_shape(c, i, OXL_SHAPE(oxl_input_shape(c, i)->dims[0], features)));
  for (int i = SCALE; i <= SHIFT; i++) OXL_TRY(oxl_expect_shape(c, i, OXL_SHAPE(features)));
  OXL_TRY(oxl_expect_shape(c, SEGMENTS, shape));
  OXL_TRY(oxl_expect_shape(c, MASK, shape));
  OXL_TRY(oxl_expect_broadcast_to(c, POSITIONS, &shape));
  oxl_dim places = oxl_input_shape(c, POSITION_TABLE)->dims[0], tokens = shape.dims[1];
  if (!oxl_has_input(c, POSITIONS) && oxl_dims_conflict(places, tokens) && tokens > places)
    return oxl_reject(
        c, "there are %" PRId64 " tokens, but position_embedding has only %" PRId64 " rows", tokens,
        places);
  OXL_TRY(oxl_set_shape(c, 1, &OXL_SHAPE(shape.dims[0])));
  oxl_append_dim(&shape, features);
  OXL_TRY(oxl_set_shape(c, 2, &shape));
  return oxl_set_shape(c, 0, &shape);
}

static oxl_view look_up(oxl_lowering *l, int table, int ids) {
  return oxl_widen(l, oxl_gather(l, oxl_input(l, table), 0, oxl_input(l, ids)));
}

static oxl_view count_unmasked(oxl_lowering *l) {
  oxl_view mask = oxl_input(l, MASK);
  if (!oxl_is_present(&mask))
    return oxl_broadcast(oxl_scalar(l, OXL_I32, 0), oxl_result_shape(l, 1));
  oxl_view counts = oxl_cast(l, oxl_binary(l, OXL_EQUAL, mask, oxl_like(l, mask, 1)), OXL_I64);
  return oxl_reduce(l, OXL_REDUCE_SUM, counts, 1U << 1);
}

OXL_LOWER(lower_embed) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = look_up(l, WORD_TABLE, WORDS);
  oxl_view places = oxl_has_input(c, POSITIONS)
                        ? look_up(l, POSITION_TABLE, POSITIONS)
                        : oxl_slice(oxl_input(l, POSITION_TABLE), 0, 0, x.shape.dims[1], 1);
  x = oxl_add(l, x, oxl_widen(l, places));
  if (oxl_has_input(c, SEGMENTS)) x = oxl_add(l, x, look_up(l, SEGMENT_TABLE, SEGMENTS));
  oxl_normalization how = along_features(l, x, SCALE);
  how.bias = oxl_wide_input(l, SHIFT);
  OXL_TRY(oxl_set_result(l, 0, oxl_normalize(l, x, &how)));
  if (oxl_has_output(c, 1)) OXL_TRY(oxl_set_reshaped(l, 1, count_unmasked(l)));
  return oxl_set_result(l, 2, x);
}

/* ---- Signatures ---- */

#define EPSILON OXL_FLOAT_ATTR("epsilon", 1e-12F)
#define SKIP_SIGNATURE(...)                                                                    \
  {                                                                                            \
    .since = 1,                                                                                \
    .inputs = OXL_PARAMS(OXL_REAL("input"), OXL_REAL("skip"), OXL_REAL("gamma"), __VA_ARGS__), \
    .outputs =                                                                                 \
        OXL_PARAMS(OXL_REAL("output"), OXL_MAYBE_FLOAT32("mean"),                              \
                   OXL_MAYBE_FLOAT32("inv_std_var"), OXL_MAYBE_REAL("input_skip_bias_sum")),   \
    .attrs = OXL_ATTR_SPECS(EPSILON)                                                           \
  }

static const oxl_signature skip = SKIP_SIGNATURE(OXL_MAYBE_REAL("beta"), OXL_MAYBE_REAL("bias"));
static const oxl_signature simplified_skip = SKIP_SIGNATURE(OXL_MAYBE_REAL("bias"));

static const oxl_signature embed = {
    .since = 1,
    .inputs = OXL_PARAMS({"input_ids", &oxl_int32_only}, OXL_MAYBE_INT32("segment_ids"),
                         OXL_REAL("word_embedding"), OXL_REAL("position_embedding"),
                         OXL_MAYBE_REAL("segment_embedding"), OXL_REAL("gamma"), OXL_REAL("beta"),
                         OXL_MAYBE_INT32("mask"), OXL_MAYBE_INT32("position_ids")),
    .outputs = OXL_PARAMS(OXL_REAL("output"), OXL_MAYBE_INT32("mask_index"),
                          OXL_MAYBE_REAL("embedding_sum")),
    .attrs = OXL_ATTR_SPECS(EPSILON, {"mask_index_type", OXL_ATTR_INT, OXL_OMISSIBLE})};

#define SKIPPING(kind) .variant = (kind), .infer = infer_skip, .lower = lower_skip

static const oxl_op ops[] = {
    {"SkipLayerNormalization", OXL_MICROSOFT, SKIPPING(CENTRED), .signature = &skip,
     OXL_ABOUT(NORMALIZATION, "Adds a skip connection, then applies LayerNormalization.")},
    {"SkipSimplifiedLayerNormalization", OXL_MICROSOFT, SKIPPING(ROOT_MEAN_SQUARE),
     .signature = &simplified_skip,
     OXL_ABOUT(NORMALIZATION, "Adds a skip connection, then applies RMSNormalization.")},
    {"EmbedLayerNormalization", OXL_MICROSOFT, .infer = infer_embed, .lower = lower_embed,
     .signature = &embed,
     OXL_ABOUT(NORMALIZATION, "Adds word, position and segment embeddings, then normalizes them.")},
};
OXL_FAMILY(microsoft_normalization, ops);
