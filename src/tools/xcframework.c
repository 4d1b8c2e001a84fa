/* A bundle for Apple's systems. scripts/xcframework.sh builds it, in a scratch folder. */
#include <stdio.h>

#include "backends/foreign/programs.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "tools/bundles.h"

extern const embedded_file oxl_embedded_sources[]; /* See cmake/emit.cmake. */

enum { ARM, INTEL, ARCHITECTURES };
static const char *const architectures[] = {"arm64", "x86_64"};

typedef struct {
  const oxl_bundle *bundles[ARCHITECTURES];
  const char *work;
  oxl_bundle package;
  OXL_ARRAY(oxl_bytes) mapped;
  oxl_error *err;
} packer;

static oxl_bytes contents_of(const oxl_bundle *bundle, const char *ending) {
  size_t size = strlen(bundle->name);
  for (size_t i = 0; i < bundle->files.count; i++) {
    const oxl_bundle_file *file = &bundle->files.items[i];
    if (!strncmp(file->path, bundle->name, size) && !strcmp(file->path + size, ending))
      return file->contents;
  }
  return (oxl_bytes){0};
}

static const char *in_work(packer *p, const char *name) {
  return oxl_path_join(&p->package.arena, p->work, name);
}

/* The bytes must outlive the package. */
static oxl_status add_file(packer *p, oxl_bundle *to, const char *path, oxl_bytes contents) {
  return path && OXL_PUSH(&to->files, (oxl_bundle_file){path, contents}) ? OXL_OK
                                                                         : oxl_no_memory(p->err);
}

static const char *named(packer *p, const char *before, const char *middle, const char *ending) {
  oxl_label path;
  int size = snprintf(path.text, sizeof path.text, "%s%s%s%s", before, p->bundles[ARM]->name,
                      middle, ending);
  return oxl_arena_string(&p->package.arena, path.text, (size_t)size);
}

/* The two plans differ in their sizes, so the header has both. */
static oxl_status write_sources(packer *p, oxl_text *header, oxl_bundle *extras) {
  for (int i = 0; i < ARCHITECTURES; i++) {
    oxl_bytes own = contents_of(p->bundles[i], ".h");
    oxl_text_printf(header, "%s\n%.*s", i == ARM ? "#if defined(__aarch64__)" : "#else",
                    (int)own.size, own.data);
    const char *folder = in_work(p, architectures[i]);
    OXL_TRY(folder ? oxl_bundle_save(p->bundles[i], folder, p->err) : oxl_no_memory(p->err));
  }
  oxl_text_printf(header, "#endif\n");
  if (header->failed) return oxl_no_memory(p->err);
  OXL_TRY(add_file(p, extras, named(p, "headers/", "", ".h"),
                   (oxl_bytes){(const uint8_t *)header->data, header->size}));
  OXL_TRY(add_file(p, extras, "xcframework.sh",
                   embedded_find(oxl_embedded_sources, "scripts/xcframework.sh")->contents));
  return oxl_bundle_save(extras, p->work, p->err);
}

static oxl_status gather(packer *p, const char *top, const char *path) {
  if (!oxl_is_folder(path)) {
    oxl_bytes bytes;
    if (!OXL_RESERVE(&p->mapped, p->mapped.count + 1)) return oxl_no_memory(p->err);
    OXL_TRY(oxl_file_map(path, &bytes, p->err));
    p->mapped.items[p->mapped.count++] = bytes;
    path += strlen(top) + 1;
    return add_file(p, &p->package, oxl_arena_text(&p->package.arena, path), bytes);
  }
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, p->err);
  for (size_t i = 0; status == OXL_OK && i < folder.count; i++)
    status = gather(p, top, folder.items[i].path);
  oxl_folder_free(&folder);
  return status;
}

static oxl_status pack(packer *p, const char *destination) {
  oxl_text header = {0};
  oxl_bundle extras = {0};
  oxl_status status = write_sources(p, &header, &extras);
  oxl_bundle_free(&extras);
  oxl_text_free(&header);
  OXL_TRY(status);
  const char *script = in_work(p, "xcframework.sh"), *log = in_work(p, "log");
  const char *made = in_work(p, "package");
  if (!script || !log || !made) return oxl_no_memory(p->err);
  const char *words[] = {"/bin/sh", script, "--bundle", p->bundles[ARM]->name, p->work, NULL};
  OXL_TRY(oxl_run_program("the build of the XCFramework", words, log, p->err));
  OXL_TRY(gather(p, made, made));
  for (int i = 0; i < ARCHITECTURES; i++)
    if (!p->bundles[i]->embeds_weights)
      OXL_TRY(add_file(p, &p->package,
                       named(p, "", i == ARM ? ".arm64" : ".x86_64", ".weights.bin"),
                       contents_of(p->bundles[i], ".weights.bin")));
  p->package.name = p->bundles[ARM]->name;
  return oxl_bundle_write(&p->package, destination, p->err);
}

/* Rosetta may lack AVX2, so x86_64 gets the portable kernels. */
static oxl_status create_both(const oxl_model *model, oxl_bundle_options options, oxl_bundle *arm,
                              oxl_bundle *intel, oxl_error *err) {
  if (!options.target) OXL_TRY(oxl_find_bundle_target("aarch64", &options.target, err));
  if (options.target->plan.isa != OXL_ISA_NEON && options.target->plan.isa != OXL_ISA_NEON_DOT)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "the target of an XCFramework is aarch64 or aarch64-dot, not %s",
                    options.target->name);
  options.no_programs = true;
  OXL_TRY(oxl_bundle_create(model, &options, arm, err));
  options.threads = arm->threads;
  OXL_TRY(oxl_find_bundle_target("portable", &options.target, err));
  return oxl_bundle_create(model, &options, intel, err);
}

oxl_status oxl_write_xcframework(const oxl_model *model, const oxl_bundle_options *options,
                                 const char *folder, oxl_bundle *arm, oxl_error *err) {
  oxl_bundle intel = {0};
  oxl_text work = {0};
  oxl_status status = create_both(model, *options, arm, &intel, err);
  if (status == OXL_OK) status = oxl_folder_create_temporary(&work, err);
  packer p = {{arm, &intel}, work.data, .err = err};
  if (status == OXL_OK) status = pack(&p, folder);
  for (size_t i = 0; i < p.mapped.count; i++) oxl_file_unmap(&p.mapped.items[i]);
  if (work.data) oxl_folder_remove(work.data);
  oxl_free(p.mapped.items);
  oxl_bundle_free(&p.package);
  oxl_bundle_free(&intel);
  oxl_text_free(&work);
  return status;
}
