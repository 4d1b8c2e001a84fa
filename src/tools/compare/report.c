/* A comparison in words, and as JSON. */
#include <math.h>

#include "tools/compare/compare.h"

enum { MOST_NODES_NAMED = 8 };

const char *oxl_row_verdict_name(oxl_row_verdict verdict) {
  static const char *const names[] = {"unmeasured", "agrees", "sensitive", "random", "fault"};
  return names[verdict];
}

/* ---- JSON ---- */

static json_t *error_json(const oxl_value_error *error) {
  if (!error->measured) return json_null();
  return json_pack("{so so so so sI sI sI sb}", "relative", oxl_json_number(error->relative),
                   "largest", oxl_json_number(error->largest), "mean", oxl_json_number(error->mean),
                   "norm", oxl_json_number(error->norm), "count", (json_int_t)error->count,
                   "differing", (json_int_t)error->differing, "not_finite",
                   (json_int_t)error->not_finite, "unlike", error->unlike);
}

static json_t *name_json(const oxl_node *node) {
  return oxl_json_string(node ? oxl_node_handle(node) : NULL);
}

static void add_node(json_t **object, const oxl_node *node) {
  oxl_json_set(object, "node", name_json(node));
  oxl_json_set(object, "operator", oxl_json_string(node ? node->op_type : NULL));
}

/* `open` is the side whose ids are wanted, or -1. */
static void add_row(json_t **object, const oxl_compared *row, int open) {
  oxl_json_set(object, "value", oxl_json_string(row->values[1]->name));
  oxl_json_set(object, "reference_value",
               oxl_json_string(row->values[row->values[0] ? 0 : 1]->name));
  oxl_json_set(object, "is_output", json_boolean(row->is_output));
  oxl_json_set(object, "accumulated", error_json(&row->accumulated));
  oxl_json_set(object, "own", error_json(&row->own));
  oxl_json_set(object, "limit", row->limit > 0 ? json_real(row->limit) : json_null());
  oxl_json_set(object, "undisturbed", json_boolean(row->undisturbed));
  oxl_json_set(object, "verdict", json_string(oxl_row_verdict_name(row->verdict)));
  oxl_json_set(object, "detail", oxl_json_string(row->detail));
  if (open < 0) return;
  const oxl_node *producer = row->values[open]->producer;
  oxl_json_set(object, "value_id", json_integer(row->values[open]->id));
  oxl_json_set(object, "node_id", producer ? json_integer(producer->id) : json_null());
}

static json_t *nodes_json(const oxl_node_list *nodes, bool ids) {
  json_t *list = json_array();
  for (size_t i = 0; i < nodes->count; i++)
    oxl_json_append(&list, ids ? json_integer(nodes->items[i]->id) : name_json(nodes->items[i]));
  return list;
}

static const oxl_node_list *sources_of(const oxl_divergence *fault) {
  return &fault->nodes[fault->row->values[0] ? OXL_REFERENCE : OXL_CANDIDATE];
}

static json_t *fault_json(const oxl_divergence *outer, int open) {
  if (!outer) return json_null();
  const oxl_divergence *fault = oxl_innermost(outer);
  json_t *object = json_object(), *within = json_array();
  add_node(&object, fault->node);
  add_row(&object, fault->row, -1);
  oxl_json_set(&object, "nodes", nodes_json(&fault->nodes[1], false));
  oxl_json_set(&object, "sources", nodes_json(sources_of(fault), false));
  oxl_json_set(&object, "pass", oxl_json_string(fault->pass));
  oxl_json_set(&object, "pass_inferred", json_boolean(fault->pass_inferred));
  oxl_json_set(&object, "hidden", json_boolean(fault->hidden));
  oxl_json_set(&object, "blamed",
               oxl_json_string(fault->blamed < 0 ? NULL
                               : fault->blamed   ? "candidate"
                                                 : "reference"));
  for (const oxl_divergence *level = outer; level != fault; level = level->inside->fault) {
    json_t *step = json_pack("{so}", "place", oxl_json_string(level->place));
    add_node(&step, level->node);
    oxl_json_append(&within, step);
  }
  oxl_json_set(&object, "within", within);
  if (open < 0) return object;
  const oxl_node *node = open ? outer->node : outer->row->values[0]->producer;
  oxl_json_set(&object, "node_id", node ? json_integer(node->id) : json_null());
  oxl_json_set(&object, "value_id", json_integer(outer->row->values[open]->id));
  oxl_json_set(&object, "node_ids", nodes_json(&outer->nodes[open], true));
  return object;
}

