#include "formats/accents.h"

#include "base/utf8.h"

/* Each letter that can take the mark is followed by what the two make. */
static const struct {
  int32_t mark;
  const uint16_t *pairs;
} marks[] = {
#include "formats/accents.inc"
};

/* A Korean syllable is a number made of its first sound, its vowel, and any last sound. */
enum { FIRST = 0x1100, VOWEL = 0x1161, LAST = 0x11a7, SYLLABLE = 0xac00 };
enum { FIRSTS = 19, VOWELS = 21, LASTS = 28, SYLLABLES = FIRSTS * VOWELS * LASTS };

static bool is_among(int32_t c, int32_t first, int32_t count) {
  return c >= first && c < first + count;
}

/* Or 0. */
static int32_t joined(int32_t letter, int32_t mark) {
  if (is_among(letter, FIRST, FIRSTS) && is_among(mark, VOWEL, VOWELS))
    return SYLLABLE + ((letter - FIRST) * VOWELS + mark - VOWEL) * LASTS;
  if (is_among(letter, SYLLABLE, SYLLABLES) && is_among(mark, LAST + 1, LASTS - 1))
    return (letter - SYLLABLE) % LASTS ? 0 : letter + mark - LAST;
  for (size_t i = 0; i < OXL_COUNT(marks) && marks[i].mark <= mark; i++)
    for (const uint16_t *pair = marks[i].pairs; marks[i].mark == mark && *pair; pair += 2)
      if (pair[0] == letter) return pair[1];
  return 0;
}

/* Takes the last mark off, and gives it; or 0. */
static int32_t take_mark(int32_t *letter) {
  if (is_among(*letter, SYLLABLE, SYLLABLES)) {
    int32_t number = *letter - SYLLABLE, last = number % LASTS;
    *letter = last ? *letter - last : FIRST + number / (VOWELS * LASTS);
    return last ? LAST + last : VOWEL + number / LASTS % VOWELS;
  }
  for (size_t i = 0; *letter > 0x7f && i < OXL_COUNT(marks); i++)
    for (const uint16_t *pair = marks[i].pairs; *pair; pair += 2)
      if (pair[1] == *letter) return *letter = pair[0], marks[i].mark;
  return 0;
}

static int32_t take_character(const char **text) {
  if (!(**text & 0x80)) return *(*text)++;
  oxl_bytes rest = {(const uint8_t *)*text, strnlen(*text, 4)};
  int32_t c = oxl_utf8_next(&rest);
  *text = (const char *)rest.data;
  return c;
}

int32_t oxl_take_letter(const char **text) {
  int32_t letter = take_character(text), whole;
  for (const char *at = *text; *at & 0x80 && (whole = joined(letter, take_character(&at)));) {
    letter = whole;
    *text = at;
  }
  return letter;
}

static void append_letter(oxl_text *out, int32_t letter, bool parts) {
  int32_t mark = parts ? take_mark(&letter) : 0;
  if (mark) append_letter(out, letter, true);
  if (letter < 0)
    oxl_text_append(out, &(char){(char)-letter}, 1);
  else
    oxl_utf8_append(out, (uint32_t)(mark ? mark : letter));
}

static char *respell(oxl_arena *arena, const char *text, bool parts) {
  oxl_text out = {0};
  while (*text) append_letter(&out, oxl_take_letter(&text), parts);
  char *copy = out.failed ? NULL : oxl_arena_text(arena, oxl_text_string(&out));
  oxl_text_free(&out);
  return copy;
}

char *oxl_join_accents(oxl_arena *arena, const char *text) { return respell(arena, text, false); }
char *oxl_part_accents(oxl_arena *arena, const char *text) { return respell(arena, text, true); }
