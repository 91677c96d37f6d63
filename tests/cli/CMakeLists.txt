cw_unit_test(test_buffer_plan cw_cli)
cw_unit_test(test_rank cw_cli)
cw_unit_test(test_relay_address cw_cli)
cw_program_tests(program)
