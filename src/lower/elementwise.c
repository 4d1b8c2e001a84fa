/* The elementwise primitives. They only note what to do; fusion.c makes the steps. */
#include "lower/lowering.h"

static oxl_dtype compute_type(oxl_dtype dtype) {
  switch (dtype) {
    case OXL_F64:
    case OXL_I64:
    case OXL_U64: return dtype;
    case OXL_U32: return OXL_I64;
    case OXL_BOOL:
    case OXL_U8: return OXL_U8;
    default: return oxl_dtype_is_float(dtype) ? OXL_F32 : OXL_I32;
  }
}

static oxl_shape joint_shape(const oxl_view *args, int count) {
  oxl_shape shape = {0};
  for (int a = 0; a < count; a++) shape.rank = (int)oxl_max(shape.rank, args[a].shape.rank);
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = 1;
    for (int a = 0; a < count; a++) {
      int axis = i - shape.rank + args[a].shape.rank;
      if (axis >= 0 && args[a].shape.dims[axis] != 1) shape.dims[i] = args[a].shape.dims[axis];
    }
  }
  return shape;
}

/* An argument joins the formula if that neither repeats its work nor skips a rounding. */
static const oxl_recipe *joinable(const oxl_lowering *l, const oxl_view *arg, oxl_dtype compute) {
  const oxl_recipe *recipe = oxl_recipe_of(l, arg);
  if (!recipe || recipe->compute != compute) return NULL;
  /* Any other operator may read its input again after a reduction, say, has used up the anchor. */
  if (recipe->holds_anchor && recipe->node != l->node->node &&
      !(l->node->op->flags & OXL_OP_ELEMENTWISE))
    return NULL;
  bool is_flag = arg->dtype == OXL_BOOL && recipe->opcode != OXL_COPY;
  return arg->dtype == compute || is_flag ? recipe : NULL;
}

static bool is_spread(const oxl_view *x) {
  for (int i = 0; i < x->shape.rank; i++)
    if (x->shape.dims[i] != 1 && x->strides[i] == 0) return true;
  return false;
}

static oxl_view defer(oxl_lowering *l, oxl_opcode opcode, oxl_dtype compute, oxl_dtype result,
                      oxl_view *args) {
  int count = oxl_opcode_arity(opcode);
  oxl_shape shape = joint_shape(args, count);
  for (int i = 0; i < count; i++) {
    if (!oxl_dtype_is_numeric(args[i].dtype) || !oxl_dtype_is_numeric(result))
      oxl_refuse(l, OXL_UNSUPPORTED, "cannot compute with %s",
                 oxl_dtype_name(oxl_dtype_is_numeric(result) ? args[i].dtype : result));
    args[i] = oxl_broadcast(args[i], &shape);
    if (!joinable(l, &args[i], compute)) oxl_force(l, &args[i]);
  }
  oxl_view known;
  if (oxl_work_out(l, opcode, compute, result, args, &known)) return known;
  oxl_recipe recipe = {.opcode = opcode, .compute = compute, .instructions = 1};
  int like =
      -1; /* The result is laid out like an anchor that it will join, or any full argument. */
  for (int i = 0; i < count; i++) {
    const oxl_recipe *joined = oxl_buffer_of(l, &args[i])->recipe;
    recipe.instructions += joined ? joined->instructions : 0;
    recipe.leaves += joined ? joined->leaves : 1;
    recipe.holds_anchor |= joined && joined->holds_anchor;
    recipe.args[i] = oxl_save_view(l, &args[i]);
    if ((joined && joined->holds_anchor) || (like < 0 && !is_spread(&args[i]))) like = i;
  }
  if (l->status == OXL_OK &&
      (recipe.instructions > OXL_MAX_INSTRUCTIONS || recipe.leaves > OXL_MAX_LEAVES))
    oxl_fit_formula(l, &recipe, args);
  return oxl_defer(
      l,
      like < 0 ? oxl_allocate(l, result, shape) : oxl_allocate_like(l, result, shape, args[like]),
      recipe);
}

