# Builds the examples against an installed onnxlab:
#
#   cmake -S examples/c -B build/examples && cmake --build build/examples
cmake_minimum_required(VERSION 3.16)
project(onnxlab_examples C)

set(LIBRARY onnxlab::onnxlab CACHE STRING "Or onnxlab::static")
find_package(onnxlab REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${LIBRARY} Threads::Threads m)
endforeach()
