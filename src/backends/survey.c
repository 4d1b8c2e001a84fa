#include "backends/survey.h"

#include "backends/adapter.h"

static json_t *split(const char *text, const char *separators) {
  json_t *list = json_array();
  while (text && *text) {
    size_t size = strcspn(text, separators);
    oxl_json_append(&list, oxl_json_bytes((oxl_bytes){(const uint8_t *)text, size}));
    text += size + strspn(text + size, separators);
  }
  return list;
}

static json_t *try_backend(const oxl_adapter *adapter) {
  oxl_backend *opened = NULL;
  oxl_error err;
  oxl_backend_open(&(oxl_backend_options){adapter->name, .timeout = 20}, &opened, &err);
  const oxl_backend *found = opened ? opened : &(oxl_backend){0};
  json_t *entry = json_pack(
      "{ss ss sb so so so so so so}", "name", adapter->name, "summary", adapter->summary,
      "available", opened != NULL, "title", oxl_json_string(opened ? found->title.text : NULL),
      "version", oxl_json_string(found->version), "path", oxl_json_string(found->path), "providers",
      split(found->details, ", "), "options", split(adapter->options, "|"), "problem",
      oxl_json_string(opened ? NULL : err.message));
  oxl_backend_close(opened);
  return entry;
}

json_t *oxl_survey_backends(void) {
  json_t *list = json_array();
  for (size_t i = 0; oxl_adapters[i]; i++) oxl_json_append(&list, try_backend(oxl_adapters[i]));
  return list;
}
