/* What importers build an ONNX graph with. Each node is inferred as it is added, so an importer can
 * ask for any value's type and shape, and a node that does not fit its inputs fails on the spot.
 *
 * The builder remembers its first failure. After that, what makes a value gives NULL and all else
 * does nothing, so only loops and indexing need checks. Names are hints until the end, which drops
 * all that no output needs and then makes the names unique. */
#ifndef OXL_TOOLS_IMPORT_BUILDER_H
#define OXL_TOOLS_IMPORT_BUILDER_H

#include "graph/patch.h"
#include "ops/facts.h"

enum { OXL_MOST_BUILT_NODES = 4000000 };

typedef struct {
  oxl_patch patch; /* Holds the model and the status. It is never applied. */
  oxl_facts *facts;
  oxl_graph *graph;      /* Where nodes go. */
  const char *scope;     /* A new Conv is called "SCOPE/Conv". */
  bool prefers_opset_20; /* The result has that one, unless its quantization needs 21. */
  bool copies_files;     /* As in oxl_load_options. */
  oxl_map small_constants;
} oxl_builder;

/* Starts a model of OXL_USUAL_OPSET. `format` is such as "TFLite". */
void oxl_build_begin(oxl_builder *b, const char *format, oxl_error *err);
/* Hands the model over, or frees it and gives the failure. */
oxl_status oxl_build_end(oxl_builder *b, oxl_model **model);

static inline bool oxl_build_ok(const oxl_builder *b) { return b->patch.status == OXL_OK; }
#define oxl_build_fail(b, status, ...) oxl_patch_refuse(&(b)->patch, status, __VA_ARGS__)
/* Takes the status of a call that was given b->patch.err. True if all is still well. */
bool oxl_build_try(oxl_builder *b, oxl_status status);
void oxl_build_warn(oxl_builder *b, const char *format, ...) OXL_PRINTF(2);

/* These live as long as the model. A text is valid UTF-8, and "" after a failure. */
#define OXL_BUILD_NEW(b, type, count) ((type *)oxl_patch_alloc(&(b)->patch, count, sizeof(type)))
const char *oxl_build_text(oxl_builder *b, const char *format, ...) OXL_PRINTF(2);
/* Maps a file that the model is read from. Saving refuses to replace it. */
oxl_bytes oxl_build_map(oxl_builder *b, const char *path);
/* What stands for a real number in a quantized input or output. */
void oxl_build_note_scaling(oxl_builder *b, const char *name, double scale, double zero);

/* ---- Inputs, outputs and names ---- */

const oxl_value *oxl_build_input(oxl_builder *b, const char *name, const oxl_type *type);
/* Lets a run leave the input out. Inference takes it for a constant, so this comes last. */
void oxl_build_default(oxl_builder *b, const oxl_value *input, const oxl_weight *weight);
/* Adds an Identity where the value cannot take the name. */
void oxl_build_output(oxl_builder *b, const oxl_value *value, const char *name);
/* Does nothing to an input or output. */
void oxl_build_name(oxl_builder *b, const oxl_value *value, const char *name);
/* What the file says of a node's result. It fills the gaps of inference. */
void oxl_build_declare(oxl_builder *b, const oxl_value *value, const oxl_type *type);
/* A negative size is unknown. */
oxl_type oxl_build_type(oxl_builder *b, oxl_dtype dtype, const oxl_shape *shape);

static inline oxl_dtype oxl_build_dtype(const oxl_builder *b, const oxl_value *value) {
  return oxl_build_ok(b) ? oxl_facts_of(b->facts, value)->dtype : OXL_F32;
}

/* Of oxl_dims, so a symbolic size is negative. Fails, with rank 0, if the rank is not known. */
oxl_shape oxl_build_shape(oxl_builder *b, const oxl_value *value);

/* ---- Nodes ---- */

/* The builder copies attributes, and skips one whose name is NULL. */
#define OXL_WITH_INT(name, x) ((oxl_attr){name, OXL_ATTR_INT, 1, .ints = (int64_t[]){x}})
#define OXL_WITH_FLOAT(name, x) ((oxl_attr){name, OXL_ATTR_FLOAT, 1, .floats = (float[]){x}})
#define OXL_WITH_INTS(name, list, n) ((oxl_attr){name, OXL_ATTR_INTS, (size_t)(n), .ints = (list)})
#define OXL_WITH_TEXT(name, text)       \
  ((oxl_attr){name, OXL_ATTR_STRING, 1, \
              .strings = &(oxl_bytes){(const uint8_t *)(text), strlen(text)}})

