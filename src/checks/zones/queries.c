/* Questions about a pointer get the answers that the program's own block would have given. */
#include <string.h>

#include "checks/host/host.h"
#include "checks/host/unwritten.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"

/* The driver knows no memory here. */
static const CUdeviceptr nowhere = 1;

struct view {
    CUdeviceptr pointer; /* to ask the driver about */
    uint64_t address, bytes, base, size;
    uint64_t context; /* of a guarded block, which the driver has in none */
    bool guarded;
};

/* `for_others` says that the answer is what a network card or a storage driver would be given. */
static struct view view_of(CUdeviceptr pointer, bool for_others)
{
    struct view view = {.pointer = pointer};
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(pointer);
    if (chunk && cw_chunk_owns(chunk, pointer)) {
        view = (struct view){pointer,       chunk->address,
                             chunk->bytes,  chunk->base,
                             chunk->size,   chunk->guarded ? chunk->context->handle : 0,
                             chunk->guarded};
        if (for_others)
            cw_unwritten_forgive(chunk);
    } else if (chunk) {
        view.pointer = nowhere;
    }
    cw_unlock();
    return view;
}

static CUresult address_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr pointer)
{
    struct view view = view_of(pointer, true);
    CUresult status = CW_REAL(address_range)(base, bytes, view.pointer);
    if (!status && view.address && base)
        *base = view.address;
    if (!status && view.address && bytes)
        *bytes = view.bytes;
    return status;
}

static void correct(void *out, CUpointer_attribute attribute, const struct view *view)
{
    if (!view->address || !out)
        return;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        memcpy(out, &view->address, sizeof view->address);
    else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        memcpy(out, &view->bytes, sizeof view->bytes);
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT && view->guarded)
        memcpy(out, &view->context, sizeof view->context);
}

static bool is_for_others(CUpointer_attribute attribute)
{
    return attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID ||
           attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS ||
           attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS ||
           attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
}

static CUresult one_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    struct view view = view_of(pointer, is_for_others(attribute));
    CUresult status = CW_REAL(one_attribute)(out, attribute, view.pointer);
    if (!status)
        correct(out, attribute, &view);
    return status;
}

static CUresult attributes(unsigned count, CUpointer_attribute *list, void **out,
                           CUdeviceptr pointer)
{
    bool for_others = false;
    for (unsigned i = 0; list && i < count; i++)
        for_others |= is_for_others(list[i]);
    struct view view = view_of(pointer, for_others);
    CUresult status = CW_REAL(attributes)(count, list, out, view.pointer);
    for (unsigned i = 0; !status && list && i < count; i++)
        correct(out[i], list[i], &view);
    return status;
}

static CUresult set_attribute(const void *value, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    return CW_REAL(set_attribute)(value, attribute, view_of(pointer, true).pointer);
}

static CUresult handle_for_range(void *out, CUdeviceptr pointer, size_t bytes,
                                 CUmemRangeHandleType type, unsigned long long flags)
{
    return CW_REAL(handle_for_range)(out, view_of(pointer, true).pointer, bytes, type, flags);
}

static CUresult device_pointer(CUdeviceptr *out, CUdeviceptr pointer, unsigned flags)
{
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(pointer);
    if (chunk)
        chunk->device_knows_it = true;
    cw_unlock();
    cw_host_note_mapped(pointer);
    return CW_REAL(device_pointer)(out, view_of(pointer, false).pointer, flags);
}

static CUresult host_flags(unsigned *out, CUdeviceptr pointer)
{
    return CW_REAL(host_flags)(out, view_of(pointer, false).pointer);
}

/* Libraries ask this to tell virtual memory from the plain kind. */
static CUresult retain_handle(CUmemGenericAllocationHandle *out, CUdeviceptr pointer)
{
    struct view view = view_of(pointer, true);
    return CW_REAL(retain_handle)(out, view.guarded ? nowhere : view.pointer);
}

/* It takes a whole allocation or nothing. */
static CUresult attach(CUstream stream, CUdeviceptr pointer, size_t bytes, unsigned flags)
{
    struct view view = view_of(pointer, false);
    if (view.address && view.address == pointer && (!bytes || bytes == view.bytes))
        return CW_REAL(attach)(stream, view.base, bytes ? view.size : 0, flags);
    return CW_REAL(attach)(stream, view.pointer, bytes, flags);
}

/* What is held back is the program's for the asking. */
static CUresult memory_info(size_t *free_bytes, size_t *total)
{
    CUresult status = CW_REAL(memory_info)(free_bytes, total);
    int device = cw_current_device();
    cw_lock();
    if (!status && free_bytes)
        *free_bytes += cw_quarantine_bytes_on(device);
    cw_unlock();
    return status;
}

void cw_replace_queries(void)
{
    CW_REPLACE(cuMemGetAddressRange_v2, address_range);
    CW_REPLACE(cuPointerGetAttribute, one_attribute);
    CW_REPLACE(cuPointerGetAttributes, attributes);
    CW_REPLACE(cuMemHostGetDevicePointer_v2, device_pointer);
    CW_REPLACE(cuPointerSetAttribute, set_attribute);
    CW_REPLACE(cuMemGetHandleForAddressRange, handle_for_range);
    CW_REPLACE(cuMemHostGetFlags, host_flags);
    CW_REPLACE(cuMemRetainAllocationHandle, retain_handle);
    CW_REPLACE(cuStreamAttachMemAsync, attach);
    CW_REPLACE(cuMemGetInfo_v2, memory_info);
}
