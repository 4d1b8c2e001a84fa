/* The commands on weights. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "formats/tensor_file.h"
#include "graph/fit.h"
#include "tools/check.h"
#include "workspace/editing.h"

oxl_status oxl_store(oxl_request *call, const oxl_value *value, const oxl_tensor *tensor) {
  oxl_patch *patch = &call->patch;
  const oxl_graph *graph = value->graph;
  const oxl_weight *weight = oxl_patch_weight(patch, tensor);
  oxl_patch_need_ir_version(patch, oxl_first_ir_with(tensor->dtype));
  if (value->is_input && !value->initializer) {
    oxl_patch_remove_graph_input(patch, value);
    oxl_say(call, "'%s' is no longer an input", value->name);
  }
  if (graph->input_sources) {
    oxl_patch_set_initializer(patch, value, weight);
    return oxl_apply(call);
  }
  oxl_attr attr = {
      "value", OXL_ATTR_TENSOR, 1,
      .weights = oxl_patch_list(patch, (const void *)&weight, 1, 1, sizeof(const oxl_weight *))};
  oxl_patch_add_node(
      patch, &(oxl_node_spec){"Constant", .graph = graph, .before = graph->first, .outputs = &value,
                              .attrs = &attr, .output_count = 1, .attr_count = 1});
  return oxl_apply(call);
}

/* A weight, an input or gap that is to become one, or a new name. */
static oxl_status lookup_target(oxl_request *call, const oxl_word *word, const oxl_value **value) {
  if (oxl_names_no_value(call, word)) {
    *value = oxl_patch_named_value(&call->patch, oxl_scope(call->workspace), word->text);
    return *value ? OXL_OK : call->patch.status;
  }
  OXL_TRY(oxl_lookup_value(call, word, value, NULL));
  if (!(*value)->producer || oxl_is_stored(*value)) return OXL_OK;
  return oxl_refuse(call, "'%.200s' is no weight: %s makes it", (*value)->name,
                    oxl_node_label((*value)->producer).text);
}

static oxl_status store_and_tell(oxl_request *call, const oxl_value *value,
                                 const oxl_tensor *tensor) {
  OXL_TRY(oxl_store(call, value, tensor));
  oxl_say(call, "Set weight '%s': %s%s", value->name, oxl_dtype_name(tensor->dtype),
          oxl_shape_label(&tensor->shape).text);
  return OXL_OK;
}

/* ---- Filling ---- */

typedef struct {
  enum { FLAT, NORMAL, UNIFORM } kind;
  double scale;
} filler;

/* A MatMul, and a Gemm unless told otherwise, have the inputs along the first axis of the weight.
 */
static bool has_inputs_first(const oxl_value *value) {
  const oxl_node *reader = value->uses ? value->uses->node : NULL;
  if (!reader) return true;
  return !strcmp(reader->op_type, "MatMul") ||
         (!strcmp(reader->op_type, "Gemm") && !oxl_attr_int(reader, "transB", 0));
}

static bool read_filler(const oxl_value *value, const oxl_shape *shape, const char *name,
                        filler *fill) {
  double count = fmax((double)oxl_shape_count(shape), 1), in = count, out = count;
  if (shape->rank > 1) {
    bool flipped = shape->rank == 2 && has_inputs_first(value);
    in = count / fmax((double)shape->dims[flipped], 1);
    out = count / fmax((double)shape->dims[!flipped], 1);
  }
  const struct {
    const char *name;
    filler fill;
  } known[] = {{"zeros", {FLAT, 0}},           {"ones", {FLAT, 1}},
               {"normal", {NORMAL, 1}},        {"uniform", {UNIFORM, 1}},
               {"he", {NORMAL, sqrt(2 / in)}}, {"xavier", {UNIFORM, sqrt(6 / (in + out))}}};
  for (size_t i = 0; i < OXL_COUNT(known); i++) {
    *fill = known[i].fill;
    if (!strcmp(name, known[i].name)) return true;
  }
  return false;
}

static double draw(oxl_random *random, filler fill) {
  if (fill.kind == FLAT) return fill.scale;
  double unit = oxl_random_unit(random);
  if (fill.kind == UNIFORM) return fill.scale * (2 * unit - 1);
  return fill.scale * sqrt(-2 * log(1 - unit)) * cos(2 * M_PI * oxl_random_unit(random));
}

