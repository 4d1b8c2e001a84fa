/* The words of one line of the command language.
 *
 * Spaces and tabs separate words. Between single quotes every character stands for itself. Between
 * double quotes \\, \", \n, \r, \t and \xHH are escapes, so any name can be written. */
#ifndef OXL_WORKSPACE_WORDS_H
#define OXL_WORKSPACE_WORDS_H

#include "base/text.h"

enum { OXL_MAX_WORDS = 4096 };

typedef struct {
  const char *text;
  bool quoted;  /* Then it is a name, whatever it looks like: #3 is value 3, but "#3" is not. */
  size_t plain; /* How many characters come before the first quote. */
  const char *typed; /* Where it stands in the line, quotes and all. */
  size_t typed_size;
} oxl_word;

typedef struct {
  oxl_word *items;
  size_t count;
} oxl_words;

oxl_status oxl_split_words(oxl_bytes line, oxl_arena *arena, oxl_words *words, oxl_error *err);
/* Makes one word of `[1, 2]`. The words must be as they were split. */
void oxl_join_brackets(oxl_words *words);
/* Appends it in double quotes, so that it is read back as it is. */
void oxl_quote_word(oxl_text *line, const char *word, size_t size);
/* A whole number from `low` to `high`. `what` names it in the error. */
oxl_status oxl_word_integer(const oxl_word *word, const char *what, int64_t low, int64_t high,
                            int64_t *number, oxl_error *err);

#endif
