/* Calls that are no op, and are hooked only so that strict mode can stand beneath them. */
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

CW_CUSTOM_HOOK_LOOSE(cuGraphExecKernelNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
                     (const CUDA_KERNEL_NODE_PARAMS_v1 *, parameters))
{
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuGraphExecKernelNodeSetParams_v2, (CUgraphExec, exec), (CUgraphNode, node),
               (const CUDA_KERNEL_NODE_PARAMS *, parameters))
{
    return cw_forward(entry);
}
