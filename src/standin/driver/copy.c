// The entry points that copy and fill.
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

// In place of a stream, for the calls that take none.
#define BLOCKING ((CUstream)UINTPTR_MAX)

static bool is_on_device(const struct cw_standin_block *block)
{
    return block && !cw_block_is_host(block) && !cw_block_is_managed(block);
}

static int submit_copy(const CUDA_MEMCPY3D *copy, CUstream handle)
{
    CUstream stream;
    TRY(cw_stream_for_work(handle == BLOCKING ? NULL : handle, &stream));
    REQUIRE(copy);
    if (!copy->WidthInBytes || !copy->Height || !copy->Depth)
        return CUDA_SUCCESS;
    if (handle == BLOCKING)
        TRY(cw_capture_forbids_stream(stream));
    cw_work work = {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                    .memcpy = {.copyCtx = stream->object.context, .copyParams = *copy}};
    TRY(cw_submit(stream, &work));
    if (!stream->queue || stream->capture)
        return CUDA_SUCCESS;
    const struct cw_standin_block *from = cw_copy_block(copy, true),
                                  *to = cw_copy_block(copy, false);
    if (!to || (handle == BLOCKING && !(is_on_device(from) && is_on_device(to))))
        cw_wait_for_stream(stream);
    return CUDA_SUCCESS;
}

#define FROM_HOST(pointer) .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = (pointer)
#define FROM_DEVICE(address) .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (address)
#define FROM_ANY(address) .srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = (address)
#define FROM_ARRAY(array, x) \
    .srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = (array), .srcXInBytes = (x)
#define TO_HOST(pointer) .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = (pointer)
#define TO_DEVICE(address) .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (address)
#define TO_ANY(address) .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = (address)
#define TO_ARRAY(array, x) \
    .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = (array), .dstXInBytes = (x)
#define LINEAR(to, from, size, stream) \
    submit_copy(&(CUDA_MEMCPY3D){to, from, .WidthInBytes = (size), .Height = 1, .Depth = 1}, stream)

PTDS(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t size),
     LINEAR(TO_ANY(to), FROM_ANY(from), size, BLOCKING))
PTDS(cuMemcpyHtoD_v2, (CUdeviceptr to, const void *from, size_t size),
     LINEAR(TO_DEVICE(to), FROM_HOST(from), size, BLOCKING))
PTDS(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t size),
     LINEAR(TO_HOST(to), FROM_DEVICE(from), size, BLOCKING))
PTDS(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t size),
     LINEAR(TO_DEVICE(to), FROM_DEVICE(from), size, BLOCKING))
PTDS(cuMemcpyHtoA_v2, (CUarray to, size_t x, const void *from, size_t size),
     LINEAR(TO_ARRAY(to, x), FROM_HOST(from), size, BLOCKING))
PTDS(cuMemcpyAtoH_v2, (void *to, CUarray from, size_t x, size_t size),
     LINEAR(TO_HOST(to), FROM_ARRAY(from, x), size, BLOCKING))
PTDS(cuMemcpyDtoA_v2, (CUarray to, size_t x, CUdeviceptr from, size_t size),
     LINEAR(TO_ARRAY(to, x), FROM_DEVICE(from), size, BLOCKING))
PTDS(cuMemcpyAtoD_v2, (CUdeviceptr to, CUarray from, size_t x, size_t size),
     LINEAR(TO_DEVICE(to), FROM_ARRAY(from, x), size, BLOCKING))
PTDS(cuMemcpyAtoA_v2, (CUarray to, size_t to_x, CUarray from, size_t from_x, size_t size),
     LINEAR(TO_ARRAY(to, to_x), FROM_ARRAY(from, from_x), size, BLOCKING))
PTSZ(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
     LINEAR(TO_ANY(to), FROM_ANY(from), size, stream))
PTSZ(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size, CUstream stream),
     LINEAR(TO_DEVICE(to), FROM_HOST(from), size, stream))
PTSZ(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t size, CUstream stream),
     LINEAR(TO_HOST(to), FROM_DEVICE(from), size, stream))
PTSZ(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
     LINEAR(TO_DEVICE(to), FROM_DEVICE(from), size, stream))
PTSZ(cuMemcpyHtoAAsync_v2, (CUarray to, size_t x, const void *from, size_t size, CUstream stream),
     LINEAR(TO_ARRAY(to, x), FROM_HOST(from), size, stream))
PTSZ(cuMemcpyAtoHAsync_v2, (void *to, CUarray from, size_t x, size_t size, CUstream stream),
     LINEAR(TO_HOST(to), FROM_ARRAY(from, x), size, stream))

