// Correct programs, which must see what they would see without cuwarden.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "scenario.h"

SCENARIO(alignment_and_ranges)
{
    for (size_t bytes : {(size_t)1, (size_t)1000, (size_t)4096, 2 * MiB, 3 * MiB + 4}) {
        char *block = device(bytes), *buffer = pinned(bytes);
        EXPECT((uintptr_t)block % 512 == 0 && (uintptr_t)buffer % (bytes < MiB ? 512 : 4096) == 0);
        CUdeviceptr base, last = (CUdeviceptr)block + bytes - 1;
        size_t size;
        OK(cuMemGetAddressRange(&base, &size, last));
        EXPECT(base == (CUdeviceptr)block && size == bytes);
        CUcontext context, current;
        CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                       CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                       CU_POINTER_ATTRIBUTE_CONTEXT};
        void *answers[] = {&(base = 0), &(size = 0), &context};
        OK(cuPointerGetAttributes(3, asked, answers, last));
        OK(cuCtxGetCurrent(&current));
        EXPECT(base == (CUdeviceptr)block && size == bytes && context == current);
        OK(cudaFree(block));
        OK(cudaFreeHost(buffer));
        cudaPointerAttributes attributes;
        OK(cudaPointerGetAttributes(&attributes, block));
        EXPECT(attributes.type == cudaMemoryTypeUnregistered);
    }
}

SCENARIO(managed_hints)
{
    Stream stream;
    char *block;
    OK(cudaMallocManaged(&block, 10000));
    OK(cudaStreamAttachMemAsync(stream, block));
    OK(cudaStreamAttachMemAsync(stream, block, 10000, cudaMemAttachGlobal));
    cudaMemLocation place = {cudaMemLocationTypeDevice, 0};
    OK(cuMemPrefetchAsync_v2((CUdeviceptr)block, 10000, *(CUmemLocation *)&place, 0, stream));
    fill<<<1, 1, 0, stream>>>(block, 0, 10000);
    OK(cudaStreamSynchronize(stream));
    EXPECT(block[0] == 1 && block[9999] == 1);
    OK(cudaFree(block));
}

static uint64_t counter(cudaMemPool_t pool, cudaMemPoolAttr attribute)
{
    uint64_t value;
    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

SCENARIO(pool_counters)
{
    Stream stream;
    cudaMemPool_t pool;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    for (int pass = 0; pass < 3; pass++) {
        char *block;
        OK(cudaMallocAsync(&block, MiB, stream));
        EXPECT(counter(pool, cudaMemPoolAttrUsedMemCurrent) == MiB);
        OK(cudaFreeAsync(block, stream));
        EXPECT(counter(pool, cudaMemPoolAttrReservedMemCurrent) >= MiB);
        EXPECT(counter(pool, cudaMemPoolAttrUsedMemCurrent) == 0);
    }
    OK(cudaStreamSynchronize(stream));
    EXPECT(counter(pool, cudaMemPoolAttrUsedMemCurrent) == 0);
    EXPECT(counter(pool, cudaMemPoolAttrUsedMemHigh) == MiB);
    EXPECT(counter(pool, cudaMemPoolAttrReservedMemCurrent) == 0);
}

SCENARIO(pool_churn)
{
    Stream stream;
    for (int pass = 0; pass < 10000; pass++) {
        char *block;
        OK(cudaMallocAsync(&block, 100 + pass % 7 * 1000, stream));
        fill<<<1, 1, 0, stream>>>(block, 0, 100 + (bug && pass == 7 * 1400));
        OK(cudaFreeAsync(block, stream));
    }
}

SCENARIO(pool_block_outlives_reset)
{
    char *kept, *freed;
    OK(cudaMallocAsync(&kept, 1000, 0));
    OK(cudaMallocAsync(&freed, 1000, 0));
    OK(cudaFreeAsync(freed, 0));
    OK(cudaDeviceSynchronize());
    OK(cudaDeviceReset());
    OK(cudaFree(kept));
}

SCENARIO(plain_block_freed_in_order)
{
    Stream stream;
    char *block = device(1000);
    fill<<<1, 1, 0, stream>>>(block, 0, 1000);
    OK(cudaFreeAsync(block, stream));
    OK(cudaFree(device(300 * MiB)));
}

SCENARIO(calls_during_capture)
{
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    char *early = device(1000), *inner;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    char *late = device(1000);
    OK(cudaMallocAsync(&inner, 1000, stream));
    fill<<<1, 1, 0, stream>>>(inner, 0, 1000);
    OK(cudaMemcpyAsync(late, inner, 1000, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(inner, stream));
    OK(cudaFree(early));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    for (int pass = 0; pass < 2; pass++)
        OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(host, late, 1000, D2H));
    EXPECT(host[999] == 1);
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(late));
}

