/* Elementwise kernels against libm and plain loops, on each instruction set. */
#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/formula.h"
#include "testing.h"

static oxl_run_formula_fn *const run_formula[] = {OXL_VECTOR_BUILDS(oxl_run_formula)};
static oxl_copy_plane_fn *const copy_plane[] = {OXL_VECTOR_BUILDS(oxl_copy_plane)};

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double silu(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x / 2 * erfc(-x * M_SQRT1_2); }
static double hard_swish(double x) { return x * fmax(0, fmin(1, x / 6 + 0.5)); }
static double elu(double x, double alpha) { return x < 0 ? expm1(x) * alpha : x; }

typedef struct {
  oxl_opcode opcode;
  double (*unary)(double);
  double (*binary)(double, double);
  double relative, absolute; /* For float32. */
} function_case;

static const function_case functions[] = {
    {OXL_FLOOR, floor},
    {OXL_CEIL, ceil},
    {OXL_ROUND, nearbyint},
    {OXL_SQRT, sqrt, NULL, 1e-7},
    {OXL_EXP, exp, NULL, 4e-7, 3e-45},
    {OXL_LOG, log, NULL, 4e-7},
    {OXL_TANH, tanh, NULL, 4e-7},
    {OXL_SIGMOID, sigmoid, NULL, 5e-7, 1e-38},
    {OXL_ERF, erf, NULL, 5e-7, 3e-45},
    {OXL_SILU, silu, NULL, 5e-7, 1e-36},
    {OXL_GELU, gelu, NULL, 5e-7, 3e-7},
    {OXL_HARD_SWISH, hard_swish, NULL, 3e-7, 3e-7},
    {OXL_SIN, sin, NULL, 5e-7, 3e-45},
    {OXL_COS, cos, NULL, 5e-7, 3e-45},
    {OXL_TAN, tan, NULL, 5e-7, 3e-45},
    {OXL_ASIN, asin, NULL, 5e-7, 3e-45},
    {OXL_ACOS, acos, NULL, 5e-7, 3e-45},
    {OXL_ATAN, atan, NULL, 5e-7, 3e-45},
    {OXL_SINH, sinh, NULL, 5e-7, 3e-45},
    {OXL_COSH, cosh, NULL, 5e-7, 3e-45},
    {OXL_ASINH, asinh, NULL, 5e-7, 3e-45},
    {OXL_ACOSH, acosh, NULL, 5e-7, 3e-45},
    {OXL_ATANH, atanh, NULL, 5e-7, 3e-45},
    {OXL_REMAINDER, NULL, fmod},
    {OXL_ELU, NULL, elu, 6e-7, 3e-45},
    {OXL_POW, NULL, pow, 2e-5, 3e-45},
};

enum { SAMPLES = 20011 };

static double sample(oxl_random *random) {
  static const double special[] = {0,   -0.0, 1,        -1,        2,   -3,
                                   0.5, 2.5,  INFINITY, -INFINITY, NAN, 1e-40};
  int64_t kind = oxl_random_between(random, 0, 9);
  if (kind == 0) return special[oxl_random_between(random, 0, OXL_COUNT(special) - 1)];
  double unit = 2 * oxl_random_unit(random) - 1;
  return kind < 7 ? 8 * unit : ldexp(unit, (int)oxl_random_between(random, -30, 30));
}

