/* The one backend ID, what it tells of itself, its options, and the backends made of it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "apps/onnxifi/objects.h"
#include "base/cpu.h"
#include "tools/check.h"

enum { MOST_WAITING_RUNS = 65536 };

static char the_id;
static atomic_int asked_devices, asked_threads; /* 0 until they are set. */

onnxStatus ifi_check_id(onnxBackendID id) {
  return id == &the_id ? IFI(SUCCESS) : ifi_fail(INVALID_ID, "that is no backend ID");
}

onnxStatus onnxGetBackendIDs(onnxBackendID *ids, size_t *count) {
  if (!count) return ifi_fail(INVALID_POINTER, "the count is NULL");
  bool fits = ids && *count;
  if (fits) *ids = &the_id;
  *count = 1;
  return fits ? IFI(SUCCESS) : IFI(FALLBACK);
}

onnxStatus onnxReleaseBackendID(onnxBackendID id) { return ifi_check_id(id); }

/* ---- Queries ---- */

#define ANY(function) ((onnxExtensionFunctionPointer)(void (*)(void))(function))
static const struct {
  const char *name;
  onnxExtensionFunctionPointer function;
  bool needs_no_id;
} extensions[] = {
    {"onnxSetIOAndRunGraph", ANY(onnxSetIOAndRunGraph)},
    {"onnxWaitEventFor", ANY(onnxWaitEventFor)},
#ifdef OXL_FOXI
    {"onnxReleaseTraceEvents", ANY(onnxReleaseTraceEvents)},
#endif
    {"onnxGetCurrentBatchSize", ANY(onnxGetCurrentBatchSize)},
    {"onnxSetOption", ANY(onnxSetOption), true},
    {"onnxGetOption", ANY(onnxGetOption), true},
};

onnxStatus onnxGetExtensionFunctionAddress(onnxBackendID id, const char *name,
                                           onnxExtensionFunctionPointer *function) {
  if (function) *function = NULL;
  if (!name || !function) return ifi_fail(INVALID_POINTER, "the name or the function is NULL");
  for (size_t i = 0; i < OXL_COUNT(extensions); i++) {
    size_t length = strlen(extensions[i].name);
    if (strncmp(name, extensions[i].name, length) != 0 ||
        (name[length] && strcmp(name + length, "Function") != 0))
      continue;
    if (!extensions[i].needs_no_id) IFI_TRY(ifi_check_id(id));
    *function = extensions[i].function;
    return IFI(SUCCESS);
  }
  IFI_TRY(ifi_check_id(id));
  return ifi_fail(UNIDENTIFIED_NAME, "there is no extension '%s'", name);
}

#define APPEND(label, ...)                                                                 \
  snprintf((label).text + strlen((label).text), sizeof(label).text - strlen((label).text), \
           __VA_ARGS__)

/* Empty for a query whose answer is no text. */
static oxl_label text_for(onnxBackendInfo query) {
  static const char *const domains[] = {"", "ai.onnx.ml"};
  oxl_label answer = {""};
  oxl_isa isa;
  switch (query) {
    case ONNXIFI_BACKEND_NAME:
    case ONNXIFI_BACKEND_VENDOR: APPEND(answer, "onnxlab"); break;
    case ONNXIFI_BACKEND_VERSION: APPEND(answer, "%s", oxl_version()); break;
    case ONNXIFI_BACKEND_EXTENSIONS:
      APPEND(answer, "onnx_extension_function");
      for (size_t i = 0; i < OXL_COUNT(extensions); i++)
        APPEND(answer, " %sFunction", extensions[i].name);
      break;
    case ONNXIFI_BACKEND_DEVICE:
      APPEND(answer, "CPU");
      if (oxl_choose_isa(NULL, &isa, ifi_error()) == OXL_OK)
        APPEND(answer, " (%s)", oxl_isa_name(isa));
      break;
    case ONNXIFI_BACKEND_ONNX_IR_VERSION:
      for (int version = OXL_FIRST_IR_WITH_OPSETS; version <= OXL_NEWEST_IR_VERSION; version++)
        APPEND(answer, "%s%d", *answer.text ? " " : "", version);
      break;
    case ONNXIFI_BACKEND_OPSET_VERSION:
      for (size_t i = 0; i < OXL_COUNT(domains); i++)
        APPEND(answer, "%s%s:%d", i ? " " : "ai.onnx", domains[i], oxl_newest_opset(domains[i]));
      break;
    default: break;
  }
  return answer;
}

