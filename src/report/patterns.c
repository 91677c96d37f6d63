#include "report/patterns.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With the no-break space and the byte order mark, which editors and web pages leave behind. */
static const char *const spaces[] = {" ", "\t", "\f", "\xc2\xa0", "\xef\xbb\xbf"};

char *cw_trim(char *text)
{
    char *end = text + strlen(text);
    for (bool cut = true; cut;) {
        cut = false;
        for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
            size_t length = strlen(spaces[i]);
            if ((size_t)(end - text) >= length && !memcmp(text, spaces[i], length)) {
                text += length;
                cut = true;
            }
            if ((size_t)(end - text) >= length && !memcmp(end - length, spaces[i], length)) {
                end -= length;
                cut = true;
            }
        }
    }
    *end = '\0';
    return text;
}

static char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = !*end ? NULL : end + 1 + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    /* A lambda's name has a # in it, but never after a space. */
    for (char *at = line; at < end; at++)
        if (*at == '#' && at > line &&
            (strchr(" \t", at[-1]) || (at > line + 1 && !memcmp(at - 2, "\xc2\xa0", 2))))
            *at = '\0';
    line = cw_trim(line);
    return *line == '#' ? line + strlen(line) : line;
}

static void check_version(const char *text, char *cause, size_t cause_size)
{
    char *end;
    unsigned long version = strtoul(text, &end, 10);
    if (*end || !version)
        snprintf(cause, cause_size, "the version must be a number, such as %d",
                 CW_PATTERNS_VERSION);
    else if (version > CW_PATTERNS_VERSION)
        snprintf(cause, cause_size, "version %lu needs a newer cuwarden; this one reads version %d",
                 version, CW_PATTERNS_VERSION);
}

/* Cuts `KEY=HASH` off the end of the text, and returns the hash; 0 if it does not end so. */
static uint64_t take_hash(char *text, const char *key)
{
    enum {
        DIGITS = 16
    };
    size_t length = strlen(cw_trim(text)), size = strlen(key) + DIGITS;
    char *start = length > size ? text + length - size : NULL;
    if (!start || strncmp(start, key, strlen(key)) != 0 ||
        strspn(start + strlen(key), "0123456789abcdef") != DIGITS)
        return 0;
    *start = '\0';
    return strtoull(start + strlen(key), NULL, 16);
}

static void add_line(struct cw_patterns *patterns, char *line, unsigned number, const char *name_is,
                     char *cause, size_t cause_size)
{
    char *colon = strchr(line, ':');
    if (!colon || colon == line || colon[1] == ':') {
        snprintf(cause, cause_size, "expected %s:pattern", name_is);
        return;
    }
    *colon = '\0';
    char *text = cw_trim(colon + 1);
    struct cw_pattern pattern = {.name = cw_trim(line), .line = number};
    pattern.mistake = take_hash(text, "mistake=");
    pattern.place.source = take_hash(text, "source=");
    pattern.place.at = take_hash(text, "at=");
    pattern.text = cw_trim(text);
    patterns->has_places |= pattern.place.at;
    if (!strcasecmp(pattern.name, "version"))
        check_version(pattern.text, cause, cause_size);
    else if (pattern.place.source && !pattern.place.at)
        snprintf(cause, cause_size, "source= needs the at= that was written before it");
    else if (!*pattern.text)
        snprintf(cause, cause_size, "the pattern is empty; * matches everything");
    else
        patterns->items[patterns->count++] = pattern;
}

bool cw_patterns_parse(struct cw_patterns *patterns, const char *bytes, size_t size,
                       const char *path, const char *name_is, char *error, size_t error_size)
{
    *patterns = (struct cw_patterns){0};
    if (memchr(bytes, '\0', size)) {
        snprintf(error, error_size, "%s: this is UTF-16 or not text; save it as UTF-8", path);
        return false;
    }
    size_t colons = 1;
    for (size_t i = 0; i < size; i++)
        colons += bytes[i] == ':';
    patterns->storage = strndup(bytes, size);
    patterns->items = calloc(colons, sizeof *patterns->items);
    if (!patterns->storage || !patterns->items) {
        snprintf(error, error_size, "cannot read %s: out of memory", path);
        cw_patterns_clear(patterns);
        return false;
    }
    char cause[160] = "";
    unsigned number = 0;
    for (char *rest = patterns->storage; rest && !*cause;) {
        char *line = next_line(&rest);
        number++;
        if (*line)
            add_line(patterns, line, number, name_is, cause, sizeof cause);
    }
    if (*cause) {
        snprintf(error, error_size, "%s:%u: %s", path, number, cause);
        cw_patterns_clear(patterns);
    }
    return !*cause;
}

bool cw_patterns_read(struct cw_patterns *patterns, const char *path, const char *name_is,
                      char *error, size_t error_size)
{
    *patterns = (struct cw_patterns){0};
    FILE *file = fopen(path, "re");
    char *bytes = file ? malloc(CW_PATTERNS_BYTES_MAX + 1) : NULL;
    size_t size = bytes ? fread(bytes, 1, CW_PATTERNS_BYTES_MAX + 1, file) : 0;
    bool parsed = false;
    if (!bytes || ferror(file))
        snprintf(error, error_size, "cannot read %s: %s", path, strerror(errno));
    else if (size > CW_PATTERNS_BYTES_MAX)
        snprintf(error, error_size, "%s is over the limit of %d MiB", path,
                 CW_PATTERNS_BYTES_MAX >> 20);
    else
        parsed = cw_patterns_parse(patterns, bytes, size, path, name_is, error, error_size);
    free(bytes);
    if (file)
        fclose(file);
    return parsed;
}

void cw_patterns_clear(struct cw_patterns *patterns)
{
    free(patterns->items);
    free(patterns->storage);
    *patterns = (struct cw_patterns){0};
}

bool cw_pattern_matches(const char *pattern, const char *text)
{
    if (!text || !*text)
        return false;
    const char *text_end = text + strlen(text);
    bool at_start = *pattern == '^';
    for (pattern += at_start;; at_start = false) {
        size_t length = strcspn(pattern, "*"), left = (size_t)(text_end - text);
        if (!pattern[length] && length && pattern[length - 1] == '$') {
            length--;
            return (at_start ? left == length : left >= length) &&
                   !memcmp(text_end - length, pattern, length);
        }
        const char *found =
            memmem(text, at_start && left > length ? length : left, pattern, length);
        if (!found || !pattern[length])
            return found;
        text = found + length;
        pattern += length + 1;
    }
}

const char *cw_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool cw_pattern_matches_path(const char *pattern, const char *path)
{
    return path && (cw_pattern_matches(pattern, path) ||
                    (*pattern == '^' && cw_pattern_matches(pattern, cw_file_name(path))));
}

bool cw_pattern_matches_frame(const char *pattern, const char *function, const char *file,
                              const char *module)
{
    return cw_pattern_matches(pattern, function) || cw_pattern_matches_path(pattern, file) ||
           cw_pattern_matches_path(pattern, module);
}
