/* Files that hold one value: a TensorProto, SequenceProto, MapProto or OptionalProto. */
#include "base/path.h"
#include "formats/onnx.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_data.h"
#include "formats/sniff.h"

/* How a sequence or optional holds items of each kind: its elem_type, and the field. */
static const struct {
  int number;
  uint32_t tag;
} holders[] = {
    [OXL_TENSOR] = {1, CONTAINER_TENSOR},
    [OXL_SEQUENCE] = {3, CONTAINER_SEQUENCE},
    [OXL_MAP] = {4, CONTAINER_MAP},
    [OXL_OPTIONAL] = {5, CONTAINER_OPTIONAL},
};

static oxl_status read_datum(oxl_reader *r, oxl_bytes message, oxl_kind kind, int depth,
                             oxl_datum *datum);

static oxl_status read_elements(oxl_reader *r, oxl_bytes message, bool sparse, oxl_datum *datum) {
  const oxl_weight *weight;
  const oxl_tensor *tensor;
  OXL_TRY((sparse ? oxl_read_sparse_tensor : oxl_read_tensor)(r, message, &weight));
  OXL_TRY(oxl_weight_tensor(weight, &tensor, r->err));
  datum->kind = OXL_TENSOR;
  return oxl_tensor_keep(&datum->tensor, tensor, r->err);
}

static oxl_kind kind_held_by(uint32_t tag) {
  for (oxl_kind kind = OXL_TENSOR; kind <= OXL_OPTIONAL; kind++)
    if (holders[kind].tag == tag) return kind;
  return tag == CONTAINER_SPARSE_TENSOR ? OXL_TENSOR : OXL_NO_KIND;
}

static oxl_status read_container(oxl_reader *r, oxl_bytes message, oxl_kind kind, int depth,
                                 oxl_datum *datum) {
  size_t count = 0;
  for (oxl_wire wire = oxl_wire_open(message, &r->damage); oxl_wire_next(&wire);) {
    count += kind_held_by(wire.tag) != OXL_NO_KIND;
    if (wire.tag == TENSOR_DIMS || wire.tag == TENSOR_RAW)
      return oxl_fail(r->err, OXL_BAD_INPUT, "it holds a tensor, where %s is needed",
                      kind == OXL_SEQUENCE ? "a sequence" : "an optional");
  }
  if (kind == OXL_OPTIONAL && count > 1)
    return oxl_fail(r->err, OXL_BAD_FILE, "an optional holds %zu values", count);
  OXL_TRY(oxl_datum_create(datum, kind, count, r->err));
  oxl_datum *item = datum->items;
  for (oxl_wire wire = oxl_wire_open(message, &r->damage); oxl_wire_next(&wire);) {
    if (wire.tag == CONTAINER_SPARSE_TENSOR) {
      OXL_TRY(read_elements(r, wire.bytes, true, item++));
    } else if (kind_held_by(wire.tag) != OXL_NO_KIND) {
      OXL_TRY(read_datum(r, wire.bytes, kind_held_by(wire.tag), depth + 1, item++));
    }
  }
  return OXL_OK;
}

static oxl_status create_vector(oxl_datum *datum, oxl_dtype dtype, size_t count, oxl_error *err) {
  datum->kind = OXL_TENSOR;
  return oxl_tensor_create(&datum->tensor, dtype, &OXL_SHAPE((int64_t)count), err);
}

static oxl_status read_keys(oxl_reader *r, oxl_bytes map, oxl_datum *keys) {
  int32_t dtype = (int32_t)oxl_wire_number(map, MAP_KEY_TYPE, 0, &r->damage);
  if (dtype == OXL_STRING) {
    OXL_TRY(create_vector(keys, OXL_STRING, oxl_wire_count(map, MAP_STRING_KEYS, NULL), r->err));
    oxl_wire wire = oxl_wire_open(map, NULL);
    for (int64_t i = 0; oxl_wire_find(&wire, MAP_STRING_KEYS); i++)
      OXL_TRY(oxl_tensor_set_string(&keys->tensor, i, wire.bytes, r->err));
    return OXL_OK;
  }
  if (!oxl_dtype_is_valid(dtype) || !oxl_dtype_is_integer(dtype) || oxl_dtype_bits(dtype) < 8)
    return oxl_fail(r->err, OXL_BAD_FILE, "a map's keys are neither integers nor strings");
  OXL_TRY(create_vector(keys, dtype, oxl_numbers_count(map, MAP_KEYS, &r->damage), r->err));
  oxl_wire_numbers numbers = oxl_numbers_open(map, MAP_KEYS, NULL);
  char *out = keys->tensor.data;
  for (uint64_t key; oxl_numbers_next(&numbers, &key); out += oxl_dtype_size(dtype))
    memcpy(out, &key, oxl_dtype_size(dtype));
  return OXL_OK;
}

