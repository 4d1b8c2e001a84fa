/* RegexFullMatch and Tokenizer, on PCRE2, whose syntax takes in that of RE2. */
#include "base/utf8.h"
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/pieces.h"

#ifdef OXL_HAS_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Unlike RE2, PCRE2 can take exponential time, so a match gets only so many steps. */
enum { LEAST_STEPS = 1000000, STEPS_PER_BYTE = 100, HEAP_LIMIT_KB = 1 << 20 };

static void *from_arena(size_t size, void *arena) { return oxl_arena_alloc(arena, 1, size); }
static void keep_in_arena(void *block, void *arena) { (void)block, (void)arena; }

static void *from_heap(size_t size, void *context) {
  (void)context;
  return oxl_realloc(NULL, 1, size);
}

static void to_heap(void *block, void *context) {
  (void)context;
  oxl_free(block);
}

static oxl_label message_of(int code) {
  oxl_label label = {""};
  pcre2_get_error_message(code, (PCRE2_UCHAR *)label.text, sizeof label.text);
  return label;
}

static oxl_status compile(oxl_bytes text, uint32_t options, oxl_arena *arena, const void **prepared,
                          oxl_error *err) {
  pcre2_general_context *memory = pcre2_general_context_create(from_arena, keep_in_arena, arena);
  pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
  if (!context) return oxl_no_memory(err);
  pcre2_set_newline(context, PCRE2_NEWLINE_LF);
  int code;
  size_t offset;
  const pcre2_code *pattern = pcre2_compile(
      text.data, text.size, options | PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX,
      &code, &offset, context);
  if (!pattern && code == PCRE2_ERROR_HEAP_FAILED) return oxl_no_memory(err);
  if (!pattern)
    return oxl_fail(err, OXL_BAD_MODEL, "the pattern is not valid at byte %zu: %s", offset,
                    message_of(code).text);
  uint32_t references = 0;
  pcre2_pattern_info(pattern, PCRE2_INFO_BACKREFMAX, &references);
  if (references)
    return oxl_fail(err, OXL_BAD_MODEL,
                    "the pattern has a backreference, which RE2 does not allow");
  *prepared = pattern;
  return OXL_OK;
}

/* ---- RegexFullMatch ---- */

static oxl_status prepare_pattern(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                  oxl_error *err) {
  const oxl_attr *attr = oxl_attr_find(node, "pattern", OXL_ATTR_STRING);
  if (!attr) return oxl_fail(err, OXL_BAD_MODEL, "attribute 'pattern' is missing");
  return compile(attr->strings[0], PCRE2_ANCHORED | PCRE2_ENDANCHORED, arena, prepared, err);
}

static oxl_status match_all(oxl_evaluation *e, pcre2_match_context *context,
                            pcre2_match_data *data) {
  const oxl_tensor *x = &e->inputs[0].tensor;
  OXL_TRY(oxl_create_output(e, 0, OXL_BOOL, &x->shape));
  for (int64_t i = 0, count = oxl_tensor_count(x); i < count; i++) {
    oxl_bytes text = oxl_tensor_string(x, i);
    uint32_t steps =
        (uint32_t)oxl_min(LEAST_STEPS + STEPS_PER_BYTE * (int64_t)text.size, UINT32_MAX);
    pcre2_set_match_limit(context, steps);
    int code = pcre2_match(e->prepared, text.data, text.size, 0, 0, data, context);
    ((uint8_t *)e->outputs[0].tensor.data)[i] = code >= 0;
    if (code == PCRE2_ERROR_NOMEMORY) return oxl_no_memory(e->err);
    if (code == PCRE2_ERROR_MATCHLIMIT)
      return oxl_fail(e->err, OXL_OVER_LIMIT,
                      "matching element %" PRId64 " is past the limit of %" PRIu32
                      " steps; a repeat inside another, as in (a+)+, is the usual cause",
                      i, steps);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH)
      return oxl_fail(e->err, OXL_BAD_INPUT, "element %" PRId64 " cannot be matched: %s", i,
                      message_of(code).text);
  }
  return OXL_OK;
}

/* ---- Tokenizer ---- */

typedef struct {
  const void **patterns; /* That of a token, or those of the separators. */
  size_t count;
  bool separates;
} tokenizer;

