/* Pointers, handles and frees. */
#include "report/wording/phrases.h"

CW_WORDING(null_side)
{
    if (w->finding->address)
        cw_headline(w, "the %s of %s is a null pointer plus %s", w->side, w->call,
                    CW_NUMBER(w->finding->address));
    else
        cw_headline(w, "the %s of %s is a null %s", w->side, w->call,
                    m->array ? "array" : "pointer");
}

CW_WORDING(not_an_array)
{
    cw_headline(w, "the %s of %s must be an array, and is %s", w->side, w->call, CW_A(w->noun));
}

CW_WORDING(handle_as_pointer)
{
    cw_headline(w, "the %s of %s is the handle of %s, not a pointer", w->side, w->call,
                CW_A(w->noun));
    if (cw_memory_is_array(w->block->kind))
        cw_detail(w, 0,
                  "An array has no address. Use cudaMemcpy2DToArray, cudaMemcpy2DFromArray or "
                  "cudaMemcpy3D.");
}

CW_WORDING(nothing_mapped)
{
    cw_headline(w, "the %s of %s is reserved, but nothing is mapped there", w->side, w->call);
}

CW_WORDING(wild_pointer)
{
    cw_headline(w, "the %s of %s, 0x%" PRIx64 ", is neither CUDA's memory nor the host's", w->side,
                w->call, w->finding->address);
}

CW_WORDING(host_pointer)
{
    cw_headline(w, "the %s of %s is ordinary host memory, which the device cannot reach", w->side,
                w->call);
    cw_detail(w, 0,
              "The pointer is 0x%" PRIx64 ". A __device__ variable's name is a host address too: "
              "get its device address with cudaGetSymbolAddress.",
              w->finding->address);
}

CW_WORDING(wrong_direction)
{
    static const char *const kinds[] = {[CW_SIDE_PAGEABLE] = "ordinary host memory",
                                        [CW_SIDE_PINNED] = "pinned host memory",
                                        [CW_SIDE_DEVICE] = "device memory",
                                        [CW_SIDE_MANAGED] = "managed memory",
                                        [CW_SIDE_ARRAY] = "an array"};
    cw_headline(w, "%s is told to copy from %s to %s, but its %s is %s", w->call,
                m->from.said_host ? "host" : "device", m->to.said_host ? "host" : "device", w->side,
                kinds[w->finding->side == CW_AS_SOURCE ? m->from.kind : m->to.kind]);
    cw_detail(
        w, 0,
        "The destination, 0x%" PRIx64 ", is %s. The source, 0x%" PRIx64
        ", is %s. Either the direction is wrong or the pointers are; the destination comes first.",
        m->to.address, kinds[m->to.kind], m->from.address, kinds[m->from.kind]);
    if (m->no_blocks)
        cw_detail(w, 0,
                  "Pass a device pointer, not its address. For a __device__ variable, get one from "
                  "cudaGetSymbolAddress.");
}

CW_WORDING(freed_side)
{
    static const char *const verbs[] = {[CW_AS_RANGE] = "is given",
                                        [CW_AS_DESTINATION] = "writes to",
                                        [CW_AS_SOURCE] = "reads from"};
    cw_headline(w, "%s %s %s that %s", w->call, verbs[w->finding->side], CW_A(w->noun),
                cw_fate(w->block));
}

CW_WORDING(quarantined_side)
{
    cw_headline(w, "the %s of %s is %s that was freed", w->side, w->call, CW_A(w->noun));
}

CW_WORDING(destroyed_handle)
{
    cw_headline(w, "%s is given %s that was destroyed", w->call, CW_A(w->noun));
}

CW_WORDING(stale_node)
{
    cw_headline(w, "%s runs a node whose %s was freed after the graph was built", w->call, w->side);
    cw_detail(w, 0,
              "The node still holds the address 0x%" PRIx64 ". Keep the block, or update the node.",
              w->finding->address);
    cw_detail_block(w, "That address has since gone to", w->block);
}

