#include "ops/body.h"

#include <inttypes.h>

#include "ops/inference.h"

const oxl_graph *oxl_subgraph_named(const oxl_node *node, const char *name) {
  return oxl_attr_find(node, name, OXL_ATTR_GRAPH)->graphs[0];
}

static int given_input_count(const oxl_graph *graph) {
  int count = 0;
  for (size_t i = 0; i < graph->input_count; i++) count += !graph->inputs[i]->initializer;
  return count;
}

oxl_status oxl_expect_subgraph(const oxl_inference *c, const char *name, int inputs, int outputs) {
  if (!oxl_attr_find(c->node, name, OXL_ATTR_GRAPH)->count)
    return oxl_fail(c->err, OXL_BAD_MODEL, "attribute '%s' holds no graph", name);
  const oxl_graph *graph = oxl_subgraph_named(c->node, name);
  int takes = given_input_count(graph);
  if (takes != inputs)
    return oxl_fail(c->err, OXL_BAD_MODEL, "its %s takes %d input%s, but must take %d", name, takes,
                    oxl_plural(takes), inputs);
  if (graph->output_count != (size_t)outputs)
    return oxl_fail(c->err, OXL_BAD_MODEL, "its %s gives %zu output%s, but must give %d", name,
                    graph->output_count, oxl_plural(graph->output_count), outputs);
  return OXL_OK;
}

oxl_status oxl_expect_carried(const oxl_inference *c, int first, int count) {
  for (int i = first; i < c->node->input_count; i++)
    if (!c->inputs[i]) return oxl_fail(c->err, OXL_BAD_MODEL, "input %d is missing", i + 1);
  int outputs = c->node->output_count;
  if (outputs >= count) return OXL_OK;
  return oxl_fail(c->err, OXL_BAD_MODEL, "it carries %d values, but has only %d output%s", count,
                  outputs, oxl_plural(outputs));
}

oxl_status oxl_infer_stacked(oxl_inference *c, int index, const oxl_fact *item, oxl_dim inherited,
                             int64_t axis, oxl_dim size) {
  c->outputs[index] = (oxl_fact){OXL_TENSOR, item->dtype, {OXL_UNKNOWN_RANK}};
  if (item->kind != OXL_TENSOR || item->shape.rank < 0) return OXL_OK;
  int at;
  OXL_TRY(oxl_resolve_axis(c, axis, item->shape.rank + 1, &at));
  oxl_shape shape = item->shape;
  oxl_renew_unknowns(c->symbols, &shape, inherited);
  shape = oxl_shape_with(&shape, at, size);
  return oxl_set_shape(c, index, &shape);
}

oxl_status oxl_with_body(oxl_evaluation *e, oxl_status (*iterate)(oxl_body *body)) {
  const oxl_graph *graph = oxl_subgraph_named(e->node, "body");
  int inputs = given_input_count(graph), count = inputs + (int)graph->output_count;
  oxl_datum *data = OXL_NEW(e->scratch, oxl_datum, (size_t)count);
  if (!data) return oxl_no_memory(e->err);
  oxl_status status = iterate(&(oxl_body){e, graph, data, data + inputs, inputs, count - inputs});
  for (int i = 0; i < count; i++) oxl_datum_release(&data[i]);
  return status;
}

oxl_status oxl_run_body(oxl_body *body, int64_t iteration) {
  for (int i = 0; i < body->output_count; i++)
    if (body->outputs[i].kind) oxl_datum_release(&body->outputs[i]);
  oxl_status status = body->e->run_graph(body->e, body->graph, body->inputs, body->outputs);
  if (status == OXL_OK) return OXL_OK;
  return oxl_context(body->e->err, status, "iteration %" PRId64, iteration);
}

void oxl_carry_over(oxl_body *body, oxl_carried carried) {
  for (int i = 0; i < carried.count; i++) {
    oxl_datum *input = &body->inputs[carried.first_input + i];
    oxl_datum_release(input);
    *input = body->outputs[carried.first_output + i];
    body->outputs[carried.first_output + i] = (oxl_datum){0};
  }
}

static oxl_status foresee(oxl_body *body, int first, oxl_fact *inputs, oxl_fact *outputs) {
  const oxl_evaluation *e = body->e;
  for (int i = 0; i < body->input_count; i++) inputs[i] = oxl_fact_of_datum(&body->inputs[i]);
  OXL_TRY(oxl_foresee_subgraph(body->graph, inputs, e->captures(e, body->graph), outputs, e->err));
  for (int i = first; i < body->output_count; i++) {
    if (outputs[i].kind != OXL_TENSOR || !outputs[i].dtype)
      return oxl_fail(
          e->err, OXL_BAD_MODEL,
          "it runs no iteration, and the type of its body's output '%s' is not declared",
          body->graph->outputs[i].value->name);
    if (outputs[i].shape.rank < 0) outputs[i].shape.rank = 0;
    oxl_datum_release(&body->outputs[i]);
    body->outputs[i] = oxl_datum_of((oxl_tensor){outputs[i].dtype, outputs[i].shape});
  }
  return OXL_OK;
}

oxl_status oxl_foresee_body(oxl_body *body, int first) {
  if (first == body->output_count) return OXL_OK;
  oxl_fact *facts = oxl_alloc((size_t)(body->input_count + body->output_count), sizeof *facts);
  if (!facts) return oxl_no_memory(body->e->err);
  oxl_status status = foresee(body, first, facts, facts + body->input_count);
  oxl_free(facts);
  return status;
}

oxl_status oxl_stack_output(const oxl_body *body, int output, int target, int64_t axis,
                            int64_t size, int64_t at) {
  oxl_error *err = body->e->err;
  oxl_datum *stack = &body->e->outputs[target];
  const oxl_tensor *item = &body->outputs[output].tensor;
  const char *name = body->graph->outputs[output].value->name;
  int rank = item->shape.rank + 1;
  if (body->outputs[output].kind != OXL_TENSOR)
    return oxl_fail(err, OXL_BAD_MODEL, "its body's output '%s' must be a tensor", name);
  if (axis < -rank || axis >= rank || rank > OXL_MAX_RANK)
    return oxl_fail(err, OXL_BAD_SHAPE, "'%s' has shape %s, and cannot be stacked on axis %" PRId64,
                    name, oxl_shape_label(&item->shape).text, axis);
  if (axis < 0) axis += rank;
  if (stack->kind && stack->tensor.shape.rank == rank) size = stack->tensor.shape.dims[axis];
  oxl_shape shape = oxl_shape_with(&item->shape, (int)axis, size);
  if (!stack->kind) OXL_TRY(oxl_create_output(body->e, target, item->dtype, &shape));
  if (stack->tensor.dtype == item->dtype && oxl_shape_equal(&stack->tensor.shape, &shape))
    return item->data ? oxl_put_piece(&stack->tensor, (int)axis, at, item, err) : OXL_OK;
  shape = oxl_shape_without(&stack->tensor.shape, (int)axis);
  return oxl_fail(err, OXL_BAD_SHAPE,
                  "its body's output '%s' was %s%s and is now %s%s, but must stay the same", name,
                  oxl_dtype_name(stack->tensor.dtype), oxl_shape_label(&shape).text,
                  oxl_dtype_name(item->dtype), oxl_shape_label(&item->shape).text);
}
