/* The inside of the Caffe2 importer. The operators of both nets are translated in order, and each
 * write to a name makes a new blob. Failures stick to the builder; see import/builder.h. */
#ifndef OXL_TOOLS_CAFFE2_TRANSLATION_H
#define OXL_TOOLS_CAFFE2_TRANSLATION_H

#include "formats/wire.h"
#include "tools/import/importers.h"

enum {
  C2_F = OXL_TAG(2, FIXED32),
  C2_I = OXL_TAG(3, VARINT),
  C2_S = OXL_TAG(4, SIZED),
  C2_FLOATS = OXL_TAG(5, FIXED32),
  C2_INTS = OXL_TAG(6, VARINT),
  C2_STRINGS = OXL_TAG(7, SIZED)
};

typedef struct {
  oxl_bytes name, message;
  bool has_f, has_i;
  float f;
  int64_t i;
  oxl_bytes s; /* Or the last of `strings`. */
  size_t float_count, int_count, string_count;
} c2_arg;

typedef struct {
  const char **items;
  int count;
} c2_names;

typedef struct {
  const char *type, *name;
  c2_names inputs, outputs;
  c2_arg *args;
  size_t arg_count;
  struct c2_blob *results; /* Once it is translated. */
} c2_op;

typedef struct {
  const char *path, *name; /* No path if there is no such net. */
  c2_op *ops;
  size_t op_count;
  c2_names outputs;
} c2_net;

typedef struct c2_blob {
  const oxl_value *value; /* NULL for a result that only training has. */
  bool turned;            /* Caffe2 has its channels last, and `value` has them first. */
  float scale;            /* 0 unless it is quantized. */
  int64_t zero;
  bool is_random, is_read, is_output;
} c2_blob;

typedef struct c2_context c2_context;
typedef void c2_translator(c2_context *c);

enum {
  C2_RELU = 1,        /* One follows. */
  C2_INT8 = 2,        /* Its result is quantized. */
  C2_KEEPS_SCALE = 4, /* As its input is. */
  C2_ALL_RESULTS = 8  /* Its later outputs are no by-products. */
};

typedef struct {
  const char *type;
  c2_translator *translate;
  int least_inputs;
  const char *onnx; /* For a translator that serves several. */
  int flags;
  oxl_dtype dtype; /* Of a fill. */
} c2_rule;

/* Each ends with {0}. */
extern const c2_rule c2_fill_rules[], c2_spatial_rules[], c2_maths_rules[], c2_shape_rules[];

struct c2_context {
  oxl_builder *b;
  oxl_arena arena;
  c2_net init, predict;
  oxl_map blobs;
  bool in_init, has_random_weights;
  /* The operator at hand. */
  const c2_op *op;
  const c2_rule *rule;
  c2_blob *inputs, *outputs;
};

static inline bool c2_ok(const c2_context *c) { return oxl_build_ok(c->b); }
#define c2_fail(c, ...) oxl_build_fail((c)->b, OXL_BAD_MODEL, __VA_ARGS__)

/* ---- nets.c ---- */

/* Scratch memory, or NULL after a failure. */
void *c2_alloc(c2_context *c, size_t count, size_t size);
bool c2_recognizes(const oxl_import_source *source);
void c2_read_nets(c2_context *c, const oxl_import_source *source, const char *init_path);

/* ---- operands.c ---- */

const c2_arg *c2_find_arg(const c2_op *op, const char *name); /* Or NULL. */
int64_t c2_int(c2_context *c, const char *name, int64_t fallback);
float c2_float(c2_context *c, const char *name, float fallback);
bool c2_is_text(const c2_context *c, const char *name, const char *text);
/* Gives how many there are, or -1 without the argument. */
int c2_ints(c2_context *c, const char *name, int64_t *ints, int room);
/* From 0 to `rank` - 1, or to `rank` with `may_end`. */
int c2_axis(c2_context *c, int64_t axis, int rank, bool may_end);
bool c2_is_nhwc(c2_context *c);
oxl_dtype c2_dtype(c2_context *c, const char *name, oxl_dtype fallback);

/* As Caffe2 has it. */
oxl_shape c2_shape(c2_context *c, const c2_blob *blob);
/* Its elements as they are stored; `turned` moves the last axis to the second place. */
const oxl_value *c2_stored(c2_context *c, const c2_blob *blob, bool turned);
/* What `stored`, which has the blob's elements, stands for. */
const oxl_value *c2_real(c2_context *c, const c2_blob *blob, const oxl_value *stored);
/* Real numbers; NULL if there is no such input. */
const oxl_value *c2_input(c2_context *c, int index, bool turned);
/* The same, in the type of `x`. */
const oxl_value *c2_input_like(c2_context *c, int index, bool turned, const oxl_value *x);
/* Whether the inputs have one rank, and some are turned. */
bool c2_are_turned(c2_context *c);
void c2_check_scaling(c2_context *c, const c2_blob *blob);
/* Sets the first output, after what the rule's flags ask for. */
void c2_result(c2_context *c, const oxl_value *value, bool turned);
/* Sets the first output to the first input's stored elements, moved. */
void c2_moved(c2_context *c, const oxl_value *value, bool turned);

/* ---- shapes.c ---- */

/* The axes before `axis` become the rows of a matrix. */
const oxl_value *c2_flatten(c2_context *c, const oxl_value *x, int axis);
/* Reshapes to the sizes of `like` before `axis`, and then `rest`. */
const oxl_value *c2_reshape_after(c2_context *c, const oxl_value *x, const oxl_value *like,
                                  int axis, const oxl_value *rest);
/* Where an axis lies in a blob that is turned. */
static inline int c2_turned_axis(int axis, int rank) {
  return !axis ? 0 : axis == rank - 1 ? 1 : axis + 1;
}

#endif
