/* Fixes for a node at fault. One for shapes is offered only when the operator's own shape rule
 * accepts the inputs that it would give, so no operator needs code of its own here. */
#include <inttypes.h>
#include <math.h>

#include "workspace/building/advice.h"
#include "workspace/building/layers.h"

enum { MOST_SLOTS = 16, ODD_SIZE = 7919 };

static const oxl_fact *fact_in(const oxl_advice *a, int slot) {
  return oxl_facts_of(a->call->workspace->facts, oxl_node_input(a->node, slot));
}

static oxl_label size_in(const oxl_advice *a, int slot) {
  return oxl_value_size_label(a->call->workspace, a->node->inputs[slot].value);
}

static void offer_insert(oxl_advice *a, int slot, const char *label, const char *op,
                         const char *rest) {
  oxl_offer(a, label, "insert %s #%u %s%sbefore #%u", op, a->node->inputs[slot].value->id, rest,
            *rest ? " " : "", a->node->id);
}

/* ---- What is missing ---- */

/* The nearest one above the node that nothing reads. */
static const oxl_value *loose_end(const oxl_node *node) {
  for (const oxl_node *other = node->previous; other; other = other->previous)
    if (oxl_node_output(other, 0) && !other->outputs[0]->uses) return other->outputs[0];
  for (size_t i = node->graph->input_count; i-- > 0;)
    if (!node->graph->inputs[i]->uses) return node->graph->inputs[i];
  return NULL;
}

static void offer_constant(oxl_advice *a, int slot, const char *name) {
  static const struct {
    const char *operators, *slot, *value;
  } usual[] = {{"Add Sub", "B", "0"},
               {"Mul Div", "B", "1"},
               {"Pow", "Y", "2"},
               {"Reshape", "shape", "[0,-1]"},
               {"Unsqueeze", "axes", "[0]"},
               {"TopK", "K", "[1]"},
               {"PRelu", "slope", "0.25"},
               {"CumSum CumProd", "axis", "-1"},
               {"Gather", "indices", "[0]"},
               {"Slice", "starts", "[0]"},
               {"Slice", "ends", "[1]"},
               {"Greater Less Equal", "B", "0"}};
  for (size_t i = 0; i < OXL_COUNT(usual); i++)
    if (!strcmp(usual[i].slot, name) && oxl_is_among(a->node->op_type, usual[i].operators) &&
        !(strchr(usual[i].value, '.') && oxl_dtype_is_integer(fact_in(a, 0)->dtype)))
      oxl_offer(a, OXL_LABEL("Start with %s", usual[i].value), "connect %s #%u %d", usual[i].value,
                a->node->id, slot + 1);
}

static bool advise_on_slots(oxl_advice *a, const oxl_signature *signature) {
  const oxl_node *node = a->node;
  int named = signature ? signature->inputs.count : 1;
  for (int i = 0; i < oxl_max(named, node->input_count); i++) {
    const oxl_value *value = oxl_node_input(node, i);
    const oxl_param *param = signature ? oxl_param_at(signature->inputs, i) : NULL;
    bool needed =
        param ? param->presence == OXL_REQUIRED || param->presence == OXL_ONE_OR_MORE : !i;
    if (value ? oxl_value_is_defined(value) : !needed) continue;
    if (value)
      oxl_explain(a, "It reads '%.200s', which nothing makes any more.", value->name);
    else if (!i)
      oxl_explain(a, "Nothing is connected to it yet. Drag a wire to the dot on its top.");
    else
      oxl_explain(a, "Its input %s is empty. Connect a wire to it, or type in a number.",
                  param->name);
    const oxl_value *end = loose_end(node);
    if (end)
      oxl_offer(a, OXL_LABEL("Connect '%.60s'", end->name), "connect #%u #%u %d", end->id, node->id,
                i + 1);
    if (param) offer_constant(a, i, param->name);
    if (value && value->declared && value->graph == oxl_scope(a->call->workspace))
      oxl_offer(a, "Make that an input", "add-input #%u", value->id);
    return true;
  }
  return false;
}

