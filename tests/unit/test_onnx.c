#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/onnx.h"
#include "formats/onnx/writer.h"
#include "graph/patch.h"
#include "model_text.h"
#include "testing.h"

#define BYTES(text) \
  { (const uint8_t *)(text), sizeof(text) - 1 }

static char folder[] = "/tmp/onnxlab-test-XXXXXX";
static oxl_arena arena;

static const char *in_folder(const char *name) { return oxl_path_join(&arena, folder, name); }

static const char *write_file(const char *name, oxl_bytes bytes) {
  const char *path = in_folder(name);
  FILE *file = fopen(path, "wb");
  assert_true(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && !fclose(file));
  return path;
}

/* The names in the folder, sorted; which it empties if asked. */
static const char *listing(bool remove) {
  struct dirent **entries;
  oxl_text text = {0};
  for (int i = 0, count = scandir(folder, &entries, NULL, alphasort); i < count; i++) {
    if (i >= 2) oxl_text_printf(&text, "%s%s", text.size ? " " : "", entries[i]->d_name);
    if (remove) unlink(in_folder(entries[i]->d_name));
    free(entries[i]);
  }
  free(entries);
  const char *names = oxl_arena_string(&arena, text.data, text.size);
  oxl_text_free(&text);
  return names;
}

/* ---- Graphs ---- */

static const struct {
  const char *text, *want, *warning, *error;
} graphs[] = {
    {"input x f32; c = Add(a b); d = Abs(x); a = Neg(x); b = Exp(a); output c",
     "Neg(x)->a Exp(a)->b Add(a,b)->c Abs(x)->d", "not in order"},
    {"input c bool; y = If(c) g={ z = If(c) g={ output late }; output z }; late = Not(c); output y",
     "Not(c)->late If(c){If(c){}->z}->y", "not in order"},
    {"input x f32; y = Loop() body={ input y f32; z = Neg(y); output z }; output y",
     "Loop(){Neg(y)->z}->y"},
    {"y _ = Clip(nowhere _ nowhere); output y", "Clip(nowhere,_,nowhere)->y,_"},
    {"input x f32[-1,2]; output x", "", "size -1"},
    {"ir 99; input x f32; output x", "", "IR version 99"},
    {"a = Neg(b) #one; b = Neg(a) #two; output b", .error = "cycle: node 'two' (Neg) reads 'a'"},
    {"y = If() #self g={ output y }; output y", .error = "cycle: node 'self'"},
    {"a = Neg(); a = Abs() #again", .error = "by the Neg node that makes 'a', and by node 'again'"},
    {"const a f32[]; a = Abs()", .error = "'a' is defined twice: by an initializer"},
    {"input a f32; input a f32", .error = "two inputs"},
    {"const a f32[]; const a f32[]", .error = "two initializers"},
    {"input x f32[1,1,1,1,1,1,1,1,1,1,1]", .error = "value 'x': its shape has 11 axes"},
};

OXL_TEST(graphs_load_or_are_refused) {
  for (size_t i = 0; i < OXL_COUNT(graphs); i++) {
    oxl_model *model;
    oxl_status status = oxl_onnx_parse(model_bytes(graphs[i].text), NULL, &model, &test_error);
    if (graphs[i].error) {
      assert_refused(status, graphs[i].error);
      continue;
    }
    assert_ok(status);
    assert_string_equal(graph_text(model->graph, true), graphs[i].want);
    assert_int_equal(model->warnings.count, graphs[i].warning != NULL);
    if (graphs[i].warning) assert_non_null(strstr(model->warnings.items[0], graphs[i].warning));
    oxl_model_free(model);
  }
}

OXL_TEST(captures_are_listed_once) {
  oxl_model *model = model_of(
      "input a f32; input b f32; input c f32; y = If(c) g={ t = Add(a a);"
      "u = If(a) g={ v = Add(t b); output v }; output u }; output y");
  oxl_value_list captures = {0};
  assert_ok(oxl_graph_captures(model->graph->first->attrs[0].graphs[0], &captures, &test_error));
  assert_int_equal(captures.count, 2);
  assert_ptr_equal(captures.items[0], model->graph->inputs[0]);
  assert_ptr_equal(captures.items[1], model->graph->inputs[1]);
  oxl_free((void *)captures.items);
  oxl_model_free(model);
}

