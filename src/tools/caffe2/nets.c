/* Finding a model's two files, and reading them. */
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "formats/encoding.h"
#include "formats/proto_text.h"
#include "formats/sniff.h"
#include "tools/caffe2/translation.h"

enum {
  NET_NAME = OXL_TAG(1, SIZED),
  NET_OP = OXL_TAG(2, SIZED),
  NET_OUTPUT = OXL_TAG(8, SIZED),
  OP_INPUT = OXL_TAG(1, SIZED),
  OP_OUTPUT = OXL_TAG(2, SIZED),
  OP_NAME = OXL_TAG(3, SIZED),
  OP_TYPE = OXL_TAG(4, SIZED),
  OP_ARG = OXL_TAG(5, SIZED),
  ARG_NAME = OXL_TAG(1, SIZED),
  ONNX_IR_VERSION = OXL_TAG(1, VARINT),
  LONGEST_NAME = 900
};

static const oxl_proto_field arg_fields[] = {{"floats", OXL_PROTO_FLOAT, 5},
                                             {"ints", OXL_PROTO_INT, 6},
                                             {"name", OXL_PROTO_BYTES, 1},
                                             {"f", OXL_PROTO_FLOAT, 2},
                                             {"i", OXL_PROTO_INT, 3},
                                             {"s", OXL_PROTO_BYTES, 4},
                                             {"strings", OXL_PROTO_BYTES, 7},
                                             {"n", OXL_PROTO_SKIPPED},
                                             {"nets", OXL_PROTO_SKIPPED},
                                             {"t", OXL_PROTO_SKIPPED},
                                             {"tensors", OXL_PROTO_SKIPPED},
                                             {"qtensors", OXL_PROTO_SKIPPED},
                                             {0}};
static const oxl_proto_field op_fields[] = {{"input", OXL_PROTO_BYTES, 1},
                                            {"output", OXL_PROTO_BYTES, 2},
                                            {"name", OXL_PROTO_BYTES, 3},
                                            {"type", OXL_PROTO_BYTES, 4},
                                            {"arg", OXL_PROTO_MESSAGE, 5, arg_fields},
                                            {"device_option", OXL_PROTO_SKIPPED},
                                            {"engine", OXL_PROTO_SKIPPED},
                                            {"control_input", OXL_PROTO_SKIPPED},
                                            {"is_gradient_op", OXL_PROTO_SKIPPED},
                                            {"debug_info", OXL_PROTO_SKIPPED},
                                            {"domain", OXL_PROTO_SKIPPED},
                                            {"op_version", OXL_PROTO_SKIPPED},
                                            {0}};
static const oxl_proto_field net_fields[] = {
    {"name", OXL_PROTO_BYTES, 1},          {"op", OXL_PROTO_MESSAGE, 2, op_fields},
    {"type", OXL_PROTO_SKIPPED},           {"num_workers", OXL_PROTO_SKIPPED},
    {"device_option", OXL_PROTO_SKIPPED},  {"arg", OXL_PROTO_SKIPPED},
    {"external_input", OXL_PROTO_SKIPPED}, {"external_output", OXL_PROTO_BYTES, 8},
    {"partition_info", OXL_PROTO_SKIPPED}, {0}};

void *c2_alloc(c2_context *c, size_t count, size_t size) {
  void *block = c2_ok(c) ? oxl_arena_alloc(&c->arena, count + 1, size) : NULL;
  if (c2_ok(c)) oxl_patch_has_memory(&c->b->patch, block);
  return block;
}

/* ---- Reading ---- */

typedef struct {
  c2_context *c;
  oxl_damage damage;
} reader;

/* Names that differ must stay different, so they are not cleaned here. */
static const char *text_of(c2_context *c, oxl_bytes bytes) {
  if (bytes.size > LONGEST_NAME)
    oxl_build_fail(c->b, OXL_OVER_LIMIT, "a name is longer than %d bytes", LONGEST_NAME);
  else if (bytes.size && memchr(bytes.data, 0, bytes.size))
    oxl_build_fail(c->b, OXL_BAD_FILE, "it is damaged: a name holds a zero byte");
  char *text = c2_alloc(c, bytes.size, 1);
  if (text && bytes.size) memcpy(text, bytes.data, bytes.size);
  return text ? text : "";
}

static c2_names read_names(reader *r, oxl_bytes message, uint32_t tag) {
  size_t count = oxl_wire_count(message, tag, &r->damage);
  if (count > OXL_MOST_BUILT_NODES)
    oxl_build_fail(r->c->b, OXL_OVER_LIMIT, "a list has more than %d names", OXL_MOST_BUILT_NODES);
  c2_names names = {(const char **)c2_alloc(r->c, count, sizeof(char *))};
  for (oxl_wire wire = oxl_wire_open(message, NULL); names.items && oxl_wire_find(&wire, tag);)
    names.items[names.count++] = text_of(r->c, wire.bytes);
  return names;
}

