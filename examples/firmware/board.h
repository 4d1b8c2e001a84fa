/* What the program needs of a board. board.c has it for qemu, or a debugger with semihosting. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool board_read(const char *file, void *data, size_t size);
bool board_write(const char *file, const void *data, size_t size);
void board_print(const char *text);
void board_print_number(uint32_t number);
_Noreturn void board_exit(int status);

uint32_t board_nanoseconds(void);
uint32_t board_stack_used(void); /* The most so far, in bytes. */

#endif
