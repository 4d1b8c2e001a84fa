#include "formats/polygraphy.h"

#include <string.h>

#include "formats/npy.h"

#define CLASS "polygraphy_class"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Old files have a key that names the class, in place of CLASS. */
bool oxl_is_polygraphy_object(json_t *value) {
  static const char old_key[] = "__polygraphy_encoded_";
  const char *key;
  json_t *item;
  json_object_foreach(value, key, item) {
    if (strcmp(key, CLASS) == 0 || oxl_starts_with(key, old_key)) return true;
  }
  return false;
}

static json_t *first_member(json_t *object) {
  return json_object_iter_value(json_object_iter(object));
}

oxl_status oxl_polygraphy_iteration(json_t **root, const oxl_reading *reading, oxl_error *err) {
  json_t *iterations = *root;
  json_t *runners = oxl_is_polygraphy_object(*root) ? json_object_get(*root, "lst") : NULL;
  if (runners) {
    iterations = json_array_get(json_array_get(runners, 0), 1);
    const char *runner = json_string_value(json_array_get(json_array_get(runners, 0), 0));
    if (json_array_size(runners) > 1 && runner)
      oxl_note(reading, "the first of %zu runners, '%.80s'", json_array_size(runners), runner);
  } else if (!oxl_is_polygraphy_object(first_member(json_array_get(iterations, 0)))) {
    return OXL_OK;
  }
  int count = (int)json_array_size(iterations), chosen = 1;
  if (count) OXL_TRY(oxl_option_integer(reading, OXL_OPTION_ITERATION, 1, count, &chosen, err));
  if (count > 1) oxl_note(reading, "iteration %d of %d (--iteration chooses)", chosen, count);
  *root = json_array_get(iterations, (size_t)chosen - 1);
  if (runners) *root = json_object_get(*root, "outputs");
  if (json_is_object(*root)) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "it is a Polygraphy file with no values");
}

static bool decode_base64(const char *text, uint8_t *out, size_t *size) {
  uint8_t codes[256] = {0}; /* One more than each letter's value. */
  for (int i = 0; alphabet[i]; i++) codes[(uint8_t)alphabet[i]] = (uint8_t)(i + 1);
  uint32_t bits = 0;
  *size = 0;
  for (int held = 0; codes[(uint8_t)*text]; text++) {
    bits = bits << 6 | (codes[(uint8_t)*text] - 1U);
    held += 6;
    if (held >= 8) held -= 8, out[(*size)++] = (uint8_t)(bits >> held);
  }
  return !text[strspn(text, "=")];
}

oxl_status oxl_polygraphy_array(json_t *object, oxl_tensor *tensor, oxl_error *err) {
  json_t *lazy = json_object_get(object, "values");
  json_t *array = json_object_get(lazy ? lazy : object, "array");
  if (!json_is_string(array))
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "it is not a NumPy array. Polygraphy saves PyTorch tensors in a way that only "
                    "PyTorch can read, so give it NumPy arrays");
  uint8_t *bytes = oxl_alloc_aligned(json_string_length(array) + 1);
  if (!bytes) return oxl_no_memory(err);
  size_t size;
  oxl_status status = decode_base64(json_string_value(array), bytes, &size)
                          ? oxl_npy_parse((oxl_bytes){bytes, size}, tensor, err)
                          : oxl_fail(err, OXL_BAD_FILE, "its array is not base64");
  oxl_free(bytes);
  return status;
}

static void write_base64(FILE *stream, const oxl_npy_image *image) {
  const uint8_t *head = (const uint8_t *)image->head.data, *body = image->body.data;
  size_t size = image->head.size + oxl_tensor_bytes(&image->body), filled = 0;
  char block[4096];
  for (size_t at = 0; at < size; at += 3) {
    uint32_t bits = 0;
    for (size_t i = at; i < at + 3; i++)
      bits = bits << 8 | (i < image->head.size ? head[i]
                          : i < size           ? body[i - image->head.size]
                                               : 0);
    for (size_t k = 0; k < 4; k++)
      block[filled++] = (char)(at + k > size ? '=' : alphabet[bits >> (18 - 6 * k) & 63]);
    if (filled < sizeof block && at + 3 < size) continue;
    fwrite(block, 1, filled, stream);
    filled = 0;
  }
}

static oxl_status write_array(FILE *stream, bool lazy, const oxl_named_datum *value,
                              oxl_error *err) {
  if (!oxl_json_print_string(stream, oxl_bytes_of(value->name))) return oxl_no_memory(err);
  oxl_npy_image image;
  oxl_status status = oxl_npy_encode(&value->datum.tensor, &image, err);
  if (status == OXL_OK) {
    fprintf(stream, ": %s{\"array\": \"", lazy ? "{\"values\": " : "");
    write_base64(stream, &image);
    fprintf(stream, "\", \"" CLASS "\": \"ndarray\"}%s",
            lazy ? ", \"" CLASS "\": \"LazyArray\"}" : "");
  }
  oxl_npy_image_free(&image);
  return status;
}

oxl_status oxl_polygraphy_write(FILE *stream, bool as_outputs, const oxl_named_datum *values,
                                size_t count, oxl_error *err) {
  oxl_data_set flat = {0};
  oxl_status status = oxl_flatten_values(values, count, NULL, &flat, err);
  fputs(as_outputs ? "{\"lst\": [[\"onnxlab\", [{\"outputs\": {" : "[{", stream);
  for (size_t i = 0; status == OXL_OK && i < flat.count; i++) {
    fputs(i ? ",\n  " : "\n  ", stream);
    status = write_array(stream, as_outputs, &flat.items[i], err);
  }
  fputs(as_outputs ? "\n}, \"runtime\": null, \"runner_name\": \"onnxlab\", \"" CLASS
                     "\": \"IterationResult\"}]]], \"" CLASS "\": \"RunResults\"}\n"
                   : "\n}]\n",
        stream);
  oxl_data_set_free(&flat);
  return status;
}
