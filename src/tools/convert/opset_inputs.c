/* The rules for attributes that became inputs. */
#include <float.h>
#include <math.h>

#include "tools/convert/opset_rules.h"

enum { LONGEST_LIST = 1 << 16 };

static const oxl_tensor *needed_constant(oxl_crossing *x) {
  const oxl_tensor *tensor = constant(x, x->rule->slot);
  if (tensor && oxl_tensor_count(tensor) <= LONGEST_LIST) return tensor;
  oxl_block(x, "before opset %d its '%s' must be a constant, but comes from '%s'", x->rule->opset,
            x->rule->attr, input(x, x->rule->slot)->name);
  return NULL;
}

static void give_input(oxl_crossing *x, const oxl_value *value) {
  oxl_put_input(&x->c, x->rule->slot, value);
  oxl_drop_attr(&x->c, x->rule->attr);
}

static void give_attr(oxl_crossing *x, oxl_attr attr) {
  oxl_put_attr(&x->c, attr);
  oxl_put_input(&x->c, x->rule->slot, NULL);
}

void oxl_move_ints(oxl_crossing *x) {
  const char *name = x->rule->attr;
  const oxl_attr *attr = oxl_attr_find(x->c.at, name, OXL_ATTR_INTS);
  bool is_axes = !strcmp(name, "axes");
  if (x->up && attr)
    give_input(x,
               attr->count || !is_axes ? oxl_emit_ints(&x->c, attr->ints, (int)attr->count) : NULL);
  const oxl_tensor *tensor = !x->up && input(x, x->rule->slot) ? needed_constant(x) : NULL;
  size_t count = tensor ? (size_t)oxl_tensor_count(tensor) : 0;
  int64_t *ints = tensor ? oxl_patch_alloc(&x->c.patch, count + 1, sizeof *ints) : NULL;
  if (!ints) return;
  if (!count) block_newer(x, "an empty list");
  for (size_t i = 0; i < count; i++) ints[i] = oxl_tensor_int(tensor, (int64_t)i);
  give_attr(x, (oxl_attr){name, OXL_ATTR_INTS, count, .ints = ints});
}

static void move_number(oxl_crossing *x, oxl_dtype dtype) {
  const oxl_attr *attr = oxl_attr_find(x->c.at, x->rule->attr, OXL_ATTR_FLOAT);
  if (x->up && attr && !dtype) oxl_block(x, "the type of its input is not known");
  if (x->up && attr && dtype) give_input(x, oxl_emit_scalar(&x->c, dtype, attr->floats[0]));
  const oxl_tensor *tensor = !x->up && input(x, x->rule->slot) ? needed_constant(x) : NULL;
  if (!tensor) return;
  double number = oxl_tensor_count(tensor) == 1 ? oxl_tensor_double(tensor, 0) : NAN;
  if ((float)number != number) block_newer(x, "a number that float32 cannot hold");
  give_attr(x, oxl_make_float(&x->c.rewrite, x->rule->attr, (float)number));
}

void oxl_move_operand(oxl_crossing *x) { move_number(x, input_fact(x, 0)->dtype); }

/* The old defaults are the limits of float32, whatever the type. */
void oxl_move_bound(oxl_crossing *x) {
  bool is_double = input_fact(x, 0)->dtype == OXL_F64;
  float sign = x->rule->slot == 1 ? -1 : 1;
  if (is_double &&
      (x->up ? !oxl_attr_find(x->c.at, x->rule->attr, OXL_ATTR_FLOAT) : !input(x, x->rule->slot)))
    oxl_put_attr(&x->c,
                 oxl_make_float(&x->c.rewrite, x->rule->attr, sign * (x->up ? FLT_MAX : INFINITY)));
  oxl_move_operand(x);
}

void oxl_check_bounds(oxl_crossing *x) {
  if (oxl_attr_float(x->c.at, "min", -INFINITY) > oxl_attr_float(x->c.at, "max", INFINITY))
    block_newer(x, "a minimum above the maximum");
}

void oxl_move_count(oxl_crossing *x) {
  int64_t k = int_attr(x, x->rule->attr, 0);
  if (x->up) give_input(x, oxl_emit_ints(&x->c, &k, 1));
  const oxl_tensor *tensor = x->up || !input(x, x->rule->slot) ? NULL : needed_constant(x);
  if (tensor && oxl_tensor_count(tensor) == 1)
    give_attr(x, oxl_make_int(&x->c.rewrite, x->rule->attr, oxl_tensor_int(tensor, 0)));
}

void oxl_move_fourier_axis(oxl_crossing *x) {
  if (x->up) {
    give_input(x, oxl_emit_scalar(&x->c, OXL_I64, (double)int_attr(x, "axis", 1)));
    return;
  }
  put_int(x, "axis", -2);
  oxl_move_count(x);
}

void oxl_move_reduced_axes(oxl_crossing *x) {
  if (!x->up && is_empty(x, 1)) {
    if (int_attr(x, "noop_with_empty_axes", 0)) block_newer(x, "reducing over no axes");
    oxl_put_input(&x->c, 1, NULL);
  }
  if (!x->up) oxl_drop_attr(&x->c, "noop_with_empty_axes");
  oxl_move_ints(x);
}

void oxl_move_scales(oxl_crossing *x) {
  const oxl_attr *attr = oxl_attr_find(x->c.at, "scales", OXL_ATTR_FLOATS);
  if (x->up && attr)
    give_input(x, oxl_emit_constant(&x->c, &(oxl_tensor){OXL_F32, OXL_SHAPE((int64_t)attr->count),
                                                         (void *)attr->floats}));
  const oxl_tensor *tensor = !x->up && input(x, 1) ? needed_constant(x) : NULL;
  size_t count = tensor ? (size_t)oxl_tensor_count(tensor) : 0;
  float *scales = count ? oxl_patch_alloc(&x->c.patch, count, sizeof *scales) : NULL;
  for (size_t i = 0; scales && i < count; i++)
    scales[i] = (float)oxl_tensor_double(tensor, (int64_t)i);
  if (scales) give_attr(x, (oxl_attr){"scales", OXL_ATTR_FLOATS, count, .floats = scales});
}

void oxl_cross_dropout(oxl_crossing *x) {
  const oxl_value *mask = oxl_node_output(x->c.at, 1);
  if (mask && mask->uses) block_changed(x, "its mask");
  if (input(x, 2) && !is_constant_within(x, 2, 0, 0)) block_newer(x, "training_mode");
  if (mask && !x->blocked) oxl_patch_set_output(&x->c.patch, x->c.at, 1, NULL);
  oxl_converter_apply(&x->c);
  if (!x->rule->attr) return;
  oxl_put_input(&x->c, 2, NULL);
  oxl_drop_attr(&x->c, "seed");
  if (!x->up && !constant(x, 1)) oxl_put_input(&x->c, 1, NULL); /* It counts only in training. */
  move_number(x, OXL_F32);
}

void oxl_drop_unit_steps(oxl_crossing *x) {
  if (x->up || !input(x, 4)) return;
  if (!is_constant_within(x, 4, 1, 1)) block_newer(x, "a step other than 1");
  oxl_put_input(&x->c, 4, NULL);
}