OXL_TEST(nesting_has_a_limit) {
  for (int depth = OXL_MAX_NESTING; depth <= OXL_MAX_NESTING + 1; depth++) {
    oxl_text text = {0};
    for (int i = 0; i < depth; i++) oxl_text_printf(&text, "y = If() g={");
    for (int i = 0; i < depth; i++) oxl_text_printf(&text, "}");
    oxl_model *model;
    oxl_status status = oxl_onnx_parse(model_bytes(text.data), NULL, &model, &test_error);
    depth > OXL_MAX_NESTING ? assert_refused(status, "past the limit of 64") : assert_ok(status);
    assert_true(strlen(test_error.message) < 300);
    oxl_model_free(model);
    oxl_text_free(&text);
  }
}

OXL_TEST(a_long_graph_in_reverse_is_sorted) {
  enum { LENGTH = 100000 };
  oxl_text text = {0};
  for (int i = LENGTH; i > 0; i--) oxl_text_printf(&text, "v%d = Neg(v%d);", i, i - 1);
  oxl_model *model = model_of(text.data);
  uint32_t id = LENGTH;
  for (const oxl_node *node = model->graph->first; node; node = node->next)
    assert_int_equal(node->id, --id);
  assert_int_equal(id, 0);
  oxl_model_free(model);
  oxl_text_free(&text);
}

/* ---- Values. Each is written out by hand from onnx.proto and the wire format. ---- */

static const struct {
  oxl_bytes file, elements;
  const char *error;
} tensors[] = {
    {BYTES("\x08\x02\x10\x01\x25\0\0\x80\x3f\x22\x04\0\0\0\x40"), BYTES("\0\0\x80\x3f\0\0\0\x40")},
    {BYTES("\x0a\x01\x02\x10\x03\x28\x05\x28\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
     BYTES("\x05\xfe")},
    {BYTES("\x08\x01\x10\x0a\x2a\x02\x80\x78"), BYTES("\x00\x3c")},         /* float16 1.0 */
    {BYTES("\x10\x0c\x58\xff\xff\xff\xff\x0f"), BYTES("\xff\xff\xff\xff")}, /* uint32 */
    {BYTES("\x08\x03\x10\x09\x4a\x03\x00\x07\x01"), BYTES("\0\1\1")},
    {BYTES("\x08\x02\x10\x09\x2a\x03\x80\x02\x00"), BYTES("\1\0")},
    {BYTES("\x08\x03\x10\x16\x4a\x02\x87\x0f"), BYTES("\x07\xf8\xff")}, /* int4 */
    {BYTES("\x08\x03\x10\x15\x2a\x03\x87\x01\x0f"), BYTES("\x07\x08\x0f")},
    {BYTES("\x08\x05\x10\x1a\x4a\x02\xe4\x01"), BYTES("\x00\x01\xfe\xff\x01")}, /* int2 */
    {BYTES("\x08\x00\x10\x01\xa3\x06\x08\x01\xa4\x06"), BYTES("")}, /* An unknown group. */
    {BYTES("\x08\x02\x10\x01\x4a\x04\0\0\0\0"), .error = "4 bytes of data, but float32[2] needs 8"},
    {BYTES("\x08\x02\x10\x07\x38\x01"), .error = "1 values, but int64[2] needs 2"},
    {BYTES("\x10\x63"), .error = "number 99"},
    {BYTES("\x10\x08\x4a\x01x"), .error = "strings cannot be stored as raw"},
    {BYTES("\x08\x02\x10\x01\x4a\x08\0\0"), .error = "truncated"},
    {BYTES(""), .error = "empty"},
};

static oxl_status load_pb(const char *path, const oxl_type *type, oxl_arena *names,
                          oxl_named_datum *out, oxl_error *err) {
  *out = (oxl_named_datum){""};
  oxl_bytes bytes;
  OXL_TRY(oxl_file_map(path, &bytes, err));
  oxl_status status = oxl_pb_parse(bytes, path, type, names, out, err);
  oxl_file_unmap(&bytes);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "'%s'", path);
}

