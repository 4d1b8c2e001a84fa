#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "formats/picture/sample.h"
#include "formats/sniff.h"

oxl_status oxl_make_pixels(oxl_picture *picture, oxl_dtype dtype, int64_t height, int64_t width,
                           int channels, oxl_error *err) {
  if (height > OXL_LONGEST_SIDE || width > OXL_LONGEST_SIDE || height * width > OXL_MOST_PIXELS)
    return oxl_fail(err, OXL_OVER_LIMIT,
                    "it is %lld high and %lld wide, past the limits of %d a side and %d megapixels",
                    (long long)height, (long long)width, OXL_LONGEST_SIDE,
                    OXL_MOST_PIXELS / 1000000);
  return oxl_tensor_create(&picture->pixels, dtype, &OXL_SHAPE(height, width, channels), err);
}

#ifdef OXL_HAS_PICTURES
#include <jpeglib.h>
#include <libexif/exif-data.h>
#include <png.h>
/* It needs jpeglib.h first. */
#include <jerror.h>

#define EXIF_HEADER "Exif\0"
enum { MOST_SCANS = 500 };

static uint8_t *row_of(const oxl_picture *picture, size_t y) {
  const oxl_tensor *pixels = &picture->pixels;
  return (uint8_t *)pixels->data + y * (oxl_tensor_bytes(pixels) / (size_t)pixels->shape.dims[0]);
}

/* `block` starts with EXIF_HEADER. */
static void read_orientation(const uint8_t *block, size_t size, oxl_picture *picture) {
  ExifData *exif = exif_data_new_from_data(block, (unsigned)size);
  if (!exif) return;
  ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    if (orientation >= 1 && orientation <= 8) picture->orientation = orientation;
  }
  exif_data_unref(exif);
}

static void png_failed(png_structp png, const char *message) {
  oxl_error_set(png_get_error_ptr(png), "the PNG picture is damaged: %s", message);
  png_longjmp(png, 1);
}

static void png_warned(png_structp png, const char *message) { (void)png, (void)message; }

static void png_pull(png_structp png, png_bytep out, size_t size) {
  oxl_bytes *rest = png_get_io_ptr(png);
  if (size > rest->size) png_error(png, "it is cut short");
  memcpy(out, rest->data, size);
  *rest = (oxl_bytes){rest->data + size, rest->size - size};
}

static oxl_status read_png(png_structp png, png_infop info, oxl_picture *picture, oxl_error *err) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* Ours have a clearer message. */
  png_read_info(png, info);
  int type = png_get_color_type(png, info);
  bool has_alpha = type & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
  size_t height = png_get_image_height(png, info);
  OXL_TRY(oxl_make_pixels(picture, png_get_bit_depth(png, info) == 16 ? OXL_U16 : OXL_U8,
                          (int64_t)height, png_get_image_width(png, info),
                          (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha, err));
  png_set_expand(png);
  png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) * height != oxl_tensor_bytes(&picture->pixels))
    png_error(png, "its rows are not of the size that its header gives");
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < height; y++) png_read_row(png, row_of(picture, y), NULL);
  png_read_end(png, info);

  png_uint_32 size;
  png_bytep exif;
  if (!png_get_eXIf_1(png, info, &size, &exif)) return OXL_OK;
  oxl_text block = {0};
  oxl_text_append(&block, EXIF_HEADER, sizeof EXIF_HEADER);
  oxl_text_append(&block, exif, size);
  oxl_status status = block.failed ? oxl_no_memory(err) : OXL_OK;
  if (status == OXL_OK) read_orientation((const uint8_t *)block.data, block.size, picture);
  oxl_text_free(&block);
  return status;
}

static oxl_status guard_png(png_structp png, png_infop info, oxl_picture *picture, oxl_error *err) {
  if (setjmp(png_jmpbuf(png))) return OXL_BAD_FILE;
  return read_png(png, info, picture, err);
}

static oxl_status decode_png(oxl_bytes bytes, oxl_picture *picture, oxl_error *err) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, png_failed, png_warned);
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &bytes, png_pull);
  oxl_status status = info ? guard_png(png, info, picture, err) : oxl_no_memory(err);
  png_destroy_read_struct(&png, &info, NULL);
  return status;
}

typedef struct {
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf escape;
  oxl_error *err;
} jpeg_decoder;

static void jpeg_failed(j_common_ptr jpeg) {
  jpeg_decoder *decoder = (jpeg_decoder *)jpeg;
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  oxl_error_set(decoder->err, "the JPEG picture cannot be decoded: %s", message);
  longjmp(decoder->escape, 1);
}

/* After these warnings, libjpeg would go on and make pixels up. */
static void jpeg_warned(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC ||
                    code == JWRN_HUFF_BAD_CODE))
    jpeg_failed(jpeg);
}

static void jpeg_progressed(j_common_ptr jpeg) {
  jpeg_decoder *decoder = (jpeg_decoder *)jpeg;
  if (decoder->jpeg.input_scan_number <= MOST_SCANS) return;
  oxl_error_set(decoder->err, "the JPEG picture is past the limit of %d scans", MOST_SCANS);
  longjmp(decoder->escape, 1);
}

