/* A TFLite model as a whole: which subgraph to take, and its inputs and outputs. */
#include <inttypes.h>

#include "formats/sniff.h"
#include "tools/tflite/translation.h"

/* In bytes of scratch memory: this much, and so much more for each byte of the file. */
enum { FREE_WORK = 64 << 20, WORK_PER_BYTE = 64 };

void *tfl_alloc(tfl_context *c, size_t count, size_t size) {
  if (count > (uint64_t)c->work_left / size)
    oxl_build_fail(c->b, OXL_OVER_LIMIT, "its subgraphs expand to far more than the file holds");
  if (!tfl_ok(c)) return NULL;
  c->work_left -= (int64_t)(count * size);
  void *block = oxl_arena_alloc(&c->arena, count, size);
  oxl_patch_has_memory(&c->b->patch, block);
  return block;
}

/* Gives the subgraph of the signature. */
static int64_t choose_signature(tfl_context *c, oxl_flat_list signatures) {
  enum { MOST_LISTED = 50 };
  const char *wanted = c->options->signature;
  oxl_text keys = {0};
  int64_t subgraph = wanted ? -1 : 0;
  for (size_t i = 0; i < signatures.count; i++) {
    oxl_flat_table signature = oxl_flat_table_at(signatures, i);
    oxl_bytes key = oxl_flat_bytes(signature, SIGNATURE_KEY, 1);
    if (wanted ? oxl_bytes_are(key, wanted) : !i)
      subgraph = (uint32_t)oxl_flat_int(signature, SIGNATURE_SUBGRAPH, 4, 0);
    if (i < MOST_LISTED)
      oxl_text_printf(&keys, "%s'%s'", i ? ", " : "", tfl_text(c, signature, SIGNATURE_KEY));
  }
  if (subgraph < 0)
    oxl_build_fail(c->b, OXL_BAD_USAGE, "it has no signature '%s'; it has %s", wanted,
                   keys.size ? oxl_text_string(&keys) : "none");
  else if (!wanted && signatures.count > 1)
    oxl_build_warn(c->b,
                   "it has the signatures %s; this is the first, and --signature takes another",
                   oxl_text_string(&keys));
  oxl_text_free(&keys);
  return subgraph;
}

static void note_scaling(tfl_context *c, const tfl_tensor *t) {
  if (!t->is_quantized || !tfl_is_per_tensor(t)) return;
  oxl_build_note_scaling(c->b, t->name, tfl_scale(c, t, 0), tfl_zero(c, t, 0));
}

static void check_port(tfl_context *c, const tfl_tensor *t) {
  if (!t->dtype || oxl_dtype_part(t->dtype) != t->dtype)
    (void)tfl_unsupported(c, "'%s' is %s, which the model cannot take or give in ONNX", t->name,
                          t->dtype ? "complex" : "a resource or a list");
}

/* No two inputs share a name, since runtimes would rely on the sizes being equal. */
static const char *name_of_size(tfl_context *c, const tfl_tensor *t, int axis, int rank) {
  if (axis || rank == 1) return oxl_build_text(c->b, "%s_axis%d", t->name, axis);
  return c->b->graph->input_count ? oxl_build_text(c->b, "%s_batch", t->name) : "batch";
}

static void add_input(tfl_context *c, tfl_tensor *t, size_t count) {
  check_port(c, t);
  oxl_input_hint hint = oxl_hint_for(c->options, t->name, count);
  oxl_shape shape = hint.shape.rank >= 0 ? hint.shape : t->declared;
  tfl_order order = c->options->nchw && shape.rank == 4 ? tfl_channels_first(4) : TFL_PLAIN;
  if (hint.dtype && hint.dtype != t->dtype)
    oxl_build_fail(c->b, OXL_BAD_USAGE, "input '%s' is %s, and that cannot be changed", t->name,
                   oxl_dtype_name(t->dtype));
  if (t->declared.rank && shape.rank != t->declared.rank)
    oxl_build_fail(c->b, OXL_BAD_USAGE, "input '%s' has %d axes, so it cannot have the shape %s",
                   t->name, t->declared.rank, oxl_shape_label(&shape).text);
  if (!tfl_ok(c)) return;
  for (int i = 0; i < shape.rank; i++) {
    int64_t declared = t->declared.rank ? t->declared.dims[tfl_axis_at(order, i)] : 0;
    if (hint.shape.rank < 0) shape.dims[i] = declared;
    c->has_new_shapes |= declared >= 0 && declared != shape.dims[i];
  }
  oxl_type type = oxl_build_type(c->b, t->dtype, &shape);
  for (int i = 0; i < type.rank; i++)
    if (shape.dims[i] < 0)
      ((oxl_declared_dim *)type.dims)[i].name =
          name_of_size(c, t, tfl_axis_at(order, i), type.rank);
  t->value = oxl_build_input(c->b, t->name, &type);
  t->order = order;
  t->weight = NULL;
  t->resource = NULL;
  note_scaling(c, t);
}

