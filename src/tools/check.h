/* Finds every fault of an ONNX file against the specification. */
#ifndef OXL_TOOLS_CHECK_H
#define OXL_TOOLS_CHECK_H

#include "base/text.h"
#include "formats/onnx.h"
#include "graph/calls.h"
#include "ops/facts.h"
#include "tools/load.h"

typedef struct {
  oxl_model *model;    /* What the findings point into. It is fit for nothing else. */
  oxl_findings faults; /* Those of no node come first, and then the nodes' in the file's order. */
  oxl_findings notes;  /* What is allowed, but could not be checked or cannot be run. */
  oxl_arena texts;
} oxl_check_report;

/* Fails only when the file cannot be read as a model. Free the report either way. */
oxl_status oxl_check_file(const char *path, const oxl_load_options *options,
                          oxl_check_report *report, oxl_error *err);
/* The same for a model that is being edited, in the order of its nodes. Weights are not read. */
oxl_status oxl_check_model(const oxl_model *model, oxl_facts *facts, oxl_check_report *report,
                           oxl_error *err);
void oxl_check_report_free(oxl_check_report *report);

/* "the body of node 'loop' (Loop), in function 'f'"; nothing for the main graph or NULL. */
void oxl_describe_graph(oxl_text *text, const oxl_graph *graph);

/* "node 'add' (Add), in function 'f'"; nothing for the model as a whole. */
void oxl_describe_finding(oxl_text *place, const oxl_finding *finding);

/* The newest opset that we know of a domain of the specification; 0 for any other. */
int oxl_newest_opset(const char *domain);
int oxl_first_ir_with(oxl_dtype dtype); /* 0 for a type that ONNX has always had. */

#endif
