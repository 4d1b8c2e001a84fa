/* Finding the table among a file's rows: its separator, titles, header and width. */
#ifndef OXL_FORMATS_TABLE_LAYOUT_H
#define OXL_FORMATS_TABLE_LAYOUT_H

#include "formats/table/grid.h"
#include "formats/table/headings.h"

typedef struct {
  oxl_grid grid;
  oxl_name_index names;
  char decimal_mark;     /* Or 0, if the cells have to tell. */
  const oxl_row *header; /* Or NULL. */
  const oxl_row *rows;   /* Of data; there is at least one, and each has `width` cells or more. */
  size_t row_count, width;
} oxl_table;

/* Free the table's grid and names either way. */
oxl_status oxl_table_find(const char *text, const oxl_reading *reading, oxl_table *table,
                          oxl_error *err);

#endif
