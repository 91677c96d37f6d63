cw_fuzz_test(suppressions_fuzz cw_reporter)
cw_fuzz_test(owners_fuzz cw_report)
cw_fuzz_test(baseline_fuzz cw_report)
cw_fuzz_test(journal_fuzz cw_report)
cw_fuzz_test(decode_fuzz cw_script)
cw_fuzz_test(events_fuzz cw_script)
cw_fuzz_test(options_fuzz cw_options)
cw_fuzz_test(ptx_fuzz cw_ptx)

# Its binary seeds are made from the text.
if(CUWARDEN_FUZZ)
  set(text ${CMAKE_CURRENT_SOURCE_DIR}/ptx_fuzz.seeds/kernel.ptx)
  set(assemble ${CUWARDEN_NVCC} -arch=sm_90 ${text})
  add_custom_command(TARGET ptx_fuzz POST_BUILD WORKING_DIRECTORY ptx_fuzz.found
    COMMAND ${assemble} -cubin -lineinfo -o cubin
    COMMAND ${assemble} -fatbin -o zstd
    COMMAND ${assemble} -fatbin --compress-mode=speed -o lz4)
endif()
