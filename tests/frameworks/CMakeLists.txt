cw_program_tests(gpu)
