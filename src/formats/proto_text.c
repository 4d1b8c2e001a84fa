#include "formats/proto_text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/wire.h"

enum { DEEPEST = 100, SIZE_BYTES = 5 };

typedef struct {
  const char *at;
  oxl_text *wire;
  int depth;
  oxl_error *err;
} parser;

static const oxl_proto_field skipped = {"", OXL_PROTO_SKIPPED};

static char peek(parser *p) {
  for (;; p->at += strcspn(p->at, "\r\n")) {
    while (isspace((unsigned char)*p->at)) p->at++;
    if (*p->at != '#') return *p->at;
  }
}

static bool take(parser *p, char wanted) {
  bool found = peek(p) == wanted;
  p->at += found;
  return found;
}

/* Of a name or a number. */
static size_t word_size(const char *at) {
  size_t size = 0;
  while (isalnum((unsigned char)at[size]) || (at[size] && strchr("_.+-", at[size]))) size++;
  return size;
}

static oxl_status expected(const parser *p, const char *what) {
  if (!*p->at) return oxl_fail(p->err, OXL_BAD_FILE, "the file ends where %s should be", what);
  size_t size = strcspn(p->at, "\r\n");
  return oxl_fail(p->err, OXL_BAD_FILE, "expected %s, not '%.*s'", what, size < 40 ? (int)size : 40,
                  p->at);
}

static const oxl_proto_field *field_at(const char *at, const oxl_proto_field *fields) {
  for (size_t size = word_size(at); fields->name; fields++)
    if (!strncmp(at, fields->name, size) && !fields->name[size]) return fields;
  return NULL;
}

static void put_byte(parser *p, unsigned byte) {
  oxl_text_append(p->wire, &(uint8_t){(uint8_t)byte}, 1);
}

static void put_tag(parser *p, const oxl_proto_field *field, oxl_wire_type type) {
  put_byte(p, (unsigned)field->number << 3 | type);
}

/* A size is not known until its field ends, so it always takes the same room. */
static size_t begin_sized(parser *p, const oxl_proto_field *field) {
  put_tag(p, field, OXL_WIRE_SIZED);
  oxl_text_append(p->wire, (char[SIZE_BYTES]){0}, SIZE_BYTES);
  return p->wire->size;
}

static void end_sized(parser *p, size_t start) {
  uint64_t size = p->wire->size - start;
  for (int i = 0; i < SIZE_BYTES && !p->wire->failed; i++, size >>= 7)
    p->wire->data[start - SIZE_BYTES + (size_t)i] =
        (char)((size & 127) | (i + 1 < SIZE_BYTES ? 128 : 0));
}

static oxl_status read_int(parser *p, const oxl_proto_field *field) {
  static const oxl_proto_field truths[] = {{"false"}, {"true"}, {"False"}, {"True"},
                                           {"f"},     {"t"},    {0}};
  const oxl_proto_field *truth = field_at(p->at, truths);
  size_t size = word_size(p->at);
  char *end = NULL;
  errno = 0;
  uint64_t number = (uint64_t)(truth ? (truth - truths) % 2 : strtoll(p->at, &end, 0));
  if (!truth && (!size || errno || end != p->at + size)) return expected(p, "a whole number");
  p->at += size;
  put_tag(p, field, OXL_WIRE_VARINT);
  for (; number > 127; number >>= 7) put_byte(p, (unsigned)number | 128);
  put_byte(p, (unsigned)number);
  return OXL_OK;
}

static oxl_status read_float(parser *p, const oxl_proto_field *field) {
  char *end;
  float number = (float)strtod(p->at, &end); /* Through a double, as protobuf does. */
  if (end == p->at) return expected(p, "a number");
  end += *end == 'f' || *end == 'F';
  if (word_size(end)) return expected(p, "a number");
  p->at = end;
  put_tag(p, field, OXL_WIRE_FIXED32);
  oxl_text_append(p->wire, &number, sizeof number);
  return OXL_OK;
}

