pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust>=2.13)

# A library of its own, so that a program that is not traced never loads LTTng.
add_library(cuwarden-trace SHARED provider.c)
target_link_libraries(cuwarden-trace PRIVATE PkgConfig::LTTNG_UST)
# At exit LTTng cancels its threads, and glibc aborts if it cannot open libgcc_s for that.
target_link_libraries(cuwarden-trace PRIVATE -Wl,--push-state,--no-as-needed gcc_s -Wl,--pop-state)
cw_private_library(cuwarden-trace)
