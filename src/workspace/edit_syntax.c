/* Types, literals and attributes, as the editing commands spell them. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "formats/onnx/amend.h"
#include "formats/typed_values.h"
#include "graph/calls.h"
#include "tools/inputs.h"
#include "workspace/editing.h"

bool oxl_split_setting(const oxl_request *call, const oxl_word *word, const char **name,
                       oxl_word *value) {
  const char *sign = memchr(word->text, '=', word->plain);
  if (!sign || sign == word->text) return false;
  *name = oxl_arena_string(call->scratch, word->text, (size_t)(sign - word->text));
  *value = (oxl_word){sign + 1, word->quoted};
  return true;
}

/* ---- Types ---- */

bool oxl_looks_like_type(const char *text) {
  return oxl_dtype_named(text, strcspn(text, "[")) != OXL_NO_DTYPE;
}

static oxl_status read_dim(const oxl_request *call, const char *text, size_t size,
                           oxl_declared_dim *dim) {
  while (size && text[size - 1] == ' ') size--;
  const char *word = oxl_arena_string(call->scratch, text, size);
  if (!word) return oxl_no_memory(call->err);
  *dim = (oxl_declared_dim){-1};
  if (!strcmp(word, "?") || !strcmp(word, "-1")) return OXL_OK;
  if (size && *word != '-' && (!isdigit((unsigned char)*word) || strpbrk(word, "*+"))) {
    dim->name = word;
    return OXL_OK;
  }
  return oxl_word_integer(&(oxl_word){word}, "a size that is not a name or ?", 0, OXL_MAX_ELEMENTS,
                          &dim->size, call->err);
}

static oxl_status read_dims(const oxl_request *call, const char **at, oxl_type *type) {
  oxl_declared_dim *dims = OXL_NEW(call->scratch, oxl_declared_dim, OXL_MAX_RANK);
  if (!dims) return oxl_no_memory(call->err);
  type->dims = dims;
  type->rank = 0;
  if ((*at)[1] == ']') ++*at;
  while (**at != ']') {
    if (!**at) return oxl_refuse(call, "a closing ] is missing");
    if (type->rank == OXL_MAX_RANK)
      return oxl_refuse(call, "a shape can have %d axes at most", OXL_MAX_RANK);
    *at += 1 + strspn(*at + 1, " ");
    size_t size = strcspn(*at, ",]");
    OXL_TRY(read_dim(call, *at, size, &dims[type->rank++]));
    *at += size;
  }
  ++*at;
  return OXL_OK;
}

static bool skip(const char **at, const char *text) {
  if (!oxl_starts_with(*at, text)) return false;
  *at += strlen(text);
  return true;
}

static oxl_status read_dtype(const oxl_request *call, const char **at, oxl_dtype *dtype) {
  size_t size = strcspn(*at, "[,)");
  *dtype = oxl_dtype_named(*at, size);
  if (!size) return oxl_refuse(call, "the element type is missing, as in float32[batch,3]");
  if (!*dtype)
    return oxl_refuse(call,
                      "'%.*s' is no element type; a type looks like float32[batch,3] or int64[]",
                      (int)size, *at);
  *at += size;
  return OXL_OK;
}

oxl_status oxl_parse_type(const oxl_request *call, const char *text, const oxl_type *base,
                          const oxl_type **type) {
  const char *at = text;
  for (int depth = 0; depth < OXL_MAX_NESTING; depth++) {
    oxl_type *made = OXL_NEW(call->scratch, oxl_type, 1);
    if (!made) return oxl_no_memory(call->err);
    *type = made;
    made->rank = OXL_UNKNOWN_RANK;
    made->kind = skip(&at, "sequence(")   ? OXL_SEQUENCE
                 : skip(&at, "optional(") ? OXL_OPTIONAL
                 : skip(&at, "map(")      ? OXL_MAP
                                          : OXL_TENSOR;
    if (made->kind == OXL_MAP) OXL_TRY(read_dtype(call, &at, &made->dtype));
    if (made->kind == OXL_MAP && !skip(&at, ",")) break;
    type = &made->element;
    if (made->kind != OXL_TENSOR) continue;
    if (!depth && base && base->kind == OXL_TENSOR) *made = *base;
    if (*at != '[' || !made->dtype) OXL_TRY(read_dtype(call, &at, &made->dtype));
    if (*at == '[') OXL_TRY(read_dims(call, &at, made));
    if (strlen(at) == (size_t)depth && strspn(at, ")") == (size_t)depth) return OXL_OK;
    break;
  }
  return oxl_refuse(call, "'%.200s' is no type; one looks like float32[batch,3] or sequence(int64)",
                    text);
}

/* ---- Literals ---- */

