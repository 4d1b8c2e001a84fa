/* Small questions about C strings and spans of bytes, and short formatted text. */
#ifndef OXL_BASE_CSTRING_H
#define OXL_BASE_CSTRING_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static inline oxl_bytes oxl_bytes_of(const char *text) {
  return (oxl_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool oxl_same_bytes(oxl_bytes a, oxl_bytes b) {
  return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool oxl_bytes_are(oxl_bytes bytes, const char *text) {
  return oxl_same_bytes(bytes, oxl_bytes_of(text));
}

static inline bool oxl_starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static inline const char *oxl_or_empty(const char *text) { return text ? text : ""; }
static inline const char *oxl_plural(uint64_t count) { return count == 1 ? "" : "s"; }

/* Whether a list such as "Add Sub Mul" has the word. */
bool oxl_is_among(const char *word, const char *list);
/* The place of a word, in any letter case, in a list such as "yes|no"; or -1. */
int oxl_choice_index(const char *choices, const char *word);

/* Short text by value, for use within one call: printf("%s", oxl_shape_label(&s).text). */
typedef struct {
  char text[256];
} oxl_label;

oxl_label oxl_format_label(const char *format, ...) OXL_PRINTF(1);

/* In a function that ends with `format, ...`: prints as much as fits into an array of char. */
#define OXL_FORMAT_INTO(array, format)                 \
  do {                                                 \
    va_list oxl_args;                                  \
    va_start(oxl_args, format);                        \
    vsnprintf(array, sizeof(array), format, oxl_args); \
    va_end(oxl_args);                                  \
  } while (0)

#endif
