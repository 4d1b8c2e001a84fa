/* Comparing the parts of two things that have been matched. */
#include <inttypes.h>
#include <stdio.h>

#include "formats/onnx/fields.h"
#include "tools/differ.h"
#include "tools/statistics.h"

enum { MOST_ITEMS_SHOWN = 12, MOST_ELEMENTS_SHOWN = 8, LONGEST_FORMATTED = 1024 };

bool oxl_differ_has_memory(oxl_differ *d, bool has) {
  if (!has && d->status == OXL_OK) d->status = oxl_no_memory(d->err);
  return has;
}

static const char *keep_bytes(oxl_differ *d, oxl_bytes bytes) {
  const char *kept = oxl_arena_string(&d->diff->arena, bytes.data, bytes.size);
  return oxl_differ_has_memory(d, kept) ? kept : "";
}

static const char *keep(oxl_differ *d, const char *text) {
  return text ? keep_bytes(d, oxl_bytes_of(text)) : NULL;
}

const char *oxl_differ_format(oxl_differ *d, const char *format, ...) {
  char text[LONGEST_FORMATTED];
  OXL_FORMAT_INTO(text, format);
  return keep(d, text);
}

const char *oxl_differ_take(oxl_differ *d, oxl_text *text) {
  oxl_differ_has_memory(d, !text->failed);
  const char *kept = keep(d, oxl_text_string(text));
  oxl_text_free(text);
  return kept;
}

static void gather(oxl_differ *d, oxl_detail detail) {
  oxl_detail *kept = oxl_arena_copy(&d->diff->arena, &detail, sizeof detail);
  if (!oxl_differ_has_memory(d, kept)) return;
  if (d->last) d->last->next = kept;
  if (!d->first) d->first = kept;
  d->last = kept;
}

void oxl_differ_detail(oxl_differ *d, const char *what, const char *before, const char *after) {
  gather(d, (oxl_detail){keep(d, what), {keep(d, before), keep(d, after)}});
}

void oxl_differ_list(oxl_differ *d, oxl_difference difference) {
  oxl_difference_kind kind = difference.kind;
  difference.details = d->first;
  d->first = d->last = NULL;
  if (!difference.details && (kind == OXL_CHANGED || kind == OXL_ANNOTATED)) return;
  oxl_differences *list = kind == OXL_RENAMED     ? &d->diff->renames
                          : kind == OXL_ANNOTATED ? &d->diff->annotations
                                                  : &d->diff->changes;
  oxl_differ_has_memory(d, OXL_PUSH(list, difference));
}

void oxl_differ_texts(oxl_differ *d, const char *what, const char *a, const char *b) {
  if (strcmp(a ? a : "", b ? b : "") != 0)
    oxl_differ_detail(d, what, a && *a ? a : NULL, b && *b ? b : NULL);
}

static bool same_types(const oxl_type *a, const oxl_type *b) {
  if (!a || !b) return !(a && a->kind) && !(b && b->kind);
  if (a->kind != b->kind || a->dtype != b->dtype || a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++) {
    const oxl_declared_dim *x = &a->dims[i], *y = &b->dims[i];
    if (x->size != y->size || strcmp(x->name ? x->name : "", y->name ? y->name : "") != 0)
      return false;
  }
  return same_types(a->element, b->element);
}

void oxl_differ_types(oxl_differ *d, const oxl_type *a, const oxl_type *b) {
  if (!same_types(a, b))
    oxl_differ_detail(d, "type", oxl_type_label(a).text, oxl_type_label(b).text);
}

static bool is_short(const oxl_weight *weight) {
  return oxl_shape_count(&weight->shape) <= MOST_ELEMENTS_SHOWN;
}

const char *oxl_differ_weight_text(oxl_differ *d, const oxl_weight *weight) {
  oxl_text text = {0};
  const oxl_tensor *tensor = NULL;
  oxl_text_printf(&text, "%s%s", oxl_dtype_name(weight->dtype),
                  oxl_shape_label(&weight->shape).text);
  if (is_short(weight) && d->status == OXL_OK)
    d->status = oxl_weight_tensor(weight, &tensor, d->err);
  for (int64_t i = 0; tensor && i < oxl_tensor_count(tensor); i++) {
    oxl_text_printf(&text, i ? ", " : " {");
    oxl_element_text(&text, tensor, i);
  }
  if (tensor && oxl_tensor_count(tensor)) oxl_text_printf(&text, "}");
  return oxl_differ_take(d, &text);
}