OXL_TEST(tensors_decode_from_every_field) {
  for (size_t i = 0; i < OXL_COUNT(tensors); i++) {
    oxl_named_datum named;
    const char *path = write_file("t.pb", tensors[i].file);
    oxl_status status = load_pb(path, NULL, &arena, &named, &test_error);
    if (tensors[i].error) {
      assert_refused(status, tensors[i].error);
      continue;
    }
    for (int round = 0; round < 2; round++) { /* As it was written, then as we write it. */
      assert_ok(status);
      const oxl_tensor *tensor = &named.datum.tensor;
      assert_same_bytes((oxl_bytes){tensor->data, oxl_tensor_bytes(tensor)}, tensors[i].elements);
      FILE *file = fopen(path, "wb");
      assert_ok(oxl_pb_write(file, &named, &test_error));
      fclose(file);
      oxl_datum_release(&named.datum);
      status = load_pb(path, NULL, &arena, &named, &test_error);
    }
    oxl_datum_release(&named.datum);
  }
}

static const struct {
  oxl_kind kind;
  size_t count;
  oxl_bytes file;
} containers[] = {
    {OXL_SEQUENCE, 2,
     BYTES("\x0a\x01s\x10\x01\x1a\x05\x10\x02\x4a\x01\x09\x1a\x06\x10\x08\x32\x02hi")},
    {OXL_OPTIONAL, 0, BYTES("\x10\x00")},
    {OXL_OPTIONAL, 1, BYTES("\x10\x03\x2a\x09\x10\x01\x1a\x05\x10\x02\x4a\x01\x09")},
    {OXL_MAP, 2, BYTES("\x10\x07\x18\x05\x2a\x09\x10\x01\x1a\x05\x10\x02\x4a\x01\x09")},
    {OXL_MAP, 2, BYTES("\x10\x08\x22\x01k\x2a\x0a\x10\x01\x1a\x06\x10\x08\x32\x02hi")},
};

OXL_TEST(containers_come_back_byte_for_byte) {
  for (size_t i = 0; i < OXL_COUNT(containers); i++) {
    oxl_named_datum named;
    const char *path = write_file("t.pb", containers[i].file);
    assert_ok(load_pb(path, &(oxl_type){containers[i].kind}, &arena, &named, &test_error));
    assert_int_equal(named.datum.kind, containers[i].kind);
    assert_int_equal(named.datum.count, containers[i].count);
    uint8_t written[100];
    FILE *stream = fmemopen(written, sizeof written, "wb");
    assert_ok(oxl_pb_write(stream, &named, &test_error));
    size_t size = (size_t)ftell(stream);
    fclose(stream);
    assert_same_bytes((oxl_bytes){written, size}, containers[i].file);
    oxl_datum_release(&named.datum);
  }
}

/* ---- Fuzzing ---- */

/* A sparse initializer, a quantization annotation, a sequence of maps, a training graph, and a
 * function with a default and a reference to it. */
static const oxl_bytes rare_parts = BYTES(
    "\x08\x0a\x3a\x47\x5a\x15\x0a\x01\x69\x12\x10\x22\x0e\x0a\x0c\x2a\x0a\x08\x07\x12\x06\x0a"
    "\x04\x08\x01\x12\x00\x62\x03\x0a\x01\x73\x72\x0b\x0a\x01\x73\x12\x06\x0a\x01\x6b\x12\x01"
    "\x73\x7a\x1c\x0a\x0a\x08\x01\x10\x08\x32\x01\x71\x42\x01\x73\x12\x0a\x08\x01\x08\x02\x10"
    "\x07\x3a\x02\x01\x00\x18\x02\x18\x02\x42\x02\x10\x09\xa2\x01\x0f\x12\x05\x62\x03\x0a\x01"
    "\x73\x22\x06\x0a\x01\x73\x12\x01\x73\xca\x01\x31\x0a\x01\x66\x22\x01\x61\x2a\x01\x62\x3a"
    "\x15\x0a\x01\x61\x12\x01\x62\x22\x01\x45\x2a\x0a\x0a\x01\x78\xa0\x01\x01\xaa\x01\x01\x79"
    "\x4a\x02\x10\x09\x5a\x0b\x0a\x01\x79\x15\x00\x00\x80\x3f\xa0\x01\x01");

