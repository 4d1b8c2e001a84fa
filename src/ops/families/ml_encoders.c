/* Looking categories up in a node's lists. */
#include "ops/ml.h"

enum { LOOKUP_COST = 16 };

/* The position of each element of x; or the number of keys, for one that is not among them. */
static oxl_view find_keys(oxl_lowering *l, const oxl_key_index *index, oxl_view x, bool must_find) {
  oxl_find_keys_params p = {oxl_split_work(l, oxl_shape_count(&x.shape), LOOKUP_COST), index->table,
                            must_find};
  oxl_view operands[] = {oxl_dense(l, oxl_cast(l, x, index->table.dtype)),
                         oxl_constant(l, &index->slots), oxl_constant(l, &index->keys),
                         oxl_allocate(l, OXL_I64, x.shape)};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_find_keys, &p, sizeof p, operands, OXL_COUNT(operands),
                                 oxl_split_tasks(p.elements), .fault_subject = "element",
                                 .fault = must_find ? "is not one of the categories" : NULL});
  return operands[3];
}

/* ---- From keys to values ---- */

typedef struct {
  oxl_key_index index;
  oxl_tensor values; /* One for each key, and then the default. */
} mapping;

#define KEYS "keys_tensor", "keys_strings", "keys_int64s", "keys_floats"
#define VALUES "values_tensor", "values_strings", "values_int64s", "values_floats"

/* CategoryMapper and the first LabelEncoder go from strings to integers, or back. */
static bool goes_both_ways(const oxl_node *node) {
  return node->opset < 2 || !strcmp(node->op_type, "CategoryMapper");
}

static oxl_status check_only_one(const oxl_inference *c, const char *const *names, size_t count) {
  const oxl_attr *first = NULL;
  for (size_t i = 0; i < count; i++) {
    const oxl_attr *list = OXL_LIST(c->node, names[i]);
    if (!oxl_list_length(list)) continue;
    if (first) return oxl_malformed(c->err, "it has both '%s' and '%s'", first->name, list->name);
    first = list;
  }
  return OXL_OK;
}

#define CHECK_ONLY_ONE(c, ...) \
  check_only_one(c, (const char *[]){__VA_ARGS__}, OXL_COUNT(((const char *[]){__VA_ARGS__})))

static oxl_status check_encoder(const oxl_inference *c, const oxl_attr *keys,
                                const oxl_attr *values) {
  if (!keys || !values) return oxl_malformed(c->err, "it has no %s", keys ? "values" : "keys");
  OXL_TRY(CHECK_ONLY_ONE(c, KEYS));
  OXL_TRY(CHECK_ONLY_ONE(c, VALUES));
  OXL_TRY(oxl_expect_length(c->node, values->name, oxl_list_length(keys), "key", c->err));
  oxl_dtype given = c->inputs[0]->dtype, made = oxl_list_dtype(values);
  if (given && given != oxl_list_dtype(keys))
    return oxl_malformed(c->err, "X is %s, but its keys are %s", oxl_dtype_name(given),
                         oxl_dtype_name(oxl_list_dtype(keys)));
  if (!(c->signature->outputs.items[0].types->tensors & OXL_TYPE_BIT(made)))
    return oxl_malformed(c->err, "its values cannot be %s", oxl_dtype_name(made));
  const oxl_attr *fallback = OXL_LIST(c->node, "default_tensor");
  if (fallback && (oxl_list_length(fallback) != 1 || oxl_list_dtype(fallback) != made))
    return oxl_malformed(c->err, "'default_tensor' must be one %s, like its values",
                         oxl_dtype_name(made));
  return OXL_OK;
}

OXL_INFER(infer_mapping) {
  oxl_dtype given = c->inputs[0]->dtype;
  if (goes_both_ways(c->node)) {
    if (!strcmp(c->node->op_type, "CategoryMapper"))
      OXL_TRY(oxl_expect_length(c->node, "cats_int64s",
                                oxl_list_length(OXL_LIST(c->node, "cats_strings")), "string",
                                c->err));
    if (given) oxl_set_dtype(c, 0, given == OXL_STRING ? OXL_I64 : OXL_STRING);
  } else {
    OXL_TRY(check_encoder(c, OXL_LIST(c->node, KEYS), OXL_LIST(c->node, VALUES)));
    oxl_set_dtype(c, 0, oxl_list_dtype(OXL_LIST(c->node, VALUES)));
  }
  return oxl_infer_same_shape(c, attrs);
}

