/* A growable run of text or bytes. It remembers a failed allocation, so check once at the end. */
#ifndef OXL_BASE_TEXT_H
#define OXL_BASE_TEXT_H

#include "base/cstring.h"
#include "base/memory.h"

typedef struct {
  char *data;
  size_t size, capacity;
  bool failed;
} oxl_text; /* Starts as {0}. */

void oxl_text_append(oxl_text *text, const void *data, size_t size);
void oxl_text_printf(oxl_text *text, const char *format, ...) OXL_PRINTF(2);
const char *oxl_text_string(const oxl_text *text); /* Never NULL. */
void oxl_text_free(oxl_text *text);

#endif
