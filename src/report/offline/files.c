#include "report/offline/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/safe_io.h"
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LINKS_MAX = 40
};

bool cw_refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

char *cw_read_file(const char *path, size_t *size, GError **error)
{
    struct stat file;
    char *bytes = NULL;
    if (stat(path, &file) || access(path, R_OK))
        cw_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    else if (!S_ISREG(file.st_mode))
        cw_refuse(error, "cannot read %s: it is not a file", path);
    else if (file.st_size > CW_FILE_BYTES_MAX)
        cw_refuse(error, "%s is over the limit of 1 GiB", path);
    else
        g_file_get_contents(path, &bytes, size, error);
    return bytes;
}

json_t *cw_parse_versioned(const char *bytes, size_t size, const char *path, const char *what,
                           unsigned newest, GError **error)
{
    size_t mark = size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
    json_error_t cause;
    g_autoptr(json_t) json = json_loadb(bytes + mark, size - mark, 0, &cause);
    uint64_t version = cw_number_at(json, "version");
    if (memchr(bytes, '\0', size))
        cw_refuse(error, "%s: this is UTF-16 or not text; save it as UTF-8", path);
    else if (!json)
        cw_refuse(error, "%s:%d: not a valid %s: %s", path, cause.line, what, cause.text);
    else if (!version)
        cw_refuse(error, "%s is not a %s: it has no \"version\" number", path, what);
    else if (version > newest)
        g_set_error(error, G_FILE_ERROR, CW_ERROR_NEWER_VERSION,
                    "%s is a %s of version %" G_GUINT64_FORMAT
                    ", which needs a newer cuwarden; this one reads version %u",
                    path, what, version, newest);
    else
        return g_steal_pointer(&json);
    return NULL;
}

json_t *cw_read_versioned(const char *path, const char *what, unsigned newest, GError **error)
{
    size_t size = 0;
    g_autofree char *bytes = cw_read_file(path, &size, error);
    return bytes ? cw_parse_versioned(bytes, size, path, what, newest, error) : NULL;
}

char *cw_resolve_path(const char *path)
{
    g_autofree char *last = g_strdup(path);
    for (int links = 0; links < LINKS_MAX; links++) {
        g_autofree char *link = g_file_read_link(last, NULL), *folder = g_path_get_dirname(last);
        if (!link)
            break;
        g_free(last);
        last = *link == '/' ? g_steal_pointer(&link) : g_build_filename(folder, link, NULL);
    }
    g_autofree char *folder = g_path_get_dirname(last), *name = g_path_get_basename(last);
    g_autofree char *real = realpath(folder, NULL);
    return g_canonicalize_filename(real ? name : last, real);
}

bool cw_names_descriptor(const char *path)
{
    return g_regex_match_simple("^/(dev/(std(in|out|err)$|fd/)|proc/[^/]+/fd/)", path, G_REGEX_RAW,
                                0);
}

void cw_keep_stream(char **option, size_t limit)
{
    const char *path = *option;
    if (!path)
        return;
    struct stat file;
    bool once = cw_names_descriptor(path) || (!stat(path, &file) && S_ISFIFO(file.st_mode));
    FILE *in = once ? fopen(path, "re") : NULL;
    if (!in)
        return;
    int copy = memfd_create("input", MFD_CLOEXEC);
    char bytes[BUFSIZ];
    for (size_t total = 0, size; total <= limit && (size = fread(bytes, 1, sizeof bytes, in));
         total += size)
        cw_safe_write(copy, bytes, size);
    fclose(in);
    g_free(*option);
    *option = g_strdup_printf("/proc/%d/fd/%d", getpid(), copy);
}

bool cw_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (!stat(a, &first) && !stat(b, &second))
        return S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
               first.st_ino == second.st_ino;
    g_autofree char *whole_a = cw_resolve_path(a);
    g_autofree char *whole_b = cw_resolve_path(b);
    return !strcmp(whole_a, whole_b);
}

void cw_add_sentence(json_t *array, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(json_t) sentence = cw_json_text(text);
    CW_EACH (known, array)
        if (json_equal(known, sentence))
            return;
    json_array_append(array, sentence);
}

void cw_sort_array(json_t *array, GCompareFunc compare)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new();
    CW_EACH (element, array)
        g_ptr_array_add(elements, json_incref(element));
    g_ptr_array_sort(elements, compare);
    for (guint i = 0; i < elements->len; i++)
        json_array_set_new(array, i, elements->pdata[i]);
}
