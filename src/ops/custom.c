#include "ops/custom.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "onnxlab/operator.h"
#include "ops/evaluation.h"
#include "ops/pieces.h"
#include "ops/signature.h"

enum { MOST_OPERATORS = 1024, LONGEST_NAME = 127, MOST_SLOTS = 64 };

typedef struct {
  oxl_op op; /* First, so that its functions can find the rest. */
  oxl_operator given;
  char domain[LONGEST_NAME + 1], name[LONGEST_NAME + 1];
} custom_op;

/* It only grows, so a look-up takes no lock. It is not on the heap, since nothing would free it. */
static custom_op table[MOST_OPERATORS];
static atomic_size_t table_size;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

const oxl_op *oxl_custom_op(const char *domain, const char *name) {
  for (size_t i = atomic_load(&table_size); i-- > 0;)
    if (!strcmp(table[i].name, name) && !strcmp(table[i].domain, domain)) return &table[i].op;
  return NULL;
}

typedef struct {
  oxl_operator_call call;
  oxl_tensor inputs[MOST_SLOTS], outputs[MOST_SLOTS];
} frame;

static const oxl_operator *description_of(const oxl_op *op) {
  return &((const custom_op *)op)->given;
}

static oxl_status begin_call(frame *f, const oxl_op *op, const oxl_node *node, oxl_error *err) {
  if (node->input_count > MOST_SLOTS || node->output_count > MOST_SLOTS)
    return oxl_fail(err, OXL_OVER_LIMIT, "a custom operator can have %d inputs and %d outputs",
                    MOST_SLOTS, MOST_SLOTS);
  f->call = (oxl_operator_call){description_of(op)->context,
                                node,
                                node->opset,
                                f->inputs,
                                f->outputs,
                                (size_t)node->input_count,
                                (size_t)node->output_count};
  /* An operator that counts on a slot which the node lacks finds it left out. */
  memset(f->inputs, 0, sizeof f->inputs);
  memset(f->outputs, 0, sizeof f->outputs);
  return OXL_OK;
}

static oxl_status find_shapes(frame *f, const oxl_operator *given, oxl_error *err) {
  for (size_t i = 0; !given->shape && i < f->call.output_count; i++)
    f->outputs[i] = (oxl_tensor){f->inputs[0].dtype, f->inputs[0].shape};
  oxl_error_set(err, "its inputs were refused");
  if (given->shape) OXL_TRY(given->shape(&f->call, err));
  for (int i = 0; i < f->call.node->output_count; i++) {
    if (!oxl_dtype_is_valid(f->outputs[i].dtype) && f->call.node->outputs[i])
      return oxl_fail(err, OXL_BAD_MODEL, "its output %d was given no element type", i + 1);
    OXL_TRY(oxl_shape_check(&f->outputs[i].shape, err));
  }
  return OXL_OK;
}

/* A caller's rule computes with numbers, so it is not shown symbols. */
static oxl_status infer(oxl_inference *c, const void *attrs) {
  (void)attrs;
  const oxl_operator *given = description_of(c->op);
  if (!given->shape && c->node->input_count && c->inputs[0]) {
    for (int i = 0; i < c->node->output_count; i++) c->outputs[i] = oxl_fact_type(c->inputs[0]);
    return OXL_OK;
  }
  frame f;
  OXL_TRY(begin_call(&f, c->op, c->node, c->err));
  for (int i = 0; i < c->node->input_count; i++) {
    const oxl_fact *fact = c->inputs[i];
    if (!fact) continue;
    if (!fact->dtype || !oxl_shape_is_numeric(&fact->shape)) return OXL_NOT_KNOWN;
    f.inputs[i] = (oxl_tensor){fact->dtype, fact->shape};
  }
  OXL_TRY(find_shapes(&f, given, c->err));
  for (int i = 0; i < c->node->output_count; i++)
    c->outputs[i] = (oxl_fact){OXL_TENSOR, f.outputs[i].dtype, f.outputs[i].shape};
  return OXL_OK;
}

static oxl_status evaluate(oxl_evaluation *e) {
  const oxl_operator *given = description_of(e->op);
  frame f;
  OXL_TRY(begin_call(&f, e->op, e->node, e->err));
  for (int i = 0; i < e->node->input_count; i++) f.inputs[i] = e->inputs[i].tensor;
  oxl_status status = find_shapes(&f, given, e->err);
  if (status == OXL_NOT_KNOWN)
    return oxl_fail(e->err, OXL_BAD_MODEL,
                    "its shape function found no shapes, though it had the data");
  OXL_TRY(status);
  for (int i = 0; i < e->node->output_count; i++) {
    if (!oxl_dtype_is_valid(f.outputs[i].dtype)) continue;
    OXL_TRY(oxl_create_output(e, i, f.outputs[i].dtype, &f.outputs[i].shape));
    f.outputs[i] = e->outputs[i].tensor;
  }
  oxl_error_set(e->err, "it failed");
  return given->run(&f.call, e->err);
}

static const oxl_type_set any_tensor = {UINT32_MAX};
static const oxl_signature any_slots = {
    .since = 1,
    .inputs = OXL_PARAMS({"inputs", &any_tensor, 0, OXL_ZERO_OR_MORE}),
    .outputs = OXL_PARAMS({"outputs", &any_tensor, 0, OXL_ZERO_OR_MORE}),
    .is_open = true};

static oxl_status add(const oxl_operator *given, const char *domain, oxl_error *err) {
  if (oxl_op_find(&(oxl_node){.op_type = given->name, .domain = domain, .opset = INT32_MAX}))
    return oxl_fail(err, OXL_BAD_USAGE, "the operator %s exists already",
                    oxl_operator_label(domain, given->name).text);
  size_t size = atomic_load(&table_size);
  if (size == MOST_OPERATORS)
    return oxl_fail(err, OXL_OVER_LIMIT, "%d operators can be registered", MOST_OPERATORS);
  custom_op *added = &table[size];
  snprintf(added->domain, sizeof added->domain, "%s", domain);
  snprintf(added->name, sizeof added->name, "%s", given->name);
  added->given = *given;
  /* It may keep state or have effects, so it is neither folded nor merged with its twin. */
  added->op = (oxl_op){added->name,    added->domain,        OXL_OP_RANDOM | OXL_OP_ANY_RANK,
                       .infer = infer, .evaluate = evaluate, .signature = &any_slots};
  atomic_store(&table_size, size + 1);
  return OXL_OK;
}

oxl_status oxl_register_operator(const oxl_operator *description, oxl_error *err) {
  if (!description->domain || !description->name || !*description->name || !description->run)
    return oxl_fail(err, OXL_BAD_USAGE, "an operator needs a domain, a name and a function to run");
  if (strlen(description->domain) > LONGEST_NAME || strlen(description->name) > LONGEST_NAME)
    return oxl_fail(err, OXL_OVER_LIMIT, "an operator's name and domain can have %d bytes each",
                    LONGEST_NAME);
  pthread_mutex_lock(&table_lock);
  oxl_status status =
      add(description, strcmp(description->domain, "ai.onnx") ? description->domain : "", err);
  pthread_mutex_unlock(&table_lock);
  return status;
}