static int copy_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                     size_t size, CUstream stream)
{
    REQUIRE_OR(cw_is(to_context, CW_CONTEXT) && cw_is(from_context, CW_CONTEXT),
               CUDA_ERROR_INVALID_CONTEXT);
    return LINEAR(TO_DEVICE(to), FROM_DEVICE(from), size, stream);
}

PTDS(cuMemcpyPeer,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size),
     copy_peer(to, to_context, from, from_context, size, BLOCKING))
PTSZ(cuMemcpyPeerAsync,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size,
      CUstream stream),
     copy_peer(to, to_context, from, from_context, size, stream))

#define SAME_SIDE(copy, side)                                                       \
    .side##XInBytes = (copy)->side##XInBytes, .side##Y = (copy)->side##Y,           \
    .side##MemoryType = (copy)->side##MemoryType, .side##Host = (copy)->side##Host, \
    .side##Device = (copy)->side##Device, .side##Array = (copy)->side##Array,       \
    .side##Pitch = (copy)->side##Pitch

static int copy_2d(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    REQUIRE(copy);
    return submit_copy(&(CUDA_MEMCPY3D){SAME_SIDE(copy, src), SAME_SIDE(copy, dst),
                                        .WidthInBytes = copy->WidthInBytes, .Height = copy->Height,
                                        .Depth = 1},
                       stream);
}

static int copy_3d_peer(const CUDA_MEMCPY3D_PEER *peer, CUstream stream)
{
    CUDA_MEMCPY3D copy;
    _Static_assert(sizeof copy == sizeof *peer, "the contexts lie in the reserved members");
    REQUIRE(peer);
    memcpy(&copy, peer, sizeof copy);
    copy.reserved0 = copy.reserved1 = NULL;
    return submit_copy(&copy, stream);
}

PTDS(cuMemcpy2D_v2, (const CUDA_MEMCPY2D *copy), copy_2d(copy, BLOCKING))
PTDS(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *copy), copy_2d(copy, BLOCKING))
PTDS(cuMemcpy3D_v2, (const CUDA_MEMCPY3D *copy), submit_copy(copy, BLOCKING))
PTDS(cuMemcpy3DPeer, (const CUDA_MEMCPY3D_PEER *copy), copy_3d_peer(copy, BLOCKING))
PTSZ(cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *copy, CUstream stream), copy_2d(copy, stream))
PTSZ(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy, CUstream stream), submit_copy(copy, stream))
PTSZ(cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy, CUstream stream),
     copy_3d_peer(copy, stream))

static int fill(CUdeviceptr to, size_t pitch, unsigned value, unsigned unit, size_t width,
                size_t height, CUstream handle)
{
    CUstream stream;
    TRY(cw_stream_for_work(handle, &stream));
    if (!width || !height)
        return CUDA_SUCCESS;
    cw_work work = {.type = CU_GRAPH_NODE_TYPE_MEMSET,
                    .memset = {to, pitch, value, unit, width, height, stream->object.context}};
    // A GPU captures a fill without checking where it ends.
    return stream->capture && cw_block_at(to) ? cw_capture_add(stream, &work)
                                              : cw_submit(stream, &work);
}

#define FILLS(bits, type)                                                                          \
    PTDS(cuMemsetD##bits##_v2, (CUdeviceptr to, type value, size_t count),                         \
         fill(to, 0, value, sizeof value, count, 1, NULL))                                         \
    PTSZ(cuMemsetD##bits##Async, (CUdeviceptr to, type value, size_t count, CUstream stream),      \
         fill(to, 0, value, sizeof value, count, 1, stream))                                       \
    PTDS(cuMemsetD2D##bits##_v2,                                                                   \
         (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height),                  \
         fill(to, pitch, value, sizeof value, width, height, NULL))                                \
    PTSZ(cuMemsetD2D##bits##Async,                                                                 \
         (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height, CUstream stream), \
         fill(to, pitch, value, sizeof value, width, height, stream))
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)

static int check_batch_stream(CUstream handle)
{
    CUstream stream;
    TRY(cw_stream_for_work(handle, &stream));
    REQUIRE(stream != stream->object.context->legacy_stream);
    return cw_capture_forbids_stream(stream);
}

static bool is_access_order(CUmemcpySrcAccessOrder order)
{
    return order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY;
}

