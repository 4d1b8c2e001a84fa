/* Between maps and tensors. A map becomes one row. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/convert.h"
#include "ops/ml.h"
#include "ops/pieces.h"

/* ---- ZipMap ---- */

OXL_INFER(infer_zip_map) {
  oxl_dim rows, columns;
  int64_t keys;
  c->outputs[0] = (oxl_fact){OXL_SEQUENCE, .shape.rank = OXL_UNKNOWN_RANK};
  OXL_TRY(oxl_count_classes(c, &keys));
  OXL_TRY(oxl_feature_rows(c, &rows, &columns));
  if (!oxl_dims_conflict(columns, keys)) return OXL_OK;
  return oxl_reject(c, "X has %" PRId64 " columns, but there are %" PRId64 " class labels", columns,
                    keys);
}

/* All the maps share one tensor of keys, one of values, and one list of `pairs` of those. */
static oxl_status zip_rows(oxl_evaluation *e, oxl_tensor *keys, oxl_tensor *values,
                           oxl_datum *pairs) {
  const oxl_tensor *x = &e->inputs[0].tensor;
  size_t rows = x->shape.rank == 2 ? (size_t)x->shape.dims[0] : 1;
  OXL_TRY(oxl_tensor_keep(keys, e->prepared, e->err));
  OXL_TRY(oxl_tensor_convert(values, x, OXL_F32, e->err));
  OXL_TRY(oxl_datum_create_shared(pairs, OXL_MAP, 2 * rows, e->err));
  OXL_TRY(oxl_datum_create_shared(&e->outputs[0], OXL_SEQUENCE, rows, e->err));
  oxl_datum names = oxl_datum_of(*keys), numbers = oxl_datum_of(*values);
  numbers.tensor.shape = keys->shape;
  for (size_t row = 0; row < rows; row++) {
    OXL_TRY(oxl_datum_keep(&pairs->items[2 * row], &names, e->err));
    OXL_TRY(oxl_datum_keep(&pairs->items[2 * row + 1], &numbers, e->err));
    e->outputs[0].items[row] = oxl_datum_share(pairs, 2 * row, 2);
    numbers.tensor.data = (float *)numbers.tensor.data + oxl_tensor_count(keys);
  }
  return OXL_OK;
}

static oxl_status evaluate_zip_map(oxl_evaluation *e) {
  oxl_tensor keys = {0}, values = {0};
  oxl_datum pairs = {0};
  oxl_status status = zip_rows(e, &keys, &values, &pairs);
  oxl_tensor_release(&keys);
  oxl_tensor_release(&values);
  oxl_datum_release(&pairs);
  return status;
}

/* ---- From a map ---- */

static oxl_status create_row(oxl_evaluation *e, oxl_dtype dtype, int64_t width) {
  oxl_tensor *row = &e->outputs[0].tensor;
  OXL_TRY(oxl_create_result(&e->outputs[0], dtype, &OXL_SHAPE(1, width), e->err));
  memset(row->data, 0, oxl_tensor_bytes(row));
  return OXL_OK;
}

static oxl_status parse_number(const oxl_tensor *from, int64_t index, oxl_dtype dtype, void *to,
                               oxl_error *err) {
  const char *text = (const char *)oxl_tensor_string(from, index).data;
  char *end;
  double real = strtod(text, &end);
  if (end == text || end[strspn(end, " \t\r\n")])
    return oxl_fail(err, OXL_BAD_INPUT, "the map holds '%.80s', which is not a number", text);
  int64_t whole = strtoll(text, &end, 10);
  if (*end)
    oxl_convert(dtype, to, OXL_F64, &real, 1);
  else
    oxl_convert(dtype, to, OXL_I64, &whole, 1);
  return OXL_OK;
}

