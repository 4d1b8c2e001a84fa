/* Fails each allocation in turn, behind the public API. A call then says that memory ran out, works
 * when it is made again, and leaks nothing; and no result differs from that of an untroubled run.
 *
 * `test_allocations MODEL...` does the same for those models, with the inputs of the
 * test_data_set_0 beside them if there is one. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "counting_heap.h"
#include "formats/onnx.h"
#include "model_text.h"
#include "onnxlab/onnxlab.h"
#include "testing.h"
#include "tools/inputs.h"

#define DIGITS "examples/digits/model.onnx"

typedef struct {
  const char *name;
  const char *text; /* If NULL, `name` is the model's path. */
  oxl_load_options loading;
  oxl_compile_options compiling;
  const char *fed_output, *fed_input;
  const char *const *commands;
  bool saves, is_caffe2;
} scenario;

typedef struct {
  const scenario *plan;
  oxl_bytes bytes;
  const oxl_data_set *inputs;
  bool retries;
  uint32_t digest; /* Of all the results. */
  oxl_model *model;
  const oxl_model_info *info;
  oxl_program *program;
  oxl_session *session;
  oxl_workspace *workspace;
} trial;

static char folder[40], saved_path[64];

static void complain(const trial *t, const char *call, const char *what) {
  fail_msg("%s, with allocation %ld failing%s: %s: %s", t->plan->name, heap.first_failure,
           t->retries ? "" : " and all after it", call, what);
}

static void expect_no_memory(const trial *t, const char *call, oxl_status status) {
  if (status != OXL_NO_MEMORY || !strstr(test_error.message, "memory"))
    complain(t, call, test_error.message);
}