void oxl_differ_weights(oxl_differ *d, const char *attribute, const oxl_weight *a,
                        const oxl_weight *b) {
  oxl_weight_gap gap = {0};
  bool comparable = oxl_weights_comparable(a, b);
  if (comparable && d->status == OXL_OK) d->status = oxl_weights_compare(a, b, &gap, d->err);
  if (!comparable || a->dtype != b->dtype || (gap.differing && is_short(a)))
    oxl_differ_detail(d, attribute ? attribute : "tensor", oxl_differ_weight_text(d, a),
                      oxl_differ_weight_text(d, b));
  if (!gap.differing) return;
  const oxl_weight_gap *kept = oxl_arena_copy(&d->diff->arena, &gap, sizeof gap);
  if (oxl_differ_has_memory(d, kept))
    gather(d, (oxl_detail){attribute ? oxl_differ_format(d, "values of %s", attribute) : "values",
                           .gap = kept});
}

/* ---- Attributes ---- */

/* Graphs and weights are compared elsewhere. */
static bool same_item(const oxl_attr *a, const oxl_attr *b, size_t i) {
  switch (a->type) {
    case OXL_ATTR_FLOAT:
    case OXL_ATTR_FLOATS:
      return oxl_same_bytes((oxl_bytes){(const uint8_t *)&a->floats[i], sizeof(float)},
                            (oxl_bytes){(const uint8_t *)&b->floats[i], sizeof(float)});
    case OXL_ATTR_INT:
    case OXL_ATTR_INTS: return a->ints[i] == b->ints[i];
    case OXL_ATTR_STRING:
    case OXL_ATTR_STRINGS: return oxl_same_bytes(a->strings[i], b->strings[i]);
    case OXL_ATTR_TYPE:
    case OXL_ATTR_TYPES: return same_types(a->types[i], b->types[i]);
    default: return true;
  }
}

static void append_item(oxl_differ *d, oxl_text *text, const oxl_attr *attr, size_t i) {
  switch (attr->type) {
    case OXL_ATTR_FLOAT:
    case OXL_ATTR_FLOATS:
      oxl_element_text(text, &(oxl_tensor){OXL_F32, {0}, (void *)&attr->floats[i]}, 0);
      break;
    case OXL_ATTR_INT:
    case OXL_ATTR_INTS: oxl_text_printf(text, "%" PRId64, attr->ints[i]); break;
    case OXL_ATTR_STRING:
    case OXL_ATTR_STRINGS:
      oxl_text_printf(text, "\"%.200s\"", (const char *)attr->strings[i].data);
      break;
    case OXL_ATTR_GRAPH:
    case OXL_ATTR_GRAPHS: oxl_text_printf(text, "a graph"); break;
    case OXL_ATTR_TYPE:
    case OXL_ATTR_TYPES: oxl_text_printf(text, "%s", oxl_type_label(attr->types[i]).text); break;
    default: oxl_text_printf(text, "%s", oxl_differ_weight_text(d, attr->weights[i]));
  }
}

/* A long list is shown from `first`. */
static const char *attr_text(oxl_differ *d, const oxl_attr *attr, size_t first) {
  if (!attr) return NULL;
  if (attr->reference) return oxl_differ_format(d, "@%s", attr->reference);
  oxl_text text = {0};
  bool is_list =
      attr->count != 1 || (attr->type >= OXL_ATTR_FLOATS && attr->type <= OXL_ATTR_GRAPHS);
  if (first < MOST_ITEMS_SHOWN) first = 0;
  if (is_list) oxl_text_printf(&text, first ? "[..., " : "[");
  for (size_t i = first; i < attr->count && i < first + MOST_ITEMS_SHOWN; i++) {
    if (i > first) oxl_text_printf(&text, ", ");
    append_item(d, &text, attr, i);
  }
  if (is_list) oxl_text_printf(&text, attr->count > first + MOST_ITEMS_SHOWN ? ", ...]" : "]");
  return oxl_differ_take(d, &text);
}

