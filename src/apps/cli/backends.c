#include <ctype.h>
#include <string.h>

#include "apps/cli/command.h"
#include "apps/cli/terminal.h"
#include "backends/survey.h"

static const char *field(const json_t *entry, const char *key) {
  return json_string_value(json_object_get(entry, key));
}

static void print_entry(const json_t *entry) {
  const char *problem = field(entry, "problem"), *version = field(entry, "version");
  cli_line("%-10s %-8s %s%s%s", field(entry, "name"), problem ? "missing" : "ready",
           field(entry, "summary"), version ? ", " : "", version ? version : "");
  for (const char *end; problem && *problem; problem = *end ? end + 2 : end) { /* By sentences. */
    end = strstr(problem, ". ");
    if (!end) end = problem + strlen(problem);
    cli_line("%20s%c%.*s.", "", toupper((unsigned char)*problem), (int)(end - problem - 1),
             problem + 1);
  }
  if (field(entry, "path")) cli_line("%20s%s", "", field(entry, "path"));
  const json_t *providers = json_object_get(entry, "providers");
  oxl_text list = {0};
  for (size_t i = 0; i < json_array_size(providers); i++)
    oxl_text_printf(&list, "%s%s", i ? ", " : "", json_string_value(json_array_get(providers, i)));
  if (list.size) cli_line("%20sProviders: %s", "", list.data);
  oxl_text_free(&list);
}

static oxl_status list_backends(cli_call *call, oxl_error *err) {
  json_t *list = oxl_survey_backends();
  if (!list) return oxl_no_memory(err);
  if (cli_has(call, &cli_json)) return cli_print_json(json_pack("{so}", "backends", list), 0, err);
  for (size_t i = 0; i < json_array_size(list); i++) print_entry(json_array_get(list, i));
  json_decref(list);
  return OXL_OK;
}

const cli_command cli_backends = {
    .name = "backends",
    .operands = "",
    .summary = "List what can run models here, and how to get the rest",
    .details = "Commands that run a model choose among them with --backend.",
    .example = "onnxlab backends",
    .options = CLI_OPTIONS(&cli_json),
    .run = list_backends};
