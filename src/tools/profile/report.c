/* A profile as JSON, CSV and a Chrome trace. */
#include <inttypes.h>
#include <math.h>

#include "formats/table.h"
#include "tools/profile/profile.h"

void oxl_profile_shapes(oxl_text *text, oxl_value_span values) {
  for (size_t i = 0; i < values.count; i++) {
    const oxl_profile_value *value = values.items[i];
    oxl_text_printf(text, "%s%s", i ? ", " : "",
                    !value->dtype       ? "?"
                    : value->shape.rank ? ""
                                        : "scalar");
    for (int axis = 0; value->dtype && axis < value->shape.rank; axis++)
      oxl_text_printf(text, "%s%" PRId64, axis ? "x" : "", value->shape.dims[axis]);
  }
}

void oxl_profile_operators(oxl_text *text, const oxl_profile_step *step) {
  for (size_t i = 0; i < step->nodes.count; i++)
    oxl_text_printf(text, "%s%s", i ? "+" : "", step->nodes.items[i]->op_type);
}

void oxl_profile_names(oxl_text *text, oxl_node_span nodes, size_t from) {
  for (size_t i = from; i < nodes.count; i++)
    oxl_text_printf(text, "%s%s", i > from ? ", " : "", oxl_node_handle(nodes.items[i]));
}

static double share_of(const oxl_profile *profile, double seconds) {
  return profile->step_seconds > 0 ? seconds / profile->step_seconds : 0;
}

static double gigaflops_per_second(const oxl_cost *cost) {
  return cost->seconds > 0 ? cost->flops / cost->seconds / 1e9 : 0;
}

/* ---- JSON ---- */

static json_t *link_json(const oxl_node *node) {
  if (!node) return json_null();
  return json_pack("{sI so so}", "id", (json_int_t)node->id, "name",
                   oxl_json_string(oxl_node_handle(node)), "op_type",
                   oxl_json_string(node->op_type));
}

static json_t *links_json(oxl_node_span nodes, size_t from) {
  json_t *list = json_array();
  for (size_t i = from; i < nodes.count; i++) oxl_json_append(&list, link_json(nodes.items[i]));
  return list;
}

static json_t *value_json(const char *name, const oxl_profile_value *value) {
  bool is_known = value && value->dtype;
  json_t *shape = is_known ? oxl_json_integers(value->shape.dims, value->shape.rank) : json_null();
  return json_pack("{so ss? so}", "name", oxl_json_string(name), "type",
                   is_known ? oxl_dtype_name(value->dtype) : NULL, "shape", shape);
}

static json_t *values_json(oxl_value_span values) {
  json_t *list = json_array();
  for (size_t i = 0; i < values.count; i++)
    oxl_json_append(&list, value_json(values.items[i]->name, values.items[i]));
  return list;
}

static json_t *with_cost(json_t *row, const oxl_profile *profile, const oxl_cost *cost) {
  oxl_json_set(&row, "time_ms", json_real(1e3 * cost->seconds));
  oxl_json_set(&row, "share", json_real(share_of(profile, cost->seconds)));
  oxl_json_set(&row, "calls", json_real(cost->calls));
  oxl_json_set(&row, "flops", json_integer(llround(cost->flops)));
  oxl_json_set(&row, "gflops_per_second", json_real(gigaflops_per_second(cost)));
  oxl_json_set(&row, "output_bytes", json_integer(cost->output_bytes));
  oxl_json_set(&row, "weight_bytes", json_integer(cost->weight_bytes));
  oxl_json_set(&row, "live_bytes", json_integer(cost->live_bytes));
  return row;
}

static oxl_node_span fused_with(const oxl_profile_node *row) {
  return row->main_step && !row->fused_into ? row->main_step->nodes : (oxl_node_span){0};
}

