#include "base/random.h"
#include "formats/onnx.h"
#include "graph/copy.h"
#include "model_text.h"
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

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_change_is_undone_whole_and_a_failed_one_alone),
      cmocka_unit_test(a_graph_copied_to_another_model_has_the_same_bytes),
      cmocka_unit_test(an_edit_that_changes_nothing_for_a_call_infers_only_what_is_downstream),
      cmocka_unit_test(files_are_out_of_reach_until_allowed),
      cmocka_unit_test(jumbled_commands_fail_cleanly_or_can_be_undone),
  };
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
