/* The few words beside a node's operator, and on its wire. */
#include <inttypes.h>
#include <stdio.h>

#include "workspace/picture/picture.h"

enum { MOST_NUMBERS = 6 };

static void add_words(oxl_label *note, const char *lead, const char *words) {
  size_t size = strlen(note->text);
  snprintf(note->text + size, sizeof note->text - size, "%s%.20s",
           size || *lead != ' ' ? lead : lead + 1, words);
}

static void add_numbers(oxl_label *note, const char *lead, const char *between,
                        const int64_t *numbers, size_t count) {
  for (size_t i = 0; count <= MOST_NUMBERS && i < count; i++) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, numbers[i]);
    add_words(note, i ? between : lead, digits);
  }
}

static void add_strides(oxl_label *note, const oxl_attr *strides) {
  bool alike = true;
  for (size_t i = 1; i < strides->count; i++) alike &= strides->ints[i] == strides->ints[0];
  if (!alike || (strides->count && strides->ints[0] != 1))
    add_numbers(note, " stride ", "×", strides->ints, alike ? 1 : strides->count);
}

oxl_label oxl_node_note(const oxl_node *node) {
  oxl_label note = {""};
  for (int i = 0; i < node->attr_count; i++) {
    const oxl_attr *attr = &node->attrs[i];
    if (attr->reference) continue;
    if (attr->type == OXL_ATTR_INTS) {
      /* A convolution's weight shows its kernel. */
      if (!strcmp(attr->name, "kernel_shape") && node->input_count < 2)
        add_numbers(&note, " ", "×", attr->ints, attr->count);
      if (!strcmp(attr->name, "strides")) add_strides(&note, attr);
      if (!strcmp(attr->name, "perm")) add_numbers(&note, " ", ",", attr->ints, attr->count);
    } else if (attr->type == OXL_ATTR_INT && attr->count) {
      if (!strcmp(attr->name, "group") && attr->ints[0] > 1)
        add_numbers(&note, " groups ", "", attr->ints, 1);
      if (!strcmp(attr->name, "axis") && !strcmp(node->op_type, "Concat"))
        add_numbers(&note, " axis ", "", attr->ints, 1);
    }
  }
  return note;
}
