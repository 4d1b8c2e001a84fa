/* The difference between two tables of numbers. Moving half a graph down a row, or renumbering its
 * boxes, adds one amount to long stretches of a column, and so takes a few numbers to say. */
#include "workspace/picture/picture.h"

enum { MOST_COLUMNS = 32 };

bool oxl_list_changes(oxl_table old, oxl_table now, size_t columns, size_t at,
                      oxl_numbers *changes) {
  static const int32_t zeros[MOST_COLUMNS];
  uint32_t added[MOST_COLUMNS] = {0};
  size_t inserted = now.rows > old.rows ? now.rows - old.rows : 0;
  for (size_t row = 0; row < now.rows; row++) {
    const int32_t *is = now.cells + row * columns, *was = zeros;
    if (row < at)
      was = old.cells + row * columns;
    else if (row >= at + inserted)
      was = old.cells + (row + old.rows - now.rows) * columns;
    for (size_t column = 0; column < columns; column++) {
      uint32_t amount = (uint32_t)is[column] - (uint32_t)was[column];
      if (amount == added[column]) continue;
      added[column] = amount;
      if (!OXL_PUSH(changes, (int32_t)(row * columns + column)) ||
          !OXL_PUSH(changes, (int32_t)amount))
        return false;
    }
  }
  return true;
}

void oxl_apply_changes(int32_t *cells, size_t count, size_t columns, const int32_t *changes,
                       size_t change_count, int sign) {
  uint32_t added[MOST_COLUMNS] = {0};
  for (size_t cell = 0, next = 0; cell < count; cell++) {
    if (next < change_count && (size_t)changes[next] == cell) {
      added[cell % columns] = (uint32_t)changes[next + 1] * (uint32_t)sign;
      next += 2;
    }
    cells[cell] = (int32_t)((uint32_t)cells[cell] + added[cell % columns]);
  }
}
