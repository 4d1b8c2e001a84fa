#include "onnxlab/data.h"

const char *oxl_version(void) { return OXL_VERSION; }
