# Installing the program with its man page, completions and docs; and the .deb. See docs/installing.md.
install(TARGETS onnxlab)

# The program prints these from its commands' own tables.
set(printed_files)
function(install_printed file destination)
  set(path ${PROJECT_BINARY_DIR}/printed/${file})
  add_custom_command(OUTPUT ${path} COMMAND onnxlab ${ARGN} > ${path} DEPENDS onnxlab VERBATIM)
  install(FILES ${path} DESTINATION ${destination})
  set(printed_files ${printed_files} ${path} PARENT_SCOPE)
endfunction()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  install_printed(onnxlab.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  install_printed(onnxlab ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completions bash)
  install_printed(_onnxlab ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completions zsh)
  install_printed(onnxlab.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completions fish)
  add_custom_target(manual ALL DEPENDS ${printed_files})
endif()

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${OXL_PROGRAM_FOLDER})
set(CPACK_PACKAGE_CONTACT "The onnxlab project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "build, inspect, run and debug ONNX models")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A workbench in the browser and a command line for ONNX models, with an inference
engine of its own. It includes the C library and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "xdg-utils, c-compiler, make")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # Which also has ldconfig run.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_OXL_PAGE ${page_folder}/index.html)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian_layout.cmake)
include(CPack)
