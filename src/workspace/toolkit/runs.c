/* Timing and profiling an order's model on the engine. */
#include "base/clock.h"
#include "tools/profile/profile.h"
#include "workspace/toolkit/toolkit.h"

typedef struct {
  const oxl_order *order;
  int64_t job, threads, warmup, runs;
  oxl_backend *backend;
  oxl_prepared *prepared;
  oxl_data_set outputs;
  oxl_profile profile;
} trial;

static bool should_stop(void *context) {
  const trial *t = context;
  const oxl_workspace *workspace = t->order->call->workspace;
  return workspace->stopped_toolkit_job == t->job || workspace->winding_down;
}

static oxl_status begin(trial *t) {
  const oxl_order *order = t->order;
  const json_t *fields = order->fields;
  OXL_TRY(oxl_order_integer(order, fields, "job", 1, INT64_MAX, &t->job));
  OXL_TRY(oxl_order_integer(order, fields, "threads", 0, OXL_MAX_THREADS, &t->threads));
  OXL_TRY(oxl_order_integer(order, fields, "warmup", 0, OXL_MOST_PROFILED_RUNS, &t->warmup));
  OXL_TRY(oxl_order_integer(order, fields, "runs", 0, OXL_MOST_PROFILED_RUNS, &t->runs));
  oxl_backend_options options = {
      .threads = (int)t->threads, .should_stop = should_stop, .stop_context = t};
  OXL_TRY(oxl_backend_open(&options, &t->backend, order->call->err));
  oxl_reply_merge(order->call->reply,
                  json_pack("{ss si}", "title", oxl_backend_title(t->backend), "threads",
                            oxl_backend_settings(t->backend)->threads));
  return OXL_OK;
}

/* The times are of the first run, the warm-up and the runs, in that order. */
static oxl_status run(trial *t) {
  const oxl_request *call = t->order->call;
  const oxl_data_set *inputs = &t->order->inputs;
  size_t count = (size_t)(1 + t->warmup + t->runs);
  double *times = OXL_NEW(call->scratch, double, count);
  const char **names = oxl_data_set_names(inputs, call->scratch);
  if (!times || !names) return oxl_no_memory(call->err);
  oxl_prepare_options options = {.given_inputs = names, .given_input_count = inputs->count};
  double start = oxl_now();
  OXL_TRY(oxl_backend_prepare(t->backend, t->order->model, &options, &t->prepared, call->err));
  oxl_reply_set(call->reply, "compileMs", json_real(1e3 * (oxl_now() - start)));
  for (size_t i = 0; i < count; i++) {
    start = oxl_now();
    OXL_TRY(oxl_prepared_run(t->prepared, inputs->items, inputs->count, call->err));
    times[i] = 1e3 * (oxl_now() - start);
  }
  oxl_reply_add_array(call->reply, "times", OXL_F64, times, count);
  if (t->runs) return OXL_OK;
  const oxl_named_datum *outputs = oxl_prepared_outputs(t->prepared, &count);
  OXL_TRY(oxl_flatten_values(outputs, count, NULL, &t->outputs, call->err));
  return oxl_answer_values(call, &t->outputs);
}

static json_t *step_json(const oxl_profile_step *step) {
  oxl_text operators = {0}, nodes = {0}, shapes = {0};
  oxl_profile_operators(&operators, step);
  oxl_profile_names(&nodes, step->nodes, 0);
  oxl_profile_shapes(&shapes, step->inputs);
  oxl_text_printf(&shapes, " \u2192 ");
  oxl_profile_shapes(&shapes, step->outputs);
  json_t *row =
      operators.failed || nodes.failed || shapes.failed
          ? NULL
          : json_pack("{so so so sf so}", "kernel",
                      oxl_json_text(operators.size ? operators.data : step->kernel), "program",
                      oxl_json_text(step->kernel), "node", oxl_json_text(oxl_text_string(&nodes)),
                      "time", 1e3 * step->cost.seconds, "shapes", oxl_json_text(shapes.data));
  oxl_text_free(&operators);
  oxl_text_free(&nodes);
  oxl_text_free(&shapes);
  return row;
}

static oxl_status profile(trial *t) {
  const oxl_order *order = t->order;
  OXL_TRY(oxl_profile_model(t->backend, order->model, &order->inputs,
                            &(oxl_profile_options){t->warmup, t->runs}, &t->profile,
                            order->call->err));
  json_t *kernels = json_array();
  for (size_t i = 0; i < t->profile.steps.count; i++)
    oxl_json_append(&kernels, step_json(&t->profile.steps.items[i]));
  oxl_reply_set(order->call->reply, "kernels", kernels);
  return OXL_OK;
}

static oxl_status carry_out(const oxl_order *order, oxl_status (*work)(trial *)) {
  trial t = {order, .job = -1};
  oxl_status status = begin(&t);
  if (status == OXL_OK) status = work(&t);
  oxl_data_set_free(&t.outputs);
  oxl_profile_free(&t.profile);
  oxl_prepared_free(t.prepared);
  oxl_backend_close(t.backend);
  return status;
}

oxl_status oxl_toolkit_run(oxl_order *order) { return carry_out(order, run); }
oxl_status oxl_toolkit_profile(oxl_order *order) { return carry_out(order, profile); }
