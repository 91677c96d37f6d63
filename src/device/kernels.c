#include "device/kernels.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "driver/driver.h"
#include "process/findings.h"
#include "process/process.h"
#include "process/shared_map.h"

enum {
    PARAMETERS_MAX = 4096,
    SHALLOW_BYTES = 64
};

/* Added and changed under the model's lock, and never freed. */
struct known_kernel {
    _Atomic(const struct cw_kernel *) kernel;
    _Atomic struct cw_moment latest;
    atomic_uint generation;
    struct known_kernel *prev, *next;
};

static const struct cw_kernel unknown = {.symbol = "(no name)"};
static struct known_kernel *entries;
static struct cw_shared_map by_handle;
static atomic_uint generation = 1;

static CUresult parameter_of(CUfunction handle, bool is_function, size_t index, size_t *offset,
                             size_t *size)
{
    return is_function ? cw_driver.cuFuncGetParamInfo(handle, index, offset, size)
                       : cw_driver.cuKernelGetParamInfo((CUkernel)handle, index, offset, size);
}

static size_t size_of(unsigned parameter_count)
{
    return sizeof(struct cw_kernel) + parameter_count * sizeof(struct cw_parameter);
}

/* A launch takes a CUfunction or a CUkernel, and only the driver can tell which it is. */
static struct cw_kernel *ask_driver(CUfunction handle)
{
    static atomic_bool told;
    if (!cw_driver.cuFuncGetParamInfo) {
        if (!atomic_exchange(&told, true))
            cw_note(true,
                    "kernels' names and arguments are unknown: that needs driver 550 or later");
        return NULL;
    }
    const char *symbol = NULL;
    bool is_function = !cw_driver.cuFuncGetName(&symbol, handle);
    if ((!is_function && cw_driver.cuKernelGetName(&symbol, (CUkernel)handle)) || !symbol)
        return NULL;
    size_t offset, size;
    unsigned total = 0;
    while (total < PARAMETERS_MAX && !parameter_of(handle, is_function, total, &offset, &size))
        total++;
    struct cw_kernel *kernel = calloc(1, size_of(total) + strlen(symbol) + 1);
    if (!kernel)
        return NULL;
    kernel->symbol = memcpy((char *)kernel + size_of(total), symbol, strlen(symbol) + 1);
    for (unsigned i = 0; i < total && !parameter_of(handle, is_function, i, &offset, &size); i++) {
        if (size >= sizeof(void *) && offset % sizeof(void *) == 0)
            kernel->parameters[kernel->count++] =
                (struct cw_parameter){(uint32_t)offset, (uint32_t)size, i};
    }
    return kernel;
}

static bool are_alike(const struct cw_kernel *a, const struct cw_kernel *b)
{
    return a->count == b->count && !strcmp(a->symbol, b->symbol) &&
           !memcmp(a->parameters, b->parameters, a->count * sizeof *a->parameters);
}

static struct known_kernel *add(CUfunction handle)
{
    struct known_kernel *entry = calloc(1, sizeof *entry);
    if (!entry || !cw_map_put(&by_handle, (uint64_t)handle, (uint64_t)entry)) {
        free(entry);
        return NULL;
    }
    DL_APPEND(entries, entry);
    return entry;
}

static __attribute__((noinline)) struct known_kernel *learn(CUfunction handle, unsigned now)
{
    struct cw_kernel *fresh = ask_driver(handle);
    if (!fresh)
        return NULL;
    cw_lock();
    struct known_kernel *entry = (struct known_kernel *)cw_map_get(&by_handle, (uint64_t)handle);
    bool is_unchanged = entry && are_alike(entry->kernel, fresh);
    if (!entry)
        entry = add(handle);
    if (entry && !is_unchanged)
        entry->kernel = fresh;
    else
        free(fresh);
    if (entry)
        entry->generation = now;
    cw_unlock();
    return entry;
}

static struct known_kernel *entry_of(CUfunction handle)
{
    if (!handle)
        return NULL;
    struct known_kernel *entry = (struct known_kernel *)cw_map_get(&by_handle, (uint64_t)handle);
    unsigned now = generation;
    return entry && entry->generation == now ? entry : learn(handle, now);
}

const struct cw_kernel *cw_kernel_of(CUfunction handle)
{
    const struct known_kernel *entry = entry_of(handle);
    return entry ? entry->kernel : &unknown;
}

void cw_kernel_launched(CUfunction handle, struct cw_moment moment)
{
    struct known_kernel *entry = cw_driver.cuFuncGetParamInfo ? entry_of(handle) : NULL;
    if (entry)
        atomic_store_explicit(&entry->latest, moment, memory_order_relaxed);
}

void cw_kernels_in_flight(uint64_t devices, struct cw_candidates *candidates)
{
    const struct cw_order *order = &cw_process.model.order;
    for (struct known_kernel *entry = entries; entry; entry = entry->next) {
        struct cw_moment latest = entry->latest;
        if (cw_order_precedes(order, latest, CW_NO_LANE) ||
            !(devices & cw_device_bits(order->lanes[latest.lane].facts.device)))
            continue;
        if (candidates->count < CW_SUSPECTS_MAX)
            cw_candidates_add(candidates, entry->kernel->symbol, 0);
        else
            candidates->more = true;
    }
}

void cw_kernels_forget(void)
{
    generation++;
}

static char *packed_values(void **extra, size_t *size)
{
    char *buffer = NULL;
    *size = 0;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            *size = *(const size_t *)extra[1];
        else
            break;
    }
    return buffer;
}

void *cw_kernel_argument(void **values, void **extra, struct cw_parameter parameter)
{
    if (values)
        return values[parameter.index];
    size_t size;
    char *packed = packed_values(extra, &size);
    return packed && parameter.offset + parameter.size <= size ? packed + parameter.offset : NULL;
}

unsigned cw_kernel_pointers(const struct cw_kernel *kernel, void **values, void **extra,
                            enum cw_when_used when, struct cw_pointer *pointers)
{
    struct cw_interval range = {CW_LOWEST_ADDRESS, CW_HIGHEST_ADDRESS};
    /* Most words of a struct are pairs of small numbers, which lie far from any block. */
    if (when == CW_USED_NOW)
        range = cw_registry_surroundings(&cw_process.model.registry);
    uint64_t first = range.first > CW_LOWEST_ADDRESS ? range.first : CW_LOWEST_ADDRESS;
    unsigned count = 0;
    for (unsigned i = 0; i < kernel->count; i++) {
        const struct cw_parameter *parameter = &kernel->parameters[i];
        const char *value = cw_kernel_argument(values, extra, *parameter);
        uint64_t word;
        for (size_t at = 0; value && at + sizeof word <= parameter->size; at += sizeof word) {
            memcpy(&word, value + at, sizeof word);
            if (word - first < range.end - first && count < CW_POINTERS_MAX)
                pointers[count++] = (struct cw_pointer){
                    word, parameter->index, (uint16_t)((parameter->offset + at) / sizeof word),
                    parameter->size > sizeof word, at >= SHALLOW_BYTES};
        }
    }
    return count;
}