SCENARIO(graph_allocates_where_a_block_was)
{
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    char *kept = device(1000), *old = device(512 * MiB), *inner;
    OK(cudaFree(old));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&inner, 256 * MiB, stream));
    fill<<<1, 1, 0, stream>>>(inner + MiB, 0, 1000);
    OK(cudaFreeAsync(inner, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(kept));
}

SCENARIO(free_still_waits)
{
    Stream stream;
    static volatile bool done;
    char *block = device(1000);
    OK(cudaLaunchHostFunc(
        stream, [](void *) { usleep(100000), done = true; }, nullptr));
    OK(cudaFree(block));
    EXPECT(done);
}

extern "C" __global__ void wait_for(volatile unsigned *flag)
{
    while (!*flag) {
    }
}

// It hangs if anything waits for the held stream, and the alarm then ends it.
SCENARIO(stream_held_by_the_host)
{
    Stream held, other;
    volatile unsigned *flag = (unsigned *)pinned(4);
    char *before = device(1000), *pooled;
    fill<<<1, 1, 0, held>>>(before, 0, 1000); // loading a kernel later would wait
    alarm(30);
    if (cuwarden_standin_declare_kernel)
        OK(cuStreamWaitValue32(held, (CUdeviceptr)flag, 1, 0));
    else
        wait_for<<<1, 1, 0, held>>>(flag);
    char *during = device(1000);
    for (cudaStream_t stream : {held.handle, other.handle}) {
        OK(cudaMallocAsync(&pooled, 1000, stream));
        fill<<<1, 1, 0, stream>>>(pooled, 0, 1000);
        OK(cudaFreeAsync(pooled, stream));
    }
    fill<<<1, 1, 0, other>>>(during, 0, 1000);
    OK(cudaStreamSynchronize(other));
    *flag = 1;
    OK(cudaFree(before));
    OK(cudaFree(during));
    OK(cudaFreeHost((void *)flag));
}

SCENARIO(all_of_the_memory)
{
    size_t before, after, total;
    OK(cudaMemGetInfo(&before, &total));
    OK(cudaFree(device(before / 2)));
    OK(cudaMemGetInfo(&after, &total));
    EXPECT(after + 2 * MiB >= before);
    OK(cudaFree(device(before)));
}

SCENARIO(peer_access)
{
    char *early = device(1000);
    OK(cudaSetDevice(1));
    OK(cudaDeviceEnablePeerAccess(0, 0));
    OK(cudaSetDevice(0));
    char *late = device(1000);
    OK(cudaSetDevice(1));
    for (char *block : {early, late}) {
        unsigned long long access;
        CUmemLocation peer = {CU_MEM_LOCATION_TYPE_DEVICE, 1};
        // Only a guarded block has access rights to ask about.
        if (!cuMemGetAccess(&access, &peer, (CUdeviceptr)block))
            printf("access %llu\n", access);
        fill<<<1, 1>>>(block, 0, 1000);
        OK(cudaDeviceSynchronize());
        OK(cudaFree(block));
    }
}

