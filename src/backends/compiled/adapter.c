/* The model as a bundle of C, which the child process makes, builds and loads. A bundle is for the
 * shapes of the inputs that it was made with, so that waits for the first run. */
#include <dlfcn.h>
#include <stdlib.h>

#include "backends/compiled/cache.h"
#include "backends/compiled/library.h"
#include "backends/foreign/ordered_model.h"
#include "backends/foreign/remote.h"
#include "base/cpu.h"
#include "base/path.h"
#include "base/threads.h"
#include "lower/binding.h"

/* ---- In the child ---- */

static struct {
  const oxl_backend_options *options;
  const oxl_bundle_target *target;
  const char *folder, *cache;
  oxl_error cache_problem;
  oxl_c_compiler compiler;
  oxl_thread_pool *pool;
  int builds;
} child;

/* A bundle that is loaded, with the memory that it runs in. */
typedef struct {
  void *library;
  int (*run)(onnxlab_call *);
  onnxlab_call call;
  oxl_datum *bound_inputs; /* Their types and shapes. */
  oxl_tensor *outputs;
  size_t output_count;
  oxl_arena arena;
} instance;

typedef struct {
  oxl_ordered_model source;
  const oxl_datum *inputs;
  bool is_fresh;   /* It was made for these very inputs. */
  oxl_bound bound; /* For all sizes that depend on data; 0 leaves them their defaults. */
  instance built;
} compiled_model;

static oxl_status open_runtime(const oxl_backend_options *options, const char *folder,
                               oxl_label *version, oxl_text *details, oxl_error *err) {
  (void)version, (void)details;
  child.options = options;
  child.folder = folder;
  setenv("TMPDIR", folder, 1);
  OXL_TRY(oxl_find_bundle_target(options->provider, &child.target, err));
  OXL_TRY(oxl_find_c_compiler(options->compiler, &child.compiler, err));
  oxl_cache_open(&child.compiler.arena, &child.cache, &child.cache_problem);
  return options->threads > 1 ? oxl_thread_pool_create(options->threads, &child.pool, err) : OXL_OK;
}

static oxl_status load(void *model, const oxl_load_order *order, oxl_error *warning,
                       oxl_error *err) {
  if (!child.cache)
    oxl_error_set(warning, "compiled code is not kept for the next run: %s",
                  child.cache_problem.message);
  return oxl_load_ordered(&((compiled_model *)model)->source, order, err);
}

static void drop(instance *built) {
  if (built->library) dlclose(built->library);
  for (size_t i = 0; i < built->output_count; i++) oxl_tensor_release(&built->outputs[i]);
  oxl_free(built->call.workspace);
  oxl_free((void *)built->call.weights);
  oxl_arena_free(&built->arena);
  *built = (instance){0};
}

static void unload(void *model) {
  compiled_model *m = model;
  drop(&m->built);
  oxl_unload_ordered(&m->source);
}

static oxl_shape shape_of(const onnxlab_shape *given) {
  oxl_shape shape = {(int)given->rank};
  memcpy(shape.dims, given->dims, (size_t)shape.rank * sizeof *shape.dims);
  return shape;
}

static void in_parallel(void *pool, int64_t tasks, onnxlab_work_fn *work, void *job) {
  oxl_thread_pool_run(pool, tasks, work, job);
}

static oxl_status open_library(instance *built, const oxl_bundle *bundle, oxl_error *err) {
  char name[32]; /* The system takes two libraries with one path for the same. */
  snprintf(name, sizeof name, "bundle%d.so", ++child.builds);
  const char *path = oxl_path_join(&built->arena, child.folder, name);
  if (!path) return oxl_no_memory(err);
  OXL_TRY(oxl_build_library(&child.compiler, bundle, child.cache, child.folder, path, err));
  built->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  remove(path);
  if (built->library) *(void **)&built->run = dlsym(built->library, "model_run");
  if (built->run) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "cannot load the compiled model: %s", dlerror());
}

