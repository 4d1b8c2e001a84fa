/* Working out, from the input's type and the options, what to make of a picture. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/picture/sample.h"

enum { OPEN = -1 };
typedef enum { NO_PRESET, IMAGENET, INK, MNIST } preset;
typedef enum { STRETCH, CROP, PAD, KEEP_SIZE } fitting;
enum { LAYOUT_UNSAID = -1, NCHW, NHWC };

typedef struct {
  const oxl_reading *reading;
  const oxl_type *type;
  oxl_error *err;
  oxl_picture picture;
  preset preset;
  /* What the input asks for; each may be OPEN. */
  int64_t size[2], channels;
  int rank, height_axis, channel_axis; /* An axis is OPEN if the input has no such axis. */
  oxl_sampling sampling;
} plan;

static int64_t size_at(const plan *p, int axis) {
  return p->type->rank < 0 ? OPEN : p->type->dims[axis].size;
}

/* How much an axis looks like the channels. */
static int channel_score(const plan *p, int axis) {
  int64_t size = size_at(p, axis);
  if (size != OPEN) return size == 1 || size == 3 || size == 4 ? 3 : 0;
  const char *name = p->type->rank < 0 ? NULL : p->type->dims[axis].name;
  if (name && (strcasestr(name, "chan") || oxl_choice_index("c", name) == 0)) return 2;
  return axis > 0; /* An open first axis is the batch. */
}

/* A vector of pixels is taken for a square. */
static oxl_status find_square(plan *p, int colours) {
  int64_t count = size_at(p, p->rank - 1);
  p->channels = colours < 0 ? 1 : oxl_channel_count((oxl_colours)colours);
  if (count == OPEN || oxl_option_text(p->reading, OXL_OPTION_RESIZE) ||
      oxl_option_text(p->reading, OXL_OPTION_CROP))
    return OXL_OK;
  int64_t side = llround(sqrt((double)count / (double)p->channels));
  p->size[0] = p->size[1] = side;
  if (side && side <= OXL_LONGEST_SIDE && side * side * p->channels == count) return OXL_OK;
  return oxl_fail(p->err, OXL_BAD_INPUT,
                  "%s is not the shape of a picture. If it holds one in a row, say how with "
                  "--resize HxW, --channels and --layout",
                  oxl_type_label(p->type).text);
}

static oxl_status find_axes(plan *p, int layout, int colours) {
  p->rank = p->type->rank < 0 ? 4 : p->type->rank;
  p->size[0] = p->size[1] = p->height_axis = p->channel_axis = OPEN;
  p->sampling.channels_first = layout != NHWC;
  if (!p->rank || (p->type->dtype && !oxl_dtype_is_numeric(p->type->dtype)))
    return oxl_fail(p->err, OXL_BAD_INPUT, "%s cannot hold a picture",
                    oxl_type_label(p->type).text);
  if (p->rank == 1 || (p->rank == 2 && size_at(p, 0) <= 1 && size_at(p, 1) != OPEN))
    return find_square(p, colours);
  p->channels = 1;
  p->height_axis = p->rank - 2;
  int first = p->rank > 2 ? channel_score(p, p->rank - 3) : 0;
  int last = p->rank > 2 ? channel_score(p, p->rank - 1) : 0;
  bool is_grey_batch = p->rank == 3 && layout == LAYOUT_UNSAID && !first && last < 2;
  if (p->rank > 2 && !is_grey_batch) {
    if (layout == LAYOUT_UNSAID) p->sampling.channels_first = first >= last;
    p->channel_axis = p->rank - (p->sampling.channels_first ? 3 : 1);
    p->height_axis -= !p->sampling.channels_first;
    p->channels = size_at(p, p->channel_axis);
  }
  for (int i = 0; i < 2; i++) p->size[i] = size_at(p, p->height_axis + i);
  return OXL_OK;
}

