/* ONNX Runtime, in the child process. */
#include <dlfcn.h>
#include <stdlib.h>

#include "backends/foreign/runtime.h"
#include "backends/ort/api.h"
#include "backends/ort/ort.h"
#include "base/file.h"

typedef void any_function(void);
typedef struct {
  any_function *const *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} ort_api_base;

typedef struct {
  const oxl_load_order *order;
  ort_session *session;
  const char **input_names; /* Of those that are given. */
  ort_value **inputs, **outputs;
  size_t input_count;
} ort_model;

ort_api oxl_ort;
static ort_run_options *run_options;
static int threads;
static bool runs_once;

/* It says where it failed as "/build/model.cc:187 onnxruntime::Model::Model(int, bool) ". */
static const char *skip_source_place(const char *word) {
  size_t size = strcspn(word, " ");
  const char *colon = memchr(word, ':', size), *at = word + size;
  if (!colon || colon - word < 3 ||
      (memcmp(colon - 3, ".cc", 3) != 0 && memcmp(colon - 2, ".h", 2) != 0))
    return word;
  const char *open = strchr(at, '('), *scope = strstr(at, "::");
  if (!open || !scope || scope > open) { /* Only the function's name follows. */
    at += strspn(at, " ");
    at += strcspn(at, " ");
    return at + strspn(at, " ");
  }
  int depth = 0;
  for (at = open; *at && (depth || *at != ' '); at++) depth += (*at == '(') - (*at == ')');
  if (strncmp(at, " const ", 7) == 0) at += 6;
  if (strncmp(at, " [with ", 7) == 0 && strstr(at, "] ")) at = strstr(at, "] ") + 1;
  return at + strspn(at, " ");
}

oxl_status oxl_ort_check(ort_status *status, oxl_error *err) {
  if (!status) return OXL_OK;
  size_t size = 0;
  const char *at = oxl_ort.GetErrorMessage(status), *cause = strstr(at, ".onnx failed:");
  if (cause) at = cause + strlen(".onnx failed:"); /* The path is of our temporary file. */
  while (*at && size + 1 < sizeof err->message) {
    const char *after = !size || err->message[size - 1] == ' ' ? skip_source_place(at) : at;
    if (after == at) err->message[size++] = *after++;
    at = after;
  }
  while (size && (unsigned char)err->message[size - 1] <= ' ') size--;
  err->message[size] = '\0';
  int code = oxl_ort.GetErrorCode(status);
  oxl_ort.ReleaseStatus(status);
  return oxl_context(err, code == ORT_NOT_IMPLEMENTED ? OXL_UNSUPPORTED : OXL_BAD_MODEL,
                     "ONNX Runtime says");
}

/* The child's output is a file, whose end is shown if it dies. */
static void log_message(void *context, int severity, const char *category, const char *id,
                        const char *location, const char *message) {
  (void)context, (void)category, (void)id, (void)location;
  oxl_ort_note_placement(message);
  if (severity > ORT_LOG_ERROR) puts(message);
}

static oxl_status find_functions(const char *path, oxl_label *version, oxl_error *err) {
  oxl_ort.library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!oxl_ort.library) return oxl_fail(err, OXL_BAD_FILE, "%s", dlerror());
  const ort_api_base *(*get_base)(void);
  *(void **)&get_base = dlsym(oxl_ort.library, "OrtGetApiBase");
  if (!get_base)
    return oxl_fail(err, OXL_BAD_FILE, "it is not ONNX Runtime: it has no OrtGetApiBase");
  snprintf(version->text, sizeof version->text, "%s", get_base()->GetVersionString());
  for (int level = ORT_NEWEST_VERSION_USED; level >= ORT_OLDEST_VERSION; level--) {
    any_function *const *table = get_base()->GetApi((uint32_t)level);
    if (!table) continue;
#define X(place, since, result, name, ...) \
  oxl_ort.name = level >= (since) ? (__typeof__(oxl_ort.name))table[place] : NULL;
    ORT_FUNCTIONS(X)
#undef X
    return OXL_OK;
  }
  return oxl_fail(err, OXL_UNSUPPORTED, "it is version %s, and onnxlab needs 1.%d or later",
                  version->text, ORT_OLDEST_VERSION);
}

static oxl_status open_runtime(const oxl_backend_options *options, const char *folder,
                               oxl_label *version, oxl_text *providers, oxl_error *err) {
  (void)folder;
  threads = options->threads;
  runs_once = options->runs_once;
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  OXL_TRY(find_functions(options->library, version, err));
  ORT_TRY(CreateEnvWithCustomLogger(log_message, NULL, ORT_LOG_ERROR, "onnxlab", &oxl_ort.env));
  ORT_TRY(DisableTelemetryEvents(oxl_ort.env));
  ORT_TRY(GetAllocatorWithDefaultOptions(&oxl_ort.allocator));
  ORT_TRY(CreateCpuMemoryInfo(0, 0, &oxl_ort.memory));
  ORT_TRY(CreateRunOptions(&run_options));
  ORT_TRY(RunOptionsSetRunLogSeverityLevel(run_options, ORT_LOG_ERROR));
  return oxl_ort_choose_provider(options->provider, providers, err);
}