static json_t *node_json(const oxl_profile *profile, const oxl_profile_node *node) {
  const oxl_profile_step *step = node->main_step;
  json_t *row = with_cost(link_json(node->node), profile, &node->cost);
  oxl_json_set(&row, "total_ms", json_real(1e3 * node->total_seconds));
  oxl_json_set(&row, "kernel", oxl_json_string(step ? step->kernel : NULL));
  oxl_json_set(&row, "fused", links_json(fused_with(node), 1));
  oxl_json_set(&row, "fused_into", link_json(node->fused_into));
  oxl_json_set(&row, "within", links_json(step ? step->within : (oxl_node_span){0}, 0));
  oxl_json_set(&row, "inputs", values_json(node->inputs));
  oxl_json_set(&row, "outputs", values_json(node->outputs));
  return row;
}

static json_t *step_json(const oxl_profile *profile, const oxl_profile_step *step) {
  return with_cost(
      json_pack("{so so so so sI so so}", "kernel", oxl_json_string(step->kernel), "nodes",
                links_json(step->nodes, 0), "within", links_json(step->within, 0), "passes",
                oxl_json_string(step->passes), "tasks", (json_int_t)step->tasks, "inputs",
                values_json(step->inputs), "outputs", values_json(step->outputs)),
      profile, &step->cost);
}

static json_t *memory_json(const oxl_profile *profile) {
  json_t *values = json_array();
  for (size_t i = 0; i < profile->peak.count; i++) {
    const oxl_profile_holding *held = &profile->peak.items[i];
    json_t *row = value_json(held->name, held->value);
    oxl_json_set(&row, "bytes", json_integer(held->bytes));
    oxl_json_set(&row, "node", link_json(held->node));
    oxl_json_append(&values, row);
  }
  const oxl_profile_step *step = profile->peak_step;
  return json_pack("{sI so so sI sI}", "peak_bytes", (json_int_t)profile->peak_bytes, "peak_node",
                   link_json(step && step->nodes.count ? step->nodes.items[0] : NULL),
                   "peak_values", values, "weight_bytes", (json_int_t)profile->weight_bytes,
                   "reserved_bytes", (json_int_t)profile->reserved_bytes);
}

json_t *oxl_profile_json(const oxl_profile *profile, bool with_steps) {
  json_t *nodes = json_array(), *operators = json_array();
  for (size_t i = 0; i < profile->nodes.count; i++)
    oxl_json_append(&nodes, node_json(profile, &profile->nodes.items[i]));
  for (size_t i = 0; i < profile->operators.count; i++) {
    const oxl_profile_operator *sum = &profile->operators.items[i];
    oxl_json_append(&operators,
                    with_cost(json_pack("{so sI sI}", "op_type", oxl_json_string(sum->op_type),
                                        "nodes", (json_int_t)sum->node_count, "fused_nodes",
                                        (json_int_t)sum->fused_count),
                              profile, &sum->cost));
  }
  json_t *all =
      json_pack("{si ss so si sI sI sf sf sf sI so so so}", "version", OXL_PROFILE_VERSION,
                "backend", profile->backend_name, "title", oxl_json_string(profile->backend.text),
                "threads", profile->threads, "runs", (json_int_t)profile->runs, "timed_runs",
                (json_int_t)profile->timed_runs, "median_ms", 1e3 * profile->run_seconds, "mean_ms",
                1e3 * profile->mean_seconds, "steps_ms", 1e3 * profile->step_seconds, "flops",
                (json_int_t)llround(profile->flops), "memory", memory_json(profile), "operators",
                operators, "nodes", nodes);
  if (!with_steps) return all;
  json_t *steps = json_array();
  for (size_t i = 0; i < profile->steps.count; i++)
    oxl_json_append(&steps, step_json(profile, &profile->steps.items[i]));
  oxl_json_set(&all, "steps", steps);
  return all;
}

/* ---- CSV ---- */

/* A table that is filled row by row. The first row makes the columns. */
typedef struct {
  oxl_data_set columns;
  int64_t rows, row;
  size_t column;
  oxl_text cell;
  oxl_status status;
  oxl_error *err;
} sheet;

