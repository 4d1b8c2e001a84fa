file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     src/base/*.c src/graph/*.c src/formats/*.c src/ops/*.c src/passes/*.c src/lower/*.c
     src/engine/*.c src/host/*.c src/backends/*.c src/tools/*.c src/workspace/*.c)

add_library(oxl STATIC ${library_sources})
target_link_libraries(oxl PUBLIC oxl_kernels)
if(NOT EMSCRIPTEN)
  include(cmake/edges.cmake)
  include(cmake/emit.cmake)
endif()

# Adding a family of operators takes nothing but its file.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/ops/families
     src/ops/families/*.c)
list(TRANSFORM families REPLACE "(.*)\\.c" "X(\\1)")
list(JOIN families " " families)
file(CONFIGURE OUTPUT generated/op_families.h CONTENT "#define FAMILIES(X) ${families}\n")
target_include_directories(oxl PRIVATE ${PROJECT_BINARY_DIR}/generated)
