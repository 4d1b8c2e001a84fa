/* Matrix products. */
#include "ops/kit.h"
#include "ops/shared_rules.h"

static oxl_status check_inner_sizes(const oxl_inference *c, int b_index, oxl_dim columns,
                                    oxl_dim rows) {
  if (!oxl_dims_conflict(columns, rows)) return OXL_OK;
  return oxl_reject(c, "A has %" PRId64 " columns but B has %" PRId64 " rows (shapes %s and %s)",
                    columns, rows, OXL_SHAPE_TEXT(c, oxl_input_shape(c, 0)),
                    OXL_SHAPE_TEXT(c, oxl_input_shape(c, b_index)));
}

static oxl_shape batch_axes(oxl_shape shape) {
  shape.rank = (int)oxl_max(shape.rank - 2, 0);
  return shape;
}

oxl_status oxl_infer_matmul(oxl_inference *c, int b_index) {
  const oxl_shape *a = oxl_input_shape(c, 0), *b = oxl_input_shape(c, b_index);
  OXL_TRY(oxl_expect_rank(c, 0, 1, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_rank(c, b_index, 1, OXL_MAX_RANK));
  oxl_shape shape = batch_axes(*a), other = batch_axes(*b);
  OXL_TRY(check_inner_sizes(c, b_index, a->dims[a->rank - 1], b->dims[other.rank]));
  oxl_status status = oxl_broadcast_shapes(c, &shape, &other);
  if (status != OXL_OK) return oxl_context(c->err, status, "the batch axes of A and B");
  if (a->rank > 1) oxl_append_dim(&shape, a->dims[a->rank - 2]);
  if (b->rank > 1) oxl_append_dim(&shape, b->dims[b->rank - 1]);
  return oxl_set_shape(c, 0, &shape);
}

OXL_INFER(infer_matmul) { return oxl_infer_matmul(c, 1); }

oxl_view oxl_lower_matmul(oxl_lowering *l, oxl_view a, oxl_view b) {
  if (a.shape.rank == 1) a = oxl_insert_axis(l, a, 0);
  if (b.shape.rank == 1) b = oxl_insert_axis(l, b, 1);
  return oxl_matmul(l, a, b);
}

OXL_LOWER(lower_matmul) {
  return oxl_set_reshaped(l, 0, oxl_lower_matmul(l, oxl_input(l, 0), oxl_input(l, 1)));
}

oxl_status oxl_infer_gemm(oxl_inference *c, int b_index, int c_index) {
  oxl_dim rows[2], columns[2];
  for (int i = 0; i < 2; i++) {
    const oxl_shape *x = oxl_input_shape(c, i * b_index);
    bool transposed = oxl_get_int(c, i ? "transB" : "transA");
    OXL_TRY(oxl_expect_rank(c, i * b_index, 2, 2));
    rows[i] = x->rank < 0 ? oxl_dim_unknown(c->symbols) : x->dims[transposed];
    columns[i] = x->rank < 0 ? oxl_dim_unknown(c->symbols) : x->dims[!transposed];
  }
  oxl_shape shape = OXL_SHAPE(rows[0], columns[1]);
  OXL_TRY(check_inner_sizes(c, b_index, columns[0], rows[1]));
  OXL_TRY(oxl_expect_broadcast_to(c, c_index, &shape));
  return oxl_set_shape(c, 0, &shape);
}

OXL_INFER(infer_gemm) { return oxl_infer_gemm(c, 1, 2); }

oxl_view oxl_lower_gemm(oxl_lowering *l) {
  const oxl_inference *node = oxl_inferred(l);
  float alpha = oxl_get_float(node, "alpha"), beta = oxl_get_float(node, "beta");
  oxl_view a = oxl_input(l, 0), b = oxl_input(l, 1), c = oxl_input(l, 2);
  oxl_view y = oxl_matmul(l, oxl_get_int(node, "transA") ? oxl_move_axis(a, 0, 1) : a,
                          oxl_get_int(node, "transB") ? oxl_move_axis(b, 0, 1) : b);
  if (!oxl_dtype_is_float(y.dtype) && (alpha != 1 || beta != 1)) y = oxl_cast(l, y, OXL_F64);
  y = oxl_times(l, y, alpha);
  if (!oxl_is_present(&c) || beta == 0) return y;
  return oxl_add(l, y, oxl_times(l, oxl_cast(l, c, y.dtype), beta));
}

OXL_LOWER(lower_gemm) { return oxl_set_result(l, 0, oxl_lower_gemm(l)); }

static const oxl_op ops[] = {
    {"MatMul", .infer = infer_matmul, .lower = lower_matmul,
     OXL_ABOUT(MATRICES,
               "Multiplies two matrices, or two stacks of them: each row with each column.")},
    {"Gemm", .flags = OXL_OP_ANY_RANK, .infer = infer_gemm, .lower = lower_gemm,
     OXL_ABOUT(MATRICES,
               "Multiplies two matrices and adds a third. This is what a dense layer does.")},
};
OXL_FAMILY(product, ops);
