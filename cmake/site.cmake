# Puts the static site together in OUTPUT, from the page and the WebAssembly build in MODULES.
cmake_minimum_required(VERSION 3.20)
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
get_filename_component(MODULES ${MODULES} ABSOLUTE)
get_filename_component(OUTPUT ${OUTPUT} ABSOLUTE)
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run(${CMAKE_COMMAND} -DSOURCE=${root}/web -DOUTPUT=${MODULES}/page -DARGS=--mode=site
    -P ${root}/cmake/page.cmake)
if(NOT EXISTS ${MODULES}/page/index.html)
  message(FATAL_ERROR "The page could not be built.")
endif()
file(GLOB old LIST_DIRECTORIES false ${OUTPUT}/*)
if(old)
  file(REMOVE ${old})
endif()
file(COPY ${MODULES}/page/ DESTINATION ${OUTPUT})
run(${CMAKE_COMMAND} -DSOURCE=${root}/web -DOUTPUT=${OUTPUT}/runtimes -P ${root}/cmake/runtimes.cmake)

file(GLOB scripts ${MODULES}/modules/*.js)
run(${root}/web/node_modules/.bin/esbuild ${scripts} --minify --log-level=error --outdir=${OUTPUT})
file(GLOB modules RELATIVE ${MODULES}/modules ${MODULES}/modules/*.wasm)
foreach(name ${modules})
  file(COPY ${MODULES}/modules/${name} DESTINATION ${OUTPUT} NO_SOURCE_PERMISSIONS)
  file(SIZE ${OUTPUT}/${name} size)
  message("${name} has ${size} bytes")
endforeach()

# Netlify and Cloudflare Pages read this. With these headers the core gets threads.
file(WRITE ${OUTPUT}/_headers [[
/*
  Cross-Origin-Opener-Policy: same-origin
  Cross-Origin-Embedder-Policy: require-corp
]])
file(WRITE ${OUTPUT}/.nojekyll "")

file(WRITE ${OUTPUT}/licenses.txt "The WebAssembly modules hold onnxlab and these libraries.\n")
set(sources ${root}/build/wasm-sources)
file(GLOB licenses RELATIVE ${sources} ${sources}/*/LICENSE*
     ${sources}/*/COPYING* ${sources}/*/README.ijg)
foreach(license ${licenses})
  file(READ ${sources}/${license} text)
  file(APPEND ${OUTPUT}/licenses.txt "\n==== ${license} ====\n\n${text}")
endforeach()
message("The site is in ${OUTPUT}.")
