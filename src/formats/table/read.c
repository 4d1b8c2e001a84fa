/* From a table's columns to tensors. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/encoding.h"
#include "formats/table.h"
#include "formats/table/layout.h"

/* The columns that one wanted value gets. */
typedef struct {
  const char *name;
  const oxl_type *type;
  size_t *items, count, capacity;
  oxl_name_match match; /* Of its columns' headings. */
} selection;

typedef struct {
  oxl_table table;
  const oxl_reading *reading;
  selection *selections;
  size_t selection_count, missing;
  oxl_error *err;
} reader;

static const char *heading(const reader *r, size_t column) {
  return r->table.header ? oxl_cell_text(&r->table.grid, r->table.header, column) : "";
}

static oxl_status select_column(reader *r, selection *s, size_t column) {
  return OXL_PUSH(s, column) ? OXL_OK : oxl_no_memory(r->err);
}

/* Of the columns after the first `before`, those stay whose headings match best. */
static oxl_status offer_column(reader *r, selection *s, size_t before, size_t column,
                               oxl_name_match match) {
  if (match > s->match) s->match = match, s->count = before;
  return match && match == s->match ? select_column(r, s, column) : OXL_OK;
}

static oxl_status check_unique(const reader *r, const selection *s, size_t before,
                               const char *name) {
  if (s->match == OXL_PART_NAME || s->count <= before + 1) return OXL_OK;
  return oxl_fail(r->err, OXL_BAD_INPUT,
                  "line %u: columns %zu and %zu are both called '%.80s'. Rename one",
                  r->table.header->line, s->items[before] + 1, s->items[before + 1] + 1, name);
}

static oxl_status select_by_name(reader *r, selection *s, const char *name) {
  size_t before = s->count;
  s->match = OXL_OTHER_NAME;
  for (size_t k = 0; k < r->table.width; k++)
    OXL_TRY(offer_column(r, s, before, k, oxl_match_heading(heading(r, k), name)));
  return check_unique(r, s, before, name);
}

/* A heading, a number from 1, or a range such as 2-5 or 2-. */
static oxl_status select_listed(reader *r, selection *s, const char *item) {
  size_t before = s->count;
  char *end;
  size_t first = strtoul(item, &end, 10), last = first;
  if (*end == '-') last = *++end ? strtoul(end, &end, 10) : r->table.width;
  if (*end || first < 1 || first > last || last > r->table.width) {
    OXL_TRY(select_by_name(r, s, item));
  } else {
    for (size_t k = first; k <= last; k++) OXL_TRY(select_column(r, s, k - 1));
  }
  if (s->count > before) return OXL_OK;
  return oxl_fail(r->err, OXL_BAD_USAGE, "--columns asks for '%.80s', which is none of its %zu",
                  item, r->table.width);
}

static oxl_status select_list(reader *r, selection *s, const char *list) {
  while (*list) {
    char item[256];
    size_t size = strcspn(list, ",");
    snprintf(item, sizeof item, "%.*s", (int)oxl_min((int64_t)size, 255), list);
    OXL_TRY(select_listed(r, s, item));
    list += size + strspn(list + size, ", ");
  }
  return s->count ? OXL_OK : oxl_fail(r->err, OXL_BAD_USAGE, "--columns lists no columns");
}

/* A margin, or the row numbers that pandas and R put under an empty heading. */
static bool is_margin(const reader *r, size_t column, bool is_leftmost) {
  const oxl_table *t = &r->table;
  if (t->width == 1) return false;
  if (column == 0 && *heading(r, 1) && oxl_choice_index("|Unnamed: 0", heading(r, 0)) >= 0)
    return true;
  /* With no header to go by, an empty column after others is missing values. */
  if (t->header ? *heading(r, column) : t->row_count == 1 || !is_leftmost) return false;
  for (size_t i = 0; i < t->row_count; i++)
    if (oxl_cell(&t->grid, &t->rows[i], column).size) return false;
  return true;
}

