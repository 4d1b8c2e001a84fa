/* The probe that calibration hangs on a value; see kernels/observe.h. */
#include "kernels/observe.h"

#include "ops/kit.h"
#include "ops/microsoft.h"

/* `axis` is that of the channels; with 0 the whole tensor is one channel. A tensor with fewer
 * elements than a histogram has bins gives the bits of those elements in its place. */
OXL_INFER(infer_observe) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  int *axis = c->attrs;
  *axis = -1;
  if (oxl_get_int(c, "axis")) OXL_TRY(oxl_get_axis(c, "axis", x->rank, axis));
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(OXL_SEEN_KINDS, *axis < 0 ? 1 : x->dims[*axis])));
  oxl_dim count = oxl_dim_span(c->symbols, x, 0, x->rank);
  return oxl_set_shape(c, 1, &OXL_SHAPE(oxl_dim_min(c->symbols, count, OXL_BINS)));
}

OXL_LOWER(lower_observe) {
  int axis = *(const int *)attrs, order[OXL_MAX_RANK];
  oxl_view x = oxl_input(l, 0);
  oxl_memory_order(&x, order);
  x = oxl_dense(l, oxl_permute(x, order));
  int64_t count = oxl_shape_count(&x.shape);
  oxl_observe_params p = {1, 1, count};
  for (int i = 0; i < x.shape.rank; i++)
    if (order[i] == axis)
      p = (oxl_observe_params){oxl_shape_span(&x.shape, 0, i), x.shape.dims[i],
                               oxl_shape_span(&x.shape, i + 1, x.shape.rank)};
  if (!count) p.outer = 0; /* Its other axes may be vast. */
  oxl_view operands[] = {oxl_allocate(l, OXL_F32, OXL_SHAPE(OXL_SEEN_KINDS, p.channels)),
                         oxl_allocate(l, OXL_I32, OXL_SHAPE(OXL_BINS)), x};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_observe, &p, sizeof p, operands, 3, 1});
  OXL_TRY(oxl_set_result(l, 0, operands[0]));
  if (count >= OXL_BINS) return oxl_set_result(l, 1, operands[1]);
  return oxl_set_result(l, 1, oxl_reinterpret(l, oxl_reshape(l, x, OXL_SHAPE(count)), OXL_I32));
}

static const oxl_signature observe = {
    .since = 1,
    .inputs = OXL_PARAMS({"x", &oxl_single_only}),
    .outputs = OXL_PARAMS({"channels", &oxl_single_only}, {"histogram", &oxl_int32_only}),
    .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("axis", 0))};

static const oxl_op ops[] = {
    {"Observe", OXL_OWN_DOMAIN, .attrs_size = sizeof(int), .infer = infer_observe,
     .lower = lower_observe, .signature = &observe},
};
OXL_FAMILY(observe, ops);
