/* The Fourier transform, and the parts of complex numbers. */
#include "tools/tflite/translation.h"

enum { REAL_PART, IMAGINARY_PART, MAGNITUDE };

static tfl_value transform(tfl_context *c, tfl_value x, int axis, int64_t length, bool of_reals) {
  return NODE_WITH("DFT", OXL_ATTRS(OXL_WITH_INT("onesided", of_reals)), x,
                   oxl_build_scalar(c->b, OXL_I64, (double)length),
                   oxl_build_scalar(c->b, OXL_I64, axis));
}

static void fourier(tfl_context *c) {
  int64_t lengths[2] = {0};
  tfl_constant_list(c, 1, "lengths", lengths, 2);
  oxl_shape shape;
  if (!tfl_has_rank(c, tfl_in(c, 0), 2, OXL_MAX_RANK - 2, &shape)) return;
  /* DFT wants a batch in front, and the two parts of each number behind. */
  tfl_value x = NODE("Unsqueeze", tfl_real(c, tfl_in(c, 0), TFL_PLAIN), INTS(0, -1));
  x = transform(c, x, shape.rank, lengths[1], true);
  if (lengths[0] != 1 || shape.dims[shape.rank - 2] != 1)
    x = transform(c, x, shape.rank - 1, lengths[0], false);
  x = NODE("Squeeze", x, INTS(0));
  tfl_tensor *y = tfl_out(c, 0);
  tfl_give(c, NODE_WITH("Gather", AXIS(-1), x, oxl_build_scalar(c->b, OXL_I64, 0)), TFL_PLAIN);
  y->imaginary = tfl_holding(
      c, y, NODE_WITH("Gather", AXIS(-1), x, oxl_build_scalar(c->b, OXL_I64, 1)), TFL_PLAIN);
}

static void part(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  if (!x->imaginary) {
    (void)tfl_unsupported(c, "only the results of RFFT2D and CAST can be complex");
    return;
  }
  tfl_value real = tfl_stored(c, x, x->order), imaginary = tfl_stored(c, x->imaginary, x->order);
  int which = c->call.kind->variant;
  if (which == MAGNITUDE)
    real = NODE("Sqrt", NODE("Add", NODE("Mul", real, real), NODE("Mul", imaginary, imaginary)));
  tfl_give(c, which == IMAGINARY_PART ? imaginary : real, x->order);
}

const tfl_operator tfl_signal[] = {
    {"RFFT2D", fourier},
    {"REAL", part, NULL, REAL_PART, TFL_COMPLEX},
    {"IMAG", part, NULL, IMAGINARY_PART, TFL_COMPLEX},
    {"COMPLEX_ABS", part, NULL, MAGNITUDE, TFL_COMPLEX},
    {0},
};
