/* A plan for least memory, against the plain one, on seeded stacks of layers. The floats are small
 * whole numbers, so every order of adding gives the same bits. */
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "engine/engine.h"
#include "kernels/lean.h"
#include "model_text.h"
#include "testing.h"

typedef struct {
  oxl_random random;
  oxl_text text;
  const char *type; /* Of the latest value, which is called v and its number. */
  int value, images, channels, height, width;
} network;

static int draw(network *n, int low, int high) {
  return (int)oxl_random_between(&n->random, low, high);
}

#define SAY(n, ...) oxl_text_printf(&(n)->text, __VA_ARGS__)

static bool is_float(const network *n) { return *n->type == 'f'; }
static const char *byte_type(network *n) { return draw(n, 0, 1) ? "u8" : "i8"; }

/* Ends a constant's statement. */
static void say_numbers(network *n, const char *type, int count) {
  int low = *type == 'f' ? -2 : *type == 'u' ? 0 : -128;
  /* The last float may need float16 or float32, where the others fit bfloat16. */
  int wide = *type == 'f' && count ? draw(n, 0, 2) : 0;
  if (wide) count--;
  while (count--) SAY(n, " %d", draw(n, low, *type == 'f' ? 2 : low + 255));
  SAY(n, "%s;", !wide ? "" : wide == 1 ? " 257" : " 2049");
}

/* Declares the scales and zero points of a layer of bytes, and sets the type of its result. */
static void say_quantization(network *n, const char *weight_type, int filters, int depth) {
  int id = n->value, count = draw(n, 0, 1) ? filters : 1;
  SAY(n, "const one%d f32[] 1; const az%d %s[]", id, id, n->type);
  say_numbers(n, n->type, 1);
  SAY(n, "const ws%d f32[%d]", id, count);
  for (int i = 0; i < count; i++) SAY(n, " %g", draw(n, 2, 9) * 0.004 / (depth + 3));
  SAY(n, "; const wz%d %s[%d]", id, weight_type, count);
  bool centred = draw(n, 0, 1);
  for (int i = 0; centred && i < count; i++) SAY(n, *weight_type == 'u' ? " 128" : " 0");
  say_numbers(n, weight_type, centred ? 0 : count);
  n->type = byte_type(n);
  SAY(n, "const yz%d %s[] %d;", id, n->type, draw(n, 0, 40) + (*n->type == 'u' ? 100 : -20));
}

static int draw_axis(network *n, int *size, int *geometry, bool pools) {
  int window = draw(n, 1, 3), dilation = pools || draw(n, 0, 3) ? 1 : 2,
      stride = draw(n, 0, 2) ? 1 : 2;
  int reach = (window - 1) * dilation + 1, before = draw(n, 0, 1) ? draw(n, 0, reach - pools) : 0;
  int after = (int)oxl_max(before ? draw(n, 0, pools ? 1 : 2) : 0, reach - *size - before);
  *size = (*size + before + after - reach) / stride + 1;
  memcpy(geometry, (int[]){dilation, stride, before, after}, 4 * sizeof(int));
  return window;
}

static void add_convolution(network *n) {
  int id = n->value++, kind = draw(n, 0, 3), y[4], x[4];
  int groups = kind == 0 ? n->channels : kind == 1 && n->channels % 2 == 0 ? 2 : 1;
  int filters = groups * (kind == 0 ? 1 + !draw(n, 0, 5) : draw(n, 1, draw(n, 0, 4) ? 8 : 40));
  int rows = draw_axis(n, &n->height, y, false), cols = draw_axis(n, &n->width, x, false);
  int channels = n->channels / groups, depth = channels * rows * cols;
  const char *weight_type = is_float(n) ? "f32" : byte_type(n);
  SAY(n, "const w%d %s[%d,%d,%d,%d]", id, weight_type, filters, channels, rows, cols);
  say_numbers(n, weight_type, filters * depth);
  SAY(n, "const b%d %s[%d]", id, is_float(n) ? "f32" : "i32", filters);
  say_numbers(n, is_float(n) ? "f32" : "i8", filters);
  if (is_float(n)) {
    SAY(n, "c%d = Conv(v%d w%d b%d)", id, id, id, id);
  } else {
    n->value--;
    say_quantization(n, weight_type, filters, depth);
    SAY(n, "v%d = QLinearConv(v%d one%d az%d w%d ws%d wz%d one%d yz%d b%d)", ++n->value, id, id, id,
        id, id, id, id, id, id);
  }
  SAY(n, " group=%d dilations=[%d %d] strides=[%d %d] pads=[%d %d %d %d];", groups, y[0], x[0],
      y[1], x[1], y[2], x[2], y[3], x[3]);
  if (is_float(n)) SAY(n, "v%d = Clip(c%d low high);", n->value, id);
  n->channels = filters;
}