json_t *oxl_comparison_json(const oxl_comparison *result, int open) {
  json_t *rows = json_array(), *notes = json_array();
  for (size_t i = 0; i < result->rows.count; i++) {
    json_t *row = json_object();
    add_node(&row, result->rows.items[i].values[1]->producer);
    add_row(&row, &result->rows.items[i], open);
    oxl_json_append(&rows, row);
  }
  for (size_t i = 0; i < result->notes.count; i++)
    oxl_json_append(&notes, oxl_json_string(result->notes.items[i]));
  return json_pack("{sb so so so sI}", "match", !result->fault, "first_divergence",
                   fault_json(result->fault, open), "values", rows, "notes", notes, "runs",
                   (json_int_t)result->run_count);
}

/* ---- Words ---- */

/* Each line ends with a NUL, since a name may hold any other character. */
static void end_line(oxl_text *text) { oxl_text_append(text, "", 1); }

static void tell_nodes(oxl_text *text, const char *heading, const oxl_node_list *nodes) {
  oxl_text_printf(text, "  %-10s", heading);
  size_t first = nodes->count > MOST_NODES_NAMED ? nodes->count - MOST_NODES_NAMED : 0;
  if (first) oxl_text_printf(text, "%zu nodes, ending with ", nodes->count);
  for (size_t i = first; i < nodes->count; i++)
    oxl_text_printf(text, "%s'%.100s' (%.60s)", i > first ? ", " : "",
                    oxl_node_handle(nodes->items[i]), nodes->items[i]->op_type);
  end_line(text);
}

static void tell_error(oxl_text *text, const oxl_compared *row) {
  oxl_text_printf(text, "  %-10s'%s'", "Value", row->values[1]->name);
  if (row->values[0] && strcmp(row->values[0]->name, row->values[1]->name) != 0)
    oxl_text_printf(text, " ('%s' in the reference)", row->values[0]->name);
  if (row->detail) oxl_text_printf(text, ": %s", row->detail);
  end_line(text);
  if (!row->own.measured || !isfinite(row->own.relative)) return;
  if (row->accumulated.not_finite && row->own.relative <= row->limit) {
    oxl_text_printf(
        text,
        "  The node agrees when it is fed the reference's values. Earlier rounding leads to this.");
    end_line(text);
    return;
  }
  oxl_text_printf(text, "  %-10s%.2g", "Own error", row->own.relative);
  if (row->limit > 0) oxl_text_printf(text, ", where rounding explains %.2g", row->limit);
  end_line(text);
}

static void tell_fault(const oxl_divergence *outer, const char *const titles[2], oxl_text *text) {
  const oxl_divergence *fault = oxl_innermost(outer);
  oxl_text_printf(text, "The runs differ. First fault: %s",
                  fault->node ? oxl_node_label(fault->node).text : "an output that no node makes");
  end_line(text);
  for (const oxl_divergence *level = outer; level != fault; level = level->inside->fault) {
    oxl_text_printf(text, "  %-10s%s of %s", "In", level->place, oxl_node_label(level->node).text);
    end_line(text);
  }
  tell_error(text, fault->row);
  bool two_models = fault->row->values[0] && fault->row->values[0] != fault->row->values[1];
  if (fault->nodes[1].count > 1 && (two_models || !fault->row->values[0]))
    tell_nodes(text, "Among", &fault->nodes[1]);
  if (fault->nodes[0].count > !two_models) tell_nodes(text, "Sources", &fault->nodes[0]);
  if (fault->pass) {
    oxl_text_printf(text, "  %-10s%s%s", "Pass", fault->pass,
                    fault->pass_inferred ? " (inferred from the sources)" : "");
    end_line(text);
  }
  if (fault->blamed >= 0) {
    oxl_text_printf(text, "  %-10s%s, which gives another result when it does not optimize",
                    "At fault", titles[fault->blamed]);
    end_line(text);
  }
  if (!fault->hidden) return;
  oxl_text_printf(text,
                  "  It vanishes when values are exposed, and was found with cut-down models.");
  end_line(text);
}

void oxl_describe_comparison(const oxl_comparison *result, const char *const titles[2],
                             oxl_text *text) {
  if (result->fault) {
    tell_fault(result->fault, titles, text);
    return;
  }
  size_t count = 0;
  double largest = 0;
  for (const oxl_compared *row = result->rows.items; row < result->rows.items + result->rows.count;
       row++) {
    count += row->own.measured || row->accumulated.measured;
    if (row->is_output) largest = fmax(largest, row->accumulated.relative);
  }
  oxl_text_printf(text, "The runs match: %zu value%s compared, and no node is at fault.", count,
                  oxl_plural(count));
  if (largest > 0.05 && isfinite(largest))
    oxl_text_printf(text, " Yet rounding adds up, and the outputs differ by %.0f%%.",
                    100 * largest);
  else if (largest > 0 && isfinite(largest))
    oxl_text_printf(text, " The outputs are within %.2g.", largest);
  end_line(text);
}
