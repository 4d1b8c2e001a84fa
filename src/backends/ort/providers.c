/* Execution providers. ONNX Runtime hands to the CPU whatever another provider does not take, and
 * tells of that only in its log. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backends/ort/api.h"

enum { MOST_SETTINGS = 32 };
static const char suffix[] = "ExecutionProvider";

static struct {
  char name[64]; /* As the library spells it, without the suffix. */
  char text[2048];
  const char *keys[MOST_SETTINGS], *values[MOST_SETTINGS];
  size_t setting_count;
  ort_provider_options *options; /* For CUDA and TensorRT. */
  long nodes_taken, nodes_on_cpu;
} chosen;

static bool is(const char *name) { return strcmp(chosen.name, name) == 0; }

static size_t stem_size(const char *name) {
  const char *end = strcasestr(name, suffix);
  return end ? (size_t)(end - name) : strlen(name);
}

static oxl_status read_settings(const char *text, oxl_error *err) {
  snprintf(chosen.text, sizeof chosen.text, "%s", text);
  char *rest = chosen.text;
  strsep(&rest, ":");
  for (char *setting; (setting = strsep(&rest, ":"));) {
    if (!strchr(setting, '=') || chosen.setting_count == MOST_SETTINGS)
      return oxl_fail(err, OXL_BAD_USAGE,
                      "a provider's settings follow it as in cuda:device_id=1, not as in '%s'",
                      text);
    chosen.keys[chosen.setting_count] = strsep(&setting, "=");
    chosen.values[chosen.setting_count++] = setting;
  }
  return OXL_OK;
}

static const char *advice(const char *name) {
  if (!strncasecmp(name, "cuda", 4) || !strncasecmp(name, "tensorrt", 8))
    return ". 'pip install onnxruntime-gpu', in place of onnxruntime, has it";
  if (!strncasecmp(name, "coreml", 6)) return ". The builds for macOS have it";
  return "";
}

oxl_status oxl_ort_choose_provider(const char *text, oxl_text *available, oxl_error *err) {
  OXL_TRY(read_settings(text ? text : "cpu", err));
  char **names;
  int count;
  ORT_TRY(GetAvailableProviders(&names, &count));
  for (int i = 0; i < count; i++) {
    size_t size = stem_size(names[i]);
    oxl_text_printf(available, "%s%.*s", i ? ", " : "", (int)size, names[i]);
    if (size == stem_size(chosen.text) && !strncasecmp(names[i], chosen.text, size))
      snprintf(chosen.name, sizeof chosen.name, "%.*s", (int)size, names[i]);
  }
  if (!*chosen.name)
    return oxl_fail(err, OXL_UNSUPPORTED, "it has no provider '%s', only %s%s", chosen.text,
                    oxl_text_string(available), advice(chosen.text));
  if (is("CPU") && chosen.setting_count)
    return oxl_fail(err, OXL_BAD_USAGE, "the CPU provider takes no settings");
  return OXL_OK;
}

static oxl_status add_cuda(ort_options *options, oxl_error *err) {
  if (!oxl_ort.CreateCUDAProviderOptions)
    return oxl_fail(err, OXL_UNSUPPORTED, "it needs ONNX Runtime 1.11");
  if (!chosen.options) ORT_TRY(CreateCUDAProviderOptions(&chosen.options));
  ORT_TRY(
      UpdateCUDAProviderOptions(chosen.options, chosen.keys, chosen.values, chosen.setting_count));
  ORT_TRY(SessionOptionsAppendExecutionProvider_CUDA_V2(options, chosen.options));
  return OXL_OK;
}

static oxl_status add_tensorrt(ort_options *options, oxl_error *err) {
  if (!chosen.options) ORT_TRY(CreateTensorRTProviderOptions(&chosen.options));
  ORT_TRY(UpdateTensorRTProviderOptions(chosen.options, chosen.keys, chosen.values,
                                        chosen.setting_count));
  ORT_TRY(SessionOptionsAppendExecutionProvider_TensorRT_V2(options, chosen.options));
  return OXL_OK;
}

/* Some have a function of their own, which takes a device or flags; others are added by name. */
static oxl_status add_other(ort_options *options, oxl_error *err) {
  char symbol[128];
  snprintf(symbol, sizeof symbol, "OrtSessionOptionsAppendExecutionProvider_%s", chosen.name);
  ort_status *(*own)(ort_options *, int) = NULL;
  if (!is("OpenVINO") && !chosen.setting_count) *(void **)&own = dlsym(oxl_ort.library, symbol);
  if (own) return oxl_ort_check(own(options, 0), err);
  if (!oxl_ort.SessionOptionsAppendExecutionProvider)
    return oxl_fail(err, OXL_UNSUPPORTED, "it needs ONNX Runtime 1.12");
  const char *name = is("Xnnpack") ? "XNNPACK" : is("Azure") ? "AZURE" : chosen.name;
  ORT_TRY(SessionOptionsAppendExecutionProvider(options, name, chosen.keys, chosen.values,
                                                chosen.setting_count));
  return OXL_OK;
}

oxl_status oxl_ort_add_provider(ort_options *options, oxl_error *err) {
  chosen.nodes_taken = chosen.nodes_on_cpu = 0;
  if (is("CPU")) return OXL_OK;
  ORT_TRY(SetSessionLogSeverityLevel(options, ORT_LOG_VERBOSE));
  oxl_status status = (is("CUDA")       ? add_cuda
                       : is("Tensorrt") ? add_tensorrt
                                        : add_other)(options, err);
  return status == OXL_OK ? OXL_OK
                          : oxl_context(err, status, "cannot start the %s provider", chosen.name);
}

bool oxl_ort_provider_keeps_nodes(void) { return is("CPU") || is("CUDA"); }

/* "All nodes placed on [CUDAExecutionProvider]. Number of nodes: 12", or "Node(s) placed on". */
void oxl_ort_note_placement(const char *message) {
  static const char before[] = "placed on [", after[] = "]. Number of nodes: ";
  const char *provider = strstr(message, before), *count = strstr(message, after);
  if (!provider || !count) return;
  bool is_cpu = strncmp(provider + strlen(before), "CPU", 3) == 0;
  *(is_cpu ? &chosen.nodes_on_cpu : &chosen.nodes_taken) += strtol(count + strlen(after), NULL, 10);
}

oxl_status oxl_ort_check_placement(oxl_error *warning, oxl_error *err) {
  long all = chosen.nodes_on_cpu + chosen.nodes_taken;
  if (is("CPU")) return OXL_OK;
  if (all && !chosen.nodes_taken)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "the %s provider takes none of its nodes, so all would run on the CPU",
                    chosen.name);
  if (!all)
    oxl_error_set(warning, "ONNX Runtime does not tell how much of it the %s provider runs",
                  chosen.name);
  else if (chosen.nodes_on_cpu)
    oxl_error_set(warning, "the %s provider leaves %ld of %ld nodes to the CPU", chosen.name,
                  chosen.nodes_on_cpu, all);
  return OXL_OK;
}
