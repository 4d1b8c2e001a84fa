/* N.h */
#include <inttypes.h>

#include "emit/printer.h"

static void print_dims(oxl_printer *p, const onnxlab_shape *shape) {
  for (int i = 0; i < shape->rank; i++) OXL_PRINT(p, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
}

static void print_port(oxl_printer *p, size_t index) {
  const onnxlab_tensor *port = &p->bundle->inputs[index];
  bool is_input = index < p->bundle->input_count;
  OXL_PRINT(p, "%s %zu, '", is_input ? "Input" : "Output",
            is_input ? index : index - p->bundle->input_count);
  oxl_print_comment_text(p, port->name);
  OXL_PRINT(p, "': %s%s[", port->type_name, port->varies ? ", at most " : "");
  print_dims(p, &port->shape);
  OXL_PRINT(p, "]");
  if (port->scale != 0)
    OXL_PRINT(p, ", with scale %.9g and zero point %d", (double)port->scale, (int)port->zero_point);
}

void oxl_print_ports(oxl_printer *p) {
  for (size_t i = 0; i < oxl_port_count(p->bundle); i++) {
    OXL_PRINT(p, "    ");
    print_port(p, i);
    OXL_PRINT(p, "\n");
  }
}

static void print_port_macros(oxl_printer *p, size_t index) {
  const onnxlab_tensor *port = &p->bundle->inputs[index];
  const char *u = p->upper, *name = p->identifiers[index];
  OXL_PRINT(p, "\n/* ");
  print_port(p, index);
  OXL_PRINT(p, " */\n#define %s_%s_INDEX %zu\n", u, name,
            index < p->bundle->input_count ? index : index - p->bundle->input_count);
  OXL_PRINT(p, "#define %s_%s_BYTES %zu\n", u, name, port->bytes);
  OXL_PRINT(p, "#define %s_%s_RANK %d\n#define %s_%s_DIMS {", u, name, (int)port->shape.rank, u,
            name);
  print_dims(p, &port->shape);
  OXL_PRINT(p, "%s}\n", port->shape.rank ? "" : "1");
  if (port->scale != 0)
    OXL_PRINT(p, "#define %s_%s_SCALE %.8ef\n#define %s_%s_ZERO_POINT (%d)\n", u, name,
              (double)port->scale, u, name, (int)port->zero_point);
}

static void print_sizes(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  const char *u = p->upper;
  OXL_PRINT(p, "\n#define %s_INPUTS %zu\n#define %s_OUTPUTS %zu\n", u, b->input_count, u,
            b->output_count);
  OXL_PRINT(p,
            "#define %s_THREADS %d /* That the work is split for. Any number gives the same "
            "results. */\n",
            u, b->threads);
  OXL_PRINT(p, "#define %s_ALIGNMENT %zu /* Of the workspace and the weights. */\n", u,
            b->target->alignment);
  OXL_PRINT(p, "#define %s_WORKSPACE_SIZE %zu /* For one thread. */\n", u, b->workspace_bytes);
  OXL_PRINT(p,
            "#define %s_WORKSPACE_SIZE_FOR(threads) (%s_WORKSPACE_SIZE + ((size_t)(threads) - 1) * "
            "%zu)\n",
            u, u, b->scratch_bytes);
  OXL_PRINT(p, "#define %s_WEIGHTS_SIZE %zu /* That of %s.weights.bin. */\n", u, b->weight_bytes,
            b->name);
  OXL_PRINT(
      p,
      "\n/* Build all with this as 0 to leave the weights out, and give them to each call. */\n"
      "#ifndef %s_EMBEDS_WEIGHTS\n#define %s_EMBEDS_WEIGHTS %d\n#endif\n",
      u, u, b->embeds_weights);
}

static void print_glow(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  const char *u = p->upper;
  OXL_PRINT(p,
            "\n/* ---- The same, in the manner of Glow's bundles ---- */\n\n"
            "#ifndef GLOW_SUCCESS\n#define GLOW_SUCCESS 0\n#endif\n"
            "#ifndef GLOW_MEM_ALIGN\n#define GLOW_MEM_ALIGN(size) "
            "__attribute__((aligned(size)))\n#endif\n"
            "#ifndef GLOW_GET_ADDR\n#define GLOW_GET_ADDR(base, offset) ((uint8_t *)(base) + "
            "(offset))\n#endif\n\n");
  OXL_PRINT(p, "#define %s_CONSTANT_MEM_SIZE %zu\n#define %s_MUTABLE_MEM_SIZE %zu\n", u,
            b->weight_bytes, u, p->offsets[oxl_port_count(b)]);
  OXL_PRINT(p, "#define %s_ACTIVATIONS_MEM_SIZE %zu\n#define %s_MEM_ALIGN %zu\n", u,
            b->workspace_bytes, u, b->target->alignment);
  OXL_PRINT(p, "\n/* Where the inputs and outputs lie in the mutable region. */\n");
  for (size_t i = 0; i < oxl_port_count(b); i++)
    OXL_PRINT(p, "#define %s_%s %zu\n", u, p->identifiers[i], p->offsets[i]);
  OXL_PRINT(p,
            "\n/* The first holds the weights file, or is NULL for the embedded weights. */\n"
            "int %s(uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations);\n",
            b->name);
}

void oxl_print_header(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  const char *n = b->name, *u = p->upper;
  OXL_PRINT(
      p,
      "/* The model %s, compiled by onnxlab %s for the target %s.\n *\n"
      " * It has no heap and no state: a call works in the memory that it is given, so calls with\n"
      " * different memory can run at once.\n *\n"
      " *   static _Alignas(%s_ALIGNMENT) char workspace[%s_WORKSPACE_SIZE];\n"
      " *   const void *inputs[] = {...};\n *   void *outputs[] = {...};\n"
      " *   onnxlab_call call = {.inputs = inputs, .outputs = outputs, .workspace = workspace};\n"
      " *   if (%s_run(&call) != ONNXLAB_OK) puts(call.error);\n",
      n, oxl_version(), b->target->name, u, u, n);
  for (size_t i = 0; i < b->notes.count; i++) {
    OXL_PRINT(p, "%s * - ", i ? "" : " *\n * Limits:\n");
    oxl_print_comment_text(p, b->notes.items[i]);
    OXL_PRINT(p, "\n");
  }
  OXL_PRINT(p, " */\n#ifndef ONNXLAB_BUNDLE_%s\n#define ONNXLAB_BUNDLE_%s\n\n%s", n, n,
            embedded_find(oxl_embedded_sources, "src/emit/runtime/interface.h")->contents.data);
  OXL_PRINT(p, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  print_sizes(p);
  for (size_t i = 0; i < oxl_port_count(b); i++) print_port_macros(p, i);
  OXL_PRINT(
      p,
      "\n/* Gives ONNXLAB_OK, or else one of the statuses above. */\nint %s_run(onnxlab_call "
      "*call);\n\n"
      "/* What the macros say, for code that serves any bundle. Past the last, all is zero. */\n"
      "onnxlab_tensor %s_input(int index);\nonnxlab_tensor %s_output(int index);\n",
      n, n, n);
  print_glow(p);
  OXL_PRINT(p, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
  oxl_end_file(p, &p->text, "@N@.h", false);
}
