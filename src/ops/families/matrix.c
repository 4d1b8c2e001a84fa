/* Operators on the matrices in the last two axes. */
#include "kernels/determinant.h"
#include "kernels/selection.h"
#include "ops/indices.h"
#include "ops/kit.h"

OXL_INFER(infer_trilu) {
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_scalar(c, 1));
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_trilu) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_dense(l, oxl_input(l, 0));
  int last = x.shape.rank - 1;
  oxl_view operands[] = {oxl_allocate(l, x.dtype, x.shape), x,
                         oxl_has_input(c, 1) ? oxl_input(l, 1) : oxl_integer(l, 0)};
  oxl_triangle_params p = {x.shape.dims[last - 1], x.shape.dims[last],
                           (int64_t)oxl_dtype_size(x.dtype), oxl_get_int(c, "upper")};
  p.rows = oxl_split_work(l, oxl_shape_span(&x.shape, 0, last), p.width + 32);
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_triangle, &p, sizeof p, operands, 3, oxl_split_tasks(p.rows)});
  return oxl_set_result(l, 0, operands[0]);
}

OXL_INFER(infer_eye_like) {
  OXL_TRY(oxl_set_dtype_from(c, "dtype"));
  OXL_TRY(oxl_expect_rank(c, 0, 2, 2));
  return oxl_input_shape(c, 0)->rank < 0 ? oxl_set_rank(c, 0, 2) : oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_eye_like) {
  const oxl_fact *eye = &oxl_inferred(l)->outputs[0];
  int64_t rows = eye->shape.dims[0], cols = eye->shape.dims[1],
          k = oxl_get_int(oxl_inferred(l), "k");
  oxl_view result = oxl_filled(l, eye->shape, oxl_scalar(l, eye->dtype, 0));
  if (k > -rows && k < cols) {
    oxl_view diagonal =
        oxl_slice(oxl_reshape(l, result, OXL_SHAPE(rows * cols)), 0, k < 0 ? -k * cols : k,
                  k < 0 ? oxl_min(rows + k, cols) : oxl_min(rows, cols - k), cols + 1);
    oxl_copy_into(l, diagonal, oxl_like(l, result, 1));
  }
  return oxl_set_result(l, 0, result);
}

OXL_INFER(infer_determinant) {
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  oxl_shape shape = *oxl_input_shape(c, 0);
  if (oxl_dims_conflict(shape.dims[shape.rank - 2], shape.dims[shape.rank - 1]))
    return oxl_reject(c, "X has shape %s, but its matrices must be square",
                      OXL_SHAPE_TEXT(c, &shape));
  shape.rank -= 2;
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_determinant) {
  oxl_view x = oxl_dense(l, oxl_wide_input(l, 0));
  oxl_view operands[] = {oxl_allocate(l, OXL_F64, *oxl_result_shape(l, 0)), x};
  int64_t n = x.shape.dims[x.shape.rank - 1];
  oxl_determinant_params p = {
      x.dtype, n, oxl_split_work(l, oxl_shape_count(&operands[0].shape), n * n * (n + 16))};
  oxl_call_kernel(l,
                  &(oxl_call){&oxl_kernel_determinant, &p, sizeof p, operands, 2,
                              oxl_split_tasks(p.matrices), (size_t)(n * n + 1) * sizeof(double)});
  return oxl_set_result(l, 0, operands[0]);
}

static const oxl_op ops[] = {
    {"Trilu", .flags = OXL_OP_ANY_RANK, .infer = infer_trilu, .lower = lower_trilu,
     OXL_ABOUT(MATRICES, "Keeps the upper or lower triangle of a matrix, and sets the rest to 0.")},
    {"EyeLike", .flags = OXL_OP_ANY_RANK | OXL_OP_SHAPE_ONLY, .infer = infer_eye_like,
     .lower = lower_eye_like,
     OXL_ABOUT(CONSTANTS,
               "Makes a matrix of the input's shape, with 1 on a diagonal and 0 elsewhere.")},
    {"Det", .infer = infer_determinant, .lower = lower_determinant,
     OXL_ABOUT(MATRICES, "Gives the determinant of each square matrix.")},
};
OXL_FAMILY(matrix, ops);
