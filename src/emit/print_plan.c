/* N.c: the plan, and the functions of the header. */
#include <inttypes.h>

#include "emit/printer.h"

/* A 'p' for each word that is a place. A step's go on through its operands. */
static const struct {
  const char *name, *words;
} instructions[OXL_INSTRUCTION_KINDS] = {
    [OXL_DO_STEP] = {"STEP", "..."},   [OXL_DO_POINT] = {"POINT", ".p"},
    [OXL_DO_SHAPE] = {"SHAPE", ""},    [OXL_DO_COPY] = {"COPY", "pp"},
    [OXL_DO_GO] = {"GO", ""},          [OXL_DO_RETURN] = {"RETURN", ""},
    [OXL_DO_SEED] = {"SEED", "p"},     [OXL_DO_EXPECT] = {"EXPECT", "pp"},
    [OXL_DO_FAIL] = {"FAIL", ""},      [OXL_DO_PICK] = {"PICK", "p"},
    [OXL_DO_JUMP] = {"JUMP", ""},      [OXL_DO_CALL] = {"CALL", ""},
    [OXL_DO_START] = {"START", "p"},   [OXL_DO_WHILE] = {"WHILE", "p"},
    [OXL_DO_SLICE] = {"SLICE", "ppp"}, [OXL_DO_SWAP] = {"SWAP", ""},
    [OXL_DO_NEXT] = {"NEXT", "p"}};

/* Past so many words, the compiler is spared the macros that make a plan readable. */
enum { MOST_SPELT_WORDS = 50000 };

static void print_number(oxl_printer *p, int64_t word) {
  if (word == INT64_MIN)
    OXL_PRINT(p, " INT64_MIN,");
  else
    OXL_PRINT(p, " %" PRId64 ",", word);
}

static void spell_instruction(oxl_printer *p, const int64_t *w) {
  int kind = OXL_KIND_OF(*w);
  const char *words = instructions[kind].words;
  if (kind == OXL_DO_STEP)
    OXL_PRINT(p, " STEP(%s, %d, %d),", p->assembly->kernels.items[OXL_KERNEL_OF(*w)]->name,
              OXL_OPERANDS_OF(*w), (int)OXL_WORDS_OF(*w));
  else
    OXL_PRINT(p, " DO(%s, %d),", instructions[kind].name, (int)OXL_WORDS_OF(*w));
  for (int64_t i = 1, given = (int64_t)strlen(words); i < OXL_WORDS_OF(*w); i++) {
    if (w[i] && (i <= given ? words[i - 1] == 'p' : i <= given + OXL_OPERANDS_OF(*w)))
      OXL_PRINT(p, " AT(%" PRId64 ", %" PRId64 "),", OXL_REGION_OF(w[i]), OXL_OFFSET_OF(w[i]));
    else
      print_number(p, w[i]);
  }
}

static void print_code(oxl_printer *p) {
  const oxl_assembly *a = p->assembly;
  OXL_PRINT(p,
            "\n/* kernels/runtime_plan.h explains the words. */\n"
            "#define DO(kind, words) OXL_INSTRUCTION(OXL_DO_##kind, words, 0, 0)\n"
            "#define STEP(kernel, operands, words) OXL_INSTRUCTION(OXL_DO_STEP, words, "
            "onnxlab_kernel_##kernel, operands)\n"
            "#define AT OXL_PLACE\n\nstatic const int64_t onnxlab_code[] = {\n");
  size_t next = 0; /* Of the remarks. */
  for (size_t at = 0; at < a->code.count; at += (size_t)OXL_WORDS_OF(a->code.items[at])) {
    const int64_t *w = a->code.items + at;
    const oxl_node *node = next < a->remarks.count && a->remarks.items[next].word == at
                               ? a->remarks.items[next++].node
                               : NULL;
    if (node) {
      OXL_PRINT(p, "  /* ");
      oxl_print_comment_text(p, oxl_node_label(node).text);
      OXL_PRINT(p, " */\n");
    }
    OXL_PRINT(p, " ");
    if (a->code.count <= MOST_SPELT_WORDS)
      spell_instruction(p, w);
    else
      for (int64_t i = 0; i < OXL_WORDS_OF(*w); i++) print_number(p, w[i]);
    OXL_PRINT(p, "\n");
  }
  const oxl_printed_plan *plan = &p->plan;
  OXL_PRINT(p,
            "};\n#undef AT\n#undef STEP\n#undef DO\n\nint %s_run(onnxlab_call *call) {\n  const "
            "%s_oxl_printed_plan plan = {\n"
            "      .code = onnxlab_code, .start = %" PRId64 ", .families = %" PRId64
            ", .scratch = %" PRId64 ", .scratch_bytes = %" PRId64 ",\n      .input_count = %" PRId64
            ", .output_count = %" PRId64 ", .alignment = %" PRId64 ", .fingerprint = %#" PRIx64
            "};\n",
            p->bundle->name, p->bundle->name, plan->start, plan->families, plan->scratch,
            plan->scratch_bytes, plan->input_count, plan->output_count, plan->alignment,
            (uint64_t)plan->fingerprint);
  OXL_PRINT(p,
            "  const void *onnxlab_weights = call->weights;\n#if %s_EMBEDS_WEIGHTS\n"
            "  extern const uint64_t %s_weights[];\n  if (!onnxlab_weights) onnxlab_weights = "
            "%s_weights;\n#endif\n"
            "  return %s_oxl_run_plan(&plan, onnxlab_weights, call);\n}\n",
            p->upper, p->bundle->name, p->bundle->name, p->bundle->name);
}

