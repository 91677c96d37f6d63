// The quarantine, the host's side, and bytes that were never written.
#include <malloc.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "scenario.h"

#define REFUSED_IF(bug, call) EXPECT((call) == ((bug) ? cudaErrorInvalidValue : cudaSuccess))

SCENARIO(stale_copy)
{
    char *old = device(4096);
    OK(cudaFree(old));
    char *fresh = device(4096);
    REFUSED_IF(bug, cudaMemcpy(bug ? old : fresh, host, 4096, H2D));
    OK(cudaFree(fresh));
}

SCENARIO(stale_pool_fill)
{
    Stream stream;
    char *old, *fresh;
    OK(cudaMallocAsync(&old, 4096, stream));
    OK(cudaFreeAsync(old, stream));
    OK(cudaMallocAsync(&fresh, 4096, stream));
    REFUSED_IF(bug, cudaMemsetAsync(bug ? old : fresh, 0, 4096, stream));
    OK(cudaFreeAsync(fresh, stream));
}

SCENARIO(second_free)
{
    char *old = device(4096);
    OK(cudaFree(old));
    char *fresh = device(4096);
    if (bug)
        REFUSED_IF(bug, cudaFree(old));
    OK(cudaFree(fresh));
}

SCENARIO(copy_into_zone)
{
    char *block = device(1000);
    REFUSED_IF(bug, cudaMemcpy(block, host, 1000 + bug, H2D));
    OK(cudaFree(block));
}

SCENARIO(copy_starts_in_zone)
{
    char *block = device(1000);
    REFUSED_IF(bug, cudaMemcpy(block + 996 + 8 * bug, host, 4, H2D));
    OK(cudaFree(block));
}

SCENARIO(fill_before_block)
{
    char *block = device(1000);
    REFUSED_IF(bug, cudaMemset(block - 8 * bug, 0, 4));
    OK(cudaFree(block));
}

SCENARIO(node_into_zone)
{
    char *block = device(1000);
    cudaGraph_t graph;
    cudaGraphNode_t node;
    OK(cudaGraphCreate(&graph, 0));
    REFUSED_IF(bug,
               cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, block, host, 1000 + bug, H2D));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(block));
}

SCENARIO(fill_node_into_zone)
{
    Stream stream;
    char *block = device(1000);
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(block, 0, 1000 + bug, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream));
    fill<<<1, 1, 0, stream>>>(block, 0, 1);
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(block));
}

static void upload(const void *from, size_t bytes)
{
    char *block = device(bytes);
    OK(cudaMemcpy(block, from, bytes, H2D));
    OK(cudaFree(block));
}

SCENARIO(heap_buffers_of_each_size)
{
    char *block = device(4 * MiB);
    for (size_t bytes : {24, 300, 20000, 2000000}) {
        char *buffer = (char *)calloc(bytes, 1);
        OK(cudaMemcpy(block, buffer + bytes - 8, 8 + bug, H2D));
        free(buffer);
    }
    OK(cudaFree(block));
}

SCENARIO(huge_heap_buffer)
{
    char *buffer = new char[200 * MiB];
    upload(buffer + 200 * MiB - 8, 8 + bug);
    delete[] buffer;
}

SCENARIO(aligned_heap_buffer)
{
    void *buffer;
    OK(posix_memalign(&buffer, 4096, 1000));
    upload(buffer, 1000 + bug);
    free(buffer);
}

SCENARIO(usable_size)
{
    void *buffer = calloc(1, 1);
    upload(buffer, bug ? 2 : malloc_usable_size(buffer));
    free(buffer);
}

SCENARIO(dead_vector)
{
    std::vector<float> values(1000);
    const float *data = values.data();
    values.resize(5000);
    std::vector<float> successor(1000);
    upload(bug ? data : successor.data(), 4000);
}

SCENARIO(reallocated_buffer)
{
    OK(cudaFree(nullptr)); // starting CUDA frees enough to flush what is held back
    char *volatile old = (char *)calloc(1000, 1);
    char *grown = (char *)realloc(old, 4000);
    upload(bug ? old : grown, 1000);
    free(grown);
}