/* In a block of exactly its size, so that the sanitizer sees any read past the end. */
static oxl_bytes mutated(oxl_bytes seed, oxl_random *random) {
  static const uint8_t edges[] = {0, 1, 2, 8, 0x0a, 0x7f, 0x80, 0xff};
  size_t size = oxl_random_bits(random) % 16 ? seed.size : 1 + oxl_random_bits(random) % seed.size;
  uint8_t *data = memcpy(oxl_alloc(size, 1), seed.data, size);
  for (int64_t n = oxl_random_between(random, 1, 3); n > 0; n--) {
    uint8_t *byte = &data[oxl_random_bits(random) % size];
    uint64_t bits = oxl_random_bits(random);
    switch (bits % 4) {
      case 0: *byte = (uint8_t)(bits >> 8); break;
      case 1: *byte ^= (uint8_t)(1 << (bits >> 8) % 8); break;
      case 2: *byte = edges[(bits >> 8) % sizeof edges]; break;
      default: *byte = data[(bits >> 8) % size]; break;
    }
  }
  return (oxl_bytes){data, size};
}

/* Whatever loads can be decoded, cloned and saved, and saving again changes nothing more. */
static void exercise(const oxl_model *model) {
  for (const oxl_weight *weight = model->last_weight; weight; weight = weight->made_before) {
    const oxl_tensor *tensor;
    if (oxl_shape_count(&weight->shape) < 1 << 20) oxl_weight_tensor(weight, &tensor, &test_error);
  }
  oxl_model *clone, *again;
  assert_ok(oxl_model_clone(model, &clone, &test_error));
  oxl_bytes saved = saved_bytes(clone);
  assert_ok(oxl_onnx_parse(saved, NULL, &again, &test_error));
  assert_same_bytes(saved_bytes(again), saved);
  oxl_model_free(again);
  oxl_model_free(clone);
}

OXL_TEST(mutated_models_load_or_are_refused) {
  const oxl_bytes seeds[] = {
      rare_parts,
      model_bytes("input x f32[N,2]; const w i4[3]; const b bool[2]; a = Conv(x w _) #n pads=[1 2]"
                  " alpha=0.5 mode='m' t=@i64[1] meta='k' 'v'; output a f32[2]; info a f16[1]"),
      model_bytes("input c bool[]; a b = Not(c);"
                  "y = If(c) g={ z = If(c) g={ const k f32[]; output a }; output z };"
                  "output y")};
  oxl_random random = {1};
  for (size_t i = 0; i < OXL_COUNT(seeds); i++) {
    oxl_model *model;
    assert_ok(oxl_onnx_parse(seeds[i], NULL, &model, &test_error));
    assert_same_bytes(saved_bytes(model), seeds[i]);
    oxl_model_free(model);
    int loaded = 0;
    for (int round = 0; round < 15000; round++) {
      oxl_bytes bytes = mutated(seeds[i], &random);
      if (oxl_onnx_parse(bytes, NULL, &model, &test_error) == OXL_OK) exercise(model);
      loaded += model != NULL;
      oxl_model_free(model);
      oxl_free((void *)bytes.data);
    }
    assert_in_range(loaded, 500, 14000);
  }
}

OXL_TEST(mutated_values_load_or_are_refused) {
  oxl_random random = {2};
  int loaded = 0;
  for (size_t round = 0; round < 6000; round++) {
    size_t i = round / 2 % OXL_COUNT(containers);
    oxl_bytes bytes =
        mutated(round % 2 ? containers[i].file : tensors[round / 2 % 10].file, &random);
    const oxl_type type = {round % 2 ? containers[i].kind : OXL_TENSOR};
    oxl_named_datum named;
    const char *path = write_file("t.pb", bytes);
    loaded += load_pb(path, &type, &arena, &named, &test_error) == OXL_OK;
    unlink(path);
    oxl_datum_release(&named.datum);
    oxl_free((void *)bytes.data);
  }
  assert_in_range(loaded, 200, 5000);
}

