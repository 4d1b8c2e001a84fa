/* Weights that come as descriptors. Each is copied, and becomes the initializer of its input. */
#include "apps/onnxifi/objects.h"
#include "graph/fit.h"
#include "graph/patch.h"

static onnxStatus read_offline(oxl_weight_reader_v1 *reader, const char *name, oxl_tensor *tensor) {
  if (!reader)
    return ifi_fail(INVALID_POINTER, "weight '%s' is offline, and there is no reader", name);
  if (reader->tag != OXL_TAG_WEIGHT_READER_V1 || !reader->read)
    return ifi_fail(UNSUPPORTED_TAG, "the reader of offline weights is no oxl_weight_reader_v1");
  onnxStatus status = reader->read(reader, name, tensor->data, oxl_tensor_bytes(tensor));
  if (status == IFI(SUCCESS)) return status;
  oxl_error_set(ifi_error(), "the reader did not give weight '%s'", name);
  return status == IFI(FALLBACK) ? IFI(INTERNAL_ERROR) : status; /* That would pass for success. */
}

/* Equal groups along the axis each have a scale and a zero point. */
static onnxStatus dequantize(const char *name, const ifi_tensor *given, oxl_dtype dtype,
                             oxl_tensor *tensor) {
  const oxl_shape *shape = &tensor->shape;
  int64_t group = 1, groups = (int64_t)given->scale_count;
  if (!given->scales || !given->zeros)
    return ifi_fail(INVALID_POINTER, "weight '%s' lacks its scales or biases", name);
  if (groups != 1) {
    if (given->axis >= (uint32_t)shape->rank || groups < 0 || shape->dims[given->axis] % groups)
      return ifi_fail(INVALID_SHAPE, "the scales of weight '%s' do not divide its axis %u", name,
                      given->axis);
    group = oxl_shape_span(shape, (int)given->axis, shape->rank) / groups;
  }
  oxl_tensor real = {0};
  oxl_status status = oxl_tensor_create(&real, OXL_F32, shape, ifi_error());
  for (int64_t i = 0, count = oxl_tensor_count(tensor); status == OXL_OK && i < count; i++) {
    int64_t k = i / group % groups;
    ((float *)real.data)[i] =
        given->scales[k] * (float)(oxl_tensor_double(tensor, i) - given->zeros[k]);
  }
  oxl_tensor_release(tensor);
  if (status == OXL_OK)
    status = dtype == OXL_F32 ? oxl_tensor_keep(tensor, &real, ifi_error())
                              : oxl_tensor_convert(tensor, &real, dtype, ifi_error());
  oxl_tensor_release(&real);
  return ifi_status(status, IFI(INTERNAL_ERROR));
}

/* Release the tensor either way. */
static onnxStatus copy_weight(const oxl_value *input, const ifi_tensor *given,
                              oxl_weight_reader_v1 *reader, oxl_tensor *tensor) {
  const oxl_type *type = input->declared && input->declared->kind
                             ? input->declared
                             : &(oxl_type){.rank = OXL_UNKNOWN_RANK};
  const oxl_tensor *source = &given->tensor;
  bool is_shifted = ifi_is_shifted(given, type->dtype);
  bool is_scaled =
      given->scale_count && oxl_dtype_is_integer(source->dtype) && oxl_dtype_is_float(type->dtype);
  if (type->kind > OXL_TENSOR ||
      (type->dtype && type->dtype != source->dtype && !is_shifted && !is_scaled))
    return ifi_mismatch(IFI(MISMATCHING_DATATYPE), input->name, source, oxl_type_label(type).text);
  if (!oxl_shape_fits(type, &source->shape))
    return ifi_mismatch(IFI(MISMATCHING_SHAPE), input->name, source, oxl_type_label(type).text);
  IFI_TRY(ifi_status(
      oxl_tensor_create(tensor, is_shifted ? OXL_I8 : source->dtype, &source->shape, ifi_error()),
      IFI(UNSUPPORTED_SHAPE)));
  if (given->is_offline)
    IFI_TRY(read_offline(reader, input->name, tensor));
  else
    memcpy(tensor->data, source->data, oxl_tensor_bytes(tensor));
  if (is_shifted) ifi_shift(tensor->data, tensor->data, oxl_tensor_bytes(tensor));
  return is_scaled ? dequantize(input->name, given, type->dtype, tensor) : IFI(SUCCESS);
}

static onnxStatus add_weight(oxl_patch *patch, const onnxTensorDescriptorV1 *descriptor,
                             oxl_weight_reader_v1 *reader) {
  ifi_tensor given;
  IFI_TRY(ifi_read_descriptor(descriptor, true, false, &given));
  const char *name = descriptor->name ? descriptor->name : "";
  const oxl_value *input = oxl_graph_find_value(patch->model->graph, name);
  if (!input || !input->is_input)
    return ifi_fail(INVALID_NAME, "weight '%s' is no input of the model", name);
  if (input->initializer) return ifi_fail(INVALID_NAME, "weight '%s' is given twice", name);
  oxl_tensor tensor = {0};
  onnxStatus status = copy_weight(input, &given, reader, &tensor);
  if (status == IFI(SUCCESS)) {
    oxl_patch_restart(patch, patch->label);
    oxl_patch_set_initializer(patch, input, oxl_patch_weight(patch, &tensor));
    status = ifi_status(oxl_patch_apply(patch), IFI(INVALID_MODEL));
  }
  oxl_tensor_release(&tensor);
  return status;
}

onnxStatus ifi_add_weights(oxl_model *model, const ifi_weights *weights) {
  if (weights->count && model->graph->initializer_count)
    return ifi_fail(INVALID_MODEL,
                    "the model has initializers, so it cannot take weights as descriptors too");
  oxl_patch patch = oxl_patch_begin(model, "weights", ifi_error());
  onnxStatus status = IFI(SUCCESS);
  for (uint32_t i = 0; status == IFI(SUCCESS) && i < weights->count; i++)
    status = add_weight(&patch, &weights->descriptors[i], weights->reader);
  oxl_patch_free(&patch);
  return status;
}
