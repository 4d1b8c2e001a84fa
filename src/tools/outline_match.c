/* Matching grows outwards from sure pairs. The rules are ranked by the strength of their evidence,
 * and a rule gets a turn only when all stronger ones have nothing left to do. Each rule looks once
 * at each pair's neighbours, so the time is that of sorting the links.
 *
 * Names are good evidence after an edit, and mislead after an export that numbers its nodes. So
 * the models are matched both ways, and the match that leaves fewer differences is kept. */
#include <stdlib.h>

#include "base/random.h"
#include "tools/outline.h"

typedef enum {
  PORT_NAME,  /* Of the model's inputs, outputs and functions. */
  VALUE_NAME, /* These two with the operator. */
  NODE_NAME,
  WHOLE, /* All that lies before and after. */
  ALL_BEFORE,
  ALL_AFTER,
  AROUND,
  ALL_BEYOND, /* These three look on in the direction of travel. */
  NEARBY,
  NEXT,
  EXACT_IN_PLACE, /* With the matched neighbours. */
  EXACT,
  KIND_IN_PLACE,
  KIND,
  PLACE,
  PORT, /* An input or output of the model, whatever it is wired to. */
  UNWIRED
} evidence_kind;

typedef enum { ANYWHERE, ADJACENT, ACROSS_A_GAP } reach;

typedef struct {
  reach reach;
  evidence_kind evidence;
  bool breaks_ties; /* Else only a candidate that is alone of its key on both sides is taken. */
} rule;

static const rule rules[] = {
    {ANYWHERE, PORT_NAME},     {ANYWHERE, VALUE_NAME},
    {ANYWHERE, NODE_NAME},     {ANYWHERE, WHOLE},
    {ADJACENT, WHOLE},         {ADJACENT, WHOLE, true},
    {ANYWHERE, WHOLE, true},   {ADJACENT, ALL_BEYOND},
    {ADJACENT, NEARBY},        {ANYWHERE, ALL_AFTER},
    {ANYWHERE, ALL_BEFORE},    {ANYWHERE, AROUND},
    {ADJACENT, NEXT},          {ADJACENT, EXACT_IN_PLACE},
    {ADJACENT, EXACT},         {ADJACENT, ALL_BEYOND, true},
    {ADJACENT, NEARBY, true},  {ACROSS_A_GAP, NEARBY},
    {ADJACENT, KIND_IN_PLACE}, {ADJACENT, EXACT_IN_PLACE, true},
    {ADJACENT, KIND},          {ACROSS_A_GAP, NEXT},
    {ADJACENT, EXACT, true},   {ADJACENT, KIND, true},
    {ANYWHERE, PORT},          {ANYWHERE, UNWIRED, true},
    {ADJACENT, PLACE},
};

enum { RULE_COUNT = OXL_COUNT(rules), MOST_LINKS_READ = 64, WIDEST_GAP = 4, MOST_IN_A_GAP = 32 };

typedef struct {
  uint64_t key;
  uint32_t side, order;
  oxl_vertex *vertex;
} candidate;

typedef OXL_ARRAY(candidate) candidates;

typedef struct {
  oxl_vertex *vertex; /* In the first outline. */
  bool is_spent;      /* All its neighbours are matched, so no rule has more to find from it. */
} matched;

typedef struct {
  oxl_outline *outlines;
  bool trusts_names, failed;
  OXL_ARRAY(matched) pairs;
  size_t done[RULE_COUNT];
  candidates lists[RULE_COUNT];
} matcher;

static uint32_t links_read(const oxl_vertex *vertex, int way) {
  return vertex->link_count[way] < MOST_LINKS_READ ? vertex->link_count[way] : MOST_LINKS_READ;
}

/* The same for both of a pair, and for no other vertex. */
static uint64_t pair_hash(const oxl_vertex *vertex) {
  return (vertex->is_in_second ? vertex->partner : vertex)->order;
}

/* Of the matched neighbours on one side; 0 when there are none. */
static uint64_t place_hash(const oxl_vertex *vertex, int way, uint32_t count) {
  uint64_t hash = 0;
  for (const oxl_link *link = vertex->links[way]; link < vertex->links[way] + count; link++)
    if (link->to->partner) hash += oxl_hash_mix(link->slots, pair_hash(link->to));
  return hash;
}

