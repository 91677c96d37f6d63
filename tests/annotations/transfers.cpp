// Copies for --device-times and --hash-payloads. Each has a size of its own, which names it.
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <sys/mman.h>
#include <thread>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "scenario.h"

namespace
{

constexpr size_t ROOM = 1 << 20;
constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

char *device, *pinned;
cudaStream_t stream;
std::atomic<bool> open_gate;

void start()
{
    device = device_block(ROOM);
    pinned = pinned_block(ROOM);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    memset(pinned, 1, ROOM);
}

void wait_at_gate(void *)
{
    while (!open_gate)
        std::this_thread::yield();
}

void close_gate()
{
    open_gate = false;
    OK(cudaLaunchHostFunc(stream, wait_at_gate, nullptr));
}

void finish()
{
    open_gate = true;
    OK(cudaStreamSynchronize(stream));
}

void expect_hash(size_t bytes, int value)
{
    std::vector<char> data(bytes, static_cast<char>(value));
    printf("%zu %" PRIu64 "\n", bytes, XXH3_64bits(data.data(), bytes));
}

// If anything waited for the device, the gate would never open.
void queued()
{
    OK(cudaMemcpy(device, pinned, 1001, UP));
    OK(cudaMemsetAsync(device, 0, 1002, stream));
    close_gate();
    OK(cudaMemcpyAsync(device, pinned, 1003, UP, stream));
    OK(cudaMemcpyAsync(pinned, device, 1004, DOWN, stream));
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    printf("%ld\n", std::chrono::nanoseconds(now).count());
    finish();
}

void captured()
{
    cudaStream_t other;
    cudaGraph_t graph;
    size_t nodes;
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaMemcpyAsync(device, pinned, 1001, UP, other));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(device + 4096, pinned, 1002, UP, stream));
    std::thread([&] {
        OK(cudaSetDevice(0));
        OK(cudaMemcpyAsync(device, pinned, 1003, UP, other));
        OK(cudaMemcpyAsync(device, pinned, 1004, UP, other));
    }).join();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    REQUIRE(nodes == 1);
    OK(cudaDeviceSynchronize());
}

// The program never waits: only the reset and the exit are left to collect at.
void reset_and_exit()
{
    for (size_t bytes = 1001; bytes <= 1003; bytes++) {
        OK(cudaDeviceReset());
        start();
        OK(cudaMemcpyAsync(device, pinned, bytes, UP, stream));
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
}

void hashed()
{
    std::vector<char> pageable(ROOM, 2);
    OK(cudaMemcpy(device, pageable.data(), ROOM, UP));
    expect_hash(ROOM, 2);
    OK(cudaMemcpy(pinned, device, 1002, DOWN));
    expect_hash(1002, 2);
    memset(pinned, 3, ROOM);
    close_gate();
    OK(cudaMemcpyAsync(device, pinned, 1003, UP, stream));
    expect_hash(1003, 3);
    OK(cudaMemsetAsync(device, 4, ROOM, stream));
    OK(cudaMemcpyAsync(pinned + 4096, device, 1004, DOWN, stream));
    expect_hash(1004, 4);
    open_gate = true;
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
    }
    memset(pinned, 0, ROOM);
    for (size_t row = 0; row < 600; row++)
        memset(pinned + row * 128, 5, 100);
    OK(cudaMemcpy2D(device, 512, pinned, 128, 100, 600, UP));
    expect_hash(60000, 5);
}

void unhashable()
{
    close_gate();
    OK(cudaLaunchHostFunc(
        stream, [](void *) { memset(pinned, 7, 1001); }, nullptr));
    OK(cudaMemcpyAsync(device, pinned, 1001, UP, stream));          // sends what is not there yet
    OK(cudaMemcpyAsync(pinned + 4096, device, 1002, DOWN, stream)); // is overwritten unseen
    OK(cudaMemsetAsync(device, 8, ROOM, stream));
    OK(cudaMemcpyAsync(pinned + 4096, device, 1003, DOWN, stream));
    expect_hash(1003, 8);
    finish();

    void *pages = mmap(nullptr, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(cudaHostRegister(pages, ROOM, 0));
    close_gate();
    OK(cudaMemcpyAsync(pages, device, 1004, DOWN, stream)); // cannot be read once it is collected
    OK(cudaLaunchHostFunc(
        stream, [](void *at) { mprotect(at, ROOM, PROT_NONE); }, pages));
    finish();
}

// One device is reset again and again while the other's copies are being collected.
void threads_and_resets()
{
    std::atomic<bool> done(false);
    std::thread resets([&] {
        while (!done) {
            OK(cudaSetDevice(1));
            char *block = device_block(64);
            OK(cudaMemsetAsync(block, 0, 64, cudaStreamPerThread));
            OK(cudaDeviceReset());
        }
    });
    std::vector<std::thread> workers;
    for (size_t i = 0; i < 4; i++) {
        workers.emplace_back([i] {
            OK(cudaSetDevice(0));
            for (size_t at = i * 4096, step = 0; step < 500; step++) {
                OK(cudaMemcpyAsync(device + at, pinned + at, 1001, UP, cudaStreamPerThread));
                OK(cudaStreamSynchronize(cudaStreamPerThread));
            }
        });
    }
    for (std::thread &worker : workers)
        worker.join();
    done = true;
    resets.join();
}

void bandwidth()
{
    constexpr size_t bytes = 256 << 20;
    char *to = device_block(bytes), *from = pinned_block(bytes);
    cudaEvent_t before, after;
    OK(cudaEventCreate(&before));
    OK(cudaEventCreate(&after));
    OK(cudaMemcpy(to, from, 64, UP));
    OK(cudaEventRecord(before, stream));
    for (int i = 0; i < 8; i++)
        OK(cudaMemcpyAsync(to, from, bytes, UP, stream));
    OK(cudaEventRecord(after, stream));
    finish();
    float milliseconds;
    OK(cudaEventElapsedTime(&milliseconds, before, after));
    printf("%f\n", milliseconds * 1e6);
}

} // namespace

int main(int, char **argv)
{
    start();
    return play(argv[1],
                {SCENARIO(queued), SCENARIO(captured), SCENARIO(reset_and_exit), SCENARIO(hashed),
                 SCENARIO(unhashable), SCENARIO(threads_and_resets), SCENARIO(bandwidth)});
}
