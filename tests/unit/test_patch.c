#include <stdio.h>

#include "base/random.h"
#include "formats/onnx.h"
#include "graph/patch.h"
#include "model_text.h"
#include "testing.h"

static const char branching[] =
    "ir 3; input x f32[2]; input c bool[]; input w f32[2]; const w f32[2]; input v f32[2];"
    "const v f32[2]; a = Relu(x) #first meta='from' 'one' meta='only' 'here';"
    "b _ d = Split(a) #first meta='from' 'two' meta='more' 'there'; e = Add(b w);"
    "y = If(c) then_branch={ t = Neg(a); output t } else_branch={ const k f32[2];"
    "  u = If(c) then_branch={ s = Mul(a k); output s } else_branch={ output e }; output u };"
    "z = Sub(y v); output z; output d; info a f32[2]; info e f32[2]; info stale i64[]";

static oxl_value *find(const oxl_model *model, const char *name) {
  oxl_value *value = oxl_graph_find_value(model->graph, name);
  assert_non_null(value);
  return value;
}

static oxl_model *reloaded(const oxl_model *model) {
  oxl_model *again;
  assert_ok(oxl_onnx_parse(saved_bytes(model), NULL, &again, &test_error));
  return again;
}

static bool holds(oxl_bytes bytes, const char *text) {
  return memmem(bytes.data, bytes.size, text, strlen(text));
}

OXL_TEST(a_rename_reaches_every_depth_and_the_declarations) {
  oxl_model *model = model_of(branching);
  oxl_patch patch = oxl_patch_begin(model, "rename", &test_error);
  oxl_patch_rename_value(&patch, find(model, "a"), "fresh");
  oxl_patch_rename_value(&patch, find(model, "b"), "stale");
  assert_null(oxl_graph_find_value(model->graph, "fresh"));
  assert_ok(oxl_patch_apply(&patch));
  assert_null(oxl_graph_find_value(model->graph, "a"));
  oxl_model *again = reloaded(model);
  assert_string_equal(graph_text(again->graph, true),
                      "Relu(x)->fresh Split(fresh)->stale,_,d Add(stale,w)->e "
                      "If(c){Neg(fresh)->t}{If(c){Mul(fresh,k)->s}{}->u}->y Sub(y,v)->z");
  assert_string_equal(oxl_type_label(find(again, "fresh")->declared).text, "float32[2]");
  assert_null(find(again, "stale")->declared);
  oxl_patch_undo(&patch);
  assert_string_equal(find(model, "a")->producer->op_type, "Relu");
  oxl_patch_free(&patch);
  oxl_model_free(again);
  oxl_model_free(model);
}

OXL_TEST(a_refused_patch_changes_nothing) {
  oxl_model *model = model_of(branching);
  const oxl_value *a = find(model, "a"), *e = find(model, "e"), *x = find(model, "x");
  const oxl_graph *inner = find(model, "y")->producer->attrs[0].graphs[0];
  static const char *const messages[] = {"already a value called 'k'", "already a value called 'q'",
                                         "'t' cannot be read there", "'x', which is an input",
                                         "'a' would be defined twice"};
  for (size_t i = 0; i < OXL_COUNT(messages); i++) {
    oxl_patch patch = oxl_patch_begin(model, "bad", &test_error);
    oxl_patch_remove_node(&patch, find(model, "z")->producer);
    oxl_patch_rename_value(&patch, e, "q");
    if (i == 0) oxl_patch_rename_value(&patch, a, "k");
    if (i == 1) oxl_patch_rename_value(&patch, a, "q");
    if (i == 2) oxl_patch_replace_uses(&patch, a, inner->first->outputs[0]);
    if (i == 3) oxl_patch_set_output(&patch, a->producer, 0, x);
    if (i == 4)
      oxl_patch_add_node(
          &patch, &(oxl_node_spec){"Split", .replaces = a->producer,
                                   .outputs = (const oxl_value *[]){a, a}, .output_count = 2});
    assert_refused(oxl_patch_apply(&patch), messages[i]);
    assert_same_bytes(saved_bytes(model), model->source);
    oxl_patch_free(&patch);
  }
  oxl_model_free(model);
}