static bool advise_on_attributes(oxl_advice *a, const oxl_signature *signature) {
  const oxl_node *node = a->node;
  for (int i = 0; !signature->is_open && i < node->attr_count; i++) {
    const char *name = node->attrs[i].name;
    if (!name || oxl_attr_spec_find(signature, name) || strpbrk(name, " '\"\n")) continue;
    oxl_explain(a, "%s has no setting called '%.80s'.", node->op_type, name);
    oxl_offer(a, "Remove it", "unset #%u %.200s", node->id, name);
    return true;
  }
  if (oxl_is_constant_node(node) && !node->attr_count) {
    oxl_explain(a, "It has no value yet.");
    oxl_offer(a, "Start with 1", "set #%u value=float32:1", node->id);
    return true;
  }
  for (int i = 0; i < signature->attrs.count; i++) {
    const char *name = signature->attrs.items[i].name;
    if (signature->attrs.items[i].presence != OXL_REQUIRED || oxl_attr_named(node, name)) continue;
    const char *value = oxl_note_on_attribute(node, name)->first_value;
    int rank = fact_in(a, 0)->shape.rank;
    if (!strcmp(name, "kernel_shape")) value = rank == 3 ? "[2]" : rank == 5 ? "[2,2,2]" : value;
    oxl_explain(a, "Its setting '%s' needs a value.", name);
    if (value)
      oxl_offer(a, OXL_LABEL("Start with %s", value), "set #%u %s=%s", node->id, name, value);
    return true;
  }
  return false;
}

/* ---- Element types ---- */

static void offer_cast(oxl_advice *a, int slot, oxl_dtype dtype) {
  const oxl_value *value = a->node->inputs[slot].value;
  const char *name = oxl_dtype_name(dtype);
  offer_insert(a, slot, OXL_LABEL("Convert '%.60s' to %s", value->name, name), "Cast",
               OXL_LABEL("to=%s", name));
}

static oxl_dtype usual_dtype(uint32_t allowed) {
  static const oxl_dtype liked[] = {OXL_F32, OXL_I64, OXL_BOOL, OXL_U8};
  for (size_t i = 0; i < OXL_COUNT(liked); i++)
    if (allowed & OXL_TYPE_BIT(liked[i])) return liked[i];
  return allowed ? (oxl_dtype)__builtin_ctz(allowed) : OXL_NO_DTYPE;
}

/* Of two types that ought to be one, that which loses less. */
static bool holds_more(oxl_dtype a, oxl_dtype b) {
  if (oxl_dtype_is_float(a) != oxl_dtype_is_float(b)) return oxl_dtype_is_float(a);
  return oxl_dtype_bits(a) >= oxl_dtype_bits(b);
}

static bool advise_on_types(oxl_advice *a, const oxl_signature *signature) {
  for (int i = 0; i < a->node->input_count; i++) {
    const oxl_param *param = oxl_param_at(signature->inputs, i);
    oxl_dtype dtype = fact_in(a, i)->dtype, partner = OXL_NO_DTYPE;
    if (!param || !dtype || fact_in(a, i)->kind != OXL_TENSOR) continue;
    uint32_t allowed = param->types->tensors;
    for (int k = 0; param->group && k < oxl_min(a->node->input_count, MOST_SLOTS); k++) {
      const oxl_param *other = oxl_param_at(signature->inputs, k);
      oxl_dtype its = fact_in(a, k)->dtype;
      if (other && other->group == param->group && its && its != dtype &&
          allowed & OXL_TYPE_BIT(its))
        partner = its;
    }
    const char *name = a->node->inputs[i].value->name;
    bool refused = !(allowed & OXL_TYPE_BIT(dtype));
    if (refused ? !allowed : !partner || !holds_more(partner, dtype)) continue;
    if (refused)
      oxl_explain(a, "'%.200s' holds %s values, which it cannot take.", name,
                  oxl_dtype_name(dtype));
    else
      oxl_explain(a, "'%.200s' holds %s values and another input %s ones. They must be alike.",
                  name, oxl_dtype_name(dtype), oxl_dtype_name(partner));
    offer_cast(a, i, partner ? partner : usual_dtype(allowed));
    return true;
  }
  return false;
}

/* ---- Shapes ---- */

