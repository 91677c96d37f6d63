/* Calls that are no op, and are hooked only so that a checker can replace them. */
#include "hooks/hook.h"

CW_CUSTOM_HOOK(cuMemPoolGetAttribute, (CUmemoryPool, pool), (CUmemPool_attribute, attribute),
               (void *, out))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuMemPoolSetAttribute, (CUmemoryPool, pool), (CUmemPool_attribute, attribute),
               (void *, value))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuMemPoolTrimTo, (CUmemoryPool, pool), (size_t, kept_bytes))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuCtxEnablePeerAccess, (CUcontext, peer), (unsigned, flags))
{
    return cw_forward(entry);
}

/* MPI and NCCL ask these of every buffer, so they are not traced. */
CW_CUSTOM_HOOK(cuMemGetAddressRange_v2, (CUdeviceptr *, base), (size_t *, bytes),
               (CUdeviceptr, pointer))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuPointerGetAttribute, (void *, out), (CUpointer_attribute, attribute),
               (CUdeviceptr, pointer))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuPointerGetAttributes, (unsigned, count), (CUpointer_attribute *, attributes),
               (void **, out), (CUdeviceptr, pointer))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuPointerSetAttribute, (const void *, value), (CUpointer_attribute, attribute),
               (CUdeviceptr, pointer))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuMemGetHandleForAddressRange, (void *, out), (CUdeviceptr, pointer),
               (size_t, bytes), (CUmemRangeHandleType, type), (unsigned long long, flags))
{
    return cw_forward(entry);
}
