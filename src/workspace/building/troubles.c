/* The `diagnose` command: what is wrong, in plain words, and the commands that would fix it. */

#include "tools/check.h"
#include "workspace/building/advice.h"
#include "workspace/building/layers.h"

enum { MOST_TOLD = 100, MOST_FIXES = 4 };

static const char cannot_run[] = "onnxlab cannot run this operator";

const char *oxl_fault_of(const oxl_workspace *workspace, const oxl_node *node) {
  const char *problem = oxl_facts_problem(workspace->facts, node);
  return !problem && oxl_layer_lacks_size(workspace, node) ? "its weights have no size yet"
                                                           : problem;
}

const char *oxl_problem_of(const oxl_workspace *workspace, const oxl_node *node) {
  const char *problem = oxl_fault_of(workspace, node);
  return !problem && !oxl_can_run(node) ? cannot_run : problem;
}

void oxl_explain(oxl_advice *a, const char *format, ...) {
  if (*a->plain.message) return;
  OXL_FORMAT_INTO(a->plain.message, format);
}

void oxl_offer(oxl_advice *a, const char *label, const char *format, ...) {
  oxl_error line;
  OXL_FORMAT_INTO(line.message, format);
  if (json_array_size(a->fixes) < MOST_FIXES)
    oxl_json_append(&a->fixes, json_pack("{s:o, s:o}", "label", oxl_json_text(label), "command",
                                         oxl_json_text(line.message)));
}

/* All nodes of an operator that cannot be run are one trouble, which is told after the others. */
typedef struct unknown_operator {
  const oxl_node *first;
  const char *name; /* With its domain. */
  size_t others;
  struct unknown_operator *next;
} unknown_operator;

/* Without a `list` it only counts. */
typedef struct {
  const oxl_request *call;
  json_t **list;
  size_t count;
  oxl_map unknown; /* By name. */
  unknown_operator *first_unknown, *last_unknown;
  bool failed;
} survey;

static bool counts_and_tells(survey *s) { return s->count++ < MOST_TOLD && s->list; }

static void tell(survey *s, oxl_advice *a, const char *detail) {
  const char *text = *a->plain.message ? a->plain.message : detail;
  oxl_say(s->call, "%s%s%s", a->node ? oxl_node_label(a->node).text : "", a->node ? ": " : "",
          text);
  for (size_t i = 0; i < json_array_size(a->fixes); i++) {
    const json_t *fix = json_array_get(a->fixes, i);
    oxl_say(s->call, "  %s: %s", json_string_value(json_object_get(fix, "label")),
            json_string_value(json_object_get(fix, "command")));
  }
  oxl_json_append(
      s->list,
      json_pack("{s:o, s:o, s:o, s:o}", "node", a->node ? oxl_node_link(a->node) : json_null(),
                "text", oxl_json_text(text), "detail", oxl_json_text(text == detail ? "" : detail),
                "fixes", a->fixes));
}

static void note_unknown(survey *s, const oxl_node *node) {
  oxl_label name = oxl_operator_label(node->domain, node->op_type);
  unknown_operator *op = oxl_map_get_name(&s->unknown, name.text);
  if (op) {
    op->others++;
  } else if ((op = OXL_NEW(s->call->scratch, unknown_operator, 1)) &&
             (op->name = oxl_arena_text(s->call->scratch, name.text)) &&
             oxl_map_put_name(&s->unknown, op->name, op)) {
    op->first = node;
    *(s->last_unknown ? &s->last_unknown->next : &s->first_unknown) = op;
    s->last_unknown = op;
  } else {
    s->failed = true;
  }
}

static oxl_status end_survey(survey *s, oxl_status status) {
  for (const unknown_operator *op = s->first_unknown; op; op = op->next) {
    if (!counts_and_tells(s)) continue;
    oxl_advice a = {s->call, op->first, .fixes = json_array()};
    oxl_explain(&a, "onnxlab does not know %s, so it can keep and save it, but not run it.%s",
                op->name,
                op->others ? OXL_LABEL(" The model has %zu such nodes.", op->others + 1) : "");
    tell(s, &a, "");
  }
  oxl_map_free(&s->unknown);
  return status == OXL_OK && s->failed ? oxl_no_memory(s->call->err) : status;
}

static void survey_node(survey *s, const oxl_workspace *workspace, const oxl_node *node) {
  const char *problem = oxl_problem_of(workspace, node);
  if (problem == cannot_run) {
    note_unknown(s, node);
  } else if (problem && counts_and_tells(s)) {
    oxl_advice a = {s->call, node, .fixes = json_array()};
    oxl_advise_on_node(&a);
    tell(s, &a, problem);
  }
}

static void survey_outputs(survey *s, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!value || oxl_value_is_defined(value) || !counts_and_tells(s)) continue;
    oxl_advice a = {s->call, .fixes = json_array()};
    oxl_explain(&a, "Nothing is connected to the output '%.200s'.", value->name);
    oxl_offer(&a, "Remove the output", "remove-output #%u", value->id);
    tell(s, &a, "");
  }
  if (graph->output_count || graph->owner || !graph->first || !counts_and_tells(s)) return;
  oxl_advice a = {s->call, .fixes = json_array()};
  oxl_explain(&a, "The network has no output, so a run would give no answer.");
  bool is_entered = graph == oxl_scope(s->call->workspace);
  for (const oxl_node *node = graph->last; is_entered && node; node = node->previous) {
    const oxl_value *end = oxl_node_output(node, 0);
    if (end && !end->uses && !oxl_is_constant_node(node))
      oxl_offer(&a, OXL_LABEL("Make '%.60s' the output", end->name), "add-output #%u", end->id);
  }
  tell(s, &a, "");
}

static void survey_graph(survey *s, const oxl_workspace *workspace, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    survey_node(s, workspace, node);
    OXL_EACH_SUBGRAPH(inner, node) survey_graph(s, workspace, inner);
  }
  survey_outputs(s, graph);
}

/* What only the specification objects to would repeat the other faults, so it waits for them. */
static oxl_status survey_model(survey *s) {
  const oxl_workspace *workspace = s->call->workspace;
  survey_graph(s, workspace, workspace->model->graph);
  if (s->count) return OXL_OK;
  oxl_check_report report;
  oxl_status status = oxl_check_model(workspace->model, workspace->facts, &report, s->call->err);
  for (size_t i = 0; status == OXL_OK && i < report.faults.count; i++) {
    const oxl_finding *fault = &report.faults.items[i];
    bool is_told = fault->node && !oxl_function_around(fault->node->graph) &&
                   oxl_problem_of(workspace, fault->node);
    if (is_told || !counts_and_tells(s)) continue;
    oxl_advice a = {s->call, fault->node, .fixes = json_array()};
    tell(s, &a, fault->text);
  }
  oxl_check_report_free(&report);
  return status;
}

oxl_status oxl_count_troubles(const oxl_request *call, size_t *count) {
  survey s = {call};
  oxl_status status = end_survey(&s, survey_model(&s));
  *count = s.count;
  return status;
}

oxl_status oxl_command_diagnose(oxl_request *call) {
  const oxl_node *node = NULL;
  if (call->argument_count) OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  json_t *list = json_array();
  survey s = {call, &list};
  if (node) survey_node(&s, call->workspace, node);
  oxl_status status = end_survey(&s, node ? OXL_OK : survey_model(&s));
  if (!s.count) oxl_say(call, "There are no problems");
  oxl_reply_merge(call->reply,
                  json_pack("{s:o, s:I}", "troubles", list, "total", (json_int_t)s.count));
  return status;
}
