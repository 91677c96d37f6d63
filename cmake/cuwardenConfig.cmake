# find_package(cuwarden) gives cuwarden::cuwarden, cuwarden::ctest, cuwarden::headers and
# cuwarden_add_test.
include(${CMAKE_CURRENT_LIST_DIR}/cuwardenTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cuwardenAddTest.cmake)
