cw_program_tests(program)
