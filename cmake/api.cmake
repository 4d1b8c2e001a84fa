# libonnxlab, shared and static, from the same objects as the program. Either exports only what
# include/onnxlab declares.
set(OXL_ABI_VERSION 1) # Raised by any change that breaks a program built against include/onnxlab.

get_target_property(api_objects oxl_kernels SOURCES)
list(FILTER api_objects INCLUDE REGEX TARGET_OBJECTS)
list(APPEND api_objects $<TARGET_OBJECTS:oxl_kernels> $<TARGET_OBJECTS:oxl>)
get_target_property(api_needs oxl LINK_LIBRARIES)
list(FILTER api_needs EXCLUDE REGEX "^oxl_")

add_library(onnxlab_shared SHARED ${api_objects})
add_dependencies(onnxlab_shared oxl oxl_kernels)
target_link_libraries(onnxlab_shared PRIVATE ${api_needs})
set_target_properties(onnxlab_shared PROPERTIES EXPORT_NAME onnxlab SOVERSION ${OXL_ABI_VERSION}
                                                VERSION ${OXL_ABI_VERSION}.${PROJECT_VERSION})
if(APPLE)
  target_link_options(onnxlab_shared PRIVATE LINKER:-dead_strip)
else()
  # -Bsymbolic keeps its calls to itself from another copy in the process, such as Python's.
  target_link_options(onnxlab_shared PRIVATE LINKER:--gc-sections,--as-needed,-Bsymbolic
                      $<$<NOT:$<BOOL:${OXL_SANITIZE}>>:LINKER:--no-undefined>)
endif()

# An archive hides nothing, so the static library is one object whose other symbols are local.
add_executable(oxl_joined EXCLUDE_FROM_ALL ${api_objects})
add_dependencies(oxl_joined oxl oxl_kernels)
set_target_properties(oxl_joined PROPERTIES SUFFIX .o LINKER_LANGUAGE C MACOSX_BUNDLE OFF
                                            POSITION_INDEPENDENT_CODE OFF)
target_link_options(oxl_joined PRIVATE -r -nostdlib)
include(CheckLinkerFlag)
set(trimming LINKER:--gc-sections,--gc-keep-exported,--unique)
check_linker_flag(C ${trimming} OXL_TRIMS_OBJECTS)
if(OXL_TRIMS_OBJECTS)
  target_link_options(oxl_joined PRIVATE ${trimming})
endif()
if(APPLE) # Its linker has made them local already.
  set(localize ${CMAKE_COMMAND} -E copy)
else()
  set(localize ${CMAKE_OBJCOPY} --localize-hidden)
endif()
set(whole ${PROJECT_BINARY_DIR}/onnxlab.o)
add_custom_command(OUTPUT ${whole} COMMAND ${localize} $<TARGET_FILE:oxl_joined> ${whole}
                   DEPENDS oxl_joined VERBATIM)
add_library(onnxlab_static STATIC ${whole})
set(instrumented OFF) # Then the one object would hold a second copy of the compiler's runtime.
if(OXL_SANITIZE OR OXL_COVERAGE)
  set(instrumented ON)
endif()
set_target_properties(onnxlab_static PROPERTIES EXPORT_NAME static EXCLUDE_FROM_ALL ${instrumented})

# What it needs, as flags, so that its users have no targets of ours to find.
set(static_flags -pthread)
foreach(need ${api_needs})
  if(TARGET ${need})
    get_target_property(need ${need} INTERFACE_LINK_LIBRARIES)
  endif()
  foreach(library ${need})
    if(library MATCHES "^(.*)/lib([^/]+)\\.(so|a|dylib|tbd)$")
      if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND static_flags -L${CMAKE_MATCH_1})
      endif()
      list(APPEND static_flags -l${CMAKE_MATCH_2})
    elseif(library MATCHES "^[a-z0-9]+$")
      list(APPEND static_flags -l${library})
    endif()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES static_flags)
target_link_libraries(onnxlab_static INTERFACE ${static_flags})

# ---- Installing ----

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(onnxlab_shared onnxlab_static PROPERTIES OUTPUT_NAME onnxlab LINKER_LANGUAGE C)
install(TARGETS onnxlab_shared onnxlab_static EXPORT onnxlab
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/onnxlab TYPE INCLUDE)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onnxlab)
install(EXPORT onnxlab NAMESPACE onnxlab:: FILE onnxlab-config.cmake DESTINATION ${config_folder})
write_basic_package_version_file(onnxlab-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/onnxlab-config-version.cmake DESTINATION ${config_folder})

# Its paths start from the file itself, since `cmake --install --prefix` comes after configuring.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " private_libraries)
file(CONFIGURE OUTPUT onnxlab.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers@

Name: onnxlab
Description: Load, edit and run ONNX models
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lonnxlab
Libs.private: @private_libraries@
]])
install(FILES ${PROJECT_BINARY_DIR}/onnxlab.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
