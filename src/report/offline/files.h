/* Whole files in and out, with errors that name the file and the cause. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "report/json.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The code, in G_FILE_ERROR, for a format that is too new. Damage is G_FILE_ERROR_FAILED. */
#define CW_ERROR_NEWER_VERSION G_FILE_ERROR_NOSYS

/* Sets the error, and returns false. */
G_GNUC_PRINTF(2, 3) bool cw_refuse(GError **error, const char *format, ...);

/* NUL-terminated, for g_free. Refuses what is no regular file, or is over 1 GiB. */
char *cw_read_file(const char *path, size_t *size, GError **error);
/* An object whose "version" is at most `newest`. `what` names the format in messages. */
json_t *cw_parse_versioned(const char *bytes, size_t size, const char *path, const char *what,
                           unsigned newest, GError **error);
json_t *cw_read_versioned(const char *path, const char *what, unsigned newest, GError **error);

/* Checks, without touching it, that a file could be written. "-" is stdout. */
bool cw_can_create(const char *path, GError **error);
/* Whether writing one would overwrite the other. Either may be NULL, or not exist yet. */
bool cw_is_same_file(const char *a, const char *b);
FILE *cw_create(const char *path, GError **error);
/* Closes what cw_create opened, and tells of any write that failed. */
bool cw_finish_file(FILE *file, const char *path, GError **error);
bool cw_write_json(const char *path, const json_t *json, GError **error);

/* Appends a sentence to a JSON array, unless it is there already. */
G_GNUC_PRINTF(2, 3) void cw_add_sentence(json_t *array, const char *format, ...);
/* A stable sort; the function is given pointers to two `json_t *`. */
void cw_sort_array(json_t *array, GCompareFunc compare);
#define CW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
