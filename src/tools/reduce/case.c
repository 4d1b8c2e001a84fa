/* Folders in the layout of ONNX's backend tests. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/output_folder.h"
#include "formats/onnx.h"
#include "formats/tensor_file.h"
#include "tools/reduce/reducer.h"

#define DATA_SET "test_data_set_0"

static const char *join(oxl_text *path, const char *folder, const char *name) {
  path->size = 0;
  oxl_text_printf(path, "%s/%s", folder, name);
  return path->failed ? "" : path->data;
}

/* What an earlier case has left after the values would be read as part of this one. */
static void remove_values_from(size_t k, const char *folder, const char *stem) {
  oxl_text path = {0};
  do {
    path.size = 0;
    oxl_text_printf(&path, "%s/" DATA_SET "/%s_%zu.pb", folder, stem, k++);
  } while (!path.failed && unlink(path.data) == 0);
  oxl_text_free(&path);
}

static oxl_status write_files(const char *folder, const oxl_model *model,
                              const oxl_model *reference, const oxl_data_set *inputs,
                              const oxl_data_set *outputs, oxl_text *path, oxl_error *err) {
  const char *data = join(path, folder, DATA_SET);
  OXL_TRY(*data ? oxl_folder_create(data, err) : oxl_no_memory(err));
  OXL_TRY(oxl_tensor_files_save(data, "input", inputs->items, inputs->count, err));
  OXL_TRY(oxl_tensor_files_save(data, "output", outputs->items, outputs->count, err));
  OXL_TRY(oxl_save_model(model, join(path, folder, "model.onnx"), err));
  return reference ? oxl_save_model(reference, join(path, folder, "reference.onnx"), err) : OXL_OK;
}

oxl_status oxl_write_case(const char *folder, const oxl_model *model, const oxl_model *reference,
                          const oxl_data_set *inputs, const oxl_data_set *outputs, oxl_error *err) {
  oxl_output_folder files;
  OXL_TRY(oxl_output_folder_begin(&files, folder, err));
  oxl_text path = {0};
  oxl_status status = write_files(files.aside.data, model, reference, inputs, outputs, &path, err);
  oxl_text_free(&path);
  OXL_TRY(oxl_output_folder_end(&files, status, err));
  remove_values_from(inputs->count, folder, "input");
  remove_values_from(outputs->count, folder, "output");
  return OXL_OK;
}

oxl_status oxl_reduction_save(const oxl_reduction *result, const char *folder, oxl_error *err) {
  return oxl_write_case(folder, result->part->model,
                        result->reference ? result->reference->model : NULL, &result->part->inputs,
                        result->expected, err);
}

oxl_status oxl_check_case_folder(const oxl_reduce_options *options, const char *folder,
                                 oxl_error *err) {
  static const char *const names[] = {"model.onnx", "reference.onnx"};
  if (access(folder, F_OK) == 0 && !oxl_is_folder(folder))
    return oxl_fail(err, OXL_BAD_USAGE, "'%s' is a file, and the case needs a folder", folder);
  oxl_text path = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; i < 2 * OXL_COUNT(names); i++) {
    const oxl_model *model = options->sides.models[i % 2];
    struct stat ours, there;
    if (model && model->file.path && !stat(model->file.path, &ours) &&
        !stat(join(&path, folder, names[i / 2]), &there) && ours.st_dev == there.st_dev &&
        ours.st_ino == there.st_ino)
      status = oxl_fail(err, OXL_BAD_USAGE, "the case would replace '%s'. Choose another folder",
                        path.data);
  }
  oxl_text_free(&path);
  return status;
}
