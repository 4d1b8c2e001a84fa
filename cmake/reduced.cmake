# An inference-only libonnxlab with the operators of OXL_OPS_CONFIG. See docs/small-runtimes.md.
include(cmake/reduced/config.cmake)
include(cmake/reduced/operators.cmake)

set(generated ${PROJECT_BINARY_DIR}/chosen)
file(GLOB family_files CONFIGURE_DEPENDS src/ops/families/*.c)
file(GLOB pass_files CONFIGURE_DEPENDS src/passes/*.c)
set(signature_file ${PROJECT_SOURCE_DIR}/src/ops/signatures.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${OXL_OPS_CONFIG} ${family_files}
                                       ${pass_files} ${signature_file})

read_operator_config("${OXL_OPS_CONFIG}" listed extras)
list_operators(all_operators)
choose_listed("${listed}" kept)
add_what_passes_make(kept)
list(JOIN kept " " names)
message(STATUS "Operators: ${names}")
write_families("${kept}" families)
write_signatures("${kept}")
write_choice("${kept}" "${extras}")

include_directories(BEFORE ${generated})
add_compile_definitions(OXL_REDUCED NDEBUG)
if(NOT APPLE AND NOT OXL_SANITIZE)
  add_compile_options(-fno-asynchronous-unwind-tables -fno-unwind-tables)
endif()
set(for_size $<IF:$<C_COMPILER_ID:GNU>,-Os,-Oz>)
include(cmake/reduced/kernels.cmake)

file(GLOB sources CONFIGURE_DEPENDS src/base/*.c src/graph/*.c src/formats/onnx/*.c src/ops/*.c
     src/passes/*.c src/lower/*.c src/engine/*.c)
list(FILTER sources EXCLUDE REGEX "/onnx/(amend|pb|save|scratch|side_files|write_[a-z]*)\\.c$")
add_library(oxl STATIC ${sources} ${families} src/formats/sniff.c src/formats/wire.c
                       src/formats/wire_writer.c src/tools/inspect.c src/tools/load.c)
target_compile_options(oxl PRIVATE ${for_size}) # The kernels do the work.
set_source_files_properties(${families} src/ops/signature.c PROPERTIES COMPILE_OPTIONS -Wno-unused)
target_link_libraries(oxl PUBLIC oxl_kernels Threads::Threads m)

# These operators alone need more than libc.
if(RegexFullMatch IN_LIST kept OR Tokenizer IN_LIST kept OR ImageDecoder IN_LIST kept)
  find_package(PkgConfig)
endif()
function(link_for operator feature)
  if(operator IN_LIST kept AND PKG_CONFIG_FOUND)
    pkg_check_modules(${feature} IMPORTED_TARGET ${ARGN})
  endif()
  if(operator IN_LIST kept AND ${feature}_FOUND)
    target_link_libraries(oxl PUBLIC PkgConfig::${feature})
    target_compile_definitions(oxl PRIVATE OXL_HAS_${feature})
  elseif(operator IN_LIST kept)
    message(WARNING "${operator} will refuse to run, since pkg-config does not find: ${ARGN}")
  endif()
endfunction()
link_for(RegexFullMatch PCRE2 libpcre2-8)
link_for(Tokenizer PCRE2 libpcre2-8)
link_for(ImageDecoder PICTURES libpng libjpeg libexif)
if(ImageDecoder IN_LIST kept)
  target_sources(oxl PRIVATE src/formats/picture/decode.c src/formats/picture/netpbm.c)
endif()

include(cmake/api.cmake)
if(NOT APPLE)
  # Its tables of pointers would take 24 bytes for each. Only a loader this new can unpack them.
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
  check_c_source_compiles("#include <features.h>
    int main(void) { _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); }" OXL_PACKS_RELOCATIONS)
  if(OXL_PACKS_RELOCATIONS)
    target_link_options(onnxlab_shared PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endif()
