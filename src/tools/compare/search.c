/* Cutting a fault out of the models, and finding one that vanishes when values are exposed. */
#include "tools/compare/comparer.h"
#include "tools/reduce/shrink.h"

/* Pairs in a block: more than most fusions span, and too few for rounding to pile up. */
enum { BLOCK = 12 };

/* A trial runs the kept pairs on both sides, from the reference's values around them. */
typedef struct {
  oxl_comparer *c;
  bool *kept; /* By pair. */
  oxl_pair_list sinks, missing;
  oxl_cone cones[2];
  oxl_pair *faulty; /* In the last trial. */
  int trials;
} search;

/* Those that no other kept pair is computed from, and the outputs. */
static oxl_status find_sinks(search *s, const bool *kept) {
  oxl_comparer *c = s->c;
  s->sinks.count = 0;
  for (size_t i = 0; i < c->pairs.count; i++) {
    c->pairs.items[i].cut = !kept[i] && !c->pairs.items[i].dissolved;
    if (kept[i] && !OXL_PUSH(&s->sinks, &c->pairs.items[i])) return oxl_no_memory(c->err);
  }
  OXL_TRY(oxl_cone_of(c, 1, -1, s->sinks.items, s->sinks.count, &s->cones[1]));
  size_t count = 0;
  for (size_t i = 0; i < s->sinks.count; i++) {
    oxl_pair *pair = s->sinks.items[i];
    if (pair->row.is_output ||
        c->sides[1].value_visits[pair->row.values[1]->id] != c->sides[1].visit)
      s->sinks.items[count++] = pair;
  }
  s->sinks.count = count;
  return OXL_OK;
}

/* Gives `held[0]` to the pairs at which the cones start. They stay for later trials, if there is
 * room, and are computed unoptimized so that no fault of the kind that is sought is in them. */
static oxl_status freeze_starts(search *s) {
  oxl_comparer *c = s->c;
  size_t bytes = 0;
  for (size_t i = 0; i < c->pairs.count; i++) bytes += oxl_datum_bytes(&c->pairs.items[i].held[0]);
  if (bytes > c->memory / 2) oxl_release_held(c);
  s->missing.count = 0;
  for (int side = c->first_side; side < 2; side++) {
    OXL_TRY(oxl_cone_of(c, side, -1, s->sinks.items, s->sinks.count, &s->cones[side]));
    for (size_t i = 0; i < s->cones[side].starts.count; i++) {
      oxl_pair *pair = c->pair_of[side][s->cones[side].starts.items[i]->id];
      if (pair && !pair->fixed && !pair->held[0].kind && !OXL_PUSH(&s->missing, pair))
        return oxl_no_memory(c->err);
    }
  }
  return oxl_compute_pairs(c, 0, OXL_TO_HELD_UNOPTIMIZED, s->missing.items, s->missing.count);
}

static oxl_status judge_sinks(search *s, oxl_datum *wanted) {
  oxl_comparer *c = s->c;
  oxl_pair *const *sinks = s->sinks.items;
  OXL_TRY(oxl_compute_pairs(c, 0, OXL_TO_HELD, sinks, s->sinks.count));
  for (size_t i = 0; i < s->sinks.count; i++) {
    wanted[i] = sinks[i]->held[0];
    sinks[i]->held[0] = (oxl_datum){0};
  }
  OXL_TRY(oxl_compute_pairs(c, 1, OXL_TO_OWN, sinks, s->sinks.count));
  OXL_TRY(oxl_judge_pairs(c, sinks, s->sinks.count, wanted));
  for (size_t i = s->sinks.count; i-- > 0;)
    if (sinks[i]->judged.verdict == OXL_ROW_FAULT) s->faulty = sinks[i];
  return OXL_OK;
}

static oxl_status trial(void *context, const bool *kept, bool *fails) {
  search *s = context;
  s->faulty = NULL;
  OXL_TRY(oxl_comparer_tell(s->c, "Narrowing the fault down", 1 - 8.0 / (8 + s->trials++)));
  OXL_TRY(find_sinks(s, kept));
  OXL_TRY(oxl_follow_cuts(s->c));
  OXL_TRY(freeze_starts(s));
  oxl_datum *wanted = oxl_alloc(s->sinks.count + 1, sizeof *wanted);
  if (!wanted) return oxl_no_memory(s->c->err);
  oxl_status status = judge_sinks(s, wanted);
  for (size_t i = 0; i < s->sinks.count; i++) {
    oxl_datum_release(&wanted[i]);
    oxl_datum_release(&s->sinks.items[i]->own);
  }
  oxl_free(wanted);
  *fails = s->faulty != NULL;
  return status;
}

/* ---- The fault as a model of its own ---- */

static const oxl_value *counterpart(const oxl_comparer *c, int side, const oxl_value *start) {
  for (size_t i = 0; i < c->paired_inputs[side].count; i++)
    if (c->paired_inputs[side].items[i] == start) return c->paired_inputs[!side].items[i];
  const oxl_pair *pair = c->pair_of[side][start->id];
  return pair ? pair->row.values[!side] : NULL;
}

