# libcuwarden-ptx.so: makes checked twins of kernels. The core opens it under --kernels.
pkg_check_modules(PTX_READERS REQUIRED IMPORTED_TARGET GLOBAL libdw>=0.186 libelf liblz4 libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cw_ptx OBJECT ${sources})
target_link_libraries(cw_ptx PUBLIC PkgConfig::PTX_READERS)
add_library(cuwarden-ptx SHARED)
target_link_libraries(cuwarden-ptx PRIVATE cw_ptx)
cw_private_library(cuwarden-ptx)
