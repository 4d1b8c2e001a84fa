/* Which rules fire, and which must not. tests/e2e/test_passes.py checks the numbers. */
#include "base/text.h"
#include "engine/engine.h"
#include "formats/onnx.h"
#include "model_text.h"
#include "passes/passes.h"
#include "testing.h"

#define IMAGE "input x f32[N,2,5,5]; const w f32[3,2,1,1];"
#define NORM "const s f32[3]; y = BatchNormalization(c s s s s)"
#define PADS "const p i64[8] 0 0 1 2 0 0 3 4;"
#define ERF                                                                          \
  "input x f32[N,4]; const r f32[] 1.4142135; const one f32[] 1; const h f32[] 0.5;" \
  "d = Div(x r); e = Erf(d); g = Add(e one);"
#define CENTRED                                                           \
  "const two f32[] 2; const eps f32[] 1e-5; m = ReduceMean(x) axes=[-1];" \
  "d = Sub(x m); q = Pow(d two);"
#define DIVIDED "e = Add(v eps); r = Sqrt(e); n = Div(d r);"

typedef struct {
  const char *text, *want; /* With a "(", `want` gives the wires too. */
  int initializers;
  bool portable;
} rewrite_case;

static const rewrite_case cases[] = {
    /* Constants and dead code. */
    {"input x f32[2]; a = Constant() value=@f32[2]; b = Neg(a); y = Add(x b); output y",
     "Add(x,b)->y", 1},
    {"a = Constant() value_ints=[1 2]; output a", "", 1},
    {"input x f32[N,3]; const i i64[] 1; s = Shape(x); y = Gather(s i); output y", "", 1},
    {"input x f32[N,3]; const i i64[] 0; s = Shape(x); y = Gather(s i); output y", "Shape Gather",
     1},
    {"input x f32[N]; a = Neg(x); info a f32[7]; y = Shape(a); output y", "Neg Shape"},
    {"const s i64[2] 1000 1000; y = ConstantOfShape(s); output y", "ConstantOfShape", 1},
    {"const s i64[2] 10 10; y = ConstantOfShape(s); output y", "", 1},
    {"const h f16[9000]; y = Cast(h) to=1; output y", "", 1},
    {"const h f16[9000]; y = Cast(h) to=1; output y", "Cast", 1, .portable = true},
    {"const a f32[2]; y = RandomUniformLike(a); output y", "RandomUniformLike", 1},
    {"const a f32[2]; const i i64[] 5; y = Gather(a i); z = Unheard(a); output z", "Unheard", 1},
    {"input x f32[2]; input k f32[2]; const k f32[2]; const w f32[2]; a = Add(x w); b = Neg(a); "
     "output x",
     "", 1},
    {"input c bool[]; input x f32[2]; a = Neg(x); b = Abs(x); const k f32[2];"
     "y = If(c) then_branch={ u = Exp(b); t = Exp(a); output t }"
     " else_branch={ j = Neg(k); e = Add(x j); output e }; output y",
     "Neg If{Exp}{Add}"},
    /* No-ops. */
    {"input x f32[2]; a = Identity(x); b = Cast(a) to=1; c m = Dropout(b); y = Neg(c); output y",
     "Neg(x)->y"},
    {"input x f32[2]; a = Neg(x); z = Abs(a); y = Identity(a); output y; output z",
     "Neg(x)->y Abs(y)->z"},
    {"input x f32[2]; y = Identity(x); output y", "Identity(x)->y"},
    {"input x f32[2]; a = Neg(x); y = Identity(a); output a; output y", "Neg Identity"},
    {"input x f32[2]; a m = Dropout(x); y = Neg(a); output y; output m", "Dropout Neg"},
    {"input x f32[2]; input t bool[]; a = Dropout(x _ t); y = Neg(a); output y", "Dropout Neg"},
    {"input x f32[2]; a = Cast(x) to=10; y = Cast(a) to=1; output y", "Cast Cast"},
    {"input c bool[]; input x f32[2]; a = Identity(x); y = If(c) then_branch={ const x f32[2];"
     "t = Add(a x); output t } else_branch={ e = Neg(a); output e }; output y",
     "Identity If{Add}{Neg}"},
    {"input x f32[N,2]; s = Shape(x); a = Reshape(x s); y = Neg(a); output y", "Neg(x)->y"},
    /* Repeats and chains. */
    {"input x f32[2]; a = Neg(x); b = Neg(x); y = Add(a b); output y", "Neg(x)->a Add(a,a)->y"},
    {"input x f32[2]; a = RandomNormalLike(x); b = RandomNormalLike(x); y = Sub(a b); output y",
     "RandomNormalLike RandomNormalLike Sub"},
    {"input x f32[2]; a = Concat(x x) axis=0; y = Concat(a x) axis=-1; output y",
     "Concat(x,x,x)->y"},
    {"input x f32[2,2]; a = Concat(x x) axis=0; y = Concat(a a) axis=1; output y", "Concat Concat"},
    /* A default is a constant for the engine alone. */
    {"input k f32[2]; const k f32[2]; y = Neg(k); output y", "", 2},
    {"input k f32[2]; const k f32[2]; y = Neg(k); output y", "Neg", 1, .portable = true},
    /* Into the weights of the layer before. */
    {IMAGE "c = Conv(x w);" NORM "; output y", "Conv(x,y_weights,y_bias)->y", 2},
    {IMAGE "c = Conv(x w);" NORM "; output y; output c", "Conv BatchNormalization", 2},
    {IMAGE "c = Conv(x w); const s f32[3]; y a b = BatchNormalization(c s s s s) training_mode=1; "
           "output y",
     "Conv BatchNormalization", 2},
    {"input x f32[1,2,4]; const w f32[2,3,2]; c = ConvTranspose(x w);" NORM "; output y",
     "ConvTranspose", 2},
    {"input x f32[4,2]; const w f32[2,3]; c = Gemm(x w);" NORM "; output y", "Gemm", 2},
    {"input x f32[4,2]; const w f32[2,3]; const b f32[4,3]; c = Gemm(x w b);" NORM "; output y",
     "Gemm BatchNormalization", 3},
    {IMAGE "const k f32[3,1,1]; c = Conv(x w); m = Mul(k c); y = Add(m k); output y", "Conv", 2},
    {IMAGE "const k f32[1,1,5]; c = Conv(x w); y = Mul(c k); output y", "Conv Mul", 2},
    {"input x f32[1,2,3,3]; const w f32[3,2,1,1]; const k f32[3]; c = Conv(x w); y = Add(c k); "
     "output y",
     "Conv Add", 2},
    {IMAGE "const k f32[1,1,1,1,1]; c = Conv(x w); y = Mul(c k); output y", "Conv Mul", 2},
    {IMAGE "const k f32[] inf; c = Conv(x w); y = Mul(c k); output y", "Conv Mul", 2},
    /* Padding. */
    {IMAGE PADS "a = Pad(x p); y = Conv(a w) pads=[1 1 1 1]; output y", "Conv(x,w)->y", 1},
    {IMAGE PADS "a = Pad(x p); y = MaxPool(a) kernel_shape=[2 2]; output y", "Pad MaxPool", 1},
    {IMAGE PADS "a = Pad(x p) mode='edge'; y = Conv(a w); output y", "Pad Conv", 2},
    {IMAGE PADS "const v f32[] 1; a = Pad(x p v); y = Conv(a w); output y", "Pad Conv", 3},
    {IMAGE PADS "a = Pad(x p); y = Conv(a w) auto_pad='SAME_UPPER'; output y", "Pad Conv", 2},
    {IMAGE "const p i64[8] 0 0 -1 0 0 0 1 0; a = Pad(x p); y = Conv(a w); output y", "Pad Conv", 2},
    {IMAGE "const p i64[8] 1 0 0 0 0 0 0 0; a = Pad(x p); y = Conv(a w); output y", "Pad Conv", 2},
    /* GELU. */
    {ERF "a = Mul(x g); y = Mul(a h); output y", "Gelu(x)->y"},
    {ERF "a = Mul(h x); y = Mul(a g); output y", "Gelu(x)->y"},
    {ERF "a = Mul(g h); y = Mul(x a); output y", "Gelu(x)->y"},
    {"opset 20;" ERF "a = Mul(x g); y = Mul(a h); output y", "Gelu", .portable = true},
    {ERF "a = Mul(x g); y = Mul(a h); output y", "Div Erf Add Mul Mul", 3, .portable = true},
    {ERF "a = Mul(x g); y = Mul(a h); output y; output e", "Div Erf Add Mul Mul", 3},
    {ERF "a = Mul(x g); y = Mul(a r); output y", "Div Erf Add Mul Mul", 2},
    {ERF "input z f32[N,4]; a = Mul(z g); y = Mul(a h); output y", "Div Erf Add Mul Mul", 3},
    {ERF "const wide f32[1,1,1] 0.5; a = Mul(x g); y = Mul(a wide); output y",
     "Div Erf Add Mul Mul", 3},
    /* Layer norm. */
    {"opset 13; input x f32[N,4];" CENTRED "v = ReduceMean(q) axes=[1];" DIVIDED
     "const k f32[4]; a = Mul(k n); y = Add(a k); output y",
     "LayerNormalization(x,k,k)->y", 1},
    {"input x f32[4,4];" CENTRED "v = ReduceMean(q) axes=[1];" DIVIDED
     "const k f32[4,1]; y = Mul(n k); output y",
     "LayerNormalization Mul", 2},
    {"input x f32[4,4];" CENTRED "v = ReduceMean(q) axes=[0];" DIVIDED "output n",
     "ReduceMean Sub Pow ReduceMean Add Sqrt Div", 2},
    {"input x f32[4,4];" CENTRED "v = ReduceMean(q) axes=[1] keepdims=0;" DIVIDED "output n",
     "ReduceMean Sub Pow ReduceMean Add Sqrt Div", 2},
};

