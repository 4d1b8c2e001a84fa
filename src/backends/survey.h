/* Which back ends this machine has. */
#ifndef OXL_BACKENDS_SURVEY_H
#define OXL_BACKENDS_SURVEY_H

#include "formats/json.h"

/* Tries each one. Gives a list of objects: name, summary, available, version, path, providers,
 * options, and for one that is missing a problem, which says how to get it. */
json_t *oxl_survey_backends(void);

#endif
