/* The list of back ends, and their options as people type them. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "backends/adapter.h"
#include "base/text.h"

/* The build makes this from the folders that have an adapter.c. */
#include "other_backends.h"

#define DECLARE(symbol, name) extern const oxl_adapter symbol;
#define LIST(symbol, name) &(symbol),
OXL_OTHER_BACKENDS(DECLARE)
const oxl_adapter *const oxl_adapters[] = {&oxl_native_adapter, OXL_OTHER_BACKENDS(LIST) NULL};

const char *oxl_backend_name_at(size_t index) {
  return index + 1 < OXL_COUNT(oxl_adapters) ? oxl_adapters[index]->name : NULL;
}

oxl_status oxl_find_adapter(const char *name, const oxl_adapter **adapter, oxl_error *err) {
  for (size_t i = 0; (*adapter = oxl_adapters[i]); i++)
    if (!name || strcmp(name, (*adapter)->name) == 0) return OXL_OK;
  oxl_text names = {0};
  for (size_t i = 0; oxl_adapters[i]; i++)
    oxl_text_printf(&names, "%s%s", i ? ", " : "", oxl_adapters[i]->name);
  oxl_error_set(err, "there is no back end '%s'. There are: %s", name, oxl_text_string(&names));
  oxl_text_free(&names);
  return OXL_BAD_USAGE;
}

bool oxl_backend_takes(const oxl_backend_options *options, const char *key) {
  const oxl_adapter *adapter;
  oxl_error ignored;
  return oxl_find_adapter(options->name, &adapter, &ignored) == OXL_OK &&
         oxl_choice_index(adapter->options, key) >= 0;
}

static oxl_status read_level(const char *text, oxl_opt_level *level, oxl_error *err) {
  int index = oxl_choice_index("none|basic|extended|all|0|1|2|3", text);
  if (strcmp(text, "disable") == 0) index = 0; /* As ONNX Runtime spells these two. */
  if (strcmp(text, "99") == 0) index = 3;
  if (index < 0)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "opt-level is none, basic, extended or all (or 0 to 3), not '%s'", text);
  *level = (oxl_opt_level)(OXL_OPT_NONE + index % 4);
  return OXL_OK;
}

oxl_status oxl_backend_set_option(oxl_backend_options *options, const char *key, const char *value,
                                  oxl_error *err) {
  const oxl_adapter *adapter;
  OXL_TRY(oxl_find_adapter(options->name, &adapter, err));
  if (oxl_choice_index(adapter->options, key) < 0)
    return oxl_fail(err, OXL_BAD_USAGE, "the back end '%s' has no option '%s'; it takes %s",
                    adapter->name, key, adapter->options);
  if (!*value) return oxl_fail(err, OXL_BAD_USAGE, "%s needs a value", key);
  char *end;
  double number = strtod(value, &end);
  if (strcasecmp(key, "opt-level") == 0) return read_level(value, &options->opt_level, err);
  if (strcasecmp(key, "threads") == 0) {
    if (*end || number != floor(number) || number < 1 || number > OXL_MAX_THREADS)
      return oxl_fail(err, OXL_BAD_USAGE, "threads takes a whole number from 1 to %d, not '%s'",
                      OXL_MAX_THREADS, value);
    options->threads = (int)number;
  } else if (strcasecmp(key, "timeout") == 0) {
    if (*end || !(number >= 0))
      return oxl_fail(err, OXL_BAD_USAGE, "timeout takes a number of seconds, not '%s'", value);
    options->timeout = number;
  } else {
    *(strcasecmp(key, "compiler") == 0  ? &options->compiler
      : strcasecmp(key, "library") == 0 ? &options->library
                                        : &options->provider) = value;
  }
  return OXL_OK;
}

/* The next colon that starts one of our options. Any other belongs to a path or a provider. */
static char *next_option(char *text) {
  for (; (text = strchr(text, ':')); text++) {
    char *sign = strchr(text, '=');
    if (!sign) return NULL;
    *sign = '\0';
    bool is_ours = oxl_choice_index(OXL_ALL_BACKEND_OPTIONS, text + 1) >= 0;
    *sign = '=';
    if (is_ours) break;
  }
  return text;
}

oxl_status oxl_backend_parse(const char *text, oxl_arena *arena, oxl_backend_options *options,
                             oxl_error *err) {
  char *name = oxl_arena_text(arena, text);
  if (!name) return oxl_no_memory(err);
  char *colon = strchr(name, ':');
  if (colon) *colon = '\0';
  const oxl_adapter *adapter;
  OXL_TRY(oxl_find_adapter(name, &adapter, err));
  options->name = adapter->name;
  while (colon) {
    char *key = colon + 1, *sign = strchr(key, '=');
    if (!sign)
      return oxl_fail(err, OXL_BAD_USAGE,
                      "options follow a back end as in ort:opt-level=none, not as in '%s'", text);
    *sign = '\0';
    if ((colon = next_option(sign + 1))) *colon = '\0';
    OXL_TRY(oxl_backend_set_option(options, key, sign + 1, err));
  }
  return OXL_OK;
}