static oxl_status shape_of(const reader *r, const selection *s, oxl_shape *shape) {
  int64_t rows = (int64_t)r->table.row_count, columns = (int64_t)s->count;
  bool is_list = !r->table.header && (rows == 1 || columns == 1);
  if (!is_list && oxl_shape_for_table(s->type, rows, columns, shape)) return OXL_OK;
  if (is_list || columns == 1) return oxl_shape_for_count(s->type, rows * columns, shape, r->err);
  bool has_too_few = s->type->rank > 0 && s->type->dims[s->type->rank - 1].size > columns;
  return oxl_fail(r->err, OXL_BAD_INPUT, "%zu row%s of %zu columns cannot make %s%s", (size_t)rows,
                  oxl_plural((size_t)rows), s->count, oxl_type_label(s->type).text,
                  has_too_few ? "" : ". To use some of the columns, list them with --columns");
}

/* An input called x that takes three columns is not just the first of x, y and z. */
static bool takes_one_column(const reader *r, const selection *s) {
  const oxl_type *type = s->type;
  oxl_shape shape;
  if (type->rank > 1 && type->dims[type->rank - 1].size != 1) return false;
  return oxl_shape_for_table(type, (int64_t)r->table.row_count, 1, &shape);
}

static bool has_only_words(const oxl_table *t, size_t column) {
  bool any = false;
  for (size_t i = 0; i < t->row_count; i++) {
    oxl_bytes cell = oxl_cell(&t->grid, &t->rows[i], column);
    if (oxl_cell_is_number(cell)) return false;
    any |= !oxl_cell_is_missing(cell);
  }
  return any;
}

/* Labels and remarks are left out, if that leaves exactly the columns that the input takes. */
static void drop_words(const reader *r, selection *s) {
  int64_t wanted = s->type->rank > 1 ? s->type->dims[s->type->rank - 1].size : -1;
  if (s->type->dtype == OXL_STRING || wanted < 1 || (int64_t)s->count <= wanted) return;
  size_t kept = 0;
  for (size_t k = 0; k < s->count; k++) kept += !has_only_words(&r->table, s->items[k]);
  if ((int64_t)kept != wanted) return;
  kept = 0;
  for (size_t k = 0; k < s->count; k++)
    if (!has_only_words(&r->table, s->items[k])) s->items[kept++] = s->items[k];
  s->count = kept;
}

static oxl_status select_for_one(reader *r, selection *s) {
  const char *list = oxl_option_text(r->reading, OXL_OPTION_COLUMNS);
  if (list) return select_list(r, s, list);
  OXL_TRY(select_by_name(r, s, s->name));
  if (s->count > 1 || (s->count && takes_one_column(r, s))) return OXL_OK;
  s->count = 0;
  for (size_t k = 0; k < r->table.width; k++)
    if (!is_margin(r, k, !s->count)) OXL_TRY(select_column(r, s, k));
  drop_words(r, s);
  return s->count ? OXL_OK : oxl_fail(r->err, OXL_BAD_INPUT, "it has no columns of data");
}

static oxl_status select_all(reader *r) {
  const oxl_reading *reading = r->reading;
  r->selection_count = reading->wanted_count ? reading->wanted_count : 1;
  r->selections = oxl_alloc(r->selection_count, sizeof *r->selections);
  if (!r->selections) return oxl_no_memory(r->err);
  for (size_t i = 0; i < r->selection_count; i++) {
    oxl_wanted wanted = reading->wanted_count ? reading->wanted[i] : (oxl_wanted){""};
    r->selections[i] = (selection){wanted.name, oxl_tensor_type(wanted.type)};
  }
  if (r->selection_count == 1) return select_for_one(r, r->selections);
  for (size_t k = 0; k < r->table.width; k++)
    for (oxl_name_cursor at = {&r->table.names, heading(r, k)}; oxl_next_name(&at);)
      OXL_TRY(offer_column(r, &r->selections[at.wanted], 0, k, at.match));
  size_t found = 0;
  for (size_t i = 0; i < r->selection_count; i++) {
    OXL_TRY(check_unique(r, &r->selections[i], 0, r->selections[i].name));
    found += r->selections[i].count;
  }
  if (found) return OXL_OK;
  return oxl_fail(r->err, OXL_BAD_INPUT,
                  "the model has %zu inputs, so the table needs a header that names them, such as "
                  "'%.80s' and '%.80s'. Line %u starts with '%.40s'",
                  r->selection_count, r->selections[0].name, r->selections[1].name,
                  r->table.grid.rows.items[0].line,
                  oxl_cell_text(&r->table.grid, r->table.grid.rows.items, 0));
}

