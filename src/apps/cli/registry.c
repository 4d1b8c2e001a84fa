/* A command that the help leaves out. scripts/make_operator_table.py reads it. */
#include "apps/cli/command.h"
#include "apps/cli/terminal.h"
#include "base/dtype.h"
#include "ops/signature.h"

static json_t *types_json(uint32_t mask) {
  json_t *names = json_array();
  for (oxl_dtype dtype = OXL_F32; dtype < OXL_DTYPE_COUNT; dtype++)
    if (mask & OXL_TYPE_BIT(dtype)) oxl_json_append(&names, json_string(oxl_dtype_name(dtype)));
  return names;
}

/* The types are those of the first input, or without one, of the first output. */
static json_t *version_json(const char *domain, const char *name, const oxl_signature *signature) {
  const oxl_type_set *types =
      (signature->inputs.count ? signature->inputs : signature->outputs).items[0].types;
  bool runs =
      oxl_op_find(&(oxl_node){.op_type = name, .domain = domain, .opset = signature->since});
  return json_pack("{ss ss si sb sb sb so sb sb sb}", "domain", oxl_domain_name(domain), "name",
                   name, "since", signature->since, "runs", runs, "standard",
                   signature->name != NULL, "deprecated", signature->deprecated, "tensors",
                   types_json(types->tensors), "sequences", types->sequences != 0, "optionals",
                   types->optionals != 0, "maps", types->integer_maps || types->string_maps);
}

static oxl_status registry(cli_call *call, oxl_error *err) {
  (void)call;
  json_t *list = json_array();
  for (const oxl_signature *s = oxl_signatures; s < oxl_signatures + oxl_signature_count; s++)
    oxl_json_append(&list, version_json(s->domain, s->name, s));
  const oxl_op *op;
  for (size_t i = 0; (op = oxl_op_at(i)); i++)
    if (op->signature)
      oxl_json_append(&list, version_json(op->domain ? op->domain : "", op->name, op->signature));
  return cli_print_json(list, 0, err);
}

const cli_command cli_registry = {.name = "registry",
                                  .operands = "",
                                  .summary = "List each version of each operator, as JSON",
                                  .example = "onnxlab registry",
                                  .options = CLI_OPTIONS(&cli_json),
                                  .run = registry};
