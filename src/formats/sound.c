#include "formats/sound.h"

#ifdef OXL_HAS_SOUND
#include <math.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdio.h>
#include <string.h>

#include "formats/sniff.h"

enum { MOST_SAMPLES = 500000000, HIGHEST_RATE = 1000000 };

typedef struct {
  oxl_bytes bytes;
  sf_count_t at;
} cursor;

static sf_count_t cursor_size(void *file) { return (sf_count_t)((cursor *)file)->bytes.size; }
static sf_count_t cursor_tell(void *file) { return ((cursor *)file)->at; }

static sf_count_t cursor_seek(sf_count_t offset, int whence, void *file) {
  cursor *c = file;
  sf_count_t size = cursor_size(c), from = whence == SEEK_SET   ? 0
                                           : whence == SEEK_CUR ? c->at
                                                                : size;
  return c->at = from + oxl_max(-from, oxl_min(offset, size - from));
}

static sf_count_t cursor_read(void *out, sf_count_t size, void *file) {
  cursor *c = file;
  size = oxl_max(0, oxl_min(size, cursor_size(c) - c->at));
  memcpy(out, c->bytes.data + c->at, (size_t)size);
  c->at += size;
  return size;
}

typedef struct {
  oxl_tensor samples; /* float64 [frames, channels], from -1 to 1. */
  int rate;
} sound;

static oxl_status make_samples(oxl_tensor *samples, oxl_dtype dtype, int64_t frames,
                               int64_t channels, oxl_error *err) {
  if (frames > MOST_SAMPLES / channels)
    return oxl_fail(err, OXL_OVER_LIMIT, "sound is limited to %d million samples",
                    MOST_SAMPLES / 1000000);
  return oxl_tensor_create(samples, dtype, &OXL_SHAPE(frames, channels), err);
}

/* libsndfile takes what there is. A recorder that streams leaves the size 0 or very large. */
static bool is_cut_short(oxl_bytes bytes) {
  uint32_t size = 0;
  if (bytes.size >= 8 && oxl_has_at(bytes, 0, "RIFF")) memcpy(&size, bytes.data + 4, sizeof size);
  return size < 0x7fff0000 && size > bytes.size;
}

static oxl_status decode(oxl_bytes bytes, sound *s, oxl_error *err) {
  if (!oxl_has_at(bytes, 8, "WAVE")) return oxl_fail(err, OXL_BAD_FILE, "it is not a WAV file");
  if (is_cut_short(bytes)) return oxl_fail(err, OXL_BAD_FILE, "it is cut short");
  SF_VIRTUAL_IO io = {cursor_size, cursor_seek, cursor_read, NULL, cursor_tell};
  cursor c = {bytes};
  SF_INFO info = {0};
  SNDFILE *file = sf_open_virtual(&io, SFM_READ, &info, &c);
  if (!file) return oxl_fail(err, OXL_BAD_FILE, "the sound is damaged: %s", sf_strerror(NULL));
  s->rate = info.samplerate;
  oxl_status status = make_samples(&s->samples, OXL_F64, info.frames, info.channels, err);
  if (status == OXL_OK)
    s->samples.shape.dims[0] = sf_readf_double(file, s->samples.data, info.frames);
  sf_close(file);
  if (status == OXL_OK && s->samples.shape.dims[0] <= 0)
    return oxl_fail(err, OXL_BAD_FILE, "it has no samples");
  return status;
}

static void mix_to_mono(oxl_tensor *samples) {
  double *data = samples->data;
  int64_t channels = samples->shape.dims[1];
  for (int64_t i = 0; i < samples->shape.dims[0]; i++) {
    double sum = 0;
    for (int64_t c = 0; c < channels; c++) sum += data[i * channels + c];
    data[i] = sum / (double)channels;
  }
  samples->shape.dims[1] = 1;
}

static oxl_status resample(sound *s, int rate, oxl_error *err) {
  int64_t frames = s->samples.shape.dims[0], channels = s->samples.shape.dims[1];
  int64_t made_frames = (frames * rate + s->rate - 1) / s->rate;
  oxl_tensor given = {0}, made = {0};
  oxl_status status = make_samples(&made, OXL_F32, made_frames, channels, err);
  if (status == OXL_OK) status = oxl_tensor_convert(&given, &s->samples, OXL_F32, err);
  if (status == OXL_OK) {
    memset(made.data, 0, oxl_tensor_bytes(&made)); /* The last frame may not be written. */
    SRC_DATA job = {given.data, made.data, frames, made_frames,
                    .src_ratio = (double)rate / s->rate};
    int fault = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, (int)channels);
    oxl_tensor_release(&s->samples);
    status = fault ? oxl_fail(err, OXL_BAD_INPUT, "cannot resample it: %s", src_strerror(fault))
                   : oxl_tensor_convert(&s->samples, &made, OXL_F64, err);
  }
  oxl_tensor_release(&given);
  oxl_tensor_release(&made);
  return status;
}

