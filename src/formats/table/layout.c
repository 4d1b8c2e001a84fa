#include "formats/table/layout.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ROWS_ABOVE = 30 };
enum { HEADER_UNSAID = -1, HEADER_YES, HEADER_NO };

/* A number is no proof of a header, though inputs are often called "0", and neither is one name
 * among numbers. */
static size_t count_names(const oxl_grid *grid, const oxl_row *row, const oxl_name_index *names) {
  size_t count = 0, numbers = 0;
  for (size_t k = 0; k < row->filled; k++) {
    bool is_number = oxl_cell_is_number(oxl_cell(grid, row, k));
    numbers += is_number;
    count += !is_number && oxl_next_name(&(oxl_name_cursor){names, oxl_cell_text(grid, row, k)});
  }
  return numbers && count < 2 ? 0 : count;
}

/* The row near the top that names the most inputs, or NULL. */
static const oxl_row *row_of_names(const oxl_grid *grid, const oxl_name_index *names) {
  const oxl_row *best = &grid->comment;
  size_t most = count_names(grid, best, names);
  /* Below the first row, a string that spells its input's name is only a string. */
  size_t rows = grid->has_strings && names->reading->wanted_count == 1 &&
                        grid->rows.items[0].count == grid->rows.items[grid->rows.count - 1].count
                    ? 1
                    : MOST_ROWS_ABOVE;
  for (size_t i = 0; i < grid->rows.count && i < rows; i++) {
    size_t count = count_names(grid, &grid->rows.items[i], names);
    if (count > most || (count == most && best == &grid->comment))
      most = count, best = &grid->rows.items[i];
  }
  return most ? best : NULL;
}

/* A mistyped number, or a spreadsheet's error, must be reported and never pass for a heading. */
static bool is_word(oxl_bytes cell) {
  if (oxl_cell_is_missing(cell) || oxl_cell_is_number(cell)) return false;
  const char *text = (const char *)cell.data;
  size_t letters = 0;
  for (const char *at = text; *at; at++) letters += isalpha((unsigned char)*at) || *at & 0x80;
  return letters > (strpbrk(text, "0123456789") == text + strspn(text, "+-.(") ? 3U : 0U) &&
         !(text[0] == '#' && strchr("!?", text[cell.size - 1]));
}

/* Whether a row holds words, and no numbers, where `model`, a row of data, has numbers. A shorter
 * row that starts with a word is a title, whatever follows. */
static bool is_above_data(const oxl_grid *grid, const oxl_row *row, const oxl_row *model) {
  size_t words = 0, numbers = 0;
  for (size_t k = 0; k < row->filled; k++) {
    if (!oxl_cell_is_number(oxl_cell(grid, model, k))) continue;
    words += is_word(oxl_cell(grid, row, k));
    numbers += oxl_cell_is_number(oxl_cell(grid, row, k));
  }
  if (words && !numbers) return true;
  bool is_title = row->filled < model->filled || (row->filled > model->count && words);
  return is_title && (words || row->filled == 1) && is_word(oxl_cell(grid, row, 0));
}

/* pandas heads unnamed columns 0, 1, 2 and so on. */
static bool counts_up(const oxl_grid *grid, const oxl_row *row, size_t from) {
  for (size_t k = from; k < row->filled; k++) {
    char number[24];
    snprintf(number, sizeof number, "%zu", k - from);
    if (strcmp(oxl_cell_text(grid, row, k), number) != 0) return false;
  }
  return row->filled > from;
}

static bool has_fraction(const oxl_grid *grid, const oxl_row *row) {
  for (size_t k = 0; k < row->filled; k++)
    if (strpbrk(oxl_cell_text(grid, row, k), ".,")) return true;
  return false;
}

static void drop_rows(oxl_table *t, size_t count) {
  t->rows += count;
  t->row_count -= count;
}

static oxl_status find_header(oxl_table *t, int said, oxl_error *err) {
  const oxl_grid *grid = &t->grid;
  const oxl_row *top = t->rows, *last = top + t->row_count - 1;
  if (said == HEADER_NO) return OXL_OK;
  t->header = row_of_names(grid, &t->names);
  if (t->header && t->header != &grid->comment &&
      !is_above_data(grid, t->header + (t->header < last), last)) {
    drop_rows(t, (size_t)(t->header - top) + 1);
    return OXL_OK;
  }
  const oxl_row *named = t->header;
  const oxl_row *model = t->row_count > 2 * MOST_ROWS_ABOVE ? top + MOST_ROWS_ABOVE : last;
  while (model > top && (!model->filled || model->filled < model[-1].filled) &&
         !is_above_data(grid, model - 1, model))
    model--;
  while (t->rows < model && is_above_data(grid, t->rows, model)) drop_rows(t, 1);
  const oxl_row *above = t->rows > top ? t->rows - 1 : &grid->comment;
  if (named && named->filled >= model->filled) above = named;
  t->header = above->filled >= model->filled && above->filled <= model->count ? above : NULL;
  if (named && !t->header && named->filled > model->count) t->header = named;
  if (t->header && (said == HEADER_UNSAID || t->header != &grid->comment)) return OXL_OK;
  if (said == HEADER_YES || (!oxl_cell(grid, t->rows, 0).size && counts_up(grid, t->rows, 1))) {
    t->header = t->rows;
    drop_rows(t, 1);
  } else if (t->rows->filled > 2 && counts_up(grid, t->rows, 0) && has_fraction(grid, last)) {
    return oxl_fail(err, OXL_BAD_INPUT,
                    "line %u, which reads 0, 1, 2, may be a header or data. Say which with "
                    "--header yes or --header no",
                    t->rows->line);
  }
  return OXL_OK;
}