static oxl_status make_filled(const oxl_request *call, const oxl_value *value,
                              const oxl_shape *shape, oxl_dtype dtype, filler fill,
                              oxl_tensor *tensor) {
  if (fill.kind != FLAT && !oxl_dtype_is_float(dtype))
    return oxl_refuse(call, "only floats can be filled at random");
  oxl_random random = {call->workspace->seed << 32 ^
                       oxl_hash_bytes((const uint8_t *)value->name, strlen(value->name))};
  OXL_TRY(oxl_tensor_create(tensor, OXL_F32, shape, call->err));
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++)
    ((float *)tensor->data)[i] = (float)draw(&random, fill);
  return oxl_change_dtype(call, tensor, dtype);
}

/* One number fills the shape; a flat list of the right length is folded into it. */
static oxl_status fit_to_shape(const oxl_request *call, const oxl_shape *shape, bool insists,
                               oxl_tensor *tensor) {
  int64_t count = oxl_shape_count(shape);
  if (tensor->shape.rank <= 1 && oxl_tensor_count(tensor) == count) tensor->shape = *shape;
  if (oxl_shape_equal(&tensor->shape, shape)) return OXL_OK;
  if (tensor->shape.rank || tensor->dtype == OXL_STRING)
    return insists ? oxl_refuse(call, "the values have shape %s, not %s",
                                oxl_shape_label(&tensor->shape).text, oxl_shape_label(shape).text)
                   : OXL_OK;
  oxl_tensor full;
  OXL_TRY(oxl_tensor_create(&full, tensor->dtype, shape, call->err));
  size_t size = oxl_dtype_size(tensor->dtype);
  for (size_t i = 0; i < (size_t)count; i++)
    memcpy((uint8_t *)full.data + i * size, tensor->data, size);
  oxl_tensor_release(tensor);
  *tensor = full;
  return OXL_OK;
}

static oxl_status read_shape(const oxl_request *call, const oxl_type *type, oxl_shape *shape) {
  shape->rank = type && type->kind == OXL_TENSOR ? type->rank : OXL_UNKNOWN_RANK;
  for (int i = 0; i < shape->rank; i++) {
    shape->dims[i] = type->dims[i].size;
    if (shape->dims[i] < 0) shape->rank = OXL_UNKNOWN_RANK;
  }
  return shape->rank < 0 ? OXL_OK : oxl_shape_check(shape, call->err);
}

static oxl_status make_weight(const oxl_request *call, const oxl_value *value, oxl_tensor *tensor) {
  const oxl_word *word = call->arguments + 1, *end = call->arguments + call->argument_count;
  const oxl_facts *facts = call->workspace->facts;
  oxl_type_draft draft;
  const oxl_type *type =
      oxl_draft_type(&draft, oxl_facts_symbols(facts), oxl_facts_of(facts, value));
  bool has_type = word + 1 < end && (oxl_looks_like_type(word->text) || *word->text == '[');
  bool has_shape = has_type && strchr(word->text, '[');
  if (has_type)
    OXL_TRY(oxl_parse_type(call, word++->text,
                           type ? type : &(oxl_type){OXL_TENSOR, OXL_F32, OXL_UNKNOWN_RANK},
                           &type));
  oxl_shape shape;
  filler fill;
  OXL_TRY(read_shape(call, type, &shape));
  if (has_shape && shape.rank < 0) return oxl_refuse(call, "the sizes of a weight must be numbers");
  if (read_filler(value, &shape, word->text, &fill)) {
    if (shape.rank < 0)
      return oxl_refuse(call, "give the weight a type and shape first, such as float32[64,3]");
    char *rest = "";
    bool scaled = word + 1 < end && (oxl_word_is(word, "normal") || oxl_word_is(word, "uniform"));
    if (scaled) fill.scale = strtod((++word)->text, &rest);
    if (*rest || word + 1 < end) return oxl_refuse(call, "'%.80s' is out of place", end[-1].text);
    return make_filled(call, value, &shape, type->dtype, fill, tensor);
  }
  if (word + 1 < end) return oxl_refuse(call, "several values go in brackets, as in [1, 2, 3]");
  OXL_TRY(oxl_parse_literal(call, word->text, type ? type->dtype : OXL_NO_DTYPE, tensor));
  return shape.rank < 0 ? OXL_OK : fit_to_shape(call, &shape, has_shape, tensor);
}

oxl_status oxl_command_weight(oxl_request *call) {
  const oxl_value *value;
  oxl_tensor tensor = {0};
  OXL_TRY(lookup_target(call, call->arguments, &value));
  oxl_status status = make_weight(call, value, &tensor);
  if (status == OXL_OK) status = store_and_tell(call, value, &tensor);
  oxl_tensor_release(&tensor);
  return status;
}

static oxl_status store_shown(oxl_request *call) {
  const oxl_value *value;
  OXL_TRY(lookup_target(call, call->arguments, &value));
  return store_and_tell(call, value, &call->shown.tensor);
}

