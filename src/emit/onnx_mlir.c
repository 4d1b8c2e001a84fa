/* Adds a shared library with onnx-mlir's ABI to a bundle. */
#include <ctype.h>
#include <stdlib.h>

#include "emit/printer.h"
#include "formats/json.h"

/* Its element types are numbered as in ONNX up to the last of these. */
static const char *const type_names[] = {[OXL_F32] = "f32",
                                         [OXL_U8] = "ui8",
                                         [OXL_I8] = "i8",
                                         [OXL_U16] = "ui16",
                                         [OXL_I16] = "i16",
                                         [OXL_I32] = "i32",
                                         [OXL_I64] = "i64",
                                         [OXL_BOOL] = "i1",
                                         [OXL_F16] = "f16",
                                         [OXL_F64] = "f64",
                                         [OXL_U32] = "ui32",
                                         [OXL_U64] = "ui64",
                                         [OXL_COMPLEX64] = "complex64",
                                         [OXL_COMPLEX128] = "complex128",
                                         [OXL_BF16] = "bf16",
                                         [OXL_F8E4M3FN] = "f8e4m3fn",
                                         [OXL_F8E4M3FNUZ] = "f8e4m3fnuz",
                                         [OXL_F8E5M2] = "f8e5m2"};

oxl_status oxl_check_onnx_mlir(const oxl_bundle *bundle, oxl_error *err) {
  if (!bundle->embeds_weights)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "onnx-mlir's ABI has no way to pass weights, so they must be embedded");
  if (bundle->target->extras)
    return oxl_fail(err, OXL_UNSUPPORTED, "there are no shared libraries for the target %s",
                    bundle->target->name);
  for (size_t i = 0; i < oxl_port_count(bundle); i++) {
    const onnxlab_tensor *port = &bundle->inputs[i];
    if (port->type >= (int)OXL_COUNT(type_names))
      return oxl_fail(err, OXL_UNSUPPORTED, "'%s' is %s, which onnx-mlir's ABI cannot pass",
                      port->name, port->type_name);
  }
  return OXL_OK;
}

static void define_text(oxl_printer *p, const char *name, json_t *value) {
  char *text = value ? json_dumps(value, JSON_ENSURE_ASCII) : NULL;
  p->failed |= !text;
  OXL_PRINT(p, "static const char %s[] = ", name);
  oxl_print_string(p, text ? text : "");
  OXL_PRINT(p, ";\n");
  free(text);
  json_decref(value);
}

static json_t *signature_of(const onnxlab_tensor *ports, size_t count) {
  json_t *list = json_array();
  for (const onnxlab_tensor *t = ports; t < ports + count; t++) {
    json_t *dims = json_array();
    for (int i = 0; i < t->shape.rank; i++)
      oxl_json_append(&dims, json_integer(t->varies ? -1 : t->shape.dims[i]));
    oxl_json_append(&list, json_pack("{ss so so}", "type", type_names[t->type], "dims", dims,
                                     "name", oxl_json_string(t->name)));
  }
  return list;
}

static void copy_runtime_file(oxl_printer *p, const char *name, const char *path) {
  oxl_bytes source = embedded_find(oxl_embedded_sources, name)->contents;
  oxl_text_append(&p->text, source.data, source.size);
  oxl_end_file(p, &p->text, path, false);
}

void oxl_print_onnx_mlir(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  oxl_label tag = {0}, version;
  for (size_t i = 0; b->name[i]; i++) tag.text[i] = (char)tolower((unsigned char)b->name[i]);
  snprintf(version.text, sizeof version.text, "onnxlab %s", oxl_version());
  OXL_PRINT(p,
            "/* %s behind onnx-mlir's ABI. */\n#include \"../%s.h\"\n#include \"om_tensors.h\"\n\n"
            "#define OM_OWN(name) %s_##name\n#define OM_TAGGED(name) name##_%s\n"
            "#define OM_TAGGED_ENTRY_POINT \"run_main_graph_%s\"\n",
            b->name, b->name, b->name, tag.text, tag.text);
  OXL_PRINT(p,
            "#define OM_INPUT_COUNT %zu\n#define OM_OUTPUT_COUNT %zu\n"
            "#define OM_WORKSPACE_BYTES %zu\n#define OM_SCRATCH_BYTES %zu\n\n",
            b->input_count, b->output_count, b->workspace_bytes, b->scratch_bytes);
  define_text(p, "om_inputs", signature_of(b->inputs, b->input_count));
  define_text(p, "om_outputs", signature_of(b->outputs, b->output_count));
  define_text(p, "om_information",
              json_pack("{ss ss+ s{}}", "compiler_version", version.text, "compile_options",
                        "--abi onnx-mlir --target ", b->target->name, "op_stats"));
  OXL_PRINT(p, "\n#include \"om_model.h\"\n");
  oxl_end_file(p, &p->text, "onnx-mlir/library.c", false);
  copy_runtime_file(p, "src/emit/runtime/om_tensors.h", "onnx-mlir/om_tensors.h");
  copy_runtime_file(p, "src/emit/runtime/om_model.h", "onnx-mlir/om_model.h");
  OXL_PRINT(p,
            "# %s.so has onnx-mlir's ABI. With OPENMP=-fopenmp it runs on several threads.\n"
            "TOOLCHAIN_FLAGS = -fPIC -fvisibility=hidden\n\nall: %s.so\n\n"
            "%s.so: $(wildcard onnx-mlir/*) $(BUILD)/lib%s.a\n"
            "\t$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(OPENMP) -shared onnx-mlir/library.c "
            "$(LIBRARY) -o $@\n",
            b->name, b->name, b->name, b->name);
  oxl_end_file(p, &p->text, "target.mk", false);
}