/* Both cones get the same starts, in the candidate's order. */
static oxl_status align_starts(search *s) {
  oxl_value_list *first = &s->cones[0].starts, *second = &s->cones[1].starts, unpaired = {0};
  oxl_subject *candidate = &s->c->sides[1];
  bool ok = true;
  for (size_t i = 0; ok && i < first->count; i++) {
    const oxl_value *other = counterpart(s->c, 0, first->items[i]);
    bool listed = false;
    for (size_t k = 0; other && !listed && candidate->value_visits[other->id] == candidate->visit &&
                       k < second->count;
         k++)
      listed = second->items[k] == other;
    if (!listed) ok = other ? OXL_PUSH(second, other) : OXL_PUSH(&unpaired, first->items[i]);
  }
  first->count = 0;
  for (size_t i = 0; ok && i < second->count; i++)
    ok = OXL_PUSH(first, counterpart(s->c, 1, second->items[i]));
  for (size_t i = 0; ok && i < unpaired.count; i++) ok = OXL_PUSH(first, unpaired.items[i]);
  oxl_free((void *)unpaired.items);
  return ok ? OXL_OK : oxl_no_memory(s->c->err);
}

static oxl_status list_nodes(const search *s, int side, oxl_node_list *nodes) {
  const oxl_cone *cone = &s->cones[side];
  for (size_t i = 0; i < cone->nodes.count; i++) {
    const oxl_node *node = cone->nodes.items[i];
    const oxl_value *made = oxl_node_output(node, 0);
    bool is_constant = made && s->c->sides[side].notes[made->id].fixed;
    if ((!is_constant || node == s->faulty->row.values[side]->producer) && !OXL_PUSH(nodes, node))
      return oxl_no_memory(s->c->err);
  }
  return OXL_OK;
}

static oxl_status expect(search *s, oxl_divergence *fault) {
  const oxl_part *part = &fault->parts[1];
  oxl_comparer *c = s->c;
  /* Where the reference is the side at fault, it is right only when it does not optimize. */
  OXL_TRY(oxl_compute_pairs(c, 0, fault->blamed == 0 ? OXL_TO_HELD_UNOPTIMIZED : OXL_TO_HELD,
                            s->sinks.items, s->sinks.count));
  const oxl_graph *graph = part->model->graph;
  for (size_t i = 0; i < s->sinks.count && s->sinks.items[i]->held[0].kind; i++) {
    if (part->output_slots[i] < fault->expected.count) continue;
    const oxl_pair *sink = s->sinks.items[i];
    oxl_datum kept;
    OXL_TRY(oxl_keep_as(&kept, &sink->held[0],
                        oxl_compared_dtype(&c->sides[1].notes[sink->row.values[1]->id]), c->err));
    OXL_TRY(oxl_data_set_add(&fault->expected, graph->outputs[fault->expected.count].value->name,
                             &kept, c->err));
  }
  return OXL_OK;
}

/* The sinks have been found, and `faulty` is among them. */
static oxl_status cut_out(search *s, bool hidden) {
  oxl_comparer *c = s->c;
  oxl_divergence *fault = c->result->fault = OXL_NEW(&c->result->arena, oxl_divergence, 1);
  if (!fault) return oxl_no_memory(c->err);
  *fault = (oxl_divergence){&s->faulty->row, .hidden = hidden, .blamed = -1};
  OXL_TRY(oxl_follow_cuts(c));
  oxl_allowance allowance = oxl_allowance_for(c, s->faulty, false);
  OXL_TRY(freeze_starts(s));
  for (int side = c->first_side; side < 2; side++)
    OXL_TRY(oxl_cone_of(c, side, 0, s->sinks.items, s->sinks.count, &s->cones[side]));
  if (!c->first_side) OXL_TRY(align_starts(s));
  for (int side = c->first_side != 0; side < 2; side++) {
    OXL_TRY(list_nodes(s, side, &fault->nodes[side]));
    OXL_TRY(oxl_part_make(&c->sides[side], &s->cones[side], c->data[side], &fault->parts[side],
                          c->err));
  }
  OXL_TRY(oxl_assign_blame(c, &allowance));
  return expect(s, fault);
}

static oxl_status finish(search *s, oxl_status status) {
  oxl_release_held(s->c);
  oxl_free(s->kept);
  oxl_free((void *)s->sinks.items);
  oxl_free((void *)s->missing.items);
  for (int side = 0; side < 2; side++) oxl_cone_free(&s->cones[side]);
  return status;
}

oxl_status oxl_isolate(oxl_comparer *c, oxl_pair *faulty) {
  search s = {c, oxl_alloc(c->pairs.count, sizeof(bool)), .faulty = faulty};
  if (!s.kept) return oxl_no_memory(c->err);
  s.kept[faulty - c->pairs.items] = true;
  oxl_status status = find_sinks(&s, s.kept);
  return finish(&s, status == OXL_OK ? cut_out(&s, false) : status);
}