static oxl_status run_passes(oxl_model *model, bool optimize, bool portable) {
  oxl_target target = {.threads = 1};
  return oxl_run_passes(model, &(oxl_pass_options){oxl_evaluate_node, &target, optimize, portable},
                        &test_error);
}

OXL_TEST(rules_fire_only_when_proved) {
  int failures = 0;
  for (size_t i = 0; i < OXL_COUNT(cases); i++) {
    const rewrite_case *c = &cases[i];
    oxl_model *model = model_of(c->text), *clone, *again = NULL;
    assert_ok(oxl_model_clone(model, &clone, &test_error));
    assert_ok(run_passes(clone, false, false));
    assert_same_bytes(saved_bytes(clone), model->source);
    assert_ok(run_passes(clone, true, c->portable));
    if (c->portable) assert_ok(oxl_onnx_parse(saved_bytes(clone), NULL, &again, &test_error));
    const oxl_graph *graph = (again ? again : clone)->graph;
    const char *got = graph_text(graph, strchr(c->want, '(') != NULL);
    if (strcmp(got, c->want) != 0 || graph->initializer_count != (size_t)c->initializers) {
      print_error("%s\n  gave %s, with %zu initializers\n", c->text, got, graph->initializer_count);
      failures++;
    }
    assert_same_bytes(saved_bytes(model), model->source);
    oxl_model_free(again);
    oxl_model_free(clone);
    oxl_model_free(model);
  }
  assert_int_equal(failures, 0);
}

