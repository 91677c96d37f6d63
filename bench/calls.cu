// Reads the name of a workload from each line of stdin, runs a burst of it, and prints the
// microseconds that one iteration took. With no input it only starts CUDA and exits.
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call)                                                                \
    do {                                                                           \
        if (cudaError_t status = (call))                                           \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(status)), exit(1); \
    } while (0)

__global__ void saxpy(float *y, const float *x, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += 2 * x[i];
}

const int LARGE = 16 << 20, SMALL_BYTES = 4096;
cudaStream_t stream;
float *x, *y, *pinned;

void launch()
{
    saxpy<<<1, 32, 0, stream>>>(y, x, 32);
}

// Kernels that fill the device, with a wait after every few, as in a solver's loop.
void kernels()
{
    for (int i = 0; i < 4; i++)
        saxpy<<<LARGE / 256, 256, 0, stream>>>(y, x, LARGE);
    CHECK(cudaStreamSynchronize(stream));
}

void malloc_free()
{
    void *block;
    CHECK(cudaMalloc(&block, SMALL_BYTES));
    CHECK(cudaFree(block));
}

void pool()
{
    void *block;
    CHECK(cudaMallocAsync(&block, SMALL_BYTES, stream));
    CHECK(cudaFreeAsync(block, stream));
}

void upload()
{
    CHECK(cudaMemcpyAsync(y, pinned, SMALL_BYTES, cudaMemcpyHostToDevice, stream));
}

const struct {
    const char *name;
    void (*run)();
    int iterations;
} workloads[] = {{"launch", launch, 5000},
                 {"kernels", kernels, 50},
                 {"malloc", malloc_free, 3000},
                 {"pool", pool, 5000},
                 {"upload", upload, 3000}};

// A contender that is far slower stops early.
double burst(void (*run)(), int iterations)
{
    using clock = std::chrono::steady_clock;
    auto start = clock::now();
    int done = 0;
    do
        run();
    while (++done < iterations &&
           (done % 50 || clock::now() - start < std::chrono::milliseconds(50)));
    CHECK(cudaStreamSynchronize(stream));
    return std::chrono::duration<double, std::micro>(clock::now() - start).count() / done;
}

// Where a process happens to run changes its speed by more than cuwarden does.
void pin_to_last_core()
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = 0; CPU_COUNT(&cores) > 1; core++)
        CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int main()
{
    char name[64];
    CHECK(cudaFree(nullptr));
    if (scanf("%63s", name) != 1)
        return 0;

    // These two keep the driver from giving its memory back between iterations.
    void *neighbour, *pool_neighbour;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&neighbour, SMALL_BYTES));
    CHECK(cudaMallocAsync(&pool_neighbour, SMALL_BYTES, stream));
    CHECK(cudaMalloc(&x, LARGE * sizeof *x));
    CHECK(cudaMalloc(&y, LARGE * sizeof *y));
    CHECK(cudaMemset(x, 0, LARGE * sizeof *x));
    CHECK(cudaMallocHost(&pinned, SMALL_BYTES));
    pin_to_last_core();
    do {
        for (const auto &workload : workloads) {
            if (strcmp(workload.name, name))
                continue;
            burst(workload.run, workload.iterations / 10);
            printf("%f\n", burst(workload.run, workload.iterations));
            fflush(stdout);
        }
    } while (scanf("%63s", name) == 1);
    CHECK(cudaFreeHost(pinned));
    for (void *block : {neighbour, pool_neighbour, (void *)x, (void *)y})
        CHECK(cudaFree(block));
}
