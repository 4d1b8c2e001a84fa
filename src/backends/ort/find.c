/* Where ONNX Runtime's shared library may be. The current folder is never searched, since that may
 * hold anybody's files. */
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/foreign/child.h"
#include "backends/foreign/remote.h"
#include "backends/ort/ort.h"
#include "base/folder.h"
#include "base/path.h"

#ifdef __APPLE__
#define LIBRARY "libonnxruntime.*dylib"
#define LOADER_PATH "DYLD_LIBRARY_PATH"
#else
#define LIBRARY "libonnxruntime.so*"
#define LOADER_PATH "LD_LIBRARY_PATH"
#endif

typedef struct {
  oxl_arena *arena;
  oxl_path_list *found;
  bool failed;
} search;

static void add(search *s, const char *path) {
  const char *real = oxl_path_real(s->arena, path);
  for (size_t i = 0; real && i < s->found->count; i++)
    if (strcmp(s->found->items[i], real) == 0) return;
  if (real && !OXL_PUSH(s->found, real)) s->failed = true;
}

/* `folder` stands for itself, and `below` is a pattern. Later names are taken for newer versions.
 */
static void look(search *s, const char *folder, const char *below) {
  oxl_text pattern = {0};
  for (; *folder; folder++)
    oxl_text_printf(&pattern, "%s%c", strchr("*?[{\\", *folder) ? "\\" : "", *folder);
  oxl_text_printf(&pattern, "%s/" LIBRARY, below);
  glob_t paths = {0};
  s->failed |= pattern.failed;
  if (!pattern.failed && !glob(pattern.data, GLOB_BRACE, NULL, &paths))
    for (size_t i = paths.gl_pathc; i-- > 0;) add(s, paths.gl_pathv[i]);
  globfree(&paths);
  oxl_text_free(&pattern);
}

#define IN_PACKAGES "/onnxruntime/capi"
#define IN_PREFIX "/{lib,lib64}{/python3*/{site,dist}-packages" IN_PACKAGES ",,/*-linux-gnu}"

/* Each absolute folder of a variable such as PATH. */
static void look_along(search *s, const char *variable, const char *below) {
  for (const char *at = getenv(variable); at && *at;) {
    const char *folder = oxl_next_search_folder(s->arena, &at);
    if (folder) look(s, folder, below);
  }
}

static void look_everywhere(search *s) {
  look_along(s, LOADER_PATH, "");
  look_along(s, "PYTHONPATH", IN_PACKAGES);
  look_along(s, "VIRTUAL_ENV", IN_PREFIX);
  look_along(s, "CONDA_PREFIX", IN_PREFIX);
  look_along(s, "PATH", "/.." IN_PREFIX);
  const char *beside = oxl_path_folder(s->arena, oxl_program_path());
  if (beside && *beside == '/') /* Installed, in the checkout, or in a wheel. */
    look(s, beside, "{,/.." IN_PREFIX ",/../.venv" IN_PREFIX ",/../.." IN_PACKAGES "}");
  look_along(s, "HOME", "/{.local,.pyenv/versions/*}" IN_PREFIX);
  look_along(s, "HOME", "/Library/Python/*/lib/python/site-packages" IN_PACKAGES);
  look(s, "",
       "/{usr/local,usr,opt/homebrew,home/linuxbrew/.linuxbrew,opt/onnxruntime*,"
       "Library/Frameworks/Python.framework/Versions/*}" IN_PREFIX);
}

oxl_status oxl_ort_find_libraries(const char *place, oxl_arena *arena, oxl_path_list *found,
                                  oxl_error *err) {
  search s = {arena, found};
  if (!place)
    look_everywhere(&s);
  else if (oxl_is_folder(place))
    look(&s, place, "{,/capi," IN_PACKAGES "," IN_PREFIX "}");
  else
    add(&s, place);
  return s.failed ? oxl_no_memory(err) : OXL_OK;
}
