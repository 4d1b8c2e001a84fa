/* Makes deferred values. All the deferred work that a value rests on becomes one step: a formula,
 * or a product or convolution with the rest as its epilogue. */
#include <string.h>

#include "kernels/integer_gemm.h"
#include "lower/instructions.h"
#include "lower/lowering.h"

/* An argument is an operation's index, or the complement of a leaf's. */
typedef struct {
  oxl_opcode opcode;
  int args[3];
  int buffer;
} operation;

/* With room to measure three full formulas and an operation on them. */
enum { MOST_OPERATIONS = 3 * OXL_MAX_INSTRUCTIONS + 1 };

typedef struct {
  oxl_dtype compute;
  oxl_view leaves[2 * MOST_OPERATIONS + 1];
  operation operations[MOST_OPERATIONS];
  int leaf_count, operation_count;
  oxl_node_set nodes;
} expression;

oxl_view oxl_defer(oxl_lowering *l, oxl_view result, oxl_recipe recipe) {
  oxl_recipe *kept = oxl_lowering_alloc(l, 1, sizeof *kept);
  recipe.node = l->node ? l->node->node : NULL;
  recipe.result = oxl_save_view(l, &result);
  if (l->status != OXL_OK || oxl_shape_count(&result.shape) == 0) return result;
  *kept = recipe;
  oxl_buffer_of(l, &result)->recipe = kept;
  return result;
}

oxl_view oxl_defer_anchor(oxl_lowering *l, oxl_view result, oxl_anchor anchor,
                          const oxl_view *operands) {
  for (int i = 0; i < anchor.operand_count; i++) {
    oxl_force(l, &operands[i]);
    anchor.operands[i] = oxl_save_view(l, &operands[i]);
  }
  oxl_anchor *kept = oxl_lowering_alloc(l, 1, sizeof *kept);
  if (!kept) return result;
  *kept = anchor;
  return oxl_defer(
      l, result,
      (oxl_recipe){.anchor = kept, .compute = result.dtype, .leaves = 1, .holds_anchor = true});
}

const oxl_recipe *oxl_recipe_of(const oxl_lowering *l, const oxl_view *x) {
  const oxl_recipe *recipe = oxl_buffer_of(l, x)->recipe;
  if (!recipe) return NULL;
  oxl_view whole = oxl_load_view(recipe->result);
  return oxl_same_view(x, &whole) ? recipe : NULL;
}

static void note_node(oxl_node_set *set, const oxl_node *node) {
  for (int i = 0; i < set->count; i++)
    if (set->nodes[i] == node) return;
  if (node && set->count < (int)OXL_COUNT(set->nodes)) set->nodes[set->count++] = node;
}

/* Whatever could not join the expression was forced when its reader was deferred. */
static int gather(const oxl_lowering *l, expression *e, const oxl_view *x) {
  const oxl_recipe *recipe = oxl_buffer_of(l, x)->recipe;
  if (!recipe || recipe->anchor) {
    for (int i = 0; i < e->leaf_count; i++)
      if (oxl_same_view(&e->leaves[i], x)) return ~i;
    e->leaves[e->leaf_count] = *x;
    return ~e->leaf_count++;
  }
  for (int i = 0; i < e->operation_count; i++)
    if (e->operations[i].buffer == x->buffer) return i;
  operation next = {recipe->opcode, .buffer = x->buffer};
  for (int i = 0; i < oxl_opcode_arity(next.opcode); i++) {
    oxl_view arg = oxl_load_view(recipe->args[i]);
    next.args[i] = gather(l, e, &arg);
  }
  note_node(&e->nodes, recipe->absorbed);
  note_node(&e->nodes, recipe->node);
  if (next.opcode == OXL_COPY) return next.args[0];
  e->operations[e->operation_count] = next;
  return e->operation_count++;
}

static void gather_all(const oxl_lowering *l, expression *e, const oxl_view *roots, int count) {
  e->leaf_count = e->operation_count = e->nodes.count = 0;
  for (int i = 0; i < count; i++) gather(l, e, &roots[i]);
}

static void force_leaves(oxl_lowering *l, const expression *e, int except) {
  for (int i = 0; i < e->leaf_count; i++)
    if (i != except) oxl_force(l, &e->leaves[i]);
}

