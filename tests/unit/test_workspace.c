#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/random.h"
#include "formats/onnx.h"
#include "model_text.h"
#include "testing.h"
#include "workspace/tensor_view.h"
#include "workspace/workspace.h"

static oxl_workspace *workspace;
static oxl_reply reply;

static int open_example(void **state) {
  (void)state;
  oxl_model *model;
  assert_ok(oxl_onnx_load("examples/digits/model.onnx", &model, &test_error));
  assert_ok(oxl_workspace_open(model, "digits", &workspace, &test_error));
  return 0;
}

static int close_example(void **state) {
  (void)state;
  oxl_reply_free(&reply);
  oxl_workspace_close(workspace);
  return 0;
}

static oxl_status execute(const char *line) {
  oxl_reply_free(&reply);
  return oxl_workspace_execute(workspace, (oxl_bytes){(const uint8_t *)line, strlen(line)},
                               (oxl_bytes){0}, &reply, &test_error);
}

static json_t *field(const char *name) { return json_object_get(reply.fields, name); }

static const void *array(const char *name, size_t *count) {
  const json_t *place = json_object_get(reply.arrays, name);
  *count = (size_t)json_integer_value(json_array_get(place, 2));
  return reply.binary.data + json_integer_value(json_array_get(place, 1));
}

/* Two images whose pixels count up from 0. */
static void type_counting_images(void) {
  oxl_text line = {0};
  oxl_text_printf(&line, "input image typed \"");
  for (int i = 0; i < 128; i++) oxl_text_printf(&line, "%d ", i);
  oxl_text_printf(&line, "\"");
  assert_ok(execute(line.data));
  oxl_text_free(&line);
}

OXL_TEST(shapes_are_symbolic_until_a_run) {
  assert_ok(execute("value strokes"));
  assert_non_null(strstr(json_string_value(field("type")), "float32[batch,"));
  assert_null(field("tensor"));
  type_counting_images();
  assert_ok(execute("run"));
  assert_ok(execute("value strokes"));
  assert_non_null(strstr(json_string_value(field("type")), "float32[2,"));
  assert_non_null(field("tensor"));
}

OXL_TEST(a_window_holds_the_cells_asked_for) {
  type_counting_images();
  assert_ok(execute("run"));
  assert_ok(execute("window image 6 5 9 2 1 0"));
  size_t count;
  const double *cells = array("cells", &count), want[] = {117, 118, 125, 126};
  assert_int_equal(count, 4);
  assert_memory_equal(cells, want, sizeof want);
  assert_memory_equal(array("text", &count), "117118125126", 12);
}

OXL_TEST(changing_an_input_marks_the_results_as_old) {
  assert_ok(execute("run"));
  assert_true(json_is_true(field("hasResults")) && json_is_false(field("inputsChanged")));
  assert_refused(execute("input image typed '1 2'"), "a multiple of 64");
  assert_ok(execute("status"));
  assert_true(json_is_false(field("inputsChanged")));
  assert_ok(execute("input image random 3x1x8x8"));
  assert_true(json_is_true(field("inputsChanged")));
  assert_ok(execute("run"));
  assert_ok(execute("value probabilities"));
  assert_string_equal(json_string_value(field("type")), "float32[3,10]");
}

OXL_TEST(a_workspace_that_winds_down_runs_no_more) {
  oxl_workspace_wind_down(workspace);
  assert_refused(execute("run"), "stopped");
  assert_ok(execute("status"));
  assert_true(json_is_false(field("hasResults")) && json_is_false(field("running")));
}

static void *keep_interrupting(void *is_over) {
  while (!*(atomic_bool *)is_over) {
    usleep(50000);
    oxl_workspace_interrupt(workspace);
  }
  return NULL;
}

