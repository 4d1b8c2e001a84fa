#include "tools/needed_operators.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/ort/ort.h"
#include "base/file.h"
#include "formats/onnx/fields.h"
#include "graph/calls.h"
#include "graph/inline.h"
#include "ops/calls.h"
#include "ops/op.h"
#include "ops/reduced.h"

enum { LONGEST_NAME = 255 };

/* The format has no escapes, and its parser takes the encoding of the machine. */
static bool can_be_listed(oxl_bytes name) {
  for (size_t i = 0; i < name.size; i++)
    if (name.data[i] <= ' ' || name.data[i] > '~' || strchr(";,{}#!\"", name.data[i])) return false;
  return name.size && name.size <= LONGEST_NAME;
}

static oxl_bytes spelt_out(oxl_bytes domain) {
  return domain.size ? domain : oxl_bytes_of("ai.onnx");
}

static oxl_status need(oxl_needed_operators *needed, oxl_bytes domain, int opset, oxl_bytes name,
                       bool is_in_model, oxl_error *err) {
  domain = spelt_out(domain);
  if (!can_be_listed(domain) || !can_be_listed(name))
    return oxl_fail(err, OXL_BAD_MODEL,
                    "a config cannot list its operator, since a domain or type there has 1 to %d "
                    "ASCII characters, and no space or any of ;,{}#!\"",
                    LONGEST_NAME);
  if (!opset)
    return oxl_fail(err, OXL_BAD_MODEL, "its domain '%.*s' is not imported, so it has no opset",
                    (int)domain.size, domain.data);
  char key[3 * LONGEST_NAME];
  size_t size = (size_t)snprintf(key, sizeof key, "%.*s%c%.*s%c%d", (int)domain.size, domain.data,
                                 0, (int)name.size, name.data, 0, opset);
  oxl_needed_operator *entry = oxl_map_get(&needed->by_key, key, size);
  if (!entry) {
    const char *kept = oxl_arena_copy(&needed->arena, key, size);
    entry = OXL_NEW(&needed->arena, oxl_needed_operator, 1);
    if (!kept || !entry || !OXL_RESERVE(needed, needed->count + 1) ||
        !oxl_map_put(&needed->by_key, kept, size, entry))
      return oxl_no_memory(err);
    *entry = (oxl_needed_operator){kept, opset, kept + domain.size + 1};
    needed->items[needed->count++] = entry;
  }
  entry->is_in_model |= is_in_model;
  return OXL_OK;
}

static oxl_status need_graph(oxl_needed_operators *needed, const oxl_graph *graph, oxl_error *err) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) { OXL_TRY(need_graph(needed, inner, err)); }
    if (oxl_callee_of(node)) continue;
    oxl_status status = need(needed, oxl_bytes_of(node->domain), node->opset,
                             oxl_bytes_of(node->op_type), true, err);
    if (status != OXL_OK) return oxl_context(err, status, "%s", oxl_node_label(node).text);
  }
  return OXL_OK;
}

static oxl_status need_extras(oxl_needed_operators *needed, const oxl_model *model,
                              oxl_error *err) {
  oxl_model *clone = NULL;
  oxl_facts *facts = NULL;
  const oxl_node *culprit = NULL;
  oxl_status status = oxl_model_clone(model, &clone, err);
  if (status == OXL_OK) status = oxl_inline_functions(clone, oxl_is_built_in, NULL, &culprit, err);
  if (status == OXL_OK)
    status = oxl_infer_model(clone, (oxl_infer_options){.proven_only = true}, &facts, err);
  if (status == OXL_OK) needed->extras |= oxl_extras_for(facts, clone->graph);
  if (culprit) status = oxl_context(err, status, "%s", oxl_node_label(culprit).text);
  oxl_facts_free(facts);
  oxl_model_free(clone);
  return status;
}

oxl_status oxl_need_operators_of(oxl_needed_operators *needed, const oxl_model *model,
                                 oxl_error *err) {
  OXL_TRY(need_graph(needed, model->graph, err));
  oxl_call_graph calls;
  oxl_status status = oxl_find_calls(model, oxl_is_built_in, &calls, err);
  for (size_t i = 0; status == OXL_OK && i < calls.order.count; i++)
    status = need_graph(needed, model->functions[calls.order.items[i]].body, err);
  oxl_call_graph_free(&calls);
  return status == OXL_OK ? need_extras(needed, model, err) : status;
}