/* Nearly all of a file is floats that have a tag each. */
static size_t skip_floats(oxl_wire *wire) {
  const uint8_t *at = wire->at;
  while (wire->end - at >= 5 && *at == C2_FLOATS && at - wire->at < OXL_FILE_CHUNK) at += 5;
  size_t size = (size_t)(at - wire->at);
  wire->at = at;
  oxl_file_passed(size);
  return size / 5;
}

static c2_arg read_arg(reader *r, oxl_bytes message) {
  c2_arg arg = {.message = message};
  for (oxl_wire wire = oxl_wire_open(message, &r->damage); oxl_wire_next(&wire);) {
    if (wire.tag == ARG_NAME) arg.name = wire.bytes;
    if (wire.tag == C2_F) arg.has_f = true, memcpy(&arg.f, wire.bytes.data, sizeof arg.f);
    if (wire.tag == C2_I) arg.has_i = true, arg.i = (int64_t)wire.number;
    if (wire.tag == C2_S || wire.tag == C2_STRINGS) arg.s = wire.bytes, arg.string_count++;
    if (wire.tag == C2_FLOATS) arg.float_count += 1 + skip_floats(&wire);
    if (wire.tag == C2_INTS) arg.int_count++;
    oxl_bytes field = {wire.start, (size_t)(wire.at - wire.start)};
    if (wire.tag == oxl_tag_packed(C2_INTS))
      arg.int_count += oxl_numbers_count(field, C2_INTS, &r->damage);
    if (wire.tag != oxl_tag_packed(C2_FLOATS)) continue;
    arg.float_count += wire.bytes.size / sizeof(float);
    if (wire.bytes.size % sizeof(float)) r->damage.at = wire.start;
  }
  return arg;
}

static c2_op read_op(reader *r, oxl_bytes message) {
  c2_op op = {text_of(r->c, oxl_wire_bytes(message, OP_TYPE, &r->damage)),
              text_of(r->c, oxl_wire_bytes(message, OP_NAME, NULL)),
              read_names(r, message, OP_INPUT), read_names(r, message, OP_OUTPUT),
              c2_alloc(r->c, oxl_wire_count(message, OP_ARG, NULL), sizeof(c2_arg))};
  for (oxl_wire wire = oxl_wire_open(message, NULL); op.args && oxl_wire_find(&wire, OP_ARG);)
    op.args[op.arg_count++] = read_arg(r, wire.bytes);
  if (!*op.type && !r->damage.at) r->damage.at = message.data;
  return op;
}

static bool has_binary_op(oxl_bytes bytes) {
  oxl_wire wire = oxl_wire_open(bytes, NULL);
  while (oxl_wire_next(&wire) && wire.tag != NET_OP)
    if (wire.tag == ONNX_IR_VERSION) return false;
  if (wire.tag != NET_OP) return false;
  oxl_damage damage = {0};
  return oxl_wire_bytes(wire.bytes, OP_TYPE, &damage).size && !damage.at &&
         oxl_wire_bytes(wire.bytes, OP_OUTPUT, NULL).size;
}

static oxl_bytes wire_of_text(c2_context *c, oxl_bytes bytes) {
  oxl_text text = {0}, wire = {0};
  oxl_error *err = c->b->patch.err;
  if (oxl_build_try(c->b, oxl_decode_text(bytes, NULL, &text, err)))
    oxl_build_try(c->b, oxl_proto_text_to_wire(oxl_text_string(&text), net_fields, &wire, err));
  oxl_text_free(&text);
  /* Weights are read from it for as long as the model lives. */
  bytes = (oxl_bytes){oxl_patch_list(&c->b->patch, wire.data, wire.size, wire.size + 1, 1)};
  if (bytes.data) bytes.size = wire.size;
  oxl_text_free(&wire);
  return bytes;
}

static void read_net(c2_context *c, oxl_bytes bytes, c2_net *net) {
  if (oxl_is_lfs_pointer(bytes))
    oxl_build_fail(c->b, OXL_BAD_FILE, "it is a Git LFS pointer; 'git lfs pull' gets the file");
  if (oxl_looks_like_text(bytes) && !has_binary_op(bytes)) bytes = wire_of_text(c, bytes);
  reader r = {c};
  size_t count = oxl_wire_count(bytes, NET_OP, &r.damage);
  if (count > OXL_MOST_BUILT_NODES)
    oxl_build_fail(c->b, OXL_OVER_LIMIT, "it has more than %d operators", OXL_MOST_BUILT_NODES);
  net->ops = c2_alloc(c, count, sizeof(c2_op));
  net->name = text_of(c, oxl_wire_bytes(bytes, NET_NAME, NULL));
  net->outputs = read_names(&r, bytes, NET_OUTPUT);
  for (oxl_wire wire = oxl_wire_open(bytes, NULL);
       net->ops && c2_ok(c) && !r.damage.at && oxl_wire_find(&wire, NET_OP);)
    net->ops[net->op_count++] = read_op(&r, wire.bytes);
  const char *what = r.damage.at ? oxl_sniff(bytes) : NULL;
  if (what)
    oxl_build_fail(c->b, OXL_BAD_FILE, "it is no Caffe2 net, but %s", what);
  else if (r.damage.at)
    oxl_build_fail(c->b, OXL_BAD_FILE, "it is %s at byte %td; copy or download it again",
                   r.damage.missing ? "cut short or damaged" : "damaged, or no Caffe2 net,",
                   r.damage.at - bytes.data);
}