static uint64_t in_place(const oxl_vertex *vertex, uint64_t hash, bool needs_both_sides) {
  for (int way = 0; way < 2; way++) {
    uint64_t place = place_hash(vertex, way, links_read(vertex, way));
    if (needs_both_sides && !place && vertex->link_count[way]) return 0;
    hash = oxl_hash_mix(hash, place);
  }
  return hash;
}

static uint64_t named(uint64_t hash, const char *name) {
  return name && *name ? oxl_hash_name(hash, name) : 0;
}

static uint64_t both_ways(const oxl_vertex *v, int range) {
  return oxl_hash_mix(v->sight[OXL_BACK][range], v->sight[OXL_AHEAD][range]);
}

/* 0 when the evidence says nothing of the vertex. */
static uint64_t key_of(const oxl_vertex *v, evidence_kind evidence, int way) {
  bool is_port = !v->owner && (v->role == OXL_ROLE_INPUT || v->role == OXL_ROLE_OUTPUT);
  const char *name = v->value ? v->value->name : NULL;
  switch (evidence) {
    case PORT_NAME: return v->function ? v->kind : is_port ? named(v->kind, name) : 0;
    case VALUE_NAME: return named(v->kind, name);
    case NODE_NAME: return v->node ? named(v->kind, v->node->name) : 0;
    case WHOLE: return both_ways(v, OXL_ALL_THE_WAY);
    case ALL_BEFORE: return v->sight[OXL_BACK][OXL_ALL_THE_WAY];
    case ALL_AFTER: return v->sight[OXL_AHEAD][OXL_ALL_THE_WAY];
    case AROUND: return both_ways(v, OXL_NEARBY);
    case ALL_BEYOND: return v->sight[way][OXL_ALL_THE_WAY];
    case NEARBY: return v->sight[way][OXL_NEARBY];
    case NEXT: return v->sight[way][OXL_NEXT];
    case EXACT_IN_PLACE: return in_place(v, v->exact, false);
    case EXACT: return v->exact;
    case KIND_IN_PLACE: return in_place(v, v->kind, false);
    case KIND: return v->kind;
    case PLACE: return v->node ? in_place(v, v->scope, true) : 0;
    case PORT: return is_port ? v->kind : 0;
    case UNWIRED:
      return v->link_count[OXL_BACK] + v->link_count[OXL_AHEAD] ? 0 : named(v->kind, name);
  }
  return 0;
}

static bool can_pair(const oxl_vertex *a, const oxl_vertex *b) {
  if (a->role != b->role || a->scope != b->scope || !a->owner != !b->owner) return false;
  return !a->owner || a->owner->partner == b->owner || (!a->owner->partner && !b->owner->partner);
}

static void settle(matcher *m, size_t rule_count);

static void pair(matcher *m, size_t rank, oxl_vertex *a, oxl_vertex *b) {
  if (!can_pair(a, b)) return;
  a->partner = b;
  b->partner = a;
  m->failed |= !OXL_PUSH(&m->pairs, (matched){a});
  settle(m, rank);
}

static void offer(matcher *m, size_t rank, int side, oxl_vertex *vertex, int way, uint64_t slots) {
  candidates *list = &m->lists[rank];
  uint64_t key = vertex->partner ? 0 : key_of(vertex, rules[rank].evidence, way);
  if (key)
    m->failed |= !OXL_PUSH(
        list, (candidate){oxl_hash_mix(key, slots), (uint32_t)side, (uint32_t)list->count, vertex});
}

static int by_key(const void *left, const void *right) {
  const candidate *a = left, *b = right;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                          : (a->order > b->order) - (a->order < b->order);
}

/* The first side's candidates were offered first. */
static void pair_candidates(matcher *m, size_t rank) {
  candidate *items = m->lists[rank].items;
  size_t count = m->lists[rank].count;
  m->lists[rank].count = 0;
  if (!count || items[0].side == items[count - 1].side) return;
  qsort(items, count, sizeof *items, by_key);
  for (size_t first = 0, end = 0; first < count; first = end) {
    size_t middle = first;
    for (; end < count && items[end].key == items[first].key; end++) middle += !items[end].side;
    if (!rules[rank].breaks_ties && end - first != 2) continue;
    for (size_t a = first, b = middle; a < middle && b < end;) {
      if (items[a].vertex->partner)
        a++;
      else if (items[b].vertex->partner)
        b++;
      else
        pair(m, rank, items[a++].vertex, items[b].vertex);
    }
  }
}

