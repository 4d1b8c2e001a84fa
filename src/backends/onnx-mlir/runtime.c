/* A model that onnx-mlir has compiled, in the child process. Each such library has its own copy of
 * onnx-mlir's runtime, and tensors are made and read only through that. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "backends/foreign/programs.h"
#include "backends/onnx-mlir/mlir.h"
#include "base/path.h"
#include "formats/json.h"

typedef struct om_tensor om_tensor;
typedef struct om_list om_list;

#define OM_FUNCTIONS(X)                                                 \
  X(om_tensor *, omTensorCreate, void *, const int64_t *, int64_t, int) \
  X(void, omTensorDestroy, om_tensor *)                                 \
  X(void *, omTensorGetDataPtr, const om_tensor *)                      \
  X(const int64_t *, omTensorGetShape, const om_tensor *)               \
  X(const int64_t *, omTensorGetStrides, const om_tensor *)             \
  X(int, omTensorGetDataType, const om_tensor *)                        \
  X(int64_t, omTensorGetRank, const om_tensor *)                        \
  X(om_list *, omTensorListCreate, om_tensor **, int64_t)               \
  X(void, omTensorListDestroy, om_list *)                               \
  X(int64_t, omTensorListGetSize, om_list *)                            \
  X(om_tensor *, omTensorListGetOmtByIndex, om_list *, int64_t)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot have them
#define X(result, name, ...) result (*name)(__VA_ARGS__);
  OM_FUNCTIONS(X)
#undef X
  om_list *(*run_main_graph)(om_list *);
  const oxl_load_order *order;
  void *library;
  char tag[256]; /* With its underscore; or empty. */
  size_t *input_of,
      *place_of; /* Our input for each of its own; its place for each of our outputs. */
  om_list *inputs, *outputs;
  oxl_arena arena, feeding;
} compiled_model;

/* Its element types are numbered as in ONNX up to here. */
enum { LAST_TYPE = OXL_F8E5M2 };

static const char who[] = "the onnx-mlir compiler";
static const oxl_backend_options *settings;

static const char *with_suffix(oxl_arena *arena, const char *text, const char *suffix) {
  return oxl_or_empty(oxl_arena_printf(arena, "%s%s", text, suffix));
}

/* It prints "onnx-mlir version 0.5.1, onnx version ...". */
static oxl_status open_runtime(const oxl_backend_options *options, const char *folder,
                               oxl_label *version, oxl_text *details, oxl_error *err) {
  (void)details;
  settings = options;
  snprintf(version->text, sizeof version->text, "%d", options->threads);
  setenv("OMP_NUM_THREADS", version->text, 1);
  setenv("TMPDIR", folder, 1);
  *version = (oxl_label){0};
  if (!options->compiler) return OXL_OK;
  oxl_arena arena = {0};
  const char *log = with_suffix(&arena, folder, "/version");
  oxl_status status =
      oxl_run_program(who, (const char *[]){options->compiler, "--version", NULL}, log, err);
  FILE *said = status == OXL_OK ? fopen(log, "re") : NULL;
  if (said && fscanf(said, " onnx-mlir version %40[0-9A-Za-z.+-]", version->text) != 1)
    *version = (oxl_label){0};
  if (said) fclose(said);
  oxl_arena_free(&arena);
  return status == OXL_IO_ERROR ? status : OXL_OK; /* It need not know that option. */
}

static oxl_status compile(compiled_model *m, const char **library, oxl_error *err) {
  static const char *const levels[] = {NULL, "-O0", "-O1", "-O2", "-O3"};
  const char *path = m->order->path;
  const char *base = oxl_arena_string(&m->arena, path, strlen(path) - strlen(".onnx"));
  if (!base) return oxl_no_memory(err);
  const char *words[9] = {
      settings->compiler, levels[m->order->opt_level], "--EmitLib", path, "-o", base};
  size_t count = 6;
  if (m->order->opt_level == OXL_OPT_ALL) words[count++] = "--march=native";
  if (settings->threads > 1) words[count++] = "--parallel";
  *library = with_suffix(&m->arena, base, ".so");
  const char *log = with_suffix(&m->arena, base, ".log");
  oxl_status status = oxl_run_program(who, words, log, err);
  remove(log);
  return status;
}

static void *find_tagged(const compiled_model *m, const char *name) {
  char symbol[sizeof m->tag + 32];
  snprintf(symbol, sizeof symbol, "%s%s", name, m->tag);
  return dlsym(m->library, symbol);
}

static oxl_status open_library(compiled_model *m, const char *path, oxl_error *err) {
  /* Very large constants are in a file of their own, which it reads as it is loaded. */
  const char *folder = oxl_path_folder(&m->arena, path);
  if (folder) setenv("OM_CONSTANT_PATH", folder, !m->order->library);
  m->library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!m->library)
    return oxl_fail(err, OXL_BAD_FILE, "cannot load the compiled model: %s", dlerror());
  if (!find_tagged(m, "run_main_graph")) { /* Then the file's name is the tag. */
    const char *name = oxl_path_name(path), *dot = strrchr(name, '.');
    snprintf(m->tag, sizeof m->tag, "_%.*s", (int)(dot ? dot - name : 200), name);
    for (char *c = m->tag; *c; c++) *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
  }
  *(void **)&m->run_main_graph = find_tagged(m, "run_main_graph");
  const char *missing = m->run_main_graph ? NULL : "run_main_graph";
