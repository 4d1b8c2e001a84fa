#include "apps/cli/terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

/* C0 and C1 controls, line separators, and the marks that reorder text. */
static bool is_control(int32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

size_t cli_escape(oxl_text *out, oxl_bytes text) {
  size_t width = 0;
  while (text.size) {
    int32_t c = oxl_utf8_next(&text);
    size_t before = out->size;
    if (!is_control(c)) {
      oxl_utf8_append(out, (uint32_t)c);
    } else if (c == '\n' || c == '\t') {
      oxl_text_append(out, c == '\n' ? "\\n" : "\\t", 2);
    } else {
      oxl_text_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", (unsigned)abs(c));
    }
    width += is_control(c) ? out->size - before : 1;
  }
  return width;
}

size_t cli_escape_within(oxl_text *out, oxl_bytes text, size_t widest, bool keeps_end) {
  if (text.size <= widest) return cli_escape(out, text);
  size_t kept = widest - 3;
  if (keeps_end) {
    text = (oxl_bytes){text.data + text.size - kept, kept};
    while (text.size && (*text.data & 0xc0) == 0x80) text.data++, text.size--;
    oxl_text_printf(out, "...");
  } else {
    for (text.size = kept; text.size && (text.data[text.size] & 0xc0) == 0x80;) text.size--;
  }
  size_t width = cli_escape(out, text) + 3;
  if (!keeps_end) oxl_text_printf(out, "...");
  return width;
}

static void print_line(FILE *stream, const char *text, size_t size) {
  oxl_text line = {0};
  cli_escape(&line, (oxl_bytes){(const uint8_t *)text, size});
  fprintf(stream, "%s\n", line.failed ? "(out of memory)" : oxl_text_string(&line));
  oxl_text_free(&line);
}

void cli_line(const char *format, ...) {
  char *text;
  va_list args;
  va_start(args, format);
  int size = vasprintf(&text, format, args);
  va_end(args);
  if (size < 0) return;
  print_line(stdout, text, (size_t)size);
  free(text);
}

void cli_report(const char *kind, const char *message) {
  fflush(stdout);
  fprintf(stderr, "onnxlab: %s: ", kind);
  for (;;) {
    size_t size = strcspn(message, "\n");
    print_line(stderr, message, size);
    if (!message[size] || !message[size + 1]) return;
    message += size + 1;
    fputs("  ", stderr);
  }
}

oxl_status cli_print_json(json_t *value, int digits, oxl_error *err) {
  char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits));
  json_decref(value);
  if (!text) return oxl_no_memory(err);
  puts(text);
  free(text);
  return OXL_OK;
}

oxl_label cli_count_label(int64_t count) {
  char digits[24];
  int size = snprintf(digits, sizeof digits, "%" PRId64, count), at = 0;
  oxl_label label = {""};
  for (int i = 0; i < size; i++) {
    if (i && (size - i) % 3 == 0) label.text[at++] = ',';
    label.text[at++] = digits[i];
  }
  return label;
}

oxl_label cli_size_label(int64_t bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  double size = (double)bytes;
  for (; size >= 999.95 && unit + 1 < OXL_COUNT(units); unit++) size /= 1000;
  return oxl_format_label("%.*f %s", unit ? 1 : 0, size, units[unit]);
}
