#include <math.h>

#include "tools/quantize/emitter.h"

static const char *name_after(oxl_emitter *e, const oxl_value *like, const char *suffix) {
  size_t size = like ? strlen(like->name) + strlen(suffix) + 2 : 1;
  char *name = oxl_emitter_alloc(e, &e->scratch, (int64_t)size, 1);
  if (name && like) snprintf(name, size, "%s_%s", like->name, suffix);
  return name ? name : "";
}

const oxl_value *oxl_emit_stored(oxl_emitter *e, const oxl_value *like, const char *suffix,
                                 oxl_tensor tensor) {
  return oxl_patch_constant(&e->patch, like->graph, name_after(e, like, suffix), &tensor);
}

static const oxl_value *fresh(oxl_emitter *e, const oxl_value *like, const char *suffix) {
  return oxl_patch_value(&e->patch, e->graph, name_after(e, like, suffix));
}

static oxl_node_spec here(oxl_emitter *e, const char *op_type, const oxl_value *like,
                          const oxl_value *const *inputs, int count) {
  return (oxl_node_spec){op_type,           .name = name_after(e, like, op_type),
                         .graph = e->graph, .before = e->at,
                         .inputs = inputs,  .input_count = count,
                         .output_count = 1};
}

/* Gives the result, which is `like` with the suffix. */
static const oxl_value *add(oxl_emitter *e, const char *op_type, const oxl_value *like,
                            const char *suffix, const oxl_attr *attr,
                            const oxl_value *const *inputs, int count) {
  const oxl_value *result = fresh(e, like, suffix);
  oxl_node_spec spec = here(e, op_type, like, inputs, count);
  spec.outputs = &result;
  spec.attrs = attr;
  spec.attr_count = attr != NULL;
  return oxl_patch_add_node(&e->patch, &spec) ? result : NULL;
}

static oxl_attr int_attr(oxl_emitter *e, const char *name, int64_t number) {
  return oxl_make_int(&(oxl_rewrite){&e->patch}, name, number);
}

static const oxl_value *restore_weight(oxl_emitter *e, const oxl_value *like, oxl_coded coded) {
  const oxl_value *result = fresh(e, like, "dequantized");
  const oxl_value *inputs[] = {coded.codes, coded.scale, coded.zero};
  oxl_node_spec spec = here(e, "DequantizeLinear", like, inputs, coded.zero ? 3 : 2);
  oxl_attr attrs[] = {int_attr(e, "axis", coded.axis), int_attr(e, "block_size", coded.block)};
  spec.outputs = &result;
  spec.attrs = attrs;
  spec.attr_count = coded.block ? 2 : !coded.per_tensor;
  return oxl_patch_add_node(&e->patch, &spec) ? result : NULL;
}

/* ---- Values ---- */

static const oxl_wire *wire_of(const oxl_emitter *e, const oxl_value *value) {
  return &e->q->wires[value->id];
}

static const oxl_value *balanced(oxl_emitter *e, const oxl_value *value) {
  const oxl_wire *wire = wire_of(e, value);
  if (!wire->gains || (wire->folded && e->how != OXL_EMIT_SHADOWS)) return value;
  oxl_shape shape = {1, {wire->seen->channels}};
  for (const oxl_use *use = wire->value->uses; use; use = use->next) {
    const oxl_layer *reader = oxl_layer_of(e->q, use->node);
    if (!reader || reader->matrix.axis != 1) continue;
    while (shape.rank < reader->matrix.value->initializer->shape.rank - 1)
      shape.dims[shape.rank++] = 1;
  }
  const oxl_value *gains =
      oxl_emit_stored(e, value, "gains", (oxl_tensor){OXL_F32, shape, wire->gains});
  return add(e, "Mul", value, "balanced", NULL, OXL_INPUTS(value, gains));
}

static void declare(oxl_emitter *e, const oxl_value *value, const oxl_value *like,
                    oxl_dtype dtype) {
  oxl_type type =
      like->declared ? *like->declared : (oxl_type){OXL_TENSOR, .rank = OXL_UNKNOWN_RANK};
  type.dtype = dtype;
  oxl_patch_set_type(&e->patch, value, &type);
}

