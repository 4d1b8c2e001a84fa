/* Non-maximum suppression. TFLite's results have a fixed size, with zeros after the detections. */
#include <math.h>

#include "tools/tflite/translation.h"

static tfl_value padded_to(tfl_context *c, tfl_value x, tfl_value length) {
  tfl_value missing = NODE("Sub", length, tfl_size(c, x, 0));
  tfl_value y = NODE("Pad", x, JOIN(INTS(0), missing), NULL, INTS(0));
  return NODE(
      "Reshape", y,
      tfl_settled(c, JOIN(length, oxl_build_sizes(c->b, x, 1, oxl_build_shape(c->b, x).rank))));
}

static tfl_value column(tfl_context *c, tfl_value matrix, int index) {
  return NODE_WITH("Gather", AXIS(1), matrix, oxl_build_scalar(c->b, OXL_I64, index));
}

/* ---- TFLite_Detection_PostProcess ---- */

typedef struct {
  tfl_value boxes, classes, scores; /* A row for each detection; `boxes` are indices. */
  tfl_value count;
} detections;

static float option(tfl_context *c, const char *key) {
  return (float)tfl_custom_number(c, key, NAN);
}

static tfl_value pair(tfl_context *c, const char *first, const char *second) {
  float both[] = {option(c, first), option(c, second)};
  return oxl_build_constant(
      c->b, oxl_build_text(c->b, "%s/%s", c->b->scope, first),
      oxl_patch_weight(&c->b->patch, &(oxl_tensor){OXL_F32, OXL_SHAPE(2), both}));
}

/* From offsets against the anchors' centers and sizes to corners. */
static tfl_value decode_boxes(tfl_context *c) {
  tfl_value codes = tfl_real(c, tfl_in(c, 0), TFL_PLAIN),
            anchors = tfl_real(c, tfl_in(c, 2), TFL_PLAIN);
  tfl_value sizes = tfl_slice(c, anchors, 1, 2, 4);
  tfl_value shift = NODE("Div", tfl_slice(c, codes, 2, 0, 2), pair(c, "y_scale", "x_scale"));
  tfl_value centers = NODE("Add", NODE("Mul", shift, sizes), tfl_slice(c, anchors, 1, 0, 2));
  tfl_value growth =
      NODE("Exp", NODE("Div", tfl_slice(c, codes, 2, 2, 4), pair(c, "h_scale", "w_scale")));
  tfl_value halves = NODE("Mul", growth, NODE("Mul", sizes, SCALAR(sizes, 0.5)));
  return oxl_build_concat(c->b, 2,
                          OXL_VALUES(NODE("Sub", centers, halves), NODE("Add", centers, halves)));
}

/* TFLite keeps a score that equals the threshold, and ONNX does not. */
static tfl_value suppress(tfl_context *c, tfl_value boxes, tfl_value scores, int64_t most) {
  float least = option(c, "nms_score_threshold");
  return NODE("NonMaxSuppression", boxes, scores, INTS(most),
              SCALAR(boxes, option(c, "nms_iou_threshold")),
              SCALAR(boxes, least == 0 ? -1e-37F : nextafterf(least, -INFINITY)));
}

/* Each class on its own, and then the best of all. `scores` is [boxes, classes]. */
static detections by_class(tfl_context *c, tfl_value boxes, tfl_value scores, int64_t most) {
  int64_t each = oxl_min(most, (int64_t)tfl_custom_number(c, "detections_per_class", 100));
  scores = NODE("Unsqueeze", NODE("Transpose", scores), INTS(0));
  tfl_value kept = suppress(c, boxes, scores, each), best[2];
  tfl_value count = NODE("Min", tfl_size(c, kept, 0), INTS(most));
  oxl_build_many(c->b, "TopK", OXL_NO_ATTRS, OXL_VALUES(NODE("GatherND", scores, kept), count),
                 best, 2);
  kept = NODE("Gather", kept, best[1]);
  return (detections){column(c, kept, 2), column(c, kept, 1), best[0], count};
}

/* Each box by its best class. It then has `rows` rows, for its best classes. */
static detections by_box(tfl_context *c, tfl_value boxes, tfl_value scores, int64_t most,
                         int64_t rows, int64_t classes) {
  tfl_value tops = NODE("Reshape", NODE("ReduceMax", scores, INTS(1)), INTS(1, 1, -1));
  tfl_value kept = column(c, suppress(c, boxes, tops, most), 2), best[2];
  /* Not every runtime sorts a matrix that has no rows. */
  tfl_value chosen = NODE("Gather", scores, JOIN(kept, INTS(0)));
  oxl_build_many(c->b, "TopK", OXL_NO_ATTRS, OXL_VALUES(chosen, INTS(oxl_min(rows, classes))), best,
                 2);
  for (int i = 0; i < 2; i++) {
    if (rows > classes) best[i] = NODE("Pad", best[i], INTS(0, 0, 0, rows - classes));
    best[i] = tfl_slice(c, NODE("Reshape", best[i], INTS(-1)), 0, 0, -rows);
  }
  tfl_value repeated =
      rows == 1 ? kept
                : NODE("Reshape", NODE("Tile", NODE("Unsqueeze", kept, INTS(1)), INTS(1, rows)),
                       INTS(-1));
  return (detections){repeated, best[1], best[0], tfl_size(c, kept, 0)};
}

