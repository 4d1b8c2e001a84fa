/* A bundle's list of files, and those of them that come from templates. */
#include "emit/printer.h"

#define TEMPLATES "src/emit/templates/"

static oxl_bundle_file *find_file(const oxl_bundle *bundle, const char *path) {
  for (size_t i = 0; i < bundle->files.count; i++)
    if (!strcmp(bundle->files.items[i].path, path)) return &bundle->files.items[i];
  return NULL;
}

/* Takes over the text. */
static bool add_file(oxl_bundle *bundle, oxl_text *text, const char *path, bool is_library_source) {
  oxl_bundle_file file = {oxl_arena_text(&bundle->arena, path),
                          {(const uint8_t *)oxl_text_string(text), text->size},
                          is_library_source};
  if (text->failed || !file.path || !OXL_PUSH(&bundle->blocks, text->data)) {
    oxl_text_free(text);
    return false;
  }
  *text = (oxl_text){0};
  oxl_bundle_file *old = find_file(bundle, path);
  if (old) *old = file;
  return old || OXL_PUSH(&bundle->files, file);
}

void oxl_end_file(oxl_printer *p, oxl_text *text, const char *path, bool is_library_source) {
  const char *mark = strstr(path, "@N@");
  oxl_text named = {0};
  if (mark)
    oxl_text_printf(&named, "%.*s%s%s", (int)(mark - path), path, p->bundle->name, mark + 3);
  p->failed |=
      !add_file(p->bundle, text, mark ? oxl_text_string(&named) : path, is_library_source) ||
      named.failed;
  oxl_text_free(&named);
}

static void print_notes(oxl_printer *p) {
  for (size_t i = 0; i < p->bundle->notes.count; i++) {
    OXL_PRINT(p, "%s    ", i ? "" : "\nLimits:\n\n");
    oxl_print_comment_text(p, p->bundle->notes.items[i]);
    OXL_PRINT(p, "\n");
  }
}

static void print_sources(oxl_printer *p) {
  for (size_t i = 0; i < p->bundle->files.count; i++)
    if (p->bundle->files.items[i].is_library_source)
      OXL_PRINT(p, " %s", p->bundle->files.items[i].path);
}

static void print_offsets(oxl_printer *p) {
  for (size_t i = 0; i < oxl_port_count(p->bundle); i++)
    OXL_PRINT(p, "%s%s_%s,", i % 4 ? " " : "\n    ", p->upper, p->identifiers[i]);
}

/* Gives false if there is no such field. */
static bool print_field(oxl_printer *p, const char *text) {
  const oxl_bundle *bundle = p->bundle;
  const oxl_bundle_target *target = bundle->target;
  const struct {
    const char *name, *value;
    void (*print)(oxl_printer *p);
  } fields[] = {{"@N@", bundle->name},
                {"@U@", p->upper},
                {"@TARGET@", target->name},
                {"@VERSION@", oxl_version()},
                {"@FLAGS@", oxl_bundle_flags},
                {"@TARGET_FLAGS@", target->flags},
                {"@TARGET_MAKE@", target->make ? target->make : ""},
                {"@MATCH@", p->assembly->seeds.count ? "SHAPES_ONLY"
                            : bundle->is_exact       ? "SAME_BITS"
                                                     : "NEAR"},
                {"@SOURCES@", .print = print_sources},
                {"@OFFSETS@", .print = print_offsets},
                {"@NOTES@", .print = print_notes},
                {"@PORTS@", .print = oxl_print_ports}};
  for (size_t i = 0; i < OXL_COUNT(fields); i++) {
    if (!oxl_starts_with(text, fields[i].name)) continue;
    if (fields[i].print)
      fields[i].print(p);
    else
      OXL_PRINT(p, "%s", fields[i].value);
    return true;
  }
  return false;
}

static void print_template(oxl_printer *p, const embedded_file *file, const char *name) {
  for (const char *text = (const char *)file->contents.data; *text;) {
    if (*text == '@' && print_field(p, text))
      text = strchr(text + 1, '@') + 1;
    else
      oxl_text_append(&p->text, text++, 1);
  }
  oxl_text path = {0};
  bool is_named = !strncmp(name, "NAME", 4);
  oxl_text_printf(&path, "%s%.*s", is_named ? "@N@" : "",
                  (int)(strlen(name) - strlen(".in")) - 4 * is_named, name + (is_named ? 4 : 0));
  p->failed |= path.failed;
  oxl_end_file(p, &p->text, oxl_text_string(&path), false);
  oxl_text_free(&path);
}

static void print_folder(oxl_printer *p, const char *folder) {
  size_t start = strlen(TEMPLATES), size = strlen(folder);
  for (const embedded_file *file = oxl_embedded_sources; file->name; file++) {
    if (strncmp(file->name, TEMPLATES, start) != 0 ||
        strncmp(file->name + start, folder, size) != 0 || file->name[start + size] != '/')
      continue;
    const char *name = file->name + start + size + 1;
    if (p->has_programs || !strchr(name, '/')) print_template(p, file, name);
  }
}

void oxl_print_project(oxl_printer *p) {
  print_folder(p, "all");
  if (p->bundle->target->extras) print_folder(p, p->bundle->target->extras);
}
