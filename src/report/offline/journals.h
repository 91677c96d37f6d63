/* Reads journals, from files and from traces, and replays each process's lines. */
#pragma once

#include "report/offline/files.h"

/* A JSON object: for each process's id, {"lines": {number: record}, "status": record, ...}. */
json_t *cw_journals_new(void);

/* These fail only on a newer version. What is damaged gets a sentence in `gaps`. */
bool cw_journals_read_folder(json_t *journals, const char *run_folder, json_t *gaps,
                             GError **error);
bool cw_journals_add_text(json_t *journals, const char *bytes, size_t size, const char *path,
                          json_t *gaps, GError **error);

const json_t *cw_journal_first_line(const json_t *journal);

/* An element of the report's "processes", with its own "findings" and "notes" still in it. */
json_t *cw_journal_replay(const json_t *journal, json_t *gaps);

/* "rank 3 (pid 4711)" or "process 4711", for g_free. */
char *cw_process_label(const json_t *process);
