# libcuwarden-core.so: the checker that runs inside the user's program.
pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind)
set(cupti_places ${CUWARDEN_CUDA_ROOT} ${CUWARDEN_CUDA_ROOT}/extras/CUPTI)
find_path(CUWARDEN_CUPTI_INCLUDE cupti.h HINTS ${cupti_places} PATH_SUFFIXES include REQUIRED)
find_library(CUWARDEN_CUPTI cupti HINTS ${cupti_places} PATH_SUFFIXES lib64 lib REQUIRED)

# The command checks the options with the same code, before the program starts.
add_library(cw_options STATIC process/options.c)

set(patterns annotations checks device driver hooks process recording stacks)
list(TRANSFORM patterns APPEND /*.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX /process/options.c$)
add_library(cuwarden-core SHARED core.c ${sources})
target_include_directories(cuwarden-core SYSTEM PRIVATE ${CUWARDEN_CUPTI_INCLUDE})
target_compile_definitions(cuwarden-core PRIVATE CUWARDEN_CUPTI="${CUWARDEN_CUPTI}")
target_link_libraries(cuwarden-core PRIVATE cw_options cw_model cw_reporter cw_cuda_headers
                      PkgConfig::LIBUNWIND)
cw_private_library(cuwarden-core)
add_dependencies(cuwarden-core cuwarden-preload cuwarden-heap cuwarden-pages cuwarden-ptx cuwarden-trace)

# A call crosses a dozen small files. The model's other users link it the plain way.
option(CUWARDEN_LTO "Optimise the core across its files" ON)
if(CUWARDEN_LTO AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CUWARDEN_SANITIZE)
  foreach(target cw_model cuwarden-core)
    # Ops are written field by field and read at once, which `rep stos` and vector copies stall.
    target_compile_options(${target} PRIVATE -flto -fno-plt -mstringop-strategy=libcall
                           -fno-tree-slp-vectorize)
  endforeach()
  target_compile_options(cw_model PRIVATE -ffat-lto-objects)
  target_link_options(cuwarden-core PRIVATE -flto=auto)
endif()
