#ifndef OXL_BACKENDS_MLIR_MLIR_H
#define OXL_BACKENDS_MLIR_MLIR_H

#include "backends/foreign/runtime.h"

extern const oxl_runtime oxl_mlir_runtime;

/* compiler.c, for the child process. `words` ends with NULL, and starts with the program's path.
 * What it prints goes to the file `log`, and the end of that into any error. */
oxl_status oxl_run_compiler(const char *const *words, const char *log, oxl_error *err);

#endif
