/* Errors. The caller owns the oxl_error, so failing never allocates. The innermost function says
 * what is wrong, and its callers add where. */
#ifndef OXL_BASE_ERROR_H
#define OXL_BASE_ERROR_H

#include "onnxlab/data.h"

#define OXL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define OXL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define OXL_TRY(call)                          \
  do {                                         \
    oxl_status oxl_tried = (call);             \
    if (oxl_tried != OXL_OK) return oxl_tried; \
  } while (0)

void oxl_error_set(oxl_error *err, const char *format, ...) OXL_PRINTF(2);
void oxl_error_prefix(oxl_error *err, const char *format, ...) OXL_PRINTF(2);

/* Each gives its `status` back. They are macros so that static analysis can see that. */
#define oxl_fail(err, status, ...) (oxl_error_set(err, __VA_ARGS__), (status))
#define oxl_context(err, status, ...) (oxl_error_prefix(err, __VA_ARGS__), (status))
#define oxl_no_memory(err) oxl_fail(err, OXL_NO_MEMORY, "out of memory")

#endif
