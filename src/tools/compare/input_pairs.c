/* Which input of the candidate stands for which of the reference. */
#include "tools/compare/comparer.h"
#include "tools/inputs.h"

static bool is_fed(const oxl_comparer *c, const oxl_value *to) {
  return oxl_data_set_find(&c->result->inputs, to->name);
}

/* Both sides get the same numbers, or the first node would be blamed for the rounding. */
static oxl_status round_input(oxl_comparer *c, const oxl_named_datum *given,
                              const oxl_levels *levels, oxl_datum *as_levels) {
  const oxl_tensor *numbers = &given->datum.tensor;
  oxl_datum rounded;
  OXL_TRY(oxl_nearest_levels(levels, numbers, as_levels, c->err));
  OXL_TRY(oxl_numbers_for(levels, &as_levels->tensor, numbers->dtype, &rounded, c->err));
  double lowest = (double)levels->scale * (oxl_lowest_level(levels) - levels->zero);
  oxl_comparer_note(
      c, "the second model takes '%s' as %s, so both get it rounded to 256 levels from %g to %g",
      given->name, oxl_dtype_name(levels->dtype), lowest,
      lowest + UINT8_MAX * (double)levels->scale);
  return oxl_data_set_add(&c->rounded_inputs, given->name, &rounded, c->err);
}

static oxl_status convert_input(oxl_comparer *c, const oxl_value *from, const oxl_value *to,
                                const oxl_named_datum *given, oxl_datum *out) {
  const oxl_tensor *tensor = &given->datum.tensor;
  oxl_dtype dtype = to->declared ? to->declared->dtype : OXL_NO_DTYPE;
  bool is_real = oxl_dtype_is_float(tensor->dtype), wants_real = oxl_dtype_is_float(dtype);
  oxl_levels levels = {0};
  if (from != to && is_real != wants_real)
    levels = is_real ? oxl_levels_of(to, dtype) : oxl_levels_of(from, tensor->dtype);
  if (!levels.dtype)
    OXL_TRY(oxl_keep_as(out, &given->datum, is_real && wants_real ? dtype : OXL_NO_DTYPE, c->err));
  else
    OXL_TRY(is_real ? round_input(c, given, &levels, out)
                    : oxl_numbers_for(&levels, tensor, dtype, out, c->err));
  return from == to ? OXL_OK : oxl_fit_input(to, out, c->err);
}

static oxl_status add_unrounded_inputs(oxl_comparer *c) {
  const oxl_data_set *all = c->options->inputs;
  for (size_t i = 0; c->rounded_inputs.count && i < all->count; i++) {
    oxl_datum kept;
    if (oxl_data_set_find(&c->rounded_inputs, all->items[i].name)) continue;
    OXL_TRY(oxl_datum_keep(&kept, &all->items[i].datum, c->err));
    OXL_TRY(oxl_data_set_add(&c->rounded_inputs, all->items[i].name, &kept, c->err));
  }
  return OXL_OK;
}

static oxl_status pair_input(oxl_comparer *c, const oxl_value *from, const oxl_value *to) {
  const oxl_named_datum *given = oxl_data_set_find(c->options->inputs, from->name);
  if (!given) return OXL_OK;
  oxl_datum kept = {0};
  oxl_status status = convert_input(c, from, to, given, &kept);
  if (status != OXL_OK) {
    oxl_datum_release(&kept);
    return oxl_context(c->err, status, "the second model cannot take the first one's input '%s'",
                       from->name);
  }
  OXL_TRY(oxl_data_set_add(&c->result->inputs, to->name, &kept, c->err));
  return OXL_PUSH(&c->paired_inputs[0], from) && OXL_PUSH(&c->paired_inputs[1], to)
             ? OXL_OK
             : oxl_no_memory(c->err);
}

oxl_status oxl_outline_both(const oxl_comparer *c, oxl_outline outlines[2]) {
  for (int side = 0; side < 2; side++)
    OXL_TRY(oxl_outline_model(c->options->models[side], true, &outlines[side], c->err));
  return oxl_match_outlines(outlines, c->err);
}

/* By how they are used, and what that leaves open by position. */
static oxl_status pair_renamed_inputs(oxl_comparer *c, const oxl_model *first,
                                      const oxl_value_list *needed, const oxl_outline *second,
                                      bool *taken) {
  for (size_t i = 0; i < c->paired_inputs[0].count; i++)
    taken[c->paired_inputs[0].items[i]->id] = true;
  for (size_t i = 0; i < needed->count; i++) {
    const oxl_vertex *partner = second->of_value[needed->items[i]->id]->partner;
    if (!partner || is_fed(c, needed->items[i]) || taken[partner->value->id]) continue;
    OXL_TRY(pair_input(c, partner->value, needed->items[i]));
    taken[partner->value->id] = true;
  }
  for (size_t i = 0, next = 0; i < needed->count; i++) {
    const oxl_value *to = needed->items[i];
    for (; !is_fed(c, to) && next < first->graph->input_count; next++)
      if (!taken[first->graph->inputs[next]->id])
        OXL_TRY(pair_input(c, first->graph->inputs[next], to));
    if (!is_fed(c, to))
      return oxl_fail(c->err, OXL_BAD_INPUT,
                      "the second model has an input '%s', and the first has none to match it",
                      to->name);
  }
  return OXL_OK;
}

oxl_status oxl_pair_inputs(oxl_comparer *c) {
  const oxl_model *first = c->options->models[c->first_side], *second = c->options->models[1];
  for (size_t i = 0; i < second->graph->input_count; i++) {
    const oxl_value *to = second->graph->inputs[i];
    const oxl_value *from = first == second ? to : oxl_input_named(first, to->name);
    if (from) OXL_TRY(pair_input(c, from, to));
  }
  size_t by_name = c->paired_inputs[1].count;
  oxl_value_list needed = {0};
  oxl_outline outlines[2] = {0};
  oxl_status status = oxl_required_inputs(second, &needed, c->err);
  bool complete = true;
  for (size_t i = 0; first != second && i < needed.count; i++)
    complete &= is_fed(c, needed.items[i]);
  bool *taken = complete ? NULL : oxl_alloc(first->value_count, sizeof *taken);
  if (status == OXL_OK && !complete)
    status = taken ? oxl_outline_both(c, outlines) : oxl_no_memory(c->err);
  if (status == OXL_OK && taken)
    status = pair_renamed_inputs(c, first, &needed, &outlines[1], taken);
  oxl_free(taken);
  for (size_t i = by_name; i < c->paired_inputs[1].count; i++)
    oxl_comparer_note(c, "the input '%s' is taken to be '%s'", c->paired_inputs[1].items[i]->name,
                      c->paired_inputs[0].items[i]->name);
  for (int side = 0; side < 2; side++) oxl_outline_free(&outlines[side]);
  oxl_free((void *)needed.items);
  return status == OXL_OK ? add_unrounded_inputs(c) : status;
}

oxl_status oxl_carry_inputs(const oxl_model *from, const oxl_model *to, const oxl_data_set *inputs,
                            oxl_data_set *carried, oxl_error *err) {
  oxl_comparison result = {0};
  oxl_comparer c = {&(oxl_compare_options){{from, to}, .inputs = inputs}, &result, err};
  oxl_status status = oxl_pair_inputs(&c);
  *carried = result.inputs;
  result.inputs = (oxl_data_set){0};
  for (int side = 0; side < 2; side++) oxl_free((void *)c.paired_inputs[side].items);
  oxl_data_set_free(&c.rounded_inputs);
  oxl_comparison_free(&result);
  return status;
}
