# libonnxlab, shared and static, from the same objects as the program.
set(OXL_ABI_VERSION 1) # Raised by any change that breaks a program built against include/onnxlab.

get_target_property(api_objects oxl_kernels SOURCES)
list(FILTER api_objects INCLUDE REGEX TARGET_OBJECTS)
list(APPEND api_objects $<TARGET_OBJECTS:oxl_kernels> $<TARGET_OBJECTS:oxl>)
get_target_property(api_needs oxl LINK_LIBRARIES)
list(FILTER api_needs EXCLUDE REGEX "^oxl_")

add_library(onnxlab_shared SHARED ${api_objects})
add_library(onnxlab_static STATIC ${api_objects})
foreach(library onnxlab_shared onnxlab_static)
  add_dependencies(${library} oxl oxl_kernels)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME onnxlab LINKER_LANGUAGE C)
  target_link_libraries(${library} PRIVATE ${api_needs})
endforeach()
set_target_properties(onnxlab_shared PROPERTIES SOVERSION ${OXL_ABI_VERSION}
                                                VERSION ${OXL_ABI_VERSION}.${PROJECT_VERSION})
if(APPLE)
  target_link_options(onnxlab_shared PRIVATE LINKER:-dead_strip)
else()
  # -Bsymbolic keeps its calls to itself from another copy in the process, such as Python's.
  target_link_options(onnxlab_shared PRIVATE LINKER:--gc-sections,--as-needed,-Bsymbolic
                      $<$<NOT:$<BOOL:${OXL_SANITIZE}>>:LINKER:--no-undefined>)
endif()