OXL_TEST(a_new_node_takes_over_a_value_and_inherits_metadata) {
  oxl_model *model = model_of(branching);
  const oxl_value *a = find(model, "a"), *b = find(model, "b");
  oxl_patch patch = oxl_patch_begin(model, "fuse", &test_error);
  float numbers[] = {3, 4};
  const oxl_value *inputs[] = {
      find(model, "x"),
      oxl_patch_constant(&patch, model->graph, "k", &(oxl_tensor){OXL_F32, OXL_SHAPE(2), numbers})};
  const oxl_node *sources[] = {b->producer, a->producer};
  const oxl_attr alpha = {"alpha", OXL_ATTR_FLOAT, 1, .floats = numbers};
  const oxl_node *node = oxl_patch_add_node(
      &patch,
      &(oxl_node_spec){"Fused", .name = "first", .graph = model->graph, .before = a->producer,
                       .inputs = inputs, .input_count = 2, .outputs = &a, .output_count = 1,
                       .attrs = &alpha, .attr_count = 1, .sources = sources, .source_count = 2});
  oxl_patch_replace_uses(&patch, find(model, "e"), b);
  oxl_patch_remove_node(&patch, find(model, "e")->producer);
  assert_ok(oxl_patch_apply(&patch));
  assert_string_equal(node->origin->pass, "fuse");

  oxl_model *again = reloaded(model);
  node = again->graph->first;
  assert_string_equal(
      graph_text(again->graph, true),
      "Fused(x,k_1)->a Split(a)->b,_,d If(c){Neg(a)->t}{If(c){Mul(a,k)->s}{}->u}->y "
      "Sub(y,v)->z");
  assert_string_equal(node->name, "first_1");
  assert_true(oxl_attr_float(node, "alpha", 0) == 3);
  assert_true(holds(node->source, "two") && holds(node->source, "only") &&
              holds(node->source, "more"));
  assert_false(holds(node->source, "one"));
  assert_false(holds(again->source, "\n\1e\x12")); /* Its value_info went with it. */
  assert_int_equal(again->ir_version, 4);
  const oxl_tensor *tensor;
  assert_ok(oxl_weight_tensor(find(again, "k_1")->initializer, &tensor, &test_error));
  assert_memory_equal(tensor->data, numbers, sizeof numbers);
  oxl_patch_free(&patch);
  oxl_model_free(again);
  oxl_model_free(model);
}

OXL_TEST(a_name_that_undoing_brings_back_is_not_given_out) {
  oxl_model *model = model_of("input x f32; a = Relu(x); output x");
  oxl_patch removal = oxl_patch_begin(model, "remove", &test_error), later = removal;
  oxl_patch_remove_node(&removal, model->graph->first);
  assert_ok(oxl_patch_apply(&removal));
  oxl_patch_value(&later, model->graph, "other");
  oxl_patch_undo(&removal);
  assert_string_equal(oxl_patch_value(&later, model->graph, "a")->name, "a_1");
  oxl_patch_free(&removal);
  oxl_patch_free(&later);
  oxl_model_free(model);
}

/* ---- Random patches ---- */

typedef struct {
  OXL_ARRAY(const oxl_node *) nodes;
  OXL_ARRAY(const oxl_use *) uses;
  oxl_value_list values;
} inventory;

static void free_inventory(inventory *all) {
  oxl_free((void *)all->nodes.items);
  oxl_free((void *)all->uses.items);
  oxl_free((void *)all->values.items);
}

static void note_use(inventory *all, const oxl_use *use) {
  if (!use->value) return;
  const oxl_use *listed = use->value->uses;
  while (listed && listed != use) listed = listed->next;
  assert_non_null(listed);
  assert_true(OXL_PUSH(&all->uses, use) && OXL_PUSH(&all->values, use->value));
}