static oxl_status at_cell(const reader *r, oxl_status status, const oxl_row *row, size_t column) {
  if (*heading(r, column))
    return oxl_context(r->err, status, "line %u, column '%.80s'", row->line, heading(r, column));
  return oxl_context(r->err, status, "line %u, column %zu", row->line, column + 1);
}

/* The first number that reads only one way tells the mark. 1.234 is a thousand in many countries,
 * but in those a table has semicolons, or some other number with a decimal comma. */
static oxl_status find_decimal_mark(reader *r) {
  oxl_table *t = &r->table;
  const oxl_row *doubtful_row = NULL;
  size_t doubtful_column = 0;
  for (const oxl_row *row = t->rows; row < t->rows + t->row_count; row++) {
    for (const selection *s = r->selections; s < r->selections + r->selection_count; s++) {
      for (size_t k = 0; s->type->dtype != OXL_STRING && k < s->count; k++) {
        oxl_bytes cell = oxl_cell(&t->grid, row, s->items[k]);
        const char *mark = strpbrk((const char *)cell.data, ".,");
        if (!mark) continue;
        oxl_number number;
        bool point = !oxl_cell_number(cell, '.', &number);
        bool comma = !oxl_cell_number(cell, ',', &number);
        if (point != comma) {
          t->decimal_mark = point ? '.' : ',';
          return OXL_OK;
        }
        if (point && !doubtful_row && (*mark == ',' || t->grid.separator == ';'))
          doubtful_row = row, doubtful_column = s->items[k];
      }
    }
  }
  t->decimal_mark = '.';
  if (!doubtful_row) return OXL_OK;
  oxl_error_set(r->err,
                "'%.40s' may have decimals or thousands. Name the decimal mark with --decimal "
                "point or --decimal comma",
                oxl_cell_text(&t->grid, doubtful_row, doubtful_column));
  return at_cell(r, OXL_BAD_INPUT, doubtful_row, doubtful_column);
}

static oxl_status add_number(reader *r, oxl_numbers *numbers, const oxl_row *row, size_t column) {
  oxl_bytes cell = oxl_cell(&r->table.grid, row, column);
  oxl_number number;
  const char *fault = oxl_cell_number(cell, r->table.decimal_mark, &number);
  if (!fault) return oxl_numbers_add(numbers, number, r->err);
  const char *text = (const char *)cell.data;
  if (oxl_cell_is_missing(cell)) {
    if (numbers->wanted && !oxl_dtype_is_float(numbers->wanted))
      return oxl_fail(r->err, OXL_BAD_INPUT, "the value is missing, and %s has no NaN. Fill it in",
                      oxl_dtype_name(numbers->wanted));
    if (!r->missing++) oxl_note(r->reading, "missing values are NaN, first on line %u", row->line);
    return oxl_numbers_add(numbers, (oxl_number){OXL_F64, .real = NAN}, r->err);
  }
  if (oxl_cell_is_number(cell))
    return oxl_fail(r->err, OXL_BAD_INPUT,
                    "'%.40s' does not go with the decimal %s of the rest. Use one mark throughout",
                    text, r->table.decimal_mark == '.' ? "point" : "comma");
  return oxl_fail(r->err, OXL_BAD_INPUT, "'%.40s' is %s. Correct it%s%s", text, fault,
                  row == r->table.rows && !r->table.header ? ", or say --header yes" : "",
                  r->selection_count == 1 && r->table.width > 1
                      ? ", or choose other columns with --columns"
                      : "");
}

/* Strings go straight into `tensor`, and numbers into `numbers`. */
static oxl_status read_cells(reader *r, const selection *s, oxl_tensor *tensor,
                             oxl_numbers *numbers) {
  const oxl_table *t = &r->table;
  int64_t index = 0;
  for (const oxl_row *row = t->rows; row < t->rows + t->row_count; row++) {
    for (size_t k = 0; k < s->count; k++) {
      oxl_status status;
      if (tensor->dtype == OXL_STRING) {
        oxl_bytes cell = oxl_cell(&t->grid, row, s->items[k]);
        status = oxl_check_utf8(cell, r->err);
        if (status == OXL_OK) status = oxl_tensor_set_string(tensor, index++, cell, r->err);
      } else {
        status = add_number(r, numbers, row, s->items[k]);
      }
      if (status != OXL_OK) return at_cell(r, status, row, s->items[k]);
    }
  }
  return OXL_OK;
}

