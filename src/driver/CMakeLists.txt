file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cw_driver STATIC ${sources})
target_link_libraries(cw_driver PUBLIC cw_model cw_cuda_headers)