void oxl_fit_formula(oxl_lowering *l, oxl_recipe *recipe, const oxl_view *args) {
  int count = oxl_opcode_arity(recipe->opcode);
  expression e;
  gather_all(l, &e, args, count);
  recipe->instructions = e.operation_count + 1;
  recipe->leaves = e.leaf_count;
  if (recipe->instructions <= OXL_MAX_INSTRUCTIONS && recipe->leaves <= OXL_MAX_LEAVES) return;
  /* An anchor goes first and alone, since the part of the formula still to come may read it too. */
  force_leaves(l, &e, -1);
  for (int i = 0; i < count; i++) oxl_force(l, &args[i]);
  recipe->instructions = 1;
  recipe->leaves = count;
  recipe->holds_anchor = false;
}

static int count_reads(const expression *e, int first, int arg) {
  int reads = 0;
  for (int i = first; i < e->operation_count; i++)
    for (int a = 0; a < oxl_opcode_arity(e->operations[i].opcode); a++)
      reads += e->operations[i].args[a] == arg;
  return reads;
}

/* The formula for the operations from `first` on. Its leaf 0 is `start`, and `leaves` gets the
 * others that they read. */
static oxl_formula assemble(const oxl_lowering *l, const expression *e, int first, int start,
                            oxl_dtype result, oxl_view *leaves) {
  oxl_formula f = {(uint8_t)e->compute, (uint8_t)result, 1, (uint8_t)(e->operation_count - first),
                   .has_small_registers = l->target.least_memory};
  uint8_t register_of_leaf[OXL_MAX_LEAVES] = {0};
  f.leaf_types[0] = (uint8_t)(start < 0 ? e->leaves[~start].dtype : e->compute);
  for (int i = 0; i < e->leaf_count; i++) {
    if (~i == start || !count_reads(e, first, ~i)) continue;
    leaves[f.leaf_count - 1] = e->leaves[i];
    register_of_leaf[i] = f.leaf_count;
    f.leaf_types[f.leaf_count++] = (uint8_t)e->leaves[i].dtype;
  }
  for (int i = 0; i < f.leaf_count; i++)
    if (f.leaf_types[i] == OXL_BOOL && f.compute == OXL_U8) f.leaf_types[i] = OXL_U8;
  for (int i = 0; i < f.instruction_count; i++) {
    const operation *op = &e->operations[first + i];
    f.instructions[i].opcode = (uint8_t)op->opcode;
    for (int a = 0; a < oxl_opcode_arity(op->opcode); a++) {
      int arg = op->args[a];
      if (arg != start)
        f.instructions[i].args[a] =
            arg < 0 ? register_of_leaf[~arg] : (uint8_t)(f.leaf_count + arg - first);
    }
  }
  if (l->binding->instructions) oxl_note_formula(l->binding->instructions, &f);
  return f;
}

static bool project(const oxl_anchor *anchor, oxl_view x, oxl_batch_strides *strides) {
  if (anchor->channels_last) x = oxl_move_axis(x, 1, x.shape.rank - 1);
  if (!oxl_try_reshape(&x, &anchor->space)) return false;
  if (anchor->grouped) x = oxl_move_axis(x, 1, 0);
  int col = x.shape.rank - 1;
  *strides = (oxl_batch_strides){x.strides[col - 1], x.shape.dims[col] == 1 ? 1 : x.strides[col]};
  memcpy(strides->batch, x.strides, (size_t)(col - 1) * sizeof(int64_t));
  return true;
}

static bool is_float_bound(const oxl_lowering *l, const expression *e, int arg, float *bound) {
  double value;
  if (arg >= 0 || !oxl_known_scalar(l, &e->leaves[~arg], &value)) return false;
  *bound = (float)value;
  return !__builtin_isnan(value);
}

/* The float32 leaf that this operation adds to the sum or multiplies it by; or NULL. */
static const oxl_view *leaf_beside(const expression *e, const operation *op, oxl_opcode opcode,
                                   int sum) {
  int other = op->args[op->args[0] == sum];
  if (op->opcode != opcode || op->args[op->args[0] != sum] != sum || other >= 0) return NULL;
  return e->leaves[~other].dtype == OXL_F32 ? &e->leaves[~other] : NULL;
}

/* Moves the leading additions and clamp, which the kernel can do in registers, into the epilogue.
 * Gives their number, and leaves in `sum` the argument that stands for their result. */
