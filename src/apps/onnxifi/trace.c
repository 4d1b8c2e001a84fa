/* A run's trace as foxi's list: the pointers and the events that they lead to, in one block. */
#include "apps/onnxifi/objects.h"

void ifi_fill_trace(onnxTraceEventList *list, const oxl_event *event, bool with_steps) {
  size_t count;
  const oxl_trace_event *spans = oxl_event_trace(event, &count);
  while (!with_steps && count && !strcmp(spans[count - 1].kind, "step")) count--;
  size_t head = (count * sizeof(onnxTraceEvent *) + 7) / 8 * 8;
  char *block = count ? oxl_alloc(1, head + count * sizeof(onnxTraceEvent)) : NULL;
  if (!block) return;
  *list = (onnxTraceEventList){count, (onnxTraceEvent **)block};
  for (size_t i = 0; i < count; i++) {
    onnxTraceEvent *made = list->traceEvents[i] = (onnxTraceEvent *)(block + head) + i;
    uint64_t start = (uint64_t)(1e6 * spans[i].start),
             end = (uint64_t)(1e6 * (spans[i].start + spans[i].seconds));
    /* Waits overlap the runs of others, so they have a row of their own. */
    uint32_t row = strcmp(spans[i].kind, "queue") ? (uint32_t)oxl_event_device(event) : 0;
    *made = (onnxTraceEvent){"", 'X', start, row, end - start};
    /* The end of a long name says more than its start. */
    const char *name = spans[i].name;
    for (size_t left = strlen(name); left >= sizeof made->eventName || (*name & 0xC0) == 0x80;
         left--)
      name++;
    memcpy(made->eventName, name, strlen(name));
  }
}

#ifdef OXL_FOXI
onnxStatus onnxReleaseTraceEvents(onnxTraceEventList *list) {
  if (!list) return ifi_fail(INVALID_POINTER, "the list is NULL");
  oxl_free((void *)list->traceEvents);
  *list = (onnxTraceEventList){0};
  return IFI(SUCCESS);
}
#endif
