/* Picking elements by index. */
#include "ops/indices.h"
#include "ops/kit.h"
#include "ops/shared_rules.h"

static oxl_status follow_gather(oxl_inference *c, int axis) {
  const oxl_fact *data = c->inputs[0], *indices = c->inputs[1];
  oxl_dim *to = NULL;
  if (data->elements && indices->elements) OXL_TRY(oxl_follow_output(c, 0, &to));
  if (!to) return OXL_OK;
  int64_t size = data->shape.dims[axis], picks = oxl_shape_count(&indices->shape);
  int64_t inner = oxl_shape_span(&data->shape, axis + 1, data->shape.rank);
  for (int64_t i = 0; i < oxl_shape_count(&c->outputs[0].shape); i++) {
    oxl_dim index = indices->elements[i / inner % picks];
    int64_t row = i / inner / picks * size + (index < 0 ? size : 0);
    to[i] = oxl_dim_is_number(index) ? data->elements[(row + index) * inner + i % inner]
                                     : oxl_element_unknown(c, data->dtype);
  }
  return OXL_OK;
}

OXL_INFER(infer_gather) {
  const oxl_axis_attrs *a = attrs;
  const oxl_shape *data = oxl_input_shape(c, 0), *indices = oxl_input_shape(c, 1);
  OXL_TRY(oxl_expect_indices(c, a->axis));
  oxl_shape shape = {0};
  oxl_append_dims(&shape, data, 0, a->axis);
  oxl_append_dims(&shape, indices, 0, indices->rank);
  oxl_append_dims(&shape, data, a->axis + 1, data->rank);
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  return follow_gather(c, a->axis);
}

OXL_LOWER(lower_gather) {
  const oxl_axis_attrs *a = attrs;
  return oxl_set_result(l, 0, oxl_gather(l, oxl_input(l, 0), a->axis, oxl_input(l, 1)));
}

OXL_INFER(infer_gather_elements) {
  const oxl_axis_attrs *a = attrs;
  OXL_TRY(oxl_expect_element_indices(c, a->axis));
  return oxl_set_shape(c, 0, oxl_input_shape(c, 1));
}

OXL_LOWER(lower_gather_elements) {
  const oxl_axis_attrs *a = attrs;
  return oxl_set_result(l, 0, oxl_gather_elements(l, oxl_input(l, 0), a->axis, oxl_input(l, 1)));
}

static const oxl_op ops[] = {
    {"Gather", .attrs_size = sizeof(oxl_axis_attrs), .parse = oxl_parse_axis, .infer = infer_gather,
     .lower = lower_gather,
     OXL_ABOUT(PICKING, "Picks whole rows or slices by index, such as a word's embedding.")},
    {"GatherElements", .attrs_size = sizeof(oxl_axis_attrs), .parse = oxl_parse_axis,
     .infer = infer_gather_elements, .lower = lower_gather_elements,
     OXL_ABOUT(PICKING, "Picks single numbers along an axis, with one index for each result.")},
};
OXL_FAMILY(gather, ops);