static oxl_status read_escape(parser *p) {
  static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
  const char *at = p->at + 1, *letter = *at ? strchr(letters, *at) : NULL;
  bool is_hex = *at == 'x' || *at == 'X';
  char digits[4] = "", *end;
  at += is_hex;
  for (int i = 0; i < 3 - is_hex && isxdigit((unsigned char)at[i]); i++) digits[i] = at[i];
  unsigned long code = strtoul(digits, &end, is_hex ? 16 : 8);
  if (!letter && end == digits) return expected(p, "an escape such as \\n, \\101 or \\x41");
  put_byte(p, letter ? (unsigned)meanings[letter - letters] : (unsigned)code);
  p->at = at + (letter ? 1 : end - digits);
  return OXL_OK;
}

/* Strings that follow one another are one. */
static oxl_status read_strings(parser *p) {
  for (char quote; (quote = peek(p)) == '"' || quote == '\''; p->at++) {
    for (p->at++; *p->at != quote;) {
      if (!*p->at || *p->at == '\n')
        return oxl_fail(p->err, OXL_BAD_FILE, "a quote is never closed");
      if (*p->at == '\\')
        OXL_TRY(read_escape(p));
      else
        put_byte(p, (unsigned char)*p->at++);
    }
  }
  return OXL_OK;
}

static oxl_status read_fields(parser *p, const oxl_proto_field *fields, char closer);

static oxl_status read_value(parser *p, const oxl_proto_field *field) {
  char first = peek(p);
  if (field->kind == OXL_PROTO_INT) return read_int(p, field);
  if (field->kind == OXL_PROTO_FLOAT) return read_float(p, field);
  bool is_text = first == '"' || first == '\'', is_message = first == '{' || first == '<';
  if (field->kind == OXL_PROTO_BYTES && !is_text) return expected(p, "a text in quotes");
  if (field->kind == OXL_PROTO_MESSAGE && !is_message) return expected(p, "'{'");
  if (!is_text && !is_message) {
    size_t size = word_size(p->at);
    p->at += size;
    return size ? OXL_OK : expected(p, "a value");
  }
  size_t start = begin_sized(p, field);
  p->at += is_message;
  OXL_TRY(is_text ? read_strings(p) : read_fields(p, field->fields, first == '{' ? '}' : '>'));
  end_sized(p, start);
  if (field->kind == OXL_PROTO_SKIPPED && !p->wire->failed) p->wire->size = start - SIZE_BYTES - 1;
  return OXL_OK;
}

static oxl_status read_values(parser *p, const oxl_proto_field *field) {
  if (!take(p, ':') && field->kind < OXL_PROTO_MESSAGE) return expected(p, "':'");
  if (!take(p, '[')) return read_value(p, field);
  if (take(p, ']')) return OXL_OK;
  do OXL_TRY(read_value(p, field));
  while (take(p, ','));
  return take(p, ']') ? OXL_OK : expected(p, "',' or ']'");
}

/* With no `fields`, any are skipped. */
static oxl_status read_fields(parser *p, const oxl_proto_field *fields, char closer) {
  if (++p->depth > DEEPEST)
    return oxl_fail(p->err, OXL_OVER_LIMIT, "blocks nest more than %d deep", DEEPEST);
  while (peek(p) != closer) {
    size_t size = word_size(p->at);
    if (!size) return expected(p, !closer ? "a field's name" : "a field's name or a block's end");
    const oxl_proto_field *field = fields ? field_at(p->at, fields) : &skipped;
    if (!field)
      return oxl_fail(p->err, OXL_BAD_FILE, "there is no field '%.*s' here",
                      size < 40 ? (int)size : 40, p->at);
    p->at += size;
    OXL_TRY(read_values(p, field));
    if (!take(p, ',')) take(p, ';');
  }
  p->at += closer != '\0';
  p->depth--;
  return OXL_OK;
}

bool oxl_proto_text_starts_with(const char *text, const oxl_proto_field *fields) {
  parser p = {text};
  if (!peek(&p) || !field_at(p.at, fields)) return false;
  p.at += word_size(p.at);
  return take(&p, ':') || take(&p, '{') || take(&p, '<');
}

oxl_status oxl_proto_text_to_wire(const char *text, const oxl_proto_field *fields, oxl_text *wire,
                                  oxl_error *err) {
  parser p = {text, wire, .err = err};
  oxl_status status = read_fields(&p, fields, '\0');
  if (status == OXL_OK) return wire->failed ? oxl_no_memory(err) : OXL_OK;
  size_t line = 1;
  for (; text < p.at; text++) line += *text == '\n';
  return oxl_context(err, status, "line %zu", line);
}
