/* A Caffe2 model as a whole: its inputs, its operators in turn, and its outputs. */
#include <inttypes.h>

#include "base/guess.h"
#include "tools/caffe2/translation.h"

enum { MOST_LISTED = 8 };
#define NO_INIT_NET ". No init net was found, so its weights count as inputs; --init-net names one"

static const c2_rule *rule_for(const c2_op *op) {
  static const c2_rule *const families[] = {c2_fill_rules, c2_spatial_rules, c2_maths_rules,
                                            c2_shape_rules};
  for (size_t i = 0; i < OXL_COUNT(families); i++)
    for (const c2_rule *rule = families[i]; rule->type; rule++)
      if (*rule->type == *op->type && !strcmp(rule->type, op->type)) return rule;
  return NULL;
}

static void put(c2_context *c, oxl_map *map, const char *name, const void *item) {
  if (c2_ok(c)) oxl_patch_has_memory(&c->b->patch, oxl_map_put_name(map, name, (void *)item));
}

static void refuse_unknown_operators(c2_context *c) {
  oxl_map seen = {0};
  oxl_text list = {0};
  for (size_t i = 0; i < c->init.op_count + c->predict.op_count; i++) {
    const c2_op *op =
        i < c->init.op_count ? &c->init.ops[i] : &c->predict.ops[i - c->init.op_count];
    if (rule_for(op) || oxl_map_get_name(&seen, op->type)) continue;
    oxl_text_printf(&list, "%s%.60s", list.size ? ", " : "", op->type);
    put(c, &seen, op->type, op);
  }
  if (seen.count)
    oxl_build_fail(c->b, OXL_UNSUPPORTED, "%zu of its kinds of operator cannot be imported: %s",
                   seen.count, oxl_text_string(&list));
  oxl_map_free(&seen);
  oxl_text_free(&list);
}

/* ---- Inputs ---- */

/* A name that the predict net reads before it writes it. */
typedef struct {
  const char *name;
  const c2_op *reader, *fill; /* The first, and the init net's last or NULL. */
  bool is_data;               /* It is its reader's first input. */
  bool is_input;
} port;

typedef OXL_ARRAY(port) port_list;

static void find_ports(c2_context *c, port_list *ports, oxl_map *fills) {
  oxl_map known = {0};
  for (const c2_op *op = c->init.ops; op && op < c->init.ops + c->init.op_count; op++)
    for (int k = 0; k < op->outputs.count; k++) put(c, fills, op->outputs.items[k], op);
  for (const c2_op *op = c->predict.ops; op < c->predict.ops + c->predict.op_count; op++) {
    for (int k = 0; k < op->inputs.count; k++) {
      const char *name = op->inputs.items[k];
      if (oxl_map_get_name(&known, name)) continue;
      put(c, &known, name, op);
      const c2_op *fill = oxl_map_get_name(fills, name);
      oxl_patch_has_memory(&c->b->patch, OXL_PUSH(ports, (port){name, op, fill, !k, !fill}));
    }
    for (int k = 0; k < op->outputs.count; k++) put(c, &known, op->outputs.items[k], op);
  }
  oxl_map_free(&known);
}

/* Exporters fill the data with one zero or with noise, only so that the name exists. */
static bool is_dummy(const port *p) {
  const c2_arg *values = c2_find_arg(p->fill, "values");
  if (!values) return strstr(p->fill->type, "Fill") && !p->fill->inputs.count;
  oxl_wire_numbers floats = oxl_numbers_open(values->message, C2_FLOATS, NULL);
  for (uint64_t bits; oxl_numbers_next(&floats, &bits);)
    if (bits) return false;
  return !values->int_count && !values->string_count;
}

