#include "formats/onnx/reader.h"

#include <stdio.h>

oxl_status oxl_reader_warn(oxl_reader *r, oxl_oddity oddity, const char *format, ...) {
  if (r->oddities_seen >> oddity & 1) return OXL_OK;
  if (!r->audit) r->oddities_seen |= 1U << oddity;
  char text[1024];
  OXL_FORMAT_INTO(text, format);
  if (r->audit) return oxl_reader_fault(r, "%s", text);
  const char *kept = oxl_arena_text(&r->model->arena, text);
  return kept && OXL_PUSH(&r->model->warnings, kept) ? OXL_OK : oxl_no_memory(r->err);
}

oxl_status oxl_read_text(oxl_reader *r, oxl_bytes bytes, const char **text) {
  if (!bytes.data) return OXL_OK;
  *text = oxl_arena_string(&r->model->arena, bytes.data, bytes.size);
  return *text ? OXL_OK : oxl_no_memory(r->err);
}

oxl_status oxl_read_name(oxl_reader *r, oxl_bytes bytes, const char **text) {
  if (bytes.data && memchr(bytes.data, 0, bytes.size))
    return oxl_fail(r->err, OXL_BAD_MODEL, "the name that starts '%.*s' has a NUL character in it",
                    OXL_SPELL(bytes));
  return oxl_read_text(r, bytes, text);
}

oxl_status oxl_read_domain(oxl_reader *r, oxl_bytes bytes, const char **domain) {
  *domain = "";
  return !bytes.size || oxl_bytes_are(bytes, "ai.onnx") ? OXL_OK : oxl_read_name(r, bytes, domain);
}

oxl_status oxl_reader_finish(oxl_reader *r, oxl_bytes file, oxl_status status) {
  oxl_map_free(&r->side_files);
  oxl_map_free(&r->function_attrs);
  oxl_map_free(&r->given_apart);
  if (!r->damage.at) return status;
  return oxl_fail(r->err, OXL_BAD_FILE,
                  "the file is damaged: byte %td does not start a valid field",
                  r->damage.at - file.data);
}
