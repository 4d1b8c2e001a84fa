/* What the parts of the ONNX writer share. */
#ifndef OXL_FORMATS_ONNX_WRITER_H
#define OXL_FORMATS_ONNX_WRITER_H

#include "formats/onnx/fields.h"
#include "formats/wire_writer.h"

/* A weight's place in the side file that is being written. */
typedef struct {
  oxl_bytes key; /* The same for weights that share their data. */
  const oxl_weight *weight;
  uint64_t offset;
} oxl_placement;

typedef struct {
  oxl_wire_writer wire;
  const oxl_model *model;
  oxl_status status; /* The first failure. Writing goes on, and its result is thrown away. */
  oxl_error *err;
  oxl_arena arena;

  /* The side file for external weights. With NULL they keep the references that they have. */
  const char *side_name;
  bool move_in;  /* External weights go into the model's own file. */
  bool small_in; /* Only the small ones do. */
  bool move_out; /* Large weights in the model's own file go to the side file. */
  bool new_out;  /* So do large weights that a patch made. */
  /* What measuring met: bytes of external weights, and of large new ones. */
  uint64_t external_size, new_size;
  OXL_ARRAY(const oxl_placement *) placements;
  oxl_map placed;
  uint64_t side_size;

  uint32_t *visits, visit; /* By node id, for walks over origins. */
  bool *declared; /* By value id: its type has been written in the graph that is being finished. */
} oxl_onnx_writer;

static inline void oxl_writer_lacks_memory(oxl_onnx_writer *w) {
  if (w->status == OXL_OK) w->status = oxl_no_memory(w->err);
}

void oxl_onnx_writer_free(oxl_onnx_writer *w);

/* Starts afresh, and goes through the model to learn its sizes. */
oxl_status oxl_onnx_measure(oxl_onnx_writer *w);
void oxl_write_model(oxl_onnx_writer *w);
/* With a NULL `name`, the tensor keeps the one that it has. */
void oxl_write_weight(oxl_onnx_writer *w, uint32_t tag, const oxl_weight *weight, const char *name);
/* All that writing the model has placed. */
oxl_status oxl_write_side_file(const oxl_onnx_writer *w, FILE *stream);
/* `old` is the TypeProto that it replaces, or empty; its denotations stay where they can. */
void oxl_write_type(oxl_wire_writer *wire, uint32_t tag, const oxl_type *type, oxl_bytes old);
/* A ValueInfoProto from `source`, which may be empty. */
void oxl_write_info(oxl_wire_writer *wire, uint32_t tag, oxl_bytes source, const oxl_value *value,
                    const char *name);
/* For a node without a source: its domain and overload, and the description and metadata of the
 * nodes from the file that it stands for. */
void oxl_write_sourceless(oxl_onnx_writer *w, const oxl_node *node);

/* oxl_save_model, where the model's own file may have `limit` bytes. */
oxl_status oxl_onnx_save_within(const oxl_model *model, const char *path, uint64_t limit,
                                oxl_error *err);

static inline bool oxl_names_values(const oxl_node *node, const oxl_attr *attr) {
  return (attr->type == OXL_ATTR_STRING || attr->type == OXL_ATTR_STRINGS) && attr->count &&
         !strcmp(node->op_type, "Gradient");
}

/* Runs the statement that follows with `wire` at each of the graph's quantization annotations. */
#define OXL_EACH_QUANTIZATION(wire, graph)                                                      \
  for (int wire##_part = 0; wire##_part < 2; wire##_part++)                                     \
    for (oxl_wire(wire) = oxl_wire_open(wire##_part ? (graph)->gained : (graph)->source, NULL); \
         oxl_wire_find(&(wire), GRAPH_QUANTIZATION);)

#endif
