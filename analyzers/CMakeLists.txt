pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2>=2.0)

file(GLOB sources CONFIGURE_DEPENDS read/*.c questions/*.c render/*.c)
add_library(cw_analyzers STATIC ${sources})
target_link_libraries(cw_analyzers PUBLIC cw_report m PRIVATE PkgConfig::BABELTRACE)

# The HTML page carries its own files and D3, with D3's licence.
find_file(CUWARDEN_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist NO_DEFAULT_PATH REQUIRED)
find_file(CUWARDEN_D3_LICENCE copyright PATHS /usr/share/doc/node-d3 NO_DEFAULT_PATH REQUIRED)
file(GLOB page_files CONFIGURE_DEPENDS render/page/*)
set_source_files_properties(render/page.c PROPERTIES
  OBJECT_DEPENDS "${page_files};${CUWARDEN_D3};${CUWARDEN_D3_LICENCE}"
  COMPILE_DEFINITIONS "CW_PAGE=\"${CMAKE_CURRENT_SOURCE_DIR}/render/page/\";CW_D3=\"${CUWARDEN_D3}\";CW_D3_LICENCE=\"${CUWARDEN_D3_LICENCE}\"")
