# The libraries at the core's edges, compiled for WebAssembly from the sources that
# scripts/wasm_sources.sh unpacks.
# Where the settings are few they are given here, since probing emcc takes a second a question.
set(OXL_WASM_SOURCES ${PROJECT_SOURCE_DIR}/build/wasm-sources)
set(configured ${PROJECT_BINARY_DIR}/edges)

set(json_inline inline)
set(json_have_long_long 1)
set(json_have_localeconv 0)
set(json_have_atomic_builtins 1)
set(json_have_sync_builtins 1)
configure_file(${OXL_WASM_SOURCES}/jansson/src/jansson_config.h.in ${configured}/jansson_config.h)
file(CONFIGURE OUTPUT ${configured}/jansson_private_config.h CONTENT "")
file(GLOB jansson_sources ${OXL_WASM_SOURCES}/jansson/src/*.c)
set_source_files_properties(${jansson_sources} PROPERTIES COMPILE_DEFINITIONS
  "HAVE_STDINT_H;HAVE_UNISTD_H;HAVE_ATOMIC_BUILTINS;HAVE_SCHED_H;HAVE_SCHED_YIELD;DTOA_ENABLED=0")

add_library(oxl_edges STATIC ${jansson_sources} ${OXL_WASM_SOURCES}/libcsv/libcsv.c)
target_compile_options(oxl_edges PRIVATE -w)
target_compile_definitions(oxl_edges INTERFACE OXL_HAS_CSV)
target_include_directories(oxl_edges SYSTEM PUBLIC ${configured} ${OXL_WASM_SOURCES}/jansson/src
                           ${OXL_WASM_SOURCES}/libcsv)

# Pictures and .npz files.
include(ExternalProject)
# The sizes of types, under the names that the two ask for. An old emcc cannot be asked.
set(sizes SIZE_T=4 UNSIGNED_LONG=4 SIZEOF_SIZE_T=4 SIZEOF_OFF_T=8 SHORT_LIBZIP=2 INT_LIBZIP=4
          LONG_LIBZIP=4 LONG_LONG_LIBZIP=8)
list(TRANSFORM sizes REPLACE "(.+)=(.)" "-DHAVE_\\1=1;-D\\1=\\2")
function(build_its_own_way folder target file)
  set(built ${configured}/${folder})
  ExternalProject_Add(build_${folder} SOURCE_DIR ${OXL_WASM_SOURCES}/${folder} BINARY_DIR ${built}
    CMAKE_ARGS -Wno-dev --no-warn-unused-cli -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}
               -DCMAKE_BUILD_TYPE=Release "-DCMAKE_C_FLAGS_RELEASE=-Oz -pthread -w"
               -DCMAKE_POLICY_VERSION_MINIMUM=3.5
               -DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER} ${sizes} ${ARGN}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target ${target} INSTALL_COMMAND ""
    BUILD_BYPRODUCTS ${built}/${file} LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)
  add_dependencies(oxl_codecs build_${folder})
  target_link_libraries(oxl_codecs PUBLIC ${built}/${file})
  target_include_directories(oxl_codecs SYSTEM INTERFACE ${built})
endfunction()

configure_file(${OXL_WASM_SOURCES}/libpng/scripts/pnglibconf.h.prebuilt ${configured}/pnglibconf.h
               COPYONLY)
file(CONFIGURE OUTPUT ${configured}/libexif/_stdint.h CONTENT "#include <stdint.h>\n")
file(CONFIGURE OUTPUT ${configured}/exif/config.h CONTENT [[
#define GETTEXT_PACKAGE "libexif"
#define NO_VERBOSE_TAG_STRINGS
#define NO_VERBOSE_TAG_DATA
]])
file(GLOB_RECURSE codec_sources ${OXL_WASM_SOURCES}/libexif/libexif/*.c)
file(GLOB flat_sources ${OXL_WASM_SOURCES}/zlib/*.c ${OXL_WASM_SOURCES}/libpng/png*.c)
list(FILTER flat_sources EXCLUDE REGEX "/(gz[a-z]*|pngtest)\\.c$")
add_library(oxl_codecs STATIC ${codec_sources} ${flat_sources})
target_compile_options(oxl_codecs PRIVATE -w)
target_compile_definitions(oxl_codecs INTERFACE OXL_HAS_PICTURES)
set(folders zlib libpng libexif libzip/lib jpeg-turbo jpeg-turbo/src)
list(TRANSFORM folders PREPEND ${OXL_WASM_SOURCES}/)
target_include_directories(oxl_codecs SYSTEM PRIVATE ${configured}/exif PUBLIC ${configured} ${folders})

build_its_own_way(jpeg-turbo jpeg-static libjpeg.a -DENABLE_SHARED=OFF -DWITH_SIMD=OFF
                  -DWITH_TURBOJPEG=OFF)
set(unwanted BUILD_SHARED_LIBS BUILD_TOOLS BUILD_REGRESS BUILD_EXAMPLES BUILD_DOC BUILD_OSSFUZZ
    LIBZIP_DO_INSTALL ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_BZIP2
    ENABLE_LZMA ENABLE_ZSTD)
list(TRANSFORM unwanted REPLACE "(.+)" "-D\\1=OFF")
# Most of its questions about the C library, answered.
file(STRINGS ${OXL_WASM_SOURCES}/libzip/CMakeLists.txt probes REGEX "^check_(function|include)")
list(TRANSFORM probes REPLACE ".* (HAVE_[A-Z0-9_]+)\\).*" "-D\\1=0")
list(FILTER probes INCLUDE REGEX "^-D")
set(present FCHMOD FILENO FSEEKO FTELLO LOCALTIME_R MKSTEMP SNPRINTF STRCASECMP STRDUP STRTOLL
            STRTOULL STDBOOL_H STRINGS_H UNISTD_H INTTYPES_H_LIBZIP STDINT_H_LIBZIP SYS_TYPES_H_LIBZIP)
list(TRANSFORM present REPLACE "(.+)" "-DHAVE_\\1=1")
foreach(bits 8 16 32 64)
  math(EXPR bytes "${bits} / 8")
  list(APPEND present -DHAVE___INT${bits}_LIBZIP=0 -DHAVE_INT${bits}_T_LIBZIP=1
       -DHAVE_UINT${bits}_T_LIBZIP=1 -DINT${bits}_T_LIBZIP=${bytes} -DUINT${bits}_T_LIBZIP=${bytes})
endforeach()
build_its_own_way(libzip zip lib/libzip.a ${unwanted} ${probes} ${present} -DZLIB_INCLUDE_DIR=${OXL_WASM_SOURCES}/zlib
                  -DZLIB_LIBRARY=${PROJECT_BINARY_DIR}/liboxl_codecs.a)
