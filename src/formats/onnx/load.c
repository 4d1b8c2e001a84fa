/* ModelProto, and what to say of a file that is not one. */
#include <errno.h>
#include <inttypes.h>

#include "base/path.h"
#include "formats/onnx.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/supplied.h"
#include "formats/sniff.h"

enum { MAX_OPSETS = 4096 };

/* Zeroed room for one item per field with this tag. */
static void *room_for(oxl_reader *r, oxl_bytes message, uint32_t tag, size_t size, size_t *count) {
  *count = oxl_wire_count(message, tag, &r->damage);
  return oxl_arena_alloc(&r->model->arena, *count, size);
}

static oxl_status read_opsets(oxl_reader *r, oxl_bytes message, uint32_t tag,
                              const oxl_opset **opsets, size_t *count) {
  oxl_opset *opset = room_for(r, message, tag, sizeof *opset, count);
  if (!opset) return oxl_no_memory(r->err);
  if (*count > MAX_OPSETS)
    return oxl_fail(r->err, OXL_OVER_LIMIT, "it imports %zu operator sets; the limit is %d", *count,
                    MAX_OPSETS);
  *opsets = opset;
  for (oxl_wire wire = oxl_wire_open(message, &r->damage); oxl_wire_find(&wire, tag); opset++) {
    uint64_t version = oxl_wire_number(wire.bytes, OPSET_VERSION, 0, &r->damage);
    opset->version = version <= INT32_MAX ? (int)version : 0;
    OXL_TRY(oxl_read_domain(r, oxl_wire_bytes(wire.bytes, OPSET_DOMAIN, NULL), &opset->domain));
  }
  return OXL_OK;
}

static oxl_status read_function(oxl_reader *r, oxl_bytes message, oxl_function *function) {
  oxl_graph *body = oxl_graph_create(r->model, NULL);
  *function = (oxl_function){"", .body = body, .source = message};
  if (!body) return oxl_no_memory(r->err);
  OXL_TRY(oxl_read_name(r, oxl_wire_bytes(message, FUNCTION_NAME, &r->damage), &function->name));
  OXL_TRY(oxl_read_domain(r, oxl_wire_bytes(message, FUNCTION_DOMAIN, NULL), &function->domain));
  OXL_TRY(oxl_read_name(r, oxl_wire_bytes(message, FUNCTION_OVERLOAD, NULL), &function->overload));
  OXL_TRY(read_opsets(r, message, FUNCTION_OPSET, &body->opsets, &body->opset_count));
  function->default_count = oxl_wire_count(message, FUNCTION_DEFAULT, NULL);
  OXL_TRY(oxl_read_attrs(r, message, FUNCTION_DEFAULT, function->default_count, NULL,
                         &function->defaults));
  OXL_TRY(oxl_audit_function(r, function));
  OXL_TRY(oxl_read_function_body(r, message, body));
  return oxl_audit_function(r, NULL);
}

static oxl_status read_functions(oxl_reader *r, oxl_model *model) {
  oxl_function *function =
      room_for(r, model->source, MODEL_FUNCTION, sizeof *function, &model->function_count);
  if (!function) return oxl_no_memory(r->err);
  model->functions = function;
  oxl_wire wire = oxl_wire_open(model->source, &r->damage);
  for (; oxl_wire_find(&wire, MODEL_FUNCTION); function++) {
    oxl_status status = read_function(r, wire.bytes, function);
    if (status != OXL_OK) return oxl_context(r->err, status, "function '%s'", function->name);
  }
  return oxl_index_functions(model) ? OXL_OK : oxl_no_memory(r->err);
}

static oxl_status read_training_graph(oxl_reader *r, oxl_bytes training, uint32_t tag,
                                      const oxl_graph **graph) {
  oxl_bytes message = oxl_wire_bytes(training, tag, &r->damage);
  oxl_graph *made = NULL;
  oxl_status status = message.data ? oxl_read_graph(r, message, NULL, &made) : OXL_OK;
  *graph = made;
  return status == OXL_OK ? OXL_OK : oxl_context(r->err, status, "training information");
}