static int peel(const oxl_lowering *l, const expression *e, const oxl_anchor *anchor, int *sum,
                oxl_epilogue *epilogue, oxl_view *addends) {
  int peeled = 0;
  for (; peeled < e->operation_count && !epilogue->clamps && count_reads(e, peeled, *sum) == 1;
       *sum = peeled++) {
    const operation *op = &e->operations[peeled];
    int count = epilogue->addend_count;
    if (op->opcode == OXL_CLAMP && op->args[0] == *sum) {
      epilogue->clamps = is_float_bound(l, e, op->args[1], &epilogue->low) &&
                         is_float_bound(l, e, op->args[2], &epilogue->high);
      if (epilogue->clamps) continue;
    }
    const oxl_view *addend = leaf_beside(e, op, OXL_ADD, *sum);
    if (!addend || count == OXL_MAX_ADDENDS) break;
    oxl_batch_strides *strides = &epilogue->strides[1 + count];
    addends[count] = *addend;
    if (!project(anchor, *addend, strides) || strides->col != 1 ||
        (anchor->bias_only && (count || strides->row || strides->batch[1])))
      break;
    epilogue->addend_count++;
  }
  return peeled;
}

/* As peel, for an integer product whose sums become floats: one factor, and then a bias. */
static int peel_scaling(const expression *e, const oxl_anchor *anchor, int *sum,
                        oxl_view *operands) {
  if (oxl_is_present(&operands[OXL_INTEGER_BIAS])) return 0;
  int peeled = 0;
  for (; peeled < oxl_min(2, e->operation_count) && count_reads(e, peeled, *sum) == 1;
       *sum = peeled++) {
    const oxl_view *found =
        leaf_beside(e, &e->operations[peeled], peeled ? OXL_ADD : OXL_MUL, *sum);
    if (!found) break;
    oxl_view leaf = *found;
    int columns = anchor->channels_last ? 1 : leaf.shape.rank - 1;
    bool fits = !peeled || (columns >= 0 && leaf.strides[columns] == 1 &&
                            leaf.shape.dims[columns] == anchor->space.dims[anchor->space.rank - 1]);
    for (int i = 0; i < leaf.shape.rank; i++)
      fits &= leaf.shape.dims[i] == 1 || leaf.strides[i] == 0 || (peeled && i == columns);
    if (!fits) break;
    operands[peeled ? OXL_INTEGER_BIAS : OXL_INTEGER_SCALE] = leaf;
  }
  return peeled;
}

static bool add_anchored_step(oxl_lowering *l, const expression *e, int leaf,
                              const oxl_recipe *recipe, const oxl_view *to) {
  const oxl_anchor *anchor = recipe->anchor;
  oxl_view operands[OXL_MAX_OPERANDS], *tail = operands + anchor->operand_count;
  oxl_epilogue epilogue = {0};
  if (to->dtype != e->leaves[leaf].dtype ||
      (e->operation_count && (to->dtype != OXL_F32 || e->compute != OXL_F32)) ||
      !project(anchor, *to, &epilogue.strides[0]) || epilogue.strides[0].col != 1)
    return false;
  tail[0] = *to;
  for (int i = 0; i < anchor->operand_count; i++) operands[i] = oxl_load_view(anchor->operands[i]);
  int sum = ~leaf, peeled = anchor->casts          ? peel_scaling(e, anchor, &sum, operands)
                            : anchor->formula_only ? 0
                                                   : peel(l, e, anchor, &sum, &epilogue, tail + 1);
  epilogue.formula = assemble(l, e, peeled, sum, to->dtype, tail + 1 + epilogue.addend_count);
  int count = oxl_epilogue_operands(&epilogue);
  for (int i = 1 + epilogue.addend_count; i < count; i++)
    if (!project(anchor, tail[i], &epilogue.strides[i])) return false;

  memcpy((char *)anchor->params + anchor->epilogue_offset, &epilogue, sizeof epilogue);
  oxl_call call = {.kernel = anchor->kernel,
                   .params = anchor->params,
                   .params_size = anchor->params_size,
                   .operands = operands,
                   .operand_count = anchor->operand_count + count,
                   .tasks = anchor->tasks,
                   .scratch_bytes = anchor->own_scratch + oxl_formula_scratch(&epilogue.formula)};
  if (anchor->ends_with_epilogue)
    call.params_size = anchor->epilogue_offset + offsetof(oxl_epilogue, strides) +
                       (size_t)count * sizeof *epilogue.strides;
  if (l->target.least_memory && !epilogue.formula.instruction_count)
    call.scratch_bytes = anchor->own_scratch;
  oxl_node_set nodes = {0};
  note_node(&nodes, recipe->absorbed);
  note_node(&nodes, recipe->node);
  for (int i = 0; i < e->nodes.count; i++) note_node(&nodes, e->nodes.nodes[i]);
  oxl_add_step(l, &call, 0, &nodes);
  return true;
}

