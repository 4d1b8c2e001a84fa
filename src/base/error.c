#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/cstring.h"
#include "base/memory.h"

enum { KEPT_START = 900, KEPT_END = 600 };

/* A very long name must not crowd out the cause that follows it. */
static void keep_both_ends(oxl_error *err, const char *whole, int size) {
  int start = KEPT_START, end = size - KEPT_END;
  while (start && (whole[start] & 0xc0) == 0x80) start--; /* Between characters of UTF-8. */
  while ((whole[end] & 0xc0) == 0x80) end++;
  snprintf(err->message, sizeof err->message, "%.*s...%s", start, whole, whole + end);
}

void oxl_error_set(oxl_error *err, const char *format, ...) {
  va_list args;
  va_start(args, format);
  int size = vsnprintf(err->message, sizeof err->message, format, args);
  va_end(args);
  char *whole = size >= (int)sizeof err->message ? oxl_alloc((size_t)size + 1, 1) : NULL;
  if (!whole) return;
  va_start(args, format);
  vsnprintf(whole, (size_t)size + 1, format, args);
  va_end(args);
  keep_both_ends(err, whole, size);
  oxl_free(whole);
}

void oxl_error_prefix(oxl_error *err, const char *format, ...) {
  char place[512];
  OXL_FORMAT_INTO(place, format);
  /* When nesting is deep, the cause matters more than one more place. */
  size_t added = strlen(place) + 2, kept = strlen(err->message) + 1;
  if (added + kept > sizeof err->message) return;
  memmove(err->message + added, err->message, kept);
  memcpy(err->message, place, added - 2);
  err->message[added - 2] = ':';
  err->message[added - 1] = ' ';
}
