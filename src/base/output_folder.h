/* Files that belong together, such as a run's outputs or a bundle. All are written aside, and only
 * then moved into their folder, so a failure while writing changes nothing. */
#ifndef OXL_BASE_OUTPUT_FOLDER_H
#define OXL_BASE_OUTPUT_FOLDER_H

#include "base/text.h"

typedef struct {
  const char *path;
  oxl_text aside;  /* Where to write, in the folder's stead. */
  oxl_text around; /* A private folder, which is locked for as long as its writer lives. */
  int lock;
} oxl_output_folder;

/* Makes the folders above `path`, which must last until the end. What a killed process had put
 * aside in the same place is removed. */
oxl_status oxl_output_folder_begin(oxl_output_folder *folder, const char *path, oxl_error *err);
/* Moves the files in if `status`, which is that of writing them, is OXL_OK; gives the outcome. A
 * new folder appears in one step. In one that exists, files of other names stay. */
oxl_status oxl_output_folder_end(oxl_output_folder *folder, oxl_status status, oxl_error *err);

#endif