static void compare_attr(oxl_differ *d, const oxl_attr *a, const oxl_attr *b) {
  bool alike = a && b && a->type == b->type &&
               !strcmp(a->reference ? a->reference : "", b->reference ? b->reference : "");
  size_t agreed = 0;
  while (alike && agreed < a->count && agreed < b->count && same_item(a, b, agreed)) agreed++;
  alike = alike && agreed == a->count && agreed == b->count;
  if (alike && !oxl_attr_holds_weights(a)) return;
  const char *name = (a ? a : b)->name, *what = oxl_differ_format(d, "attribute %s", name);
  for (size_t i = 0; alike && i < a->count; i++)
    oxl_differ_weights(d, what, a->weights[i], b->weights[i]);
  if (alike) return;
  if (agreed >= MOST_ITEMS_SHOWN) what = oxl_differ_format(d, "%s, from item %zu", what, agreed);
  const char *before = attr_text(d, a, agreed), *after = attr_text(d, b, agreed);
  if (a && b && a->type != b->type && !strcmp(before, after))
    after = oxl_differ_format(d, "%s, as another type", after);
  oxl_differ_detail(d, what, before, after);
}

static const oxl_attr *attr_named(const oxl_attr *attrs, size_t count, const char *name,
                                  size_t likely) {
  if (likely < count && !strcmp(attrs[likely].name, name)) return &attrs[likely];
  for (size_t i = 0; i < count; i++)
    if (!strcmp(attrs[i].name, name)) return &attrs[i];
  return NULL;
}

void oxl_differ_attrs(oxl_differ *d, const oxl_attr *a, size_t a_count, const oxl_attr *b,
                      size_t b_count) {
  for (size_t i = 0; i < a_count; i++) compare_attr(d, &a[i], attr_named(b, b_count, a[i].name, i));
  for (size_t i = 0; i < b_count; i++)
    if (!attr_named(a, a_count, b[i].name, i)) compare_attr(d, NULL, &b[i]);
}

/* ---- What describes a model and does not compute ---- */

typedef struct {
  uint32_t doc, metadata; /* Field numbers. */
  uint32_t compared_elsewhere;
} notes_layout;

#define FIELD(number) (1U << (number))
#define FIELDS_TO(number) (FIELD((number) + 1) - 1)

static const notes_layout layouts[] = {
    [OXL_NOTES_OF_MODEL] = {0, 0, FIELDS_TO(8) | FIELD(14) | FIELD(25)},
    [OXL_NOTES_OF_FUNCTION] = {8, 14, FIELDS_TO(14) & ~FIELD(6)},
    [OXL_NOTES_OF_GRAPH] = {10, 16, FIELDS_TO(16)},
    [OXL_NOTES_OF_NODE] = {6, 9, FIELDS_TO(9)},
    [OXL_NOTES_OF_PORT] = {3, 4, FIELDS_TO(4)},
    [OXL_NOTES_OF_WEIGHT] = {12, 16, FIELDS_TO(16)},
};

static bool next_other_field(oxl_wire *wire, uint32_t known) {
  while (oxl_wire_next(wire))
    if (oxl_tag_number(wire->tag) > 31 || !(known & FIELD(oxl_tag_number(wire->tag)))) return true;
  return false;
}

static void compare_other_fields(oxl_differ *d, oxl_bytes a, oxl_bytes b, uint32_t known) {
  oxl_wire x = oxl_wire_open(a, NULL), y = oxl_wire_open(b, NULL);
  for (;;) {
    bool in_a = next_other_field(&x, known), in_b = next_other_field(&y, known);
    if (!in_a && !in_b) return;
    oxl_bytes first = {x.start, in_a ? (size_t)(x.at - x.start) : 0};
    oxl_bytes second = {y.start, in_b ? (size_t)(y.at - y.start) : 0};
    if (in_a && in_b && oxl_same_bytes(first, second)) continue;
    oxl_differ_detail(d,
                      oxl_differ_format(d, "protobuf field %u", oxl_tag_number((in_a ? x : y).tag)),
                      in_a ? oxl_differ_format(d, "%zu bytes", first.size) : NULL,
                      in_b ? oxl_differ_format(d, "%zu other bytes", second.size) : NULL);
    return;
  }
}

typedef struct {
  oxl_property *items;
  size_t count;
} properties;

