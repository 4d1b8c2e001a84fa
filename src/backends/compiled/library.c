#include "backends/compiled/library.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/adapter.h"
#include "backends/compiled/cache.h"
#include "backends/foreign/programs.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"

enum { MOST_PROCESSES = 16 };

static const char who[] = "the C compiler";

static bool add_words(oxl_word_list *words, oxl_arena *arena, const char *lead, const char *text) {
  for (size_t size; text && *(text += strspn(text, " ")); text += size) {
    size = strcspn(text, " ");
    char *word = OXL_NEW(arena, char, strlen(lead) + size + 1);
    if (!word || !OXL_PUSH(words, word)) return false;
    snprintf(word, strlen(lead) + size + 1, "%s%s", lead, text);
  }
  return true;
}

oxl_status oxl_find_c_compiler(const char *named, oxl_c_compiler *c, oxl_error *err) {
  static const char *const usual[] = {"cc", "gcc", "clang"};
  if (!named) named = getenv("CC");
  if (named && !named[strspn(named, " ")]) named = NULL;
  const char *path = named ? oxl_find_program(&c->arena, named) : NULL;
  for (size_t i = 0; !named && !path && i < OXL_COUNT(usual); i++)
    path = oxl_find_program(&c->arena, usual[i]);
  if (!named && !path)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "no C compiler was found. Install gcc or clang, or name one with --compiler");
  /* A name may come with arguments, as in "ccache gcc". */
  if (!(path ? OXL_PUSH(&c->words, path) : add_words(&c->words, &c->arena, "", named)) ||
      !c->words.count)
    return oxl_no_memory(err);
  if (!path && !(c->words.items[0] = oxl_find_program(&c->arena, c->words.items[0])))
    return oxl_fail(err, OXL_IO_ERROR, "there is no program '%s' to take as the C compiler", named);
  for (size_t i = 0; i < c->words.count; i++) {
    const char *program = oxl_find_program(&c->arena, c->words.items[i]);
    struct stat status;
    if (program && !stat(program, &status))
      oxl_text_printf(&c->identity, "%s %lld %lld\n", program, (long long)status.st_size,
                      (long long)status.st_mtime);
  }
  return c->identity.failed ? oxl_no_memory(err) : OXL_OK;
}

void oxl_c_compiler_free(oxl_c_compiler *compiler) {
  oxl_free((void *)compiler->words.items);
  oxl_text_free(&compiler->identity);
  oxl_arena_free(&compiler->arena);
}

/* One source file on its way to an object. */
typedef struct {
  const char *object;
  oxl_text key;
  oxl_process process;
} unit;

typedef struct {
  const oxl_c_compiler *compiler;
  const oxl_bundle *bundle;
  const char *cache, *folder;
  oxl_word_list words; /* The compiler and its flags, with room after them. */
  OXL_ARRAY(unit) units;
  bool *is_in_key; /* For each file. */
  oxl_arena arena;
  oxl_error *err;
} build;

static bool names_file(oxl_bytes text, const char *name) {
  size_t size = strlen(name);
  const uint8_t *at = text.data, *end = at + text.size;
  for (; at < end && (at = memmem(at, (size_t)(end - at), name, size)); at += size)
    if (at > text.data && (at[-1] == '"' || at[-1] == '/') && at + size < end && at[size] == '"')
      return true;
  return false;
}

/* Adds a file, and every other whose name it has in quotes: all that it could include. */
static void add_to_key(build *b, oxl_text *key, size_t index) {
  const oxl_bundle_file *files = b->bundle->files.items;
  if (b->is_in_key[index]) return;
  b->is_in_key[index] = true;
  oxl_text_printf(key, "%s %zu\n", files[index].path, files[index].contents.size);
  oxl_text_append(key, files[index].contents.data, files[index].contents.size);
  for (size_t i = 0; i < b->bundle->files.count; i++) {
    if (!b->is_in_key[i] && oxl_path_ends_in(files[i].path, "h|c") &&
        names_file(files[index].contents, oxl_path_name(files[i].path)))
      add_to_key(b, key, i);
  }
}

