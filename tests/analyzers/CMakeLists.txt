add_library(cw_script STATIC script.c)
target_link_libraries(cw_script PUBLIC cw_analyzers)

foreach(name test_replay test_memory_answers test_transfer_answers test_waste)
  cw_unit_test(${name} cw_script)
endforeach()

cw_program_tests(program)