static bool is_number(const char *text) {
  char *end;
  (void)strtod(text, &end);
  return end != text && !*end;
}

bool oxl_is_literal(const oxl_word *word) {
  const char *text = word->text;
  size_t prefix = strcspn(text, ":");
  if (word->quoted) return false;
  return *text == '[' || is_number(text) || !strcmp(text, "true") || !strcmp(text, "false") ||
         (text[prefix] && oxl_dtype_named(text, prefix));
}

oxl_status oxl_change_dtype(const oxl_request *call, oxl_tensor *tensor, oxl_dtype dtype) {
  oxl_datum datum = {OXL_TENSOR, .tensor = *tensor};
  oxl_status status =
      oxl_fit_type(&(oxl_type){OXL_TENSOR, dtype, OXL_UNKNOWN_RANK}, &datum, call->err);
  *tensor = datum.tensor;
  return status == OXL_OK
             ? status
             : oxl_context(call->err, status, "the values cannot be %s", oxl_dtype_name(dtype));
}

/* "[a, b]" or "a,b" as a list, or else the whole text as its one item. */
static const oxl_bytes *split_strings(oxl_arena *arena, const char *text, bool is_list,
                                      size_t *count) {
  size_t size = strlen(text);
  if (is_list && size > 1 && *text == '[' && text[size - 1] == ']') text++, size -= 2;
  char *at = oxl_arena_string(arena, text, size);
  oxl_bytes *items = OXL_NEW(arena, oxl_bytes, is_list ? size + 1 : 1);
  *count = 0;
  for (bool more = at && items && (size || !is_list); more; at += size + 1) {
    if (is_list) at += strspn(at, " ");
    size = strcspn(at, is_list ? "," : "");
    more = at[size];
    at[size] = '\0';
    items[(*count)++] = (oxl_bytes){(const uint8_t *)at, size};
  }
  return at ? items : NULL;
}

static oxl_status parse_strings(const oxl_request *call, const char *text, oxl_tensor *tensor) {
  size_t count;
  const oxl_bytes *items = split_strings(call->scratch, text, *text == '[', &count);
  if (!items) return oxl_no_memory(call->err);
  oxl_status status = oxl_tensor_create(tensor, OXL_STRING,
                                        &(oxl_shape){*text == '[', {(int64_t)count}}, call->err);
  for (size_t i = 0; status == OXL_OK && i < count; i++)
    status = oxl_tensor_set_string(tensor, (int64_t)i, items[i], call->err);
  if (status != OXL_OK) oxl_tensor_release(tensor);
  return status;
}

oxl_status oxl_parse_literal(const oxl_request *call, const char *text, oxl_dtype dtype,
                             oxl_tensor *tensor) {
  size_t prefix = strcspn(text, ":");
  if (text[prefix] && oxl_dtype_named(text, prefix)) {
    dtype = oxl_dtype_named(text, prefix);
    text += prefix + 1;
  }
  if (!dtype)
    dtype = strstr(text, "true") || strstr(text, "false") ? OXL_BOOL
            : strpbrk(text, ".eEnN")                      ? OXL_F32
                                                          : OXL_I64;
  *tensor = (oxl_tensor){0};
  if (!strcmp(text, "[]")) return oxl_tensor_create(tensor, dtype, &OXL_SHAPE(0), call->err);
  if (dtype == OXL_STRING) return parse_strings(call, text, tensor);
  OXL_TRY(oxl_parse_typed_values(text, &(oxl_type){OXL_TENSOR, dtype, OXL_UNKNOWN_RANK}, tensor,
                                 call->err));
  if (*text != '[' && oxl_tensor_count(tensor) == 1) tensor->shape.rank = 0;
  oxl_status status = oxl_change_dtype(call, tensor, dtype);
  if (status != OXL_OK) oxl_tensor_release(tensor);
  return status;
}

/* ---- Attributes ---- */

#define SPARSE "sparse:"

static oxl_attr_type guess_attr_type(const oxl_word *value) {
  const char *text = value->text;
  bool is_list = *text == '[';
  if (oxl_word_is(value, "{}")) return OXL_ATTR_GRAPH;
  bool has_several = strchr(text, ';');
  if (!value->quoted && skip(&text, SPARSE))
    return has_several ? OXL_ATTR_SPARSE_TENSORS : OXL_ATTR_SPARSE_TENSOR;
  if (!oxl_is_literal(value)) return OXL_ATTR_STRING;
  if (!is_list && strchr(text, ':')) return has_several ? OXL_ATTR_TENSORS : OXL_ATTR_TENSOR;
  if (is_list && !strchr("0123456789+-.]", text[1 + strspn(text + 1, " ")]))
    return OXL_ATTR_STRINGS;
  bool is_real = strpbrk(text, ".eEnN") && !strpbrk(text, "ul");
  if (is_list) return is_real ? OXL_ATTR_FLOATS : OXL_ATTR_INTS;
  return is_real ? OXL_ATTR_FLOAT : OXL_ATTR_INT;
}

