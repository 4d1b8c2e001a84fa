/* From an assembled plan to a bundle's files. It remembers a failed allocation. */
#ifndef OXL_EMIT_PRINTER_H
#define OXL_EMIT_PRINTER_H

#include "base/embedded.h"
#include "emit/assembly.h"
#include "emit/bundle.h"

extern const embedded_file oxl_embedded_sources[], oxl_embedded_symbols[];

typedef struct {
  oxl_bundle *bundle;
  const oxl_assembly *assembly;
  oxl_printed_plan plan;
  const char *upper;        /* The bundle's name in capitals. */
  const char **identifiers; /* For each input and output, to follow `upper`. */
  size_t *offsets;          /* Of each, in Glow's mutable region; then its size. */
  bool has_programs, failed;
  oxl_text text; /* Of the file being written. */
} oxl_printer;

#define OXL_PRINT(p, ...) oxl_text_printf(&(p)->text, __VA_ARGS__)

static inline size_t oxl_port_count(const oxl_bundle *bundle) {
  return bundle->input_count + bundle->output_count;
}

/* ---- c_text.c ---- */

/* Text from a model, which must stay text. */
void oxl_print_comment_text(oxl_printer *p, const char *text);
void oxl_print_string(oxl_printer *p, const char *text);
void oxl_choose_identifiers(oxl_printer *p);
/* Defines `const uint64_t symbol[]` as the contents of the file at `path`. */
void oxl_print_embedding(oxl_printer *p, const char *symbol, const char *path, oxl_bytes contents);

/* ---- files.c ---- */

/* Makes a file of the text, which it takes over. A "@N@" in the path stands for the name. */
void oxl_end_file(oxl_printer *p, oxl_text *text, const char *path, bool is_library_source);
/* Those of the templates. */
void oxl_print_project(oxl_printer *p);

/* ---- sources.c ---- */

/* The kernels' files, and all that they and the runtime include. */
void oxl_print_kernels(oxl_printer *p);

/* ---- cortex_m.c ---- */

void oxl_estimate_cortex_m(const oxl_assembly *a,
                           oxl_bundle *bundle); /* Once it has its kernels. */

/* ---- onnx_mlir.c ---- */

oxl_status oxl_check_onnx_mlir(const oxl_bundle *bundle, oxl_error *err);
void oxl_print_onnx_mlir(oxl_printer *p);

/* ---- print_header.c, print_plan.c ---- */

void oxl_print_header(oxl_printer *p);
void oxl_print_plan(oxl_printer *p);
void oxl_print_ports(oxl_printer *p); /* A line for each input and output. */

#endif
