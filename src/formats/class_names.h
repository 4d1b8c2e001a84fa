/* The names of a classifier's classes, from a labels file or from a model's metadata. */
#ifndef OXL_FORMATS_CLASS_NAMES_H
#define OXL_FORMATS_CLASS_NAMES_H

#include "formats/json.h"
#include "formats/reading.h"

/* Takes a name on each line, with or without its number, one line of names between commas, or a
 * list or a dictionary by class number, in JSON or as Python prints it. Gives an array of strings,
 * for the caller to release. */
oxl_status oxl_parse_class_names(oxl_bytes contents, json_t **names, oxl_error *err);
/* The same, with the reading's --encoding. */
oxl_status oxl_read_class_names(oxl_bytes contents, const oxl_reading *reading, json_t **names,
                                oxl_error *err);
/* From the first entry with a usual key, such as "labels" or "names", that can be read; or NULL. */
json_t *oxl_class_names_of(const oxl_model *model);

#endif
