#include "formats/onnx/amend.h"

#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_data.h"
#include "formats/onnx/writer.h"

typedef void message_writer(oxl_onnx_writer *w, void *context);

/* A message that lives as long as the model. */
static oxl_bytes encode(oxl_patch *patch, message_writer *write, void *context) {
  if (patch->status != OXL_OK) return (oxl_bytes){0};
  oxl_onnx_writer w = {.model = patch->model, .err = patch->err};
  write(&w, context);
  size_t size = w.wire.size;
  oxl_patch_has_memory(patch, w.status == OXL_OK && !w.wire.out_of_memory);
  uint8_t *data = oxl_patch_alloc(patch, size + 1, 1); /* The stream ends it with a NUL. */
  FILE *stream = data ? fmemopen(data, size + 1, "w") : NULL;
  if (stream) {
    oxl_writer_start(&w.wire, stream);
    write(&w, context);
  }
  oxl_patch_has_memory(patch, stream && fclose(stream) == 0 && w.status == OXL_OK);
  oxl_writer_free(&w.wire);
  oxl_free(w.visits);
  return patch->status == OXL_OK ? (oxl_bytes){data, size} : (oxl_bytes){0};
}

/* ---- A node's metadata ---- */

typedef struct {
  const oxl_node *node;
  oxl_bytes source;
  const char *key, *value;
  bool had_key;
} setting;

static void put_inherited(oxl_onnx_writer *w, void *context) {
  const setting *s = context;
  oxl_put_string(&w->wire, NODE_OP_TYPE, s->node->op_type);
  oxl_write_sourceless(w, s->node);
}

/* Attributes are left out, since saving writes them afresh and they can be large. */
static void put_setting(oxl_onnx_writer *w, void *context) {
  setting *s = context;
  for (oxl_wire old = oxl_wire_open(s->source, NULL); oxl_wire_next(&old);) {
    bool is_key = old.tag == NODE_METADATA &&
                  oxl_bytes_are(oxl_wire_bytes(old.bytes, ENTRY_KEY, NULL), s->key);
    s->had_key |= is_key;
    if (!is_key && old.tag != NODE_ATTR) oxl_put_field(&w->wire, &old);
  }
  if (!s->value) return;
  size_t entry = oxl_begin_message(&w->wire, NODE_METADATA);
  oxl_put_string(&w->wire, ENTRY_KEY, s->key);
  oxl_put_string(&w->wire, ENTRY_VALUE, s->value);
  oxl_end_message(&w->wire, entry);
}

bool oxl_patch_set_node_metadata(oxl_patch *patch, const oxl_node *node, const char *key,
                                 const char *value) {
  setting s = {node, OXL_PLANNED(patch, node->source), key, value};
  if (!s.source.size) s.source = encode(patch, put_inherited, &s);
  OXL_PLAN(patch, node->source, encode(patch, put_setting, &s));
  return s.had_key;
}

/* ---- Sparse tensors ---- */

typedef struct {
  oxl_tensor values, indices;
  const oxl_shape *shape;
} sparse;

static void put_sparse(oxl_onnx_writer *w, void *context) {
  const sparse *s = context;
  for (int part = 0; part < 2; part++) {
    size_t message = oxl_begin_message(&w->wire, part ? SPARSE_INDICES : SPARSE_VALUES);
    oxl_put_tensor(&w->wire, part ? &s->indices : &s->values, NULL);
    oxl_end_message(&w->wire, message);
  }
  for (int i = 0; i < s->shape->rank; i++)
    oxl_put_number(&w->wire, SPARSE_DIMS, (uint64_t)s->shape->dims[i]);
}

