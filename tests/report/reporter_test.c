/* The reporter inside a program: what it writes, and what it leaves alone. */
#include "report/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/journal.h"
#include "tests/unit.h"

static char folder[64], mirrored[1 << 16], contents[1 << 16];
static int real_stderr;
static const struct cw_snapshot nothing;

static void mirror(const char *line)
{
    size_t used = strlen(mirrored);
    snprintf(mirrored + used, sizeof mirrored - used, "%s\n", line);
}

static const struct cw_stack *stack_of(uint32_t id)
{
    static const struct cw_script_frame frames[] = {{"load", "/home/a.py", 3},
                                                    {"empty", "/x/site-packages/torch/b.py", 4}};
    static const struct cw_stack stacks[] = {{.script_count = 1, .script = frames},
                                             {.script_count = 1, .script = frames + 1}};
    return &stacks[id - 1];
}

static void redirect_stderr(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    assert_true(file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    close(file);
}

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/reporter-test-XXXXXX");
    mirrored[0] = '\0';
    real_stderr = dup(STDERR_FILENO);
    if (!mkdtemp(folder) || chdir(folder))
        return -1;
    redirect_stderr("stderr");
    return 0;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file, (void)type, (void)walk;
    return remove(path);
}

static int leave_folder(void **state)
{
    (void)state;
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *read_file(const char *pattern)
{
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    int file = open(found.gl_pathv[0], O_RDONLY);
    ssize_t size = read(file, contents, sizeof contents - 1);
    contents[size > 0 ? size : 0] = '\0';
    close(file);
    globfree(&found);
    return contents;
}

static struct cw_reporter *start(const char *run_folder)
{
    char error[256];
    struct cw_reporter_config config = {.folder = run_folder, .stack = stack_of, .mirror = mirror};
    struct cw_reporter *reporter = cw_reporter_open(&config, error, sizeof error);
    assert_non_null(reporter);
    cw_reporter_begin(reporter);
    return reporter;
}

static const struct cw_finding *finding_of(enum cw_rule rule, uint32_t stack)
{
    static struct cw_finding finding;
    finding.stack = stack;
    CW_FOUND(&finding, null_pointer, 0);
    finding.call = CW_CALL_cudaFree;
    finding.rule = rule;
    finding.severity = cw_rule_severity(rule);
    return &finding;
}

static void a_repeat_is_only_counted(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start("run");
    struct cw_receipt first = cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    cw_reporter_status(reporter, first.id, 1, "cudaErrorInvalidValue");
    size_t written = strlen(mirrored);
    struct cw_receipt again = cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    assert_true(first.first && !again.first && again.id == first.id);
    assert_int_equal(strlen(mirrored), written);
    assert_int_equal(cw_reporter_finish(reporter, &nothing, CW_ENDED_NORMALLY, 0), 1);
    cw_reporter_close(reporter);

    assert_string_equal(
        read_file("stderr"),
        "cuwarden: error: double-free: cudaFree is given a null pointer\n"
        "    at load /home/a.py:3\n"
        "  CUDA returned cudaErrorInvalidValue.  More: cuwarden explain double-free\n");
    assert_string_equal(read_file("run/journal/*.jsonl"), mirrored);
    assert_non_null(strstr(mirrored, "\"counts\":[{\"id\":1,\"count\":2}]"));
}

static void a_repeat_is_the_same_mistake_with_the_same_other_side(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start(NULL);
    struct cw_finding finding = {.stack = 1};
    CW_FOUND(&finding, wild_pointer, 0);
    assert_true(cw_reporter_finding(reporter, &finding).first);
    CW_FOUND(&finding, null_pointer, 0);
    assert_true(cw_reporter_finding(reporter, &finding).first);
    for (uint32_t i = 0; i < 3; i++) {
        CW_FOUND(&finding, kernel_race, .first.stack = 1 + i % 2);
        assert_int_equal(cw_reporter_finding(reporter, &finding).first, i < 2);
    }
    cw_reporter_close(reporter);
}

static void a_held_finding_is_printed_only_if_it_stands(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start(NULL);
    cw_reporter_withdraw(reporter, cw_reporter_hold(reporter, finding_of(CW_RULE_API_FAILURE, 1)));
    cw_reporter_hold(reporter, finding_of(CW_RULE_API_FAILURE, 2));
    assert_string_equal(read_file("stderr"), "");
    cw_reporter_finish(reporter, &nothing, CW_ENDED_NORMALLY, 0);
    cw_reporter_close(reporter);
    assert_non_null(strstr(read_file("stderr"), "b.py:4"));
    assert_null(strstr(contents, "a.py"));
    assert_non_null(strstr(contents, "0 errors, 1 warning in"));
}

static void a_withdrawal_does_not_touch_the_same_finding_told_for_certain(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start(NULL);
    const struct cw_finding *finding = finding_of(CW_RULE_DOUBLE_FREE, 1);
    cw_reporter_withdraw(reporter, cw_reporter_hold(reporter, finding));
    assert_true(cw_reporter_finding(reporter, finding).first);
    cw_reporter_withdraw(reporter, cw_reporter_hold(reporter, finding));
    assert_int_equal(cw_reporter_finish(reporter, &nothing, CW_ENDED_NORMALLY, 0), 1);
    cw_reporter_close(reporter);
    assert_non_null(strstr(mirrored, "\"counts\":[]"));
}

static void a_librarys_block_is_a_holding_and_no_leak(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start(NULL);
    assert_false(cw_reporter_finding(reporter, finding_of(CW_RULE_LEAK, 2)).counts);
    const struct cw_holding holdings[] = {{2, CW_MEMORY_DEVICE, 0, {1, 2048}},
                                          {2, CW_MEMORY_MAPPING, 0, {1, 2048}},
                                          {1, CW_MEMORY_DEVICE, 0, {1, 1}}};
    struct cw_snapshot snapshot = {.holdings = holdings, .holding_count = 3};
    assert_int_equal(cw_reporter_finish(reporter, &snapshot, CW_ENDED_NORMALLY, 0), 0);
    cw_reporter_close(reporter);
    assert_non_null(strstr(read_file("stderr"), "Still held: 2.0 KiB by PyTorch ("));
}

static void errno_descriptors_and_signals_stay_as_they_were(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    close(ends[1]);
    errno = EDOM;
    struct cw_reporter *reporter = start("run");
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    cw_reporter_progress(reporter, &nothing);
    cw_reporter_write_status(reporter);
    assert_int_equal(errno, EDOM);
    assert_int_equal(fcntl(ends[0], F_GETFD), -1);
    sigset_t signals;
    sigprocmask(SIG_BLOCK, NULL, &signals);
    assert_false(sigismember(&signals, SIGPIPE));
    cw_reporter_close(reporter);
}

static void a_file_that_took_stderrs_number_is_left_alone(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start("run");
    redirect_stderr("results");
    assert_int_equal(chdir("/"), 0);
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    cw_reporter_close(reporter);
    assert_int_equal(chdir(folder), 0);
    assert_string_equal(read_file("results"), "");
    assert_non_null(strstr(read_file("run/journal/*.jsonl"), "double-free"));
}

static void lines_that_did_not_fit_are_written_later(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start("run");
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual);
    tight = (struct rlimit){strlen(mirrored) + 20, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(strlen(read_file("run/journal/*.jsonl")), tight.rlim_cur);
    cw_reporter_finish(reporter, &nothing, CW_ENDED_NORMALLY, 0);
    cw_reporter_close(reporter);
    assert_string_equal(read_file("run/journal/*.jsonl"), mirrored);
    assert_non_null(strstr(read_file("stderr"), "cannot write the journal"));
}

static void only_leaks_wait_for_a_later_line(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start("run");
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    assert_string_equal(read_file("run/journal/*.jsonl"), mirrored);
    cw_reporter_finding(reporter, finding_of(CW_RULE_LEAK, 1));
    assert_true(strlen(read_file("run/journal/*.jsonl")) < strlen(mirrored));
    cw_reporter_finish(reporter, &nothing, CW_ENDED_NORMALLY, 0);
    assert_string_equal(read_file("run/journal/*.jsonl"), mirrored);
    cw_reporter_close(reporter);
}

static void a_line_of_any_length_is_whole(void **state)
{
    (void)state;
    static char text[10000];
    struct cw_journal journal = {.mirror = mirror};
    for (size_t length = 0; length < sizeof text; text[length++] = 'x') {
        mirrored[0] = '\0';
        cw_journal_add(&journal, "note", json_pack("{ss}", "text", text));
        json_t *line = json_loads(mirrored, 0, NULL);
        assert_true(line && cw_text_is(line, "text", text));
        json_decref(line);
    }
    cw_journal_close(&journal);
}

static void a_journal_that_cannot_start_removes_the_marker(void **state)
{
    (void)state;
    assert_true(!mkdir("run", 0700) && !mkdir("run/journal", 0700));
    int marker = creat("run/journal/intact", 0600);
    close(marker);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){marker, usual.rlim_max});
    cw_reporter_close(start("run"));
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(access("run/journal/intact", F_OK), -1);
}

