/* The C API of onnxlab, which also serves C++.
 *
 * The library never prints or exits. A function that can fail gives an oxl_status, and has then
 * made nothing that needs to be freed. Within one version of the shared library's name, no
 * function, number or layout changes. */
#ifndef ONNXLAB_ONNXLAB_H
#define ONNXLAB_ONNXLAB_H

#include "data.h"
#include "edit.h"
#include "hooks.h"
#include "host.h"
#include "model.h"
#include "operator.h"
#include "run.h"

#endif