const oxl_weight *oxl_patch_sparse_weight(oxl_patch *patch, const oxl_tensor *dense) {
  size_t total = (size_t)oxl_tensor_count(dense), width = oxl_dtype_size(dense->dtype);
  if (!oxl_dtype_is_numeric(dense->dtype) || !dense->shape.rank || !total)
    oxl_patch_refuse(patch, OXL_BAD_USAGE, "a sparse tensor is a list of numbers, such as [0, 2]");
  char *values = oxl_patch_alloc(patch, total, width);
  int64_t *indices = oxl_patch_alloc(patch, total, sizeof *indices), count = 0;
  if (!values || !indices) return NULL;
  for (size_t i = 0; i < total; i++) {
    if (oxl_tensor_double(dense, (int64_t)i) == 0) continue;
    memcpy(values + count * width, (const char *)dense->data + i * width, width);
    indices[count++] = (int64_t)i;
  }
  sparse s = {{dense->dtype, OXL_SHAPE(count), values},
              {OXL_I64, OXL_SHAPE(count), indices},
              &dense->shape};
  oxl_bytes message = encode(patch, put_sparse, &s);
  const oxl_weight *weight = NULL;
  if (patch->status == OXL_OK)
    patch->status =
        oxl_read_sparse_tensor(&(oxl_reader){patch->model, patch->err}, message, &weight);
  return patch->status == OXL_OK ? weight : NULL;
}

/* ---- Names in messages ---- */

bool oxl_function_declares(const oxl_function *function, const char *name) {
  for (oxl_wire old = oxl_wire_open(function->source, NULL); oxl_wire_find(&old, FUNCTION_ATTR);)
    if (oxl_bytes_are(old.bytes, name)) return true;
  for (size_t i = 0; i < function->default_count; i++)
    if (!strcmp(function->defaults[i].name, name)) return true;
  return false;
}

static void visit_if_borrowed(const oxl_value *value, oxl_name_visitor *visit, void *context) {
  if (value && !oxl_value_is_defined(value)) visit(context, oxl_bytes_of(value->name));
}

/* Gradient names the values that it is about in its attributes. */
static void visit_training_graph(const oxl_graph *graph, oxl_name_visitor *visit, void *context) {
  for (const oxl_node *node = graph ? graph->first : NULL; node; node = node->next) {
    for (int i = 0; i < node->input_count; i++)
      visit_if_borrowed(node->inputs[i].value, visit, context);
    for (int k = 0; k < node->attr_count; k++) {
      const oxl_attr *attr = &node->attrs[k];
      bool is_text = attr->type == OXL_ATTR_STRING || attr->type == OXL_ATTR_STRINGS;
      for (size_t i = 0; is_text && i < attr->count; i++) visit(context, attr->strings[i]);
    }
    OXL_EACH_SUBGRAPH(inner, node) visit_training_graph(inner, visit, context);
  }
  for (size_t i = 0; graph && i < graph->output_count; i++)
    visit_if_borrowed(graph->outputs[i].value, visit, context);
}

void oxl_visit_training_names(const oxl_model *model, oxl_name_visitor *visit, void *context) {
  for (size_t i = 0; i < model->training_count; i++) {
    visit_training_graph(model->training[i].initialization, visit, context);
    visit_training_graph(model->training[i].algorithm, visit, context);
    for (oxl_wire wire = oxl_wire_open(model->training[i].source, NULL); oxl_wire_next(&wire);)
      if (wire.tag == TRAINING_INITIALIZATION_BINDING || wire.tag == TRAINING_UPDATE_BINDING)
        visit(context, oxl_wire_bytes(wire.bytes, ENTRY_KEY, NULL));
  }
}

void oxl_visit_quantization_names(const oxl_graph *graph, oxl_name_visitor *visit, void *context) {
  OXL_EACH_QUANTIZATION(all, graph) {
    visit(context, oxl_wire_bytes(all.bytes, QUANTIZATION_TENSOR, NULL));
    for (oxl_wire one = oxl_wire_open(all.bytes, NULL);
         oxl_wire_find(&one, QUANTIZATION_PARAMETER);)
      visit(context, oxl_wire_bytes(one.bytes, ENTRY_VALUE, NULL));
  }
}

/* ---- Carrying them over ---- */

