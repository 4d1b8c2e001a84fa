#include "ops/reduced.h"

#include <stdio.h>

enum { LEAST_WINOGRAD_CHANNELS = 8 };

bool oxl_is_left_out(const oxl_node *node) {
  char word[64];
  snprintf(word, sizeof word, " %s ", node->op_type);
  bool is_ours = !*node->domain || oxl_starts_with(node->domain, "ai.onnx.") ||
                 !strcmp(node->domain, "com.microsoft");
  return is_ours && node->opset && !strchr(node->op_type, ' ') && strstr(OXL_LEFT_OUT, word);
}

static int64_t largest_of(const oxl_node *node, const char *name) {
  const oxl_attr *attr = oxl_attr_find(node, name, OXL_ATTR_INTS);
  int64_t largest = 1;
  for (size_t i = 0; attr && i < attr->count; i++)
    if (attr->ints[i] > largest) largest = attr->ints[i];
  return largest;
}

static unsigned extras_for_convolution(const oxl_node *node, const oxl_fact *weights) {
  const oxl_shape *w = &weights->shape;
  if (largest_of(node, "dilations") > 1) return 0;
  if (!weights->kind || w->rank < 0 || !oxl_shape_is_numeric(w))
    return OXL_EXTRA_WINOGRAD | OXL_EXTRA_WIDE_DEPTHWISE;
  if (w->rank != 4 || w->dims[2] != w->dims[3]) return 0;
  if (w->dims[1] == 1 && oxl_attr_int(node, "group", 1) == w->dims[0])
    return w->dims[2] == 5 || w->dims[2] == 7 ? OXL_EXTRA_WIDE_DEPTHWISE : 0;
  bool suits = w->dims[2] == 3 && w->dims[1] >= LEAST_WINOGRAD_CHANNELS &&
               oxl_attr_int(node, "group", 1) == 1 && largest_of(node, "strides") == 1;
  return suits ? OXL_EXTRA_WINOGRAD : 0;
}

/* Arithmetic on shapes is too short for its speed to matter. */
static bool is_long_and_no_float32(const oxl_fact *fact) {
  if (!fact->dtype || fact->dtype == OXL_F32 || fact->dtype == OXL_STRING) return false;
  const oxl_shape *shape = &fact->shape;
  double count = shape->rank < 0 || !oxl_shape_is_numeric(shape) ? OXL_MAX_FOLLOWED + 1 : 1;
  for (int i = 0; count <= OXL_MAX_FOLLOWED && i < shape->rank; i++)
    count *= (double)shape->dims[i];
  return count > OXL_MAX_FOLLOWED;
}

unsigned oxl_extras_for(const oxl_facts *facts, const oxl_graph *graph) {
  unsigned extras = 0;
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) { extras |= oxl_extras_for(facts, inner); }
    if ((!strcmp(node->op_type, "Conv") || !strcmp(node->op_type, "FusedConv")) &&
        oxl_node_input(node, 1))
      extras |= extras_for_convolution(node, oxl_facts_of(facts, oxl_node_input(node, 1)));
    const oxl_value *result = oxl_node_output(node, 0);
    if (oxl_starts_with(node->op_type, "Cast") && oxl_node_input(node, 0) &&
        is_long_and_no_float32(oxl_facts_of(facts, oxl_node_input(node, 0))))
      extras |= OXL_EXTRA_ALL_TYPES;
    if (result && is_long_and_no_float32(oxl_facts_of(facts, result)))
      extras |= OXL_EXTRA_ALL_TYPES;
  }
  return extras;
}

void oxl_print_extras(unsigned extras, oxl_text *text) {
  static const char *const names[] = {"winograd", "wide_depthwise", "all_types"};
  const char *before = "# onnxlab: ";
  for (size_t i = 0; i < OXL_COUNT(names); i++) {
    if (!(extras >> i & 1)) continue;
    oxl_text_printf(text, "%s%s", before, names[i]);
    before = ",";
  }
}

void oxl_warn_of_extras(const oxl_facts *facts, const oxl_graph *graph, oxl_error *warning) {
  unsigned held = OXL_KEEPS(winograd) * OXL_EXTRA_WINOGRAD |
                  OXL_KEEPS(wide_depthwise) * OXL_EXTRA_WIDE_DEPTHWISE |
                  OXL_KEEPS(all_types) * OXL_EXTRA_ALL_TYPES;
  oxl_text line = {0};
  oxl_print_extras(oxl_extras_for(facts, graph) & ~held, &line);
  if (line.size && !*warning->message)
    oxl_error_set(warning,
                  "the model may be faster if this runtime is built with one more line in its "
                  "config:\n%s",
                  line.data);
  oxl_text_free(&line);
}
