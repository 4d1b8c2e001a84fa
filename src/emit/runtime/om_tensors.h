/* The tensors and lists of onnx-mlir's runtime, which each of its libraries exports. Its own loader
 * makes and frees them with another copy of that runtime. So the structs have its layout, and each
 * piece of them comes from malloc. */
#ifndef OXL_EMIT_RUNTIME_OM_TENSORS_H
#define OXL_EMIT_RUNTIME_OM_TENSORS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OM_EXPORTED __attribute__((visibility("default")))
/* With a prototype, for compilers that want one. */
#define OM_FUNCTION(head) \
  OM_EXPORTED head;       \
  head

typedef struct OMTensor {
  void *allocated, *data;
  int64_t offset, *shape, *strides, rank;
  int type;
  int64_t owning;
} OMTensor;

typedef struct OMTensorList {
  OMTensor **tensors;
  int64_t size;
  bool is_shallow;
} OMTensorList;

/* By type number. The last is for a number that is no type. */
OM_EXPORTED const int OM_DATA_TYPE_SIZE[] = {
    0, 4, 1, 1, 2, 2, 4, 8, sizeof(char *), 1, 2, 8, 4, 8, 8, 16, 2, 1, 1, 1, 1, 1, 0};
OM_EXPORTED const char *OM_DATA_TYPE_NAME[] = {
    "undefined",       "float",    "uint8_t",      "int8_t",         "uint16_t",
    "int16_t",         "int32_t",  "int64_t",      "const char *",   "_Bool",
    "_Float16",        "double",   "uint32_t",     "uint64_t",       "_Complex float",
    "_Complex double", "bfloat16", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2",
    "UINT4",           "INT4",     "OUT OF BOUND"};

static int om_known_type(int type) {
  return (size_t)type < sizeof OM_DATA_TYPE_SIZE / sizeof(int) ? type : 0;
}

static int64_t om_element_size(int type) { return OM_DATA_TYPE_SIZE[om_known_type(type)]; }

static int64_t om_count(const int64_t *shape, int64_t rank) {
  int64_t count = 1;
  for (int64_t i = 0; i < rank; i++) count *= shape[i];
  return count;
}

/* Asking for no bytes must not look like a failure. */
static void *om_allocate(int64_t count, size_t size) { return malloc((size_t)count * size + 1); }

OM_FUNCTION(void omTensorDestroy(OMTensor *t)) {
  if (!t) return;
  if (t->owning) free(t->allocated);
  free(t->shape);
  free(t->strides);
  free(t);
}

OM_FUNCTION(void omTensorSetShape(OMTensor *t, const int64_t *shape)) {
  for (int64_t i = 0; t && shape && i < t->rank; i++) t->shape[i] = shape[i];
}

static void om_make_dense(OMTensor *t) {
  for (int64_t i = 0; i < t->rank; i++) t->strides[i] = om_count(t->shape + i + 1, t->rank - i - 1);
}

OM_FUNCTION(OMTensor *omTensorCreateWithOwnership(void *data, const int64_t *shape, int64_t rank,
                                                  int type, int64_t owning)) {
  OMTensor *t = rank >= 0 ? malloc(sizeof *t) : NULL;
  if (!t) return NULL;
  *t = (OMTensor){data, data, 0, om_allocate(rank, 8), om_allocate(rank, 8), rank, type, 0};
  if (!t->shape || !t->strides) {
    omTensorDestroy(t);
    return NULL;
  }
  omTensorSetShape(t, shape);
  om_make_dense(t);
  t->owning = owning;
  return t;
}

OM_FUNCTION(OMTensor *omTensorCreate(void *data, const int64_t *shape, int64_t rank, int type)) {
  return omTensorCreateWithOwnership(data, shape, rank, type, 0);
}

OM_FUNCTION(OMTensor *omTensorCreateEmpty(const int64_t *shape, int64_t rank, int type)) {
  size_t size = (size_t)om_element_size(type);
  void *data = size ? om_allocate(om_count(shape, rank), size) : NULL;
  OMTensor *t = data ? omTensorCreateWithOwnership(data, shape, rank, type, 1) : NULL;
  if (!t) free(data);
  return t;
}

