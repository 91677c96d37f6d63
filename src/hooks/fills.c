/* Fills. The runtime's take an int and use one byte of it; the driver's count values, not bytes. */
#include "hooks/ops.h"

CW_HOOK_PAIR(cudaMemset, cudaMemsetAsync, (void *, to), (int, value), (size_t, bytes))
{
    cw_fills(op, CW_ADDRESS(a->to), (uint64_t)a->value, a->bytes, 1);
    op->move.wide_value = true;
}

CW_HOOK_PAIR(cudaMemset2D, cudaMemset2DAsync, (void *, to), (size_t, pitch), (int, value),
             (size_t, width), (size_t, height))
{
    cw_fills_2d(op, CW_ADDRESS(a->to), a->pitch, (uint64_t)a->value, a->width, a->height, 1);
    op->move.wide_value = true;
}

CW_HOOK_PAIR(cudaMemset3D, cudaMemset3DAsync, (struct cudaPitchedPtr, to), (int, value),
             (struct cudaExtent, extent))
{
    cw_fills_2d(op, CW_ADDRESS(a->to.ptr), a->to.pitch, (uint64_t)a->value, a->extent.width,
                a->extent.height, 1);
    op->move.wide_value = true;
    op->move.to.region.slice_rows = a->to.ysize;
    op->move.extent.depth = a->extent.depth;
}

#define DRIVER_FILLS(bits, type)                                                                 \
    CW_HOOK_PAIR(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, (CUdeviceptr, to), (type, value), \
                 (size_t, count))                                                                \
    {                                                                                            \
        cw_fills(op, a->to, a->value, a->count, sizeof a->value);                                \
    }                                                                                            \
    CW_HOOK_PAIR(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, (CUdeviceptr, to),            \
                 (size_t, pitch), (type, value), (size_t, width), (size_t, height))              \
    {                                                                                            \
        cw_fills_2d(op, a->to, a->pitch, a->value, a->width, a->height, sizeof a->value);        \
    }

DRIVER_FILLS(8, unsigned char)
DRIVER_FILLS(16, unsigned short)
DRIVER_FILLS(32, unsigned)