/* ---- ONNX Runtime's graph. It is read as it lies, since its side files may not be found. ---- */

static int imported_opset(oxl_bytes model, oxl_bytes domain) {
  for (oxl_wire at = oxl_wire_open(model, NULL); oxl_wire_find(&at, MODEL_OPSET);)
    if (oxl_same_bytes(spelt_out(oxl_wire_bytes(at.bytes, OPSET_DOMAIN, NULL)), spelt_out(domain)))
      return (int)oxl_wire_number(at.bytes, OPSET_VERSION, 0, NULL);
  return 0;
}

static oxl_status need_encoded(oxl_needed_operators *needed, oxl_bytes model, oxl_bytes graph,
                               oxl_error *err) {
  for (oxl_wire node = oxl_wire_open(graph, NULL); oxl_wire_find(&node, GRAPH_NODE);) {
    oxl_bytes domain = oxl_wire_bytes(node.bytes, NODE_DOMAIN, NULL);
    OXL_TRY(need(needed, domain, imported_opset(model, domain),
                 oxl_wire_bytes(node.bytes, NODE_OP_TYPE, NULL), false, err));
    for (oxl_wire attr = oxl_wire_open(node.bytes, NULL); oxl_wire_find(&attr, NODE_ATTR);)
      OXL_TRY(need_encoded(needed, model, oxl_wire_bytes(attr.bytes, ATTR_GRAPH, NULL), err));
  }
  return OXL_OK;
}

oxl_status oxl_need_operators_after_ort(oxl_needed_operators *needed, const oxl_model *model,
                                        oxl_backend *backend, oxl_error *err) {
  oxl_prepared *prepared = NULL;
  OXL_TRY(oxl_backend_prepare(backend, model, &(oxl_prepare_options){.profiled = true}, &prepared,
                              err));
  oxl_bytes events = {0}, optimized = {0};
  oxl_status status = oxl_ort_end_profile(prepared, &events, &optimized, err);
  if (status == OXL_OK && !optimized.size)
    status = oxl_fail(err, OXL_UNSUPPORTED,
                      "ONNX Runtime cannot save what it makes of the model: either that is over "
                      "2 GB, or the provider hides it");
  if (status == OXL_OK)
    status = need_encoded(needed, optimized, oxl_wire_bytes(optimized, MODEL_GRAPH, NULL), err);
  oxl_file_unmap(&events);
  oxl_file_unmap(&optimized);
  oxl_prepared_free(prepared);
  return status;
}

/* ---- The config ---- */

static int compare_lines(const oxl_needed_operator *a, const oxl_needed_operator *b) {
  int order = strcmp(a->domain, b->domain);
  return order ? order : (a->opset > b->opset) - (a->opset < b->opset);
}

static int compare_operators(const void *left, const void *right) {
  const oxl_needed_operator *a = *(oxl_needed_operator *const *)left;
  const oxl_needed_operator *b = *(oxl_needed_operator *const *)right;
  int order = compare_lines(a, b);
  return order ? order : strcmp(a->name, b->name);
}

void oxl_print_operator_config(oxl_needed_operators *needed, oxl_text *text) {
  oxl_needed_operator **items = needed->items;
  oxl_print_extras(needed->extras, text);
  if (needed->extras) oxl_text_printf(text, "\n");
  if (needed->count)
    qsort((void *)items, needed->count, sizeof(oxl_needed_operator *), compare_operators);
  for (size_t i = 0; i < needed->count; i++) {
    if (!i || compare_lines(items[i - 1], items[i]))
      oxl_text_printf(text, "%s;%d;", items[i]->domain, items[i]->opset);
    bool ends = i + 1 == needed->count || compare_lines(items[i], items[i + 1]);
    oxl_text_printf(text, "%s%c", items[i]->name, ends ? '\n' : ',');
  }
}

void oxl_needed_operators_free(oxl_needed_operators *needed) {
  oxl_free((void *)needed->items);
  oxl_map_free(&needed->by_key);
  oxl_arena_free(&needed->arena);
  *needed = (oxl_needed_operators){0};
}
