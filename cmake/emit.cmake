# src/emit, with the sources that it copies into bundles.
file(GLOB emit_sources CONFIGURE_DEPENDS src/emit/*.c)
target_sources(oxl PRIVATE ${emit_sources})

include(cmake/embedded.cmake)

set(patterns src/kernels/*.h src/kernels/*/*.[ch] src/emit/runtime/*.h include/onnxlab/dtype.h
             src/emit/templates/*.in src/emit/templates/*/*.in src/emit/templates/*/*/*.in
             scripts/xcframework.sh)
file(GLOB files CONFIGURE_DEPENDS ${patterns})
embed(oxl oxl_embedded_sources ${PROJECT_SOURCE_DIR} "${patterns}" ${files})

# Which kernel source needs which other is read from their objects, so it cannot go stale.
set(symbols ${PROJECT_BINARY_DIR}/kernel_symbols.txt)
set(objects $<TARGET_OBJECTS:oxl_kernels_portable> $<TARGET_OBJECTS:oxl_kernels>)
add_custom_command(
  OUTPUT ${symbols}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOUTPUT=${symbols} "-DOBJECTS=${objects}" -P
          ${PROJECT_SOURCE_DIR}/cmake/kernel_symbols.cmake
  DEPENDS oxl_kernels ${PROJECT_SOURCE_DIR}/cmake/kernel_symbols.cmake
  VERBATIM)
embed(oxl oxl_embedded_symbols ${PROJECT_BINARY_DIR} kernel_symbols.txt ${symbols})