static oxl_status read_training(oxl_reader *r, oxl_model *model) {
  oxl_training *training =
      room_for(r, model->source, MODEL_TRAINING, sizeof *training, &model->training_count);
  if (!training) return oxl_no_memory(r->err);
  model->training = training;
  oxl_wire wire = oxl_wire_open(model->source, &r->damage);
  for (; oxl_wire_find(&wire, MODEL_TRAINING); training++) {
    training->source = wire.bytes;
    OXL_TRY(read_training_graph(r, wire.bytes, TRAINING_INITIALIZATION, &training->initialization));
    OXL_TRY(read_training_graph(r, wire.bytes, TRAINING_ALGORITHM, &training->algorithm));
  }
  return OXL_OK;
}

static oxl_status read_description(oxl_reader *r, oxl_model *model) {
  oxl_property *property =
      room_for(r, model->source, MODEL_METADATA, sizeof *property, &model->metadata_count);
  if (!property) return oxl_no_memory(r->err);
  model->metadata = property;
  for (oxl_wire wire = oxl_wire_open(model->source, &r->damage); oxl_wire_next(&wire);) {
    const char **text = wire.tag == MODEL_PRODUCER_NAME      ? &model->producer_name
                        : wire.tag == MODEL_PRODUCER_VERSION ? &model->producer_version
                        : wire.tag == MODEL_DOMAIN           ? &model->domain
                        : wire.tag == MODEL_DOC              ? &model->doc
                                                             : NULL;
    if (text) OXL_TRY(oxl_read_text(r, wire.bytes, text));
    if (wire.tag == MODEL_VERSION) model->version = (int64_t)wire.number;
    if (wire.tag != MODEL_METADATA) continue;
    *property = (oxl_property){"", "", wire.bytes};
    OXL_TRY(oxl_read_text(r, oxl_wire_bytes(wire.bytes, ENTRY_KEY, &r->damage), &property->key));
    OXL_TRY(oxl_read_text(r, oxl_wire_bytes(wire.bytes, ENTRY_VALUE, NULL), &property->value));
    property++;
  }
  return OXL_OK;
}

static oxl_status read_versions(oxl_reader *r, oxl_model *model) {
  static const oxl_opset implied = {"", 1};
  model->ir_version = (int64_t)oxl_wire_number(model->source, MODEL_IR_VERSION, 0, NULL);
  OXL_TRY(read_opsets(r, model->source, MODEL_OPSET, &model->opsets, &model->opset_count));
  if (!model->opset_count && model->ir_version >= OXL_FIRST_IR_WITH_OPSETS)
    return oxl_reader_recover(
        r, oxl_fail(r->err, OXL_BAD_FILE,
                    "it imports no operator set (opset_import), so it may be truncated"));
  if (r->audit && model->opset_count && model->ir_version > 0 &&
      model->ir_version < OXL_FIRST_IR_WITH_OPSETS)
    OXL_TRY(oxl_reader_fault(
        r, "the model imports operator sets, but has IR version %" PRId64 "; they came with 3",
        model->ir_version));
  if (!model->opset_count) {
    model->opsets = &implied;
    model->opset_count = 1;
  }
  if (model->ir_version <= 0)
    return oxl_reader_warn(r, OXL_ODD_IR_VERSION, "the model gives no IR version");
  if (model->ir_version <= OXL_NEWEST_IR_VERSION) return OXL_OK;
  return oxl_reader_warn(r, OXL_ODD_IR_VERSION,
                         "the model has IR version %" PRId64
                         "; what is new since version %d is kept but not understood",
                         model->ir_version, OXL_NEWEST_IR_VERSION);
}

/* Writers put the IR version first, and it is small. */
static bool starts_like_a_model(oxl_bytes bytes) {
  return bytes.data[0] == MODEL_IR_VERSION && (bytes.size == 1 || bytes.data[1] < 32);
}

