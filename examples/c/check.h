/* How the examples deal with a failure: they say what it was, and end. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <onnxlab/onnxlab.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(oxl_status status, const oxl_error *err) {
  if (status == OXL_OK) return;
  fprintf(stderr, "error: %s\n", err->message);
  exit(1);
}

/* A workspace with a new model, built by commands. The list ends with NULL. */
static inline oxl_workspace *build_model(const char *const *commands) {
  oxl_error err;
  oxl_model *model;
  oxl_workspace *workspace;
  check(oxl_model_new(10, 21, &model, &err), &err);
  check(oxl_workspace_open(model, "example", &workspace, &err), &err);
  for (; *commands; commands++) check(oxl_workspace_apply(workspace, *commands, NULL, &err), &err);
  return workspace;
}

#endif