static void check_hints(tfl_context *c, const oxl_graph *graph) {
  for (size_t i = 0; i < c->options->input_count; i++) {
    const char *name = c->options->inputs[i].name;
    bool found = c->options->inputs[i].is_optional || (!*name && graph->input_count == 1);
    oxl_text names = {0};
    for (size_t k = 0; k < graph->input_count; k++) {
      found |= !strcmp(graph->inputs[k]->name, name);
      oxl_text_printf(&names, "%s'%s'", k ? ", " : "", graph->inputs[k]->name);
    }
    if (!found && *name)
      oxl_build_fail(c->b, OXL_BAD_USAGE, "it has no input '%s'; it has %s", name,
                     oxl_text_string(&names));
    if (!found)
      oxl_build_fail(c->b, OXL_BAD_USAGE, "give a shape as NAME=SHAPE, since it has the inputs %s",
                     oxl_text_string(&names));
    oxl_text_free(&names);
  }
}

/* The tensor, with a name if it had none. */
static tfl_tensor *port(tfl_context *c, tfl_frame *frame, int side, size_t i) {
  tfl_tensor *t =
      tfl_tensor_at(c, frame, oxl_flat_int_at(oxl_flat_items(frame->table, side, 4), i));
  if (!*t->name)
    t->name = oxl_build_text(c->b, "%s_%zu", side == SUBGRAPH_INPUTS ? "input" : "output", i);
  t->is_port = true;
  return t;
}

static void add_output(tfl_context *c, tfl_tensor *t) {
  check_port(c, t);
  tfl_tensor *contents = t->resource ? tfl_read_variable(c, t->resource) : t;
  if (!contents->value && !contents->weight)
    (void)tfl_fail(c, "nothing makes the output '%s'", t->name);
  c->b->scope = "";
  bool is_noted = t->value && (t->value->is_input || oxl_value_is_output(t->value));
  oxl_build_output(c->b, tfl_stored(c, contents, TFL_PLAIN), t->name);
  if (!is_noted) note_scaling(c, t);
}

static void translate(tfl_context *c) {
  oxl_flat_table root = oxl_flat_root(&c->file);
  int64_t version = oxl_flat_int(root, MODEL_VERSION, 4, 0);
  if (version != TFL_SCHEMA_VERSION)
    (void)tfl_unsupported(c, "it has version %" PRId64 " of TFLite's schema; only %d is known",
                          version, TFL_SCHEMA_VERSION);
  c->codes = oxl_flat_items(root, MODEL_CODES, OXL_FLAT_OFFSET);
  c->subgraphs = oxl_flat_items(root, MODEL_SUBGRAPHS, OXL_FLAT_OFFSET);
  c->buffers = oxl_flat_items(root, MODEL_BUFFERS, OXL_FLAT_OFFSET);
  int64_t index = choose_signature(c, oxl_flat_items(root, MODEL_SIGNATURES, OXL_FLAT_OFFSET));
  tfl_frame frame;
  if (!tfl_open_frame(c, index, &frame)) return;
  tfl_find_operators(c, index);
  oxl_model *model = c->b->patch.model;
  const char *name = tfl_text(c, frame.table, SUBGRAPH_NAME);
  if (*name) model->graph->name = name;
  const char *description = tfl_text(c, root, MODEL_DESCRIPTION);
  if (*description) model->doc = description;

  size_t inputs = oxl_flat_items(frame.table, SUBGRAPH_INPUTS, 4).count;
  size_t outputs = oxl_flat_items(frame.table, SUBGRAPH_OUTPUTS, 4).count;
  for (size_t i = 0; tfl_ok(c) && i < inputs; i++) {
    tfl_tensor *t = port(c, &frame, SUBGRAPH_INPUTS, i);
    if (!t->value) add_input(c, t, inputs);
  }
  check_hints(c, model->graph);
  for (size_t i = 0; tfl_ok(c) && i < outputs; i++) port(c, &frame, SUBGRAPH_OUTPUTS, i);
  tfl_mark_planes(c, &frame);
  tfl_run_frame(c, &frame);
  for (size_t i = 0; tfl_ok(c) && i < outputs; i++)
    add_output(c, port(c, &frame, SUBGRAPH_OUTPUTS, i));
  tfl_finish_state(c);
}

static void import(oxl_builder *b, const oxl_import_source *source,
                   const oxl_load_options *options) {
  tfl_context c = {b,
                   options,
                   {source->bytes},
                   .nothing = {""},
                   .work_left = FREE_WORK + WORK_PER_BYTE * (int64_t)source->bytes.size};
  /* In opset 21, ONNX Runtime 1.32 breaks a graph that moves dequantized int8 around. */
  b->prefers_opset_20 = true;
  translate(&c);
  if (c.file.damaged && b->patch.status != OXL_NO_MEMORY) /* Any other fault follows from that. */
    b->patch.status = oxl_fail(b->patch.err, OXL_BAD_FILE,
                               "this TFLite file is truncated or damaged: it points past its "
                               "%zu bytes; copy or download it again",
                               source->bytes.size);
  oxl_free((void *)c.resources.items);
  oxl_map_free(&c.resources_by_name);
  oxl_arena_free(&c.arena);
}

static bool recognizes(const oxl_import_source *source) { return oxl_is_tflite(source->bytes); }

const oxl_importer oxl_tflite_importer = {"TFLite", recognizes, import};