typedef struct {
  const oxl_attr *items;
  int count;
} oxl_attr_list;

typedef struct {
  const oxl_value *const *items; /* NULL for an input that is left out. */
  int count;
} oxl_input_list;

#define OXL_ATTRS(...) \
  ((oxl_attr_list){(oxl_attr[]){__VA_ARGS__}, (int)OXL_COUNT(((oxl_attr[]){__VA_ARGS__}))})
#define OXL_NO_ATTRS ((oxl_attr_list){0})
#define OXL_VALUES(...)                                 \
  ((oxl_input_list){(const oxl_value *[]){__VA_ARGS__}, \
                    (int)OXL_COUNT(((const oxl_value *[]){__VA_ARGS__}))})

/* A node with one result, which it gives. `op_type` may start with "ai.onnx.ml.". */
const oxl_value *oxl_build_op(oxl_builder *b, const char *op_type, oxl_attr_list attrs,
                              oxl_input_list inputs);
#define OXL_BUILD(b, op_type, ...) oxl_build_op(b, op_type, OXL_NO_ATTRS, OXL_VALUES(__VA_ARGS__))
void oxl_build_many(oxl_builder *b, const char *op_type, oxl_attr_list attrs, oxl_input_list inputs,
                    const oxl_value **outputs, int output_count);

/* The same in steps, for a node with subgraphs. Nodes go to a subgraph until it is left. */
oxl_node *oxl_build_open(oxl_builder *b, const char *op_type, oxl_attr_list attrs);
void oxl_build_enter(oxl_builder *b, oxl_node *node, const char *attr_name);
void oxl_build_leave(oxl_builder *b);
void oxl_build_close(oxl_builder *b, oxl_node *node, oxl_input_list inputs,
                     const oxl_value **outputs, int output_count);
void oxl_build_abandon(oxl_builder *b, oxl_node *node); /* In place of closing it. */

/* ---- Weights ---- */

/* Over little-endian bytes that outlive the model, with narrow types packed as in ONNX. */
const oxl_weight *oxl_build_raw_weight(oxl_builder *b, oxl_dtype dtype, const oxl_shape *shape,
                                       oxl_bytes bytes);
/* Takes the tensor, and releases it. */
const oxl_weight *oxl_build_weight(oxl_builder *b, oxl_tensor *tensor);
/* Copies a struct of `size` bytes that starts with `weight`, for the weight's decoder to read. */
const oxl_weight *oxl_build_lazy_weight(oxl_builder *b, const oxl_weight *weight, size_t size);
/* The elements seen as `view`, transposed by `perm` (or NULL), and seen as `shape` (or NULL). Like
 * a conversion, it is worked out only when the elements are needed. */
const oxl_weight *oxl_build_rearranged(oxl_builder *b, const oxl_weight *weight,
                                       const oxl_shape *view, const int64_t *perm,
                                       const oxl_shape *shape);
const oxl_weight *oxl_build_converted(oxl_builder *b, const oxl_weight *weight, oxl_dtype dtype);
const oxl_tensor *oxl_build_elements(oxl_builder *b, const oxl_weight *weight); /* Or NULL. */

const oxl_value *oxl_build_constant(oxl_builder *b, const char *name, const oxl_weight *weight);
/* Equal ones are shared. */
const oxl_value *oxl_build_ints(oxl_builder *b, const int64_t *ints, int count);
const oxl_value *oxl_build_scalar(oxl_builder *b, oxl_dtype dtype, double number);
#define OXL_BUILD_INTS(b, ...) \
  oxl_build_ints(b, (int64_t[]){__VA_ARGS__}, (int)OXL_COUNT(((int64_t[]){__VA_ARGS__})))

/* ---- Common nodes. Each gives `x` itself where nothing would change. ---- */

const oxl_value *oxl_build_cast(oxl_builder *b, const oxl_value *x, oxl_dtype dtype);
/* A Reshape if only axes of size 1 move. */
const oxl_value *oxl_build_transpose(oxl_builder *b, const oxl_value *x, const int64_t *perm);
/* Of the symbolic sizes, one may be anything, and the others are sizes of `x`. */
const oxl_value *oxl_build_reshape(oxl_builder *b, const oxl_value *x, const oxl_shape *shape);
bool oxl_build_can_reshape(oxl_builder *b, const oxl_value *x, const oxl_shape *shape);
/* The sizes of axes [begin, end), as a list of int64. */
const oxl_value *oxl_build_sizes(oxl_builder *b, const oxl_value *x, int begin, int end);
const oxl_value *oxl_build_concat(oxl_builder *b, int64_t axis, oxl_input_list parts);

#endif
