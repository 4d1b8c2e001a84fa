/* In a plan for least memory, small elementwise work on known values is done while binding. So any
 * function of one byte becomes a table, and needs neither floats nor their code. */
#include <stdalign.h>

#include "kernels/convert.h"
#include "lower/lowering.h"
#include "ops/reduced.h"

enum { PATTERNS = 256, MOST_VISITS = 200 };

bool oxl_work_out(oxl_lowering *l, oxl_opcode opcode, oxl_dtype compute, oxl_dtype dtype,
                  const oxl_view *args, oxl_view *result) {
  const oxl_shape *shape = &args[0].shape;
  int arity = oxl_opcode_arity(opcode);
  int64_t count = oxl_shape_count(shape);
  if (OXL_IS_REDUCED || !l->target.least_memory || l->status != OXL_OK || !count ||
      count > PATTERNS)
    return false;
  for (int i = 0; i < arity; i++)
    if (!oxl_buffer_of(l, &args[i])->data) return false;
  oxl_formula f = {(uint8_t)compute,
                   (uint8_t)dtype,
                   (uint8_t)arity,
                   opcode != OXL_COPY,
                   .instructions = {{(uint8_t)opcode, {0, arity > 1, arity > 2 ? 2 : 0}}},
                   .has_small_registers = true};
  int64_t elements[4][PATTERNS];
  alignas(OXL_ALIGNMENT) char scratch[1024];
  oxl_plane leaves[3];
  for (int i = 0; i < arity; i++) {
    const oxl_view *x = &args[i];
    const char *data = oxl_buffer_of(l, x)->data;
    f.leaf_types[i] = (uint8_t)compute;
    leaves[i] = (oxl_plane){(char *)elements[i], count, 1};
    for (int64_t k = 0; k < count; k++) {
      int64_t at = x->offset + oxl_grid_offset(k, shape->rank, shape->dims, x->strides);
      oxl_convert(compute, leaves[i].data + (size_t)k * oxl_dtype_size(compute), x->dtype,
                  data + (size_t)at * oxl_dtype_size(x->dtype), 1);
    }
  }
  oxl_run_formula(&f, (oxl_plane){(char *)elements[3], count, 1}, leaves, 1, count, scratch);
  *result = oxl_literal(l, dtype, *shape, elements[3]);
  return true;
}

typedef struct {
  oxl_view source, patterns;
  int visits;
} tabulation;

/* What x's recipe would give if its source held each pattern. */
static bool replay(oxl_lowering *l, tabulation *t, oxl_view x, oxl_view *values) {
  const oxl_recipe *recipe = oxl_recipe_of(l, &x);
  if (++t->visits > MOST_VISITS || (recipe && recipe->anchor && oxl_dtype_size(x.dtype) > 1))
    return false;
  if (oxl_known_scalar(l, &x, &(double){0})) {
    x.shape.rank = 0;
    *values = oxl_broadcast(x, &OXL_SHAPE(PATTERNS));
    return true;
  }
  if (x.dtype == OXL_U8 || x.dtype == OXL_I8) {
    if (!oxl_is_present(&t->source)) t->source = x;
    *values = t->patterns;
    values->dtype = x.dtype;
    return oxl_same_view(&x, &t->source);
  }
  if (!recipe) return false;
  oxl_view args[3] = {0};
  for (int i = 0; i < oxl_opcode_arity(recipe->opcode); i++)
    if (!replay(l, t, oxl_load_view(recipe->args[i]), &args[i])) return false;
  return oxl_work_out(l, recipe->opcode, recipe->compute, x.dtype, args, values);
}

bool oxl_tabulate(oxl_lowering *l, oxl_view x, oxl_view *bytes, oxl_view *values) {
  if (OXL_IS_REDUCED || !l->target.least_memory || !oxl_recipe_of(l, &x)) return false;
  uint8_t patterns[PATTERNS];
  for (int i = 0; i < PATTERNS; i++) patterns[i] = (uint8_t)i;
  tabulation t = {.patterns = oxl_literal(l, OXL_U8, OXL_SHAPE(PATTERNS), patterns)};
  bool found = replay(l, &t, x, values) && oxl_is_present(&t.source);
  *bytes = t.source;
  return found;
}
