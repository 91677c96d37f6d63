// Allocations, pools, IPC and questions about pointers.
#include "standin/runtime/runtime.h"

// The driver refuses to allocate nothing; the runtime answers with a null pointer.
#define UNLESS_EMPTY(pointer, size, call) ((size) ? (int)(call) : ANSWER(pointer, NULL))

static int allocate_pitched(void **pointer, size_t *pitch, size_t width, size_t rows)
{
    REQUIRE(pointer && pitch);
    if (!width || !rows)
        *pitch = 0;
    return UNLESS_EMPTY(pointer, width && rows,
                        DRIVER(cuMemAllocPitch)(AS(CUdeviceptr, pointer), pitch, width, rows, 4));
}

static int allocate_3d(struct cudaPitchedPtr *pitched, struct cudaExtent extent)
{
    REQUIRE(pitched);
    TRY(allocate_pitched(&pitched->ptr, &pitched->pitch, extent.width,
                         extent.height * extent.depth));
    pitched->xsize = extent.width;
    pitched->ysize = extent.height;
    return cudaSuccess;
}

CALL(cudaMalloc, (void **pointer, size_t size),
     UNLESS_EMPTY(pointer, size, DRIVER(cuMemAlloc)(AS(CUdeviceptr, pointer), size)))
CALL(cudaMallocManaged, (void **pointer, size_t size, unsigned flags),
     UNLESS_EMPTY(pointer, size, DRIVER(cuMemAllocManaged)(AS(CUdeviceptr, pointer), size, flags)))
CALL(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height),
     allocate_pitched(pointer, pitch, width, height))
CALL(cudaMalloc3D, (struct cudaPitchedPtr * pitched, struct cudaExtent extent),
     allocate_3d(pitched, extent))
CALL(cudaMallocHost, (void **pointer, size_t size),
     UNLESS_EMPTY(pointer, size, DRIVER(cuMemHostAlloc)(pointer, size, 0)))
CALL(cudaHostAlloc, (void **pointer, size_t size, unsigned flags),
     UNLESS_EMPTY(pointer, size, DRIVER(cuMemHostAlloc)(pointer, size, flags)))
CALL(cudaFree, (void *pointer), DRIVER(cuMemFree)(ADDRESS(pointer)))
CALL(cudaFreeHost, (void *pointer), pointer ? DRIVER(cuMemFreeHost)(pointer) : CUDA_SUCCESS)
CALL(cudaHostRegister, (void *pointer, size_t size, unsigned flags),
     DRIVER(cuMemHostRegister)(pointer, size, flags))
CALL(cudaHostUnregister, (void *pointer), DRIVER(cuMemHostUnregister)(pointer))
CALL(cudaHostGetDevicePointer, (void **device, void *host, unsigned flags),
     DRIVER(cuMemHostGetDevicePointer)(AS(CUdeviceptr, device), host, flags))
CALL(cudaHostGetFlags, (unsigned *flags, void *host), DRIVER(cuMemHostGetFlags)(flags, host))
CALL(cudaMemGetInfo, (size_t * free_bytes, size_t *total), DRIVER(cuMemGetInfo)(free_bytes, total))
CALL(cudaGetSymbolAddress, (void **pointer, const void *symbol),
     cw_find_symbol(symbol, AS(CUdeviceptr, pointer), NULL))
CALL(cudaGetSymbolSize, (size_t * size, const void *symbol), cw_find_symbol(symbol, NULL, size))

// Runtime 12's structure ends before the reserved members, so those are left alone.
static int describe_pointer(struct cudaPointerAttributes *result, const void *pointer)
{
    unsigned type = 0, managed = 0;
    REQUIRE(result);
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *values[] = {&type, &managed, &result->device, &result->devicePointer,
                      &result->hostPointer};
    TRY(DRIVER(cuPointerGetAttributes)(COUNT(names), names, values, ADDRESS(pointer)));
    result->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    if (!type)
        result->hostPointer = (void *)pointer;
    return cudaSuccess;
}

CALL(cudaPointerGetAttributes, (struct cudaPointerAttributes * result, const void *pointer),
     describe_pointer(result, pointer))
CALL(cudaMemRangeGetAttribute,
     (void *data, size_t data_size, enum cudaMemRangeAttribute attribute, const void *pointer,
      size_t size),
     DRIVER(cuMemRangeGetAttribute)(data, data_size, (CUmem_range_attribute)attribute,
                                    ADDRESS(pointer), size))
CALL(cudaMemRangeGetAttributes,
     (void **data, size_t *data_sizes, enum cudaMemRangeAttribute *attributes, size_t count,
      const void *pointer, size_t size),
     DRIVER(cuMemRangeGetAttributes)(data, data_sizes, AS(CUmem_range_attribute, attributes), count,
                                     ADDRESS(pointer), size))
