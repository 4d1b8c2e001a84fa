file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     src/base/*.c src/graph/*.c src/formats/*.c src/ops/*.c src/passes/*.c src/lower/*.c
     src/engine/*.c src/backends/*.c src/tools/*.c src/workspace/*.c)

pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(oxl STATIC ${library_sources})
target_link_libraries(oxl PUBLIC oxl_kernels PkgConfig::ZIP PkgConfig::JANSSON Threads::Threads m
                      ${CMAKE_DL_LIBS})

# Without it, RegexFullMatch says that it cannot run.
pkg_check_modules(PCRE2 IMPORTED_TARGET libpcre2-8)
if(PCRE2_FOUND)
  set_source_files_properties(src/ops/families/regex.c PROPERTIES COMPILE_DEFINITIONS OXL_HAS_PCRE2)
  target_link_libraries(oxl PUBLIC PkgConfig::PCRE2)
endif()

# A build without one of these libraries refuses the files that need it.
function(link_if_found feature)
  pkg_check_modules(${feature} IMPORTED_TARGET ${ARGN})
  if(${feature}_FOUND)
    target_link_libraries(oxl PUBLIC PkgConfig::${feature})
    target_compile_definitions(oxl PRIVATE OXL_HAS_${feature})
  endif()
endfunction()
link_if_found(PICTURES libpng libjpeg libexif)
link_if_found(SOUND sndfile samplerate)

find_path(CSV_HEADERS csv.h) # libcsv has no pkg-config file.
find_library(CSV_LIBRARY csv)
if(CSV_HEADERS AND CSV_LIBRARY)
  target_include_directories(oxl SYSTEM PRIVATE ${CSV_HEADERS})
  target_link_libraries(oxl PUBLIC ${CSV_LIBRARY})
  target_compile_definitions(oxl PRIVATE OXL_HAS_CSV)
endif()
find_package(Iconv REQUIRED) # Part of libc, except on macOS.
target_link_libraries(oxl PUBLIC Iconv::Iconv)

# Adding a family of operators takes nothing but its file.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/ops/families
     src/ops/families/*.c)
list(TRANSFORM families REPLACE "(.*)\\.c" "X(\\1)")
list(JOIN families " " families)
file(CONFIGURE OUTPUT generated/op_families.h CONTENT "#define FAMILIES(X) ${families}\n")
target_include_directories(oxl PRIVATE ${PROJECT_BINARY_DIR}/generated)