static oxl_status choose_colours(plan *p) {
  static const char *const names[] = {"grey", "RGB", "BGR", "RGBA", "BGRA"};
  int layout = LAYOUT_UNSAID, colours = -1;
  OXL_TRY(oxl_option_choice(p->reading, OXL_OPTION_LAYOUT, "nchw|nhwc|chw|hwc", &layout, p->err));
  OXL_TRY(oxl_option_choice(p->reading, OXL_OPTION_CHANNELS, OXL_COLOUR_NAMES, &colours, p->err));
  OXL_TRY(find_axes(p, layout % 2, colours));
  if (colours < 0) colours = p->channels == 1 ? OXL_GREY : p->channels == 4 ? OXL_RGBA : OXL_RGB;
  p->sampling.colours = (oxl_colours)colours;
  int count = oxl_channel_count(p->sampling.colours);
  if (p->channels != OPEN && p->channels != count)
    return oxl_fail(p->err, OXL_BAD_INPUT, "%s has %lld channel%s as %s, but %s has %d",
                    oxl_type_label(p->type).text, (long long)p->channels, oxl_plural(p->channels),
                    p->sampling.channels_first ? "NCHW" : "NHWC", names[colours], count);
  p->channels = count;
  oxl_note(p->reading, "%s%s", names[colours],
           count == 1                   ? ""
           : p->sampling.channels_first ? ", channels first"
                                        : ", channels last");
  return OXL_OK;
}

/* "224x320", or one number, which leaves size[1] as 0. */
static bool parse_size(const char *text, int64_t size[2]) {
  char *end;
  size[0] = strtoll(text, &end, 10);
  bool has_width = *end && strchr("xX,", *end);
  size[1] = has_width ? strtoll(end + 1, &end, 10) : 0;
  return !*end && size[0] > 0 && size[1] >= has_width &&
         oxl_max(size[0], size[1]) <= OXL_LONGEST_SIDE;
}

/* Gives one axis a size and keeps the proportions, rounding down as torchvision does. */
static void scale_by_axis(const plan *p, int axis, int64_t size, int64_t resized[2]) {
  resized[axis] = size;
  resized[!axis] =
      oxl_max(1, size * oxl_upright_size(&p->picture, !axis) / oxl_upright_size(&p->picture, axis));
}

static void fit_size(const plan *p, fitting how, const int64_t wanted[2], int64_t resized[2]) {
  if (how == KEEP_SIZE || (wanted[0] == OPEN && wanted[1] == OPEN)) return;
  if (wanted[0] == OPEN || wanted[1] == OPEN) {
    scale_by_axis(p, wanted[0] == OPEN, wanted[wanted[0] == OPEN], resized);
  } else if (how == STRETCH) {
    memcpy(resized, wanted, 2 * sizeof *resized);
  } else {
    int axis = (resized[0] * wanted[1] > resized[1] * wanted[0]) == (how == CROP);
    scale_by_axis(p, axis, wanted[axis], resized);
  }
}

static oxl_status choose_sizes(plan *p, int64_t resized[2], int64_t kept[2]) {
  const char *resize = oxl_option_text(p->reading, OXL_OPTION_RESIZE);
  const char *crop = oxl_option_text(p->reading, OXL_OPTION_CROP);
  if (crop && !parse_size(crop, kept))
    return oxl_fail(p->err, OXL_BAD_USAGE, "--crop takes a size such as 224x224, not '%.40s'",
                    crop);
  for (int i = 0; i < 2; i++) {
    if (!crop) kept[i] = p->size[i] == OPEN && p->preset == IMAGENET && !resize ? 224 : p->size[i];
    if (!kept[i]) kept[i] = kept[0];
    resized[i] = oxl_upright_size(&p->picture, i);
  }
  int how = resize ? oxl_choice_index("stretch|crop|pad|none", resize) : crop ? KEEP_SIZE : STRETCH;
  int64_t size[2] = {0};
  if (how < 0 && !parse_size(resize, size))
    return oxl_fail(p->err, OXL_BAD_USAGE,
                    "--resize takes stretch, crop, pad, none, a size such as 224x224, or the "
                    "length of the shorter side; not '%.40s'",
                    resize);
  if (!resize && p->preset == IMAGENET) size[0] = oxl_max(kept[0], kept[1]) * 256 / 224;
  if (size[1]) {
    memcpy(resized, size, sizeof size);
  } else if (size[0]) {
    scale_by_axis(p, resized[1] < resized[0], size[0], resized);
  } else {
    fit_size(p, (fitting)how, kept, resized);
  }
  for (int i = 0; i < 2; i++)
    if (kept[i] == OPEN || (how == KEEP_SIZE && !crop)) kept[i] = resized[i];
  if (how == PAD || (kept[0] <= resized[0] && kept[1] <= resized[1])) return OXL_OK;
  return oxl_fail(p->err, OXL_BAD_INPUT, "%lldx%lld cannot be cut from %lldx%lld. Try --resize pad",
                  (long long)kept[0], (long long)kept[1], (long long)resized[0],
                  (long long)resized[1]);
}

