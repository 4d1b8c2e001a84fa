# The libraries at the core's edges, compiled for WebAssembly from the sources that
# scripts/wasm_sources.sh unpacks. Their own builds would spend minutes probing the compiler.
set(OXL_WASM_SOURCES ${PROJECT_SOURCE_DIR}/build/wasm-sources CACHE PATH
    "Holds the libraries' sources, in a folder each")
set(configured ${PROJECT_BINARY_DIR}/edges)

set(json_inline inline)
set(json_have_long_long 1)
set(json_have_localeconv 0)
set(json_have_atomic_builtins 1)
set(json_have_sync_builtins 1)
configure_file(${OXL_WASM_SOURCES}/jansson/src/jansson_config.h.in ${configured}/jansson_config.h)
file(CONFIGURE OUTPUT ${configured}/jansson_private_config.h CONTENT "")
file(GLOB jansson_sources ${OXL_WASM_SOURCES}/jansson/src/*.c)
set_source_files_properties(${jansson_sources} PROPERTIES COMPILE_DEFINITIONS
  "HAVE_STDINT_H;HAVE_UNISTD_H;HAVE_ATOMIC_BUILTINS;HAVE_SCHED_H;HAVE_SCHED_YIELD;DTOA_ENABLED=0")

add_library(oxl_edges STATIC ${jansson_sources} ${OXL_WASM_SOURCES}/libcsv/libcsv.c)
target_compile_options(oxl_edges PRIVATE -w)
target_compile_definitions(oxl_edges INTERFACE OXL_HAS_CSV)
target_include_directories(oxl_edges SYSTEM PUBLIC ${configured} ${OXL_WASM_SOURCES}/jansson/src
                           ${OXL_WASM_SOURCES}/libcsv)