/* Lists what is in the model, and checks that its links agree with one another. */
static void take_stock(inventory *all, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->initializer_count; i++) {
    const oxl_value *value = graph->initializers[i];
    assert_true(value->initializer && !value->producer && value->initializer_index == i);
    assert_true(OXL_PUSH(&all->values, value));
  }
  for (const oxl_node *node = graph->first; node; node = node->next) {
    assert_ptr_equal(node->next ? node->next->previous : graph->last, node);
    assert_true(!node->next || node->rank < node->next->rank);
    assert_true(!node->removed && OXL_PUSH(&all->nodes, node));
    for (int i = 0; i < node->input_count; i++) note_use(all, &node->inputs[i]);
    for (int i = 0; i < node->output_count; i++) {
      if (!node->outputs[i]) continue;
      assert_ptr_equal(node->outputs[i]->producer, node);
      assert_ptr_equal(oxl_graph_find_value(graph, node->outputs[i]->name), node->outputs[i]);
      assert_true(OXL_PUSH(&all->values, node->outputs[i]));
    }
    OXL_EACH_SUBGRAPH(inner, node) { take_stock(all, inner); }
  }
  for (size_t i = 0; i < graph->output_count; i++) note_use(all, &graph->outputs[i]);
}

static void check_links(inventory *all, const oxl_model *model) {
  all->nodes.count = all->uses.count = all->values.count = 0;
  take_stock(all, model->graph);
  for (size_t i = 0; i < all->values.count; i++) {
    for (const oxl_use *use = all->values.items[i]->uses; use; use = use->next) {
      size_t k = 0;
      while (k < all->uses.count && all->uses.items[k] != use) k++;
      assert_true(k < all->uses.count && use->value == all->values.items[i]);
    }
  }
}

#define PICK(array) (array).items[oxl_random_bits(random) % (array).count]

static void random_edit(oxl_patch *patch, const inventory *all, oxl_random *random) {
  if (!all->values.count || !all->uses.count) return;
  const oxl_value *value = PICK(all->values), *other = PICK(all->values);
  const oxl_node *node = all->nodes.count ? PICK(all->nodes) : NULL;
  const oxl_tensor tensor = {OXL_I64, .data = &random->state};
  char name[] = {(char)oxl_random_between(random, 'a', 'z'), 0};
  switch (oxl_random_between(random, 0, node ? 11 : 6)) {
    case 0: oxl_patch_set_use(patch, PICK(all->uses), value); break;
    case 1: oxl_patch_replace_uses(patch, value, other); break;
    case 2: oxl_patch_set_initializer(patch, value, oxl_patch_weight(patch, &tensor)); break;
    case 3: oxl_patch_set_initializer(patch, value, NULL); break;
    case 4: oxl_patch_rename_value(patch, value, name); break;
    case 5: other = oxl_patch_value(patch, value->graph, name); /* fall through */
    case 6:
      oxl_patch_add_node(
          patch,
          &(oxl_node_spec){"Neg", .name = name, .graph = value->graph, .before = value->producer,
                           .inputs = &value, .input_count = 1, .outputs = &other, .output_count = 1,
                           .sources = &node, .source_count = node != NULL});
      break;
    case 7: oxl_patch_remove_node(patch, node); break;
    case 8: oxl_patch_move_node(patch, node, node->graph->first); break;
    case 9: oxl_patch_set_output(patch, node, 0, value); break;
    case 10: oxl_patch_set_output(patch, node, 0, NULL); break;
    default: oxl_patch_rename_node(patch, node, name); break;
  }
}