static oxl_status read_numbers(oxl_request *call, const char *text, oxl_attr *attr) {
  bool whole = attr->type == OXL_ATTR_INT || attr->type == OXL_ATTR_INTS;
  bool single = attr->type == OXL_ATTR_INT || attr->type == OXL_ATTR_FLOAT;
  oxl_dtype named = whole ? oxl_dtype_named(text, strlen(text)) : OXL_NO_DTYPE;
  int64_t number = named;
  oxl_tensor tensor = {OXL_I64, .data = &number};
  if (strchr(text, ':')) return oxl_refuse(call, "it takes plain numbers");
  if (!named) OXL_TRY(oxl_parse_literal(call, text, whole ? OXL_I64 : OXL_F32, &tensor));
  attr->count = (size_t)oxl_tensor_count(&tensor);
  attr->ints = oxl_patch_list(&call->patch, tensor.data, attr->count, attr->count,
                              oxl_dtype_size(tensor.dtype));
  bool fits = tensor.shape.rank <= 1 && (!single || attr->count == 1);
  oxl_tensor_release(&tensor);
  return fits ? OXL_OK : oxl_refuse(call, "it takes %s", single ? "one number" : "a flat list");
}

static oxl_status read_strings(oxl_request *call, const char *text, oxl_attr *attr) {
  attr->strings =
      split_strings(&call->patch.model->arena, text, attr->type == OXL_ATTR_STRINGS, &attr->count);
  return attr->strings ? OXL_OK : oxl_no_memory(call->err);
}

static oxl_status read_tensor(oxl_request *call, const char *text, bool is_sparse,
                              const oxl_weight **weight) {
  oxl_tensor tensor;
  if (is_sparse) skip(&text, SPARSE);
  OXL_TRY(oxl_parse_literal(call, text, OXL_NO_DTYPE, &tensor));
  *weight = (is_sparse ? oxl_patch_sparse_weight : oxl_patch_weight)(&call->patch, &tensor);
  oxl_tensor_release(&tensor);
  return call->patch.status;
}

static oxl_status read_type(oxl_request *call, const char *text, const oxl_type **type) {
  OXL_TRY(oxl_parse_type(call, text, NULL, type));
  *type = oxl_patch_type(&call->patch, *type);
  return call->patch.status;
}

/* Tensors or types. In a list each ends at a semicolon, which the last may do without. */
static oxl_status read_items(oxl_request *call, const char *text, oxl_attr *attr) {
  bool is_list = attr->type == OXL_ATTR_TENSORS || attr->type == OXL_ATTR_SPARSE_TENSORS ||
                 attr->type == OXL_ATTR_TYPES;
  bool is_sparse = attr->type == OXL_ATTR_SPARSE_TENSOR || attr->type == OXL_ATTR_SPARSE_TENSORS;
  size_t most = is_list ? strlen(text) : 1;
  const oxl_weight **weights = oxl_patch_alloc(&call->patch, most + 1, sizeof(const oxl_weight *));
  const oxl_type **types = oxl_patch_alloc(&call->patch, most + 1, sizeof(const oxl_type *));
  if (!weights || !types) return call->patch.status;
  for (attr->count = 0; is_list ? *text : !attr->count; attr->count++) {
    size_t size = strcspn(text, is_list ? ";" : "");
    const char *item = oxl_arena_string(call->scratch, text, size);
    if (!item) return oxl_no_memory(call->err);
    OXL_TRY(oxl_attr_holds_weights(attr) ? read_tensor(call, item, is_sparse, &weights[attr->count])
                                         : read_type(call, item, &types[attr->count]));
    text += size + (text[size] != '\0');
  }
  if (oxl_attr_holds_weights(attr))
    attr->weights = weights;
  else
    attr->types = types;
  return OXL_OK;
}

/* An attribute in the graph, at any depth, that takes its value from the caller's `name`. */
static const oxl_attr *find_reference(const oxl_graph *graph, const char *name) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    for (int i = 0; i < node->attr_count; i++)
      if (node->attrs[i].reference && !strcmp(node->attrs[i].reference, name))
        return &node->attrs[i];
    OXL_EACH_SUBGRAPH(inner, node) {
      const oxl_attr *found = find_reference(inner, name);
      if (found) return found;
    }
  }
  return NULL;
}

/* A default, or else a reference, that tells the type of a function's attribute; or NULL. */
static const oxl_attr *function_attr(const oxl_function *function, const char *name) {
  for (size_t i = 0; function && i < function->default_count; i++)
    if (!strcmp(function->defaults[i].name, name)) return &function->defaults[i];
  return function ? find_reference(function->body, name) : NULL;
}