// A batch is checked as a whole before any of it is copied.
static int copy_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                      size_t count, const CUmemcpyAttributes *attributes, const size_t *starts,
                      size_t attribute_count, size_t *failed, CUstream stream)
{
    PUT(failed, SIZE_MAX);
    TRY(check_batch_stream(stream));
    REQUIRE(to && from && sizes && count && attributes && starts && attribute_count &&
            attribute_count <= count && !starts[0]);
    for (size_t i = 0; i < attribute_count; i++)
        REQUIRE(is_access_order(attributes[i].srcAccessOrder) && starts[i] < count &&
                (!i || starts[i - 1] < starts[i]));
    for (size_t i = 0; i < count; i++) {
        PUT(failed, i);
        REQUIRE(sizes[i]);
        TRY(cw_copy(&(CUDA_MEMCPY3D){TO_ANY(to[i]), FROM_ANY(from[i]), .WidthInBytes = sizes[i],
                                     .Height = 1, .Depth = 1},
                    false));
    }
    PUT(failed, SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        TRY(LINEAR(TO_ANY(to[i]), FROM_ANY(from[i]), sizes[i], stream));
    return CUDA_SUCCESS;
}

#define SET_OPERAND(copy, side, operand, unit)                                                  \
    do {                                                                                        \
        if ((operand)->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {                                  \
            (copy)->side##MemoryType = CU_MEMORYTYPE_ARRAY;                                     \
            (copy)->side##Array = (operand)->op.array.array;                                    \
            (copy)->side##XInBytes = (operand)->op.array.offset.x * (unit);                     \
            (copy)->side##Y = (operand)->op.array.offset.y;                                     \
            (copy)->side##Z = (operand)->op.array.offset.z;                                     \
        } else {                                                                                \
            (copy)->side##MemoryType = CU_MEMORYTYPE_UNIFIED;                                   \
            (copy)->side##Device = (operand)->op.ptr.ptr;                                       \
            (copy)->side##Pitch = (operand)->op.ptr.rowLength                                   \
                                      ? (operand)->op.ptr.rowLength * (unit)                    \
                                      : (copy)->WidthInBytes;                                   \
            (copy)->side##Height =                                                              \
                (operand)->op.ptr.layerHeight ? (operand)->op.ptr.layerHeight : (copy)->Height; \
        }                                                                                       \
    } while (0)

static int note_element_size(const CUmemcpy3DOperand *operand, size_t *unit)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
        return CUDA_SUCCESS;
    REQUIRE(operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY);
    REQUIRE_HANDLE(operand->op.array.array, CW_ARRAY);
    *unit = operand->op.array.array->element_size;
    return CUDA_SUCCESS;
}

static int from_batch(const CUDA_MEMCPY3D_BATCH_OP *op, CUDA_MEMCPY3D *copy)
{
    size_t unit = 1;
    REQUIRE(is_access_order(op->srcAccessOrder) && op->extent.width && op->extent.height &&
            op->extent.depth);
    TRY(note_element_size(&op->src, &unit));
    TRY(note_element_size(&op->dst, &unit));
    *copy = (CUDA_MEMCPY3D){.WidthInBytes = op->extent.width * unit,
                            .Height = op->extent.height,
                            .Depth = op->extent.depth};
    SET_OPERAND(copy, src, &op->src, unit);
    SET_OPERAND(copy, dst, &op->dst, unit);
    return cw_copy(copy, false);
}

static int copy_3d_batch(size_t count, const CUDA_MEMCPY3D_BATCH_OP *ops, size_t *failed,
                         unsigned long long flags, CUstream stream)
{
    CUDA_MEMCPY3D copy;
    PUT(failed, SIZE_MAX);
    TRY(check_batch_stream(stream));
    REQUIRE(count && ops && !flags);
    for (size_t i = 0; i < count; i++) {
        PUT(failed, i);
        TRY(from_batch(&ops[i], &copy));
    }
    PUT(failed, SIZE_MAX);
    for (size_t i = 0; i < count; i++) {
        TRY(from_batch(&ops[i], &copy));
        TRY(submit_copy(&copy, stream));
    }
    return CUDA_SUCCESS;
}

PTSZ(cuMemcpyBatchAsync_v2,
     (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
      CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count, CUstream stream),
     copy_batch(to, from, sizes, count, attributes, starts, attribute_count, NULL, stream))
PTSZ(cuMemcpy3DBatchAsync_v2,
     (size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, unsigned long long flags, CUstream stream),
     copy_3d_batch(count, ops, NULL, flags, stream))
OLD_PTSZ(cuMemcpyBatchAsync,
         (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
          CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count, size_t *failed,
          CUstream stream),
         copy_batch(to, from, sizes, count, attributes, starts, attribute_count, failed, stream))
OLD_PTSZ(cuMemcpy3DBatchAsync,
         (size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, size_t *failed, unsigned long long flags,
          CUstream stream),
         copy_3d_batch(count, ops, failed, flags, stream))
