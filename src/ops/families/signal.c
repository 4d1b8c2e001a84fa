/* Fourier transforms, and the windows and filter banks that go with them. */
#include "kernels/fourier.h"
#include "ops/indices.h"
#include "ops/kit.h"
#include "ops/target.h"

/* ---- Transforms ---- */

enum { LONGEST_TRANSFORM = 1 << 27 };

typedef struct {
  int axis;
  oxl_dim length, step;
} fourier_attrs;

/* `x` has its samples on `axis` and their parts on the last. */
static oxl_signals signals_of(oxl_view x, int axis) {
  int last = x.shape.rank - 1;
  oxl_signals signals = {x.shape.dims[axis], x.shape.dims[last], x.strides[axis], x.strides[last]};
  memcpy(signals.strides, oxl_move_axis(x, axis, last).strides, sizeof signals.strides);
  return signals;
}

static oxl_view fourier_table(oxl_lowering *l, oxl_dtype dtype, int64_t length, int64_t size) {
  int64_t count = oxl_fourier_table_count(length, size);
  oxl_complex *table = oxl_alloc((size_t)(count + size), sizeof *table);
  if (!table) {
    oxl_refuse(l, OXL_NO_MEMORY, "there is not enough memory for a transform of length %" PRId64,
               length);
    return (oxl_view){0};
  }
  oxl_fill_fourier_table(table, table + count, length);
  oxl_view view = oxl_literal(l, OXL_F64, OXL_SHAPE(count, 2), table);
  oxl_free(table);
  return oxl_cast(l, view, dtype);
}

static oxl_status transform(oxl_lowering *l, oxl_view x, const fourier_attrs *a, oxl_view window) {
  oxl_view result = oxl_allocate(l, x.dtype, *oxl_result_shape(l, 0));
  oxl_shape grid = oxl_move_axis(result, a->axis, result.shape.rank - 1).shape;
  grid.rank -= 2;
  oxl_fourier_params p = {oxl_get_int(oxl_inferred(l), "inverse"),
                          a->length,
                          oxl_fourier_size(a->length),
                          grid.rank,
                          .out = signals_of(result, a->axis),
                          .in = signals_of(x, a->axis)};
  memcpy(p.dims, grid.dims, sizeof p.dims);
  p.signals = oxl_split_work(l, oxl_shape_count(&grid), 64 * p.size);
  oxl_view operands[] = {result, x, fourier_table(l, x.dtype, p.length, p.size), window};
  oxl_call_kernel(
      l, &(oxl_call){x.dtype == OXL_F32 ? &oxl_kernel_fourier_f32 : &oxl_kernel_fourier_f64, &p,
                     sizeof p, operands, 4, oxl_split_tasks(p.signals),
                     4 * (size_t)p.size * oxl_dtype_size(x.dtype)});
  return oxl_set_result(l, 0, result);
}

static oxl_status check_transform(const oxl_inference *c, oxl_dim parts, oxl_dim length) {
  if (oxl_dims_conflict(parts, 1) && oxl_dims_conflict(parts, 2))
    return oxl_reject(
        c, "%s has shape %s, but its last axis must be 1 for real numbers or 2 for complex ones",
        oxl_input_name(c, 0), OXL_SHAPE_TEXT(c, oxl_input_shape(c, 0)));
  if (oxl_dim_is_number(length) && (length < 1 || length > LONGEST_TRANSFORM))
    return oxl_reject(c, "the transform has length %" PRId64 ", but that must be from 1 to %d",
                      length, LONGEST_TRANSFORM);
  return OXL_OK;
}

/* How many frequencies tell all of a real signal. */
static oxl_dim unique_bins(const oxl_inference *c, oxl_dim length) {
  return oxl_dim_add(c->symbols, oxl_dim_floor_div(c->symbols, length, 2), 1);
}

