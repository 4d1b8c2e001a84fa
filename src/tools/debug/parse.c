/* Reads an expression. The names in models hold slashes, dots and dashes, so a name is the longest
 * run of text that some value bears. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/guess.h"
#include "tools/debug/syntax.h"

enum { DEEPEST = 64, LONGEST_NAME = 1024 };

typedef struct {
  const char *at;
  const oxl_expression_names *names;
  oxl_arena *arena;
  oxl_error *err;
  int nesting;
} parser;

typedef const oxl_expression *tree;
typedef struct {
  tree *items;
  int count, capacity;
} tree_list;

static oxl_status parse_either(parser *p, tree *out);
static oxl_status parse_unary(parser *p, tree *out);

static bool is_word_letter(char c) { return isalnum((unsigned char)c) || c == '_' || c & 0x80; }

static void skip_blanks(parser *p) {
  while (isspace((unsigned char)*p->at)) p->at++;
}

static bool accept(parser *p, const char *token) {
  size_t size = strlen(token);
  skip_blanks(p);
  if (strncmp(p->at, token, size) != 0 || (is_word_letter(*token) && is_word_letter(p->at[size])))
    return false;
  p->at += size;
  return true;
}

static oxl_status expected(parser *p, const char *what) {
  skip_blanks(p);
  if (!*p->at) return oxl_fail(p->err, OXL_BAD_USAGE, "%s is missing at the end", what);
  return oxl_fail(p->err, OXL_BAD_USAGE, "expected %s before '%.40s'", what, p->at);
}

static oxl_status too_deep(const parser *p) {
  return oxl_fail(p->err, OXL_OVER_LIMIT, "an expression can be only %d levels deep", DEEPEST);
}

static oxl_status make(parser *p, oxl_expression node, tree *out) {
  for (int i = 0; i < node.count; i++)
    if (node.parts[i] && node.parts[i]->depth >= node.depth) node.depth = node.parts[i]->depth + 1;
  if (node.depth > DEEPEST) return too_deep(p);
  if (node.count)
    node.parts =
        (tree *)oxl_arena_copy(p->arena, (void *)node.parts, (size_t)node.count * sizeof(tree));
  *out = oxl_arena_copy(p->arena, &node, sizeof node);
  return *out && (node.parts || !node.count) ? OXL_OK : oxl_no_memory(p->err);
}

static oxl_status make_number(parser *p, double number, oxl_dtype dtype, tree *out) {
  return make(p, (oxl_expression){OXL_SYNTAX_NUMBER, number, dtype}, out);
}

static oxl_status apply(parser *p, const char *name, tree a, tree b, tree *out) {
  return make(p,
              (oxl_expression){OXL_SYNTAX_CALL, .function = oxl_math_function_named(name),
                               .parts = (tree[]){a, b}, .count = b ? 2 : 1},
              out);
}

static oxl_status append(parser *p, tree_list *list, tree item) {
  if (list->count == list->capacity) {
    list->capacity = 2 * list->capacity + 4;
    tree *items = OXL_NEW(p->arena, tree, (size_t)list->capacity);
    if (!items) return oxl_no_memory(p->err);
    for (int i = 0; i < list->count; i++) items[i] = list->items[i];
    list->items = items;
  }
  list->items[list->count++] = item;
  return OXL_OK;
}

/* ---- Names ---- */

static oxl_status find(parser *p, const char *text, size_t size, bool quoted,
                       const oxl_value **value) {
  char name[LONGEST_NAME];
  *value = NULL;
  if (!size || size >= sizeof name) return OXL_OK;
  memcpy(name, text, size);
  name[size] = '\0';
  return p->names->find(p->names->context, name, quoted, value, p->err);
}

static oxl_status read_quoted(parser *p, const char **text) {
  char quote = *p->at++, *copy = OXL_NEW(p->arena, char, strlen(p->at) + 1);
  if (!copy) return oxl_no_memory(p->err);
  for (*text = copy; *p->at != quote; *copy++ = *p->at++) {
    if (quote == '"' && p->at[0] == '\\' && (p->at[1] == '"' || p->at[1] == '\\')) p->at++;
    if (!*p->at) return oxl_fail(p->err, OXL_BAD_USAGE, "a closing %c is missing", quote);
  }
  p->at++;
  return OXL_OK;
}

