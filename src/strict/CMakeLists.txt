file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cw_strict STATIC ${sources})
target_link_libraries(cw_strict PUBLIC cw_process cw_cuda_headers)
