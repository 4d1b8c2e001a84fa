/* What a user says of the inputs of a model whose format leaves them open. */
#include "base/dtype.h"
#include "tools/load.h"

oxl_status oxl_parse_hint(const char *text, bool is_type, oxl_arena *arena, oxl_input_hint *hint,
                          oxl_error *err) {
  const char *sign = strrchr(text, '=');
  *hint = (oxl_input_hint){oxl_arena_string(arena, text, sign ? (size_t)(sign - text) : 0),
                           {OXL_UNKNOWN_RANK}};
  if (!hint->name) return oxl_no_memory(err);
  if (sign) text = sign + 1;
  if (!is_type) return oxl_parse_shape(text, &hint->shape, err);
  if ((hint->dtype = oxl_dtype_named(text, strlen(text)))) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE,
                  "--input-type needs a type such as float32 or int64, not '%s'", text);
}

oxl_input_hint oxl_hint_for(const oxl_load_options *options, const char *name, size_t count) {
  oxl_input_hint all = {name, {OXL_UNKNOWN_RANK}};
  for (size_t i = 0; i < options->input_count; i++) {
    const oxl_input_hint *hint = &options->inputs[i];
    if (*hint->name ? strcmp(hint->name, name) != 0 : count != 1) continue;
    if (hint->shape.rank >= 0) all.shape = hint->shape;
    if (hint->dtype) all.dtype = hint->dtype;
  }
  return all;
}
