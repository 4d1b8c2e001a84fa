/* What the command line and the workbench do with a bundle, beyond making and saving it. */
#ifndef OXL_TOOLS_BUNDLES_H
#define OXL_TOOLS_BUNDLES_H

#include "emit/bundle.h"
#include "formats/json.h"

/* "100" or "NAME=100". */
oxl_status oxl_parse_bound(const char *text, oxl_arena *arena, oxl_bound *bound, oxl_error *err);
/* "embedded" or "file". */
oxl_status oxl_parse_weights_place(const char *text, oxl_bundle_options *options, oxl_error *err);
/* The file's name without its ending; NULL when memory runs out. */
const char *oxl_name_from_path(const char *path, oxl_arena *arena);

/* Without the kernels' code; and for one thread, with the inputs and outputs. */
static inline size_t oxl_bundle_flash(const oxl_bundle *b) {
  return b->weight_bytes + b->plan_bytes + b->code_bytes;
}
static inline size_t oxl_bundle_ram(const oxl_bundle *b) {
  return b->workspace_bytes + b->input_bytes + b->output_bytes + b->stack_bytes;
}

/* These give NULL when memory runs out. `folder` may be NULL. */
json_t *oxl_bundle_json(const oxl_bundle *bundle, const char *folder);
json_t *oxl_bundle_targets_json(const oxl_bundle_target *host);

/* As a folder; or, if the path ends in .zip, as an archive with that folder in it. */
oxl_status oxl_bundle_write(const oxl_bundle *bundle, const char *path, oxl_error *err);
bool oxl_is_zip_name(const char *path);

/* Writes a Swift package with an XCFramework to `folder`, as oxl_bundle_save would. It runs make,
 * clang and libtool. `arm` gets the bundle that the arm64 slices hold, as oxl_bundle_create's. */
oxl_status oxl_write_xcframework(const oxl_model *model, const oxl_bundle_options *options,
                                 const char *folder, oxl_bundle *arm, oxl_error *err);

#endif
