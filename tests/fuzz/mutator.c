/* Changes that keep an input well-formed, so that it gets past the parser. Each replaces a piece (a
 * field, a line or a word) by an awkward number, or by a piece that another input had there. */
#include <ctype.h>
#include <inttypes.h>

#include "base/map.h"
#include "formats/wire.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

enum {
  PLACES = 2048,
  PIECES_PER_PLACE = 64,
  LONGEST_PIECE = 400,
  MOST_FIELDS = 8192,
  DEEPEST = 16
};

static size_t below(oxl_random *random, size_t count) { return oxl_random_bits(random) % count; }

static void put(oxl_text *out, const uint8_t *start, const uint8_t *end) {
  oxl_text_append(out, start, (size_t)(end - start));
}

static int64_t awkward_number(oxl_random *random, int64_t old) {
  static const int powers[] = {7, 8, 15, 16, 20, 24, 30, 31, 31, 32, 32, 39, 40, 62, 63, 63, 63};
  uint64_t power = (uint64_t)1 << powers[below(random, OXL_COUNT(powers))];
  switch (below(random, 8)) {
    case 0: return 0;
    case 1: return (int64_t)((uint64_t)old + below(random, 5) - 2);
    case 2: return oxl_random_between(random, -3, 4);
    case 3:
    case 4: return oxl_random_between(random, 1, 33);
    case 5: return (int64_t)(below(random, 2) - power);
    default: return (int64_t)(power - below(random, 2));
  }
}

static uint32_t awkward_float(oxl_random *random) {
  /* 0, -0, 1, -1, 0.5, the least, 2^-30, 2^31, 2^63, the largest, both infinities and NaN. */
  static const uint32_t bits[] = {0,          0x80000000, 0x3f800000, 0xbf800000, 0x3f000000,
                                  1,          0x30800000, 0x4f000000, 0x5f000000, 0x7f7fffff,
                                  0x7f800000, 0xff800000, 0x7fc00000};
  return bits[below(random, OXL_COUNT(bits))];
}

/* ---- Pieces of earlier inputs ---- */

typedef struct {
  size_t size;
  uint8_t data[LONGEST_PIECE];
} piece;

static struct {
  size_t count;
  piece items[PIECES_PER_PLACE];
} seen[PLACES];

static void remember(uint64_t place, const uint8_t *start, const uint8_t *end) {
  if (end - start > LONGEST_PIECE) return;
  piece *p = &seen[place % PLACES].items[seen[place % PLACES].count++ % PIECES_PER_PLACE];
  memcpy(p->data, start, p->size = (size_t)(end - start));
}

static void put_remembered(oxl_text *out, uint64_t place, oxl_random *random) {
  size_t count = seen[place % PLACES].count;
  if (!count) return;
  const piece *p = &seen[place % PLACES].items[below(random, count) % PIECES_PER_PLACE];
  oxl_text_append(out, p->data, p->size);
}

/* ---- Bytes ---- */

static void mutate_bytes(oxl_bytes part, oxl_text *out) {
  size_t room = part.size + 64;
  uint8_t *copy = oxl_alloc(room, 1);
  if (!copy) return;
  memcpy(copy, part.data, part.size);
  oxl_text_append(out, copy, LLVMFuzzerMutate(copy, part.size, room));
  oxl_free(copy);
}

/* Of an array of numbers of that width, and so of a flatbuffer, whose offsets must not shift. */
static void mutate_element(oxl_bytes part, size_t width, oxl_random *random, oxl_text *out) {
  if (part.size < width) width = 1;
  if (!part.size) return;
  const uint8_t *at = part.data + below(random, part.size / width) * width;
  int64_t number = 0;
  memcpy(&number, at, width);
  number = width == 4 && !below(random, 3) ? awkward_float(random) : awkward_number(random, number);
  put(out, part.data, at);
  oxl_text_append(out, &number, width);
  put(out, at + width, part.data + part.size);
}

/* ---- Protobuf ---- */

