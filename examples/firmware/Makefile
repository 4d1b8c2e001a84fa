# Two models as firmware for a Cortex-M4, and a run of it on qemu.
#
#   make run FIRST=kws.tflite SECOND=other.onnx
#
# By default both are the digits example, quantized.

ONNXLAB ?= ../../build/onnxlab
BUILD ?= ../../build/firmware
FIRST ?= $(BUILD)/digits.onnx
SECOND ?= $(BUILD)/digits.onnx
FLASH ?= 64K
RAM ?= 24K
STACK ?= 4K
CPU ?= -mcpu=cortex-m4 -mfloat-abi=hard

FLAGS = $(CPU) -mthumb -std=c11 -Os -Wall -Wextra -Werror -ffunction-sections -fdata-sections \
        -fno-math-errno
LIMITS = --defsym=FLASH_BYTES=$(FLASH),--defsym=RAM_BYTES=$(RAM),--defsym=STACK_BYTES=$(STACK)

.PHONY: all run

# With nothing to give it a heap, a program that called malloc would not link.
all: $(filter $(BUILD)/digits.onnx,$(FIRST) $(SECOND))
	mkdir -p $(BUILD)
	$(ONNXLAB) compile "$(FIRST)" --target cortex-m --name first -o $(BUILD)/first
	$(ONNXLAB) compile "$(SECOND)" --target cortex-m --name second -o $(BUILD)/second
	arm-none-eabi-gcc $(FLAGS) -I$(BUILD) -I$(BUILD)/first -I$(BUILD)/second *.c \
	  $(BUILD)/first/*.c $(BUILD)/first/kernels/*.c $(BUILD)/second/*.c $(BUILD)/second/kernels/*.c \
	  -nostartfiles --specs=nano.specs -lm -o $(BUILD)/firmware.elf \
	  -Wl,$(LIMITS),-T,firmware.ld,--gc-sections,--fatal-warnings,--print-memory-usage

# With -icount, an instruction takes a nanosecond.
run: all
	cd $(BUILD) && qemu-system-arm -M mps2-an386 -display none -serial none -monitor none \
	  -semihosting -icount shift=0 -kernel firmware.elf

$(BUILD)/digits.onnx:
	mkdir -p $(BUILD)
	$(ONNXLAB) quantize ../digits/model.onnx --calibrate ../digits/zero_to_nine.npy -o $@