/* The value that it replaces becomes the default of a new attribute, so that calls stay the same.
 */
static oxl_status plan_reference(oxl_request *call, const oxl_node *node, oxl_attr *attr,
                                 const char *name) {
  const oxl_function *function = oxl_function_around(node->graph);
  if (!function || !*name)
    return oxl_refuse(call, "@NAME is an attribute of the function that the node is in%s",
                      function ? "" : ", and it is in none");
  const oxl_attr *known = function_attr(function, name);
  if (!attr->type && !known)
    return oxl_refuse(call,
                      "its type is not known; give it a value first, which becomes the default");
  if (!attr->type) attr->type = known->type;
  if (known && known->type != attr->type)
    return oxl_refuse(call, "it is %s, but the function's '%.80s' is %s",
                      oxl_attr_type_name(attr->type), name, oxl_attr_type_name(known->type));
  attr->reference = oxl_patch_text(&call->patch, name);
  const oxl_attr *old = known ? NULL : oxl_attr_find(node, attr->name, attr->type);
  if (old && !oxl_attr_graph_count(old) && !oxl_function_declares(function, name)) {
    oxl_attr fallback = *old;
    fallback.name = attr->reference;
    fallback.source = (oxl_bytes){0};
    oxl_patch_add_default(&call->patch, function, &fallback);
  }
  oxl_patch_set_attr(&call->patch, node, attr);
  return oxl_apply(call);
}

static oxl_status plan_value(oxl_request *call, const oxl_node *node, oxl_attr *attr,
                             const oxl_word *value) {
  switch (attr->type) {
    case OXL_ATTR_FLOAT:
    case OXL_ATTR_FLOATS:
    case OXL_ATTR_INT:
    case OXL_ATTR_INTS: OXL_TRY(read_numbers(call, value->text, attr)); break;
    case OXL_ATTR_STRING:
    case OXL_ATTR_STRINGS: OXL_TRY(read_strings(call, value->text, attr)); break;
    case OXL_ATTR_TENSOR:
    case OXL_ATTR_TENSORS:
    case OXL_ATTR_SPARSE_TENSOR:
    case OXL_ATTR_SPARSE_TENSORS:
    case OXL_ATTR_TYPE:
    case OXL_ATTR_TYPES: OXL_TRY(read_items(call, value->text, attr)); break;
    case OXL_ATTR_GRAPH:
      if (!oxl_word_is(value, "{}"))
        return oxl_refuse(call, "it is a graph: {} empties it, and 'enter' edits it");
      oxl_patch_add_subgraph(&call->patch, node, attr->name);
      return call->patch.status;
    default: return oxl_refuse(call, "one of its type cannot be typed in");
  }
  oxl_patch_set_attr(&call->patch, node, attr);
  return call->patch.status;
}

static oxl_status refuse_attribute(const oxl_request *call, const oxl_node *node,
                                   const oxl_signature *signature, const char *name) {
  oxl_text known = {0};
  for (int i = 0; i < signature->attrs.count; i++)
    oxl_text_printf(&known, "%s%s", i ? ", " : "", signature->attrs.items[i].name);
  oxl_error_set(call->err, "in opset %d, %s has no attribute '%.80s'; it has %s", node->opset,
                node->op_type, name, known.size ? known.data : "none");
  oxl_text_free(&known);
  return OXL_BAD_USAGE;
}

oxl_status oxl_plan_attribute(oxl_request *call, const oxl_node *node, const oxl_word *word) {
  oxl_attr attr = {0};
  oxl_word value;
  if (!oxl_split_setting(call, word, &attr.name, &value))
    return oxl_refuse(call, "an attribute is set as NAME=VALUE, not '%.80s'", word->text);
  if (!attr.name) return oxl_no_memory(call->err);
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_attr_spec *spec = signature ? oxl_attr_spec_find(signature, attr.name) : NULL;
  if (!spec && signature && signature->name)
    return refuse_attribute(call, node, signature, attr.name);
  bool refers = !value.quoted && *value.text == '@';
  if (!refers) attr.type = guess_attr_type(&value);
  for (int i = 0; i < node->attr_count; i++)
    if (!strcmp(node->attrs[i].name, attr.name)) attr.type = node->attrs[i].type;
  const oxl_attr *taken = function_attr(oxl_function_of(node), attr.name);
  if (taken) attr.type = taken->type;
  if (spec) attr.type = spec->type;
  oxl_status status = refers ? plan_reference(call, node, &attr, value.text + 1)
                             : plan_value(call, node, &attr, &value);
  return status == OXL_OK ? status : oxl_context(call->err, status, "attribute '%.80s'", attr.name);
}