static char *map(size_t bytes)
{
    return (char *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SCENARIO(unmapped_source)
{
    char *block = device(4096), *pages = map(3 * 4096);
    OK(cudaMemcpy(block, pages, 4096, H2D));
    munmap(pages + 4096, 4096);
    cudaMemcpy(block, pages + 4096 * bug, 4096, H2D);
    OK(cudaFree(block));
}

SCENARIO(unmapped_while_registered)
{
    char *pages = map(MiB);
    OK(cudaHostRegister(pages, MiB, 0));
    if (!bug)
        OK(cudaHostUnregister(pages));
    munmap(pages, MiB);
}

SCENARIO(freed_while_registered)
{
    char *neighbour = new char[100], *buffer = new char[10000];
    OK(cudaHostRegister(buffer, 10000, 0));
    delete[] neighbour;
    if (!bug)
        OK(cudaHostUnregister(buffer));
    delete[] buffer;
}

SCENARIO(freed_after_a_range)
{
    char *buffer = new char[10000];
    nvtxRangePushA("outer");
    nvtxRangeId_t inner = nvtxRangeStartA("inner");
    OK(cudaHostRegister(buffer, 10000, 0));
    nvtxRangeEnd(inner);
    if (!bug)
        OK(cudaHostUnregister(buffer));
    delete[] buffer;
    nvtxRangePop();
}

SCENARIO(download_of_unwritten)
{
    char *block = device(4096);
    OK(cudaMemcpy(block + 2048, host, 2048, H2D));
    OK(cudaMemset(block, 0, bug ? 1024 : 2048));
    OK(cudaMemcpy(host, block, 4096, D2H));
    OK(cudaFree(block));
}

SCENARIO(written_through_other_memory)
{
    char *block = device(4096), **table = (char **)device(8);
    OK(cudaMemcpy(table, &block, 8, H2D));
    if (!bug)
        fill_through<<<1, 1>>>(table, 4096);
    OK(cudaMemcpy(host, block, 4096, D2H));
    OK(cudaFree(table));
    OK(cudaFree(block));
}

SCENARIO(padding_is_not_unwritten)
{
    char *block = device(64 * 40);
    for (int i = 0; i < (bug ? 30 : 40); i++)
        OK(cudaMemcpy(block + 64 * i, host, 12, H2D));
    OK(cudaMemcpy(host, block, 64 * 40, D2H));
    OK(cudaFree(block));
}

SCENARIO(row_padding_is_not_unwritten)
{
    char *block = device(512 * 8);
    OK(cudaMemcpy2D(block, 512, host, 100, 100, bug ? 4 : 8, H2D));
    OK(cudaMemcpy(host, block, 512 * 8, D2H));
    OK(cudaFree(block));
}

struct Staging {
    Stream stream;
    char *block = device(MiB), *buffer = pinned(MiB);
    void upload(size_t bytes)
    {
        OK(cudaMemcpyAsync(block, buffer, bytes, H2D, stream));
    }
    ~Staging()
    {
        OK(cudaStreamSynchronize(stream));
        OK(cudaFreeHost(buffer));
        OK(cudaFree(block));
    }
};

SCENARIO(refilled_without_waiting)
{
    Staging staging;
    staging.upload(MiB);
    if (!bug)
        OK(cudaStreamSynchronize(staging.stream));
    memset(staging.buffer, 2, MiB);
}

extern "C" __global__ void dawdle()
{
    for (long long start = clock64(); clock64() - start < 400000000;) {
    }
}

SCENARIO(refilled_while_pending)
{
    Staging staging;
    dawdle<<<1, 1, 0, staging.stream>>>();
    staging.upload(4096);
    staging.buffer[4096 - bug] = 1;
}

SCENARIO(source_written_by_the_stream)
{
    Staging staging;
    OK(cudaMemsetAsync(staging.block, 7, MiB, staging.stream));
    dawdle<<<1, 1, 0, staging.stream>>>();
    OK(cudaMemcpyAsync(staging.buffer, staging.block, 4096, D2H, staging.stream));
    staging.upload(4096);
    usleep(400000);
    OK(cudaStreamSynchronize(staging.stream));
    auto refill = [](void *buffer) { usleep(50000), memset(buffer, 3, 4096); };
    OK(cudaLaunchHostFunc(staging.stream, refill, staging.buffer));
    usleep(20000);
    staging.upload(4096);
    usleep(100000);
}

SCENARIO(source_filled_before_release)
{
    Staging staging;
    volatile unsigned *flag = (unsigned *)pinned(4);
    OK(cuStreamWaitValue32(staging.stream, (CUdeviceptr)flag, 1, 0));
    staging.upload(4096);
    memset(staging.buffer, 2, 4096);
    *flag = 1;
    OK(cudaFreeHost((void *)flag));
}