#define OM_GETTER(type, name, value) \
  OM_FUNCTION(type omTensorGet##name(const OMTensor *t)) { return t ? (value) : 0; }
OM_GETTER(void *, DataPtr, t->data)
OM_GETTER(void *, AllocatedPtr, t->allocated)
OM_GETTER(const int64_t *, Shape, t->shape)
OM_GETTER(const int64_t *, Strides, t->strides)
OM_GETTER(int, DataType, t->type)
OM_GETTER(int64_t, Rank, t->rank)
OM_GETTER(int64_t, NumElems, om_count(t->shape, t->rank))
OM_GETTER(int64_t, BufferSize, om_count(t->shape, t->rank) * om_element_size(t->type))
OM_GETTER(int64_t, Owning, t->owning)

OM_FUNCTION(void omTensorSetStrides(OMTensor *t, const int64_t *strides)) {
  for (int64_t i = 0; t && strides && i < t->rank; i++) t->strides[i] = strides[i];
}

OM_FUNCTION(void omTensorSetStridesWithPyArrayStrides(OMTensor *t, const int64_t *bytes)) {
  for (int64_t i = 0; t && bytes && om_element_size(t->type) && i < t->rank; i++)
    t->strides[i] = bytes[i] / om_element_size(t->type);
}

OM_FUNCTION(void omTensorSetDataType(OMTensor *t, int type)) {
  if (t) t->type = type;
}

OM_FUNCTION(void omTensorSetOwning(OMTensor *t, int64_t owning)) {
  if (t) t->owning = owning;
}

static double om_half_value(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent == 31 ? (fraction ? __builtin_nan("") : __builtin_inf())
                : exponent     ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                               : fraction * 0x1p-24;
  return bits >> 15 ? -size : size;
}

static void om_print_element(const OMTensor *t, int64_t at) {
#define OM_AT(type) (((const type *)t->data)[at])
  switch (t->type) {
    case 1: printf("%f", OM_AT(float)); break;
    case 2:
    case 9: printf("%d", OM_AT(uint8_t)); break;
    case 3: printf("%d", OM_AT(int8_t)); break;
    case 4: printf("%d", OM_AT(uint16_t)); break;
    case 5: printf("%d", OM_AT(int16_t)); break;
    case 6: printf("%ld", (long)OM_AT(int32_t)); break;
    case 7: printf("%lld", (long long)OM_AT(int64_t)); break;
    case 8: printf("%s", ((char *const *)t->data)[at]); break;
    case 10: printf("%f", om_half_value(OM_AT(uint16_t))); break;
    case 11: printf("%f", OM_AT(double)); break;
    case 12: printf("%lu", (unsigned long)OM_AT(uint32_t)); break;
    case 13: printf("%llu", (unsigned long long)OM_AT(uint64_t)); break;
    default: printf("?");
  }
}

static void om_print_data(const OMTensor *t, int64_t axis, int64_t at) {
  if (axis == t->rank) {
    om_print_element(t, at);
    return;
  }
  printf("[");
  for (int64_t i = 0; i < t->shape[axis]; i++) {
    printf("%s", i ? ", " : "");
    om_print_data(t, axis + 1, at + i * t->strides[axis]);
  }
  printf("]");
}

static void om_print_type(const OMTensor *t) {
  for (int64_t i = 0; i < t->rank; i++) printf("%lldx", (long long)t->shape[i]);
  printf("%s", OM_DATA_TYPE_NAME[om_known_type(t->type)]);
}

static void om_print_signature(const OMTensor *t) {
  printf("\trank = %lld\n\tdataType = %s\n\tnumElems = %lld\n\tshape: ", (long long)t->rank,
         OM_DATA_TYPE_NAME[om_known_type(t->type)], (long long)om_count(t->shape, t->rank));
  for (int64_t i = 0; i < t->rank; i++) printf("[%lld]", (long long)t->shape[i]);
  printf("\n\tstrides: ");
  for (int64_t i = 0; i < t->rank; i++) printf("[%lld]", (long long)t->strides[i]);
  printf("\n\ttype: ");
  om_print_type(t);
  printf("\n");
}

OM_FUNCTION(void omTensorPrint(const char *message, const OMTensor *t)) {
  bool has_formats = false;
  for (; *message; message++) {
    char what = *message == '%' && message[1] && strchr("tsde", message[1]) ? *++message : '\0';
    if (what == 'e' || (what && !t)) return;
    if (!what) putchar(*message);
    if (what == 't') om_print_type(t);
    if (what == 's') om_print_signature(t);
    if (what == 'd') printf("\tdata: ("), om_print_data(t, 0, 0), printf(")");
    has_formats |= what != 0;
  }
  if (!has_formats) omTensorPrint("\n%s%d\n", t);
}

OM_FUNCTION(OMTensorList *omTensorListCreate(OMTensor **tensors, int64_t size)) {
  OMTensorList *list = size >= 0 ? malloc(sizeof *list) : NULL;
  if (list) *list = (OMTensorList){om_allocate(size, sizeof *tensors), size, false};
  if (!list || !list->tensors) {
    free(list);
    return NULL;
  }
  for (int64_t i = 0; i < size; i++) list->tensors[i] = tensors[i];
  return list;
}

OM_FUNCTION(void omTensorListDestroyShallow(OMTensorList *list)) {
  if (list) free(list->tensors);
  free(list);
}

OM_FUNCTION(void omTensorListDestroy(OMTensorList *list)) {
  for (int64_t i = 0; list && i < list->size; i++) omTensorDestroy(list->tensors[i]);
  omTensorListDestroyShallow(list);
}

OM_FUNCTION(OMTensor **omTensorListGetOmtArray(const OMTensorList *list)) {
  return list ? list->tensors : NULL;
}

OM_FUNCTION(int64_t omTensorListGetSize(const OMTensorList *list)) { return list ? list->size : 0; }

OM_FUNCTION(OMTensor *omTensorListGetOmtByIndex(const OMTensorList *list, int64_t index)) {
  return list && index >= 0 && index < list->size ? list->tensors[index] : NULL;
}

#endif