/* The node with other inputs than it has. */
typedef struct {
  oxl_advice *advice;
  const oxl_layer_kind *layer; /* Or NULL. A layer's weights would follow its input. */
  oxl_symbols *symbols;
  oxl_fact facts[MOST_SLOTS];
} trial;

/* An open size fits anything, so a trial gives it a number that fits nothing by chance. */
static void pin_sizes(oxl_shape *shape) {
  for (int i = 0; i < shape->rank; i++)
    if (!oxl_dim_is_number(shape->dims[i])) shape->dims[i] = ODD_SIZE;
}

static void reset(trial *t) {
  for (int i = 0; i < t->advice->node->input_count; i++) {
    t->facts[i] = *fact_in(t->advice, i);
    pin_sizes(&t->facts[i].shape);
  }
}

static bool passes(trial *t) {
  const oxl_node *node = t->advice->node;
  int rank = t->facts->shape.rank;
  if (t->layer) return rank >= t->layer->least_rank && rank <= t->layer->most_rank;
  oxl_arena *scratch = t->advice->call->scratch;
  oxl_arena_mark mark = oxl_arena_save(scratch);
  const oxl_fact *inputs[MOST_SLOTS];
  for (int i = 0; i < node->input_count; i++)
    inputs[i] = node->inputs[i].value ? &t->facts[i] : NULL;
  oxl_error ignored;
  oxl_inference c = {.node = node,
                     .inputs = inputs,
                     .outputs = OXL_NEW(scratch, oxl_fact, (size_t)node->output_count + 1),
                     .symbols = t->symbols,
                     .arena = scratch,
                     .attrs = oxl_arena_alloc(scratch, OXL_MAX_ATTRS_SIZE, 1),
                     .err = &ignored,
                     .optimistic = true};
  c.op = oxl_op_resolve(node, &c.signature);
  bool passed = c.outputs && c.attrs && c.op && oxl_infer_node(&c) == OXL_OK;
  oxl_arena_rewind(scratch, mark);
  return passed;
}

static bool passes_with(trial *t, int slot, oxl_shape shape) {
  reset(t);
  pin_sizes(&shape);
  t->facts[slot] = (oxl_fact){OXL_TENSOR, t->facts[slot].dtype, shape};
  return passes(t);
}

/* A Gemm takes nothing but rows, so it needs them even if its weight is wrong too. */
static bool wants_rows(trial *t, int slot) {
  const oxl_shape *now = &fact_in(t->advice, slot)->shape;
  return now->rank > 2 &&
         ((!slot && !strcmp(t->advice->node->op_type, "Gemm")) ||
          passes_with(t, slot,
                      OXL_SHAPE(now->dims[0], oxl_dim_span(t->symbols, now, 1, now->rank))));
}

static void try_transpose(trial *t, int slot, oxl_shape order, const char *label, const char *why) {
  const oxl_shape *now = &fact_in(t->advice, slot)->shape;
  oxl_shape moved = {order.rank};
  if (now->rank != order.rank || t->layer) return;
  for (int i = 0; i < order.rank; i++) moved.dims[i] = now->dims[order.dims[i]];
  if (!passes_with(t, slot, moved)) return;
  oxl_explain(t->advice, "'%.200s' is %s: %s.", t->advice->node->inputs[slot].value->name,
              size_in(t->advice, slot).text, why);
  offer_insert(t->advice, slot, label, "Transpose",
               OXL_LABEL("perm=%s", oxl_shape_label(&order).text));
}

static void try_new_axis(trial *t, int slot, int axis, const char *label) {
  const oxl_shape *now = &fact_in(t->advice, slot)->shape;
  oxl_shape more = {now->rank + 1};
  if (now->rank < axis || more.rank > OXL_MAX_RANK) return;
  for (int i = 0; i < more.rank; i++) more.dims[i] = i == axis ? 1 : now->dims[i - (i > axis)];
  if (!passes_with(t, slot, more)) return;
  enum { FIRST_WITH_AXES_INPUT = 13 };
  bool as_input = oxl_graph_opset(t->advice->node->graph, "") >= FIRST_WITH_AXES_INPUT;
  oxl_explain(t->advice, "It needs one more axis than %s has.", size_in(t->advice, slot).text);
  offer_insert(t->advice, slot, label, "Unsqueeze",
               OXL_LABEL("%s[%d]", as_input ? "" : "axes=", axis));
}

