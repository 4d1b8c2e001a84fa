# Files that are built into a program as C arrays.
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

function(embed target name folder patterns)
  set(source ${PROJECT_BINARY_DIR}/embedded_${name}.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=embedded_${name} -DFOLDER=${folder} -DPATTERNS=${patterns}
            -DOUTPUT=${source} -P ${embed_script}
    DEPENDS ${embed_script} ${ARGN}
    COMMENT "Embedding the ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

function(embed_examples target)
  set(examples digits/model.onnx digits/image.npy digits/lesson.txt
               first-steps/arithmetic.txt first-steps/dense.txt)
  list(JOIN examples "," example_patterns)
  list(TRANSFORM examples PREPEND ${PROJECT_SOURCE_DIR}/examples/)
  embed(${target} example ${PROJECT_SOURCE_DIR}/examples ${example_patterns} ${examples})
endfunction()