static oxl_tensor *next_column(sheet *s, const char *heading, oxl_dtype dtype) {
  if (s->status == OXL_OK && !s->row) {
    oxl_datum column = {OXL_TENSOR};
    s->status = oxl_tensor_create(&column.tensor, dtype, &OXL_SHAPE(s->rows), s->err);
    if (s->status == OXL_OK) s->status = oxl_data_set_add(&s->columns, heading, &column, s->err);
  }
  return s->status == OXL_OK && s->rows ? &s->columns.items[s->column++].datum.tensor : NULL;
}

/* Puts what has been written to `cell`, and then `text`. */
static void put_text(sheet *s, const char *heading, const char *text) {
  oxl_tensor *column = next_column(s, heading, OXL_STRING);
  oxl_text_printf(&s->cell, "%s", text ? text : "");
  if (column)
    s->status = oxl_tensor_set_string(
        column, s->row, (oxl_bytes){(const uint8_t *)s->cell.data, s->cell.size}, s->err);
  s->cell.size = 0;
}

static void put_real(sheet *s, const char *heading, double number) {
  oxl_tensor *column = next_column(s, heading, OXL_F64);
  if (column) ((double *)column->data)[s->row] = round(number * 1e6) / 1e6;
}

static void put_count(sheet *s, const char *heading, int64_t number) {
  oxl_tensor *column = next_column(s, heading, OXL_I64);
  if (column) ((int64_t *)column->data)[s->row] = number;
}

static void put_cost(sheet *s, const oxl_profile *profile, const oxl_cost *cost) {
  put_real(s, "time_ms", 1e3 * cost->seconds);
  put_real(s, "share", share_of(profile, cost->seconds));
  put_real(s, "calls", cost->calls);
  put_count(s, "flops", llround(cost->flops));
  put_real(s, "gflops_per_second", gigaflops_per_second(cost));
  put_count(s, "output_bytes", cost->output_bytes);
  put_count(s, "weight_bytes", cost->weight_bytes);
  put_count(s, "live_bytes", cost->live_bytes);
}

static void put_context(sheet *s, const oxl_profile_step *step, oxl_node_span fused,
                        oxl_value_span inputs, oxl_value_span outputs) {
  put_text(s, "kernel", step ? step->kernel : NULL);
  oxl_profile_shapes(&s->cell, inputs);
  put_text(s, "inputs", NULL);
  oxl_profile_shapes(&s->cell, outputs);
  put_text(s, "outputs", NULL);
  oxl_profile_names(&s->cell, fused, 1);
  put_text(s, "fused", NULL);
  if (step) oxl_profile_names(&s->cell, step->within, 0);
  put_text(s, "within", NULL);
}

static void put_node(sheet *s, const oxl_node *node) {
  put_text(s, "name", node ? oxl_node_handle(node) : NULL);
  put_text(s, "op_type", node ? node->op_type : NULL);
}

/* With no rows, it is called once for the headings. */
static void put_row(sheet *s, const oxl_profile *profile, oxl_profile_view view) {
  if (view == OXL_BY_OPERATOR) {
    oxl_profile_operator sum =
        s->rows ? profile->operators.items[s->row] : (oxl_profile_operator){0};
    put_text(s, "op_type", sum.op_type);
    put_count(s, "nodes", (int64_t)sum.node_count);
    put_count(s, "fused_nodes", (int64_t)sum.fused_count);
    put_cost(s, profile, &sum.cost);
  } else if (view == OXL_BY_STEP) {
    oxl_profile_step step = s->rows ? profile->steps.items[s->row] : (oxl_profile_step){0};
    put_node(s, step.nodes.count ? step.nodes.items[0] : NULL);
    put_cost(s, profile, &step.cost);
    put_context(s, &step, step.nodes, step.inputs, step.outputs);
    put_text(s, "passes", step.passes);
    put_count(s, "tasks", step.tasks);
  } else {
    oxl_profile_node row = s->rows ? profile->nodes.items[s->row] : (oxl_profile_node){0};
    put_node(s, row.node);
    put_cost(s, profile, &row.cost);
    put_real(s, "total_ms", 1e3 * row.total_seconds);
    put_context(s, row.main_step, fused_with(&row), row.inputs, row.outputs);
    put_text(s, "fused_into", row.fused_into ? oxl_node_handle(row.fused_into) : NULL);
  }
}

