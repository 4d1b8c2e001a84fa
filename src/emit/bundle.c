#include "emit/bundle.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cpu.h"
#include "emit/build.h"
#include "emit/printer.h"

/* Linkers reach 2 GB of a program's data at most. */
enum { OTHER_MACHINES_THREADS = 4, MOST_EMBEDDED_BYTES = 1 << 30 };

static oxl_status choose_target(const oxl_bundle_options *options, oxl_bundle *bundle,
                                oxl_target *target, oxl_error *err) {
  const oxl_bundle_target *host;
  OXL_TRY(oxl_find_bundle_target(NULL, &host, err));
  bundle->target = options->target ? options->target : host;
  *target = bundle->target->plan;
  if (bundle->target == host) target->has_small_cache = oxl_has_small_cache();
  if (options->threads && !target->least_memory) target->threads = options->threads;
  if (!target->threads)
    target->threads = bundle->target == host ? (int)oxl_min(oxl_core_count(), OXL_MAX_THREADS)
                                             : OTHER_MACHINES_THREADS;
  bundle->threads = target->threads;
  bundle->is_exact = oxl_isa_is_available(target->isa);
  return OXL_OK;
}

/* For a target that this machine cannot run, the expected values are those of its own. */
static oxl_status sample_here(const oxl_model *model, const oxl_bundle_options *options,
                              oxl_sample *sample, oxl_error *err) {
  oxl_bundle_options here = *options;
  oxl_bundle bundle = {0};
  oxl_build build = {0};
  oxl_target target;
  here.target = NULL;
  oxl_status status = choose_target(&here, &bundle, &target, err);
  if (status == OXL_OK) status = oxl_build_plan(model, &here, &target, &bundle, &build, err);
  if (status == OXL_OK) status = oxl_make_sample(&build, &bundle, &here, sample, err);
  oxl_build_free(&build);
  oxl_bundle_free(&bundle);
  return status;
}

static bool sum_up(const oxl_build *build, const oxl_bundle_options *options, oxl_bundle *bundle) {
  const oxl_assembly *a = &build->assembly;
  bundle->weight_bytes = a->weights.size;
  bundle->plan_bytes = a->code.count * sizeof(int64_t);
  bundle->scratch_bytes = (size_t)build->plan.scratch_bytes;
  bundle->workspace_bytes = (size_t)build->plan.scratch + bundle->scratch_bytes;
  bundle->step_count = a->remarks.count;
  for (size_t i = 0; i < oxl_port_count(bundle); i++)
    *(i < bundle->input_count ? &bundle->input_bytes : &bundle->output_bytes) +=
        bundle->inputs[i].bytes;
  bundle->embeds_weights = !options->weights_in_file && a->weights.size <= MOST_EMBEDDED_BYTES;
  bool fits = bundle->embeds_weights || options->weights_in_file ||
              OXL_PUSH(&bundle->notes,
                       "the weights are too large to embed, so each call must be given their file");
  for (size_t i = 0; i < a->kernels.count; i++)
    fits &= OXL_PUSH(&bundle->kernels, a->kernels.items[i]->name);
  if (bundle->target->plan.least_memory) oxl_estimate_cortex_m(a, bundle);
  return fits;
}

static bool name_things(oxl_printer *p) {
  oxl_bundle *bundle = p->bundle;
  size_t count = oxl_port_count(bundle);
  char *upper = oxl_arena_text(&bundle->arena, bundle->name);
  p->upper = upper;
  p->identifiers = OXL_NEW(&bundle->arena, const char *, count);
  p->offsets = OXL_NEW(&bundle->arena, size_t, count + 1);
  if (!upper || !p->identifiers || !p->offsets) return false;
  for (; *upper; upper++) *upper = (char)toupper(*upper);
  for (size_t i = 0; i < count; i++)
    p->offsets[i + 1] =
        p->offsets[i] + (size_t)oxl_round_up(oxl_max(1, (int64_t)bundle->inputs[i].bytes),
                                             (int64_t)bundle->target->alignment);
  oxl_choose_identifiers(p);
  return !p->failed;
}

