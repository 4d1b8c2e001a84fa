file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/apps/*.c)

add_executable(onnxlab ${program_sources})
target_compile_definitions(onnxlab PRIVATE OXL_VERSION="${PROJECT_VERSION}")
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
target_link_libraries(onnxlab PRIVATE PkgConfig::EDIT oxl)

set(OXL_PROGRAM_FOLDER ${PROJECT_BINARY_DIR} CACHE PATH "Where the onnxlab program is put")
set_target_properties(onnxlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OXL_PROGRAM_FOLDER})

include(cmake/web.cmake OPTIONAL)