/* Returns the file's inode, which is new if all of the file was written. */
static ino_t update_status(struct cw_reporter *reporter, const struct cw_holding *holding)
{
    cw_reporter_progress(reporter, &(struct cw_snapshot){.holdings = holding, .holding_count = 1});
    cw_reporter_write_status(reporter);
    json_t *status = json_loads(read_file("run/journal/*.status"), 0, NULL);
    const json_t *shown = json_array_get(json_object_get(status, "holdings"), 0);
    assert_int_equal(cw_number_at(shown, "bytes"), holding->live.bytes);
    assert_non_null(strstr(contents, stack_of(holding->stack)->script->file));
    assert_true(cw_number_at(status, "time") > 0);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "run/journal/%s.status", cw_text_at(status, "process"));
    json_decref(status);
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    return file.st_ino;
}

static void the_status_is_replaced_only_when_it_changes(void **state)
{
    (void)state;
    struct cw_reporter *reporter = start("run");
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    struct cw_holding holding = {1, CW_MEMORY_DEVICE, 0, {1, 2048}};
    ino_t first = update_status(reporter, &holding);
    assert_int_equal(update_status(reporter, &holding), first);
    holding.live.bytes++;
    assert_int_not_equal(update_status(reporter, &holding), first);
    holding.stack++;
    update_status(reporter, &holding);
    cw_reporter_finding(reporter, finding_of(CW_RULE_DOUBLE_FREE, 1));
    update_status(reporter, &holding);
    assert_non_null(strstr(contents, "\"count\":2"));
    assert_int_equal(nftw("run/journal", remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    assert_int_equal(mkdir("run/journal", 0700), 0);
    update_status(reporter, &holding);
    cw_reporter_close(reporter);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_repeat_is_only_counted),
        TEST(a_repeat_is_the_same_mistake_with_the_same_other_side),
        TEST(a_held_finding_is_printed_only_if_it_stands),
        TEST(a_withdrawal_does_not_touch_the_same_finding_told_for_certain),
        TEST(a_librarys_block_is_a_holding_and_no_leak),
        TEST(errno_descriptors_and_signals_stay_as_they_were),
        TEST(a_file_that_took_stderrs_number_is_left_alone),
        TEST(lines_that_did_not_fit_are_written_later),
        TEST(only_leaks_wait_for_a_later_line),
        TEST(a_line_of_any_length_is_whole),
        TEST(the_status_is_replaced_only_when_it_changes),
        TEST(a_journal_that_cannot_start_removes_the_marker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
