/* What every kernel looks like. Kernels never allocate, fail, see the graph, or touch bytes
 * outside their operands. */
#ifndef OXL_KERNELS_KERNEL_H
#define OXL_KERNELS_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "onnxlab/dtype.h"

/* The most buffers that one step can read and write. Whoever calls a kernel keeps their addresses
 * in an array of this size. */
enum { OXL_MAX_OPERANDS = 24 };

/* From worst to best. A set with a dot product of bytes has builds of its own only for the kernels
 * in integer/, and is otherwise the set before it. On AArch64, the portable build is NEON. */
typedef enum {
  OXL_ISA_PORTABLE,
  OXL_ISA_NEON,
  OXL_ISA_NEON_DOT,
  OXL_ISA_AVX2,
  OXL_ISA_AVX_VNNI,
  OXL_ISA_AVX512,
  OXL_ISA_AVX512_VNNI,
  OXL_ISA_COUNT
} oxl_isa;

/* Does one of a step's tasks. Tasks run in any order and at once, so they write disjoint bytes.
 * `params` holds no pointers. `scratch` is private to the call and 64-byte aligned. */
typedef void oxl_kernel_fn(const void *params, void *const *operands, int64_t task, void *scratch);

typedef struct {
  const char *name;
  oxl_kernel_fn *run[OXL_ISA_COUNT];
} oxl_kernel;

/* A kernel that can meet bad data takes this as an operand, and the engine reports it. */
typedef struct {
  int64_t raised;
  int64_t value;
} oxl_fault;

static inline void oxl_raise_fault(oxl_fault *fault, int64_t value) {
#ifdef OXL_SMALL /* One thread, on a processor that may have no atomic operations. */
  if (!fault->raised) *fault = (oxl_fault){1, value};
#else
  if (!__atomic_exchange_n(&fault->raised, 1, __ATOMIC_RELAXED)) fault->value = value;
#endif
}

#if defined(OXL_BUILD_AVX512)
#define OXL_ISA(name) name##_avx512
#elif defined(OXL_BUILD_AVX2)
#define OXL_ISA(name) name##_avx2
#else
#define OXL_ISA(name) name##_portable
#endif

/* With a check on every access, fully inlined and unrolled tiles take minutes to compile.
 * OXL_SMALL builds the kernels for a microcontroller, where they would not fit. */
#if defined(OXL_SANITIZED) || defined(OXL_SMALL)
#define OXL_INLINE static inline
#else
#define OXL_INLINE static inline __attribute__((always_inline))
#endif

#define OXL_KERNEL_HEAD(function)                                        \
  void function(const void *params, void *const *operands, int64_t task, \
                __attribute__((unused)) void *scratch)

/* OXL_KERNEL(name) { ... } defines oxl_kernel_name. In vector/ the body is compiled once per
 * instruction set; in scalar/ one body serves all. integer/ uses OXL_INTEGER_KERNEL. */
#define OXL_KERNEL_BUILD(function) \
  oxl_kernel_fn function;          \
  OXL_KERNEL_HEAD(function)

/* The builds of a function, in the order of oxl_isa. */
#define OXL_ONE_BUILD(f) \
  f##_portable, f##_portable, f##_portable, f##_portable, f##_portable, f##_portable, f##_portable
#if defined(OXL_HAVE_X86_KERNELS)
#define OXL_VECTOR_BUILDS(f) \
  f##_portable, f##_portable, f##_portable, f##_avx2, f##_avx2, f##_avx512, f##_avx512
#define OXL_INTEGER_BUILDS(f) \
  f##_portable, f##_portable, f##_portable, f##_avx2, f##_avxvnni, f##_avx512, f##_avx512vnni
#elif defined(OXL_HAVE_ARM_KERNELS)
#define OXL_VECTOR_BUILDS OXL_ONE_BUILD
#define OXL_INTEGER_BUILDS(f) \
  f##_portable, f##_portable, f##_neondot, f##_portable, f##_portable, f##_portable, f##_portable
#else
#define OXL_VECTOR_BUILDS OXL_ONE_BUILD
#define OXL_INTEGER_BUILDS OXL_ONE_BUILD
#endif

#define OXL_KERNEL_TABLE(name, BUILDS)                                \
  oxl_kernel_fn BUILDS(oxl_##name);                                   \
  const oxl_kernel oxl_kernel_##name = {#name, {BUILDS(oxl_##name)}}; \
  OXL_KERNEL_HEAD(oxl_##name##_portable)

#if defined(OXL_BUILD_AVX512VNNI)
#define OXL_INTEGER_KERNEL(name) OXL_KERNEL_BUILD(oxl_##name##_avx512vnni)
#elif defined(OXL_BUILD_AVXVNNI)
#define OXL_INTEGER_KERNEL(name) OXL_KERNEL_BUILD(oxl_##name##_avxvnni)
#elif defined(OXL_BUILD_NEONDOT)
#define OXL_INTEGER_KERNEL(name) OXL_KERNEL_BUILD(oxl_##name##_neondot)
#elif defined(OXL_BUILD_AVX512) || defined(OXL_BUILD_AVX2)
#define OXL_KERNEL(name) OXL_KERNEL_BUILD(OXL_ISA(oxl_##name))
#define OXL_INTEGER_KERNEL OXL_KERNEL
#elif defined(OXL_BUILD_PORTABLE)
#define OXL_KERNEL(name) OXL_KERNEL_TABLE(name, OXL_VECTOR_BUILDS)
#define OXL_INTEGER_KERNEL(name) OXL_KERNEL_TABLE(name, OXL_INTEGER_BUILDS)
#else
#define OXL_KERNEL(name) OXL_KERNEL_TABLE(name, OXL_ONE_BUILD)
#define OXL_INTEGER_KERNEL OXL_KERNEL
#endif

static inline int64_t oxl_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t oxl_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t oxl_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t oxl_round_up(int64_t a, int64_t b) { return oxl_ceil_div(a, b) * b; }

/* `count` items dealt to tasks, `per_task` at a time. */
typedef struct {
  int64_t count, per_task;
} oxl_split;

static inline int64_t oxl_split_tasks(oxl_split s) { return oxl_ceil_div(s.count, s.per_task); }
static inline int64_t oxl_split_begin(oxl_split s, int64_t task) { return task * s.per_task; }
static inline int64_t oxl_split_end(oxl_split s, int64_t task) {
  return oxl_min(s.count, (task + 1) * s.per_task);
}

#endif
