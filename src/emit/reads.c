/* The cases of a segment that ends at a value which shapes depend on. One that is known ahead is
 * checked in the run. A count, or an integer that data works out, has a case for each number. */
#include <inttypes.h>
#include <stdio.h>

#include "emit/explorer.h"

enum { MOST_SHOWN = 8, LONGEST_LIST = 2 * OXL_MAX_RANK, LARGE_GUESS = 1009 };

static bool is_named(const char *name, const char *wanted) { return name && !strcmp(name, wanted); }

static bool names_node(const oxl_node *node, const char *name) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && is_named(node->outputs[i]->name, name)) return true;
  return is_named(node->name, name);
}

int64_t oxl_given_bound(oxl_explorer *e, const oxl_node *node, const oxl_value *value,
                        bool by_name) {
  int64_t most = -1;
  for (size_t i = 0; i < e->options->bound_count; i++) {
    const oxl_bound *bound = &e->options->bounds[i];
    if (!bound->name) {
      if (!by_name) most = bound->most;
    } else if (names_node(node, bound->name) || (value && is_named(value->name, bound->name))) {
      e->used_bounds[i] = true;
      return bound->most;
    }
  }
  return most;
}

int64_t oxl_open_bound(oxl_explorer *e, int64_t most) {
  most = oxl_min(most, e->cap);
  e->largest_open = oxl_max(e->largest_open, most);
  return most;
}

void oxl_note_limit(oxl_explorer *e, const void *subject, int64_t most, const char *format, ...) {
  size_t at = 0;
  while (at < e->notes.count && e->notes.items[at].subject != subject) at++;
  if (at < e->notes.count && e->notes.items[at].most >= most) return;
  char text[600];
  OXL_FORMAT_INTO(text, format);
  const char *kept = oxl_arena_text(&e->bundle->arena, text);
  if (at == e->notes.count) {
    OXL_ADD(e->assembly, &e->notes, (struct oxl_noted){subject});
    OXL_ADD(e->assembly, &e->bundle->notes, kept);
  }
  e->assembly->failed |= !kept;
  if (e->assembly->failed) return;
  e->notes.items[at].most = most;
  e->bundle->notes.items[at] = kept;
}

static const oxl_value *value_of(const oxl_plan_node *node, const oxl_export *item) {
  bool is_output = item->counted_axis >= 0;
  int index = 0;
  while ((is_output ? node->outputs : node->inputs)[index] != item->slot) index++;
  return is_output ? node->node->outputs[index] : node->node->inputs[index].value;
}

static oxl_label label_of_numbers(const oxl_tensor *tensor) {
  oxl_label label = {"["};
  int64_t count = oxl_tensor_count(tensor);
  int size = tensor->shape.rank > 0;
  for (int64_t i = 0; i < count && i < MOST_SHOWN; i++)
    size += snprintf(label.text + size, 24, "%s%.9g", i ? ", " : "", oxl_tensor_double(tensor, i));
  snprintf(label.text + size, 8, "%s%s", count > MOST_SHOWN ? ", ..." : "",
           tensor->shape.rank ? "]" : "");
  return label;
}

/* Makes a run check some of the value's bytes. */
static void write_expectation(oxl_unit *u, const oxl_export *item, const oxl_tensor *value,
                              size_t at, size_t bytes) {
  oxl_assembly *a = u->explorer->assembly;
  if (!bytes) return;
  int64_t message =
      oxl_add_message(a, ONNXLAB_PAST_BOUND,
                      "'%.80s' decides a shape, and must have the value that it was compiled with",
                      value_of(oxl_last_segment(u)->node, item)->name);
  int64_t wanted = oxl_add_weights(a, (const char *)value->data + at, bytes, false);
  OXL_WRITE(a, OXL_DO_EXPECT, oxl_place_of_export(u, item) + (int64_t)at,
            OXL_PLACE(OXL_WEIGHTS, wanted), (int64_t)bytes, message);
}

static int64_t bound_of_count(oxl_unit *u, const oxl_export *item, const oxl_value *counted) {
  oxl_explorer *e = u->explorer;
  int64_t room = oxl_bound_fact(u->binding, item->slot)->shape.dims[item->counted_axis];
  int64_t most = oxl_given_bound(e, counted->producer, NULL, false);
  most = most < 0 ? oxl_open_bound(e, room) : oxl_min(most, room);
  if (most < room)
    oxl_note_limit(e, counted, most,
                   "'%.100s' holds at most %" PRId64
                   " results, though data could give more; --bound "
                   "sets that",
                   counted->name, most);
  return most;
}

static int64_t bound_of_number(oxl_unit *u, const oxl_plan_node *node, const oxl_value *read) {
  oxl_explorer *e = u->explorer;
  int64_t most = oxl_given_bound(e, node->node, read, false), longest = 0;
  for (int i = 0; i < node->input_count; i++) {
    const oxl_fact *fact =
        node->inputs[i] == OXL_NO_SLOT ? NULL : oxl_bound_fact(u->binding, node->inputs[i]);
    for (int axis = 0; fact && axis < fact->shape.rank; axis++)
      longest = oxl_max(longest, fact->shape.dims[axis]);
  }
  if (most < 0) most = oxl_open_bound(e, oxl_max(longest, OXL_USUAL_BOUND));
  oxl_note_limit(e, read, most,
                 "'%.100s' decides a shape, and may be from 0 to %" PRId64 "; --bound sets that",
                 read->name, most);
  return most;
}