/* Leaves the function if memory is gone for good. */
#define STEP(call)                                               \
  do {                                                           \
    oxl_status first = (call);                                   \
    if (first == OXL_OK) break;                                  \
    expect_no_memory(t, #call, first);                           \
    if (!t->retries) return false;                               \
    if ((call) != OXL_OK) complain(t, #call, "it failed again"); \
  } while (0)

static void digest_bytes(trial *t, oxl_bytes bytes) {
  t->digest = t->digest * 31 + oxl_hash_bytes(bytes.data, bytes.size);
}

static void digest(trial *t, const oxl_datum *datum) {
  const oxl_tensor *tensor = &datum->tensor;
  for (size_t i = 0; i < datum->count; i++) digest(t, &datum->items[i]);
  if (datum->kind != OXL_TENSOR) return;
  if (tensor->dtype != OXL_STRING)
    digest_bytes(t, (oxl_bytes){tensor->data, oxl_tensor_bytes(tensor)});
  for (int64_t i = 0; tensor->dtype == OXL_STRING && i < oxl_tensor_count(tensor); i++)
    digest_bytes(t, oxl_tensor_string(tensor, i));
}

static bool run(trial *t, const oxl_model *model) {
  const scenario *plan = t->plan;
  oxl_error *err = &test_error;
  STEP(oxl_compile(model, &plan->compiling, &t->program, err));
  STEP(oxl_session_create(t->program, &t->session, err));
  if (plan->fed_input)
    STEP(oxl_session_feed_back(t->session, plan->fed_output, plan->fed_input, err));
  for (int round = 0; round < (plan->fed_input ? 5 : 2); round++) {
    size_t count = t->inputs->count - (round && plan->fed_input); /* That one is the last. */
    STEP(oxl_session_run(t->session, t->inputs->items, count, err));
    const oxl_named_datum *outputs = oxl_session_outputs(t->session, &count);
    for (size_t i = 0; i < count; i++) {
      oxl_datum taken = {0};
      if (outputs[i].datum.kind) STEP(oxl_session_take_output(t->session, i, &taken, err));
      digest(t, &taken);
      oxl_datum_release(&taken);
    }
  }
  return true;
}

static bool encode(trial *t, const oxl_model *model) {
  uint8_t *bytes;
  size_t size;
  STEP(oxl_encode_model(model, &bytes, &size, &test_error));
  digest_bytes(t, (oxl_bytes){bytes, size});
  oxl_free(bytes);
  return true;
}

static bool load(trial *t) {
  const scenario *plan = t->plan;
  STEP(plan->text ? oxl_parse_model(t->bytes, NULL, &plan->loading, &t->model, &test_error)
                  : oxl_load_model(plan->name, &plan->loading, &t->model, &test_error));
  return true;
}

static oxl_status open_workspace(trial *t) {
  if (!t->model && !load(t)) return OXL_NO_MEMORY;
  oxl_model *given = t->model;
  t->model = NULL;
  return oxl_workspace_open(given, "test", &t->workspace, &test_error);
}

static bool edit(trial *t) {
  oxl_error *err = &test_error;
  STEP(open_workspace(t));
  oxl_tensor bias = oxl_borrow(OXL_F32, 1, (int64_t[]){10}, (float[10]){1, 2, 3}).tensor;
  STEP(oxl_workspace_set_weight(t->workspace, "classify.bias", &bias, err));
  for (const char *const *command = t->plan->commands; *command; command++)
    STEP(oxl_workspace_apply(t->workspace, *command, NULL, err));
  char *reply;
  STEP(oxl_workspace_apply(t->workspace, "history", &reply, err));
  oxl_free(reply);
  const oxl_model *edited = oxl_workspace_model(t->workspace);
  if (t->plan->saves) {
    STEP(oxl_save_model(edited, saved_path, err));
    STEP(oxl_load_model(saved_path, NULL, &t->model, err));
  }
  /* An edit that failed has used up some numbers for names, so only the operators are compared. */
  STEP(oxl_inspect(edited, OXL_WITH_NODES, &t->info, err));
  for (size_t i = 0; i < t->info->graph.node_count; i++) {
    const char *op_type = t->info->graph.nodes[i].op_type;
    digest_bytes(t, (oxl_bytes){(const uint8_t *)op_type, strlen(op_type)});
  }
  return run(t, t->plan->saves ? t->model : edited);
}

static bool work(trial *t) {
  if (!load(t)) return false;
  if (t->plan->commands) return edit(t);
  STEP(oxl_inspect(t->model, OXL_WITH_NODES, &t->info, &test_error));
  STEP(oxl_check_support(t->model, &test_error));
  return run(t, t->model) && encode(t, t->model);
}

/* Gives how many files there were. */
static int empty_folder(void) {
  int count = 0;
  DIR *entries = opendir(folder);
  for (const struct dirent *entry; entries && (entry = readdir(entries));)
    count += !unlinkat(dirfd(entries), entry->d_name, 0);
  if (entries) closedir(entries);
  return count;
}

/* Gives whether it came to its end. */
static bool attempt(trial *t, long failing) {
  long live = heap.live;
  heap.requests = 0;
  heap.first_failure = failing;
  heap.last_failure = t->retries ? failing : LONG_MAX;
  bool done = work(t);
  oxl_model_free(t->model);
  oxl_model_info_free(t->info);
  oxl_workspace_close(t->workspace);
  oxl_program_free(t->program);
  oxl_session_free(t->session);
  heap.last_failure = 0;
  if (heap.live != live) complain(t, "the end", "memory has leaked");
  bool saved = !access(saved_path, F_OK);
  /* Telling whether a side file is still in use takes memory too. */
  if (empty_folder() > (saved ? 2 : 0) && t->retries)
    complain(t, "the end", "a save has left files behind");
  return done;
}

static bool read_test_inputs(const char *model_path, const oxl_model *model, oxl_data_set *inputs) {
  const char *slash = strrchr(model_path, '/');
  for (size_t i = 0; slash && i < model->graph->input_count; i++) {
    const oxl_value *input = model->graph->inputs[i];
    char path[PATH_MAX];
    oxl_bytes bytes;
    oxl_named_datum read;
    if (input->initializer) continue;
    snprintf(path, sizeof path, "%.*s/test_data_set_0/input_%zu.pb", (int)(slash - model_path),
             model_path, inputs->count);
    if (oxl_file_map(path, &bytes, &test_error) != OXL_OK) return false;
    assert_ok(oxl_pb_parse(bytes, NULL, input->declared, &inputs->names, &read, &test_error));
    assert_ok(oxl_data_set_add(inputs, input->name, &read.datum, &test_error));
    oxl_file_unmap(&bytes);
  }
  return slash;
}

static void fail_each_allocation(void **state) {
  const scenario *plan = *state;
  oxl_data_set inputs = {0};
  heap.first_failure = heap.last_failure = 0;
  trial start = {plan, .inputs = &inputs};
  if (plan->text)
    start.bytes = plan->is_caffe2 ? (oxl_bytes){(const uint8_t *)plan->text, strlen(plan->text)}
                                  : model_bytes(plan->text);
  trial untroubled = start;
  assert_true(load(&untroubled));
  if (plan->text || !read_test_inputs(plan->name, untroubled.model, &inputs))
    assert_ok(oxl_make_up_inputs(untroubled.model, &(oxl_made_up_options){0}, &inputs, NULL,
                                 &test_error));
  oxl_model_free(untroubled.model);
  untroubled = start;
  untroubled.retries = true;
  assert_true(attempt(&untroubled, 0));
  long count = heap.requests;
  assert_true(count > 20);
  for (long i = 0; i < 2 * count; i++) {
    trial t = start;
    t.retries = i < count;
    if (attempt(&t, i % count + 1) && t.digest != untroubled.digest)
      complain(&t, "the end", "the results differ");
  }
  oxl_data_set_free(&inputs);
  free_test_bytes(NULL);
  assert_int_equal(heap.live, 0);
}

static oxl_status fetch_ones(void *context, const oxl_weight_request *request, oxl_error *err) {
  (void)context, (void)err;
  memset(request->data, 0x3f, request->size);
  return OXL_OK;
}

static oxl_status copy_input(const oxl_operator_call *call, oxl_error *err) {
  (void)err;
  memcpy(call->outputs[0].data, call->inputs[0].data, oxl_tensor_bytes(&call->inputs[0]));
  return OXL_OK;
}

static float given_bias[4] = {1, 2, 3, 4};
static const oxl_named_datum given_weights[] = {
    {"w", {OXL_TENSOR, {OXL_F32, {2, {3, 4}}}}},
    {"b", {OXL_TENSOR, {OXL_F32, {1, {4}}, given_bias}}}};

#define COMMANDS(...) .commands = ((const char *const[]){__VA_ARGS__, NULL})

static const scenario scenarios[] = {
    {DIGITS, .compiling = {1}},
    {"threads and extra outputs",
     "input x f32[64,96]; const w f32[96,128]; a = MatMul(x w); b = Relu(a); y = Softmax(b); "
     "output y",
     .compiling = {2, .extra_outputs = (const char *const[]){"a"}, .extra_output_count = 1}},
    {"control flow",
     "input x f32[3]; const n i64[] 3; const zero f32[] 0;"
     "l s = Loop(n _ x) body={input i i64[]; input c bool[]; input v f32[3]; m = ReduceSum(v) "
     "keepdims=0;"
     "  up = Greater(m zero); w = If(up) then_branch={a = Neg(v); output a} else_branch={b = "
     "Abs(v); output b};"
     "  d = Identity(c); e = Add(w x); output d; output w; output e};"
     "z = NonZero(l); output z; output s",
     .compiling = {1}},
    {"sequences and strings",
     "input x f32[4,2]; s = SplitToSequence(x); t = SequenceInsert(s x); c = ConcatFromSequence(t) "
     "axis=0;"
     "text = Cast(c) to=8; u = Transpose(text); output t; output u",
     .compiling = {1, .all_values = true}},
    {"an imported model",
     "name: 'net' op { output: 'w' type: 'GivenTensorFill' arg { name: 'shape' ints: [2] }"
     "arg { name: 'values' floats: [1, -2] } } op { input: ['x', 'w'] output: 'y' type: 'Mul' }",
     .loading = {&(const oxl_input_hint){"x", {1, {2}}}, 1}, .compiling = {1}, .is_caffe2 = true},
    {"a cache",
     "opset 13; input x f32[2,1,3]; input past f32[2,T,3]; next = Concat(past x) axis=1;"
     "y = ReduceMax(next) axes=[1]; output next; output y",
     .compiling = {1}, .fed_output = "next", .fed_input = "past"},
    {"weights apart, and a custom operator",
     "input x f32[2,3]; input w f32[3,4]; input b f32[4]; a = Gemm(x w b); y = Copy(a); output y",
     .loading = {.weights = given_weights, .weight_count = 2, .fetch_weight = fetch_ones},
     .compiling = {1}},
    {DIGITS, .compiling = {1},
     COMMANDS("rename strokes found", "insert Mul scores 0.5", "delete softmax", "undo", "redo",
              "meta author nobody", "list")},
    {DIGITS, .compiling = {1}, COMMANDS("storage external"), .saves = true},
    {DIGITS, .compiling = {1},
     COMMANDS("group block relu1 pool1", "add pooling strokes -> more", "add-output more",
              "opset 18", "optimize")},
};

int main(int argc, char **argv) {
  use_counting_heap();
  /* Hundreds of saves would each wait for a disk. */
  snprintf(folder, sizeof folder, "%s/onnxlab-test-XXXXXX",
           access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
  if (!mkdtemp(folder) ||
      oxl_register_operator(&(oxl_operator){"", "Copy", .run = copy_input}, &test_error) != OXL_OK)
    return 1;
  snprintf(saved_path, sizeof saved_path, "%s/model.onnx", folder);
  int failures = 0;
  for (size_t i = 0; i < (argc > 1 ? (size_t)argc - 1 : OXL_COUNT(scenarios)); i++) {
    scenario plan = argc > 1 ? (scenario){argv[i + 1], .compiling = {1}} : scenarios[i];
    const struct CMUnitTest tests[] = {{plan.name, fail_each_allocation, .initial_state = &plan}};
    failures += cmocka_run_group_tests(tests, NULL, NULL);
  }
  empty_folder();
  rmdir(folder);
  return failures != 0;
}
