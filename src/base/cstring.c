#include "base/cstring.h"

#include <strings.h>

bool oxl_is_among(const char *word, const char *list) {
  size_t size = strlen(word);
  for (const char *at = list; size && (at = strstr(at, word)); at += size)
    if ((at == list || at[-1] == ' ') && (!at[size] || at[size] == ' ')) return !strchr(word, ' ');
  return false;
}

int oxl_choice_index(const char *choices, const char *word) {
  size_t length = strlen(word);
  for (int index = 0; *choices; index++) {
    size_t size = strcspn(choices, "|");
    if (size == length && strncasecmp(word, choices, size) == 0) return index;
    choices += size + (choices[size] == '|');
  }
  return -1;
}

oxl_label oxl_format_label(const char *format, ...) {
  oxl_label label;
  OXL_FORMAT_INTO(label.text, format);
  return label;
}
