/* Operators that call subgraphs. The variables that a subgraph assigns become further results. */
#include "tools/tflite/translation.h"

/* What each variable holds at some point; NULL for what it started as. */
typedef struct {
  tfl_tensor **contents;
  size_t count;
} snapshot;

static snapshot take_snapshot(tfl_context *c) {
  snapshot s = {tfl_alloc(c, c->resources.count + 1, sizeof(tfl_tensor *))};
  for (; s.contents && s.count < c->resources.count; s.count++)
    s.contents[s.count] = c->resources.items[s.count]->now;
  return s;
}

static tfl_tensor *contents_in(snapshot s, size_t index) {
  return index < s.count ? s.contents[index] : NULL;
}

static void go_back_to(tfl_context *c, snapshot s) {
  for (size_t i = 0; i < c->resources.count; i++) c->resources.items[i]->now = contents_in(s, i);
}

static tfl_value truth_of(tfl_context *c, tfl_tensor *t) {
  return oxl_build_cast(c->b, tfl_one(c, tfl_stored(c, t, TFL_PLAIN)), OXL_BOOL);
}

static void add_result(tfl_context *c, tfl_tensor *t) {
  oxl_build_output(c->b, tfl_stored(c, t, TFL_PLAIN), *t->name ? tfl_short_name(c, t) : "result");
}

/* What it assigns is what the variables start as. */
static void call_once(tfl_context *c) {
  bool was_starting = c->is_starting;
  snapshot before = take_snapshot(c);
  c->is_starting = true;
  tfl_inline(c, tfl_int_option(c, 0, 0), NULL, 0, 0);
  c->is_starting = was_starting;
  for (size_t i = 0; i < c->resources.count; i++) {
    tfl_resource *variable = c->resources.items[i];
    if (variable->now != contents_in(before, i)) variable->start = variable->now;
  }
  go_back_to(c, before);
}

/* It has a subgraph that spells it out. */
static void composite(tfl_context *c) {
  tfl_tensor **inputs = tfl_all_inputs(c);
  tfl_tensor **results =
      tfl_inline(c, tfl_int_option(c, 1, 0), inputs, c->call.inputs.count, c->call.outputs.count);
  for (size_t i = 0; results && i < c->call.outputs.count; i++)
    tfl_adopt(c, tfl_out(c, i), results[i]);
}

/* ---- IF ---- */

typedef struct {
  oxl_graph *graph;
  tfl_tensor **results;
  snapshot variables;
} branch;

static void choose_branch(tfl_context *c) {
  static const char *const names[] = {"then_branch", "else_branch"};
  tfl_value condition = truth_of(c, tfl_in(c, 0));
  tfl_tensor **inputs = tfl_all_inputs(c);
  size_t count = c->call.outputs.count;
  snapshot before = take_snapshot(c);
  oxl_node *node = oxl_build_open(c->b, "If", OXL_NO_ATTRS);
  branch branches[2];
  for (int i = 0; i < 2; i++) {
    if (!inputs || !tfl_ok(c)) return;
    oxl_build_enter(c->b, node, names[i]);
    branches[i] = (branch){c->b->graph, tfl_inline(c, tfl_int_option(c, i, 0), inputs + 1,
                                                   c->call.inputs.count - 1, count)};
    branches[i].variables = take_snapshot(c);
    oxl_build_leave(c->b);
    go_back_to(c, before);
  }
  size_t *changed = tfl_alloc(c, c->resources.count + 1, sizeof *changed), changed_count = 0;
  tfl_value *made = tfl_alloc(c, count + c->resources.count + 1, sizeof(tfl_value));
  if (!changed || !made) return;
  for (size_t k = 0; k < c->resources.count; k++)
    if (contents_in(branches[0].variables, k) != contents_in(branches[1].variables, k))
      changed[changed_count++] = k;
  for (int i = 0; i < 2; i++) {
    c->b->graph = branches[i].graph;
    go_back_to(c, branches[i].variables);
    for (size_t k = 0; k < count; k++) add_result(c, branches[i].results[k]);
    for (size_t k = 0; k < changed_count; k++)
      add_result(c, tfl_read_variable(c, c->resources.items[changed[k]]));
    oxl_build_leave(c->b);
  }
  if (!count && !changed_count) {
    oxl_build_abandon(c->b, node);
    return;
  }
  oxl_build_close(c->b, node, OXL_VALUES(condition), made, (int)(count + changed_count));
  for (size_t k = 0; k < count; k++) tfl_fill(c, tfl_out(c, k), made[k], TFL_PLAIN);
  for (size_t k = 0; k < changed_count; k++) {
    tfl_resource *variable = c->resources.items[changed[k]];
    variable->now = tfl_holding(c, tfl_read_variable(c, variable), made[count + k], TFL_PLAIN);
  }
}

