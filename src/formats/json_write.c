#include <string.h>

#include "formats/element_text.h"
#include "formats/json_values.h"
#include "formats/polygraphy.h"

typedef struct {
  FILE *stream;
  oxl_text scratch;
  bool failed;
} writer;

static void put_element(writer *w, const oxl_tensor *tensor, int64_t index, bool as_string) {
  w->scratch.size = 0;
  oxl_element_literal(&w->scratch, tensor, index);
  const char *text = oxl_text_string(&w->scratch);
  if (as_string || !oxl_dtype_is_numeric(tensor->dtype)) {
    w->failed |=
        !oxl_json_print_string(w->stream, (oxl_bytes){(const uint8_t *)text, w->scratch.size});
    return;
  }
  fputs(text, w->stream);
  if (strchr(text, 'I')) fputs("inity", w->stream); /* As Python spells it. */
}

static void put_lists(writer *w, const oxl_tensor *tensor, int axis, int64_t *index) {
  if (axis == tensor->shape.rank) {
    put_element(w, tensor, (*index)++, false);
    return;
  }
  putc('[', w->stream);
  for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
    if (i) fputs(axis + 1 < tensor->shape.rank ? ",\n    " : ", ", w->stream);
    put_lists(w, tensor, axis + 1, index);
  }
  putc(']', w->stream);
}

static void put_datum(writer *w, const oxl_datum *datum);

static void put_map(writer *w, const oxl_datum *map) {
  putc('{', w->stream);
  for (int64_t i = 0; map->count == 2 && i < oxl_tensor_count(&map->items[0].tensor); i++) {
    if (i) fputs(", ", w->stream);
    put_element(w, &map->items[0].tensor, i, true);
    fputs(": ", w->stream);
    const oxl_datum *values = &map->items[1];
    if (values->kind == OXL_TENSOR) {
      put_element(w, &values->tensor, i, false);
    } else {
      put_datum(w, &values->items[i]);
    }
  }
  putc('}', w->stream);
}

static void put_datum(writer *w, const oxl_datum *datum) {
  while (datum->kind == OXL_OPTIONAL && datum->count) datum = datum->items;
  if (datum->kind == OXL_TENSOR) {
    put_lists(w, &datum->tensor, 0, &(int64_t){0});
  } else if (datum->kind == OXL_MAP) {
    put_map(w, datum);
  } else if (datum->kind == OXL_SEQUENCE) {
    putc('[', w->stream);
    for (size_t i = 0; i < datum->count; i++) {
      if (i) fputs(",\n    ", w->stream);
      put_datum(w, &datum->items[i]);
    }
    putc(']', w->stream);
  } else {
    fputs("null", w->stream);
  }
}

static bool always(const oxl_datum *datum) { return datum; }

oxl_status oxl_json_values_write(FILE *stream, oxl_json_style style, const oxl_named_datum *values,
                                 size_t count, oxl_error *err) {
  if (style != OXL_NESTED_LISTS)
    return oxl_polygraphy_write(stream, style == OXL_POLYGRAPHY_OUTPUTS, values, count, err);
  oxl_data_set distinct = {0};
  oxl_status status = oxl_flatten_values(values, count, always, &distinct, err);
  writer w = {stream};
  putc('{', stream);
  for (size_t i = 0; status == OXL_OK && i < distinct.count; i++) {
    const char *name = distinct.items[i].name;
    fputs(i ? ",\n  " : "\n  ", stream);
    w.failed |= !oxl_json_print_string(stream, oxl_bytes_of(name));
    fputs(": ", stream);
    put_datum(&w, &distinct.items[i].datum);
  }
  fputs("\n}\n", stream);
  if (w.failed || w.scratch.failed) status = oxl_no_memory(err);
  oxl_text_free(&w.scratch);
  oxl_data_set_free(&distinct);
  return status;
}
