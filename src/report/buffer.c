#include "report/buffer.h"

#include <stdlib.h>
#include <string.h>

void cw_buffer_add(struct cw_buffer *buffer, const char *bytes, size_t size)
{
    if (!buffer->failed && buffer->size + size > buffer->room) {
        size_t room = 2 * (buffer->size + size);
        char *grown = realloc(buffer->bytes, room);
        buffer->failed = !grown;
        if (grown)
            *buffer = (struct cw_buffer){grown, buffer->size, room, false};
    }
    if (buffer->failed)
        return;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void cw_buffer_add_text(struct cw_buffer *buffer, const char *text)
{
    cw_buffer_add(buffer, text, strlen(text));
}

static int add_token(const char *bytes, size_t size, void *data)
{
    struct cw_buffer *buffer = data;
    cw_buffer_add(buffer, bytes, size);
    return buffer->failed ? -1 : 0;
}

/* Not json_dumps, whose result belongs to an allocator that the program may have replaced. */
void cw_buffer_add_members(struct cw_buffer *buffer, json_t *object)
{
    if (json_dump_callback(object, add_token, buffer, JSON_COMPACT | JSON_EMBED))
        buffer->failed = true;
    json_decref(object);
}

void cw_buffer_reset(struct cw_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}
