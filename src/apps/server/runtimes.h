/* The toolkit's WebAssembly modules, which lie near the program and not in it. */
#ifndef OXL_APPS_SERVER_RUNTIMES_H
#define OXL_APPS_SERVER_RUNTIMES_H

#include <stdint.h>

/* Opens "runtimes/NAME", a file of onnxruntime-web, or "onnxlab...", one of our own module.
 * Gives -1 for any other name, and for a file that is not there. */
int runtime_open(const char *name, uint64_t *size);

#endif
