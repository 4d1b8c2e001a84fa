#include "formats/sniff.h"
#include "tools/import/importers.h"

static bool recognizes(const oxl_import_source *source) { return oxl_is_tflite(source->bytes); }

static void import(oxl_builder *b, const oxl_import_source *source,
                   const oxl_load_options *options) {
  (void)source, (void)options;
  oxl_build_fail(b, OXL_UNSUPPORTED, "a TensorFlow Lite model cannot be imported yet");
}

const oxl_importer oxl_tflite_importer = {"TFLite", recognizes, import};
