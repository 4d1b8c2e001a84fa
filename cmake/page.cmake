# Builds the page in SOURCE into the folder OUTPUT, unless OUTPUT.stamp says that it is current.
# ARGS go to Vite.
# Where npm or its packages cannot be had, the rest of the program is built without it.
cmake_minimum_required(VERSION 3.20)

function(read_stamp path variable)
  set(text "")
  if(EXISTS ${path})
    file(READ ${path} text)
  endif()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(leave_out why)
  if(built STREQUAL wanted)
    return()
  endif()
  message(WARNING "${why}, so 'onnxlab open' will have no page. Every other command works.")
  if(NOT built STREQUAL "none")
    file(REMOVE_RECURSE ${OUTPUT})
    file(WRITE ${OUTPUT}.stamp "none")
  endif()
endfunction()

file(GLOB_RECURSE sources ${SOURCE}/src/* ${SOURCE}/public/*)
set(wanted "")
foreach(source ${sources} ${SOURCE}/index.html ${SOURCE}/toolkit.html ${SOURCE}/package-lock.json ${SOURCE}/tsconfig.json
               ${SOURCE}/vite.config.ts)
  file(SHA1 ${source} hash)
  string(APPEND wanted "${hash} ${source}\n")
endforeach()
read_stamp(${OUTPUT}.stamp built)
find_program(npm npm)
# The linters and the browser test need node_modules too, even when the page is current.
if(built STREQUAL wanted AND (EXISTS ${SOURCE}/node_modules OR NOT npm))
  return()
endif()
if(NOT npm)
  leave_out("npm is not installed")
  return()
endif()

# Every build folder shares the one node_modules.
file(LOCK ${SOURCE}/.build.lock)
file(SHA1 ${SOURCE}/package-lock.json locked)
read_stamp(${SOURCE}/node_modules/.installed installed)
if(NOT installed STREQUAL locked)
  message(STATUS "Installing the page's packages into web/node_modules")
  execute_process(COMMAND ${npm} ci --include=dev WORKING_DIRECTORY ${SOURCE} RESULT_VARIABLE failed)
  if(failed)
    leave_out("'npm ci' failed in ${SOURCE}")
    return()
  endif()
  file(WRITE ${SOURCE}/node_modules/.installed ${locked})
endif()

execute_process(COMMAND ${npm} run --silent build -- --outDir ${OUTPUT} --logLevel warn ${ARGS}
                WORKING_DIRECTORY ${SOURCE} COMMAND_ERROR_IS_FATAL ANY)
file(WRITE ${OUTPUT}.stamp "${wanted}")
