/* What reports call a node. */
#ifndef OXL_TOOLS_NODE_HANDLE_H
#define OXL_TOOLS_NODE_HANDLE_H

#include "graph/graph.h"

/* Its name, or without one that of its first output. */
static inline const char *oxl_node_handle(const oxl_node *node) {
  if (node->name && *node->name) return node->name;
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) return node->outputs[i]->name;
  return node->op_type;
}

#endif
