/* Which input takes the pictures and how, and which output has the scores. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/file.h"
#include "formats/npy.h"
#include "formats/picture.h"
#include "formats/sniff.h"
#include "graph/scale.h"
#include "tools/classify/classifier.h"

static oxl_scaling scaling_of(const oxl_model *model, const oxl_value *value, const oxl_node *node,
                              const char *op_type) {
  oxl_real_scale found =
      oxl_scale_of(model, value, node && !strcmp(node->op_type, op_type) ? node : NULL, 1);
  return (oxl_scaling){.scale = found.scale, .zero = found.zero};
}

static oxl_status find_input(const oxl_classify_options *options, const oxl_value **input,
                             oxl_error *err) {
  const oxl_graph *graph = options->reader.model->graph;
  oxl_text names = {0};
  size_t count = 0;
  for (size_t i = 0; i < graph->input_count; i++) {
    const oxl_value *value = graph->inputs[i];
    if (value->initializer ||
        (options->more_inputs && oxl_data_set_find(options->more_inputs, value->name)))
      continue;
    oxl_text_printf(&names, "%s'%s'", count++ ? ", " : "", value->name);
    *input = value;
  }
  oxl_error_set(err,
                "the model has the inputs %.900s. Give all but that of the pictures with --inputs",
                oxl_text_string(&names));
  oxl_text_free(&names);
  if (!count) oxl_error_set(err, "the model has no input for the pictures");
  return count == 1 ? OXL_OK : OXL_BAD_USAGE;
}

/* By default the first that holds scores, rather than the number of a class. */
static oxl_status find_output(const oxl_classify_options *options, size_t *index, oxl_error *err) {
  const oxl_graph *graph = options->reader.model->graph;
  oxl_text names = {0};
  bool found = false;
  for (size_t i = 0; !found && i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    const oxl_type *type = value->declared;
    found = options->output ? !strcmp(value->name, options->output)
                            : !type || (type->kind == OXL_TENSOR && type->dtype != OXL_I64 &&
                                        type->dtype != OXL_STRING);
    if (found) *index = i;
    oxl_text_printf(&names, "%s'%s'", i ? ", " : "", value->name);
  }
  oxl_error_set(err, "the model has no output '%.200s'; it has %.900s",
                options->output ? options->output : "", names.size ? names.data : "none");
  oxl_text_free(&names);
  return found || (!options->output && graph->output_count) ? OXL_OK : OXL_BAD_USAGE;
}

static oxl_status settle_type(const oxl_input_reader *reader, oxl_ends *ends, oxl_error *err) {
  ends->one = *oxl_tensor_type(ends->input->declared);
  if (ends->one.rank > OXL_MAX_RANK) ends->one.rank = OXL_UNKNOWN_RANK;
  for (int i = 0; i < ends->one.rank; i++) ends->dims[i] = ends->one.dims[i];
  ends->one.dims = ends->dims;
  for (size_t k = 0; k < reader->shape_count; k++) {
    const oxl_shape *shape = &reader->shapes[k].shape;
    const oxl_value *named = ends->input;
    if (*reader->shapes[k].name)
      OXL_TRY(oxl_find_input(reader->model, reader->shapes[k].name, &named, err));
    if (named != ends->input) continue;
    OXL_TRY(oxl_check_input_shape(named, shape, err));
    ends->one.rank = shape->rank;
    for (int i = 0; i < shape->rank; i++)
      ends->dims[i] = (oxl_declared_dim){.size = shape->dims[i]};
  }
  return OXL_OK;
}

/* The user's own numbers are real ones. Without any, a quantized input gets the pixels as they are.
 */
static bool wants_real_numbers(const oxl_input_reader *reader) {
  oxl_read_options copy = reader->options ? *reader->options : (oxl_read_options){0};
  oxl_reading reading = {.model = reader->model, .options = &copy};
  const char *preset = oxl_option_text(&reading, OXL_OPTION_PRESET);
  return (preset && strcasecmp(preset, "none") != 0) ||
         oxl_option_text(&reading, OXL_OPTION_RANGE) ||
         oxl_option_text(&reading, OXL_OPTION_MEAN) ||
         oxl_option_text(&reading, OXL_OPTION_DEVIATION);
}