OXL_TEST(random_patches_undo_and_redo_to_the_same_bytes) {
  enum { STEPS = 25 };
  inventory all = {0};
  int applied = 0;
  for (uint64_t seed = 0; seed < 300; seed++) {
    oxl_random random = {seed};
    oxl_model *loaded = model_of(branching), *clone;
    assert_ok(oxl_model_clone(loaded, &clone, &test_error));
    oxl_model *model = seed % 2 ? clone : loaded;
    oxl_change changes[STEPS];
    oxl_bytes states[STEPS + 1] = {model->source};
    for (int step = 0; step < STEPS; step++) {
      check_links(&all, model);
      oxl_change_begin(&changes[step], model);
      oxl_patch patch = oxl_patch_begin(model, "random", &test_error);
      for (int64_t n = oxl_random_between(&random, 1, 4); n > 0; n--)
        random_edit(&patch, &all, &random);
      bool ok = oxl_change_end(&changes[step], oxl_patch_apply(&patch)) == OXL_OK;
      oxl_patch_free(&patch);
      applied += ok;
      states[step + 1] = saved_bytes(model);
      if (!ok) assert_same_bytes(states[step + 1], states[step]);
    }
    oxl_model *late_clone;
    assert_ok(oxl_model_clone(model, &late_clone, &test_error));
    check_links(&all, late_clone);
    assert_same_bytes(saved_bytes(late_clone), states[STEPS]);
    oxl_model_free(late_clone);
    for (int step = STEPS; step-- > 0;) {
      oxl_change_undo(&changes[step]);
      check_links(&all, model);
      assert_same_bytes(saved_bytes(model), states[step]);
    }
    for (int step = 0; step < STEPS; step++) {
      oxl_change_redo(&changes[step]);
      assert_same_bytes(saved_bytes(model), states[step + 1]);
      oxl_change_free(&changes[step]);
    }
    assert_same_bytes(saved_bytes(seed % 2 ? loaded : clone), loaded->source);
    oxl_model_free(clone);
    oxl_model_free(loaded);
    free_test_bytes(NULL);
  }
  assert_true(applied > 2000);
  free_inventory(&all);
}

OXL_TEST(ranks_keep_growing_where_many_nodes_are_placed_at_one_spot) {
  inventory all = {0};
  oxl_random random = {1};
  oxl_model *model = model_of("input x f32[2]; a = Neg(x); y = Relu(a); output y");
  const oxl_node *before = model->graph->last;
  oxl_patch patch = oxl_patch_begin(model, "test", &test_error);
  for (int i = 0; i < 1500; i++) {
    const oxl_node *node = oxl_patch_add_node(
        &patch, &(oxl_node_spec){"Neg", .graph = model->graph, .before = before});
    assert_ok(oxl_patch_apply(&patch));
    oxl_patch_restart(&patch, "test");
    check_links(&all, model);
    if (i < 1000 ? i / 250 % 2 : oxl_random_between(&random, 0, 1)) before = node;
    if (i == 750) before = model->graph->first;
  }
  oxl_patch_free(&patch);
  oxl_model_free(model);
  free_inventory(&all);
}

/* ---- Inputs and outputs ---- */

enum { MOST_PORTS = 200 };

typedef struct {
  const oxl_value *items[2][MOST_PORTS]; /* The inputs, and the outputs. */
  size_t counts[2];
  oxl_bytes saved;
} port_lists;

static void remove_port(oxl_patch *patch, port_lists *lists, bool output, const oxl_value *value) {
  size_t kept = 0;
  if (output) oxl_patch_remove_graph_output(patch, value->graph, value);
  if (!output) oxl_patch_remove_graph_input(patch, value);
  for (size_t i = 0; i < lists->counts[output]; i++)
    if (lists->items[output][i] != value) lists->items[output][kept++] = lists->items[output][i];
  lists->counts[output] = kept;
}

static void move_port(oxl_patch *patch, const oxl_value **items, bool output,
                      const oxl_value *value, size_t to) {
  size_t from = 0;
  oxl_patch_move_port(patch, value, output, to);
  while (items[from] != value) from++;
  for (; from < to; from++) items[from] = items[from + 1];
  for (; from > to; from--) items[from] = items[from - 1];
  items[to] = value;
}

