/* Summaries of computed values, for people and for programs. */
#ifndef OXL_APPS_CLI_VALUES_H
#define OXL_APPS_CLI_VALUES_H

#include "base/datum.h"
#include "formats/json.h"

void cli_print_value(const oxl_named_datum *value);
json_t *cli_values_json(const oxl_named_datum *values, size_t count);

#endif
