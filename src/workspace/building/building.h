/* What helps a person to build a model: the catalog, forms, ready-made layers, and fixes. */
#ifndef OXL_WORKSPACE_BUILDING_BUILDING_H
#define OXL_WORKSPACE_BUILDING_BUILDING_H

#include "workspace/editing.h"

/* ---- history.c ---- */

oxl_command_fn oxl_command_together;
/* Makes the edit that the line says, as a part of the call's. */
oxl_status oxl_edit_within(oxl_request *call, const char *line);

/* ---- attributes.c ---- */

#define OXL_YES_OR_NO "0 1"
#define OXL_ELEMENT_TYPES "types"

/* Lists have spaces between their items. */
typedef struct {
  const char *operators; /* NULL for any. */
  const char *name, *about;
  const char *choices, *first_value; /* Either may be NULL. */
  int since;
} oxl_attribute_note;

const oxl_attribute_note *oxl_note_on_attribute(const oxl_node *node, const char *name);

/* ---- catalog.c, forms.c ---- */

oxl_command_fn oxl_command_catalog, oxl_command_form, oxl_command_parts, oxl_command_peek;
oxl_command_fn oxl_command_values;
/* The default as a command would spell it; empty when there is none. */
oxl_label oxl_default_label(const oxl_attr_spec *spec);

/* ---- troubles.c ---- */

oxl_command_fn oxl_command_diagnose;
/* What is wrong with the node, or NULL. */
const char *oxl_fault_of(const oxl_workspace *workspace, const oxl_node *node);
/* That, or else a sentence if onnxlab lacks its operator. */
const char *oxl_problem_of(const oxl_workspace *workspace, const oxl_node *node);
/* As `diagnose` finds them. */
oxl_status oxl_count_troubles(const oxl_request *call, size_t *count);

#endif
