/* The driver's entry points that cuwarden itself calls. They bypass the hooks. */
#pragma once

#include <cuda.h>

/* Names as the driver exports them. One that this driver lacks is NULL. */
#define CW_DRIVER_FUNCTIONS(X)                     \
    X(cuArray3DGetDescriptor_v2)                   \
    X(cuCtxFromGreenCtx)                           \
    X(cuCtxGetCurrent)                             \
    X(cuCtxGetDevice)                              \
    X(cuCtxGetFlags)                               \
    X(cuCtxGetId)                                  \
    X(cuCtxPopCurrent_v2)                          \
    X(cuCtxPushCurrent_v2)                         \
    X(cuCtxSynchronize)                            \
    X(cuDeviceGetAttribute)                        \
    X(cuDeviceGetCount)                            \
    X(cuDevicePrimaryCtxGetState)                  \
    X(cuDevicePrimaryCtxRelease_v2)                \
    X(cuDevicePrimaryCtxRetain)                    \
    X(cuDriverGetVersion)                          \
    X(cuEventCreate)                               \
    X(cuEventDestroy_v2)                           \
    X(cuEventElapsedTime)                          \
    X(cuEventQuery)                                \
    X(cuEventRecord)                               \
    X(cuFuncGetAttribute)                          \
    X(cuFuncGetModule)                             \
    X(cuFuncGetName)                               \
    X(cuFuncGetParamInfo)                          \
    X(cuFuncSetAttribute)                          \
    X(cuGetErrorName)                              \
    X(cuGraphChildGraphNodeGetGraph)               \
    X(cuGraphClone)                                \
    X(cuGraphDestroy)                              \
    X(cuGraphEventRecordNodeGetEvent)              \
    X(cuGraphEventWaitNodeGetEvent)                \
    X(cuGraphExecChildGraphNodeSetParams)          \
    X(cuGraphExecKernelNodeSetParams_v2)           \
    X(cuGraphExecUpdate_v2)                        \
    X(cuGraphGetEdges_v2)                          \
    X(cuGraphGetNodes)                             \
    X(cuGraphKernelNodeGetParams_v2)               \
    X(cuGraphKernelNodeSetParams_v2)               \
    X(cuGraphMemAllocNodeGetParams)                \
    X(cuGraphMemFreeNodeGetParams)                 \
    X(cuGraphMemcpyNodeGetParams)                  \
    X(cuGraphMemsetNodeGetParams)                  \
    X(cuGraphNodeFindInClone)                      \
    X(cuGraphNodeGetType)                          \
    X(cuKernelGetFunction)                         \
    X(cuKernelGetLibrary)                          \
    X(cuKernelGetName)                             \
    X(cuKernelGetParamInfo)                        \
    X(cuMemAddressFree)                            \
    X(cuMemAddressReserve)                         \
    X(cuMemAlloc_v2)                               \
    X(cuMemCreate)                                 \
    X(cuMemFreeAsync)                              \
    X(cuMemFreeHost)                               \
    X(cuMemFree_v2)                                \
    X(cuMemGetAddressRange_v2)                     \
    X(cuMemGetAllocationGranularity)               \
    X(cuMemGetInfo_v2)                             \
    X(cuMemHostGetDevicePointer_v2)                \
    X(cuMemHostRegister_v2)                        \
    X(cuMemMap)                                    \
    X(cuMemPoolTrimTo)                             \
    X(cuMemRelease)                                \
    X(cuMemSetAccess)                              \
    X(cuMemUnmap)                                  \
    X(cuMemcpyDtoHAsync_v2)                        \
    X(cuMemcpyHtoDAsync_v2)                        \
    X(cuMemsetD32Async)                            \
    X(cuModuleGetFunction)                         \
    X(cuModuleGetGlobal_v2)                        \
    X(cuModuleLoadDataEx)                          \
    X(cuModuleUnload)                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(cuPointerGetAttributes)                      \
    X(cuStreamCreate)                              \
    X(cuStreamGetCtx)                              \
    X(cuStreamGetFlags)                            \
    X(cuStreamIsCapturing)                         \
    X(cuStreamQuery)                               \
    X(cuStreamSynchronize)                         \
    X(cuStreamWaitEvent)                           \
    X(cuStreamWriteValue32_v2)                     \
    X(cuThreadExchangeStreamCaptureMode)

struct cw_driver {
#define CW_FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    CW_DRIVER_FUNCTIONS(CW_FUNCTION)
#undef CW_FUNCTION
    int device_count;
};

/* Filled in when the program has initialised CUDA. */
extern struct cw_driver cw_driver;
