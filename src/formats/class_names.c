#include "formats/class_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/encoding.h"
#include "formats/table/grid.h"

enum { MOST_CLASSES = 1 << 20, MOST_TITLES = 5 };
#define NAME_HEADINGS \
  "display_name|name|names|class_name|class name|label|labels|class|classes|category"

static const char *append_quoted(oxl_text *json, const char *at) {
  char quote = *at++;
  oxl_text_append(json, "\"", 1);
  for (; *at && *at != quote; at++) {
    bool is_escape = *at == '\\' && at[1];
    at += is_escape;
    if (*at == '"' || (is_escape && *at != '\'')) oxl_text_append(json, "\\", 1);
    oxl_text_append(json, at, 1);
  }
  oxl_text_append(json, "\"", 1);
  return at + (*at != 0);
}

/* Python differs from JSON in its quotes, in numbers as keys, and in a comma after the last item.
 */
static json_t *parse_literal(const char *at) {
  oxl_text json = {0};
  while (*at) {
    size_t digits = strspn(at, "0123456789");
    if (*at == '"' || *at == '\'') {
      at = append_quoted(&json, at);
    } else if (digits) {
      oxl_text_printf(&json, "\"%.*s\"", (int)digits, at);
      at += digits;
    } else {
      if (*at != ',' || !strchr("]}", at[1 + strspn(at + 1, " \t\r\n")]))
        oxl_text_append(&json, at, 1);
      at++;
    }
  }
  json_t *parsed = json.failed ? NULL : json_loadb(json.data, json.size, 0, NULL);
  oxl_text_free(&json);
  return parsed;
}

/* Of a list, such as ["n01440764", "tench"], the last item is the name. */
static bool put_name(json_t *names, size_t index, json_t *item) {
  if (json_is_array(item)) item = json_array_get(item, json_array_size(item) - 1);
  if (!json_is_string(item) || index >= MOST_CLASSES) return false;
  while (json_array_size(names) <= index)
    if (json_array_append_new(names, json_string(""))) return false;
  return !json_array_set(names, index, item);
}

static json_t *names_in_literal(json_t *literal) {
  json_t *names = json_array(), *item;
  const char *key;
  size_t index;
  bool ok = true;
  json_array_foreach(literal, index, item) ok = ok && put_name(names, index, item);
  json_object_foreach(literal, key, item) {
    char *end;
    index = strtoul(key, &end, 10);
    ok = ok && end > key && !*end && put_name(names, index, item);
  }
  json_decref(literal);
  if (!ok) json_array_clear(names);
  return names;
}

/* ---- Lines ---- */

typedef struct {
  const char *start, *end;
} span;

static span trimmed(span s, const char *dropped_at_end) {
  static const char no_break[] = "\u00a0";
  for (size_t size = 1; size && s.start < s.end; s.start += size)
    size = strchr(" \t", *s.start)                                ? 1
           : s.end - s.start > 1 && !memcmp(s.start, no_break, 2) ? 2
                                                                  : 0;
  for (size_t size = 1; size && s.start < s.end; s.end -= size)
    size = strchr(dropped_at_end, s.end[-1])                        ? 1
           : s.end - s.start > 1 && !memcmp(s.end - 2, no_break, 2) ? 2
                                                                    : 0;
  return s;
}

/* A spreadsheet quotes a name with a comma, and leaves separators for the empty cells of a row. */
static json_t *name_in(span s) {
  s = trimmed(s, " \t");
  span cell = trimmed(s, " \t,;");
  if (cell.start < cell.end) s = cell;
  bool is_quoted = s.end - s.start > 1 && *s.start == '"' && s.end[-1] == '"';
  if (is_quoted) s = trimmed((span){s.start + 1, s.end - 1}, " \t");
  oxl_text name = {0};
  for (const char *at = s.start; at < s.end; at++) {
    oxl_text_append(&name, at, 1);
    at += is_quoted && at[0] == '"' && at[1] == '"';
  }
  json_t *made = name.failed ? NULL : oxl_json_string(oxl_text_string(&name));
  oxl_text_free(&name);
  return made;
}

