pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.70)
pkg_check_modules(LTTNG_CTL REQUIRED IMPORTED_TARGET lttng-ctl>=2.13)
pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET libelf babeltrace2)

# Everything but the two mains, so that unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "main\\.c$")
add_library(cw_cli STATIC ${sources})
target_link_libraries(cw_cli PUBLIC cw_analyzers cw_options cw_report PkgConfig::GLIB
                      PRIVATE PkgConfig::LTTNG_CTL PkgConfig::CLI_LIBRARIES)
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(cw_cli PRIVATE CUWARDEN_LIBDIR_FROM_BINDIR="${libdir}"
                           CUWARDEN_CUPTI="${CUWARDEN_CUPTI}")

add_executable(cuwarden main.c)
target_link_libraries(cuwarden PRIVATE cw_cli)
add_executable(cuwarden-ctest ctest_main.c)
target_link_libraries(cuwarden-ctest PRIVATE cw_cli)

# Whoever builds a command gets the libraries that it preloads.
foreach(command cuwarden cuwarden-ctest)
  add_dependencies(${command} cuwarden-core cw_standin)
endforeach()
