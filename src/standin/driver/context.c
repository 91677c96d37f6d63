// Contexts. Their memory is never freed, since any thread may still have an ended one current.
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

enum {
    STACK_LIMIT = 64
};

static _Thread_local struct {
    CUcontext below[STACK_LIMIT];
    size_t depth;
} stack;

static void activate(CUcontext context)
{
    static const size_t limits[CU_LIMIT_MAX] = {
        [CU_LIMIT_STACK_SIZE] = 1024,
        [CU_LIMIT_PRINTF_FIFO_SIZE] = 8650752,
        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
        [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
        [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    };
    memcpy(context->limits, limits, sizeof limits);
    context->id = cw_next_id();
    context->active = true;
}

static void deactivate(CUcontext context)
{
    cw_wait_for_context(context);
    while (context->objects)
        context->objects->destroy(context->objects);
    while (context->blocks)
        cw_block_free(context->blocks);
    context->legacy_stream = context->thread_streams = NULL;
    context->active = false;
    context->fault = 0;
    context->peers = 0;
}

static int new_context(CUdevice device, CUcontext *context)
{
    *context = cw_object_new(sizeof **context, CW_CONTEXT, NULL, NULL);
    ALLOCATED(*context);
    (*context)->device = device;
    return CUDA_SUCCESS;
}

static int primary_of(CUdevice device, CUcontext *context)
{
    REQUIRE_DEVICE(device);
    if (!cw_devices[device].primary) {
        TRY(new_context(device, &cw_devices[device].primary));
        cw_devices[device].primary->is_primary = true;
    }
    *context = cw_devices[device].primary;
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(context);
    TRY(primary_of(device, context));
    if (!(*context)->active)
        activate(*context);
    (*context)->retains++;
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxRelease_v2, CUdevice device)
{
    ENTER(NEEDS_OWN_THREAD);
    CUcontext context;
    TRY(primary_of(device, &context));
    REQUIRE_OR(context->retains, CUDA_ERROR_INVALID_CONTEXT);
    if (!--context->retains)
        deactivate(context);
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxReset_v2, CUdevice device)
{
    ENTER(NEEDS_OWN_THREAD);
    CUcontext context;
    TRY(primary_of(device, &context));
    deactivate(context);
    context->flags = 0;
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxSetFlags_v2, CUdevice device, unsigned flags)
{
    ENTER(NEEDS_OWN_THREAD);
    CUcontext context;
    TRY(primary_of(device, &context));
    REQUIRE(flags <= CU_CTX_FLAGS_MASK);
    context->flags = flags;
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxGetState, CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEEDS_OWN_THREAD);
    CUcontext context;
    TRY(primary_of(device, &context));
    TRY(ANSWER(flags, context->flags));
    return ANSWER(active, context->active);
}

static int push(CUcontext context)
{
    ALLOCATED(stack.depth < STACK_LIMIT);
    stack.below[stack.depth++] = cw_thread.context;
    cw_thread.context = context;
    return CUDA_SUCCESS;
}

static void pop(void)
{
    cw_thread.context = stack.depth ? stack.below[--stack.depth] : NULL;
}

ENTRY(cuCtxCreate_v2, CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(context && flags <= CU_CTX_FLAGS_MASK);
    REQUIRE_DEVICE(device);
    TRY(new_context(device, context));
    (*context)->flags = flags;
    activate(*context);
    return push(*context);
}

ENTRY(cuCtxCreate_v3, CUcontext *context, CUexecAffinityParam *affinities, int count,
      unsigned flags, CUdevice device)
{
    (void)affinities, (void)count;
    return cuCtxCreate_v2(context, flags, device);
}

ENTRY(cuCtxCreate_v4, CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
      CUdevice device)
{
    (void)parameters;
    return cuCtxCreate_v2(context, flags, device);
}

ENTRY(cuCtxDestroy_v2, CUcontext context)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(context);
    REQUIRE_OR(cw_is(context, CW_CONTEXT) && context->active && !context->is_primary,
               CUDA_ERROR_INVALID_CONTEXT);
    deactivate(context);
    if (cw_thread.context == context)
        pop();
    return CUDA_SUCCESS;
}

