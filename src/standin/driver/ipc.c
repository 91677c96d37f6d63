// Sharing blocks between processes. A handle says which file of which process holds the bytes.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

enum {
    MAGIC = 0x63776970
};

struct ticket {
    uint32_t magic;
    int32_t process, file, device;
    uint64_t inode, block, file_size, offset, size;
};
_Static_assert(sizeof(struct ticket) <= CU_IPC_HANDLE_SIZE, "a ticket must fit in a handle");

struct import {
    struct ticket ticket;
    struct cw_standin_block *block;
    unsigned opens;
    struct import *next;
};

static struct import *imports;

static int write_ticket(const struct cw_standin_block *block, void *handle)
{
    struct cw_store *store = &block->region->store;
    struct stat status;
    ALLOCATED(cw_store_share(store) && !fstat(store->file, &status));
    struct ticket ticket = {
        MAGIC,         getpid(),  store->file, block->device,
        status.st_ino, block->id, store->size, block->base - block->region->base,
        block->size};
    memcpy(memset(handle, 0, CU_IPC_HANDLE_SIZE), &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

static int attach(const struct ticket *ticket, struct cw_store *store)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket->process, ticket->file);
    // The exporter may have freed the block, and opened something else under that number.
    REQUIRE_OR(!stat(path, &status) && status.st_ino == ticket->inode, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE_OR(cw_store_attach(store, open(path, O_RDWR | O_CLOEXEC), ticket->file_size),
               CUDA_ERROR_MAP_FAILED);
    return CUDA_SUCCESS;
}

static int open_ticket(const struct ticket *ticket, CUcontext context, CUdeviceptr *address)
{
    struct cw_store store;
    TRY(attach(ticket, &store));
    struct import *import = malloc(sizeof *import);
    CUdeviceptr base = import ? cw_reserve(store.size, CW_GRANULE, 0) : 0;
    struct cw_standin_block *block = base ? cw_heap_adopt(base, store) : NULL;
    if (!block) {
        if (base)
            munmap((void *)base, store.size);
        cw_store_close(&store);
        free(import);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    cw_block_begin(block, CW_IMPORTED, ticket->device % cw_device_count, context);
    *address = block->base = base + ticket->offset;
    block->size = ticket->size;
    block->detail = import;
    *import = (struct import){.ticket = *ticket, .block = block, .opens = 1};
    LL_PREPEND(imports, import);
    return CUDA_SUCCESS;
}

void cw_import_ended(struct cw_standin_block *block)
{
    struct import *import = block->detail;
    LL_DELETE(imports, import);
    free(import);
    munmap((void *)block->region->base, block->region->store.size);
    cw_store_close(&block->region->store);
}

ENTRY(cuIpcGetMemHandle, CUipcMemHandle *handle, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct cw_standin_block *block = cw_block_at(address);
    REQUIRE(handle && block && block->kind == CW_DEVICE);
    return write_ticket(block, handle);
}

ENTRY(cuIpcOpenMemHandle_v2, CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    struct ticket ticket;
    memcpy(&ticket, &handle, sizeof ticket);
    REQUIRE(address && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && ticket.magic == MAGIC);
    REQUIRE_OR(ticket.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    for (struct import *import = imports; import; import = import->next) {
        if (!memcmp(&import->ticket, &ticket, sizeof ticket)) {
            import->opens++;
            return ANSWER(address, import->block->base);
        }
    }
    return open_ticket(&ticket, cw_thread.context, address);
}

ENTRY(cuIpcCloseMemHandle, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    cw_wait_for_context(cw_thread.context);
    struct cw_standin_block *block = cw_live_block_from(address);
    REQUIRE(block && block->kind == CW_IMPORTED && block->context);
    if (!--((struct import *)block->detail)->opens)
        cw_block_free(block);
    return CUDA_SUCCESS;
}

// Work is done by the time its call returns, so another process's event is always complete.
ENTRY(cuIpcGetEventHandle, CUipcEventHandle *handle, CUevent event)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle);
    REQUIRE_OR(cw_is(event, CW_EVENT) && event->flags & CU_EVENT_INTERPROCESS,
               CUDA_ERROR_INVALID_HANDLE);
    struct ticket ticket = {.magic = MAGIC, .process = getpid(), .block = event->object.id};
    memcpy(memset(handle, 0, sizeof *handle), &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

ENTRY(cuIpcOpenEventHandle, CUevent *event, CUipcEventHandle handle)
{
    struct ticket ticket;
    memcpy(&ticket, &handle, sizeof ticket);
    REQUIRE(ticket.magic == MAGIC);
    REQUIRE_OR(ticket.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    return cuEventCreate(event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

// A pool's blocks carry their own tickets, so its shareable handle is an empty file.
ENTRY(cuMemPoolExportToShareableHandle, void *shareable, CUmemoryPool pool,
      CUmemAllocationHandleType type, unsigned long long flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(shareable && !flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            cw_pool_is_shareable(pool));
    *(int *)shareable = memfd_create("cuwarden-standin-pool", 0);
    return *(int *)shareable < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

ENTRY(cuMemPoolImportFromShareableHandle, CUmemoryPool *pool, void *shareable,
      CUmemAllocationHandleType type, unsigned long long flags)
{
    REQUIRE(!flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            fcntl((int)(intptr_t)shareable, F_GETFD) >= 0);
    return cuMemPoolCreate(pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                   .handleTypes = type,
                                                   .location.type = CU_MEM_LOCATION_TYPE_DEVICE});
}

ENTRY(cuMemPoolExportPointer, CUmemPoolPtrExportData *data, CUdeviceptr address)
{
    ENTER(NEEDS_OWN_THREAD);
    const struct cw_standin_block *block = cw_live_block_from(address);
    REQUIRE(data && block && block->kind == CW_POOLED && cw_pool_is_shareable(block->detail));
    return write_ticket(block, data);
}

ENTRY(cuMemPoolImportPointer, CUdeviceptr *address, CUmemoryPool pool, CUmemPoolPtrExportData *data)
{
    ENTER(NEEDS_OWN_THREAD);
    struct ticket ticket;
    REQUIRE(address && data && cw_pool_is_shareable(pool));
    memcpy(&ticket, data, sizeof ticket);
    REQUIRE(ticket.magic == MAGIC);
    return open_ticket(&ticket, NULL, address);
}