typedef struct {
  oxl_copier *copier;
  const oxl_graph *from, *graph;
  oxl_map annotated; /* By the ids of values. */
  size_t left_out;
  oxl_bytes training; /* The message that is being translated. */
} carrier;

static const oxl_value *copy_of(const carrier *c, oxl_bytes name) {
  const oxl_value *value = oxl_graph_source_value(c->from, name);
  return value ? oxl_copier_find(c->copier, value) : NULL;
}

/* Messages follow a value through renames by its name in the file, so a new value is given one:
 * its own if that is free, and else one that no file has. Nothing else reads it, so it can stay. */
static void give_source_name(void *context, oxl_bytes name) {
  const carrier *c = context;
  oxl_value *value = (oxl_value *)copy_of(c, name);
  if (!value || value->source_name) return;
  oxl_label hidden = oxl_format_label("\x01%u", value->id);
  bool is_free = oxl_graph_first_named(value->graph, oxl_bytes_of(value->name)) == value;
  const char *key = is_free ? value->name : oxl_patch_text(c->copier->patch, hidden.text);
  if (oxl_patch_has_memory(c->copier->patch,
                           key && oxl_graph_index_value(value->graph, key, value)))
    value->source_name = key;
}

/* A copy of the message's fields, with the name under `tag` translated, and the values of the
 * entries under `entries`. */
static void put_translated(oxl_onnx_writer *w, const carrier *c, oxl_bytes message, uint32_t tag,
                           uint32_t entries) {
  for (oxl_wire old = oxl_wire_open(message, NULL); oxl_wire_next(&old);) {
    const oxl_value *value = old.tag == tag ? copy_of(c, old.bytes) : NULL;
    if (value) {
      oxl_put_string(&w->wire, tag, value->source_name);
    } else if (old.tag == entries) {
      size_t entry = oxl_begin_message(&w->wire, old.tag);
      put_translated(w, c, old.bytes, ENTRY_VALUE, 0);
      oxl_end_message(&w->wire, entry);
    } else {
      oxl_put_field(&w->wire, &old);
    }
  }
}

static void put_quantization(oxl_onnx_writer *w, void *context) {
  carrier *c = context;
  c->left_out = 0;
  oxl_put_raw(&w->wire, c->graph->gained);
  OXL_EACH_QUANTIZATION(old, c->from) {
    const oxl_value *value = copy_of(c, oxl_wire_bytes(old.bytes, QUANTIZATION_TENSOR, NULL));
    if (!value) continue;
    if (oxl_map_get(&c->annotated, &value->id, sizeof value->id)) {
      c->left_out++;
      continue;
    }
    size_t message = oxl_begin_message(&w->wire, GRAPH_QUANTIZATION);
    put_translated(w, c, old.bytes, QUANTIZATION_TENSOR, QUANTIZATION_PARAMETER);
    oxl_end_message(&w->wire, message);
  }
}

size_t oxl_copy_quantization(oxl_copier *copier, const oxl_graph *from) {
  oxl_patch *patch = copier->patch;
  carrier c = {copier, from, patch->model->graph};
  OXL_EACH_QUANTIZATION(own, c.graph) {
    const oxl_value *value =
        oxl_graph_source_value(c.graph, oxl_wire_bytes(own.bytes, QUANTIZATION_TENSOR, NULL));
    if (value)
      oxl_patch_has_memory(patch, oxl_map_put(&c.annotated, &value->id, sizeof value->id, &c));
  }
  oxl_visit_quantization_names(from, give_source_name, &c);
  OXL_PLAN(patch, c.graph->gained, encode(patch, put_quantization, &c));
  oxl_map_free(&c.annotated);
  return c.left_out;
}

/* Training runs as one graph with the main one, so its names must be its own. */
static void keep_apart(const carrier *c, const oxl_value *value) {
  if (!value || oxl_graph_find_value(c->from, value->name)) return;
  if (oxl_graph_find_value(c->graph, value->name) ||
      oxl_graph_source_value(c->graph, oxl_bytes_of(value->name)))
    oxl_patch_refuse(c->copier->patch, OXL_UNSUPPORTED,
                     "the first model and the second's training information both have a value "
                     "'%.200s'; rename it in the first, and save that",
                     value->name);
}