static oxl_bytes bytes_of(const oxl_text *text) {
  return (oxl_bytes){(const uint8_t *)text->data, text->size};
}

static void print_data(oxl_printer *p, oxl_text *weights, oxl_text *sample) {
  const char *name = p->bundle->name;
  oxl_label symbol, path;
  snprintf(symbol.text, sizeof symbol.text, "%s_weights", name);
  snprintf(path.text, sizeof path.text, "%s.weights.bin", name);
  OXL_PRINT(p,
            "/* The contents of %s, whose fingerprint is %#llx. */\n#include \"%s.h\"\n\n#if "
            "%s_EMBEDS_WEIGHTS\n",
            path.text, (unsigned long long)p->plan.fingerprint, name, p->upper);
  oxl_print_embedding(p, symbol.text, path.text, bytes_of(weights));
  OXL_PRINT(p, "#endif\n");
  oxl_end_file(p, &p->text, "@N@_weights.c", true);
  oxl_end_file(p, weights, path.text, false);
  if (!p->has_programs) return;
  OXL_PRINT(p, "/* The contents of sample.bin, whose hash is %#x. */\n",
            (unsigned)oxl_hash_bytes(bytes_of(sample).data, sample->size));
  oxl_print_embedding(p, "onnxlab_sample", "programs/sample.bin", bytes_of(sample));
  oxl_end_file(p, &p->text, "programs/sample.h", false);
  oxl_end_file(p, sample, "programs/sample.bin", false);
}

static oxl_status create(const oxl_model *model, const oxl_bundle_options *options,
                         oxl_bundle *bundle, oxl_build *build, oxl_sample *sample, oxl_error *err) {
  oxl_target target;
  bundle->name = oxl_bundle_name(options->name, &bundle->arena);
  if (!bundle->name) return oxl_no_memory(err);
  OXL_TRY(choose_target(options, bundle, &target, err));
  OXL_TRY(oxl_build_plan(model, options, &target, bundle, build, err));
  if (!options->no_programs)
    OXL_TRY(bundle->is_exact ? oxl_make_sample(build, bundle, options, sample, err)
                             : sample_here(model, options, sample, err));
  if (sample->note && !OXL_PUSH(&bundle->notes, sample->note)) return oxl_no_memory(err);
  oxl_printer p = {bundle, &build->assembly, build->plan, .has_programs = !options->no_programs};
  if (!sum_up(build, options, bundle) || !name_things(&p)) return oxl_no_memory(err);
  if (options->onnx_mlir_abi) OXL_TRY(oxl_check_onnx_mlir(bundle, err));
  oxl_print_header(&p);
  oxl_print_plan(&p);
  print_data(&p, &build->assembly.weights, &sample->data);
  oxl_print_kernels(&p);
  oxl_print_project(&p);
  if (options->onnx_mlir_abi) oxl_print_onnx_mlir(&p);
  return p.failed ? oxl_no_memory(err) : OXL_OK;
}

oxl_status oxl_bundle_create(const oxl_model *model, const oxl_bundle_options *options,
                             oxl_bundle *bundle, oxl_error *err) {
  oxl_build build = {0};
  oxl_sample sample = {0};
  oxl_status status = create(model, options, bundle, &build, &sample, err);
  oxl_text_free(&sample.data);
  oxl_build_free(&build);
  return status;
}

void oxl_bundle_free(oxl_bundle *bundle) {
  for (size_t i = 0; i < bundle->blocks.count; i++) oxl_free(bundle->blocks.items[i]);
  oxl_free((void *)bundle->blocks.items);
  oxl_free(bundle->files.items);
  oxl_free(bundle->peak.items);
  oxl_free((void *)bundle->kernels.items);
  oxl_free((void *)bundle->notes.items);
  oxl_arena_free(&bundle->arena);
  *bundle = (oxl_bundle){0};
}