static oxl_status get_dft_axis(oxl_inference *c, int rank, int *axis) {
  int64_t number = c->node->opset < 20 ? oxl_get_int(c, "axis") : -2;
  if (oxl_has_input(c, 2)) {
    const oxl_tensor *given;
    OXL_TRY(oxl_expect_scalar(c, 2));
    OXL_TRY(oxl_input_tensor(c, 2, &given));
    number = oxl_tensor_int(given, 0);
  }
  OXL_TRY(oxl_resolve_axis(c, number, rank, axis));
  if (*axis < rank - 1) return OXL_OK;
  return oxl_reject(c, "axis %" PRId64 " is the last, which holds the real and imaginary parts",
                    number);
}

OXL_INFER(infer_dft) {
  fourier_attrs *a = c->attrs;
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  oxl_shape shape = *oxl_input_shape(c, 0), vague = oxl_unknown_shape(c, shape.rank);
  bool onesided = oxl_get_int(c, "onesided"), gives_real = onesided && oxl_get_int(c, "inverse");
  oxl_dim parts = shape.dims[shape.rank - 1];
  shape.dims[shape.rank - 1] = vague.dims[shape.rank - 1] = gives_real ? 1 : 2;
  bool keeps_sizes = !onesided && !oxl_has_input(c, 1); /* Whichever the axis is. */
  OXL_TRY(oxl_set_shape(c, 0, keeps_sizes ? &shape : &vague));
  oxl_want_inputs(c, 1);
  OXL_TRY(get_dft_axis(c, shape.rank, &a->axis));
  a->length = shape.dims[a->axis];
  if (gives_real) a->length = oxl_dim_mul(c->symbols, 2, oxl_dim_sub(c->symbols, a->length, 1));
  if (oxl_has_input(c, 1)) OXL_TRY(oxl_input_size(c, 1, &a->length));
  /* An empty signal has an empty transform. */
  OXL_TRY(check_transform(c, parts, shape.dims[a->axis] || a->length || onesided ? a->length : 1));
  if (onesided && parts == (gives_real ? 1 : 2))
    return oxl_reject(c, "a one-sided %s transform needs %s input",
                      gives_real ? "inverse" : "forward", gives_real ? "complex" : "real");
  shape.dims[a->axis] = onesided && !gives_real ? unique_bins(c, a->length) : a->length;
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_dft) { return transform(l, oxl_wide_input(l, 0), attrs, (oxl_view){0}); }

/* A real signal may come with no axis for its parts, as PyTorch exports it. */
OXL_INFER(infer_stft) {
  enum { SIGNAL, STEP, WINDOW, LENGTH };
  fourier_attrs *a = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, SIGNAL);
  OXL_TRY(oxl_expect_rank(c, SIGNAL, 2, 3));
  OXL_TRY(oxl_expect_rank(c, WINDOW, 1, 1));
  a->axis = 2;
  a->length = oxl_has_input(c, WINDOW) ? oxl_input_shape(c, WINDOW)->dims[0] : x->dims[1];
  oxl_want_inputs(c, LENGTH);
  OXL_TRY(oxl_input_size(c, STEP, &a->step));
  if (oxl_has_input(c, LENGTH)) OXL_TRY(oxl_input_size(c, LENGTH, &a->length));
  OXL_TRY(oxl_expect_shape(c, WINDOW, OXL_SHAPE(a->length)));
  if (oxl_has_input(c, WINDOW))
    a->length = oxl_dim_merge(a->length, oxl_input_shape(c, WINDOW)->dims[0]);
  OXL_TRY(check_transform(c, x->rank == 3 ? x->dims[2] : 1, a->length));
  if (a->step == 0) return oxl_reject(c, "frame_step is 0, but must be at least 1");
  if (oxl_dim_surely_less(c->symbols, x->dims[1], a->length))
    return oxl_reject(c, "the signal has %s samples, which is less than one frame of %s",
                      OXL_DIM_TEXT(c, x->dims[1]), OXL_DIM_TEXT(c, a->length));
  oxl_dim steps =
      oxl_dim_floor_div(c->symbols, oxl_dim_sub(c->symbols, x->dims[1], a->length), a->step);
  oxl_dim bins = oxl_get_int(c, "onesided") ? unique_bins(c, a->length) : a->length;
  return oxl_set_shape(c, 0, &OXL_SHAPE(x->dims[0], oxl_dim_add(c->symbols, steps, 1), bins, 2));
}