/* Puts one of the map's values in the row, in the row's type. */
static oxl_status put_value(oxl_evaluation *e, int64_t index, int64_t column) {
  const oxl_tensor *values = &e->inputs[0].items[1].tensor;
  oxl_tensor *row = &e->outputs[0].tensor;
  if (row->dtype == OXL_STRING && values->dtype == OXL_STRING)
    return oxl_tensor_set_string(row, column, oxl_tensor_string(values, index), e->err);
  if (row->dtype == OXL_STRING) {
    char text[320]; /* The largest double has 309 digits. */
    int size = snprintf(text, sizeof text, "%f", oxl_tensor_double(values, index));
    return oxl_tensor_set_string(row, column, (oxl_bytes){(uint8_t *)text, (size_t)size}, e->err);
  }
  char *to = (char *)row->data + (size_t)column * oxl_dtype_size(row->dtype);
  if (values->dtype == OXL_STRING) return parse_number(values, index, row->dtype, to, e->err);
  oxl_convert(row->dtype, to, values->dtype,
              (const char *)values->data + (size_t)index * oxl_dtype_size(values->dtype), 1);
  return OXL_OK;
}

static oxl_status check_map(const oxl_evaluation *e, oxl_dtype key_type) {
  const oxl_tensor *keys = &e->inputs[0].items[0].tensor, *values = &e->inputs[0].items[1].tensor;
  if (keys->dtype != key_type && oxl_tensor_count(keys))
    return oxl_fail(e->err, OXL_BAD_INPUT, "the map's keys are %s, but must be %s",
                    oxl_dtype_name(keys->dtype), oxl_dtype_name(key_type));
  if (values->dtype == OXL_STRING || oxl_dtype_is_numeric(values->dtype)) return OXL_OK;
  return oxl_fail(e->err, OXL_BAD_INPUT, "the map's values cannot be %s",
                  oxl_dtype_name(values->dtype));
}

/* ---- DictVectorizer ---- */

#define VOCABULARY "string_vocabulary", "int64_vocabulary"

/* Facts do not say what a map holds, and an empty map does not either. */
static oxl_dtype declared_values(const oxl_node *node) {
  const oxl_value *map = oxl_node_input(node, 0);
  const oxl_type *type = map && map->is_input ? map->declared : NULL;
  oxl_dtype dtype = type && type->kind == OXL_MAP && type->element ? type->element->dtype : 0;
  return dtype == OXL_STRING || oxl_dtype_is_numeric(dtype) ? dtype : OXL_NO_DTYPE;
}

OXL_INFER(infer_dict_vectorizer) {
  const oxl_attr *words = OXL_LIST(c->node, VOCABULARY);
  if (!words) return oxl_malformed(c->err, "it has no vocabulary");
  oxl_dtype keys = c->inputs[0]->dtype;
  if (keys && keys != oxl_list_dtype(words))
    return oxl_malformed(c->err, "the map's keys are %s, but it has '%s'", oxl_dtype_name(keys),
                         words->name);
  oxl_set_dtype(c, 0, declared_values(c->node));
  return oxl_set_shape(c, 0, &OXL_SHAPE(1, oxl_list_length(words)));
}

static oxl_status prepare_vocabulary(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                     oxl_error *err) {
  return oxl_prepare_keys(OXL_LIST(node, VOCABULARY), arena, prepared, err);
}

/* A key that is not in the vocabulary is left out, as scikit-learn has it. */
static oxl_status evaluate_dict_vectorizer(oxl_evaluation *e) {
  const oxl_key_index *index = e->prepared;
  const int32_t *slots = index->slots.data;
  OXL_TRY(check_map(e, index->table.dtype));
  const oxl_tensor *keys = &e->inputs[0].items[0].tensor;
  oxl_dtype dtype = declared_values(e->node);
  OXL_TRY(
      create_row(e, dtype ? dtype : e->inputs[0].items[1].tensor.dtype, index->table.key_count));
  for (int64_t i = 0; i < oxl_tensor_count(keys); i++) {
    int32_t found = slots[oxl_find_slot(&index->table, slots, index->keys.data, keys->data, i)];
    if (found) OXL_TRY(put_value(e, i, found - 1));
  }
  return OXL_OK;
}

/* ---- CastMap ---- */

