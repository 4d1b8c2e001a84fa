#ifndef OXL_BACKENDS_MLIR_MLIR_H
#define OXL_BACKENDS_MLIR_MLIR_H

#include "backends/foreign/runtime.h"

extern const oxl_runtime oxl_mlir_runtime;

#endif
