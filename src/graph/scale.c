#include "graph/scale.h"

#include <stdlib.h>

oxl_real_scale oxl_scale_of(const oxl_model *model, const oxl_value *value, const oxl_node *node,
                            int scale_input) {
  static const char key[] = "quantization.", zero[] = " zero_point=";
  oxl_real_scale scaling = {0};
  for (const oxl_property *p = model->metadata; p && p < model->metadata + model->metadata_count;
       p++) {
    if (!p->key || !p->value || !oxl_starts_with(p->key, key) ||
        strcmp(p->key + strlen(key), value->name) != 0 || strncmp(p->value, "scale=", 6) != 0)
      continue;
    char *end;
    scaling.scale = strtod(p->value + 6, &end);
    if (oxl_starts_with(end, zero)) scaling.zero = strtod(end + strlen(zero), NULL);
  }
  if (node && oxl_initial_number(oxl_node_input(node, scale_input), &scaling.scale))
    oxl_initial_number(oxl_node_input(node, scale_input + 1), &scaling.zero);
  return scaling.scale > 0 ? scaling : (oxl_real_scale){0};
}
