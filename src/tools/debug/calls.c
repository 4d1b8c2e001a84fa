/* A node as it is in one call of its function, and in one iteration. */
#include "base/random.h"
#include "graph/inline.h"
#include "ops/op.h"
#include "tools/debug/core.h"

static const oxl_attr *resolved(const oxl_stage *call, const oxl_attr *attr) {
  if (!attr->reference || !call) return attr;
  const oxl_attr *given =
      oxl_attr_among(call->node->attrs, (size_t)call->node->attr_count, attr->reference);
  if (given && !given->reference) return given;
  return oxl_attr_among(call->function->defaults, call->function->default_count, attr->reference);
}

static bool takes_a_seed(const oxl_stage *stage, const oxl_node *node) {
  enum { FIRST_SEEDED_DROPOUT = 12 };
  return stage->is_random && !stage->opens &&
         (strcmp(node->op_type, "Dropout") != 0 || node->opset >= FIRST_SEEDED_DROPOUT) &&
         !oxl_attr_among(node->attrs, (size_t)node->attr_count, "seed");
}

/* With the call's attributes and any seed, and less the inputs that the call leaves out. */
static const oxl_node *as_called(const oxl_debugger *d, oxl_frame *frame, int index) {
  const oxl_node *from = frame->survey->stages[index].node;
  oxl_node *node = oxl_arena_copy(&frame->arena, from, sizeof *from);
  oxl_attr *attrs = OXL_NEW(&frame->arena, oxl_attr, (size_t)from->attr_count + 1);
  oxl_use *inputs = OXL_NEW(&frame->arena, oxl_use, (size_t)from->input_count);
  int64_t *seed = OXL_NEW(&frame->arena, int64_t, 1);
  if (!node || !attrs || !inputs || !seed) return NULL;
  node->attrs = attrs;
  node->inputs = inputs;
  node->attr_count = node->input_count = 0;
  if (!node->opset) node->opset = oxl_graph_opset(d->model->graph, node->domain);
  for (int i = 0; i < from->attr_count; i++) {
    const oxl_attr *attr = resolved(frame->call, &from->attrs[i]);
    if (!attr) continue;
    attrs[node->attr_count] = *attr;
    attrs[node->attr_count].name = from->attrs[i].name;
    if (attr != &from->attrs[i]) attrs[node->attr_count].source = (oxl_bytes){0};
    node->attr_count++;
  }
  if (takes_a_seed(&frame->survey->stages[index], node)) {
    oxl_attr_type type = strcmp(node->op_type, "Dropout") ? OXL_ATTR_FLOAT : OXL_ATTR_INT;
    frame->stations[index].seed = &attrs[node->attr_count];
    attrs[node->attr_count++] = (oxl_attr){"seed", type, 1, .ints = seed};
  }
  for (int i = 0; i < from->input_count; i++) {
    const oxl_cell *cell =
        from->inputs[i].value ? oxl_find_cell(d, frame, from->inputs[i].value) : NULL;
    if (cell && cell->absent) continue;
    inputs[i] = from->inputs[i];
    node->input_count = i + 1;
  }
  return node;
}

static void reseed(const oxl_debugger *d, const oxl_frame *frame, oxl_station *station) {
  uint64_t hash = oxl_hash_mix(d->seed, station->stage->node->id);
  for (; frame->parent; frame = frame->parent)
    hash =
        oxl_hash_mix(oxl_hash_mix(hash, (uint64_t)frame->iteration), (uint64_t)frame->owner->index);
  int64_t seed = (int64_t)(hash >> 40); /* A float holds it exactly. */
  if (station->seed->type == OXL_ATTR_INT)
    *(int64_t *)station->seed->ints = seed;
  else
    *(float *)station->seed->floats = (float)seed;
}

oxl_status oxl_stage_at(oxl_debugger *d, oxl_frame *frame, int index, const oxl_stage **stage) {
  const oxl_stage *written = *stage = &frame->survey->stages[index];
  oxl_station *station = &frame->stations[index];
  if (!frame->call && !(frame->parent && written->is_random)) return OXL_OK;
  if (!station->stage) {
    const oxl_node *node = as_called(d, frame, index);
    oxl_stage *made = OXL_NEW(&frame->arena, oxl_stage, 1);
    if (!node || !made) return oxl_no_memory(d->err);
    OXL_TRY(oxl_describe_stage(node, &frame->arena, made, d->err));
    made->needed = written->needed;
    made->is_random |= written->is_random;
    station->stage = made;
  }
  if (station->seed) reseed(d, frame, station);
  *stage = station->stage;
  return OXL_OK;
}
