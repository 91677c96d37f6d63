# Built here and not by nvcc, so that it gets the build's sanitizer.
add_executable(random_calls random_calls.c)
target_link_libraries(random_calls PRIVATE cw_cuda_headers cw_standin_runtime13 cw_standin_driver
                      Threads::Threads)
add_dependencies(random_calls cuwarden)
cw_program_tests(threads)
