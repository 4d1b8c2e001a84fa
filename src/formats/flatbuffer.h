/* Reading FlatBuffers in place. Every offset is checked: what lies outside the bytes reads as
 * absent, and marks the buffer as damaged. Fields are numbered as in their schema, from 0. */
#ifndef OXL_FORMATS_FLATBUFFER_H
#define OXL_FORMATS_FLATBUFFER_H

#include "base/memory.h"

typedef struct {
  oxl_bytes bytes;
  bool damaged;
} oxl_flatbuffer;

/* {0} is an absent table, whose fields are all absent. */
typedef struct {
  oxl_flatbuffer *buffer;
  size_t at, vtable, field_count;
} oxl_flat_table;

/* {0} is an absent list. */
typedef struct {
  oxl_flatbuffer *buffer;
  size_t at, count, width;
} oxl_flat_list;

enum { OXL_FLAT_OFFSET = 4 }; /* The width of a table or text in a list. */

oxl_flat_table oxl_flat_root(oxl_flatbuffer *buffer);

/* A number of `width` bytes, taken as signed. */
int64_t oxl_flat_int(oxl_flat_table table, int field, size_t width, int64_t fallback);
float oxl_flat_float(oxl_flat_table table, int field); /* 0 if absent. */
oxl_flat_table oxl_flat_child(oxl_flat_table table, int field);
oxl_flat_list oxl_flat_items(oxl_flat_table table, int field, size_t width);
/* A text, or the contents of a list of numbers. */
oxl_bytes oxl_flat_bytes(oxl_flat_table table, int field, size_t width);

/* Past the end, each gives 0 or an absent table. */
int64_t oxl_flat_int_at(oxl_flat_list list, size_t index);
float oxl_flat_float_at(oxl_flat_list list, size_t index);
oxl_flat_table oxl_flat_table_at(oxl_flat_list list, size_t index);

/* A number or truth value of the map that is the root of a FlexBuffer. False if there is none. */
bool oxl_flex_number(oxl_bytes bytes, const char *key, double *number);

#endif
