/* Memory that belongs to another process, or to a graphics API. */
#include "driver/driver.h"
#include "driver/queries.h"
#include "hooks/arrays.h"
#include "hooks/ops.h"

CW_HOOK(cuIpcGetMemHandle, (CUipcMemHandle *, out), (CUdeviceptr, pointer))
{
    cw_uses(op, a->pointer, 1);
}

CW_HOOK(cuMemPoolExportPointer, (CUmemPoolPtrExportData *, out), (CUdeviceptr, pointer))
{
    cw_uses(op, a->pointer, 1);
}

static void ask_for_size(struct cw_step *step)
{
    struct cw_op *op = &step->op;
    CUdeviceptr base;
    size_t bytes;
    if (op->outcome != CW_ACCEPTED)
        return;
    cw_locate(op->address, &op->device);
    if (op->bytes) /* the exporter padded the block, and has told its size */
        return;
    if (cw_driver.cuMemGetAddressRange_v2(&base, &bytes, op->address))
        op->address = 0; /* better unknown than of a wrong size */
    else
        op->bytes = base + bytes - op->address;
}

static void imports(struct cw_step *step, enum cw_memory kind, const CUdeviceptr *out)
{
    cw_allocates(step, kind, out, 0);
    step->in_context = kind == CW_MEMORY_IPC;
    step->op.alloc.retains = true;
    step->complete = ask_for_size;
}

CW_HOOK_LOOSE(cuIpcOpenMemHandle, (CUdeviceptr *, out), (CUipcMemHandle, handle), (unsigned, flags))
{
    imports(step, CW_MEMORY_IPC, a->out);
}

CW_HOOK(cuIpcOpenMemHandle_v2, (CUdeviceptr *, out), (CUipcMemHandle, handle), (unsigned, flags))
{
    imports(step, CW_MEMORY_IPC, a->out);
}

CW_HOOK(cuMemPoolImportPointer, (CUdeviceptr *, out), (CUmemoryPool, pool),
        (CUmemPoolPtrExportData *, exported))
{
    imports(step, CW_MEMORY_EXTERNAL, a->out);
}

CW_HOOK(cudaIpcCloseMemHandle, (void *, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_IPC, 0, CW_ADDRESS(a->pointer));
}

CW_HOOK(cuIpcCloseMemHandle, (CUdeviceptr, pointer))
{
    cw_frees_and_waits(op, CW_MEMORY_IPC, 0, a->pointer);
}

CW_HOOK(cuExternalMemoryGetMappedBuffer, (CUdeviceptr *, out), (CUexternalMemory, memory),
        (const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *, buffer))
{
    cw_allocates_in_context(step, CW_MEMORY_EXTERNAL, a->out, a->buffer ? a->buffer->size : 0);
}

CW_HOOK(cuExternalMemoryGetMappedMipmappedArray, (CUmipmappedArray *, out),
        (CUexternalMemory, memory), (const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *, mipmap))
{
    cw_allocates_in_context(step, CW_MEMORY_MIPMAP, a->out, 0);
}

static void take_size(struct cw_step *step)
{
    if (step->op.outcome == CW_ACCEPTED)
        step->op.bytes = *step->size_out;
}

CW_HOOK(cuGraphicsResourceGetMappedPointer_v2, (CUdeviceptr *, out), (size_t *, bytes),
        (CUgraphicsResource, resource))
{
    cw_allocates_in_context(step, CW_MEMORY_GRAPHICS, a->out, 0);
    op->alloc.parent = CW_ADDRESS(a->resource);
    op->refusal.defect = CW_NO_MISTAKE; /* either result may be left out */
    step->size_out = a->bytes;
    step->complete = a->bytes ? take_size : ask_for_size;
}

CW_HOOK(cuGraphicsResourceGetMappedMipmappedArray, (CUmipmappedArray *, out),
        (CUgraphicsResource, resource))
{
    cw_allocates_in_context(step, CW_MEMORY_MIPMAP_VIEW, a->out, 0);
    op->alloc.parent = CW_ADDRESS(a->resource);
}

CW_HOOK(cuGraphicsSubResourceGetMappedArray, (CUarray *, out), (CUgraphicsResource, resource),
        (unsigned, index), (unsigned, level))
{
    cw_views_array(step, a->out, CW_ADDRESS(a->resource));
}

CW_CUSTOM_HOOK(cuGraphicsUnmapResources, (unsigned, count), (CUgraphicsResource *, resources),
               (CUstream, stream))
{
    int status = cw_forward(entry);
    for (unsigned i = 0; !status && i < a->count; i++) {
        struct cw_step step = {0};
        cw_frees_children(&step.op, CW_ADDRESS(a->resources[i]));
        cw_account(entry, &step, status);
    }
    if (status || !a->count)
        return status;
    /* Graphics calls now wait for the stream, and the host can wait for those. */
    struct cw_step steps[2] = {0};
    cw_orders(&steps[0].op, CW_RECORD, CW_ADDRESS(*a->resources), CW_PLAIN_WORK);
    cw_orders(&steps[1].op, CW_SHARE_EVENT, CW_ADDRESS(*a->resources), CW_PLAIN_WORK);
    cw_on_stream(&steps->op, a->stream);
    cw_name_step(steps, entry->binding.call, entry->binding.per_thread);
    cw_call_begin(steps, 2);
    cw_call_end(steps, 2, status);
    return status;
}

CW_HOOK(cuGraphicsUnregisterResource, (CUgraphicsResource, resource))
{
    cw_frees_children(op, CW_ADDRESS(a->resource));
}
