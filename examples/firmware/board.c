/* Arm's MPS2 boards, with files and a console on the host. */
#include "board.h"

#include <string.h>

enum { OPEN = 1, CLOSE = 2, PRINT = 4, WRITE = 5, READ = 6, EXIT = 0x20 };
enum { READ_BINARY = 1, WRITE_BINARY = 5, APPLICATION_EXIT = 0x20026 };

static intptr_t ask_host(int request, const void *arguments) {
  register intptr_t result __asm__("r0") = request;
  register const void *second __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(second) : "memory");
  return result;
}

static bool transfer(const char *file, int mode, int request, const void *data, size_t size) {
  intptr_t handle = ask_host(OPEN, (intptr_t[]){(intptr_t)file, mode, (intptr_t)strlen(file)});
  if (handle < 0) return false;
  intptr_t left = ask_host(request, (intptr_t[]){handle, (intptr_t)data, (intptr_t)size});
  return ask_host(CLOSE, &handle) == 0 && left == 0;
}

bool board_read(const char *file, void *data, size_t size) {
  return transfer(file, READ_BINARY, READ, data, size);
}

bool board_write(const char *file, const void *data, size_t size) {
  return transfer(file, WRITE_BINARY, WRITE, data, size);
}

void board_print(const char *text) { ask_host(PRINT, text); }

void board_print_number(uint32_t number) {
  if (number > 9) board_print_number(number / 10);
  board_print((char[]){(char)('0' + number % 10), '\0'});
}

void board_exit(int status) {
  for (;;) ask_host(EXIT, (intptr_t[]){APPLICATION_EXIT, status});
}

/* The board's counter, at 25 MHz. */
uint32_t board_nanoseconds(void) { return *(volatile uint32_t *)0x40028018 * 40; }
