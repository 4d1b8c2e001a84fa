# The workbench: its server's library, and the page and the examples as C arrays.
option(OXL_PAGE "Build the workbench's page into the program (needs npm)" ON)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
target_link_libraries(onnxlab PRIVATE PkgConfig::MICROHTTPD)

set(page_script ${PROJECT_SOURCE_DIR}/cmake/page.cmake)
set(page_folder ${PROJECT_BINARY_DIR}/page)

include(cmake/embedded.cmake)
embed_examples(onnxlab)

# Looked for on every build, so that the page appears once npm has been installed.
if(OXL_PAGE)
  add_custom_target(
    page
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/web -DOUTPUT=${page_folder} -P
            ${page_script}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/web -DOUTPUT=${OXL_PROGRAM_FOLDER}/runtimes
            -P ${PROJECT_SOURCE_DIR}/cmake/runtimes.cmake
    BYPRODUCTS ${page_folder}.stamp
    COMMENT "Checking the page"
    VERBATIM)
  add_dependencies(onnxlab page)
  embed(onnxlab embedded_page ${page_folder} "*" ${page_folder}.stamp)
  install(DIRECTORY ${OXL_PROGRAM_FOLDER}/runtimes DESTINATION share/onnxlab OPTIONAL)
else()
  embed(onnxlab embedded_page ${page_folder} "")
endif()
