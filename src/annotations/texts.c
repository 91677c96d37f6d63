#include "annotations/texts.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "model/table.h"
#include "process/locks.h"

struct kept {
    UT_hash_handle hh;
    char text[];
};

const char *cw_keep_text(const char *text)
{
    return cw_keep_text_within(text, SIZE_MAX);
}

const char *cw_keep_text_within(const char *text, size_t limit)
{
    static struct kept *table;
    static size_t bytes;
    size_t length = strlen(text);
    struct kept *kept;
    cw_acquire(CW_LOCK_NAMES);
    HASH_FIND(hh, table, text, length, kept);
    if (!kept && bytes <= limit && (kept = malloc(sizeof *kept + length + 1))) {
        bytes += sizeof *kept + length;
        memcpy(kept->text, text, length + 1);
        HASH_ADD(hh, table, text, length, kept);
    }
    cw_release(CW_LOCK_NAMES);
    return kept ? kept->text : NULL;
}

void cw_encode_utf8(char *out, size_t size, const void *points, size_t length, size_t width)
{
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    size_t used = 0;
    for (size_t i = 0; i < length && used + sizeof first_bits < size; i++) {
        uint32_t point = 0;
        memcpy(&point, (const char *)points + i * width, width);
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        /* Python's stand-ins for the bytes of a file name that is not UTF-8. */
        if (point >= 0xdc80 && point <= 0xdcff)
            more = 0;
        out[used++] = (char)(first_bits[more] | point >> 6 * more);
        while (more--)
            out[used++] = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    out[used] = '\0';
}
