/* The driver's copies. */
#include "hooks/ops.h"

static struct cw_region host(const void *address)
{
    return cw_at(CW_ON_HOST, CW_ADDRESS(address));
}

static struct cw_region device(CUdeviceptr address)
{
    return cw_at(CW_ON_DEVICE, address);
}

static struct cw_region array(CUarray handle, size_t offset)
{
    return (struct cw_region){.place = CW_IN_ARRAY, .address = CW_ADDRESS(handle), .x = offset};
}

static void copies(struct cw_op *op, struct cw_region to, struct cw_region from, size_t bytes)
{
    cw_copies(op, to, from, cw_linear(bytes));
    op->move.kind_stated = op->move.to.wraps = op->move.from.wraps = true;
}

CW_HOOK_PAIR(cuMemcpy, cuMemcpyAsync, (CUdeviceptr, to), (CUdeviceptr, from), (size_t, bytes))
{
    cw_copies(op, cw_at(CW_ANYWHERE, a->to), cw_at(CW_ANYWHERE, a->from), cw_linear(a->bytes));
}

CW_HOOK_PAIR(cuMemcpyPeer, cuMemcpyPeerAsync, (CUdeviceptr, to), (CUcontext, to_context),
             (CUdeviceptr, from), (CUcontext, from_context), (size_t, bytes))
{
    cw_copies(op, device(a->to), device(a->from), cw_linear(a->bytes));
    op->joins_all = !op->async;
}

CW_HOOK_PAIR(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (CUdeviceptr, to), (const void *, from),
             (size_t, bytes))
{
    copies(op, device(a->to), host(a->from), a->bytes);
}

CW_HOOK_PAIR(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, (void *, to), (CUdeviceptr, from),
             (size_t, bytes))
{
    copies(op, host(a->to), device(a->from), a->bytes);
}

CW_HOOK_PAIR(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (CUdeviceptr, to), (CUdeviceptr, from),
             (size_t, bytes))
{
    copies(op, device(a->to), device(a->from), a->bytes);
}

CW_HOOK(cuMemcpyDtoA_v2, (CUarray, to), (size_t, offset), (CUdeviceptr, from), (size_t, bytes))
{
    copies(op, array(a->to, a->offset), device(a->from), a->bytes);
}

CW_HOOK(cuMemcpyAtoD_v2, (CUdeviceptr, to), (CUarray, from), (size_t, offset), (size_t, bytes))
{
    copies(op, device(a->to), array(a->from, a->offset), a->bytes);
}

CW_HOOK_PAIR(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, (CUarray, to), (size_t, offset),
             (const void *, from), (size_t, bytes))
{
    copies(op, array(a->to, a->offset), host(a->from), a->bytes);
}

CW_HOOK_PAIR(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, (void *, to), (CUarray, from), (size_t, offset),
             (size_t, bytes))
{
    copies(op, host(a->to), array(a->from, a->offset), a->bytes);
}

CW_HOOK(cuMemcpyAtoA_v2, (CUarray, to), (size_t, to_offset), (CUarray, from), (size_t, from_offset),
        (size_t, bytes))
{
    copies(op, array(a->to, a->to_offset), array(a->from, a->from_offset), a->bytes);
}

/* The memory type says which of the three members counts. */
static struct cw_region by_type(struct cw_op *op, CUmemorytype type, const void *on_host,
                                CUdeviceptr on_device, CUarray in_array)
{
    switch (type) {
    case CU_MEMORYTYPE_HOST:
        return host(on_host);
    case CU_MEMORYTYPE_DEVICE:
        return device(on_device);
    case CU_MEMORYTYPE_ARRAY:
        return array(in_array, 0);
    case CU_MEMORYTYPE_UNIFIED:
        break;
    default:
        op->refusal.defect = CW_MISTAKE_unknown_memory_type;
    }
    return cw_at(CW_ANYWHERE, on_device);
}

/* Returns whether there are parameters to read. */
static bool copies_shape(struct cw_op *op, const void *parameters)
{
    op->kind = CW_OP_COPY;
    op->move.shaped = op->move.kind_stated = true;
    if (!parameters)
        op->refusal.defect = CW_MISTAKE_null_parameters;
    return parameters != NULL;
}

/* The three parameter structs name their members alike, with src or dst in front. */
#define SET_2D_SIDE(op, side, copy, prefix)                                                    \
    do {                                                                                       \
        (op)->move.side.region = by_type(op, (copy)->prefix##MemoryType, (copy)->prefix##Host, \
                                         (copy)->prefix##Device, (copy)->prefix##Array);       \
        (op)->move.side.region.x = (copy)->prefix##XInBytes;                                   \
        (op)->move.side.region.y = (copy)->prefix##Y;                                          \
        (op)->move.side.region.pitch = (copy)->prefix##Pitch;                                  \
    } while (0)

#define SET_3D_SIDE(op, side, copy, prefix)                         \
    do {                                                            \
        SET_2D_SIDE(op, side, copy, prefix);                        \
        (op)->move.side.region.z = (copy)->prefix##Z;               \
        (op)->move.side.region.slice_rows = (copy)->prefix##Height; \
    } while (0)

static void copies_2d(struct cw_op *op, const CUDA_MEMCPY2D *copy)
{
    if (!copies_shape(op, copy))
        return;
    SET_2D_SIDE(op, to, copy, dst);
    SET_2D_SIDE(op, from, copy, src);
    op->move.extent = (struct cw_extent){copy->WidthInBytes, copy->Height, 1};
}

CW_HOOK_PAIR(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *, copy))
{
    copies_2d(op, a->copy);
}

CW_HOOK(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *, copy))
{
    copies_2d(op, a->copy);
}

void cw_copies_3d(struct cw_op *op, const CUDA_MEMCPY3D *copy)
{
    if (!copies_shape(op, copy))
        return;
    SET_3D_SIDE(op, to, copy, dst);
    SET_3D_SIDE(op, from, copy, src);
    op->move.extent = (struct cw_extent){copy->WidthInBytes, copy->Height, copy->Depth};
}

CW_HOOK_PAIR(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *, copy))
{
    cw_copies_3d(op, a->copy);
}

CW_HOOK_PAIR(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *, copy))
{
    if (!copies_shape(op, a->copy))
        return;
    SET_3D_SIDE(op, to, a->copy, dst);
    SET_3D_SIDE(op, from, a->copy, src);
    op->move.extent = (struct cw_extent){a->copy->WidthInBytes, a->copy->Height, a->copy->Depth};
    op->joins_all = !op->async;
}
