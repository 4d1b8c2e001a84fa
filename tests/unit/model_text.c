#include "model_text.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/onnx.h"
#include "formats/onnx/tensor_data.h"
#include "formats/onnx/writer.h"
#include "kernels/convert.h"
#include "testing.h"

static oxl_arena kept;

int free_test_bytes(__attribute__((unused)) void **state) {
  oxl_arena_free(&kept);
  return 0;
}

typedef struct {
  const char *at;
  oxl_wire_writer *w;
} parser;

static bool eat(parser *p, const char *text) {
  while (isspace((unsigned char)*p->at)) p->at++;
  bool found = !strncmp(p->at, text, strlen(text));
  if (found) p->at += strlen(text);
  return found;
}

static oxl_label word(parser *p) {
  oxl_label label = {""};
  bool quoted = eat(p, "'");
  size_t size = strcspn(p->at, quoted ? "'" : " ;,=()[]{}");
  if (!size && !quoted) fail_msg("a word is missing before: %s", p->at);
  if (size != 1 || *p->at != '_') memcpy(label.text, p->at, size);
  p->at += size + quoted;
  return label;
}

static bool number(parser *p, double *value) {
  char *end;
  *value = strtod(p->at, &end);
  bool found = end != p->at && !isalpha((unsigned char)*end);
  if (found) p->at = end;
  return found;
}

static oxl_dtype dtype(parser *p) {
  static const char *const names[] = {[OXL_F32] = "f32", [OXL_I64] = "i64", [OXL_BOOL] = "bool",
                                      [OXL_F16] = "f16", [OXL_F64] = "f64", [OXL_I4] = "i4",
                                      [OXL_I32] = "i32", [OXL_U8] = "u8",   [OXL_I8] = "i8"};
  oxl_label name = word(p);
  for (size_t i = 0; i < OXL_COUNT(names); i++)
    if (names[i] && !strcmp(names[i], name.text)) return (oxl_dtype)i;
  fail_msg("no type '%s'", name.text);
  return OXL_F32;
}

static void put_tensor(parser *p, uint32_t tag, const char *name) {
  oxl_dtype type = dtype(p);
  oxl_shape shape = {0};
  double value;
  for (eat(p, "["); number(p, &value); eat(p, ",")) shape.dims[shape.rank++] = (int64_t)value;
  eat(p, "]");
  oxl_tensor tensor;
  assert_ok(oxl_tensor_create(&tensor, type, &shape, &test_error));
  for (int64_t i = 0; i < oxl_tensor_count(&tensor); i++) {
    if (!number(p, &value)) value = 0.5 + (double)(i % 7) / 4;
    oxl_convert(type, (char *)tensor.data + i * oxl_dtype_size(type), OXL_F64, &value, 1);
  }
  size_t message = oxl_begin_message(p->w, tag);
  oxl_put_tensor(p->w, &tensor, name);
  oxl_end_message(p->w, message);
  oxl_tensor_release(&tensor);
}

static void put_shape(parser *p) {
  size_t shape = oxl_begin_message(p->w, TYPE_SHAPE);
  for (double size; !eat(p, "]"); eat(p, ",")) {
    size_t dim = oxl_begin_message(p->w, TYPE_DIM);
    if (number(p, &size)) {
      oxl_put_number(p->w, TYPE_DIM_VALUE, (uint64_t)(int64_t)size);
    } else {
      oxl_put_string(p->w, TYPE_DIM_PARAM, word(p).text);
    }
    oxl_end_message(p->w, dim);
  }
  oxl_end_message(p->w, shape);
}

static bool at_end(parser *p) { return eat(p, "") && strchr(";}", *p->at); }

static void put_info(parser *p, uint32_t tag) {
  size_t info = oxl_begin_message(p->w, tag);
  oxl_put_string(p->w, INFO_NAME, word(p).text);
  if (!at_end(p)) {
    size_t type = oxl_begin_message(p->w, INFO_TYPE), tensor = oxl_begin_message(p->w, TYPE_TENSOR);
    oxl_put_number(p->w, TYPE_DTYPE, dtype(p));
    if (eat(p, "[")) put_shape(p);
    oxl_end_message(p->w, tensor);
    oxl_end_message(p->w, type);
  }
  oxl_end_message(p->w, info);
}

static void put_graph(parser *p, uint32_t tag);

static oxl_attr_type put_attr_value(parser *p) {
  double value;
  const char *start = p->at;
  if (number(p, &value)) {
    bool is_float = strcspn(start, ".e") < (size_t)(p->at - start);
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    oxl_put_number(p->w, is_float ? ATTR_FLOAT : ATTR_INT,
                   is_float ? bits : (uint64_t)(int64_t)value);
    return is_float ? OXL_ATTR_FLOAT : OXL_ATTR_INT;
  }
  if (eat(p, "[")) {
    while (number(p, &value)) oxl_put_number(p->w, ATTR_INTS, (uint64_t)(int64_t)value);
    eat(p, "]");
    return OXL_ATTR_INTS;
  }
  if (eat(p, "@")) return put_tensor(p, ATTR_TENSOR, NULL), OXL_ATTR_TENSOR;
  if (eat(p, "{")) return put_graph(p, ATTR_GRAPH), OXL_ATTR_GRAPH;
  oxl_put_string(p->w, ATTR_STRING, word(p).text);
  return OXL_ATTR_STRING;
}

