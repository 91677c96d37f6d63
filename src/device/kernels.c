#include "device/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    PARAMETERS_MAX = 4096,
    RECENT = 1024
};

/* Smaller numbers are sizes and strides, and no process has larger addresses. */
#define LOWEST_ADDRESS (UINT64_C(1) << 20)
#define HIGHEST_ADDRESS (UINT64_C(1) << 57)

struct known_kernel {
    CUfunction handle;
    _Atomic(const struct cw_kernel *) kernel;
    atomic_uint generation;
    UT_hash_handle hh;
};

static const struct cw_kernel unknown = {.symbol = "(no name)"};
static struct known_kernel *entries; /* under the model's lock */
static atomic_uint generation = 1;

/* Entries are never freed, so these shortcuts to them are read with no lock. */
static _Atomic(struct known_kernel *) recent[RECENT];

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

static const struct cw_kernel *keep(CUfunction handle, struct cw_kernel *fresh, unsigned now)
{
    struct known_kernel *entry;
    const struct cw_kernel *kernel = fresh;
    cw_lock();
    HASH_FIND_PTR(entries, &handle, entry);
    if (entry && are_alike(entry->kernel, fresh)) {
        kernel = entry->kernel;
        free(fresh);
    } else if (!entry && (entry = calloc(1, sizeof *entry))) {
        entry->handle = handle;
        HASH_ADD_PTR(entries, handle, entry);
    }
    if (entry) {
        entry->kernel = kernel;
        entry->generation = now;
    }
    cw_unlock();
    return kernel;
}

static const struct cw_kernel *look_up(CUfunction handle, unsigned now,
                                       _Atomic(struct known_kernel *) *shortcut)
{
    struct known_kernel *entry;
    cw_lock();
    HASH_FIND_PTR(entries, &handle, entry);
    const struct cw_kernel *kernel = entry && entry->generation == now ? entry->kernel : NULL;
    *shortcut = entry;
    cw_unlock();
    if (kernel)
        return kernel;
    struct cw_kernel *fresh = handle ? ask_driver(handle) : NULL;
    return fresh ? keep(handle, fresh, now) : &unknown;
}

const struct cw_kernel *cw_kernel_of(CUfunction handle)
{
    _Atomic(struct known_kernel *) *shortcut =
        &recent[((uint64_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RECENT];
    const struct known_kernel *entry = *shortcut;
    unsigned now = generation;
    return entry && entry->handle == handle && entry->generation == now
               ? entry->kernel
               : look_up(handle, now, shortcut);
}

void cw_kernels_forget(void)
{
    generation++;
}

static const char *packed_values(void **extra, size_t *size)
{
    const char *buffer = NULL;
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

unsigned cw_kernel_pointers(const struct cw_kernel *kernel, void **values, void **extra,
                            struct cw_pointer *pointers)
{
    size_t packed_size;
    const char *packed = packed_values(values ? NULL : extra, &packed_size);
    unsigned count = 0;
    for (unsigned i = 0; i < kernel->count; i++) {
        const struct cw_parameter *parameter = &kernel->parameters[i];
        const char *value = values ? values[parameter->index] : NULL;
        if (packed && parameter->offset + parameter->size <= packed_size)
            value = packed + parameter->offset;
        uint64_t word;
        /* With no branch on the word, which could not be predicted. */
        for (size_t at = 0; value && at + sizeof word <= parameter->size && count < CW_POINTERS_MAX;
             at += sizeof word) {
            memcpy(&word, value + at, sizeof word);
            pointers[count] =
                (struct cw_pointer){word, parameter->index, parameter->size > sizeof word};
            count += word - LOWEST_ADDRESS < HIGHEST_ADDRESS - LOWEST_ADDRESS;
        }
    }
    return count;
}
