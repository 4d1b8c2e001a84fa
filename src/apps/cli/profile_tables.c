/* A profile in the terminal. */
#include "apps/cli/profile_tables.h"

#include <math.h>

#include "apps/cli/terminal.h"

enum { MOST_COLUMNS = 10, WIDEST_NAME = 44, WIDEST_OPERATORS = 34, MOST_HELD = 8 };

typedef struct {
  size_t end, width;
} cell;

/* Cells are added row by row. One that has only been written to `draft` is not yet among them. */
typedef struct {
  const oxl_profile *profile;
  const char *sides; /* For each column, '<' or '>'. */
  oxl_text draft, text;
  OXL_ARRAY(cell) cells;
} table;

/* Ends the cell. One that is too wide loses its start, or else its end. */
static void end_cell(table *t, size_t widest, bool keeps_end) {
  oxl_bytes shown = {(const uint8_t *)t->draft.data, t->draft.size};
  size_t width = cli_escape_within(&t->text, shown, widest, keeps_end);
  t->text.failed |= !OXL_PUSH(&t->cells, (cell){t->text.size, width});
  t->draft.size = 0;
}

#define PUT(t, ...) (oxl_text_printf(&(t)->draft, __VA_ARGS__), end_cell(t, SIZE_MAX, false))

static table begin_table(const oxl_profile *profile, const char *sides, const char *headings) {
  table t = {profile, sides};
  for (size_t size; *headings; headings += size + (headings[size] == '|'))
    PUT(&t, "%.*s", (int)(size = strcspn(headings, "|")), headings);
  return t;
}

static void print_table(table *t, size_t left_out, const char *hint) {
  size_t columns = strlen(t->sides), widths[MOST_COLUMNS] = {0};
  for (size_t i = 0; i < t->cells.count; i++)
    if (t->cells.items[i].width > widths[i % columns])
      widths[i % columns] = t->cells.items[i].width;
  oxl_text *line = &t->draft;
  for (size_t i = 0, start = 0; !t->text.failed && i < t->cells.count;
       start = t->cells.items[i++].end) {
    size_t column = i % columns;
    int gap = (int)(widths[column] - t->cells.items[i].width), is_left = t->sides[column] == '<';
    oxl_text_printf(line, "  %*s%.*s%*s", is_left ? 0 : gap, "",
                    (int)(t->cells.items[i].end - start), oxl_text_string(&t->text) + start,
                    is_left ? gap : 0, "");
    if (column + 1 < columns) continue;
    while (line->size && line->data[line->size - 1] == ' ') line->size--;
    printf("%.*s\n", (int)line->size, oxl_text_string(line));
    line->size = 0;
  }
  if (left_out) cli_line("  and %s more%s", cli_count_label((int64_t)left_out).text, hint);
  oxl_text_free(&t->draft);
  oxl_text_free(&t->text);
  oxl_free(t->cells.items);
}

static oxl_label time_label(double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  size_t unit = 0;
  for (; seconds < 0.9995 && unit + 1 < OXL_COUNT(units); unit++) seconds *= 1e3;
  return oxl_format_label("%.*f %s", seconds < 9.995 && unit < 3 ? 2 : seconds < 99.95 && unit < 3,
                          seconds, units[unit]);
}

static void put_speed(table *t, double seconds, double flops) {
  PUT(t, "%s", time_label(seconds).text);
  PUT(t, "%.1f%%", t->profile->step_seconds > 0 ? 100 * seconds / t->profile->step_seconds : 0);
  double speed = seconds > 0 ? flops / seconds / 1e9 : 0;
  if (speed > 0) oxl_text_printf(&t->draft, "%.*f", speed < 1 ? 2 : 1, speed);
  end_cell(t, SIZE_MAX, false);
}

static void put_names(table *t, const oxl_profile_step *step, const oxl_cost *cost) {
  if (!step->nodes.count) oxl_text_printf(&t->draft, "(an output)");
  if (step->nodes.count) oxl_text_printf(&t->draft, "%s", oxl_node_handle(step->nodes.items[0]));
  if (step->within.count && cost == &step->cost)
    oxl_text_printf(&t->draft, " in %s", oxl_node_handle(step->within.items[0]));
  if (cost->calls != 1) oxl_text_printf(&t->draft, " (%.6g times)", cost->calls);
  end_cell(t, WIDEST_NAME, true);
  oxl_profile_operators(&t->draft, step);
  end_cell(t, WIDEST_OPERATORS, false);
}