static oxl_text begin_key(build *b, const char *kind) {
  oxl_text key = {0};
  oxl_text_printf(&key, "%s\n%s", kind, oxl_text_string(&b->compiler->identity));
  for (size_t i = 0; i < b->words.count; i++) oxl_text_printf(&key, "%s\n", b->words.items[i]);
  memset(b->is_in_key, 0, b->bundle->files.count);
  return key;
}

/* Writes the files that are in the key. */
static oxl_status write_sources(build *b) {
  for (size_t i = 0; i < b->bundle->files.count; i++) {
    if (!b->is_in_key[i]) continue;
    const oxl_bundle_file *source = &b->bundle->files.items[i];
    const char *path = oxl_path_join(&b->arena, b->folder, source->path);
    const char *folder = path ? oxl_path_folder(&b->arena, path) : NULL;
    if (!folder) return oxl_no_memory(b->err);
    OXL_TRY(oxl_folder_create(folder, b->err));
    FILE *file = fopen(path, "wbe");
    oxl_bytes text = source->contents;
    bool written = file && fwrite(text.data, 1, text.size, file) == text.size;
    if (!file || fclose(file) || !written)
      return oxl_fail(b->err, OXL_IO_ERROR, "cannot write '%s': %s", path, strerror(errno));
  }
  return OXL_OK;
}

static const char *work_path(build *b, size_t number, const char *suffix) {
  char name[40];
  snprintf(name, sizeof name, "%zu%s", number, suffix);
  return oxl_path_join(&b->arena, b->folder, name);
}

static oxl_status start_unit(build *b, size_t file) {
  unit next = {work_path(b, file, ".o"), begin_key(b, "object"), {who, work_path(b, file, ".log")}};
  add_to_key(b, &next.key, file);
  const char *source = oxl_path_join(&b->arena, b->folder, b->bundle->files.items[file].path);
  if (!next.object || !next.process.log || !source || !OXL_PUSH(&b->units, next)) {
    oxl_text_free(&next.key);
    return oxl_no_memory(b->err);
  }
  if (oxl_cache_fetch(b->cache, &next.key, next.object)) return OXL_OK;
  const char *last_words[] = {"-c", source, "-o", next.object, NULL};
  memcpy((void *)(b->words.items + b->words.count), (const void *)last_words, sizeof last_words);
  return oxl_process_start(&b->units.items[b->units.count - 1].process, b->words.items, b->err);
}

/* Waits until no more than `most` are running. Only the first failure is told. */
static oxl_status wait_for_units(build *b, int most, oxl_status status) {
  int running = 0;
  for (size_t i = 0; i < b->units.count; i++) running += b->units.items[i].process.id != 0;
  for (unit *u = b->units.items; running > most; u++) {
    if (!u->process.id) continue;
    oxl_error ignored;
    oxl_status outcome = oxl_process_wait(&u->process, status == OXL_OK ? b->err : &ignored);
    if (outcome == OXL_OK) oxl_cache_keep(b->cache, &u->key, u->object);
    if (status == OXL_OK) status = outcome;
    running--;
  }
  return status;
}

static oxl_status compile_and_link(build *b, const char *library) {
  int processes = (int)oxl_min(oxl_default_threads() + 1, MOST_PROCESSES);
  oxl_status status = write_sources(b);
  for (size_t i = 0; status == OXL_OK && i < b->bundle->files.count; i++)
    if (b->bundle->files.items[i].is_library_source)
      status = wait_for_units(b, processes - 1, start_unit(b, i));
  OXL_TRY(wait_for_units(b, 0, status));
  const char **word = b->words.items + b->words.count, *log = work_path(b, 0, ".link");
  for (size_t i = 0; i < b->units.count; i++) *word++ = b->units.items[i].object;
  const char *last_words[] = {"-shared", "-o", library, NULL};
  memcpy((void *)word, (const void *)last_words, sizeof last_words);
  return log ? oxl_run_program(who, b->words.items, log, b->err) : oxl_no_memory(b->err);
}

