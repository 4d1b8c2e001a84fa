#include "kernels/formula.h"

#include "kernels/convert.h"
#include "kernels/simd.h"
#include "kernels/trimming.h"

typedef struct {
  oxl_dtype compute;
  size_t size; /* Of a compute element. */
  int64_t rows, cols, pitch;
  char *stage;
} block;

static void convert_rows(const block *b, oxl_dtype to_type, oxl_plane to, oxl_dtype from_type,
                         oxl_plane from) {
  bool flat = to.row_stride == b->cols && from.row_stride == b->cols;
  for (int64_t row = 0; row < (flat ? 1 : b->rows); row++)
    oxl_convert_in_formula(to_type, oxl_plane_at(to, row, 0, oxl_dtype_size(to_type)).data,
                           from_type, oxl_plane_at(from, row, 0, oxl_dtype_size(from_type)).data,
                           flat ? b->rows * b->cols : b->cols);
}

/* Makes a leaf fit for oxl_apply, in `room` unless it is fit as it stands. */
OXL_INLINE oxl_plane load_leaf(const block *b, oxl_plane leaf, oxl_dtype type, char *room) {
  if (type == b->compute && (leaf.col_stride == 1 || (b->cols == 1 && type != OXL_F32)))
    return leaf;
  block part = *b;
  if (leaf.row_stride == 0) part.rows = 1;
  if (type == OXL_F32 && b->compute == OXL_F32 && leaf.col_stride == 0) {
    for (int64_t row = 0; row < part.rows; row++)
      ((vf32 *)room)[row] = vf32_splat(((const float *)leaf.data)[row * leaf.row_stride]);
    return (oxl_plane){room, leaf.row_stride ? VF32_LANES : 0, 0};
  }
  oxl_plane loaded = {room, leaf.row_stride ? b->pitch : 0, 1};
  if (leaf.col_stride != 1) {
    oxl_plane gathered = {type == b->compute ? room : b->stage, loaded.row_stride, 1};
    oxl_copy_plane(gathered, leaf, part.rows, part.cols, oxl_dtype_size(type));
    leaf = gathered;
  }
  if (type != b->compute) convert_rows(&part, b->compute, loaded, type, leaf);
  return loaded;
}

static void store_result(const block *b, oxl_plane out, oxl_dtype type, oxl_plane result) {
  if (type == b->compute) {
    oxl_copy_plane(out, result, b->rows, b->cols, b->size);
    return;
  }
  if (result.col_stride == 0) {
    /* One element per row is enough to convert. */
    block column = {.rows = b->rows, .cols = 1};
    oxl_plane converted = {b->stage, 1, 0};
    convert_rows(&column, type, converted, b->compute, result);
    oxl_copy_plane(out, converted, b->rows, b->cols, oxl_dtype_size(type));
  } else if (out.col_stride == 1) {
    convert_rows(b, type, out, b->compute, result);
  } else {
    oxl_plane converted = {b->stage, b->pitch, 1};
    convert_rows(b, type, converted, b->compute, result);
    oxl_copy_plane(out, converted, b->rows, b->cols, oxl_dtype_size(type));
  }
}

static oxl_apply_fn *apply_for(oxl_dtype compute) {
  switch (compute) {
    case OXL_F32: return OXL_ISA(oxl_apply_f32);
    case OXL_F64: return OXL_ISA(oxl_apply_f64);
    case OXL_U8: return OXL_ISA(oxl_apply_u8);
    case OXL_I32: return OXL_ISA(oxl_apply_i32);
    case OXL_I64: return OXL_ISA(oxl_apply_i64);
    default: return OXL_ISA(oxl_apply_u64);
  }
}

