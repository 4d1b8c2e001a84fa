/* Reading a tensor's descriptor, in either layout. */
#include "apps/onnxifi/objects.h"

/* ONNXIFI lists fewer, but these too have ONNX's numbers and lie in memory as they do in a file. */
bool ifi_can_carry(uint64_t dtype) {
  return dtype < OXL_DTYPE_COUNT && oxl_dtype_is_valid((int64_t)dtype) && dtype != OXL_STRING &&
         oxl_dtype_bits((oxl_dtype)dtype) >= 8;
}

static onnxStatus read_shape(const onnxTensorDescriptorV1 *d, bool may_be_empty, oxl_shape *shape) {
  if (d->dimensions && !d->shape) return ifi_fail(INVALID_POINTER, "its shape is NULL");
  if (d->dimensions > OXL_MAX_RANK)
    return ifi_fail(UNSUPPORTED_SHAPE, "it has more than %d axes", OXL_MAX_RANK);
  for (shape->rank = 0; shape->rank < (int)d->dimensions; shape->rank++) {
    uint64_t size = d->shape[shape->rank];
    if (!size && !may_be_empty)
      return ifi_fail(INVALID_SHAPE, "its axis %d has size 0", shape->rank);
    shape->dims[shape->rank] = size > INT64_MAX ? INT64_MAX : (int64_t)size;
  }
  return ifi_status(oxl_shape_check(shape, ifi_error()), IFI(UNSUPPORTED_SHAPE));
}

static onnxStatus check_memory(uint64_t type) {
  switch (type) {
    case ONNXIFI_MEMORY_TYPE_CPU: return IFI(SUCCESS);
    case ONNXIFI_MEMORY_TYPE_CUDA_BUFFER:
    case ONNXIFI_MEMORY_TYPE_OPENCL_BUFFER:
    case ONNXIFI_MEMORY_TYPE_OPENGLES_TEXTURE_2D:
    case ONNXIFI_MEMORY_TYPE_D3D_RESOURCE:
      return ifi_fail(UNSUPPORTED_MEMORY_TYPE, "it is not in the CPU's memory");
    default: return ifi_fail(INVALID_MEMORY_TYPE, "its memory type is not a known one");
  }
}

static onnxStatus read_tagged(const onnxTensorDescriptorV1 *d, bool may_be_empty, ifi_tensor *t) {
  if (!ifi_can_carry(d->dataType))
    return ifi_fail(INVALID_DATATYPE, "its element type, number %llu, is none of ONNXIFI's",
                    (unsigned long long)d->dataType);
  IFI_TRY(check_memory(d->memoryType));
  IFI_TRY(read_shape(d, may_be_empty, &t->tensor.shape));
  t->tensor.dtype = (oxl_dtype)d->dataType;
  t->tensor.data = (void *)(uintptr_t)d->buffer;  // NOLINT(performance-no-int-to-ptr)
#ifdef OXL_FOXI
  t->is_offline = d->isOffline;
  t->axis = d->quantizationAxis;
  t->scale_count = d->quantizationParams;
  t->scales = d->scales;
  t->zeros = d->biases;
#endif
  return IFI(SUCCESS);
}

onnxStatus ifi_read_descriptor(const onnxTensorDescriptorV1 *d, bool is_weight, bool may_be_empty,
                               ifi_tensor *t) {
  *t = (ifi_tensor){0};
  if (d->tag != ONNXIFI_TAG_TENSOR_DESCRIPTOR_V1)
    return ifi_fail(UNSUPPORTED_TAG, "a descriptor has a wrong tag. Is the caller built for %s?",
                    OXL_IS_FOXI ? "ONNX's ONNXIFI rather than foxi" : "foxi");
  onnxStatus status = read_tagged(d, may_be_empty, t);
  if (status == IFI(SUCCESS) && !t->tensor.data && oxl_tensor_count(&t->tensor) &&
      !(is_weight && t->is_offline))
    status = ifi_fail(INVALID_MEMORY_LOCATION, "its buffer is NULL");
  return status == IFI(SUCCESS)
             ? status
             : oxl_context(ifi_error(), status, "tensor '%s'", d->name ? d->name : "");
}

bool ifi_is_fixed(const oxl_type *type) {
  for (int i = 0; i < type->rank; i++)
    if (type->dims[i].size < 0) return false;
  return type->rank >= 0;
}

bool ifi_is_shifted(const ifi_tensor *given, oxl_dtype wanted) {
  return given->scale_count && given->tensor.dtype == OXL_U8 && wanted == OXL_I8;
}

void ifi_shift(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[i] ^ 0x80;
}

onnxStatus ifi_mismatch(onnxStatus status, const char *name, const oxl_tensor *given,
                        const char *wanted) {
  return oxl_fail(ifi_error(), status, "'%s' is given as %s%s, but the model has %s", name,
                  oxl_dtype_name(given->dtype), oxl_shape_label(&given->shape).text, wanted);
}