static bool is_anchor(const oxl_lowering *l, const expression *e, int leaf) {
  return oxl_buffer_of(l, &e->leaves[leaf])->recipe != NULL;
}

/* The anchor, with the operations after it that read nothing else that is still to be made. */
static oxl_view anchor_with_own_work(const oxl_lowering *l, const expression *e, int leaf) {
  int own = ~leaf;
  for (int i = 0; i + 1 < e->operation_count && count_reads(e, 0, own) == 1; i++) {
    if (count_reads(e, i + 1, own)) continue;
    const operation *op = &e->operations[i];
    bool alone = true;
    for (int a = 0; a < oxl_opcode_arity(op->opcode); a++)
      alone &= op->args[a] == own || (op->args[a] < 0 && !is_anchor(l, e, ~op->args[a]));
    if (!alone) break;
    own = i;
  }
  return own < 0 ? e->leaves[leaf]
                 : oxl_load_view(l->buffers.items[e->operations[own].buffer].recipe->result);
}

/* Of several anchors the latest takes the epilogue, and the others run first. */
static int choose_anchor(oxl_lowering *l, expression *e, const oxl_view *root) {
  for (;;) {
    int earliest = -1, count = 0;
    for (int i = 0; i < e->leaf_count; i++) {
      if (!is_anchor(l, e, i)) continue;
      if (!count++ || e->leaves[i].buffer < e->leaves[earliest].buffer) earliest = i;
    }
    if (count < 2 || l->status != OXL_OK) return earliest;
    oxl_view first = anchor_with_own_work(l, e, earliest);
    oxl_force(l, &first);
    gather_all(l, e, root, 1);
  }
}

/* When `to` is not x itself, it gives up rather than split an anchor from its epilogue. */
static bool make(oxl_lowering *l, const oxl_view *x, const oxl_view *to) {
  expression e;
  const oxl_recipe *root = oxl_buffer_of(l, x)->recipe;
  e.compute = root->compute;
  gather_all(l, &e, x, 1);
  if (e.leaf_count > OXL_MAX_LEAVES) { /* Parts of it have been made since, and are leaves now. */
    for (int i = 0; i < oxl_opcode_arity(root->opcode); i++) {
      oxl_view arg = oxl_load_view(root->args[i]);
      oxl_force(l, &arg);
    }
    if (l->status != OXL_OK) return true;
    gather_all(l, &e, x, 1);
  }
  int anchor = choose_anchor(l, &e, x);
  const oxl_recipe *recipe = anchor < 0 ? NULL : oxl_buffer_of(l, &e.leaves[anchor])->recipe;
  if (to == x) oxl_buffer_of(l, x)->recipe = NULL;
  if (recipe) {
    if (l->status != OXL_OK || add_anchored_step(l, &e, anchor, recipe, to)) return true;
    if (to != x) return false;
    oxl_force(l, &e.leaves[anchor]);
  }
  oxl_view views[1 + OXL_MAX_LEAVES];
  views[0] = *to;
  views[1] = e.leaves[0];
  oxl_formula formula = assemble(l, &e, 0, ~0, to->dtype, views + 2);
  oxl_add_formula_step(l, &formula, views, &e.nodes);
  return true;
}

void oxl_force(oxl_lowering *l, const oxl_view *x) {
  const oxl_recipe *recipe = oxl_buffer_of(l, x)->recipe;
  if (!recipe || l->status != OXL_OK) return;
  oxl_view whole = oxl_load_view(recipe->result);
  make(l, &whole, &whole);
  oxl_buffer_of(l, &whole)->steps_to_make = l->binding->steps.count;
}

bool oxl_redirect(oxl_lowering *l, const oxl_view *x, const oxl_view *to) {
  const oxl_recipe *recipe = l->status == OXL_OK ? oxl_recipe_of(l, x) : NULL;
  if (!recipe || !make(l, x, to)) return false;
  const oxl_saved_view *place = oxl_save_view(l, to);
  oxl_buffer_of(l, x)->steps_to_make = l->binding->steps.count;
  oxl_buffer_of(l, x)->redirected_to = place;
  /* Should anything else read x, it gets a copy and not the same work again. */
  oxl_defer(
      l, *x,
      (oxl_recipe){.opcode = OXL_COPY, .compute = recipe->compute, .args = {place}, .leaves = 1});
  return true;
}