static oxl_status read_mapping(const oxl_node *node, const oxl_attr *keys, const oxl_attr *values,
                               oxl_arena *arena, mapping *m, oxl_error *err) {
  static const oxl_bytes unused = {(const uint8_t *)"_Unused", 7};
  static const int64_t minus_one = -1;
  static const float minus_zero = -0.0F;
  oxl_dtype dtype = oxl_list_dtype(values);
  oxl_attr usual = {"default_int64", OXL_ATTR_INT, 1, .ints = &minus_one};
  if (dtype == OXL_STRING)
    usual = (oxl_attr){"default_string", OXL_ATTR_STRING, 1, .strings = &unused};
  if (oxl_dtype_is_float(dtype))
    usual = (oxl_attr){"default_float", OXL_ATTR_FLOAT, 1, .floats = &minus_zero};
  const oxl_attr *fallback = OXL_LIST(node, "default_tensor", usual.name);
  OXL_TRY(oxl_index_keys(keys, arena, &m->index, err));
  OXL_TRY(oxl_read_list(values, dtype, 1, arena, &m->values, err));
  char *last = (char *)m->values.data + (size_t)oxl_list_length(values) * oxl_dtype_size(dtype);
  return oxl_copy_list(oxl_list_length(fallback) == 1 ? fallback : &usual, dtype, last, arena, err);
}

/* Gives the mapping; or that from strings, and then that to them. */
static oxl_status prepare_mappings(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                   oxl_error *err) {
  mapping *m = OXL_NEW(arena, mapping, 2);
  if (!m) return oxl_no_memory(err);
  *prepared = m;
  if (!goes_both_ways(node))
    return read_mapping(node, OXL_LIST(node, KEYS), OXL_LIST(node, VALUES), arena, m, err);
  const oxl_attr none = {"", OXL_ATTR_STRINGS};
  const oxl_attr *strings = OXL_LIST(node, "cats_strings", "classes_strings");
  const oxl_attr *numbers = OXL_LIST(node, "cats_int64s");
  if (!strings) strings = &none;
  int64_t count = oxl_list_length(strings), *positions = OXL_NEW(arena, int64_t, (size_t)count);
  if (!positions) return oxl_no_memory(err);
  for (int64_t i = 0; i < count; i++) positions[i] = i;
  const oxl_attr counted = {"", OXL_ATTR_INTS, (size_t)count, .ints = positions};
  if (!numbers) numbers = &counted;
  OXL_TRY(read_mapping(node, strings, numbers, arena, &m[0], err));
  return read_mapping(node, numbers, strings, arena, &m[1], err);
}

OXL_LOWER(lower_mapping) {
  oxl_view x = oxl_input(l, 0);
  const mapping *m = oxl_prepared(l);
  if (goes_both_ways(oxl_inferred(l)->node) && x.dtype != OXL_STRING) m++;
  return oxl_set_result(
      l, 0, oxl_gather(l, oxl_constant(l, &m->values), 0, find_keys(l, &m->index, x, false)));
}

/* ---- OneHotEncoder ---- */

#define CATEGORIES "cats_strings", "cats_int64s"

OXL_INFER(infer_one_hot) {
  const oxl_attr *categories = OXL_LIST(c->node, CATEGORIES);
  oxl_dtype given = c->inputs[0]->dtype;
  OXL_TRY(CHECK_ONLY_ONE(c, CATEGORIES));
  if (!oxl_list_length(categories)) return oxl_malformed(c->err, "it has no categories");
  if (given && (given == OXL_STRING) != (oxl_list_dtype(categories) == OXL_STRING))
    return oxl_malformed(c->err, "X is %s, but its categories are in '%s'", oxl_dtype_name(given),
                         categories->name);
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_append_dim(&shape, oxl_list_length(categories));
  return oxl_set_shape(c, 0, &shape);
}

static oxl_status prepare_one_hot(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                  oxl_error *err) {
  return oxl_prepare_keys(OXL_LIST(node, CATEGORIES), arena, prepared, err);
}

OXL_LOWER(lower_one_hot) {
  const oxl_key_index *index = oxl_prepared(l);
  oxl_view positions = find_keys(l, index, oxl_input(l, 0), !oxl_get_int(oxl_inferred(l), "zeros"));
  int64_t width = index->table.key_count;
  oxl_category_rows_params p = {oxl_split_work(l, oxl_shape_count(&positions.shape), width), width};
  oxl_view operands[] = {positions, oxl_allocate(l, OXL_F32, *oxl_result_shape(l, 0))};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_mark_category, &p, sizeof p, operands,
                                 OXL_COUNT(operands), oxl_split_tasks(p.rows)});
  return oxl_set_result(l, 0, operands[1]);
}

static const oxl_op ops[] = {
    {"CategoryMapper", OXL_ML, OXL_OP_ANY_RANK, .infer = infer_mapping, .lower = lower_mapping,
     .prepare = prepare_mappings,
     OXL_ABOUT(CLASSICAL, "Turns texts into numbers, or numbers into texts, by a table.")},
    {"LabelEncoder", OXL_ML, OXL_OP_ANY_RANK, .infer = infer_mapping, .lower = lower_mapping,
     .prepare = prepare_mappings,
     OXL_ABOUT(CLASSICAL, "Looks each value up in a table, and gives its partner.")},
    {"OneHotEncoder", OXL_ML, .infer = infer_one_hot, .lower = lower_one_hot,
     .prepare = prepare_one_hot,
     OXL_ABOUT(CLASSICAL, "Turns each category into a row with 1 in that category's place.")},
};
OXL_FAMILY(ml_encoders, ops);
