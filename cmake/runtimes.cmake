# Copies onnxruntime-web from the packages of the page in SOURCE to the folder OUTPUT, where the
# toolkit looks for it. It is too large to be built into the program.
cmake_minimum_required(VERSION 3.20)

set(dist ${SOURCE}/node_modules/onnxruntime-web/dist)
if(NOT EXISTS ${dist})
  return()
endif()
foreach(name ort.wasm.min.js ort-wasm-simd-threaded.mjs ort-wasm-simd-threaded.wasm
             ort.webgpu.min.js ort-wasm-simd-threaded.asyncify.mjs
             ort-wasm-simd-threaded.asyncify.wasm)
  # Not every host knows that an .mjs file is a script.
  string(REPLACE ".mjs" ".js" copy ${name})
  if(${dist}/${name} IS_NEWER_THAN ${OUTPUT}/${copy})
    configure_file(${dist}/${name} ${OUTPUT}/${copy} COPYONLY)
    file(TOUCH ${OUTPUT}/${copy})
  endif()
endforeach()

# The package only names its licence, so the terms come from another that has the same one.
file(READ ${SOURCE}/node_modules/preact/LICENSE other)
string(REGEX MATCH "Permission is hereby granted.*" terms "${other}")
file(CONFIGURE OUTPUT ${OUTPUT}/LICENSE.txt CONTENT
"These files are onnxruntime-web, under the MIT licence. The libraries within it are credited in
ThirdPartyNotices.txt of https://github.com/microsoft/onnxruntime.

Copyright (c) Microsoft Corporation. All rights reserved.

${terms}")
