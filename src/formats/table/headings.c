#include "formats/table/headings.h"

#include <ctype.h>

#include "base/random.h"
#include "formats/accents.h"

typedef struct oxl_name_entry {
  uint64_t letters; /* Their hash. */
  const struct oxl_name_entry *next;
} name_entry;

/* In lower case; 0 for a space or punctuation. */
static int32_t take_letter(const char **at) {
  int32_t c = oxl_take_letter(at);
  return c < 0 || c > 0x7f ? c : isalnum(c) ? tolower(c) : 0;
}

/* 0 at the end. */
static int32_t next_letter(const char **at) {
  int32_t letter = 0;
  while (**at && !letter) letter = take_letter(at);
  return letter;
}

oxl_name_match oxl_match_heading(const char *heading, const char *name) {
  size_t size = strlen(name);
  if (!next_letter(&(const char *){heading}))
    return size && !strcmp(heading, name) ? OXL_SAME_NAME : OXL_OTHER_NAME;
  if (strncmp(heading, name, size) == 0 && !heading[size]) return OXL_SAME_NAME;
  if (size && strncmp(heading, name, size) == 0 && heading[size] == '[' &&
      isdigit((unsigned char)heading[size + 1]))
    return OXL_PART_NAME;
  for (;;) {
    int32_t letter = next_letter(&name);
    if (next_letter(&heading) != letter) return OXL_OTHER_NAME;
    if (!letter) return OXL_LIKE_NAME;
  }
}

static uint64_t add_letter(uint64_t letters, const char **at) {
  int32_t letter = take_letter(at);
  return letter ? oxl_hash_mix(letters, (uint64_t)letter) : letters;
}

bool oxl_index_names(oxl_name_index *index, const oxl_reading *reading) {
  *index = (oxl_name_index){reading, oxl_alloc(reading->wanted_count, sizeof(name_entry))};
  for (size_t i = 0; index->entries && i < reading->wanted_count; i++) {
    name_entry *entry = &index->entries[i];
    for (const char *at = reading->wanted[i].name; *at;)
      entry->letters = add_letter(entry->letters, &at);
    entry->next = oxl_map_get(&index->by_letters, &entry->letters, sizeof entry->letters);
    if (!oxl_map_put(&index->by_letters, &entry->letters, sizeof entry->letters, entry))
      return false;
  }
  return index->entries;
}

void oxl_name_index_free(oxl_name_index *index) {
  oxl_free(index->entries);
  oxl_map_free(&index->by_letters);
}

/* A name has the letters of the whole heading, or of what comes before an index such as [3]. */
static bool next_stem(oxl_name_cursor *at) {
  const char *end = at->heading + at->stem_size;
  if (!*end) return false;
  do {
    at->letters = add_letter(at->letters, &end);
  } while (*end && (*end != '[' || !isdigit((unsigned char)end[1])));
  at->stem_size = (size_t)(end - at->heading);
  at->next = oxl_map_get(&at->index->by_letters, &at->letters, sizeof at->letters);
  return true;
}

bool oxl_next_name(oxl_name_cursor *at) {
  do {
    while (at->next) {
      at->wanted = (size_t)(at->next - at->index->entries);
      at->next = at->next->next;
      at->match = oxl_match_heading(at->heading, at->index->reading->wanted[at->wanted].name);
      if (at->match) return true;
    }
  } while (next_stem(at));
  return false;
}
