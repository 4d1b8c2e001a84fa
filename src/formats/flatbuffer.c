#include "formats/flatbuffer.h"

#include <string.h>

static bool holds(oxl_bytes bytes, uint64_t at, uint64_t size) {
  return at <= bytes.size && size <= bytes.size - at;
}

static uint64_t unsigned_at(oxl_bytes bytes, uint64_t at, size_t width) {
  uint64_t number = 0;
  for (size_t i = 0; holds(bytes, at, width) && i < width; i++)
    number |= (uint64_t)bytes.data[at + i] << 8 * i;
  return number;
}

static int64_t signed_at(oxl_bytes bytes, uint64_t at, size_t width) {
  uint64_t sign = (uint64_t)1 << (8 * width - 1);
  return (int64_t)((unsigned_at(bytes, at, width) ^ sign) - sign);
}

static float float_of(int64_t bits) {
  uint32_t word = (uint32_t)bits;
  float number;
  memcpy(&number, &word, sizeof number);
  return number;
}

static bool check(oxl_flatbuffer *buffer, uint64_t at, uint64_t size) {
  bool sound = holds(buffer->bytes, at, size);
  buffer->damaged |= !sound;
  return sound;
}

/* `offset_at` has been checked. */
static oxl_flat_table table_behind(oxl_flatbuffer *buffer, size_t offset_at) {
  uint64_t at = offset_at + unsigned_at(buffer->bytes, offset_at, 4);
  uint64_t vtable = at - (uint64_t)signed_at(buffer->bytes, at, 4);
  uint64_t size = unsigned_at(buffer->bytes, vtable, 2);
  if (!check(buffer, at, 4) || !check(buffer, vtable, size < 4 ? UINT64_MAX : size))
    return (oxl_flat_table){0};
  return (oxl_flat_table){buffer, (size_t)at, (size_t)vtable, (size_t)(size - 4) / 2};
}

oxl_flat_table oxl_flat_root(oxl_flatbuffer *buffer) {
  return check(buffer, 0, 4) ? table_behind(buffer, 0) : (oxl_flat_table){0};
}

/* 0 if it is absent. */
static size_t field_at(oxl_flat_table table, int field, size_t width) {
  if ((size_t)field >= table.field_count) return 0;
  uint64_t offset = unsigned_at(table.buffer->bytes, table.vtable + 4 + 2 * (size_t)field, 2);
  return offset && check(table.buffer, table.at + offset, width) ? table.at + (size_t)offset : 0;
}

int64_t oxl_flat_int(oxl_flat_table table, int field, size_t width, int64_t fallback) {
  size_t at = field_at(table, field, width);
  return at ? signed_at(table.buffer->bytes, at, width) : fallback;
}

float oxl_flat_float(oxl_flat_table table, int field) {
  return float_of(oxl_flat_int(table, field, 4, 0));
}

oxl_flat_table oxl_flat_child(oxl_flat_table table, int field) {
  size_t at = field_at(table, field, OXL_FLAT_OFFSET);
  return at ? table_behind(table.buffer, at) : (oxl_flat_table){0};
}

oxl_flat_list oxl_flat_items(oxl_flat_table table, int field, size_t width) {
  size_t offset_at = field_at(table, field, OXL_FLAT_OFFSET);
  if (!offset_at) return (oxl_flat_list){0};
  uint64_t at = offset_at + unsigned_at(table.buffer->bytes, offset_at, 4);
  uint64_t count = unsigned_at(table.buffer->bytes, at, 4);
  if (!check(table.buffer, at, 4 + count * width)) return (oxl_flat_list){0};
  return (oxl_flat_list){table.buffer, (size_t)at + 4, (size_t)count, width};
}

oxl_bytes oxl_flat_bytes(oxl_flat_table table, int field, size_t width) {
  oxl_flat_list list = oxl_flat_items(table, field, width);
  return (oxl_bytes){list.buffer ? list.buffer->bytes.data + list.at : (const uint8_t *)"",
                     list.count * width};
}

int64_t oxl_flat_int_at(oxl_flat_list list, size_t index) {
  if (index >= list.count) return 0;
  return signed_at(list.buffer->bytes, list.at + index * list.width, list.width);
}

float oxl_flat_float_at(oxl_flat_list list, size_t index) {
  return float_of(oxl_flat_int_at(list, index));
}

oxl_flat_table oxl_flat_table_at(oxl_flat_list list, size_t index) {
  if (index >= list.count) return (oxl_flat_table){0};
  return table_behind(list.buffer, list.at + index * OXL_FLAT_OFFSET);
}

/* ---- FlexBuffers. Offsets point backwards; one that wraps round lies outside the bytes. ---- */

enum { FLEX_INT = 1, FLEX_UINT = 2, FLEX_FLOAT = 3, FLEX_MAP = 9, FLEX_BOOL = 26 };

static bool is_width(uint64_t width) { return width && width <= 8 && !(width & (width - 1)); }

static bool flex_value(oxl_bytes bytes, uint64_t at, size_t width, uint64_t type, double *number) {
  uint64_t bits = unsigned_at(bytes, at, width);
  if (type == FLEX_INT)
    *number = (double)signed_at(bytes, at, width);
  else if (type == FLEX_UINT || type == FLEX_BOOL)
    *number = (double)bits;
  else if (type == FLEX_FLOAT && width == 4)
    *number = float_of((int64_t)bits);
  else if (type == FLEX_FLOAT && width == 8)
    memcpy(number, &bits, sizeof *number);
  else
    return false;
  return true;
}

bool oxl_flex_number(oxl_bytes bytes, const char *key, double *number) {
  size_t root_width = (size_t)unsigned_at(bytes, (uint64_t)bytes.size - 1, 1);
  uint64_t root_type = unsigned_at(bytes, (uint64_t)bytes.size - 2, 1);
  if (!is_width(root_width) || root_type >> 2 != FLEX_MAP) return false;
  size_t width = (size_t)1 << (root_type & 3), key_size = strlen(key) + 1;
  uint64_t root = (uint64_t)bytes.size - 2 - root_width;
  uint64_t values = root - unsigned_at(bytes, root, root_width);
  uint64_t count = unsigned_at(bytes, values - width, width);
  uint64_t keys = values - 3 * width - unsigned_at(bytes, values - 3 * width, width);
  uint64_t key_width = unsigned_at(bytes, values - 2 * width, width);
  if (!is_width(key_width) || count > bytes.size || !holds(bytes, values, count * (width + 1)))
    return false;
  for (uint64_t i = 0; i < count; i++) {
    uint64_t at = keys + i * key_width, text = at - unsigned_at(bytes, at, (size_t)key_width);
    if (holds(bytes, text, key_size) && !memcmp(bytes.data + text, key, key_size))
      return flex_value(bytes, values + i * width, width,
                        unsigned_at(bytes, values + count * width + i, 1) >> 2, number);
  }
  return false;
}