static oxl_dtype cast_type(const oxl_node *node) {
  const char *name = oxl_attr_string(node, "cast_to", "");
  return !strcmp(name, "TO_STRING") ? OXL_STRING : !strcmp(name, "TO_INT64") ? OXL_I64 : OXL_F32;
}

OXL_INFER(infer_cast_map) {
  int choice, sparse;
  OXL_TRY(oxl_get_choice(c, "cast_to", "TO_FLOAT|TO_STRING|TO_INT64", &choice));
  OXL_TRY(oxl_get_choice(c, "map_form", "DENSE|SPARSE", &sparse));
  int64_t width = oxl_get_int(c, "max_map");
  if (sparse && width < 1)
    return oxl_malformed(c->err, "max_map is %" PRId64 ", but must be at least 1", width);
  oxl_set_dtype(c, 0, cast_type(c->node));
  if (!sparse && !c->symbols) return OXL_OK;
  return oxl_set_shape(c, 0, &OXL_SHAPE(1, sparse ? width : oxl_dim_unknown(c->symbols)));
}

static oxl_status cast_sparse(oxl_evaluation *e, const int64_t *keys, int64_t count) {
  oxl_tensor *row = &e->outputs[0].tensor;
  int64_t width = oxl_attr_int(e->node, "max_map", 1);
  OXL_TRY(create_row(e, cast_type(e->node), width));
  for (int64_t i = 0; row->dtype == OXL_STRING && i < width; i++)
    OXL_TRY(oxl_tensor_set_string(row, i, (oxl_bytes){(const uint8_t *)"0", 1}, e->err));
  for (int64_t i = 0; i < count; i++) {
    if (keys[i] < 0 || keys[i] >= width)
      return oxl_fail(e->err, OXL_BAD_INPUT,
                      "the map has the key %" PRId64 ", but max_map allows only 0 to %" PRId64,
                      keys[i], width - 1);
    OXL_TRY(put_value(e, i, keys[i]));
  }
  return OXL_OK;
}

static int by_key(const void *left, const void *right) {
  const int64_t *a = *(const int64_t *const *)left, *b = *(const int64_t *const *)right;
  return *a != *b ? (*a > *b) - (*a < *b) : (a > b) - (a < b);
}

static oxl_status cast_dense(oxl_evaluation *e, const int64_t *keys, int64_t count) {
  OXL_TRY(create_row(e, cast_type(e->node), count));
  const int64_t **order = (const int64_t **)oxl_alloc((size_t)count, sizeof *order);
  if (!order) return oxl_no_memory(e->err);
  for (int64_t i = 0; i < count; i++) order[i] = &keys[i];
  qsort((void *)order, (size_t)count, sizeof *order, by_key);
  oxl_status status = OXL_OK;
  for (int64_t i = 0; status == OXL_OK && i < count; i++) status = put_value(e, order[i] - keys, i);
  oxl_free((void *)order);
  return status;
}

static oxl_status evaluate_cast_map(oxl_evaluation *e) {
  OXL_TRY(check_map(e, OXL_I64));
  const oxl_tensor *keys = &e->inputs[0].items[0].tensor;
  bool sparse = !strcmp(oxl_attr_string(e->node, "map_form", ""), "SPARSE");
  return (sparse ? cast_sparse : cast_dense)(e, keys->data, oxl_tensor_count(keys));
}

static const oxl_op ops[] = {
    {"CastMap", OXL_ML, OXL_EVALUATED(infer_cast_map, evaluate_cast_map),
     OXL_ABOUT(CLASSICAL, "Turns a map with integer keys into a row, in the order of the keys.")},
    {"DictVectorizer", OXL_ML, OXL_EVALUATED(infer_dict_vectorizer, evaluate_dict_vectorizer),
     .prepare = prepare_vocabulary,
     OXL_ABOUT(CLASSICAL, "Turns a map into a row, with one column for each known key.")},
    {"ZipMap", OXL_ML, OXL_EVALUATED(infer_zip_map, evaluate_zip_map),
     .prepare = oxl_prepare_labels,
     OXL_ABOUT(CLASSICAL, "Pairs each score with its class label, in a map.")},
};
OXL_FAMILY(ml_maps, ops);