OXL_TEST(a_grouped_transposed_convolution_is_scaled_by_output_channel) {
  /* The weights are [input channel, output channel within its group, 1]. */
  oxl_model *model = model_of(
      "input x f32[1,4,3]; const w f32[4,2,1] 1 1 1 1 1 1 1 1; const k f32[4,1] 2 3 5 7;"
      "c = ConvTranspose(x w) group=2; y = Mul(c k); output y");
  const float want[] = {2, 3, 2, 3, 5, 7, 5, 7};
  const oxl_tensor *got;
  assert_ok(run_passes(model, true, false));
  assert_ok(
      oxl_weight_tensor(model->graph->first->inputs[1].value->initializer, &got, &test_error));
  assert_memory_equal(got->data, want, sizeof want);
  oxl_model_free(model);
}

OXL_TEST(only_a_problem_that_an_output_depends_on_is_an_error) {
  for (int optimize = 0; optimize < 2; optimize++) {
    oxl_model *dead =
        model_of("input x f32[2,3]; bad = MatMul(x x); b = Neg(bad); y = Neg(x); output y");
    oxl_model *live = model_of(
        "input x f32[2,3]; input c bool[]; bad = MatMul(x x) #fc;"
        "y = If(c) then_branch={ t = Neg(bad); output t } else_branch={ e = Neg(x); output e }; "
        "output y");
    assert_ok(run_passes(dead, optimize, false));
    assert_refused(run_passes(live, optimize, false), "node 'fc' (MatMul): ");
    oxl_model_free(dead);
    oxl_model_free(live);
  }
}

OXL_TEST(a_node_newer_than_the_model_is_not_saved) {
  oxl_model *model = model_of(ERF "a = Mul(x g); y = Mul(a h); output y");
  assert_ok(run_passes(model, true, false));
  assert_refused(oxl_save_model(model, "never-written.onnx", &test_error), "needs opset 20");
  oxl_model_free(model);
}

OXL_TEST(a_long_chain_folds_and_keeps_its_metadata) {
  enum { LENGTH = 30000 };
  oxl_text text = {0};
  oxl_text_printf(&text, IMAGE "const k f32[] 1; v0 = Conv(x w) meta='from' 'the start';");
  for (int i = 0; i < LENGTH; i++)
    oxl_text_printf(&text, "u%d = Identity(v%d); v%d = Add(u%d k);", i, i, i + 1, i);
  oxl_text_printf(&text, "output v%d", LENGTH);
  oxl_model *model = model_of(text.data);
  assert_ok(run_passes(model, true, true));
  assert_string_equal(graph_text(model->graph, false), "Conv");
  const oxl_tensor *bias;
  assert_ok(
      oxl_weight_tensor(model->graph->first->inputs[2].value->initializer, &bias, &test_error));
  assert_int_equal(oxl_tensor_int(bias, 2), LENGTH);
  oxl_bytes saved = saved_bytes(model);
  assert_non_null(memmem(saved.data, saved.size, "the start", 9));
  oxl_model_free(model);
  oxl_text_free(&text);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rules_fire_only_when_proved),
      cmocka_unit_test(a_grouped_transposed_convolution_is_scaled_by_output_channel),
      cmocka_unit_test(only_a_problem_that_an_output_depends_on_is_an_error),
      cmocka_unit_test(a_node_newer_than_the_model_is_not_saved),
      cmocka_unit_test(a_long_chain_folds_and_keeps_its_metadata),
  };
  return cmocka_run_group_tests(tests, NULL, free_test_bytes);
}
