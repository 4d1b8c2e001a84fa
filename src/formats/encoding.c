#include "formats/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/file.h"
#include "base/utf8.h"

#define UTF8_MARK "\xef\xbb\xbf"

static bool has_utf16_mark(oxl_bytes bytes) {
  return bytes.size >= 2 &&
         (memcmp(bytes.data, "\xff\xfe", 2) == 0 || memcmp(bytes.data, "\xfe\xff", 2) == 0);
}

bool oxl_looks_like_text(oxl_bytes bytes) {
  if (has_utf16_mark(bytes)) return true;
  for (size_t i = 0; i < bytes.size && i < 1024; i++)
    if (bytes.data[i] < ' ' && !isspace(bytes.data[i])) return false;
  return true;
}

static oxl_status convert(oxl_bytes bytes, const char *encoding, oxl_text *text, oxl_error *err) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1)
    return oxl_fail(err, OXL_BAD_USAGE, "there is no encoding '%.40s'", encoding);
  char *in = (char *)bytes.data;
  size_t left = bytes.size;
  for (bool good = true; left && good;) {
    char block[4096], *out = block;
    size_t room = sizeof block;
    good = iconv(converter, &in, &left, &out, &room) != (size_t)-1 || errno == E2BIG;
    oxl_text_append(text, block, sizeof block - room);
  }
  iconv_close(converter);
  if (!left) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "byte %zu is not %.40s text", bytes.size - left + 1, encoding);
}

oxl_status oxl_decode_text(oxl_bytes bytes, const oxl_reading *reading, oxl_text *text,
                           oxl_error *err) {
  if (bytes.size >= OXL_LARGEST_TEXT)
    return oxl_fail(err, OXL_OVER_LIMIT, "text is limited to 2 GiB. Save it as .npy");
  const char *encoding = reading ? oxl_option_text(reading, OXL_OPTION_ENCODING) : NULL;
  if (!encoding && has_utf16_mark(bytes)) encoding = "UTF-16";
  if (encoding) {
    OXL_TRY(convert(bytes, encoding, text, err));
  } else {
    oxl_text_append(text, bytes.data, bytes.size);
  }
  if (text->failed) return oxl_no_memory(err);
  if (strncmp(oxl_text_string(text), UTF8_MARK, 3) == 0) {
    text->size -= 3;
    memmove(text->data, text->data + 3, text->size + 1);
  }
  if (strlen(oxl_text_string(text)) == text->size) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE,
                  "it has zero bytes, so it is not plain text. Save it as UTF-8%s",
                  reading ? ", or name its encoding, as in --encoding UTF-16LE" : "");
}

oxl_status oxl_load_text(const char *path, oxl_text *text, oxl_error *err) {
  oxl_bytes bytes;
  OXL_TRY(oxl_file_map(path, &bytes, err));
  oxl_status status = oxl_decode_text(bytes, NULL, text, err);
  oxl_file_unmap(&bytes);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "cannot read '%s'", path);
}

oxl_status oxl_check_utf8(oxl_bytes piece, oxl_error *err) {
  for (oxl_bytes rest = piece; rest.size;)
    if (oxl_utf8_next(&rest) < 0)
      return oxl_fail(err, OXL_BAD_FILE,
                      "'%.*s' is not UTF-8. Save the file as UTF-8, or name its encoding, as in "
                      "--encoding windows-1252",
                      (int)oxl_min((int64_t)piece.size, 60), (const char *)piece.data);
  return OXL_OK;
}