static oxl_status choose_geometry(plan *p) {
  static const char *const filters[] = {"bilinear", "bicubic", "Lanczos", "box", "nearest"};
  bool is_ink = p->preset >= INK;
  int filter = is_ink ? OXL_BOX : OXL_BILINEAR;
  OXL_TRY(oxl_option_choice(p->reading, OXL_OPTION_FILTER, OXL_FILTER_NAMES, &filter, p->err));
  p->sampling.filter = (oxl_filter)filter;
  int64_t resized[2], kept[2];
  OXL_TRY(choose_sizes(p, resized, kept));
  if (oxl_max(kept[0], kept[1]) > OXL_LONGEST_SIDE || kept[0] * kept[1] > OXL_MOST_PIXELS)
    return oxl_fail(p->err, OXL_OVER_LIMIT, "%lldx%lld is past the limit of a picture's size",
                    (long long)kept[0], (long long)kept[1]);
  for (int i = 0; i < 2; i++) {
    /* Halves round to even, as in torchvision. */
    int64_t start = llrint((double)(resized[i] - kept[i]) / 2);
    p->sampling.axes[i] = (oxl_picture_axis){resized[i], start, kept[i]};
  }
  int64_t height = oxl_upright_size(&p->picture, 0), width = oxl_upright_size(&p->picture, 1);
  bool is_stretched = llabs(resized[0] * width - resized[1] * height) > oxl_max(height, width);
  if (resized[0] != height || resized[1] != width)
    oxl_note(p->reading, "%s to %lldx%lld (%s)", is_stretched ? "stretched" : "resized",
             (long long)resized[0], (long long)resized[1], filters[filter]);
  if (kept[0] != resized[0] || kept[1] != resized[1])
    oxl_note(p->reading, "%s to %lldx%lld",
             kept[0] > resized[0] || kept[1] > resized[1] ? "padded" : "cropped",
             (long long)kept[0], (long long)kept[1]);
  return OXL_OK;
}

static void note_numbers(const plan *p, const char *what, const double *numbers, double usual) {
  oxl_text list = {0};
  bool unusual = false;
  for (int c = 0; c < p->channels; c++) {
    oxl_text_printf(&list, "%s%g", c ? "," : "", numbers[c]);
    unusual |= numbers[c] != usual;
  }
  if (unusual) oxl_note(p->reading, "%s %s", what, oxl_text_string(&list));
  oxl_text_free(&list);
}

static oxl_status choose_levels(plan *p) {
  oxl_dtype dtype = p->type->dtype;
  int channels = (int)p->channels;
  double range[2] = {0, 1}, mean[4] = {0}, deviation[4] = {1, 1, 1, 1};
  bool is_deep =
      p->picture.pixels.dtype == OXL_U16 && oxl_dtype_size(dtype) > 1 && dtype != OXL_I16;
  if (oxl_dtype_is_integer(dtype)) range[1] = is_deep ? UINT16_MAX : UINT8_MAX;
  if (dtype == OXL_I8) range[0] = INT8_MIN, range[1] = INT8_MAX;
  OXL_TRY(oxl_option_numbers(p->reading, OXL_OPTION_RANGE, 2, false, range, p->err));
  double span = range[1] - range[0];
  if (p->preset == IMAGENET && !oxl_dtype_is_integer(dtype)) {
    static const double means[] = {0.485, 0.456, 0.406}, deviations[] = {0.229, 0.224, 0.225};
    if (channels != 3)
      return oxl_fail(p->err, OXL_BAD_USAGE, "the imagenet preset needs 3 channels, not %d",
                      channels);
    for (int c = 0; c < 3; c++) {
      int colour = p->sampling.colours == OXL_BGR ? 2 - c : c;
      mean[c] = range[0] + means[colour] * span;
      deviation[c] = deviations[colour] * span;
    }
  }
  OXL_TRY(oxl_option_numbers(p->reading, OXL_OPTION_MEAN, channels, true, mean, p->err));
  OXL_TRY(oxl_option_numbers(p->reading, OXL_OPTION_DEVIATION, channels, true, deviation, p->err));
  for (int c = 0; c < channels; c++) {
    if (deviation[c] == 0) return oxl_fail(p->err, OXL_BAD_USAGE, "--deviation cannot be 0");
    p->sampling.scale[c] = span / deviation[c];
    p->sampling.offset[c] = (range[0] - mean[c]) / deviation[c];
  }
  oxl_note(p->reading, "from %g to %g", range[0], range[1]);
  note_numbers(p, "less", mean, 0);
  note_numbers(p, "divided by", deviation, 1);
  return OXL_OK;
}

