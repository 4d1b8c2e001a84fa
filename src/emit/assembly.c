#include "emit/assembly.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORD = sizeof(int64_t), POINTER_BYTES = 8 };

void oxl_assembly_free(oxl_assembly *a) {
  for (size_t i = 0; i < a->families.count; i++) {
    oxl_block_family *family = a->families.items[i];
    oxl_free(family->stretches.items);
    oxl_free(family->patches.items);
    oxl_free(family->models.items);
    oxl_free(family->base.items);
    oxl_free(family->slope.items);
  }
  oxl_free((void *)a->families.items);
  oxl_free((void *)a->kernels.items);
  oxl_free(a->seeds.items);
  oxl_free(a->block.items);
  oxl_free(a->block_remarks.items);
  oxl_free(a->code.items);
  oxl_free(a->remarks.items);
  oxl_text_free(&a->weights);
  oxl_map_free(&a->pieces);
  oxl_arena_free(&a->arena);
  *a = (oxl_assembly){0};
}

void *oxl_assembly_alloc(oxl_assembly *a, size_t count, size_t size) {
  void *made = oxl_arena_alloc(&a->arena, count, size);
  a->failed |= !made;
  return made;
}

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* ---- Weights ---- */

static int64_t append_weights(oxl_assembly *a, const void *data, size_t size, size_t alignment) {
  static const char zeros[OXL_ALIGNMENT];
  if (!a->weights.size) oxl_text_append(&a->weights, zeros, WORD); /* For the fingerprint. */
  oxl_text_append(&a->weights, zeros, round_up(a->weights.size, alignment) - a->weights.size);
  size_t offset = a->weights.size;
  if (size) oxl_text_append(&a->weights, data, size);
  a->failed |= a->weights.failed;
  return (int64_t)offset;
}

int64_t oxl_add_weights(oxl_assembly *a, const void *data, size_t size, bool for_vectors) {
  size_t alignment = WORD;
  while (for_vectors && alignment < a->alignment && 2 * alignment <= size) alignment *= 2;
  if (a->failed || !size) return 0;
  uint64_t key[] = {size, (uint64_t)alignment << 32 | oxl_hash_bytes(data, size), 0};
  const uint64_t *found = oxl_map_get(&a->pieces, key, 2 * sizeof *key);
  if (found && !memcmp(a->weights.data + found[2], data, size)) return (int64_t)found[2];
  key[2] = (uint64_t)append_weights(a, data, size, alignment);
  void *kept = oxl_arena_copy(&a->arena, key, sizeof key);
  a->failed |= !kept || !oxl_map_put(&a->pieces, kept, 2 * sizeof *key, kept);
  return (int64_t)key[2];
}

int64_t oxl_add_message(oxl_assembly *a, int status, const char *format, ...) {
  char text[400] = {(char)status};
  va_list args;
  va_start(args, format);
  vsnprintf(text + 1, sizeof text - 1, format, args);
  va_end(args);
  for (char *c = text + 1; *c; c++) /* A name must not move a terminal's cursor. */
    if (*c != *OXL_VALUE_MARK && (unsigned char)*c < ' ') *c = '?';
  return oxl_add_weights(a, text, strlen(text) + 1, false);
}

/* ---- Instructions ---- */

void oxl_append_words(oxl_assembly *a, oxl_words *to, const int64_t *words, size_t count) {
  a->failed |= !OXL_RESERVE(to, to->count + count);
  if (a->failed || !count) return;
  memcpy(to->items + to->count, words, count * WORD);
  to->count += count;
}

void oxl_write_words(oxl_assembly *a, int kind, const int64_t *words, size_t count) {
  a->branches |= kind > OXL_DO_RETURN;
  OXL_ADD(a, &a->block, OXL_INSTRUCTION(kind, count + 1, 0, 0));
  oxl_append_words(a, &a->block, words, count);
}

void oxl_write_copy(oxl_assembly *a, int64_t to, int64_t from, size_t bytes) {
  if (bytes) OXL_WRITE(a, OXL_DO_COPY, to, from, (int64_t)bytes);
}

static size_t number_of(oxl_assembly *a, const oxl_kernel *kernel) {
  size_t number = 0;
  while (number < a->kernels.count && a->kernels.items[number] != kernel) number++;
  if (number == a->kernels.count) OXL_ADD(a, &a->kernels, kernel);
  return number;
}

