/* The part of ONNX Runtime's C API that we call, so that building needs none of its headers.
 * OrtApi is a table of functions that only ever grows at its end. */
#ifndef OXL_BACKENDS_ORT_API_H
#define OXL_BACKENDS_ORT_API_H

#include "base/datum.h"
#include "base/text.h"

typedef struct ort_status ort_status; /* NULL is success. */
typedef struct ort_env ort_env;
typedef struct ort_session ort_session;
typedef struct ort_options ort_options;
typedef struct ort_run_options ort_run_options;
typedef struct ort_provider_options ort_provider_options;
typedef struct ort_value ort_value;
typedef struct ort_shape ort_shape;
typedef struct ort_allocator ort_allocator;
typedef struct ort_memory ort_memory;
typedef const char *const *ort_texts;
typedef void ort_logger(void *context, int severity, const char *category, const char *id,
                        const char *location, const char *message);

enum { ORT_OLDEST_VERSION = 10, ORT_NEWEST_VERSION_USED = 15 }; /* Version N came with 1.N. */
enum { ORT_LOG_VERBOSE = 0, ORT_LOG_ERROR = 3 };
enum { ORT_TENSOR = 1, ORT_SEQUENCE = 2, ORT_MAP = 3 };
enum { ORT_NOT_IMPLEMENTED = 9 };

/* Place in the table, the version that has it, result, name, parameters. */
// clang-format off
#define ORT_FUNCTIONS(X) \
  X(1, 1, int, GetErrorCode, const ort_status *) \
  X(2, 1, const char *, GetErrorMessage, const ort_status *) \
  X(4, 1, ort_status *, CreateEnvWithCustomLogger, ort_logger *, void *, int, const char *, ort_env **) \
  X(6, 1, ort_status *, DisableTelemetryEvents, const ort_env *) \
  X(7, 1, ort_status *, CreateSession, const ort_env *, const char *, const ort_options *, ort_session **) \
  X(8, 1, ort_status *, CreateSessionFromArray, const ort_env *, const void *, size_t, const ort_options *, ort_session **) \
  X(9, 1, ort_status *, Run, ort_session *, const ort_run_options *, ort_texts, ort_value *const *, size_t, ort_texts, size_t, ort_value **) \
  X(10, 1, ort_status *, CreateSessionOptions, ort_options **) \
  X(11, 1, ort_status *, SetOptimizedModelFilePath, ort_options *, const char *) \
  X(14, 1, ort_status *, EnableProfiling, ort_options *, const char *) \
  X(22, 1, ort_status *, SetSessionLogSeverityLevel, ort_options *, int) \
  X(23, 1, ort_status *, SetSessionGraphOptimizationLevel, ort_options *, int) \
  X(24, 1, ort_status *, SetIntraOpNumThreads, ort_options *, int) \
  X(39, 1, ort_status *, CreateRunOptions, ort_run_options **) \
  X(41, 1, ort_status *, RunOptionsSetRunLogSeverityLevel, ort_run_options *, int) \
  X(48, 1, ort_status *, CreateTensorAsOrtValue, ort_allocator *, const int64_t *, size_t, int, ort_value **) \
  X(49, 1, ort_status *, CreateTensorWithDataAsOrtValue, const ort_memory *, void *, size_t, const int64_t *, size_t, int, ort_value **) \
  X(51, 1, ort_status *, GetTensorMutableData, ort_value *, void **) \
  X(53, 1, ort_status *, GetStringTensorDataLength, const ort_value *, size_t *) \
  X(54, 1, ort_status *, GetStringTensorContent, const ort_value *, void *, size_t, size_t *, size_t) \
  X(60, 1, ort_status *, GetTensorElementType, const ort_shape *, int *) \
  X(61, 1, ort_status *, GetDimensionsCount, const ort_shape *, size_t *) \
  X(62, 1, ort_status *, GetDimensions, const ort_shape *, int64_t *, size_t) \
  X(65, 1, ort_status *, GetTensorTypeAndShape, const ort_value *, ort_shape **) \
  X(67, 1, ort_status *, GetValueType, const ort_value *, int *) \
  X(69, 1, ort_status *, CreateCpuMemoryInfo, int, int, ort_memory **) \
  X(76, 1, ort_status *, AllocatorFree, ort_allocator *, void *) \
  X(78, 1, ort_status *, GetAllocatorWithDefaultOptions, ort_allocator **) \
  X(80, 1, ort_status *, GetValue, const ort_value *, int, ort_allocator *, ort_value **) \
  X(81, 1, ort_status *, GetValueCount, const ort_value *, size_t *) \
  X(82, 1, ort_status *, CreateValue, ort_value *const *, size_t, int, ort_value **) \
  X(93, 1, void, ReleaseStatus, ort_status *) \
  X(95, 1, void, ReleaseSession, ort_session *) \
  X(96, 1, void, ReleaseValue, ort_value *) \
  X(99, 1, void, ReleaseTensorTypeAndShapeInfo, ort_shape *) \
  X(100, 1, void, ReleaseSessionOptions, ort_options *) \
  X(110, 1, ort_status *, SessionEndProfiling, ort_session *, ort_allocator *, char **) \
  X(125, 4, ort_status *, GetAvailableProviders, char ***, int *) \
  X(129, 5, ort_status *, FillStringTensorElement, ort_value *, const char *, size_t) \
  X(130, 5, ort_status *, AddSessionConfigEntry, ort_options *, const char *, const char *) \
  X(170, 9, ort_status *, SessionOptionsAppendExecutionProvider_TensorRT_V2, ort_options *, const ort_provider_options *) \
  X(171, 9, ort_status *, CreateTensorRTProviderOptions, ort_provider_options **) \
  X(172, 9, ort_status *, UpdateTensorRTProviderOptions, ort_provider_options *, ort_texts, ort_texts, size_t) \
  X(192, 10, ort_status *, HasValue, const ort_value *, int *) \
  X(204, 11, ort_status *, SessionOptionsAppendExecutionProvider_CUDA_V2, ort_options *, const ort_provider_options *) \
  X(205, 11, ort_status *, CreateCUDAProviderOptions, ort_provider_options **) \
  X(206, 11, ort_status *, UpdateCUDAProviderOptions, ort_provider_options *, ort_texts, ort_texts, size_t) \
  X(216, 12, ort_status *, SessionOptionsAppendExecutionProvider, ort_options *, const char *, ort_texts, ort_texts, size_t) \
  X(252, 15, ort_status *, GetResizedStringTensorElementBuffer, ort_value *, size_t, size_t, char **)
