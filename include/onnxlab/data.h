/* Errors, memory, and the values that a model takes and gives. */
#ifndef ONNXLAB_DATA_H
#define ONNXLAB_DATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dtype.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OXL_API __attribute__((visibility("default")))

OXL_API const char *oxl_version(void); /* Of the library, such as "1.2.3". */

/* ---- Errors ---- */

typedef enum {
  OXL_OK = 0,
  OXL_NO_MEMORY,
  OXL_IO_ERROR,
  OXL_BAD_FILE,    /* It is damaged, or of no format that onnxlab reads. */
  OXL_BAD_MODEL,   /* It breaks the rules of ONNX. */
  OXL_BAD_SHAPE,   /* Shapes do not fit each other. */
  OXL_BAD_INPUT,   /* A value is not what the model takes. */
  OXL_BAD_USAGE,   /* An option or a command is wrong. */
  OXL_UNSUPPORTED, /* It may be valid, but onnxlab cannot do it. */
  OXL_OVER_LIMIT,
  OXL_STOPPED,
  OXL_NOT_KNOWN /* No fault: a shape rule needs a rank or value that is not known yet. */
} oxl_status;

/* A function that does not give OXL_OK leaves the cause here. The pointer is never NULL. */
typedef struct {
  char message[2048];
} oxl_error;

/* ---- Memory ---- */

/* Each behaves as its namesake in the C library, and is called from any thread. No size is 0, and
 * `reallocate` is not given a block of `allocate_aligned`. */
typedef struct {
  void *(*allocate_aligned)(void *context, size_t alignment, size_t size);
  void *(*reallocate)(void *context, void *block, size_t size);
  void (*free)(void *context, void *block);
  void *context;
} oxl_allocator;

/* For the whole process, while no object of the library exists. NULL stands for the C library's. */
OXL_API void oxl_set_allocator(const oxl_allocator *allocator);
/* For text and bytes that the library has handed over. Accepts NULL. */
OXL_API void oxl_free(void *block);

/* A span of bytes that something else owns. */
typedef struct {
  const uint8_t *data;
  size_t size;
} oxl_bytes;

/* ---- Tensors ---- */

OXL_API const char *oxl_dtype_name(oxl_dtype dtype); /* "float32", "int64"; "?" when not valid. */

typedef struct {
  int rank;
  int64_t dims[OXL_MAX_RANK];
} oxl_shape;

typedef struct oxl_storage oxl_storage;

/* Dense and row-major. With a `storage`, the tensor holds one reference to its data, aligned for
 * its type. Without, it borrows data that something else keeps alive, at any alignment. */
typedef struct {
  oxl_dtype dtype;
  oxl_shape shape;
  void *data;
  oxl_storage *storage;
} oxl_tensor;

static inline int64_t oxl_tensor_count(const oxl_tensor *tensor) {
  uint64_t count = 1;
  for (int i = 0; i < tensor->shape.rank; i++) count *= (uint64_t)tensor->shape.dims[i];
  return (int64_t)count;
}

static inline size_t oxl_tensor_bytes(const oxl_tensor *tensor) {
  return (size_t)oxl_tensor_count(tensor) * oxl_dtype_size(tensor->dtype);
}

/* Checks the shape. Numbers start undefined, and strings empty. */
OXL_API oxl_status oxl_tensor_create(oxl_tensor *tensor, oxl_dtype dtype, const oxl_shape *shape,
                                     oxl_error *err);
/* A new tensor of `dtype` with the same elements. Only numeric types can change. */
OXL_API oxl_status oxl_tensor_convert(oxl_tensor *out, const oxl_tensor *in, oxl_dtype dtype,
                                      oxl_error *err);
/* A tensor that outlives `in`: a new reference where there is storage, else a copy. */
OXL_API oxl_status oxl_tensor_keep(oxl_tensor *out, const oxl_tensor *in, oxl_error *err);
/* From any thread. Leaves {0}, and accepts it. */
OXL_API void oxl_tensor_release(oxl_tensor *tensor);

/* A string's bytes are followed by a NUL. Setting copies them into a tensor with storage. */
OXL_API oxl_bytes oxl_tensor_string(const oxl_tensor *tensor, int64_t index);
OXL_API oxl_status oxl_tensor_set_string(oxl_tensor *tensor, int64_t index, oxl_bytes text,
                                         oxl_error *err);

/* ---- Any value ---- */

typedef enum { OXL_NO_KIND, OXL_TENSOR, OXL_SEQUENCE, OXL_MAP, OXL_OPTIONAL } oxl_kind;

/* A sequence has its elements in `items`. A map has two items: a vector of keys, and a vector of
 * values. An optional has one item or none. Only the maker of a container may change its items. */
typedef struct oxl_datum {
  oxl_kind kind;
  oxl_tensor tensor;
  struct oxl_datum *items;
  size_t count;
  struct oxl_shared_items *shared; /* If set, it holds one reference to where `items` lie. */
} oxl_datum;

typedef struct {
  const char *name;
  oxl_datum datum;
} oxl_named_datum;

/* A tensor that borrows `data`, and needs no release. */
OXL_API oxl_datum oxl_borrow(oxl_dtype dtype, int rank, const int64_t *dims, const void *data);
/* A container with `count` items of no kind yet. It releases what is put in them. */
OXL_API oxl_status oxl_datum_create(oxl_datum *datum, oxl_kind kind, size_t count, oxl_error *err);
/* A datum that outlives `in`; see oxl_tensor_keep. Keeping a kept container takes constant time. */
OXL_API oxl_status oxl_datum_keep(oxl_datum *out, const oxl_datum *in, oxl_error *err);
/* From any thread. Leaves {0}, and accepts it. */
OXL_API void oxl_datum_release(oxl_datum *datum);

#ifdef __cplusplus
}
#endif

#endif
