/* Joins neighbouring steps that pass on a map too large for the cache into one chain. It changes
 * the order of their work and none of its results. */
#include <string.h>

#include "kernels/chain.h"
#include "kernels/gemm.h"
#include "kernels/pooling.h"
#include "lower/lowering.h"

enum {
  LARGE_MAP = 400 << 10, /* In bytes. This, or a chain's buffers, fill half a second-level cache. */
  MOST_WEIGHTS = 32 << 10, /* Every band reads them again. */
  LEAST_TASK_LINES = 12    /* Each task makes the lines at its edges anew. */
};

/* A step as a stage. The floats are those of a dense pixel. A product learns its height, and its
 * stage's width, from its neighbours. */
typedef struct {
  oxl_stage stage;
  int64_t input_floats, output_floats, input_width, pixels;
} layer;

static bool describe_gemm(const oxl_step *step, layer *l) {
  const oxl_gemm_params *p = step->params;
  for (int i = 0; i < p->batch.rank; i++)
    if (p->batch.dims[i] != 1) return false;
  bool reads_dense =
      !step->operands[1].region && p->a_rows.rank == 1 && p->a_rows.strides[0] == p->k;
  *l = (layer){{OXL_GEMM_STAGE, .input = 0, .output = OXL_GEMM_OWN_OPERANDS},
               reads_dense ? p->k : 0,
               p->epilogue.strides[0].row == p->cols.count ? p->cols.count : 0,
               .pixels = p->rows.count};
  return p->k * p->cols.count <= MOST_WEIGHTS;
}

/* Fills in all but the stage's kind and operands. */
static bool describe_window(layer *l, const oxl_window_axis *y, const oxl_window_axis *x,
                            int64_t channels, int64_t image_stride, int64_t lines) {
  bool dense = x->input_stride == channels && y->input_stride == x->input * channels &&
               (image_stride == y->input * y->input_stride || lines == y->output);
  l->stage.y = *y;
  l->stage.width = x->output;
  l->input_floats = dense ? channels : 0;
  l->output_floats = channels;
  l->input_width = x->input;
  l->pixels = lines * x->output;
  /* Every window meets the image. */
  return y->pad_before <= (y->size - 1) * y->dilation &&
         (y->output - 1) * y->stride - y->pad_before < y->input;
}

static bool describe(const oxl_step *step, layer *l) {
  if (step->kernel == &oxl_kernel_gemm) return describe_gemm(step, l);
  if (step->kernel == &oxl_kernel_depthwise) {
    const oxl_depthwise_params *p = step->params;
    const oxl_batch_strides *out = &p->epilogue.strides[0];
    *l = (layer){{OXL_DEPTHWISE_STAGE, .input = 0, .output = OXL_DEPTHWISE_OWN_OPERANDS}};
    if (p->pieces_per_row > 1 ||
        !describe_window(l, &p->y, &p->x, p->channels, p->image_stride, p->pieces.count))
      return false;
    if (out->row != p->channels || out->batch[1] != p->x.output * out->row ||
        (p->batch.dims[0] > 1 && out->batch[0] != p->y.output * out->batch[1]))
      l->output_floats = 0;
    return true;
  }
  if (step->kernel != &oxl_kernel_pool) return false;
  const oxl_pool_params *p = step->params;
  *l = (layer){{OXL_POOL_STAGE, .input = 1, .output = 0}};
  return p->dtype == OXL_F32 && p->axes[0].input == 1 && p->axes[0].output == 1 &&
         describe_window(l, &p->axes[1], &p->axes[2], p->channels, p->image_stride, p->rows.count);
}

static int count_uses(const oxl_step *step, int buffer) {
  int uses = 0;
  for (int i = 0; i < step->operand_count; i++) uses += step->operands[i].region == buffer;
  return uses;
}

/* Whether step `index` is all that reads the large, dense result of the one before, and reads it
 * as the map that it was made as. */