/* Looks at the outermost fields only. Its messages follow the name of the file. */
static oxl_status check_is_model(oxl_bytes bytes, oxl_error *err) {
  if (!bytes.size) return oxl_fail(err, OXL_BAD_FILE, "the file is empty");
  if (oxl_is_lfs_pointer(bytes)) return oxl_fail(err, OXL_BAD_FILE, "this is " OXL_LFS_POINTER);
  oxl_damage damage = {0};
  size_t graphs = oxl_wire_count(bytes, MODEL_GRAPH, &damage);
  bool is_tensor = oxl_wire_count(bytes, TENSOR_DTYPE, NULL) && !damage.at;
  bool versioned =
      oxl_wire_count(bytes, MODEL_IR_VERSION, NULL) || oxl_wire_count(bytes, MODEL_OPSET, NULL);
  if (graphs == 1 && versioned && !damage.at && !is_tensor) return OXL_OK;

  const char *what = oxl_sniff(bytes);
  if (!what && is_tensor) what = "a single tensor, such as a model's input";
  if (what) return oxl_fail(err, OXL_BAD_FILE, "this is not an ONNX model; it looks like %s", what);
  if (!starts_like_a_model(bytes)) return oxl_fail(err, OXL_BAD_FILE, "this is not an ONNX model");
  if (damage.missing)
    return oxl_fail(err, OXL_BAD_FILE,
                    "the file is truncated: it ends after %zu bytes, at least %" PRIu64
                    " too soon; copy or download it again",
                    bytes.size, damage.missing);
  if (damage.at)
    return oxl_fail(err, OXL_BAD_FILE, "the file is damaged: byte %td does not start a valid field",
                    damage.at - bytes.data);
  if (graphs) return oxl_fail(err, OXL_BAD_FILE, "the file holds %zu models joined up", graphs);
  return oxl_fail(err, OXL_BAD_FILE, "it has no graph, so it is truncated or not an ONNX model");
}

static oxl_status read_parts(oxl_reader *r, oxl_model *model) {
  for (size_t i = 0; r->options && i < r->options->weight_count; i++)
    if (!oxl_map_put_name(&r->given_apart, r->options->weights[i].name, r))
      return oxl_no_memory(r->err);
  OXL_TRY(read_versions(r, model));
  OXL_TRY(read_description(r, model));
  OXL_TRY(oxl_read_graph(r, oxl_wire_bytes(model->source, MODEL_GRAPH, NULL), NULL, &model->graph));
  OXL_TRY(read_functions(r, model));
  return read_training(r, model);
}

static oxl_status read_model(oxl_reader *r, oxl_bytes bytes) {
  OXL_TRY(check_is_model(bytes, r->err));
  r->model->source = bytes;
  return oxl_reader_finish(r, bytes, read_parts(r, r->model));
}

static oxl_status read_file(oxl_reader *r, const char *path) {
  oxl_model *model = r->model;
  OXL_TRY(oxl_file_map(path, &model->file.bytes, r->err));
  if (r->options && r->options->copies_files) OXL_TRY(oxl_file_detach(&model->file.bytes, r->err));
  model->file.path = oxl_path_real(&model->arena, path);
  if (!model->file.path && errno == ENOMEM) return oxl_no_memory(r->err);
  r->folder = oxl_path_folder(&model->arena, path);
  if (model->file.path) r->real_folder = oxl_path_folder(&model->arena, model->file.path);
  if (!r->folder || (model->file.path && !r->real_folder)) return oxl_no_memory(r->err);
  oxl_status status = read_model(r, model->file.bytes);
  return status == OXL_OK ? OXL_OK : oxl_context(r->err, status, "'%s'", path);
}

static oxl_status hand_over(oxl_reader *r, oxl_status status, oxl_model **model) {
  if (status != OXL_OK) oxl_model_free(r->model);
  *model = status == OXL_OK ? r->model : NULL;
  return status;
}

oxl_status oxl_onnx_load_audited(const char *path, oxl_onnx_audit *audit, oxl_model **model,
                                 oxl_error *err) {
  oxl_reader r = {oxl_model_create(), err, .audit = audit};
  return hand_over(&r, r.model ? read_file(&r, path) : oxl_no_memory(err), model);
}

oxl_status oxl_onnx_load(const char *path, oxl_model **model, oxl_error *err) {
  return oxl_onnx_load_audited(path, NULL, model, err);
}

oxl_status oxl_onnx_open(const char *path, oxl_bytes bytes, const char *folder,
                         const oxl_load_options *options, oxl_model **model, oxl_error *err) {
  oxl_reader r = {oxl_model_create(), err, .folder = folder, .options = options};
  if (!r.model) return hand_over(&r, oxl_no_memory(err), model);
  return hand_over(&r, path ? read_file(&r, path) : read_model(&r, bytes), model);
}

oxl_status oxl_onnx_parse(oxl_bytes bytes, const char *folder, oxl_model **model, oxl_error *err) {
  return oxl_onnx_open(NULL, bytes, folder, NULL, model, err);
}
