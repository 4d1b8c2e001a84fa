/* Opening a model of any format, which is told by content. Other formats become ONNX on the way in.
 * Errors name the file. */
#ifndef OXL_TOOLS_LOAD_H
#define OXL_TOOLS_LOAD_H

#include "tools/inputs.h"

/* What the user says of an input of a model that is imported. */
typedef struct {
  const char *name; /* "" for the only one. */
  oxl_shape shape;  /* The rank may be OXL_UNKNOWN_RANK. */
  oxl_dtype dtype;  /* Or none. */
  bool is_optional; /* It need not be meant for this model. */
} oxl_input_hint;

/* {0} gives the defaults. An ONNX model takes no notice of them. */
typedef struct {
  const oxl_input_hint *inputs;
  size_t input_count;
  bool nchw;               /* Inputs with four axes have their channels first. */
  bool state;              /* What a model keeps between runs becomes inputs and outputs. */
  bool float_products;     /* Weights of 8 bits meet float inputs as floats. */
  const char *signature;   /* Which of a TFLite model's; the first if NULL. */
  const char *init_net;    /* The weights of a Caffe2 net that is given as a file. */
  bool reference_rounding; /* Convolutions of bytes round as TFLite's reference kernels do. */
  /* Optional. Told of each input that lacks a shape, before loading fails. `likely` may be "". */
  void (*ask)(void *context, const char *input, const char *likely);
  void *ask_context;
} oxl_load_options;

/* `options` may be NULL. */
oxl_status oxl_load_model(const char *path, const oxl_load_options *options, oxl_model **model,
                          oxl_error *err);
/* From bytes that outlive the model. Side files are looked for in `folder`, if that is given. */
oxl_status oxl_parse_model(oxl_bytes bytes, const char *folder, const oxl_load_options *options,
                           oxl_model **model, oxl_error *err);

/* The format that the path would be imported from, such as "TFLite"; NULL for ONNX or a fault. */
const char *oxl_foreign_format(const char *path);
/* Whether it was opened from a file of another format, which saving refuses to replace. */
static inline bool oxl_model_is_imported(const oxl_model *model) {
  return model->file.path && !model->source.data;
}

/* "NAME=SHAPE" or "NAME=TYPE", where "NAME=" may be left out. */
oxl_status oxl_parse_hint(const char *text, bool is_type, oxl_arena *arena, oxl_input_hint *hint,
                          oxl_error *err);
/* For importers: all that the hints say of the input called `name`, one of `count`. */
oxl_input_hint oxl_hint_for(const oxl_load_options *options, const char *name, size_t count);

#endif