void oxl_write_step(oxl_assembly *a, const oxl_step *step, const int64_t *places,
                    bool inline_params) {
  size_t params = inline_params ? round_up(step->params_size, WORD) / WORD : 0;
  int64_t head[OXL_STEP_WORDS] = {
      OXL_INSTRUCTION(OXL_DO_STEP, OXL_STEP_WORDS + (size_t)step->operand_count + params,
                      number_of(a, step->kernel), step->operand_count),
      step->tasks, -1,
      inline_params ? -1 : oxl_add_weights(a, step->params, step->params_size, false)};
  if (step->fault)
    head[2] =
        oxl_add_message(a, ONNXLAB_BAD_INPUT, "%.100s: %s " OXL_VALUE_MARK " %s",
                        oxl_node_label(step->nodes[0]).text, step->fault_subject, step->fault);
  if (step->scratch_bytes > a->scratch_bytes) a->scratch_bytes = step->scratch_bytes;
  OXL_ADD(a, &a->block_remarks,
          (oxl_remark){a->block.count, step->node_count ? step->nodes[0] : NULL});
  oxl_append_words(a, &a->block, head, OXL_STEP_WORDS);
  oxl_append_words(a, &a->block, places, (size_t)step->operand_count);
  a->failed |= !OXL_RESERVE(&a->block, a->block.count + params);
  if (a->failed || !params) return;
  a->block.items[a->block.count + params - 1] = 0;
  memcpy(a->block.items + a->block.count, step->params, step->params_size);
  a->block.count += params;
}

/* ---- Families ---- */

oxl_block_family *oxl_new_family(oxl_assembly *a) {
  oxl_block_family *family = oxl_assembly_alloc(a, 1, sizeof *family);
  if (!family) return NULL;
  family->id = (int)a->families.count;
  OXL_ADD(a, &a->families, family);
  return a->failed ? NULL : family;
}

/* Gives where in the code the block now lies. */
static int64_t keep_block(oxl_assembly *a) {
  size_t at = a->code.count;
  oxl_append_words(a, &a->code, a->block.items, a->block.count);
  for (size_t i = 0; i < a->block_remarks.count; i++) {
    oxl_remark remark = a->block_remarks.items[i];
    remark.word += at;
    OXL_ADD(a, &a->remarks, remark);
  }
  return (int64_t)at;
}

static void close_stretch(oxl_assembly *a, oxl_block_family *f) {
  if (a->failed || !f->base.count) return;
  oxl_stretch *last = &f->stretches.items[f->stretches.count - 1];
  last->patches = (int64_t)f->patches.count;
  for (size_t i = 0; i < f->base.count; i++) {
    int64_t slope = f->slope.count ? f->slope.items[i] : 0;
    if (slope || f->base.items[i] != a->code.items[(size_t)last->code + i])
      OXL_ADD(a, &f->patches, (oxl_patch_of_word){(int64_t)i, f->base.items[i], slope});
  }
  last->patch_count = (int64_t)f->patches.count - last->patches;
  a->table_bytes += sizeof *last + (size_t)last->patch_count * sizeof(oxl_patch_of_word);
  if (last->patch_count && f->base.count * WORD > f->room) f->room = f->base.count * WORD;
  f->base.count = f->slope.count = 0;
}

static bool extends_stretch(oxl_assembly *a, oxl_block_family *f) {
  if (f->base.count != a->block.count) return false;
  uint64_t place = (uint64_t)(f->count - f->stretches.items[f->stretches.count - 1].first);
  for (size_t i = 0; i < f->base.count; i++) {
    uint64_t rise = (uint64_t)a->block.items[i] - (uint64_t)f->base.items[i];
    if (place == 1)
      OXL_ADD(a, &f->slope, (int64_t)rise);
    else if (rise != place * (uint64_t)f->slope.items[i])
      return false;
  }
  return true;
}

static void open_stretch(oxl_assembly *a, oxl_block_family *f) {
  oxl_stretch stretch = {f->count, -1, (int64_t)a->block.count};
  for (size_t i = 0; i < f->models.count; i++)
    if (f->models.items[i].words == stretch.words) stretch.code = f->models.items[i].code;
  if (stretch.code < 0) {
    stretch.code = keep_block(a);
    OXL_ADD(a, &f->models, stretch);
  }
  OXL_ADD(a, &f->stretches, stretch);
  oxl_append_words(a, &f->base, a->block.items, a->block.count);
}

void oxl_end_block(oxl_assembly *a, oxl_block_family *family) {
  if (a->failed) return;
  if (family->count < OXL_FEW_CASES) { /* These run where they lie. */
    OXL_ADD(a, &family->stretches, (oxl_stretch){family->count, keep_block(a)});
  } else if (!extends_stretch(a, family)) {
    close_stretch(a, family);
    open_stretch(a, family);
  }
  family->count++;
  a->block.count = a->block_remarks.count = 0;
}

static int64_t store_families(oxl_assembly *a, size_t *workspace) {
  oxl_family *table = oxl_assembly_alloc(a, a->families.count, sizeof *table);
  for (size_t i = 0; !a->failed && i < a->families.count; i++) {
    oxl_block_family *f = a->families.items[i];
    close_stretch(a, f);
    int64_t patches =
        append_weights(a, f->patches.items, f->patches.count * sizeof(oxl_patch_of_word), WORD);
    for (size_t k = 0; k < f->stretches.count; k++)
      f->stretches.items[k].patches =
          patches + f->stretches.items[k].patches * (int64_t)sizeof(oxl_patch_of_word);
    table[i] = (oxl_family){
        append_weights(a, f->stretches.items, f->stretches.count * sizeof(oxl_stretch), WORD),
        (int64_t)f->stretches.count, (int64_t)*workspace};
    *workspace += f->room;
  }
  return a->failed ? 0 : append_weights(a, table, a->families.count * sizeof *table, WORD);
}

