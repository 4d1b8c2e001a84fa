/* Parameters travel as bytes, so their enums must have one size everywhere. Compilers for
 * microcontrollers would shrink them. */
#ifndef OXL_KERNELS_ENUMS_H
#define OXL_KERNELS_ENUMS_H

#if defined(__ARM_SIZEOF_MINIMAL_ENUM) && __ARM_SIZEOF_MINIMAL_ENUM < 4
#define OXL_32_BITS __attribute__((mode(SI)))
#else
#define OXL_32_BITS
#endif

#endif
