# cuwarden_add_test(NAME name COMMAND program [argument...] [OPTIONS flag...] [WORKING_DIRECTORY d])
# Like add_test, but the test also fails if cuwarden finds an error. OPTIONS are `cuwarden run`'s.
function(cuwarden_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;WORKING_DIRECTORY" "COMMAND;OPTIONS")
  if(NOT test_NAME OR NOT test_COMMAND OR test_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: cuwarden_add_test(NAME name COMMAND program [argument...] "
                        "[OPTIONS flag...] [WORKING_DIRECTORY folder])")
  endif()
  list(GET test_COMMAND 0 program)
  if(TARGET "${program}")
    list(TRANSFORM test_COMMAND REPLACE ".+" "$<TARGET_FILE:${program}>" AT 0)
  endif()
  if(NOT test_WORKING_DIRECTORY)
    set(test_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  add_test(NAME ${test_NAME} WORKING_DIRECTORY ${test_WORKING_DIRECTORY}
           COMMAND cuwarden::cuwarden run --no-trace ${test_OPTIONS} -- ${test_COMMAND})
endfunction()