static void refuse_hint(c2_context *c, const port_list *ports, const char *name) {
  oxl_text names = {0};
  oxl_guess guess = {name};
  for (size_t i = 0, listed = 0; i < ports->count; i++) {
    const port *p = &ports->items[i];
    oxl_consider(&guess, p->name);
    if ((p->is_input || (p->is_data && is_dummy(p))) && listed++ < MOST_LISTED)
      oxl_text_printf(&names, "%s'%s'", names.size ? ", " : "", p->name);
  }
  if (!names.size && guess.best) oxl_text_printf(&names, "'%s'", guess.best);
  const char *inputs = names.size ? oxl_text_string(&names) : "none";
  if (*name)
    oxl_build_fail(c->b, OXL_BAD_USAGE, "it has no input '%s'; it has %s", name, inputs);
  else
    oxl_build_fail(c->b, OXL_BAD_USAGE, "give a shape as NAME=SHAPE, since its inputs are %s%s",
                   inputs, c->init.path ? "" : NO_INIT_NET);
  oxl_text_free(&names);
}

/* An input is what nothing fills, or what the user names. Gives how many there are. */
static size_t choose_inputs(c2_context *c, port_list *ports, const oxl_load_options *options) {
  bool has_unnamed = false;
  for (size_t i = 0; i < options->input_count; i++) {
    const char *name = options->inputs[i].name;
    bool found = !*name;
    has_unnamed |= found;
    for (size_t k = 0; !found && k < ports->count; k++)
      if (!strcmp(ports->items[k].name, name)) found = ports->items[k].is_input = true;
    if (!found && !options->inputs[i].is_optional) refuse_hint(c, ports, name);
  }
  size_t count = 0;
  for (size_t i = 0; i < ports->count; i++) count += ports->items[i].is_input;
  port *first = ports->items;
  if (!count && ports->count && (has_unnamed || is_dummy(first))) first->is_input = ++count;
  for (size_t i = 0; count != 1 && i < options->input_count; i++)
    if (!*options->inputs[i].name && !options->inputs[i].is_optional) refuse_hint(c, ports, "");
  return count;
}

/* What it says, without running it. */
static oxl_shape shape_of_fill(c2_context *c, const c2_op *fill) {
  oxl_shape shape = {0};
  const c2_op *before = c->op;
  c->op = fill;
  if (fill) shape.rank = (int)oxl_max(c2_ints(c, "shape", shape.dims, OXL_MAX_RANK), 0);
  c->op = before;
  return shape;
}

/* Only something to start from: the dummy's shape, or what the first layer's weights tell. */
static const char *likely_shape(c2_context *c, const port *p, const oxl_map *fills) {
  oxl_shape shape = shape_of_fill(c, p->fill);
  const c2_op *reader = p->reader;
  if (oxl_shape_count(&shape) <= 1) {
    bool has_weights = p->is_data && reader->inputs.count > 1;
    oxl_shape w =
        shape_of_fill(c, has_weights ? oxl_map_get_name(fills, reader->inputs.items[1]) : NULL);
    c->op = reader;
    shape.rank = 0;
    if (w.rank == 4 && strstr(reader->type, "Conv") && !strstr(reader->type, "Transpose"))
      shape = c2_is_text(c, "order", "NHWC") ? OXL_SHAPE(1, 224, 224, w.dims[3])
                                             : OXL_SHAPE(1, w.dims[1], 224, 224);
    if (w.rank == 2 && !strcmp(reader->type, "FC")) shape = OXL_SHAPE(1, w.dims[1]);
  }
  const char *text = "";
  for (int i = 0; i < shape.rank; i++)
    text = oxl_build_text(c->b, "%s%s%" PRId64, text, i ? "x" : "", shape.dims[i]);
  return text;
}

