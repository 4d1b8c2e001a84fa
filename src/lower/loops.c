/* Turns elementwise work over strided views into the fewest and longest loops. */
#include <stddef.h>
#include <string.h>

#include "lower/lowering.h"

enum { TRANSPOSE_ROWS = 16, ALIGNED_ELEMENTS = 64, LEAST_BLOCK = 128, TINY_BLOCK = 32 };

oxl_nest oxl_nest_over(const oxl_lowering *l, oxl_view *views, int count, int64_t cost) {
  oxl_merge_axes(views, count);
  for (int i = 0; i < count; i++)
    while (views[i].shape.rank < 2) {
      int rank = views[i].shape.rank++;
      views[i].shape.dims[rank] = views[i].strides[rank] = 1;
      views[i] = oxl_move_axis(views[i], rank, 0);
    }
  const oxl_shape *shape = &views[0].shape;
  oxl_nest nest = {shape->rank, .elements = oxl_split_work(l, oxl_shape_count(shape), cost)};
  memcpy(nest.dims, shape->dims, sizeof nest.dims);
  int64_t cols = shape->dims[shape->rank - 1], *per_task = &nest.elements.per_task;
  *per_task = oxl_round_up(*per_task, cols && *per_task >= 4 * cols ? cols : ALIGNED_ELEMENTS);
  return nest;
}

static void make_rows(oxl_view *views, int count, oxl_nest *nest, int axis) {
  for (int i = 0; i < count; i++) views[i] = oxl_move_axis(views[i], axis, nest->rank - 2);
  memcpy(nest->dims, views[0].shape.dims, sizeof nest->dims);
}

/* When a leaf is adjacent along another axis than the result is, that axis becomes the rows, so
 * that each block is a small transpose. */
static void favour_transposes(oxl_view *views, int count, oxl_nest *nest) {
  int col = nest->rank - 1;
  for (int leaf = 1; leaf < count; leaf++)
    for (int axis = 0; axis < col && views[leaf].strides[col] > 1; axis++) {
      if (views[leaf].strides[axis] != 1 || nest->dims[axis] == 1) continue;
      if (nest->dims[axis] * nest->dims[col] < LEAST_BLOCK &&
          nest->dims[axis] < nest->dims[col - 1])
        continue;
      make_rows(views, count, nest, axis);
      int64_t band = oxl_min(TRANSPOSE_ROWS, nest->dims[col - 1]) * nest->dims[col];
      nest->elements.per_task = oxl_round_up(nest->elements.per_task, band);
      return;
    }
}

/* A block costs as much to start as a hundred elements, so tiny ones get a longer axis for rows. */
static void lengthen_rows(oxl_view *views, int count, oxl_nest *nest) {
  int col = nest->rank - 1, best = col - 1;
  for (int axis = col - 2; axis >= 0 && nest->dims[best] * nest->dims[col] < TINY_BLOCK; axis--)
    if (nest->dims[axis] > nest->dims[best]) best = axis;
  if (best != col - 1) make_rows(views, count, nest, best);
}

static int64_t formula_cost(const oxl_formula *formula) {
  int64_t cost = formula->leaf_count;
  for (int i = 0; i < formula->instruction_count; i++) {
    oxl_opcode opcode = formula->instructions[i].opcode;
    cost += oxl_opcode_needs_floats(opcode) || opcode == OXL_POW ? 6 : 1;
  }
  return formula->compute == OXL_F32 ? cost : 2 * cost;
}

void oxl_add_formula_step(oxl_lowering *l, const oxl_formula *formula, oxl_view *views,
                          const oxl_node_set *nodes) {
  if (l->status != OXL_OK || oxl_shape_count(&views[0].shape) == 0) return;
  int count = 1 + formula->leaf_count, order[OXL_MAX_RANK];
  oxl_memory_order(&views[0], order);
  if (!oxl_keeps_order(order, views[0].shape.rank))
    for (int i = 0; i < count; i++) views[i] = oxl_permute(views[i], order);
  oxl_elementwise_params params;
  memset(&params, 0, offsetof(oxl_elementwise_params, nest)); /* A bundle holds its padding too. */
  params.formula = *formula;
  params.nest = oxl_nest_over(l, views, count, formula_cost(formula));
  favour_transposes(views, count, &params.nest);
  lengthen_rows(views, count, &params.nest);
  size_t stride_bytes = (size_t)params.nest.rank * sizeof(int64_t);
  for (int i = 0; i < count; i++)
    memcpy((char *)params.strides + i * stride_bytes, views[i].strides, stride_bytes);
  bool copies = !formula->instruction_count && views[0].dtype == views[1].dtype;
  oxl_call call = {.kernel = copies ? &oxl_kernel_copy : &oxl_kernel_elementwise,
                   .params = &params,
                   .params_size = offsetof(oxl_elementwise_params, strides) + count * stride_bytes,
                   .operands = views,
                   .operand_count = count,
                   .tasks = oxl_split_tasks(params.nest.elements),
                   .scratch_bytes = copies ? 0 : oxl_formula_scratch(formula)};
  oxl_add_step(l, &call, copies ? 2 : 0, nodes);
}