/* The axis that takes all the channels, or -1. The first of three is the batch. */
static int find_channel_axis(const oxl_type *type, int64_t channels) {
  for (int i = type->rank > 2; type->rank > 1 && i < type->rank; i++) {
    const oxl_declared_dim *dim = &type->dims[i];
    if (dim->size < 0 ? dim->name && strcasestr(dim->name, "chan") : dim->size == channels)
      return i;
  }
  return -1;
}

/* Time runs along the last axis that is left and not fixed at 1. */
static oxl_status find_shape(const oxl_type *type, const sound *s, int channel_axis,
                             oxl_shape *shape, int *time_axis, oxl_error *err) {
  *shape = (oxl_shape){type->rank < 0 ? 2 : type->rank};
  *time_axis = -1;
  for (int i = 0; i < shape->rank; i++) {
    shape->dims[i] = i == channel_axis ? s->samples.shape.dims[1] : 1;
    if (i != channel_axis && (type->rank < 0 || type->dims[i].size != 1)) *time_axis = i;
  }
  if (*time_axis < 0)
    return oxl_fail(err, OXL_BAD_INPUT, "%s cannot hold a sound", oxl_type_label(type).text);
  int64_t frames = shape->dims[*time_axis] = s->samples.shape.dims[0];
  int64_t wanted = type->rank < 0 ? -1 : type->dims[*time_axis].size;
  if (wanted < 0 || wanted == frames) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT,
                  "it has %lld samples, but %s takes %lld. Cut it to that length, or if the model "
                  "expects another rate, give that with --sample-rate",
                  (long long)frames, oxl_type_label(type).text, (long long)wanted);
}

static oxl_status prepare(sound *s, const oxl_reading *reading, oxl_tensor *tensor,
                          oxl_error *err) {
  const oxl_type *type = oxl_wanted_tensor(reading);
  int64_t channels = s->samples.shape.dims[1];
  oxl_note(reading, "%.3g s of sound at %d Hz in %lld channel%s",
           (double)s->samples.shape.dims[0] / s->rate, s->rate, (long long)channels,
           oxl_plural(channels));
  int channel_axis = channels > 1 ? find_channel_axis(type, channels) : -1, time_axis;
  if (channels > 1 && channel_axis < 0) {
    mix_to_mono(&s->samples);
    oxl_note(reading, "averaged to one");
    channels = 1;
  }
  int rate = 0;
  OXL_TRY(oxl_option_integer(reading, OXL_OPTION_SAMPLE_RATE, 1, HIGHEST_RATE, &rate, err));
  if (!rate) oxl_note(reading, "not resampled (--sample-rate does that)");
  if (rate && rate != s->rate) {
    OXL_TRY(resample(s, rate, err));
    oxl_note(reading, "resampled to %d Hz", rate);
  }
  oxl_shape shape;
  OXL_TRY(find_shape(type, s, channel_axis, &shape, &time_axis, err));

  bool is_whole = oxl_dtype_is_integer(type->dtype);
  double half = is_whole ? ldexp(1, (int)oxl_min(oxl_dtype_bits(type->dtype), 32) - 1) : 1;
  double range[2] = {oxl_dtype_is_unsigned(type->dtype) ? 0 : -half};
  range[1] = range[0] + 2 * half;
  OXL_TRY(oxl_option_numbers(reading, OXL_OPTION_RANGE, 2, false, range, err));
  oxl_note(reading, "from %.10g to %.10g", range[0], range[1]);
  double middle = (range[0] + range[1]) / 2, scale = (range[1] - range[0]) / 2;
  OXL_TRY(oxl_tensor_create(tensor, OXL_F64, &shape, err));
  const double *from = s->samples.data;
  for (int64_t t = 0, frames = shape.dims[time_axis]; t < frames; t++) {
    for (int64_t c = 0; c < channels; c++) {
      double value = *from++ * scale + middle;
      if (is_whole) value = fmax(range[0], fmin(nearbyint(value), range[1] - 1));
      ((double *)tensor->data)[channel_axis < time_axis ? c * frames + t : t * channels + c] =
          value;
    }
  }
  return OXL_OK;
}

oxl_status oxl_sound_parse(oxl_bytes bytes, const oxl_reading *reading, oxl_tensor *tensor,
                           oxl_error *err) {
  sound s = {0};
  oxl_status status = decode(bytes, &s, err);
  if (status == OXL_OK) status = prepare(&s, reading, tensor, err);
  oxl_tensor_release(&s.samples);
  return status;
}
#else
oxl_status oxl_sound_parse(oxl_bytes bytes, const oxl_reading *reading, oxl_tensor *tensor,
                           oxl_error *err) {
  (void)bytes, (void)reading, (void)tensor;
  return oxl_fail(
      err, OXL_UNSUPPORTED,
      "sound needs the native onnxlab program, built with libsndfile and libsamplerate");
}
#endif