// clang-format on

/* The loaded library. A function that it is too old to have is NULL. */
typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot have them
#define X(place, since, result, name, ...) result (*name)(__VA_ARGS__);
  ORT_FUNCTIONS(X)
#undef X
  void *library;
  ort_env *env;
  ort_allocator *allocator;
  ort_memory *memory;
} ort_api;

extern ort_api oxl_ort;

/* Takes the status. Its message loses the places in ONNX Runtime's own source. */
oxl_status oxl_ort_check(ort_status *status, oxl_error *err);
#define ORT_TRY(call) OXL_TRY(oxl_ort_check(oxl_ort.call, err))

/* values.c. The caller releases what they give, also on failure. Both may borrow from `from`. */
oxl_status oxl_ort_value_of(const oxl_datum *from, oxl_dtype item_type, ort_value **value,
                            oxl_error *err);
oxl_status oxl_ort_datum_of(ort_value *from, oxl_datum *datum, oxl_error *err);

/* providers.c */
/* `text` is a name and any ":KEY=VALUE", or NULL. Lists the library's providers in `available`. */
oxl_status oxl_ort_choose_provider(const char *text, oxl_text *available, oxl_error *err);
oxl_status oxl_ort_add_provider(ort_options *options, oxl_error *err);
bool oxl_ort_provider_keeps_nodes(void); /* It does not compile them into something else. */
void oxl_ort_note_placement(const char *log_message);
/* After a session has been made: fails if the provider got no node, and warns if not all. */
oxl_status oxl_ort_check_placement(oxl_error *warning, oxl_error *err);

#endif