static void list_entry(oxl_differ *d, const char *subject, const oxl_graph *graph, const char *key,
                       const char *before, const char *after) {
  if (before && after && !strcmp(before, after)) return;
  oxl_differ_detail(d, subject ? "value" : oxl_differ_format(d, "metadata '%s'", key), before,
                    after);
  if (subject)
    oxl_differ_list(d, (oxl_difference){!before  ? OXL_ADDED
                                        : !after ? OXL_REMOVED
                                                 : OXL_CHANGED,
                                        subject,
                                        {before ? key : NULL, after ? key : NULL},
                                        .graph = graph});
}

/* With a subject, each key is a difference of its own; else it is a detail. */
static void compare_entries(oxl_differ *d, const char *subject, const oxl_graph *graph,
                            const properties sides[2]) {
  oxl_map maps[2] = {{0}, {0}};
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < sides[side].count; i++) {
      oxl_property *entry = &sides[side].items[i];
      oxl_differ_has_memory(d, oxl_map_put_name(&maps[side], entry->key, entry));
    }
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < sides[side].count; i++) {
      const oxl_property *entry = &sides[side].items[i];
      const oxl_property *a = oxl_map_get_name(&maps[0], entry->key);
      const oxl_property *b = oxl_map_get_name(&maps[1], entry->key);
      if (entry == (a ? a : b))
        list_entry(d, subject, graph, entry->key, a ? a->value : NULL, b ? b->value : NULL);
    }
  for (int side = 0; side < 2; side++) oxl_map_free(&maps[side]);
}

static properties make_properties(oxl_differ *d, size_t count) {
  oxl_property *items = count ? OXL_NEW(&d->diff->arena, oxl_property, count) : NULL;
  return (properties){items, oxl_differ_has_memory(d, items || !count) ? count : 0};
}

static properties read_metadata(oxl_differ *d, oxl_bytes message, uint32_t tag) {
  properties read = make_properties(d, oxl_wire_count(message, tag, NULL));
  oxl_wire wire = oxl_wire_open(message, NULL);
  for (size_t i = 0; i < read.count && oxl_wire_find(&wire, tag); i++)
    read.items[i] = (oxl_property){keep_bytes(d, oxl_wire_bytes(wire.bytes, ENTRY_KEY, NULL)),
                                   keep_bytes(d, oxl_wire_bytes(wire.bytes, ENTRY_VALUE, NULL))};
  return read;
}

void oxl_differ_notes(oxl_differ *d, oxl_notes_kind kind, oxl_bytes a, oxl_bytes b) {
  notes_layout layout = layouts[kind];
  uint32_t doc = OXL_TAG(layout.doc, SIZED), metadata = OXL_TAG(layout.metadata, SIZED);
  oxl_bytes first = oxl_wire_bytes(a, doc, NULL), second = oxl_wire_bytes(b, doc, NULL);
  if (!oxl_same_bytes(first, second))
    oxl_differ_texts(d, "description", keep_bytes(d, first), keep_bytes(d, second));
  compare_entries(d, NULL, NULL,
                  (properties[]){read_metadata(d, a, metadata), read_metadata(d, b, metadata)});
  compare_other_fields(d, a, b, layout.compared_elsewhere);
}

static properties imports_of(oxl_differ *d, const oxl_graph *graph) {
  properties imports = make_properties(d, graph->opset_count);
  for (size_t i = 0; i < imports.count; i++) {
    const char *domain = graph->opsets[i].domain;
    imports.items[i] = (oxl_property){oxl_domain_name(domain),
                                      oxl_differ_format(d, "%d", oxl_graph_opset(graph, domain))};
  }
  return imports;
}

void oxl_differ_opsets(oxl_differ *d, const oxl_graph *a, const oxl_graph *b) {
  compare_entries(d, "opset", b, (properties[]){imports_of(d, a), imports_of(d, b)});
}

static properties metadata_of(oxl_differ *d, const oxl_model *model) {
  properties entries = make_properties(d, model->metadata_count);
  for (size_t i = 0; i < entries.count; i++) {
    const oxl_property *entry = &model->metadata[i];
    entries.items[i] =
        (oxl_property){entry->key ? entry->key : "", entry->value ? entry->value : ""};
  }
  return entries;
}

void oxl_differ_metadata(oxl_differ *d, const oxl_model *a, const oxl_model *b) {
  compare_entries(d, "metadata", NULL, (properties[]){metadata_of(d, a), metadata_of(d, b)});
}
