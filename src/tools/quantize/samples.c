#include "tools/quantize/samples.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "formats/tensor_file.h"
#include "tools/statistics.h"

enum { DEEPEST_FOLDER = 8, RUN_ELEMENTS = 16384, MOST_ROWS = 32 };

void oxl_sample_run_free(oxl_sample_run *run) {
  oxl_data_set_free(&run->inputs);
  oxl_tensor_release(&run->labels);
}

static void file_free(oxl_sample_file *file) {
  oxl_sample_run_free(&file->all);
  oxl_file_unmap(&file->mapped);
  *file = (oxl_sample_file){0};
}

/* ---- Finding the files ---- */

static bool is_text(const char *name) { return oxl_path_ends_in(name, "txt|json|csv|tsv"); }
static bool is_numpy(const char *name) { return oxl_path_ends_in(name, "npy|npz"); }

/* Whether the folder holds the inputs of one run, each in a file. */
static bool is_one_sample(const oxl_samples *s, const oxl_folder *folder) {
  const char *first = s->inputs.items[0]->name;
  size_t size = strlen(first);
  bool has_next = false, has_first = false;
  for (size_t i = 0; i < folder->count; i++) {
    const char *name = folder->items[i].name;
    has_first |= !strcmp(name, "input_0.pb");
    has_next |= !strcmp(name, "input_1.pb");
    if (s->inputs.count > 1 && !strncmp(name, first, size) && !strcasecmp(name + size, ".npy"))
      return true;
  }
  return has_first && (s->inputs.count > 1 || !has_next);
}

static bool add_path(oxl_samples *s, const char *path) {
  const char *kept = oxl_arena_text(&s->arena, path);
  return kept && OXL_PUSH(&s->paths, kept);
}

static oxl_status list_folder(oxl_samples *s, const char *path, const char *labels, int depth,
                              oxl_error *err) {
  if (depth > DEEPEST_FOLDER)
    return oxl_fail(err, OXL_OVER_LIMIT, "'%s' is more than %d folders deep", path, DEEPEST_FOLDER);
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, err);
  struct stat link;
  for (size_t i = 0; status == OXL_OK && s->confined && i < folder.count; i++)
    if (!lstat(folder.items[i].path, &link) && S_ISLNK(link.st_mode))
      status = oxl_fail(err, OXL_BAD_INPUT, "'%s' is a link, which only the command line follows",
                        folder.items[i].path);
  bool whole = status == OXL_OK && is_one_sample(s, &folder);
  if (whole && !add_path(s, path)) status = oxl_no_memory(err);
  for (size_t i = 0; status == OXL_OK && !whole && i < folder.count; i++) {
    const oxl_folder_entry *entry = &folder.items[i];
    if (*entry->name == '.' || oxl_is_same_file(entry->path, labels)) continue;
    if (oxl_is_folder(entry->path))
      status = list_folder(s, entry->path, labels, depth + 1, err);
    else if (!oxl_is_tensor_file_name(entry->name) || !strcmp(entry->name, "labels.npy"))
      s->ignored++;
    else if (!add_path(s, entry->path))
      status = oxl_no_memory(err);
  }
  oxl_folder_free(&folder);
  return status;
}

/* Beside other samples, text files are notes, labels or profiles. */
static void drop_notes(oxl_samples *s) {
  size_t kept = 0;
  for (size_t i = 0; i < s->paths.count; i++)
    if (!is_text(s->paths.items[i])) s->paths.items[kept++] = s->paths.items[i];
  if (!kept) return;
  s->ignored += s->paths.count - kept;
  s->paths.count = kept;
}

/* ---- Reading one ---- */

static bool is_label_name(const char *name) {
  return oxl_choice_index("label|labels|y|target|targets", name) >= 0;
}

static oxl_status take_labels(oxl_sample_run *run, const oxl_tensor *given, oxl_error *err) {
  if (run->labels.dtype || !oxl_dtype_is_integer(given->dtype)) return OXL_OK;
  return oxl_tensor_convert(&run->labels, given, OXL_I64, err);
}