static oxl_coded *quantized(oxl_emitter *e, const oxl_value *value) {
  const oxl_quantize_settings *s = &e->q->settings;
  oxl_coded *coded = &e->coded[value->id];
  if (coded->codes) return coded;
  oxl_scaling scaling = wire_of(e, value)->scaling;
  oxl_dtype dtype = oxl_activation_type(s);
  uint8_t narrow = (uint8_t)scaling.zero;
  uint16_t wide = (uint16_t)scaling.zero;
  coded->scale = oxl_emit_stored(e, value, "scale", (oxl_tensor){OXL_F32, .data = &scaling.scale});
  coded->zero = oxl_emit_stored(
      e, value, "zero_point", (oxl_tensor){dtype, .data = s->bits == 8 ? (void *)&narrow : &wide});
  if (value->is_input && s->quantized_inputs && e->how == OXL_EMIT_FINAL) {
    declare(e, coded->codes = value, value, dtype);
  } else {
    const oxl_value *input = balanced(e, value);
    coded->codes = add(e, "QuantizeLinear", value, "quantized", NULL,
                       OXL_INPUTS(input, coded->scale, coded->zero));
  }
  return coded;
}

static const oxl_value *restored(oxl_emitter *e, const oxl_value *value) {
  oxl_coded *c = quantized(e, value);
  if (!c->restored)
    c->restored = add(e, "DequantizeLinear", value, "dequantized", NULL,
                      OXL_INPUTS(c->codes, c->scale, c->zero));
  return c->restored;
}

static oxl_coded quantized_on_the_fly(oxl_emitter *e, const oxl_value *value) {
  oxl_coded *coded = &e->coded[value->id];
  if (coded->codes && coded->codes->graph == e->graph) return *coded;
  const oxl_value *input = balanced(e, value);
  const oxl_value *results[] = {fresh(e, value, "quantized"), fresh(e, value, "scale"),
                                fresh(e, value, "zero_point")};
  oxl_node_spec spec = here(e, "DynamicQuantizeLinear", value, &input, 1);
  spec.outputs = results;
  spec.output_count = 3;
  oxl_patch_add_node(&e->patch, &spec);
  return *coded = (oxl_coded){results[0], results[1], results[2]};
}

/* ---- Layers. Each is either given new inputs, or replaced by other nodes. ---- */

typedef struct {
  oxl_layer *layer;
  const oxl_node *node;     /* The target's. */
  const oxl_value **inputs; /* With room for a bias. */
  int input_count;
  const oxl_value *result; /* If other nodes make it. */
} rewrite;

/* The last of the nodes that replace a layer. */
static void finish(oxl_emitter *e, rewrite *r, const char *op_type, const oxl_value *const *inputs,
                   int count) {
  const oxl_value *old = r->node->outputs[0];
  oxl_node_spec spec = here(e, op_type, old, inputs, count);
  r->result = e->how == OXL_EMIT_SHADOWS ? fresh(e, old, "twin") : old;
  spec.outputs = &r->result;
  spec.sources = &r->node;
  spec.source_count = 1;
  if (e->how != OXL_EMIT_SHADOWS) spec.replaces = r->node, spec.name = NULL;
  const oxl_node *made = oxl_patch_add_node(&e->patch, &spec);
  if (made && e->how == OXL_EMIT_FINAL) r->layer->final_id = made->id;
}

static void finish_with_bias(oxl_emitter *e, rewrite *r, const char *op_type, const oxl_value *a,
                             const oxl_value *b) {
  const oxl_value *bias = r->input_count > 2 ? r->inputs[2] : NULL;
  if (!bias) {
    finish(e, r, op_type, OXL_INPUTS(a, b));
    return;
  }
  const oxl_value *product =
      add(e, op_type, r->node->outputs[0], "product", NULL, OXL_INPUTS(a, b));
  finish(e, r, "Add", OXL_INPUTS(product, bias));
}

static void multiply_dynamically(oxl_emitter *e, rewrite *r, oxl_coded w) {
  const oxl_value *y = r->node->outputs[0];
  oxl_coded x = quantized_on_the_fly(e, r->inputs[0]);
  oxl_attr to = int_attr(e, "to", OXL_F32);
  const oxl_value *sums =
      add(e, "MatMulInteger", y, "sums", NULL, OXL_INPUTS(x.codes, w.codes, x.zero, w.zero));
  const oxl_value *floats = add(e, "Cast", y, "floats", &to, OXL_INPUTS(sums));
  finish_with_bias(e, r, "Mul", floats,
                   add(e, "Mul", y, "unit", NULL, OXL_INPUTS(x.scale, w.scale)));
}

/* In the unit of the sums, or NULL if it does not fit. Sums of 16 bits are so fine that a bias may
 * need a coarser unit. Left in float, ONNX Runtime would put it in theirs, and overflow. */
