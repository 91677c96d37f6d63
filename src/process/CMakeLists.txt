pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cw_process STATIC ${sources})
target_link_libraries(cw_process PUBLIC cw_model cw_driver cw_reporter PRIVATE PkgConfig::LIBUNWIND)
