#include "formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "'<' is taken to be the native order");

enum { MAGIC_SIZE = sizeof OXL_NPY_MAGIC - 1, LONGEST_HEADER = 1 << 16, LONGEST_STRING = 1 << 28 };

/* NumPy's letter for each type that it has. */
static const char letters[OXL_DTYPE_COUNT] = {
    [OXL_F16] = 'f',       [OXL_F32] = 'f',       [OXL_F64] = 'f', [OXL_I8] = 'i',
    [OXL_I16] = 'i',       [OXL_I32] = 'i',       [OXL_I64] = 'i', [OXL_U8] = 'u',
    [OXL_U16] = 'u',       [OXL_U32] = 'u',       [OXL_U64] = 'u', [OXL_BOOL] = 'b',
    [OXL_COMPLEX64] = 'c', [OXL_COMPLEX128] = 'c'};

typedef struct {
  oxl_dtype dtype;
  oxl_shape shape;
  char letter;
  size_t item_size;
  bool big_endian, fortran_order;
} array_header;

/* The header is a Python dictionary. These take pieces of it from the front of a C string. */

static bool take(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  bool found = oxl_starts_with(*at, token);
  if (found) *at += strlen(token);
  return found;
}

static bool take_string(const char **at, char text[static 32]) {
  if (!take(at, "'") && !take(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || end - *at >= 32) return false;
  snprintf(text, 32, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

static bool take_number(const char **at, int64_t *number) {
  take(at, "");
  const char *first = *at;
  for (*number = 0; isdigit((unsigned char)**at) && *at - first < 18; ++*at)
    *number = *number * 10 + (**at - '0');
  return *at > first;
}

/* Counts all axes, even those past the limit. */
static bool take_shape(const char **at, oxl_shape *shape) {
  if (!take(at, "(")) return false;
  shape->rank = 0;
  for (int64_t size; take_number(at, &size);) {
    if (shape->rank < OXL_MAX_RANK) shape->dims[shape->rank] = size;
    shape->rank++;
    take(at, "L"); /* Python 2 wrote 3L. */
    if (!take(at, ",")) break;
  }
  return take(at, ")");
}

static oxl_status parse_type(const char *text, array_header *header, oxl_error *err) {
  header->big_endian = text[0] == '>';
  const char *at = text + (text[0] && strchr("<>|=", text[0]));
  char letter = header->letter = *at;
  if (letter == 'O')
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "it holds pickled Python objects, which only Python can read. Save an array "
                    "of numbers or strings: numpy.save(path, array.astype('float32')), say");
  int64_t size = 0;
  at += letter != '\0';
  if (take_number(&at, &size) && !*at && size > 0 && size <= LONGEST_STRING) {
    header->item_size = (size_t)size * (letter == 'U' ? 4 : 1);
    header->dtype = letter == 'U' || letter == 'S' ? OXL_STRING : OXL_NO_DTYPE;
    for (int dtype = 0; dtype < OXL_DTYPE_COUNT; dtype++)
      if (letters[dtype] == letter && oxl_dtype_size((oxl_dtype)dtype) == header->item_size)
        header->dtype = (oxl_dtype)dtype;
    if (header->dtype) return OXL_OK;
  }
  return oxl_fail(err, OXL_UNSUPPORTED,
                  "it has the NumPy type '%s', which does not stand for one ONNX type. Convert it "
                  "with astype('float32'), say",
                  text);
}

static oxl_status parse_header(const char *at, array_header *header, oxl_error *err) {
  char key[32], type[32] = "";
  bool good = take(&at, "{"), has_order = false, has_shape = false;
  while (good && take_string(&at, key)) {
    good = take(&at, ":");
    if (strcmp(key, "descr") == 0) {
      if (take(&at, "["))
        return oxl_fail(err, OXL_UNSUPPORTED,
                        "it holds records with named fields. Save each field as its own array");
      good &= take_string(&at, type);
    } else if (strcmp(key, "fortran_order") == 0) {
      header->fortran_order = take(&at, "True");
      good &= has_order = header->fortran_order || take(&at, "False");
    } else {
      good &= has_shape = strcmp(key, "shape") == 0 && take_shape(&at, &header->shape);
    }
    if (!take(&at, ",")) break;
  }
  if (!good || !take(&at, "}") || !*type || !has_order || !has_shape)
    return oxl_fail(err, OXL_BAD_FILE, "its header is damaged");
  OXL_TRY(oxl_shape_check(&header->shape, err));
  return parse_type(type, header, err);
}

static oxl_status pull(oxl_npy_source *source, void *out, size_t size, oxl_error *err) {
  if (size > source->size) return oxl_fail(err, OXL_BAD_FILE, "it is cut short within its header");
  source->size -= size;
  return size ? source->read(source->context, out, size, err) : OXL_OK;
}

static oxl_status read_header(oxl_npy_source *source, array_header *header, oxl_error *err) {
  uint8_t start[MAGIC_SIZE + 2] = {0};
  OXL_TRY(pull(source, start, (size_t)oxl_min(sizeof start, (int64_t)source->size), err));
  if (memcmp(start, OXL_NPY_MAGIC, MAGIC_SIZE) != 0)
    return oxl_fail(err, OXL_BAD_FILE, "it does not start as a NumPy .npy file does");
  int version = start[MAGIC_SIZE];
  uint32_t size = 0;
  OXL_TRY(pull(source, &size, version == 1 ? 2 : 4, err));
  if (version < 1 || version > 3)
    return oxl_fail(err, OXL_UNSUPPORTED, "it is in version %d of the .npy format, not 1, 2 or 3",
                    version);
  if (size > LONGEST_HEADER)
    return oxl_fail(err, OXL_OVER_LIMIT, "its header is past the limit of %d bytes",
                    LONGEST_HEADER);
  char *text = oxl_alloc(size + 1, 1);
  if (!text) return oxl_no_memory(err);
  oxl_status status = pull(source, text, size, err);
  if (status == OXL_OK) status = parse_header(text, header, err);
  oxl_free(text);
  return status;
}

static oxl_status check_size(const array_header *header, uint64_t found, oxl_error *err) {
  uint64_t needed;
  if (__builtin_mul_overflow((uint64_t)oxl_shape_count(&header->shape), header->item_size, &needed))
    needed = UINT64_MAX;
  if (found == needed) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "it %s: %s%s takes %" PRIu64 " bytes, and it has %" PRIu64,
                  found < needed ? "is cut short" : "is damaged or holds more than one array",
                  oxl_dtype_name(header->dtype), oxl_shape_label(&header->shape).text, needed,
                  found);
}

static void swap_bytes(uint8_t *data, size_t size, const array_header *header) {
  if (header->letter == 'S') return;
  size_t unit = header->letter == 'U' ? 4 : header->item_size / (header->letter == 'c' ? 2 : 1);
  for (size_t at = 0; at < size; at += unit) {
    for (size_t low = at, high = at + unit - 1; low < high; low++, high--) {
      uint8_t byte = data[low];
      data[low] = data[high];
      data[high] = byte;
    }
  }
}

/* An item is padded with zeros, and holds bytes or UTF-32. */
static oxl_status set_string(oxl_tensor *tensor, int64_t index, oxl_bytes item, bool wide,
                             oxl_text *scratch, oxl_error *err) {
  while (item.size && !item.data[item.size - 1]) item.size--;
  if (!wide) return oxl_tensor_set_string(tensor, index, item, err);
  scratch->size = 0;
  for (size_t at = 0; at < item.size; at += 4) {
    uint32_t character;
    memcpy(&character, item.data + at, 4);
    if (!oxl_utf8_append(scratch, character))
      return oxl_fail(err, OXL_BAD_FILE, "string %" PRId64 " is not valid Unicode", index);
  }
  if (scratch->failed) return oxl_no_memory(err);
  return oxl_tensor_set_string(tensor, index, (oxl_bytes){(uint8_t *)scratch->data, scratch->size},
                               err);
}

/* Moves the file's items, in either order, to their row-major places. */
static oxl_status place_items(const array_header *header, const uint8_t *items, oxl_tensor *tensor,
                              oxl_error *err) {
  const oxl_shape *shape = &header->shape;
  int64_t position[OXL_MAX_RANK] = {0}, strides[OXL_MAX_RANK] = {0}, from = 0;
  for (int i = 0; i < shape->rank; i++)
    strides[i] = header->fortran_order ? oxl_shape_span(shape, 0, i)
                                       : oxl_shape_span(shape, i + 1, shape->rank);
  oxl_text scratch = {0};
  oxl_status status = OXL_OK;
  for (int64_t to = 0, count = oxl_shape_count(shape); status == OXL_OK && to < count; to++) {
    oxl_bytes item = {items + (size_t)from * header->item_size, header->item_size};
    if (header->dtype == OXL_STRING) {
      status = set_string(tensor, to, item, header->letter == 'U', &scratch, err);
    } else {
      memcpy((char *)tensor->data + (size_t)to * item.size, item.data, item.size);
    }
    for (int i = shape->rank - 1; i >= 0; i--) {
      from += strides[i];
      if (++position[i] < shape->dims[i]) break;
      from -= strides[i] * position[i];
      position[i] = 0;
    }
  }
  oxl_text_free(&scratch);
  return status;
}

static oxl_status read_items(oxl_npy_source *source, const array_header *header, oxl_tensor *tensor,
                             oxl_error *err) {
  size_t size = (size_t)source->size;
  bool in_place = header->dtype != OXL_STRING && !header->fortran_order;
  uint8_t *items = in_place ? tensor->data : oxl_alloc_aligned(size);
  if (!items) return oxl_no_memory(err);
  oxl_status status = pull(source, items, size, err);
  if (status == OXL_OK && header->big_endian) swap_bytes(items, size, header);
  for (size_t i = 0; status == OXL_OK && header->dtype == OXL_BOOL && i < size; i++)
    items[i] = items[i] != 0;
  if (in_place) return status;
  if (status == OXL_OK) status = place_items(header, items, tensor, err);
  oxl_free(items);
  return status;
}

oxl_status oxl_npy_read(oxl_npy_source source, oxl_tensor *tensor, oxl_error *err) {
  array_header header = {0};
  OXL_TRY(read_header(&source, &header, err));
  OXL_TRY(check_size(&header, source.size, err));
  OXL_TRY(oxl_tensor_create(tensor, header.dtype, &header.shape, err));
  oxl_status status = read_items(&source, &header, tensor, err);
  if (status != OXL_OK) oxl_tensor_release(tensor);
  return status;
}

static oxl_status read_memory(void *context, void *out, size_t size, oxl_error *err) {
  (void)err;
  const uint8_t **at = context;
  memcpy(out, *at, size);
  *at += size;
  return OXL_OK;
}

oxl_status oxl_npy_parse(oxl_bytes bytes, oxl_tensor *tensor, oxl_error *err) {
  return oxl_npy_read((oxl_npy_source){read_memory, &bytes.data, bytes.size}, tensor, err);
}

bool oxl_npy_borrow(oxl_bytes bytes, oxl_tensor *tensor) {
  oxl_npy_source source = {read_memory, &bytes.data, bytes.size};
  array_header header = {0};
  oxl_error err;
  if (read_header(&source, &header, &err) != OXL_OK ||
      check_size(&header, source.size, &err) != OXL_OK || header.big_endian ||
      header.fortran_order || header.dtype == OXL_STRING || header.dtype == OXL_BOOL)
    return false;
  *tensor = (oxl_tensor){header.dtype, header.shape, (void *)bytes.data};
  return true;
}

/* The length of the longest string in characters, or -1 if any is not UTF-8. */
static int64_t longest_in_characters(const oxl_tensor *tensor) {
  int64_t longest = 1;
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++) {
    int64_t length = 0;
    for (oxl_bytes rest = oxl_tensor_string(tensor, i); rest.size; length++)
      if (oxl_utf8_next(&rest) < 0) return -1;
    longest = oxl_max(longest, length);
  }
  return longest;
}