static void put_node(parser *p) {
  size_t node = oxl_begin_message(p->w, GRAPH_NODE);
  parser outputs = *p;
  p->at = strchr(p->at, '=') + 1;
  oxl_label op_type = word(p);
  for (eat(p, "("); !eat(p, ")");) oxl_put_string(p->w, NODE_INPUT, word(p).text);
  while (!eat(&outputs, "=")) oxl_put_string(p->w, NODE_OUTPUT, word(&outputs).text);
  if (eat(p, "#")) oxl_put_string(p->w, NODE_NAME, word(p).text);
  oxl_put_string(p->w, NODE_OP_TYPE, op_type.text);
  while (!at_end(p)) {
    bool is_metadata = eat(p, "meta=");
    size_t item = oxl_begin_message(p->w, is_metadata ? NODE_METADATA : NODE_ATTR);
    oxl_put_string(p->w, ATTR_NAME, word(p).text);
    if (is_metadata) {
      oxl_put_string(p->w, ENTRY_VALUE, word(p).text);
    } else {
      eat(p, "=");
      oxl_put_number(p->w, ATTR_TYPE, put_attr_value(p));
    }
    oxl_end_message(p->w, item);
  }
  oxl_end_message(p->w, node);
}

/* Goes through the text once for each kind of statement, so that the fields are in order. */
static void put_graph(parser *p, uint32_t tag) {
  static const uint32_t order[] = {GRAPH_NODE, GRAPH_INITIALIZER, GRAPH_INPUT, GRAPH_OUTPUT,
                                   GRAPH_VALUE_INFO};
  size_t graph = oxl_begin_message(p->w, tag);
  const char *start = p->at;
  for (size_t i = 0; i < OXL_COUNT(order); i++) {
    for (p->at = start; !eat(p, "}") && *p->at; eat(p, ";")) {
      uint32_t kind = eat(p, "const ")    ? GRAPH_INITIALIZER
                      : eat(p, "input ")  ? GRAPH_INPUT
                      : eat(p, "output ") ? GRAPH_OUTPUT
                      : eat(p, "info ")   ? GRAPH_VALUE_INFO
                                          : GRAPH_NODE;
      if (kind != order[i]) {
        for (int depth = 0; depth || !strchr(";}", *p->at); p->at++)
          depth += (*p->at == '{') - (*p->at == '}');
      } else if (kind == GRAPH_NODE) {
        put_node(p);
      } else if (kind == GRAPH_INITIALIZER) {
        put_tensor(p, kind, word(p).text);
      } else {
        put_info(p, kind);
      }
    }
  }
  oxl_end_message(p->w, graph);
}

static void put_model(oxl_onnx_writer *w, const char *text) {
  parser p = {text, &w->wire};
  double opset = 17, ir = 8;
  if (eat(&p, "opset ")) number(&p, &opset);
  if (eat(&p, "ir ")) number(&p, &ir);
  eat(&p, ";");
  oxl_put_number(p.w, MODEL_IR_VERSION, (uint64_t)ir);
  put_graph(&p, MODEL_GRAPH);
  size_t import = oxl_begin_message(p.w, MODEL_OPSET);
  oxl_put_number(p.w, OPSET_VERSION, (uint64_t)opset);
  oxl_end_message(p.w, import);
}

static oxl_bytes written(const oxl_model *model, const char *text) {
  oxl_onnx_writer w = {.model = model, .err = &test_error};
  char *data;
  size_t size;
  FILE *stream = open_memstream(&data, &size);
  for (int run = 0; run < 2; run++) {
    if (run) oxl_writer_start(&w.wire, stream);
    text ? put_model(&w, text) : oxl_write_model(&w);
  }
  fclose(stream);
  oxl_bytes bytes = {oxl_arena_copy(&kept, data, size), size};
  free(data);
  oxl_onnx_writer_free(&w);
  assert_ok(w.status);
  return bytes;
}

oxl_bytes model_bytes(const char *text) { return written(NULL, text); }
oxl_bytes saved_bytes(const oxl_model *model) { return written(model, NULL); }

oxl_model *model_of(const char *text) {
  oxl_model *model;
  assert_ok(oxl_onnx_parse(model_bytes(text), NULL, &model, &test_error));
  return model;
}

void assert_same_bytes(oxl_bytes a, oxl_bytes b) {
  assert_int_equal(a.size, b.size);
  assert_memory_equal(a.data, b.data, a.size);
}

static const char *name_of(const oxl_value *value) { return value ? value->name : "_"; }

const char *graph_text(const oxl_graph *graph, bool wires) {
  oxl_text text = {0};
  for (const oxl_node *node = graph->first; node; node = node->next) {
    oxl_text_printf(&text, "%s%s%s", node->previous ? " " : "", node->op_type, wires ? "(" : "");
    for (int i = 0; wires && i < node->input_count; i++)
      oxl_text_printf(&text, "%s%s", i ? "," : "", name_of(node->inputs[i].value));
    if (wires) oxl_text_printf(&text, ")");
    OXL_EACH_SUBGRAPH(inner, node) { oxl_text_printf(&text, "{%s}", graph_text(inner, wires)); }
    for (int i = 0; wires && i < node->output_count; i++)
      oxl_text_printf(&text, "%s%s", i ? "," : "->", name_of(node->outputs[i]));
  }
  const char *copy = oxl_arena_string(&kept, text.data, text.size);
  oxl_text_free(&text);
  return copy;
}
