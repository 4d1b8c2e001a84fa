# Two ONNXIFI libraries from the same sources: for ONNX's interface, and for foxi's.
file(GLOB onnxifi_sources CONFIGURE_DEPENDS src/apps/onnxifi/*.c)

foreach(name onnxifi foxi)
  add_library(oxl_${name}_objects OBJECT ${onnxifi_sources})
  target_link_libraries(oxl_${name}_objects PUBLIC oxl)
  add_library(onnxlab_${name} SHARED)
  target_link_libraries(onnxlab_${name} PRIVATE oxl_${name}_objects)
  # Only ONNXIFI's own names are exported, and calls to them stay within: the dispatcher has them too.
  if(APPLE)
    target_link_options(onnxlab_${name} PRIVATE LINKER:-dead_strip,-exported_symbol,_onnx*)
  else()
    target_link_options(onnxlab_${name} PRIVATE
                        LINKER:--gc-sections,--as-needed,-Bsymbolic,--exclude-libs,ALL)
  endif()
endforeach()
target_compile_definitions(oxl_foxi_objects PUBLIC OXL_FOXI)

set_target_properties(onnxlab_onnxifi PROPERTIES OUTPUT_NAME onnxifi-onnxlab
                                                 LIBRARY_OUTPUT_DIRECTORY ${OXL_PROGRAM_FOLDER})
set_target_properties(onnxlab_foxi PROPERTIES OUTPUT_NAME onnxifi
                                              LIBRARY_OUTPUT_DIRECTORY ${OXL_PROGRAM_FOLDER}/foxi)
if(NOT APPLE) # Once it is loaded, its file's name would stand for the dispatcher too.
  set_target_properties(onnxlab_foxi PROPERTIES NO_SONAME ON)
  target_link_options(onnxlab_foxi PRIVATE LINKER:-soname,libonnxifi-foxi.so)
endif()

# ONNX's dispatcher looks in /usr/lib itself, and would take foxi's library for one of its own.
install(TARGETS onnxlab_onnxifi LIBRARY DESTINATION lib)
install(TARGETS onnxlab_foxi LIBRARY DESTINATION lib/onnxlab/foxi)

if(OXL_TESTS)
  add_executable(test_foxi tests/unit/test_onnxifi.c)
  add_test(NAME test_foxi COMMAND test_foxi)
  target_link_libraries(test_foxi PRIVATE oxl_foxi_objects oxl_test_helpers)
  target_link_libraries(test_onnxifi PRIVATE oxl_onnxifi_objects)
  target_link_libraries(test_stress PRIVATE oxl_foxi_objects)
endif()
