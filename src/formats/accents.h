/* An é is one character, or an e and an accent. macOS names files in the second way and people
 * type the first, so where a list names files, classes or inputs, the two must count as one. */
#ifndef OXL_FORMATS_ACCENTS_H
#define OXL_FORMATS_ACCENTS_H

#include "base/memory.h"

/* As oxl_utf8_next on a string that is not empty, but with the accents that follow joined in. */
int32_t oxl_take_letter(const char **text);
/* A copy in one spelling or the other; NULL when memory runs out. */
char *oxl_join_accents(oxl_arena *arena, const char *text);
char *oxl_part_accents(oxl_arena *arena, const char *text);

#endif
