/* Reading whole files, with errors that name the file and the cause. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "report/json.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The code, in G_FILE_ERROR, for a format that is too new. Damage is G_FILE_ERROR_FAILED. */
#define CW_ERROR_NEWER_VERSION G_FILE_ERROR_NOSYS

enum {
    CW_FILE_BYTES_MAX = 1 << 30
};

/* Sets the error, and returns false. */
G_GNUC_PRINTF(2, 3) bool cw_refuse(GError **error, const char *format, ...);

/* NUL-terminated, for g_free. Refuses what is no regular file, or is over 1 GiB. */
char *cw_read_file(const char *path, size_t *size, GError **error);
/* An object whose "version" is at most `newest`. `what` names the format in messages. */
json_t *cw_parse_versioned(const char *bytes, size_t size, const char *path, const char *what,
                           unsigned newest, GError **error);
json_t *cw_read_versioned(const char *path, const char *what, unsigned newest, GError **error);

/* The absolute path with its links followed, also where the file does not exist yet. */
char *cw_resolve_path(const char *path);
/* /dev/stdout, /dev/fd/63 and the like. */
bool cw_names_descriptor(const char *path);
/* A pipe, such as `<(...)`, can be read once. This replaces such a path with that of a copy, cut
 * off just past `limit`, which any process can read while the command runs. */
void cw_keep_stream(char **option, size_t limit);
/* Whether writing one would overwrite the other. Either may be NULL, or not exist yet. */
bool cw_is_same_file(const char *a, const char *b);

/* Appends a sentence to a JSON array, unless it is there already. */
G_GNUC_PRINTF(2, 3) void cw_add_sentence(json_t *array, const char *format, ...);
/* A stable sort; the function is given pointers to two `json_t *`. */
void cw_sort_array(json_t *array, GCompareFunc compare);
#define CW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
