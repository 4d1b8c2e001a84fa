/* Copies the engine's own kernel sources into a bundle: those that it uses, with its prefix. */
#include <ctype.h>
#include <stdio.h>

#include "base/path.h"
#include "emit/printer.h"

typedef struct {
  oxl_printer *p;
  OXL_ARRAY(const embedded_file *) files;
  size_t first_spare; /* From here on they are only called from code that -Os leaves out. */
  bool needs_all_conversions;
} selection;

static bool select_file(selection *s, const char *folder, const char *path, size_t size) {
  char name[256];
  snprintf(name, sizeof name, "%s%.*s", folder, (int)size, path);
  const embedded_file *file = embedded_find(oxl_embedded_sources, name);
  for (size_t i = 0; file && i < s->files.count; i++)
    if (s->files.items[i] == file) return true;
  s->p->failed |= file && !OXL_PUSH(&s->files, file);
  return file != NULL;
}

static const char *symbols(void) { return (const char *)oxl_embedded_symbols->contents.data; }

static void select_definition(selection *s, const char *symbol, size_t size) {
  char wanted[128];
  snprintf(wanted, sizeof wanted, " +%.*s ", (int)size, symbol);
  const char *line = strstr(symbols(), wanted);
  while (line && line > symbols() && line[-1] != '\n') line--;
  if (line) select_file(s, "", line, strcspn(line, " "));
}

static void select_needs(selection *s, const embedded_file *file) {
  const char *word = strstr(symbols(), file->name);
  for (; word && *word != '\n'; word += strcspn(word, " ") + 1)
    if (*word == '-') select_definition(s, word + 1, strcspn(word + 1, " "));
}

/* Whether trimming leaves none of the file's calls to other files: see kernels/trimming.h. */
static bool has_no_calls_left(const selection *s, const embedded_file *file) {
  const oxl_instruction_set *used = &s->p->assembly->instructions;
  const uint64_t through_float64 =
      1ULL << OXL_SIN | 1ULL << OXL_COS | 1ULL << OXL_TAN | 1ULL << OXL_REMAINDER;
  const char *name = oxl_path_name(file->name);
  if (!strcmp(name, "apply_f32.c")) return !(used->opcodes[OXL_F32] & through_float64);
  if (!strcmp(name, "apply_scalar.c")) return !used->opcodes[OXL_F64];
  return (!strcmp(name, "lean_bytes.c") || !strcmp(name, "lean_floats.c")) &&
         !used->opcodes[OXL_F32];
}

/* For least memory, so that a library is small also before a linker drops what nothing calls. */
static void select_all_but_spares(selection *s) {
  for (size_t i = 0; i < s->files.count; i++) {
    const embedded_file *file = s->files.items[i];
    if (file->name[strlen(file->name) - 1] != 'c' || has_no_calls_left(s, file)) continue;
    select_needs(s, file);
    s->needs_all_conversions |= strstr((const char *)file->contents.data, "oxl_convert(") &&
                                !strstr(file->name, "/convert.c");
  }
  s->first_spare = s->files.count;
}

static bool is_unused_kernel(const selection *s, const char *name) {
  const oxl_assembly *a = s->p->assembly;
  size_t size = strcspn(name, ")");
  for (size_t i = 0; i < a->kernels.count; i++)
    if (!strncmp(a->kernels.items[i]->name, name, size) && !a->kernels.items[i]->name[size])
      return false;
  return s->p->bundle->target->plan.least_memory;
}

/* All lie side by side, so that no include path is needed. */
static void print_flat_name(oxl_text *to, const char *path, size_t size) {
  static const char *const folders[] = {"src/", "include/", "emit/", "kernels/"};
  const char *end = path + size;
  for (size_t i = 0; i < OXL_COUNT(folders); i++)
    if (oxl_starts_with(path, folders[i])) path += strlen(folders[i]);
  for (; path < end; path++) oxl_text_append(to, *path == '/' ? "_" : path, 1);
}

/* Gives how much of the text it has taken. */
static size_t copy_word(selection *s, const char *text) {
  static const char include[] = "#include \"", strings[] = "#include <string.h>",
                    kernel[] = "\nOXL_KERNEL(";
  oxl_printer *p = s->p;
  if (oxl_starts_with(text, include)) {
    const char *path = text + strlen(include);
    size_t size = strcspn(path, "\"");
    if (!select_file(s, "src/", path, size)) select_file(s, "include/", path, size);
    OXL_PRINT(p, "%s", include);
    print_flat_name(&p->text, path, size);
    return strlen(include) + size;
  }
  if (oxl_starts_with(text, strings)) return strlen(strings); /* target.h stands in for it. */
  if (oxl_starts_with(text, kernel) && is_unused_kernel(s, text + strlen(kernel))) {
    OXL_PRINT(p, "\nOXL_UNUSED_KERNEL(");
    return strlen(kernel);
  }
  size_t size = 0;
  while (isalnum((unsigned char)text[size]) || text[size] == '_') size++;
  /* The tiles are the target's, whatever the compiler could do. */
  if (oxl_starts_with(text, "__aarch64__")) {
    OXL_PRINT(p, "OXL_AARCH64");
    return size;
  }
  if (oxl_starts_with(text, "oxl_")) OXL_PRINT(p, "%s_", p->bundle->name);
  oxl_text_append(&p->text, text, size + !size);
  return size + !size;
}

