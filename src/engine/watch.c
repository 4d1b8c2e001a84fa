#include "engine/watch.h"

#include "base/strided.h"
#include "engine/program.h"

static oxl_status keep_dense(oxl_datum *out, const oxl_sighting *seen, oxl_error *err) {
  if (!seen->strides) return oxl_datum_keep(out, &seen->datum, err);
  oxl_tensor dense;
  OXL_TRY(oxl_tensor_from_strides(&dense, &seen->datum.tensor, seen->strides, err));
  *out = oxl_datum_of(dense);
  return OXL_OK;
}

oxl_status oxl_sighting_keep(oxl_datum *out, const oxl_sighting *seen, oxl_dtype as_written,
                             oxl_error *err) {
  OXL_TRY(keep_dense(out, seen, err));
  if (as_written != OXL_I8 || out->tensor.dtype != OXL_U8) return OXL_OK;
  oxl_tensor bytes;
  oxl_status status = oxl_tensor_create(&bytes, OXL_I8, &out->tensor.shape, err);
  for (int64_t i = 0, count = oxl_tensor_count(&out->tensor); status == OXL_OK && i < count; i++)
    ((uint8_t *)bytes.data)[i] = ((const uint8_t *)out->tensor.data)[i] ^ 0x80;
  oxl_datum_release(out);
  if (status == OXL_OK) *out = oxl_datum_of(bytes);
  return status;
}

const oxl_model *oxl_program_model(const oxl_program *program) { return program->model; }
