#include "report/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "report/filter.h"
#include "report/launchers.h"
#include "report/safe_io.h"

enum {
    ANCESTORS_MAX = 32,
    UNWRITTEN_MAX = 1 << 20,
    BATCH_BYTES = 64 << 10
};

static void own_path(const struct cw_journal *journal, const char *suffix, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" CW_JOURNAL_FOLDER "/%s%s", journal->folder, journal->process,
             suffix);
}

void cw_journal_add_members(const struct cw_journal *journal, const char *type, json_t *record,
                            struct cw_buffer *text)
{
    cw_buffer_add_members(text, json_pack("{si ss sI ss}", "version", CW_JOURNAL_VERSION, "process",
                                          journal->process, "line", (json_int_t)journal->lines,
                                          "type", type));
    if (json_object_size(record))
        cw_buffer_add_text(text, ",");
    cw_buffer_add_members(text, record);
}

/* A process may give up root at any time. True if it has just moved to the spare folder. */
static bool move_if_locked_out(struct cw_journal *journal)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" CW_JOURNAL_FOLDER, journal->folder);
    if (!journal->spare_folder || !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) || errno != EACCES)
        return false;
    free(journal->folder);
    journal->folder = journal->spare_folder;
    journal->spare_folder = NULL;
    return true;
}

static void append_line(struct cw_journal *journal, bool may_wait)
{
    struct cw_buffer *unwritten = &journal->unwritten;
    unwritten->failed = false; /* a line that was dropped leaves a gap in the numbers */
    if (unwritten->size < UNWRITTEN_MAX)
        cw_buffer_add(unwritten, journal->line.bytes, journal->line.size);
    if (!unwritten->bytes || (may_wait && unwritten->size < BATCH_BYTES))
        return;
    char path[PATH_MAX];
    move_if_locked_out(journal);
    own_path(journal, CW_JOURNAL_SUFFIX, path);
    size_t done = cw_safe_write_file(path, O_APPEND, unwritten->bytes, unwritten->size);
    unwritten->size -= done;
    journal->failure = unwritten->size ? errno : 0;
    memmove(unwritten->bytes, unwritten->bytes + done, unwritten->size);
    if (journal->failure && access(path, F_OK)) {
        snprintf(path, sizeof path, "%s/" CW_INTACT_FILE, journal->folder);
        unlink(path);
    }
}

void cw_journal_add(struct cw_journal *journal, const char *type, json_t *record)
{
    /* Leaks come all at once at the exit, and the last line then takes them along. */
    bool may_wait = cw_finding_has(record, CW_IS_LEAK);
    journal->lines++;
    struct cw_buffer *line = &journal->line;
    cw_buffer_reset(line);
    cw_buffer_add_text(line, "{");
    cw_journal_add_members(journal, type, record, line);
    cw_buffer_add_text(line, "}\n");
    if (line->failed)
        return;
    if (journal->folder)
        append_line(journal, may_wait);
    line->bytes[line->size - 1] = '\0';
    if (journal->mirror)
        journal->mirror(line->bytes);
}

static json_t *command_line(void)
{
    char bytes[4096];
    size_t size = cw_read_start(CW_PROC "cmdline", bytes, sizeof bytes);
    json_t *words = json_array();
    for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
        json_array_append_new(words, cw_json_text(bytes + at));
    return words;
}

/* 0 if it is not known. */
static pid_t parent_of(pid_t process)
{
    char path[32], text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    cw_read_start(path, text, sizeof text);
    const char *name_end = strrchr(text, ')'); /* "PID (NAME) STATE PARENT ..." */
    return name_end && strlen(name_end) > 3 ? (pid_t)strtol(name_end + 3, NULL, 10) : 0;
}

/* A shell between a test and its program has no journal that would link the two. */
static json_t *ancestors(void)
{
    json_t *pids = json_array();
    pid_t pid = getppid();
    for (int count = 0; pid > 0 && count < ANCESTORS_MAX; count++, pid = parent_of(pid))
        json_array_append_new(pids, json_integer(pid));
    return pids;
}

void cw_journal_begin(struct cw_journal *journal, const char *level)
{
    if (journal->lines)
        return;
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    /* With the time, since a process id comes again: after exec, in containers, in long jobs. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int plain =
        (int)strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    snprintf(journal->process, sizeof journal->process, "%lld.%09ld-%.*s-%d", (long long)now.tv_sec,
             now.tv_nsec, plain, host, getpid());
    bool other_user = journal->folder && move_if_locked_out(journal);
    if (journal->folder) {
        mkdir(journal->folder, 0700);
        snprintf(path, sizeof path, "%s/" CW_JOURNAL_FOLDER, journal->folder);
        mkdir(path, 0700);
    }
    const struct cw_launcher *launcher = cw_launcher_of(environ);
    int rank = launcher ? cw_variable_number(environ, launcher->number) : -1;
    cw_journal_add(journal, "begin",
                   json_pack("{si si so si sb so so so ss}", "pid", getpid(), "parent", getppid(),
                             "ancestors", ancestors(), "group", getpgrp(), "other_user", other_user,
                             "host", cw_json_text(host), "rank",
                             rank < 0 ? json_null() : json_integer(rank), "command", command_line(),
                             "level", level));
}

void cw_journal_status_paths(struct cw_journal *journal, char path[PATH_MAX], char draft[PATH_MAX])
{
    move_if_locked_out(journal);
    own_path(journal, CW_STATUS_SUFFIX, path);
    own_path(journal, ".draft", draft);
}

void cw_journal_close(struct cw_journal *journal)
{
    free(journal->folder);
    free(journal->spare_folder);
    free(journal->line.bytes);
    free(journal->unwritten.bytes);
}

size_t cw_journal_count_earlier(const char *folder)
{
    char path[PATH_MAX], ending[32];
    snprintf(path, sizeof path, "%s/" CW_JOURNAL_FOLDER, folder);
    snprintf(ending, sizeof ending, "-%d" CW_JOURNAL_SUFFIX, getpid());
    DIR *listing = opendir(path);
    if (!listing)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += strstr(entry->d_name, ending) != NULL;
    closedir(listing);
    return count;
}
