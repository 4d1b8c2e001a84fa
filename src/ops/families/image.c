/* Decoding a picture's bytes. EXIF rotation and alpha are left out, as the reference has it. */
#include "formats/picture.h"
#include "ops/kit.h"

enum { RGB, BGR, GREY };

static int format_of(const oxl_node *node) {
  const oxl_attr *attr = oxl_attr_find(node, "pixel_format", OXL_ATTR_STRING);
  uint8_t first = attr && attr->count && attr->strings[0].size ? attr->strings[0].data[0] : 'R';
  return first == 'R' ? RGB : first == 'B' ? BGR : GREY;
}

OXL_INFER(infer_decoder) {
  int format;
  OXL_TRY(oxl_get_choice(c, "pixel_format", "RGB|BGR|Grayscale", &format));
  OXL_TRY(oxl_expect_rank(c, 0, 1, 1));
  OXL_TRY(oxl_set_rank(c, 0, 3));
  c->outputs[0].shape.dims[2] = format == GREY ? 1 : 3;
  return OXL_OK;
}

static void copy_pixels(const oxl_tensor *pixels, int format, uint8_t *out) {
  int64_t channels = pixels->shape.dims[2];
  for (int64_t at = 0, count = oxl_tensor_count(pixels); at < count; at += channels) {
    uint8_t rgb[3];
    for (int c = 0; c < 3; c++) {
      int64_t from = at + (channels < 3 ? 0 : c);
      rgb[c] = pixels->dtype == OXL_U8 ? ((const uint8_t *)pixels->data)[from]
                                       : ((const uint16_t *)pixels->data)[from] >> 8;
    }
    if (format == GREY) *out++ = (uint8_t)(oxl_grey_of(rgb[0], rgb[1], rgb[2]) + 0.5);
    for (int c = 0; format != GREY && c < 3; c++) *out++ = rgb[format == BGR ? 2 - c : c];
  }
}

/* What is damaged gives an empty result. A kind that we cannot decode must not pass for that. */
static oxl_status evaluate_decoder(oxl_evaluation *e) {
  const oxl_tensor *stream = &e->inputs[0].tensor;
  int format = format_of(e->node);
  oxl_picture picture;
  oxl_status status =
      oxl_picture_decode((oxl_bytes){stream->data, oxl_tensor_bytes(stream)}, &picture, e->err);
  bool decoded = status == OXL_OK;
  oxl_shape shape = decoded ? picture.pixels.shape : OXL_SHAPE(0, 0, 0);
  shape.dims[2] = format == GREY ? 1 : 3;
  e->outputs[0].kind = OXL_TENSOR;
  if (decoded && format == RGB && picture.pixels.dtype == OXL_U8 &&
      oxl_shape_equal(&shape, &picture.pixels.shape)) {
    e->outputs[0].tensor = picture.pixels;
    return OXL_OK;
  }
  if (decoded || status == OXL_BAD_FILE)
    status = oxl_tensor_create(&e->outputs[0].tensor, OXL_U8, &shape, e->err);
  if (decoded && status == OXL_OK) copy_pixels(&picture.pixels, format, e->outputs[0].tensor.data);
  oxl_tensor_release(&picture.pixels);
  return status;
}

static const oxl_op ops[] = {
    {"ImageDecoder", OXL_EVALUATED(infer_decoder, evaluate_decoder),
     OXL_ABOUT(PICTURES, "Turns the bytes of a picture file into pixels.")},
};
OXL_FAMILY(image, ops);