static void ask_for_shapes(c2_context *c, const port_list *ports, const oxl_map *fills,
                           const oxl_load_options *options, size_t count) {
  oxl_text names = {0}, example = {0};
  size_t missing = 0;
  for (const port *p = ports->items; p && p < ports->items + ports->count; p++) {
    if (!p->is_input || oxl_hint_for(options, p->name, count).shape.rank >= 0) continue;
    const char *likely = likely_shape(c, p, fills);
    if (options->ask) options->ask(options->ask_context, p->name, likely);
    if (missing++ >= MOST_LISTED) continue;
    oxl_text_printf(&names, "%s'%.100s'", names.size ? ", " : "", p->name);
    if (!example.size)
      oxl_text_printf(&example, "%.100s=%s", p->name, *likely ? likely : "1x3x224x224");
  }
  if (missing > MOST_LISTED) oxl_text_printf(&names, " and %zu more", missing - MOST_LISTED);
  if (missing)
    oxl_build_fail(c->b, OXL_BAD_USAGE,
                   "a Caffe2 model does not hold the shapes of its inputs. Give %s %s, as in "
                   "--shape %s%s",
                   missing > 1 ? "those of" : "that of", oxl_text_string(&names),
                   oxl_text_string(&example), c->init.path || count == 1 ? "" : NO_INIT_NET);
  oxl_text_free(&names);
  oxl_text_free(&example);
}

/* Beside other inputs, a dummy cannot be told from a weight. */
static void warn_of_dummies(c2_context *c, const port_list *ports) {
  for (const port *p = ports->items; p && p < ports->items + ports->count; p++) {
    if (p->is_input || !p->is_data || !is_dummy(p) || c2_find_arg(p->fill, "value")) continue;
    oxl_shape shape = shape_of_fill(c, p->fill);
    if (oxl_shape_count(&shape) == 1)
      oxl_build_warn(
          c->b, "'%s' holds what looks like a dummy. If it is an input, give its --shape", p->name);
  }
}

static void add_input(c2_context *c, const char *name, oxl_input_hint hint) {
  c2_blob *blob = c2_alloc(c, 1, sizeof *blob);
  if (!blob) return;
  oxl_type type = oxl_build_type(c->b, hint.dtype ? hint.dtype : OXL_F32, &hint.shape);
  blob->value = oxl_build_input(c->b, oxl_build_text(c->b, "%s", name), &type);
  put(c, &c->blobs, name, blob);
}

/* ---- Operators ---- */

static c2_blob *read_blob(c2_context *c, const char *name) {
  c2_blob *blob = oxl_map_get_name(&c->blobs, name);
  if (!blob) c2_fail(c, "nothing makes '%s'", name);
  if (blob && !blob->value)
    oxl_build_fail(c->b, OXL_UNSUPPORTED, "'%s' is a result that only training has", name);
  if (!blob || !c2_ok(c)) return NULL;
  blob->is_read = true;
  if (blob->is_random && !c->has_random_weights) {
    c->has_random_weights = true;
    oxl_build_warn(c->b, "the init net fills weights such as '%s' at random, so they are untrained",
                   name);
  }
  return blob;
}

static void translate(c2_context *c, c2_op *op) {
  c->op = op;
  c->rule = rule_for(op);
  if (op->inputs.count < c->rule->least_inputs)
    c2_fail(c, "it has %d inputs, but needs %d", op->inputs.count, c->rule->least_inputs);
  if (!op->outputs.count) c2_fail(c, "it has no output");
  c->inputs = c2_alloc(c, (size_t)op->inputs.count, sizeof(c2_blob));
  c->outputs = op->results = c2_alloc(c, (size_t)op->outputs.count, sizeof(c2_blob));
  for (int i = 0; c2_ok(c) && i < op->inputs.count; i++) {
    const c2_blob *blob = read_blob(c, op->inputs.items[i]);
    if (blob) c->inputs[i] = *blob;
  }
  if (!c2_ok(c)) return;
  c->b->scope = oxl_build_text(c->b, "%s", *op->name ? op->name : *op->outputs.items);
  c->rule->translate(c);
  for (int i = 0; i < op->outputs.count; i++)
    put(c, &c->blobs, op->outputs.items[i], &c->outputs[i]);
}

static void translate_net(c2_context *c, c2_net *net) {
  c->in_init = net == &c->init;
  for (size_t i = 0; c2_ok(c) && i < net->op_count; i++) {
    c2_op *op = &net->ops[i];
    translate(c, op);
    if (!c2_ok(c))
      oxl_error_prefix(c->b->patch.err, "operator %zu%s (%s, making '%.100s')", i + 1,
                       c->in_init ? " of the init net" : "", op->type,
                       op->outputs.count ? *op->outputs.items : "");
  }
  c->b->scope = "";
}

