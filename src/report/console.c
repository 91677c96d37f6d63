#include "report/console.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void cw_log_path(const char *pattern, char path[PATH_MAX])
{
    size_t used = 0;
    for (; *pattern && used < PATH_MAX - 16; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p')
            used += (size_t)snprintf(path + used, 16, "%d", getpid()), pattern++;
        else
            path[used++] = *pattern;
    }
    path[used] = '\0';
}

/* Creates nothing, so that a process with nothing to say leaves no file. */
static bool can_write(const char *pattern)
{
    char path[PATH_MAX];
    cw_log_path(pattern, path);
    struct stat file;
    if (path[strlen(path) - 1] == '/' || (!stat(path, &file) && S_ISDIR(file.st_mode))) {
        errno = EISDIR;
        return false;
    }
    if (!access(path, W_OK))
        return true;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash)
        return false;
    slash[1] = '\0';
    return !access(path, W_OK | X_OK);
}

bool cw_console_open(struct cw_console *console, const char *log_file, bool quiet, char *error,
                     size_t error_size)
{
    *console = (struct cw_console){
        .log_file = log_file ? cw_absolute_path(log_file) : NULL,
        .base = getcwd(NULL, 0),
        .quiet = quiet,
        .first_stderr = cw_file_identity(STDERR_FILENO),
    };
    if (!console->log_file || can_write(console->log_file))
        return true;
    snprintf(error, error_size, "cannot write the log file %s: %s", log_file, strerror(errno));
    return false;
}

void cw_console_close(struct cw_console *console)
{
    free(console->log_file);
    free(console->base);
}

/* A program that closed stderr may since have been given its number for a file of its own. */
struct cw_file_identity cw_console_stderr(const struct cw_console *console)
{
    struct cw_file_identity now = cw_file_identity(STDERR_FILENO);
    if (console->quiet || console->log_file ||
        (now.holds_data && strcmp(now.text, console->first_stderr.text) != 0))
        now.text[0] = '\0';
    return now;
}

const struct cw_text *cw_console_start(struct cw_console *console)
{
    if (console->quiet || !(console->log_file || cw_console_stderr(console).text[0]))
        return NULL;
    console->text = (struct cw_text){
        .out = open_memstream(&console->bytes, &console->size),
        .colour = !console->log_file && cw_wants_colour(STDERR_FILENO),
        .base = console->base,
    };
    return console->text.out ? &console->text : NULL;
}

void cw_console_send(struct cw_console *console)
{
    if (!fclose(console->text.out) && console->size) {
        char path[PATH_MAX];
        if (console->log_file) {
            cw_log_path(console->log_file, path);
            cw_safe_write_file(path, O_APPEND, console->bytes, console->size);
        } else {
            cw_safe_write(STDERR_FILENO, console->bytes, console->size);
        }
    }
    free(console->bytes);
    console->bytes = NULL;
}
