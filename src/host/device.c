/* One piece of work on a device: its threads, stopping, and the trace. */
#include "host/device.h"

#include "base/clock.h"
#include "engine/runner.h"

enum { MOST_TRACED_STEPS = 1000000, RUN_SPAN = 1 };

static bool is_stopped(void *context) {
  const oxl_device *device = context;
  const oxl_scheduler_options *settings = device->settings;
  return atomic_load(&device->event->is_cancelled) ||
         (settings->should_stop && settings->should_stop(settings->stop_context));
}

static bool trace_step(void *context, const oxl_step *step, void *const *operands, bool done) {
  (void)operands;
  oxl_device *device = context;
  double now = oxl_now();
  if (done && device->event->trace.count <= RUN_SPAN + MOST_TRACED_STEPS) {
    const oxl_node *node = step->node_count ? step->nodes[0] : NULL;
    const char *name = !node                       ? step->kernel->name
                       : node->name && *node->name ? node->name
                                                   : node->op_type;
    device->lacks_memory =
        !oxl_event_add_span(device->event, "step", name, device->step_start, now);
  }
  device->step_start = now;
  return !device->lacks_memory;
}

oxl_status oxl_device_adopt(oxl_device *device, oxl_session *session, oxl_error *err) {
  if (!device->pool && device->settings->threads > 1)
    OXL_TRY(oxl_thread_pool_create(device->settings->threads, &device->pool, err));
  oxl_session_borrow_threads(session, device->pool);
  oxl_session_stop_when(session, is_stopped, device);
  oxl_session_observe(session, device->event->work.traced ? trace_step : NULL, device);
  return OXL_OK;
}

int oxl_device_number(const oxl_device *device) { return device->number; }

oxl_data_set *oxl_device_outputs(oxl_device *device) { return &device->event->outputs; }

static oxl_status run_traced(oxl_device *device, oxl_event *event) {
  double start = oxl_now();
  if (!oxl_event_add_span(event, "queue", "queue", event->submitted, start) ||
      !oxl_event_add_span(event, "run", "run", start, start))
    return oxl_no_memory(&event->error);
  device->lacks_memory = false;
  oxl_status status = event->work.run(event->work.context, device, &event->error);
  event->trace.items[RUN_SPAN].seconds = oxl_now() - start;
  return device->lacks_memory ? oxl_no_memory(&event->error) : status;
}

void oxl_device_serve(oxl_device *device, oxl_event *event) {
  if (event->status != OXL_OK) return; /* What it came after has failed. */
  device->event = event;
  event->device = device->number;
  event->status = is_stopped(device) ? oxl_fail(&event->error, OXL_STOPPED, "the run was stopped")
                  : event->work.traced
                      ? run_traced(device, event)
                      : event->work.run(event->work.context, device, &event->error);
  if (event->status == OXL_STOPPED && atomic_load(&event->is_cancelled))
    oxl_error_set(&event->error, "the request was cancelled while it ran");
  if (event->status == OXL_NOT_KNOWN) event->status = OXL_UNSUPPORTED; /* That means "not done". */
}