static bool is_quote(char c) { return c == '"' || c == '\''; }

static size_t number_size(const char *text) {
  char *end = NULL;
  if (isdigit((unsigned char)text[*text == '.'])) (void)strtod(text, &end);
  return end ? (size_t)(end - text) : 0;
}

/* Old exporters number their values. Such a name counts where a number would make no sense. */
static bool wants_a_name(const parser *p, size_t size, bool is_argument) {
  return p->at[size] == '[' || (is_argument && (p->at[size] == ')' || p->at[size] == ','));
}

static oxl_status parse_name(parser *p, bool is_argument, tree *out) {
  size_t numeric = number_size(p->at);
  *out = NULL;
  for (size_t size = strcspn(p->at, " \t()[],<>=!&|"); size && size >= numeric; size--) {
    if (is_word_letter(p->at[size]) && is_word_letter(p->at[size - 1])) continue;
    if (size == numeric && !wants_a_name(p, size, is_argument)) break;
    const oxl_value *value;
    OXL_TRY(find(p, p->at, size, false, &value));
    if (!value) continue;
    p->at += size;
    return make(p, (oxl_expression){OXL_SYNTAX_VALUE, .value = value}, out);
  }
  return OXL_OK;
}

/* ---- Terms ---- */

static oxl_status parse_term(parser *p, bool is_argument, tree *out);

static oxl_status parse_argument(parser *p, const oxl_math_function *function, int index,
                                 tree *out) {
  skip_blanks(p);
  if (!strcmp(function->name, "file")) {
    const char *text;
    if (!is_quote(*p->at)) return expected(p, "a name in quotes");
    OXL_TRY(read_quoted(p, &text));
    return make(p, (oxl_expression){OXL_SYNTAX_TEXT, .text = text}, out);
  }
  size_t numeric = number_size(p->at);
  if (!index && numeric && (p->at[numeric] == ')' || p->at[numeric] == ','))
    return parse_term(p, true, out);
  return parse_either(p, out);
}

/* Each keyword has one place: axis, or rtol and atol. */
static oxl_status skip_keyword(parser *p, const oxl_math_function *function, tree_list *list) {
  const char *before = p->at;
  bool is_close = !strcmp(function->name, "allclose");
  int place = function->add && accept(p, "axis") ? 1
              : is_close && accept(p, "rtol")    ? 2
              : is_close && accept(p, "atol")    ? 3
                                                 : 0;
  if (!place || !accept(p, "=") || *p->at == '=') return p->at = before, OXL_OK;
  if (place == 3 && list->count == 2) OXL_TRY(append(p, list, NULL));
  if (place == list->count) return OXL_OK;
  p->at = before;
  return expected(p, "the arguments in their order");
}

static oxl_status parse_call(parser *p, const oxl_math_function *function, tree_list list,
                             tree *out) {
  for (bool more = !accept(p, ")"); more;) {
    tree argument;
    OXL_TRY(skip_keyword(p, function, &list));
    OXL_TRY(parse_argument(p, function, list.count, &argument));
    OXL_TRY(append(p, &list, argument));
    if (!(more = accept(p, ",")) && !accept(p, ")")) return expected(p, "')'");
  }
  if (list.count < function->least || list.count > function->most)
    return oxl_fail(p->err, OXL_BAD_USAGE, "%s takes %s%d argument%s", function->name,
                    function->least == function->most ? ""
                    : list.count < function->least    ? "at least "
                                                      : "at most ",
                    list.count < function->least ? function->least : function->most,
                    oxl_plural(function->most));
  return make(p,
              (oxl_expression){OXL_SYNTAX_CALL, .function = function, .parts = list.items,
                               .count = list.count},
              out);
}