static const oxl_value *integer_bias(oxl_emitter *e, const rewrite *r, const oxl_coded_product *p,
                                     const oxl_value *like) {
  int64_t count = r->layer->matrix.outputs;
  float input_scale = wire_of(e, r->node->inputs[0].value)->scaling.scale;
  float *units = oxl_emitter_alloc(e, &e->scratch, count, sizeof *units);
  int32_t *codes = oxl_emitter_alloc(e, &e->scratch, count, sizeof *codes);
  if (!codes) return NULL;
  float least = 0;
  for (int64_t i = 0; e->q->settings.bits > 8 && i < count; i++)
    least = fmaxf(least, fabsf(p->bias[i]) * 0x1p-29F);
  for (int64_t i = 0; i < count; i++) {
    units[i] = fmaxf(input_scale * p->weight.scales[i], least);
    double steps = nearbyint((double)p->bias[i] / units[i]);
    if (!(fabs(steps) < 0x1p30)) return NULL;
    codes[i] = (int32_t)steps;
  }
  oxl_shape each = p->weight.per_tensor ? (oxl_shape){0} : OXL_SHAPE(count);
  oxl_coded coded = {
      oxl_emit_stored(e, like, "quantized", (oxl_tensor){OXL_I32, OXL_SHAPE(count), codes}),
      oxl_emit_stored(e, like, "scale", (oxl_tensor){OXL_F32, each, units}),
      .per_tensor = p->weight.per_tensor};
  return restore_weight(e, like, coded);
}

/* Where a MatMul's bias is read, or NULL. */
static const oxl_use *added_bias(const rewrite *r) {
  const oxl_node *sum = oxl_only_reader(r->node->outputs[0]);
  for (int i = 0; oxl_node_is(sum, "Add") && i < 2; i++)
    if (oxl_is_plain_bias(sum->inputs[i].value, r->layer->matrix.outputs)) return &sum->inputs[i];
  return NULL;
}

static void emit_product(oxl_emitter *e, rewrite *r) {
  const oxl_quantize_settings *s = &e->q->settings;
  const oxl_value *weight =
      r->inputs[1]->initializer ? r->inputs[1] : r->inputs[1]->producer->inputs[0].value;
  bool matmul = oxl_node_is(r->node, "MatMul"), whole = r->layer->role == OXL_PRODUCT;
  const oxl_use *added =
      matmul && e->how != OXL_EMIT_SHADOWS && !s->plain && !wire_of(e, r->layer->result)->needed
          ? added_bias(r)
          : NULL;
  const oxl_value *bias = added ? added->value : oxl_node_input(r->node, 2);
  bool has_bias = whole && (bias ? oxl_is_plain_bias(bias, r->layer->matrix.outputs) : !matmul) &&
                  (s->mode == OXL_STATIC || wire_of(e, r->inputs[0])->seen);
  oxl_coded_product p = oxl_code_product(e, r->layer, weight, bias, has_bias);
  if (e->patch.status != OXL_OK) return;
  if (p.bias) {
    oxl_shape shape = bias ? bias->initializer->shape : OXL_SHAPE(r->layer->matrix.outputs);
    bool in_sums = !added && s->mode == OXL_STATIC;
    const oxl_value *like = bias ? bias : weight;
    const oxl_value *made = in_sums ? integer_bias(e, r, &p, like) : NULL;
    if (!made) made = oxl_emit_stored(e, like, "corrected", (oxl_tensor){OXL_F32, shape, p.bias});
    if (added)
      oxl_patch_set_use(&e->patch, added, made);
    else
      r->inputs[2] = made, r->input_count = 3;
  }
  if (whole && s->mode == OXL_DYNAMIC) {
    multiply_dynamically(e, r, p.weight);
    return;
  }
  r->inputs[1] = restore_weight(e, weight, p.weight);
  if (oxl_node_is(r->node, "Gemm") && s->mode != OXL_STATIC)
    finish_with_bias(e, r, "MatMul", r->inputs[0], r->inputs[1]);
}

static void emit_stored(oxl_emitter *e, rewrite *r) {
  const oxl_node *node = r->node;
  int axis = oxl_node_is(node, "Conv") || oxl_attr_int(node, "transB", 0) ? 0
             : oxl_node_is(node, "MatMul") ? r->inputs[1]->initializer->shape.rank - 1
                                           : 1;
  for (int i = 1; i <= 1 + oxl_is_one_of(node, "LSTM GRU RNN") && i < r->input_count; i++) {
    const oxl_weight *weight = oxl_constant_weight(r->inputs[i]);
    if (weight && weight->dtype == OXL_F32 && weight->shape.rank > axis &&
        oxl_shape_count(&weight->shape))
      r->inputs[i] = restore_weight(e, r->inputs[i], oxl_code_weight(e, r->inputs[i], axis));
  }
}