/* A file has one tensor for each key, and a datum one vector for all. */
static oxl_status join_values(const oxl_datum *sequence, oxl_datum *values, oxl_error *err) {
  oxl_dtype dtype = sequence->count ? sequence->items[0].tensor.dtype : OXL_F32;
  size_t size = oxl_dtype_size(dtype);
  OXL_TRY(create_vector(values, dtype, sequence->count, err));
  for (size_t i = 0; i < sequence->count; i++) {
    const oxl_tensor *one = &sequence->items[i].tensor;
    if (sequence->items[i].kind != OXL_TENSOR || one->dtype != dtype || oxl_tensor_count(one) != 1)
      return oxl_fail(err, OXL_UNSUPPORTED,
                      "a map's values must be single numbers or strings, all of one type");
    if (dtype == OXL_STRING) {
      OXL_TRY(oxl_tensor_set_string(&values->tensor, (int64_t)i, oxl_tensor_string(one, 0), err));
    } else {
      memcpy((char *)values->tensor.data + i * size, one->data, size);
    }
  }
  return OXL_OK;
}

static oxl_status read_map(oxl_reader *r, oxl_bytes message, int depth, oxl_datum *map) {
  OXL_TRY(oxl_datum_create(map, OXL_MAP, 2, r->err));
  OXL_TRY(read_keys(r, message, &map->items[0]));
  oxl_datum sequence = {0};
  oxl_status status =
      read_datum(r, oxl_wire_bytes(message, MAP_VALUES, NULL), OXL_SEQUENCE, depth + 1, &sequence);
  if (status == OXL_OK && (int64_t)sequence.count != oxl_tensor_count(&map->items[0].tensor))
    status = oxl_fail(r->err, OXL_BAD_FILE, "a map does not have one value for each key");
  if (status == OXL_OK) status = join_values(&sequence, &map->items[1], r->err);
  oxl_datum_release(&sequence);
  return status;
}

static oxl_status read_datum(oxl_reader *r, oxl_bytes message, oxl_kind kind, int depth,
                             oxl_datum *datum) {
  if (depth > OXL_MAX_NESTING)
    return oxl_fail(r->err, OXL_OVER_LIMIT, "its values are nested past the limit of %d levels",
                    OXL_MAX_NESTING);
  if (kind == OXL_TENSOR) return read_elements(r, message, false, datum);
  return kind == OXL_MAP ? read_map(r, message, depth, datum)
                         : read_container(r, message, kind, depth, datum);
}

static oxl_status check_is_value(oxl_bytes bytes, oxl_kind kind, oxl_error *err) {
  if (oxl_is_lfs_pointer(bytes)) return oxl_fail(err, OXL_BAD_FILE, "this is " OXL_LFS_POINTER);
  if (!bytes.size && kind == OXL_TENSOR) return oxl_fail(err, OXL_BAD_FILE, "the file is empty");
  oxl_damage damage = {0};
  bool typed = oxl_wire_count(bytes, TENSOR_DTYPE, &damage);
  if (!damage.at && (typed || kind != OXL_TENSOR)) return OXL_OK;
  const char *what = oxl_sniff(bytes);
  if (what) return oxl_fail(err, OXL_BAD_FILE, "this is not ONNX data; it looks like %s", what);
  if (typed && damage.missing) return oxl_fail(err, OXL_BAD_FILE, "the file is truncated");
  return oxl_fail(err, OXL_BAD_FILE, "this is not an ONNX tensor or other value, or it is damaged");
}