/* Unlike a run's inputs, these may come with labels and other arrays, and be many samples. */
static oxl_status match_arrays(const oxl_samples *s, oxl_data_set *arrays, oxl_sample_run *run,
                               oxl_error *err) {
  oxl_named_datum *other = NULL;
  size_t others = 0;
  for (oxl_named_datum *a = arrays->items; a < arrays->items + arrays->count; a++) {
    const oxl_value *input = oxl_input_named(s->reader.model, a->name);
    int64_t position = oxl_name_number(a->name, "arr_", "");
    if (!input && position >= 0 && (size_t)position < s->inputs.count)
      input = s->inputs.items[position];
    if (input && !input->initializer && !oxl_data_set_find(&run->inputs, input->name)) {
      OXL_TRY(oxl_data_set_add(&run->inputs, input->name, &a->datum, err));
    } else if (is_label_name(a->name) && arrays->count > 1) {
      OXL_TRY(take_labels(run, &a->datum.tensor, err));
    } else {
      other = a;
      others++;
    }
  }
  if (others == 1 && s->inputs.count == 1 && !run->inputs.count)
    return oxl_data_set_add(&run->inputs, s->inputs.items[0]->name, &other->datum, err);
  return OXL_OK;
}

static bool may_be_batch(const oxl_declared_dim *dim) {
  static const char *const others[] = {"seq", "time", "token", "frame", "len", "node", "edge"};
  for (size_t i = 0; dim->name && i < OXL_COUNT(others); i++)
    if (strstr(dim->name, others[i])) return false;
  return true;
}

/* An open axis of another name may be nodes of a graph, say, whose rows belong together. */
static bool is_surely_batch(const oxl_type *type) {
  const char *name = type->dims[0].name;
  return type->rank >= 4 || !name || strlen(name) == 1 || strcasestr(name, "batch") ||
         !strncmp(name, "unk", 3);
}

/* Rows are cut only where every input agrees on them. */
static void plan_runs(const oxl_samples *s, oxl_sample_file *file) {
  int64_t rows = 0, step = 0, elements = 0;
  file->all.rows = 1;
  for (size_t i = 0; i < file->all.inputs.count; i++) {
    const oxl_named_datum *given = &file->all.inputs.items[i];
    const oxl_type *type = oxl_input_named(s->reader.model, given->name)->declared;
    const oxl_shape *shape = &given->datum.tensor.shape;
    if (!type || type->kind != OXL_TENSOR || type->rank < 0 || given->datum.kind != OXL_TENSOR ||
        !shape->rank || !shape->dims[0] || (i && shape->dims[0] != rows))
      return;
    bool stacked = shape->rank == type->rank + 1;
    if ((!stacked && shape->rank != type->rank) || (i && stacked != file->stacked)) return;
    if (!stacked && !may_be_batch(type->dims)) return;
    rows = shape->dims[0];
    file->stacked = stacked;
    if (stacked || type->dims[0].size > 0)
      step = stacked ? 1 : type->dims[0].size;
    else if (!is_surely_batch(type))
      step = rows;
    elements += oxl_shape_span(shape, 1, shape->rank);
  }
  if (step && rows % step) return;
  file->all.rows = rows;
  file->step = step ? step : oxl_max(1, oxl_min(MOST_ROWS, RUN_ELEMENTS / oxl_max(1, elements)));
}