/* ---- The pair of files ---- */

static bool has_net_ending(const char *name) { return oxl_path_ends_in(name, "pb|pbtxt|prototxt"); }

/* predict_net.pb, or else the only file with a name like it; or NULL. */
static const char *net_in_folder(oxl_arena *arena, const char *path, size_t *count) {
  oxl_folder folder = {0};
  const char *found = NULL;
  *count = 0;
  oxl_folder_list(path, &folder, &(oxl_error){0});
  for (size_t i = 0; i < folder.count; i++) {
    const char *name = folder.items[i].name;
    if (*name == '.' || !strstr(name, "predict") || !has_net_ending(name)) continue;
    bool is_usual = oxl_starts_with(name, "predict_net.");
    *count = is_usual ? 1 : *count + 1;
    found = oxl_path_join(arena, path, name);
    if (is_usual) break;
  }
  oxl_folder_free(&folder);
  return found;
}

/* The file whose name has `other` in place of `own`, with any ending; or NULL. */
static const char *partner_of(c2_context *c, const char *path, const char *own, const char *other) {
  const char *word = NULL, *dot = strrchr(path, '.');
  for (const char *at = oxl_path_name(path); (at = strstr(at, own)); at++) word = at;
  if (!word) return NULL;
  const char *rest = word + strlen(own);
  if (!dot || dot < rest) dot = rest + strlen(rest);
  const char *const endings[] = {dot, ".pb", ".pbtxt", ".prototxt"};
  size_t room = strlen(path) + 32;
  char *partner = c2_alloc(c, room, 1);
  for (size_t i = 0; partner && i < OXL_COUNT(endings); i++) {
    snprintf(partner, room, "%.*s%s%.*s%s", (int)(word - path), path, other, (int)(dot - rest),
             rest, endings[i]);
    if (!access(partner, F_OK)) return partner;
  }
  return NULL;
}

static void read_file(c2_context *c, const oxl_import_source *source, c2_net *net) {
  if (!c2_ok(c) || !net->path) return;
  bool is_source = net->path == source->path;
  oxl_bytes bytes = is_source ? source->bytes : oxl_build_map(c->b, net->path);
  if (!c2_ok(c)) return;
  read_net(c, bytes, net);
  if (!c2_ok(c) && !is_source) oxl_error_prefix(c->b->patch.err, "%s", oxl_path_name(net->path));
}

void c2_read_nets(c2_context *c, const oxl_import_source *source, const char *init_path) {
  if (!source->path) {
    read_net(c, source->bytes, &c->predict);
  } else if (source->is_folder) {
    size_t count;
    c->predict.path = net_in_folder(&c->arena, source->path, &count);
    if (count != 1 || !c->predict.path)
      oxl_build_fail(c->b, OXL_BAD_USAGE, "it holds %zu Caffe2 nets; give the file of one", count);
  } else {
    bool may_be_init = !init_path && !strstr(oxl_path_name(source->path), "predict");
    c->predict.path = may_be_init ? partner_of(c, source->path, "init", "predict") : NULL;
    *(c->predict.path ? &init_path : &c->predict.path) = source->path;
  }
  if (!init_path && c->predict.path) init_path = partner_of(c, c->predict.path, "predict", "init");
  c->init.path = init_path;
  read_file(c, source, &c->predict);
  read_file(c, source, &c->init);
}

static bool starts_as_text(oxl_bytes bytes) {
  enum { LOOKED_AT = 1 << 16 };
  oxl_text text = {0};
  if (bytes.size > LOOKED_AT) bytes.size = LOOKED_AT;
  if (!oxl_looks_like_text(bytes)) return false;
  oxl_status status = oxl_decode_text(bytes, NULL, &text, &(oxl_error){0});
  /* Text is no other kind of model, so without memory importing it tells best what is wrong. */
  bool starts =
      status == OXL_NO_MEMORY ||
      (status == OXL_OK && oxl_proto_text_starts_with(oxl_text_string(&text), net_fields));
  oxl_text_free(&text);
  return starts;
}

/* The format has no magic number. A damaged file is still told by its name. */
bool c2_recognizes(const oxl_import_source *source) {
  if (source->is_folder) {
    oxl_arena arena = {0};
    size_t count;
    net_in_folder(&arena, source->path, &count);
    oxl_arena_free(&arena);
    return count;
  }
  const char *name = source->path ? oxl_path_name(source->path) : "";
  return has_binary_op(source->bytes) || starts_as_text(source->bytes) ||
         (has_net_ending(name) && (strstr(name, "predict_net") || strstr(name, "init_net")));
}