static void add_product(network *n) {
  int id = n->value, columns = draw(n, 1, 9);
  const char *weight_type = is_float(n) ? "f32" : byte_type(n);
  SAY(n, "const w%d %s[%d,%d]", id, weight_type, n->width, columns);
  say_numbers(n, weight_type, n->width * columns);
  if (is_float(n)) {
    SAY(n, "c%d = MatMul(v%d w%d); v%d = Clip(c%d low high);", id, id, id, id + 1, id);
  } else {
    say_quantization(n, weight_type, columns, n->width);
    SAY(n, "v%d = QLinearMatMul(v%d one%d az%d w%d ws%d wz%d one%d yz%d);", id + 1, id, id, id, id,
        id, id, id, id);
  }
  n->value++;
  n->width = columns;
}

/* Bytes go through floats, as they do in a quantized model. */
static void add_pool_or_function(network *n) {
  int id = n->value++, kind = is_float(n) ? 0 : draw(n, 0, 4), y[4], x[4];
  const char *in = is_float(n) ? "v" : "f", *out = is_float(n) ? "v" : "g";
  if (!is_float(n))
    SAY(n, "const s%d f32[] 0.03; const z%d %s[] 20; f%d = DequantizeLinear(v%d s%d z%d);", id, id,
        n->type, id, id, id, id);
  if (kind == 4) SAY(n, "t%d = ReduceMax(f%d) axes=[1];", id, id);
  SAY(n, "%s%d = ", out, id + 1);
  if (kind < 2) {
    int rows = draw_axis(n, &n->height, y, true), cols = draw_axis(n, &n->width, x, true);
    SAY(n, "%s(%s%d) kernel_shape=[%d %d] strides=[%d %d] pads=[%d %d %d %d]",
        kind ? "AveragePool" : "MaxPool", in, id, rows, cols, y[1], x[1], y[2], x[2], y[3], x[3]);
    SAY(n, kind && draw(n, 0, 1) ? " count_include_pad=1;" : ";");
  } else if (kind == 4) {
    SAY(n, "Sub(f%d t%d);", id, id);
  } else {
    SAY(n, "%s(f%d);", kind == 2 ? "HardSwish" : "Tanh", id);
  }
  if (!is_float(n)) SAY(n, "v%d = QuantizeLinear(g%d s%d z%d);", id + 1, id + 1, id, id);
}

static void add_layer(network *n) {
  int id = n->value, kind = draw(n, 0, 14);
  if (kind > 7) add_convolution(n);
  if (kind > 4 && kind <= 7) add_pool_or_function(n);
  if (kind == 4) add_product(n);
  if (kind >= 4) return;
  n->value++;
  if (kind == 0) {
    SAY(n, "v%d = Slice(v%d last first axis back);", id + 1, id);
  } else if (kind == 1 && n->channels < 20) {
    SAY(n, "v%d = Concat(v%d v%d) axis=1;", id + 1, id, id);
    n->channels *= 2;
  } else if (kind == 2) {
    SAY(n, "a%d = Abs(v%d); v%d = Sub(a%d v%d);", id, id, id + 1, id, id);
  } else { /* All of it becomes one row, which a product reads in place. */
    n->width *= n->height * n->channels;
    n->height = n->channels = 1;
    SAY(n, "v%d = Reshape(v%d row);", id + 1, id);
    add_product(n);
  }
}

