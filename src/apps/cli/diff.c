#include "tools/diff.h"

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "tools/check.h"
#include "tools/statistics.h"

enum { MOST_CHANGES_SHOWN = 100, MOST_OTHERS_SHOWN = 10, MOST_ALIKE_SHOWN = 4, LONGEST_TEXT = 300 };
#define MARKS "+-~= " /* By kind. */

static const cli_option all = {"--all", NULL, "List everything, however long the list"};
static const cli_option strict = {"--strict", NULL,
                                  "Count renames and annotations in the exit status too"};

static const char *const kinds[] = {"added", "removed", "changed", "renamed", "annotated"};

static json_t *gap_json(const oxl_weight_gap *gap) {
  json_t *object = json_pack("{sI sI}", "count", (json_int_t)gap->count, "differing",
                             (json_int_t)gap->differing);
  if (!gap->has_sizes) return object;
  oxl_json_set(&object, "not_finite", json_integer(gap->not_finite));
  oxl_json_set(&object, "largest", oxl_json_number(gap->largest));
  oxl_json_set(&object, "largest_at", json_integer(gap->largest_at));
  oxl_json_set(&object, "mean", oxl_json_number(gap->mean));
  oxl_json_set(&object, "relative", oxl_json_number(gap->relative));
  return object;
}

static json_t *details_json(const oxl_detail *detail) {
  json_t *list = json_array();
  for (; detail; detail = detail->next) {
    json_t *item = detail->gap ? gap_json(detail->gap)
                               : json_pack("{so so}", "before", oxl_json_string(detail->text[0]),
                                           "after", oxl_json_string(detail->text[1]));
    oxl_json_set(&item, "what", oxl_json_string(detail->what));
    oxl_json_append(&list, item);
  }
  return list;
}

static json_t *list_json(const oxl_differences *differences) {
  json_t *list = json_array();
  for (size_t i = 0; i < differences->count; i++) {
    const oxl_difference *d = &differences->items[i];
    int side = d->kind != OXL_REMOVED;
    oxl_text where = {0};
    oxl_describe_graph(&where, d->graph);
    oxl_json_append(
        &list,
        json_pack("{ss ss so so so so so so}", "kind", kinds[d->kind], "subject", d->subject,
                  "before", oxl_json_string(d->name[0]), "after", oxl_json_string(d->name[1]),
                  "operator", oxl_json_string(d->node[side] ? d->node[side]->op_type : NULL),
                  "value", oxl_json_string(d->value[side] ? d->value[side]->name : NULL), "where",
                  where.failed ? NULL : oxl_json_string(where.size ? where.data : NULL), "details",
                  details_json(d->details)));
    oxl_text_free(&where);
  }
  return list;
}

static void print_gap(const char *what, const oxl_weight_gap *gap) {
  oxl_text line = {0};
  oxl_text_printf(&line, "%s of %s differ%s", cli_count_label(gap->differing).text,
                  cli_count_label(gap->count).text, gap->differing == 1 ? "s" : "");
  oxl_label at = oxl_index_label(&gap->shape, gap->largest_at);
  if (gap->has_sizes && gap->differing > gap->not_finite)
    oxl_text_printf(&line, "; at most by %.3g at %s, on average by %.3g (%.3g%% in norm)",
                    gap->largest, at.text, gap->mean, 100 * gap->relative);
  else
    oxl_text_printf(&line, "; the first at %s", at.text);
  if (gap->not_finite)
    oxl_text_printf(&line, "; %s with NaN or infinity", cli_count_label(gap->not_finite).text);
  cli_line("      %s: %s", what, oxl_text_string(&line));
  oxl_text_free(&line);
}

static void append_shortened(oxl_text *line, const char *lead, const char *text) {
  if (!text) text = "(none)";
  oxl_text_printf(line, "%s%.*s%s", lead, LONGEST_TEXT, text,
                  strlen(text) > LONGEST_TEXT ? "..." : "");
}

static void print_difference(const oxl_difference *d) {
  int side = d->kind != OXL_REMOVED;
  const oxl_detail *detail = d->details;
  oxl_text line = {0}, where = {0};
  if (d->kind == OXL_RENAMED)
    oxl_text_printf(&line, "%s '%s' -> '%s'", d->subject, d->name[0] ? d->name[0] : "",
                    d->name[1] ? d->name[1] : "");
  else if (d->node[side])
    oxl_text_printf(&line, "%s", oxl_node_label(d->node[side]).text);
  else
    oxl_text_printf(&line, d->name[side] ? "%s '%s'" : "%s", d->subject, d->name[side]);
  oxl_describe_graph(&where, d->graph);
  if (where.size) oxl_text_printf(&line, ", in %s", where.data);
  if (detail && d->kind <= OXL_REMOVED) {
    append_shortened(&line, ": ", detail->text[side]);
    detail = NULL;
  }
  cli_line("  %c %s", MARKS[d->kind], oxl_text_string(&line));
  for (; detail; detail = detail->next) {
    line.size = 0;
    append_shortened(&line, ": ", detail->text[0]);
    append_shortened(&line, " -> ", detail->text[1]);
    if (detail->gap)
      print_gap(detail->what, detail->gap);
    else
      cli_line("      %s%s", detail->what, oxl_text_string(&line));
  }
  oxl_text_free(&line);
  oxl_text_free(&where);
}

