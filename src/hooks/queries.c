/* Calls that only ask about memory, and hints about managed memory. */
#include "hooks/ops.h"

static void asks_about(struct cw_op *op, const void *subject)
{
    op->kind = CW_OP_QUERY;
    op->address = CW_ADDRESS(subject);
}

CW_HOOK(cudaArrayGetInfo, (struct cudaChannelFormatDesc *, format), (struct cudaExtent *, extent),
        (unsigned *, flags), (cudaArray_t, array))
{
    asks_about(op, a->array);
    cw_needs(op, CW_MEMORY_ARRAY, op->address);
}

CW_HOOK(cuArrayGetDescriptor_v2, (CUDA_ARRAY_DESCRIPTOR *, out), (CUarray, array))
{
    asks_about(op, a->array);
    cw_needs(op, CW_MEMORY_ARRAY, op->address);
}

CW_HOOK(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR *, out), (CUarray, array))
{
    asks_about(op, a->array);
    cw_needs(op, CW_MEMORY_ARRAY, op->address);
}

CW_HOOK(cudaHostGetDevicePointer, (void **, out), (void *, pointer), (unsigned, flags))
{
    asks_about(op, a->pointer);
}

CW_HOOK(cuMemHostGetDevicePointer_v2, (CUdeviceptr *, out), (void *, pointer), (unsigned, flags))
{
    asks_about(op, a->pointer);
}

CW_HOOK(cudaHostGetFlags, (unsigned *, out), (void *, pointer))
{
    asks_about(op, a->pointer);
}

CW_HOOK(cuMemHostGetFlags, (unsigned *, out), (void *, pointer))
{
    asks_about(op, a->pointer);
}

CW_HOOK(cudaMemGetInfo, (size_t *, free_bytes), (size_t *, total_bytes))
{
    asks_about(op, NULL);
}

CW_HOOK(cuMemGetInfo_v2, (size_t *, free_bytes), (size_t *, total_bytes))
{
    asks_about(op, NULL);
}

CW_HOOK_LOOSE(cuMemAdvise, (CUdeviceptr, pointer), (size_t, bytes), (CUmem_advise, advice),
              (CUdevice, device))
{
    cw_uses(op, a->pointer, a->bytes);
}

CW_HOOK(cuMemAdvise_v2, (CUdeviceptr, pointer), (size_t, bytes), (CUmem_advise, advice),
        (CUmemLocation, place))
{
    cw_uses(op, a->pointer, a->bytes);
}

CW_HOOK_LOOSE(cuMemPrefetchAsync, (CUdeviceptr, pointer), (size_t, bytes), (CUdevice, device),
              (CUstream, stream))
{
    cw_uses(op, a->pointer, a->bytes);
    cw_on_stream(op, a->stream);
}

CW_HOOK(cuMemPrefetchAsync_v2, (CUdeviceptr, pointer), (size_t, bytes), (CUmemLocation, place),
        (unsigned, flags), (CUstream, stream))
{
    cw_uses(op, a->pointer, a->bytes);
    cw_on_stream(op, a->stream);
}

CW_HOOK(cuStreamAttachMemAsync, (CUstream, stream), (CUdeviceptr, pointer), (size_t, bytes),
        (unsigned, flags))
{
    cw_uses(op, a->pointer, cw_at_least_one(a->bytes)); /* 0 stands for the whole block */
    cw_on_stream(op, a->stream);
}