static oxl_status choose_background(plan *p) {
  double *colour = p->sampling.background;
  for (int c = 0; c < 3; c++) colour[c] = 255;
  OXL_TRY(oxl_option_numbers(p->reading, OXL_OPTION_BACKGROUND, 3, true, colour, p->err));
  const oxl_picture_axis *axes = p->sampling.axes;
  bool shows = p->picture.pixels.shape.dims[2] % 2 == 0 || axes[0].count > axes[0].resized ||
               axes[1].count > axes[1].resized;
  if (shows && p->channels < 4)
    oxl_note(p->reading, "on a background of %g,%g,%g", colour[0], colour[1], colour[2]);
  for (int c = 0; c < 3; c++) colour[c] /= 255;
  return OXL_OK;
}

static oxl_status apply_ink_preset(plan *p) {
  if (p->size[0] <= 0 || p->size[1] <= 0)
    return oxl_fail(p->err, OXL_BAD_USAGE,
                    "that preset needs an input of a fixed height and width. Give it a --shape");
  oxl_note(p->reading, "the writing alone, light on dark (--preset %s)",
           p->preset == INK ? "ink" : "mnist");
  /* As in the UCI optical digits, and in MNIST. */
  static const oxl_ink_style styles[] = {{{1, 0.66}, 2.5, 0.28}, {{20.0 / 28, 20.0 / 28}, 1, 0.08}};
  return oxl_isolate_ink(&p->picture, p->size, styles[p->preset == MNIST], p->err);
}

static oxl_status shape_result(const plan *p, oxl_tensor *tensor) {
  if (p->height_axis == OPEN)
    return oxl_shape_for_count(p->type, oxl_tensor_count(tensor), &tensor->shape, p->err);
  tensor->shape.rank = p->rank;
  for (int i = 0; i < p->rank; i++) tensor->shape.dims[i] = i == p->channel_axis ? p->channels : 1;
  for (int i = 0; i < 2; i++) tensor->shape.dims[p->height_axis + i] = p->sampling.axes[i].count;
  return OXL_OK;
}

static oxl_status prepare(plan *p, oxl_bytes bytes, oxl_tensor *tensor) {
  OXL_TRY(oxl_picture_decode(bytes, &p->picture, p->err));
  oxl_note(p->reading, "a picture %lld high and %lld wide%s",
           (long long)oxl_upright_size(&p->picture, 0), (long long)oxl_upright_size(&p->picture, 1),
           p->picture.orientation > 1 ? ", turned upright" : "");
  int chosen = NO_PRESET;
  OXL_TRY(
      oxl_option_choice(p->reading, OXL_OPTION_PRESET, "none|imagenet|ink|mnist", &chosen, p->err));
  p->preset = (preset)chosen;
  OXL_TRY(choose_colours(p));
  if (!p->size[0] || !p->size[1] || oxl_max(p->size[0], p->size[1]) > OXL_LONGEST_SIDE)
    return oxl_fail(p->err, OXL_BAD_INPUT, "%s cannot hold a picture",
                    oxl_type_label(p->type).text);
  if (p->preset >= INK) OXL_TRY(apply_ink_preset(p));
  OXL_TRY(choose_geometry(p));
  OXL_TRY(choose_background(p));
  OXL_TRY(choose_levels(p));
  OXL_TRY(oxl_picture_sample(&p->picture, &p->sampling, tensor, p->err));
  float *levels = tensor->data;
  if (p->type->dtype && !oxl_dtype_is_float(p->type->dtype))
    for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++)
      levels[i] = floorf(levels[i] + 0.5f);
  return shape_result(p, tensor);
}

oxl_status oxl_picture_parse(oxl_bytes bytes, const oxl_reading *reading, oxl_tensor *tensor,
                             oxl_error *err) {
  plan p = {reading, oxl_wanted_tensor(reading), err};
  oxl_status status = prepare(&p, bytes, tensor);
  oxl_tensor_release(&p.picture.pixels);
  return status;
}
