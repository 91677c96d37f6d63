cw_unit_test(heap_shadow_test)
target_sources(heap_shadow_test PRIVATE ${PROJECT_SOURCE_DIR}/src/shim/heap_shadow.c)
cw_program_tests(program)