/* The number of "7,cat", "7: cat" or "7 cat", which is then taken off the line; else -1. */
static int64_t take_number(span *line, bool *after_space) {
  const char *digits = line->start + strspn(line->start, " \t\"");
  if (digits >= line->end || !isdigit((unsigned char)*digits)) return -1;
  char *at;
  unsigned long number = strtoul(digits, &at, 10);
  at += *at == '"';
  size_t spaces = strspn(at, " ");
  bool has_mark = at[spaces] && strchr(":,;\t|", at[spaces]);
  span rest = trimmed((span){at + spaces + has_mark, line->end}, " \t,;");
  if (number >= MOST_CLASSES || !(has_mark || spaces) || rest.start >= rest.end) return -1;
  *after_space |= !has_mark;
  *line = rest;
  return (int64_t)number;
}

typedef OXL_ARRAY(span) span_list;

static bool is_blank(span line) {
  line = trimmed(line, " \t,;");
  return line.start >= line.end;
}

/* NULL unless all lines have numbers, but for a few of title or heading. */
static json_t *names_by_number(const span_list *lines) {
  json_t *names = json_array();
  size_t count = 0, titles = 0;
  bool after_space = false, ok = true;
  for (size_t i = 0; ok && i < lines->count; i++) {
    span line = lines->items[i];
    if (is_blank(line)) continue;
    int64_t number = take_number(&line, &after_space);
    json_t *name = number < 0 ? NULL : name_in(line);
    ok = number < 0 ? !count && ++titles <= MOST_TITLES : put_name(names, (size_t)number, name);
    count += number >= 0;
    json_decref(name);
  }
  /* "1 star", "2 stars" and so on are names. */
  bool is_index = json_array_size(names) == count;
  if (ok && count > 1 && count > titles && count <= json_array_size(names) &&
      (is_index || !after_space))
    return names;
  json_decref(names);
  return NULL;
}

/* An empty line between names is a class without one. */
static json_t *names_in_order(const span_list *lines) {
  json_t *names = json_array();
  size_t first = 0, end = lines->count;
  while (end > 2 && is_blank(lines->items[end - 1])) end--;
  while (end - first > 2 && is_blank(lines->items[first])) first++;
  for (size_t i = first; i < end; i++) oxl_json_append(&names, name_in(lines->items[i]));
  if (json_array_size(names) > 2 &&
      oxl_choice_index(NAME_HEADINGS, json_string_value(json_array_get(names, 0))) >= 0)
    json_array_remove(names, 0);
  return names;
}

static json_t *names_in_lines(const char *at, const char *end) {
  const char *ends = at + strcspn(at, "\r\n") < end ? "\r\n"
                     : strchr(at, '\t')             ? "\t\r\n"
                     : strchr(at, ';')              ? ";\r\n"
                                                    : ",\r\n";
  span_list lines = {0};
  bool has_memory = true;
  while (has_memory && at < end && lines.count < MOST_CLASSES) {
    size_t size = strcspn(at, ends);
    if (strncmp(at, "```", 3) != 0) has_memory = OXL_PUSH(&lines, (span){at, at + size});
    at += size + 1 + !strncmp(at + size, "\r\n", 2);
  }
  json_t *names = has_memory ? names_by_number(&lines) : NULL;
  if (has_memory && !names) names = names_in_order(&lines);
  oxl_free(lines.items);
  return names;
}

/* ---- Tables with columns besides the number and the name, or with the number last ---- */

static int64_t number_in(const oxl_grid *grid, const oxl_row *row, size_t column) {
  oxl_bytes cell = oxl_cell(grid, row, column);
  oxl_number n;
  if (!isdigit(*cell.data) ||
      oxl_cell_number(cell, memchr(cell.data, ',', cell.size) ? ',' : '.', &n))
    return -1;
  if (n.dtype == OXL_F64)
    return n.real < MOST_CLASSES && n.real == (double)(int64_t)n.real ? (int64_t)n.real : -1;
  return n.integer;
}

/* The first column that has a class's number in every row from `first` on; or SIZE_MAX. */
static size_t column_of_numbers(const oxl_grid *grid, size_t first) {
  for (size_t column = 0; column < grid->rows.items[first].filled; column++) {
    size_t i = first;
    while (i < grid->rows.count && number_in(grid, &grid->rows.items[i], column) >= 0) i++;
    if (i == grid->rows.count) return column;
  }
  return SIZE_MAX;
}

static json_t *names_in_columns(const oxl_grid *grid, size_t first, size_t column) {
  size_t numbers = column_of_numbers(grid, first);
  json_t *names = json_array();
  bool ok = true;
  for (size_t i = first; ok && i < grid->rows.count; i++) {
    const oxl_row *row = &grid->rows.items[i];
    oxl_bytes cell = oxl_cell(grid, row, column);
    const char *text = (const char *)cell.data;
    span name = trimmed((span){text, text + cell.size}, " \t");
    json_t *item =
        oxl_json_bytes((oxl_bytes){(const uint8_t *)name.start, (size_t)(name.end - name.start)});
    ok = put_name(names, numbers == SIZE_MAX ? i - first : (size_t)number_in(grid, row, numbers),
                  item);
    json_decref(item);
  }
  if (!ok) json_array_clear(names);
  return names;
}

