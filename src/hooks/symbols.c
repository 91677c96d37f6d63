/* __device__, __constant__ and __managed__ variables. Only the runtime knows which one a host
 * address stands for, but it asks the driver for it inside every call, so these are checked late.
 */
#include "device/contexts.h"
#include "device/kernels.h"
#include "driver/queries.h"
#include "hooks/ops.h"
#include "process/lifecycle.h"
#include "process/thread.h"

static void explain_refusal(struct cw_step *step)
{
    if (step->status == cudaErrorInvalidSymbol)
        step->op.refusal.defect = CW_MISTAKE_unknown_symbol;
}

static struct cw_region in_symbol(struct cw_step *step, const void *symbol, size_t offset)
{
    step->checked_late = true;
    step->complete = explain_refusal;
    return (struct cw_region){.place = CW_IN_SYMBOL, .address = CW_ADDRESS(symbol), .x = offset};
}

CW_HOOK_PAIR(cudaMemcpyToSymbol, cudaMemcpyToSymbolAsync, (const void *, symbol),
             (const void *, from), (size_t, bytes), (size_t, offset), (enum cudaMemcpyKind, kind))
{
    cw_copies(op, in_symbol(step, a->symbol, a->offset), cw_at(CW_ANYWHERE, CW_ADDRESS(a->from)),
              cw_linear(a->bytes));
    cw_with_kind(op, a->kind);
}

CW_HOOK_PAIR(cudaMemcpyFromSymbol, cudaMemcpyFromSymbolAsync, (void *, to), (const void *, symbol),
             (size_t, bytes), (size_t, offset), (enum cudaMemcpyKind, kind))
{
    cw_copies(op, cw_at(CW_ANYWHERE, CW_ADDRESS(a->to)), in_symbol(step, a->symbol, a->offset),
              cw_linear(a->bytes));
    cw_with_kind(op, a->kind);
}

#define TO_SYMBOL (const void *, symbol), (const void *, from), SYMBOL_RANGE
#define FROM_SYMBOL (void *, to), (const void *, symbol), SYMBOL_RANGE
#define SYMBOL_RANGE (size_t, bytes), (size_t, offset), (enum cudaMemcpyKind, kind)
#define NEW_NODE                                                                      \
    (cudaGraphNode_t *, out), (cudaGraph_t, graph), (const cudaGraphNode_t *, after), \
        (size_t, count)
#define SYMBOL_NODE(call, like, first, second, ...)                                         \
    CW_HOOK(call, __VA_ARGS__)                                                              \
    {                                                                                       \
        step->builds_node = true;                                                           \
        body_##like(                                                                        \
            step, op,                                                                       \
            &(struct arguments_##like){a->first, a->second, a->bytes, a->offset, a->kind}); \
    }

SYMBOL_NODE(cudaGraphAddMemcpyNodeToSymbol, cudaMemcpyToSymbol, symbol, from, NEW_NODE, TO_SYMBOL)
SYMBOL_NODE(cudaGraphAddMemcpyNodeFromSymbol, cudaMemcpyFromSymbol, to, symbol, NEW_NODE,
            FROM_SYMBOL)
SYMBOL_NODE(cudaGraphMemcpyNodeSetParamsToSymbol, cudaMemcpyToSymbol, symbol, from,
            (cudaGraphNode_t, node), TO_SYMBOL)
SYMBOL_NODE(cudaGraphMemcpyNodeSetParamsFromSymbol, cudaMemcpyFromSymbol, to, symbol,
            (cudaGraphNode_t, node), FROM_SYMBOL)

static void looks_up(struct cw_step *step, const void *symbol)
{
    step->op.kind = CW_OP_QUERY;
    step->op.address = in_symbol(step, symbol, 0).address;
}

CW_HOOK(cudaGetSymbolAddress, (void **, out), (const void *, symbol))
{
    looks_up(step, a->symbol);
}

CW_HOOK(cudaGetSymbolSize, (size_t *, out), (const void *, symbol))
{
    looks_up(step, a->symbol);
}

static void tell_outer_call(uint64_t address, const char *name)
{
    struct cw_op *op =
        cw_thread.outer && cw_op_is_move(&cw_thread.outer->op) ? &cw_thread.outer->op : NULL;
    struct cw_side *side = op && op->move.from.region.place == CW_IN_SYMBOL ? &op->move.from : NULL;
    if (op && op->move.to.region.place == CW_IN_SYMBOL)
        side = &op->move.to;
    if (side) {
        side->symbol = address;
        side->symbol_name = name;
    }
}

/* A caller may want only the address or only the size, and both are needed here. */
static int find_symbol(const struct cw_entry *entry, CUdeviceptr **address, size_t **bytes,
                       const void *module, const char *name)
{
    CUdeviceptr own_address = 0;
    size_t own_bytes = 0;
    if (!cw_process_is_watched() || (!*address && !*bytes))
        return cw_forward(entry);
    CUdeviceptr *given_address = *address;
    size_t *given_bytes = *bytes;
    *address = given_address ? given_address : &own_address;
    *bytes = given_bytes ? given_bytes : &own_bytes;
    int status = cw_forward(entry);
    if (!status) {
        int device;
        bool managed = entry->binding.call == CW_CALL_cuLibraryGetManaged ||
                       cw_locate(**address, &device) == CW_DRIVER_MANAGED;
        if (entry->binding.call != CW_CALL_cuLibraryGetManaged)
            tell_outer_call(**address, name);
        cw_apply_part(&(struct cw_op){.kind = CW_OP_ALLOC,
                                      .memory = CW_MEMORY_SYMBOL,
                                      .address = **address,
                                      .bytes = **bytes,
                                      .alloc.parent = CW_ADDRESS(module),
                                      .context = cw_current_context(),
                                      .device = cw_current_device(),
                                      .alloc.block_flags = managed ? CW_BLOCK_ON_HOST : 0});
    }
    *address = given_address;
    *bytes = given_bytes;
    return status;
}

CW_INNER_HOOK(cuModuleGetGlobal_v2, (CUdeviceptr *, address), (size_t *, bytes), (CUmodule, module),
              (const char *, name))
{
    return find_symbol(entry, &a->address, &a->bytes, a->module, a->name);
}

CW_INNER_HOOK(cuLibraryGetGlobal, (CUdeviceptr *, address), (size_t *, bytes), (CUlibrary, library),
              (const char *, name))
{
    return find_symbol(entry, &a->address, &a->bytes, a->library, a->name);
}

CW_INNER_HOOK(cuLibraryGetManaged, (CUdeviceptr *, address), (size_t *, bytes),
              (CUlibrary, library), (const char *, name))
{
    return find_symbol(entry, &a->address, &a->bytes, a->library, a->name);
}

static int unload(const struct cw_entry *entry, const void *module)
{
    /* First, since another thread's module may take the addresses as soon as they are free. */
    struct cw_op op = {.call = entry->binding.call};
    cw_frees_children(&op, CW_ADDRESS(module));
    if (cw_process_is_watched())
        cw_apply_part(&op);
    cw_kernels_forget();
    int status = cw_forward(entry);
    cw_kernels_forget();
    return status;
}

CW_INNER_HOOK(cuModuleUnload, (CUmodule, module))
{
    return unload(entry, a->module);
}

CW_INNER_HOOK(cuLibraryUnload, (CUlibrary, library))
{
    return unload(entry, a->library);
}
