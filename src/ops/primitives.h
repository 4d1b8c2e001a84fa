/* The primitives that operators lower to; src/lower implements them. All sizes are numbers.
 *
 * A primitive records work and gives a view of its result, laid out in memory as suits it best.
 * Elementwise work fuses with its neighbours, and into the product or convolution before it.
 * After a failure the primitives record nothing but still give views of the right shape, so
 * `lower` checks nothing until it returns oxl_set_result's status. */
#ifndef OXL_OPS_PRIMITIVES_H
#define OXL_OPS_PRIMITIVES_H

#include "kernels/opcodes.h"
#include "kernels/recurrent.h"
#include "kernels/sampling.h"
#include "kernels/windows.h"
#include "ops/op.h"
#include "ops/view.h"

/* ---- The node being lowered ---- */

/* Its inference, just done on numbers: the node, the operator and all facts. */
const oxl_inference *oxl_inferred(const oxl_lowering *l);
const void *oxl_prepared(const oxl_lowering *l);
oxl_view oxl_input(oxl_lowering *l, int index); /* Absent when left out or past the end. */
/* Casts to the inferred type. Ignores an output that is left out. Gives the first failure. */
oxl_status oxl_set_result(oxl_lowering *l, int index, oxl_view result);
/* For a size that depends on data: `room` is as large as the result can be, and the int64 scalar
 * `count` says at run time how much of `axis` is filled. */
oxl_status oxl_set_bounded_result(oxl_lowering *l, int index, oxl_view room, int axis,
                                  oxl_view count);
/* Records a failure, unless there is one already, and gives the first. */
oxl_status oxl_refuse(oxl_lowering *l, oxl_status status, const char *format, ...) OXL_PRINTF(3);

/* ---- Making and moving data, of any type ---- */

oxl_view oxl_scalar(oxl_lowering *l, oxl_dtype dtype, double value);
oxl_view oxl_literal(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape,
                     const void *data);                           /* Copied. */
oxl_view oxl_constant(oxl_lowering *l, const oxl_tensor *tensor); /* Outlives the program. */
/* A literal that a kernel may change. It keeps its value from run to run, until the next binding.
 */
oxl_view oxl_variable(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape, const void *data);
/* New dense memory, to fill with oxl_copy_into or a kernel. Nothing else may be written to. */
oxl_view oxl_allocate(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape);
/* The same, with its axes in memory in the order of those of `like`, which has the same rank. */
oxl_view oxl_allocate_like(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape, oxl_view like);
/* Broadcasts and casts `from`. Where it can, the step that makes `from` writes here directly.
 * Write each part of a buffer once, and before anything is given a view of it to read. */
void oxl_copy_into(oxl_lowering *l, oxl_view to, oxl_view from);
oxl_view oxl_dense(oxl_lowering *l, oxl_view x);                    /* Copies only if it must. */
oxl_view oxl_reshape(oxl_lowering *l, oxl_view x, oxl_shape shape); /* Copies only if it must. */
oxl_view oxl_insert_axis(oxl_lowering *l, oxl_view x, int axis);    /* Of size 1. */
/* If x is known to repeat each of its slices along `axis` some number of times in a row, as Expand
 * and Reshape leave it, this has each of them once. Otherwise it is x. */
oxl_view oxl_without_repeats(oxl_lowering *l, oxl_view x, int axis);
/* For an output of the node that starts as one of its inputs and is no shorter along `axis`. If the
 * caller feeds it back to that input, this is the output with the input in place, at no cost: fill
 * the rest and give it to oxl_set_result. Otherwise it is absent. */
oxl_view oxl_grow_in_place(oxl_lowering *l, int input, int output, int axis);
/* The same bytes as another type. If its size differs, x is dense and its last axis makes up for
 * it. */
oxl_view oxl_reinterpret(oxl_lowering *l, oxl_view x, oxl_dtype dtype);
/* Adds before[i] and after[i] (none negative) elements of the scalar `fill` on each axis. */
oxl_view oxl_pad(oxl_lowering *l, oxl_view x, const int64_t *before, const int64_t *after,
                 oxl_view fill);
/* Both as in ONNX: negative indices count from the end, and others out of range stop the run. */
oxl_view oxl_gather(oxl_lowering *l, oxl_view x, int axis, oxl_view indices);
oxl_view oxl_gather_elements(oxl_lowering *l, oxl_view x, int axis, oxl_view indices);
/* Dense int64 indices in [0, size), by that same rule. */
oxl_view oxl_checked_indices(oxl_lowering *l, oxl_view indices, int64_t size);
oxl_view oxl_iota(oxl_lowering *l, int64_t count); /* int64 0, 1, 2, ... */

/* ---- Elementwise, on numeric types, with NumPy's broadcasting ----
 * The operands have one type, apart from SELECT's bool, and the result is rounded to it. */

oxl_view oxl_cast(oxl_lowering *l, oxl_view x, oxl_dtype dtype); /* As oxl_convert does. */
oxl_view oxl_unary(oxl_lowering *l, oxl_opcode opcode, oxl_view a);
oxl_view oxl_binary(oxl_lowering *l, oxl_opcode opcode, oxl_view a, oxl_view b);
oxl_view oxl_ternary(oxl_lowering *l, oxl_opcode opcode, oxl_view a, oxl_view b, oxl_view c);

