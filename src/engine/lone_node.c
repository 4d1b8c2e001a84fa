#include "engine/lone_node.h"

struct oxl_lone_node {
  const oxl_node *node;
  size_t given_count;
  oxl_arena arena;
  oxl_constants *constants;
  oxl_runner *runner;
};

static oxl_status plan_alone(oxl_lone_node *lone, oxl_machine *machine,
                             const oxl_value *const *given, oxl_error *err) {
  const oxl_node *node = lone->node;
  const oxl_value **made = OXL_NEW(&lone->arena, const oxl_value *, (size_t)node->output_count);
  if (!made || !lone->constants) return oxl_no_memory(err);
  oxl_plan_source source = {node, node, given, made, lone->given_count};
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) made[source.output_count++] = node->outputs[i];
  oxl_plan_options options = {machine->target, false, lone->constants, &lone->arena,
                              .leaves_subgraphs = true};
  const oxl_plan *plan;
  OXL_TRY(oxl_plan_create(&source, &options, &plan, err));
  return oxl_runner_create(plan, machine, &lone->runner, err);
}

oxl_status oxl_lone_node_create(oxl_machine *machine, const oxl_node *node,
                                const oxl_value *const *given, size_t given_count,
                                oxl_lone_node **lone, oxl_error *err) {
  oxl_lone_node *made = oxl_alloc(1, sizeof *made);
  if (!made) return oxl_no_memory(err);
  *made = (oxl_lone_node){node, given_count, .constants = oxl_constants_create()};
  oxl_status status = plan_alone(made, machine, given, err);
  if (status == OXL_OK)
    *lone = made;
  else
    oxl_lone_node_free(made);
  return status;
}

void oxl_lone_node_free(oxl_lone_node *lone) {
  if (!lone) return;
  oxl_runner_free(lone->runner);
  oxl_constants_free(lone->constants);
  oxl_arena_free(&lone->arena);
  oxl_free(lone);
}

oxl_status oxl_lone_node_run(oxl_lone_node *lone, const oxl_datum *given, oxl_datum *outputs,
                             const oxl_graph_delegate *delegate, oxl_error *err) {
  oxl_runner_delegate(lone->runner, delegate);
  for (size_t i = 0; i < lone->given_count; i++)
    OXL_TRY(oxl_runner_set_input(lone->runner, (int)i, &given[i], err));
  OXL_TRY(oxl_runner_run(lone->runner, err));
  for (int i = 0, next = 0; i < lone->node->output_count; i++)
    if (lone->node->outputs[i])
      OXL_TRY(oxl_datum_keep(&outputs[i], oxl_runner_output(lone->runner, next++), err));
  return OXL_OK;
}