static oxl_status give_memory(instance *built, const oxl_bundle *bundle, oxl_error *err) {
  onnxlab_call *call = &built->call;
  int threads = child.options->threads;
  if (child.pool)
    *call = (onnxlab_call){.parallel = in_parallel, .parallel_context = child.pool, threads};
  for (size_t i = 0; i < bundle->files.count; i++) {
    const oxl_bundle_file *file = &bundle->files.items[i];
    if (strcmp(file->path, "model.weights.bin") != 0) continue;
    void *weights = oxl_alloc_aligned(file->contents.size);
    if (weights) call->weights = memcpy(weights, file->contents.data, file->contents.size);
  }
  call->workspace =
      oxl_alloc_aligned(bundle->workspace_bytes + (size_t)(threads - 1) * bundle->scratch_bytes);
  size_t count = bundle->output_count;
  void **outputs = OXL_NEW(&built->arena, void *, count + 1);
  call->outputs = outputs;
  call->shapes = OXL_NEW(&built->arena, onnxlab_shape, count + 1);
  built->outputs = OXL_NEW(&built->arena, oxl_tensor, count + 1);
  if (!call->weights || !call->workspace || !outputs || !call->shapes || !built->outputs)
    return oxl_no_memory(err);
  for (size_t i = 0; i < count; i++) {
    oxl_shape most = shape_of(&bundle->outputs[i].shape);
    OXL_TRY(oxl_tensor_create(&built->outputs[i], (oxl_dtype)bundle->outputs[i].type, &most, err));
    outputs[built->output_count++] = built->outputs[i].data;
  }
  return OXL_OK;
}

static oxl_status pair_inputs(compiled_model *m, const oxl_bundle *bundle, oxl_error *err) {
  const oxl_load_order *order = m->source.order;
  instance *built = &m->built;
  size_t count = order->input_count;
  built->bound_inputs = OXL_NEW(&built->arena, oxl_datum, count + 1);
  built->call.inputs = OXL_NEW(&built->arena, const void *, count + 1);
  if (!built->bound_inputs || !built->call.inputs) return oxl_no_memory(err);
  if (bundle->input_count != count || bundle->output_count != order->output_count)
    return oxl_fail(err, OXL_UNSUPPORTED, "internal fault: the bundle has other inputs or outputs");
  if (count) memcpy(built->bound_inputs, m->inputs, count * sizeof *m->inputs);
  return OXL_OK;
}

static oxl_status compile(compiled_model *m, oxl_error *err) {
  const oxl_load_order *order = m->source.order;
  drop(&m->built);
  oxl_bundle_options options = {"model",
                                child.target,
                                child.options->threads,
                                .unoptimized = order->opt_level == OXL_OPT_NONE,
                                .weights_in_file = true,
                                .no_programs = true,
                                .inputs = m->source.inputs,
                                .input_count = order->input_count,
                                .bounds = &m->bound,
                                .bound_count = m->bound.most > 0};
  oxl_bundle bundle = {0};
  oxl_status status = oxl_bundle_create(m->source.model, &options, &bundle, err);
  if (status == OXL_OK) status = give_memory(&m->built, &bundle, err);
  if (status == OXL_OK) status = pair_inputs(m, &bundle, err);
  if (status == OXL_OK) status = open_library(&m->built, &bundle, err);
  oxl_bundle_free(&bundle);
  if (status != OXL_OK) drop(&m->built);
  m->is_fresh = status == OXL_OK;
  return status;
}

static oxl_status feed(void *model, const oxl_datum *inputs, oxl_error *err) {
  compiled_model *m = model;
  bool fits = m->built.run != NULL;
  for (size_t i = 0; fits && i < m->source.order->input_count; i++)
    fits = oxl_binds_alike(&m->built.bound_inputs[i], &inputs[i]);
  oxl_name_inputs(&m->source, m->inputs = inputs);
  m->is_fresh = false;
  if (fits) return OXL_OK;
  m->bound.most = 0;
  return compile(m, err);
}