static void try_rearranging(trial *t, int slot) {
  oxl_advice *a = t->advice;
  const oxl_shape *now = &fact_in(a, slot)->shape;
  const int64_t *dims = now->dims;
  if (wants_rows(t, slot)) {
    oxl_explain(a, "It needs one flat row of numbers for each example, but gets %s.",
                size_in(a, slot).text);
    enum { FIRST_WITH_AXES_INPUT = 18 };
    bool as_input = oxl_graph_opset(a->node->graph, "") >= FIRST_WITH_AXES_INPUT;
    /* Flattened, a sequence of any length would be rows of any length, which no weight fits. */
    if (now->rank == 3 && !oxl_dim_is_number(dims[1]) && oxl_dim_is_number(dims[2]))
      offer_insert(a, slot, "Average over the sequence", "ReduceMean",
                   as_input ? "[1] keepdims=0" : "axes=[1] keepdims=0");
    else
      offer_insert(a, slot, "Insert Flatten", "Flatten", "");
  }
  try_transpose(t, slot, OXL_SHAPE(0, 3, 1, 2), "Move the channels first",
                "its channels seem to come last, but must come before the height and width");
  try_transpose(t, slot, OXL_SHAPE(1, 0), "Insert Transpose",
                "it would fit with its rows and columns swapped");
  try_transpose(t, slot, OXL_SHAPE(0, 2, 1), "Insert Transpose",
                "it would fit with its last two axes swapped");
  bool has_rows = now->rank == 2 && oxl_dim_is_number(dims[1]) && dims[1] <= OXL_MAX_ELEMENTS;
  int64_t side = has_rows ? llround(sqrt((double)dims[1])) : 0;
  if (side > 2 && side * side == dims[1] &&
      passes_with(t, slot, OXL_SHAPE(dims[0], 1, side, side))) {
    oxl_explain(a, "It needs pictures, but gets flat rows of %s.", size_in(a, slot).text);
    offer_insert(a, slot, OXL_LABEL("Reshape to pictures of %" PRId64 "×%" PRId64, side, side),
                 "Reshape", OXL_LABEL("[0,1,%" PRId64 ",%" PRId64 "]", side, side));
  }
  if (json_array_size(a->fixes)) return;
  try_new_axis(t, slot, 1, "Add an axis of size 1 after the batch");
  try_new_axis(t, slot, 0, "Add an axis for the batch");
}

static bool is_weight(const oxl_advice *a, int slot) {
  const oxl_value *value = oxl_node_input(a->node, slot);
  return value && oxl_is_stored(value) && oxl_dtype_is_float(fact_in(a, slot)->dtype) &&
         !value->uses->next;
}

static const char *filler_for(const oxl_advice *a, int slot, const oxl_shape *shape) {
  if (shape->rank > 1) return "he";
  oxl_label name = oxl_slot_label(a->node, false, slot);
  return oxl_is_among(name.text, "scale Scale var input_var") ? "ones" : "zeros";
}

/* Gives the size `to` to one axis of a weight, and to the lists beside it that have its old one. */
static bool try_resizing(trial *t, int slot, int axis, int64_t to, bool lists_too) {
  oxl_advice *a = t->advice;
  int64_t from = fact_in(a, slot)->shape.dims[axis];
  if (from == to || to < 1) return false;
  oxl_text lines = {0};
  int count = 0;
  reset(t);
  for (int i = 0; i < a->node->input_count; i++) {
    oxl_shape shape = t->facts[i].shape;
    if (i != slot && !(lists_too && is_weight(a, i) && shape.rank == 1 && *shape.dims == from))
      continue;
    shape.dims[i == slot ? axis : 0] = to;
    t->facts[i] = (oxl_fact){OXL_TENSOR, t->facts[i].dtype, shape};
    oxl_text_printf(&lines, " 'weight #%u %s %s'", a->node->inputs[i].value->id,
                    oxl_shape_label(&shape).text, filler_for(a, i, &shape));
    count++;
  }
  bool passed = !lines.failed && passes(t);
  if (passed) {
    oxl_explain(a, "Its weight '%.200s' is made for a size of %" PRId64 ", but gets %" PRId64 ".",
                a->node->inputs[slot].value->name, from, to);
    if (count > 1)
      oxl_offer(a, "Resize the weights, with new values", "together%s", lines.data);
    else
      oxl_offer(a, "Resize the weight, with new values", "%.*s", (int)lines.size - 3,
                lines.data + 2);
  }
  oxl_text_free(&lines);
  return passed;
}

