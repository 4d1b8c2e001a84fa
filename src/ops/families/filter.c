/* Operators that keep some elements, so that the size of the result depends on the data. */
#include "kernels/order.h"
#include "kernels/selection.h"
#include "ops/kit.h"

/* How many of `total` things are kept, which is at least `fewest` if there are any. */
static oxl_dim kept_count(const oxl_inference *c, oxl_dim total, int64_t fewest) {
  if (oxl_dim_is_number(total) && total <= fewest) return total;
  if (!oxl_dim_is_number(total)) return oxl_dim_unknown(c->symbols);
  return oxl_dim_within(c->symbols, (oxl_bounds){fewest, total});
}

static oxl_dim element_count(const oxl_inference *c, const oxl_shape *shape) {
  return oxl_dim_span(c->symbols, shape, 0, shape->rank);
}

static oxl_view new_count(oxl_lowering *l) { return oxl_allocate(l, OXL_I64, (oxl_shape){0}); }

static bool is_complex(oxl_dtype dtype) { return oxl_dtype_part(dtype) != dtype; }

/* A complex tensor as a matrix of its parts, with `rows` rows. Other types are only reshaped. */
static oxl_view as_real_rows(oxl_lowering *l, oxl_view x, int64_t rows) {
  oxl_shape shape = OXL_SHAPE(rows, oxl_shape_count(&x.shape) / rows);
  x = oxl_dense(l, oxl_reshape(l, x, shape));
  return is_complex(x.dtype) ? oxl_reinterpret(l, x, oxl_dtype_part(x.dtype)) : x;
}

/* ---- NonZero ---- */

OXL_INFER(infer_non_zero) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  if (x->rank < 0) return oxl_set_rank(c, 0, 2);
  return oxl_set_shape(c, 0, &OXL_SHAPE(x->rank, kept_count(c, element_count(c, x), 0)));
}

static oxl_view is_non_zero(oxl_lowering *l, oxl_view x) {
  if (x.dtype == OXL_STRING) /* Only the empty one is a null pointer. */
    x = oxl_reinterpret(l, x, sizeof(void *) == 8 ? OXL_U64 : OXL_U32);
  if (!is_complex(x.dtype)) return oxl_cast(l, x, OXL_BOOL);
  oxl_view parts = oxl_cast(l, as_real_rows(l, x, oxl_shape_count(&x.shape)), OXL_BOOL);
  return oxl_binary(l, OXL_OR, oxl_select(parts, 1, 0), oxl_select(parts, 1, 1));
}

OXL_LOWER(lower_non_zero) {
  oxl_view x = oxl_input(l, 0);
  /* A scalar is searched as a vector, and its one coordinate is then left out. */
  oxl_non_zero_params p = {oxl_max(1, x.shape.rank), {1}, oxl_shape_count(&x.shape)};
  memcpy(p.dims, x.shape.dims, (size_t)x.shape.rank * sizeof *p.dims);
  oxl_view operands[] = {oxl_allocate(l, OXL_I64, OXL_SHAPE(p.rank, p.count)), new_count(l),
                         oxl_dense(l, is_non_zero(l, x))};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_non_zero, &p, sizeof p, operands, 3, 1});
  return oxl_set_bounded_result(l, 0, oxl_slice(operands[0], 0, 0, x.shape.rank, 1), 1,
                                operands[1]);
}

/* ---- Slices along an axis, or else single elements ---- */

typedef struct {
  int axis;
  oxl_shape shape; /* Of the input, flattened if the node names no axis. */
} slice_attrs;

static oxl_status parse_slices(oxl_inference *c, void *attrs) {
  slice_attrs *a = attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  if (!oxl_has_attr(c, "axis")) {
    a->shape = OXL_SHAPE(x->rank < 0 ? oxl_dim_unknown(c->symbols) : element_count(c, x));
    return OXL_OK;
  }
  a->shape = *x;
  return x->rank < 0 ? OXL_NOT_KNOWN : oxl_get_axis(c, "axis", x->rank, &a->axis);
}