static void match_anywhere(matcher *m, size_t rank) {
  evidence_kind evidence = rules[rank].evidence;
  if (!m->trusts_names && (evidence == VALUE_NAME || evidence == NODE_NAME)) return;
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < m->outlines[side].vertices.count; i++)
      offer(m, rank, side, m->outlines[side].vertices.items[i], 0, 0);
  pair_candidates(m, rank);
}

static void match_adjacent(matcher *m, size_t rank, const oxl_vertex *from, int way) {
  /* To read the same shared constant says little of where two nodes are. */
  if (rules[rank].evidence >= NEXT && !from->link_count[OXL_BACK] && from->role != OXL_ROLE_INPUT &&
      from->link_count[OXL_AHEAD] > 2)
    return;
  for (int side = 0; side < 2; side++, from = from->partner) {
    for (uint32_t i = 0; i < from->link_count[way]; i++)
      offer(m, rank, side, from->links[way][i].to, way, from->links[way][i].slots);
    if (!m->lists[rank].count) return;
  }
  pair_candidates(m, rank);
}

typedef struct {
  oxl_vertex *vertices[MOST_IN_A_GAP + 1];
  int steps[MOST_IN_A_GAP + 1];
  int count;
} gap;

/* The unmatched vertices within a few steps, after the start itself. */
static void explore(gap *g, oxl_vertex *from, int way) {
  g->vertices[0] = from;
  g->steps[0] = 0;
  g->count = 1;
  for (int at = 0; at < g->count && g->steps[at] <= WIDEST_GAP; at++) {
    const oxl_vertex *vertex = g->vertices[at];
    for (uint32_t i = 0; i < links_read(vertex, way) && g->count <= MOST_IN_A_GAP; i++) {
      oxl_vertex *next = vertex->links[way][i].to;
      bool taken = next->partner;
      for (int k = 0; !taken && k < g->count; k++) taken = g->vertices[k] == next;
      if (taken) continue;
      g->vertices[g->count] = next;
      g->steps[g->count++] = g->steps[at] + 1;
    }
  }
}

/* Finds where the two graphs agree again beyond a change, at the most nearly equal distances. */
static bool match_across(matcher *m, size_t rank, oxl_vertex *from, int way) {
  gap a, b;
  explore(&a, from, way);
  explore(&b, from->partner, way);
  oxl_vertex *best[2] = {NULL, NULL};
  int lowest = INT32_MAX;
  for (int i = 1; i < a.count; i++) {
    uint64_t key = key_of(a.vertices[i], rules[rank].evidence, way);
    for (int k = 1; k < b.count; k++) {
      int cost = abs(a.steps[i] - b.steps[k]) * 4 * WIDEST_GAP + a.steps[i] + b.steps[k];
      if (cost >= lowest || key != key_of(b.vertices[k], rules[rank].evidence, way) ||
          !can_pair(a.vertices[i], b.vertices[k]))
        continue;
      lowest = cost;
      best[0] = a.vertices[i];
      best[1] = b.vertices[k];
    }
  }
  if (best[0]) pair(m, rank, best[0], best[1]);
  return best[0];
}

static bool all_matched(const matcher *m) {
  return m->pairs.count == m->outlines[0].vertices.count ||
         m->pairs.count == m->outlines[1].vertices.count;
}

static bool has_unmatched_neighbour(const oxl_vertex *vertex) {
  for (int way = 0; way < 2; way++)
    for (uint32_t i = 0; i < vertex->link_count[way]; i++)
      if (!vertex->links[way][i].to->partner) return true;
  return false;
}

/* Runs the strongest rules until none has work. It recurses only to stronger rules. */
static void settle(matcher *m, size_t rule_count) {
  for (size_t rank = 0; rank < rule_count; rank++) {
    if (rules[rank].reach == ANYWHERE && !m->done[rank]++) match_anywhere(m, rank);
    while (rules[rank].reach != ANYWHERE && m->done[rank] < m->pairs.count) {
      if (m->failed || all_matched(m)) return;
      matched *next = &m->pairs.items[m->done[rank]++];
      oxl_vertex *from = next->vertex;
      if (!next->is_spent) next->is_spent = !has_unmatched_neighbour(from);
      if (next->is_spent) continue;
      for (int way = 0; way < 2; way++) {
        if (rules[rank].reach == ADJACENT) match_adjacent(m, rank, from, way);
        while (rules[rank].reach == ACROSS_A_GAP && match_across(m, rank, from, way)) {
        }
      }
    }
  }
}

