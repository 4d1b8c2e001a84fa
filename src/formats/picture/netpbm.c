/* PPM and PGM pictures: a header of numbers in text, and then the levels as bytes or as text. */
#include <ctype.h>
#include <string.h>

#include "formats/picture/sample.h"

/* -1 if there is none. */
static int64_t next_number(oxl_bytes *rest) {
  const uint8_t *at = rest->data, *end = at + rest->size;
  for (bool in_comment = false; at < end && (in_comment || isspace(*at) || *at == '#'); at++)
    in_comment = (in_comment || *at == '#') && *at != '\n' && *at != '\r';
  int64_t number = at < end && isdigit(*at) ? 0 : -1;
  for (; at < end && isdigit(*at); at++) number = oxl_min(10 * number + (*at - '0'), INT32_MAX);
  *rest = (oxl_bytes){at, (size_t)(end - at)};
  return number;
}

bool oxl_is_netpbm(oxl_bytes bytes) {
  const uint8_t *at = bytes.data;
  return bytes.size > 2 && at[0] == 'P' && at[1] && strchr("2356", at[1]) && isspace(at[2]);
}

oxl_status oxl_decode_netpbm(oxl_bytes bytes, oxl_picture *picture, oxl_error *err) {
  bool is_text = bytes.data[1] < '5';
  int channels = bytes.data[1] % 3 ? 1 : 3; /* '3' and '6' are multiples of 3. */
  oxl_bytes rest = {bytes.data + 2, bytes.size - 2};
  int64_t width = next_number(&rest), height = next_number(&rest), white = next_number(&rest);
  if (width < 1 || height < 1 || white < 1 || white > UINT16_MAX)
    return oxl_fail(err, OXL_BAD_FILE, "the header of the PPM or PGM picture is damaged");
  bool is_deep = white > UINT8_MAX;
  if (!rest.size || ((int64_t)rest.size - 1) / (channels << is_deep) < width * height)
    return oxl_fail(err, OXL_BAD_FILE, "the PPM or PGM picture is cut short");
  OXL_TRY(oxl_make_pixels(picture, is_deep ? OXL_U16 : OXL_U8, height, width, channels, err));
  const uint8_t *raw = rest.data + 1;
  int64_t count = width * height * channels, full = is_deep ? UINT16_MAX : UINT8_MAX;
  if (!is_text && white == UINT8_MAX) {
    memcpy(picture->pixels.data, raw, (size_t)count);
    return OXL_OK;
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t level = is_text   ? next_number(&rest)
                    : is_deep ? raw[2 * i] << 8 | raw[2 * i + 1]
                              : raw[i];
    if (level < 0 || level > white)
      return oxl_fail(err, OXL_BAD_FILE, "the PPM or PGM picture is damaged or cut short");
    level = (level * full + white / 2) / white;
    if (is_deep)
      ((uint16_t *)picture->pixels.data)[i] = (uint16_t)level;
    else
      ((uint8_t *)picture->pixels.data)[i] = (uint8_t)level;
  }
  return OXL_OK;
}
