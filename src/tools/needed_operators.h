/* The operators that models need, as ONNX Runtime's reduced-operator config lists them. */
#ifndef OXL_TOOLS_NEEDED_OPERATORS_H
#define OXL_TOOLS_NEEDED_OPERATORS_H

#include "backends/backend.h"
#include "base/text.h"

typedef struct {
  const char *domain; /* "ai.onnx" is spelt out. */
  int opset;          /* The one that the model imports. */
  const char *name;
  bool is_in_model; /* Else only ONNX Runtime's optimizer makes it. */
} oxl_needed_operator;

/* Starts as {0}. */
typedef struct {
  oxl_needed_operator **items;
  size_t count, capacity;
  unsigned extras; /* See ops/reduced.h. */
  oxl_map by_key;
  oxl_arena arena;
} oxl_needed_operators;

/* Those of its graph and subgraphs. A call stands for the operators of its function. */
oxl_status oxl_need_operators_of(oxl_needed_operators *needed, const oxl_model *model,
                                 oxl_error *err);
/* Those of the graph that the back end, which is ONNX Runtime, makes of the model. */
oxl_status oxl_need_operators_after_ort(oxl_needed_operators *needed, const oxl_model *model,
                                        oxl_backend *backend, oxl_error *err);
/* Sorts them, and appends a line for each domain and opset. */
void oxl_print_operator_config(oxl_needed_operators *needed, oxl_text *text);
void oxl_needed_operators_free(oxl_needed_operators *needed);

#endif
