#include "graph/fit.h"

#include <inttypes.h>

bool oxl_shape_fits(const oxl_type *type, const oxl_shape *shape) {
  if (type->rank == OXL_UNKNOWN_RANK) return true;
  for (int i = 0; type->rank == shape->rank && i < shape->rank; i++)
    if (type->dims[i].size >= 0 && type->dims[i].size != shape->dims[i]) return false;
  return type->rank == shape->rank;
}

static oxl_status check_tensor(const oxl_type *type, const oxl_tensor *tensor, bool may_lack_data,
                               oxl_error *err) {
  const oxl_shape *shape = &tensor->shape;
  OXL_TRY(oxl_shape_check(shape, err));
  if (tensor->dtype <= OXL_NO_DTYPE || tensor->dtype >= OXL_DTYPE_COUNT)
    return oxl_fail(err, OXL_BAD_INPUT, "its element type, number %d, is not a known one",
                    (int)tensor->dtype);
  if (!tensor->data && !may_lack_data && oxl_tensor_count(tensor))
    return oxl_fail(err, OXL_BAD_INPUT, "its data is NULL");
  if (type->dtype && type->dtype != tensor->dtype)
    return oxl_fail(err, OXL_BAD_INPUT, "its type is %s, but the model takes %s",
                    oxl_dtype_name(tensor->dtype), oxl_type_label(type).text);
  if (type->rank == OXL_UNKNOWN_RANK) return OXL_OK;
  if (type->rank != shape->rank)
    return oxl_fail(err, OXL_BAD_INPUT, "its shape %s has %d axes, but the model takes %s, with %d",
                    oxl_shape_label(shape).text, shape->rank, oxl_type_label(type).text,
                    type->rank);
  for (int i = 0; i < type->rank; i++)
    if (type->dims[i].size >= 0 && type->dims[i].size != shape->dims[i])
      return oxl_fail(err, OXL_BAD_INPUT,
                      "its shape is %s, but the model takes %s: axis %d must have size %" PRId64,
                      oxl_shape_label(shape).text, oxl_type_label(type).text, i,
                      type->dims[i].size);
  return OXL_OK;
}

static oxl_status check_parts(const oxl_datum *datum, oxl_error *err) {
  const oxl_datum *items = datum->items;
  if (datum->count && !items) return oxl_fail(err, OXL_BAD_INPUT, "its items are NULL");
  if (datum->kind == OXL_OPTIONAL && datum->count > 1)
    return oxl_fail(err, OXL_BAD_INPUT, "an optional holds one item or none, not %zu",
                    datum->count);
  if (datum->kind != OXL_MAP ||
      (datum->count == 2 && items[0].kind == OXL_TENSOR && items[0].tensor.shape.rank == 1 &&
       (items[1].kind != OXL_TENSOR ||
        (items[1].tensor.shape.rank >= 1 &&
         items[1].tensor.shape.dims[0] == items[0].tensor.shape.dims[0]))))
    return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "a map has two items: a vector of keys, and as many values");
}

oxl_status oxl_check_datum(const oxl_type *type, const oxl_datum *datum, bool may_lack_data,
                           oxl_error *err) {
  static const char *const kinds[] = {"nothing", "a tensor", "a sequence", "a map", "an optional"};
  static const oxl_type any = {.rank = OXL_UNKNOWN_RANK};
  oxl_kind kind = (size_t)datum->kind < OXL_COUNT(kinds) ? datum->kind : OXL_NO_KIND;
  if (!kind || (type && type->kind && type->kind != kind))
    return oxl_fail(err, OXL_BAD_INPUT, "it is %s, but the model takes %s", kinds[kind],
                    oxl_type_label(type).text);
  if (kind == OXL_TENSOR)
    return check_tensor(type && type->kind ? type : &any, &datum->tensor, may_lack_data, err);
  OXL_TRY(check_parts(datum, err));
  oxl_type element = type && type->element && kind != OXL_MAP ? *type->element : any;
  /* The shapes of the tensors inside a sequence are only a hint. */
  if (kind != OXL_OPTIONAL) element.rank = OXL_UNKNOWN_RANK;
  for (size_t i = 0; i < datum->count; i++)
    OXL_TRY(oxl_check_datum(&element, &datum->items[i], may_lack_data, err));
  return OXL_OK;
}