static void post_process(tfl_context *c) {
  int64_t most = (int64_t)tfl_custom_number(c, "max_detections", NAN);
  int64_t rows = (int64_t)tfl_custom_number(c, "max_classes_per_detection", NAN);
  int64_t classes = (int64_t)tfl_custom_number(c, "num_classes", NAN);
  oxl_shape shape;
  if (most < 1 || rows < 1 || classes < 1)
    (void)tfl_fail(c, "it needs at least one detection and one class");
  if (!tfl_has_rank(c, tfl_in(c, 1), 3, 3, &shape)) return;
  tfl_value boxes = decode_boxes(c);
  tfl_value scores = NODE("Squeeze", tfl_real(c, tfl_in(c, 1), TFL_PLAIN), INTS(0));
  if (shape.dims[2] != classes)
    scores = tfl_slice(c, scores, 1, -classes, INT64_MAX); /* No background. */
  detections d = tfl_custom_number(c, "use_regular_nms", 0) != 0
                     ? by_class(c, boxes, scores, most)
                     : by_box(c, boxes, scores, most, rows, classes);
  tfl_value results[] = {NODE("Gather", NODE("Squeeze", boxes, INTS(0)), d.boxes),
                         oxl_build_cast(c->b, d.classes, OXL_F32), d.scores,
                         oxl_build_cast(c->b, d.count, OXL_F32)};
  for (size_t i = 0; i < OXL_COUNT(results); i++) {
    tfl_tensor *y = tfl_out(c, i);
    *y = (tfl_tensor){y->name, OXL_F32, .is_port = y->is_port}; /* Whatever the file says. */
    tfl_value padded = i < 3 ? padded_to(c, results[i], INTS(most * rows)) : NULL;
    tfl_fill(c, y,
             padded ? tfl_reshape(c, padded, JOIN(INTS(1), tfl_sizes(c, padded))) : results[i],
             TFL_PLAIN);
  }
}

/* ---- NON_MAX_SUPPRESSION ---- */

static tfl_value number_at(tfl_context *c, size_t input) {
  return tfl_one(c, tfl_real(c, tfl_in(c, input), TFL_PLAIN));
}

static bool is_hard(tfl_context *c) {
  const oxl_tensor *sigma = oxl_build_elements(c->b, tfl_in(c, 5)->weight);
  return sigma && sigma->dtype == OXL_F32 && oxl_tensor_count(sigma) == 1 &&
         oxl_tensor_double(sigma, 0) == 0;
}

static void select_boxes(tfl_context *c) {
  enum { BOXES, SCORES, MOST, OVERLAP, LEAST_SCORE };
  bool gives_scores = c->call.kind->variant;
  if (gives_scores && !is_hard(c))
    (void)tfl_unsupported(c, "ONNX has no soft suppression, so its sigma must be the constant 0");
  tfl_value scores = tfl_real(c, tfl_in(c, SCORES), TFL_PLAIN), most = tfl_list(c, tfl_in(c, MOST));
  tfl_value boxes = NODE("Unsqueeze", tfl_real(c, tfl_in(c, BOXES), TFL_PLAIN), INTS(0));
  tfl_value kept = column(c,
                          NODE("NonMaxSuppression", boxes, NODE("Unsqueeze", scores, INTS(0, 1)),
                               most, number_at(c, OVERLAP), number_at(c, LEAST_SCORE)),
                          2);
  tfl_give(c, padded_to(c, oxl_build_cast(c->b, kept, OXL_I32), most), TFL_PLAIN);
  if (gives_scores)
    tfl_fill(c, tfl_out(c, 1), padded_to(c, NODE("Gather", scores, kept), most), TFL_PLAIN);
  tfl_fill(c, tfl_out(c, 1 + gives_scores), oxl_build_cast(c->b, NODE("Size", kept), OXL_I32),
           TFL_PLAIN);
}

const tfl_operator tfl_detection[] = {
    {"custom TFLite_Detection_PostProcess", post_process},
    {"NON_MAX_SUPPRESSION_V4", select_boxes},
    {"NON_MAX_SUPPRESSION_V5", select_boxes, NULL, true},
    {0},
};
