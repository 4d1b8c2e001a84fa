/* Which nodes can be quantized, and which values then are. */
#include <math.h>

#include "tools/quantize/quantizer.h"

/* A table gains nothing but size, so one that is a small part of the weights stays as it is. */
enum { SMALLEST_TABLE = 4096, LEAST_TABLE_SHARE = 50 };

#define ARITHMETIC "Add Concat AveragePool GlobalAveragePool"
#define GATES "Mul Sigmoid LeakyRelu HardSigmoid HardSwish"
#define PICKING "MaxPool Reshape Transpose Flatten Squeeze Unsqueeze Slice"

typedef struct {
  oxl_quantizer *q;
  oxl_facts *facts;
} finder;

static const oxl_weight *float_weight(const oxl_value *value, int least_rank) {
  const oxl_weight *w = oxl_constant_weight(value);
  return w && w->dtype == OXL_F32 && w->shape.rank >= least_rank && oxl_shape_count(&w->shape) &&
                 !w->values
             ? w
             : NULL;
}

/* A node that passes have fused still answers to the names of its parts. */
static bool matches(const oxl_node *node, const char *pattern, int depth) {
  if (oxl_node_matches(node, pattern))
    return !depth || strcmp(pattern, node->op_type) != 0 || oxl_node_is(node, "MatMul");
  for (size_t i = 0; node->origin && depth < 8 && i < node->origin->source_count; i++)
    if (matches(node->origin->sources[i], pattern, depth + 1)) return true;
  return false;
}

static bool is_kept(const oxl_quantizer *q, const oxl_node *node) {
  for (size_t i = 0; i < q->kept.count; i++)
    if (matches(node, q->kept.items[i], 0)) return true;
  return false;
}

static bool find_matrix(const finder *f, const oxl_node *node, oxl_matrix *m) {
  const oxl_value *value = oxl_node_input(node, 1);
  bool by_rows = oxl_attr_int(node, "transB", 0), conv = oxl_node_is(node, "Conv");
  const oxl_node *turn = value ? value->producer : NULL;
  const oxl_attr *order = turn ? oxl_attr_find(turn, "perm", OXL_ATTR_INTS) : NULL;
  if (oxl_node_is(node, "MatMul") && oxl_node_is(turn, "Transpose") &&
      (!order || (order->count && order->ints[0] == 1))) { /* Tied to an embedding. */
    value = oxl_node_input(turn, 0);
    by_rows = true;
  }
  const oxl_weight *w = float_weight(value, 2);
  int64_t groups = conv ? oxl_attr_int(node, "group", 1) : 1;
  if (!value || !w || (!conv && w->shape.rank > 2) || groups < 1 ||
      oxl_attr_int(node, "transA", 0) || oxl_attr_float(node, "alpha", 1) != 1 ||
      oxl_attr_float(node, "beta", 1) != 1 || oxl_facts_problem(f->facts, node) ||
      oxl_constant_weight(oxl_node_input(node, 0)))
    return false;
  by_rows |= conv;
  int64_t outputs = w->shape.dims[!by_rows];
  *m = (oxl_matrix){value,
                    outputs,
                    oxl_shape_count(&w->shape) / outputs,
                    groups,
                    oxl_shape_span(&w->shape, 2, w->shape.rank),
                    by_rows,
                    value->uses->next && value == oxl_node_input(node, 1),
                    conv ? 1 : -1};
  return outputs % groups == 0;
}

static bool is_activation(const finder *f, const oxl_value *value) {
  const oxl_fact *fact = value ? oxl_facts_of(f->facts, value) : NULL;
  return fact && fact->kind == OXL_TENSOR && fact->dtype == OXL_F32 && !value->initializer;
}

int oxl_data_inputs(const oxl_layer *layer) {
  return layer->role == OXL_ARITHMETIC ? layer->node->input_count
                                       : layer->role == OXL_PRODUCT || layer->role == OXL_PICKING;
}

/* Between DequantizeLinear and QuantizeLinear, ONNX Runtime refuses the first kind and gets the
 * second wrong. */
static bool is_odd_pool(const oxl_node *node) {
  return oxl_node_is(node, "AveragePool") &&
         (oxl_attr_find(node, "dilations", OXL_ATTR_INTS) ||
          (oxl_attr_int(node, "ceil_mode", 0) && oxl_attr_int(node, "count_include_pad", 0)));
}