static const oxl_math_function *read_function(parser *p, oxl_guess *guess, oxl_label *word) {
  size_t size = 0;
  while (is_word_letter(p->at[size]) && size + 1 < sizeof word->text) size++;
  memcpy(word->text, p->at, size);
  word->text[size] = '\0';
  const oxl_math_function *function = size ? oxl_math_function_named(word->text) : NULL;
  *guess = (oxl_guess){word->text};
  for (size_t i = 0; !function && oxl_expression_function(i); i++)
    oxl_consider(guess, oxl_expression_function(i));
  if (function) p->at += size;
  return function;
}

static oxl_status parse_list(parser *p, const char *closing, tree *out) {
  tree_list list = {0};
  bool has_comma = false;
  while (!accept(p, closing)) {
    tree item;
    OXL_TRY(parse_either(p, &item));
    OXL_TRY(append(p, &list, item));
    if (accept(p, ","))
      has_comma = true;
    else if (*p->at != *closing)
      return expected(p, *closing == ']' ? "']'" : "')'");
  }
  if (*closing == ')' && list.count == 1 && !has_comma) return *out = list.items[0], OXL_OK;
  return make(p, (oxl_expression){OXL_SYNTAX_LIST, .parts = list.items, .count = list.count}, out);
}

static oxl_status parse_constant(parser *p, tree *out) {
  size_t size = number_size(p->at);
  if (size) {
    bool whole = strspn(p->at, "0123456789") == size && size < 16;
    double number = strtod(p->at, NULL);
    p->at += size;
    return make_number(p, number, whole ? OXL_I64 : OXL_F64, out);
  }
  if (accept(p, "nan") || accept(p, "NaN")) return make_number(p, NAN, OXL_F64, out);
  if (accept(p, "inf")) return make_number(p, INFINITY, OXL_F64, out);
  if (accept(p, "true") || accept(p, "True")) return make_number(p, 1, OXL_BOOL, out);
  if (accept(p, "false") || accept(p, "False")) return make_number(p, 0, OXL_BOOL, out);
  if (accept(p, "$iteration") || (p->at[0] == '$' && p->at[1] == 'i' && (p->at += 2)))
    return make(p, (oxl_expression){OXL_SYNTAX_ITERATION}, out);
  if (accept(p, "$") || (p->names->is_condition && accept(p, "x")))
    return make(p, (oxl_expression){OXL_SYNTAX_SUBJECT}, out);
  size = strcspn(p->at, " \t()[],<>=!&|");
  if (!size) return expected(p, "a value");
  return oxl_fail(p->err, OXL_BAD_USAGE, "there is no value '%.*s'",
                  (int)oxl_min((int64_t)size, 200), p->at);
}

static oxl_status parse_term(parser *p, bool is_argument, tree *out) {
  if (accept(p, "(")) return parse_list(p, ")", out);
  if (accept(p, "[")) return parse_list(p, "]", out);
  if (is_quote(*p->at)) {
    const char *name;
    const oxl_value *value;
    OXL_TRY(read_quoted(p, &name));
    OXL_TRY(p->names->find(p->names->context, name, true, &value, p->err));
    if (!value) return oxl_fail(p->err, OXL_BAD_USAGE, "there is no value '%.200s'", name);
    return make(p, (oxl_expression){OXL_SYNTAX_VALUE, .value = value}, out);
  }
  const char *start = p->at + (strncmp(p->at, "np.", 3) ? 0 : 3), *end = start;
  while (is_word_letter(*end)) end++;
  if (*end == '(' && end > start) {
    oxl_guess guess;
    oxl_label word;
    p->at = start;
    const oxl_math_function *function = read_function(p, &guess, &word);
    if (function) return p->at++, parse_call(p, function, (tree_list){0}, out);
    return oxl_fail(p->err, OXL_BAD_USAGE, "there is no function '%s'%s%s%s", word.text,
                    guess.best ? "; did you mean " : "", guess.best ? guess.best : "",
                    guess.best ? "?" : "");
  }
  OXL_TRY(parse_name(p, is_argument, out));
  return *out ? OXL_OK : parse_constant(p, out);
}

