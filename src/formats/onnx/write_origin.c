/* What a new node inherits. Where its sources disagree on a key, the first one wins. */
#include "formats/onnx.h"
#include "formats/onnx/writer.h"

typedef OXL_ARRAY(const oxl_node *) node_list;

/* Origins can chain as far as the graph is long, so the walk has a stack of its own. */
static bool list_ancestors(oxl_onnx_writer *w, const oxl_node *node, node_list *ancestors) {
  if (!w->visits) w->visits = oxl_alloc(w->model->node_count, sizeof *w->visits);
  node_list stack = {0};
  bool ok = w->visits && OXL_PUSH(&stack, node);
  for (w->visit++; ok && stack.count;) {
    node = stack.items[--stack.count];
    if (w->visits[node->id] == w->visit) continue;
    w->visits[node->id] = w->visit;
    if (node->source.size) ok = OXL_PUSH(ancestors, node);
    for (size_t i = node->origin && !node->source.size ? node->origin->source_count : 0;
         ok && i-- > 0;)
      ok = OXL_PUSH(&stack, node->origin->sources[i]);
  }
  oxl_free(stack.items);
  return ok;
}

static bool put_metadata(oxl_onnx_writer *w, const oxl_node *ancestor, oxl_map *keys) {
  for (oxl_wire old = oxl_wire_open(ancestor->source, NULL); oxl_wire_find(&old, NODE_METADATA);) {
    oxl_bytes key = oxl_wire_bytes(old.bytes, ENTRY_KEY, NULL);
    if (oxl_map_get(keys, key.data, key.size)) continue;
    if (!oxl_map_put(keys, key.data, key.size, keys)) return false;
    oxl_put_field(&w->wire, &old);
  }
  return true;
}

void oxl_write_sourceless(oxl_onnx_writer *w, const oxl_node *node) {
  if (*node->domain) oxl_put_string(&w->wire, NODE_DOMAIN, node->domain);
  oxl_put_string(&w->wire, NODE_OVERLOAD, node->overload);
  if (!node->origin) return;
  node_list ancestors = {0};
  oxl_map keys = {0};
  oxl_bytes doc = {0};
  bool ok = list_ancestors(w, node, &ancestors);
  for (size_t i = 0; i < ancestors.count && !doc.size; i++)
    doc = oxl_wire_bytes(ancestors.items[i]->source, NODE_DOC, NULL);
  if (doc.size && !node->new_doc) oxl_put_bytes(&w->wire, NODE_DOC, doc);
  for (size_t i = 0; ok && i < ancestors.count; i++)
    ok = put_metadata(w, ancestors.items[i], &keys);
  if (!ok) oxl_writer_lacks_memory(w);
  oxl_map_free(&keys);
  oxl_free(ancestors.items);
}

oxl_bytes oxl_onnx_node_doc(const oxl_node *node) {
  if (node->new_doc) return oxl_bytes_of(node->new_doc);
  return oxl_wire_bytes(node->source, NODE_DOC, NULL);
}