/* Only the rows that are looked up become floats. */
static void emit_table(oxl_emitter *e, rewrite *r) {
  const oxl_value *table = r->inputs[0], *indices = r->inputs[1], *y = r->node->outputs[0];
  oxl_coded coded = oxl_code_weight(e, table, 0);
  if (e->patch.status != OXL_OK) return;
  const oxl_value *rows = add(e, "Gather", y, "rows", NULL, OXL_INPUTS(coded.codes, indices));
  if (e->q->settings.per_tensor) {
    finish(e, r, "DequantizeLinear", OXL_INPUTS(rows, coded.scale));
    return;
  }
  oxl_tensor column = {OXL_F32, OXL_SHAPE(table->initializer->shape.dims[0], 1),
                       (void *)coded.scales};
  const oxl_value *scales = oxl_emit_stored(e, table, "scales", column);
  const oxl_value *one =
      oxl_emit_stored(e, table, "one", (oxl_tensor){OXL_F32, .data = &(float){1}});
  const oxl_value *steps = add(e, "DequantizeLinear", y, "steps", NULL, OXL_INPUTS(rows, one));
  scales = add(e, "Gather", y, "scales", NULL, OXL_INPUTS(scales, indices));
  finish(e, r, "Mul", OXL_INPUTS(steps, scales));
}

static void add_twin(oxl_emitter *e, rewrite *r) {
  const oxl_node *node = r->node;
  const oxl_value *outputs[3] = {0}, *own = NULL;
  oxl_node_spec spec = here(e, node->op_type, r->layer->result, r->inputs, r->input_count);
  for (spec.output_count = 0; !own; spec.output_count++) own = node->outputs[spec.output_count];
  if (!r->result) {
    r->result = outputs[spec.output_count - 1] = fresh(e, own, "twin");
    spec.outputs = outputs;
    spec.attrs = node->attrs;
    spec.attr_count = node->attr_count;
    oxl_patch_add_node(&e->patch, &spec);
  }
  e->at = node->next;
  const oxl_value *terms[] = {add(e, "Sub", own, "error", NULL, OXL_INPUTS(r->result, own)), own};
  for (int i = 0; i < 2; i++) {
    const oxl_value *sum = add(e, "ReduceSumSquare", own, "power", NULL, &terms[i], 1);
    oxl_patch_has_memory(&e->patch, OXL_PUSH(&e->outputs, sum));
  }
}

/* A value with gains in it is no longer what its name said. */
static void rename_balanced(oxl_emitter *e, const oxl_value *value) {
  oxl_patch_rename_value(&e->patch, value,
                         oxl_patch_fresh_name(&e->patch, name_after(e, value, "balanced")));
}

static void emit_node(oxl_emitter *e, const oxl_node *node) {
  oxl_layer *layer = oxl_layer_of(e->q, node);
  bool shadows = e->how == OXL_EMIT_SHADOWS, runs = layer && layer->runs;
  if (shadows && !(layer && oxl_has_shadow(layer))) return;
  rewrite r = {layer, node, .input_count = node->input_count};
  r.inputs = oxl_emitter_alloc(e, &e->scratch, node->input_count + 3, sizeof(const oxl_value *));
  if (!r.inputs) return;
  int data = runs && e->q->settings.mode == OXL_STATIC ? oxl_data_inputs(layer) : 0;
  for (int i = 0; i < node->input_count; i++) {
    const oxl_value *value = r.inputs[i] = node->inputs[i].value;
    bool integer = value && !shadows && wire_of(e, value)->integer;
    if (i < data || integer) r.inputs[i] = restored(e, value);
  }
  if (runs && layer->matrix.value) emit_product(e, &r);
  if (runs && layer->role == OXL_STORED && !layer->matrix.value) emit_stored(e, &r);
  if (runs && layer->role == OXL_TABLE) emit_table(e, &r);
  if (shadows) {
    add_twin(e, &r);
    return;
  }
  if (r.input_count > node->input_count && !r.result)
    oxl_patch_set_node_inputs(&e->patch, node, r.inputs, r.input_count);
  for (int i = 0; r.input_count == node->input_count && !r.result && i < r.input_count; i++)
    if (r.inputs[i] != node->inputs[i].value)
      oxl_patch_set_use(&e->patch, &node->inputs[i], r.inputs[i]);
  if (runs && wire_of(e, layer->result)->folded && e->how == OXL_EMIT_FINAL) {
    rename_balanced(e, layer->result);
    if (layer->activation) rename_balanced(e, node->outputs[0]);
  }
}

