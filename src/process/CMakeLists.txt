pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind)

# The command checks the options with the same code, before the program starts.
add_library(cw_options STATIC options.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /options.c$)
add_library(cw_process STATIC ${sources})
target_link_libraries(cw_process PUBLIC cw_options cw_model cw_driver cw_reporter PRIVATE PkgConfig::LIBUNWIND)
