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

# Adding a back end takes nothing but src/backends/NAME/adapter.c.
file(GLOB backends CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/backends
     src/backends/*/adapter.c)
list(TRANSFORM backends REPLACE "/adapter\\.c" "")
list(PREPEND backends compiled ort) # People see them in this order.
list(REMOVE_DUPLICATES backends)
foreach(name ${backends})
  string(MAKE_C_IDENTIFIER oxl_${name}_adapter symbol)
  string(APPEND adapters " X(${symbol}, \"${name}\")")
endforeach()
list(JOIN backends ", " backends)
string(REGEX REPLACE ", ([^,]*)$" " or \\1" backends "${backends}")
file(CONFIGURE OUTPUT generated/other_backends.h CONTENT
     "#define OXL_OTHER_BACKENDS(X)${adapters}\n#define OXL_OTHER_BACKEND_NAMES \"${backends}\"\n")

target_include_directories(oxl PUBLIC ${PROJECT_BINARY_DIR}/generated)
