#include "emit/build.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/cpu.h"
#include "emit/explorer.h"
#include "engine/input_check.h"
#include "graph/scale.h"
#include "ops/signature.h"

/* Work counts the nodes that are bound in cases past the first few. Some take a microsecond. */
enum { MOST_WORK = 3000000, PATIENCE_WITH_BOUNDS = 8, LEAST_CAP = 16, HIGHEST_CAP = 65536 };

/* Where a node has the scale of one of its inputs or outputs, by the names in its signature. */
static int scale_input_for(const oxl_node *node, int input) {
  const oxl_signature *signature = oxl_signature_find(node);
  int found = -1;
  for (int i = 0; signature && i < node->input_count && i < signature->inputs.count; i++) {
    const char *name = signature->inputs.items[i].name;
    size_t size = strlen(name);
    if (size > 6 && !strcmp(name + size - 6, "_scale") && (input < 0 || i == input + 1)) found = i;
  }
  return found;
}

static bool keeps_scale(const oxl_node *node) {
  char word[80];
  snprintf(word, sizeof word, " %s ", node->op_type);
  return strstr(" Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Pad MaxPool ", word);
}

static oxl_real_scale find_scale(const oxl_model *model, const oxl_value *port, bool is_input) {
  for (const oxl_value *value = port; value;) {
    const oxl_use *use = value->uses;
    while (use && !use->node) use = use->next;
    const oxl_node *node = !is_input ? value->producer : use ? use->node : NULL;
    if (!node) break;
    int scale = scale_input_for(node, is_input ? (int)(use - node->inputs) : -1);
    if (scale >= 0) return oxl_scale_of(model, port, node, scale);
    if (!keeps_scale(node) || (is_input && use != node->inputs)) break;
    value = is_input ? oxl_node_output(node, 0) : oxl_node_input(node, 0);
  }
  return oxl_scale_of(model, port, NULL, 0);
}

static oxl_status describe_port(const oxl_model *model, const char *name, bool is_input,
                                oxl_arena *arena, onnxlab_tensor *port, oxl_error *err) {
  oxl_dtype dtype = (oxl_dtype)port->type;
  if (dtype == OXL_STRING || !dtype)
    return oxl_fail(err, OXL_UNSUPPORTED, "%s '%s' is %s, which a bundle cannot hold",
                    is_input ? "input" : "output", name,
                    dtype ? "text" : "a sequence, map or optional");
  port->name = oxl_arena_text(arena, name);
  port->type_name = oxl_dtype_name(dtype);
  port->element_size = (int)oxl_dtype_size(dtype);
  const oxl_value *value = oxl_graph_find_value(model->graph, name);
  if (value && oxl_dtype_is_integer(dtype)) {
    oxl_real_scale found = find_scale(model, value, is_input);
    if (found.scale < FLT_MAX && fabs(found.zero) <= INT32_MAX) {
      port->scale = (float)found.scale;
      port->zero_point = (int32_t)found.zero;
    }
  }
  return port->name ? OXL_OK : oxl_no_memory(err);
}

static oxl_status describe_inputs(const oxl_model *model, const oxl_build *build,
                                  oxl_bundle *bundle, oxl_error *err) {
  const oxl_program *program = build->program;
  bundle->input_count = program->inputs.count;
  bundle->output_count = program->outputs.count;
  bundle->inputs =
      OXL_NEW(&bundle->arena, onnxlab_tensor, bundle->input_count + bundle->output_count);
  if (!bundle->inputs) return oxl_no_memory(err);
  bundle->outputs = bundle->inputs + bundle->input_count;
  for (size_t i = 0; i < bundle->input_count; i++) {
    const oxl_tensor *given = &build->inputs[i]->tensor;
    onnxlab_tensor *port = &bundle->inputs[i];
    *port = (onnxlab_tensor){.type = (int)given->dtype,
                             .shape.rank = given->shape.rank,
                             .bytes = oxl_tensor_bytes(given)};
    memcpy(port->shape.dims, given->shape.dims, (size_t)given->shape.rank * sizeof(int64_t));
    OXL_TRY(describe_port(model, program->inputs.items[i]->name, true, &bundle->arena, port, err));
  }
  return OXL_OK;
}