static oxl_status find_width(oxl_table *t, oxl_error *err) {
  const oxl_row *widest = t->header ? t->header : t->rows;
  for (const oxl_row *row = t->rows; row < t->rows + t->row_count; row++)
    if (row->filled > widest->filled) widest = row;
  t->width = widest->filled ? widest->filled : 1;
  const oxl_row *narrow = t->header && t->header->count < t->width ? t->header : NULL;
  for (const oxl_row *row = t->rows; !narrow && row < t->rows + t->row_count; row++)
    if (row->count < t->width) narrow = row;
  if (!narrow) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "line %u has %u cell%s, starting with '%.40s', but line %u has %zu. Give every "
                  "row the same number%s",
                  narrow->line, narrow->count, oxl_plural(narrow->count),
                  oxl_cell_text(&t->grid, narrow, 0), widest->line, t->width,
                  t->grid.separator == ',' ? ", and put a cell that holds a comma in quotes" : "");
}

static bool is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

/* "1,5" on every line is two columns of integers, or one column with decimal commas. Gives the
 * first such row, unless some line shows that it is two columns. */
static const oxl_row *doubtful_comma(const oxl_grid *grid, size_t *rows) {
  const oxl_row *first = NULL;
  *rows = 0;
  for (size_t index = 0; index < grid->rows.count; index++) {
    const oxl_row *row = &grid->rows.items[index];
    const char *whole = oxl_cell_text(grid, row, 0);
    oxl_bytes fraction = oxl_cell(grid, row, 1);
    if (!*rows && row->count == 1 && is_word(oxl_cell(grid, row, 0))) continue;
    if (row->count > 2 || !is_digits(whole + (*whole == '-'))) return NULL;
    if (row->count == 2 &&
        (!isdigit(fraction.data[0]) || memchr(fraction.data, '.', fraction.size)))
      return NULL;
    if (row->count == 2 && !first) first = row;
    ++*rows;
  }
  return first;
}

static oxl_status settle_comma(const oxl_table *t, const oxl_type *type, bool *is_decimal,
                               oxl_error *err) {
  size_t rows;
  const oxl_row *row = doubtful_comma(&t->grid, &rows);
  *is_decimal = row && t->decimal_mark == ',';
  if (!row || t->decimal_mark || !oxl_dtype_is_float(type->dtype)) return OXL_OK;
  oxl_shape shape;
  bool as_two = oxl_shape_for_table(type, (int64_t)rows, 2, &shape);
  if (as_two && shape.rank && type->rank > 0 && type->dims[type->rank - 1].size == 2) return OXL_OK;
  *is_decimal = oxl_shape_for_count(type, (int64_t)rows, &shape, err) == OXL_OK;
  if (!as_two || !*is_decimal) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "line %u: '%.20s,%.20s' may be one number or two. Say which with --decimal comma "
                  "or --decimal point",
                  row->line, oxl_cell_text(&t->grid, row, 0), oxl_cell_text(&t->grid, row, 1));
}

static oxl_status split(const char *text, const oxl_reading *reading, oxl_table *t,
                        oxl_error *err) {
  int separator = -1, mark = -1;
  OXL_TRY(oxl_option_choice(reading, OXL_OPTION_SEPARATOR, "comma|semicolon|tab|bar|space|,|;",
                            &separator, err));
  OXL_TRY(oxl_option_choice(reading, OXL_OPTION_DECIMAL, "point|comma|.|,", &mark, err));
  if (mark >= 0) t->decimal_mark = ".,"[mark % 2];
  /* Excel's way of naming the separator. The end of its line stays, to keep the numbering. */
  bool is_named = strncmp(text, "sep=", 4) == 0 && text[4] && text[5] && strchr("\r\n", text[5]);
  if (is_named) {
    t->grid.separator = text[4];
    text += 5;
  }
  if (separator >= 0) t->grid.separator = ",;\t| ,;"[separator];
  bool is_guess = !t->grid.separator;
  if (is_guess) OXL_TRY(oxl_choose_separator(text, &t->grid.separator, err));
  const oxl_type *type = oxl_wanted_tensor(reading);
  if (is_guess && t->grid.separator == ' ' && type->dtype == OXL_STRING) t->grid.separator = ',';
  OXL_TRY(oxl_grid_split(&t->grid, text, SIZE_MAX, err));
  bool is_decimal = false;
  if (is_guess && t->grid.separator == ',' && t->grid.rows.count)
    OXL_TRY(settle_comma(t, type, &is_decimal, err));
  if (!is_decimal) return OXL_OK;
  oxl_grid_free(&t->grid);
  t->grid.separator = '\n';
  return oxl_grid_split(&t->grid, text, SIZE_MAX, err);
}

oxl_status oxl_table_find(const char *text, const oxl_reading *reading, oxl_table *t,
                          oxl_error *err) {
  *t = (oxl_table){0};
  for (size_t i = 0; i < reading->wanted_count; i++)
    t->grid.has_strings |= oxl_tensor_type(reading->wanted[i].type)->dtype == OXL_STRING;
  int header = HEADER_UNSAID;
  OXL_TRY(oxl_option_choice(reading, OXL_OPTION_HEADER, "yes|no", &header, err));
  OXL_TRY(split(text, reading, t, err));
  t->rows = t->grid.rows.items;
  t->row_count = t->grid.rows.count;
  if (!oxl_index_names(&t->names, reading)) return oxl_no_memory(err);
  if (t->row_count) OXL_TRY(find_header(t, header, err));
  if (!t->row_count) return oxl_fail(err, OXL_BAD_INPUT, "it has no rows of data");
  return find_width(t, err);
}
