add_library(cw_options_only STATIC ${PROJECT_SOURCE_DIR}/src/process/options.c)
cw_unit_test(test_options cw_options_only)
