/* Allocations get their red zones, or their guard pages. */
#include <stdlib.h>

#include "checks/zones/guard.h"
#include "checks/zones/poison.h"
#include "checks/zones/pools.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"
#include "checks/zones/zones.h"

/* A larger request is refused whatever is added, and must not wrap around. */
#define BYTES_MAX (UINT64_C(1) << 48)

struct request {
    enum cw_memory kind;
    uint64_t bytes, pitch;
    unsigned flags;
    CUmemoryPool pool;
    CUstream stream;
    CUresult (*ask)(const struct request *request, CUdeviceptr *out, size_t bytes);
};

/* The op that the request is for. NULL for what the runtime allocates on its own account on its way
 * through a call. */
static struct cw_op *op_for(const struct request *request)
{
    struct cw_op *op = cw_process.watching && cw_thread.outer ? &cw_thread.outer->op : NULL;
    if (!op || op->kind != CW_OP_ALLOC || op->memory != request->kind || op->alloc.chunk)
        return NULL;
    return (op->alloc.shaped ? request->pitch != 0 : op->bytes == request->bytes) ? op : NULL;
}

static int attribute_of(CUdevice_attribute attribute)
{
    int value;
    return cw_driver.cuDeviceGetAttribute(&value, attribute, cw_current_device()) ? 0 : value;
}

static CUresult pad(struct cw_chunk *chunk, const struct request *request)
{
    /* With pages of its own, a pinned block can be protected by itself. */
    uint32_t zone = request->kind == CW_MEMORY_PINNED && cw_process.options.kernels
                        ? CW_ZONE_MAX
                        : cw_zone_for(request->bytes);
    CUdeviceptr base;
    chunk->size = request->bytes + 2 * (uint64_t)zone;
    CUresult status = request->ask(request, &base, chunk->size);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && cw_quarantine_empty(CW_ALL_HELD))
        status = request->ask(request, &base, chunk->size);
    if (status)
        return status;
    chunk->base = base;
    chunk->address = base + zone;
    chunk->before = chunk->after = zone;
    if (request->kind == CW_MEMORY_POOL && !cw_pool_admit(chunk)) {
        chunk->before = chunk->after = 0;
        cw_zones_go_without();
    }
    if (request->kind != CW_MEMORY_DEVICE)
        cw_guard_pass_over();
    return CUDA_SUCCESS;
}

static CUresult go_without(const struct request *request, CUdeviceptr *out)
{
    CUresult status = request->ask(request, out, request->bytes);
    if (!status)
        cw_zones_go_without();
    if (!status && request->kind == CW_MEMORY_POOL)
        cw_pools_note_unpadded();
    return status;
}

static CUresult allocate(const struct request *request, CUdeviceptr *out)
{
    struct cw_op *op = op_for(request);
    if (!out || !request->bytes || request->bytes > BYTES_MAX || !op ||
        cw_is_capturing((uint64_t)request->stream))
        return request->ask(request, out, request->bytes);
    /* The CPU paints managed zones, which it may not while a kernel runs on such a device. */
    bool suited = request->kind != CW_MEMORY_MANAGED ||
                  attribute_of(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    struct cw_context *context = suited ? cw_mailbox_open() : NULL;
    struct cw_chunk *chunk = context ? cw_chunk_new(request->kind, request->bytes, context) : NULL;
    if (!chunk)
        return go_without(request, out);
    chunk->flags = request->flags;
    chunk->pitch = request->pitch;
    bool guarded = cw_process.options.guard_pages && request->kind == CW_MEMORY_DEVICE &&
                   !op->excused && cw_guard_place(chunk);
    CUresult status = guarded ? CUDA_SUCCESS : pad(chunk, request);
    if (status) {
        free(chunk);
        return status == CUDA_ERROR_OUT_OF_MEMORY ? go_without(request, out) : status;
    }
    if (chunk->before + chunk->after)
        cw_zones_paint(chunk, request->stream);
    if (cw_process.options.kernels)
        cw_poison(chunk, request->stream);
    *out = chunk->address;
    op->alloc.chunk = chunk;
    return CUDA_SUCCESS;
}

static CUresult ask_device(const struct request *request, CUdeviceptr *out, size_t bytes)
{
    (void)request;
    return cw_driver.cuMemAlloc_v2(out, bytes);
}

static CUresult ask_plainly(const struct request *request, CUdeviceptr *out, size_t bytes)
{
    (void)request;
    return CW_REAL(cuMemAlloc_v2)(out, bytes);
}

static CUresult ask_with_flags(const struct request *request, CUdeviceptr *out, size_t bytes)
{
    return CW_REAL(cuMemAllocManaged)(out, bytes, request->flags);
}

static CUresult ask_on_stream(const struct request *request, CUdeviceptr *out, size_t bytes)
{
    if (cw_thread.replaced->call == CW_CALL_cuMemAllocAsync)
        return CW_REAL(cuMemAllocAsync)(out, bytes, request->stream);
    return CW_REAL(cuMemAllocFromPoolAsync)(out, bytes, request->pool, request->stream);
}

static CUresult device(CUdeviceptr *out, size_t bytes)
{
    return allocate(&(struct request){CW_MEMORY_DEVICE, bytes, .ask = ask_plainly}, out);
}

/* The driver's pitch is the width, rounded up as textures need it. */
static CUresult pitched(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                        unsigned element_bytes)
{
    size_t step =
        cw_process.watching ? (size_t)attribute_of(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) : 0;
    if (!step || !pitch || !width || !height || width > INT32_MAX - step || height > UINT32_MAX ||
        (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
        return CW_REAL(pitched)(out, pitch, width, height, element_bytes);
    size_t row = (width + step - 1) / step * step;
    CUresult status =
        allocate(&(struct request){CW_MEMORY_DEVICE, row * height, row, .ask = ask_device}, out);
    if (!status)
        *pitch = row;
    return status;
}

static CUresult managed(CUdeviceptr *out, size_t bytes, unsigned flags)
{
    return allocate(
        &(struct request){CW_MEMORY_MANAGED, bytes, .flags = flags, .ask = ask_with_flags}, out);
}

static CUresult pinned(CUdeviceptr *out, size_t bytes)
{
    return allocate(&(struct request){CW_MEMORY_PINNED, bytes, .ask = ask_plainly}, out);
}

static CUresult pinned_with_flags(CUdeviceptr *out, size_t bytes, unsigned flags)
{
    return allocate(
        &(struct request){CW_MEMORY_PINNED, bytes, .flags = flags, .ask = ask_with_flags}, out);
}

static CUresult from_pool(CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    struct request request = {CW_MEMORY_POOL, bytes, .pool = pool,
                              .stream = cw_explicit_stream(stream), .ask = ask_on_stream};
    return allocate(&request, out);
}

static CUresult on_stream(CUdeviceptr *out, size_t bytes, CUstream stream)
{
    return from_pool(out, bytes, NULL, stream);
}

void cw_replace_allocations(void)
{
    CW_REPLACE(cuMemAlloc_v2, device);
    CW_REPLACE(cuMemAllocPitch_v2, pitched);
    CW_REPLACE(cuMemAllocManaged, managed);
    CW_REPLACE(cuMemAllocHost_v2, pinned);
    CW_REPLACE(cuMemHostAlloc, pinned_with_flags);
    CW_REPLACE(cuMemAllocAsync, on_stream);
    CW_REPLACE(cuMemAllocFromPoolAsync, from_pool);
}
