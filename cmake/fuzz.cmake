# One program holds every target of tests/fuzz. The kernels report no coverage: it would slow their
# loops several times over, and what steers them is decided before they run.
target_compile_options(oxl PRIVATE -fsanitize=fuzzer-no-link)

file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
add_executable(fuzzer ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE oxl)
set(wrapped posix_spawn posix_spawnp oxl_count_expanded oxl_place_buffers oxl_constants_get
            oxl_alloc_aligned)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer ${wrapped})
