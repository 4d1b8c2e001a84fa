#include "base/stamp.h"

#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

oxl_stamp oxl_stamp_of(const char *path) {
  struct stat info;
  if (stat(path, &info)) return (oxl_stamp){path, -1};
  return (oxl_stamp){
      path, info.st_size,
      (int64_t)((uint64_t)info.st_mtim.tv_sec * 1000000000 + (uint64_t)info.st_mtim.tv_nsec),
      (uint64_t)info.st_dev, info.st_ino};
}

bool oxl_has_changed(const oxl_stamp *stamp) {
  oxl_stamp now = oxl_stamp_of(stamp->path);
  return now.size != stamp->size || now.changed != stamp->changed ||
         (stamp->inode && now.inode != stamp->inode);
}

bool oxl_is_written_over(const oxl_stamp *stamp) {
  oxl_stamp now = oxl_stamp_of(stamp->path);
  return now.size >= 0 && now.inode == stamp->inode && now.device == stamp->device &&
         (now.size != stamp->size || now.changed != stamp->changed);
}
