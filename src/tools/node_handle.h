/* What reports call a node, and the passes that made it. */
#ifndef OXL_TOOLS_NODE_HANDLE_H
#define OXL_TOOLS_NODE_HANDLE_H

#include "base/text.h"
#include "graph/graph.h"

/* Its name, or without one that of its first output. */
static inline const char *oxl_node_handle(const oxl_node *node) {
  if (node->name && *node->name) return node->name;
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) return node->outputs[i]->name;
  return node->op_type;
}

/* Adds it to a list with commas, unless it is there. */
static inline void oxl_list_pass(oxl_text *passes, const char *pass) {
  if (pass && !strstr(oxl_text_string(passes), pass))
    oxl_text_printf(passes, "%s%s", passes->size ? ", " : "", pass);
}

#endif
