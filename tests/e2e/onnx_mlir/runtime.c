/* A stand-in for the runtime that onnx-mlir links into every model: the same functions, over
 * structures of the same layout. compiler.py adds a model to it. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FLOAT = 1, BOOL = 9 };

typedef struct {
  void *allocated, *data;
  int64_t offset, *shape, *strides, rank;
  int type;
  int64_t owning;
} tensor;

typedef struct {
  tensor **items;
  int64_t size;
} list;

tensor *omTensorCreate(void *data, const int64_t *shape, int64_t rank, int type) {
  tensor *t = malloc(sizeof *t);
  *t = (tensor){data, data, 0, calloc(rank + 1, 8), calloc(rank + 1, 8), rank, type, 0};
  for (int64_t axis = rank, stride = 1; axis-- > 0; stride *= shape[axis]) {
    t->shape[axis] = shape[axis];
    t->strides[axis] = stride;
  }
  return t;
}

void omTensorDestroy(tensor *t) {
  if (t->owning) free(t->allocated);
  free(t->shape);
  free(t->strides);
  free(t);
}

void *omTensorGetDataPtr(const tensor *t) { return t->data; }
const int64_t *omTensorGetShape(const tensor *t) { return t->shape; }
const int64_t *omTensorGetStrides(const tensor *t) { return t->strides; }
int omTensorGetDataType(const tensor *t) { return t->type; }
int64_t omTensorGetRank(const tensor *t) { return t->rank; }

list *omTensorListCreate(tensor **items, int64_t size) {
  list *made = malloc(sizeof *made);
  *made = (list){calloc(size + 1, sizeof(tensor *)), size};
  memcpy(made->items, items, size * sizeof(tensor *));
  return made;
}

void omTensorListDestroy(list *l) {
  for (int64_t i = 0; i < l->size; i++) omTensorDestroy(l->items[i]);
  free(l->items);
  free(l);
}

int64_t omTensorListGetSize(list *l) { return l->size; }
tensor *omTensorListGetOmtByIndex(list *l, int64_t i) { return i < l->size ? l->items[i] : NULL; }

/* ---- For the model's code ---- */

static int64_t count(const tensor *t) { return t->rank ? t->shape[0] * t->strides[0] : 1; }

/* As in the real one, the data does not start where its block does. */
static tensor *like(const tensor *other, int type) {
  char *block = malloc(count(other) * 4 + 16);
  tensor *t = omTensorCreate(block + 16, other->shape, other->rank, type);
  t->allocated = block;
  t->owning = 1;
  return t;
}

static float at(const tensor *t, int64_t i) { return ((const float *)t->data)[i % count(t)]; }

static tensor *alias(const tensor *t) {
  return omTensorCreate(t->data, t->shape, t->rank, t->type);
}

static tensor *transposed(const tensor *t) {
  tensor *view = alias(t);
  for (int64_t axis = 0; axis < t->rank; axis++) {
    view->shape[axis] = t->shape[t->rank - 1 - axis];
    view->strides[axis] = t->strides[t->rank - 1 - axis];
  }
  return view;
}
