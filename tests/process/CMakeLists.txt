cw_unit_test(test_options cw_options)
cw_unit_test(test_shared_map pthread)
target_sources(test_shared_map PRIVATE ${PROJECT_SOURCE_DIR}/src/process/shared_map.c)
