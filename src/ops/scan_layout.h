/* What the attributes of a Scan node say of its inputs and outputs. */
#ifndef OXL_OPS_SCAN_LAYOUT_H
#define OXL_OPS_SCAN_LAYOUT_H

#include "graph/graph.h"

typedef struct {
  bool batched;
  int first; /* The slot of the first state. */
  int states, scanned;
  const oxl_attr *input_axes, *input_directions, *output_axes, *output_directions;
} oxl_scan_layout;

static inline oxl_scan_layout oxl_scan_layout_of(const oxl_node *node) {
  bool batched = node->opset < 9;
  int64_t scanned = oxl_attr_int(node, "num_scan_inputs", 0);
  if (scanned < 1 || scanned > node->input_count - batched) scanned = 0;
  return (oxl_scan_layout){
      batched,
      batched,
      node->input_count - batched - (int)scanned,
      (int)scanned,
      oxl_attr_find(node, "scan_input_axes", OXL_ATTR_INTS),
      oxl_attr_find(node, batched ? "directions" : "scan_input_directions", OXL_ATTR_INTS),
      oxl_attr_find(node, "scan_output_axes", OXL_ATTR_INTS),
      oxl_attr_find(node, "scan_output_directions", OXL_ATTR_INTS)};
}

static inline int64_t oxl_scan_item(const oxl_attr *list, int index) {
  return list && list->count ? list->ints[index] : 0;
}

#endif