static oxl_status read_file(const oxl_samples *s, const oxl_input_reader *reader, const char *path,
                            oxl_bytes contents, oxl_sample_file *file, oxl_error *err) {
  oxl_data_set arrays = {0}, *inputs = &file->all.inputs;
  oxl_status status;
  if (is_numpy(path) && (contents.size || !oxl_is_folder(path))) {
    if (!contents.size) OXL_TRY(oxl_file_map(path, &file->mapped, err));
    status = oxl_tensor_file_parse(contents.size ? contents : file->mapped, path,
                                   &(oxl_reading){.borrows = true}, &arrays, err);
    if (status == OXL_OK) status = match_arrays(s, &arrays, &file->all, err);
    oxl_data_set_free(&arrays);
  } else {
    status = contents.size
                 ? oxl_parse_input(reader, s->inputs.items[0], path, contents, inputs, err)
                 : oxl_load_inputs(reader, path, inputs, err);
  }
  OXL_TRY(status);
  for (size_t i = 0; i < s->inputs.count; i++)
    if (!oxl_data_set_find(inputs, s->inputs.items[i]->name))
      return oxl_fail(err, OXL_BAD_INPUT, "'%s' has no array for the input '%s'", path,
                      s->inputs.items[i]->name);
  plan_runs(s, file);
  return OXL_OK;
}

static int64_t runs_in(const oxl_sample_file *file) {
  return file->step ? oxl_ceil_div(file->all.rows, file->step) : 1;
}

/* Borrows rows [first, first + rows) of `all`. */
static oxl_tensor rows_of(const oxl_tensor *whole, int64_t all, int64_t first, int64_t rows) {
  oxl_tensor part = {whole->dtype, whole->shape,
                     (char *)whole->data + oxl_tensor_bytes(whole) / (size_t)all * (size_t)first};
  part.shape.dims[0] = rows;
  return part;
}

static oxl_status add_input(const oxl_samples *s, oxl_sample_run *run, const char *name,
                            const oxl_datum *given, oxl_error *err) {
  oxl_datum datum = {0};
  OXL_TRY(oxl_datum_keep(&datum, given, err));
  OXL_TRY(oxl_data_set_add(&run->inputs, name, &datum, err));
  oxl_datum *added = &run->inputs.items[run->inputs.count - 1].datum;
  OXL_TRY(oxl_fit_input(oxl_input_named(s->reader.model, name), added, err));
  const float *x = added->tensor.dtype == OXL_F32 ? added->tensor.data : NULL;
  for (int64_t i = 0, count = x ? oxl_tensor_count(&added->tensor) : 0; i < count; i++)
    if (isnan(x[i]))
      return oxl_fail(err, OXL_BAD_INPUT, "input '%s' has a NaN at %s", name,
                      oxl_index_label(&added->tensor.shape, i).text);
  return OXL_OK;
}

static oxl_status cut_run(const oxl_samples *s, const oxl_sample_file *file, int64_t index,
                          oxl_sample_run *run, oxl_error *err) {
  const oxl_sample_run *all = &file->all;
  int64_t first = index * file->step;
  run->rows = file->step ? oxl_min(file->step, all->rows - first) : all->rows;
  for (size_t i = 0; i < all->inputs.count; i++) {
    oxl_datum part = all->inputs.items[i].datum;
    if (run->rows < all->rows) part.tensor = rows_of(&part.tensor, all->rows, first, run->rows);
    oxl_shape *shape = &part.tensor.shape;
    if (file->step && file->stacked)
      memmove(shape->dims, shape->dims + 1, (size_t)--shape->rank * sizeof *shape->dims);
    OXL_TRY(add_input(s, run, all->inputs.items[i].name, &part, err));
  }
  if (run->rows < all->rows) oxl_file_let_go(file->mapped);
  if (!all->labels.dtype) return OXL_OK;
  if (run->rows == all->rows) return oxl_tensor_keep(&run->labels, &all->labels, err);
  if (!all->labels.shape.rank || all->labels.shape.dims[0] != all->rows)
    return oxl_fail(err, OXL_BAD_INPUT, "it has %" PRId64 " samples, but %" PRId64 " labels",
                    all->rows, oxl_tensor_count(&all->labels));
  oxl_tensor labels = rows_of(&all->labels, all->rows, first, run->rows);
  return oxl_tensor_keep(&run->labels, &labels, err);
}

static oxl_status visit_run(const oxl_samples *s, const oxl_sample_file *file, const char *path,
                            int64_t index, oxl_sample_visitor *visit, void *context,
                            oxl_error *err) {
  oxl_sample_run run = {0};
  oxl_status status = cut_run(s, file, index, &run, err);
  if (status == OXL_OK) status = visit(context, &run, err);
  oxl_sample_run_free(&run);
  return status == OXL_OK || status == OXL_STOPPED ? status
                                                   : oxl_context(err, status, "'%s'", path);
}

