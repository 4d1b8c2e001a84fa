#include "backends/foreign/ordered_model.h"

#include "backends/foreign/remote.h"
#include "formats/onnx.h"
#include "formats/onnx/scratch.h"

oxl_status oxl_remote_prepare_in_place(oxl_prepared *p, const oxl_prepare_options *options,
                                       oxl_error *err) {
  oxl_load_order order = {.weights = oxl_onnx_side_folder(p->model, &p->arena)};
  return oxl_remote_prepare(p, options, order, err);
}

oxl_status oxl_load_ordered(oxl_ordered_model *m, const oxl_load_order *order, oxl_error *err) {
  m->order = order;
  if (!(m->inputs = oxl_alloc(order->input_count + 1, sizeof *m->inputs)))
    return oxl_no_memory(err);
  if (!order->weights) return oxl_onnx_load(order->path, &m->model, err);
  OXL_TRY(oxl_file_map(order->path, &m->file, err));
  return oxl_onnx_parse(m->file, order->weights, &m->model, err);
}

void oxl_unload_ordered(oxl_ordered_model *m) {
  oxl_model_free(m->model);
  oxl_file_unmap(&m->file);
  oxl_free(m->inputs);
}

void oxl_name_inputs(oxl_ordered_model *m, const oxl_datum *inputs) {
  for (size_t i = 0; i < m->order->input_count; i++)
    m->inputs[i] = (oxl_named_datum){m->order->inputs[i], inputs[i]};
}
