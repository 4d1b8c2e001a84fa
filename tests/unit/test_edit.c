#include "base/random.h"
#include "formats/onnx.h"
#include "graph/copy.h"
#include "model_text.h"
#include "ops/facts_state.h"
#include "testing.h"
#include "workspace/state.h"

static const char branching[] =
    "opset 21 ir 10; input x f32[N,3]; input c bool[]; const w f32[3];"
    "a = Add(x w) #add meta='k' 'v'; b = Relu(a) #relu;"
    "y = If(c) #choice then_branch={t = Neg(b) #neg; output t f32[N,3]}"
    " else_branch={e = Abs(a); output e f32[N,3]};"
    "info a f32[N,3]; output y f32[N,3]";

static oxl_status execute(oxl_workspace *workspace, const char *line) {
  oxl_reply reply = {0};
  oxl_status status =
      oxl_workspace_execute(workspace, (oxl_bytes){(const uint8_t *)line, strlen(line)},
                            (oxl_bytes){0}, &reply, &test_error);
  oxl_reply_free(&reply);
  return status;
}

static void rename_value(oxl_model *model, const char *from, const char *to) {
  oxl_patch patch = oxl_patch_begin(model, "test", &test_error);
  oxl_patch_rename_value(&patch, oxl_graph_find_value(model->graph, from), to);
  assert_ok(oxl_patch_apply(&patch));
  oxl_patch_free(&patch);
}

OXL_TEST(a_change_is_undone_whole_and_a_failed_one_alone) {
  oxl_model *model = model_of("input x f32[2]; a = Relu(x); y = Neg(a); output y");
  oxl_change outer, inner;
  oxl_change_begin(&outer, model);
  rename_value(model, "x", "in");
  oxl_change_begin(&inner, model);
  rename_value(model, "a", "lost");
  assert_int_equal(oxl_change_end(&inner, OXL_BAD_USAGE), OXL_BAD_USAGE);
  oxl_change_begin(&inner, model);
  rename_value(model, "y", "out");
  assert_ok(oxl_change_end(&inner, OXL_OK));
  assert_ok(oxl_change_end(&outer, OXL_OK));
  oxl_change_undo(&outer);
  assert_string_equal(graph_text(model->graph, true), "Relu(x)->a Neg(a)->y");
  oxl_change_redo(&outer);
  assert_string_equal(graph_text(model->graph, true), "Relu(in)->a Neg(a)->out");
  oxl_change_free(&outer);
  oxl_model_free(model);
}

static oxl_bytes graph_bytes(const oxl_model *model) {
  oxl_model *loaded;
  assert_ok(oxl_onnx_parse(saved_bytes(model), NULL, &loaded, &test_error));
  oxl_bytes bytes = loaded->graph->source;
  oxl_model_free(loaded);
  return bytes;
}

OXL_TEST(a_graph_copied_to_another_model_has_the_same_bytes) {
  oxl_model *from = model_of(branching), *model;
  assert_ok(oxl_model_new(10, 21, &model, &test_error));
  oxl_model_keep(model, from);
  oxl_patch patch = oxl_patch_begin(model, "test", &test_error);
  oxl_copier copier = {&patch};
  oxl_copy_graph(&copier, from->graph, model->graph);
  assert_ok(oxl_patch_apply(&patch));
  assert_same_bytes(graph_bytes(model), graph_bytes(from));
  oxl_copier_free(&copier);
  oxl_patch_free(&patch);
  oxl_model_free(model);
}

OXL_TEST(files_are_out_of_reach_until_allowed) {
  oxl_workspace *workspace;
  assert_ok(oxl_workspace_open(model_of(branching), "test", &workspace, &test_error));
  assert_refused(execute(workspace, "save model.onnx"), "cannot open files");
  assert_refused(execute(workspace, "export w.npy w"), "cannot open files");
  assert_refused(execute(workspace, "import w.npy w"), "cannot open files");
  oxl_workspace_close(workspace);
}