static oxl_status prepare_tokenizer(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                    oxl_error *err) {
  const oxl_attr *separators = oxl_attr_find(node, "separators", OXL_ATTR_STRINGS);
  const oxl_attr *given =
      separators ? separators : oxl_attr_find(node, "tokenexp", OXL_ATTR_STRING);
  if (!given || !given->count)
    return oxl_fail(err, OXL_BAD_MODEL, "it needs 'separators' or 'tokenexp'");
  tokenizer *t = OXL_NEW(arena, tokenizer, 1);
  const void **patterns = OXL_NEW(arena, const void *, given->count);
  if (!t || !patterns) return oxl_no_memory(err);
  *prepared = t;
  bool by_character =
      given->count == 1 && !strcmp((const char *)given->strings[0].data, separators ? "" : ".");
  *t = (tokenizer){patterns, given->count, separators && !by_character};
  if (by_character)
    return compile((oxl_bytes){(const uint8_t *)".", 1}, PCRE2_DOTALL, arena, patterns, err);
  for (size_t i = 0; i < given->count; i++)
    OXL_TRY(compile(given->strings[i], 0, arena, &patterns[i], err));
  return OXL_OK;
}

typedef struct {
  oxl_evaluation *e;
  pcre2_match_context *context;
  pcre2_match_data *data;
  int64_t shortest;            /* In characters. */
  OXL_ARRAY(oxl_bytes) tokens; /* One with no data ends those of an element. */
  int workspace[4096];
} splitter;

static oxl_status keep_token(splitter *s, const uint8_t *begin, const uint8_t *end) {
  int64_t characters = 0;
  for (const uint8_t *at = begin; at < end; at++) characters += (*at & 0xc0) != 0x80;
  bool kept =
      characters < s->shortest || OXL_PUSH(&s->tokens, (oxl_bytes){begin, (size_t)(end - begin)});
  return kept ? OXL_OK : oxl_no_memory(s->e->err);
}

/* Appends the matches in `text`, or what lies between them. The longest match counts. */
static oxl_status split(splitter *s, const pcre2_code *pattern, bool separates, oxl_bytes text) {
  size_t at = 0;
  while (at < text.size) {
    int code =
        pcre2_dfa_match(pattern, text.data, text.size, at, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
                        s->data, s->context, s->workspace, OXL_COUNT(s->workspace));
    if (code == PCRE2_ERROR_NOMATCH) break;
    if (code < 0)
      return oxl_fail(s->e->err, OXL_UNSUPPORTED, "the pattern cannot be matched: %s",
                      message_of(code).text);
    const size_t *ends = pcre2_get_ovector_pointer(s->data);
    OXL_TRY(keep_token(s, text.data + (separates ? at : ends[0]), text.data + ends[!separates]));
    at = ends[1];
  }
  return separates ? keep_token(s, text.data + at, text.data + text.size) : OXL_OK;
}

/* Each pattern splits what the one before it has left. */
static oxl_status split_element(splitter *s, int64_t index) {
  const tokenizer *t = s->e->prepared;
  oxl_bytes text = oxl_tensor_string(&s->e->inputs[0].tensor, index);
  for (oxl_bytes rest = text; rest.size;)
    if (oxl_utf8_next(&rest) < 0)
      return oxl_fail(s->e->err, OXL_BAD_INPUT, "element %" PRId64 " is not UTF-8", index);
  size_t first = s->tokens.count;
  if (!OXL_PUSH(&s->tokens, text)) return oxl_no_memory(s->e->err);
  for (size_t p = 0; p < t->count; p++) {
    size_t end = s->tokens.count;
    for (size_t i = first; i < end; i++)
      OXL_TRY(split(s, t->patterns[p], t->separates, s->tokens.items[i]));
    memmove(s->tokens.items + first, s->tokens.items + end, (s->tokens.count - end) * sizeof text);
    s->tokens.count -= end - first;
  }
  return OXL_PUSH(&s->tokens, (oxl_bytes){0}) ? OXL_OK : oxl_no_memory(s->e->err);
}

