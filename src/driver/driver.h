/* The driver's entry points that cuwarden itself calls. They bypass the hooks. */
#pragma once

#include <cuda.h>

/* Names as the driver exports them. One that this driver lacks is NULL. */
#define CW_DRIVER_FUNCTIONS(X)        \
    X(cuArray3DGetDescriptor_v2)      \
    X(cuCtxGetCurrent)                \
    X(cuCtxGetDevice)                 \
    X(cuCtxGetId)                     \
    X(cuDeviceGetCount)               \
    X(cuDeviceGetAttribute)           \
    X(cuDevicePrimaryCtxGetState)     \
    X(cuEventCreate)                  \
    X(cuEventDestroy_v2)              \
    X(cuEventElapsedTime)             \
    X(cuEventQuery)                   \
    X(cuEventRecord)                  \
    X(cuGetErrorName)                 \
    X(cuGraphChildGraphNodeGetGraph)  \
    X(cuGraphEventRecordNodeGetEvent) \
    X(cuGraphEventWaitNodeGetEvent)   \
    X(cuGraphGetEdges_v2)             \
    X(cuGraphGetNodes)                \
    X(cuGraphMemAllocNodeGetParams)   \
    X(cuGraphMemFreeNodeGetParams)    \
    X(cuGraphMemcpyNodeGetParams)     \
    X(cuGraphMemsetNodeGetParams)     \
    X(cuGraphNodeGetType)             \
    X(cuMemGetAddressRange_v2)        \
    X(cuMemGetInfo_v2)                \
    X(cuPointerGetAttributes)         \
    X(cuStreamCreate)                 \
    X(cuStreamGetCtx)                 \
    X(cuStreamGetFlags)               \
    X(cuStreamIsCapturing)            \
    X(cuThreadExchangeStreamCaptureMode)

struct cw_driver {
#define CW_FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    CW_DRIVER_FUNCTIONS(CW_FUNCTION)
#undef CW_FUNCTION
    int device_count;
};

/* Filled in when the program has initialised CUDA. */
extern struct cw_driver cw_driver;