#define X(result, name, ...) \
  if (!missing && !(*(void **)&m->name = dlsym(m->library, #name))) missing = #name;
  OM_FUNCTIONS(X)
#undef X
  if (!missing) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "'%s' is no model that onnx-mlir compiled: it has no %s", path,
                  missing);
}

/* NULL if it has none, or one that is not JSON, as happens for some element types. */
static json_t *signature(compiled_model *m, const char *function) {
  const char *(*query)(const char *);
  *(void **)&query = find_tagged(m, function);
  const char *text = query ? query(with_suffix(&m->arena, "run_main_graph", m->tag)) : NULL;
  return text ? json_loads(text, 0, NULL) : NULL;
}

/* Fills in, for each entry of the signature, the place of its name among ours; or the reverse. */
static bool pair_by_name(const json_t *ports, const char *const *names, size_t *order,
                         bool reverse) {
  size_t count = json_array_size(ports), found = 0;
  oxl_map places = {0};
  for (size_t i = 0; i < count; i++) oxl_map_put_name(&places, names[i], (void *)&names[i]);
  for (size_t i = 0; i < count; i++) {
    const char *name = json_string_value(json_object_get(json_array_get(ports, i), "name"));
    const char *const *ours = name ? (const char *const *)oxl_map_get_name(&places, name) : NULL;
    if (!ours) break;
    order[reverse ? (size_t)(ours - names) : i] = reverse ? i : (size_t)(ours - names);
    oxl_map_put_name(&places, name, NULL);
    found++;
  }
  oxl_map_free(&places);
  return found == count;
}

static oxl_status pair(compiled_model *m, bool outputs, size_t **order, oxl_error *warning,
                       oxl_error *err) {
  const char *side = outputs ? "outputs" : "inputs";
  size_t count = outputs ? m->order->output_count : m->order->input_count;
  if (!(*order = OXL_NEW(&m->arena, size_t, count + 1))) return oxl_no_memory(err);
  json_t *ports = signature(m, outputs ? "omOutputSignature" : "omInputSignature");
  size_t its_count = ports ? json_array_size(ports) : count;
  bool is_paired =
      ports && its_count == count &&
      pair_by_name(ports, outputs ? m->order->outputs : m->order->inputs, *order, outputs);
  for (size_t i = 0; !is_paired && i < count; i++) (*order)[i] = i;
  if (ports && !is_paired && m->order->library)
    oxl_error_set(warning,
                  "the library's %s have other names than the model's, so they go by position",
                  side);
  json_decref(ports);
  if (its_count == count) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "the library is of another model: its %s number %zu, not %zu",
                  side, its_count, count);
}

static oxl_status load(void *model, const oxl_load_order *order, oxl_error *warning,
                       oxl_error *err) {
  compiled_model *m = model;
  m->order = order;
  const char *path = order->library;
  if (!path) OXL_TRY(compile(m, &path, err));
  oxl_status status = open_library(m, path, err);
  if (!order->library) remove(path);
  OXL_TRY(status);
  OXL_TRY(pair(m, false, &m->input_of, warning, err));
  return pair(m, true, &m->place_of, warning, err);
}

static void unload(void *model) {
  compiled_model *m = model;
  if (m->library && settings->threads == 1)
    dlclose(m->library); /* OpenMP's threads may be in it. */
  oxl_arena_free(&m->arena);
}

static oxl_status give_tensor(compiled_model *m, const oxl_datum *datum, om_tensor **given,
                              oxl_error *err) {
  const oxl_tensor *tensor = &datum->tensor;
  if (datum->kind != OXL_TENSOR || (int)tensor->dtype > LAST_TYPE)
    return oxl_fail(
        err, OXL_UNSUPPORTED, "onnx-mlir takes no %s",
        datum->kind == OXL_TENSOR ? oxl_dtype_name(tensor->dtype) : "sequence, map or optional");
  void *data = tensor->data;
  if (tensor->dtype == OXL_STRING) {
    const char **texts = OXL_NEW(&m->feeding, const char *, (size_t)oxl_tensor_count(tensor) + 1);
    if (!(data = (void *)texts)) return oxl_no_memory(err);
    for (int64_t i = 0; i < oxl_tensor_count(tensor); i++) {
      oxl_bytes text = oxl_tensor_string(tensor, i);
      texts[i] = text.size ? (const char *)text.data : "";
      if (strlen(texts[i]) != text.size)
        return oxl_fail(err, OXL_UNSUPPORTED, "onnx-mlir takes no string that holds a NUL");
    }
  }
  *given = m->omTensorCreate(data, tensor->shape.dims, tensor->shape.rank, (int)tensor->dtype);
  return *given ? OXL_OK : oxl_no_memory(err);
}

