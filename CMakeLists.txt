cmake_minimum_required(VERSION 3.22)
project(cuwarden VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Memory checker and tracer for CUDA programs")

option(CUWARDEN_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CUWARDEN_WERROR "Treat compiler warnings as errors" OFF)
set(CUWARDEN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Fuzz.cmake)

foreach(part src/model src/ptx tracepoints src/report analyzers src/shim src src/standin src/cli)
  add_subdirectory(${part})
endforeach()

include(cmake/Install.cmake)

if(CUWARDEN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