static void put_shapes(table *t, oxl_value_span inputs, oxl_value_span outputs) {
  enum { MOST_SHOWN = 2 };
  const oxl_value_span sides[] = {inputs, outputs};
  for (int i = 0; i < 2; i++) {
    oxl_profile_shapes(&t->draft,
                       (oxl_value_span){sides[i].items,
                                        sides[i].count > MOST_SHOWN ? MOST_SHOWN : sides[i].count});
    if (!i && outputs.count) oxl_text_printf(&t->draft, " -> ");
  }
  end_cell(t, SIZE_MAX, false);
}

static void print_operators(const oxl_profile *profile, size_t most) {
  table t =
      begin_table(profile, "<>>>>>>>", "Operator|Time|Share|GFLOP/s|Nodes|Fused|Outputs|Weights");
  size_t i = 0;
  for (; i < profile->operators.count && i < most; i++) {
    const oxl_profile_operator *sum = &profile->operators.items[i];
    oxl_text_printf(&t.draft, "%s", sum->op_type);
    end_cell(&t, WIDEST_NAME, false);
    if (sum->fused_count < sum->node_count)
      put_speed(&t, sum->cost.seconds, sum->cost.flops);
    else
      PUT(&t, "-"), PUT(&t, "-"), PUT(&t, " ");
    PUT(&t, "%s", cli_count_label((int64_t)sum->node_count).text);
    PUT(&t, "%s", sum->fused_count ? cli_count_label((int64_t)sum->fused_count).text : "");
    PUT(&t, "%s", cli_size_label(sum->cost.output_bytes).text);
    PUT(&t, "%s", sum->cost.weight_bytes ? cli_size_label(sum->cost.weight_bytes).text : "");
  }
  print_table(&t, profile->operators.count - i, " (--by operator shows all)");
}

static void print_nodes(const oxl_profile *profile, size_t most) {
  table t = begin_table(profile, "<<>>>><", "Node|Operators|Time|Share|GFLOP/s|Output|Shapes");
  size_t count = 0;
  for (size_t i = 0; i < profile->nodes.count; i++) {
    const oxl_profile_node *row = &profile->nodes.items[i];
    if (!row->main_step || row->fused_into || count++ >= most) continue;
    put_names(&t, row->main_step, &row->cost);
    put_speed(&t, row->cost.seconds, row->cost.flops);
    PUT(&t, "%s", cli_size_label(row->main_step->cost.output_bytes).text);
    put_shapes(&t, row->main_step->inputs, row->main_step->outputs);
  }
  print_table(&t, count > most ? count - most : 0, " (--by node shows all)");
}

/* Loops, branches and calls, with the time of all that is inside them. */
static void print_containers(const oxl_profile *profile, size_t most) {
  table t = begin_table(profile, "<<>><", "With all inside|Operator|Time|Share| ");
  size_t count = 0;
  const oxl_profile_node *before = NULL;
  for (; count < most; count++) {
    const oxl_profile_node *best = NULL;
    for (size_t i = 0; i < profile->nodes.count; i++) {
      const oxl_profile_node *row = &profile->nodes.items[i];
      bool is_next = !before || row->total_seconds < before->total_seconds ||
                     (row->total_seconds == before->total_seconds && row > before);
      if (is_next && row->total_seconds > row->cost.seconds &&
          (!best || row->total_seconds > best->total_seconds))
        best = row;
    }
    if (!(before = best)) break;
    oxl_text_printf(&t.draft, "%s", oxl_node_handle(best->node));
    end_cell(&t, WIDEST_NAME, true);
    oxl_text_printf(&t.draft, "%s", best->node->op_type);
    end_cell(&t, WIDEST_OPERATORS, true);
    put_speed(&t, best->total_seconds, 0);
  }
  if (count) putchar('\n');
  if (!count) t.cells.count = 0;
  print_table(&t, 0, "");
}

