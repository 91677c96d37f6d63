# The pages come from each command's --help, so that they cannot fall behind it.
find_program(CUWARDEN_HELP2MAN help2man REQUIRED)

# The page NAME.1, from `PROGRAM HELP_OPTION` and the further sections in the file SECTIONS.
function(cw_man_page name summary program help_option sections)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.1)
  file(CONFIGURE OUTPUT ${name}.name CONTENT "[NAME]\n${name} \\- ${summary}\n")
  add_custom_command(OUTPUT ${page} DEPENDS ${program} ${sections} VERBATIM
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
    COMMAND ${CUWARDEN_HELP2MAN} --no-info --output=${page} --help-option=${help_option}
            --version-string=${PROJECT_VERSION} "--source=cuwarden ${PROJECT_VERSION}"
            --include=man/${name}.name --include=${CMAKE_CURRENT_SOURCE_DIR}/${sections}
            ./${program})
  set(pages ${pages} ${page} PARENT_SCOPE)
endfunction()

cw_man_page(cuwarden "memory checker and tracer for CUDA programs" cuwarden --help cuwarden.h2m)
cw_man_page(cuwarden-ctest "cuwarden as CTest's memory checker" cuwarden-ctest --help command.h2m)

set(commands_file ${PROJECT_SOURCE_DIR}/src/cli/commands.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${commands_file})
file(STRINGS ${commands_file} commands REGEX "^CW_COMMAND")
foreach(command IN LISTS commands)
  string(REGEX MATCH "\\(([a-z_]+), \"(.*)\"\\)" matched "${command}")
  cw_man_page(cuwarden-${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" cuwarden "${CMAKE_MATCH_1} --help"
              command.h2m)
endforeach()

add_custom_target(cuwarden-manual ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
