/* Protobuf's text format, turned into the wire format so that one reader serves both. */
#ifndef OXL_FORMATS_PROTO_TEXT_H
#define OXL_FORMATS_PROTO_TEXT_H

#include "base/text.h"

typedef enum {
  OXL_PROTO_INT, /* Booleans too. */
  OXL_PROTO_FLOAT,
  OXL_PROTO_BYTES,
  OXL_PROTO_MESSAGE,
  OXL_PROTO_SKIPPED /* Of any type. It is read and left out. */
} oxl_proto_kind;

/* A message is a list of these that ends with {0}. Numbers are below 16. */
typedef struct oxl_proto_field {
  const char *name;
  oxl_proto_kind kind;
  int number;
  const struct oxl_proto_field *fields; /* Of a message. */
} oxl_proto_field;

/* Whether the first thing in the text is one of the fields. */
bool oxl_proto_text_starts_with(const char *text, const oxl_proto_field *fields);
/* Appends to `wire`. An error names the line. */
oxl_status oxl_proto_text_to_wire(const char *text, const oxl_proto_field *fields, oxl_text *wire,
                                  oxl_error *err);

#endif