static oxl_session *run(const oxl_model *model, bool least_memory, const oxl_named_datum *input,
                        oxl_program **program, oxl_observer *observer, void *context) {
  bool has_floats = input->datum.tensor.dtype == OXL_F32; /* Winograd would round floats. */
  oxl_compile_options options = {1, .unoptimized = has_floats && !least_memory,
                                 .least_memory = least_memory};
  oxl_session *session;
  assert_ok(oxl_compile(model, &options, program, &test_error));
  assert_ok(oxl_session_create(*program, &session, &test_error));
  oxl_session_observe(session, observer, context);
  assert_ok(oxl_session_run(session, input, 1, &test_error));
  return session;
}

typedef struct {
  int layers, overwriting;
} census;

static bool count(void *context, const oxl_step *step, void *const *operands, bool done) {
  census *c = context;
  if (!done || strncmp(step->kernel->name, "lean", 4) != 0 || step->operand_count < 3) return true;
  const oxl_lean_params *p = step->params;
  bool bytes = strstr(step->kernel->name, "bytes");
  uintptr_t result =
      (uintptr_t)operands[bytes ? OXL_INTEGER_OWN_OPERANDS : OXL_LEAN_FLOAT_OPERANDS];
  c->layers++;
  c->overwriting +=
      (uintptr_t)operands[OXL_LEAN_A] - result <
      (uintptr_t)p->pixels * p->groups * p->filters * oxl_dtype_size(p->epilogue.formula.result);
  return true;
}

static void check_network(uint64_t seed, census *c) {
  network n = {{seed}};
  n.type = seed % 2 ? "f32" : byte_type(&n);
  n.images = draw(&n, 0, 3) ? 1 : 2, n.channels = draw(&n, 1, 12);
  n.height = draw(&n, 1, 9), n.width = draw(&n, 1, 9);
  oxl_tensor x;
  oxl_dtype dtype = is_float(&n) ? OXL_F32 : *n.type == 'u' ? OXL_U8 : OXL_I8;
  assert_ok(oxl_tensor_create(&x, dtype, &OXL_SHAPE(n.images, n.channels, n.height, n.width),
                              &test_error));
  for (int64_t i = 0; i < oxl_tensor_count(&x); i++)
    if (is_float(&n))
      ((float *)x.data)[i] = (float)draw(&n, -3, 3);
    else
      ((uint8_t *)x.data)[i] = (uint8_t)draw(&n, 0, 255);
  SAY(&n, "opset 14; input v0 %s[%d,%d,%d,%d];", n.type, n.images, n.channels, n.height, n.width);
  SAY(&n,
      "const low f32[] -9; const high f32[] 9; const row i64[4] 0 1 1 -1; const last i64[1] -1;"
      "const first i64[1] -999; const axis i64[1] 2; const back i64[1] -1;");
  for (int layers = draw(&n, 2, 6); layers--;) add_layer(&n);
  SAY(&n, "output v%d;", n.value);
  oxl_model *model = model_of(n.text.data);
  oxl_program *programs[2];
  oxl_named_datum input = {"v0", oxl_datum_of(x)};
  oxl_session *plain = run(model, false, &input, &programs[0], NULL, NULL);
  oxl_session *lean = run(model, true, &input, &programs[1], count, c);
  const oxl_tensor *want = &oxl_session_outputs(plain, &(size_t){0})->datum.tensor;
  const oxl_tensor *got = &oxl_session_outputs(lean, &(size_t){0})->datum.tensor;
  if (memcmp(want->data, got->data, oxl_tensor_bytes(want)) != 0)
    fail_msg("seed %d gives other results", (int)seed);
  oxl_session_free(plain), oxl_session_free(lean);
  oxl_program_free(programs[0]), oxl_program_free(programs[1]);
  oxl_model_free(model);
  oxl_tensor_release(&x);
  oxl_text_free(&n.text);
}

OXL_TEST(results_are_the_same_though_layers_overwrite_their_inputs) {
  census c = {0};
  for (uint64_t seed = 0; seed < 600; seed++) check_network(seed, &c);
  assert_true(c.layers > 900);
  assert_true(c.overwriting > 50);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(results_are_the_same_though_layers_overwrite_their_inputs)};
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
