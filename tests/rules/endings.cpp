// What is judged over a whole run, or ends a context. Each case gets a process of its own.
#include <deque>
#include <memory>

#include "cases.h"

static void step(void *block, cudaStream_t stream = nullptr)
{
    DO(cudaMemsetAsync(block, 0, KiB, stream));
    DO(cudaStreamSynchronize(stream));
}

WARNING(history_kept_until_exit, "growth", "from 64.0 KiB to 12.5 MiB")
{
    std::deque<void *> kept;
    for (int i = 0; i < 200; i++) {
        AT(cudaMalloc(&kept.emplace_back(), 64 * KiB));
        step(kept.back());
        if (!bug && kept.size() > 40) {
            DO(cudaFree(kept.front()));
            kept.pop_front();
        }
    }
    for (void *block : kept)
        DO(cudaFree(block));
}

WARNING(buffer_longer_at_every_step, "growth", "kept rising")
{
    Stream s;
    void *buffer = nullptr, *longer;
    for (size_t i = 1; i <= 100; i++) {
        AT(cudaMallocAsync(&longer, (bug || i < 20 ? i : 20) * 16 * KiB, s));
        DO(cudaFreeAsync(buffer, s));
        buffer = longer;
        step(buffer, s);
    }
    DO(cudaFreeAsync(buffer, s));
}

QUIET(set_up_then_a_sweep_of_sizes)
{
    std::deque<Device> layers;
    for (int i = 0; i < 100; i++)
        layers.emplace_back(KiB);
    for (size_t i = 1; i <= 100; i++)
        step(Device(i * 16 * KiB));
}

WARNING(out_of_memory_ignored, "api-failure", "runs out of memory|1.0 MiB in 1 block")
{
    Device held(MiB);
    void *d = nullptr;
    if (bug)
        AT(cudaMalloc(&d, MiB * MiB));
    for (size_t bytes = MiB * MiB; !bug && TRY(cudaMalloc(&d, bytes)); bytes /= KiB * KiB)
        continue;
    DO(cudaMemset(d, 0, KiB));
    DO(cudaFree(d));
}

ERROR(used_after_a_reset, "use-after-free", "gone with its context|cudaDeviceReset")
{
    void *d;
    DO(cudaMalloc(&d, 64 * MiB));
    if (bug)
        DO(cudaDeviceReset());
    AT(cudaMemset((char *)d + 32 * MiB, 0, KiB));
    if (!bug)
        DO(cudaFree(d));
}

ERROR(context_destroyed_with_a_block, "leak", "4,096 bytes|took back")
{
    Device elsewhere(KiB);
    CUcontext context;
    CUdeviceptr d;
    DO(cuCtxCreate(&context, nullptr, 0, 0));
    AT(cuMemAlloc(&d, 4 * KiB));
    if (!bug)
        DO(cuMemFree(d));
    DO(cuCtxDestroy(context));
    step(elsewhere);
}

QUIET(work_goes_on_after_a_reset)
{
    void *pooled;
    DO(cudaMallocAsync(&pooled, KiB, nullptr));
    step(Device(KiB));
    DO(cudaDeviceReset());
    step(Device(2 * KiB));
    DO(cudaFree(pooled));
}

// Constructed before CUDA starts, so destroyed after the runtime has begun to unload.
static struct Global {
    void *block;
    ~Global()
    {
        if (block)
            TRY(cudaFree(block));
    }
} global;

ERROR(freed_by_a_static_destructor, "leak", "1 block")
{
    void *d;
    AT(cudaMalloc(&d, KiB));
    global.block = bug ? nullptr : d;
    static Pinned local(KiB);
}
