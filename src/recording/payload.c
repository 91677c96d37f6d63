#include "recording/payload.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "process/findings.h"
#include "process/process.h"

enum {
    CHUNK = 128 << 10,
    PIECES_MAX = 256
};

/* The kernel does the reading, since the program may have unmapped the bytes by now. */
struct reader {
    XXH3_state_t state;
    struct iovec pieces[PIECES_MAX];
    size_t count, bytes;
    char buffer[CHUNK];
};

static bool flush(struct reader *reader)
{
    struct iovec buffer = {reader->buffer, reader->bytes};
    ssize_t got = process_vm_readv(cw_process.pid, &buffer, 1, reader->pieces, reader->count, 0);
    if (got < 0 && (errno == EPERM || errno == ENOSYS))
        cw_note(false, "payloads are not hashed: this system forbids process_vm_readv");
    reader->count = reader->bytes = 0;
    return got == (ssize_t)buffer.iov_len &&
           XXH3_64bits_update(&reader->state, reader->buffer, buffer.iov_len) == XXH_OK;
}

static bool read_row(struct reader *reader, uint64_t first, uint64_t end)
{
    while (first < end) {
        size_t room = CHUNK - reader->bytes, bytes = end - first < room ? end - first : room;
        reader->pieces[reader->count++] = (struct iovec){(void *)first, bytes};
        reader->bytes += bytes;
        first += bytes;
        if ((reader->bytes == CHUNK || reader->count == PIECES_MAX) && !flush(reader))
            return false;
    }
    return true;
}

bool cw_hash_payload(const struct cw_span *span, uint64_t *hash)
{
    struct reader *reader = aligned_alloc(_Alignof(struct reader), sizeof *reader);
    if (!reader)
        return false;
    XXH3_INITSTATE(&reader->state);
    bool whole = XXH3_64bits_reset(&reader->state) == XXH_OK;
    reader->count = reader->bytes = 0;
    for (uint64_t z = 0; whole && z < span->extent.depth; z++) {
        for (uint64_t y = 0; whole && y < span->extent.height; y++) {
            uint64_t row = span->first + z * span->slice_pitch + y * span->pitch;
            whole = read_row(reader, row, row + span->extent.width);
        }
    }
    whole = whole && flush(reader);
    *hash = XXH3_64bits_digest(&reader->state);
    free(reader);
    return whole;
}