/* Steps of the golden ratio leave no long gap, however early they stop. */
static int64_t spread(int64_t turn, int64_t count) {
  if (count < 2) return 0;
  for (int64_t stride = (int64_t)((double)count * 0.618) + 1;; stride++) {
    int64_t a = stride, b = count;
    for (int64_t rest; b; a = b, b = rest) rest = a % b;
    if (a == 1) return turn * stride % count;
  }
}

static oxl_status set_labels(oxl_sample_run *run, int64_t *labels, int64_t count, oxl_error *err) {
  oxl_tensor_release(&run->labels);
  return oxl_tensor_keep(&run->labels, &(oxl_tensor){OXL_I64, OXL_SHAPE(count), labels}, err);
}

oxl_status oxl_samples_visit(const oxl_samples *s, int64_t turn, oxl_sample_visitor *visit,
                             void *context, oxl_error *err) {
  int64_t item = spread(turn, s->count);
  if (s->single.all.rows)
    return visit_run(s, &s->single, s->paths.items[0], item, visit, context, err);
  oxl_read_options options = s->reader.options ? *s->reader.options : (oxl_read_options){0};
  oxl_input_reader reader = {s->reader.model, &options, s->reader.shapes, s->reader.shape_count};
  const char *path = s->paths.items[item];
  oxl_sample_file file = {0};
  oxl_status status = read_file(s, &reader, path, (oxl_bytes){0}, &file, err);
  if (status == OXL_OK && s->labels.count)
    status = set_labels(&file.all, &s->labels.items[item], 1, err);
  for (int64_t i = 0; status == OXL_OK && i < runs_in(&file); i++)
    status = visit_run(s, &file, path, i, visit, context, err);
  file_free(&file);
  return status;
}

/* ---- Opening ---- */

static oxl_status find_paths(oxl_samples *s, const char *path, oxl_bytes contents,
                             const char *labels, oxl_error *err) {
  if (contents.size || !oxl_is_folder(path)) return add_path(s, path) ? OXL_OK : oxl_no_memory(err);
  OXL_TRY(list_folder(s, path, labels, 0, err));
  drop_notes(s);
  if (s->paths.count) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "the folder '%s' has no samples, such as .npz, .npy, .png or .jpg files", path);
}

oxl_status oxl_samples_open(oxl_samples *s, const oxl_input_reader *reader, const char *path,
                            oxl_bytes contents, const char *labels, oxl_error *err) {
  s->reader = *reader;
  OXL_TRY(oxl_required_inputs(reader->model, &s->inputs, err));
  if (!s->inputs.count) return oxl_fail(err, OXL_BAD_USAGE, "the model takes no inputs");
  OXL_TRY(find_paths(s, path, contents, labels, err));
  /* One file is read now, so that the reader can say what it works out, and which options count. */
  size_t example = 0;
  while (example + 1 < s->paths.count && is_numpy(s->paths.items[example])) example++;
  OXL_TRY(read_file(s, reader, s->paths.items[example], contents, &s->single, err));
  s->labelled = labels || s->single.all.labels.dtype;
  s->count = s->paths.count > 1 ? (int64_t)s->paths.count : runs_in(&s->single);
  if (s->paths.count > 1) file_free(&s->single);
  if (!labels) return OXL_OK;
  OXL_TRY(oxl_read_sample_labels(s, labels, err));
  if (s->paths.count > 1) return OXL_OK;
  return set_labels(&s->single.all, s->labels.items, (int64_t)s->labels.count, err);
}

void oxl_samples_free(oxl_samples *s) {
  file_free(&s->single);
  oxl_free((void *)s->inputs.items);
  oxl_free((void *)s->paths.items);
  oxl_free(s->labels.items);
  oxl_arena_free(&s->arena);
  *s = (oxl_samples){0};
}