/* In float32, the weak frequencies of a steady signal cancel to exactly 0. Exports have no atan2,
 * so they take the phase as atan(imaginary / real), and that would be NaN. */
static oxl_view precise_input(oxl_lowering *l, int slot) {
  oxl_view x = oxl_wide_input(l, slot);
  return oxl_is_present(&x) && oxl_has_cheap_doubles(l) ? oxl_cast(l, x, OXL_F64) : x;
}

OXL_LOWER(lower_stft) {
  const fourier_attrs *a = attrs;
  oxl_view x = precise_input(l, 0), window = precise_input(l, 2);
  if (x.shape.rank == 2) x = oxl_insert_axis(l, x, 2);
  /* The frames are overlapping windows on the signal's own memory. */
  oxl_view frames =
      oxl_insert_axis(l, oxl_slice(x, 1, 0, oxl_result_shape(l, 0)->dims[1], a->step), 2);
  frames.shape.dims[2] = a->length;
  frames.strides[2] = x.strides[1];
  return transform(l, frames, a, oxl_is_present(&window) ? oxl_dense(l, window) : window);
}

/* ---- Windows ---- */

enum { HANN, HAMMING, BLACKMAN };

OXL_INFER(infer_window) {
  oxl_dim size;
  OXL_TRY(oxl_set_dtype_from(c, "output_datatype"));
  OXL_TRY(oxl_input_size(c, 0, &size));
  return oxl_set_shape(c, 0, &OXL_SHAPE(size));
}

/* a - b cos(t) + c cos(2t), as a polynomial in cos(t). */
OXL_LOWER(lower_window) {
  static const double weights[][3] = {
      [HANN] = {0.5, 0.5}, [HAMMING] = {25.0 / 46, 21.0 / 46}, [BLACKMAN] = {0.42, 0.5, 0.08}};
  const double *w = weights[oxl_variant(l)];
  int64_t size = oxl_result_shape(l, 0)->dims[0],
          period = size - !oxl_get_int(oxl_inferred(l), "periodic");
  if (period == 0) /* A symmetric window of one sample is its own middle. */
    return oxl_set_reshaped(l, 0, oxl_scalar(l, OXL_F64, 1));
  oxl_view angle = oxl_times(l, oxl_cast(l, oxl_iota(l, size), OXL_F64), 2 * M_PI / (double)period);
  oxl_view cosine = oxl_unary(l, OXL_COS, angle);
  oxl_view slope = oxl_plus(l, oxl_times(l, cosine, 2 * w[2]), -w[1]);
  return oxl_set_result(l, 0, oxl_plus(l, oxl_mul(l, slope, cosine), w[0] - w[2]));
}

/* ---- The mel filter bank ---- */

typedef struct {
  double length, rate, low, high;
} mel_attrs;

static double mel_of(double hertz) { return 2595 * log10(1 + hertz / 700); }

/* The frequency bin of one of the `count` points at which the triangles begin, peak and end. */
static int64_t mel_corner(const mel_attrs *a, int64_t index, int64_t count) {
  double mel =
      mel_of(a->low) + (double)index * ((mel_of(a->high) - mel_of(a->low)) / (double)count);
  return (int64_t)((a->length + 1) * (700 * (pow(10, mel / 2595) - 1)) / a->rate);
}

