/* Joining, splitting and cleaning strings. */
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <wctype.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/utf8.h"
#include "ops/kit.h"
#include "ops/pieces.h"
#include "ops/strings.h"

static oxl_bytes bytes_of(const oxl_text *text) {
  return (oxl_bytes){(const uint8_t *)oxl_text_string(text), text->size};
}

static oxl_status set_text(oxl_tensor *out, int64_t index, const oxl_text *text, oxl_error *err) {
  return text->failed ? oxl_no_memory(err) : oxl_tensor_set_string(out, index, bytes_of(text), err);
}

/* ---- StringConcat ---- */

static oxl_status join(void *scratch, oxl_bytes a, oxl_bytes b, oxl_tensor *out, int64_t index,
                       oxl_error *err) {
  oxl_text *text = scratch;
  text->size = 0;
  oxl_text_append(text, a.data, a.size);
  oxl_text_append(text, b.data, b.size);
  return set_text(out, index, text, err);
}

static oxl_status evaluate_concat(oxl_evaluation *e) {
  oxl_text scratch = {0};
  oxl_status status = oxl_map_string_pairs(e, OXL_STRING, join, &scratch);
  oxl_text_free(&scratch);
  return status;
}

/* ---- StringSplit ---- */

OXL_INFER(infer_split) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_set_shape(c, 1, &shape));
  oxl_append_dim(&shape, oxl_dim_unknown(c->symbols));
  return oxl_set_shape(c, 0, &shape);
}

typedef struct {
  oxl_bytes rest, delimiter;
  int64_t splits_left; /* Negative for any number. */
  bool ended;
} splitter;

static bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

static oxl_bytes take(oxl_bytes *rest, size_t size) {
  oxl_bytes taken = {rest->data, size};
  *rest = (oxl_bytes){rest->data + size, rest->size - size};
  return taken;
}

static bool next_word(splitter *s, oxl_bytes *part) {
  while (s->rest.size && is_space(*s->rest.data)) take(&s->rest, 1);
  while (s->rest.size && is_space(s->rest.data[s->rest.size - 1])) s->rest.size--;
  size_t size = s->splits_left-- ? 0 : s->rest.size;
  while (size < s->rest.size && !is_space(s->rest.data[size])) size++;
  *part = take(&s->rest, size);
  return size > 0;
}

static bool next_part(splitter *s, oxl_bytes *part) {
  if (!s->delimiter.size) return next_word(s, part);
  if (s->ended) return false;
  const uint8_t *found =
      s->splits_left-- ? memmem(s->rest.data, s->rest.size, s->delimiter.data, s->delimiter.size)
                       : NULL;
  s->ended = !found;
  *part = take(&s->rest, found ? (size_t)(found - s->rest.data) : s->rest.size);
  if (found) take(&s->rest, s->delimiter.size);
  return true;
}

static oxl_status evaluate_split(oxl_evaluation *e) {
  const oxl_tensor *x = &e->inputs[0].tensor;
  const oxl_attr *delimiter = oxl_attr_find(e->node, "delimiter", OXL_ATTR_STRING);
  splitter start = {.delimiter = delimiter ? delimiter->strings[0] : (oxl_bytes){0},
                    .splits_left = oxl_max(oxl_attr_int(e->node, "maxsplit", -1), -1)};
  OXL_TRY(oxl_create_output(e, 1, OXL_I64, &x->shape));
  int64_t *counts = e->outputs[1].tensor.data, most = 0;
  oxl_bytes part;
  for (int64_t i = 0; i < oxl_tensor_count(x); i++) {
    splitter s = {oxl_tensor_string(x, i), start.delimiter, start.splits_left};
    for (counts[i] = 0; next_part(&s, &part);) counts[i]++;
    most = oxl_max(most, counts[i]);
  }
  oxl_shape shape = oxl_shape_with(&x->shape, x->shape.rank, most);
  OXL_TRY(oxl_create_output(e, 0, OXL_STRING, &shape));
  for (int64_t i = 0; i < oxl_tensor_count(x); i++) {
    splitter s = {oxl_tensor_string(x, i), start.delimiter, start.splits_left};
    for (int64_t at = i * most; next_part(&s, &part); at++)
      OXL_TRY(oxl_tensor_set_string(&e->outputs[0].tensor, at, part, e->err));
  }
  return OXL_OK;
}

/* ---- StringNormalizer ---- */

typedef enum { KEEP_CASE, LOWER_CASE, UPPER_CASE } casing;

enum { DOTTED_CAPITAL_I = 0x130, DOTLESS_SMALL_I = 0x131 };

typedef struct {
  casing action, comparison;
  bool turkic;
  oxl_bytes *stop_words; /* Sorted, and in the case of the comparison. */
  size_t stop_word_count;
} normalizer;

/* One locale serves for all, so that results do not depend on which others are installed. */
static locale_t unicode;

static void open_unicode(void) {
  unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  if (!unicode) unicode = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", (locale_t)0);
}

static uint32_t in_case(const normalizer *n, casing wanted, wint_t letter) {
  if (wanted == LOWER_CASE)
    return n->turkic && letter == 'I' ? DOTLESS_SMALL_I : (uint32_t)towlower_l(letter, unicode);
  return n->turkic && letter == 'i' ? DOTTED_CAPITAL_I : (uint32_t)towupper_l(letter, unicode);
}

