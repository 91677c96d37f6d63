#include "driver/green_contexts.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "driver/driver.h"

/* Never freed, so it can be read with no lock; a later green context may take it over. */
struct entry {
    _Atomic(CUgreenCtx) green; /* NULL if the entry is vacant */
    _Atomic uint64_t handle, primary;
    CUdevice device;
    struct entry *next;
};

static _Atomic(struct entry *) entries;

static struct entry *claim(CUgreenCtx green)
{
    struct entry *entry;
    for (entry = entries; entry; entry = entry->next) {
        if (atomic_compare_exchange_strong(&entry->green, &(CUgreenCtx){NULL}, green))
            return entry;
    }
    if (!(entry = calloc(1, sizeof *entry)))
        return NULL;
    entry->green = green;
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry))
        ;
    return entry;
}

uint64_t cw_green_context_made(CUgreenCtx green, CUdevice device)
{
    CUcontext handle, primary;
    /* The green context holds the primary one, so this neither starts nor ends that. */
    if (!cw_driver.cuCtxFromGreenCtx || cw_driver.cuCtxFromGreenCtx(&handle, green) ||
        cw_driver.cuDevicePrimaryCtxRetain(&primary, device))
        return 0;
    cw_driver.cuDevicePrimaryCtxRelease_v2(device);
    struct entry *entry = claim(green);
    if (entry) {
        entry->device = device;
        entry->primary = (uint64_t)primary;
        entry->handle = (uint64_t)handle;
    }
    return (uint64_t)primary;
}

static struct entry *find(CUgreenCtx green)
{
    struct entry *entry = green ? entries : NULL;
    while (entry && entry->green != green)
        entry = entry->next;
    return entry;
}

CUdevice cw_green_context_device(CUgreenCtx green)
{
    const struct entry *entry = find(green);
    return entry ? entry->device : -1;
}

void cw_green_context_ended(CUgreenCtx green)
{
    struct entry *entry = find(green);
    if (!entry)
        return;
    entry->handle = 0;
    entry->green = NULL;
}

uint64_t cw_context_behind(uint64_t handle)
{
    for (const struct entry *entry = entries; entry && handle; entry = entry->next) {
        if (entry->handle == handle)
            return entry->primary;
    }
    return handle;
}