ENTRY(cuCtxPushCurrent_v2, CUcontext context)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(context);
    REQUIRE_OR(cw_is(context, CW_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    return push(context);
}

ENTRY(cuCtxPopCurrent_v2, CUcontext *context)
{
    TRY(cw_driver_status());
    REQUIRE_OR(cw_thread.context, CUDA_ERROR_INVALID_CONTEXT);
    PUT(context, cw_thread.context);
    pop();
    return CUDA_SUCCESS;
}

ENTRY(cuCtxSetCurrent, CUcontext context)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE_OR(!context || cw_is(context, CW_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    if (context)
        cw_thread.context = context;
    else
        pop();
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetCurrent, CUcontext *context)
{
    TRY(cw_driver_status());
    return ANSWER(context, cw_thread.context);
}

// Null means the current context, which needs no lock: the runtime asks before every call.
static int resolve(CUcontext *context)
{
    TRY(cw_driver_status());
    if (*context) {
        ENTER(NEEDS_OWN_THREAD);
        REQUIRE_OR(cw_is(*context, CW_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    } else {
        *context = cw_thread.context;
    }
    REQUIRE_OR(*context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR((*context)->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetDevice_v2, CUdevice *device, CUcontext context)
{
    int status = resolve(&context);
    REQUIRE_OR(!status ||
                   (status == CUDA_ERROR_CONTEXT_IS_DESTROYED && context && context->is_primary),
               status);
    return ANSWER(device, context->device);
}

ENTRY(cuCtxGetDevice, CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

ENTRY(cuCtxGetId, CUcontext context, unsigned long long *id)
{
    TRY(resolve(&context));
    return ANSWER(id, context->id);
}

ENTRY(cuCtxGetApiVersion, CUcontext context, unsigned *version)
{
    TRY(resolve(&context));
    return ANSWER(version, 3020);
}

ENTRY(cuCtxSynchronize_v2, CUcontext context)
{
    TRY(resolve(&context));
    ENTER(NEEDS_OWN_THREAD);
    TRY(cw_capture_forbids_wait(context));
    cw_wait_for_context(context);
    return context->fault;
}

ENTRY(cuCtxSynchronize, void)
{
    return cuCtxSynchronize_v2(NULL);
}

ENTRY(cuCtxGetFlags, unsigned *flags)
{
    ENTER(NEEDS_CONTEXT);
    return ANSWER(flags, cw_thread.context->flags | CU_CTX_MAP_HOST);
}

ENTRY(cuCtxSetFlags, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(flags <= CU_CTX_FLAGS_MASK);
    cw_thread.context->flags = flags;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetLimit, size_t *value, CUlimit limit)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(limit < CU_LIMIT_MAX);
    return ANSWER(value, cw_thread.context->limits[limit]);
}

ENTRY(cuCtxSetLimit, CUlimit limit, size_t value)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(limit < CU_LIMIT_MAX);
    cw_thread.context->limits[limit] = value;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetCacheConfig, CUfunc_cache *config)
{
    ENTER(NEEDS_CONTEXT);
    return ANSWER(config, cw_thread.context->cache_config);
}

ENTRY(cuCtxSetCacheConfig, CUfunc_cache config)
{
    ENTER(NEEDS_CONTEXT);
    cw_thread.context->cache_config = config;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxResetPersistingL2Cache, void)
{
    ENTER(NEEDS_CONTEXT);
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetStreamPriorityRange, int *least, int *greatest)
{
    ENTER(NEEDS_CONTEXT);
    PUT(least, 0);
    PUT(greatest, CW_GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}

static int set_peer_access(CUcontext peer, bool enable)
{
    ENTER(NEEDS_CONTEXT);
    CUcontext own = cw_thread.context;
    REQUIRE_OR(cw_is(peer, CW_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR(!enable || peer->device != own->device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    uint32_t bit = 1U << peer->device;
    REQUIRE_OR(!(own->peers & bit) == enable, enable ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                                                     : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    own->peers ^= bit;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags)
{
    REQUIRE(!flags);
    return set_peer_access(peer, true);
}

ENTRY(cuCtxDisablePeerAccess, CUcontext peer)
{
    return set_peer_access(peer, false);
}
