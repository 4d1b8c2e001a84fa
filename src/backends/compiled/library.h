/* Builds a bundle's code as a shared library, compiling only what the cache lacks. */
#ifndef OXL_BACKENDS_COMPILED_LIBRARY_H
#define OXL_BACKENDS_COMPILED_LIBRARY_H

#include "base/text.h"
#include "emit/bundle.h"

typedef OXL_ARRAY(const char *) oxl_word_list;

/* Starts as {0}. */
typedef struct {
  oxl_word_list words; /* Its path, and any arguments that came with its name. */
  oxl_text identity;   /* Changes when the compiler does. */
  oxl_arena arena;
} oxl_c_compiler;

/* With `named` as NULL, it takes CC, or else the first of cc, gcc and clang. */
oxl_status oxl_find_c_compiler(const char *named, oxl_c_compiler *compiler, oxl_error *err);
void oxl_c_compiler_free(oxl_c_compiler *compiler);

/* The bundle's weights must be in their file. It works in `folder`, which nothing else uses
 * meanwhile. `cache` may be NULL. */
oxl_status oxl_build_library(const oxl_c_compiler *compiler, const oxl_bundle *bundle,
                             const char *cache, const char *folder, const char *library,
                             oxl_error *err);

/* Saves a bundle with onnx-mlir's ABI, has its Makefile build NAME.so, and gives that file's path.
 */
oxl_status oxl_save_with_library(const oxl_bundle *bundle, const char *folder, oxl_arena *arena,
                                 const char **library, oxl_error *err);

#endif