/* Differences of one kind, subject and operator. */
typedef struct {
  const oxl_difference *first;
  size_t count;
} group;

static const char *operator_of(const oxl_difference *d) {
  const oxl_node *node = d->node[d->kind != OXL_REMOVED];
  return node ? node->op_type : "";
}

/* NULL for a new one when there is no room. */
static group *group_of(group *groups, size_t room, const oxl_difference *d) {
  for (group *g = groups; g < groups + room; g++) {
    if (!g->first) g->first = d;
    if (g->first->kind == d->kind && !strcmp(g->first->subject, d->subject) &&
        !strcmp(operator_of(g->first), operator_of(d)))
      return g;
  }
  return NULL;
}

/* A few of each group, so that hundreds of like changes do not hide the one that is unlike. */
static size_t print_some(const oxl_differences *list, size_t most) {
  group groups[MOST_CHANGES_SHOWN] = {0};
  size_t shown = 0;
  for (size_t i = 0; i < list->count; i++) {
    group *g = group_of(groups, most, &list->items[i]);
    if (!g || ++g->count > MOST_ALIKE_SHOWN) continue;
    print_difference(&list->items[i]);
    shown++;
  }
  for (const group *g = groups; g < groups + most; g++) {
    const char *op_type = g->first ? operator_of(g->first) : "";
    if (g->count <= MOST_ALIKE_SHOWN) continue;
    size_t rest = g->count - MOST_ALIKE_SHOWN;
    cli_line("  %c %s more %s%s%s%s", MARKS[g->first->kind], cli_count_label((int64_t)rest).text,
             op_type, *op_type ? " " : "", g->first->subject,
             strcmp(g->first->subject, "metadata") ? oxl_plural(rest) : "");
  }
  return shown;
}

static void print_list(const cli_call *call, const char *heading, const oxl_differences *list,
                       size_t most) {
  if (!list->count) return;
  cli_line("%s", heading);
  bool is_whole = cli_has(call, &all) || list->count <= most;
  for (size_t i = 0; is_whole && i < list->count; i++) print_difference(&list->items[i]);
  size_t shown = is_whole ? list->count : print_some(list, most);
  if (shown < list->count)
    cli_line("  --all lists the %s left out", cli_count_label((int64_t)(list->count - shown)).text);
  printf("\n");
}

static void print_diff(const cli_call *call, const oxl_diff *diff) {
  print_list(call, "Changes", &diff->changes, MOST_CHANGES_SHOWN);
  print_list(call, "Renamed", &diff->renames, MOST_OTHERS_SHOWN);
  print_list(call, "Annotations", &diff->annotations, MOST_OTHERS_SHOWN);
  int64_t counts[OXL_CHANGED + 1] = {0}, changes = (int64_t)diff->changes.count;
  for (size_t i = 0; i < diff->changes.count; i++) counts[diff->changes.items[i].kind]++;
  if (changes)
    cli_line("%s change%s: %s added, %s removed, %s changed", cli_count_label(changes).text,
             oxl_plural(changes), cli_count_label(counts[OXL_ADDED]).text,
             cli_count_label(counts[OXL_REMOVED]).text, cli_count_label(counts[OXL_CHANGED]).text);
  else
    cli_line("The models are the same%s%s%s",
             diff->renames.count || diff->annotations.count ? ", apart from " : "",
             !diff->renames.count      ? ""
             : diff->annotations.count ? "names and "
                                       : "names",
             diff->annotations.count ? "annotations" : "");
}

static oxl_status show(cli_call *call, const oxl_diff *diff, oxl_error *err) {
  bool same = !diff->changes.count &&
              !(cli_has(call, &strict) && (diff->renames.count || diff->annotations.count));
  call->exit_status = same ? CLI_DONE : CLI_DIFFERENT;
  if (cli_has(call, &cli_json))
    return cli_print_json(
        json_pack("{sb sI so so so}", "same", same, "matched_nodes",
                  (json_int_t)diff->matched_nodes, "changes", list_json(&diff->changes), "renames",
                  list_json(&diff->renames), "annotations", list_json(&diff->annotations)),
        9, err);
  print_diff(call, diff);
  return OXL_OK;
}

static oxl_status diff_files(cli_call *call, oxl_error *err) {
  cli_runner first = {0}, second = {0};
  oxl_diff diff = {0};
  oxl_status status = cli_runner_load(&first, call->operands.items[0], err);
  if (status == OXL_OK) status = cli_runner_load(&second, call->operands.items[1], err);
  if (status == OXL_OK) status = oxl_diff_models(first.model, second.model, &diff, err);
  if (status == OXL_OK) status = show(call, &diff, err);
  oxl_diff_free(&diff);
  cli_runner_free(&first);
  cli_runner_free(&second);
  return status;
}

const cli_command cli_diff = {
    .name = "diff",
    .operands = "A B",
    .summary = "Show how two models differ in structure, attributes and weights",
    .details =
        "Nodes are matched by structure, so their names and order may differ. The exit status\n"
        "is 0 when the models are the same and 1 when they are not. New names for nodes and\n"
        "inner values are listed apart and do not count; new names for inputs and outputs do.",
    .example = "onnxlab diff before.onnx after.onnx",
    .options = CLI_OPTIONS(&all, &strict, &cli_json),
    .run = diff_files};
