# Jansson is linked in: a shared one would call a program's own json_array or json_object_get.
pkg_check_modules(JANSSON REQUIRED jansson>=2.13)
find_library(CUWARDEN_JANSSON libjansson.a HINTS ${JANSSON_LIBRARY_DIRS} REQUIRED)
find_file(CUWARDEN_JANSSON_LICENCE copyright PATHS /usr/share/doc/libjansson-dev NO_DEFAULT_PATH REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

# What runs inside the user's program: libc and jansson only.
file(GLOB sources CONFIGURE_DEPENDS *.c wording/*.c)
add_library(cw_reporter STATIC ${sources})
target_link_libraries(cw_reporter PUBLIC cw_model ${CUWARDEN_JANSSON} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(cw_reporter SYSTEM PUBLIC ${JANSSON_INCLUDE_DIRS})

# The command links this. A watched program opens the shared form when it first needs a symbol.
file(GLOB sources CONFIGURE_DEPENDS debuginfo/*.c)
add_library(cw_debuginfo STATIC ${sources})
target_link_libraries(cw_debuginfo PUBLIC cw_reporter PRIVATE PkgConfig::LIBDW supc++)
add_library(cuwarden-symbols SHARED ${sources})
target_link_libraries(cuwarden-symbols PRIVATE PkgConfig::LIBDW supc++)
cw_private_library(cuwarden-symbols)
add_dependencies(cw_reporter cuwarden-symbols)

# For the command: journals to one report, the policy, and the report's formats.
pkg_check_modules(REPORT_GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.70)
pkg_check_modules(LIBXML REQUIRED IMPORTED_TARGET libxml-2.0)
file(GLOB sources CONFIGURE_DEPENDS offline/*.c formats/*.c)
add_library(cw_report STATIC ${sources})
target_link_libraries(cw_report PUBLIC cw_debuginfo PkgConfig::REPORT_GLIB PRIVATE PkgConfig::LIBXML)