oxl_status oxl_workspace_set_weight(oxl_workspace *workspace, const char *name,
                                    const oxl_tensor *values, oxl_error *err) {
  static const oxl_workspace_command command = {"weight", .run = store_shown, .edits = true};
  oxl_arena scratch = {0};
  oxl_reply reply = {0};
  oxl_request call = {workspace, &(oxl_word){name, true}, 1, .scratch = &scratch, &reply, err};
  /* Without its storage the tensor is copied, so that the caller may go on writing to it. */
  call.shown = oxl_borrow(values->dtype, values->shape.rank, values->shape.dims, values->data);
  oxl_status status = oxl_check_datum(NULL, &call.shown, false, err);
  if (status != OXL_OK) return oxl_context(err, status, "weight '%.200s'", name);
  pthread_mutex_lock(&workspace->turn);
  status = oxl_run_command(&call, &command, oxl_bytes_of(command.name));
  pthread_mutex_unlock(&workspace->turn);
  oxl_reply_free(&reply);
  oxl_arena_free(&scratch);
  return status;
}

/* ---- Files ---- */

/* A weight keeps its element type, since NumPy's default is seldom the one that is meant. */
static oxl_status import_one(oxl_request *call, const oxl_word *name, oxl_datum *datum) {
  const oxl_value *value;
  OXL_TRY(lookup_target(call, name, &value));
  if (datum->kind != OXL_TENSOR) return oxl_refuse(call, "only a tensor can be a weight");
  oxl_dtype dtype = oxl_facts_of(call->workspace->facts, value)->dtype;
  oxl_status status = dtype ? oxl_change_dtype(call, &datum->tensor, dtype) : OXL_OK;
  if (status != OXL_OK) return oxl_context(call->err, status, "weight '%.200s'", value->name);
  return store_and_tell(call, value, &datum->tensor);
}

static oxl_status import_set(oxl_request *call, const char *path, oxl_data_set *set) {
  if (call->argument_count > 1) {
    const oxl_word *name = &call->arguments[1];
    oxl_named_datum *found = set->count == 1 ? set->items : oxl_data_set_find(set, name->text);
    if (!found) return oxl_refuse(call, "'%.200s' has no array called '%.200s'", path, name->text);
    return import_one(call, name, &found->datum);
  }
  for (size_t i = 0; i < set->count; i++) {
    oxl_word name = {set->items[i].name, true};
    if (!*name.text)
      return oxl_refuse(call, "'%.200s' does not name its array, so name the weight after it",
                        path);
    if (oxl_names_no_value(call, &name))
      return oxl_refuse(call,
                        "'%.200s' has an array '%.200s', but the model has no such weight; to add "
                        "it, name it after the file",
                        path, name.text);
    OXL_TRY(import_one(call, &name, &set->items[i].datum));
  }
  return OXL_OK;
}

oxl_status oxl_command_import(oxl_request *call) {
  OXL_TRY(oxl_check_path(call, call->arguments->text, OXL_TO_READ));
  oxl_data_set set = {0};
  oxl_status status =
      oxl_tensor_file_load(call->arguments->text, &(oxl_reading){0}, &set, call->err);
  if (status == OXL_OK) status = import_set(call, call->arguments->text, &set);
  oxl_data_set_free(&set);
  return status;
}

oxl_status oxl_command_export(oxl_request *call) {
  OXL_TRY(oxl_check_path(call, call->arguments->text, OXL_TO_WRITE));
  const oxl_graph *graph = oxl_scope(call->workspace);
  size_t named = call->argument_count - 1, count = named ? named : graph->initializer_count;
  oxl_named_datum *items = OXL_NEW(call->scratch, oxl_named_datum, count);
  if (!items) return oxl_no_memory(call->err);
  if (!count) return oxl_refuse(call, "the graph has no weights");
  for (size_t i = 0; i < count; i++) {
    const oxl_value *value = named ? NULL : graph->initializers[i];
    const oxl_tensor *tensor;
    if (named) OXL_TRY(oxl_lookup_value(call, &call->arguments[i + 1], &value, NULL));
    OXL_TRY(oxl_stored_tensor(call->workspace, value, &tensor, call->err));
    if (!tensor) return oxl_refuse(call, "'%.200s' is no weight", value->name);
    items[i] = (oxl_named_datum){value->name, {OXL_TENSOR, .tensor = *tensor}};
  }
  OXL_TRY(oxl_tensor_file_save(call->arguments->text, OXL_NESTED_LISTS, items, count, call->err));
  oxl_say(call, "Wrote %zu weight%s to %s", count, oxl_plural(count), call->arguments->text);
  return OXL_OK;
}