static oxl_status explore(oxl_explorer *e, oxl_build *build) {
  const oxl_plan *plan = build->program->plan;
  oxl_assembly *a = e->assembly;
  oxl_argument *arguments = oxl_assembly_alloc(a, (size_t)plan->input_count, sizeof *arguments);
  e->used_bounds = oxl_assembly_alloc(a, e->options->bound_count, sizeof(bool));
  oxl_unit *unit;
  OXL_TRY(oxl_unit_create(e, plan, NULL, &unit));
  for (int i = 0; i < plan->input_count; i++) {
    oxl_tensor given = build->inputs[i]->tensor;
    if (oxl_is_made_up(e->options, build->inputs[i])) given.data = NULL;
    int64_t count = oxl_tensor_count(&given);
    bool is_list = oxl_dtype_is_integer(given.dtype) && count <= (int64_t)2 * OXL_MAX_RANK;
    arguments[i] = (oxl_argument){given,
                                  count == 1 ? OXL_ON_SETTINGS
                                  : is_list  ? OXL_ON_LISTS
                                             : OXL_ON_INPUTS,
                                  OXL_NO_SLOT};
  }
  const oxl_routine *routine;
  OXL_TRY(oxl_routine_for(unit, arguments, &routine));
  if (!routine->exit_count)
    return oxl_fail(
        e->err, OXL_BAD_SHAPE, "%s",
        *e->dead_end.message ? e->dead_end.message : "no run of it can end within the bounds");
  for (size_t i = 0; i < e->options->bound_count; i++)
    if (e->options->bounds[i].name && !e->used_bounds[i])
      return oxl_fail(
          e->err, OXL_BAD_USAGE,
          "there is a bound for '%s', but nothing of that name has a size that depends on data",
          e->options->bounds[i].name);
  build->plan =
      oxl_finish_assembly(a, &unit->floor, unit->entry, plan->input_count, plan->output_count);
  return oxl_explorer_status(e);
}

/* Where the cases are too many, the bounds that no option gives come down until they are not. */
static oxl_status assemble(const oxl_bundle_options *options, oxl_isa host, oxl_bundle *bundle,
                           oxl_build *build, oxl_error *err) {
  for (int64_t cap = INT64_MAX;;) {
    oxl_assembly_free(&build->assembly);
    build->assembly = (oxl_assembly){bundle->target->alignment, .region_count = OXL_FIRST_PORT};
    memset(bundle->outputs, 0, bundle->output_count * sizeof *bundle->outputs);
    bundle->notes.count = 0;
    oxl_explorer e = {
        &build->assembly,
        options,
        bundle,
        {host, 1},
        err,
        cap,
        .most_work = (int64_t)MOST_WORK * (options->bound_count ? PATIENCE_WITH_BOUNDS : 1)};
    oxl_status status = explore(&e, build);
    oxl_explorer_free(&e);
    if (!e.is_too_much || e.largest_open <= LEAST_CAP) return status;
    for (cap = HIGHEST_CAP; cap >= e.largest_open;) cap /= 4;
  }
}

oxl_status oxl_build_plan(const oxl_model *model, const oxl_bundle_options *options,
                          const oxl_target *target, oxl_bundle *bundle, oxl_build *build,
                          oxl_error *err) {
  const char **names = OXL_NEW(&bundle->arena, const char *, options->input_count);
  if (!names) return oxl_no_memory(err);
  for (size_t i = 0; i < options->input_count; i++) names[i] = options->inputs[i].name;
  oxl_compile_options how = {
      .threads = target->threads,
      .isa = oxl_isa_is_available(target->isa) ? oxl_isa_name(target->isa) : NULL,
      .unoptimized = options->unoptimized,
      .given_inputs = names,
      .given_input_count = options->input_count};
  oxl_isa host;
  OXL_TRY(oxl_choose_isa(how.isa, &host, err));
  OXL_TRY(oxl_compile_for(model, &how, target, &build->program, err));
  const oxl_program *program = build->program;
  OXL_TRY(oxl_check_compilable(program->plan, err));
  build->inputs = (const oxl_datum **)oxl_alloc(program->inputs.count, sizeof(oxl_datum *));
  if (!build->inputs) return oxl_no_memory(err);
  OXL_TRY(oxl_match_inputs(&program->inputs, &program->inputs_by_name, options->inputs,
                           options->input_count, build->inputs, err));
  OXL_TRY(describe_inputs(model, build, bundle, err));
  OXL_TRY(assemble(options, host, bundle, build, err));
  for (size_t i = 0; i < bundle->output_count; i++)
    OXL_TRY(describe_port(model, program->outputs.items[i]->name, false, &bundle->arena,
                          &bundle->outputs[i], err));
  return OXL_OK;
}

oxl_status oxl_ask_to_go_on(const oxl_bundle_options *options, oxl_error *err) {
  if (!options->should_stop || !options->should_stop(options->stop_context)) return OXL_OK;
  return oxl_fail(err, OXL_STOPPED, "compiling was stopped");
}

void oxl_build_free(oxl_build *build) {
  oxl_assembly_free(&build->assembly);
  oxl_free((void *)build->inputs);
  oxl_program_free(build->program);
}
