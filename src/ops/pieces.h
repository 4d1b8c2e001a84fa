/* For `evaluate`: cutting real tensors of any type into pieces, and putting pieces together. */
#ifndef OXL_OPS_PIECES_H
#define OXL_OPS_PIECES_H

#include "ops/evaluation.h"

/* `datum` becomes a new tensor; see oxl_tensor_create. */
oxl_status oxl_create_result(oxl_datum *datum, oxl_dtype dtype, const oxl_shape *shape,
                             oxl_error *err);
/* The same for an output, in the memory of its last evaluation where that fits. */
oxl_status oxl_create_output(oxl_evaluation *e, int index, oxl_dtype dtype, const oxl_shape *shape);
/* As oxl_datum_keep, but what has to be copied goes to that memory too. */
oxl_status oxl_pass_output(oxl_evaluation *e, int index, const oxl_datum *datum);
oxl_status oxl_scalar_output(oxl_evaluation *e, int index, oxl_dtype dtype, int64_t number);

oxl_shape oxl_shape_without(const oxl_shape *shape, int axis);
/* Past OXL_MAX_RANK, the rank keeps counting, and the shape fails its check. */
oxl_shape oxl_shape_with(const oxl_shape *shape, int axis, int64_t size);

/* A piece holds the positions of the whole's `axis` from `at` on, as many as it has elements for.
 * So a piece of one position may leave the axis out. */
oxl_status oxl_take_piece(oxl_tensor *piece, const oxl_tensor *whole, int axis, int64_t at,
                          oxl_error *err);
oxl_status oxl_put_piece(oxl_tensor *whole, int axis, int64_t at, const oxl_tensor *piece,
                         oxl_error *err);

#endif
