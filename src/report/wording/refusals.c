/* Calls that CUDA refuses for their arguments, for want of memory, or for no known reason. */
#include "report/wording/phrases.h"

#define SAYS(name, text)                     \
    CW_WORDING(name)                         \
    {                                        \
        cw_headline(w, "%s " text, w->call); \
    }

SAYS(null_pointer, "is given a null pointer")
SAYS(null_result, "is given a null pointer to store its result in: pass the pointer's address")
SAYS(null_descriptor, "is given a null descriptor")
SAYS(null_parameters, "is given null parameters")
SAYS(array_and_pointer,
     "is given both an array and a pointer for one side: zero the parameters first")
SAYS(misaligned_fill, "is given a pointer that is not a multiple of its value's size")
SAYS(misaligned_pitch, "is given a pitch that is not a multiple of its value's size")
SAYS(unknown_symbol, "is given something that is no __device__ or __constant__ variable: pass the "
                     "variable itself, not its name, a device pointer, or one of its elements")
SAYS(unknown_kind, "is given a kind that is no cudaMemcpyKind")
SAYS(unknown_memory_type,
     "is given a memory type that is no CUmemorytype: set srcMemoryType and dstMemoryType")
SAYS(array_on_host, "is given a kind that puts its array on the host; arrays are on the device")
SAYS(symbol_on_host, "is given a kind that puts its symbol on the host; symbols are on the device")
SAYS(array_without_width, "asks for an array with a width of 0")
SAYS(array_without_height, "asks for an array with a depth but a height of 0")
SAYS(array_without_layers, "asks for a layered array with a depth of 0 layers")
SAYS(misshapen_cubemap,
     "asks for a cubemap that is not square, or whose depth is not 6 for each cube")

CW_WORDING(refused)
{
    cw_headline(w, "CUDA refused %s with %s", w->call, m->status);
    if (m->hint)
        cw_detail(w, 0, "%s", m->hint);
    if (m->has_extent)
        cw_detail(w, 0, "It was given %s.", CW_EXTENT(m->extent));
    cw_detail_block(w, m->allocates ? "Already there" : NULL, w->block);
    if (w->block->kind == CW_MEMORY_MAPPING && !m->allocates)
        cw_detail(w, 0, "A mapping can be used only after cuMemSetAccess has granted access.");
}

CW_WORDING(out_of_memory)
{
    static const char *const accounts[] = {"device", "managed", "pinned"};
    cw_headline(w, "%s runs out of memory asking for %s (%s)", w->call, CW_SIZE(m->bytes),
                CW_BYTES(m->bytes));
    if (m->account == CW_ACCOUNT_UNCOUNTED)
        return;
    cw_detail_device(w, &m->device);
    cw_detail(w, 0, "The process holds %s of %s memory.", CW_SIZE(m->live_bytes),
              accounts[m->account]);
    for (int i = 0; i < CW_LIBRARIES_NAMED && m->libraries[i].owner; i++)
        cw_detail(w, 0, "%s holds %s of that.", m->libraries[i].owner,
                  CW_SIZE(m->libraries[i].bytes));
    for (const struct cw_holding *site = m->sites; site < m->sites + m->site_count; site++)
        cw_detail(w, site->stack, "Live: %s in %s from %s", CW_SIZE(site->live.bytes),
                  CW_COUNT(site->live.count, cw_memory_noun(site->kind)), cw_call_name(site->call));
}