#define PICK(random, list) (list)[oxl_random_between(random, 0, OXL_COUNT(list) - 1)]

static void append_jumble(oxl_text *line, oxl_random *random) {
  static const char *const verbs[] = {"add",
                                      "add Add",
                                      "add If",
                                      "add Loop",
                                      "add Split",
                                      "add my.Op",
                                      "add F",
                                      "insert",
                                      "insert Clip",
                                      "insert F",
                                      "replace",
                                      "replace relu",
                                      "duplicate",
                                      "delete",
                                      "prune",
                                      "connect",
                                      "disconnect",
                                      "rewire",
                                      "set",
                                      "set choice",
                                      "unset choice",
                                      "rename",
                                      "add-input",
                                      "add-output",
                                      "remove-input",
                                      "remove-output",
                                      "order-inputs",
                                      "order-outputs",
                                      "type",
                                      "weight",
                                      "doc",
                                      "set-model",
                                      "group F",
                                      "group G",
                                      "inline",
                                      "enter",
                                      "enter choice",
                                      "leave",
                                      "list",
                                      "problems",
                                      "move 8 -40",
                                      "place 0 0",
                                      "tidy",
                                      "erase",
                                      "clone",
                                      "connect-output",
                                      "fold",
                                      "unfold",
                                      "reveal",
                                      "copy",
                                      "related producers",
                                      "related consumers",
                                      "slots",
                                      "find",
                                      "draw svg",
                                      "graph",
                                      "value",
                                      "node",
                                      "help"};
  static const char *const words[] = {"x",
                                      "c",
                                      "w",
                                      "a",
                                      "b",
                                      "y",
                                      "t",
                                      "e",
                                      "n",
                                      "add",
                                      "relu",
                                      "neg",
                                      "choice",
                                      "F",
                                      "G",
                                      "#3",
                                      "#7",
                                      "_",
                                      "->",
                                      "as",
                                      "before",
                                      "1",
                                      "2",
                                      "0.5",
                                      "[1,",
                                      "3]",
                                      "[]",
                                      "[[1],[2]]",
                                      "int64:[2]",
                                      "string:[a,b]",
                                      "float16",
                                      "float32[2,?]",
                                      "map(int64,",
                                      "sequence(bool)",
                                      "[N,3]",
                                      "auto",
                                      "he",
                                      "ones",
                                      "normal",
                                      "axis=0",
                                      "k=[a,b]",
                                      "k=int8:300",
                                      "k=",
                                      "then_branch",
                                      "then_branch={}",
                                      "--open",
                                      "--dependents",
                                      "Relu",
                                      "''",
                                      "ir_version=3"};
  oxl_text_printf(line, "%s", PICK(random, verbs));
  for (int64_t count = oxl_random_between(random, 0, 3); count > 0; count--)
    oxl_text_printf(line, " %s",
                    oxl_random_bits(random) & 1 ? PICK(random, words)
                                                : words[oxl_random_between(random, 0, 13)]);
}

OXL_TEST(jumbled_commands_fail_cleanly_or_can_be_undone) {
  for (uint64_t seed = 0; seed < 40; seed++) {
    oxl_random random = {seed};
    oxl_workspace *workspace;
    assert_ok(oxl_workspace_open(model_of(branching), "test", &workspace, &test_error));
    oxl_bytes original = saved_bytes(oxl_workspace_model(workspace));
    assert_ok(execute(workspace, "meta edited yes"));
    for (int step = 0; step < 400; step++) {
      oxl_text line = {0};
      append_jumble(&line, &random);
      assert_int_not_equal(execute(workspace, line.data), OXL_NO_MEMORY);
      oxl_text_free(&line);
    }
    oxl_bytes edited = saved_bytes(oxl_workspace_model(workspace));
    assert_ok(execute(workspace, "undo all"));
    assert_same_bytes(saved_bytes(oxl_workspace_model(workspace)), original);
    assert_ok(execute(workspace, "redo all"));
    assert_same_bytes(saved_bytes(oxl_workspace_model(workspace)), edited);
    oxl_workspace_close(workspace);
    free_test_bytes(NULL);
  }
}

