# Compiler settings and the dependencies that several parts share.

# pip installs into the prefix of a Python environment, whose lib/ is Python's, and under conda is
# where its programs look for libraries.
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR libexec/cuwarden)
endif()
include(GNUInstallDirs)
file(RELATIVE_PATH prefix_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX}/)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The command and its libraries lie side by side in the build tree.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE CUWARDEN_VERSION="${PROJECT_VERSION}"
                        CUWARDEN_PREFIX_FROM_LIBDIR="${prefix_from_libdir}")
add_compile_options(-Wall -Wextra $<$<BOOL:${CUWARDEN_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
if(CUWARDEN_SANITIZE)
  add_compile_options(-fsanitize=${CUWARDEN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -UNDEBUG)
  add_link_options(-fsanitize=${CUWARDEN_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Only the toolkit's headers are used: nothing that is installed links to CUDA.
find_program(CUWARDEN_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${CUWARDEN_NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH CUWARDEN_CUDA_ROOT)
find_path(CUWARDEN_CUDA_INCLUDE cuda_runtime_api.h HINTS ${CUWARDEN_CUDA_ROOT}
          PATH_SUFFIXES include targets/x86_64-linux/include REQUIRED)
file(STRINGS ${CUWARDEN_CUDA_INCLUDE}/cuda_runtime_api.h runtime_version
     REGEX "define +CUDART_VERSION")
string(REGEX MATCH "[0-9]+" runtime_version "${runtime_version}")
if(runtime_version LESS 13000)
  message(FATAL_ERROR "Building cuwarden takes CUDA Toolkit 13 or later, and ${CUWARDEN_CUDA_ROOT} "
                      "is older. Name another with -DCUWARDEN_NVCC. The result checks programs "
                      "built with CUDA 12 as well.")
endif()
add_library(cw_cuda_headers INTERFACE)
target_include_directories(cw_cuda_headers SYSTEM INTERFACE ${CUWARDEN_CUDA_INCLUDE})

# For libraries that are opened inside the user's program: one entry point, nothing left undefined.
function(cw_private_library target)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/private.map
                      LINKER:-z,nodelete LINKER:-z,now)
  # CMake would pad a build's own path with empty entries, which mean the program's working folder.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
