pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.70)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(cuwarden ${sources})
target_link_libraries(cuwarden PRIVATE $<TARGET_NAME_IF_EXISTS:cw_analyzers>
                      $<TARGET_NAME_IF_EXISTS:cw_report> cw_model PkgConfig::GLIB)
install(TARGETS cuwarden)
