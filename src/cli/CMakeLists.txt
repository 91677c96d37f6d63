pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.70)
pkg_check_modules(LTTNG_CTL REQUIRED IMPORTED_TARGET lttng-ctl>=2.13)

# Everything but main, so that unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(cw_cli STATIC ${sources})
target_link_libraries(cw_cli PUBLIC $<TARGET_NAME_IF_EXISTS:cw_analyzers>
                      $<TARGET_NAME_IF_EXISTS:cw_report> cw_model PkgConfig::GLIB
                      PkgConfig::LTTNG_CTL)
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(cw_cli PRIVATE CUWARDEN_LIBDIR_FROM_BINDIR="${libdir}")

add_executable(cuwarden main.c)
target_link_libraries(cuwarden PRIVATE cw_cli)
install(TARGETS cuwarden)
