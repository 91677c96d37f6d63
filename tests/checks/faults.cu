// Faults that kill a context, launches that CUDA refuses, and endings in the middle of a call.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <thread>

#include "scenario.h"

extern "C" __global__ void misaligned(char *block)
{
    *(int *)(block + 1) = 1;
}
extern "C" __global__ void asserts(char *block)
{
    assert(!block);
}
extern "C" __global__ void traps(char *)
{
    __trap();
}
extern "C" __global__ void __launch_bounds__(64) narrow()
{
}

// On the stand-in, `traps` ends the context with the status in $STATUS.
static void fail_with_status()
{
    static const cuwarden_standin_kernel kernel = {
        "traps", 1, {{0, 8}}, [](void **, cuwarden_standin_view *) {
            return atoi(getenv("STATUS"));
        }};
    if (cuwarden_standin_declare_kernel)
        OK(cuwarden_standin_declare_kernel(&kernel));
}

static void launch_and_clean_up(void (*kernel)(char *), bool bug)
{
    fail_with_status();
    char *block = device(64);
    if (bug)
        kernel<<<1, 1>>>(block);
    cudaDeviceSynchronize();
    cudaFree(block);
}

SCENARIO(misaligned_access)
{
    launch_and_clean_up(misaligned, bug);
}
SCENARIO(failed_assertion)
{
    launch_and_clean_up(asserts, bug);
}
SCENARIO(trap)
{
    launch_and_clean_up(traps, bug);
}

SCENARIO(never_asked)
{
    OK(cudaFree(nullptr));
    fail_with_status();
    if (bug)
        traps<<<1, 1>>>(nullptr);
    usleep(200000);
}

SCENARIO(leak_on_the_other_device)
{
    OK(cudaSetDevice(1));
    device(100);
    OK(cudaSetDevice(0));
    launch_and_clean_up(traps, bug);
}

SCENARIO(too_many_threads)
{
    fill<<<1, bug ? 2048 : 1024>>>(nullptr, 0, 0);
}
SCENARIO(deep_block)
{
    fill<<<1, dim3(1, 1, bug ? 65 : 64)>>>(nullptr, 0, 0);
}
SCENARIO(tall_grid)
{
    fill<<<dim3(1, bug ? 65536 : 65535), 1>>>(nullptr, 0, 0);
}
SCENARIO(empty_grid)
{
    fill<<<bug ? 0 : 1, 1>>>(nullptr, 0, 0);
}
SCENARIO(too_much_shared_memory)
{
    fill<<<1, 1, 48 * 1024 + bug>>>(nullptr, 0, 0);
}
SCENARIO(past_launch_bounds)
{
    narrow<<<1, bug ? 128 : 64>>>();
}

// Launches with `bug`, and polls without.
SCENARIO(exit_in_a_handler)
{
    static char *block = device(64);
    Stream stream;
    signal(SIGALRM, [](int) { exit(7); });
    fill<<<1, 1, 0, stream>>>(block, 0, 1);
    ualarm(20000 + getpid() % 997, 0);
    for (;;) {
        if (bug)
            fill<<<1, 1, 0, stream>>>(block, 0, 1);
        else
            cudaStreamQuery(stream);
    }
}

SCENARIO(all_threads_end)
{
    std::thread([] {
        usleep(100000);
        OK(cudaFree(device(64)));
    }).detach();
    OK(cudaFree(device(64)));
    pthread_exit(nullptr);
}

// Only the stream's own download changes the source of its upload.
SCENARIO(another_thread_waits_on_an_idle_stream)
{
    char *block = device(4096), *buffer = pinned(4096);
    std::atomic<bool> stop{false};
    std::thread waiter([&] {
        for (Stream idle; !stop;)
            cudaStreamSynchronize(idle);
    });
    Stream stream;
    for (int i = 0; i < 20000; i++) {
        OK(cudaMemcpyAsync(block, buffer, 4096, H2D, stream));
        OK(cudaMemsetAsync(block, i & 255, 4096, stream));
        OK(cudaMemcpyAsync(buffer, block, 4096, D2H, stream));
        OK(cudaStreamSynchronize(stream));
    }
    stop = true;
    waiter.join();
    OK(cudaFree(block));
    OK(cudaFreeHost(buffer));
}
