/* From a decoded picture to floats: turned upright, resized, cropped or padded, in one pass. */
#ifndef OXL_FORMATS_PICTURE_SAMPLE_H
#define OXL_FORMATS_PICTURE_SAMPLE_H

#include "formats/picture.h"

/* For the decoders. It checks the limits. */
oxl_status oxl_make_pixels(oxl_picture *picture, oxl_dtype dtype, int64_t height, int64_t width,
                           int channels, oxl_error *err);
bool oxl_is_netpbm(oxl_bytes bytes);
oxl_status oxl_decode_netpbm(oxl_bytes bytes, oxl_picture *picture, oxl_error *err);

#define OXL_FILTER_NAMES "bilinear|bicubic|lanczos|box|nearest"
typedef enum { OXL_BILINEAR, OXL_BICUBIC, OXL_LANCZOS, OXL_BOX, OXL_NEAREST } oxl_filter;

#define OXL_COLOUR_NAMES "grey|rgb|bgr|rgba|bgra"
typedef enum { OXL_GREY, OXL_RGB, OXL_BGR, OXL_RGBA, OXL_BGRA } oxl_colours;

static inline int oxl_channel_count(oxl_colours colours) {
  return colours == OXL_GREY ? 1 : colours < OXL_RGBA ? 3 : 4;
}

/* The picture is resized to `resized`, and `count` pixels are taken from `start` on. Those that
 * lie outside it are background. */
typedef struct {
  int64_t resized, start, count;
} oxl_picture_axis;

typedef struct {
  oxl_picture_axis axes[2]; /* Down and across the upright picture. */
  oxl_filter filter;
  oxl_colours colours;
  bool channels_first;
  double background[3];       /* RGB, from 0 to 1. */
  double scale[4], offset[4]; /* For each channel of the result, which runs from 0 to 1 before. */
} oxl_sampling;

/* The height (axis 0) or width of the upright picture. */
static inline int64_t oxl_upright_size(const oxl_picture *picture, int axis) {
  return picture->pixels.shape.dims[axis ^ (picture->orientation > 4)];
}

/* The result is a float32 vector. */
oxl_status oxl_picture_sample(const oxl_picture *picture, const oxl_sampling *sampling,
                              oxl_tensor *result, oxl_error *err);

typedef struct {
  double box[2];  /* The shares of the frame's height and width that the writing may take. */
  double squeeze; /* How many times narrower it may be made, to reach that height. */
  double cover;   /* Strokes are thickened until they cover this share of the frame. */
} oxl_ink_style;

/* Replaces a picture of one written character by the character alone, white on black, in the
 * middle of a frame with the proportions of `frame` (height, width). */
oxl_status oxl_isolate_ink(oxl_picture *picture, const int64_t frame[2], oxl_ink_style style,
                           oxl_error *err);

#endif