OXL_TEST(whatever_runs_an_endless_loop_can_be_interrupted) {
  static const char *const lines[] = {"profile", "optimize", "quantize --calibrate x.csv"};
  oxl_model *model = model_of(
      "input x f32[1,2]; const w f32[2,2]; const yes bool[] 1; a = Identity(x); b = MatMul(a w);"
      "y = Loop(_ yes b) body={input i i64[]; input c bool[]; input v f32[1,2]; u = Neg(v);"
      "output c; output u}; output y");
  assert_ok(oxl_workspace_open(model, "endless", &workspace, &test_error));
  for (size_t i = 0; i < OXL_COUNT(lines); i++) {
    atomic_bool is_over = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_interrupting, &is_over), 0);
    oxl_status status =
        oxl_workspace_execute(workspace, (oxl_bytes){(const uint8_t *)lines[i], strlen(lines[i])},
                              (oxl_bytes){(const uint8_t *)"1,2\n", 4}, &reply, &test_error);
    is_over = true;
    pthread_join(thread, NULL);
    oxl_reply_free(&reply);
    assert_int_equal(status, OXL_STOPPED);
  }
  oxl_workspace_close(workspace);
}

OXL_TEST(pasting_nodes_without_an_opset_leaves_a_model_that_opens) {
  oxl_bytes clip = model_bytes("opset 0; input x f32[2]; y = Neg(x); output y");
  oxl_model *model;
  assert_ok(oxl_parse_model(clip, NULL, NULL, &model, &test_error));
  assert_ok(oxl_workspace_open(model, "bare", &workspace, &test_error));
  assert_ok(oxl_workspace_execute(workspace, (oxl_bytes){(const uint8_t *)"paste 0 0", 9}, clip,
                                  &reply, &test_error));
  oxl_bytes saved = saved_bytes(oxl_workspace_model(workspace));
  assert_ok(oxl_parse_model(saved, NULL, NULL, &model, &test_error));
  oxl_model_free(model);
  close_example(NULL);
}

OXL_TEST(bad_commands_name_their_cause) {
  static const char *const refusals[][2] = {
      {"jump", "no command 'jump'"},
      {"node", "usage: node NODE"},
      {"node nowhere", "no node 'nowhere'"},
      {"node #99999999999999999999", "no node"},
      {"value '#0'", "no value '#0'"},
      {"window scores 0 0 1 1", "until the model has run"},
      {"window conv1.weight 3 0 1 1", "ROW must be a whole number from 0 to 2"},
      {"window conv1.weight 0 0 1 1 0 1", "INDEX must be a whole number from 0 to 0"},
      {"window conv1.weight 0 0 1 1 0 0 0", "too many indices"},
      {"heatmap conv1.weight 5000 1", "ROWS must be"},
      {"input scores random", "not an input"},
      {"input image sample", "has no sample"},
      {"input image upload empty.npy", "empty.npy"},
      {"input image guess", "not 'guess'"},
  };
  for (size_t i = 0; i < OXL_COUNT(refusals); i++)
    assert_refused(execute(refusals[i][0]), refusals[i][1]);
}

OXL_TEST(random_commands_are_answered) {
  static const char *const verbs[] = {"model", "graph",  "draw",   "node",    "find",
                                      "value", "window", "window", "heatmap", "input",
                                      "seed",  "status", "run",    "stop"};
  static const char *const words[] = {"0",      "0",     "1",      "1",       "2",
                                      "7",      "-1",    "''",     "#0",      "#3",
                                      "#9/0",   "#4/",   "image",  "scores",  "conv2.weight",
                                      "random", "typed", "upload", "2x1x8x8", "\xff"};
  oxl_random random = {3};
  for (int round = 0; round < 5000; round++) {
    oxl_text line = {0}, answer = {0};
    oxl_text_printf(&line, "%s", verbs[oxl_random_between(&random, 0, OXL_COUNT(verbs) - 1)]);
    for (int64_t left = oxl_random_between(&random, 0, 6); left; left--)
      oxl_text_printf(&line, " %s", words[oxl_random_between(&random, 0, OXL_COUNT(words) - 1)]);
    oxl_workspace_answer(workspace, (oxl_bytes){(const uint8_t *)line.data, line.size}, &answer);
    assert_false(answer.failed);
    uint32_t header[2];
    memcpy(header, answer.data, sizeof header);
    json_t *envelope = json_loadb(answer.data + sizeof header, header[1], 0, NULL);
    assert_true(header[0] == OXL_REPLY_VERSION && json_is_object(envelope));
    json_decref(envelope);
    oxl_text_free(&line);
    oxl_text_free(&answer);
  }
}