/* Adobe's programs, which write nearly all such files, store each ink inverted. */
static void inks_to_rgb(const uint8_t *inks, size_t width, bool inverted, uint8_t *rgb) {
  int flip = inverted ? 0 : 255;
  for (size_t x = 0; x < width; x++, inks += 4)
    for (int c = 0; c < 3; c++)
      *rgb++ = (uint8_t)(((inks[c] ^ flip) * (inks[3] ^ flip) + 127) / 255);
}

static oxl_status read_jpeg(jpeg_decoder *decoder, oxl_bytes bytes, oxl_picture *picture) {
  struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
  jpeg_create_decompress(jpeg);
  jpeg->progress = &decoder->progress;
  jpeg_mem_src(jpeg, bytes.data, bytes.size);
  jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(jpeg, TRUE);
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
    if (oxl_has_at((oxl_bytes){marker->data, marker->data_length}, 0, "Exif"))
      read_orientation(marker->data, marker->data_length, picture);
  bool has_inks = jpeg->out_color_space == JCS_CMYK;
  bool is_grey = jpeg->out_color_space == JCS_GRAYSCALE;
  if (!has_inks && !is_grey) jpeg->out_color_space = JCS_RGB;
  OXL_TRY(oxl_make_pixels(picture, OXL_U8, jpeg->image_height, jpeg->image_width, is_grey ? 1 : 3,
                          decoder->err));
  jpeg_start_decompress(jpeg);
  JSAMPARRAY inks =
      jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);
  while (jpeg->output_scanline < jpeg->output_height) {
    JSAMPROW row = row_of(picture, jpeg->output_scanline);
    jpeg_read_scanlines(jpeg, has_inks ? inks : &row, 1);
    if (has_inks) inks_to_rgb(inks[0], jpeg->output_width, jpeg->saw_Adobe_marker, row);
  }
  return OXL_OK;
}

static oxl_status guard_jpeg(jpeg_decoder *decoder, oxl_bytes bytes, oxl_picture *picture) {
  if (setjmp(decoder->escape)) return OXL_BAD_FILE;
  return read_jpeg(decoder, bytes, picture);
}

static oxl_status decode_jpeg(oxl_bytes bytes, oxl_picture *picture, oxl_error *err) {
  jpeg_decoder decoder = {.progress = {jpeg_progressed}, .err = err};
  decoder.jpeg.err = jpeg_std_error(&decoder.errors);
  decoder.errors.error_exit = jpeg_failed;
  decoder.errors.emit_message = jpeg_warned;
  oxl_status status = guard_jpeg(&decoder, bytes, picture);
  jpeg_destroy_decompress(&decoder.jpeg);
  return status;
}
#else
#define decode_png(bytes, picture, err) \
  oxl_fail(err, OXL_UNSUPPORTED,        \
           "this build lacks libpng, libjpeg or libexif, so it reads no pictures")
#define decode_jpeg decode_png
#endif

const char *oxl_other_picture_kind(oxl_bytes bytes) {
  static const struct {
    size_t offset;
    const char *magic, *kind;
  } others[] = {{0, "GIF87a", "GIF"},         {0, "GIF89a", "GIF"},
                {8, "WEBPVP8", "WebP"},       {4, "ftyphei", "HEIC"},
                {4, "ftypmif1", "HEIC"},      {4, "ftypavif", "AVIF"},
                {4, "jP  \r\n", "JPEG 2000"}, {0, "\xff\x4f\xff\x51", "JPEG 2000"}};
  for (size_t i = 0; i < OXL_COUNT(others); i++)
    if (oxl_has_at(bytes, others[i].offset, others[i].magic)) return others[i].kind;
  if (bytes.size < 10) return NULL;
  const uint8_t *at = bytes.data;
  if (memcmp(at, "II*\0", 4) == 0 || memcmp(at, "MM\0*", 4) == 0) return "TIFF";
  if (memcmp(at, "BM", 2) == 0 && memcmp(at + 6, "\0\0\0\0", 4) == 0) return "BMP";
  return at[0] == 'P' && (at[1] == '1' || at[1] == '4' || at[1] == '7') && at[2] == '\n'
             ? "PBM or PAM"
             : NULL;
}

oxl_status oxl_picture_decode(oxl_bytes bytes, oxl_picture *picture, oxl_error *err) {
  *picture = (oxl_picture){.orientation = 1};
  if (oxl_has_at(bytes, 0, OXL_PNG_MAGIC)) return decode_png(bytes, picture, err);
  if (oxl_has_at(bytes, 0, OXL_JPEG_MAGIC)) return decode_jpeg(bytes, picture, err);
  if (oxl_is_netpbm(bytes)) return oxl_decode_netpbm(bytes, picture, err);
  const char *kind = oxl_other_picture_kind(bytes);
  if (kind)
    return oxl_fail(
        err, OXL_UNSUPPORTED,
        "the picture is in the %s format, and only PNG, JPEG and PPM can be decoded. Save it "
        "as one of those",
        kind);
  const char *what = oxl_sniff(bytes);
  return oxl_fail(err, OXL_BAD_FILE, "it is not a PNG or JPEG picture%s%s", what ? ", but " : "",
                  what ? what : "");
}