static oxl_status call_bundle(compiled_model *m, oxl_error *err) {
  onnxlab_call *call = &m->built.call;
  for (size_t i = 0; i < m->source.order->input_count; i++)
    ((const void **)call->inputs)[i] = m->inputs[i].tensor.data;
  int outcome = m->built.run(call);
  call->seed++;
  if (outcome == ONNXLAB_OK) return OXL_OK;
  return oxl_fail(err, outcome == ONNXLAB_PAST_BOUND ? OXL_OVER_LIMIT : OXL_BAD_INPUT, "%s",
                  call->error);
}

static oxl_status run(void *model, oxl_error *err) {
  static const int64_t higher_bounds[] = {2048, 8192, 1 << 16, 1 << 20};
  compiled_model *m = model;
  oxl_status status = m->built.run ? call_bundle(m, err) : OXL_OVER_LIMIT;
  if (status == OXL_OVER_LIMIT && !m->is_fresh) { /* A size may come from an input's value. */
    OXL_TRY(compile(m, err));
    status = call_bundle(m, err);
  }
  for (size_t i = 0; status == OXL_OVER_LIMIT && i < OXL_COUNT(higher_bounds); i++) {
    if (higher_bounds[i] <= m->bound.most) continue;
    m->bound.most = higher_bounds[i];
    if (compile(m, &(oxl_error){0}) != OXL_OK) break; /* The last run's message stays. */
    status = call_bundle(m, err);
  }
  if (status != OXL_OK) m->bound.most = 0;
  return status;
}

static oxl_status fetch(void *model, size_t output, oxl_datum *datum, oxl_error *err) {
  (void)err;
  const instance *built = &((const compiled_model *)model)->built;
  const oxl_tensor *room = &built->outputs[output];
  *datum =
      oxl_datum_of((oxl_tensor){room->dtype, shape_of(&built->call.shapes[output]), room->data});
  return OXL_OK;
}

static const oxl_runtime runtime = {
    open_runtime, load, unload, feed, run, fetch, .model_size = sizeof(compiled_model)};

/* ---- In the parent ---- */

static oxl_status open_compiled(oxl_backend *backend, oxl_error *err) {
  oxl_backend_options *options = &backend->options;
  const oxl_bundle_target *target;
  OXL_TRY(oxl_find_bundle_target(options->provider, &target, err));
  if (!oxl_isa_is_available(target->plan.isa) || !strcmp(target->name, "wasm"))
    return oxl_fail(err, OXL_UNSUPPORTED, "this machine cannot run a bundle for %s", target->name);
  if (target->plan.least_memory) options->threads = 1;
  if (!options->threads) options->threads = oxl_default_threads();
  oxl_c_compiler compiler = {0};
  oxl_status status = oxl_find_c_compiler(options->compiler, &compiler, err);
  const char *path = status == OXL_OK ? compiler.words.items[0] : NULL;
  if (path) backend->path = oxl_arena_text(&backend->arena, path);
  oxl_c_compiler_free(&compiler);
  OXL_TRY(status);
  OXL_TRY(oxl_remote_open(backend, "the compiled model", err));
  backend->version = target->name;
  snprintf(backend->title.text, sizeof backend->title.text, "a bundle for %s", target->name);
  return OXL_OK;
}

const oxl_adapter oxl_compiled_adapter = {.name = "compiled",
                                          .summary = "The model as C, built on the spot",
                                          .options = "threads|opt-level|target|compiler|timeout",
                                          .open = open_compiled,
                                          .close = oxl_remote_close,
                                          .prepare = oxl_remote_prepare_in_place,
                                          .release = oxl_remote_release,
                                          .run = oxl_remote_run,
                                          .runtime = &runtime};