/* ---- Outputs ---- */

static void add_output(c2_context *c, const char *name) {
  oxl_builder *b = c->b;
  c2_blob *blob = read_blob(c, name);
  if (!blob || blob->is_output) return;
  blob->is_output = true;
  const oxl_value *value = c2_stored(c, blob, false);
  name = oxl_build_text(b, "%s", name);
  oxl_build_output(b, value, name);
  if (blob->scale != 0) oxl_build_note_scaling(b, name, blob->scale, (double)blob->zero);
}

static bool is_last_write(const c2_context *c, const c2_op *op, int slot) {
  return oxl_map_get_name(&c->blobs, op->outputs.items[slot]) == &op->results[slot];
}

/* Without a list, the outputs are what nothing reads, but for by-products. */
static void add_outputs(c2_context *c) {
  const c2_net *net = &c->predict;
  /* Backwards, so that of two names for one value the first stays. */
  for (size_t i = net->op_count; c2_ok(c) && i--;)
    for (int k = 0; k < net->ops[i].outputs.count; k++) {
      const c2_blob *blob = &net->ops[i].results[k];
      if (blob->value && blob->value->producer && !blob->turned &&
          is_last_write(c, &net->ops[i], k))
        oxl_build_name(c->b, blob->value, oxl_build_text(c->b, "%s", net->ops[i].outputs.items[k]));
    }
  for (int i = 0; c2_ok(c) && i < net->outputs.count; i++) {
    add_output(c, net->outputs.items[i]);
    if (!c2_ok(c)) oxl_error_prefix(c->b->patch.err, "external_output");
  }
  for (size_t i = 0; c2_ok(c) && !net->outputs.count && i < net->op_count; i++) {
    const c2_op *op = &net->ops[i];
    int count = rule_for(op)->flags & C2_ALL_RESULTS ? op->outputs.count : 1;
    for (int k = 0; k < count; k++)
      if (!op->results[k].is_read && is_last_write(c, op, k)) add_output(c, op->outputs.items[k]);
  }
}

static void translate_model(c2_context *c, const oxl_load_options *options) {
  if (!c->predict.op_count) c2_fail(c, "the net has no operators");
  refuse_unknown_operators(c);
  if (!c2_ok(c)) return;
  if (*c->predict.name) c->b->graph->name = oxl_build_text(c->b, "%s", c->predict.name);
  port_list ports = {0};
  oxl_map fills = {0};
  find_ports(c, &ports, &fills);
  size_t count = choose_inputs(c, &ports, options);
  if (c2_ok(c)) ask_for_shapes(c, &ports, &fills, options, count);
  warn_of_dummies(c, &ports);
  /* A dummy need not even be sound, so it is not read. */
  for (const port *p = ports.items; p && p < ports.items + ports.count; p++)
    if (p->is_input && p->fill && p->fill->outputs.count == 1 && !p->fill->inputs.count)
      *(c2_op *)p->fill = (c2_op){"ConstantFill", "", .outputs = p->fill->outputs};
  translate_net(c, &c->init);
  for (const port *p = ports.items; p && p < ports.items + ports.count; p++)
    if (p->is_input) add_input(c, p->name, oxl_hint_for(options, p->name, count));
  oxl_free(ports.items);
  oxl_map_free(&fills);
  translate_net(c, &c->predict);
  add_outputs(c);
}

static void import(oxl_builder *b, const oxl_import_source *source,
                   const oxl_load_options *options) {
  c2_context c = {b};
  b->prefers_opset_20 = true;
  c2_read_nets(&c, source, options->init_net);
  if (c2_ok(&c)) translate_model(&c, options);
  oxl_map_free(&c.blobs);
  oxl_arena_free(&c.arena);
}

const oxl_importer oxl_caffe2_importer = {"Caffe2", c2_recognizes, import};
