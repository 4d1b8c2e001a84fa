/* The recurrence of an RNN, GRU or LSTM. Its products with the input are done beforehand, for all
 * steps. */
#ifndef OXL_KERNELS_RECURRENT_H
#define OXL_KERNELS_RECURRENT_H

#include "kernels/kernel.h"

typedef enum OXL_32_BITS {
  OXL_RNN_CELL = 1,
  OXL_GRU_CELL = 3,
  OXL_LSTM_CELL = 4
} oxl_cell; /* Its gates. */

typedef enum OXL_32_BITS {
  OXL_ACT_SIGMOID,
  OXL_ACT_TANH,
  OXL_ACT_RELU,
  OXL_ACT_AFFINE,
  OXL_ACT_LEAKY_RELU,
  OXL_ACT_THRESHOLDED_RELU,
  OXL_ACT_SCALED_TANH,
  OXL_ACT_HARD_SIGMOID,
  OXL_ACT_ELU,
  OXL_ACT_SOFTSIGN,
  OXL_ACT_SOFTPLUS
} oxl_activation_kind;

typedef struct {
  oxl_activation_kind kind;
  float alpha, beta;
} oxl_cell_activation;

/* The names and the order of the gates are those of ONNX. */
typedef struct {
  oxl_cell cell;
  bool reverse; /* For one direction. Of two, the second always runs backwards. */
  bool couple_input_forget, linear_before_reset;
  bool quantizes_state;   /* An LSTM rounds h to 256 levels for its product. Scratch grows by H. */
  bool usual_activations; /* A gated cell has sigmoid for f, and tanh for g and h. */
  float clip;             /* 0 for none. */
  oxl_cell_activation activations[2][3]; /* f, g and h, for each direction. */
} oxl_recurrence;

/* All dense, for T steps, B sequences, D directions, G gates and H cells. */
enum {
  OXL_RECURRENT_Y,       /* [T, B, D, H] */
  OXL_RECURRENT_H,       /* [D, B, H]: the initial state, which becomes the last. */
  OXL_RECURRENT_C,       /* The same, for the cells of an LSTM. */
  OXL_RECURRENT_INPUTS,  /* [T, B, D, G H]: input products and biases. */
  OXL_RECURRENT_R,       /* D matrices of H x G H, packed if float32. A GRU has two gates here, */
  OXL_RECURRENT_R_LAST,  /* and its last here. */
  OXL_RECURRENT_LENGTHS, /* int64 [B], or NULL. */
  OXL_RECURRENT_EXTRA,   /* [D, 3H]: a GRU's recurrent biases, or an LSTM's optional peepholes. */
  OXL_RECURRENT_OPERANDS /* A fault follows, for a bad length. */
};

/* A task is one direction of a few sequences. Scratch: 4H numbers for each of those. */
typedef struct {
  oxl_recurrence how;
  int64_t steps, directions, hidden;
  oxl_split sequences;
} oxl_recurrent_params;

extern const oxl_kernel oxl_kernel_recurrent, oxl_kernel_recurrent_f64;

#endif