OXL_TEST(tensors_are_cut_into_tables) {
  const struct {
    oxl_shape shape;
    int leading;
    int64_t rows, columns;
  } cases[] = {{{0}, 0, 1, 1},
               {OXL_SHAPE(1, 1000), 1, 1000, 1},
               {OXL_SHAPE(1, 64, 1, 1), 1, 64, 1},
               {OXL_SHAPE(64, 32, 1, 1), 0, 64, 32},
               {OXL_SHAPE(2, 3, 4, 5), 2, 4, 5}};
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    oxl_tables got = oxl_tables_of(&cases[i].shape);
    assert_true(got.leading == cases[i].leading && got.rows == cases[i].rows &&
                got.columns == cases[i].columns);
  }
}

OXL_TEST(summaries_cope_with_extreme_values) {
  double values[] = {1, -1.5e308, NAN, 2, 1.5e308, 3, 4, -INFINITY}, counts[OXL_MOST_BINS],
         cells[2];
  oxl_tensor tensor = {OXL_F64, OXL_SHAPE(2, 4), values};
  oxl_statistics statistics = oxl_tensor_statistics(&tensor);
  assert_int_equal(oxl_histogram(&tensor, &statistics, counts), OXL_MOST_BINS);
  assert_true(counts[0] == 1 && counts[OXL_MOST_BINS / 2] == 4 && counts[OXL_MOST_BINS - 1] == 1);
  int64_t largest[OXL_MOST_LARGEST], want[] = {4, 6, 5, 3, 0};
  assert_int_equal(oxl_largest(&tensor, 0, oxl_tensor_count(&tensor), 5, largest), 5);
  assert_memory_equal(largest, want, sizeof want);
  oxl_shrink_table(&tensor, 0, 1, 2, cells);
  assert_true(cells[0] == -1.5e308 && isnan(cells[1]));
}

OXL_TEST(few_integers_get_a_bin_each) {
  int32_t values[] = {3, 5, 5, 6};
  oxl_tensor tensor = {OXL_I32, OXL_SHAPE(4), values};
  oxl_statistics statistics = oxl_tensor_statistics(&tensor);
  double counts[OXL_MOST_BINS], want[] = {1, 0, 2, 1};
  assert_int_equal(oxl_histogram(&tensor, &statistics, counts), 4);
  assert_memory_equal(counts, want, sizeof want);
}

#define WITH_EXAMPLE(test) cmocka_unit_test_setup_teardown(test, open_example, close_example)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_EXAMPLE(shapes_are_symbolic_until_a_run),
      WITH_EXAMPLE(a_window_holds_the_cells_asked_for),
      WITH_EXAMPLE(changing_an_input_marks_the_results_as_old),
      WITH_EXAMPLE(a_workspace_that_winds_down_runs_no_more),
      WITH_EXAMPLE(bad_commands_name_their_cause),
      WITH_EXAMPLE(random_commands_are_answered),
      cmocka_unit_test_teardown(whatever_runs_an_endless_loop_can_be_interrupted, free_test_bytes),
      cmocka_unit_test_teardown(pasting_nodes_without_an_opset_leaves_a_model_that_opens,
                                free_test_bytes),
      cmocka_unit_test(tensors_are_cut_into_tables),
      cmocka_unit_test(summaries_cope_with_extreme_values),
      cmocka_unit_test(few_integers_get_a_bin_each),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