static bool list_words(build *b) {
  const oxl_word_list *own = &b->compiler->words;
  for (size_t i = 0; i < own->count; i++)
    if (!OXL_PUSH(&b->words, own->items[i])) return false;
  return add_words(&b->words, &b->arena, "", oxl_bundle_flags) &&
         add_words(&b->words, &b->arena, "", b->bundle->target->flags) &&
         OXL_PUSH(&b->words, "-fPIC") &&
         OXL_RESERVE(&b->words, b->words.count + b->bundle->files.count + 5);
}

oxl_status oxl_build_library(const oxl_c_compiler *compiler, const oxl_bundle *bundle,
                             const char *cache, const char *folder, const char *library,
                             oxl_error *err) {
  build b = {compiler, bundle, cache, folder, .err = err};
  b.is_in_key = OXL_NEW(&b.arena, bool, bundle->files.count);
  oxl_status status = b.is_in_key && list_words(&b) ? OXL_OK : oxl_no_memory(err);
  oxl_text key = status == OXL_OK ? begin_key(&b, "library") : (oxl_text){0};
  for (size_t i = 0; status == OXL_OK && i < bundle->files.count; i++)
    if (bundle->files.items[i].is_library_source) add_to_key(&b, &key, i);
  if (status == OXL_OK && !oxl_cache_fetch(cache, &key, library)) {
    status = compile_and_link(&b, library);
    if (status == OXL_OK) oxl_cache_keep(cache, &key, library);
    oxl_cache_trim(cache);
  }
  for (size_t i = 0; i < b.units.count; i++) oxl_text_free(&b.units.items[i].key);
  oxl_text_free(&key);
  oxl_free(b.units.items);
  oxl_free((void *)b.words.items);
  oxl_arena_free(&b.arena);
  return status;
}

static oxl_status run_make(const char *folder, const char *goal, oxl_arena *arena, oxl_error *err) {
  const char *make = oxl_find_program(arena, "make");
  if (!make) return oxl_fail(err, OXL_UNSUPPORTED, "there is no 'make' on the PATH");
  oxl_label jobs;
  oxl_text scratch = {0};
  snprintf(jobs.text, sizeof jobs.text, "-j%d", oxl_default_threads());
  OXL_TRY(oxl_folder_create_temporary(&scratch, err));
  const char *log = oxl_path_join(arena, scratch.data, "log");
  const char *words[] = {make, "-s", jobs.text, "-C", folder, "-f", "Makefile", goal, NULL};
  oxl_status status = log ? oxl_run_program("make", words, log, err) : oxl_no_memory(err);
  oxl_folder_remove(scratch.data);
  oxl_text_free(&scratch);
  return status;
}

/* Ours tell in omCompilationInfo how they were made. */
static bool is_foreign(const char *library) {
  static const char mark[] = "--abi onnx-mlir --target ";
  oxl_bytes bytes = {0};
  if (access(library, F_OK) != 0) return false;
  bool is_ours = oxl_file_map(library, &bytes, &(oxl_error){0}) == OXL_OK && bytes.size &&
                 memmem(bytes.data, bytes.size, mark, strlen(mark));
  oxl_file_unmap(&bytes);
  return !is_ours;
}

oxl_status oxl_save_with_library(const oxl_bundle *bundle, const char *folder, oxl_arena *arena,
                                 const char **library, oxl_error *err) {
  oxl_label file = oxl_format_label("%s.so", bundle->name);
  if (!(*library = oxl_path_join(arena, folder, file.text))) return oxl_no_memory(err);
  if (is_foreign(*library))
    return oxl_fail(
        err, OXL_IO_ERROR,
        "'%s' is in the way: onnxlab did not build it. Move it, or choose another folder",
        *library);
  OXL_TRY(oxl_bundle_save(bundle, folder, err));
  remove(*library); /* One of another model must not outlast a failure. */
  oxl_status status = run_make(folder, file.text, arena, err);
  if (status == OXL_OK) return OXL_OK;
  return oxl_context(err, status, "the bundle is in '%s', but %s was not built", folder, file.text);
}
