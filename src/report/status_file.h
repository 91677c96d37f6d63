/* A process's status file. It is brought up to date every second, and nearly all of it is the same
 * few stacks, so their text is kept. If nothing else has changed, only its time is written. */
#pragma once

#include "model/stack.h"
#include "report/journal.h"

struct cw_status_file {
    struct cw_buffer text;
    struct cw_stack_text *stacks;
    bool written; /* the file has `text` */
    char path[PATH_MAX], draft[PATH_MAX];
};

/* A new text is the record, and then its holdings. The first two take their JSON over. */
void cw_status_begin(struct cw_status_file *status, const struct cw_journal *journal,
                     json_t *record);
void cw_status_add_holding(struct cw_status_file *status, json_t *holding, uint32_t stack_id,
                           const struct cw_stack *stack);
void cw_status_end(struct cw_status_file *status);

/* Writes the latest text, with the present time. */
void cw_status_write(struct cw_status_file *status);
void cw_status_close(struct cw_status_file *status);