/* Some outputs are inputs too, or are listed twice. */
static void edit_ports(oxl_patch *patch, port_lists *lists, oxl_random *random) {
  const oxl_graph *graph = patch->model->graph;
  bool output = oxl_random_bits(random) % 2;
  const oxl_value **items = lists->items[output];
  size_t *count = &lists->counts[output];
  uint64_t choice = *count ? oxl_random_bits(random) % 8 : 7;
  const oxl_value *old = *count ? items[oxl_random_bits(random) % *count] : NULL;
  if (choice <= 1) {
    remove_port(patch, lists, output, old);
  } else if (choice == 2) {
    move_port(patch, items, output, old, oxl_random_bits(random) % *count);
  } else if (choice == 3) {
    oxl_patch_add_graph_output(patch, graph, lists->items[1][lists->counts[1]++] = old);
  } else if (choice == 4) {
    (output ? oxl_patch_set_outputs : oxl_patch_set_inputs)(patch, graph, items, --*count);
  } else {
    const oxl_value *value = items[(*count)++] = oxl_patch_value(patch, graph, "port");
    if (output) oxl_patch_add_graph_output(patch, graph, value);
    if (!output) oxl_patch_add_graph_input(patch, value);
  }
}

static void check_ports(inventory *all, const oxl_model *model, const port_lists *lists) {
  const oxl_graph *graph = model->graph;
  check_links(all, model);
  assert_same_bytes(saved_bytes(model), lists->saved);
  assert_int_equal(graph->input_count, lists->counts[0]);
  assert_int_equal(graph->output_count, lists->counts[1]);
  for (size_t i = 0; i < graph->input_count; i++) {
    assert_true(graph->inputs[i]->is_input);
    assert_ptr_equal(graph->inputs[i], lists->items[0][i]);
  }
  for (size_t i = 0; i < graph->output_count; i++)
    assert_ptr_equal(graph->outputs[i].value, lists->items[1][i]);
}

OXL_TEST(ports_come_and_go_at_any_point_of_history) {
  enum { STEPS = 60 };
  static port_lists states[STEPS + 1];
  inventory all = {0};
  for (uint64_t seed = 0; seed < 40; seed++) {
    oxl_random random = {seed};
    oxl_model *model = model_of(
                  "input x f32[2]; input z i64[3]; y = Relu(x); output y f32[2]; output z i64[3]"),
              *clone;
    assert_ok(oxl_model_clone(model, &clone, &test_error));
    oxl_change changes[STEPS] = {0};
    const oxl_value *z = find(model, "z");
    states[0] = (port_lists){{{find(model, "x"), z}, {find(model, "y"), z}}, {2, 2}, model->source};
    for (int step = 0, done = 0, made = 0; step < STEPS; step++) {
      uint64_t choice = oxl_random_bits(&random) % 5;
      if (choice == 0 && done) {
        oxl_change_undo(&changes[--done]);
      } else if (choice <= 2 && done < made) {
        oxl_change_redo(&changes[done++]);
      } else {
        oxl_change_free(&changes[done]);
        oxl_change_begin(&changes[done], model);
        oxl_patch patch = oxl_patch_begin(model, "ports", &test_error);
        states[done + 1] = states[done];
        for (int64_t n = oxl_random_between(&random, 1, 3); n > 0 && !patch.shifts_ports; n--)
          edit_ports(&patch, &states[done + 1], &random);
        assert_ok(oxl_change_end(&changes[done], oxl_patch_apply(&patch)));
        oxl_patch_free(&patch);
        made = ++done;
        states[done].saved = saved_bytes(model);
      }
      check_ports(&all, model, &states[done]);
    }
    for (int step = 0; step < STEPS; step++) oxl_change_free(&changes[step]);
    assert_same_bytes(saved_bytes(clone), model->source);
    oxl_model_free(clone);
    oxl_model_free(model);
    free_test_bytes(NULL);
  }
  free_inventory(&all);
}

