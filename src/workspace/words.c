#include "workspace/words.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *at, *end;
  char *out; /* A word is never longer than its spelling. */
} splitter;

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

static oxl_status read_escape(splitter *s, oxl_error *err) {
  static const char letters[] = "\\\"nrt", meanings[] = "\\\"\n\r\t";
  const char *letter = s->at < s->end ? strchr(letters, *s->at) : NULL;
  if (letter) {
    *s->out++ = meanings[letter - letters];
    s->at++;
    return OXL_OK;
  }
  if (s->end - s->at < 3 || s->at[0] != 'x' || !isxdigit((unsigned char)s->at[1]) ||
      !isxdigit((unsigned char)s->at[2]))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "in double quotes a backslash must start \\\\, \\\", \\n, \\r, \\t or \\xHH");
  long byte = strtol((char[]){s->at[1], s->at[2], '\0'}, NULL, 16);
  if (!byte) return oxl_fail(err, OXL_BAD_USAGE, "a word cannot hold a zero byte");
  *s->out++ = (char)byte;
  s->at += 3;
  return OXL_OK;
}

static oxl_status read_quoted(splitter *s, char quote, oxl_error *err) {
  while (s->at < s->end) {
    char c = *s->at++;
    if (c == quote) return OXL_OK;
    if (c == '\\' && quote == '"')
      OXL_TRY(read_escape(s, err));
    else
      *s->out++ = c;
  }
  return oxl_fail(err, OXL_BAD_USAGE, "a closing %c is missing", quote);
}

static oxl_status read_word(splitter *s, oxl_word *word, oxl_error *err) {
  *word = (oxl_word){s->out, .typed = s->at};
  while (s->at < s->end && !is_blank(*s->at)) {
    char c = *s->at++;
    if (c == '"' || c == '\'') {
      word->quoted = true;
      OXL_TRY(read_quoted(s, c, err));
    } else {
      *s->out++ = c;
      word->plain += !word->quoted;
    }
  }
  *s->out++ = '\0';
  word->typed_size = (size_t)(s->at - word->typed);
  return OXL_OK;
}

oxl_status oxl_split_words(oxl_bytes line, oxl_arena *arena, oxl_words *words, oxl_error *err) {
  *words = (oxl_words){0};
  if (!line.size) return OXL_OK;
  if (memchr(line.data, 0, line.size))
    return oxl_fail(err, OXL_BAD_USAGE, "a command cannot hold a zero byte");
  size_t room = line.size < OXL_MAX_WORDS ? line.size : OXL_MAX_WORDS;
  splitter s = {(const char *)line.data, (const char *)line.data + line.size,
                OXL_NEW(arena, char, line.size + 1)};
  words->items = OXL_NEW(arena, oxl_word, room);
  if (!s.out || !words->items) return oxl_no_memory(err);
  for (;;) {
    while (s.at < s.end && is_blank(*s.at)) s.at++;
    if (s.at == s.end) return OXL_OK;
    if (words->count == room)
      return oxl_fail(err, OXL_OVER_LIMIT, "a command cannot have over %d words", OXL_MAX_WORDS);
    OXL_TRY(read_word(&s, &words->items[words->count++], err));
  }
}

static int open_brackets(const oxl_word *word) {
  int open = 0;
  for (size_t i = 0; i < word->plain; i++) open += (word->text[i] == '[') - (word->text[i] == ']');
  return word->quoted ? 0 : open;
}

/* Words lie one after another, so a space in place of a NUL joins two. */
void oxl_join_brackets(oxl_words *words) {
  size_t count = 0;
  for (size_t i = 0, last; i < words->count; i = last + 1) {
    int open = open_brackets(&words->items[last = i]);
    while (open > 0 && last + 1 < words->count) open += open_brackets(&words->items[++last]);
    if (open > 0) last = i;
    oxl_word joined = words->items[i];
    for (size_t k = i + 1; k <= last; k++) ((char *)words->items[k].text)[-1] = ' ';
    if (last > i) joined.plain = strlen(joined.text);
    words->items[count++] = joined;
  }
  words->count = count;
}

void oxl_quote_word(oxl_text *line, const char *word, size_t size) {
  oxl_text_printf(line, "\"");
  for (size_t i = 0; i < size; i++)
    oxl_text_printf(line, "%s%c", word[i] == '"' || word[i] == '\\' || word[i] == '\n' ? "\\" : "",
                    word[i] == '\n' ? 'n' : word[i]);
  oxl_text_printf(line, "\"");
}

oxl_status oxl_word_integer(const oxl_word *word, const char *what, int64_t low, int64_t high,
                            int64_t *number, oxl_error *err) {
  char *end;
  errno = 0;
  *number = strtoll(word->text, &end, 10);
  if (end != word->text && !*end && !errno && *number >= low && *number <= high) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE,
                  "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%.80s'", what,
                  low, high, word->text);
}