/* ---- WHILE ---- */

/* An operand or a variable. The body is first translated as if it changed no variable and no size,
 * and again for as long as it turns out to change more. */
typedef struct {
  tfl_tensor *first, *inside;
  tfl_resource *variable;
  bool is_carried;
  oxl_shape shape;
} passenger;

typedef struct {
  OXL_ARRAY(passenger) passengers; /* The operands come first. */
  size_t operand_count;
  snapshot before;
  tfl_tensor **operands;
} loop;

static tfl_value goes_on(tfl_context *c, const loop *l, tfl_tensor *const *operands) {
  tfl_tensor **result = tfl_inline(c, tfl_int_option(c, 0, 0), operands, l->operand_count, 1);
  return result ? truth_of(c, *result) : NULL;
}

/* Whether what the body made of it was foreseen. If not, it is next time. */
static bool is_foreseen(tfl_context *c, passenger *p, tfl_tensor *next) {
  if (!p->is_carried) {
    if (next == p->inside || (next->resource && next->resource == p->inside->resource)) return true;
    p->is_carried = true;
    p->shape = tfl_shape(c, p->first);
    is_foreseen(c, p, next);
    return false;
  }
  oxl_shape shape = tfl_shape(c, next);
  if (shape.rank != p->shape.rank)
    return tfl_unsupported(c, "its body changes the number of axes of '%s'",
                           tfl_short_name(c, p->first));
  bool foreseen = true;
  for (int i = 0; i < shape.rank; i++) {
    if (p->shape.dims[i] < 0 || p->shape.dims[i] == shape.dims[i]) continue;
    p->shape.dims[i] = -1;
    foreseen = false;
  }
  return foreseen;
}

static void enter_body(tfl_context *c, loop *l, oxl_node *node) {
  oxl_build_enter(c->b, node, "body");
  oxl_build_input(c->b, "iteration", &(oxl_type){OXL_TENSOR, OXL_I64});
  oxl_build_input(c->b, "goes_on", &(oxl_type){OXL_TENSOR, OXL_BOOL});
  for (size_t i = 0; i < l->passengers.count; i++) {
    passenger *p = &l->passengers.items[i];
    p->inside = p->first;
    if (p->is_carried) {
      oxl_type type = oxl_build_type(c->b, oxl_dtype_part(p->first->dtype), &p->shape);
      p->inside = tfl_holding(
          c, p->first,
          oxl_build_input(c->b, oxl_build_text(c->b, "%s_carried", tfl_short_name(c, p->first)),
                          &type),
          TFL_PLAIN);
    }
    *(p->variable ? &p->variable->now : &l->operands[i]) = p->inside;
  }
}

/* Takes aboard the variables that the body has assigned and that had a value before. */
static bool take_variables(tfl_context *c, loop *l, snapshot at_entry) {
  size_t known = l->passengers.count;
  snapshot after = take_snapshot(c);
  for (size_t i = l->operand_count; i < known; i++)
    for (size_t k = 0; k < after.count; k++)
      if (c->resources.items[k] == l->passengers.items[i].variable)
        after.contents[k] = contents_in(at_entry, k);
  for (size_t k = 0; k < after.count; k++) {
    tfl_resource *variable = c->resources.items[k];
    tfl_tensor *first = contents_in(l->before, k) ? contents_in(l->before, k) : variable->start;
    if (first && after.contents[k] != contents_in(at_entry, k))
      oxl_patch_has_memory(&c->b->patch,
                           OXL_PUSH(&l->passengers, (passenger){first, first, variable}));
  }
  return l->passengers.count > known;
}

