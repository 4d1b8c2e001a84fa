/* Names and bytes as C. */
#include <inttypes.h>
#include <stdio.h>

#include "emit/printer.h"

enum { LONGEST_NAME = 48, LONGEST_COMMENT = 240, MOST_BYTES_AS_TEXT = 1 << 20 };

/* A bundle's name is that of a function, of a header, and of a file beside the Makefile. As a
 * function it would also take the place of the C library's in the user's program. */
static const char reserved[] =
    " alignas alignof and asm auto bitand bitor bool break case catch char class compl concept"
    " const constexpr continue default delete do double else enum explicit export extern false"
    " float for friend goto if inline int linux long main mutable namespace new not nullptr"
    " operator or private protected public register requires restrict return short signed sizeof"
    " static struct switch template this throw true try typedef typename typeof union unix"
    " unsigned using virtual void volatile while xor"
    " assert complex ctype errno features fenv glow gnumakefile inttypes limits locale makefile"
    " math memory onnxlab oxl signal stdalign stdarg stdbool stddef stdint stdio stdlib string"
    " strings threads time unistd wchar"
    " abort abs accept access acos acosh alarm alloca asin asinh atan atan2 atanh bind calloc cbrt"
    " ceil clock close conj connect cos cosh crypt div endian erf erfc exit exp exp2 expm1 fabs"
    " floor fma fmax fmin fmod fork free gamma getc hypot index isinf isnan j0 j1 jn kill link"
    " listen log log10 log1p log2 logb malloc memcmp memcpy memmove memset nan open pause pipe"
    " poll pow printf puts raise rand random read realloc recv remainder remove rename rewind rint"
    " round select send shutdown signbit sin sinh sleep socket sqrt stat stderr stdin stdout sync"
    " system tan tanh times trunc truncate wait write y0 y1 yn ";

static bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }
static bool is_plain(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }

/* `to` has room for `most` and a NUL. */
static size_t sanitize(char *to, const char *text, size_t most) {
  size_t size = 0;
  for (; text[size] && size < most; size++)
    to[size] = (char)(is_plain(text[size]) ? text[size] : '_');
  to[size] = '\0';
  return size;
}

static bool is_reserved(const char *name, size_t size) {
  char word[LONGEST_NAME + 4];
  snprintf(word, sizeof word, " %.*s ", (int)size, name);
  for (char *c = word; *c; c++) /* Some file systems ignore case. */
    if (is_letter(*c)) *c |= 32;
  return strstr(reserved, word);
}

const char *oxl_bundle_name(const char *text, oxl_arena *arena) {
  char name[LONGEST_NAME + 16] = "A";
  if (!*text) text = "model";
  size_t size = !is_letter(*text);
  size += sanitize(name + size, text, LONGEST_NAME);
  bool is_for_floats = size > 3 && name[size - 1] == 'f'; /* Such as sqrtf. */
  if (is_reserved(name, size) || (is_for_floats && is_reserved(name, size - 1)) ||
      (size > 2 && !strcmp(name + size - 2, "_t")))
    size += (size_t)snprintf(name + size, 8, "_model");
  return oxl_arena_string(arena, name, size);
}

/* Glow's macros are the name in capitals and then a tensor's, so they must miss all others. */
static const char *const own_macros[] = {"H",
                                         "INPUTS",
                                         "OUTPUTS",
                                         "THREADS",
                                         "ALIGNMENT",
                                         "WORKSPACE_SIZE",
                                         "WORKSPACE_SIZE_FOR",
                                         "WEIGHTS_SIZE",
                                         "EMBEDS_WEIGHTS",
                                         "CONSTANT_MEM_SIZE",
                                         "MUTABLE_MEM_SIZE",
                                         "ACTIVATIONS_MEM_SIZE",
                                         "MEM_ALIGN",
                                         "run",
                                         "input",
                                         "output",
                                         "weights",
                                         "config"};
static const char *const endings[] = {"",      "_INDEX", "_BYTES",     "_RANK",
                                      "_DIMS", "_SCALE", "_ZERO_POINT"};

static bool take_identifier(oxl_printer *p, oxl_map *taken, const char *identifier) {
  char macro[2 * LONGEST_NAME + 64];
  for (size_t round = 0; round < 2; round++)
    for (size_t i = 0; i < OXL_COUNT(endings); i++) {
      size_t size = (size_t)snprintf(macro, sizeof macro, "%s%s", identifier, endings[i]);
      if (!round && oxl_map_get(taken, macro, size)) return false;
      char *kept = round ? oxl_arena_string(&p->bundle->arena, macro, size) : NULL;
      p->failed |= round && (!kept || !oxl_map_put(taken, kept, size, kept));
    }
  return true;
}