static void check_function(oxl_isa isa, oxl_dtype dtype, const function_case *f) {
  static double in[2][SAMPLES], out[SAMPLES];
  oxl_random random = {f->opcode};
  for (int i = 0; i < SAMPLES; i++)
    for (int arg = 0; arg < 2; arg++) in[arg][i] = (float)sample(&random);
  oxl_formula formula = {
      (uint8_t)dtype, OXL_F64, 2, 1, {OXL_F64, OXL_F64}, {{(uint8_t)f->opcode, {0, 1}}}};
  void *scratch = oxl_alloc_aligned(oxl_formula_scratch(&formula));
  oxl_plane leaves[] = {{(char *)in[0], 0, 1}, {(char *)in[1], 0, 1}};
  run_formula[isa](&formula, (oxl_plane){(char *)out, 0, 1}, leaves, 1, SAMPLES, scratch);
  oxl_free(scratch);
  for (int i = 0; i < SAMPLES; i++) {
    double want = f->unary ? f->unary(in[0][i]) : f->binary(in[0][i], in[1][i]);
    double allowed =
        dtype == OXL_F32 ? f->relative * fabs(want) + f->absolute : 2e-13 * fabs(want) + 1e-300;
    if (dtype == OXL_F32 && isinf((float)want)) want = (float)want;
    if (out[i] == want || (isnan(out[i]) && isnan(want)) ||
        (isfinite(want) && fabs(out[i] - want) <= allowed))
      continue;
    fail_msg("%s, opcode %d, type %d: f(%.17g, %.17g) is %.17g, not %.17g", oxl_isa_name(isa),
             f->opcode, dtype, in[0][i], in[1][i], out[i], want);
  }
}

OXL_TEST(functions_agree_with_libm) {
  for (oxl_isa isa = 0; isa < OXL_ISA_COUNT; isa++)
    for (size_t i = 0; oxl_isa_is_available(isa) && i < OXL_COUNT(functions); i++) {
      check_function(isa, OXL_F32, &functions[i]);
      check_function(isa, OXL_F64, &functions[i]);
    }
}

/* In an allocation of exactly its size, so that the sanitizer sees any overrun. */
static oxl_plane random_plane(oxl_random *random, int64_t rows, int64_t cols, size_t size,
                              bool broadcasts, char **block) {
  int64_t step = oxl_random_between(random, 0, 3) ? 1 : 2, gap = oxl_random_between(random, 0, 2);
  oxl_plane plane = {NULL, (cols + gap) * step, step};
  if (oxl_random_between(random, 0, 2) == 0) plane = (oxl_plane){NULL, step, (rows + gap) * step};
  if (broadcasts && oxl_random_between(random, 0, 3) == 0) plane.row_stride = 0;
  if (broadcasts && oxl_random_between(random, 0, 3) == 0) plane.col_stride = 0;
  size_t bytes = (size_t)((rows - 1) * plane.row_stride + (cols - 1) * plane.col_stride + 1) * size;
  plane.data = *block = oxl_alloc(bytes, 1);
  for (size_t i = 0; i < bytes; i++) plane.data[i] = (char)oxl_random_bits(random);
  return plane;
}

OXL_TEST(planes_copy_in_any_layout) {
  oxl_random random = {1};
  for (int round = 0; round < 1500; round++) {
    oxl_isa isa = (oxl_isa)(round % OXL_ISA_COUNT);
    if (!oxl_isa_is_available(isa)) continue;
    size_t size = round & 1 ? 4 : (size_t)1 << oxl_random_between(&random, 0, 4);
    int64_t rows = oxl_random_between(&random, 1, round & 2 ? 70 : 5),
            cols = oxl_random_between(&random, 1, round & 4 ? 140 : 5);
    char *blocks[2];
    oxl_plane to = random_plane(&random, rows, cols, size, false, &blocks[0]);
    oxl_plane from = random_plane(&random, rows, cols, size, true, &blocks[1]);
    copy_plane[isa](to, from, rows, cols, size);
    for (int64_t i = 0; i < rows * cols; i++)
      if (memcmp(oxl_plane_at(to, i / cols, i % cols, size).data,
                 oxl_plane_at(from, i / cols, i % cols, size).data, size) != 0)
        fail_msg("round %d differs at element %d", round, (int)i);
    oxl_free(blocks[0]);
    oxl_free(blocks[1]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_agree_with_libm),
      cmocka_unit_test(planes_copy_in_any_layout),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
