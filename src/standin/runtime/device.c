// Choosing, resetting and asking about devices.
#include "standin/runtime/runtime.h"

static int get_device(int *device)
{
    CUdevice current;
    int status = DRIVER(cuCtxGetDevice_v2)(&current, NULL);
    bool has_none =
        status == CUDA_ERROR_INVALID_CONTEXT || status == CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return status && !has_none ? status : ANSWER(device, has_none ? cw_caller.device : current);
}

static int set_device(int device)
{
    CUcontext context;
    TRY(cw_primary_context(device, &context));
    TRY(DRIVER(cuCtxSetCurrent)(context));
    cw_caller.device = device;
    return cudaSuccess;
}

static int reset(void)
{
    TRY(get_device(&cw_caller.device));
    return DRIVER(cuDevicePrimaryCtxReset)(cw_caller.device);
}

static int set_flags(unsigned flags)
{
    int device;
    TRY(get_device(&device));
    return DRIVER(cuDevicePrimaryCtxSetFlags)(device, flags & ~cudaDeviceMapHost);
}

static int initialize(int device, unsigned device_flags, unsigned flags)
{
    if (flags & cudaInitDeviceFlagsAreValid)
        TRY(DRIVER(cuDevicePrimaryCtxSetFlags)(device, device_flags));
    return cw_primary_context(device, &(CUcontext){NULL});
}

static int set_peer_access(int device, bool enable, unsigned flags)
{
    CUcontext peer;
    TRY(cw_primary_context(device, &peer));
    if (enable)
        return DRIVER(cuCtxEnablePeerAccess)(peer, flags);
    return DRIVER(cuCtxDisablePeerAccess)(peer);
}

CALL_WITHOUT_CONTEXT(cudaGetDeviceCount, (int *count), ANSWER(count, cw_device_count))
CALL_WITHOUT_CONTEXT(cudaGetDevice, (int *device), get_device(device))
CALL_WITHOUT_CONTEXT(cudaSetDevice, (int device), set_device(device))
CALL_WITHOUT_CONTEXT(cudaInitDevice, (int device, unsigned device_flags, unsigned flags),
                     initialize(device, device_flags, flags))
CALL_WITHOUT_CONTEXT(cudaChooseDevice, (int *device, const struct cudaDeviceProp *wanted),
                     wanted ? ANSWER(device, 0) : CW_INVALID_VALUE)
CALL_WITHOUT_CONTEXT(cudaDeviceReset, (void), reset())
CALL_WITHOUT_CONTEXT(cudaSetDeviceFlags, (unsigned flags), set_flags(flags))
CALL_WITHOUT_CONTEXT(cudaDeviceGetAttribute,
                     (int *value, enum cudaDeviceAttr attribute, int device),
                     DRIVER(cuDeviceGetAttribute)(value, (CUdevice_attribute)attribute, device))
CALL_WITHOUT_CONTEXT(cudaDeviceGetPCIBusId, (char *id, int length, int device),
                     DRIVER(cuDeviceGetPCIBusId)(id, length, device))
CALL_WITHOUT_CONTEXT(cudaDeviceGetByPCIBusId, (int *device, const char *id),
                     DRIVER(cuDeviceGetByPCIBusId)(device, id))
CALL_WITHOUT_CONTEXT(cudaDeviceCanAccessPeer, (int *can, int device, int peer),
                     DRIVER(cuDeviceCanAccessPeer)(can, device, peer))
CALL_WITHOUT_CONTEXT(cudaDeviceGetP2PAttribute,
                     (int *value, enum cudaDeviceP2PAttr attribute, int from, int to),
                     DRIVER(cuDeviceGetP2PAttribute)(value, (CUdevice_P2PAttribute)attribute, from,
                                                     to))
CALL(cudaDeviceEnablePeerAccess, (int device, unsigned flags), set_peer_access(device, true, flags))
CALL(cudaDeviceDisablePeerAccess, (int device), set_peer_access(device, false, 0))
CALL(cudaDeviceSynchronize, (void), DRIVER(cuCtxSynchronize_v2)(NULL))
CALL(cudaGetDeviceFlags, (unsigned *flags), DRIVER(cuCtxGetFlags)(flags))
CALL(cudaDeviceGetLimit, (size_t * value, enum cudaLimit limit),
     DRIVER(cuCtxGetLimit)(value, (CUlimit)limit))
CALL(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value),
     DRIVER(cuCtxSetLimit)((CUlimit)limit, value))
CALL(cudaDeviceGetCacheConfig, (enum cudaFuncCache * config),
     DRIVER(cuCtxGetCacheConfig)(AS(CUfunc_cache, config)))
CALL(cudaDeviceSetCacheConfig, (enum cudaFuncCache config),
     DRIVER(cuCtxSetCacheConfig)((CUfunc_cache)config))
CALL(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
     DRIVER(cuCtxGetStreamPriorityRange)(least, greatest))
CALL(cudaCtxResetPersistingL2Cache, (void), DRIVER(cuCtxResetPersistingL2Cache)())