static void print_steps(const oxl_profile *profile, size_t most) {
  table t = begin_table(profile, "<<<>>>>><",
                        "Node|Operators|Kernel|Time|Share|GFLOP/s|Tasks|In memory|Shapes");
  size_t i = 0;
  for (; i < profile->steps.count && i < most; i++) {
    const oxl_profile_step *step = &profile->steps.items[i];
    put_names(&t, step, &step->cost);
    PUT(&t, "%s", step->kernel);
    put_speed(&t, step->cost.seconds, step->cost.flops);
    PUT(&t, "%s", step->tasks ? cli_count_label(step->tasks).text : "");
    PUT(&t, "%s", cli_size_label(step->cost.live_bytes).text);
    put_shapes(&t, step->inputs, step->outputs);
  }
  print_table(&t, profile->steps.count - i, "");
}

static void print_memory(const oxl_profile *profile) {
  const oxl_profile_step *step = profile->peak_step;
  bool has_node = step && step->nodes.count;
  cli_line(
      "Weights take %s. Other values peak at %s%s%s%s:", cli_size_label(profile->weight_bytes).text,
      strcmp(profile->backend_name, "native") != 0 ? "about " : "",
      cli_size_label(profile->peak_bytes).text, has_node ? ", in " : "",
      has_node ? oxl_node_label(step->nodes.items[0]).text : "");
  table t = begin_table(profile, "<><<", "Value|Size|Shape|Made by");
  size_t i = 0;
  for (; i < profile->peak.count && i < MOST_HELD; i++) {
    const oxl_profile_holding *held = &profile->peak.items[i];
    oxl_text_printf(&t.draft, "%s", held->name ? held->name : "(working space)");
    end_cell(&t, WIDEST_NAME, true);
    PUT(&t, "%s", cli_size_label(held->bytes).text);
    oxl_profile_shapes(&t.draft, (oxl_value_span){(const oxl_profile_value *[]){held->value},
                                                  held->value != NULL});
    end_cell(&t, SIZE_MAX, false);
    oxl_text_printf(&t.draft, "%s", held->node ? oxl_node_handle(held->node) : "(an input)");
    end_cell(&t, WIDEST_NAME, true);
  }
  print_table(&t, profile->peak.count - i, "");
}

void cli_print_profile(const oxl_profile *profile, int view, size_t most_rows) {
  cli_line("%s run%s on %d thread%s, with %s", cli_count_label(profile->runs).text,
           oxl_plural(profile->runs), profile->threads, oxl_plural(profile->threads),
           profile->backend.text);
  int scale = (profile->flops >= 1e3) + (profile->flops >= 1e6) + (profile->flops >= 1e9);
  cli_line("A run takes %s%s, of which %s in %s step%s: %.4g %sFLOP at %.1f GFLOP/s",
           time_label(profile->run_seconds).text,
           strcmp(profile->backend_name, "native") != 0 ? " under its profiler" : "",
           time_label(fmin(profile->step_seconds, profile->run_seconds)).text,
           cli_count_label((int64_t)profile->steps.count).text,
           oxl_plural((int64_t)profile->steps.count), profile->flops / pow(1e3, scale),
           (const char *[]){"", "k", "M", "G"}[scale],
           profile->flops / fmax(profile->run_seconds, 1e-9) / 1e9);
  if (profile->run_seconds > 1e-3 && profile->step_seconds < profile->run_seconds / 2)
    cli_line(
        "Much of that went between steps or to other programs. Each step's time is its median.");
  putchar('\n');
  if (view == OXL_BY_STEP) print_steps(profile, most_rows);
  if (view == OXL_BY_OPERATOR || view == CLI_PROFILE_OVERVIEW) print_operators(profile, most_rows);
  if (view == CLI_PROFILE_OVERVIEW) putchar('\n');
  if (view == OXL_BY_NODE || view == CLI_PROFILE_OVERVIEW) print_nodes(profile, most_rows);
  if (view != CLI_PROFILE_OVERVIEW) return;
  print_containers(profile, most_rows < MOST_HELD ? most_rows : MOST_HELD);
  putchar('\n');
  print_memory(profile);
}
