/* What an importer is. To add one, list it here and in tools/load.c. */
#ifndef OXL_TOOLS_IMPORT_IMPORTERS_H
#define OXL_TOOLS_IMPORT_IMPORTERS_H

#include "tools/import/builder.h"
#include "tools/load.h"

typedef struct {
  const char *path;   /* NULL for a model in memory. */
  const char *folder; /* Where the model's other files are, or NULL. */
  bool is_folder;
  oxl_bytes bytes; /* Of the file. Those that `import` is given outlive the model. */
} oxl_import_source;

typedef struct {
  const char *format;
  bool (*recognizes)(const oxl_import_source *source); /* Quickly, and never an ONNX file. */
  /* Fails through the builder. The caller adds the path to the message. */
  void (*import)(oxl_builder *b, const oxl_import_source *source, const oxl_load_options *options);
} oxl_importer;

extern const oxl_importer oxl_tflite_importer, oxl_caffe2_importer;

#endif
