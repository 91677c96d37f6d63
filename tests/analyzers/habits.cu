// Programs with known answers. `habits NAME` earns the advice of that name, and `habits NAME twin`
// does nearly the same without earning it.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t MIB = 1 << 20;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

#define CHECK(call) ((call) == cudaSuccess ? (void)0 : (fputs(#call " failed\n", stderr), exit(3)))

static bool twin;
static std::vector<char> host(4 * MIB, 1);

__global__ void look(const char *)
{
}

static char *device(size_t bytes)
{
    char *block;
    CHECK(cudaMalloc(&block, bytes)); // device
    return block;
}

static void launch(const char *block)
{
    look<<<1, 1>>>(block);
    CHECK(cudaDeviceSynchronize());
}

// Peak 7 MiB + 300; leaks 300 + 1 MiB; 3 uploads of 1,000 bytes, 1 pinned download of 77.
static void known()
{
    char *kept, *lost, *large, *pinned;
    for (int i = 0; i < 3; i++)
        CHECK(cudaMalloc(&lost, 100));  // lost
    CHECK(cudaMalloc(&large, 7 * MIB)); // large
    CHECK(cudaMallocHost(&pinned, 4096));
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpy(large + 1000 * i, host.data(), 1000, UP)); // upload
    CHECK(cudaMemcpyAsync(pinned, large, 77, DOWN));                // download
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(large));
    CHECK(cudaMalloc(&kept, MIB)); // kept
    CHECK(cudaMemset(kept, 0, MIB));
    CHECK(cudaFreeHost(pinned));
}

static void pageable_async()
{
    char *block = device(MIB), *source = host.data();
    if (twin)
        CHECK(cudaMallocHost(&source, MIB));
    for (int i = 0; i < 4; i++) {
        memset(source, i, MIB);
        CHECK(cudaMemcpyAsync(block, source, MIB, UP)); // pageable-async
        launch(block);
    }
    if (twin)
        CHECK(cudaFreeHost(source));
    CHECK(cudaFree(block));
}

static void small_copies()
{
    char *block = device(6400);
    for (int i = 0; i < 100; i++) {
        CHECK(cudaMemcpy(block + 64 * i, host.data(), 64, UP)); // small-copies
        if (twin)
            launch(block);
    }
    CHECK(cudaFree(block));
}

static void allocation_churn()
{
    for (int i = 0; i < 100; i++) {
        char *block;
        CHECK(twin ? cudaMallocAsync(&block, MIB, 0) : cudaMalloc(&block, MIB)); // allocation-churn
        launch(block);
        CHECK(twin ? cudaFreeAsync(block, 0) : cudaFree(block));
    }
}

static void overwritten_upload()
{
    char *block = device(2 * MIB);
    CHECK(cudaMemcpy(block, host.data(), MIB, UP)); // overwritten-upload
    CHECK(cudaMemset(block + twin, 0, MIB));
    launch(block);
    CHECK(cudaFree(block));
}

static void unused_block()
{
    char *block;
    CHECK(cudaMalloc(&block, 2 * MIB)); // unused-block
    if (twin)
        launch(nullptr);
    CHECK(cudaFree(block));
}

static void repeated_upload()
{
    char *block = device(MIB);
    for (char i = 0; i < 5; i++) {
        host[MIB / 2] = twin ? i : 0;
        CHECK(cudaMemcpy(block, host.data(), MIB, UP)); // repeated-upload
        launch(block);
    }
    CHECK(cudaFree(block));
}

static void round_trip()
{
    char *block = device(MIB);
    CHECK(cudaMemset(block, 7, MIB));
    CHECK(cudaMemcpy(host.data(), block, MIB, DOWN));
    host[5] += twin;
    CHECK(cudaMemcpy(block, host.data(), MIB, UP)); // round-trip
    launch(block);
    CHECK(cudaFree(block));
}

// The child and the parent each upload their own amount on their own device, the parent in ranges.
static void family()
{
    pid_t child = fork();
    int devices = 0;
    CHECK(cudaGetDeviceCount(&devices));
    CHECK(cudaSetDevice(child ? 0 : devices - 1));
    char *block = device(child ? 2 * MIB : MIB);
    for (size_t bytes : {100, 2000}) {
        nvtxRangePushA(bytes == 100 ? "load" : "=step <b>\"1\"</b>\n</script>\xff");
        CHECK(cudaMemcpyAsync(block, host.data(), child ? bytes : 5, UP));
        usleep(20000); // wide enough to point at
        nvtxRangePop();
        launch(block);
    }
    CHECK(cudaFree(block));
    if (child)
        waitpid(child, nullptr, 0);
}

// About 2 MB of events, with one short peak in the middle.
static void busy()
{
    char *block = device(4096);
    for (int i = 0; i < 20000; i++) {
        CHECK(cudaMemcpy(block, host.data(), 10, UP));
        if (i == 10000)
            CHECK(cudaFree(device(64 * MIB)));
    }
    CHECK(cudaFree(block));
}

// Works until its stdin ends, after one mistake.
static void server()
{
    char *block = device(3 * MIB);
    cudaMemcpy(block, host.data(), 4 * MIB, UP);
    for (char request; read(STDIN_FILENO, &request, 1) == 1;)
        CHECK(cudaMemcpy(block, host.data(), MIB, UP));
    CHECK(cudaFree(block));
}

static void crash()
{
    CHECK(cudaMemset(device(MIB), 0, MIB));
    abort();
}

// Prints the bytes a second that CUDA's events measure, for uploads and then for downloads.
static void bandwidth()
{
    constexpr size_t BYTES = 256 * MIB;
    constexpr int COPIES = 8;
    char *block = device(BYTES), *pinned;
    cudaStream_t stream;
    cudaEvent_t start, stop;
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaMemsetAsync(block, 0, BYTES, stream)); // starts the timers outside the events' span
    CHECK(cudaStreamSynchronize(stream));
    for (cudaMemcpyKind kind : {UP, DOWN}) {
        CHECK(cudaEventRecord(start, stream));
        for (int i = 0; i < COPIES; i++)
            CHECK(cudaMemcpyAsync(kind == UP ? block : pinned, kind == UP ? pinned : block, BYTES,
                                  kind, stream));
        CHECK(cudaEventRecord(stop, stream));
        CHECK(cudaEventSynchronize(stop));
        float milliseconds;
        CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
        printf("%.0f\n", 1e3 * COPIES * BYTES / milliseconds);
    }
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(block));
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> habits = {
        {"known", known},
        {"pageable-async", pageable_async},
        {"small-copies", small_copies},
        {"allocation-churn", allocation_churn},
        {"overwritten-upload", overwritten_upload},
        {"unused-block", unused_block},
        {"repeated-upload", repeated_upload},
        {"round-trip", round_trip},
        {"family", family},
        {"busy", busy},
        {"server", server},
        {"crash", crash},
        {"bandwidth", bandwidth},
    };
    twin = argc > 2;
    habits.at(argv[1])();
}
