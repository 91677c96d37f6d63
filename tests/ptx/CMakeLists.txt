add_executable(make_twins make_twins.c)
target_link_libraries(make_twins PRIVATE cuwarden-ptx ${CUWARDEN_JANSSON} PkgConfig::REPORT_GLIB)
cw_program_tests(program)
