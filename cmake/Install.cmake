# The CMake package, the manual and the .deb. Each part installs its own libraries.
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/cuwardenAddTest.cmake)

add_library(cuwarden-headers INTERFACE)
target_include_directories(cuwarden-headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(cuwarden-headers INTERFACE ${CMAKE_DL_LIBS})
set_target_properties(cuwarden-headers PROPERTIES EXPORT_NAME headers)
set_target_properties(cuwarden-ctest PROPERTIES EXPORT_NAME ctest)
add_library(cuwarden::headers ALIAS cuwarden-headers)
add_executable(cuwarden::cuwarden ALIAS cuwarden)
add_executable(cuwarden::ctest ALIAS cuwarden-ctest)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cuwarden)
if(SKBUILD)
  set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/cuwarden)
endif()
install(TARGETS cuwarden cuwarden-ctest cuwarden-headers EXPORT cuwardenTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT cuwardenTargets NAMESPACE cuwarden:: DESTINATION ${package_folder})
# What is released keeps working, so any later version will do.
write_basic_package_version_file(cuwardenConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cuwardenConfig.cmake cmake/cuwardenAddTest.cmake
              ${PROJECT_BINARY_DIR}/cuwardenConfigVersion.cmake DESTINATION ${package_folder})

install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES ${CUWARDEN_JANSSON_LICENCE} TYPE DOC RENAME copyright.jansson)

if(PROJECT_IS_TOP_LEVEL AND NOT CUWARDEN_SANITIZE)
  add_subdirectory(man)

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The cuwarden project")
  set(CPACK_PACKAGE_DESCRIPTION
      "Explains the memory mistakes of an unmodified CUDA program with file and\n\
line, and records its allocations and transfers with LTTng.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # What dpkg-shlibdeps cannot see: a daemon, a plugin, and a library that is opened by name.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "lttng-tools (>= 2.13), babeltrace2, libunwind8")
  include(CPack)
endif()
