# The workbench: its server's library, and the page and the examples as C arrays.
option(OXL_PAGE "Build the workbench's page into the program (needs npm)" ON)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
target_link_libraries(onnxlab PRIVATE PkgConfig::MICROHTTPD)

set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
set(page_script ${PROJECT_SOURCE_DIR}/cmake/page.cmake)
set(page_folder ${PROJECT_BINARY_DIR}/page)

function(embed name folder patterns)
  set(source ${PROJECT_BINARY_DIR}/embedded_${name}.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=embedded_${name} -DFOLDER=${folder} -DPATTERNS=${patterns}
            -DOUTPUT=${source} -P ${embed_script}
    DEPENDS ${embed_script} ${ARGN}
    COMMENT "Embedding the ${name}"
    VERBATIM)
  target_sources(onnxlab PRIVATE ${source})
endfunction()

set(examples digits/model.onnx digits/image.npy digits/lesson.txt
             first-steps/arithmetic.txt first-steps/dense.txt)
list(JOIN examples "," example_patterns)
list(TRANSFORM examples PREPEND ${PROJECT_SOURCE_DIR}/examples/)
embed(example ${PROJECT_SOURCE_DIR}/examples ${example_patterns} ${examples})

# Looked for on every build, so that the page appears once npm has been installed.
if(OXL_PAGE)
  add_custom_target(
    page
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/web -DOUTPUT=${page_folder} -P
            ${page_script}
    BYPRODUCTS ${page_folder}.stamp
    COMMENT "Checking the page"
    VERBATIM)
  add_dependencies(onnxlab page)
  embed(page ${page_folder} "*" ${page_folder}.stamp)
else()
  embed(page ${page_folder} "")
endif()
