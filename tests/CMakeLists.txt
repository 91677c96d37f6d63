pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(CUWARDEN_PYTEST NAMES pytest-3 pytest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

# A CMocka test from NAME.c in the calling folder; further arguments are libraries.
function(cw_unit_test name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

# One CTest test for each test_*.py in the calling folder.
function(cw_program_tests label)
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  foreach(script ${scripts})
    cmake_path(GET script STEM name)
    add_test(NAME ${folder}/${name} COMMAND ${CUWARDEN_PYTEST} -q -rs -p no:cacheprovider ${script})
    set_tests_properties(${folder}/${name} PROPERTIES
      LABELS ${label} TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped in "
      ENVIRONMENT "CUWARDEN_BUILD=${PROJECT_BINARY_DIR};CUWARDEN_NVCC=${CUWARDEN_NVCC};CUWARDEN_SANITIZE=${CUWARDEN_SANITIZE}")
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