/* Each time that NonZero is inferred, its unknown size gets a new handle. */
OXL_TEST(an_edit_that_changes_nothing_for_a_call_infers_only_what_is_downstream) {
  oxl_model *model = model_of(
      "opset 21 ir 10; input x f32[2,3]; n = NonZero(x); a = Relu(x) #relu; b = Neg(a) #neg;"
      "y = Abs(b); output n; output y");
  const oxl_value *n = oxl_graph_find_value(model->graph, "n");
  const oxl_value *y = oxl_graph_find_value(model->graph, "y");
  oxl_workspace *workspace;
  assert_ok(oxl_workspace_open(model, "test", &workspace, &test_error));
  assert_ok(execute(workspace, "group Block neg"));
  oxl_dim found = oxl_facts_of(workspace->facts, n)->shape.dims[1];
  assert_ok(execute(workspace, "replace relu Tanh"));
  assert_ok(execute(workspace, "insert Transpose b"));
  assert_int_equal(oxl_facts_of(workspace->facts, y)->shape.dims[0], 3);
  assert_int_equal(oxl_facts_of(workspace->facts, n)->shape.dims[1], found);
  assert_ok(execute(workspace, "replace relu Transpose"));
  assert_int_equal(oxl_facts_of(workspace->facts, y)->shape.dims[0], 2);
  oxl_workspace_close(workspace);
}

OXL_TEST(an_edit_in_a_branch_or_loop_infers_only_what_is_downstream_there) {
  const char *text =
      "opset 21 ir 10; input x f32[2,3]; input c bool[]; input m i64[];"
      "y = Loop(m c x) body={input i i64[]; input k bool[]; input p f32[2,3];"
      " r = If(k) then_branch={n = NonZero(p); a = Relu(p) #relu; b = Neg(a); output b}"
      " else_branch={e = Abs(p); output e}; o = Identity(k); output o; output r}; output y";
  oxl_model *model = model_of(text);
  const oxl_node *choice = model->graph->first->attrs[0].graphs[0]->first;
  const oxl_value *n = choice->attrs[0].graphs[0]->first->outputs[0];
  const oxl_value *y = oxl_graph_find_value(model->graph, "y");
  oxl_workspace *workspace;
  assert_ok(oxl_workspace_open(model, "test", &workspace, &test_error));
  oxl_dim found = oxl_facts_of(workspace->facts, n)->shape.dims[1];
  assert_ok(execute(workspace, "replace relu Tanh"));
  assert_ok(execute(workspace, "insert Sin a"));
  assert_int_equal(oxl_facts_of(workspace->facts, n)->shape.dims[1], found);
  assert_int_equal(oxl_facts_of(workspace->facts, y)->shape.dims[0], 2);
  assert_ok(execute(workspace, "replace relu Transpose"));
  assert_false(oxl_dim_is_number(oxl_facts_of(workspace->facts, y)->shape.dims[0]));
  oxl_workspace_close(workspace);
}

OXL_TEST(a_node_takes_a_name_that_no_other_of_its_graph_has_now) {
  oxl_workspace *workspace;
  assert_ok(oxl_workspace_open(model_of(branching), "test", &workspace, &test_error));
  assert_refused(execute(workspace, "rename-node add relu"), "already a node called 'relu'");
  assert_ok(execute(workspace, "rename-node add add"));
  assert_ok(execute(workspace, "rename-node add neg"));
  assert_ok(execute(workspace, "rename-node relu add"));
  assert_ok(execute(workspace, "undo all"));
  assert_refused(execute(workspace, "add Sin x as add"), "already a node called 'add'");
  oxl_workspace_close(workspace);
}

