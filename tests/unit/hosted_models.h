/* Models for the tests of the host and of ONNXIFI. */
#ifndef OXL_TESTS_HOSTED_MODELS_H
#define OXL_TESTS_HOSTED_MODELS_H

/* y = 2 x + 1 */
#define AFFINE_MODEL                                                             \
  "input x f32[N]; const two f32[] 2; const one f32[] 1; a = Mul(x two) #twice;" \
  "y = Add(a one); output y"
/* y = x + n, in n rounds. A large n runs until it is cancelled. */
#define COUNTING_MODEL                                                                     \
  "input n i64[]; input x f32[N]; const one f32[] 1; y = Loop(n _ x) body={input i i64[];" \
  "input c bool[]; input v f32[N]; w = Add(v one); d = Identity(c); output d; output w}; output y"

#endif