/* As Unicode where that loses nothing, else as bytes. */
static oxl_status encode_strings(const oxl_tensor *tensor, oxl_tensor *body, char type[static 32],
                                 oxl_error *err) {
  int64_t count = oxl_tensor_count(tensor), width = longest_in_characters(tensor);
  bool wide = width > 0;
  for (int64_t i = 0; !wide && i < count; i++)
    width = oxl_max(width, (int64_t)oxl_tensor_string(tensor, i).size);
  snprintf(type, 32, "%s%" PRId64, wide ? "<U" : "|S", width);
  OXL_TRY(oxl_tensor_create(body, wide ? OXL_I32 : OXL_U8, &OXL_SHAPE(count, width), err));
  memset(body->data, 0, oxl_tensor_bytes(body));
  for (int64_t i = 0; i < count; i++) {
    oxl_bytes rest = oxl_tensor_string(tensor, i);
    if (!wide) memcpy((char *)body->data + i * width, rest.data, rest.size);
    for (int64_t at = i * width; wide && rest.size; at++)
      ((int32_t *)body->data)[at] = oxl_utf8_next(&rest);
  }
  return OXL_OK;
}

static oxl_status encode_numbers(const oxl_tensor *tensor, oxl_tensor *body, char type[static 32],
                                 oxl_error *err) {
  oxl_dtype dtype = letters[tensor->dtype]                 ? tensor->dtype
                    : oxl_dtype_is_float(tensor->dtype)    ? OXL_F32
                    : oxl_dtype_is_unsigned(tensor->dtype) ? OXL_U8
                                                           : OXL_I8;
  size_t size = oxl_dtype_size(dtype);
  snprintf(type, 32, "%c%c%zu", size == 1 ? '|' : '<', letters[dtype], size);
  if (dtype != tensor->dtype) return oxl_tensor_convert(body, tensor, dtype, err);
  *body = (oxl_tensor){dtype, tensor->shape, tensor->data};
  return OXL_OK;
}

