/* Values as lines of text: summaries, NumPy's layout, histograms and heat maps. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "workspace/debug/debugging.h"
#include "workspace/tensor_view.h"

enum {
  FEW = 6,
  MOST_ELEMENTS = 1000,
  EDGE = 3,
  LINE_WIDTH = 100,
  MOST_ITEMS = 10,
  LONGEST_STRING = 200
};
enum { BARS = 16, LONGEST_BAR = 40, HEAT_ROWS = 28, HEAT_COLUMNS = 76 };

void oxl_append_element(oxl_text *text, const oxl_tensor *tensor, int64_t index) {
  if (tensor->dtype == OXL_STRING) {
    oxl_bytes string = oxl_tensor_string(tensor, index);
    oxl_quote_word(text, (const char *)string.data,
                   (size_t)oxl_min((int64_t)string.size, LONGEST_STRING));
    if (string.size > LONGEST_STRING) oxl_text_printf(text, "...");
  } else if (tensor->dtype == OXL_F64 && isfinite(oxl_tensor_double(tensor, index))) {
    double number = oxl_tensor_double(tensor, index);
    oxl_text_printf(text, "%.*g", number == floor(number) ? 15 : 9, number);
  } else {
    oxl_element_text(text, tensor, index);
  }
}

void oxl_append_marks(oxl_text *text, const oxl_look *look) {
  if (look->iteration >= 0) oxl_text_printf(text, "  (iteration %" PRId64 ")", look->iteration);
  if (look->overwritten) oxl_text_printf(text, "  (overwritten)");
  if (look->widened) oxl_text_printf(text, "  (too large for float16)");
  if (look->recomputed) oxl_text_printf(text, "  (recomputed)");
}

void oxl_append_summary(oxl_text *text, const oxl_look *look) {
  const oxl_tensor *tensor = &look->datum.tensor;
  int64_t count = look->datum.kind == OXL_TENSOR ? oxl_tensor_count(tensor) : 0;
  oxl_text_printf(text, "%s", oxl_datum_label(&look->datum).text);
  if (count > FEW && oxl_dtype_is_numeric(tensor->dtype)) {
    oxl_statistics s = oxl_tensor_statistics(tensor);
    if (tensor->dtype == OXL_BOOL)
      oxl_text_printf(text, "  %" PRId64 " true", count - s.zeros);
    else if (s.finite)
      oxl_text_printf(text, "  min %.5g  max %.5g  mean %.4g", s.min, s.max, s.mean);
    if (s.nans) oxl_text_printf(text, "  %" PRId64 " NaN", s.nans);
    if (s.infinities) oxl_text_printf(text, "  %" PRId64 " infinite", s.infinities);
  } else {
    for (int64_t i = 0; i < count && i < FEW; i++) {
      oxl_text_printf(text, i ? ", " : "  ");
      oxl_append_element(text, tensor, i);
    }
    if (count > FEW) oxl_text_printf(text, ", ...");
  }
  oxl_append_marks(text, look);
}

/* ---- Elements ---- */

typedef struct {
  const oxl_request *call; /* NULL while it only measures. */
  const oxl_tensor *tensor;
  int64_t edges[OXL_MAX_RANK]; /* How many are shown at each end of an axis. */
  int indent;
  size_t width;
  oxl_text line, cell;
} printer;

static void start_line(printer *p, int depth) {
  if (p->call) oxl_say(p->call, "%s", oxl_text_string(&p->line));
  p->line.size = 0;
  oxl_text_printf(&p->line, "%*s", p->indent + depth, "");
}

static void print_axis(printer *p, int axis, int64_t first) {
  const oxl_shape *shape = &p->tensor->shape;
  if (axis == shape->rank) {
    p->cell.size = 0;
    oxl_append_element(&p->cell, p->tensor, first);
    if (p->cell.size > p->width && p->tensor->dtype != OXL_STRING) p->width = p->cell.size;
    oxl_text_printf(&p->line, "%*s", (int)p->width, oxl_text_string(&p->cell));
    return;
  }
  int64_t size = shape->dims[axis], edge = p->edges[axis];
  oxl_text_printf(&p->line, "[");
  for (int64_t i = 0; i < size; i++) {
    if (i) oxl_text_printf(&p->line, ",");
    if (i && (axis + 1 < shape->rank || p->line.size + p->width >= LINE_WIDTH))
      start_line(p, axis + 1);
    else if (i)
      oxl_text_printf(&p->line, " ");
    if (i == edge && size > 2 * edge) {
      oxl_text_printf(&p->line, "...");
      i = size - edge - 1;
    } else {
      print_axis(p, axis + 1, first + i * oxl_shape_span(shape, axis + 1, shape->rank));
    }
  }
  oxl_text_printf(&p->line, "]");
}

