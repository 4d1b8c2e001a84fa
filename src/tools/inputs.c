#include "tools/inputs.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "graph/fit.h"
#include "kernels/convert.h"
#include "tools/statistics.h"

oxl_status oxl_required_inputs(const oxl_model *model, oxl_value_list *inputs, oxl_error *err) {
  for (size_t i = 0; i < model->graph->input_count; i++) {
    const oxl_value *input = model->graph->inputs[i];
    if (!input->initializer && !OXL_PUSH(inputs, input)) return oxl_no_memory(err);
  }
  return OXL_OK;
}

const oxl_value *oxl_input_named(const oxl_model *model, const char *name) {
  const oxl_value *value = oxl_graph_find_value(model->graph, name);
  return value && value->is_input ? value : NULL;
}

static oxl_status add_default(const oxl_value *input, oxl_data_set *inputs, oxl_error *err) {
  const oxl_tensor *start;
  OXL_TRY(oxl_weight_tensor(input->initializer, &start, err));
  oxl_datum copy, stored = oxl_datum_of(*start);
  OXL_TRY(oxl_datum_copy(&copy, &stored, err));
  return oxl_data_set_add(inputs, input->name, &copy, err);
}

/* A set has an index of its names, so its items are not moved about in it. */
static oxl_status put_first(oxl_data_set *first, oxl_data_set *rest, oxl_error *err) {
  for (size_t i = 0; i < rest->count; i++)
    OXL_TRY(oxl_data_set_add(first, rest->items[i].name, &rest->items[i].datum, err));
  oxl_data_set_free(rest);
  *rest = *first;
  *first = (oxl_data_set){0};
  return OXL_OK;
}

oxl_status oxl_add_starting_state(const oxl_model *model, oxl_data_set *inputs, oxl_error *err) {
  oxl_data_set state = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < model->graph->input_count; i++) {
    const oxl_value *input = model->graph->inputs[i];
    if (!input->initializer) continue;
    oxl_text name = {0};
    oxl_text_printf(&name, "%s_next", input->name);
    const oxl_value *next = name.failed ? NULL : oxl_graph_find_value(model->graph, name.data);
    if (name.failed) status = oxl_no_memory(err);
    if (next && oxl_value_is_output(next) && !oxl_data_set_find(inputs, input->name))
      status = add_default(input, &state, err);
    oxl_text_free(&name);
  }
  if (status == OXL_OK && state.count) status = put_first(&state, inputs, err);
  oxl_data_set_free(&state);
  return status;
}

static oxl_status no_such_input(const char *name, const oxl_value_list *required, oxl_error *err) {
  enum { MOST_LISTED = 12 };
  oxl_text list = {0};
  for (size_t i = 0; i < required->count && i < MOST_LISTED; i++)
    oxl_text_printf(&list, "%s'%s'", i ? ", " : "", required->items[i]->name);
  if (required->count > MOST_LISTED)
    oxl_text_printf(&list, " and %zu more", required->count - MOST_LISTED);
  const char *names = required->count ? oxl_text_string(&list) : "no inputs";
  if (*name) {
    oxl_error_set(err, "the model has no input '%s'. It takes %s", name, names);
  } else {
    oxl_error_set(err, "the model takes %s, so the input must be named", names);
  }
  oxl_text_free(&list);
  return OXL_BAD_INPUT;
}

oxl_status oxl_find_input(const oxl_model *model, const char *name, const oxl_value **input,
                          oxl_error *err) {
  *input = oxl_input_named(model, name);
  if (*input) return OXL_OK;
  oxl_value_list required = {0};
  oxl_status status = oxl_required_inputs(model, &required, err);
  if (status == OXL_OK && !*name && required.count == 1) {
    *input = required.items[0];
  } else if (status == OXL_OK) {
    status = no_such_input(name, &required, err);
  }
  oxl_free(required.items);
  return status;
}

/* Of the axes that are added in front, only the first may be of a size that the model leaves open:
 * that is the batch. Filling in others would be a guess. */
