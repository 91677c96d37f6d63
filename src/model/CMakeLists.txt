file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cw_model STATIC ${sources})