OXL_INFER(infer_mel) {
  mel_attrs *a = c->attrs;
  oxl_dim bands, length;
  OXL_TRY(oxl_set_dtype_from(c, "output_datatype"));
  oxl_want_inputs(c, 0);
  OXL_TRY(oxl_input_size(c, 0, &bands));
  OXL_TRY(oxl_input_size(c, 1, &length));
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(unique_bins(c, length), bands)));
  a->length = (double)length;
  OXL_TRY(oxl_input_scalar(c, 2, &a->rate));
  OXL_TRY(oxl_input_scalar(c, 3, &a->low));
  OXL_TRY(oxl_input_scalar(c, 4, &a->high));
  if (a->rate > 0 && a->low >= 0 && a->low <= a->high && a->high <= a->rate / 2) return OXL_OK;
  return oxl_reject(
      c, "the edges are %g and %g Hz, but must rise within 0 to half of the sample rate, %g",
      a->low, a->high, a->rate);
}

/* Nearly all weights are 0, so only the triangles are tabled. */
OXL_LOWER(lower_mel) {
  enum { MOST = 1 << 22 };
  const oxl_inference *c = oxl_inferred(l);
  int64_t bins = c->outputs[0].shape.dims[0], bands = c->outputs[0].shape.dims[1], count = 0;
  if (bins > MOST || bands > MOST)
    return oxl_refuse(l, OXL_OVER_LIMIT,
                      "it has %" PRId64 " bins and %" PRId64 " bands; the limit for each is %d",
                      bins, bands, MOST);
  int64_t *places = OXL_NEW(c->arena, int64_t, (size_t)(2 * bins + bands));
  double *weights = OXL_NEW(c->arena, double, (size_t)(2 * bins + bands));
  if (!places || !weights) return oxl_no_memory(c->err);
  int64_t start = mel_corner(attrs, 0, bands + 2),
          peak = oxl_max(start, mel_corner(attrs, 1, bands + 2));
  for (int64_t band = 0; band < bands; band++) {
    int64_t end = oxl_max(peak, mel_corner(attrs, band + 2, bands + 2));
    for (int64_t bin = oxl_min(start + 1, peak); bin < bins && (bin <= peak || bin < end); bin++) {
      int64_t foot = bin < peak ? start : end;
      places[count] = bin * bands + band;
      weights[count++] = bin == peak ? 1 : (double)(bin - foot) / (double)(peak - foot);
    }
    start = peak;
    peak = end;
  }
  oxl_view result = oxl_filled(l, OXL_SHAPE(bins * bands), oxl_scalar(l, c->outputs[0].dtype, 0));
  oxl_scatter_into(l, result,
                   &(oxl_scatter){0, oxl_literal(l, OXL_I64, OXL_SHAPE(count), places),
                                  oxl_literal(l, OXL_F64, OXL_SHAPE(count), weights)});
  return oxl_set_reshaped(l, 0, result);
}

#define WINDOW(kind) .variant = (kind), .infer = infer_window, .lower = lower_window

static const oxl_op ops[] = {
    {"DFT", .attrs_size = sizeof(fourier_attrs), .infer = infer_dft, .lower = lower_dft,
     OXL_ABOUT(
         SIGNALS,
         "Splits a signal into its frequencies, or joins them again: the Fourier transform.")},
    {"STFT", .attrs_size = sizeof(fourier_attrs), .infer = infer_stft, .lower = lower_stft,
     OXL_ABOUT(SIGNALS,
               "Finds the frequencies in each short stretch of a signal, for a spectrogram.")},
    {"HannWindow", WINDOW(HANN),
     OXL_ABOUT(SIGNALS, "Makes a bell-shaped window that fades a stretch of signal in and out.")},
    {"HammingWindow", WINDOW(HAMMING),
     OXL_ABOUT(SIGNALS, "Makes a bell-shaped window whose ends stay a little above 0.")},
    {"BlackmanWindow", WINDOW(BLACKMAN),
     OXL_ABOUT(SIGNALS,
               "Makes a narrow bell-shaped window, which keeps frequencies from leaking far.")},
    {"MelWeightMatrix", .attrs_size = sizeof(mel_attrs), .infer = infer_mel, .lower = lower_mel,
     OXL_ABOUT(SIGNALS, "Makes the matrix that groups frequencies into bands as the ear does.")},
};
OXL_FAMILY(signal, ops);