SCENARIO(many_threads)
{
    std::vector<std::thread> threads;
    for (int id = 0; id < 4; id++)
        threads.emplace_back([id] {
            Stream stream;
            for (int pass = 0; pass < 150; pass++) {
                size_t bytes = 6000 - 37 * pass + id; // rising ones could earn `growth`
                std::vector<char> result(bytes);
                char *block = nullptr;
                OK(pass % 2 ? cudaMalloc(&block, bytes) : cudaMallocAsync(&block, bytes, stream));
                fill<<<1, 1, 0, stream>>>(block, 0, bytes);
                OK(cudaMemcpyAsync(result.data(), block, bytes, D2H, stream));
                OK(cudaStreamSynchronize(stream));
                EXPECT(result.back() == 1);
                OK(pass % 2 ? cudaFree(block) : cudaFreeAsync(block, stream));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

SCENARIO(importer)
{
    cudaIpcMemHandle_t handle;
    char *block;
    EXPECT(read(0, &handle, sizeof handle) == sizeof handle);
    OK(cudaIpcOpenMemHandle((void **)&block, handle, cudaIpcMemLazyEnablePeerAccess));
    CUdeviceptr base;
    size_t size;
    OK(cuMemGetAddressRange(&base, &size, (CUdeviceptr)block + 1));
    EXPECT(base == (CUdeviceptr)block && size == 5000);
    OK(cudaMemcpy(host, block, 6, D2H));
    EXPECT(!strcmp(host, "hello"));
    OK(cudaMemcpy(block + 4994, "reply", 6, H2D));
    OK(cudaDeviceSynchronize());
    OK(cudaIpcCloseMemHandle(block));
}

static void share(const char *prefix)
{
    cudaIpcMemHandle_t handle;
    char *block = device(5000);
    OK(cudaMemcpy(block, "hello", 6, H2D));
    OK(cudaDeviceSynchronize());
    if (cudaIpcGetMemHandle(&handle, block)) {
        puts("refused");
    } else {
        FILE *child = popen((std::string(prefix) + program + " importer ok").c_str(), "w");
        fwrite(&handle, sizeof handle, 1, child);
        OK(pclose(child));
        OK(cudaMemcpy(host, block, 5000, D2H));
        puts(host + 4994);
    }
    OK(cudaFree(block));
}

SCENARIO(shared_with_a_child)
{
    share("");
}

SCENARIO(shared_with_a_lenient_child)
{
    share("CUWARDEN_OPTIONS=\"$CUWARDEN_OPTIONS:strict=0\" ");
}

// The extent counts texels, and the pitch and the slice's height count blocks of 4 by 4.
SCENARIO(compressed_array)
{
    char *buffer = pinned(2 * 64 * 64 * 8);
    CUarray array;
    CUDA_ARRAY3D_DESCRIPTOR shape = {256, 256, 2, CU_AD_FORMAT_BC1_UNORM, 4, 0};
    OK(cuArray3DCreate(&array, &shape));
    cudaMemcpy3DParms copy = {
        nullptr, {}, {buffer, 64 * 8, 64, 64}, (cudaArray_t)array, {}, {}, {256, 256, 2}, H2D};
    OK(cudaMemcpy3D(&copy));
    OK(cuArrayDestroy(array));
    OK(cudaFreeHost(buffer));
}

// Managed memory may stand on either side of a copy, and a fill of it waits.
SCENARIO(managed_pool)
{
    Stream stream;
    cudaMemLocation where = {cudaMemLocationTypeDevice, 0};
    cudaMemPool_t pool;
    char *managed, *block = device(4096);
    OK(cudaMemGetDefaultMemPool(&pool, &where, cudaMemAllocationTypeManaged));
    OK(cudaMallocFromPoolAsync(&managed, 4096, pool, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(block, managed, 4096, H2D));
    OK(cudaDeviceSynchronize());
    OK(cudaMemset(managed, 0, 4096));
    OK(cudaFreeAsync(managed, stream));
    OK(cudaFree(block));
}