static oxl_status read_selection(reader *r, const selection *s, oxl_data_set *set) {
  oxl_shape shape;
  oxl_status status = shape_of(r, s, &shape);
  if (status != OXL_OK) return oxl_context(r->err, status, "input '%s'", s->name);
  oxl_datum datum = {OXL_TENSOR};
  oxl_numbers numbers = {0};
  bool is_text = s->type->dtype == OXL_STRING;
  OXL_TRY(is_text ? oxl_tensor_create(&datum.tensor, OXL_STRING, &shape, r->err)
                  : oxl_numbers_create(&numbers, s->type->dtype, &shape, r->err));
  status = read_cells(r, s, &datum.tensor, &numbers);
  if (!is_text) datum.tensor = numbers.tensor;
  if (status == OXL_OK) status = oxl_data_set_add(set, s->name, &datum, r->err);
  oxl_datum_release(&datum);
  return status;
}

static void note_columns(const reader *r, const char *what, const selection *s) {
  enum { MOST_LISTED = 6 };
  oxl_text list = {0};
  for (size_t k = 0; k < s->count && k < MOST_LISTED; k++) {
    if (k) oxl_text_printf(&list, ", ");
    if (*heading(r, s->items[k])) {
      oxl_text_printf(&list, "'%.40s'", heading(r, s->items[k]));
    } else {
      oxl_text_printf(&list, "%zu", s->items[k] + 1);
    }
  }
  if (s->count > MOST_LISTED) oxl_text_printf(&list, " and %zu more", s->count - MOST_LISTED);
  if (s->count)
    oxl_note(r->reading, "%s column%s %s", what, oxl_plural(s->count), oxl_text_string(&list));
  oxl_text_free(&list);
}

static oxl_status note_selections(reader *r) {
  if (r->selection_count == 1 && r->table.header) note_columns(r, "taking", r->selections);
  bool *used = oxl_alloc(r->table.width, sizeof *used);
  if (!used) return oxl_no_memory(r->err);
  for (const selection *s = r->selections; s < r->selections + r->selection_count; s++)
    for (size_t k = 0; k < s->count; k++) used[s->items[k]] = true;
  selection unused = {0};
  oxl_status status = OXL_OK;
  for (size_t k = 0; status == OXL_OK && k < r->table.width; k++)
    if (!used[k]) status = select_column(r, &unused, k);
  note_columns(r, "without", &unused);
  oxl_free(unused.items);
  oxl_free(used);
  return status;
}

static oxl_status read_table(reader *r, const char *text, oxl_data_set *set) {
  oxl_table *t = &r->table;
  OXL_TRY(oxl_table_find(text, r->reading, t, r->err));
  OXL_TRY(select_all(r));
  if (!t->decimal_mark) OXL_TRY(find_decimal_mark(r));
  oxl_note(r->reading, "%zu row%s of %zu column%s from line %u, %s header", t->row_count,
           oxl_plural(t->row_count), t->width, oxl_plural(t->width), t->rows->line,
           t->header ? "under a" : "with no");
  if (t->decimal_mark == ',') oxl_note(r->reading, "decimal commas");
  OXL_TRY(note_selections(r));
  for (const selection *s = r->selections; s < r->selections + r->selection_count; s++)
    if (s->count) OXL_TRY(read_selection(r, s, set));
  return OXL_OK;
}

oxl_status oxl_table_parse(const char *text, const oxl_reading *reading, oxl_data_set *set,
                           oxl_error *err) {
  reader r = {.reading = reading, .err = err};
  oxl_status status = read_table(&r, text, set);
  for (size_t i = 0; r.selections && i < r.selection_count; i++) oxl_free(r.selections[i].items);
  oxl_free(r.selections);
  oxl_grid_free(&r.table.grid);
  oxl_name_index_free(&r.table.names);
  return status;
}
