# The system's libraries that the core uses at its edges.
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
target_link_libraries(oxl PUBLIC PkgConfig::ZIP PkgConfig::JANSSON Threads::Threads m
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