static void copy_text(selection *s, const char *text) {
  while (*text) text += copy_word(s, text);
}

static void copy_file(selection *s, size_t index) {
  oxl_printer *p = s->p;
  const embedded_file *file = s->files.items[index];
  bool is_source = file->name[strlen(file->name) - 1] == 'c';
  if (is_source) {
    select_needs(s, file);
    OXL_PRINT(p, "%s#include \"target.h\"\n\n",
              strstr(file->name, "/scalar/") ? "#define OXL_SCALAR\n" : "");
  }
  bool is_spare = is_source && index >= s->first_spare;
  if (is_spare) OXL_PRINT(p, "#ifndef __OPTIMIZE_SIZE__ /* At -Os, no call to this is left. */\n");
  copy_text(s, (const char *)file->contents.data);
  if (is_spare) OXL_PRINT(p, "#endif\n");
  if (is_source) OXL_PRINT(p, "\nOXL_END_OF_FILE\n");
  oxl_text path = {0};
  oxl_text_printf(&path, "kernels/%s", is_source ? "@N@_" : "");
  print_flat_name(&path, file->name, strlen(file->name));
  p->failed |= path.failed;
  oxl_end_file(p, &p->text, oxl_text_string(&path), is_source);
  oxl_text_free(&path);
}

/* Scalar kernels are built as for the portable set, as they are in the engine. */
static void print_macros(oxl_printer *p, const char *macros) {
  while (*macros) {
    int size = (int)strcspn(macros, " ");
    bool is_for_vectors = oxl_starts_with(macros, "OXL_BUILD_");
    OXL_PRINT(p, "%s#define %.*s 1\n%s", is_for_vectors ? "#ifndef OXL_SCALAR\n" : "", size, macros,
              is_for_vectors ? "#endif\n" : "");
    macros += size + (macros[size] == ' ');
  }
}

static void print_target(selection *s) {
  oxl_printer *p = s->p;
  const oxl_bundle_target *target = p->bundle->target;
  OXL_PRINT(p, "/* How the kernels are built for the target %s. */\n", target->name);
  if (target->requirement)
    OXL_PRINT(p,
              "#if !(%s)\n#error \"This bundle is for %s, and this compiler is not set up for "
              "that\"\n#endif\n",
              target->requirement, target->name);
  print_macros(p, target->macros);
  /* Elsewhere, kernels that are the same for all models can be compiled once. */
  if (target->plan.least_memory) oxl_print_instructions(&p->assembly->instructions, &p->text);
  if (target->plan.least_memory && !s->needs_all_conversions)
    OXL_PRINT(p, "#define OXL_CONVERTS_ONLY_IN_FORMULAS\n");
  if (target->features)
    OXL_PRINT(p,
              "#define OXL_GCC_TARGET _Pragma(\"GCC target(\\\"%s\\\")\")\n"
              "#define OXL_CLANG_TARGET _Pragma(\"clang attribute "
              "push(__attribute__((target(\\\"%s\\\"))), apply_to = function)\")\n",
              target->features, target->features);
  OXL_PRINT(p, "\n");
  copy_text(s, (const char *)embedded_find(oxl_embedded_sources, "src/emit/templates/target.h.in")
                   ->contents.data);
  oxl_end_file(p, &p->text, "kernels/target.h", false);
}

void oxl_print_kernels(oxl_printer *p) {
  static const char runtime[] = "emit/runtime/run.h";
  selection s = {p, .first_spare = SIZE_MAX};
  select_file(&s, "src/", runtime, strlen(runtime));
  for (size_t i = 0; i < p->assembly->kernels.count; i++) {
    char symbol[100];
    int size =
        snprintf(symbol, sizeof symbol, "oxl_kernel_%s", p->assembly->kernels.items[i]->name);
    select_definition(&s, symbol, (size_t)size);
  }
  if (p->bundle->target->plan.least_memory) select_all_but_spares(&s);
  print_target(&s);
  for (size_t i = 0; i < s.files.count; i++) copy_file(&s, i);
  oxl_free((void *)s.files.items);
}
