#include "base/plain_numbers.h"

#include <locale.h>
#include <pthread.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static locale_t plain;

static void find_plain(void) { plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

void *oxl_plain_numbers_begin(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_plain);
  return uselocale(plain);
}

void oxl_plain_numbers_end(void *before) { uselocale(before); }
