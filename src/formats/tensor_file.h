/* Files of values, of every kind that we read or write. Errors name the file. */
#ifndef OXL_FORMATS_TENSOR_FILE_H
#define OXL_FORMATS_TENSOR_FILE_H

#include "formats/json_values.h"
#include "formats/reading.h"

/* Whether the name ends as one of these files' names do, in any letter case. */
bool oxl_is_tensor_file_name(const char *name);

/* Both add the file's values to `set`, with "" for a name that the file does not give. The first
 * bytes tell the kind, or else the ending of the name. Most kinds depend on what `reading` wants:
 * a .pb file does not say whether it holds a tensor or a sequence, nor raw bytes their shape. */
oxl_status oxl_tensor_file_load(const char *path, const oxl_reading *reading, oxl_data_set *set,
                                oxl_error *err);
oxl_status oxl_tensor_file_parse(oxl_bytes bytes, const char *file_name, const oxl_reading *reading,
                                 oxl_data_set *set, oxl_error *err);

/* Fails unless a file of that name can hold `count` values. */
oxl_status oxl_tensor_file_check_room(const char *path, size_t count, oxl_error *err);
/* Writes the kind that the ending of the name asks for, whole or not at all. */
oxl_status oxl_tensor_file_save(const char *path, oxl_json_style style,
                                const oxl_named_datum *values, size_t count, oxl_error *err);
/* As STEM_0.pb, STEM_1.pb and so on, in a folder that exists. */
oxl_status oxl_tensor_files_save(const char *folder, const char *stem,
                                 const oxl_named_datum *values, size_t count, oxl_error *err);

#endif
