/* Which headings stand for which of the wanted values. */
#ifndef OXL_FORMATS_TABLE_HEADINGS_H
#define OXL_FORMATS_TABLE_HEADINGS_H

#include "base/map.h"
#include "formats/reading.h"

typedef enum {
  OXL_OTHER_NAME,
  OXL_LIKE_NAME, /* But for letter case, spaces and punctuation. */
  OXL_PART_NAME, /* NAME[3] */
  OXL_SAME_NAME
} oxl_name_match;

oxl_name_match oxl_match_heading(const char *heading, const char *name);

/* The wanted values by the letters and digits of their names. Starts as {0}. */
typedef struct {
  const oxl_reading *reading;
  struct oxl_name_entry *entries; /* One for each wanted value. */
  oxl_map by_letters;
} oxl_name_index;

bool oxl_index_names(oxl_name_index *index, const oxl_reading *reading);
void oxl_name_index_free(oxl_name_index *index);

/* Goes through the wanted values that a heading matches. Starts as {index, heading}. */
typedef struct {
  const oxl_name_index *index;
  const char *heading;
  size_t wanted; /* These two tell of the one that was found. */
  oxl_name_match match;

  size_t stem_size;
  uint64_t letters;
  const struct oxl_name_entry *next;
} oxl_name_cursor;

bool oxl_next_name(oxl_name_cursor *at);

#endif