static oxl_status read_file(oxl_reader *r, oxl_bytes bytes, const char *path, oxl_kind kind,
                            oxl_arena *names, oxl_named_datum *out) {
  OXL_TRY(check_is_value(bytes, kind, r->err));
  oxl_bytes name = oxl_wire_bytes(bytes, kind == OXL_TENSOR ? TENSOR_NAME : CONTAINER_NAME, NULL);
  out->name = oxl_arena_string(names, name.data, name.size);
  if (path) r->folder = oxl_path_folder(&r->model->arena, path);
  if (!out->name || (path && !r->folder)) return oxl_no_memory(r->err);
  return oxl_reader_finish(r, bytes, read_datum(r, bytes, kind, 0, &out->datum));
}

oxl_status oxl_pb_parse(oxl_bytes bytes, const char *path, const oxl_type *type, oxl_arena *names,
                        oxl_named_datum *out, oxl_error *err) {
  *out = (oxl_named_datum){""};
  oxl_reader r = {oxl_model_create(), err}; /* The model only holds the mappings and weights. */
  if (!r.model) return oxl_no_memory(err);
  oxl_status status =
      read_file(&r, bytes, path, type && type->kind ? type->kind : OXL_TENSOR, names, out);
  if (status != OXL_OK) oxl_datum_release(&out->datum);
  oxl_model_free(r.model);
  return status;
}

static void put_map(oxl_wire_writer *w, const oxl_tensor *keys, const oxl_tensor *values) {
  oxl_put_number(w, MAP_KEY_TYPE, keys->dtype);
  for (int64_t i = 0; i < oxl_tensor_count(keys); i++) {
    if (keys->dtype == OXL_STRING) {
      oxl_put_bytes(w, MAP_STRING_KEYS, oxl_tensor_string(keys, i));
    } else {
      oxl_put_number(w, MAP_KEYS, (uint64_t)oxl_tensor_int(keys, i));
    }
  }
  size_t sequence = oxl_begin_message(w, MAP_VALUES);
  oxl_put_number(w, CONTAINER_KIND, (uint64_t)holders[OXL_TENSOR].number);
  for (int64_t i = 0; i < oxl_tensor_count(values); i++) {
    oxl_tensor one = {values->dtype,
                      .data = (char *)values->data + (size_t)i * oxl_dtype_size(values->dtype)};
    size_t item = oxl_begin_message(w, CONTAINER_TENSOR);
    oxl_put_tensor(w, &one, NULL);
    oxl_end_message(w, item);
  }
  oxl_end_message(w, sequence);
}

static void put_datum(oxl_wire_writer *w, const oxl_datum *datum, const char *name) {
  if (datum->kind == OXL_TENSOR) {
    oxl_put_tensor(w, &datum->tensor, name);
    return;
  }
  oxl_put_string(w, CONTAINER_NAME, name);
  if (datum->kind == OXL_MAP) {
    put_map(w, &datum->items[0].tensor, &datum->items[1].tensor);
    return;
  }
  oxl_kind held = datum->count                  ? datum->items[0].kind
                  : datum->kind == OXL_SEQUENCE ? OXL_TENSOR
                                                : OXL_NO_KIND;
  oxl_put_number(w, CONTAINER_KIND, (uint64_t)holders[held].number);
  for (size_t i = 0; i < datum->count; i++) {
    size_t item = oxl_begin_message(w, holders[datum->items[i].kind].tag);
    put_datum(w, &datum->items[i], NULL);
    oxl_end_message(w, item);
  }
}

oxl_status oxl_pb_write(FILE *stream, const oxl_named_datum *named, oxl_error *err) {
  oxl_wire_writer w = {0};
  const char *name = named->name && *named->name ? named->name : NULL;
  put_datum(&w, &named->datum, name);
  oxl_status status = w.out_of_memory ? oxl_no_memory(err) : OXL_OK;
  if (w.size > INT32_MAX)
    status = oxl_fail(err, OXL_OVER_LIMIT,
                      "'%s' is past the limit of 2 GB for a .pb file; use .npz", name ? name : "");
  if (status == OXL_OK) {
    oxl_writer_start(&w, stream);
    put_datum(&w, &named->datum, name);
  }
  oxl_writer_free(&w);
  return status;
}
