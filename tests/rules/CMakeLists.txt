cw_program_tests(rules)
