# src/kernels/vector is compiled once per instruction set, src/kernels/integer for each set's dot
# product of bytes as well, and src/kernels/scalar once.
file(GLOB vector_kernels CONFIGURE_DEPENDS src/kernels/vector/*.c)
file(GLOB integer_kernels CONFIGURE_DEPENDS src/kernels/integer/*.c)
file(GLOB scalar_kernels CONFIGURE_DEPENDS src/kernels/scalar/*.c)

add_library(oxl_kernels STATIC ${scalar_kernels})
# Contraction is off so that a result never depends on where the compiler fused a multiply.
set(kernel_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -Wno-psabi
                 $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
string(REGEX MATCH "^(aarch64|arm64)$" on_arm ${CMAKE_SYSTEM_PROCESSOR})
if(on_arm) # gcc would move a tile's loads up until its sums no longer fit the registers.
  list(APPEND kernel_flags $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
if(OXL_SANITIZE) # Here the tests do spend their time.
  list(APPEND kernel_flags -O1)
endif()
target_compile_options(oxl_kernels PRIVATE ${kernel_flags})

function(add_instruction_set name sources)
  add_library(oxl_kernels_${name} OBJECT ${sources})
  string(TOUPPER ${name} upper)
  target_compile_definitions(oxl_kernels_${name} PRIVATE OXL_BUILD_${upper})
  target_compile_options(oxl_kernels_${name} PRIVATE ${kernel_flags} ${ARGN})
  target_sources(oxl_kernels PRIVATE $<TARGET_OBJECTS:oxl_kernels_${name}>)
endfunction()

list(APPEND vector_kernels ${integer_kernels})
add_instruction_set(portable "${vector_kernels}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT (OXL_SANITIZE_THREADS OR OXL_COVERAGE))
  add_compile_definitions(OXL_HAVE_X86_KERNELS)
  set(avx2 -mavx2 -mfma -mf16c)
  add_instruction_set(avx2 "${vector_kernels}" ${avx2})
  add_instruction_set(avxvnni "${integer_kernels}" ${avx2} -mavxvnni -DOXL_BUILD_AVX2)
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c -mprefer-vector-width=512)
  add_instruction_set(avx512 "${vector_kernels}" ${avx512})
  add_instruction_set(avx512vnni "${integer_kernels}" ${avx512} -mavx512vnni -DOXL_BUILD_AVX512)
elseif(on_arm)
  add_compile_definitions(OXL_HAVE_ARM_KERNELS)
  add_instruction_set(neondot "${integer_kernels}" -march=armv8.2-a+dotprod)
endif()