PTSZ(cudaStreamAttachMemAsync, (cudaStream_t stream, void *pointer, size_t size, unsigned flags),
     DRIVER(cuStreamAttachMemAsync)(stream, ADDRESS(pointer), size, flags))

PTSZ(cudaMallocAsync, (void **pointer, size_t size, cudaStream_t stream),
     DRIVER(cuMemAllocAsync)(AS(CUdeviceptr, pointer), size, stream))
PTSZ(cudaMallocFromPoolAsync,
     (void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream),
     DRIVER(cuMemAllocFromPoolAsync)(AS(CUdeviceptr, pointer), size, pool, stream))
PTSZ(cudaFreeAsync, (void *pointer, cudaStream_t stream),
     DRIVER(cuMemFreeAsync)(ADDRESS(pointer), stream))
CALL(cudaDeviceGetDefaultMemPool, (cudaMemPool_t * pool, int device),
     DRIVER(cuDeviceGetDefaultMemPool)(pool, device))
CALL(cudaDeviceGetMemPool, (cudaMemPool_t * pool, int device),
     DRIVER(cuDeviceGetMemPool)(pool, device))
CALL(cudaDeviceSetMemPool, (int device, cudaMemPool_t pool),
     DRIVER(cuDeviceSetMemPool)(device, pool))
CALL(cudaMemPoolCreate, (cudaMemPool_t * pool, const struct cudaMemPoolProps *properties),
     DRIVER(cuMemPoolCreate)(pool, AS(CUmemPoolProps, properties)))
CALL(cudaMemPoolDestroy, (cudaMemPool_t pool), DRIVER(cuMemPoolDestroy)(pool))
CALL(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t keep), DRIVER(cuMemPoolTrimTo)(pool, keep))
CALL(cudaMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value),
     DRIVER(cuMemPoolGetAttribute)(pool, (CUmemPool_attribute)attribute, value))
CALL(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value),
     DRIVER(cuMemPoolSetAttribute)(pool, (CUmemPool_attribute)attribute, value))
CALL(cudaMemPoolSetAccess,
     (cudaMemPool_t pool, const struct cudaMemAccessDesc *grants, size_t count),
     DRIVER(cuMemPoolSetAccess)(pool, AS(CUmemAccessDesc, grants), count))
CALL(cudaMemPoolGetAccess,
     (enum cudaMemAccessFlags * flags, cudaMemPool_t pool, struct cudaMemLocation *location),
     DRIVER(cuMemPoolGetAccess)(AS(CUmemAccess_flags, flags), pool, AS(CUmemLocation, location)))
CALL(cudaMemPoolExportToShareableHandle,
     (void *shareable, cudaMemPool_t pool, enum cudaMemAllocationHandleType type, unsigned flags),
     DRIVER(cuMemPoolExportToShareableHandle)(shareable, pool, (CUmemAllocationHandleType)type,
                                              flags))
CALL(cudaMemPoolImportFromShareableHandle,
     (cudaMemPool_t * pool, void *shareable, enum cudaMemAllocationHandleType type, unsigned flags),
     DRIVER(cuMemPoolImportFromShareableHandle)(pool, shareable, (CUmemAllocationHandleType)type,
                                                flags))
CALL(cudaMemPoolExportPointer, (struct cudaMemPoolPtrExportData * data, void *pointer),
     DRIVER(cuMemPoolExportPointer)(AS(CUmemPoolPtrExportData, data), ADDRESS(pointer)))
CALL(cudaMemPoolImportPointer,
     (void **pointer, cudaMemPool_t pool, struct cudaMemPoolPtrExportData *data),
     DRIVER(cuMemPoolImportPointer)(AS(CUdeviceptr, pointer), pool,
                                    AS(CUmemPoolPtrExportData, data)))

CALL(cudaIpcGetMemHandle, (cudaIpcMemHandle_t * handle, void *pointer),
     DRIVER(cuIpcGetMemHandle)(AS(CUipcMemHandle, handle), ADDRESS(pointer)))
CALL(cudaIpcOpenMemHandle, (void **pointer, cudaIpcMemHandle_t handle, unsigned flags),
     DRIVER(cuIpcOpenMemHandle)(AS(CUdeviceptr, pointer), *AS(CUipcMemHandle, &handle), flags))
CALL(cudaIpcCloseMemHandle, (void *pointer), DRIVER(cuIpcCloseMemHandle)(ADDRESS(pointer)))
CALL(cudaIpcGetEventHandle, (cudaIpcEventHandle_t * handle, cudaEvent_t event),
     DRIVER(cuIpcGetEventHandle)(AS(CUipcEventHandle, handle), event))
CALL(cudaIpcOpenEventHandle, (cudaEvent_t * event, cudaIpcEventHandle_t handle),
     DRIVER(cuIpcOpenEventHandle)(event, *AS(CUipcEventHandle, &handle)))
