/* The Makefile gives FLASH_BYTES, RAM_BYTES and STACK_BYTES. A program that needs more does not
 * link. The stack comes first, so that it cannot overflow into data. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = FLASH_BYTES
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) . = ALIGN(4); } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .stack (NOLOAD) : { stack_bottom = .; . += STACK_BYTES; stack_top = .; } > RAM
  .data : { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : { *(.bss .bss.* COMMON) . = ALIGN(4); zeros_end = .; } > RAM
  data_image = LOADADDR(.data);
}
