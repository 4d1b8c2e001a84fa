/* Nodes and types in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "graph/graph.h"

static void append(oxl_label *label, const char *format, ...) OXL_PRINTF(2);

static void append(oxl_label *label, const char *format, ...) {
  size_t used = strlen(label->text);
  va_list args;
  va_start(args, format);
  vsnprintf(label->text + used, sizeof label->text - used, format, args);
  va_end(args);
}

oxl_label oxl_node_label(const oxl_node *node) {
  oxl_label label = {""};
  const oxl_value *made = NULL;
  for (int i = 0; !made && i < node->output_count; i++) made = node->outputs[i];
  if (node->name && *node->name) {
    append(&label, "node '%.180s' (%.60s)", node->name, node->op_type);
  } else if (made) {
    append(&label, "the %.60s node that makes '%.170s'", node->op_type, made->name);
  } else {
    append(&label, "an unnamed %.60s node", node->op_type);
  }
  return label;
}

oxl_label oxl_operator_label(const char *domain, const char *op_type) {
  return oxl_format_label("%.120s%s%.120s", domain, *domain ? "." : "", op_type);
}

static void append_dims(oxl_label *label, const oxl_type *type) {
  append(label, "[");
  for (int i = 0; i < type->rank; i++) {
    const oxl_declared_dim *dim = &type->dims[i];
    if (i) append(label, ",");
    if (dim->size >= 0) {
      append(label, "%" PRId64, dim->size);
    } else {
      append(label, "%s", dim->name ? dim->name : "?");
    }
  }
  append(label, "]");
}

static void append_type(oxl_label *label, const oxl_type *type) {
  switch (type ? type->kind : OXL_NO_KIND) {
    case OXL_NO_KIND: append(label, "?"); return;
    case OXL_TENSOR:
      append(label, "%s", oxl_dtype_name(type->dtype));
      if (type->rank != OXL_UNKNOWN_RANK) append_dims(label, type);
      return;
    case OXL_SEQUENCE: append(label, "sequence("); break;
    case OXL_OPTIONAL: append(label, "optional("); break;
    case OXL_MAP: append(label, "map(%s,", oxl_dtype_name(type->dtype)); break;
  }
  append_type(label, type->element);
  append(label, ")");
}

oxl_label oxl_type_label(const oxl_type *type) {
  oxl_label label = {""};
  append_type(&label, type);
  return label;
}