static json_t *names_in_grid(oxl_grid *grid) {
  size_t count = grid->rows.count;
  if (count && *oxl_cell_text(grid, &grid->rows.items[count - 1], 0) == '`') grid->rows.count--;
  for (size_t i = 0; i <= MOST_TITLES && i + 2 < grid->rows.count; i++) {
    const oxl_row *row = &grid->rows.items[i];
    size_t column = 0;
    int best = INT32_MAX;
    for (size_t k = 0; row->filled > 1 && row[1].count >= row->filled &&
                       row[2].count >= row->filled && k < row->filled;
         k++) {
      int rank = oxl_choice_index(NAME_HEADINGS, oxl_cell_text(grid, row, k));
      if (rank >= 0 && rank < best && number_in(grid, row + 1, k) < 0 &&
          *oxl_cell_text(grid, row + 1, k))
        best = rank, column = k;
    }
    if (best < INT32_MAX && number_in(grid, row, 0) < 0 && number_in(grid, row, 1) < 0)
      return names_in_columns(grid, i + 1, column);
  }
  return grid->rows.count > 1 && column_of_numbers(grid, 0) == 1 ? names_in_columns(grid, 0, 0)
                                                                 : NULL;
}

/* NULL if it is no such table. */
static json_t *names_in_table(const char *text) {
  json_t *names = NULL;
  for (const char *separator = "\t;,|"; !names && *separator; separator++) {
    oxl_grid grid = {*separator, true};
    if (strchr(text, *separator) &&
        oxl_grid_split(&grid, text, MOST_CLASSES, &(oxl_error){0}) == OXL_OK)
      names = names_in_grid(&grid);
    oxl_grid_free(&grid);
  }
  return names;
}

oxl_status oxl_parse_class_names(oxl_bytes contents, json_t **names, oxl_error *err) {
  return oxl_read_class_names(contents, &(oxl_reading){0}, names, err);
}

oxl_status oxl_read_class_names(oxl_bytes contents, const oxl_reading *reading, json_t **names,
                                oxl_error *err) {
  oxl_text text = {0};
  *names = NULL;
  oxl_status status = oxl_decode_text(contents, reading, &text, err);
  if (status == OXL_BAD_FILE) oxl_error_prefix(err, "the labels cannot be read");
  for (const char *at = oxl_text_string(&text); status == OXL_OK && *at; at += strspn(at, "\r\n")) {
    oxl_bytes line = {(const uint8_t *)at, strcspn(at, "\r\n")};
    status = oxl_looks_like_text(line) ? oxl_check_utf8(line, err)
                                       : oxl_fail(err, OXL_BAD_INPUT, "labels must be text");
    at += line.size;
  }
  if (status == OXL_OK) {
    const char *start = oxl_text_string(&text), *end = start + strlen(start);
    const char *first = start + strspn(start, " \t\r\n");
    while (end > start && isspace((unsigned char)end[-1])) end--;
    /* A vocabulary may start with a name such as [PAD]. */
    json_t *literal = *first == '[' || *first == '{' ? parse_literal(first) : NULL;
    *names = literal || *first == '{' ? names_in_literal(literal) : names_in_table(start);
    if (!*names) *names = names_in_lines(start, end);
  }
  oxl_text_free(&text);
  if (status != OXL_OK || json_array_size(*names) > 1) return status;
  json_decref(*names);
  *names = NULL;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "labels are two or more names: one on each line, or in a JSON list, or in a JSON "
                  "object by class number");
}

json_t *oxl_class_names_of(const oxl_model *model) {
  static const char *const keys[] = {"labels",      "names",        "classes",
                                     "class_names", "class_labels", "id2label"};
  json_t *names = NULL;
  for (size_t i = 0; !names && i < model->metadata_count; i++) {
    const oxl_property *entry = &model->metadata[i];
    for (size_t k = 0; entry->key && entry->value && k < OXL_COUNT(keys); k++)
      if (!strcasecmp(entry->key, keys[k]))
        oxl_parse_class_names(oxl_bytes_of(entry->value), &names, &(oxl_error){0});
  }
  return names;
}