static oxl_status set_options(ort_options *options, const oxl_load_order *order, oxl_error *err) {
  static const int levels[] = {[OXL_OPT_BASIC] = 1, [OXL_OPT_EXTENDED] = 2, [OXL_OPT_ALL] = 99};
  ORT_TRY(SetSessionGraphOptimizationLevel(options, levels[order->opt_level]));
  ORT_TRY(SetIntraOpNumThreads(options, threads));
  if (runs_once) ORT_TRY(AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0"));
  if (order->weights)
    ORT_TRY(AddSessionConfigEntry(options, "session.model_external_initializers_file_folder_path",
                                  order->weights));
  if (order->profiled) ORT_TRY(EnableProfiling(options, order->path));
  return oxl_ort_add_provider(options, err);
}

/* Only a model that comes from memory can have its side files in another folder. */
static oxl_status create_session(ort_model *m, ort_options *options, oxl_error *err) {
  if (!m->order->weights)
    return oxl_ort_check(oxl_ort.CreateSession(oxl_ort.env, m->order->path, options, &m->session),
                         err);
  oxl_bytes file;
  OXL_TRY(oxl_file_map(m->order->path, &file, err));
  ort_status *status =
      oxl_ort.CreateSessionFromArray(oxl_ort.env, file.data, file.size, options, &m->session);
  oxl_file_unmap(&file);
  return oxl_ort_check(status, err);
}

/* A profile needs the graph as optimized, to tell which nodes were fused. External weights stay
 * out of that file, but rewritten ones may make it too large to save; then it does without. */
static oxl_status create_and_save(ort_model *m, ort_options *options, oxl_error *err) {
  oxl_text path = {0};
  oxl_text_printf(&path, "%s" OXL_ORT_GRAPH_SUFFIX, m->order->path);
  oxl_status status =
      oxl_ort_check(oxl_ort.SetOptimizedModelFilePath(options, oxl_text_string(&path)), err);
  if (status == OXL_OK) status = create_session(m, options, err);
  if (status != OXL_OK) remove(oxl_text_string(&path));
  oxl_text_free(&path);
  if (status == OXL_OK) return OXL_OK;
  ORT_TRY(SetOptimizedModelFilePath(options, ""));
  return create_session(m, options, err);
}

static oxl_status load(void *model, const oxl_load_order *order, oxl_error *warning,
                       oxl_error *err) {
  ort_model *m = model;
  m->order = order;
  m->input_names = (const char **)oxl_alloc(order->input_count + 1, sizeof(char *));
  m->inputs = (ort_value **)oxl_alloc(order->input_count + 1, sizeof(ort_value *));
  m->outputs = (ort_value **)oxl_alloc(order->output_count + 1, sizeof(ort_value *));
  if (!m->input_names || !m->inputs || !m->outputs) return oxl_no_memory(err);
  ort_options *options;
  ORT_TRY(CreateSessionOptions(&options));
  oxl_status status = set_options(options, order, err);
  bool saves = order->profiled && oxl_ort_provider_keeps_nodes();
  if (status == OXL_OK) status = (saves ? create_and_save : create_session)(m, options, err);
  oxl_ort.ReleaseSessionOptions(options);
  return status == OXL_OK ? oxl_ort_check_placement(warning, err) : status;
}

static void unload(void *model) {
  ort_model *m = model;
  if (m->session) oxl_ort.ReleaseSession(m->session);
  oxl_free((void *)m->input_names);
  oxl_free((void *)m->inputs);
  oxl_free((void *)m->outputs);
}

static void release_all(ort_value **values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i]) oxl_ort.ReleaseValue(values[i]);
    values[i] = NULL;
  }
}

static oxl_status feed(void *model, const oxl_datum *inputs, oxl_error *err) {
  ort_model *m = model;
  m->input_count = 0;
  for (size_t i = 0; i < m->order->input_count; i++) {
    ort_value **value = &m->inputs[m->input_count];
    oxl_status status = oxl_ort_value_of(&inputs[i], m->order->item_types[i], value, err);
    if (status != OXL_OK) return oxl_context(err, status, "input '%s'", m->order->inputs[i]);
    if (*value) m->input_names[m->input_count++] = m->order->inputs[i]; /* Or an empty optional. */
  }
  return OXL_OK;
}

static oxl_status run(void *model, oxl_error *err) {
  ort_model *m = model;
  release_all(m->outputs, m->order->output_count);
  if (!m->order->output_count) return OXL_OK;
  ORT_TRY(Run(m->session, run_options, m->input_names, m->inputs, m->input_count, m->order->outputs,
              m->order->output_count, m->outputs));
  return OXL_OK;
}

static oxl_status fetch(void *model, size_t output, oxl_datum *datum, oxl_error *err) {
  return oxl_ort_datum_of(((ort_model *)model)->outputs[output], datum, err);
}

static void forget(void *model) {
  ort_model *m = model;
  release_all(m->outputs, m->order->output_count);
  release_all(m->inputs, m->order->input_count);
}

static oxl_status end_profile(void *model, oxl_text *path, oxl_error *err) {
  char *name;
  ORT_TRY(SessionEndProfiling(((ort_model *)model)->session, oxl_ort.allocator, &name));
  oxl_text_printf(path, "%s", name);
  ORT_TRY(AllocatorFree(oxl_ort.allocator, name));
  return OXL_OK;
}

const oxl_runtime oxl_ort_runtime = {open_runtime, load,        unload,           feed, run, fetch,
                                     forget,       end_profile, sizeof(ort_model)};
