/* Bytes that grow as they are added to. All zero is an empty buffer. */
#pragma once

#include "report/json.h"

struct cw_buffer {
    char *bytes;
    size_t size, room;
    bool failed; /* memory ran out, and nothing is added until this is cleared */
};

void cw_buffer_add(struct cw_buffer *buffer, const char *bytes, size_t size);
void cw_buffer_add_text(struct cw_buffer *buffer, const char *text);
/* On one line, without its braces. Takes the object over. */
void cw_buffer_add_members(struct cw_buffer *buffer, json_t *object);
/* Keeps the room. */
void cw_buffer_reset(struct cw_buffer *buffer);