static bool follows(const oxl_lowering *l, size_t index, const layer *before, const layer *next) {
  const oxl_step *step = &l->binding->steps.items[index];
  oxl_operand made = step[-1].operands[before->stage.output],
              read = step->operands[next->stage.input];
  const oxl_buffer *buffer = &l->buffers.items[made.region];
  const oxl_window_axis *y = &next->stage.y;
  int64_t pixels = y->size
                       ? next->pixels / next->stage.width / y->output * y->input * next->input_width
                       : next->pixels;
  if (y->size && before->stage.width &&
      (before->stage.width != next->input_width || before->stage.y.output != y->input))
    return false;
  return made.region == read.region && !made.offset && !read.offset && before->output_floats &&
         before->output_floats == next->input_floats && before->pixels == pixels &&
         buffer->bytes == (size_t)(pixels * next->input_floats) * sizeof(float) &&
         buffer->bytes >= (size_t)oxl_fit_to_cache(&l->target, LARGE_MAP) &&
         buffer->region == OXL_REGION_ARENA && buffer->last_step == (int64_t)index &&
         count_uses(step - 1, made.region) == 1 && count_uses(step, made.region) == 1;
}

static void give_geometry(layer *product, int64_t height, int64_t width) {
  product->stage.y.output = height;
  product->stage.width = width;
}

/* Gives how many steps from `first` on make a chain, or 1. */
static int find_chain(const oxl_lowering *l, size_t first, layer *layers) {
  const oxl_step *steps = &l->binding->steps.items[first];
  int count = 0, operands = 0, found = 1;
  while (count < OXL_MAX_STAGES && first + (size_t)count < l->binding->steps.count) {
    layer *next = &layers[count];
    if (!describe(&steps[count], next) ||
        (count && !follows(l, first + (size_t)count, next - 1, next)))
      break;
    operands += steps[count].operand_count - (count ? 2 : 0);
    if (operands > OXL_MAX_OPERANDS) break;
    if (count && !next->stage.y.size)
      give_geometry(next, next[-1].stage.y.output, next[-1].stage.width);
    for (int i = 0; next->stage.y.size && i < count && !layers[i].stage.width; i++)
      give_geometry(&layers[i], next->stage.y.input, next->input_width);
    count++;
    int threads = l->target.threads;
    if (next->stage.width &&
        (threads == 1 || next->pixels / next->stage.width >= (int64_t)threads * LEAST_TASK_LINES))
      found = count;
  }
  return found;
}

/* Places the buffers from `offset` on, and gives their end. */
static int64_t place_lines(oxl_chain_params *p, int64_t offset) {
  int64_t lines = p->band;
  for (int64_t i = p->stage_count - 1; i-- > 0;) {
    const oxl_window_axis *y = &p->stages[i + 1].y;
    if (y->size) lines = (lines - 1) * y->stride + (y->size - 1) * y->dilation + 1;
    p->stages[i].buffer_offset = offset = oxl_round_up(offset, OXL_ALIGNMENT);
    offset += lines * p->stages[i].line_bytes;
  }
  return offset;
}

static void plan_chain(const oxl_lowering *l, oxl_chain_params *p, const layer *last) {
  int64_t lines = last->pixels / last->stage.width, threads = l->target.threads;
  int64_t tasks = threads * (threads > 1 && lines >= threads * LEAST_TASK_LINES * 8 ? 4 : 1);
  p->lines = (oxl_split){lines, oxl_ceil_div(lines, tasks)};
  p->height = last->stage.y.output;
  int64_t room = oxl_fit_to_cache(&l->target, LARGE_MAP);
  for (p->band = 4; p->band <= p->height && place_lines(p, 0) <= room;) p->band += 2;
  p->band -= 2;
}