/* A switch needs no table of addresses, which a loader would have to write to. */
static void print_dispatch(oxl_printer *p) {
  const char *n = p->bundle->name;
  const oxl_kernel *const *kernels = p->assembly->kernels.items;
  size_t count = p->assembly->kernels.count;
  for (size_t i = 0; i < count; i++)
    OXL_PRINT(p, "enum { onnxlab_kernel_%s = %zu };\n%s_oxl_kernel_fn %s_oxl_%s_kernel;\n",
              kernels[i]->name, i, n, n, kernels[i]->name);
  OXL_PRINT(p,
            "\nstatic void %s_oxl_call_kernel_at(const %s_oxl_printed_plan *plan, int kernel, "
            "const void *params,\n"
            "    void *const *operands, int64_t task, void *scratch) {\n"
            "  (void)plan, (void)params, (void)operands, (void)task, (void)scratch;\n  switch "
            "(kernel) {\n",
            n, n);
  for (size_t i = 0; i < count; i++)
    OXL_PRINT(
        p,
        "    case onnxlab_kernel_%s: %s_oxl_%s_kernel(params, operands, task, scratch); break;\n",
        kernels[i]->name, n, kernels[i]->name);
  OXL_PRINT(p, "    default: break;\n  }\n}\n");
}

static void print_descriptions(oxl_printer *p, const char *side, const onnxlab_tensor *ports,
                               size_t count) {
  OXL_PRINT(p,
            "\nonnxlab_tensor %s_%s(int index) {\n  onnxlab_tensor t = {0};\n  switch (index) {\n",
            p->bundle->name, side);
  for (size_t i = 0; i < count; i++) {
    const onnxlab_tensor *t = &ports[i];
    OXL_PRINT(p, "    case %zu:\n      t.name = ", i);
    oxl_print_string(p, t->name);
    OXL_PRINT(p,
              ", t.type_name = \"%s\", t.type = %d, t.element_size = %d, t.varies = %d;\n      "
              "t.bytes = %zu, t.shape.rank = %d",
              t->type_name, t->type, t->element_size, t->varies, t->bytes, (int)t->shape.rank);
    for (int axis = 0; axis < t->shape.rank; axis++)
      OXL_PRINT(p, ", t.shape.dims[%d] = %" PRId64, axis, t->shape.dims[axis]);
    if (t->scale != 0)
      OXL_PRINT(p, ", t.scale = %.8ef, t.zero_point = %d", (double)t->scale, (int)t->zero_point);
    OXL_PRINT(p, ";\n      break;\n");
  }
  OXL_PRINT(p, "    default: break;\n  }\n  return t;\n}\n");
}

static void print_glow_entry(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  OXL_PRINT(p,
            "\nint %s(uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations) {\n"
            "  if (!mutableWeight) return ONNXLAB_BAD_CALL;\n  void *ports[] = {",
            b->name);
  for (size_t i = 0; i < oxl_port_count(b); i++)
    OXL_PRINT(p, "\n      mutableWeight + %s_%s,", p->upper, p->identifiers[i]);
  OXL_PRINT(p,
            " NULL};\n  onnxlab_call call = {.inputs = (const void *const *)ports, .outputs = "
            "ports + %zu,\n"
            "                       .workspace = activations, .weights = constantWeight};\n"
            "  return %s_run(&call);\n}\n",
            b->input_count, b->name);
}

void oxl_print_plan(oxl_printer *p) {
  const oxl_bundle *b = p->bundle;
  OXL_PRINT(p,
            "/* The plan of %s. */\n#include \"%s.h\"\n\n#define OXL_SCALAR\n%s#include "
            "\"kernels/target.h\"\n"
            "#include \"kernels/runtime_run.h\"\n\n",
            b->name, b->name, p->assembly->branches ? "" : "#define OXL_STRAIGHT_PLAN\n");
  print_dispatch(p);
  print_code(p);
  print_descriptions(p, "input", b->inputs, b->input_count);
  print_descriptions(p, "output", b->outputs, b->output_count);
  print_glow_entry(p);
  OXL_PRINT(p, "\nOXL_END_OF_FILE\n");
  oxl_end_file(p, &p->text, "@N@.c", true);
}