/* -1 for a query whose answer is no number. */
static int64_t number_for(onnxBackendInfo query) {
  switch (query) {
    case ONNXIFI_BACKEND_ONNXIFI_VERSION: return (int64_t)1 << 32;
    case ONNXIFI_BACKEND_DEVICE_TYPE: return ONNXIFI_DEVICE_TYPE_CPU;
    case ONNXIFI_BACKEND_CAPABILITIES:
      return ONNXIFI_CAPABILITY_THREAD_SAFE | ONNXIFI_CAPABILITY_SYMBOLIC_BATCH_SIZE |
             ONNXIFI_CAPABILITY_SYMBOLIC_SIZE_TENSORS | ONNXIFI_CAPABILITY_VARIABLE_BATCH_SIZE |
             ONNXIFI_CAPABILITY_VARIABLE_SIZE_OUTPUTS;
    /* These have bits only for more than CPU memory, events and the standard properties. */
    case ONNXIFI_BACKEND_INIT_PROPERTIES:
    case ONNXIFI_BACKEND_MEMORY_TYPES:
    case ONNXIFI_BACKEND_GRAPH_INIT_PROPERTIES:
    case ONNXIFI_BACKEND_SYNCHRONIZATION_TYPES: return 0;
    case ONNXIFI_BACKEND_MEMORY_SIZE:
    case ONNXIFI_BACKEND_MAX_GRAPH_SIZE:
      return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    case ONNXIFI_BACKEND_MAX_GRAPH_COUNT: return IFI_MOST_HANDLES - 1; /* One is the backend's. */
    default: return -1;
  }
}

static onnxStatus hand_over(const void *answer, size_t answer_size, void *value, size_t *size) {
  bool fits = value && *size >= answer_size;
  if (fits) memcpy(value, answer, answer_size);
  *size = answer_size;
  return fits ? IFI(SUCCESS) : IFI(FALLBACK);
}

onnxStatus onnxGetBackendInfo(onnxBackendID id, onnxBackendInfo query, void *value, size_t *size) {
  IFI_TRY(ifi_check_id(id));
  if (!size) return ifi_fail(INVALID_POINTER, "the size is NULL");
  oxl_label answer = text_for(query);
  if (*answer.text) return hand_over(answer.text, strlen(answer.text) + 1, value, size);
  int64_t number = number_for(query);
  if (number >= 0) return hand_over(&number, sizeof number, value, size);
  return ifi_fail(UNSUPPORTED_ATTRIBUTE, "there is no answer to query %d", (int)query);
}

/* ---- Options, for the backends that are made later ---- */

static onnxStatus find_option(const char *name, atomic_int **option) {
  *option = !strcmp(name, "glow_num_devices")  ? &asked_devices
            : !strcmp(name, "onnxlab_threads") ? &asked_threads
                                               : NULL;
  return *option ? IFI(SUCCESS) : ifi_fail(INVALID_NAME, "there is no option '%s'", name);
}

onnxStatus onnxSetOption(const char *name, const char *value) {
  if (!name || !value) return ifi_fail(INVALID_POINTER, "the name or the value is NULL");
  atomic_int *option;
  IFI_TRY(find_option(name, &option));
  char *end;
  int64_t number = strtol(value, &end, 10), least = option == &asked_devices;
  if (end == value || *end || number < least || number > OXL_MAX_DEVICES)
    return ifi_fail(UNSUPPORTED_ATTRIBUTE, "%s can be from %d to %d, not '%s'", name, (int)least,
                    OXL_MAX_DEVICES, value);
  atomic_store(option, (int)number);
  return IFI(SUCCESS);
}