static oxl_step join(oxl_lowering *l, const oxl_step *steps, const layer *layers, int count) {
  oxl_step chain = {&oxl_kernel_chain, .params_size = sizeof(oxl_chain_params)};
  for (int i = 0; i < count; i++) {
    chain.params_size += steps[i].params_size;
    chain.node_count += steps[i].node_count;
    if (steps[i].scratch_bytes > chain.scratch_bytes) chain.scratch_bytes = steps[i].scratch_bytes;
  }
  oxl_chain_params *p = oxl_lowering_alloc(l, 1, chain.params_size);
  const oxl_node **nodes =
      (const oxl_node **)oxl_lowering_alloc(l, (size_t)chain.node_count + 1, sizeof(oxl_node *));
  chain.operands = oxl_lowering_alloc(l, OXL_MAX_OPERANDS, sizeof(oxl_operand));
  if (l->status != OXL_OK) return *steps;
  chain.params = p;
  chain.nodes = nodes;
  p->stage_count = count;
  size_t offset = sizeof *p;
  for (int i = 0; i < count; offset += steps[i++].params_size) {
    oxl_stage *stage = &p->stages[i];
    *stage = layers[i].stage;
    stage->operand_count = steps[i].operand_count;
    stage->params_offset = (int64_t)offset;
    stage->line_bytes = stage->width * layers[i].output_floats * (int64_t)sizeof(float);
    memcpy((char *)p + offset, steps[i].params, steps[i].params_size);
    for (int k = 0; k < steps[i].node_count; k++) *nodes++ = steps[i].nodes[k];
    for (int k = 0; k < stage->operand_count; k++) {
      oxl_operand operand = steps[i].operands[k];
      if ((i > 0 && k == stage->input) || (i + 1 < count && k == stage->output))
        l->buffers.items[operand.region].is_fleeting = true;
      else
        chain.operands[chain.operand_count++] = operand;
    }
  }
  plan_chain(l, p, &layers[count - 1]);
  chain.tasks = oxl_split_tasks(p->lines);
  chain.scratch_bytes = (size_t)place_lines(p, (int64_t)chain.scratch_bytes);
  if (chain.scratch_bytes > l->binding->scratch_bytes)
    l->binding->scratch_bytes = chain.scratch_bytes;
  return chain;
}

/* `places` has the new index of each of the segment's steps. */
static void renumber(oxl_lowering *l, const oxl_segment *segment, const size_t *places) {
  size_t first = segment->first_step;
  for (size_t i = 0; i < l->buffers.count; i++) {
    oxl_buffer *buffer = &l->buffers.items[i];
    if (buffer->last_step >= (int64_t)first && buffer->last_step < (int64_t)l->binding->steps.count)
      buffer->last_step = (int64_t)places[(size_t)buffer->last_step - first];
    if (buffer->steps_to_make > first && buffer->steps_to_make <= l->binding->steps.count)
      buffer->steps_to_make = places[buffer->steps_to_make - 1 - first] + 1;
  }
  for (size_t i = segment->first_value; i < l->binding->whereabouts.count; i++) {
    size_t *after = &l->binding->whereabouts.items[i].after_steps;
    if (*after > first) *after = places[*after - 1 - first] + 1;
  }
}

void oxl_join_chains(oxl_lowering *l, const oxl_segment *segment) {
  oxl_binding *binding = l->binding;
  size_t first = segment->first_step, kept = first, *places = NULL;
  if (l->target.least_memory) return;
  for (size_t i = first; binding->plan->optimized && i < binding->steps.count; kept++) {
    layer layers[OXL_MAX_STAGES];
    int count = find_chain(l, i, layers);
    if (count > 1 && !places) {
      places = oxl_lowering_alloc(l, binding->steps.count - first, sizeof *places);
      if (!places) return;
      for (size_t k = first; k < i; k++) places[k - first] = k;
    }
    oxl_step *steps = binding->steps.items;
    if (places) steps[kept] = count > 1 ? join(l, &steps[i], layers, count) : steps[i];
    for (; count--; i++)
      if (places) places[i - first] = kept;
  }
  if (!places) return;
  renumber(l, segment, places);
  binding->steps.count = kept;
}