oxl_status oxl_npy_encode(const oxl_tensor *tensor, oxl_npy_image *image, oxl_error *err) {
  *image = (oxl_npy_image){0};
  char type[32];
  OXL_TRY((tensor->dtype == OXL_STRING ? encode_strings : encode_numbers)(tensor, &image->body,
                                                                          type, err));
  oxl_text *head = &image->head;
  oxl_text_append(head, OXL_NPY_MAGIC "\1\0??", MAGIC_SIZE + 4);
  oxl_text_printf(head, "{'descr': '%s', 'fortran_order': False, 'shape': (", type);
  for (int i = 0; i < tensor->shape.rank; i++)
    oxl_text_printf(head, "%s%" PRId64, i ? ", " : "", tensor->shape.dims[i]);
  oxl_text_printf(head, "%s), }", tensor->shape.rank == 1 ? "," : "");
  oxl_text_printf(head, "%*s\n", (int)(63 - head->size % 64), "");
  if (head->failed) return oxl_no_memory(err);
  uint16_t size = (uint16_t)(head->size - MAGIC_SIZE - 4);
  memcpy(head->data + MAGIC_SIZE + 2, &size, sizeof size);
  return OXL_OK;
}

void oxl_npy_image_free(oxl_npy_image *image) {
  oxl_text_free(&image->head);
  oxl_tensor_release(&image->body);
}
