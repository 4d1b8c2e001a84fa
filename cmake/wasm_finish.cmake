# Makes NAME.wasm in the folder OUTPUT from the one that was linked, as small as it can be.
# With SPLIT, the functions that few uses of an ONNX model need
# go to NAME-tools.wasm. src/apps/wasm/tools.js loads that.
cmake_minimum_required(VERSION 3.20)

# As the linker's map names objects: ARCHIVE(FILE), with no folder. So each has an archive of its own.
set(moved_archives "lib(oxl_tools|oxl_codecs|zip|jpeg)\\.a")

set(features threads bulk-memory simd sign-ext nontrapping-float-to-int mutable-globals
             reference-types multivalue)
if(NAME MATCHES relaxed)
  list(APPEND features relaxed-simd)
endif()
list(TRANSFORM features PREPEND --enable-)
function(binaryen tool)
  execute_process(COMMAND ${BINARYEN}/${tool} ${features} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Without names, Binaryen calls each function by its place in the code section.
function(list_moved_functions path)
  file(READ ${NAME}.map map)
  string(REGEX REPLACE ".* CODE\n" "" map "${map}")
  string(REGEX REPLACE "\n[^\n]* DATA\n.*" "" map "${map}")
  string(REGEX MATCHALL "[^ \n]*:\\(" objects "${map}")
  set(place 0)
  set(moved "")
  foreach(object IN LISTS objects)
    if(object MATCHES ${moved_archives})
      list(APPEND moved ${place})
    endif()
    math(EXPR place "${place} + 1")
  endforeach()
  list(JOIN moved "\n" moved)
  file(WRITE ${path} "${moved}")
endfunction()

file(MAKE_DIRECTORY ${OUTPUT})
file(GLOB scripts ${NAME}.js ${NAME}.worker.js) # Old versions of emcc write both.
file(COPY ${scripts} DESTINATION ${OUTPUT})
set(shrink -Oz --low-memory-unused --zero-filled-memory --strip-debug --strip-producers
           --strip-target-features)
if(SPLIT)
  list_moved_functions(${NAME}.moved)
  binaryen(wasm-split ${NAME}.wasm --split-funcs=@${NAME}.moved --export-prefix=_ --quiet
           -o1 ${NAME}.first -o2 ${NAME}.second)
  binaryen(wasm-opt ${shrink} ${NAME}.first -o ${OUTPUT}/${NAME}.wasm)
  binaryen(wasm-opt ${shrink} ${NAME}.second -o ${OUTPUT}/${NAME}-tools.wasm)
else()
  binaryen(wasm-opt ${shrink} ${NAME}.wasm -o ${OUTPUT}/${NAME}.wasm)
endif()
