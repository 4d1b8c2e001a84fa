/* The classes of samples: an array, or a list such as `classify` takes. */
#include "base/file.h"
#include "formats/encoding.h"
#include "formats/npy.h"
#include "formats/sniff.h"
#include "tools/classify/classify.h"
#include "tools/quantize/samples.h"

static oxl_status parse_array(oxl_samples *s, oxl_bytes bytes, oxl_error *err) {
  oxl_datum array = {OXL_TENSOR};
  oxl_status status = oxl_npy_parse(bytes, &array.tensor, err);
  if (status == OXL_OK)
    status = oxl_fit_type(&(oxl_type){OXL_TENSOR, OXL_I64, OXL_UNKNOWN_RANK}, &array, err);
  for (int64_t i = 0; status == OXL_OK && i < oxl_tensor_count(&array.tensor); i++)
    if (!OXL_PUSH(&s->labels, oxl_tensor_int(&array.tensor, i))) status = oxl_no_memory(err);
  oxl_datum_release(&array);
  return status;
}

static oxl_status take_classes(oxl_samples *s, const oxl_images *listed, oxl_error *err) {
  for (size_t i = 0; i < listed->count; i++) {
    const oxl_image *item = &listed->items[i];
    int64_t number;
    if (!oxl_is_class_number(item->expected, &number))
      return oxl_fail(err, OXL_BAD_INPUT, "'%.200s' is not the number of a class", item->expected);
    if (!OXL_PUSH(&s->labels, number)) return oxl_no_memory(err);
  }
  return OXL_OK;
}

static oxl_status parse_text(oxl_samples *s, oxl_bytes bytes, size_t count, oxl_error *err) {
  oxl_text text = {0};
  oxl_images listed = {.are_samples = true};
  oxl_status status =
      oxl_decode_text(bytes, &(oxl_reading){.options = s->reader.options}, &text, err);
  for (size_t i = 0; status == OXL_OK && i < count; i++)
    if (!OXL_PUSH(&listed, (oxl_image){s->paths.items[s->paths.count > 1 ? i : 0]}))
      status = oxl_no_memory(err);
  if (status == OXL_OK) status = oxl_images_expect(&listed, oxl_text_string(&text), err);
  if (status == OXL_OK) status = take_classes(s, &listed, err);
  oxl_images_free(&listed);
  oxl_text_free(&text);
  return status;
}

oxl_status oxl_read_sample_labels(oxl_samples *s, const char *path, oxl_error *err) {
  oxl_bytes bytes;
  OXL_TRY(oxl_file_map(path, &bytes, err));
  size_t wanted = s->paths.count > 1 ? s->paths.count : (size_t)s->single.all.rows;
  oxl_status status = oxl_has_at(bytes, 0, OXL_NPY_MAGIC) ? parse_array(s, bytes, err)
                                                          : parse_text(s, bytes, wanted, err);
  oxl_file_unmap(&bytes);
  if (status == OXL_OK && s->labels.count != wanted)
    status =
        oxl_fail(err, OXL_BAD_INPUT, "it has %zu labels, for %zu samples", s->labels.count, wanted);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "'%s'", path);
}