/* The result may lie in `scratch`. */
static oxl_status change_case(const normalizer *n, casing wanted, oxl_bytes *word,
                              oxl_text *scratch, oxl_error *err) {
  if (wanted == KEEP_CASE) return OXL_OK;
  scratch->size = 0;
  for (oxl_bytes rest = *word; rest.size;) {
    int32_t letter = oxl_utf8_next(&rest);
    if (letter < 0)
      return oxl_fail(err, OXL_BAD_INPUT, "a string is not valid UTF-8: it has the byte 0x%02x",
                      (unsigned)-letter);
    oxl_utf8_append(scratch, in_case(n, wanted, (wint_t)letter));
  }
  *word = bytes_of(scratch);
  return scratch->failed ? oxl_no_memory(err) : OXL_OK;
}

static int by_bytes(const void *first, const void *second) {
  const oxl_bytes *a = first, *b = second;
  return a->size == b->size ? memcmp(a->data, b->data, a->size) : a->size < b->size ? -1 : 1;
}

static oxl_status list_stop_words(normalizer *n, const oxl_attr *words, oxl_arena *arena,
                                  oxl_text *scratch, oxl_error *err) {
  n->stop_words = OXL_NEW(arena, oxl_bytes, words->count);
  if (!n->stop_words) return oxl_no_memory(err);
  for (size_t i = 0; i < words->count; i++) {
    oxl_bytes word = words->strings[i];
    OXL_TRY(change_case(n, n->comparison, &word, scratch, err));
    n->stop_words[i] = (oxl_bytes){oxl_arena_copy(arena, word.data, word.size), word.size};
    if (!n->stop_words[i].data) return oxl_no_memory(err);
  }
  n->stop_word_count = words->count;
  qsort(n->stop_words, words->count, sizeof(oxl_bytes), by_bytes);
  return OXL_OK;
}

static oxl_status prepare_normalizer(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                     oxl_error *err) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_unicode);
  if (!unicode)
    return oxl_fail(err, OXL_UNSUPPORTED, "it needs the locale C.UTF-8, which is not installed");
  normalizer *n = OXL_NEW(arena, normalizer, 1);
  if (!n) return oxl_no_memory(err);
  const char *action = oxl_attr_string(node, "case_change_action", "");
  const char *locale = oxl_attr_string(node, "locale", "");
  n->action = !strcmp(action, "LOWER")   ? LOWER_CASE
              : !strcmp(action, "UPPER") ? UPPER_CASE
                                         : KEEP_CASE;
  n->comparison = oxl_attr_int(node, "is_case_sensitive", 0) ? KEEP_CASE : LOWER_CASE;
  n->turkic =
      strcspn(locale, "_-.") == 2 && (!strncmp(locale, "tr", 2) || !strncmp(locale, "az", 2));
  *prepared = n;
  const oxl_attr *words = oxl_attr_find(node, "stopwords", OXL_ATTR_STRINGS);
  oxl_text scratch = {0};
  oxl_status status = words ? list_stop_words(n, words, arena, &scratch, err) : OXL_OK;
  oxl_text_free(&scratch);
  return status;
}

OXL_INFER(infer_normalizer) {
  int action;
  OXL_TRY(oxl_get_choice(c, "case_change_action", "NONE|LOWER|UPPER", &action));
  OXL_TRY(oxl_expect_rank(c, 0, 1, 2));
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_dim *size = &shape.dims[shape.rank - 1];
  if (shape.rank == 2) shape.dims[0] = 1;
  OXL_TRY(oxl_expect_shape(c, 0, shape));
  const oxl_attr *words = oxl_attr_find(c->node, "stopwords", OXL_ATTR_STRINGS);
  *size = words && words->count ? oxl_dim_unknown(c->symbols) : oxl_dim_max(c->symbols, *size, 1);
  return oxl_set_shape(c, 0, &shape);
}

static oxl_status normalize(oxl_evaluation *e, oxl_text *scratch) {
  const normalizer *n = e->prepared;
  const oxl_tensor *x = &e->inputs[0].tensor;
  oxl_tensor *y = &e->outputs[0].tensor;
  oxl_shape shape = x->shape;
  int64_t count = oxl_tensor_count(x), kept = 0;
  shape.dims[shape.rank - 1] = oxl_max(count, 1); /* With none kept, it is one empty string. */
  OXL_TRY(oxl_create_output(e, 0, OXL_STRING, &shape));
  for (int64_t i = 0; i < count; i++) {
    oxl_bytes word = oxl_tensor_string(x, i), key = word;
    if (n->stop_word_count) {
      OXL_TRY(change_case(n, n->comparison, &key, scratch, e->err));
      if (bsearch(&key, n->stop_words, n->stop_word_count, sizeof key, by_bytes)) continue;
    }
    if (n->stop_word_count && n->action == n->comparison)
      word = key;
    else
      OXL_TRY(change_case(n, n->action, &word, scratch, e->err));
    OXL_TRY(oxl_tensor_set_string(y, kept++, word, e->err));
  }
  y->shape.dims[shape.rank - 1] = oxl_max(kept, 1);
  return OXL_OK;
}

static oxl_status evaluate_normalizer(oxl_evaluation *e) {
  oxl_text scratch = {0};
  oxl_status status = normalize(e, &scratch);
  oxl_text_free(&scratch);
  return status;
}

static const oxl_op ops[] = {
    {"StringConcat", .infer = oxl_infer_broadcast, .evaluate = evaluate_concat,
     OXL_ABOUT(TEXT, "Joins two texts, place by place.")},
    {"StringSplit", .infer = infer_split, .evaluate = evaluate_split,
     OXL_ABOUT(TEXT, "Cuts each text into pieces at a separator.")},
    {"StringNormalizer", .infer = infer_normalizer, .evaluate = evaluate_normalizer,
     .prepare = prepare_normalizer,
     OXL_ABOUT(TEXT, "Drops unwanted words, and can change the letter case.")},
};
OXL_FAMILY(text, ops);