/* What a subgraph reads in integers is restored outside it, where all can see that. */
static void restore_captures(oxl_emitter *e, const oxl_graph *inner) {
  oxl_value_list captures = {0};
  if (e->patch.status == OXL_OK)
    e->patch.status = oxl_graph_captures(inner, &captures, e->patch.err);
  for (size_t i = 0; i < captures.count; i++)
    if (wire_of(e, captures.items[i])->integer) restored(e, captures.items[i]);
  oxl_free((void *)captures.items);
}

static void emit_graph(oxl_emitter *e, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node && e->patch.status == OXL_OK; node = node->next) {
    e->graph = graph;
    e->at = node;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (!graph->owner && e->how != OXL_EMIT_SHADOWS) restore_captures(e, inner);
    }
    emit_node(e, node);
    oxl_arena_free(&e->scratch);
    OXL_EACH_SUBGRAPH(inner, node) emit_graph(e, inner);
  }
}

/* The integers take the output's name. */
static void emit_outputs(oxl_emitter *e, const oxl_graph *graph) {
  const oxl_quantize_settings *s = &e->q->settings;
  e->graph = graph;
  e->at = NULL;
  for (size_t i = 0; i < graph->input_count; i++)
    if (wire_of(e, graph->inputs[i])->integer) quantized(e, graph->inputs[i]);
  for (size_t i = 0; s->quantized_outputs && i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!wire_of(e, value)->needed) continue;
    bool final = e->how == OXL_EMIT_FINAL;
    oxl_patch_set_use(&e->patch, &graph->outputs[i],
                      final ? quantized(e, value)->codes : restored(e, value));
  }
}

static oxl_status apply(oxl_emitter *e) {
  OXL_TRY(oxl_patch_apply(&e->patch));
  oxl_patch_restart(&e->patch, e->patch.label);
  return OXL_OK;
}

static oxl_status name_outputs(oxl_emitter *e, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *codes = graph->outputs[i].value;
    if (codes->id < e->q->value_count || codes->declared) continue;
    const oxl_value *floats = codes->producer->inputs[0].value;
    const char *name = floats->name;
    declare(e, codes, floats, oxl_activation_type(&e->q->settings));
    if (floats->is_input) continue;
    oxl_patch_set_type(&e->patch, floats, NULL);
    oxl_patch_rename_value(&e->patch, floats,
                           oxl_patch_fresh_name(&e->patch, name_after(e, floats, "float")));
    OXL_TRY(apply(e));
    oxl_patch_rename_value(&e->patch, codes, name);
    OXL_TRY(apply(e));
  }
  return apply(e);
}

static void drop_unused(oxl_emitter *e, const oxl_graph *graph, bool weights) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) drop_unused(e, inner, weights);
    if (oxl_node_is(node, "Transpose") && node->outputs[0] && !node->outputs[0]->uses)
      oxl_patch_remove_node(&e->patch, node);
  }
  for (size_t i = 0; weights && i < graph->initializer_count; i++)
    if (!graph->initializers[i]->uses && !graph->initializers[i]->is_input)
      oxl_patch_set_initializer(&e->patch, graph->initializers[i], NULL);
}

static oxl_status emit_all(oxl_emitter *e, const oxl_graph *graph) {
  emit_graph(e, graph);
  if (e->how == OXL_EMIT_SHADOWS)
    oxl_patch_set_outputs(&e->patch, graph, e->outputs.items, e->outputs.count);
  else
    emit_outputs(e, graph);
  OXL_TRY(apply(e));
  if (e->how != OXL_EMIT_FINAL) return OXL_OK;
  OXL_TRY(name_outputs(e, graph));
  drop_unused(e, graph, false);
  OXL_TRY(apply(e));
  drop_unused(e, graph, true);
  return apply(e);
}

oxl_status oxl_emit_quantized(oxl_quantizer *q, oxl_model *target, oxl_emitting how) {
  OXL_TRY(oxl_settle_scales(q));
  oxl_emitter e = {q, how, oxl_patch_begin(target, "quantize", q->err),
                   oxl_alloc(q->value_count + 1, sizeof(oxl_coded))};
  oxl_status status = e.coded ? emit_all(&e, target->graph) : oxl_no_memory(q->err);
  oxl_patch_free(&e.patch);
  oxl_free(e.coded);
  oxl_free((void *)e.outputs.items);
  oxl_arena_free(&e.arena);
  oxl_arena_free(&e.scratch);
  return status;
}
