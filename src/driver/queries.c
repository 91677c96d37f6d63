#include "driver/queries.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

#include "driver/driver.h"

struct cw_driver cw_driver;

static atomic_int captures;

bool cw_driver_open(void *(*lookup)(void *library, const char *symbol))
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
#define CW_FUNCTION(name) cw_driver.name = (__typeof__(name) *)lookup(library, #name);
    CW_DRIVER_FUNCTIONS(CW_FUNCTION)
#undef CW_FUNCTION
    cw_driver.cuDeviceGetCount(&cw_driver.device_count);
    dlerror();
    return true;
}

uint64_t cw_current_handle(void)
{
    CUcontext context = NULL;
    return cw_driver.cuCtxGetCurrent(&context) ? 0 : (uint64_t)context;
}

int cw_current_device(void)
{
    CUdevice device;
    return cw_driver.cuCtxGetDevice(&device) ? CW_NO_DEVICE : device;
}

enum cw_whereabouts cw_locate(uint64_t address, int *device)
{
    unsigned type = 0, managed = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, device};
    CUresult status = cw_driver.cuPointerGetAttributes(3, attributes, answers, address);
    if (status || !type || *device < 0)
        *device = CW_NO_DEVICE;
    if (status)
        return CW_NO_ANSWER;
    if (managed)
        return CW_DRIVER_MANAGED;
    if (!type)
        return CW_DISOWNED;
    return type == CU_MEMORYTYPE_HOST ? CW_DRIVER_PINNED : CW_DRIVER_DEVICE;
}

bool cw_address_has_sync_memops(uint64_t address)
{
    unsigned set = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_SYNC_MEMOPS;
    return !cw_driver.cuPointerGetAttributes(1, &attribute, (void *[]){&set}, address) && set;
}

static bool side_has_sync_memops(const struct cw_side *side)
{
    uint64_t address = side->region.place == CW_IN_SYMBOL ? side->symbol : side->region.address;
    return address && side->region.place != CW_IN_ARRAY && cw_address_has_sync_memops(address);
}

bool cw_has_sync_memops(const struct cw_move_op *move)
{
    unsigned flags;
    return (!cw_driver.cuCtxGetFlags(&flags) && flags & CU_CTX_SYNC_MEMOPS) ||
           side_has_sync_memops(&move->to) || side_has_sync_memops(&move->from);
}

struct cw_stream_key cw_stream_key(uint64_t stream)
{
    static _Thread_local uint32_t thread;
    struct cw_stream_key key = {.handle = stream};
    if (stream == CW_STREAM_LEGACY || stream == CW_STREAM_PER_THREAD)
        key.context = cw_current_handle();
    if (stream == CW_STREAM_PER_THREAD)
        key.thread = thread ? thread : (thread = (uint32_t)gettid());
    return key;
}

void cw_count_captures(int change)
{
    captures += change;
}

bool cw_any_capture(void)
{
    return captures > 0;
}

bool cw_is_capturing(uint64_t stream)
{
    CUstreamCaptureStatus status;
    return captures > 0 && stream > CW_STREAM_LEGACY &&
           !cw_driver.cuStreamIsCapturing((CUstream)stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool cw_device_memory(uint64_t *free_bytes, uint64_t *total_bytes)
{
    size_t available, total;
    if (captures > 0 || cw_driver.cuMemGetInfo_v2(&available, &total))
        return false;
    *free_bytes = available;
    *total_bytes = total;
    return true;
}
