# A user's project, which takes cuwarden from an installation or, given a URL, from git.
cmake_minimum_required(VERSION 3.22)
project(user C)

if(URL)
  include(FetchContent)
  FetchContent_Declare(cuwarden GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(cuwarden)
else()
  find_package(cuwarden 0.1 REQUIRED)
endif()

add_executable(plain plain.c)
target_link_libraries(plain PRIVATE cuwarden::headers)

enable_testing()
cuwarden_add_test(NAME plain COMMAND plain OPTIONS --allow-no-cuda)
cuwarden_add_test(NAME clean COMMAND ${WORKLOAD} calls=10 OPTIONS --no-gpu)
cuwarden_add_test(NAME leaks COMMAND ${WORKLOAD} leak OPTIONS --no-gpu)
