set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuwarden-standin)

# -Bsymbolic keeps a library's own calls and addresses away from preloaded hooks of the same names.
function(cw_standin_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX lib SUFFIX .so.${version})
  target_link_libraries(${target} PRIVATE cw_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/cuwarden-standin)
endfunction()

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
cw_standin_library(cw_standin_driver cuda 1 ${driver_sources})

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(cw_standin_runtime OBJECT ${runtime_sources})
target_link_libraries(cw_standin_runtime PRIVATE cw_cuda_headers)

foreach(major 12 13)
  set(target cw_standin_runtime${major})
  set(versions ${CMAKE_CURRENT_BINARY_DIR}/libcudart${major}.map)
  file(CONFIGURE OUTPUT ${versions}
       CONTENT "libcudart.so.${major} { global: cuda*; __cuda*; local: *; };\n")
  cw_standin_library(${target} cudart ${major} runtime/versions/cuda${major}.c
                     $<TARGET_OBJECTS:cw_standin_runtime>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${versions})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
endforeach()

add_custom_target(cw_standin DEPENDS cw_standin_driver cw_standin_runtime12 cw_standin_runtime13)
