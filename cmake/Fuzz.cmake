option(CUWARDEN_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(CUWARDEN_FUZZ_SECONDS 15 CACHE STRING "How long each fuzz test runs")

if(CUWARDEN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers)
endif()

# A libFuzzer test from NAME.c and the inputs in NAME.seeds/; further arguments are libraries.
# Other builds only compile it.
function(cw_fuzz_test name)
  if(NOT CUWARDEN_FUZZ)
    add_library(${name} OBJECT ${name}.c)
    target_link_libraries(${name} PRIVATE ${ARGN})
    return()
  endif()
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})

  # libFuzzer adds what it finds to the first folder.
  set(found ${CMAKE_CURRENT_BINARY_DIR}/${name}.found)
  file(MAKE_DIRECTORY ${found})
  file(GLOB seeds LIST_DIRECTORIES true ${name}.seeds)
  add_test(NAME ${name} COMMAND ${name} -seed=1 -max_total_time=${CUWARDEN_FUZZ_SECONDS}
                                -timeout=20 ${found} ${seeds})
  set_tests_properties(${name} PROPERTIES LABELS fuzz)
endfunction()
