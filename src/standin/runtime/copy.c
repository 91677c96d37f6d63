// Copies and fills, and the mistakes in them that the runtime refuses before the driver sees them.
#include "standin/runtime/runtime.h"

typedef enum cudaMemcpyKind kind_t;

// One side of a two-dimensional copy.
struct runtime_side {
    const void *pointer;
    size_t pitch;
    cudaArray_const_t array;
    size_t x, y;
    bool is_array;
};
#define MEMORY(pointer_, pitch_) ((struct runtime_side){.pointer = (pointer_), .pitch = (pitch_)})
#define ARRAY(array_, x_, y_) \
    ((struct runtime_side){.array = (array_), .x = (x_), .y = (y_), .is_array = true})

// Calls the blocking or the asynchronous driver function, as `stream` says.
#define SUBMIT(blocking, asynchronous, ...)                  \
    (stream == BLOCKING ? (int)DRIVER(blocking)(__VA_ARGS__) \
                        : (int)DRIVER(asynchronous)(__VA_ARGS__, stream))

static int memory_types(kind_t kind, bool to_array, bool from_array, CUmemorytype *to,
                        CUmemorytype *from)
{
    REQUIRE_OR(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    *to = kind == cudaMemcpyDefault                                        ? CU_MEMORYTYPE_UNIFIED
          : kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost ? CU_MEMORYTYPE_HOST
                                                                           : CU_MEMORYTYPE_DEVICE;
    *from = kind == cudaMemcpyDefault        ? CU_MEMORYTYPE_UNIFIED
            : kind <= cudaMemcpyHostToDevice ? CU_MEMORYTYPE_HOST
                                             : CU_MEMORYTYPE_DEVICE;

    if (to_array)
        *to = CU_MEMORYTYPE_ARRAY;
    if (from_array)
        *from = CU_MEMORYTYPE_ARRAY;
    return cudaSuccess;
}

#define SET_POINTER(copy, side, pointer)                  \
    ((copy)->side##MemoryType == CU_MEMORYTYPE_HOST       \
         ? (void)((copy)->side##Host = (void *)(pointer)) \
         : (void)((copy)->side##Device = ADDRESS(pointer)))

static int copy_2d(struct runtime_side to, struct runtime_side from, size_t width, size_t height,
                   kind_t kind, cudaStream_t stream)
{
    if (!width || !height)
        return cudaSuccess;
    REQUIRE_OR(height == 1 ||
                   ((to.is_array || width <= to.pitch) && (from.is_array || width <= from.pitch)),
               cudaErrorInvalidPitchValue);
    if (to.is_array)
        TRY(cw_check_device_side(kind, cudaMemcpyHostToDevice));
    if (from.is_array)
        TRY(cw_check_device_side(kind, cudaMemcpyDeviceToHost));
    CUDA_MEMCPY3D copy = {.srcXInBytes = from.x,
                          .srcY = from.y,
                          .srcArray = (CUarray)from.array,
                          .srcPitch = from.pitch,
                          .dstXInBytes = to.x,
                          .dstY = to.y,
                          .dstArray = (CUarray)to.array,
                          .dstPitch = to.pitch,
                          .WidthInBytes = width,
                          .Height = height,
                          .Depth = 1};
    TRY(memory_types(kind, to.is_array, from.is_array, &copy.dstMemoryType, &copy.srcMemoryType));
    SET_POINTER(&copy, src, from.pointer);
    SET_POINTER(&copy, dst, to.pointer);
    if (to.is_array || from.is_array)
        return SUBMIT(cuMemcpy3D, cuMemcpy3DAsync, &copy);
    CUDA_MEMCPY2D flat = {.srcMemoryType = copy.srcMemoryType,
                          .srcHost = copy.srcHost,
                          .srcDevice = copy.srcDevice,
                          .srcPitch = from.pitch,
                          .dstMemoryType = copy.dstMemoryType,
                          .dstHost = copy.dstHost,
                          .dstDevice = copy.dstDevice,
                          .dstPitch = to.pitch,
                          .WidthInBytes = width,
                          .Height = height};
    return SUBMIT(cuMemcpy2DUnaligned, cuMemcpy2DAsync, &flat);
}

static int copy_1d(void *to, const void *from, size_t size, kind_t kind, cudaStream_t stream)
{
    if (!size)
        return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return SUBMIT(cuMemcpyHtoD, cuMemcpyHtoDAsync, ADDRESS(to), from, size);
    case cudaMemcpyDeviceToHost:
        return SUBMIT(cuMemcpyDtoH, cuMemcpyDtoHAsync, to, ADDRESS(from), size);
    case cudaMemcpyDeviceToDevice:
        return SUBMIT(cuMemcpyDtoD, cuMemcpyDtoDAsync, ADDRESS(to), ADDRESS(from), size);
    case cudaMemcpyDefault:
        return SUBMIT(cuMemcpy, cuMemcpyAsync, ADDRESS(to), ADDRESS(from), size);
    default:
        return copy_2d(MEMORY(to, size), MEMORY(from, size), size, 1, kind, stream);
    }
}

int cw_check_device_side(kind_t kind, kind_t with_host)
{
    REQUIRE_OR(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
               cudaErrorInvalidMemcpyDirection);
    return cudaSuccess;
}

static int copy_symbol(const void *symbol, size_t offset, void *other, size_t size, kind_t kind,
                       bool to_symbol, cudaStream_t stream)
{
    char *address;
    if (!size)
        return cudaSuccess;
    TRY(cw_find_symbol_range(symbol, offset, size, &address));
    TRY(cw_check_device_side(kind, to_symbol ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost));
    return to_symbol ? copy_1d(address, other, size, kind, stream)
                     : copy_1d(other, address, size, kind, stream);
}

static int copy_peer(void *to, int to_device, const void *from, int from_device, size_t size,
                     cudaStream_t stream)
{
    CUcontext to_context, from_context;
    if (!size)
        return cudaSuccess;
    TRY(cw_primary_context(to_device, &to_context));
    TRY(cw_primary_context(from_device, &from_context));
    return SUBMIT(cuMemcpyPeer, cuMemcpyPeerAsync, ADDRESS(to), to_context, ADDRESS(from),
                  from_context, size);
}

// A run of bytes in an array is the rest of one row, some whole rows, and the start of another.
static int copy_run(struct runtime_side array, const char *memory, size_t size, kind_t kind,
                    bool to_array, cudaStream_t stream)
{
    size_t row;
    if (!size)
        return cudaSuccess;
    TRY(cw_measure_array(array.array, NULL, &row));
    array = ARRAY(array.array, array.x % row, array.y + array.x / row);
    while (size) {
        size_t width = cw_smaller(size, row - array.x), height = width == row ? size / row : 1;
        struct runtime_side other = MEMORY(memory, row);
        TRY(copy_2d(to_array ? array : other, to_array ? other : array, width, height, kind,
                    stream));
        array = ARRAY(array.array, 0, array.y + height);
        memory += width * height;
        size -= width * height;
    }
    return cudaSuccess;
}

static int copy_run_between(struct runtime_side to, struct runtime_side from, size_t size,
                            kind_t kind)
{
    CUdeviceptr temporary;
    if (!size)
        return cudaSuccess;
    TRY(cw_check_device_side(kind, cudaMemcpyDeviceToDevice));
    TRY(DRIVER(cuMemAlloc)(&temporary, size));
    int status = copy_run(from, (char *)temporary, size, cudaMemcpyDeviceToDevice, false, BLOCKING);
    if (!status)
        status = copy_run(to, (char *)temporary, size, cudaMemcpyDeviceToDevice, true, BLOCKING);
    DRIVER(cuMemFree)(temporary);
    return status;
}

static bool is_empty(struct cudaExtent extent)
{
    return !extent.width || !extent.height || !extent.depth;
}

static int check_pitched(struct cudaPitchedPtr pitched, size_t width, struct cudaExtent extent)
{
    if (pitched.ptr && (extent.height > 1 || extent.depth > 1))
        REQUIRE_OR(width <= pitched.pitch && (extent.depth <= 1 || extent.height <= pitched.ysize),
                   cudaErrorInvalidPitchValue);
    return cudaSuccess;
}

int cw_to_driver_copy(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *result)
{
    size_t from_unit = 1, to_unit = 1;
    REQUIRE(copy && !copy->srcArray != !copy->srcPtr.ptr && !copy->dstArray != !copy->dstPtr.ptr);
    if (copy->srcArray)
        TRY(cw_measure_array(copy->srcArray, &from_unit, NULL));
    if (copy->dstArray)
        TRY(cw_measure_array(copy->dstArray, &to_unit, NULL));
    REQUIRE(!copy->srcArray || !copy->dstArray || from_unit == to_unit);
    *result =
        (CUDA_MEMCPY3D){.srcXInBytes = copy->srcPos.x * from_unit,
                        .srcY = copy->srcPos.y,
                        .srcZ = copy->srcPos.z,
                        .srcArray = (CUarray)copy->srcArray,
                        .srcPitch = copy->srcPtr.pitch,
                        .srcHeight = copy->srcPtr.ysize,
                        .dstXInBytes = copy->dstPos.x * to_unit,
                        .dstY = copy->dstPos.y,
                        .dstZ = copy->dstPos.z,
                        .dstArray = (CUarray)copy->dstArray,
                        .dstPitch = copy->dstPtr.pitch,
                        .dstHeight = copy->dstPtr.ysize,
                        .WidthInBytes = copy->extent.width * (copy->srcArray ? from_unit : to_unit),
                        .Height = copy->extent.height,
                        .Depth = copy->extent.depth};
    TRY(memory_types(copy->kind, copy->dstArray, copy->srcArray, &result->dstMemoryType,
                     &result->srcMemoryType));
    SET_POINTER(result, src, copy->srcPtr.ptr);
    SET_POINTER(result, dst, copy->dstPtr.ptr);
    TRY(check_pitched(copy->srcPtr, copy->extent.width, copy->extent));
    return check_pitched(copy->dstPtr, copy->extent.width, copy->extent);
}

static int copy_3d(const struct cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    CUDA_MEMCPY3D own;
    if (copy && is_empty(copy->extent))
        return cudaSuccess;
    TRY(cw_to_driver_copy(copy, &own));
    return SUBMIT(cuMemcpy3D, cuMemcpy3DAsync, &own);
}

static int copy_3d_peer(const struct cudaMemcpy3DPeerParms *copy, cudaStream_t stream)
{
    union {
        CUDA_MEMCPY3D plain;
        CUDA_MEMCPY3D_PEER peer;
    } own;
    REQUIRE(copy);
    TRY(cw_to_driver_copy(&(struct cudaMemcpy3DParms){copy->srcArray, copy->srcPos, copy->srcPtr,
                                                      copy->dstArray, copy->dstPos, copy->dstPtr,
                                                      copy->extent, cudaMemcpyDeviceToDevice},
                          &own.plain));
    TRY(cw_primary_context(copy->srcDevice, &own.peer.srcContext));
    TRY(cw_primary_context(copy->dstDevice, &own.peer.dstContext));
    return SUBMIT(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, &own.peer);
}

static int fill_1d(void *to, int value, size_t size, cudaStream_t stream)
{
    if (!size)
        return cudaSuccess;
    return SUBMIT(cuMemsetD8, cuMemsetD8Async, ADDRESS(to), value, size);
}

static int fill_2d(void *to, size_t pitch, int value, size_t width, size_t height,
                   cudaStream_t stream)
{
    if (!width || !height)
        return cudaSuccess;
    return SUBMIT(cuMemsetD2D8, cuMemsetD2D8Async, ADDRESS(to), pitch, value, width, height);
}

static int fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                   cudaStream_t stream)
{
    if (is_empty(extent))
        return cudaSuccess;
    REQUIRE(!check_pitched(to, extent.width, extent) &&
            (extent.height == 1 || extent.height <= to.ysize));
    if (extent.height == to.ysize)
        return fill_2d(to.ptr, to.pitch, value, extent.width, extent.height * extent.depth, stream);
    for (size_t z = 0; z < extent.depth; z++)
        TRY(fill_2d((char *)to.ptr + z * to.ysize * to.pitch, to.pitch, value, extent.width,
                    extent.height, stream));
    return cudaSuccess;
}

// A blocking call and its asynchronous form, from one expression that uses `stream`.
#define WITH_STREAM(...) (__VA_ARGS__, cudaStream_t stream)
#define WITHOUT_STREAM(result)          \
    __extension__({                     \
        cudaStream_t stream = BLOCKING; \
        result;                         \
    })
#define BOTH(name, parameters, result) \
    PTDS(name, parameters, WITHOUT_STREAM(result)) PTSZ(name##Async, WITH_STREAM parameters, result)

BOTH(cudaMemcpy, (void *to, const void *from, size_t size, kind_t kind),
     copy_1d(to, from, size, kind, stream))
BOTH(cudaMemcpyToSymbol,
     (const void *symbol, const void *from, size_t size, size_t offset, kind_t kind),
     copy_symbol(symbol, offset, (void *)from, size, kind, true, stream))
BOTH(cudaMemcpyFromSymbol, (void *to, const void *symbol, size_t size, size_t offset, kind_t kind),
     copy_symbol(symbol, offset, to, size, kind, false, stream))
BOTH(cudaMemcpy2D,
     (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
      kind_t kind),
     copy_2d(MEMORY(to, to_pitch), MEMORY(from, from_pitch), width, height, kind, stream))
BOTH(cudaMemcpy2DToArray,
     (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
      size_t height, kind_t kind),
     copy_2d(ARRAY(to, x, y), MEMORY(from, pitch), width, height, kind, stream))
BOTH(cudaMemcpy2DFromArray,
     (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
      size_t height, kind_t kind),
     copy_2d(MEMORY(to, pitch), ARRAY(from, x, y), width, height, kind, stream))
BOTH(cudaMemcpyToArray,
     (cudaArray_t to, size_t x, size_t y, const void *from, size_t size, kind_t kind),
     copy_run(ARRAY(to, x, y), from, size, kind, true, stream))
BOTH(cudaMemcpyFromArray,
     (void *to, cudaArray_const_t from, size_t x, size_t y, size_t size, kind_t kind),
     copy_run(ARRAY(from, x, y), to, size, kind, false, stream))
BOTH(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy), copy_3d(copy, stream))
BOTH(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *copy), copy_3d_peer(copy, stream))
BOTH(cudaMemset, (void *to, int value, size_t size), fill_1d(to, value, size, stream))
BOTH(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
     fill_2d(to, pitch, value, width, height, stream))
BOTH(cudaMemset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
     fill_3d(to, value, extent, stream))
PTDS(cudaMemcpy2DArrayToArray,
     (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
      size_t from_y, size_t width, size_t height, kind_t kind),
     copy_2d(ARRAY(to, to_x, to_y), ARRAY(from, from_x, from_y), width, height, kind, BLOCKING))
PTDS(cudaMemcpyArrayToArray,
     (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
      size_t from_y, size_t size, kind_t kind),
     copy_run_between(ARRAY(to, to_x, to_y), ARRAY(from, from_x, from_y), size, kind))
CALL(cudaMemcpyPeer, (void *to, int to_device, const void *from, int from_device, size_t size),
     copy_peer(to, to_device, from, from_device, size, BLOCKING))
CALL(cudaMemcpyPeerAsync,
     (void *to, int to_device, const void *from, int from_device, size_t size, cudaStream_t stream),
     copy_peer(to, to_device, from, from_device, size, stream))
