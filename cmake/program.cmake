file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/apps/*.c)
list(FILTER program_sources EXCLUDE REGEX "/src/apps/(wasm|onnxifi)/")

# Plug-ins call the C API, so the program holds all of it and exports it.
add_executable(onnxlab ${program_sources} $<TARGET_OBJECTS:oxl>)
set_target_properties(onnxlab PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(onnxlab PRIVATE OXL_VERSION="${PROJECT_VERSION}")
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
target_link_libraries(onnxlab PRIVATE PkgConfig::EDIT oxl)

set(OXL_PROGRAM_FOLDER ${PROJECT_BINARY_DIR} CACHE PATH "Where the onnxlab program is put")
set_target_properties(onnxlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OXL_PROGRAM_FOLDER})

if(CMAKE_CROSSCOMPILING_EMULATOR) # For the end-to-end tests, which start one program.
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  file(GENERATE OUTPUT emulated
       CONTENT "#!/bin/sh\nexec '${emulator}' '$<TARGET_FILE:onnxlab>' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()

include(cmake/web.cmake OPTIONAL)
