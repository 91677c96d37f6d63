# It is loaded into every process of a job, sanitized or not, so it links libc and nothing else.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
add_library(cuwarden-preload SHARED entry_x86_64.c route.c find.c dlsym.c core.c descriptors.c
            signals.c annotations.c pytorch.c ${PROJECT_SOURCE_DIR}/src/model/calls.c)
set_target_properties(cuwarden-preload PROPERTIES OUTPUT_NAME cuwarden)
target_compile_options(cuwarden-preload PRIVATE -Wall -Wextra $<$<BOOL:${CUWARDEN_WERROR}>:-Werror>
                       -fno-lto)
target_link_options(cuwarden-preload PRIVATE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
install(TARGETS cuwarden-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

add_library(cuwarden-heap SHARED heap.c heap_queries.c heap_quarantine.c heap_shadow.c)
target_compile_options(cuwarden-heap PRIVATE -Wall -Wextra $<$<BOOL:${CUWARDEN_WERROR}>:-Werror>
                       -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -flto -fno-plt)
target_link_options(cuwarden-heap PRIVATE -flto LINKER:-z,now LINKER:-z,defs)
install(TARGETS cuwarden-heap LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

add_library(cuwarden-pages SHARED pages.c pages_io.c)
target_compile_options(cuwarden-pages PRIVATE -Wall -Wextra $<$<BOOL:${CUWARDEN_WERROR}>:-Werror>)
target_link_options(cuwarden-pages PRIVATE LINKER:-z,now LINKER:-z,defs)
install(TARGETS cuwarden-pages LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
