/* Address reservations, physical allocations, and the mappings between them. */
#include "hooks/ops.h"

#define GRANULARITY_HINT \
    "The size must be a multiple of the granularity: ask cuMemGetAllocationGranularity."

CW_HOOK(cuMemAddressReserve, (CUdeviceptr *, out), (size_t, bytes), (size_t, alignment),
        (CUdeviceptr, wanted), (unsigned long long, flags))
{
    cw_allocates(step, CW_MEMORY_RESERVATION, a->out, a->bytes);
    op->refusal.hint = GRANULARITY_HINT;
    op->refusal.may_be_probe = a->wanted != 0;
}

CW_HOOK(cuMemAddressFree, (CUdeviceptr, pointer), (size_t, bytes))
{
    cw_frees(op, CW_MEMORY_RESERVATION, 0, a->pointer);
    op->bytes = a->bytes;
    op->refusal.hint = "Whatever is mapped in the range must be unmapped first.";
}

CW_HOOK(cuMemCreate, (CUmemGenericAllocationHandle *, out), (size_t, bytes),
        (const CUmemAllocationProp *, properties), (unsigned long long, flags))
{
    const CUmemAllocationProp *wanted = a->properties;
    bool on_host = wanted && wanted->location.type >= CU_MEM_LOCATION_TYPE_HOST;
    cw_allocates(step, on_host ? CW_MEMORY_HOST_PHYSICAL : CW_MEMORY_PHYSICAL, a->out, a->bytes);
    op->refusal.hint = GRANULARITY_HINT;
    op->alloc.block_flags = on_host ? CW_BLOCK_ON_HOST : 0;
    op->device = wanted && !on_host ? wanted->location.id : CW_NO_DEVICE;
    /* Asking is the only way to learn whether the machine has these. */
    op->refusal.may_be_probe =
        on_host ||
        (wanted && (wanted->requestedHandleTypes || wanted->allocFlags.gpuDirectRDMACapable));
}

static void takes_handle(struct cw_step *step, const CUmemGenericAllocationHandle *out)
{
    cw_allocates(step, CW_MEMORY_IMPORTED, out, 0);
    step->op.alloc.retains = step->op.refusal.may_be_probe = true;
}

CW_HOOK(cuMemRetainAllocationHandle, (CUmemGenericAllocationHandle *, out), (void *, pointer))
{
    takes_handle(step, a->out);
}

CW_HOOK(cuMemImportFromShareableHandle, (CUmemGenericAllocationHandle *, out), (void *, shared),
        (CUmemAllocationHandleType, type))
{
    takes_handle(step, a->out);
}

CW_HOOK(cuMulticastCreate, (CUmemGenericAllocationHandle *, out),
        (const CUmulticastObjectProp *, properties))
{
    takes_handle(step, a->out);
}

CW_HOOK(cuMemExportToShareableHandle, (void *, out), (CUmemGenericAllocationHandle, handle),
        (CUmemAllocationHandleType, type), (unsigned long long, flags))
{
    op->kind = CW_OP_USE;
    op->address = a->handle;
    cw_needs(op, CW_MEMORY_PHYSICAL, a->handle);
}

CW_HOOK(cuMemRelease, (CUmemGenericAllocationHandle, handle))
{
    cw_frees(op, CW_MEMORY_PHYSICAL, CW_KIND_BIT(HOST_PHYSICAL) | CW_KIND_BIT(IMPORTED), a->handle);
}

CW_HOOK(cuMemMap, (CUdeviceptr, pointer), (size_t, bytes), (size_t, offset),
        (CUmemGenericAllocationHandle, handle), (unsigned long long, flags))
{
    cw_allocates(step, CW_MEMORY_MAPPING, &a->pointer, a->bytes);
    op->address = a->pointer;
    op->alloc.parent = a->handle;
    op->refusal.hint =
        "The range must lie in one reservation and be unmapped, and its size must be the "
        "handle's: a multiple of the allocation granularity.";
    cw_needs(op, CW_MEMORY_PHYSICAL, a->handle);
}

CW_HOOK(cuMemUnmap, (CUdeviceptr, pointer), (size_t, bytes))
{
    cw_frees(op, CW_MEMORY_MAPPING, 0, a->pointer);
    op->bytes = a->bytes;
    op->free.range = true;
}

CW_HOOK(cuMemSetAccess, (CUdeviceptr, pointer), (size_t, bytes), (const CUmemAccessDesc *, access),
        (size_t, count))
{
    cw_uses(op, a->pointer, a->bytes);
    op->refusal.is_finding = true;
}
