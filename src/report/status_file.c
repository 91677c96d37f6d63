#include "report/status_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "model/table.h"
#include "report/records.h"
#include "report/safe_io.h"

/* The time comes first, and is padded with spaces, so that it can be changed in place. */
#define OPENING "{\"time\":"

enum {
    TIME_AT = sizeof OPENING - 1,
    TIME_WIDTH = 12,
    STACKS_KEPT = 256
};

struct cw_stack_text {
    uint32_t id;
    UT_hash_handle hh;
    size_t size;
    char bytes[];
};

static void add_stack(struct cw_status_file *status, uint32_t id, const struct cw_stack *stack)
{
    struct cw_buffer *text = &status->text;
    struct cw_stack_text *kept;
    HASH_FIND(hh, status->stacks, &id, sizeof id, kept);
    if (kept) {
        cw_buffer_add(text, kept->bytes, kept->size);
        return;
    }
    size_t start = text->size;
    cw_buffer_add_members(text, cw_raw_stack_json(stack));
    if (text->failed || !(kept = malloc(sizeof *kept + text->size - start)))
        return;
    kept->id = id;
    kept->size = text->size - start;
    memcpy(kept->bytes, text->bytes + start, kept->size);
    if (HASH_COUNT(status->stacks) == STACKS_KEPT)
        CW_TABLE_DESTROY(status->stacks, free);
    HASH_ADD(hh, status->stacks, id, sizeof id, kept);
    if (!kept->hh.tbl)
        free(kept);
}

void cw_status_begin(struct cw_status_file *status, const struct cw_journal *journal,
                     json_t *record)
{
    struct cw_buffer *text = &status->text;
    cw_buffer_reset(text);
    status->written = false;
    cw_buffer_add_text(text, OPENING);
    for (int i = 0; i < TIME_WIDTH; i++)
        cw_buffer_add_text(text, " ");
    cw_buffer_add_text(text, ",");
    cw_journal_add_members(journal, "status", record, text);
    cw_buffer_add_text(text, ",\"holdings\":[");
}

void cw_status_add_holding(struct cw_status_file *status, json_t *holding, uint32_t stack_id,
                           const struct cw_stack *stack)
{
    struct cw_buffer *text = &status->text;
    cw_buffer_add_text(text, text->failed || text->bytes[text->size - 1] == '[' ? "{" : ",{");
    cw_buffer_add_members(text, holding);
    cw_buffer_add_text(text, ",\"addresses\":{");
    add_stack(status, stack_id, stack);
    cw_buffer_add_text(text, "}}");
}

void cw_status_end(struct cw_status_file *status)
{
    cw_buffer_add_text(&status->text, "]}\n");
}

static bool write_time(const struct cw_status_file *status)
{
    int file = open(status->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file < 0)
        return false;
    bool done = lseek(file, TIME_AT, SEEK_SET) == TIME_AT &&
                cw_safe_write(file, status->text.bytes + TIME_AT, TIME_WIDTH) == TIME_WIDTH;
    close(file);
    return done;
}

void cw_status_write(struct cw_status_file *status)
{
    struct cw_buffer *text = &status->text;
    if (!text->size || text->failed)
        return;
    char now[32];
    snprintf(now, sizeof now, "%*lld", TIME_WIDTH, (long long)time(NULL));
    memcpy(text->bytes + TIME_AT, now, TIME_WIDTH);
    if (status->written && write_time(status))
        return;
    status->written =
        cw_safe_write_file(status->draft, O_TRUNC, text->bytes, text->size) == text->size &&
        !rename(status->draft, status->path);
    if (!status->written)
        unlink(status->draft);
}

void cw_status_close(struct cw_status_file *status)
{
    CW_TABLE_DESTROY(status->stacks, free);
    free(status->text.bytes);
}