static oxl_status parse_index(parser *p, tree *out) {
  if (accept(p, "...")) return make(p, (oxl_expression){OXL_SYNTAX_ELLIPSIS}, out);
  if (accept(p, "None")) return make(p, (oxl_expression){OXL_SYNTAX_NEW_AXIS}, out);
  tree bounds[3] = {0};
  int count = 0;
  do {
    skip_blanks(p);
    if (!*p->at) return expected(p, "']'");
    if (!strchr(":,]", *p->at)) OXL_TRY(parse_either(p, &bounds[count]));
  } while (++count < 3 && accept(p, ":"));
  if (count > 1)
    return make(p, (oxl_expression){OXL_SYNTAX_RANGE, .parts = bounds, .count = 3}, out);
  *out = bounds[0];
  return *out ? OXL_OK : expected(p, "an index");
}

static oxl_status parse_subscript(parser *p, tree *out) {
  tree_list list = {0};
  OXL_TRY(append(p, &list, *out));
  do {
    tree index;
    OXL_TRY(parse_index(p, &index));
    OXL_TRY(append(p, &list, index));
  } while (accept(p, ","));
  if (!accept(p, "]")) return expected(p, "']'");
  return make(p, (oxl_expression){OXL_SYNTAX_SUBSCRIPT, .parts = list.items, .count = list.count},
              out);
}

/* x.max() is max(x), and x.shape is shape(x). */
static oxl_status parse_method(parser *p, tree *out) {
  if (accept(p, "T")) return apply(p, "transpose", *out, NULL, out);
  oxl_guess guess;
  oxl_label word;
  const oxl_math_function *function = read_function(p, &guess, &word);
  if (!function || !strcmp(function->name, "file"))
    return oxl_fail(p->err, OXL_BAD_USAGE, "there is no value or function that ends in '.%s'",
                    word.text);
  tree_list list = {0};
  OXL_TRY(append(p, &list, *out));
  if (accept(p, "(")) return parse_call(p, function, list, out);
  return function->least == 1 ? apply(p, function->name, *out, NULL, out) : expected(p, "'('");
}

static oxl_status parse_power(parser *p, tree *out) {
  OXL_TRY(parse_term(p, false, out));
  while (*p->at == '[' || *p->at == '.')
    OXL_TRY(*p->at++ == '[' ? parse_subscript(p, out) : parse_method(p, out));
  if (!accept(p, "**")) return OXL_OK;
  tree exponent;
  OXL_TRY(parse_unary(p, &exponent));
  return apply(p, "**", *out, exponent, out);
}

static oxl_status parse_signed(parser *p, tree *out) {
  if (accept(p, "+")) return parse_unary(p, out);
  const char *name = accept(p, "-") ? "0-" : accept(p, "~") || accept(p, "!") ? "!" : NULL;
  if (!name) return parse_power(p, out);
  OXL_TRY(parse_unary(p, out));
  if (*name == '0' && (*out)->kind == OXL_SYNTAX_NUMBER && (*out)->dtype != OXL_BOOL)
    return make_number(p, -(*out)->number, (*out)->dtype, out);
  return apply(p, name, *out, NULL, out);
}

static oxl_status parse_unary(parser *p, tree *out) {
  if (++p->nesting > DEEPEST) return too_deep(p);
  OXL_TRY(parse_signed(p, out));
  p->nesting--;
  return OXL_OK;
}

/* ---- Operators, from the tightest ---- */

static const char *accept_one(parser *p, const char *const *tokens) {
  while (*tokens && !accept(p, *tokens)) tokens++;
  return *tokens;
}

/* They all apply `meaning`, unless that is NULL. */
static oxl_status parse_chain(parser *p, const char *const *tokens, const char *meaning,
                              oxl_status (*operand)(parser *, tree *), tree *out) {
  OXL_TRY(operand(p, out));
  for (const char *token; (token = accept_one(p, tokens));) {
    tree right;
    OXL_TRY(operand(p, &right));
    OXL_TRY(apply(p, meaning ? meaning : token, *out, right, out));
  }
  return OXL_OK;
}