static void part(oxl_vertex *vertex) {
  if (vertex->partner) vertex->partner->partner = NULL;
  vertex->partner = NULL;
}

static bool reads(const oxl_vertex *reader, const oxl_vertex *vertex) {
  for (uint32_t i = 0; reader && i < links_read(reader, OXL_BACK); i++)
    if (reader->links[OXL_BACK][i].to == vertex) return true;
  return false;
}

/* Of two equal nodes in a row, the other model has one. The other readers of the first say which.
 */
static bool is_first_kept(const oxl_vertex *first, const oxl_vertex *second, bool by_default) {
  const oxl_vertex *kept = first->partner ? first->partner : second->partner;
  for (uint32_t i = 0; i < links_read(first, OXL_AHEAD); i++) {
    const oxl_vertex *reader = first->links[OXL_AHEAD][i].to;
    if (reader != second && reader != first->owner && reader->partner && !reads(reader, second))
      return reads(reader->partner, kept);
  }
  return by_default;
}

static void review_twins(oxl_vertex *lone) {
  for (int way = 0; way < 2; way++) {
    for (uint32_t i = 0; !lone->partner && i < links_read(lone, way); i++) {
      oxl_vertex *twin = lone->links[way][i].to;
      if (!twin->partner || twin->exact != lone->exact || twin->owner != lone->owner ||
          (way == OXL_AHEAD ? !is_first_kept(lone, twin, false) : is_first_kept(twin, lone, true)))
        continue;
      lone->partner = twin->partner;
      lone->partner->partner = lone;
      twin->partner = NULL;
    }
  }
}

static bool follows_a_lone_node(const oxl_vertex *vertex) {
  for (uint32_t i = 0; i < vertex->link_count[OXL_BACK]; i++) {
    const oxl_vertex *before = vertex->links[OXL_BACK][i].to;
    if (before->node && !before->partner) return true;
  }
  return false;
}

static bool is_rewired(const oxl_vertex *a, const oxl_vertex *b) {
  return !follows_a_lone_node(a) && !follows_a_lone_node(b) &&
         place_hash(a, OXL_BACK, a->link_count[OXL_BACK]) !=
             place_hash(b, OXL_BACK, b->link_count[OXL_BACK]);
}

/* Gives a measure of the differences that are left. */
static size_t match(matcher *m, bool trusts_names) {
  oxl_vertex **first = m->outlines[0].vertices.items;
  size_t count = m->outlines[0].vertices.count, left = count + m->outlines[1].vertices.count;
  for (size_t i = 0; i < count; i++) part(first[i]);
  m->trusts_names = trusts_names;
  m->pairs.count = 0;
  memset(m->done, 0, sizeof m->done);
  settle(m, RULE_COUNT);
  for (size_t i = count; i-- > 0;) {
    oxl_vertex *a = first[i];
    if (a->partner && a->owner && a->owner->partner != a->partner->owner) part(a);
  }
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < m->outlines[side].vertices.count; i++)
      review_twins(m->outlines[side].vertices.items[i]);
  for (size_t i = 0; i < count; i++) {
    const oxl_vertex *a = first[i], *b = a->partner;
    if (b) left -= (size_t)(a->exact == b->exact) + !is_rewired(a, b);
  }
  return left;
}

oxl_status oxl_match_outlines(oxl_outline outlines[2], oxl_error *err) {
  matcher m = {outlines};
  for (size_t i = 0; i < outlines[1].vertices.count; i++)
    outlines[1].vertices.items[i]->is_in_second = true;
  size_t by_names = match(&m, true);
  oxl_vertex **first = outlines[0].vertices.items;
  size_t count = by_names ? outlines[0].vertices.count : 0;
  oxl_vertex **partners = (oxl_vertex **)oxl_alloc(count, sizeof(oxl_vertex *));
  m.failed |= !partners;
  for (size_t i = 0; partners && i < count; i++) partners[i] = first[i]->partner;
  if (partners && by_names && match(&m, false) >= by_names) {
    for (size_t i = 0; i < count; i++) part(first[i]);
    for (size_t i = 0; i < count; i++)
      if ((first[i]->partner = partners[i])) partners[i]->partner = first[i];
  }
  oxl_free((void *)partners);
  oxl_free(m.pairs.items);
  for (size_t i = 0; i < RULE_COUNT; i++) oxl_free(m.lists[i].items);
  return m.failed ? oxl_no_memory(err) : OXL_OK;
}