static bool find_role(const finder *f, oxl_layer *layer) {
  const oxl_node *node = layer->node;
  oxl_quantize_mode mode = f->q->settings.mode;
  if (oxl_is_one_of(node, "Conv Gemm MatMul") && find_matrix(f, node, &layer->matrix)) {
    bool whole = mode == OXL_STATIC ? !node->graph->owner
                                    : mode == OXL_DYNAMIC && !oxl_node_is(node, "Conv");
    layer->role = whole ? OXL_PRODUCT : OXL_STORED;
    return true;
  }
  layer->matrix = (oxl_matrix){0};
  layer->role = OXL_STORED;
  if (oxl_is_one_of(node, "Conv Gemm MatMul ConvTranspose LSTM GRU RNN"))
    return float_weight(oxl_node_input(node, 1), 2);
  layer->role = OXL_TABLE;
  const oxl_weight *table = float_weight(oxl_node_input(node, 0), 2);
  if (oxl_node_is(node, "Gather"))
    return table && table->shape.rank == 2 && !oxl_attr_int(node, "axis", 0) &&
           oxl_shape_count(&table->shape) >= SMALLEST_TABLE &&
           oxl_weight_bytes(table) * LEAST_TABLE_SHARE >= (double)f->q->weight_bytes[0];
  layer->role = oxl_is_one_of(node, PICKING) ? OXL_PICKING : OXL_ARITHMETIC;
  if (mode != OXL_STATIC || node->graph->owner || node->output_count != 1 ||
      !oxl_is_one_of(node, ARITHMETIC " " GATES " " PICKING) || is_odd_pool(node))
    return false;
  for (int i = 0; i < oxl_data_inputs(layer); i++)
    if (!is_activation(f, oxl_node_input(node, i))) return false;
  return true;
}

static void find_activation(const oxl_quantizer *q, oxl_layer *layer) {
  const oxl_node *reader = oxl_only_reader(layer->result);
  if (!oxl_data_inputs(layer) || !oxl_is_one_of(reader, "Relu Clip") || !reader->outputs[0] ||
      is_kept(q, reader))
    return;
  for (int i = 1; i < reader->input_count; i++)
    if (reader->inputs[i].value && !oxl_constant_weight(reader->inputs[i].value)) return;
  layer->activation = reader;
  layer->result = reader->outputs[0];
}

static bool find_in(const finder *f, const oxl_graph *graph) {
  oxl_quantizer *q = f->q;
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) {
      if (!find_in(f, inner)) return false;
    }
    oxl_layer layer = {node, .estimate = NAN, .damage = NAN, .effect = NAN, .final_id = node->id};
    for (int i = node->output_count; i-- > 0;)
      if (node->outputs[i]) layer.result = node->outputs[i];
    if (!layer.result || !find_role(f, &layer)) continue;
    find_activation(q, &layer);
    if (is_kept(q, node)) layer.state = OXL_FLOAT_KEPT;
    layer.input = oxl_node_input(node, 0);
    if (!OXL_PUSH(&q->layers, layer)) return false;
    q->layer_numbers[node->id] = (uint32_t)q->layers.count;
  }
  return true;
}

static void list_wires(const finder *f) {
  oxl_quantizer *q = f->q;
  const oxl_graph *graph = q->model->graph;
  OXL_EACH_LAYER(layer, q) {
    for (int i = 0; i < oxl_data_inputs(layer); i++)
      q->wires[layer->node->inputs[i].value->id].value = layer->node->inputs[i].value;
    if (oxl_data_inputs(layer)) q->wires[layer->result->id].value = layer->result;
  }
  for (size_t i = 0; i < graph->input_count + graph->output_count; i++) {
    const oxl_value *end = oxl_graph_port(graph, i);
    if (is_activation(f, end)) q->wires[end->id].value = end;
  }
}

oxl_status oxl_find_layers(oxl_quantizer *q) {
  finder f = {q};
  q->node_count = q->model->node_count;
  q->value_count = q->model->value_count;
  q->layer_numbers = oxl_alloc(q->node_count + 1, sizeof *q->layer_numbers);
  q->wires = oxl_alloc(q->value_count + 1, sizeof *q->wires);
  if (!q->layer_numbers || !q->wires) return oxl_no_memory(q->err);
  OXL_TRY(oxl_infer_model(q->model, (oxl_infer_options){0}, &f.facts, q->err));
  bool found = find_in(&f, q->model->graph);
  if (found) list_wires(&f);
  oxl_facts_free(f.facts);
  return found ? OXL_OK : oxl_no_memory(q->err);
}

const oxl_layer *oxl_layer_making(const oxl_quantizer *q, const oxl_value *value) {
  const oxl_node *node = value->producer;
  if (oxl_is_one_of(node, "Relu Clip")) node = node->inputs[0].value->producer;
  const oxl_layer *layer = oxl_layer_of(q, node);
  return layer && layer->result->id == value->id ? layer : NULL;
}

/* ---- Placing ---- */

static oxl_wire *input_wire(const oxl_quantizer *q, const oxl_layer *layer, int index) {
  return &q->wires[layer->node->inputs[index].value->id];
}

static bool has_range(const oxl_quantizer *q, const oxl_wire *wire) {
  return wire->value && (!q->calibration.samples || wire->seen);
}

static bool all_take_integers(const oxl_quantizer *q, const oxl_value *value) {
  bool any = false;
  for (const oxl_use *use = value->uses; use; use = use->next) {
    const oxl_layer *reader = oxl_layer_of(q, use->node);
    if (oxl_node_is(use->node, "Shape")) continue;
    if (!reader || !reader->runs || use - use->node->inputs >= oxl_data_inputs(reader))
      return false;
    any = true;
  }
  return any;
}

