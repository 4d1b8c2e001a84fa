/* Keeping the breakpoints, and finding those that can stop the run at a node. */
#include <stdlib.h>

#include "tools/debug/core.h"

oxl_arena *oxl_debugger_arena(oxl_debugger *d) { return &d->arena; }

oxl_breakpoint *oxl_debugger_add_breakpoint(oxl_debugger *d, oxl_breakpoint breakpoint) {
  breakpoint.number = d->last_breakpoint + 1;
  if (!OXL_PUSH(&d->breakpoints, breakpoint)) return NULL;
  d->last_breakpoint++;
  return &d->breakpoints.items[d->breakpoints.count - 1];
}

oxl_breakpoint *oxl_debugger_breakpoint(const oxl_debugger *d, size_t index) {
  return index < d->breakpoints.count ? &d->breakpoints.items[index] : NULL;
}

static int compare_number(const void *number, const void *breakpoint) {
  return *(const int *)number - ((const oxl_breakpoint *)breakpoint)->number;
}

oxl_breakpoint *oxl_debugger_find_breakpoint(const oxl_debugger *d, int number) {
  if (!d->breakpoints.count) return NULL;
  return bsearch(&number, d->breakpoints.items, d->breakpoints.count, sizeof(oxl_breakpoint),
                 compare_number);
}

void oxl_rewind_breakpoints(oxl_debugger *d) {
  for (size_t i = 0; i < d->breakpoints.count; i++) {
    oxl_datum_release(&d->breakpoints.items[i].seen);
    d->breakpoints.items[i].has_stopped = false;
  }
}

/* ---- The index ---- */

const oxl_node *oxl_breakpoint_node(const oxl_breakpoint *b) {
  const oxl_value *made = b->node->removed ? oxl_node_output(b->node, 0) : NULL;
  return made ? made->producer : b->node;
}

static oxl_breakpoint_numbers *numbers_at(oxl_debugger *d, const oxl_node *node) {
  oxl_breakpoint_index *index = &d->breakpoint_index;
  return node && node->id < index->by_node.count ? &index->by_node.items[node->id] : &index->none;
}

static bool index_breakpoint(oxl_debugger *d, const oxl_breakpoint *b) {
  oxl_breakpoint_index *index = &d->breakpoint_index;
  const oxl_graph *graph = b->node ? b->node->graph : b->value ? b->value->graph : NULL;
  if (graph != d->model->graph && !OXL_PUSH(&index->inside, b->number)) return false;
  if (!b->node) return OXL_PUSH(&index->anywhere, b->number);
  const oxl_node *node = oxl_breakpoint_node(b);
  if (!node) return true;
  while (index->by_node.count <= node->id)
    if (!OXL_PUSH(&index->by_node, (oxl_breakpoint_numbers){0})) return false;
  return OXL_PUSH(&index->by_node.items[node->id], b->number);
}

oxl_status oxl_index_breakpoints(oxl_debugger *d) {
  for (int *last = &d->breakpoint_index.last; *last < d->last_breakpoint; ++*last) {
    const oxl_breakpoint *b = oxl_debugger_find_breakpoint(d, *last + 1);
    if (b && !index_breakpoint(d, b)) return oxl_no_memory(d->err);
  }
  return OXL_OK;
}

static void strike(oxl_breakpoint_numbers *list, int number) {
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i] != number) list->items[kept++] = list->items[i];
  list->count = kept;
}

void oxl_debugger_remove_breakpoint(oxl_debugger *d, oxl_breakpoint *b) {
  strike(&d->breakpoint_index.inside, b->number);
  strike(b->node ? numbers_at(d, oxl_breakpoint_node(b)) : &d->breakpoint_index.anywhere,
         b->number);
  oxl_datum_release(&b->seen);
  memmove(b, b + 1, (size_t)(d->breakpoints.items + --d->breakpoints.count - b) * sizeof *b);
}

void oxl_drop_breakpoint_index(oxl_debugger *d) {
  oxl_breakpoint_index *index = &d->breakpoint_index;
  for (size_t i = 0; i < index->by_node.count; i++) oxl_free(index->by_node.items[i].items);
  oxl_free(index->by_node.items);
  oxl_free(index->anywhere.items);
  oxl_free(index->inside.items);
  *index = (oxl_breakpoint_index){0};
}

oxl_breakpoint *oxl_next_breakpoint_at(oxl_debugger *d, const oxl_node *node,
                                       oxl_breakpoint_cursor *at) {
  const oxl_breakpoint_numbers *any = &d->breakpoint_index.anywhere, *own = numbers_at(d, node);
  while (at->anywhere < any->count || at->own < own->count) {
    bool is_own = at->anywhere == any->count ||
                  (at->own < own->count && own->items[at->own] < any->items[at->anywhere]);
    oxl_breakpoint *b = oxl_debugger_find_breakpoint(
        d, is_own ? own->items[at->own++] : any->items[at->anywhere++]);
    if (b && !b->disabled) return b;
  }
  return NULL;
}

bool oxl_breakpoints_reach_inside(const oxl_debugger *d) {
  for (size_t i = 0; i < d->breakpoint_index.inside.count; i++) {
    const oxl_breakpoint *b = oxl_debugger_find_breakpoint(d, d->breakpoint_index.inside.items[i]);
    if (b && !b->disabled) return true;
  }
  return false;
}
