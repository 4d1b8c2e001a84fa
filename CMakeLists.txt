cmake_minimum_required(VERSION 3.20)
if(SKBUILD) # Under pip. It comes first, since project() fails without a compiler.
  execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/scripts/setup.sh advise build page
                  RESULT_VARIABLE failed ERROR_VARIABLE advice)
  if(failed)
    message(FATAL_ERROR "${advice}")
  endif()
endif()
project(onnxlab VERSION 0.1.0 LANGUAGES C)

option(OXL_WERROR "Treat warnings as errors" OFF)
option(OXL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(OXL_TESTS "Build the C tests (needs cmocka)" OFF)
set(OXL_OPS_CONFIG "" CACHE FILEPATH "Build only a small libonnxlab, for this file of onnxlab ops")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The program and the shared libraries are made of the same objects.
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${OXL_WERROR}>:-Werror>)
add_compile_options(-ffunction-sections -fdata-sections)
add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE)
include_directories(src include)
if(OXL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1 -O1)
  add_compile_definitions(OXL_SANITIZED)
  add_link_options(-fsanitize=address,undefined)
endif()

set_source_files_properties(src/base/version.c PROPERTIES COMPILE_DEFINITIONS
                            OXL_VERSION="${PROJECT_VERSION}")

if(EMSCRIPTEN)
  include(cmake/wasm.cmake)
  return()
endif()

find_package(Threads REQUIRED)
if(OXL_OPS_CONFIG)
  include(cmake/reduced.cmake)
  return()
endif()
find_package(PkgConfig REQUIRED)

include(cmake/kernels.cmake)
include(cmake/library.cmake)
include(cmake/api.cmake)
include(cmake/program.cmake OPTIONAL)
include(cmake/python.cmake)
include(cmake/package.cmake)
if(OXL_TESTS)
  include(cmake/tests.cmake)
  include(cmake/examples.cmake)
endif()