OXL_INFER(infer_compress) {
  const slice_attrs *a = attrs;
  const oxl_fact *flags = c->inputs[1];
  OXL_TRY(oxl_expect_rank(c, 1, 1, 1));
  oxl_shape shape = a->shape;
  oxl_dim *length = &shape.dims[a->axis];
  if (oxl_input_shape(c, 1)->rank == 1)
    *length = oxl_dim_min(c->symbols, *length, flags->shape.dims[0]);
  if (flags->elements && oxl_dim_is_number(*length)) {
    oxl_dim count = 0;
    for (int64_t i = 0; i < *length; i++)
      count = oxl_dim_add(c->symbols, count, flags->elements[i]);
    *length = count;
  } else {
    *length = kept_count(c, *length, 0);
  }
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_compress) {
  const slice_attrs *a = attrs;
  oxl_view x = oxl_dense(l, oxl_input(l, 0)), flags = oxl_dense(l, oxl_input(l, 1));
  oxl_shape room = a->shape;
  int64_t inner = oxl_shape_span(&room, a->axis + 1, room.rank), length = room.dims[a->axis];
  oxl_compress_params p = {length, oxl_min(length, flags.shape.dims[0]),
                           inner * (int64_t)oxl_dtype_size(x.dtype)};
  p.blocks = oxl_split_work(l, oxl_shape_span(&room, 0, a->axis) * p.flag_count, inner + 4);
  if (p.block_bytes <= OXL_SMALL_BLOCK)
    p.blocks.per_task = oxl_round_up(p.blocks.per_task, oxl_max(1, p.flag_count));
  room.dims[a->axis] = p.flag_count;
  oxl_view operands[] = {oxl_allocate(l, x.dtype, room), new_count(l), x, flags};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_compress, &p, sizeof p, operands, 4,
                                 oxl_max(1, oxl_split_tasks(p.blocks))});
  return oxl_set_bounded_result(l, 0, operands[0], a->axis, operands[1]);
}

OXL_INFER(infer_unique) {
  const slice_attrs *a = attrs;
  oxl_shape shape = a->shape;
  oxl_dim total = shape.dims[a->axis], groups = shape.dims[a->axis] = kept_count(c, total, 1);
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  OXL_TRY(oxl_set_shape(c, 1, &OXL_SHAPE(groups)));
  OXL_TRY(oxl_set_shape(c, 2, &OXL_SHAPE(total)));
  return oxl_set_shape(c, 3, &OXL_SHAPE(groups));
}

OXL_LOWER(lower_unique) {
  enum { COUNT, FIRSTS, SIZES, GROUPS, WORK, ROWS, OPERANDS };
  const slice_attrs *a = attrs;
  int64_t total = a->shape.dims[a->axis];
  oxl_view x = oxl_reshape(l, oxl_input(l, 0), a->shape);
  oxl_view rows = as_real_rows(l, oxl_move_axis(x, a->axis, 0), total);
  oxl_view operands[OPERANDS] = {
      new_count(l), [WORK] = oxl_allocate(l, OXL_I64, OXL_SHAPE(total, 4))};
  operands[ROWS] = x.dtype == OXL_STRING ? rows : oxl_dense(l, oxl_promote(l, rows));
  for (int i = FIRSTS; i <= GROUPS; i++) operands[i] = oxl_allocate(l, OXL_I64, OXL_SHAPE(total));
  oxl_unique_params p = {operands[ROWS].dtype, oxl_get_int(oxl_inferred(l), "sorted"), total,
                         rows.shape.dims[1]};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_unique, &p, sizeof p, operands, OPERANDS, 1});
  OXL_TRY(oxl_set_bounded_result(l, 0, oxl_gather(l, x, a->axis, operands[FIRSTS]), a->axis,
                                 operands[COUNT]));
  OXL_TRY(oxl_set_bounded_result(l, 1, operands[FIRSTS], 0, operands[COUNT]));
  OXL_TRY(oxl_set_bounded_result(l, 3, operands[SIZES], 0, operands[COUNT]));
  return oxl_set_result(l, 2, operands[GROUPS]);
}

#define OF_SLICES .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(slice_attrs), .parse = parse_slices

static const oxl_op ops[] = {
    {"NonZero", .flags = OXL_OP_ANY_RANK, .infer = infer_non_zero, .lower = lower_non_zero,
     OXL_ABOUT(PICKING, "Lists the coordinates of all numbers that are not 0.")},
    {"Compress", OF_SLICES, .infer = infer_compress, .lower = lower_compress,
     OXL_ABOUT(PICKING, "Keeps the slices for which a condition is true.")},
    {"Unique", OF_SLICES, .infer = infer_unique, .lower = lower_unique,
     OXL_ABOUT(TOTALS, "Lists each different value once, with where and how often it occurs.")},
};
OXL_FAMILY(filter, ops);
