/* For a runtime that is onnxlab's own: the model of an order, as the child reads it back. */
#ifndef OXL_BACKENDS_FOREIGN_ORDERED_MODEL_H
#define OXL_BACKENDS_FOREIGN_ORDERED_MODEL_H

#include "backends/adapter.h"
#include "backends/foreign/runtime.h"

/* In the parent, an adapter's `prepare`. Side files stay where they are. */
oxl_status oxl_remote_prepare_in_place(oxl_prepared *prepared, const oxl_prepare_options *options,
                                       oxl_error *err);

typedef struct {
  const oxl_load_order *order;
  oxl_bytes file;
  oxl_model *model;
  oxl_named_datum *inputs;
} oxl_ordered_model;

oxl_status oxl_load_ordered(oxl_ordered_model *m, const oxl_load_order *order, oxl_error *err);
void oxl_unload_ordered(oxl_ordered_model *m); /* Also after a failure. */
void oxl_name_inputs(oxl_ordered_model *m, const oxl_datum *inputs);

#endif
