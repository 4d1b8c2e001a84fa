/* Shared by troubles.c, which finds what is wrong, and fixes.c, which finds what would help. */
#ifndef OXL_WORKSPACE_BUILDING_ADVICE_H
#define OXL_WORKSPACE_BUILDING_ADVICE_H

#include "workspace/building/building.h"

typedef struct {
  const oxl_request *call;
  const oxl_node *node; /* Or NULL. */
  oxl_error plain;      /* Empty while there are no plainer words than inference's. */
  json_t *fixes;
} oxl_advice;

/* The first explanation stays. */
void oxl_explain(oxl_advice *a, const char *format, ...) OXL_PRINTF(2);
/* The format gives the command that makes the fix. */
void oxl_offer(oxl_advice *a, const char *label, const char *format, ...) OXL_PRINTF(3);
#define OXL_LABEL(...) (oxl_format_label(__VA_ARGS__).text)

void oxl_advise_on_node(oxl_advice *a);

#endif
