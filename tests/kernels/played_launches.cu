// Loading twins, and the marks that tell a fault's launch, with a played twin.
#include "played.h"

#include <dlfcn.h>
#include <thread>

// A twin cannot be loaded while the device is held up, perhaps by something that waits for the
// launch.
SCENARIO(held_up)
{
    Array<int> block(32, 0);
    Stream first, second;
    CUdeviceptr flag = (CUdeviceptr)pinned(4);
    OK(cuStreamWaitValue32(first, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    poke(block, 0, 1, second);
    OK(cuStreamWriteValue32(second, flag, 1, 0));
    OK(cudaDeviceSynchronize());
    poke(block, 0, 1, second);
    OK(cudaFreeHost((void *)flag));
}

static thread_local bool is_slow;

// Each call into the stand-in ends here, so this makes loading take a while, as it does on a GPU.
extern "C" int pthread_mutex_unlock(pthread_mutex_t *mutex) noexcept
{
    static auto *next = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    int status = next(mutex);
    if (is_slow)
        usleep(100);
    return status;
}

// Each round's library is new, and its kernel is first launched by several threads at once.
SCENARIO(first_launches_together)
{
    const int TEAM = 4;
    Array<int> block(32 * TEAM, 0);
    load_poke();
    for (int round = 0; round < 10; round++) {
        CUlibrary library;
        CUkernel kernel;
        OK(cuLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        OK(cuLibraryGetKernel(&kernel, library, "poke"));
        std::atomic<int> missing{TEAM};
        std::vector<std::thread> team;
        for (int i = 0; i < TEAM; i++) {
            team.emplace_back([&, i] {
                OK(cudaSetDevice(0));
                for (missing--; missing;)
                    std::this_thread::yield();
                is_slow = true;
                launch((CUfunction)kernel, block, 32 * i, 1, nullptr);
            });
        }
        for (std::thread &thread : team)
            thread.join();
    }
}

// After so many launches in one stream, a twin's mark is left to whatever follows it.
static void poke_often(const int *block, cudaStream_t stream = nullptr)
{
    for (int turn = 0; turn < 40; turn++)
        poke(block, 0, 1, stream);
}

// A write to the default stream would ruin the capture of a stream that is ordered with it.
template <class Call> static void call_during_a_capture(Call call)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(call());
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
}

SCENARIO(empty_fill_during_a_capture)
{
    Array<int> block(32, 0);
    poke_often(block);
    call_during_a_capture([&] { return cudaMemset(block, 0, 0); });
}

SCENARIO(advice_during_a_capture)
{
    Array<int> block(32, 0);
    void *managed;
    OK(cudaMallocManaged(&managed, 4096));
    poke_often(block, Stream());
    call_during_a_capture([&] {
        return cudaMemAdvise(managed, 4096, cudaMemAdviseSetReadMostly,
                             {cudaMemLocationTypeDevice});
    });
    OK(cudaFree(managed));
}

SCENARIO(closed_fault_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    launch_without_ptx(bug);
    cudaDeviceSynchronize();
}

SCENARIO(closed_fault_in_a_new_stream)
{
    Array<int> block(32, 0);
    poke_often(block);
    Stream other;
    launch_without_ptx(bug, other);
    cudaDeviceSynchronize();
}

SCENARIO(twin_stops_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    stops = bug;
    poke(block, 0, 1); // at: twin_stops_after_twins
    cudaDeviceSynchronize();
}

// Nothing waits for the twin, and yet new memory can be filled, since the device is seen to be
// free.
SCENARIO(unwritten_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    Array<int> fresh(THREADS);
    if (!bug)
        OK(cudaMemset(fresh, 0, 4 * THREADS));
    finds_poison = true;
    poke(fresh, 0, 1);
}

// A graph's node on another device has its twin made in this one's context.
SCENARIO(handles_of_an_ended_context)
{
    static const cuwarden_standin_kernel other = {"other", 3, {{0, 8}, {8, 8}, {16, 8}}};
    OK(cuwarden_standin_declare_kernel(&other));
    Array<int> here(32, 0);
    Stream stream;
    for (int round = 0; round < 30; round++) {
        {
            OK(cudaSetDevice(1));
            Array<int> there(32, 0);
            Stream far;
            CUfunction function = load_poke();
            OK(cudaSetDevice(0));
            Graph(stream, [&] {
                order(stream, far);
                OK(cudaSetDevice(1));
                launch(function, there, 0, 1, far);
                order(far, stream);
                OK(cudaSetDevice(0));
            }).run(stream);
        }
        OK(cudaSetDevice(1) || cudaDeviceReset() || cudaSetDevice(0));
        twins_run = 0;
        for (int i = 0; i < 10; i++) {
            launch(load_without_ptx("other"), here, 0, 1, stream);
            OK(cudaDeviceSynchronize());
        }
        EXPECT(!twins_run);
    }
}
