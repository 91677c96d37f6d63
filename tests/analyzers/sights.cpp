// Runs that a page could make look better than they were. `sights NAME` does one.
#include <cstdlib>
#include <cuda_runtime_api.h>
#include <map>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

constexpr size_t MIB = 1 << 20;

static void *allocate(size_t bytes)
{
    void *block = nullptr;
    cudaMalloc(&block, bytes);
    return block;
}

static void in_child(void (*work)(size_t), size_t bytes)
{
    if (!fork()) {
        work(bytes);
        std::exit(0);
    }
    wait(nullptr);
}

static void clean()
{
    void *block = allocate(600 * MIB);
    cudaMemset(block, 0, 1);
    cudaFree(block);
}

// 200 MiB throughout, 1 MiB that comes and goes, and once, briefly, 340 MiB more.
static void spike()
{
    static char host[64];
    void *base = allocate(200 * MIB);
    for (int i = 0; i < 12000; i++) {
        void *small = allocate(MIB);
        if (i == 6000)
            cudaFree(allocate(340 * MIB));
        cudaMemcpy(small, host, sizeof host, cudaMemcpyHostToDevice);
        cudaFree(small);
        usleep(i % 10 ? 0 : 50);
    }
    cudaFree(base);
}

// Three levels of memory, each with copies of its own, and long enough to point at.
static void phases()
{
    std::vector<char> host(32 * MIB);
    void *first = allocate(32 * MIB);
    for (int i = 0; i < 50; i++)
        cudaMemcpy(first, host.data(), 10, cudaMemcpyHostToDevice);
    usleep(200000);
    void *second = allocate(8 * MIB);
    usleep(100000);
    cudaMemcpy(host.data(), first, 32 * MIB, cudaMemcpyDeviceToHost);
    usleep(100000);
    cudaFree(first);
    usleep(200000);
    for (int i = 0; i < 3; i++)
        cudaMemcpy(second, host.data(), 1024, cudaMemcpyHostToDevice);
    cudaFree(second);
}

static void devices()
{
    void *small = allocate(10 * MIB);
    cudaSetDevice(1);
    cudaFree(allocate(300 * MIB));
    cudaFree(small);
}

// The one that fails has the lowest peak.
static void crowd()
{
    for (size_t i = 0; i < 72; i++) {
        in_child(
            [](size_t bytes) {
                void *block = allocate(bytes);
                if (bytes < MIB)
                    cudaMemset(block, 0, bytes + 1);
                cudaFree(block);
            },
            i == 40 ? 100 : (i + 1) * MIB);
    }
}

static void leaks()
{
    for (size_t bytes : {200, 100})
        in_child([](size_t size) { allocate(size); }, bytes);
}

static void race()
{
    void *from = allocate(MIB), *to = allocate(MIB);
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemsetAsync(from, 0, MIB, stream);
    cudaMemcpyAsync(to, from, MIB, cudaMemcpyDeviceToDevice);
    cudaDeviceSynchronize();
}

static void crash()
{
    allocate(MIB);
    std::abort();
}

static void namesakes();
static void deep();

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> sights = {
        {"clean", clean},         {"exit-3", [] { clean(), std::exit(3); }},
        {"no-cuda", [] {}},       {"spike", spike},
        {"phases", phases},       {"devices", devices},
        {"crowd", crowd},         {"leaks", leaks},
        {"crash", crash},         {"race", race},
        {"namesakes", namesakes}, {"deep", deep},
    };
    sights.at(argv[1])();
}

static void namesakes()
{
    static char host[300];
    void *block = nullptr;
#line 5 "/project/audio/util.cu"
    cudaMalloc(&block, 100), cudaMemcpy(block, host, 10, cudaMemcpyHostToDevice);
#line 5 "/project/video/util.cu"
    cudaMalloc(&block, 300), cudaMemcpy(block, host, 30, cudaMemcpyHostToDevice);
}

#line 1 "/usr/include/some_library.h"
static void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    else
        cudaFree(&depth);
}

#line 20 "/project/mine.cu"
static void deep()
{
    descend(30);
}
