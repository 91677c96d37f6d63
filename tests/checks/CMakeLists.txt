cw_unit_test(heap_shadow_test)
target_sources(heap_shadow_test PRIVATE ${PROJECT_SOURCE_DIR}/src/shim/heap_shadow.c)
cw_unit_test(test_mailbox cw_cuda_headers)
target_sources(test_mailbox PRIVATE ${PROJECT_SOURCE_DIR}/src/device/mailbox.c)
# Opening a mailbox needs the rest of the core, and is left out.
target_compile_options(test_mailbox PRIVATE -ffunction-sections)
target_link_options(test_mailbox PRIVATE -Wl,--gc-sections)
cw_program_tests(program)
