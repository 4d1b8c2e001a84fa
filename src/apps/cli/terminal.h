/* Printing text that may come from a model. Control characters and bytes that are not UTF-8 are
 * shown as escapes, so that a name cannot move the cursor or fake a line. */
#ifndef OXL_APPS_CLI_TERMINAL_H
#define OXL_APPS_CLI_TERMINAL_H

#include <stdio.h>

#include "base/shape.h"
#include "base/text.h"
#include "formats/json.h"

/* Appends the escaped text, and gives the number of characters that it came to. */
size_t cli_escape(oxl_text *out, oxl_bytes text);

/* Likewise, but dots take the place of the start, or else the end, of a text that is too long. */
size_t cli_escape_within(oxl_text *out, oxl_bytes text, size_t widest, bool keeps_end);
/* One line on standard output. The newline is added. */
void cli_line(const char *format, ...) OXL_PRINTF(1);
/* "onnxlab: KIND: message" on standard error. Further lines of the message are indented. */
void cli_report(const char *kind, const char *message);

/* Prints and releases `value`, with floats to so many significant digits. */
oxl_status cli_print_json(json_t *value, int digits, oxl_error *err);

/* "1,234,567" and "1.2 MB". */
oxl_label cli_count_label(int64_t count);
oxl_label cli_size_label(int64_t bytes);

#endif
