/* A plug-in that shows how a model takes brighter or darker inputs. It scales the first input of
 * each mini-batch, and says how sure the model then is.
 *
 *   cc -shared -fPIC -Iinclude examples/plugin/brightness.c -o brightness.so
 *   onnxlab classify examples/digits/model.onnx photos --plugin brightness.so=0.5
 *
 * It is not linked to the library: the program has the functions that it calls. On macOS, add
 * `-undefined dynamic_lookup`. It writes to standard error, which leaves --json whole. */
#include <onnxlab/onnxlab.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  float factor;
  size_t batches, items;
} brightness;

static oxl_status fail(oxl_error *err, const char *message) {
  snprintf(err->message, sizeof err->message, "%s", message);
  return OXL_BAD_USAGE;
}

static oxl_status after_load(void *context, const char *name, const oxl_model **model,
                             oxl_error *err) {
  const brightness *self = context;
  const oxl_model_info *info;
  oxl_status status = oxl_inspect(*model, 0, &info, err);
  if (status != OXL_OK) return status;
  fprintf(stderr, "brightness: %s has %zu weights; its input is scaled by %g\n", name,
          info->graph.weight_count, (double)self->factor);
  oxl_model_info_free(info);
  return OXL_OK;
}

static oxl_status before_batch(void *context, oxl_mini_batch *batch, oxl_error *err) {
  const brightness *self = context;
  if (!batch->input_count || batch->inputs[0].datum.tensor.dtype != OXL_F32)
    return fail(err, "the first input is not float32");
  const oxl_tensor *input = &batch->inputs[0].datum.tensor;
  float *pixels = input->data;
  for (int64_t i = 0; i < oxl_tensor_count(input); i++) pixels[i] *= self->factor;
  return OXL_OK;
}

static oxl_status after_batch(void *context, oxl_mini_batch *batch, oxl_error *err) {
  brightness *self = context;
  const oxl_tensor *output = batch->output_count ? &batch->outputs[0].datum.tensor : NULL;
  if (!output || output->dtype != OXL_F32 || !oxl_tensor_count(output))
    return fail(err, "the first output has no float32 scores");
  const float *scores = output->data;
  float best = scores[0];
  for (int64_t i = 1; i < oxl_tensor_count(output); i++) best = scores[i] > best ? scores[i] : best;
  fprintf(stderr, "brightness: %zu from item %zu, on device %d: the best score is %.3f\n",
          batch->count, batch->first, batch->device, (double)best);
  self->batches++; /* Calls come one at a time. */
  self->items += batch->count;
  return OXL_OK;
}

static void close_hooks(void *context) {
  brightness *self = context;
  fprintf(stderr, "brightness: mini-batches: %zu, items: %zu\n", self->batches, self->items);
  free(self);
}

oxl_status oxl_plugin_v1(const char *argument, oxl_hooks *hooks, oxl_error *err) {
  char *end;
  float factor = strtof(argument, &end);
  if (*end) return fail(err, "the argument is a factor, such as 0.5");
  brightness *self = calloc(1, sizeof *self);
  if (!self) return fail(err, "out of memory");
  self->factor = *argument ? factor : 1;
  *hooks = (oxl_hooks){.context = self,
                       .after_load = after_load,
                       .before_batch = before_batch,
                       .after_batch = after_batch,
                       .close = close_hooks};
  return OXL_OK;
}
