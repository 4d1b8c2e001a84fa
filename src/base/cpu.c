#include "base/cpu.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* A reduced runtime for x86-64 holds only the sets of this mask. */
#ifndef OXL_HELD_SETS
#define OXL_HELD_SETS (~0)
#define OXL_HELD_NAMES ""
#endif

#if defined(OXL_HAVE_X86_KERNELS)
#include <cpuid.h>

#define BUILT_SETS "portable, avx2, avxvnni, avx512 or avx512vnni"

/* Only the newest clang's __builtin_cpu_supports knows of it. */
static bool has_avx_vnni(void) {
  unsigned a, b, c, d;
  return __get_cpuid_count(7, 1, &a, &b, &c, &d) && a >> 4 & 1;
}

static bool has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool oxl_isa_is_available(oxl_isa isa) {
  if (!(OXL_HELD_SETS >> OXL_ISA_AVX2)) return isa == OXL_ISA_PORTABLE;
  switch (isa) {
    case OXL_ISA_AVX2: return has_avx2();
    case OXL_ISA_AVX_VNNI: return has_avx2() && has_avx_vnni();
    case OXL_ISA_AVX512: return has_avx512();
    case OXL_ISA_AVX512_VNNI: return has_avx512() && __builtin_cpu_supports("avx512vnni");
    default: return isa == OXL_ISA_PORTABLE;
  }
}
#elif defined(OXL_HAVE_ARM_KERNELS)
#define BUILT_SETS "neon or neondot"

#if defined(__linux__)
#include <sys/auxv.h>

static bool has_dot_product(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }
#elif defined(__ARM_FEATURE_DOTPROD)
static bool has_dot_product(void) { return true; }
#elif defined(__APPLE__)
#include <sys/sysctl.h>

static bool has_dot_product(void) { /* Older iPhones lack it. */
  int has = 0;
  return !sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &(size_t){sizeof has}, NULL, 0) && has;
}
#else
static bool has_dot_product(void) { return false; }
#endif

bool oxl_isa_is_available(oxl_isa isa) {
  return isa == OXL_ISA_NEON || (isa == OXL_ISA_NEON_DOT && has_dot_product());
}
#else
#define BUILT_SETS "portable"

bool oxl_isa_is_available(oxl_isa isa) { return isa == OXL_ISA_PORTABLE; }
#endif

const char *oxl_isa_name(oxl_isa isa) {
  static const char *const names[OXL_ISA_COUNT] = {"portable", "neon",   "neondot",   "avx2",
                                                   "avxvnni",  "avx512", "avx512vnni"};
  return names[isa];
}

oxl_status oxl_choose_isa(const char *name, oxl_isa *isa, oxl_error *err) {
  if (!name) name = getenv("ONNXLAB_ISA");
  bool forced = name && *name;
  for (int i = OXL_ISA_COUNT - 1; i >= 0; i--) {
    *isa = (oxl_isa)i;
    if (forced && strcasecmp(name, oxl_isa_name(*isa)) != 0) continue;
    if (!(OXL_HELD_SETS >> i & 1)) continue;
    if (oxl_isa_is_available(*isa)) return OXL_OK;
    if (forced && strstr(BUILT_SETS, oxl_isa_name(*isa)))
      return oxl_fail(err, OXL_UNSUPPORTED, "ONNXLAB_ISA asks for %s, which this processor lacks",
                      name);
  }
  if (*OXL_HELD_NAMES)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "this runtime is built for " OXL_HELD_NAMES
                    " only: add %s to OXL_INSTRUCTION_SETS, and rebuild it",
                    forced ? name : "portable, which this processor needs,");
  return oxl_fail(err, OXL_BAD_USAGE, "ONNXLAB_ISA is '%s'; it can be " BUILT_SETS, name);
}

bool oxl_has_small_cache(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes > 0 && bytes < 1 << 20;
#else
  return false;
#endif
}

#ifdef __linux__
/* A container often sees all of its host's cores but may only keep a few of them busy. */
static int container_quota(int cores) {
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file) return cores;
  char line[64], *rest = NULL;
  int64_t quota = fgets(line, sizeof line, file) ? strtol(line, &rest, 10) : 0;
  int64_t period = quota > 0 ? strtol(rest, NULL, 10) : 0;
  fclose(file);
  return period > 0 ? (int)oxl_min(cores, oxl_ceil_div(quota, period)) : cores;
}
#endif

int oxl_core_count(void) {
#ifdef __linux__
  cpu_set_t allowed;
  if (!sched_getaffinity(0, sizeof allowed, &allowed)) return container_quota(CPU_COUNT(&allowed));
#endif
  return (int)oxl_max(1, sysconf(_SC_NPROCESSORS_ONLN));
}
