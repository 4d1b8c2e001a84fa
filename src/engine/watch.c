#include "engine/watch.h"

#include "base/strided.h"
#include "engine/program.h"

oxl_status oxl_sighting_keep(oxl_datum *out, const oxl_sighting *seen, oxl_error *err) {
  if (!seen->strides) return oxl_datum_keep(out, &seen->datum, err);
  oxl_tensor dense;
  OXL_TRY(oxl_tensor_from_strides(&dense, &seen->datum.tensor, seen->strides, err));
  *out = oxl_datum_of(dense);
  return OXL_OK;
}

const oxl_model *oxl_program_model(const oxl_program *program) { return program->model; }
