/* Lists what a model holds, and says whether it can be run.
 *
 *   inspect MODEL */
#include <inttypes.h>

#include "check.h"

static void print_value(const char *role, const oxl_value_info *value) {
  static const char *const kinds[] = {"unknown", "tensor", "sequence", "map", "optional"};
  const oxl_type *type = value->type;
  printf("%-7s %s: %s", role, value->name,
         type->kind == OXL_TENSOR ? oxl_dtype_name(type->dtype) : kinds[type->kind]);
  for (int i = 0; i < type->rank; i++) {
    const oxl_declared_dim *dim = &type->dims[i];
    printf(i ? " x " : " ");
    if (dim->size >= 0)
      printf("%" PRId64, dim->size);
    else
      printf("%s", dim->name ? dim->name : "?");
  }
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: inspect MODEL\n", stderr), 2;
  oxl_error err;
  oxl_model *model;
  const oxl_model_info *info;
  check(oxl_load_model(argv[1], NULL, &model, &err), &err);
  check(oxl_inspect(model, OXL_WITH_NODES, &info, &err), &err);

  const oxl_graph_info *graph = &info->graph;
  for (size_t i = 0; i < info->metadata_count; i++)
    printf("%s = %s\n", info->metadata[i].key, info->metadata[i].value);
  for (size_t i = 0; i < graph->input_count; i++) print_value("input", &graph->inputs[i]);
  for (size_t i = 0; i < graph->output_count; i++) print_value("output", &graph->outputs[i]);
  for (size_t i = 0; i < graph->weight_count; i++) print_value("weight", &graph->weights[i]);
  for (size_t i = 0; i < graph->node_count; i++)
    if (graph->nodes[i].output_count) print_value(graph->nodes[i].op_type, graph->nodes[i].outputs);

  if (oxl_check_support(model, &err) == OXL_OK)
    printf("onnxlab %s can run it\n", oxl_version());
  else
    printf("It cannot be run: %s\n", err.message);
  oxl_model_info_free(info);
  oxl_model_free(model);
  return 0;
}