/* ---- Along axes ---- */

/* Bit i of `axes` reduces axis i, which stays with size 1. Narrow floats give float32. */
oxl_view oxl_reduce(oxl_lowering *l, oxl_reduction reduction, oxl_view x, unsigned axes);
/* Over axes [begin, end) taken together. Narrow floats give float32. */
oxl_view oxl_softmax(oxl_lowering *l, oxl_view x, int begin, int end, bool logarithm);

/* (x - mean) / sqrt(variance + epsilon) * scale + bias, over the axes from `axis` on. */
typedef struct {
  int axis;
  float epsilon;
  bool keep_mean;       /* RMS normalization: the mean is taken to be 0. */
  oxl_view scale, bias; /* Optional; they broadcast to x. */
} oxl_normalization;
oxl_view oxl_normalize(oxl_lowering *l, oxl_view x, const oxl_normalization *how);

/* ---- Products and windows. Narrow floats give float32. Add a bias with oxl_binary. ---- */

/* [..., M, K] times [..., K, N]; the leading axes broadcast. A constant `b` is packed once. */
oxl_view oxl_matmul(oxl_lowering *l, oxl_view a, oxl_view b);

/* A sliding window over the axes after the first two. `output` may ask for windows that run past
 * the padding, as ceil_mode does. */
typedef struct {
  int rank;
  int64_t size[OXL_MAX_WINDOW_RANK], stride[OXL_MAX_WINDOW_RANK], dilation[OXL_MAX_WINDOW_RANK];
  int64_t pad_before[OXL_MAX_WINDOW_RANK], pad_after[OXL_MAX_WINDOW_RANK];
  int64_t output[OXL_MAX_WINDOW_RANK];
} oxl_window;

static inline oxl_window_axis oxl_window_axis_of(const oxl_window *w, int i, int64_t input,
                                                 int64_t input_stride) {
  return (oxl_window_axis){input,          w->output[i],     w->size[i],      w->stride[i],
                           w->dilation[i], w->pad_before[i], w->pad_after[i], input_stride};
}

/* The narrower of float32 and float64 that can stand in for a type. */
static inline oxl_dtype oxl_real_type(oxl_dtype dtype) {
  return dtype == OXL_F32 || oxl_dtype_size(dtype) < 4 ? OXL_F32 : OXL_F64;
}

/* x is [N, C, ...] and weights [M, C / groups, ...]. */
oxl_view oxl_convolve(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                      const oxl_window *window);

/* The reverse of sliding `window` over a map of `shape`: adds each tap of each position to the
 * pixel under it. `columns` is [N, groups, C / groups, taps, positions]. */
oxl_view oxl_fold(oxl_lowering *l, oxl_view columns, const oxl_window *window,
                  const oxl_shape *shape);
/* x is [N, C, positions...] and weights [C, M / groups, ...]; the rest is as for oxl_fold. */
oxl_view oxl_convolve_transposed(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                                 const oxl_window *window, const oxl_shape *shape);

oxl_view oxl_pool(oxl_lowering *l, oxl_pooling pooling, oxl_view x, const oxl_window *window);
/* Gives the maxima, and in `places` the int64 number of the element of x that each came from. */
oxl_view oxl_pool_places(oxl_lowering *l, oxl_view x, const oxl_window *window, bool column_major,
                         oxl_view *places);

/* Interpolates x, [N, C, ...], at `coordinates`, [N, points, axes], to give [N, C, points]. The
 * optional `factors` has one for each point. */
oxl_view oxl_sample(oxl_lowering *l, oxl_view x, oxl_view coordinates, oxl_view factors,
                    oxl_sampling how);
/* Casts x, and lays it out for a kernel that will read about `reads` scattered pixels. */
oxl_view oxl_sampled_maps(oxl_lowering *l, oxl_view x, oxl_dtype dtype, double reads);

/* An RNN, GRU or LSTM. Shapes and gate order are those of ONNX with layout 0. */
typedef struct {
  oxl_recurrence how;
  oxl_view x, w, r;
  oxl_view bias, lengths, initial_h, initial_c, peepholes; /* Optional. */
} oxl_recurrent_args;

typedef struct {
  oxl_view y, last_h, last_c;
} oxl_recurrent_results;
oxl_recurrent_results oxl_recur(oxl_lowering *l, const oxl_recurrent_args *args);

/* ---- An operator's own kernel ---- */

typedef struct {
  const oxl_kernel *kernel;
  const void *params; /* Copied. */
  size_t params_size;
  /* The kernel gets the address of each view's first element, or NULL for an absent one. */
  const oxl_view *operands;
  int operand_count;
  int64_t tasks;
  size_t scratch_bytes;
  /* If set, an oxl_fault follows the operands, and raising it stops the run with the message
   * "<fault_subject> <value> <fault>". Both are copied. */
  const char *fault_subject, *fault;
} oxl_call;
void oxl_call_kernel(oxl_lowering *l, const oxl_call *call);

/* Deals `count` items, of about `cost` simple operations each, to tasks for the target's threads.
 */
oxl_split oxl_split_work(const oxl_lowering *l, int64_t count, int64_t cost);

#endif