static void append_edit_of_calls(oxl_text *line, const oxl_workspace *workspace,
                                 oxl_random *random) {
  /* N stands for a node, V for a value, @ for a function and $ for a new name. */
  static const char *const forms[] = {"group @ N",
                                      "group @ N",
                                      "group @ N N",
                                      "insert @ V",
                                      "insert @ V",
                                      "duplicate N",
                                      "inline N",
                                      "inline @",
                                      "delete N",
                                      "replace N @",
                                      "add local.@ V",
                                      "insert Transpose V",
                                      "insert Flatten V axis=0",
                                      "connect V N 1",
                                      "rewire V V",
                                      "rename V $",
                                      "delete N --open",
                                      "add-output V",
                                      "remove-output V",
                                      "order-inputs V",
                                      "remove-input V",
                                      "set choice then_branch={}",
                                      "enter N",
                                      "leave",
                                      "delete N --dependents",
                                      "undo",
                                      "undo",
                                      "redo"};
  for (const char *at = PICK(random, forms); *at; at++) {
    int64_t ids = *at == 'N' ? workspace->model->node_count : workspace->model->value_count;
    if (*at == 'N' || *at == 'V')
      oxl_text_printf(line, "#%d", (int)oxl_random_between(random, 0, ids - 1));
    else if (*at == '@' || *at == '$')
      oxl_text_printf(line, "%c%d", *at == '@' ? 'P' : 'r', (int)oxl_random_between(random, 0, 2));
    else
      oxl_text_append(line, at, 1);
  }
}

static void append_facts(oxl_text *text, const oxl_facts *facts, const oxl_graph *graph) {
  const oxl_node *shown = oxl_shown_call(facts, graph);
  if (shown) oxl_text_printf(text, "%s shows #%u\n", graph->name, shown->id);
  for (const oxl_node *node = graph->first; node; node = node->next) {
    const char *problem = oxl_facts_problem(facts, node);
    const oxl_fact *fact = oxl_facts_of(facts, oxl_node_output(node, 0));
    oxl_text_printf(text, "#%u %s %s %s\n", node->id, node->op_type,
                    oxl_fact_label(oxl_facts_symbols(facts), fact).text, problem ? problem : "");
    OXL_EACH_SUBGRAPH(inner, node) append_facts(text, facts, inner);
  }
}

static oxl_text all_facts(const oxl_facts *facts, const oxl_model *model) {
  oxl_text text = {0};
  append_facts(&text, facts, model->graph);
  for (size_t i = 0; i < model->function_count; i++)
    append_facts(&text, facts, model->functions[i].body);
  return text;
}

static void assert_facts_are_fresh(const oxl_workspace *workspace, const char *story) {
  oxl_facts *fresh;
  assert_ok(oxl_infer_model(workspace->model, (oxl_infer_options){.into_functions = true}, &fresh,
                            &test_error));
  for (size_t i = 0; i < workspace->model->function_count; i++) {
    const oxl_graph *body = workspace->model->functions[i].body;
    oxl_body_state_of(fresh, body)->chosen = oxl_body_state_of(workspace->facts, body)->chosen;
  }
  assert_ok(oxl_show_calls(fresh, workspace->model, &test_error));
  oxl_text followed = all_facts(workspace->facts, workspace->model),
           expected = all_facts(fresh, workspace->model);
  if (strcmp(oxl_text_string(&followed), oxl_text_string(&expected)) != 0)
    print_error("after\n%s", story);
  assert_string_equal(oxl_text_string(&followed), oxl_text_string(&expected));
  oxl_text_free(&followed);
  oxl_text_free(&expected);
  oxl_facts_free(fresh);
}

static bool calls_deeper(const oxl_graph *graph, size_t depth) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    const oxl_function *function = oxl_function_of(node);
    if (function && (!depth || calls_deeper(function->body, depth - 1))) return true;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (calls_deeper(inner, depth)) return true;
    }
  }
  return false;
}

/* Such a function has no facts that could be called right. */
static bool has_function_that_calls_itself(const oxl_model *model) {
  for (size_t i = 0; i < model->function_count; i++)
    if (calls_deeper(model->functions[i].body, model->function_count)) return true;
  return false;
}