static void translate_borrowed(const carrier *c, const oxl_value *value) {
  const oxl_value *copy =
      value && !oxl_value_is_defined(value) ? copy_of(c, oxl_bytes_of(value->name)) : NULL;
  if (copy) OXL_PLAN(c->copier->patch, value->name, copy->source_name);
}

static void translate_attrs(const carrier *c, const oxl_node *node) {
  oxl_patch *patch = c->copier->patch;
  for (int i = 0; i < node->attr_count; i++) {
    const oxl_attr *attr = &node->attrs[i];
    if (!oxl_names_values(node, attr)) continue;
    oxl_bytes *names =
        oxl_patch_list(patch, attr->strings, attr->count, attr->count, sizeof *names);
    for (size_t k = 0; names && k < attr->count; k++)
      if (copy_of(c, names[k])) names[k] = oxl_bytes_of(copy_of(c, names[k])->source_name);
    OXL_PLAN(patch, attr->strings, names);
    OXL_PLAN(patch, attr->source, (oxl_bytes){0});
  }
}

static void translate_algorithm(const carrier *c, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->input_count; i++) keep_apart(c, graph->inputs[i]);
  for (size_t i = 0; i < graph->initializer_count; i++) keep_apart(c, graph->initializers[i]);
  for (const oxl_node *node = graph->first; node; node = node->next) {
    for (int i = 0; i < node->input_count; i++) translate_borrowed(c, node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++) keep_apart(c, node->outputs[i]);
    translate_attrs(c, node);
    if (oxl_function_of(node) && c->graph->model->function_count != graph->model->function_count)
      oxl_patch_refuse(c->copier->patch, OXL_UNSUPPORTED,
                       "the second model's training information calls a function, which cannot be "
                       "told from those of the first");
    OXL_EACH_SUBGRAPH(inner, node) translate_algorithm(c, inner);
  }
  for (size_t i = 0; i < graph->output_count; i++) translate_borrowed(c, graph->outputs[i].value);
}

/* Its graphs are left out, since saving writes them afresh. */
static void put_bindings(oxl_onnx_writer *w, void *context) {
  const carrier *c = context;
  for (oxl_wire old = oxl_wire_open(c->training, NULL); oxl_wire_next(&old);) {
    if (old.tag == TRAINING_INITIALIZATION_BINDING || old.tag == TRAINING_UPDATE_BINDING) {
      size_t entry = oxl_begin_message(&w->wire, old.tag);
      put_translated(w, c, old.bytes, ENTRY_KEY, 0);
      oxl_end_message(&w->wire, entry);
    } else if (old.tag != TRAINING_INITIALIZATION && old.tag != TRAINING_ALGORITHM) {
      oxl_put_field(&w->wire, &old);
    }
  }
}

void oxl_copy_training(oxl_copier *copier, const oxl_model *from) {
  oxl_patch *patch = copier->patch;
  const oxl_model *model = patch->model;
  size_t count = from->training_count;
  if (!count) return;
  if (model->training_count)
    oxl_patch_refuse(patch, OXL_UNSUPPORTED,
                     "both models have training information, and each would train as if the other "
                     "were not there");
  carrier c = {copier, from->graph, model->graph};
  oxl_visit_training_names(from, give_source_name, &c);
  oxl_training *training = oxl_patch_list(patch, from->training, count, count, sizeof *training);
  for (size_t i = 0; training && i < count; i++) {
    if (training[i].algorithm) translate_algorithm(&c, training[i].algorithm);
    c.training = training[i].source;
    training[i].source = encode(patch, put_bindings, &c);
  }
  OXL_PLAN(patch, model->training, training);
  OXL_PLAN(patch, model->training_count, count);
  if (from->side_files.count) OXL_PLAN(patch, model->has_foreign_weights, true);
}