CW_WORDING(stale_replay)
{
    cw_headline(w, "%s replays a graph after one of its tensors has died", w->call);
    if (w->finding->kernel)
        cw_detail(w, 0,
                  "Argument %" PRIu32 " of kernel %s still holds the address 0x%" PRIx64 "%s.",
                  m->argument + 1, CW_KERNEL(w->finding->kernel), w->finding->address,
                  w->finding->doubted ? ", though the kernel may not use it" : "");
    else
        cw_detail(w, 0, "A copy or fill still holds the address 0x%" PRIx64 ".",
                  w->finding->address);
    cw_detail_block(w, NULL, w->block);
    cw_detail_block(w, "That address has since gone to", &m->successor);
    cw_detail(w, 0,
              "Keep the tensor for as long as the graph, and give it new values with copy_().");
}

CW_WORDING(second_free)
{
    cw_headline(w, "%s frees %s that is already %s", w->call, CW_A(w->noun),
                w->block->lost ? "gone with its context" : "freed");
}

static const char *right_call(const struct cw_block_facts *block)
{
    bool runtime = cw_call_name(block->call)[2] == 'd';
    switch (block->kind) {
    case CW_MEMORY_PINNED:
        return runtime ? "Use cudaFreeHost." : "Use cuMemFreeHost.";
    case CW_MEMORY_REGISTERED:
        return runtime ? "Use cudaHostUnregister." : "Use cuMemHostUnregister.";
    case CW_MEMORY_ARRAY:
        return runtime ? "Use cudaFreeArray." : "Use cuArrayDestroy.";
    case CW_MEMORY_MIPMAP:
    case CW_MEMORY_MIPMAP_VIEW:
        return runtime ? "Use cudaFreeMipmappedArray." : "Use cuMipmappedArrayDestroy.";
    case CW_MEMORY_IPC:
        return runtime ? "Use cudaIpcCloseMemHandle." : "Use cuIpcCloseMemHandle.";
    case CW_MEMORY_MAPPING:
        return "Use cuMemUnmap.";
    case CW_MEMORY_RESERVATION:
        return "Use cuMemAddressFree.";
    case CW_MEMORY_PHYSICAL:
    case CW_MEMORY_HOST_PHYSICAL:
    case CW_MEMORY_IMPORTED:
        return "Use cuMemRelease.";
    case CW_MEMORY_MEMORY_POOL:
        return runtime ? "Use cudaMemPoolDestroy." : "Use cuMemPoolDestroy.";
    case CW_MEMORY_GRAPH:
        return runtime ? "Use cudaGraphDestroy." : "Use cuGraphDestroy.";
    case CW_MEMORY_GRAPH_EXEC:
        return runtime ? "Use cudaGraphExecDestroy." : "Use cuGraphExecDestroy.";
    default:
        return runtime ? "Use cudaFree." : "Use cuMemFree.";
    }
}

CW_WORDING(wrong_free_call)
{
    cw_headline(w, "%s cannot free %s from %s", w->call, CW_A(w->noun),
                cw_call_name(w->block->call));
    cw_detail(w, 0, "%s", right_call(w->block));
}

CW_WORDING(free_of_borrowed)
{
    cw_headline(w, "%s is given %s, which is not the program's to free", w->call, CW_A(w->noun));
}

CW_WORDING(free_of_interior)
{
    cw_headline(w, "%s is given a pointer %s inside %s%s, not its start", w->call,
                CW_BYTES(w->finding->address - w->block->address), CW_A(w->noun),
                w->block->freed ? " that is already freed" : "");
}

CW_WORDING(free_of_end)
{
    cw_headline(w, "%s is given the end of %s, not its start", w->call, CW_A(w->noun));
}

CW_WORDING(free_of_unknown)
{
    cw_headline(w, "%s is given 0x%" PRIx64 ", which is no live %s", w->call, w->finding->address,
                cw_memory_noun(m->expected));
    cw_detail(w, 0,
              "CUDA did not hand it out, or took it back long ago. It may be host memory, an "
              "uninitialised variable, or the address of the pointer.");
}

CW_WORDING(free_of_wrong_size)
{
    cw_headline(w, "%s is given %s of %s that has %s", w->call, CW_BYTES(m->bytes), CW_A(w->noun),
                CW_NUMBER(w->block->bytes));
}
