#include "tools/load.h"

#include "base/folder.h"
#include "base/path.h"
#include "base/plain_numbers.h"
#include "formats/onnx.h"
#include "formats/onnx/supplied.h"
#include "formats/sniff.h"
#include "formats/wire.h"
#include "tools/import/importers.h"

#ifndef OXL_REDUCED
static const oxl_importer *const importers[] = {&oxl_tflite_importer, &oxl_caffe2_importer};
static const oxl_load_options defaults;

/* In a browser, asking an importer means fetching it. */
static bool starts_as_onnx(oxl_bytes bytes) {
  return bytes.size && *bytes.data == OXL_TAG(1, VARINT) /* ir_version */ && !oxl_is_tflite(bytes);
}

static const oxl_importer *importer_of(const oxl_import_source *source) {
  if (starts_as_onnx(source->bytes)) return NULL;
  for (size_t i = 0; i < OXL_COUNT(importers); i++)
    if (importers[i]->recognizes(source)) return importers[i];
  return NULL;
}

/* A file that cannot be opened is left to the ONNX reader, which says why. */
static oxl_status find_importer(const char *path, const oxl_importer **importer, oxl_error *err) {
  oxl_import_source source = {path, .is_folder = oxl_is_folder(path)};
  oxl_status status = source.is_folder ? OXL_OK : oxl_file_map(path, &source.bytes, err);
  *importer = status == OXL_OK ? importer_of(&source) : NULL;
  oxl_file_unmap(&source.bytes);
  return status == OXL_NO_MEMORY ? status : OXL_OK;
}

const char *oxl_foreign_format(const char *path) {
  const oxl_importer *importer;
  find_importer(path, &importer, &(oxl_error){0});
  return importer ? importer->format : NULL;
}

static oxl_status import(const oxl_importer *importer, oxl_import_source source,
                         const oxl_load_options *options, oxl_model **model, oxl_error *err) {
  oxl_builder b;
  oxl_build_begin(&b, importer->format, err);
  b.copies_files = options && options->copies_files;
  if (source.path && oxl_build_ok(&b)) {
    source.folder =
        source.is_folder ? source.path : oxl_path_folder(&b.patch.model->arena, source.path);
    oxl_patch_has_memory(&b.patch, source.folder);
    if (!source.is_folder) source.bytes = oxl_build_map(&b, source.path);
  }
  void *locale = oxl_plain_numbers_begin();
  if (oxl_build_ok(&b)) importer->import(&b, &source, options ? options : &defaults);
  oxl_plain_numbers_end(locale);
  return oxl_build_end(&b, model);
}

#endif

static oxl_status open_any(const char *path, oxl_bytes bytes, const char *folder,
                           const oxl_load_options *options, oxl_model **model, oxl_error *err) {
#ifndef OXL_REDUCED
  oxl_import_source source = {path, .folder = folder, .bytes = bytes};
  source.is_folder = path && oxl_is_folder(path);
  const oxl_importer *importer = path ? NULL : importer_of(&source);
  if (path) OXL_TRY(find_importer(path, &importer, err));
  if (importer) {
    oxl_status status = import(importer, source, options, model, err);
    return status == OXL_OK || !path ? status : oxl_context(err, status, "'%s'", path);
  }
#endif
  return oxl_onnx_open(path, bytes, folder, options, model, err);
}

static oxl_status load(const char *path, oxl_bytes bytes, const char *folder,
                       const oxl_load_options *options, oxl_model **model, oxl_error *err) {
  *model = NULL;
  OXL_TRY(open_any(path, bytes, folder, options, model, err));
  oxl_status status =
      options && options->weight_count ? oxl_supply_weights(*model, options, err) : OXL_OK;
  if (status == OXL_OK) return OXL_OK;
  oxl_model_free(*model);
  *model = NULL;
  return path ? oxl_context(err, status, "'%s'", path) : status;
}

oxl_status oxl_load_model(const char *path, const oxl_load_options *options, oxl_model **model,
                          oxl_error *err) {
  return load(path, (oxl_bytes){0}, NULL, options, model, err);
}

oxl_status oxl_parse_model(oxl_bytes bytes, const char *folder, const oxl_load_options *options,
                           oxl_model **model, oxl_error *err) {
  return load(NULL, bytes, folder, options, model, err);
}
