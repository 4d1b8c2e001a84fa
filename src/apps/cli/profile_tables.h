#ifndef OXL_APPS_CLI_PROFILE_TABLES_H
#define OXL_APPS_CLI_PROFILE_TABLES_H

#include "tools/profile/profile.h"

enum { CLI_PROFILE_OVERVIEW = -1 };

/* `view` is the above, or an oxl_profile_view. */
void cli_print_profile(const oxl_profile *profile, int view, size_t most_rows);

#endif