/* ---- Saving ---- */

static const char heavy[] =
    "const big f32[20000]; const nibbles i4[4001]; const small f32[2];"
    "c = Constant() value=@f32[300]; output c";

static void assert_same_weights(const char *path, const oxl_model *want) {
  oxl_model *got;
  assert_ok(oxl_onnx_load(path, &got, &test_error));
  assert_int_equal(got->graph->initializer_count, want->graph->initializer_count);
  for (size_t i = 0; i < want->graph->initializer_count; i++) {
    const oxl_tensor *a, *b;
    assert_ok(oxl_weight_tensor(got->graph->initializers[i]->initializer, &a, &test_error));
    assert_ok(oxl_weight_tensor(want->graph->initializers[i]->initializer, &b, &test_error));
    assert_same_bytes((oxl_bytes){a->data, oxl_tensor_bytes(a)},
                      (oxl_bytes){b->data, oxl_tensor_bytes(b)});
  }
  oxl_model_free(got);
}

OXL_TEST(a_model_past_the_limit_moves_its_weights_out) {
  listing(true);
  oxl_model *model = model_of(heavy), *open;
  const char *path = in_folder("m.onnx");
  assert_refused(oxl_onnx_save_within(model, path, 100, &test_error), "even with its weights");
  assert_string_equal(listing(false), "");
  assert_ok(oxl_onnx_save_within(model, path, 1000, &test_error));
  assert_same_weights(path, model);

  /* Over the files that are open, with a new weight. The side file keeps its name. */
  assert_ok(oxl_onnx_load(path, &open, &test_error));
  assert_false(open->graph->initializers[2]->initializer->external);
  const oxl_tensor *nibbles;
  assert_ok(oxl_weight_tensor(model->graph->initializers[1]->initializer, &nibbles, &test_error));
  oxl_patch patch = oxl_patch_begin(open, "grow", &test_error);
  oxl_patch_constant(&patch, open->graph, "more", nibbles);
  assert_ok(oxl_patch_apply(&patch));
  for (int i = 0; i < 2; i++) {
    assert_ok(oxl_onnx_save_within(open, path, 1000, &test_error));
    assert_string_equal(listing(false), "m.onnx m.onnx.data");
    assert_same_weights(path, open);
  }
  oxl_patch_free(&patch);
  oxl_model_free(open);
  oxl_model_free(model);
}

OXL_TEST(a_save_that_runs_out_of_room_leaves_the_old_files) {
  listing(true);
  oxl_model *old = model_of("const w f32[500]; output w"), *model = model_of(heavy);
  const char *path = in_folder("m.onnx");
  assert_ok(oxl_onnx_save_within(old, path, 1000, &test_error));
  struct rlimit before, small;
  getrlimit(RLIMIT_FSIZE, &before);
  small = (struct rlimit){50000, before.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  oxl_status status = oxl_onnx_save_within(model, path, 1000, &test_error);
  setrlimit(RLIMIT_FSIZE, &before);
  assert_refused(status, "cannot write");
  assert_string_equal(listing(false), "m.onnx m.onnx.data");
  assert_same_weights(path, old);
  oxl_model_free(old);
  oxl_model_free(model);
}

static int set_up(__attribute__((unused)) void **state) { return !mkdtemp(folder); }

static int tear_down(void **state) {
  listing(true);
  oxl_arena_free(&arena);
  return rmdir(folder) | free_test_bytes(state);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(graphs_load_or_are_refused),
      cmocka_unit_test(captures_are_listed_once),
      cmocka_unit_test(nesting_has_a_limit),
      cmocka_unit_test(a_long_graph_in_reverse_is_sorted),
      cmocka_unit_test(tensors_decode_from_every_field),
      cmocka_unit_test(containers_come_back_byte_for_byte),
      cmocka_unit_test(mutated_models_load_or_are_refused),
      cmocka_unit_test(mutated_values_load_or_are_refused),
      cmocka_unit_test(a_model_past_the_limit_moves_its_weights_out),
      cmocka_unit_test(a_save_that_runs_out_of_room_leaves_the_old_files),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