/* ---- The workspace ---- */

oxl_room *oxl_new_room(oxl_assembly *a, oxl_floor *floor, int node) {
  oxl_room *room = oxl_assembly_alloc(a, 1, sizeof *room);
  if (!room) return &a->no_room;
  *room = (oxl_room){a->region_count++, .first_node = node, .last_node = node};
  OXL_ADD(a, &floor->rooms, room);
  return room;
}

static int by_first_node(const void *left, const void *right) {
  const oxl_room *a = *(oxl_room *const *)left, *b = *(oxl_room *const *)right;
  return a->first_node != b->first_node ? a->first_node - b->first_node : a->region - b->region;
}

/* Each room takes the lowest gap among those in use, which are kept in order of address. */
static size_t lay_out(oxl_assembly *a, oxl_floor *floor) {
  size_t count = floor->rooms.count, end = 0, used = 0;
  oxl_room **rooms = floor->rooms.items;
  oxl_room **in_use = (oxl_room **)oxl_assembly_alloc(a, count + 1, sizeof *in_use);
  if (a->failed || !count) return 0;
  qsort((void *)rooms, count, sizeof *rooms, by_first_node);
  for (size_t i = 0; i < count; i++)
    if (rooms[i]->twin) rooms[i]->twin->last_node = rooms[i]->last_node;
  for (size_t i = 0; i < count; i++) {
    oxl_room *room = rooms[i];
    for (int k = 0; k < 2 && room->floors[k]; k++) oxl_need_room(room, lay_out(a, room->floors[k]));
    room->bytes = round_up(room->bytes, a->alignment);
    size_t kept = 0, at = 0;
    for (size_t k = 0; k < used; k++)
      if (in_use[k]->last_node >= room->first_node) in_use[kept++] = in_use[k];
    for (used = kept; at < used && in_use[at]->offset < room->offset + room->bytes; at++)
      room->offset = in_use[at]->offset + in_use[at]->bytes;
    memmove((void *)(in_use + at + 1), (void *)(in_use + at), (used++ - at) * sizeof *in_use);
    in_use[at] = room;
    if (room->offset + room->bytes > end) end = room->offset + room->bytes;
  }
  return end;
}

static void point_at_rooms(oxl_assembly *a, const oxl_floor *floor, size_t start) {
  for (size_t i = 0; i < floor->rooms.count; i++) {
    const oxl_room *room = floor->rooms.items[i];
    for (int k = 0; k < 2 && room->floors[k]; k++)
      point_at_rooms(a, room->floors[k], start + room->offset);
    if (!room->floors[0])
      OXL_WRITE(a, OXL_DO_POINT, room->region, OXL_PLACE(OXL_WORKSPACE, start + room->offset));
  }
}

oxl_printed_plan oxl_finish_assembly(oxl_assembly *a, oxl_floor *floor,
                                     const oxl_block_family *entry, int inputs, int outputs) {
  oxl_printed_plan plan = {
      .input_count = inputs, .output_count = outputs, .alignment = (int64_t)a->alignment};
  size_t workspace = (size_t)a->region_count * POINTER_BYTES;
  if (a->branches) plan.families = store_families(a, &workspace);
  for (size_t i = 0; i < a->seeds.count; i++, workspace += WORD) {
    OXL_WRITE(a, OXL_DO_POINT, a->seeds.items[i], OXL_PLACE(OXL_WORKSPACE, workspace));
    OXL_WRITE(a, OXL_DO_SEED, OXL_PLACE(OXL_WORKSPACE, workspace), (int64_t)(i + 1) * 0x9e3779b9);
  }
  workspace = round_up(workspace, a->alignment);
  plan.scratch = (int64_t)(workspace + lay_out(a, floor));
  plan.scratch_bytes = (int64_t)round_up(a->scratch_bytes, a->alignment);
  if (a->failed) return plan;
  point_at_rooms(a, floor, workspace);
  OXL_WRITE(a, OXL_DO_GO, entry->stretches.items[0].code);
  plan.start = keep_block(a);
  append_weights(a, NULL, 0, WORD);
  if (a->failed) return plan;
  uint32_t of_weights = oxl_hash_bytes((const uint8_t *)a->weights.data, a->weights.size);
  uint32_t of_code = oxl_hash_bytes((const uint8_t *)a->code.items, a->code.count * WORD);
  plan.fingerprint = (int64_t)((uint64_t)(of_weights >> 1) << 32 | of_code);
  memcpy(a->weights.data, &plan.fingerprint, WORD);
  plan.code = a->code.items;
  return plan;
}
