#include "apps/server/runtimes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/foreign/child.h"
#include "base/text.h"

static const char *name_after(const char *name, const char *start) {
  return oxl_starts_with(name, start) ? name + strlen(start) : NULL;
}

int runtime_open(const char *name, uint64_t *size) {
  /* As it is built, and as it is installed. */
  static const char *const places[] = {"", "../share/onnxlab/"};
  const char *program = oxl_program_path(), *slash = strrchr(program, '/');
  const char *theirs = name_after(name, "runtimes/"), *ours = name_after(name, "onnxlab");
  const char *rest = theirs ? theirs : ours;
  if (!slash || !rest || strchr(rest, '/')) return -1;
  int file = -1;
  for (size_t i = 0; file < 0 && i < OXL_COUNT(places); i++) {
    oxl_text path = {0};
    oxl_text_printf(&path, "%.*s/%s%s%s", (int)(slash - program), program, places[i],
                    ours ? "site/" : "", name);
    if (!path.failed) file = open(path.data, O_RDONLY | O_CLOEXEC);
    oxl_text_free(&path);
  }
  struct stat info;
  if (file < 0) return -1;
  if (fstat(file, &info) || !S_ISREG(info.st_mode)) {
    close(file);
    return -1;
  }
  *size = (uint64_t)info.st_size;
  return file;
}