/* False if it has to be tried again. */
static bool try_body(tfl_context *c, loop *l, oxl_node *node) {
  enter_body(c, l, node);
  snapshot at_entry = take_snapshot(c);
  tfl_tensor **results =
      tfl_inline(c, tfl_int_option(c, 1, 0), l->operands, l->operand_count, l->operand_count);
  if (!results) return false;
  oxl_build_output(c->b, goes_on(c, l, results), "goes_on_next");
  bool foreseen = !take_variables(c, l, at_entry);
  for (size_t i = 0; tfl_ok(c) && i < l->passengers.count; i++) {
    passenger *p = &l->passengers.items[i];
    tfl_tensor *next = p->variable ? p->variable->now : results[i];
    foreseen &= is_foreseen(c, p, next);
    if (p->is_carried) add_result(c, next);
  }
  oxl_build_leave(c->b);
  go_back_to(c, l->before);
  return foreseen;
}

static void finish_loop(tfl_context *c, const loop *l, oxl_node *node, tfl_value condition) {
  tfl_value *values = tfl_alloc(c, 2 * l->passengers.count + 2, sizeof(tfl_value));
  if (!values) return;
  tfl_value *made = values + l->passengers.count + 2;
  int count = 0;
  values[1] = condition;
  for (size_t i = 0; i < l->passengers.count; i++)
    if (l->passengers.items[i].is_carried)
      values[2 + count++] = tfl_stored(c, l->passengers.items[i].first, TFL_PLAIN);
  if (count)
    oxl_build_close(c->b, node, (oxl_input_list){values, count + 2}, made, count);
  else
    oxl_build_abandon(c->b, node);
  for (size_t i = 0; i < l->passengers.count; i++) {
    const passenger *p = &l->passengers.items[i];
    tfl_tensor *last = p->is_carried ? tfl_holding(c, p->first, *made++, TFL_PLAIN) : p->first;
    if (p->variable)
      p->variable->now = last;
    else
      tfl_adopt(c, tfl_out(c, i), last);
  }
}

/* An operand that the body hands on as it is can be read from outside, and may stay a constant. */
static void carry_operands(tfl_context *c, loop *l) {
  oxl_flat_table body = oxl_flat_table_at(c->subgraphs, (size_t)tfl_int_option(c, 1, 0));
  oxl_flat_list inputs = oxl_flat_items(body, SUBGRAPH_INPUTS, 4),
                outputs = oxl_flat_items(body, SUBGRAPH_OUTPUTS, 4);
  for (size_t i = 0; i < l->passengers.count; i++) {
    passenger *p = &l->passengers.items[i];
    p->is_carried = p->first->dtype && oxl_flat_int_at(inputs, i) != oxl_flat_int_at(outputs, i);
    if (p->is_carried) p->shape = tfl_shape(c, p->first);
  }
}

static void repeat_while(tfl_context *c) {
  loop l = {.operand_count = c->call.inputs.count, .operands = tfl_all_inputs(c)};
  if (!l.operands) return;
  for (size_t i = 0; i < l.operand_count; i++)
    oxl_patch_has_memory(&c->b->patch, OXL_PUSH(&l.passengers, (passenger){l.operands[i]}));
  tfl_value condition = goes_on(c, &l, l.operands);
  l.before = take_snapshot(c);
  carry_operands(c, &l);
  while (tfl_ok(c)) {
    oxl_node *node = oxl_build_open(c->b, "Loop", OXL_NO_ATTRS);
    if (try_body(c, &l, node)) {
      finish_loop(c, &l, node, condition);
      break;
    }
    oxl_build_abandon(c->b, node);
  }
  oxl_free(l.passengers.items);
}

const tfl_operator tfl_control[] = {
    {"CALL_ONCE", call_once, .flags = TFL_CALLS_0},
    {"STABLEHLO_COMPOSITE", composite, .flags = TFL_CALLS_1},
    {"IF", choose_branch, .flags = TFL_CALLS_0 | TFL_CALLS_1},
    {"WHILE", repeat_while, .flags = TFL_CALLS_0 | TFL_CALLS_1},
    {0},
};
