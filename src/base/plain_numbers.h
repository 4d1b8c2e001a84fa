/* A program that embeds the library may have set a locale in which 0.5 is written 0,5. Code that
 * reads or writes numbers as text runs between these two, which affect only the calling thread. */
#ifndef OXL_BASE_PLAIN_NUMBERS_H
#define OXL_BASE_PLAIN_NUMBERS_H

void *oxl_plain_numbers_begin(void); /* Gives what the other takes. */
void oxl_plain_numbers_end(void *before);

#endif
