#include "checks/zones/exports.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "checks/host/unwritten.h"
#include "checks/zones/chunks.h"
#include "checks/zones/replacements.h"
#include "process/findings.h"
#include "report/words.h"

_Static_assert(sizeof(CUmemPoolPtrExportData) == sizeof(CUipcMemHandle), "handles differ in size");

enum {
    LAYOUT_VERSION = 1
};

struct exported_layout {
    uint32_t version, offset;
    uint64_t bytes, size;
};

struct offer {
    uint64_t address;
    struct cw_words name;
    struct offer *next;
};

static struct offer *offers; /* under the model's lock */

static struct cw_words name_of(const void *handle)
{
    struct cw_words name;
    snprintf(name.text, sizeof name.text, "/cuwarden-ipc-%016" PRIx64,
             (uint64_t)XXH3_64bits(handle, sizeof(CUipcMemHandle)));
    return name;
}

static void remember(uint64_t address, struct cw_words name)
{
    struct offer *offer;
    cw_lock();
    LL_FOREACH (offers, offer) {
        if (!strcmp(offer->name.text, name.text))
            break;
    }
    if (!offer && (offer = malloc(sizeof *offer))) {
        *offer = (struct offer){address, name, offers};
        offers = offer;
    }
    cw_unlock();
}

static bool publish(const void *handle, uint64_t address, const struct exported_layout *layout)
{
    struct cw_words name = name_of(handle);
    remember(address, name);
    int file = shm_open(name.text, O_WRONLY | O_CREAT, 0644);
    if (file < 0)
        return false;
    bool written = write(file, layout, sizeof *layout) == sizeof *layout;
    close(file);
    return written;
}

static void withdraw_where(bool all, uint64_t address)
{
    struct offer *offer, *next, *ended = NULL;
    cw_lock();
    LL_FOREACH_SAFE(offers, offer, next)
    {
        if (all || offer->address == address) {
            LL_DELETE(offers, offer);
            LL_PREPEND(ended, offer);
        }
    }
    cw_unlock();
    LL_FOREACH_SAFE(ended, offer, next)
    {
        shm_unlink(offer->name.text);
        free(offer);
    }
}

void cw_exports_withdraw(uint64_t address)
{
    withdraw_where(false, address);
}

void cw_exports_end(void)
{
    withdraw_where(true, 0);
}

static CUresult refuse(const char *reason)
{
    cw_note(false, "%s", reason);
    /* The note says why, and the program is not at fault. */
    if (cw_thread.outer)
        cw_thread.outer->state.verdict = CW_EXCUSED;
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult share(void *handle, CUdeviceptr pointer)
{
    static atomic_bool told;
    cw_lock();
    struct cw_chunk *found = cw_chunk_holding(pointer);
    struct cw_chunk chunk = found ? *found : (struct cw_chunk){0};
    if (found) {
        found->shared = true;
        found->block->flags |= CW_BLOCK_USED;
        cw_unwritten_forgive(found);
    }
    cw_unlock();
    if (!found)
        return CW_REAL(share)(handle, pointer);
    if (!cw_chunk_owns(&chunk, pointer))
        return CUDA_ERROR_INVALID_VALUE;
    if (chunk.guarded)
        return refuse("a block with a guard page cannot be exported to another process, so that "
                      "call fails; use --strict in place of --guard-pages");
    CUresult status = CW_REAL(share)(handle, pointer == chunk.address ? chunk.base : pointer);
    if (status)
        return status;
    struct exported_layout layout = {LAYOUT_VERSION, (uint32_t)(chunk.address - chunk.base),
                                     chunk.bytes, chunk.size};
    if (!publish(handle, chunk.address, &layout))
        return refuse(
            "a block with red zones cannot be exported, since /dev/shm cannot be written");
    if (!atomic_exchange(&told, true))
        cw_note(false, "a block with red zones was exported; the importer must run under cuwarden "
                       "too, or its pointer will be at the red zone and not at the block");
    return CUDA_SUCCESS;
}

static bool read_layout(const void *handle, struct exported_layout *layout)
{
    int saved_errno = errno, file = shm_open(name_of(handle).text, O_RDONLY | O_NONBLOCK, 0);
    bool found = file >= 0 && read(file, layout, sizeof *layout) == sizeof *layout;
    if (file >= 0)
        close(file);
    errno = saved_errno;
    if (found && layout->version != LAYOUT_VERSION)
        cw_note(true, "a newer cuwarden exported this block, so the pointer to it may be wrong");
    return found && layout->version == LAYOUT_VERSION && layout->offset <= CW_ZONE_MAX &&
           layout->bytes < layout->size;
}

static CUresult imported(CUresult status, CUdeviceptr *out, const void *handle, enum cw_memory kind)
{
    struct exported_layout layout;
    struct cw_op *op = cw_thread.outer ? &cw_thread.outer->op : NULL;
    if (status || !op || op->kind != CW_OP_ALLOC || !read_layout(handle, &layout))
        return status;
    op->bytes = layout.bytes;
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(*out);
    bool again = chunk && chunk->imports && chunk->base == *out && chunk->bytes == layout.bytes;
    if (again)
        chunk->imports++;
    cw_unlock();
    if (!again && (chunk = cw_chunk_new(kind, layout.bytes, NULL))) {
        chunk->base = *out;
        chunk->size = layout.size;
        chunk->address = *out + layout.offset;
        chunk->imports = 1;
        chunk->written.generation = 0;
        op->alloc.chunk = chunk;
        cw_replace_frees();
        cw_replace_queries();
    }
    *out += layout.offset;
    return status;
}

static CUresult open_handle(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    return imported(CW_REAL(open_handle)(out, handle, flags), out, &handle, CW_MEMORY_IPC);
}

static CUresult import_pointer(CUdeviceptr *out, CUmemoryPool pool, CUmemPoolPtrExportData *data)
{
    return imported(CW_REAL(import_pointer)(out, pool, data), out, data, CW_MEMORY_EXTERNAL);
}

void cw_replace_exports(void)
{
    CW_REPLACE(cuIpcGetMemHandle, share);
    CW_REPLACE(cuMemPoolExportPointer, share);
}

void cw_replace_imports(void)
{
    CW_REPLACE(cuIpcOpenMemHandle, open_handle);
    CW_REPLACE(cuIpcOpenMemHandle_v2, open_handle);
    CW_REPLACE(cuMemPoolImportPointer, import_pointer);
}