static const char *const edited_models[] = {
    "opset 21 ir 10; input x f32[2,3]; input c bool[]; a = Relu(x); b = Transpose(a); d = Neg(b);"
    "y = If(c) #choice then_branch={t = Neg(d); output t} else_branch={e = Abs(d); output e};"
    "z = Flatten(y) axis=0; output z",
    /* Branches within branches, of which one is never taken. */
    "opset 21 ir 10; input x f32[2,3]; input c bool[]; const k bool[] 1;"
    "y = If(k) #choice then_branch={t = Neg(x); u = Add(t x); v = Shape(u); w = Reshape(x v);"
    " output w} else_branch={e = Abs(x); f = If(c) then_branch={g = Sin(e); h = Mul(g x);"
    " l = Cos(x); output l} else_branch={m = Cos(e); o = Sub(m e); output o}; p = Exp(f);"
    " output p}; z = Relu(y); output z",
    /* A loop that carries one value of a fixed shape, and one that grows. */
    "opset 21 ir 10; input x f32[2,3]; input n i64[]; input c bool[]; a = Relu(x);"
    "y z = Loop(n c a x) body={input i i64[]; input k bool[]; input p; input q; o = Identity(k);"
    " b = Neg(p); d = Add(b a); e = Abs(d); f = Sin(q); g = Concat(f e) axis=0; h = Cos(g);"
    " output o; output e; output h}; output y; output z",
    /* A loop that keeps its shapes, around a branch and another loop. */
    "opset 21 ir 10; input x f32[3,3]; input n i64[]; input c bool[];"
    "y = Loop(n c x) body={input i i64[]; input k bool[]; input p; o = Identity(k); b = Neg(p);"
    " d = If(k) #choice then_branch={t = Sin(b); u = Add(t x); output u} else_branch={output b};"
    " e = Loop(n k d) body={input j i64[]; input l bool[]; input q; f = Cos(q); g = Mul(f b);"
    " output l; output g}; h = Abs(e); output o; output h}; output y"};

OXL_TEST(facts_and_shown_calls_follow_edits_as_if_inferred_afresh) {
  for (uint64_t seed = 0; seed < 600; seed++) {
    oxl_random random = {seed};
    oxl_workspace *workspace;
    oxl_text story = {0};
    oxl_model *model = model_of(edited_models[seed % OXL_COUNT(edited_models)]);
    assert_ok(oxl_workspace_open(model, "test", &workspace, &test_error));
    for (int step = 0; step < 60; step++) {
      oxl_text line = {0};
      append_edit_of_calls(&line, workspace, &random);
      if (execute(workspace, line.data) == OXL_OK) oxl_text_printf(&story, "%s\n", line.data);
      if (has_function_that_calls_itself(model)) {
        assert_ok(execute(workspace, "undo"));
        oxl_text_printf(&story, "undo\n");
      }
      assert_facts_are_fresh(workspace, oxl_text_string(&story));
      oxl_text_free(&line);
    }
    execute(workspace, "undo all");
    assert_same_bytes(saved_bytes(model), model->source);
    oxl_text_free(&story);
    oxl_workspace_close(workspace);
    free_test_bytes(NULL);
  }
}

/* The lines end with NULL. */
static void assert_facts_follow(const char *model, const char *const *lines) {
  oxl_workspace *workspace;
  assert_ok(oxl_workspace_open(model_of(model), "test", &workspace, &test_error));
  for (; *lines; lines++) {
    assert_ok(execute(workspace, *lines));
    assert_facts_are_fresh(workspace, *lines);
  }
  oxl_workspace_close(workspace);
}

#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

OXL_TEST(a_fault_in_a_branch_of_a_function_follows_a_rename) {
  assert_facts_follow(branching, LINES("insert Abs t", "group Block choice", "delete neg --open",
                                       "rename t_before_Abs gap"));
}

