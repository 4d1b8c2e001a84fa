/* A binary heap in which each event knows its place, so that any can be taken out. */
#include "host/event.h"

bool oxl_goes_before(const oxl_event *a, const oxl_event *b) {
  if (a->work.priority != b->work.priority) return a->work.priority > b->work.priority;
  return a->number < b->number;
}

static void put(oxl_event_queue *queue, size_t place, oxl_event *event) {
  queue->items[place] = event;
  event->place = place;
}

/* Moves the hole at `place` up or down until the event fits in it. */
static void fill_hole(oxl_event_queue *queue, size_t place, oxl_event *event) {
  oxl_event **items = queue->items;
  for (; place && oxl_goes_before(event, items[(place - 1) / 2]); place = (place - 1) / 2)
    put(queue, place, items[(place - 1) / 2]);
  for (size_t child; (child = 2 * place + 1) < queue->count; place = child) {
    child += child + 1 < queue->count && oxl_goes_before(items[child + 1], items[child]);
    if (!oxl_goes_before(items[child], event)) break;
    put(queue, place, items[child]);
  }
  put(queue, place, event);
}

void oxl_queue_add(oxl_event_queue *queue, oxl_event *event) {
  fill_hole(queue, queue->count++, event);
}

void oxl_queue_remove(oxl_event_queue *queue, oxl_event *event) {
  oxl_event *last = queue->items[--queue->count];
  if (last != event) fill_hole(queue, event->place, last);
}
