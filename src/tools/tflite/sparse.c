/* Sparse weights. Their axes, and then the axes inside their blocks, are levels of a tree. Each
 * level either has all its children, or lists them in the manner of compressed rows. */
#include "tools/tflite/translation.h"

enum { MOST_LEVELS = 2 * OXL_MAX_RANK, MOST_ELEMENTS_PER_BYTE = 1024, FREE_ELEMENTS = 1 << 24 };

typedef struct {
  bool is_sparse;
  int64_t size, stride; /* In the dense tensor. */
  oxl_flat_list segments, indices;
} level;

typedef struct {
  level levels[MOST_LEVELS];
  int level_count;
  const oxl_tensor *values;
  oxl_tensor dense;
  int64_t taken, steps_left;
} unpacking;

static oxl_flat_list index_list(oxl_flat_table table, int kind_field) {
  int64_t kind = oxl_flat_int(table, kind_field, 1, 0);
  return oxl_flat_items(oxl_flat_child(table, kind_field + 1), 0,
                        kind == 3   ? 1
                        : kind == 2 ? 2
                                    : 4);
}

/* They are unsigned. */
static int64_t index_at(oxl_flat_list list, int64_t at) {
  return oxl_flat_int_at(list, (size_t)at) & (((int64_t)1 << 8 * list.width) - 1);
}

static bool unpack(unpacking *u, int depth, int64_t parent, int64_t offset) {
  if (!u->steps_left--) return false;
  if (depth == u->level_count) {
    size_t size = oxl_dtype_size(u->dense.dtype);
    if (u->taken == oxl_tensor_count(u->values)) return false;
    memcpy((char *)u->dense.data + offset * size, (const char *)u->values->data + u->taken++ * size,
           size);
    return true;
  }
  const level *l = &u->levels[depth];
  if (l->is_sparse && parent + 1 >= (int64_t)l->segments.count) return false;
  int64_t begin = l->is_sparse ? index_at(l->segments, parent) : parent * l->size;
  int64_t end = l->is_sparse ? index_at(l->segments, parent + 1) : begin + l->size;
  if ((l->is_sparse && end > (int64_t)l->indices.count) || end > oxl_tensor_count(&u->dense))
    return false;
  for (int64_t at = begin; at < end; at++) {
    int64_t index = l->is_sparse ? index_at(l->indices, at) : at - begin;
    if (index >= l->size || !unpack(u, depth + 1, at, offset + index * l->stride)) return false;
  }
  return true;
}

static bool read_levels(unpacking *u, const oxl_shape *shape, oxl_flat_table sparsity) {
  oxl_flat_list order = oxl_flat_items(sparsity, SPARSITY_ORDER, 4);
  oxl_flat_list block_map = oxl_flat_items(sparsity, SPARSITY_BLOCK_MAP, 4);
  oxl_flat_list tables = oxl_flat_items(sparsity, SPARSITY_LEVELS, OXL_FLAT_OFFSET);
  if (order.count > MOST_LEVELS || order.count != tables.count ||
      order.count != shape->rank + block_map.count)
    return false;
  u->level_count = (int)order.count;
  oxl_shape blocks = *shape; /* How many there are along each axis. */
  uint32_t seen = 0;
  for (int i = u->level_count - 1; i >= 0; i--) {
    oxl_flat_table table = oxl_flat_table_at(tables, (size_t)i);
    int64_t which = oxl_flat_int_at(order, (size_t)i);
    bool in_block = i >= shape->rank;
    if (which < 0 || which >= u->level_count || in_block != (which >= shape->rank) ||
        seen >> which & 1)
      return false;
    seen |= 1U << which;
    int64_t axis = in_block ? oxl_flat_int_at(block_map, (size_t)(which - shape->rank)) : which;
    if (axis < 0 || axis >= shape->rank || !blocks.dims[axis]) return false;
    int64_t size = in_block ? oxl_flat_int(table, LEVEL_SIZE, 4, 0) : blocks.dims[axis];
    if (size < 1 || blocks.dims[axis] % size) return false;
    u->levels[i] = (level){
        oxl_flat_int(table, LEVEL_IS_SPARSE, 1, 0), size,
        oxl_shape_span(shape, (int)axis + 1, shape->rank) * (shape->dims[axis] / blocks.dims[axis]),
        index_list(table, LEVEL_SEGMENTS_KIND), index_list(table, LEVEL_INDICES_KIND)};
    blocks.dims[axis] /= size;
  }
  return true;
}

const oxl_weight *tfl_densify(tfl_context *c, const tfl_tensor *t, oxl_flat_table sparsity,
                              oxl_bytes data) {
  int64_t count = oxl_shape_count(&t->declared);
  if (!oxl_dtype_is_numeric(t->dtype)) (void)tfl_fail(c, "it is sparse, but not of numbers");
  if (count > FREE_ELEMENTS + MOST_ELEMENTS_PER_BYTE * (int64_t)data.size)
    oxl_build_fail(c->b, OXL_OVER_LIMIT, "its dense form would be far larger than the file");
  if (!tfl_alloc(c, (size_t)count / 16 + 1, 1)) return NULL;
  oxl_shape listed = OXL_SHAPE((int64_t)data.size * 8 / oxl_dtype_bits(t->dtype));
  unpacking u = {
      .values = oxl_build_elements(c->b, oxl_build_raw_weight(c->b, t->dtype, &listed, data)),
      .steps_left = (count + 1) * MOST_LEVELS};
  if (!u.values ||
      !oxl_build_try(c->b, oxl_tensor_create(&u.dense, t->dtype, &t->declared, c->b->patch.err)))
    return NULL;
  memset(u.dense.data, 0, oxl_tensor_bytes(&u.dense));
  if (!read_levels(&u, &t->declared, sparsity) || !unpack(&u, 0, 0, 0))
    (void)tfl_fail(c, "its sparse indices do not fit its shape and its data");
  return oxl_build_weight(c->b, &u.dense);
}