OXL_TEST(an_inner_call_learns_that_its_input_is_no_longer_left_out) {
  assert_facts_follow("opset 21 ir 10; input x f32[2]; y = Relu(x) #relu; output y",
                      LINES("group Inner relu", "group Outer Inner", "disconnect Outer 1",
                            "enter Outer", "insert Neg x", "undo"));
}

OXL_TEST(a_body_has_facts_again_once_its_call_fits_even_behind_a_gap) {
  assert_facts_follow(
      "opset 21 ir 10; input x f32[2]; a = Neg(x) #neg; y = Add(a x) #add; output y",
      LINES("group Block add", "delete neg --open", "connect x Block 3", "undo", "redo",
            "disconnect Block 3"));
}

OXL_TEST(an_annotation_that_an_edit_drops_from_a_loop_fills_no_gap) {
  const char *model =
      "opset 21 ir 10; input x f32[3]; input n i64[]; input c bool[];"
      "y = Loop(n c x) #loop body={input i i64[]; input k bool[]; input p f32[3];"
      " o = Identity(k); h = Add(p x); output o; output h}; output y";
  assert_facts_follow(model,
                      LINES("group Block loop", "enter Block", "insert Shape x before loop"));
  assert_facts_follow(model, LINES("group Block loop", "duplicate Block", "enter Block",
                                   "insert Shape x before loop"));
}

OXL_TEST(a_size_that_a_call_gets_as_an_element_is_no_gap) {
  assert_facts_follow(
      "opset 21 ir 10; input x f32[2,3]; input u f32[?,?]; s = Shape(u); a = Relu(x) #relu;"
      "y = Reshape(a s) #reshape; output y f32[3,2]",
      LINES("group Block reshape", "type y float32[3,2]", "replace relu Neg"));
}

OXL_TEST(a_size_that_a_node_works_out_from_an_unknown_one_stays_a_gap) {
  assert_facts_follow(
      "opset 21 ir 10; input x f32[2,3]; input c bool[]; y = If(c) else_branch={e = Neg(x);"
      " output e} then_branch={n = NonZero(x); a = Cast(n) to=1; t = Flatten(a) axis=0;"
      " output t}; output y",
      LINES("type t [1,12]", "undo", "add Flatten a axis=0 -> twin", "type twin [1,12]"));
}

OXL_TEST(a_body_that_shows_no_call_passes_no_weight_on) {
  assert_facts_follow(
      branching, LINES("insert Mul t 2", "add Relu Mul.B as relu_of_weight",
                       "group Inner relu_of_weight", "group Outer choice", "connect x Outer 4"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_change_is_undone_whole_and_a_failed_one_alone),
      cmocka_unit_test(a_fault_in_a_branch_of_a_function_follows_a_rename),
      cmocka_unit_test(a_graph_copied_to_another_model_has_the_same_bytes),
      cmocka_unit_test(an_edit_that_changes_nothing_for_a_call_infers_only_what_is_downstream),
      cmocka_unit_test(facts_and_shown_calls_follow_edits_as_if_inferred_afresh),
      cmocka_unit_test(an_edit_in_a_branch_or_loop_infers_only_what_is_downstream_there),
      cmocka_unit_test(a_node_takes_a_name_that_no_other_of_its_graph_has_now),
      cmocka_unit_test(files_are_out_of_reach_until_allowed),
      cmocka_unit_test(jumbled_commands_fail_cleanly_or_can_be_undone),
      cmocka_unit_test(an_inner_call_learns_that_its_input_is_no_longer_left_out),
      cmocka_unit_test(a_body_has_facts_again_once_its_call_fits_even_behind_a_gap),
      cmocka_unit_test(an_annotation_that_an_edit_drops_from_a_loop_fills_no_gap),
      cmocka_unit_test(a_size_that_a_call_gets_as_an_element_is_no_gap),
      cmocka_unit_test(a_size_that_a_node_works_out_from_an_unknown_one_stays_a_gap),
      cmocka_unit_test(a_body_that_shows_no_call_passes_no_weight_on),
  };
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
