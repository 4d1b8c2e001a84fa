#include <ctype.h>

#include "base/cpu.h"
#include "base/text.h"
#include "emit/bundle.h"

const char oxl_bundle_flags[] =
    "-std=c11 -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math -ffunction-sections "
    "-fdata-sections -DONNXLAB_HAS_FLAGS";

#define X86 "defined(__x86_64__)"
#define AVX2_FLAGS "-mavx2 -mfma -mf16c"
#define AVX2_FEATURES "avx2,fma,f16c"
#define AVX512_FLAGS \
  "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c -mprefer-vector-width=512"
#define AVX512_FEATURES "avx512f,avx512bw,avx512dq,avx512vl,fma,f16c"

#define ARM "defined(__aarch64__)"
#define ARM_MAKE                                                                                \
  "ifeq ($(filter aarch64 arm64,$(shell uname -m)),)\n"                                         \
  "ifeq ($(origin CC),default)\nCC = aarch64-linux-gnu-gcc\nAR = aarch64-linux-gnu-ar\nendif\n" \
  "LDFLAGS ?= -static\nRUN ?= qemu-aarch64\nendif\n"

static const oxl_bundle_target targets[] = {
    {"portable",
     "Any little-endian processor, with the compiler's own 128-bit vectors",
     "c generic portable-c",
     {OXL_ISA_PORTABLE},
     "",
     "",
     .alignment = OXL_ALIGNMENT},
    {"avx2",
     "x86-64 with AVX2 and FMA",
     "x86-64-avx2",
     {OXL_ISA_AVX2},
     "OXL_BUILD_AVX2",
     AVX2_FLAGS,
     AVX2_FEATURES,
     X86,
     .alignment = OXL_ALIGNMENT},
    {"avxvnni",
     "The same with AVX-VNNI, for int8",
     "",
     {OXL_ISA_AVX_VNNI},
     "OXL_BUILD_AVX2 OXL_BUILD_AVXVNNI",
     AVX2_FLAGS " -mavxvnni",
     AVX2_FEATURES ",avxvnni",
     X86,
     .alignment = OXL_ALIGNMENT},
    {"avx512",
     "x86-64 with AVX-512 F, BW, DQ and VL",
     "avx-512 x86-64-avx512 x86-64-avx-512",
     {OXL_ISA_AVX512},
     "OXL_BUILD_AVX512",
     AVX512_FLAGS,
     AVX512_FEATURES,
     X86,
     .alignment = OXL_ALIGNMENT},
    {"avx512vnni",
     "The same with VNNI, for int8",
     "",
     {OXL_ISA_AVX512_VNNI},
     "OXL_BUILD_AVX512 OXL_BUILD_AVX512VNNI",
     AVX512_FLAGS " -mavx512vnni",
     AVX512_FEATURES ",avx512vnni",
     X86,
     .alignment = OXL_ALIGNMENT},
    {"aarch64",
     "64-bit Arm, with NEON",
     "arm64 neon",
     {OXL_ISA_NEON},
     "OXL_AARCH64",
     "",
     NULL,
     ARM,
     ARM_MAKE,
     .alignment = OXL_ALIGNMENT},
    {"aarch64-dot",
     "The same with the dot product of Armv8.2, for int8",
     "neondot",
     {OXL_ISA_NEON_DOT},
     "OXL_AARCH64 OXL_BUILD_NEONDOT",
     "-march=armv8.2-a+dotprod",
     NULL,
     ARM " && defined(__ARM_FEATURE_DOTPROD)",
     ARM_MAKE,
     .alignment = OXL_ALIGNMENT},
    {"wasm",
     "WebAssembly with SIMD",
     "wasm32 webassembly",
     {OXL_ISA_PORTABLE, 1},
     "",
     "-msimd128 -mbulk-memory",
     NULL,
     "defined(__wasm__)",
     NULL,
     "wasm",
     OXL_ALIGNMENT},
    {"cortex-m",
     "Arm microcontrollers, or any other, with a plan for least memory",
     "cortexm cortex-m4",
     {OXL_ISA_PORTABLE, 1, .least_memory = true},
     "OXL_SMALL",
     "-Os",
     .extras = "cortex-m",
     .alignment = 16},
};

const oxl_bundle_target *oxl_bundle_target_at(size_t index) {
  return index < OXL_COUNT(targets) ? &targets[index] : NULL;
}

/* Case does not count, and neither does '_' for '-'. */
static bool is_among(const char *name, const char *words) {
  while (words && *words) {
    size_t size = strcspn(words, " "), at = 0;
    while (at < size && (name[at] == '_' ? '-' : tolower((unsigned char)name[at])) == words[at])
      at++;
    if (at == size && !name[at]) return true;
    words += size + (words[size] == ' ');
  }
  return false;
}

oxl_status oxl_find_bundle_target(const char *name, const oxl_bundle_target **target,
                                  oxl_error *err) {
  bool is_host = !name || is_among(name, "host native");
  oxl_isa isa = OXL_ISA_PORTABLE;
  if (is_host) OXL_TRY(oxl_choose_isa(NULL, &isa, err));
  for (*target = targets; *target < targets + OXL_COUNT(targets); ++*target)
    if (is_host ? (*target)->plan.isa == isa
                : is_among(name, (*target)->name) || is_among(name, (*target)->aliases))
      return OXL_OK;
  oxl_text names = {0};
  for (size_t i = 0; i < OXL_COUNT(targets); i++)
    oxl_text_printf(&names, "%s%s", i + 1 < OXL_COUNT(targets) ? ", " : " or ", targets[i].name);
  oxl_error_set(err, "there is no target '%s'; it can be host%s", name ? name : "",
                oxl_text_string(&names));
  oxl_text_free(&names);
  return OXL_BAD_USAGE;
}