oxl_status oxl_profile_write_csv(FILE *stream, const oxl_profile *profile, oxl_profile_view view,
                                 oxl_error *err) {
  const size_t rows[] = {profile->nodes.count, profile->operators.count, profile->steps.count};
  sheet s = {.rows = (int64_t)rows[view], .err = err};
  for (; !s.row || s.row < s.rows; s.row++, s.column = 0) put_row(&s, profile, view);
  oxl_status status = s.cell.failed ? oxl_no_memory(err) : s.status;
  if (status == OXL_OK)
    status = oxl_table_write(stream, ',', s.columns.items, s.columns.count, err);
  oxl_data_set_free(&s.columns);
  oxl_text_free(&s.cell);
  return status;
}

/* ---- Chrome's trace format, which Perfetto reads too ---- */

static void print_field(FILE *stream, const char *lead, oxl_text *text, const char *more) {
  oxl_text_printf(text, "%s", more);
  fputs(lead, stream);
  if (!oxl_json_print_string(stream, (oxl_bytes){(const uint8_t *)text->data, text->size}))
    text->failed = true;
  text->size = 0;
}

static void print_event(FILE *stream, const oxl_profile_step *step, const oxl_profile_event *event,
                        oxl_text *text) {
  /* Both ends are rounded alike, so that events that touch do not overlap. */
  double start = round(event->start * 1e9), end = round((event->start + event->seconds) * 1e9);
  const oxl_node *node = step->nodes.count ? step->nodes.items[0] : NULL;
  print_field(stream, ",\n{\"name\":", text, node ? oxl_node_handle(node) : step->kernel);
  print_field(stream, ",\"cat\":", text, node ? node->op_type : step->kernel);
  fprintf(stream, ",\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%.3f,\"dur\":%.3f", start / 1e3,
          (end - start) / 1e3);
  print_field(stream, ",\"args\":{\"kernel\":", text, step->kernel);
  oxl_profile_operators(text, step);
  print_field(stream, ",\"operators\":", text, "");
  oxl_profile_names(text, step->nodes, 1);
  print_field(stream, ",\"fused\":", text, "");
  oxl_profile_shapes(text, step->inputs);
  print_field(stream, ",\"inputs\":", text, "");
  oxl_profile_shapes(text, step->outputs);
  print_field(stream, ",\"outputs\":", text, "");
  fprintf(stream,
          "}},\n{\"name\":\"memory\",\"ph\":\"C\",\"pid\":1,\"tid\":1,\"ts\":%.3f,"
          "\"args\":{\"bytes\":%" PRId64 "}}",
          start / 1e3, step->cost.live_bytes);
}

oxl_status oxl_profile_write_events(FILE *stream, const oxl_profile *profile, oxl_error *err) {
  oxl_text text = {0};
  print_field(stream,
              "{\"name\":\"process_name\",\"ph\":\"M\","
              "\"pid\":1,\"tid\":1,\"ts\":0,\"args\":{\"name\":",
              &text, profile->backend.text);
  fputs("}}", stream);
  for (size_t i = 0; i < profile->timeline.count; i++) {
    const oxl_profile_event *event = &profile->timeline.items[i];
    print_event(stream, &profile->steps.items[event->step], event, &text);
  }
  oxl_status status = text.failed ? oxl_no_memory(err) : OXL_OK;
  oxl_text_free(&text);
  return status;
}

oxl_status oxl_profile_write_trace(FILE *stream, const oxl_profile *profile, oxl_error *err) {
  fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", stream);
  OXL_TRY(oxl_profile_write_events(stream, profile, err));
  fputs("\n]}\n", stream);
  return OXL_OK;
}