static bool gets_integers(const oxl_quantizer *q, const oxl_layer *layer) {
  for (int i = 0; i < oxl_data_inputs(layer); i++)
    if (!oxl_is_quantized(input_wire(q, layer, i))) return false;
  return true;
}

/* From opset 21 on, ONNX Runtime cannot load a model where such a node gets dequantized int8 and
 * gives floats. */
static bool must_keep_integers(const oxl_quantizer *q, const oxl_node *node) {
  return oxl_is_one_of(node, PICKING) && node->opset >= 21 &&
         oxl_activation_type(&q->settings) == OXL_I8;
}

static bool stays_float(const oxl_quantizer *q, const oxl_value *value) {
  for (const oxl_use *use = value->uses; use; use = use->next) {
    const oxl_layer *reader = oxl_layer_of(q, use->node);
    if (is_odd_pool(use->node) || (must_keep_integers(q, use->node) && !(reader && reader->runs)))
      return true;
  }
  return !q->settings.quantized_outputs && oxl_is_graph_output(value);
}

static void start_layer(oxl_quantizer *q, oxl_layer *layer) {
  const oxl_quantize_settings *s = &q->settings;
  layer->runs =
      layer->state == OXL_QUANTIZED && (s->all_activations || !oxl_is_one_of(layer->node, GATES));
  if (layer->runs && layer->role == OXL_PRODUCT) {
    oxl_wire *input = input_wire(q, layer, 0);
    layer->runs = input->needed = s->mode == OXL_DYNAMIC || has_range(q, input);
    if (!layer->runs) layer->state = OXL_FLOAT_NO_RANGE;
  }
}

static void place_ends(oxl_quantizer *q) {
  const oxl_graph *graph = q->model->graph;
  for (size_t i = 0; q->settings.quantized_inputs && i < graph->input_count; i++) {
    oxl_wire *wire = &q->wires[graph->inputs[i]->id];
    wire->needed = wire->integer = has_range(q, wire);
  }
  OXL_EACH_LAYER(layer, q) {
    oxl_wire *result = &q->wires[layer->result->id];
    if (layer->runs && must_keep_integers(q, layer->node) && input_wire(q, layer, 0)->integer)
      result->needed = result->integer = has_range(q, result);
  }
  for (size_t i = 0; q->settings.quantized_outputs && i < graph->output_count; i++) {
    oxl_wire *wire = &q->wires[graph->outputs[i].value->id];
    wire->needed = has_range(q, wire);
  }
}

/* A result is rounded only where that is free or makes its readers quicker. Each round can only
 * turn more layers to float. */
static bool narrow_down(oxl_quantizer *q) {
  bool changed = false;
  for (size_t i = q->layers.count; i-- > 0;) {
    oxl_layer *layer = &q->layers.items[i];
    oxl_wire *result = &q->wires[layer->result->id];
    if (!layer->runs || !oxl_data_inputs(layer)) continue;
    result->integer = has_range(q, result) && !stays_float(q, layer->result) &&
                      (result->needed || all_take_integers(q, layer->result));
    if (!result->integer && layer->role != OXL_PRODUCT) layer->runs = false, changed = true;
  }
  OXL_EACH_LAYER(layer, q) {
    if (!layer->runs || gets_integers(q, layer)) continue;
    layer->runs = q->wires[layer->result->id].integer = false;
    changed = true;
  }
  return changed;
}

void oxl_place_quantization(oxl_quantizer *q) {
  for (uint32_t id = 0; id < q->value_count; id++)
    q->wires[id].needed = q->wires[id].integer = false;
  OXL_EACH_LAYER(layer, q) start_layer(q, layer);
  if (q->settings.mode != OXL_STATIC) return;
  place_ends(q);
  OXL_EACH_LAYER(layer, q) {
    oxl_wire *result = &q->wires[layer->result->id];
    result->needed |= q->settings.all_activations && layer->runs && oxl_data_inputs(layer) &&
                      gets_integers(q, layer) && has_range(q, result) &&
                      !stays_float(q, layer->result);
  }
  while (narrow_down(q)) continue;
}

static bool is_lone_filter(const oxl_quantizer *q, const oxl_layer *layer) {
  const oxl_matrix *m = &layer->matrix;
  return m->groups > 1 && m->depth == m->taps && !input_wire(q, layer, 0)->integer &&
         !q->wires[layer->result->id].integer;
}

/* A depthwise convolution has few weights and little arithmetic. With floats on both sides it would
 * be no faster in integers, and it is often the layer that suffers most. */
void oxl_spare_lone_filters(oxl_quantizer *q) {
  bool has_others = false;
  if (q->settings.plain || q->settings.all_activations || q->settings.bits > 8) return;
  oxl_place_quantization(q);
  OXL_EACH_LAYER(layer, q)
  has_others |= layer->runs && layer->role == OXL_PRODUCT && !is_lone_filter(q, layer);
  OXL_EACH_LAYER(layer, q) {
    if (has_others && layer->runs && layer->role == OXL_PRODUCT && is_lone_filter(q, layer))
      layer->state = OXL_FLOAT_NO_GAIN;
  }
}
