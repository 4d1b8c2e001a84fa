/* Runs requests asynchronously on two devices, and traces the most urgent one.
 *
 *   devices examples/digits/model.onnx */
#include "check.h"

enum { REQUESTS = 20 };

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: devices MODEL\n", stderr), 2;
  oxl_error err;
  oxl_host *host;
  oxl_model *model;
  check(oxl_host_create(&(oxl_host_options){.devices = 2}, &host, &err), &err);
  check(oxl_load_model(argv[1], NULL, &model, &err), &err);
  check(oxl_host_add_model(host, "digits", model, NULL, &err), &err);
  oxl_model_free(model);

  static float images[REQUESTS][64]; /* Borrowed until their events are done. */
  const int64_t dims[] = {1, 1, 8, 8};
  oxl_event *events[REQUESTS];
  for (int i = 0; i < REQUESTS; i++) {
    bool is_urgent = i == REQUESTS - 1;
    oxl_named_datum input = {"image", oxl_borrow(OXL_F32, 4, dims, images[i])};
    oxl_host_request request = {.model = "digits",
                                .inputs = &input,
                                .input_count = 1,
                                .priority = is_urgent,
                                .traced = is_urgent};
    check(oxl_host_submit(host, &request, &events[i], &err), &err);
  }

  int64_t scores = 0;
  for (int i = 0; i < REQUESTS; i++) {
    if (!oxl_event_wait(events[i], 60)) oxl_event_cancel(events[i]);
    oxl_event_wait(events[i], OXL_FOREVER);
    check(oxl_event_status(events[i], &err), &err);
    size_t count;
    scores += oxl_tensor_count(&oxl_event_outputs(events[i], &count)[0].datum.tensor);
    const oxl_trace_event *trace = oxl_event_trace(events[i], &count);
    for (size_t k = 0; k < count; k++)
      printf("%-5s %-10s %8.1f us\n", trace[k].kind, trace[k].name, 1e6 * trace[k].seconds);
    oxl_event_release(events[i]);
  }
  oxl_host_free(host);
  printf("%d requests gave %lld scores\n", REQUESTS, (long long)scores);
  return 0;
}
