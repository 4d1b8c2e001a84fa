/* Folders in the layout of ONNX's backend tests. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "formats/onnx.h"
#include "formats/tensor_file.h"
#include "tools/reduce/reducer.h"

static const char *join(oxl_text *path, const char *folder, const char *name) {
  path->size = 0;
  oxl_text_printf(path, "%s/%s", folder, name);
  return path->failed ? "" : path->data;
}

/* What an earlier case has left after them would be read as part of this one. */
static oxl_status write_values(const char *folder, const char *stem, const oxl_data_set *values,
                               oxl_error *err) {
  oxl_text path = {0};
  oxl_status status = OXL_OK;
  for (size_t k = 0; status == OXL_OK; k++) {
    path.size = 0;
    oxl_text_printf(&path, "%s/%s_%zu.pb", folder, stem, k);
    if (path.failed)
      status = oxl_no_memory(err);
    else if (k < values->count)
      status = oxl_tensor_file_save(path.data, OXL_NESTED_LISTS, &values->items[k], 1, err);
    else if (unlink(path.data) != 0)
      break;
  }
  oxl_text_free(&path);
  return status;
}

oxl_status oxl_write_case(const char *folder, const oxl_model *model, const oxl_data_set *inputs,
                          const oxl_data_set *outputs, oxl_error *err) {
  oxl_text path = {0};
  const char *data = join(&path, folder, "test_data_set_0");
  oxl_status status = oxl_folder_create(data, err);
  if (status == OXL_OK) status = write_values(data, "input", inputs, err);
  if (status == OXL_OK) status = write_values(data, "output", outputs, err);
  if (status == OXL_OK) status = oxl_save_model(model, join(&path, folder, "model.onnx"), err);
  oxl_text_free(&path);
  return status;
}

oxl_status oxl_reduction_save(const oxl_reduction *result, const char *folder, oxl_error *err) {
  OXL_TRY(
      oxl_write_case(folder, result->part->model, &result->part->inputs, result->expected, err));
  if (!result->reference) return OXL_OK;
  oxl_text path = {0};
  oxl_status status =
      oxl_save_model(result->reference->model, join(&path, folder, "reference.onnx"), err);
  oxl_text_free(&path);
  return status;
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
