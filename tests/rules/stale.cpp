// Mistakes after which CUDA may do anything, a crash included. Each gets a process of its own.
#include "graph.h"

ERROR(array_used_after_free, "use-after-free", "writes to an array that was freed")
{
    Array live({16, 16, 0});
    cudaArray_t gone = Array({16, 16, 0}).handle;
    AT(cudaMemcpy2DToArray(bug ? gone : live.handle, 0, 0, host, 64, 64, 16, H2D));
}

ERROR(array_freed_twice, "double-free", "an array")
{
    cudaArray_t gone = Array({16, 16, 0}).handle;
    AT(cudaFreeArray(bug ? gone : nullptr));
}

ERROR(level_outlives_its_mipmap, "use-after-free", "by cudaFreeMipmappedArray")
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    DO(cudaMallocMipmappedArray(&mipmap, &FLOAT, {16, 16, 0}, 2));
    DO(cudaGetMipmappedArrayLevel(&level, mipmap, 0));
    if (bug)
        DO(cudaFreeMipmappedArray(mipmap));
    AT(cudaMemcpy2DFromArray(host, 64, level, 0, 0, 64, 16, D2H));
    if (!bug)
        DO(cudaFreeMipmappedArray(mipmap));
}

ERROR(block_freed_as_an_array, "mismatched-free", "Use cudaFree.")
{
    Device d(KiB);
    AT(cudaFreeArray(bug ? (cudaArray_t)d.p : nullptr));
}

ERROR(released_handle_mapped, "use-after-free", "allocation handle|by cuMemRelease")
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemGenericAllocationHandle memory;
    CUdeviceptr at;
    DO(cuMemAddressReserve(&at, 2 * MiB, 0, 0, 0));
    DO(cuMemCreate(&memory, 2 * MiB, &properties, 0));
    if (bug)
        DO(cuMemRelease(memory));
    if (!AT(cuMemMap(at, 2 * MiB, 0, memory, 0)))
        DO(cuMemUnmap(at, 2 * MiB));
    if (!bug)
        DO(cuMemRelease(memory));
    DO(cuMemAddressFree(at, 2 * MiB));
}

ERROR(destroyed_graph_launched, "use-after-free", "executable graph|by cudaGraphExecDestroy")
{
    Stream s;
    Graph live;
    live.ready();
    cudaGraphExec_t gone = Graph().ready();
    AT(cudaGraphLaunch(bug ? gone : live.exec, s));
}

ERROR(child_graph_fills_a_freed_block, "use-after-free", "node of the graph|by cudaFree")
{
    Stream s;
    Graph g, child;
    Dangling<Device> d(KiB, false);
    cudaGraphNode_t node;
    child.fill(d, KiB);
    DO(cudaGraphAddChildGraphNode(&node, g.graph, nullptr, 0, child.graph));
    DO(cudaGraphLaunch(g.ready(), s));
    if (bug) {
        delete d.owner;
        d.owner = nullptr;
    }
    AT(cudaGraphLaunch(g.exec, s));
}

ERROR(block_replaced_under_a_graph, "use-after-free", "freed after the graph was built")
{
    Stream s;
    Graph g;
    Dangling<Device> d(KiB, false);
    cudaGraphNode_t node = g.fill(d, KiB);
    g.ready();
    delete d.owner;
    d.owner = new Device(KiB);
    cudaMemsetParams fill = {d.owner->p, 0, 0, 1, KiB, 1};
    if (!bug)
        DO(cudaGraphExecMemsetNodeSetParams(g.exec, node, &fill));
    AT(cudaGraphLaunch(g.exec, s));
}

ERROR(graphs_scratch_read_afterwards, "use-after-free", "pool block|by cudaGraphLaunch")
{
    Stream s;
    void *d;
    Graph g(s, [&] {
        DO(cudaMallocAsync(&d, KiB, s));
        if (bug)
            DO(cudaFreeAsync(d, s));
    });
    DO(cudaGraphLaunch(g.ready(), s));
    AT(cudaMemcpyAsync(host, d, KiB, D2H, s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
}

// CUDA may accept a negative size, and then lose the context.
ERROR(remainder_below_zero, "size-overflow", "size of -24")
{
    Device d(1000);
    size_t done = bug ? 1024 : 900;
    AT(cudaMemset(d, 0, 1000 - done));
}

ERROR(copy_of_minus_one, "size-overflow", "size of -1")
{
    Device d(64);
    AT(cuMemcpyDtoH(host, d.address(), bug ? -1 : 64));
}

ERROR(negative_count_of_words, "size-overflow", "size of -3")
{
    Device d(64);
    AT(cuMemsetD32(d.address(), 0, bug ? -3 : 3));
}

ERROR(negative_height, "size-overflow", "height of -2")
{
    Image image(64, 8);
    AT(cudaMemcpy2D(image, image.pitch, host, 64, 64, bug ? -2 : 2, H2D));
}
