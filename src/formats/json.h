/* Building JSON with Jansson from text and numbers that JSON cannot hold as they are. Like
 * Jansson's own, these give NULL when memory runs out, and take NULL as a failed argument. */
#ifndef OXL_FORMATS_JSON_H
#define OXL_FORMATS_JSON_H

#include <jansson.h>

#include "base/memory.h"
#include "base/text.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *oxl_json_bytes(oxl_bytes text);
json_t *oxl_json_string(const char *text); /* JSON's null for NULL. */
/* "NaN", "Infinity" and "-Infinity" are strings. */
json_t *oxl_json_number(double number);

json_t *oxl_json_integers(const int64_t *numbers, int64_t count);
/* As text, which loses no digit. */
json_t *oxl_element_json(const oxl_tensor *tensor, int64_t index);

/* Appends it compactly. A failure, or a NULL value, sets `text->failed`. */
void oxl_json_dump(const json_t *value, oxl_text *text);
/* Prints it in quotes, as oxl_json_bytes has it. False when memory runs out. */
bool oxl_json_print_string(FILE *stream, oxl_bytes text);

/* These take the item. A failure turns the container into NULL, so check once at the end. */
void oxl_json_append(json_t **array, json_t *item);
void oxl_json_set(json_t **object, const char *key, json_t *item);

#endif