onnxStatus onnxGetOption(const char *name, char *value, size_t *size) {
  if (!name || !value || !size) return ifi_fail(INVALID_POINTER, "the name, value or size is NULL");
  char digits[16];
  const char *text = ifi_error()->message;
  if (strcmp(name, "onnxlab_last_error") != 0) {
    atomic_int *option;
    IFI_TRY(find_option(name, &option));
    snprintf(digits, sizeof digits, "%d",
             (int)oxl_max(atomic_load(option), option == &asked_devices));
    text = digits;
  }
  IFI_TRY(hand_over(text, strlen(text) + 1, value, size));
  --*size; /* Glow does not count the NUL. */
  return IFI(SUCCESS);
}

/* ---- Backends ---- */

static onnxStatus read_properties(const uint64_t *list, oxl_scheduler_options *options) {
  for (; list && *list; list += 2) {
    uint64_t low = ONNXIFI_LOG_LEVEL_DEBUG, high = ONNXIFI_LOG_LEVEL_ERROR;
    if (*list == ONNXIFI_BACKEND_PROPERTY_OPTIMIZATION) {
      low = ONNXIFI_OPTIMIZATION_HIGH_THROUGHPUT;
      high = OXL_IS_FOXI ? ONNXIFI_OPTIMIZATION_AOT : ONNXIFI_OPTIMIZATION_LOW_DELAY;
      if (list[1] == low && !options->devices)
        options->devices = (int)oxl_max(
            1, oxl_min(oxl_core_count(), OXL_MAX_DEVICES) / oxl_max(options->threads, 1));
    } else if (*list != ONNXIFI_BACKEND_PROPERTY_LOG_LEVEL) {
      return ifi_fail(UNSUPPORTED_PROPERTY, "a backend has no property %llu",
                      (unsigned long long)*list);
    }
    if (list[1] < low || list[1] > high)
      return ifi_fail(INVALID_PROPERTY, "property %d can be from %d to %d", (int)*list, (int)low,
                      (int)high);
  }
  return IFI(SUCCESS);
}

onnxStatus onnxInitBackend(onnxBackendID id, const uint64_t *properties, onnxBackend *handle) {
  if (!handle) return ifi_fail(INVALID_POINTER, "the place for the backend is NULL");
  *handle = NULL;
  IFI_TRY(ifi_check_id(id));
  oxl_scheduler_options options = {atomic_load(&asked_devices), atomic_load(&asked_threads),
                                   MOST_WAITING_RUNS};
  IFI_TRY(read_properties(properties, &options));
  ifi_backend *backend = oxl_alloc(1, sizeof *backend);
  if (!backend) return ifi_no_memory();
  atomic_init(&backend->references, 1);
  onnxStatus status = ifi_status(oxl_scheduler_create(&options, &backend->scheduler, ifi_error()),
                                 IFI(NO_SYSTEM_RESOURCES));
  if (status == IFI(SUCCESS)) status = ifi_handle_open(IFI_BACKEND, backend, handle);
  if (status != IFI(SUCCESS)) ifi_backend_drop(backend);
  return status;
}

onnxStatus ifi_find_backend(onnxBackend handle, bool closes, ifi_backend **backend) {
  *backend = ifi_handle_find(IFI_BACKEND, handle, closes);
  return *backend ? IFI(SUCCESS)
                  : ifi_fail(INVALID_BACKEND, "that is no backend, or it was released");
}

void ifi_backend_drop(ifi_backend *backend) {
  if (!backend || atomic_fetch_sub(&backend->references, 1) > 1) return;
  oxl_scheduler_free(backend->scheduler);
  oxl_free(backend);
}

onnxStatus onnxReleaseBackend(onnxBackend handle) {
  ifi_backend *backend;
  IFI_TRY(ifi_find_backend(handle, true, &backend));
  ifi_backend_drop(backend);
  return IFI(SUCCESS);
}
