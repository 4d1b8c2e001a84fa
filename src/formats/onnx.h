/* ONNX files. Errors name the file. */
#ifndef OXL_FORMATS_ONNX_H
#define OXL_FORMATS_ONNX_H

#include "base/file.h"
#include "graph/graph.h"
#include "onnxlab/edit.h"

/* Maps the file and its side files, and reads the graph only. */
oxl_status oxl_onnx_load(const char *path, oxl_model **model, oxl_error *err);
/* From bytes that outlive the model. Side files are looked for in `folder`, if that is given. */
oxl_status oxl_onnx_parse(oxl_bytes bytes, const char *folder, oxl_model **model, oxl_error *err);

/* Something to say of a node; without one, of a graph; without that, of the model. */
typedef struct {
  const oxl_graph *graph;
  const oxl_node *node;
  const char *text; /* Does not name the node. It lives as long as the model. */
} oxl_finding;
typedef OXL_ARRAY(oxl_finding) oxl_findings;

typedef struct {
  const oxl_value *value;
  const oxl_type *type; /* Or NULL. */
  const char *side;     /* "input" or "output" of the main graph; otherwise NULL. */
} oxl_declaration;

/* Starts as {0}. The caller frees both arrays, also on failure. */
typedef struct {
  oxl_findings faults;
  OXL_ARRAY(oxl_declaration) declarations; /* A value may have several, and keeps only one. */
} oxl_onnx_audit;

/* Loads for a check. It reads the weights too, and what a load would repair or refuse becomes a
 * fault. The model can then be inferred, but neither run nor saved. */
oxl_status oxl_onnx_load_audited(const char *path, oxl_onnx_audit *audit, oxl_model **model,
                                 oxl_error *err);

/* The model with all its weights inside, in the arena. OXL_OVER_LIMIT past `limit` bytes. */
oxl_status oxl_onnx_encode(const oxl_model *model, size_t limit, oxl_arena *arena, oxl_bytes *bytes,
                           oxl_error *err);

/* The node's description, from a patch or else from its file. */
oxl_bytes oxl_onnx_node_doc(const oxl_node *node);

/* A .pb file: a TensorProto, unless `type` (which may be NULL) is of another kind. The datum owns
 * its data. The name that the file gives, or "", is put in `names`. Side files are looked for
 * beside `path`, if that is given. Errors do not name it. */
oxl_status oxl_pb_parse(oxl_bytes bytes, const char *path, const oxl_type *type, oxl_arena *names,
                        oxl_named_datum *out, oxl_error *err);
oxl_status oxl_pb_write(FILE *stream, const oxl_named_datum *named, oxl_error *err);

#endif
