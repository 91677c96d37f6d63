// A sub-allocator that tells NVTX of its pieces.
#include <nvtx3/nvToolsExtMem.h>

#include "scenario.h"

namespace
{

constexpr size_t POOL = 1 << 16;
char *pool, host[POOL];
nvtxMemHeapHandle_t heap;

template <class Batch> Batch blank()
{
    Batch batch = {};
    batch.extCompatID = NVTX_EXT_COMPATID_MEM;
    batch.structSize = sizeof batch;
    return batch;
}

nvtxMemHeapHandle_t open_heap(const char *at, size_t bytes,
                              uint32_t usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR)
{
    nvtxMemVirtualRangeDesc_t range = {bytes, at};
    auto description = blank<nvtxMemHeapDesc_t>();
    description.usage = usage;
    description.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    description.typeSpecificDescSize = sizeof range;
    description.typeSpecificDesc = &range;
    return nvtxMemHeapRegister(nullptr, &description);
}

nvtxMemRegionHandle_t take(const char *at, size_t bytes, nvtxMemHeapHandle_t from = heap)
{
    nvtxMemVirtualRangeDesc_t range = {bytes, at};
    nvtxMemRegionHandle_t handle = nullptr;
    auto batch = blank<nvtxMemRegionsRegisterBatch_t>();
    batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    batch.heap = from;
    batch.regionCount = 1;
    batch.regionDescElementSize = sizeof range;
    batch.regionDescElements = &range;
    batch.regionHandleElementsOut = &handle;
    nvtxMemRegionsRegister(nullptr, &batch);
    return handle;
}

void resize(const char *at, size_t bytes)
{
    nvtxMemVirtualRangeDesc_t range = {bytes, at};
    auto batch = blank<nvtxMemRegionsResizeBatch_t>();
    batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    batch.regionDescCount = 1;
    batch.regionDescElementSize = sizeof range;
    batch.regionDescElements = &range;
    nvtxMemRegionsResize(nullptr, &batch);
}

void give(const char *at, nvtxMemRegionHandle_t handle = nullptr)
{
    nvtxMemRegionRef_t region = {at};
    auto batch = blank<nvtxMemRegionsUnregisterBatch_t>();
    if (handle)
        region.handle = handle;
    batch.refType = handle ? NVTX_MEM_REGION_REF_TYPE_HANDLE : NVTX_MEM_REGION_REF_TYPE_POINTER;
    batch.refCount = 1;
    batch.refElementSize = sizeof region;
    batch.refElements = &region;
    nvtxMemRegionsUnregister(nullptr, &batch);
}

void upload(char *to, size_t bytes)
{
    OK(cudaMemcpy(to, host, bytes, cudaMemcpyHostToDevice));
}

void overflow()
{
    take(pool, 100);
    upload(pool, 101);
    give(pool);
}

void overflow_after_shrinking()
{
    take(pool, 200);
    resize(pool, 100);
    upload(pool, 101);
    give(pool);
}

void use_after_free()
{
    give(nullptr, take(pool, 100));
    upload(pool, 100);
}

void use_after_reset()
{
    take(pool + 256, 100);
    nvtxMemHeapReset(nullptr, heap);
    upload(pool + 256, 100);
}

void double_free()
{
    take(pool, 100);
    give(pool);
    give(pool);
}

void leak()
{
    take(pool, 100);
    take(pool + 256, 77);
    give(pool);
}

void correct()
{
    for (size_t bytes = 100; bytes <= 300; bytes += 100) {
        take(pool, 0);
        take(pool, bytes);
        resize(pool, 0);
        resize(pool, 2 * bytes);
        upload(pool, 2 * bytes);
        give(pool);
        give(pool);
    }
}

void arena()
{
    take(pool, 100);
    take(pool + 256, 100);
    nvtxMemHeapUnregister(nullptr, heap);
    upload(pool, POOL);
}

void nested()
{
    for (size_t offset : {0, 4096}) {
        char *outer = pool + offset;
        take(outer, 4096);
        nvtxMemHeapHandle_t inner = open_heap(outer, 4096);
        take(outer, 100, inner);
        upload(outer, 100);
        give(outer);
        nvtxMemHeapUnregister(nullptr, inner);
        upload(outer, 4096);
        give(outer);
    }
}

void labels()
{
    take(pool + 1024, 1024);
    nvtxMemHeapHandle_t layout = open_heap(pool + 1024, 1024, NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT);
    take(pool + 1024, 8, layout);
    take(pool + 1032, 8, nullptr);
    upload(pool + 1024, 1024);
    give(pool + 1024);
    upload(pool + 1024, 1024);
    nvtxMemHeapUnregister(nullptr, layout);
    give(pool + 1024);
}

void on_the_host()
{
    char *pinned = pinned_block(POOL);
    take(pinned, 100, open_heap(pinned, POOL));
    OK(cudaMemcpy(pool, pinned, 100, cudaMemcpyHostToDevice));
    give(pinned);
    OK(cudaFreeHost(pinned));
    take(host, 100, open_heap(host, POOL));
}

} // namespace

int main(int, char **argv)
{
    pool = device_block(POOL);
    heap = open_heap(pool, POOL);
    int status =
        play(argv[1],
             {SCENARIO(overflow), SCENARIO(overflow_after_shrinking), SCENARIO(use_after_free),
              SCENARIO(use_after_reset), SCENARIO(double_free), SCENARIO(leak), SCENARIO(correct),
              SCENARIO(arena), SCENARIO(nested), SCENARIO(labels), SCENARIO(on_the_host)});
    OK(cudaFree(pool));
    return status;
}
