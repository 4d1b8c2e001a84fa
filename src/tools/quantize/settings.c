#include "tools/quantize/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const oxl_mode_names[] = {"static", "dynamic", "weights"};
const char *const oxl_schema_names[] = {"asymmetric", "symmetric", "symmetric-uint8", "power2"};
const char *const oxl_method_names[] = {"mse", "minmax", "percentile", "kl"};

static const char *const option_names[] = {
#define X(id, name, ...) name,
    OXL_QUANTIZE_OPTIONS(X)
#undef X
};

typedef struct {
  const char *const *given;
  oxl_error *err;
  oxl_status status;
} parser;

#define REFUSE(p, ...) \
  ((p)->status = (p)->status ? (p)->status : oxl_fail((p)->err, OXL_BAD_USAGE, __VA_ARGS__))

/* `aliases` has other tools' spellings, in the same order. */
static int choose(parser *p, oxl_quantize_option option, const char *choices, const char *aliases) {
  const char *text = p->given[option];
  int index = text ? oxl_choice_index(choices, text) : 0;
  if (index < 0 && aliases) index = oxl_choice_index(aliases, text);
  if (index < 0) REFUSE(p, "%s takes %s, not '%.80s'", option_names[option], choices, text);
  return index < 0 ? 0 : index;
}

static int64_t integer(parser *p, oxl_quantize_option option, int low, int high, int fallback) {
  const char *text = p->given[option];
  char *end = NULL;
  long long number = text ? strtoll(text, &end, 10) : fallback;
  if (text && (end == text || *end || number < low || number > high))
    REFUSE(p, "%s takes a whole number from %d to %d, not '%.80s'", option_names[option], low, high,
           text);
  return p->status ? fallback : number;
}

/* As a share of 1. A bare number counts in `unit`. */
static double share(parser *p, oxl_quantize_option option, double unit, double least,
                    double fallback, const char *example) {
  const char *text = p->given[option];
  if (!text) return fallback;
  char *end;
  double number = strtod(text, &end);
  bool has_digits = end != text, percent = *end == '%';
  number *= percent ? 0.01 : unit;
  if (!has_digits || end[percent] || !(number >= least && number <= 1) || (number == 1 && !least))
    REFUSE(p, "%s takes %s, not '%.80s'", option_names[option], example, text);
  return number;
}

static void need(parser *p, oxl_quantize_option option, bool has, const char *what) {
  if (p->given[option] && !has) REFUSE(p, "%s needs %s", option_names[option], what);
}

static void check_together(parser *p, const oxl_quantize_settings *s) {
  static const oxl_quantize_option static_only[] = {
      OXL_QUANTIZE_SCHEMA,     OXL_QUANTIZE_METHOD, OXL_QUANTIZE_PRECISION,
      OXL_QUANTIZE_PERCENTILE, OXL_QUANTIZE_IO,     OXL_QUANTIZE_ALL_ACTIVATIONS};
  bool calibrates = p->given[OXL_QUANTIZE_CALIBRATE];
  for (size_t i = 0; i < OXL_COUNT(static_only); i++)
    need(p, static_only[i], s->mode == OXL_STATIC, "the static mode");
  if (s->mode == OXL_STATIC && !calibrates)
    REFUSE(p,
           "give samples or a profile with --calibrate PATH. Only --mode dynamic and --mode "
           "weights do without");
  need(p, OXL_QUANTIZE_SAVE_PROFILE, calibrates, "--calibrate");
  need(p, OXL_QUANTIZE_LIMIT, calibrates, "--calibrate");
  need(p, OXL_QUANTIZE_PERCENTILE, s->method == OXL_BY_PERCENTILE, "--method percentile");
  need(p, OXL_QUANTIZE_BLOCK, s->mode == OXL_WEIGHTS_ONLY, "--mode weights");
  need(p, OXL_QUANTIZE_BLOCK, s->block >= 16 && !(s->block & (s->block - 1)), "a power of two");
  if (s->per_tensor && (s->block || p->given[OXL_QUANTIZE_PER_CHANNEL]))
    REFUSE(p, "--per-tensor goes with neither --per-channel, --block nor 4 bits");
  need(p, OXL_QUANTIZE_WEIGHT_BITS, s->weight_bits != 4 || s->mode == OXL_WEIGHTS_ONLY,
       "--mode weights for 4 bits");
  need(p, OXL_QUANTIZE_WEIGHT_BITS, s->weight_bits != 16 || s->bits == 16,
       "--precision int16 for 16 bits");
}

oxl_status oxl_read_quantize_settings(const oxl_quantize_request *request, oxl_quantize_settings *s,
                                      oxl_error *err) {
  const char *const *given = request->given;
  parser p = {given, err};
  *s = (oxl_quantize_settings){0};
  s->mode = choose(&p, OXL_QUANTIZE_MODE, "static|dynamic|weights", "static|dynamic|weight-only");
  s->schema = choose(&p, OXL_QUANTIZE_SCHEMA, "asymmetric|symmetric|symmetric-uint8|power2",
                     "asymmetric|symmetric|symmetric_with_uint8|symmetric_with_power2_scale");
  s->method =
      choose(&p, OXL_QUANTIZE_METHOD, "mse|minmax|percentile|kl", "mse|min-max|percentile|entropy");
  if (given[OXL_QUANTIZE_PERCENTILE] && !given[OXL_QUANTIZE_METHOD]) s->method = OXL_BY_PERCENTILE;
  s->percentile = share(&p, OXL_QUANTIZE_PERCENTILE, 0.01, 0.5, 0.99999, "a number from 50 to 100");
  s->bits = 8 << choose(&p, OXL_QUANTIZE_PRECISION, "int8|int16", "8|16");
  s->weight_bits =
      given[OXL_QUANTIZE_WEIGHT_BITS]
          ? (int[]){4, 7, 8, 16}[choose(&p, OXL_QUANTIZE_WEIGHT_BITS, "4|7|8|16", NULL)]
          : s->bits;
  s->block = integer(&p, OXL_QUANTIZE_BLOCK, 16, 4096, s->weight_bits == 4 ? 32 : 0);
  s->limit = integer(&p, OXL_QUANTIZE_LIMIT, 1, INT32_MAX, 0);
  s->label_offset = integer(&p, OXL_QUANTIZE_LABEL_OFFSET, -INT32_MAX, INT32_MAX, 0);
  int ends =
      choose(&p, OXL_QUANTIZE_IO, "float|inputs|outputs|both", "float|input|output|quantized");
  s->quantized_inputs = ends & 1;
  s->quantized_outputs = ends & 2;
  s->max_error = share(&p, OXL_QUANTIZE_MAX_ERROR, 1, 0, -1, "a share below 1, such as 2% or 0.02");
  s->max_drop = share(&p, OXL_QUANTIZE_MAX_DROP, 0.01, 0, -1, "percentage points, such as 0.5");
  s->per_tensor = given[OXL_QUANTIZE_PER_TENSOR];
  s->all_activations = given[OXL_QUANTIZE_ALL_ACTIVATIONS];
  s->plain = given[OXL_QUANTIZE_PLAIN];
  s->sensitivity = given[OXL_QUANTIZE_SENSITIVITY];
  s->unchecked = given[OXL_QUANTIZE_NO_CHECK];
  check_together(&p, s);
  return p.status;
}
