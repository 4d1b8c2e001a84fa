#include "formats/wire_writer.h"

#include <string.h>

#include "base/cstring.h"
#include "base/file.h"

enum { SMALLEST_WEIGHT = 256 }; /* Anything shorter is not worth counting. */

void oxl_writer_start(oxl_wire_writer *w, FILE *stream) {
  w->stream = stream;
  w->size = 0;
  w->messages_written = 0;
}

void oxl_writer_free(oxl_wire_writer *w) {
  oxl_free(w->message_sizes.items);
  *w = (oxl_wire_writer){0};
}

void oxl_put_raw(oxl_wire_writer *w, oxl_bytes bytes) {
  for (size_t at = 0; w->stream && at < bytes.size; at += OXL_FILE_CHUNK) {
    size_t size = bytes.size - at < OXL_FILE_CHUNK ? bytes.size - at : OXL_FILE_CHUNK;
    if (fwrite(bytes.data + at, 1, size, w->stream) < size) break;
    if (size >= SMALLEST_WEIGHT) oxl_file_passed(size);
  }
  w->size += bytes.size;
}

static void put_varint(oxl_wire_writer *w, uint64_t number) {
  do {
    if (w->stream) putc_unlocked((int)(number & 127) | (number > 127 ? 128 : 0), w->stream);
    w->size++;
    number >>= 7;
  } while (number);
}

void oxl_put_number(oxl_wire_writer *w, uint32_t tag, uint64_t number) {
  put_varint(w, tag);
  if (oxl_tag_type(tag) == OXL_WIRE_VARINT) {
    put_varint(w, number);
  } else {
    size_t size = oxl_tag_type(tag) == OXL_WIRE_FIXED32 ? 4 : 8;
    oxl_put_raw(w, (oxl_bytes){(const uint8_t *)&number, size});
  }
}

void oxl_put_header(oxl_wire_writer *w, uint32_t tag, uint64_t size) {
  put_varint(w, tag);
  put_varint(w, size);
}

void oxl_put_bytes(oxl_wire_writer *w, uint32_t tag, oxl_bytes bytes) {
  oxl_put_header(w, tag, bytes.size);
  oxl_put_raw(w, bytes);
}

void oxl_put_string(oxl_wire_writer *w, uint32_t tag, const char *text) {
  if (text) oxl_put_bytes(w, tag, oxl_bytes_of(text));
}

void oxl_put_field(oxl_wire_writer *w, const oxl_wire *wire) {
  oxl_put_raw(w, (oxl_bytes){wire->start, (size_t)(wire->at - wire->start)});
}

size_t oxl_begin_message(oxl_wire_writer *w, uint32_t tag) {
  put_varint(w, tag);
  if (w->stream) {
    put_varint(w, w->message_sizes.items[w->messages_written++]);
  } else if (!OXL_PUSH(&w->message_sizes, w->size)) { /* Its start, until it ends. */
    w->out_of_memory = true;
  }
  return w->message_sizes.count - 1;
}

void oxl_end_message(oxl_wire_writer *w, size_t begun) {
  if (w->stream || w->out_of_memory) return;
  uint64_t *size = &w->message_sizes.items[begun];
  *size = w->size - *size;
  put_varint(w, *size);
}

static void copy_fields_below(oxl_wire_writer *w, oxl_wire_rest *rest, uint32_t number) {
  oxl_wire *wire = &rest->wire;
  while (oxl_wire_next(wire)) {
    if (oxl_tag_number(wire->tag) >= number) {
      wire->at = wire->start;
      return;
    }
    const uint32_t *replaced = rest->replaced;
    while (*replaced && *replaced != wire->tag) replaced++;
    if (!*replaced) oxl_put_field(w, wire);
  }
}

void oxl_copy_up_to(oxl_wire_writer *w, oxl_wire_rest *rest, uint32_t tag) {
  copy_fields_below(w, rest, oxl_tag_number(tag));
}

void oxl_copy_rest(oxl_wire_writer *w, oxl_wire_rest *rest) {
  copy_fields_below(w, rest, UINT32_MAX);
}