/* ---- Hidden faults ---- */

/* Keeps all that lies between the present cuts and the pairs. */
static oxl_status keep_cone(search *s, oxl_pair *const *pairs, size_t count) {
  oxl_comparer *c = s->c;
  memset(s->kept, 0, c->pairs.count);
  for (int side = c->first_side; side < 2; side++) {
    OXL_TRY(oxl_cone_of(c, side, -1, pairs, count, &s->cones[side]));
    for (size_t i = 0; i < s->cones[side].nodes.count; i++) {
      const oxl_node *node = s->cones[side].nodes.items[i];
      for (int k = 0; k < node->output_count; k++) {
        const oxl_pair *pair = node->outputs[k] ? c->pair_of[side][node->outputs[k]->id] : NULL;
        if (pair && !pair->fixed && !pair->dissolved) s->kept[pair - c->pairs.items] = true;
      }
    }
  }
  for (size_t i = 0; i < count; i++) s->kept[pairs[i] - c->pairs.items] = true;
  return OXL_OK;
}

static oxl_status narrow_down(search *s) {
  bool fails;
  OXL_TRY(trial(s, s->kept, &fails));
  if (!fails) return OXL_OK;
  OXL_TRY(oxl_shrink(s->kept, s->c->pairs.count, trial, s, s->c->err));
  OXL_TRY(trial(s, s->kept, &fails));
  if (!fails) return OXL_OK;
  oxl_compared *row = &s->faulty->row;
  const oxl_judgement *j = &s->faulty->judged;
  row->own = j->error, row->limit = j->limit, row->verdict = j->verdict, row->detail = j->detail;
  return cut_out(s, true);
}

typedef enum { WHERE_STORED, IN_BLOCKS, IN_SHIFTED_BLOCKS, NOWHERE } cutting;

/* `last_readers` are those of a sweep with every pair cut. */
static void choose_cuts(oxl_comparer *c, cutting how, const size_t *last_readers) {
  size_t shift = how == IN_SHIFTED_BLOCKS ? BLOCK / 2 : 0;
  for (size_t i = 0; i < c->pairs.count; i++) {
    oxl_pair *pair = &c->pairs.items[i];
    bool cut = (i + shift) / BLOCK != (last_readers[i] + shift) / BLOCK;
    if (how == WHERE_STORED)
      cut = (pair->stored[0] || !c->watched[0]) && (pair->stored[1] || !c->watched[1]);
    pair->cut = pair->row.is_output || (cut && how != NOWHERE && !pair->fixed && !pair->dissolved);
  }
}

static oxl_status search_between_cuts(search *s) {
  oxl_comparer *c = s->c;
  OXL_TRY(oxl_sweep(c, false, "Searching with cut-down models"));
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    if (pair->judged.verdict != OXL_ROW_FAULT) continue;
    OXL_TRY(keep_cone(s, &pair, 1));
    return narrow_down(s);
  }
  return OXL_OK;
}

/* For a fault that needs much of the model around it, as one in sharing memory does. Past something
 * discontinuous a whole model's error says nothing, unless it is a NaN. */
static oxl_status search_whole(search *s) {
  oxl_comparer *c = s->c;
  oxl_pair_list outputs = {0};
  bool ok = true, suspect = false;
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    pair->cut = false;
    if (!pair->row.is_output) continue;
    oxl_work work = oxl_allowance_for(c, pair, true).work;
    ok &= OXL_PUSH(&outputs, pair);
    suspect |= pair->disturbed && pair->strayed &&
               (pair->row.accumulated.not_finite || !(work.jumps || work.quantizers > 0));
  }
  oxl_status status = ok ? keep_cone(s, outputs.items, outputs.count) : oxl_no_memory(c->err);
  oxl_free((void *)outputs.items);
  return status == OXL_OK && suspect ? narrow_down(s) : status;
}

oxl_status oxl_search_hidden(oxl_comparer *c) {
  search s = {c, oxl_alloc(c->pairs.count, sizeof(bool))};
  size_t *last_readers = oxl_alloc(c->pairs.count, sizeof *last_readers);
  oxl_status status = s.kept && last_readers ? OXL_OK : oxl_no_memory(c->err);
  for (size_t i = 0; status == OXL_OK && i < c->pairs.count; i++)
    last_readers[i] = c->pairs.items[i].last_reader;
  for (cutting how = c->watched[0] || c->watched[1] ? WHERE_STORED : IN_BLOCKS;
       status == OXL_OK && !c->result->fault && how <= NOWHERE; how++) {
    oxl_release_held(c);
    choose_cuts(c, how, last_readers);
    status = how == NOWHERE ? search_whole(&s) : search_between_cuts(&s);
  }
  oxl_free(last_readers);
  return finish(&s, status);
}