static bool fit_shape(const oxl_type *type, oxl_shape *shape) {
  if (type->rank == OXL_UNKNOWN_RANK) return true;
  if (type->rank == 0 && shape->rank == 1 && shape->dims[0] == 1) shape->rank = 0;
  int added = type->rank - shape->rank;
  if (added < 0 || type->rank > OXL_MAX_RANK) return false;
  memmove(shape->dims + added, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
  shape->rank = type->rank;
  for (int i = 0; i < added; i++) {
    if (i > 0 && type->dims[i].size != 1) return false;
    shape->dims[i] = 1;
  }
  return oxl_shape_fits(type, shape);
}

/* The first element that converting has changed by more than a float's rounding, or -1. */
static int64_t first_changed(const oxl_tensor *given, const oxl_tensor *made) {
  enum { BLOCK = 256 };
  bool from_float = oxl_dtype_is_float(given->dtype);
  bool may_round = from_float && oxl_dtype_is_float(made->dtype);
  size_t size = oxl_dtype_size(given->dtype), made_size = oxl_dtype_size(made->dtype);
  for (int64_t at = 0, total = oxl_tensor_count(given); at < total; at += BLOCK) {
    const char *from = (const char *)given->data + (size_t)at * size;
    const char *to = (const char *)made->data + (size_t)at * made_size;
    size_t count = (size_t)oxl_min(BLOCK, total - at);
    double before[BLOCK], after[BLOCK];
    char back[BLOCK * sizeof(int64_t)]; /* A double cannot tell all 64-bit integers apart. */
    oxl_convert(OXL_F64, before, given->dtype, from, (int64_t)count);
    oxl_convert(OXL_F64, after, made->dtype, to, (int64_t)count);
    if (!from_float) oxl_convert(given->dtype, back, made->dtype, to, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
      bool same = may_round ? !isfinite(before[i]) == !isfinite(after[i]) : before[i] == after[i];
      if (!same || (!from_float && memcmp(back + i * size, from + i * size, size) != 0))
        return at + (int64_t)i;
    }
  }
  return -1;
}

static oxl_status convert_faithfully(const oxl_tensor *given, oxl_dtype dtype, oxl_tensor *made,
                                     oxl_error *err) {
  OXL_TRY(oxl_tensor_convert(made, given, dtype, err));
  int64_t changed = first_changed(given, made);
  if (changed < 0) return OXL_OK;
  oxl_text change = {0};
  oxl_element_text(&change, given, changed);
  oxl_text_printf(&change, " at %s into ", oxl_index_label(&given->shape, changed).text);
  oxl_element_text(&change, made, changed);
  oxl_error_set(err, "converting it would turn the %s", oxl_text_string(&change));
  oxl_text_free(&change);
  return OXL_BAD_INPUT;
}

static oxl_status fit_tensor(const oxl_type *type, const oxl_tensor *given, oxl_tensor *made,
                             oxl_error *err) {
  oxl_shape shape = given->shape;
  if (!fit_shape(type, &shape))
    return oxl_fail(err, OXL_BAD_INPUT, "the shapes differ in %s",
                    given->shape.rank == type->rank ? "size" : "their number of axes");
  OXL_TRY(type->dtype && type->dtype != given->dtype
              ? convert_faithfully(given, type->dtype, made, err)
              : oxl_tensor_keep(made, given, err));
  made->shape = shape;
  return OXL_OK;
}

/* The caller releases `made`, even on failure. */
static oxl_status fit_datum(const oxl_type *type, const oxl_datum *given, oxl_datum *made,
                            oxl_error *err) {
  if (!type || type->kind == OXL_NO_KIND || (type->kind == OXL_MAP && given->kind == OXL_MAP))
    return oxl_datum_keep(made, given, err);
  if (type->kind == OXL_OPTIONAL && given->kind != OXL_OPTIONAL) {
    OXL_TRY(oxl_datum_create(made, OXL_OPTIONAL, 1, err));
    return fit_datum(type->element, given, made->items, err);
  }
  if (type->kind != given->kind)
    return oxl_fail(err, OXL_BAD_INPUT, "they are different kinds of value");
  made->kind = given->kind;
  if (given->kind == OXL_TENSOR) return fit_tensor(type, &given->tensor, &made->tensor, err);
  OXL_TRY(oxl_datum_create(made, given->kind, given->count, err));
  oxl_type element = type->element ? *type->element : (oxl_type){0};
  if (type->kind == OXL_SEQUENCE) element.rank = OXL_UNKNOWN_RANK; /* Its items may differ. */
  for (size_t i = 0; i < given->count; i++) {
    oxl_status status = fit_datum(&element, &given->items[i], &made->items[i], err);
    if (status != OXL_OK)
      return oxl_context(err, status, "item %zu is %s", i, oxl_datum_label(&given->items[i]).text);
  }
  return OXL_OK;
}

oxl_status oxl_fit_type(const oxl_type *type, oxl_datum *datum, oxl_error *err) {
  oxl_datum made = {0};
  oxl_status status = fit_datum(type, datum, &made, err);
  oxl_datum_release(status == OXL_OK ? datum : &made);
  if (status == OXL_OK) *datum = made;
  return status;
}

oxl_status oxl_fit_input(const oxl_value *input, oxl_datum *datum, oxl_error *err) {
  if (input->initializer && input->graph->model->ir_version < 4)
    return oxl_fail(err, OXL_BAD_INPUT,
                    "'%s' is a stored weight, which a model before IR version 4 does not let a "
                    "run replace",
                    input->name);
  oxl_status status = oxl_fit_type(input->declared, datum, err);
  if (status == OXL_OK) return OXL_OK;
  return oxl_context(err, status, "input '%s' takes %s, but was given %s", input->name,
                     oxl_type_label(input->declared).text, oxl_datum_label(datum).text);
}

oxl_status oxl_check_input_shape(const oxl_value *input, const oxl_shape *shape, oxl_error *err) {
  const oxl_type *type = input->declared;
  while (type && type->kind != OXL_TENSOR) type = type->element;
  if (!type || oxl_shape_fits(type, shape)) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "input '%s' takes %s, so it cannot have the shape %s",
                  input->name, oxl_type_label(input->declared).text, oxl_shape_label(shape).text);
}

oxl_status oxl_parse_shape(const char *text, oxl_shape *shape, oxl_error *err) {
  *shape = (oxl_shape){0};
  const char *at = text + strspn(text, "[( ");
  while (isdigit((unsigned char)*at)) {
    int64_t size = 0;
    for (; isdigit((unsigned char)*at); at++)
      size = oxl_min(size * 10 + (*at - '0'), OXL_MAX_ELEMENTS + 1);
    if (shape->rank < OXL_MAX_RANK) shape->dims[shape->rank] = size;
    shape->rank++;
    at += strspn(at, " ");
    if (oxl_starts_with(at, "×")) {
      at += strlen("×");
    } else if (*at && strchr("xX*,", *at)) {
      at++;
    }
    at += strspn(at, " ");
  }
  if (at == text || at[strspn(at, "]) ")])
    return oxl_fail(err, OXL_BAD_USAGE, "'%s' is not a shape. Write one as 1x3x224x224", text);
  return oxl_shape_check(shape, err);
}