typedef struct field {
  oxl_wire wire;
  const struct field *parent;
  uint64_t place; /* Stands for its tag, and its operator or the tags around it. */
} field;

/* In ONNX and Caffe2 alike. An ONNX graph's weights have the tag of attributes too. */
enum { OP_TYPE = OXL_TAG(4, SIZED), ATTRIBUTE = OXL_TAG(5, SIZED), MOST_INTEREST = 24 };

static field fields[MOST_FIELDS];
static size_t field_count;

static void list_fields(oxl_bytes message, const field *parent, int depth) {
  oxl_damage damage = {0};
  oxl_wire_count(message, 0, &damage);
  if (damage.at || depth > DEEPEST) return;
  uint64_t outer =
      parent ? oxl_hash_mix(parent->wire.tag, parent->parent ? parent->parent->wire.tag : 0) : 0;
  oxl_bytes type = oxl_wire_bytes(message, OP_TYPE, NULL);
  uint64_t of_operator = type.size ? oxl_hash_bytes(type.data, type.size) : outer;
  for (oxl_wire w = oxl_wire_open(message, NULL); field_count < MOST_FIELDS && oxl_wire_next(&w);) {
    field *f = &fields[field_count++];
    *f = (field){w, parent, oxl_hash_mix(w.tag == ATTRIBUTE ? of_operator : outer, w.tag)};
    if (oxl_tag_type(w.tag) == OXL_WIRE_SIZED) list_fields(w.bytes, f, depth + 1);
  }
}

static void put_varint(oxl_text *out, uint64_t number) {
  for (; number > 127; number >>= 7) oxl_text_append(out, &(uint8_t){number | 128}, 1);
  oxl_text_append(out, &(uint8_t){number}, 1);
}

/* Turns `text` into a field that holds it. */
static void wrap(oxl_text *text, uint32_t tag) {
  oxl_text whole = {0};
  put_varint(&whole, tag);
  put_varint(&whole, text->size);
  oxl_text_append(&whole, text->data, text->size);
  oxl_text_free(text);
  *text = whole;
}

static void change_value(const oxl_wire *w, oxl_random *random, oxl_text *out) {
  if (oxl_tag_type(w->tag) == OXL_WIRE_SIZED) {
    if (below(random, 4))
      mutate_element(w->bytes, w->bytes.size % 8 || !below(random, 3) ? 4 : 8, random, out);
    else
      mutate_bytes(w->bytes, out);
    wrap(out, w->tag);
    return;
  }
  put_varint(out, w->tag);
  if (oxl_tag_type(w->tag) == OXL_WIRE_FIXED32)
    oxl_text_append(out, &(uint32_t){awkward_float(random)}, 4);
  else
    put_varint(out, (uint64_t)awkward_number(random, (int64_t)w->number));
}

/* A changed name or type only breaks the graph. The numbers of attributes and weights go deep. */
static size_t interest_of(const field *f) {
  uint32_t tag = f->wire.tag;
  bool is_leaf = f == &fields[field_count - 1] || f[1].parent != f;
  if (oxl_tag_type(tag) == OXL_WIRE_SIZED &&
      !(is_leaf && f->wire.bytes.size && !isgraph(*f->wire.bytes.data)))
    return tag == ATTRIBUTE ? 4 : 1;
  if (!f->parent || f->parent->wire.tag != ATTRIBUTE) return 3;
  bool is_form =
      tag == OXL_TAG(1, VARINT) || tag == OXL_TAG(2, VARINT) || tag == OXL_TAG(20, VARINT);
  return is_form ? 1 : MOST_INTEREST;
}

static const field *choose_field(oxl_random *random) {
  const field *f;
  do f = &fields[below(random, field_count)];
  while (below(random, MOST_INTEREST) >= interest_of(f));
  return f;
}

