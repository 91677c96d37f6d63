pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust>=2.13)

# A library of its own, so that a program that is not traced never loads LTTng.
add_library(cuwarden-trace SHARED provider.c)
target_link_libraries(cuwarden-trace PRIVATE PkgConfig::LTTNG_UST)
cw_private_library(cuwarden-trace)
