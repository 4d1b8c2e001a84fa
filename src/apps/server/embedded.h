#ifndef OXL_APPS_SERVER_EMBEDDED_H
#define OXL_APPS_SERVER_EMBEDDED_H

#include "base/embedded.h"

/* The page's list is empty when the program was built without npm. */
extern const embedded_file embedded_page[], embedded_example[];

#endif