#define TOKENS(...) ((const char *const[]){__VA_ARGS__, NULL})

static oxl_status parse_product(parser *p, tree *out) {
  return parse_chain(p, TOKENS("*", "//", "/", "%"), NULL, parse_unary, out);
}

static oxl_status parse_sum(parser *p, tree *out) {
  return parse_chain(p, TOKENS("+", "-"), NULL, parse_product, out);
}

static const char *const comparisons[] = {"<=", ">=", "==", "!=", "<", ">", NULL};

/* As in Python, 0 < x < 1 is two comparisons. */
static oxl_status parse_comparison(parser *p, tree *out) {
  int negations = 0;
  while (accept(p, "not")) negations++;
  OXL_TRY(parse_sum(p, out));
  tree left = *out, right, compared;
  for (const char *token; (token = accept_one(p, comparisons)); left = right) {
    OXL_TRY(parse_sum(p, &right));
    OXL_TRY(apply(p, token, left, right, &compared));
    if (*out != left) OXL_TRY(apply(p, "&", *out, compared, &compared));
    *out = compared;
  }
  while (negations--) OXL_TRY(apply(p, "!", *out, NULL, out));
  return OXL_OK;
}

static oxl_status parse_both(parser *p, tree *out) {
  return parse_chain(p, TOKENS("and", "&&", "&"), "&", parse_comparison, out);
}

static oxl_status parse_either(parser *p, tree *out) {
  return parse_chain(p, TOKENS("or", "||", "|"), "|", parse_both, out);
}

oxl_status oxl_expression_parse(const char *text, const oxl_expression_names *names,
                                oxl_arena *arena, const oxl_expression **expression,
                                oxl_error *err) {
  parser p = {text, names, arena, err};
  skip_blanks(&p);
  size_t size = strlen(p.at);
  while (size && isspace((unsigned char)p.at[size - 1])) size--;
  const oxl_value *whole;
  OXL_TRY(find(&p, p.at, size, false, &whole));
  if (whole) return make(&p, (oxl_expression){OXL_SYNTAX_VALUE, .value = whole}, expression);
  OXL_TRY(parse_either(&p, expression));
  skip_blanks(&p);
  return *p.at ? expected(&p, *p.at == '=' ? "'=='" : "an operator") : OXL_OK;
}

/* ---- Questions ---- */

const oxl_value *oxl_expression_target(const oxl_expression *e, bool *is_sliced) {
  *is_sliced = e->kind == OXL_SYNTAX_SUBSCRIPT;
  return *is_sliced ? e->parts[0]->value : e->value;
}

bool oxl_expression_targets_subject(const oxl_expression *e) {
  return (e->kind == OXL_SYNTAX_SUBSCRIPT ? e->parts[0] : e)->kind == OXL_SYNTAX_SUBJECT;
}

static bool holds(tree e, bool (*test)(tree, const void *), const void *context) {
  if (!e) return false;
  for (int i = 0; i < e->count; i++)
    if (holds(e->parts[i], test, context)) return true;
  return test(e, context);
}

static bool is_value(tree e, const void *value) { return e->value == value; }

static bool is_subject(tree e, const void *unused) {
  (void)unused;
  return e->kind == OXL_SYNTAX_SUBJECT;
}

static bool is_result(tree e, const void *unused) {
  return is_subject(e, unused) || (e->value && e->value->producer);
}

bool oxl_expression_reads(const oxl_expression *e, const oxl_value *value) {
  return holds(e, is_value, value);
}

bool oxl_expression_reads_subject(const oxl_expression *e) { return holds(e, is_subject, NULL); }

bool oxl_expression_reads_results(const oxl_expression *e) { return holds(e, is_result, NULL); }

bool oxl_expression_sides(const oxl_expression *e, const oxl_expression *sides[2]) {
  for (size_t i = 0; e->function && comparisons[i]; i++) {
    if (strcmp(e->function->name, comparisons[i]) != 0) continue;
    memcpy((void *)sides, (const void *)e->parts, 2 * sizeof(tree));
    return true;
  }
  return false;
}
