/* PNG, JPEG, PPM and PGM pictures. Errors do not name the file. */
#ifndef OXL_FORMATS_PICTURE_H
#define OXL_FORMATS_PICTURE_H

#include "formats/reading.h"

#define OXL_PNG_MAGIC "\x89PNG\r\n\x1a\n"
#define OXL_JPEG_MAGIC "\xff\xd8\xff"

enum { OXL_LONGEST_SIDE = 65535, OXL_MOST_PIXELS = 250000000 };

typedef struct {
  /* uint8 or uint16 [height, width, channels], as stored. The channels are grey; grey and alpha;
   * RGB; or RGB and alpha. */
  oxl_tensor pixels;
  int orientation; /* EXIF's, from 1 to 8. */
} oxl_picture;

/* OXL_BAD_FILE for what is damaged or no picture, and OXL_UNSUPPORTED for a kind that has no
 * decoder here. Release the pixels either way. */
oxl_status oxl_picture_decode(oxl_bytes bytes, oxl_picture *picture, oxl_error *err);
/* "WebP", for a picture of a kind that has no decoder here; else NULL. */
const char *oxl_other_picture_kind(oxl_bytes bytes);

/* Decodes a picture, and prepares it for the wanted input as the options say. */
oxl_status oxl_picture_parse(oxl_bytes bytes, const oxl_reading *reading, oxl_tensor *tensor,
                             oxl_error *err);

/* ITU-R BT.601, with the weights that Pillow rounds it to. */
static inline double oxl_grey_of(double red, double green, double blue) {
  return (19595 * red + 38470 * green + 7471 * blue) / 65536;
}

#endif
