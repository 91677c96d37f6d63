cw_unit_test(test_options cw_options)
