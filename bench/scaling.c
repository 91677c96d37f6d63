/* Workloads for bench/scaling.py. Each prints one number.
 *
 *   live BLOCKS          nanoseconds a call, with that many other blocks live
 *   inside BLOCKS        nanoseconds a copy to the middle of a random one of that many blocks
 *   memory BLOCKS        bytes of heap, with that many blocks live
 *   flat CALLS           resident KiB after that many calls
 *   tensors STEPS C10    resident KiB after that many training steps' worth of tensors
 *   threads COUNT CALLS  nanoseconds a call, with the calls shared out among the threads
 *   parked COUNT         resident KiB for each of that many live threads that have called CUDA
 *   reload COUNT PLUGIN  seconds for that many loads, calls and unloads of a plug-in
 *   grown COUNT PLUGIN   the KiB that those add
 *   spawn                microseconds to start a child that never touches CUDA
 */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BYTES = 256,
    CALLS_A_ROUND = 4,
    TIMED_CALLS = 1000000,
    THREADS_MAX = 64,
    SPAWNS = 300,
    TENSORS_A_STEP = 642,
    TENSOR_UNIT = 512,
    TENSOR_UNITS_MAX = 128
};

static void check(cudaError_t status)
{
    if (status) {
        fprintf(stderr, "%s\n", cudaGetErrorName(status));
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *make_calls(void *count)
{
    char host[BYTES] = "";
    for (long i = 0; i < *(long *)count; i += CALLS_A_ROUND) {
        char *block;
        check(cudaMalloc((void **)&block, BYTES));
        check(cudaMemcpy(block, host, BYTES, cudaMemcpyHostToDevice));
        check(cudaMemcpy(host, block + BYTES / 2, BYTES / 2, cudaMemcpyDeviceToHost));
        check(cudaFree(block));
    }
    return NULL;
}

static double time_calls(long threads, long calls)
{
    pthread_t workers[THREADS_MAX];
    long each = calls / threads;
    double start = now();
    for (long i = 0; i < threads; i++)
        pthread_create(&workers[i], NULL, make_calls, &each);
    for (long i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    return (now() - start) / (double)calls;
}

static double time_calls_beside(char **blocks, long count)
{
    (void)blocks, (void)count;
    return time_calls(1, TIMED_CALLS);
}

static double time_copies_inside(char **blocks, long count)
{
    char host[BYTES / 4] = "";
    /* Chosen beforehand, so that the misses of this program's own table are not timed. */
    char **targets = calloc(TIMED_CALLS, sizeof *targets);
    for (long i = 0; i < TIMED_CALLS; i++)
        targets[i] = blocks[random() % count] + BYTES / 2;
    for (long i = 0; i < count; i++)
        check(cudaMemset(blocks[i], 0, BYTES));
    double start = now();
    for (long i = 0; i < TIMED_CALLS; i++)
        check(cudaMemcpy(targets[i], host, sizeof host, cudaMemcpyHostToDevice));
    double each = (now() - start) / TIMED_CALLS;
    free(targets);
    return each;
}

static double heap_bytes(char **blocks, long count)
{
    (void)blocks, (void)count;
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static double with_live_blocks(long count, double (*measure)(char **blocks, long count))
{
    char **blocks = calloc((size_t)count, sizeof *blocks);
    for (long i = 0; i < count; i++)
        check(cudaMalloc((void **)&blocks[i], BYTES));
    double result = measure(blocks, count);
    for (long i = 0; i < count; i++)
        check(cudaFree(blocks[i]));
    free(blocks);
    return result;
}

static double resident_after(long calls)
{
    make_calls(&calls);
    /* Not getrusage, whose peak may be that of the process that started this one. */
    char text[128] = "", *resident;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file) || !(resident = strchr(text, ' ')))
        exit(1);
    fclose(file);
    return strtod(resident, NULL) * getpagesize() / 1024;
}

struct torch_device {
    signed char type, index;
};

/* Tells of each tensor as PyTorch's cache does. Sizes and addresses differ from step to step. */
static double resident_after_tensors(long steps, const char *library)
{
    void (*report)(void *address, long bytes, size_t, size_t, struct torch_device) =
        dlopen(library, RTLD_NOW | RTLD_GLOBAL)
            ? dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE")
            : NULL;
    if (!report)
        exit(EXIT_FAILURE);
    struct torch_device cuda = {1, 0};
    char *edges[TENSORS_A_STEP + 1];
    check(cudaMalloc((void **)edges, (size_t)TENSORS_A_STEP * TENSOR_UNITS_MAX * TENSOR_UNIT));
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < TENSORS_A_STEP; i++) {
            edges[i + 1] = edges[i] + (1 + random() % TENSOR_UNITS_MAX) * TENSOR_UNIT;
            report(edges[i], edges[i + 1] - edges[i], 0, 0, cuda);
        }
        for (int i = TENSORS_A_STEP; i--;)
            report(edges[i], edges[i] - edges[i + 1], 0, 0, cuda);
    }
    double resident = resident_after(0);
    check(cudaFree(*edges));
    return resident;
}

static pthread_barrier_t parked;

static void *call_and_park(void *unused)
{
    make_calls(&(long){CALLS_A_ROUND});
    pthread_barrier_wait(&parked);
    pause();
    return unused;
}

static double resident_for_each_thread(long count)
{
    double before = resident_after(CALLS_A_ROUND);
    pthread_barrier_init(&parked, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        pthread_create(&(pthread_t){0}, NULL, call_and_park, NULL);
    pthread_barrier_wait(&parked);
    return (resident_after(0) - before) / (double)count;
}

static double time_reloads(long count, const char *path)
{
    double start = now();
    for (long i = 0; i < count; i++) {
        void *plugin = dlopen(path, RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "site_0"))();
        dlclose(plugin);
    }
    return (now() - start) / 1e9;
}

static double growth_by_reloads(long count, const char *path)
{
    time_reloads(1, path);
    double before = resident_after(0);
    time_reloads(count, path);
    return resident_after(0) - before;
}

static double time_spawns(void)
{
    double start = now();
    for (int i = 0; i < SPAWNS; i++) {
        pid_t child;
        if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ))
            exit(1);
        waitpid(child, NULL, 0);
    }
    return (now() - start) / SPAWNS / 1000;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    check(cudaFree(NULL));
    if (number > 0 && !strcmp(name, "live"))
        printf("%f\n", with_live_blocks(number, time_calls_beside));
    else if (number > 0 && !strcmp(name, "inside"))
        printf("%f\n", with_live_blocks(number, time_copies_inside));
    else if (number > 0 && !strcmp(name, "memory"))
        printf("%f\n", with_live_blocks(number, heap_bytes));
    else if (!strcmp(name, "flat"))
        printf("%f\n", resident_after(number));
    else if (!strcmp(name, "tensors") && argc > 3)
        printf("%f\n", resident_after_tensors(number, argv[3]));
    else if (!strcmp(name, "threads") && argc > 3 && number > 0 && number <= THREADS_MAX)
        printf("%f\n", time_calls(number, strtol(argv[3], NULL, 10)));
    else if (number > 0 && !strcmp(name, "parked"))
        printf("%f\n", resident_for_each_thread(number));
    else if (argc > 3 && !strcmp(name, "reload"))
        printf("%f\n", time_reloads(number, argv[3]));
    else if (argc > 3 && !strcmp(name, "grown"))
        printf("%f\n", growth_by_reloads(number, argv[3]));
    else if (!strcmp(name, "spawn"))
        printf("%f\n", time_spawns());
    else
        return 2;
    return 0;
}