static void say_tensor(const oxl_request *call, const oxl_tensor *tensor, int indent) {
  printer p = {NULL, tensor, .indent = indent};
  int64_t count = oxl_tensor_count(tensor), shown = 1;
  if (!count) {
    oxl_say(call, "%*s[]", indent, "");
    return;
  }
  for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
    p.edges[axis] = count <= MOST_ELEMENTS ? count : shown < (int64_t)FEW * FEW ? EDGE : 1;
    shown *= oxl_min(tensor->shape.dims[axis], 2 * p.edges[axis]);
  }
  print_axis(&p, 0, 0);
  start_line(&p, 0);
  p.call = call;
  print_axis(&p, 0, 0);
  start_line(&p, 0);
  call->reply->failed |= p.line.failed || p.cell.failed;
  oxl_text_free(&p.line);
  oxl_text_free(&p.cell);
}

void oxl_say_elements(const oxl_request *call, const oxl_datum *datum, int indent) {
  if (datum->kind == OXL_TENSOR) say_tensor(call, &datum->tensor, indent);
  for (size_t i = 0; i < datum->count && i < MOST_ITEMS; i++) {
    oxl_say(call, "%*s[%zu]: %s", indent, "", i, oxl_datum_label(&datum->items[i]).text);
    oxl_say_elements(call, &datum->items[i], indent + 2);
  }
  if (datum->count > MOST_ITEMS)
    oxl_say(call, "%*s... and %zu more", indent, "", datum->count - MOST_ITEMS);
}

/* ---- Pictures ---- */

static void say_bar(const oxl_request *call, const char *label, double count, double most) {
  static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  int length = count > 0 ? (int)fmax(1, round(8 * LONGEST_BAR * count / most)) : 0;
  oxl_text text = {0};
  oxl_text_printf(&text, "%24s %9.0f%s", label, count, length ? " " : "");
  for (int i = 0; i < length / 8; i++) oxl_text_printf(&text, "█");
  oxl_text_printf(&text, "%s", eighths[length % 8]);
  oxl_say_and_free(call, &text);
}

void oxl_say_histogram(const oxl_request *call, const oxl_tensor *tensor) {
  oxl_statistics s = oxl_tensor_statistics(tensor);
  double fine[OXL_MOST_BINS], counts[OXL_MOST_BINS] = {0},
                              most = fmax((double)s.nans, (double)s.infinities);
  int bins = oxl_histogram(tensor, &s, fine),
      joined = bins == OXL_MOST_BINS ? OXL_MOST_BINS / BARS : 1;
  for (int i = 0; i < bins; i++) most = fmax(most, counts[i / joined] += fine[i]);
  for (int i = 0; i < bins / joined; i++) {
    oxl_label label;
    double width = s.max / BARS - s.min / BARS;
    if (joined == 1)
      snprintf(label.text, sizeof label.text, "%.9g", s.min + i);
    else
      snprintf(label.text, sizeof label.text, "%.4g to %10.4g", s.min + i * width,
               s.min + (i + 1) * width);
    say_bar(call, label.text, counts[i], most);
  }
  if (s.infinities) say_bar(call, "infinite", (double)s.infinities, most);
  if (s.nans) say_bar(call, "NaN", (double)s.nans, most);
}

void oxl_say_heat_map(const oxl_request *call, const oxl_tensor *whole) {
  static const char shades[] = OXL_HEAT_SHADES;
  enum { SHADES = sizeof shades - 1 };
  oxl_tables tables = oxl_tables_of(&whole->shape);
  bool is_vector = tables.column_axis < 0;
  int64_t rows = oxl_min(tables.rows, is_vector ? HEAT_COLUMNS : HEAT_ROWS);
  int64_t columns = oxl_min(tables.columns, HEAT_COLUMNS);
  double cells[HEAT_ROWS * HEAT_COLUMNS];
  oxl_shrink_table(whole, 0, rows, columns, cells);
  oxl_statistics range =
      oxl_tensor_statistics(&(oxl_tensor){OXL_F64, OXL_SHAPE(rows * columns), cells});
  if (oxl_shape_span(&whole->shape, 0, tables.leading) > 1)
    oxl_say(call, "The first of %" PRId64 " tables; a slice picks another",
            oxl_shape_span(&whole->shape, 0, tables.leading));
  if (rows * columns < tables.rows * tables.columns)
    oxl_say(call, "Each cell shows the largest magnitude among the elements that it covers");
  if (is_vector) columns = rows, rows = 1;
  for (int64_t row = 0; row < rows; row++) {
    oxl_text text = {0};
    for (int64_t column = 0; column < columns; column++) {
      double x = cells[row * columns + column], span = range.max / 2 - range.min / 2;
      double share = isfinite(x) && span > 0 ? (x / 2 - range.min / 2) / span : 0;
      const char *shade = isnan(x)   ? "N"
                          : isinf(x) ? "I"
                                     : &shades[oxl_min((int)(share * SHADES), SHADES - 1)];
      for (int i = 2 * columns <= HEAT_COLUMNS; i >= 0; i--) oxl_text_append(&text, shade, 1);
    }
    oxl_say(call, "|%s|", oxl_text_string(&text));
    oxl_text_free(&text);
  }
  oxl_say(call, "|%s| %.5g to %.5g%s%s", shades, range.min, range.max,
          range.nans ? "; N is NaN" : "", range.infinities ? "; I is infinite" : "");
  oxl_reply_set(call->reply, "isHeatMap", json_true());
}