OXL_INLINE void run_block(const oxl_formula *f, const block *b, oxl_plane out,
                          const oxl_plane *leaves, int64_t row, int64_t col) {
  oxl_plane registers[OXL_MAX_LEAVES + OXL_MAX_INSTRUCTIONS];
  char *room = b->stage + 2 * oxl_register_bytes(f);
  /* Packed tightly, the registers of a small block stay in few cache lines. */
  size_t register_bytes = (size_t)oxl_round_up(b->rows * b->pitch * (int64_t)b->size, 64);
  int count = 0;
  for (; count < f->leaf_count; count++, room += register_bytes) {
    oxl_dtype type = f->leaf_types[count];
    size_t size = type == b->compute ? b->size : oxl_dtype_size(type);
    registers[count] = load_leaf(b, oxl_plane_at(leaves[count], row, col, size), type, room);
  }
  bool direct = f->instruction_count && out.col_stride == 1 &&
                (f->result == f->compute || (f->result == OXL_BOOL && f->compute == OXL_U8));
  oxl_apply_fn *apply = apply_for(b->compute);
  for (int i = 0; i < f->instruction_count; i++, count++, room += register_bytes) {
    const oxl_instruction *next = &f->instructions[i];
    registers[count] =
        direct && i == f->instruction_count - 1 ? out : (oxl_plane){room, b->pitch, 1};
    apply(next->opcode, &registers[count], &registers[next->args[0]], &registers[next->args[1]],
          &registers[next->args[2]], b->rows, b->cols);
  }
  if (!direct && count) store_result(b, out, f->result, registers[count - 1]);
}

static bool has_no_gaps(oxl_plane plane, int64_t cols) {
  return plane.col_stride <= 1 && plane.row_stride == plane.col_stride * cols;
}

/* Short rows cost more to start than to run, so they are better taken as one. */
static bool is_one_run(const oxl_formula *f, oxl_plane out, const oxl_plane *leaves, int64_t cols) {
  for (int i = 0; i < f->leaf_count; i++)
    if (!has_no_gaps(leaves[i], cols)) return false;
  return has_no_gaps(out, cols);
}

void oxl_run_formula(const oxl_formula *f, oxl_plane out, const oxl_plane *leaves, int64_t rows,
                     int64_t cols, void *scratch) {
  block b = {f->compute, oxl_dtype_size(f->compute), .stage = scratch};
  size_t result_size = oxl_dtype_size(f->result);
  if (rows > 1 && is_one_run(f, out, leaves, cols)) {
    cols *= rows;
    rows = 1;
  }
  /* Elements of up to 8 bytes are staged, in two registers' room. */
  bool all_bytes = b.size == 1 && result_size == 1;
  for (int i = 0; all_bytes && i < f->leaf_count; i++)
    all_bytes = oxl_dtype_size(f->leaf_types[i]) == 1;
  int64_t capacity = (int64_t)oxl_register_bytes(f) / (all_bytes     ? 1
                                                       : b.size == 8 ? 8
                                                                     : 4),
          width = capacity;
  for (int i = 0; i < f->leaf_count; i++)
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all leaves are set
    if (leaves[i].col_stride > 1 && leaves[i].row_stride == 1 && rows >= 8) width = capacity / 16;
  width = oxl_min(width, cols);
  b.pitch = oxl_round_up(width, VF32_LANES);
  int64_t height = rows * b.pitch <= capacity ? rows : capacity / b.pitch;
  for (int64_t row = 0; row < rows; row += height)
    for (int64_t col = 0; col < cols; col += width) {
      b.rows = oxl_min(height, rows - row);
      b.cols = oxl_min(width, cols - col);
      run_block(f, &b, oxl_plane_at(out, row, col, result_size), leaves, row, col);
    }
}

OXL_KERNEL(elementwise) {
  const oxl_elementwise_params *p = params;
  const oxl_formula *f = &p->formula;
  for (oxl_walk w = oxl_walk_start(&p->nest, task); oxl_walk_next(&w);) {
    oxl_plane leaves[OXL_MAX_LEAVES];
    const int64_t *strides = p->strides;
    for (int i = 0; i < f->leaf_count; i++) {
      strides += p->nest.rank;
      leaves[i] = oxl_walk_plane(&w, operands[1 + i], strides, oxl_dtype_size(f->leaf_types[i]));
    }
    oxl_run_formula(f, oxl_walk_plane(&w, operands[0], p->strides, oxl_dtype_size(f->result)),
                    leaves, w.rows, w.cols, scratch);
  }
}

OXL_KERNEL(copy) {
  const oxl_elementwise_params *p = params;
  size_t size = oxl_dtype_size(p->formula.result);
  for (oxl_walk w = oxl_walk_start(&p->nest, task); oxl_walk_next(&w);)
    oxl_copy_plane(oxl_walk_plane(&w, operands[0], p->strides, size),
                   oxl_walk_plane(&w, operands[1], p->strides + p->nest.rank, size), w.rows, w.cols,
                   size);
}
