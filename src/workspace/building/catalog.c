#include "workspace/building/building.h"
#include "workspace/categories.h"

oxl_status oxl_command_catalog(oxl_request *call) {
  json_t *items = json_array();
  for (size_t i = 0; i < oxl_signature_count; i++) {
    const char *name = oxl_signatures[i].name;
    if (i && !strcmp(name, oxl_signatures[i - 1].name)) continue;
    oxl_json_append(&items, json_pack("{s:s, s:s, s:s, s:s, s:i, s:s}", "name", name, "word", name,
                                      "sort", "operator", "group", "", "category",
                                      (int)oxl_category_of(name), "description", ""));
  }
  oxl_reply_set(call->reply, "items", items);
  return OXL_OK;
}
