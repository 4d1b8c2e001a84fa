#ifndef OXL_BASE_MILLISECONDS_H
#define OXL_BASE_MILLISECONDS_H

#include "base/cstring.h"

/* "0.0123 ms", "45.6 ms" or "1690 ms": never with an exponent for a long time. */
static inline oxl_label oxl_milliseconds_label(double ms) {
  return ms < 999.5 ? oxl_format_label("%.3g ms", ms) : oxl_format_label("%.0f ms", ms);
}

#endif
