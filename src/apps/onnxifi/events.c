#include <stdio.h>

#include "apps/onnxifi/objects.h"

onnxStatus ifi_find_event(onnxEvent handle, bool closes, oxl_event **event) {
  *event = ifi_handle_find(IFI_EVENT, handle, closes);
  return *event ? IFI(SUCCESS) : ifi_fail(INVALID_EVENT, "that is no event, or it was released");
}

onnxStatus onnxInitEvent(onnxBackend backend_handle, onnxEvent *handle) {
  if (!handle) return ifi_fail(INVALID_POINTER, "the place for the event is NULL");
  *handle = NULL;
  ifi_backend *backend;
  IFI_TRY(ifi_find_backend(backend_handle, false, &backend));
  ifi_backend_drop(backend);
  oxl_event *event;
  IFI_TRY(ifi_status(oxl_event_create(&event, ifi_error()), IFI(INTERNAL_ERROR)));
  onnxStatus status = ifi_handle_open(IFI_EVENT, event, handle);
  if (status != IFI(SUCCESS)) oxl_event_release(event);
  return status;
}

onnxStatus onnxSignalEvent(onnxEvent handle) {
  oxl_event *event;
  IFI_TRY(ifi_find_event(handle, false, &event));
  oxl_status status = oxl_event_signal(event, ifi_error());
  oxl_event_release(event);
  return ifi_status(status, IFI(INVALID_STATE));
}

onnxStatus onnxReleaseEvent(onnxEvent handle) {
  oxl_event *event;
  IFI_TRY(ifi_find_event(handle, true, &event));
  oxl_event_release(event);
  return IFI(SUCCESS);
}

/* Sets `result` and `why` only if the event is signalled. */
static onnxStatus wait_for(onnxEvent handle, double seconds, onnxEventState *state,
                           onnxStatus *result, oxl_error *why) {
  oxl_event *event;
  *state = ONNXIFI_EVENT_STATE_INVALID;
  IFI_TRY(ifi_find_event(handle, false, &event));
  *state = ONNXIFI_EVENT_STATE_NONSIGNALLED;
  if (oxl_event_wait(event, seconds)) {
    oxl_status status = oxl_event_status(event, why);
    *state = ONNXIFI_EVENT_STATE_SIGNALLED;
    /* Only an input event that is released unsignalled stops a run. */
    *result = ifi_status(status, status == OXL_STOPPED     ? IFI(INVALID_EVENT)
                                 : status == OXL_BAD_SHAPE ? IFI(MISMATCHING_SHAPE)
                                                           : IFI(INTERNAL_ERROR));
  }
  oxl_event_release(event);
  return IFI(SUCCESS);
}

onnxStatus onnxGetEventState(onnxEvent handle, onnxEventState *state) {
  if (!state) return ifi_fail(INVALID_POINTER, "the place for the state is NULL");
  oxl_error unused;
  return wait_for(handle, 0, state, &(onnxStatus){0}, &unused);
}

/* As in Glow, it gives the run's status. A failure would otherwise pass for results. */
onnxStatus onnxWaitEvent(onnxEvent handle) {
  onnxStatus result = IFI(SUCCESS);
  oxl_error why;
  IFI_TRY(wait_for(handle, OXL_FOREVER, &(onnxEventState){0}, &result, &why));
  if (result != IFI(SUCCESS)) *ifi_error() = why;
  return result;
}

onnxStatus onnxWaitEventFor(onnxEvent handle, uint32_t milliseconds, onnxEventState *state,
                            onnxStatus *result, char *message, size_t *message_size) {
  size_t room = message && message_size ? *message_size : 0;
  if (message_size) *message_size = 0;
  if (room) *message = '\0';
  if (!state || !result)
    return ifi_fail(INVALID_POINTER, "the place for the state or status is NULL");
  oxl_error why = {""};
  IFI_TRY(wait_for(handle, milliseconds ? 1e-3 * milliseconds : OXL_FOREVER, state, result, &why));
  if (!room || !*why.message) return IFI(SUCCESS);
  snprintf(message, room, "%s", why.message);
  *message_size = strlen(message) + 1;
  return IFI(SUCCESS);
}
