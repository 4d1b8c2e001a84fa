/* The rules for operators on images. */
#include <math.h>

#include "tools/convert/opset_rules.h"

enum { FIRST_WITH_RESIZE = 10 };

void oxl_cross_upsample(oxl_crossing *x) {
  if (!x->up && !is_constant_within(x, 1, 1, INFINITY))
    block_newer(x, "a scale that may be below 1");
  if (!x->blocked) rename_operator(x, x->up ? "Resize" : "Upsample");
}

static const oxl_value *emit_nothing(oxl_crossing *x) {
  return oxl_emit_constant(&x->c, &(oxl_tensor){OXL_F32, OXL_SHAPE(0), &(float){0}});
}

void oxl_cross_resize_coordinates(oxl_crossing *x) {
  static const char coordinates[] = "coordinate_transformation_mode";
  const oxl_value *scales = input(x, x->up ? 1 : 2);
  bool nearest = text_is(x, "mode", "nearest", "nearest");
  /* Runtimes round the other way when opset 10 shrinks an image. */
  if (nearest && x->from >= FIRST_WITH_RESIZE && !is_constant_within(x, x->up ? 1 : 2, 1, INFINITY))
    block_changed(x, "the nearest pixel at a scale that may be below 1");
  if (x->up) {
    oxl_put_input(&x->c, 2, scales);
    oxl_put_input(&x->c, 1, emit_nothing(x));
    put_text(x, coordinates, "asymmetric");
    if (nearest) put_text(x, "nearest_mode", "floor");
    return;
  }
  if (!is_empty(x, 3)) block_newer(x, "giving sizes");
  if (!text_is(x, coordinates, "", "asymmetric") || text_is(x, "mode", "", "cubic") ||
      (nearest && !text_is(x, "nearest_mode", "", "floor")))
    block_newer(x, "its way of sampling");
  oxl_put_input(&x->c, 1, scales);
  oxl_put_input(&x->c, 3, NULL);
  oxl_put_input(&x->c, 2, NULL);
  oxl_drop_attr(&x->c, coordinates);
  oxl_drop_attr(&x->c, "nearest_mode");
}

void oxl_cross_resize_inputs(oxl_crossing *x) {
  if (text_is(x, "coordinate_transformation_mode", "", "tf_half_pixel_for_nn"))
    block_changed(x, "the list of coordinate modes");
  for (int slot = 1; slot <= 2; slot++)
    if (x->up ? is_empty(x, slot) : !input(x, slot))
      oxl_put_input(&x->c, slot, x->up ? NULL : emit_nothing(x));
}

void oxl_cross_roi_align(oxl_crossing *x) {
  if (x->up) {
    put_text(x, x->rule->attr, "output_half_pixel");
    return;
  }
  if (!text_is(x, x->rule->attr, "", "output_half_pixel")) block_newer(x, "half_pixel");
  oxl_drop_attr(&x->c, x->rule->attr);
}

void oxl_cross_grid_sample(oxl_crossing *x) {
  if (!x->up && rank_of(input_fact(x, 0)) != 4) block_newer(x, "an input that may not have 4 axes");
  if (text_is(x, "mode", "", x->up ? "bilinear" : "linear"))
    put_text(x, "mode", x->up ? "linear" : "bilinear");
  else if (text_is(x, "mode", "", x->up ? "bicubic" : "cubic"))
    put_text(x, "mode", x->up ? "cubic" : "bicubic");
}

/* From 22 on, ceil_mode adds no window that starts in the padding. */
void oxl_check_last_window(oxl_crossing *x) {
  const oxl_attr *kernel = oxl_attr_find(x->c.at, "kernel_shape", OXL_ATTR_INTS);
  const oxl_fact *fact = input_fact(x, 0);
  for (size_t i = 0; kernel && int_attr(x, "ceil_mode", 0) && i < kernel->count; i++) {
    double stride = (double)oxl_attr_item(x->c.at, "strides", i, 1),
           before = (double)oxl_attr_item(x->c.at, "pads", i, 0);
    double after = (double)oxl_attr_item(x->c.at, "pads", i + kernel->count, 0);
    double span =
        ((double)kernel->ints[i] - 1) * (double)oxl_attr_item(x->c.at, "dilations", i, 1) + 1;
    double size = (int)i + 2 < rank_of(fact) ? (double)fact->shape.dims[i + 2] : -1;
    if (after + stride > span &&
        (size < 0 || ceil((size + before + after - span) / stride) * stride >= size + before))
      block_changed(x, "the last window of ceil_mode");
  }
}

void oxl_check_transposed_padding(oxl_crossing *x) {
  if (!strncmp(oxl_attr_string(x->c.at, "auto_pad", ""), "SAME", 4) ||
      oxl_attr_find(x->c.at, "output_shape", OXL_ATTR_INTS))
    block_changed(x, "the side that gets the odd padding");
}
