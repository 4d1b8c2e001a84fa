/* Nodes that the engine evaluates between its steps. Those with subgraphs can be compiled. */
#include "emit/explorer.h"
#include "ops/body.h"

enum { MOST_LISTED = 12 };

static bool is_op(const oxl_plan_node *node, const char *name) {
  return !node->op->domain && !strcmp(node->op->name, name);
}

static bool is_control(const oxl_plan_node *node) {
  return is_op(node, "If") || is_op(node, "Loop") || is_op(node, "Scan");
}

static void list_unfit(const oxl_plan *plan, oxl_text *list, size_t *count) {
  for (int i = 0; i < plan->node_count; i++) {
    const oxl_plan_node *node = &plan->nodes[i];
    if (!node->op->lower && node->op->evaluate && !is_control(node) && ++*count <= MOST_LISTED)
      oxl_text_printf(list, "\n%.120s", oxl_node_label(node->node).text);
  }
  for (int i = 0; i < plan->subplan_count; i++) list_unfit(plan->subplans[i].plan, list, count);
}

oxl_status oxl_check_compilable(const oxl_plan *plan, oxl_error *err) {
  oxl_text list = {0};
  size_t count = 0;
  list_unfit(plan, &list, &count);
  if (count > MOST_LISTED) oxl_text_printf(&list, "\nand %zu more", count - MOST_LISTED);
  if (count)
    oxl_error_set(err,
                  "a bundle has no heap, which text, sequences, maps, optionals and files need. "
                  "'onnxlab extract' can cut the model short of %s:%s",
                  count == 1 ? "this node" : "these nodes", oxl_text_string(&list));
  oxl_text_free(&list);
  return count ? OXL_UNSUPPORTED : OXL_OK;
}

oxl_argument *oxl_new_arguments(oxl_unit *u, const oxl_unit *inner) {
  const int *slots = oxl_last_segment(u)->node->inputs + inner->subplan->first_capture;
  int own = inner->subplan->own_input_count, count = inner->plan->input_count;
  oxl_argument *arguments =
      oxl_assembly_alloc(u->explorer->assembly, (size_t)count, sizeof *arguments);
  for (int i = own; arguments && i < count; i++)
    arguments[i] =
        (oxl_argument){oxl_outline_of_slot(u, slots[i - own]), OXL_ON_SHAPES, slots[i - own]};
  return arguments;
}

void oxl_point_at_captures(oxl_unit *u, const oxl_unit *inner) {
  const oxl_export *next = oxl_last_segment(u)->exports + inner->subplan->first_capture;
  for (int i = inner->subplan->own_input_count; i < inner->plan->input_count; i++)
    OXL_WRITE(u->explorer->assembly, OXL_DO_POINT, inner->first_input + i,
              oxl_place_of_export(u, next++));
}

static oxl_status make_site(oxl_unit *u, const oxl_plan_node *node, oxl_site **made) {
  oxl_assembly *a = u->explorer->assembly;
  int index = oxl_node_index(u, node);
  oxl_site *site = *made = oxl_assembly_alloc(a, 1, sizeof *site);
  if (!site) return oxl_no_memory(u->explorer->err);
  site->results = oxl_assembly_alloc(a, (size_t)node->node->output_count, sizeof *site->results);
  site->heads = oxl_new_family(a);
  site->tails = oxl_new_family(a);
  for (int i = 0; site->results && i < node->node->output_count; i++) {
    oxl_room *room = oxl_new_room(a, &u->floor, index);
    site->results[i] = (struct oxl_result){room->region, room};
  }
  for (int i = 0; i < node->subplan_count; i++) {
    const oxl_subplan *subplan = &u->plan->subplans[node->first_subplan + i];
    /* An If has its else branch first. */
    oxl_unit **inner =
        &site->units[node->subplan_count > 1 &&
                     subplan->graph == oxl_subgraph_named(node->node, "then_branch")];
    OXL_TRY(oxl_unit_create(u->explorer, subplan->plan, u, inner));
    (*inner)->subplan = subplan;
  }
  oxl_room *floors = oxl_new_room(a, &u->floor, index);
  for (int i = 0; i < node->subplan_count; i++) floors->floors[i] = &site->units[i]->floor;
  return oxl_explorer_status(u->explorer);
}

static oxl_status write_branch(oxl_unit *u, oxl_site *site, oxl_unit *branch,
                               const oxl_block_family *next, oxl_tensor_lists *results) {
  oxl_assembly *a = u->explorer->assembly;
  int count = branch->plan->output_count;
  const oxl_argument *arguments = oxl_new_arguments(u, branch);
  const oxl_routine *routine;
  OXL_TRY(oxl_explorer_status(u->explorer));
  OXL_TRY(oxl_routine_for(branch, arguments, &routine));
  oxl_point_at_captures(u, branch);
  for (int i = 0; i < count; i++)
    OXL_WRITE(a, OXL_DO_POINT, branch->first_output + i, OXL_PLACE(site->results[i].region, 0));
  OXL_WRITE(a, OXL_DO_CALL, branch->entry->id, routine->block);
  OXL_WRITE(a, OXL_DO_JUMP, site->tails->id, site->tails->count);
  oxl_end_block(a, site->heads);
  for (int64_t k = 0; k < routine->exit_count; k++) {
    for (int i = 0; i < count; i++)
      oxl_need_room(site->results[i].room, oxl_tensor_bytes(&routine->exits[k][i]));
    int64_t number = oxl_number_tensors(a, results, routine->exits[k], (size_t)count);
    OXL_WRITE(a, OXL_DO_JUMP, next->id, next->count + number);
    oxl_end_block(a, site->tails);
  }
  return OXL_OK;
}

static oxl_status write_if(oxl_unit *u, oxl_site *site, oxl_cases *cases) {
  oxl_assembly *a = u->explorer->assembly;
  const oxl_export *condition = oxl_last_segment(u)->exports;
  oxl_tensor value;
  OXL_TRY(oxl_foresee_slot(u, condition->slot, OXL_ON_SHAPES, &value));
  int taken = oxl_truth_of(&value);
  int64_t first = site->heads->count;
  oxl_tensor_lists results = {0};
  oxl_status status = OXL_OK;
  for (int i = 0; status == OXL_OK && i < 2; i++)
    if (taken != !i) status = write_branch(u, site, site->units[i], cases->family, &results);
  cases->count = (int64_t)results.lists.count;
  cases->results = oxl_keep_tensor_lists(a, &results);
  if (taken < 0) OXL_WRITE(a, OXL_DO_PICK, oxl_place_of_export(u, condition), 0, 0, 2, 0);
  OXL_WRITE(a, OXL_DO_JUMP, site->heads->id, first);
  return status;
}

oxl_status oxl_write_control(oxl_unit *u, oxl_cases *cases) {
  const oxl_plan_node *node = oxl_last_segment(u)->node;
  if (!is_control(node) || node->subplan_count != 1 + is_op(node, "If"))
    return oxl_fail(u->explorer->err, OXL_UNSUPPORTED,
                    "it works on text, which a bundle cannot hold");
  oxl_site **site = &u->sites[oxl_node_index(u, node)];
  if (!*site) OXL_TRY(make_site(u, node, site));
  return is_op(node, "If") ? write_if(u, *site, cases)
                           : oxl_write_loop(u, *site, is_op(node, "Scan"), cases);
}