static oxl_view operate(oxl_lowering *l, oxl_opcode opcode, oxl_view *args) {
  oxl_dtype dtype = args[oxl_opcode_arity(opcode) - 1].dtype;
  return defer(l, opcode, compute_type(dtype), oxl_opcode_compares(opcode) ? OXL_BOOL : dtype,
               args);
}

/* A conversion there and back would make a formula that looks like a plain copy. */
static bool converts_from(const oxl_recipe *recipe, oxl_dtype dtype) {
  return !recipe->anchor && recipe->opcode == OXL_COPY &&
         oxl_load_view(recipe->args[0]).dtype == dtype;
}

oxl_view oxl_cast(oxl_lowering *l, oxl_view x, oxl_dtype dtype) {
  if (x.dtype == dtype || !oxl_is_present(&x)) return x;
  /* The conversion ends the formula that makes x, or else begins the one that reads the result. */
  const oxl_recipe *maker = oxl_recipe_of(l, &x);
  if (maker && maker->anchor && maker->anchor->casts && x.dtype == OXL_I32 && dtype == OXL_F32 &&
      joinable(l, &x, OXL_I32)) {
    oxl_recipe floats = *maker;
    floats.compute = OXL_F32;
    floats.absorbed = maker->node;
    return oxl_defer(l, oxl_allocate_like(l, dtype, x.shape, x), floats);
  }
  /* Bytes are the cheaper to hold, and a product that gives them has no formula to end. */
  bool widens_bytes = maker && (x.dtype == OXL_U8 || x.dtype == OXL_I8) && dtype == OXL_F32 &&
                      (maker->anchor || l->target.least_memory);
  if (maker && !widens_bytes && joinable(l, &x, maker->compute) &&
      !(x.dtype == OXL_U8 && dtype == OXL_BOOL) && !converts_from(maker, dtype))
    return defer(l, OXL_COPY, maker->compute, dtype, &x);
  oxl_force(l, &x);
  return defer(l, OXL_COPY, compute_type(compute_type(dtype) == dtype ? dtype : x.dtype), dtype,
               &x);
}

oxl_view oxl_unary(oxl_lowering *l, oxl_opcode opcode, oxl_view a) {
  if (!oxl_opcode_needs_floats(opcode) || oxl_dtype_is_float(a.dtype))
    return operate(l, opcode, &a);
  oxl_view wide = oxl_cast(l, a, OXL_F64);
  return oxl_cast(l, operate(l, opcode, &wide), a.dtype);
}

static bool is_sigmoid_of(const oxl_lowering *l, const oxl_view *gate, const oxl_view *x) {
  const oxl_recipe *recipe = joinable(l, gate, x->dtype);
  if (!recipe || recipe->opcode != OXL_SIGMOID) return false;
  oxl_view arg = oxl_load_view(recipe->args[0]);
  return oxl_same_view(&arg, x);
}

oxl_view oxl_binary(oxl_lowering *l, oxl_opcode opcode, oxl_view a, oxl_view b) {
  oxl_view args[2] = {a, b};
  double power;
  if (opcode == OXL_POW && oxl_known_scalar(l, &b, &power) && (power == 2 || power == 3) &&
      a.dtype == compute_type(a.dtype)) {
    oxl_shape shape = joint_shape(args, 2);
    oxl_view square = oxl_binary(l, OXL_MUL, oxl_broadcast(a, &shape), a);
    return power == 2 ? square : oxl_binary(l, OXL_MUL, square, a);
  }
  for (int i = 0; opcode == OXL_MUL && i < 2; i++) {
    if (!is_sigmoid_of(l, &args[i], &args[1 - i])) continue;
    const oxl_node *gate = oxl_buffer_of(l, &args[i])->recipe->node;
    oxl_view result = operate(l, OXL_SILU, &args[1 - i]);
    oxl_recipe *recipe = oxl_buffer_of(l, &result)->recipe;
    if (recipe) recipe->absorbed = gate;
    return result;
  }
  return operate(l, opcode, args);
}

oxl_view oxl_ternary(oxl_lowering *l, oxl_opcode opcode, oxl_view a, oxl_view b, oxl_view c) {
  return operate(l, opcode, (oxl_view[]){a, b, c});
}
