#include "apps/cli/loading.h"

#include <string.h>

static const cli_option shape = {"--shape", "NAME=SHAPE",
                                 "The shape of an input, such as 1x3x224x224", NULL, true};
static const cli_option type = {"--input-type", "NAME=TYPE",
                                "Caffe2: the type of an input (default: float32)", NULL, true};
static const cli_option init_net = {"--init-net", "FILE", "Caffe2: the weights of a net in a file"};
static const cli_option nchw = {"--nchw", NULL, "TFLite: take pictures with their channels first"};
static const cli_option signature = {"--signature", "KEY",
                                     "TFLite: which one (default: the first)"};
static const cli_option state = {"--state", NULL,
                                 "TFLite: make what it keeps between runs inputs and outputs"};
static const cli_option float_products = {
    "--float-products", NULL, "TFLite: run a dynamic-range model without rounding its floats"};

/* A process runs one command, so these are its own. */
static oxl_load_options options;
static oxl_arena arena;
static const cli_call *current;

const cli_option *const *cli_import_options(const cli_command *command) {
  static const cli_option *const all[] = {&shape,     &type,  &init_net,       &nchw,
                                          &signature, &state, &float_products, NULL};
  bool takes_model = strstr(command->operands, "MODEL") || !strcmp(command->operands, "A B");
  return takes_model ? all : &all[OXL_COUNT(all) - 1];
}

static oxl_status read_hint(const cli_given *given, oxl_input_hint *hint, oxl_error *err) {
  const char *text = given->value, *sign = strrchr(text, '=');
  *hint = (oxl_input_hint){oxl_arena_string(&arena, text, sign ? (size_t)(sign - text) : 0),
                           {OXL_UNKNOWN_RANK}};
  if (!hint->name) return oxl_no_memory(err);
  if (sign) text = sign + 1;
  if (given->option != &type) return oxl_parse_shape(text, &hint->shape, err);
  for (hint->dtype = OXL_F32; hint->dtype < OXL_DTYPE_COUNT; hint->dtype++)
    if (!strcmp(text, oxl_dtype_name(hint->dtype))) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE, "%s needs a type such as float32 or int64, not '%s'",
                  type.name, text);
}

oxl_status cli_loading_begin(const cli_call *call, oxl_error *err) {
  oxl_input_hint *hints = OXL_NEW(&arena, oxl_input_hint, call->given.count + 1);
  if (!hints) return oxl_no_memory(err);
  current = call;
  options = (oxl_load_options){.inputs = hints,
                               .nchw = cli_has(call, &nchw),
                               .state = cli_has(call, &state),
                               .float_products = cli_has(call, &float_products),
                               .signature = cli_value(call, &signature),
                               .init_net = cli_value(call, &init_net)};
  for (size_t i = 0; i < call->given.count; i++) {
    const cli_given *given = &call->given.items[i];
    if (given->option == &type || !strcmp(given->option->name, shape.name))
      OXL_TRY(read_hint(given, &hints[options.input_count++], err));
  }
  return OXL_OK;
}

void cli_loading_end(void) { oxl_arena_free(&arena); }

const oxl_load_options *cli_load_options(void) { return &options; }

/* With no model to import, an option would be ignored without a word. */
static oxl_status check_options_apply(const char *path, oxl_error *err) {
  for (size_t i = 0; i < current->operands.count; i++)
    if (oxl_foreign_format(current->operands.items[i])) return OXL_OK;
  for (const cli_option *const *option = cli_import_options(&cli_info); *option; option++)
    if (cli_has(current, *option))
      return oxl_fail(err, OXL_BAD_USAGE, "%s is for importing, but '%s' is ONNX already%s",
                      (*option)->name, path,
                      *option == &shape ? "; 'convert --dim' changes its sizes" : "");
  return OXL_OK;
}

oxl_status cli_load_model(const char *path, oxl_model **model, oxl_error *err) {
  OXL_TRY(oxl_load_model(path, &options, model, err));
  oxl_status status = oxl_model_is_imported(*model) ? OXL_OK : check_options_apply(path, err);
  if (status == OXL_OK) return OXL_OK;
  oxl_model_free(*model);
  *model = NULL;
  return status;
}
