/* The classes of samples: an array, or lines of "CLASS" or of "FILE CLASS". */
#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "formats/encoding.h"
#include "formats/npy.h"
#include "formats/sniff.h"
#include "tools/quantize/samples.h"

static oxl_status parse_array(oxl_samples *s, oxl_bytes bytes, oxl_error *err) {
  oxl_datum array = {OXL_TENSOR};
  oxl_status status = oxl_npy_parse(bytes, &array.tensor, err);
  if (status == OXL_OK)
    status = oxl_fit_type(&(oxl_type){OXL_TENSOR, OXL_I64, OXL_UNKNOWN_RANK}, &array, err);
  for (int64_t i = 0; status == OXL_OK && i < oxl_tensor_count(&array.tensor); i++)
    if (!OXL_PUSH(&s->labels, oxl_tensor_int(&array.tensor, i))) status = oxl_no_memory(err);
  oxl_datum_release(&array);
  return status;
}

static char *trim_end(const char *start, char *end, const char *dropped) {
  while (end > start && strchr(dropped, end[-1])) end--;
  return end;
}

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* A name leads to its line's number; a bare file name does too, unless two lines share it. */
static bool remember(oxl_map *names, const char *name, char *number) {
  const char *base = base_name(name);
  if (base != name && !oxl_map_put_name(names, base, oxl_map_get_name(names, base) ? "" : number))
    return false;
  return oxl_map_put_name(names, name, number);
}

static oxl_status parse_lines(oxl_samples *s, char *text, oxl_map *names, oxl_error *err) {
  size_t line = 0;
  for (char *next; *text; text = next) {
    char *end = text + strcspn(text, "\r\n");
    next = end + (*end == '\r');
    next += *next == '\n';
    line++;
    text += strspn(text, " \t\"");
    char *number = end = trim_end(text, end, " \t\"");
    if (end <= text) continue;
    while (number > text && isdigit((unsigned char)number[-1])) number--;
    char *name_end = trim_end(text, number, " \t,;\"");
    if (number == end || end - number > 9 || (name_end == number && number > text)) {
      if (line == 1) continue; /* A heading. */
      return oxl_fail(err, OXL_BAD_INPUT, "line %zu does not end in the number of a class", line);
    }
    *end = '\0';
    if (name_end < number) *name_end = '\0';
    if (!(name_end > text ? remember(names, text + (strncmp(text, "./", 2) ? 0 : 2), number)
                          : OXL_PUSH(&s->labels, strtol(number, NULL, 10))))
      return oxl_no_memory(err);
  }
  return OXL_OK;
}

static oxl_status match_names(oxl_samples *s, const oxl_map *names, oxl_error *err) {
  if (s->labels.count) return oxl_fail(err, OXL_BAD_INPUT, "only some of its lines name a file");
  for (size_t i = 0; i < s->paths.count; i++) {
    const char *path = s->paths.items[i], *inner = path + s->root_size;
    const char *number = oxl_map_get_name(names, inner + strspn(inner, "/"));
    if (!number || !*number) number = oxl_map_get_name(names, path);
    if (!number) number = oxl_map_get_name(names, base_name(path));
    if (!number || !*number) return oxl_fail(err, OXL_BAD_INPUT, "it has no line for '%s'", path);
    if (!OXL_PUSH(&s->labels, strtol(number, NULL, 10))) return oxl_no_memory(err);
  }
  return OXL_OK;
}

static oxl_status parse_text(oxl_samples *s, oxl_bytes bytes, oxl_error *err) {
  oxl_text text = {0};
  oxl_map names = {0};
  oxl_status status = oxl_decode_text(bytes, &(oxl_reading){0}, &text, err);
  if (status == OXL_OK && text.size) status = parse_lines(s, text.data, &names, err);
  if (status == OXL_OK && names.count) status = match_names(s, &names, err);
  oxl_map_free(&names);
  oxl_text_free(&text);
  return status;
}

oxl_status oxl_read_sample_labels(oxl_samples *s, const char *path, oxl_error *err) {
  oxl_bytes bytes;
  OXL_TRY(oxl_file_map(path, &bytes, err));
  oxl_status status =
      (oxl_has_at(bytes, 0, OXL_NPY_MAGIC) ? parse_array : parse_text)(s, bytes, err);
  oxl_file_unmap(&bytes);
  size_t wanted = s->paths.count > 1 ? s->paths.count : (size_t)s->single.all.rows;
  if (status == OXL_OK && s->labels.count != wanted)
    status =
        oxl_fail(err, OXL_BAD_INPUT, "it has %zu labels, for %zu samples", s->labels.count, wanted);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "'%s'", path);
}
