// Opening the driver, choosing a context, and the last error.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "standin/runtime/runtime.h"
#include "standin/statuses.h"

_Thread_local struct cw_caller cw_caller;

int cw_device_count;

static __typeof__(cuGetProcAddress) *get_function;
static int driver_status;
static CUcontext _Atomic primaries[CW_MAX_DEVICES];

static CUresult unavailable(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *cw_look_up(void *_Atomic found[2], const char *identifier)
{
    bool per_thread = cw_caller.per_thread_stream;
    void *function = NULL;
    char name[64]; // without the version that the identifier may carry
    snprintf(name, sizeof name, "%.*s", (int)strcspn(identifier, "_"), identifier);
    get_function(name, &function, CW_DRIVER_VERSION,
                 per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                            : CU_GET_PROC_ADDRESS_DEFAULT,
                 NULL);
    if (!function)
        function = (void *)unavailable;
    found[per_thread] = function;
    return function;
}

static void open_driver(void)
{
    int saved_errno = errno;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    get_function = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    driver_status = get_function ? (int)DRIVER(cuInit)(0) : (int)cudaErrorInsufficientDriver;
    if (!driver_status)
        driver_status = DRIVER(cuDeviceGetCount)(&cw_device_count);
    errno = saved_errno;
}

int cw_primary_context(int device, CUcontext *context)
{
    unsigned version;
    TRY(DRIVER(cuDeviceGet)(&device, device));
    *context = primaries[device];
    if (*context && !DRIVER(cuCtxGetApiVersion)(*context, &version))
        return cudaSuccess;
    TRY(DRIVER(cuDevicePrimaryCtxRetain)(context, device));
    // One reference is kept for good; a retain after a reset only revives the context.
    if (atomic_exchange(&primaries[device], *context))
        TRY(DRIVER(cuDevicePrimaryCtxRelease)(device));
    return cudaSuccess;
}

CUcontext cw_current_context(void)
{
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent)(&context);
    return context;
}

static int ensure_context(void)
{
    unsigned version;
    int status = DRIVER(cuCtxGetApiVersion)(NULL, &version);
    if (status != CUDA_ERROR_INVALID_CONTEXT && status != CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return status;
    CUcontext context = cw_current_context();
    int device = cw_caller.device;
    if (context) // of the contexts that have ended, only a primary one still has a device
        TRY(DRIVER(cuCtxGetDevice_v2)(&device, NULL));
    TRY(cw_primary_context(device, &context));
    return DRIVER(cuCtxSetCurrent)(context);
}

int cw_begin(enum cw_runtime_needs needs, bool per_thread_stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cw_caller.per_thread_stream = per_thread_stream;
    if (needs == NEEDS_NOTHING)
        return cudaSuccess;
    pthread_once(&once, open_driver);
    if (driver_status || needs == NEEDS_DRIVER)
        return driver_status;
    TRY(ensure_context());
    return cw_place_managed_variables();
}

cudaError_t cw_finish(int status)
{
    if (status && status != cudaErrorNotReady)
        cw_caller.last_error = status;
    return (cudaError_t)status;
}

EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return (cudaError_t)cw_caller.last_error;
}

EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t status = cudaPeekAtLastError();
    cw_caller.last_error = cudaSuccess;
    return status;
}

static const char *describe(cudaError_t status, bool by_name)
{
#define OWN(runtime, description) {cudaError##runtime, "cudaError" #runtime, description},
#define SHARED(driver, runtime, description) OWN(runtime, description)
    static const struct {
        cudaError_t status;
        const char *name, *description;
    } table[] = {{cudaSuccess, "cudaSuccess", "no error"},
                 CW_SHARED_STATUSES(SHARED) CW_RUNTIME_STATUSES(OWN)};
    for (size_t i = 0; i < COUNT(table); i++)
        if (table[i].status == status)
            return by_name ? table[i].name : table[i].description;
    return "unrecognized error code";
}

EXPORT const char *cudaGetErrorName(cudaError_t status)
{
    return describe(status, true);
}

EXPORT const char *cudaGetErrorString(cudaError_t status)
{
    return describe(status, false);
}

static int get_entry_point(const char *name, void **function, unsigned version,
                           unsigned long long flags, enum cudaDriverEntryPointQueryResult *outcome)
{
    if (flags == cudaEnableDefault && cw_caller.per_thread_stream)
        flags = cudaEnablePerThreadDefaultStream;
    return get_function(name, function, (int)version, flags,
                        AS(CUdriverProcAddressQueryResult, outcome));
}

PTSZ(cudaGetDriverEntryPoint,
     (const char *name, void **function, unsigned long long flags,
      enum cudaDriverEntryPointQueryResult *outcome),
     get_entry_point(name, function, cw_runtime_version, flags, outcome))
PTSZ(cudaGetDriverEntryPointByVersion,
     (const char *name, void **function, unsigned version, unsigned long long flags,
      enum cudaDriverEntryPointQueryResult *outcome),
     get_entry_point(name, function, version, flags, outcome))
DEFINE(cudaRuntimeGetVersion, NEEDS_NOTHING, false, (int *version),
       ANSWER(version, cw_runtime_version))
DEFINE(cudaDriverGetVersion, NEEDS_NOTHING, false, (int *version),
       ANSWER(version, CW_DRIVER_VERSION))
CALL_WITHOUT_CONTEXT(cudaGetExportTable, (const void **table, const cudaUUID_t *id),
                     DRIVER(cuGetExportTable)(table, id))
CALL(cudaProfilerStart, (void), cudaSuccess)
CALL(cudaProfilerStop, (void), cudaSuccess)
