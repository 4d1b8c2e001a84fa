# Files that are built into a program as C arrays.
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

# Gives the target the list `name`. Further arguments are what it depends on.
function(embed target name folder patterns)
  set(source ${PROJECT_BINARY_DIR}/${name}.c)
  list(JOIN patterns "," patterns)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFOLDER=${folder} -DPATTERNS=${patterns}
            -DOUTPUT=${source} -P ${embed_script}
    DEPENDS ${embed_script} ${ARGN}
    COMMENT "Writing ${name}.c"
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

function(embed_examples target)
  set(examples digits/model.onnx digits/image.npy digits/lesson.txt
               first-steps/arithmetic.txt first-steps/dense.txt)
  list(TRANSFORM examples PREPEND ${PROJECT_SOURCE_DIR}/examples/ OUTPUT_VARIABLE paths)
  embed(${target} embedded_example ${PROJECT_SOURCE_DIR}/examples "${examples}" ${paths})
endfunction()
