cw_fuzz_test(suppressions_fuzz cw_reporter)
cw_fuzz_test(owners_fuzz cw_report)
cw_fuzz_test(baseline_fuzz cw_report)
cw_fuzz_test(journal_fuzz cw_report)
