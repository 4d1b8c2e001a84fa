/* onnxlab's own engine, in this process. */
#include <stdio.h>

#include "backends/adapter.h"
#include "base/clock.h"
#include "base/cpu.h"

static oxl_status open_native(oxl_backend *backend, oxl_error *err) {
  oxl_isa isa;
  OXL_TRY(oxl_choose_isa(NULL, &isa, err));
  snprintf(backend->title.text, sizeof backend->title.text, "the %s kernels", oxl_isa_name(isa));
  backend->version = oxl_isa_name(isa);
  return OXL_OK;
}

static oxl_status prepare(oxl_prepared *p, const oxl_prepare_options *options, oxl_error *err) {
  oxl_backend_options *settings = &p->backend->options;
  oxl_compile_options compiling = {.threads = settings->threads,
                                   .unoptimized = p->opt_level == OXL_OPT_NONE,
                                   .all_values = options->all_values,
                                   .given_inputs = options->given_inputs,
                                   .given_input_count = options->given_input_count};
  OXL_TRY(oxl_compile(p->model, &compiling, &p->program, err));
  p->warning = oxl_program_warning(p->program);
  OXL_TRY(oxl_session_create(p->program, &p->session, err));
  oxl_session_stop_when(p->session, settings->should_stop, settings->stop_context);
  return OXL_OK;
}

static void release(oxl_prepared *p) {
  oxl_session_free(p->session);
  oxl_program_free(p->program);
}

static oxl_status run(oxl_prepared *p, const oxl_named_datum *inputs, size_t input_count,
                      size_t runs, double *seconds, oxl_error *err) {
  for (size_t i = 0; i < runs; i++) {
    double start = oxl_now();
    OXL_TRY(oxl_session_run(p->session, inputs, input_count, err));
    if (seconds) seconds[i] = oxl_now() - start;
  }
  if (!seconds) p->outputs = oxl_session_outputs(p->session, &p->output_count);
  return OXL_OK;
}

const oxl_adapter oxl_native_adapter = {.name = "native",
                                        .summary = "onnxlab's own engine",
                                        .options = "threads|opt-level",
                                        .open = open_native,
                                        .prepare = prepare,
                                        .release = release,
                                        .run = run,
                                        .gives_all_values = true};
