/* Files of `name:pattern` lines, as suppressions and owners are written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "report/places.h"

enum {
    CW_PATTERNS_VERSION = 1,
    CW_PATTERNS_BYTES_MAX = 4 << 20
};

struct cw_pattern {
    const char *name, *text;
    unsigned line;
    bool used;
    /* From the line's ending, ` at=HASH source=HASH mistake=HASH`; 0 where it has none. */
    struct cw_place_hashes place;
    uint64_t mistake;
};

/* All zero is an empty list. */
struct cw_patterns {
    struct cw_pattern *items;
    size_t count;
    bool has_places;
    char *storage;
};

/* Both leave the list empty and "FILE:LINE: cause" in `error` if they fail. `name_is` says what
 * stands before the colon, for messages. */
bool cw_patterns_read(struct cw_patterns *patterns, const char *path, const char *name_is,
                      char *error, size_t error_size);
bool cw_patterns_parse(struct cw_patterns *patterns, const char *bytes, size_t size,
                       const char *path, const char *name_is, char *error, size_t error_size);
void cw_patterns_clear(struct cw_patterns *patterns);

/* As in the sanitizers: a pattern matches any part of the text, `*` stands for any characters, and
 * `^` and `$` tie it to the start and the end. Nothing matches NULL or empty text. */
bool cw_pattern_matches(const char *pattern, const char *text);
/* Tries the whole path and the file's name alone. */
bool cw_pattern_matches_path(const char *pattern, const char *path);
bool cw_pattern_matches_frame(const char *pattern, const char *function, const char *file,
                              const char *module);

const char *cw_file_name(const char *path);
/* Cuts spaces of every usual kind off both ends, in place. */
char *cw_trim(char *text);