oxl_status oxl_find_ends(const oxl_classify_options *options, oxl_ends *ends, oxl_error *err) {
  const oxl_model *model = options->reader.model;
  OXL_TRY(find_input(options, &ends->input, err));
  OXL_TRY(find_output(options, &ends->output, err));
  OXL_TRY(settle_type(&options->reader, ends, err));
  const oxl_value *input = ends->input, *output = model->graph->outputs[ends->output].value;
  const oxl_type *scores = oxl_tensor_type(output->declared);
  int rank = ends->one.rank;
  int64_t first = rank > 0 ? ends->dims[0].size : -1;
  /* With few axes, the first may be channels or a height. The output tells. */
  bool is_batch = rank < 0 || rank > 3 ||
                  (rank > 1 && (scores->rank > 1 ? first < 0 || scores->dims[0].size < 0 ||
                                                       scores->dims[0].size == first
                                                 : first < 0));
  ends->fixed_rows = is_batch ? oxl_max(first, 0) : 1;
  if (is_batch && first > 1) ends->dims[0].size = 1;
  ends->output_scaling = scaling_of(model, output, output->producer, "QuantizeLinear");
  if (oxl_dtype_is_integer(ends->one.dtype) && oxl_dtype_bits(ends->one.dtype) <= 16 &&
      wants_real_numbers(&options->reader))
    ends->input_scaling =
        scaling_of(model, input, input->uses ? input->uses->node : NULL, "DequantizeLinear");
  return OXL_OK;
}

static void quantize(oxl_tensor *tensor, oxl_scaling scaling, oxl_dtype dtype) {
  float span = (float)(1 << oxl_dtype_bits(dtype));
  float low = oxl_dtype_is_unsigned(dtype) ? 0 : -span / 2, *x = tensor->data;
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++)
    x[i] =
        fminf(fmaxf(rintf(x[i] / (float)scaling.scale) + (float)scaling.zero, low), low + span - 1);
}

static oxl_status parse_image(const oxl_ends *ends, oxl_reading reading, oxl_bytes bytes,
                              oxl_tensor *tensor, oxl_error *err) {
  if (!bytes.size) return oxl_fail(err, OXL_BAD_FILE, "the file is empty");
  if (oxl_has_at(bytes, 0, OXL_NPY_MAGIC)) return oxl_npy_parse(bytes, tensor, err);
  oxl_type type = ends->one;
  if (ends->input_scaling.scale > 0) type.dtype = OXL_F32;
  reading.wanted = &(oxl_wanted){"", &type};
  reading.wanted_count = 1;
  OXL_TRY(oxl_picture_parse(bytes, &reading, tensor, err));
  if (ends->input_scaling.scale == 0) return OXL_OK;
  quantize(tensor, ends->input_scaling, ends->one.dtype);
  oxl_note(&reading, "quantized with the scale %g and the zero point %g", ends->input_scaling.scale,
           ends->input_scaling.zero);
  return OXL_OK;
}

oxl_status oxl_read_image(const oxl_ends *ends, const oxl_reading *reading, const char *path,
                          oxl_tensor *tensor, oxl_error *err) {
  oxl_bytes bytes;
  oxl_datum datum = {OXL_TENSOR};
  OXL_TRY(oxl_file_map(path, &bytes, err));
  oxl_status status = parse_image(ends, *reading, bytes, &datum.tensor, err);
  if (status == OXL_OK) status = oxl_fit_type(&ends->one, &datum, err);
  if (status == OXL_OK) status = oxl_tensor_keep(tensor, &datum.tensor, err);
  oxl_datum_release(&datum);
  oxl_file_unmap(&bytes);
  if (status == OXL_OK && !ends->fixed_rows && tensor->shape.rank > 3 && tensor->shape.dims[0] != 1)
    status = oxl_fail(err, OXL_BAD_INPUT, "it holds %lld pictures, not one",
                      (long long)tensor->shape.dims[0]);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "'%s'", path);
}
