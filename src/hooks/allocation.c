/* Device, managed and pinned memory. */
#include "hooks/ops.h"

#define DEVICE_KINDS \
    (CW_KIND_BIT(MANAGED) | CW_KIND_BIT(POOL) | CW_KIND_BIT(HOST_POOL) | CW_KIND_BIT(EXTERNAL))

CW_HOOK(cudaMalloc, (void **, out), (size_t, bytes))
{
    cw_allocates_in_context(step, CW_MEMORY_DEVICE, a->out, a->bytes);
}

CW_HOOK(cuMemAlloc_v2, (CUdeviceptr *, out), (size_t, bytes))
{
    cw_allocates_in_context(step, CW_MEMORY_DEVICE, a->out, a->bytes);
}

CW_HOOK(cudaMallocManaged, (void **, out), (size_t, bytes), (unsigned, flags))
{
    cw_allocates_in_context(step, CW_MEMORY_MANAGED, a->out, a->bytes);
    op->alloc.flags = a->flags;
}

CW_HOOK(cuMemAllocManaged, (CUdeviceptr *, out), (size_t, bytes), (unsigned, flags))
{
    cw_allocates_in_context(step, CW_MEMORY_MANAGED, a->out, a->bytes);
    op->alloc.flags = a->flags;
}

static void take_pitch(struct cw_step *step)
{
    struct cw_op *op = &step->op;
    if (op->outcome != CW_ACCEPTED || !step->size_out)
        return;
    op->alloc.pitch = *step->size_out;
    op->bytes = op->alloc.pitch * op->alloc.extent.height * cw_at_least_one(op->alloc.extent.depth);
}

static void allocates_pitched(struct cw_step *step, const void *out, const size_t *pitch,
                              struct cw_extent extent)
{
    cw_allocates_in_context(step, CW_MEMORY_DEVICE, out,
                            extent.width * extent.height * cw_at_least_one(extent.depth));
    step->op.alloc.shaped = true;
    step->op.alloc.extent = extent;
    step->size_out = pitch;
    step->complete = take_pitch;
}

CW_HOOK(cudaMallocPitch, (void **, out), (size_t *, pitch), (size_t, width), (size_t, height))
{
    allocates_pitched(step, a->out, a->pitch, (struct cw_extent){a->width, a->height, 0});
}

CW_HOOK(cuMemAllocPitch_v2, (CUdeviceptr *, out), (size_t *, pitch), (size_t, width),
        (size_t, height), (unsigned, element_bytes))
{
    allocates_pitched(step, a->out, a->pitch, (struct cw_extent){a->width, a->height, 0});
}

CW_HOOK(cudaMalloc3D, (struct cudaPitchedPtr *, out), (struct cudaExtent, extent))
{
    allocates_pitched(step, a->out, a->out ? &a->out->pitch : NULL,
                      (struct cw_extent){a->extent.width, a->extent.height, a->extent.depth});
}

CW_HOOK(cudaFree, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_DEVICE, DEVICE_KINDS, CW_ADDRESS(a->pointer));
}

CW_HOOK(cuMemFree_v2, (CUdeviceptr, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_DEVICE, DEVICE_KINDS, a->pointer);
}

CW_HOOK(cudaMallocHost, (void **, out), (size_t, bytes))
{
    cw_allocates_in_context(step, CW_MEMORY_PINNED, a->out, a->bytes);
}

CW_HOOK(cuMemAllocHost_v2, (void **, out), (size_t, bytes))
{
    cw_allocates_in_context(step, CW_MEMORY_PINNED, a->out, a->bytes);
}

CW_HOOK(cudaHostAlloc, (void **, out), (size_t, bytes), (unsigned, flags))
{
    cw_allocates_in_context(step, CW_MEMORY_PINNED, a->out, a->bytes);
    op->alloc.flags = a->flags;
}

CW_HOOK(cuMemHostAlloc, (void **, out), (size_t, bytes), (unsigned, flags))
{
    cw_allocates_in_context(step, CW_MEMORY_PINNED, a->out, a->bytes);
    op->alloc.flags = a->flags;
}

CW_HOOK(cudaFreeHost, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_PINNED, 0, CW_ADDRESS(a->pointer));
}

CW_HOOK(cuMemFreeHost, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_PINNED, 0, CW_ADDRESS(a->pointer));
}

static void registers(struct cw_step *step, void *const *pointer, uint64_t bytes, unsigned flags)
{
    cw_allocates_in_context(step, CW_MEMORY_REGISTERED, pointer, bytes);
    step->op.address = CW_ADDRESS(*pointer);
    step->op.alloc.flags = flags;
}

CW_HOOK(cudaHostRegister, (void *, pointer), (size_t, bytes), (unsigned, flags))
{
    registers(step, &a->pointer, a->bytes, a->flags);
}

CW_HOOK(cuMemHostRegister_v2, (void *, pointer), (size_t, bytes), (unsigned, flags))
{
    registers(step, &a->pointer, a->bytes, a->flags);
}

CW_HOOK(cudaHostUnregister, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_REGISTERED, 0, CW_ADDRESS(a->pointer));
}

CW_HOOK(cuMemHostUnregister, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_REGISTERED, 0, CW_ADDRESS(a->pointer));
}
