# The Python package. A build lays it out in the folder `python` beside the program, for
# PYTHONPATH. Under pip, which sets SKBUILD, the component `wheel` installs what is compiled.
option(OXL_PYTHON "Build the Python package (needs Python's headers and NumPy)" OFF)
if(NOT OXL_PYTHON)
  return()
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python package needs Python 3.11 or later with NumPy and its headers. "
                      "On Debian, the headers come with: sudo apt-get install python3-dev")
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS python/native/*.c)
Python_add_library(python_extension MODULE ${extension_sources})
target_compile_definitions(python_extension PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(python_extension PRIVATE oxl Python::NumPy)
# The C API stays inside, so that it cannot meet another libonnxlab in the same process.
if(APPLE)
  target_link_options(python_extension PRIVATE LINKER:-dead_strip
                      LINKER:-exported_symbol,_PyInit__native)
else()
  target_link_options(python_extension PRIVATE LINKER:--gc-sections,--exclude-libs,ALL,--as-needed)
endif()

set(staged ${OXL_PROGRAM_FOLDER}/python)
set_target_properties(python_extension PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${staged}/onnxlab)

if(SKBUILD)
  install(TARGETS python_extension DESTINATION onnxlab COMPONENT wheel)
  install(TARGETS onnxlab DESTINATION onnxlab/bin COMPONENT wheel)
  install(DIRECTORY ${OXL_PROGRAM_FOLDER}/runtimes DESTINATION onnxlab/bin COMPONENT wheel OPTIONAL)
  install(FILES python/onnxlab_command.py DESTINATION . COMPONENT wheel)
  # Other builds only warn of this, but pip shows no warnings.
  install(CODE "if(NOT EXISTS \"${page_folder}/index.html\")
                  message(FATAL_ERROR \"npm could not build the page. 'pip -v' shows why.\")
                endif()" COMPONENT wheel)
elseif(OXL_SANITIZE) # Python cannot load it, but clang-tidy wants its commands.
  set_target_properties(python_extension PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
       python/*.py python/onnxlab/*.py python/onnxlab/*.pyi python/onnxlab/py.typed)
  file(MAKE_DIRECTORY ${staged}/onnxlab/bin)
  foreach(module ${modules})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/${module} ${staged}/${module} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${OXL_PROGRAM_FOLDER}/onnxlab ${staged}/onnxlab/bin/onnxlab SYMBOLIC)
endif()
