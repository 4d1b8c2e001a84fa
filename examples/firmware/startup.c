/* Starts a Cortex-M, with no C library start-up and no heap. */
#include <stdint.h>

#include "board.h"

/* From firmware.ld. */
extern uint32_t stack_bottom[], stack_top[], data_image[], data_start[], data_end[], zeros_end[];

enum { PAINT = 0x5aa5c33c };

int main(void);
void reset(void);

void reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t *)0xe000ed88 |= 15 << 20; /* Turns the floating-point unit on. */
  __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
  volatile uint32_t *to = data_start;
  for (const uint32_t *from = data_image; to < data_end;) *to++ = *from++;
  while (to < zeros_end) *to++ = 0;
  uint32_t *in_use;
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
  for (to = stack_bottom; to < in_use;) *to++ = PAINT;
  board_exit(main());
}

uint32_t board_stack_used(void) {
  const uint32_t *word = stack_bottom;
  while (*word == PAINT) word++;
  return (uint32_t)(stack_top - word) * sizeof *word;
}

static void fault(void) {
  board_print("fault\n");
  board_exit(1);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
