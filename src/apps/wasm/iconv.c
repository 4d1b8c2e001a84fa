/* iconv to UTF-8 by the browser's decoders, which spares the module 140 KB of tables. */
#include <errno.h>
#include <iconv.h>

#include "apps/wasm/host.h"

enum { MOST_BYTES_OUT_PER_BYTE = 4, SLACK = 4 };

// NOLINTBEGIN(performance-no-int-to-ptr, readability-inconsistent-declaration-parameter-name)
iconv_t iconv_open(const char *to, const char *from) {
  (void)to;
  return (iconv_t)(intptr_t)(wasm_open_decoder(from) ? 0 : -1);
}

size_t iconv(iconv_t decoder, char **in, size_t *left, char **out, size_t *room) {
  (void)decoder;
  size_t size = *room / MOST_BYTES_OUT_PER_BYTE - SLACK;
  if (size > *left) size = *left;
  int made = wasm_decode(*in, size, size < *left, *out);
  if (made < 0) { /* Minus one, less the bytes before the one that is wrong. */
    *left -= (size_t)(-1 - made);
    errno = EILSEQ;
    return (size_t)-1;
  }
  *in += size, *left -= size;
  *out += made, *room -= (size_t)made;
  return 0;
}

int iconv_close(iconv_t decoder) {
  (void)decoder;
  return 0;
}
// NOLINTEND(performance-no-int-to-ptr, readability-inconsistent-declaration-parameter-name)