void oxl_choose_identifiers(oxl_printer *p) {
  oxl_bundle *bundle = p->bundle;
  oxl_map taken = {0};
  bool is_upper = !strcmp(p->upper, bundle->name);
  for (size_t i = 0; i < OXL_COUNT(own_macros); i++)
    if (is_upper || *own_macros[i] < 'a') p->failed |= !oxl_map_put_name(&taken, own_macros[i], p);
  for (size_t i = 0; !p->failed && i < oxl_port_count(bundle); i++) {
    char name[2 * LONGEST_NAME + 32];
    size_t plain = sanitize(name, bundle->inputs[i].name, (size_t)2 * LONGEST_NAME), size = plain;
    for (size_t number = i; !take_identifier(p, &taken, name); number++)
      size = plain + (size_t)snprintf(name + plain, 24, "_%zu", number);
    p->identifiers[i] = oxl_arena_string(&bundle->arena, name, size);
    p->failed |= !p->identifiers[i];
  }
  oxl_map_free(&taken);
}

void oxl_print_comment_text(oxl_printer *p, const char *text) {
  for (size_t i = 0; text[i] && i < LONGEST_COMMENT; i++) {
    bool is_safe = text[i] >= ' ' && text[i] <= '~' && !strchr("*?\\`", text[i]);
    oxl_text_append(&p->text, is_safe ? &text[i] : "_", 1);
  }
}

void oxl_print_string(oxl_printer *p, const char *text) {
  OXL_PRINT(p, "\"");
  for (; *text; text++)
    OXL_PRINT(p, *text >= ' ' && *text <= '~' && !strchr("\"?\\", *text) ? "%c" : "\\%03o",
              (unsigned char)*text);
  OXL_PRINT(p, "\"");
}

static const char included_binary[] =
    "/* The assembler reads the file, which a C parser would take minutes over. It looks in the\n"
    " * current folder, and in those given with -I. */\n"
    "#if defined(__APPLE__)\n"
    "#define SYMBOL \"_\" NAME\n"
    "#define BEGIN \".const\\n\"\n"
    "#define END \".text\\n\"\n"
    "#elif defined(__wasm__)\n"
    "#define SYMBOL NAME\n"
    "#define BEGIN \".section .rodata.\" NAME \",\\\"\\\",@\\n\"\n"
    "#define END \".size \" NAME \", \" BYTES \"\\n\"\n"
    "#elif defined(_WIN32)\n"
    "#define SYMBOL NAME\n"
    "#define BEGIN \".section .rdata,\\\"dr\\\"\\n\"\n"
    "#define END \".text\\n\"\n"
    "#else\n"
    "#define SYMBOL NAME\n"
    "#define BEGIN \".pushsection .rodata.\" NAME \",\\\"a\\\"\\n.type \" NAME \", %object\\n\"\n"
    "#define END \".size \" NAME \", \" BYTES \"\\n.popsection\\n\"\n"
    "#endif\n"
    "__asm__(BEGIN \".globl \" SYMBOL \"\\n.p2align 6\\n\" SYMBOL \":\\n.incbin \\\"\" PATH "
    "\"\\\"\\n\" END);\n";

void oxl_print_embedding(oxl_printer *p, const char *symbol, const char *path, oxl_bytes contents) {
  OXL_PRINT(p, "extern const uint64_t %s[];\n", symbol);
  if (contents.size > MOST_BYTES_AS_TEXT) {
    OXL_PRINT(p, "#define NAME \"%s\"\n#define PATH \"%s\"\n#define BYTES \"%zu\"\n%s", symbol,
              path, contents.size, included_binary);
    return;
  }
  OXL_PRINT(p, "__attribute__((aligned(%zu))) const uint64_t %s[] = {",
            p->bundle->target->alignment, symbol);
  for (size_t at = 0; at < contents.size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, contents.data + at,
           contents.size - at < sizeof word ? contents.size - at : sizeof word);
    OXL_PRINT(p, "%s%#" PRIx64 ",", at % (5 * sizeof word) ? "" : "\n", word);
  }
  OXL_PRINT(p, "%s};\n", contents.size ? "" : "0");
}
