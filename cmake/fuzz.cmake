# One program holds every target of tests/fuzz. The kernels report no coverage: it would slow their
# loops several times over, and what steers them is decided before they run.
target_compile_options(oxl PRIVATE -fsanitize=fuzzer-no-link)

file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
add_executable(fuzzer ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE oxl)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=posix_spawn,--wrap=posix_spawnp)
