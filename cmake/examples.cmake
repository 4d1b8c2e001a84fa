# The C examples, as tests of both libraries and of the headers.
function(example_test name library expected)
  add_executable(example_${name} examples/c/${name}.c)
  target_link_libraries(example_${name} PRIVATE ${library} Threads::Threads m)
  add_test(NAME example_${name} COMMAND example_${name} ${ARGN})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}\n$"
                                                  FAIL_REGULAR_EXPRESSION "error|Sanitizer")
endfunction()

set(digits ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx)
example_test(run onnxlab_shared "It is a 7 .[0-9]+%." ${digits})
example_test(inspect $<IF:$<BOOL:${instrumented}>,onnxlab_shared,onnxlab_static>
             "Softmax.*can run it" ${digits})
example_test(threads onnxlab_shared "4 threads ran 400 times" ${digits})
example_test(edit onnxlab_shared "Saved edited.onnx" ${digits} edited.onnx)
example_test(custom_operator onnxlab_shared "y = 0 2 6 12")
example_test(decode onnxlab_shared "The cache holds 4 tokens")
example_test(devices onnxlab_shared "20 requests gave 200 scores" ${digits})

add_test(NAME library_exports
         COMMAND sh ${PROJECT_SOURCE_DIR}/tests/check_exports.sh ${CMAKE_NM}
                 ${PROJECT_SOURCE_DIR}/include/onnxlab $<TARGET_FILE:onnxlab_shared>
                 $<TARGET_FILE:onnxlab_static>)
set_tests_properties(library_exports PROPERTIES DISABLED ${instrumented})

find_program(OXL_CXX NAMES clang++ c++)
if(OXL_CXX)
  add_test(NAME headers_in_cxx
           COMMAND ${OXL_CXX} -std=c++11 -Wall -Wextra -pedantic -Werror -fsyntax-only -x c++
                   ${PROJECT_SOURCE_DIR}/include/onnxlab/onnxlab.h)
endif()
