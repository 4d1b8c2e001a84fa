/* Ways to look at a numeric tensor that is too large to read. */
#ifndef OXL_WORKSPACE_TENSOR_VIEW_H
#define OXL_WORKSPACE_TENSOR_VIEW_H

#include "tools/statistics.h"

enum { OXL_MOST_BINS = 48, OXL_MOST_LARGEST = 100 };

/* A tensor as a stack of tables. Trailing axes of size 1 do not count, and a vector is one column.
 * The axes before the table's own choose the table. */
typedef struct {
  int leading;               /* How many such axes there are. */
  int row_axis, column_axis; /* -1 when there is none. */
  int64_t rows, columns;
} oxl_tables;

oxl_tables oxl_tables_of(const oxl_shape *shape);
/* Whether it looks like [batch, height, width, channels]. A guess, for a first view only. */
bool oxl_has_channels_last(const oxl_shape *shape);

/* Of the finite elements, from their least to their greatest. Integers with a small range get a
 * bin each. Gives the number of bins, which is 0 when nothing is finite. */
int oxl_histogram(const oxl_tensor *tensor, const oxl_statistics *statistics,
                  double counts[OXL_MOST_BINS]);

/* The flat indices of the `most` largest of `size` elements from `first` on: largest first, and NaN
 * left out. Gives how many. */
int oxl_largest(const oxl_tensor *tensor, int64_t first, int64_t size, int most,
                int64_t indices[OXL_MOST_LARGEST]);

/* Shrinks the table that starts at element `first` to `rows` by `columns` cells, which is no more
 * than it has. A cell keeps what is most worth seeing: NaN, or else the greatest magnitude. */
void oxl_shrink_table(const oxl_tensor *tensor, int64_t first, int64_t rows, int64_t columns,
                      double *cells);

#endif