static oxl_status split_and_pad(splitter *s) {
  oxl_evaluation *e = s->e;
  const oxl_tensor *x = &e->inputs[0].tensor;
  int64_t width = 0, count = oxl_tensor_count(x), mark = oxl_attr_int(e->node, "mark", 0) != 0;
  for (int64_t i = 0; i < count; i++) {
    size_t before = s->tokens.count;
    OXL_TRY(split_element(s, i));
    width = oxl_max(width, (int64_t)(s->tokens.count - before) - 1);
  }
  if (width) width += 2 * mark;
  oxl_shape shape = oxl_shape_with(&x->shape, x->shape.rank, width);
  OXL_TRY(oxl_create_result(&e->outputs[0], OXL_STRING, &shape, e->err));
  oxl_bytes pad = oxl_attr_find(e->node, "pad_value", OXL_ATTR_STRING)->strings[0];
  const oxl_bytes *token = s->tokens.items;
  for (int64_t at = 0; at < count * width; token++) {
    oxl_tensor *y = &e->outputs[0].tensor;
    int64_t end = at + width;
    if (mark) OXL_TRY(oxl_tensor_set_string(y, at++, (oxl_bytes){(uint8_t[]){2}, 1}, e->err));
    while (token->data) OXL_TRY(oxl_tensor_set_string(y, at++, *token++, e->err));
    if (mark) OXL_TRY(oxl_tensor_set_string(y, at++, (oxl_bytes){(uint8_t[]){3}, 1}, e->err));
    while (at < end) OXL_TRY(oxl_tensor_set_string(y, at++, pad, e->err));
  }
  return OXL_OK;
}

static oxl_status tokenize(oxl_evaluation *e, pcre2_match_context *context,
                           pcre2_match_data *data) {
  splitter s = {e, context, data, oxl_attr_int(e->node, "mincharnum", 1)};
  oxl_status status = split_and_pad(&s);
  oxl_free(s.tokens.items);
  return status;
}

static oxl_status evaluate_match(oxl_evaluation *e) {
  pcre2_general_context *memory = pcre2_general_context_create(from_heap, to_heap, NULL);
  if (!memory) return oxl_no_memory(e->err);
  pcre2_match_context *context = pcre2_match_context_create(memory);
  pcre2_match_data *data = pcre2_match_data_create(1, memory);
  if (context) pcre2_set_heap_limit(context, HEAP_LIMIT_KB);
  oxl_status status = context && data ? (e->op->domain ? tokenize : match_all)(e, context, data)
                                      : oxl_no_memory(e->err);
  pcre2_match_data_free(data);
  pcre2_match_context_free(context);
  pcre2_general_context_free(memory);
  return status;
}

#else
#define prepare_pattern NULL
#define prepare_tokenizer NULL

static oxl_status evaluate_match(oxl_evaluation *e) {
  return oxl_fail(e->err, OXL_UNSUPPORTED, "it needs the native onnxlab program, built with PCRE2");
}
#endif

static const oxl_type_set strings_only = {OXL_TYPE_BIT(OXL_STRING)};
static const oxl_signature tokenizer_signature = {
    .since = 1,
    .inputs = OXL_PARAMS({"X", &strings_only}),
    .outputs = OXL_PARAMS({"Y", &strings_only}),
    .attrs = OXL_ATTR_SPECS({"mark", OXL_ATTR_INT}, {"mincharnum", OXL_ATTR_INT},
                            {"pad_value", OXL_ATTR_STRING},
                            {"separators", OXL_ATTR_STRINGS, OXL_OMISSIBLE},
                            {"tokenexp", OXL_ATTR_STRING, OXL_OMISSIBLE})};

OXL_INFER(infer_tokenizer) {
  OXL_TRY(oxl_expect_rank(c, 0, 1, 2));
  if (oxl_get_int(c, "mincharnum") < 1)
    return oxl_fail(c->err, OXL_BAD_MODEL, "mincharnum must be at least 1");
  if (!c->symbols) return OXL_OK;
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_append_dim(&shape, oxl_dim_unknown(c->symbols));
  return oxl_set_shape(c, 0, &shape);
}

static const oxl_op ops[] = {
    {"RegexFullMatch", .infer = oxl_infer_same_shape, .evaluate = evaluate_match,
     .prepare = prepare_pattern,
     OXL_ABOUT(TEXT, "Tells which texts match a regular expression from start to end.")},
    {"Tokenizer", OXL_MICROSOFT, .infer = infer_tokenizer, .evaluate = evaluate_match,
     .prepare = prepare_tokenizer, .signature = &tokenizer_signature,
     OXL_ABOUT(TEXT, "Cuts texts into words or characters.")},
};
OXL_FAMILY(regex, ops);
