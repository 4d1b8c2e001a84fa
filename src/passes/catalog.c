/* The passes as users know them. Each rule bears the name of one. */
#include "passes/passes.h"

const oxl_pass oxl_passes[OXL_PASS_COUNT] = {
    {"dead-code", "Removes nodes and weights that no output needs"},
    {"inline-functions",
     "Inlines a function that has one call, one node, or attributes to fill in"},
    {"lift-constants", "Turns Constant nodes into weights"},
    {"fold-constants", "Computes what never changes, unless the file would grow"},
    {"inline-branch", "Replaces an If whose condition is known by the branch that it takes"},
    {"remove-no-ops", "Removes Identity, Dropout, and a Cast, Reshape, Slice... with no effect"},
    {"remove-neutral", "Removes + 0, * 1, a fixed Where, a needless Expand, zero LSTM states"},
    {"merge-weights", "Stores equal weights once"},
    {"merge-twins", "Computes once what several nodes compute alike"},
    {"simplify-shapes", "Reads each size once, in place of long Shape and Gather arithmetic"},
    {"merge-reshapes", "Joins Reshape, Flatten, Squeeze and Unsqueeze; makes targets constant"},
    {"merge-transposes", "Joins Transposes, and cancels them around elementwise nodes"},
    {"merge-chains", "Joins Casts, Slices or Concats that follow one another"},
    {"fold-batch-norm", "Folds BatchNormalization into the Conv or Gemm before it"},
    {"fold-channel-mul", "Folds a constant factor into the Conv before it"},
    {"fold-channel-add", "Folds a constant term into the Conv before it"},
    {"fold-pad", "Folds a Pad of zeros into the Conv after it"},
    {"fuse-gemm", "Turns a MatMul of matrices, with its Add or Transposes, into Gemm"},
    {"fuse-gelu", "Turns the formula of GELU into Gelu, from opset 20"},
    {"fuse-hard-swish", "Turns the formulas of hard-swish into HardSwish, from opset 14"},
    {"fuse-layer-norm", "Turns the formula of layer norm into LayerNormalization, from opset 17"},
    {"drop-stale-types", "Removes annotations of inner values that contradict their real types"},
};

int oxl_pass_index(const char *name) {
  for (int i = 0; i < OXL_PASS_COUNT; i++)
    if (!strcmp(oxl_passes[i].name, name)) return i;
  return -1;
}