/* Gives the cases a digit for one element of the value. */
static oxl_status write_digit(oxl_unit *u, oxl_cases *cases, const oxl_export *item,
                              const oxl_tensor *value, size_t at) {
  oxl_assembly *a = u->explorer->assembly;
  const oxl_plan_node *node = oxl_last_segment(u)->node;
  struct oxl_digit *digit = &cases->digits[cases->digit_count++];
  *digit = (struct oxl_digit){(char *)value->data + at, value->dtype,
                              oxl_place_of_export(u, item) + (int64_t)at, 1};
  for (const struct oxl_digit *same = cases->digits; same < digit; same++) {
    if (same->place != digit->place) continue;
    digit->unit = same->unit;
    digit->count = same->count;
    return OXL_OK;
  }
  const oxl_value *read = value_of(node, item);
  bool is_count = item->counted_axis >= 0;
  digit->count = 1 + (is_count ? bound_of_count(u, item, read) : bound_of_number(u, node, read));
  if (digit->count > u->explorer->most_work / cases->count) return oxl_refuse_work(u->explorer);
  for (struct oxl_digit *earlier = cases->digits; earlier < digit; earlier++)
    earlier->unit *= digit->count;
  cases->count *= digit->count;
  OXL_WRITE(a, OXL_DO_PICK, digit->place, (int64_t)oxl_dtype_size(value->dtype), 0, digit->count,
            oxl_add_message(
                a, ONNXLAB_PAST_BOUND,
                is_count ? "'%.80s' has " OXL_VALUE_MARK " results, which is past its bound"
                         : "'%.80s' holds " OXL_VALUE_MARK ", which is negative or past its bound",
                read->name));
  return OXL_OK;
}

/* Two guesses show which items of a list depend on data. Gives no data if that cannot be told. */
static oxl_status write_list(oxl_unit *u, oxl_cases *cases, const oxl_export *item,
                             oxl_tensor *value) {
  oxl_tensor other;
  OXL_TRY(oxl_guess_slot(u, item->slot, 1, &other));
  OXL_TRY(oxl_guess_slot(u, item->slot, LARGE_GUESS, value));
  if (!other.data) value->data = NULL;
  size_t size = oxl_dtype_size(value->dtype);
  for (size_t at = 0; value->data && at < oxl_tensor_bytes(value); at += size) {
    if (memcmp((char *)value->data + at, (char *)other.data + at, size) != 0)
      OXL_TRY(write_digit(u, cases, item, value, at));
    else
      write_expectation(u, item, value, at, size);
  }
  return OXL_OK;
}

static oxl_status refuse_read(oxl_explorer *e, const oxl_value *read) {
  if (read->is_input && !read->graph->owner)
    return oxl_fail(e->err, OXL_UNSUPPORTED,
                    "it needs the value of input '%s' when it is compiled; give that with -i",
                    read->name);
  return oxl_fail(e->err, OXL_UNSUPPORTED,
                  "it needs the value of '%s' when it is compiled, and that depends on data. If it "
                  "comes from small inputs alone, give those with -i",
                  read->name);
}

/* What rests on settings is fixed. Other inputs are data, and fix a value only as a last resort. */
static oxl_status write_read(oxl_unit *u, oxl_cases *cases, const oxl_export *item,
                             oxl_tensor *value) {
  oxl_explorer *e = u->explorer;
  const oxl_plan_node *node = oxl_last_segment(u)->node;
  const oxl_value *read = value_of(node, item);
  *value = (oxl_tensor){item->dtype, item->shape};
  if (item->counted_axis < 0) OXL_TRY(oxl_foresee_slot(u, item->slot, OXL_ON_COUNTERS, value));
  bool is_fixed = !value->data, is_integer = value->dtype == OXL_I64 || value->dtype == OXL_I32;
  int64_t count = oxl_tensor_count(value);
  if (!value->data && item->counted_axis < 0 &&
      !(is_integer && oxl_given_bound(e, node->node, read, true) >= 0))
    OXL_TRY(oxl_foresee_slot(u, item->slot, count == 1 ? OXL_ON_SETTINGS : OXL_ON_LISTS, value));
  if (!value->data && is_integer && count == 1) {
    value->data = oxl_assembly_alloc(e->assembly, 1, sizeof(int64_t));
    return value->data ? write_digit(u, cases, item, value, 0) : oxl_no_memory(e->err);
  }
  if (!value->data && is_integer && count <= LONGEST_LIST) {
    OXL_TRY(write_list(u, cases, item, value));
    if (value->data) return OXL_OK;
  }
  if (!value->data) OXL_TRY(oxl_foresee_slot(u, item->slot, OXL_ON_INPUTS, value));
  if (!value->data) return refuse_read(e, read);
  if (is_fixed)
    oxl_note_limit(e, read, 0, "'%.100s' decides a shape, so it is fixed at %s", read->name,
                   label_of_numbers(value).text);
  write_expectation(u, item, value, 0, oxl_tensor_bytes(value));
  return OXL_OK;
}

oxl_status oxl_write_reads(oxl_unit *u, oxl_cases *cases) {
  oxl_assembly *a = u->explorer->assembly;
  const oxl_segment *segment = oxl_last_segment(u);
  size_t count = (size_t)segment->export_count, digits = 0;
  for (size_t i = 0; i < count; i++)
    digits += segment->exports[i].counted_axis < 0 ? LONGEST_LIST : 1;
  cases->values = oxl_assembly_alloc(a, count, sizeof *cases->values);
  cases->digits = oxl_assembly_alloc(a, digits, sizeof *cases->digits);
  cases->count = 1;
  OXL_TRY(oxl_explorer_status(u->explorer));
  for (size_t i = 0; i < count; i++)
    OXL_TRY(write_read(u, cases, &segment->exports[i], &cases->values[i]));
  OXL_WRITE(a, OXL_DO_JUMP, cases->family->id, cases->family->count);
  return OXL_OK;
}