static oxl_status feed(void *model, const oxl_datum *inputs, oxl_error *err) {
  compiled_model *m = model;
  size_t count = m->order->input_count, made = 0;
  om_tensor **tensors = OXL_NEW(&m->feeding, om_tensor *, count + 1);
  oxl_status status = tensors ? OXL_OK : oxl_no_memory(err);
  while (status == OXL_OK && made < count) {
    status = give_tensor(m, &inputs[m->input_of[made]], &tensors[made], err);
    if (status == OXL_OK)
      made++;
    else
      oxl_error_prefix(err, "input '%s'", m->order->inputs[m->input_of[made]]);
  }
  if (status == OXL_OK && (m->inputs = m->omTensorListCreate(tensors, (int64_t)count)))
    return OXL_OK;
  while (made) m->omTensorDestroy(tensors[--made]);
  return status == OXL_OK ? oxl_no_memory(err) : status;
}

static oxl_status run(void *model, oxl_error *err) {
  compiled_model *m = model;
  if (m->outputs) m->omTensorListDestroy(m->outputs);
  errno = 0;
  m->outputs = m->run_main_graph(m->inputs);
  if (!m->outputs && errno != EINVAL)
    return oxl_fail(err, OXL_BAD_MODEL, "the compiled model failed: %s",
                    errno ? strerror(errno) : "it gave no reason");
  if (!m->outputs) {
    char *takes = NULL;
    json_t *ports = signature(m, "omInputSignature");
    oxl_error_set(err, "the compiled model refuses the types or shapes of its inputs; it takes %s",
                  (takes = json_dumps(ports, 0)) ? takes : "others");
    free(takes);
    json_decref(ports);
    return OXL_BAD_INPUT;
  }
  int64_t count = m->omTensorListGetSize(m->outputs);
  if (count == (int64_t)m->order->output_count) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "the library is of another model: it gave %lld outputs, not %zu",
                  (long long)count, m->order->output_count);
}

/* An output may be a view with any strides. */
static oxl_status gather(const char *data, const int64_t *strides, oxl_tensor *tensor,
                         oxl_error *err) {
  size_t size = oxl_dtype_size(tensor->dtype);
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++) {
    int64_t offset = 0, rest = i;
    for (int axis = tensor->shape.rank; axis-- > 0; rest /= tensor->shape.dims[axis])
      offset += rest % tensor->shape.dims[axis] * strides[axis];
    const char *element = data + offset * (int64_t)size;
    if (tensor->dtype == OXL_STRING) {
      const char *text = *(const char *const *)element;
      OXL_TRY(oxl_tensor_set_string(
          tensor, i, (oxl_bytes){(const uint8_t *)text, text ? strlen(text) : 0}, err));
    } else if (tensor->dtype == OXL_BOOL) {
      ((uint8_t *)tensor->data)[i] = *element & 1; /* Only one bit of it is defined. */
    } else {
      memcpy((char *)tensor->data + (size_t)i * size, element, size);
    }
  }
  return OXL_OK;
}

static oxl_status fetch(void *model, size_t output, oxl_datum *datum, oxl_error *err) {
  const compiled_model *m = model;
  const om_tensor *from = m->omTensorListGetOmtByIndex(m->outputs, (int64_t)m->place_of[output]);
  if (!from) return oxl_fail(err, OXL_BAD_MODEL, "the compiled model did not make it");
  int type = m->omTensorGetDataType(from);
  int64_t rank = m->omTensorGetRank(from);
  if (type < 1 || type > LAST_TYPE || rank < 0 || rank > OXL_MAX_RANK)
    return oxl_fail(err, OXL_UNSUPPORTED, "onnxlab cannot take element type %d with %lld axes",
                    type, (long long)rank);
  oxl_tensor view = {(oxl_dtype)type, {(int)rank}, m->omTensorGetDataPtr(from)};
  const int64_t *dims = m->omTensorGetShape(from), *strides = m->omTensorGetStrides(from);
  for (int i = 0; i < rank; i++) view.shape.dims[i] = dims[i];
  OXL_TRY(oxl_shape_check(&view.shape, err));
  bool is_plain = type != OXL_STRING && type != OXL_BOOL;
  for (int i = 0; i < rank; i++)
    is_plain &= dims[i] == 1 || strides[i] == oxl_shape_span(&view.shape, i + 1, (int)rank);
  *datum = oxl_datum_of(is_plain ? view : (oxl_tensor){0});
  if (is_plain) return OXL_OK;
  OXL_TRY(oxl_tensor_create(&datum->tensor, view.dtype, &view.shape, err));
  return gather(view.data, strides, &datum->tensor, err);
}

static void forget(void *model) {
  compiled_model *m = model;
  if (m->outputs) m->omTensorListDestroy(m->outputs);
  if (m->inputs) m->omTensorListDestroy(m->inputs);
  m->inputs = m->outputs = NULL;
  oxl_arena_free(&m->feeding);
}

const oxl_runtime oxl_mlir_runtime = {
    open_runtime, load, unload, feed, run, fetch, forget, NULL, sizeof(compiled_model)};
