/* What a reader knows besides the bytes: the inputs that the values are for, and the user's
 * options. It says in notes whatever it has worked out by itself. */
#ifndef OXL_FORMATS_READING_H
#define OXL_FORMATS_READING_H

#include "base/text.h"
#include "formats/data_set.h"
#include "graph/graph.h"

/* Each with its name, what its value looks like, and its help. */
#define OXL_READ_OPTIONS(X)                                                                     \
  X(PRESET, "--preset", "NAME", "Pictures: imagenet, ink, mnist or none")                       \
  X(RESIZE, "--resize", "HOW", "Pictures: stretch, crop, pad, none, HxW or the shorter side")   \
  X(CROP, "--crop", "HxW", "Pictures: keep the middle, after resizing")                         \
  X(FILTER, "--filter", "NAME", "Pictures: bilinear, bicubic, lanczos, box or nearest")         \
  X(LAYOUT, "--layout", "ORDER", "Pictures: nchw or nhwc")                                      \
  X(CHANNELS, "--channels", "ORDER", "Pictures: rgb, bgr, grey, rgba or bgra")                  \
  X(BACKGROUND, "--background", "R,G,B", "Pictures: behind transparency and padding, 0 to 255") \
  X(RANGE, "--range", "LOW,HIGH", "Pictures and sound: such as 0,1 or -1,1 or 0,255")           \
  X(MEAN, "--mean", "A,B,C", "Pictures: subtracted from each channel, after --range")           \
  X(DEVIATION, "--deviation", "A,B,C", "Pictures: divides each channel, after --mean")          \
  X(SAMPLE_RATE, "--sample-rate", "HZ", "Sound: resample to this rate")                         \
  X(COLUMNS, "--columns", "LIST", "Tables: the columns to use, such as age,height or 2-5")      \
  X(HEADER, "--header", "yes|no", "Tables: whether the first row names the columns")            \
  X(SEPARATOR, "--separator", "NAME", "Tables: comma, semicolon, tab, bar or space")            \
  X(DECIMAL, "--decimal", "MARK", "Tables: point or comma")                                     \
  X(ENCODING, "--encoding", "NAME", "Text that is not Unicode: windows-1252, say")              \
  X(ITERATION, "--iteration", "N", "Polygraphy files: which set of values, counting from 1")

typedef enum {
#define X(id, ...) OXL_OPTION_##id,
  OXL_READ_OPTIONS(X)
#undef X
      OXL_OPTION_COUNT
} oxl_option;

/* As they were typed; a reader checks those that it uses. Starts as {0}. */
typedef struct {
  const char *given[OXL_OPTION_COUNT];
  bool used[OXL_OPTION_COUNT];
} oxl_read_options;

oxl_status oxl_option_find(const char *name, oxl_option *option, oxl_error *err);
/* Fails if an option was given that no reader has looked at. */
oxl_status oxl_options_check_used(const oxl_read_options *options, oxl_error *err);

typedef struct {
  const char *name;
  const oxl_type *type; /* Or NULL. */
} oxl_wanted;

/* Any part may be left zero. */
typedef struct {
  const oxl_wanted *wanted;
  size_t wanted_count;
  const oxl_model *model; /* Its metadata gives the defaults of options. */
  oxl_read_options *options;
  oxl_text *notes;
  bool borrows; /* The bytes outlive the values, so plain NumPy arrays may stay in them. */
} oxl_reading;

#define OXL_READING_FOR(type) (&(oxl_reading){&(oxl_wanted){"", type}, 1})

/* The type of the wanted value, if there is just one; or NULL. */
const oxl_type *oxl_wanted_type(const oxl_reading *reading);
/* For a file of one tensor: what is wanted of it. Never NULL, but it may say nothing. */
const oxl_type *oxl_wanted_tensor(const oxl_reading *reading);
const oxl_type *oxl_tensor_type(const oxl_type *type); /* The same, of any type. */

/* Adds a clause to the file's note. */
void oxl_note(const oxl_reading *reading, const char *format, ...) OXL_PRINTF(2);

/* What the user gave, or else the model's metadata, or else NULL. */
const char *oxl_option_text(const oxl_reading *reading, oxl_option option);
/* These leave the result alone when the option is absent. `choices` is such as "yes|no". */
oxl_status oxl_option_choice(const oxl_reading *reading, oxl_option option, const char *choices,
                             int *choice, oxl_error *err);
oxl_status oxl_option_integer(const oxl_reading *reading, oxl_option option, int low, int high,
                              int *number, oxl_error *err);
/* `count` numbers with commas between them. With `spread`, one number stands for all. */
oxl_status oxl_option_numbers(const oxl_reading *reading, oxl_option option, int count, bool spread,
                              double *numbers, oxl_error *err);

/* The type's shape for values that have none, with the size that it leaves open worked out from
 * their count. Of two open sizes of a matrix, the first is a batch of 1. */
oxl_status oxl_shape_for_count(const oxl_type *type, int64_t count, oxl_shape *shape,
                               oxl_error *err);
/* The same for a table. A row must be whole trailing axes, so that none is cut in two. */
bool oxl_shape_for_table(const oxl_type *type, int64_t rows, int64_t columns, oxl_shape *shape);

#endif