/* The size that is wanted is one that another input has. */
static bool try_resizing_axis(trial *t, int slot, int axis) {
  oxl_advice *a = t->advice;
  int64_t groups = oxl_max(oxl_attr_int(a->node, "group", 1), 1);
  for (int other = 0; other < a->node->input_count; other++) {
    const oxl_fact *fact = fact_in(a, other);
    for (int i = fact->kind && other != slot ? fact->shape.rank : 0; i-- > 0;) {
      oxl_dim size = fact->shape.dims[i];
      /* A size of 1 would fit anything that broadcasts. */
      if (oxl_dim_is_number(size) && (size > 1 || (i == 1 && axis < 2)) &&
          (try_resizing(t, slot, axis, size, false) || try_resizing(t, slot, axis, size, true) ||
           try_resizing(t, slot, axis, size / groups, false)))
        return true;
    }
  }
  return false;
}

static void advise_on_shapes(trial *t) {
  oxl_advice *a = t->advice;
  for (int i = 0; i < a->node->input_count && !json_array_size(a->fixes); i++)
    if (fact_in(a, i)->kind == OXL_TENSOR && fact_in(a, i)->shape.rank >= 0 &&
        !oxl_is_stored(a->node->inputs[i].value))
      try_rearranging(t, i);
  for (int i = 0; i < a->node->input_count; i++)
    for (int axis = 0; is_weight(a, i) && axis < fact_in(a, i)->shape.rank; axis++)
      if (try_resizing_axis(t, i, axis)) return;
}

/* ---- Layers ---- */

static bool advise_on_layer(trial *t, const oxl_layer_kind *kind) {
  oxl_advice *a = t->advice;
  const oxl_fact *input = fact_in(a, 0);
  int rank = input->shape.rank;
  if (input->kind != OXL_TENSOR || rank < 0) return false;
  if (input->dtype && !oxl_is_layer_dtype(input->dtype)) {
    oxl_explain(a, "It needs floats, but gets %s values.", oxl_dtype_name(input->dtype));
    offer_cast(a, 0, OXL_F32);
  } else if (rank < kind->least_rank || rank > kind->most_rank) {
    oxl_explain(a, "It needs %s, but gets %s.", kind->wants, size_in(a, 0).text);
    t->layer = kind;
    try_rearranging(t, 0);
  } else if (oxl_layer_lacks_size(a->call->workspace, a->node)) {
    oxl_explain(a,
                "It cannot size its weights for %s. In the input's shape, put a number in place of "
                "each word but the batch.",
                size_in(a, 0).text);
  } else if (oxl_layer_misfits(a->call, a->node)) {
    oxl_explain(a, "Its weights do not fit %s. They have been changed, so it has kept them.",
                size_in(a, 0).text);
    oxl_offer(a, "Resize the weights, with new values", "layer #%u", a->node->id);
  } else {
    return false;
  }
  return true;
}

void oxl_advise_on_node(oxl_advice *a) {
  const oxl_node *node = a->node;
  const oxl_signature *signature = oxl_signature_find(node);
  trial t = {a, NULL, (oxl_symbols *)oxl_facts_symbols(a->call->workspace->facts)};
  bool can_try = node->input_count <= MOST_SLOTS;
  OXL_EACH_SUBGRAPH(inner, node) can_try = false;
  oxl_layer layer;
  if (advise_on_slots(a, signature)) return;
  if (can_try && oxl_read_layer(node, &layer) && advise_on_layer(&t, layer.kind)) return;
  if (!signature || advise_on_attributes(a, signature) || advise_on_types(a, signature)) return;
  if (can_try) advise_on_shapes(&t);
}
