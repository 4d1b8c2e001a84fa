#ifndef OXL_FORMATS_ENCODING_H
#define OXL_FORMATS_ENCODING_H

#include "formats/reading.h"

#define OXL_LARGEST_TEXT ((size_t)1 << 31)

/* Whether the first bytes could start a text file. */
bool oxl_looks_like_text(oxl_bytes bytes);
/* A text file as UTF-8, without its byte order mark. It is taken to be UTF-8 already unless that
 * mark or --encoding says otherwise. `text` ends in a NUL and has no other; free it either way. */
oxl_status oxl_decode_text(oxl_bytes bytes, const oxl_reading *reading, oxl_text *text,
                           oxl_error *err);
/* The same for a file, such as a script, to which no option applies; `reading` is then NULL. */
oxl_status oxl_load_text(const char *path, oxl_text *text, oxl_error *err);
/* Refuses a piece of such a file that turns out not to be UTF-8. */
oxl_status oxl_check_utf8(oxl_bytes piece, oxl_error *err);

#endif
