/* For oxl_onnx_audit: going on past faults, and the faults that reading alone would not meet. */

#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_data.h"

oxl_status oxl_reader_recover(oxl_reader *r, oxl_status status) {
  if (!r->audit || status == OXL_OK || status == OXL_NO_MEMORY || status == OXL_OVER_LIMIT)
    return status;
  oxl_finding fault = {r->graph, r->graph ? r->open[r->graph->depth].node : NULL,
                       oxl_arena_text(&r->model->arena, r->err->message)};
  return fault.text && OXL_PUSH(&r->audit->faults, fault) ? OXL_OK : oxl_no_memory(r->err);
}

/* The typed field of the tensor that has data, other than `expected`; or 0. */
static uint32_t stray_field(oxl_bytes tensor, uint32_t expected) {
  static const uint32_t tags[] = {TENSOR_FLOATS, TENSOR_INT32S,  TENSOR_STRINGS,
                                  TENSOR_INT64S, TENSOR_DOUBLES, TENSOR_UINT64S};
  for (oxl_wire wire = oxl_wire_open(tensor, NULL); oxl_wire_next(&wire);)
    for (size_t i = 0; i < OXL_COUNT(tags); i++)
      if (tags[i] != expected &&
          (wire.tag == tags[i] || (wire.tag == oxl_tag_packed(tags[i]) && wire.bytes.size)))
        return tags[i];
  return 0;
}

static oxl_status audit_dense(const oxl_weight *weight, oxl_error *err) {
  bool has_raw = oxl_wire_bytes(weight->source, TENSOR_RAW, NULL).size;
  uint32_t own = has_raw || weight->external ? 0 : oxl_typed_field_of(weight->dtype).tag;
  if (stray_field(weight->source, own) || (has_raw && weight->external)) {
    oxl_bytes name = oxl_wire_bytes(weight->source, TENSOR_NAME, NULL);
    return oxl_fail(err, OXL_BAD_MODEL, "tensor '%.*s' has data in more than one place",
                    OXL_SPELL(name));
  }
  const oxl_tensor *elements;
  oxl_status status = oxl_weight_tensor(weight, &elements, err);
  oxl_weight_forget(weight);
  return status;
}

/* Without making it dense, which may take far more memory than the file. */
static oxl_status audit_sparse(const oxl_weight *weight, oxl_error *err) {
  const char *fault = NULL;
  const oxl_tensor *indices = NULL;
  if (weight->indices) OXL_TRY(oxl_weight_tensor(weight->indices, &indices, err));
  for (int64_t i = 0, last = -1; indices && !fault && i < indices->shape.dims[0]; i++) {
    int64_t position = oxl_sparse_position(indices, i, &weight->shape);
    if (position <= last)
      fault = position < 0 ? "an index outside its shape" : "indices that are not in rising order";
    last = position;
  }
  if (indices && indices->dtype != OXL_I64) fault = "indices that are not int64";
  if (weight->values->shape.rank != 1) fault = "values that are not a vector";
  if (!weight->shape.rank || !oxl_shape_count(&weight->shape)) fault = "no axes, or an empty one";
  if (!fault) return OXL_OK;
  oxl_bytes name = oxl_wire_bytes(weight->values->source, TENSOR_NAME, NULL);
  return oxl_fail(err, OXL_BAD_MODEL, "sparse tensor '%.*s' has %s", OXL_SPELL(name), fault);
}

oxl_status oxl_audit_weight(oxl_reader *r, const oxl_weight *weight) {
  if (!r->audit) return OXL_OK;
  return (weight->values ? audit_sparse : audit_dense)(weight, r->err);
}

oxl_status oxl_audit_function(oxl_reader *r, const oxl_function *function) {
  if (!r->audit) return OXL_OK;
  r->function = function;
  oxl_map_free(&r->function_attrs);
  if (!function) return OXL_OK;
  if (!oxl_wire_count(function->source, FUNCTION_DOMAIN, NULL))
    OXL_TRY(oxl_reader_fault(r, "function '%s' gives no domain", function->name));
  for (oxl_wire wire = oxl_wire_open(function->source, NULL); oxl_wire_next(&wire);) {
    if (wire.tag != FUNCTION_ATTR && wire.tag != FUNCTION_DEFAULT) continue;
    oxl_bytes name =
        wire.tag == FUNCTION_ATTR ? wire.bytes : oxl_wire_bytes(wire.bytes, ATTR_NAME, NULL);
    if (!name.size) continue;
    if (oxl_map_get(&r->function_attrs, name.data, name.size))
      OXL_TRY(oxl_reader_fault(r, "function '%s' lists its attribute '%.*s' twice", function->name,
                               OXL_SPELL(name)));
    if (!oxl_map_put(&r->function_attrs, name.data, name.size, r)) return oxl_no_memory(r->err);
  }
  return OXL_OK;
}

oxl_status oxl_audit_attr(oxl_reader *r, const oxl_attr *attr) {
  if (!r->audit) return OXL_OK;
  if (attr->reference && !oxl_map_get_name(&r->function_attrs, attr->reference))
    OXL_TRY(oxl_reader_fault(
        r, "attribute '%s' refers to a function's attribute '%s', but %s", attr->name,
        attr->reference,
        r->function ? "the function has none of that name" : "the node is in no function"));
  uint32_t own = attr->reference ? 0 : oxl_tag_number(oxl_attr_tag(attr->type));
  for (oxl_wire wire = oxl_wire_open(attr->source, NULL); oxl_wire_next(&wire);)
    for (oxl_attr_type type = OXL_ATTR_FLOAT; type <= OXL_ATTR_TYPES; type++)
      if (oxl_tag_number(wire.tag) == oxl_tag_number(oxl_attr_tag(type)) &&
          oxl_tag_number(wire.tag) != own)
        return oxl_reader_fault(r,
                                attr->reference
                                    ? "attribute '%s' has both a value and a reference to one"
                                    : "attribute '%s' holds a value that is not of its stated type",
                                attr->name);
  return OXL_OK;
}