/* Sizes that must agree, and so can only change together. */
static bool change_alike(oxl_bytes part, const field *like, oxl_random *random, oxl_text *out) {
  if (oxl_tag_type(like->wire.tag) != OXL_WIRE_VARINT || like->wire.number > 127) return false;
  size_t start = out->size, number = below(random, below(random, 3) ? 4 : 128);
  put(out, part.data, part.data + part.size);
  for (const field *f = fields; !out->failed && f < fields + field_count; f++)
    if (f->place == like->place && f->wire.number == like->wire.number)
      out->data[start + (size_t)(f->wire.at - 1 - part.data)] = (char)number;
  return true;
}

static void mutate_protobuf(oxl_bytes part, oxl_random *random, oxl_text *out) {
  field_count = 0;
  list_fields(part, NULL, 0);
  if (!field_count) return mutate_bytes(part, out);
  for (int i = 0; i < 8; i++) {
    const field *f = &fields[below(random, field_count)];
    remember(f->place, f->wire.start, f->wire.at);
  }
  const field *f = choose_field(random);
  if (!below(random, 4) && change_alike(part, f, random, out)) return;
  oxl_text made = {0};
  size_t how = below(random, 10); /* With 0 the field goes. */
  bool is_message = f < &fields[field_count - 1] && f[1].parent == f;
  if (how == 1 || how == 2) put(&made, f->wire.start, f->wire.at);
  if (how == 1) put(&made, f->wire.start, f->wire.at);
  if (how == 2 || how == 3 || (how > 3 && is_message))
    put_remembered(&made, f->place, random);
  else if (how > 3)
    change_value(&f->wire, random, &made);
  for (; f; f = f->parent) {
    oxl_bytes around = f->parent ? f->parent->wire.bytes : part;
    oxl_text whole = {0};
    put(&whole, around.data, f->wire.start);
    oxl_text_append(&whole, made.data, made.size);
    put(&whole, f->wire.at, around.data + around.size);
    oxl_text_free(&made);
    made = whole;
    if (f->parent) wrap(&made, f->parent->wire.tag);
  }
  oxl_text_append(out, made.data, made.size);
  oxl_text_free(&made);
}

/* ---- Text ---- */

static int is_in_line(int c) { return c != '\n'; }
static int is_in_name(int c) { return isalnum(c) || c == '_' || c == '.'; }

static oxl_bytes choose_run(oxl_bytes text, int (*belongs)(int), oxl_random *random) {
  size_t start = below(random, text.size);
  while (start < text.size && !belongs(text.data[start])) start++;
  size_t end = start;
  while (start && belongs(text.data[start - 1])) start--;
  while (end < text.size && belongs(text.data[end])) end++;
  return (oxl_bytes){text.data + start, end - start};
}

static void mutate_text(oxl_bytes part, oxl_random *random, oxl_text *out) {
  static int (*const sorts[])(int) = {is_in_line, isgraph, is_in_name, isdigit};
  size_t sort = below(random, OXL_COUNT(sorts)), how = below(random, 8); /* With 0 the run goes. */
  oxl_bytes run = choose_run(part, sorts[sort], random),
            other = choose_run(part, sorts[sort], random);
  remember(sort, run.data, run.data + run.size);
  put(out, part.data, run.data);
  if (how && sorts[sort] == isdigit)
    oxl_text_printf(out, "%" PRId64, awkward_number(random, 0));
  else if (how > 4)
    oxl_text_append(out, other.data, other.size);
  else if (how)
    put_remembered(out, sort, random);
  bool keeps = how % 2 && (sorts[sort] == is_in_line || (sorts[sort] == isgraph && how == 1));
  if (keeps) oxl_text_append(out, sorts[sort] == is_in_line ? "\n" : " ", 1);
  put(out, run.data + (keeps ? 0 : run.size), part.data + part.size);
}

void fuzz_mutate(char kind, oxl_bytes part, oxl_random *random, oxl_text *out) {
  if (kind == 'b' || !part.size || !below(random, kind == 't' ? 4 : 12))
    mutate_bytes(part, out);
  else if (kind == 'f')
    mutate_element(part, below(random, 4) ? 4 : 1, random, out);
  else if (kind == 'p')
    mutate_protobuf(part, random, out);
  else
    mutate_text(part, random, out);
}