OXL_TEST(adding_and_removing_outputs_seldom_copies_the_list) {
  oxl_model *model = model_of("input x f32[2]; y = Relu(x); output y");
  const oxl_graph *graph = model->graph;
  size_t copied = 0;
  for (int i = 0; i < 2000; i++) {
    const oxl_use *before = graph->outputs;
    oxl_patch patch = oxl_patch_begin(model, "ports", &test_error);
    oxl_patch_add_graph_output(&patch, graph, oxl_patch_value(&patch, graph, "port"));
    if (i % 2) oxl_patch_remove_graph_output(&patch, graph, graph->outputs[0].value);
    assert_ok(oxl_patch_apply(&patch));
    oxl_patch_free(&patch);
    if (graph->outputs != before) copied += graph->output_count;
  }
  assert_true(copied < 10 * graph->output_count);
  oxl_model_free(model);
}

/* ---- Functions ---- */

static void edit_functions(oxl_patch *patch, oxl_random *random) {
  static const int64_t number = 1;
  const oxl_model *model = patch->model;
  uint64_t choice = model->function_count ? oxl_random_bits(random) % 6 : 5;
  bool *dropped = oxl_patch_alloc(patch, model->function_count, sizeof *dropped);
  for (size_t i = 0; i < model->function_count; i++) dropped[i] = oxl_random_bits(random) % 3 == 0;
  if (choice == 0) oxl_patch_remove_functions(patch, dropped);
  if (choice == 1 && model->function_count)
    oxl_patch_add_default(patch, &model->functions[oxl_random_bits(random) % model->function_count],
                          &(oxl_attr){"a", OXL_ATTR_INT, 1, .ints = &number});
  for (; choice > 2; choice--) {
    char name[] = {(char)oxl_random_between(random, 'A', 'Z'), 0};
    oxl_patch_add_function(patch, oxl_random_bits(random) % 2 ? "" : "local", name, NULL);
  }
}

static void check_functions(const oxl_model *model, oxl_bytes saved) {
  assert_same_bytes(saved_bytes(model), saved);
  for (size_t i = 0; i < model->function_count; i++) {
    const oxl_function *function = &model->functions[i];
    oxl_node call = {.op_type = function->name, .domain = function->domain, .graph = model->graph};
    assert_ptr_equal(oxl_function_of(&call), function);
    assert_ptr_equal(function->body->function, function);
  }
}

OXL_TEST(functions_come_and_go_and_keep_their_order) {
  enum { STEPS = 30 };
  for (uint64_t seed = 0; seed < 30; seed++) {
    oxl_random random = {seed};
    oxl_model *model = model_of("input x f32[2]; y = Relu(x); output y");
    oxl_change changes[STEPS];
    oxl_bytes states[STEPS + 1] = {model->source};
    for (int step = 0; step < STEPS; step++) {
      oxl_change_begin(&changes[step], model);
      oxl_patch patch = oxl_patch_begin(model, "functions", &test_error);
      edit_functions(&patch, &random);
      if (oxl_change_end(&changes[step], oxl_patch_apply(&patch)) != OXL_OK)
        assert_non_null(strstr(test_error.message, "there is already a function"));
      oxl_patch_free(&patch);
      states[step + 1] = saved_bytes(model);
    }
    assert_true(model->function_count > 0);
    for (int step = STEPS; step-- > 0;) {
      oxl_change_undo(&changes[step]);
      check_functions(model, states[step]);
    }
    for (int step = 0; step < STEPS; step++) {
      oxl_change_redo(&changes[step]);
      check_functions(model, states[step + 1]);
      oxl_change_free(&changes[step]);
    }
    oxl_model_free(model);
    free_test_bytes(NULL);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_rename_reaches_every_depth_and_the_declarations),
      cmocka_unit_test(a_refused_patch_changes_nothing),
      cmocka_unit_test(a_new_node_takes_over_a_value_and_inherits_metadata),
      cmocka_unit_test(a_name_that_undoing_brings_back_is_not_given_out),
      cmocka_unit_test(random_patches_undo_and_redo_to_the_same_bytes),
      cmocka_unit_test(ranks_keep_growing_where_many_nodes_are_placed_at_one_spot),
      cmocka_unit_test(ports_come_and_go_at_any_point_of_history),
      cmocka_unit_test(adding_and_removing_outputs_seldom_copies_the_list),
      cmocka_unit_test(functions_come_and_go_and_keep_their_order),
  };
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
