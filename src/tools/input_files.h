/* From files, folders and typed text to a model's inputs: the one way in, for the command line and
 * the workbench alike. Each function adds to `inputs`, under the inputs' names and fitted to them.
 * An input that is already there is left alone. */
#ifndef OXL_TOOLS_INPUT_FILES_H
#define OXL_TOOLS_INPUT_FILES_H

#include "formats/reading.h"
#include "tools/inputs.h"

/* All but `model` may be left zero. */
typedef struct {
  const oxl_model *model;
  oxl_read_options *options;
  const oxl_input_shape *shapes; /* These settle sizes that the model leaves open. */
  size_t shape_count;
  /* Told what a reader has worked out by itself, once for each file of which there is any. */
  void (*note)(void *context, const char *file_name, const char *note);
  void *context;
  bool skips_strangers; /* For oxl_load_inputs: a name that is no input's is passed over. */
} oxl_input_reader;

/* One input from a file. Of several arrays, it takes the one with the input's name. */
oxl_status oxl_load_input(const oxl_input_reader *reader, const oxl_value *input, const char *path,
                          oxl_data_set *inputs, oxl_error *err);
oxl_status oxl_parse_input(const oxl_input_reader *reader, const oxl_value *input,
                           const char *file_name, oxl_bytes contents, oxl_data_set *inputs,
                           oxl_error *err);
/* One input from values that a person has typed; see formats/typed_values.h. */
oxl_status oxl_type_input(const oxl_input_reader *reader, const oxl_value *input, const char *text,
                          oxl_data_set *inputs, oxl_error *err);

/* Any number of inputs, from a file, or from a folder of input_K.pb or NAME.npy. Values are matched
 * by name, and a name that is no input's is refused, except in a table. But input_K.pb without a
 * known name, and NumPy's arr_K, go by position, and a value without a name goes to the only input.
 * It is an error if none is found, but not if some are missing. */
oxl_status oxl_load_inputs(const oxl_input_reader *reader, const char *path, oxl_data_set *inputs,
                           oxl_error *err);

#endif
