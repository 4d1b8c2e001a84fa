/* Loading, building and inspecting models through the public API. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api_calls.h"
#include "base/file.h"

static oxl_workspace *built(const char *const *commands) {
  oxl_model *model;
  oxl_workspace *workspace;
  assert_ok(oxl_model_new(10, 21, &model, err));
  assert_ok(oxl_workspace_open(model, "test", &workspace, err));
  while (*commands) assert_ok(oxl_workspace_apply(workspace, *commands++, NULL, err));
  return workspace;
}

#define BUILT(...) built((const char *const[]){__VA_ARGS__, NULL})

static oxl_session *session_in(const oxl_workspace *workspace) {
  oxl_program *program;
  oxl_session *session;
  assert_ok(oxl_compile(oxl_workspace_model(workspace), NULL, &program, err));
  assert_ok(oxl_session_create(program, &session, err));
  oxl_program_free(program);
  return session;
}

OXL_TEST(strings_sequences_and_maps_go_both_ways) {
  oxl_workspace *w =
      BUILT("add-input words string[2]", "add-input list sequence(float32[?])",
            "add-input counts map(int64,float32[])", "add StringConcat words words -> twice",
            "add SequenceErase list -> shorter",
            "add ai.onnx.ml.DictVectorizer counts int64_vocabulary=[7, 8, 9] -> row",
            "add ai.onnx.ml.ZipMap row classlabels_int64s=[1, 2, 3] -> maps", "add-output twice",
            "add-output shorter", "add-output maps sequence(map(int64,float32[]))");
  oxl_session *s = session_in(w);
  oxl_workspace_close(w);
  oxl_tensor words;
  assert_ok(oxl_tensor_create(&words, OXL_STRING, &(oxl_shape){1, {2}}, err));
  assert_ok(oxl_tensor_set_string(&words, 1, (oxl_bytes){(const uint8_t *)"a\0b", 3}, err));
  float numbers[] = {4, 5, 6};
  oxl_datum list[] = {FLOATS(numbers, 3), FLOATS(numbers, 1)};
  oxl_datum map[] = {oxl_borrow(OXL_I64, 1, (int64_t[]){2}, (int64_t[]){9, 7}), FLOATS(numbers, 2)};
  oxl_named_datum inputs[] = {{"words", {OXL_TENSOR, words}},
                              {"list", {OXL_SEQUENCE, .items = list, 2}},
                              {"counts", {OXL_MAP, .items = map, 2}}};
  assert_ok(oxl_session_run(s, inputs, 3, err));
  assert_int_equal(oxl_tensor_string(&output(s, 0)->tensor, 0).size, 0);
  assert_memory_equal(oxl_tensor_string(&output(s, 0)->tensor, 1).data, "a\0ba\0b", 7);
  assert_int_equal(output(s, 1)->count, 1);
  assert_floats(&output(s, 1)->items[0], 4, 5, 6);
  assert_floats(&output(s, 2)->items[0].items[1], 5, 0, 4);

  inputs[1].datum = *output(s, 1);
  assert_ok(oxl_session_run(s, inputs, 3, err));
  assert_int_equal(output(s, 1)->count, 0);
  inputs[1].datum = (oxl_datum){OXL_SEQUENCE, .items = list, 2};
  assert_refused(
      oxl_session_run_into(s, inputs, 3, &(oxl_output_buffer){"twice", numbers, 12}, 1, err),
      "no tensor of numbers");
  map[1] = FLOATS(numbers, 1);
  assert_refused(oxl_session_run(s, inputs, 3, err), "as many values");
  oxl_tensor_release(&words);
  oxl_session_free(s);
}

OXL_TEST(edits_leave_programs_and_descriptions_as_they_were) {
  oxl_workspace *w =
      BUILT("add-input x float32[N,2]", "weight w float32[2] zeros", "add Mul x w -> a",
            "add LeakyRelu a alpha=0.5 -> y as last", "add-output y", "meta author nobody");
  float values[] = {2, -4};
  oxl_tensor weight = FLOATS(values, 2).tensor;
  assert_ok(oxl_workspace_set_weight(w, "w", &weight, err));
  values[0] = 0;
  const oxl_model_info *info;
  assert_ok(oxl_inspect(oxl_workspace_model(w), OXL_WITH_NODES, &info, err));
  oxl_session *s = session_in(w);
  char *reply;
  assert_ok(oxl_workspace_apply(w, "delete last", &reply, err));
  assert_non_null(strstr(reply, "\"said\":[\"Deleted"));
  oxl_free(reply);
  assert_refused(oxl_workspace_apply(w, "rename nothing z", &reply, err), "nothing");
  assert_refused(oxl_workspace_apply(w, "save model.onnx", NULL, err), "file");
  assert_ok(oxl_workspace_apply(w, "new --discard", NULL, err));
  oxl_workspace_close(w);

  assert_ok(run_x(s, FLOATS(((float[]){1, 1}), 1, 2)));
  assert_floats(output(s, 0), 2, -2);
  oxl_session_free(s);
  const oxl_graph_info *graph = &info->graph;
  assert_true(graph->node_count == 2 && graph->input_count == 1 && graph->weight_count == 1);
  assert_string_equal(info->metadata[0].value, "nobody");
  assert_string_equal(graph->nodes[1].name, "last");
  assert_true(graph->nodes[1].attrs[0].floats[0] == 0.5F);
  const oxl_type *inferred = graph->nodes[1].inputs[0].type;
  assert_true(inferred->dtype == OXL_F32 && inferred->rank == 2 && inferred->dims[1].size == 2);
  assert_string_equal(inferred->dims[0].name, "N");
  const oxl_tensor *stored;
  assert_ok(oxl_weight_tensor(graph->nodes[0].inputs[1].weight, &stored, err));
  check_floats(stored, (float[]){2, -4}, 2);
  oxl_model_info_free(info);
}

OXL_TEST(inspecting_infers_outputs_and_enters_subgraphs) {
  oxl_model *model = model_of(
      "input x f32[3]; input c bool[]; y = If(c) then_branch={a = Clip(x _ _); output a}"
      "else_branch={output x}; output y");
  const oxl_model_info *brief, *whole;
  assert_ok(oxl_inspect(model, 0, &brief, err));
  assert_ok(oxl_inspect(model, OXL_WITH_NODES, &whole, err));
  oxl_model_free(model);
  assert_true(!brief->graph.node_count && brief->graph.outputs[0].type->dims[0].size == 3);
  const oxl_node_info *choice = whole->graph.nodes;
  assert_true(choice->subgraph_count == 2 && !choice->subgraphs[1].node_count);
  assert_string_equal(choice->subgraphs[0].nodes[0].inputs[1].name, "");
  oxl_model_info_free(brief);
  oxl_model_info_free(whole);
}

static oxl_status fetch(void *calls, const oxl_weight_request *request, oxl_error *why) {
  if (++*(int *)calls == 1) {
    snprintf(why->message, sizeof why->message, "the disk is not ready");
    return OXL_IO_ERROR;
  }
  memcpy(request->data, request->dtype == OXL_I4 ? "\x2f" : (const char *)(float[]){10, 20},
         request->size);
  return OXL_OK;
}

OXL_TEST(weights_come_apart_or_on_demand) {
  oxl_bytes bytes = model_bytes(
      "opset 21 ir 10; input x f32[2]; input u f32[2]; input q i4[2]; const w f32[2] 0 0;"
      "c = Cast(q) to=1; y = Sum(x u w c); output y");
  int calls = 0;
  oxl_named_datum weights[] = {{"w", FLOATS(((float[]){100, 200}), 2)},
                               {"u", FLOATS(NULL, 2)},
                               {"q", oxl_borrow(OXL_I4, 1, (int64_t[]){2}, NULL)}};
  oxl_load_options options = {.weights = weights, 3, fetch, &calls};
  oxl_model *model;
  assert_ok(oxl_parse_model(bytes, NULL, &options, &model, err));
  assert_int_equal(calls, 0);
  uint8_t *saved;
  size_t size;
  assert_refused(oxl_encode_model(model, &saved, &size, err), "': the disk is not ready");
  assert_ok(oxl_encode_model(model, &saved, &size, err));
  oxl_model *models[2] = {model};
  assert_ok(oxl_parse_model((oxl_bytes){saved, size}, NULL, NULL, &models[1], err));
  for (int i = 0; i < 2; i++) {
    oxl_session *s = session_for(models[i], (oxl_compile_options){1});
    assert_ok(run_x(s, FLOATS(((float[]){1000, 2000}), 2)));
    assert_floats(output(s, 0), 1109, 2222);
    oxl_session_free(s);
  }
  assert_int_equal(calls, 3);
  oxl_free(saved);

  const struct {
    oxl_named_datum weight;
    const char *words;
  } wrong[] = {{{"v", weights[0].datum}, "no weight or input named 'v'"},
               {{"y", weights[0].datum}, "no weight or input named 'y'"},
               {{"w", weights[0].datum}, "given twice"},
               {{"q", weights[0].datum}, "weight 'q': its type is float32"},
               {weights[1], "its data is NULL"}};
  for (size_t i = 0; i < OXL_COUNT(wrong); i++) {
    options = (oxl_load_options){.weights = (oxl_named_datum[]){weights[0], wrong[i].weight}, 2};
    assert_refused(oxl_parse_model(bytes, NULL, &options, &model, err), wrong[i].words);
  }
  options = (oxl_load_options){.weights = &(oxl_named_datum){"w", FLOATS(&calls, 1)}, 1};
  assert_refused(oxl_parse_model(bytes, NULL, &options, &model, err), "the model has float32[2]");
}

static oxl_status read_side_file(void *path, const oxl_weight_request *request, oxl_error *why) {
  (void)why;
  assert_string_equal(request->location, "model.onnx.data");
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  assert_int_equal(fseek(file, (long)request->offset, SEEK_SET), 0);
  assert_int_equal(fread(request->data, 1, request->size, file), request->size);
  return fclose(file) ? OXL_IO_ERROR : OXL_OK;
}

OXL_TEST(a_side_file_can_be_anywhere) {
  char folder[] = "/tmp/onnxlab-test-XXXXXX", path[64], side[64], moved[64];
  assert_non_null(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/model.onnx", folder);
  snprintf(side, sizeof side, "%s/model.onnx.data", folder);
  snprintf(moved, sizeof moved, "%s/elsewhere", folder);
  oxl_workspace *w =
      BUILT("add-input x float32[1]", "weight a float32[512] 2", "weight b float32[512] 3",
            "add Sum x a b -> s", "add ReduceMax s -> y", "add-output y", "storage external");
  assert_ok(oxl_save_model(oxl_workspace_model(w), path, err));
  oxl_workspace_close(w);
  assert_int_equal(rename(side, moved), 0);

  static float zeros[512];
  oxl_named_datum weights[] = {{"a", FLOATS(zeros, 512)}, {"b", FLOATS(zeros, 512)}};
  const struct {
    oxl_load_options options;
    float y;
  } cases[] = {{{.fetch_weight = read_side_file, moved}, 6},
               {{.weights = weights, 1, read_side_file, moved}, 4},
               {{.weights = weights, 2}, 1}};
  oxl_model *model;
  assert_refused(oxl_load_model(path, &(oxl_load_options){.weights = weights, 1}, &model, err),
                 "tensor 'b': its side file 'model.onnx.data' is missing");
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    assert_ok(oxl_load_model(path, &cases[i].options, &model, err));
    oxl_session *s = session_for(model, (oxl_compile_options){1});
    assert_ok(run_x(s, FLOATS((float[]){1}, 1)));
    assert_floats(output(s, 0), cases[i].y);
    oxl_session_free(s);
  }
  assert_int_equal(unlink(path) + unlink(moved) + rmdir(folder), 0);
}

OXL_TEST(copied_files_may_be_overwritten) {
  char folder[] = "/tmp/onnxlab-test-XXXXXX", path[64], side[64];
  assert_non_null(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/model.onnx", folder);
  snprintf(side, sizeof side, "%s/model.onnx.data", folder);
  oxl_workspace *w = BUILT("add-input i int64[]", "weight a float32[1100000] 2",
                           "add Gather a i -> y", "add-output y", "storage external");
  for (int has_folder = 0; has_folder < 2; has_folder++) {
    oxl_model *model;
    assert_ok(oxl_save_model(oxl_workspace_model(w), path, err));
    setenv("TMPDIR", has_folder ? folder : path, 1);
    assert_ok(oxl_load_model(path, &(oxl_load_options){.copies_files = true}, &model, err));
    unsetenv("TMPDIR");
    assert_int_equal(truncate(path, 0) + truncate(side, 0) + unlink(path) + unlink(side), 0);
    oxl_file_passed(SIZE_MAX / 2);
    oxl_session *s = session_for(model, (oxl_compile_options){1});
    oxl_named_datum last = {"i", oxl_borrow(OXL_I64, 0, NULL, &(int64_t){-1})};
    assert_ok(oxl_session_run(s, &last, 1, err));
    assert_floats(output(s, 0), 2);
    oxl_session_free(s);
  }
  oxl_workspace_close(w);
  assert_int_equal(rmdir(folder), 0);
}

OXL_TEST(the_programs_locale_changes_no_number) {
  if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) {
    print_message("the locale de_DE.UTF-8 is not installed\n");
    skip();
  }
  oxl_workspace *w =
      BUILT("add-input x float32[1]", "add Mul x 0.5 -> half", "add Cast half to=string -> text",
            "add Cast text to=float32 -> y", "add-output text", "add-output y");
  oxl_session *s = session_in(w);
  assert_ok(run_x(s, FLOATS((float[]){3}, 1)));
  assert_string_equal((const char *)oxl_tensor_string(&output(s, 0)->tensor, 0).data, "1.5");
  assert_floats(output(s, 1), 1.5F);
  assert_string_equal(localeconv()->decimal_point, ",");
  setlocale(LC_NUMERIC, "C");
  oxl_session_free(s);
  oxl_workspace_close(w);
}

int main(void) {
  use_counting_heap();
  const struct CMUnitTest tests[] = {
      TEST(strings_sequences_and_maps_go_both_ways),
      TEST(edits_leave_programs_and_descriptions_as_they_were),
      TEST(inspecting_infers_outputs_and_enters_subgraphs),
      TEST(weights_come_apart_or_on_demand),
      TEST(a_side_file_can_be_anywhere),
      TEST(copied_files_may_be_overwritten),
      TEST(the_programs_locale_changes_no_number),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
