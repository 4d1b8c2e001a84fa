# The kernels of a reduced runtime: those of the full one, for fewer instruction sets.
add_compile_options($<$<NOT:$<C_COMPILER_ID:GNU>>:-fno-unroll-loops>) # As gcc has it.
include(cmake/kernels.cmake)

# ---- Instruction sets ----

if(TARGET oxl_kernels_avx2)
  set(OXL_INSTRUCTION_SETS avx2 CACHE STRING "Any of portable, avx2 and avx512, with commas")
  set(choices portable avx2 avx512)
  string(TOLOWER "${OXL_INSTRUCTION_SETS}" sets)
  string(REGEX MATCHALL "[^,; ]+" sets "${sets}")
  set(strangers ${sets})
  list(REMOVE_ITEM strangers ${choices})
  if(strangers OR NOT sets)
    message(FATAL_ERROR "OXL_INSTRUCTION_SETS is '${OXL_INSTRUCTION_SETS}'; it can hold portable, "
                        "avx2 and avx512.")
  endif()
  list(JOIN sets ", " names)
  message(STATUS "Instruction sets: ${names}")

  # For each oxl_isa: the set that it is part of, and its build of an integer kernel.
  set(parents portable portable portable avx2 avx2 avx512 avx512)
  set(builds portable portable portable avx2 avxvnni avx512 avx512vnni)
  list(GET sets 0 stand_in)
  set(held 0)
  set(bit 1)
  foreach(parent build IN ZIP_LISTS parents builds)
    if(parent IN_LIST sets)
      math(EXPR held "${held} + ${bit}")
      list(APPEND vector_builds "f##_${parent}")
      list(APPEND integer_builds "f##_${build}")
    else()
      list(APPEND vector_builds "f##_${stand_in}")
      list(APPEND integer_builds "f##_${stand_in}")
      list(APPEND unwanted ${build})
    endif()
    math(EXPR bit "${bit} * 2")
  endforeach()
  set_property(SOURCE src/base/cpu.c APPEND PROPERTY COMPILE_DEFINITIONS OXL_HELD_SETS=${held}
               OXL_HELD_NAMES="${names}")

  list(JOIN vector_builds ", " vector_builds)
  list(JOIN integer_builds ", " integer_builds)
  write_generated(chosen_sets.h "#include \"kernels/kernel.h\"
#undef OXL_VECTOR_BUILDS
#undef OXL_INTEGER_BUILDS
#define OXL_VECTOR_BUILDS(f) ${vector_builds}
#define OXL_INTEGER_BUILDS(f) ${integer_builds}
")
  target_compile_options(oxl_kernels_portable PRIVATE -include ${generated}/chosen_sets.h)

  get_target_property(objects oxl_kernels SOURCES)
  foreach(build ${unwanted})
    if(build STREQUAL "portable") # It still holds the tables, and what loading a model calls.
      target_compile_options(oxl_kernels_portable PRIVATE ${for_size} -Wno-missing-prototypes)
    else()
      list(REMOVE_ITEM objects $<TARGET_OBJECTS:oxl_kernels_${build}>)
      set_target_properties(oxl_kernels_${build} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endforeach()
  set_target_properties(oxl_kernels PROPERTIES SOURCES "${objects}")
endif()

# ---- Extras ----

if(NOT wide_depthwise IN_LIST extras)
  set_property(SOURCE src/kernels/vector/depthwise.c APPEND PROPERTY COMPILE_DEFINITIONS
                                                                     OXL_NO_WIDE_DEPTHWISE)
endif()
if(NOT all_types IN_LIST extras)
  set_property(SOURCE src/kernels/vector/convert.c src/kernels/vector/apply_scalar.c APPEND
               PROPERTY COMPILE_OPTIONS ${for_size})
endif()

# ---- Opcodes. A formula can only come to hold one that some source names. ----

set(interpreter src/kernels/vector/apply_f32.c src/kernels/vector/apply_scalar.c)
file(GLOB users src/ops/*.[ch] src/passes/*.[ch] src/lower/*.[ch] src/kernels/*.h
     src/kernels/*/*.[ch])
list(FILTER users EXCLUDE REGEX "/(apply_[^/]*|opcodes.h)$")
set(named "")
foreach(path ${users} ${families})
  file(READ ${path} text)
  string(REGEX MATCHALL "OXL_[A-Z_]+" words "${text}")
  list(APPEND named ${words})
endforeach()
list(REMOVE_DUPLICATES named)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${users})
file(READ src/kernels/opcodes.h text)
string(REGEX MATCHALL "X\\(OXL_[A-Z_]+" opcodes "${text}")
list(TRANSFORM opcodes REPLACE "X\\(" "")
set(mask 0)
foreach(opcode ${opcodes})
  if(opcode IN_LIST named)
    string(APPEND mask " | 1ULL << ${opcode}")
  endif()
endforeach()
write_generated(used_opcodes.h "#define OXL_USED_OPCODES(compute) (${mask})\n")
set_property(SOURCE ${interpreter} APPEND PROPERTY COMPILE_OPTIONS -include
                                                   ${generated}/used_opcodes.h)
