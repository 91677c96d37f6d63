// Programs of small scenarios, each with one mistake or without: PROGRAM NAME... bug|ok
// Kernels have a host body as well, so that most scenarios also run on the stand-in.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "../../src/standin/declare.h"

static std::map<std::string, void (*)(bool)> scenarios;
static const char *program;

#define SCENARIO(name)                                                 \
    static void name(bool bug);                                        \
    static const bool name##_listed = (scenarios[#name] = name, true); \
    static __attribute__((noinline)) void name(bool bug)

// Status 3 is the scenario's own failure, which cuwarden passes on.
#define EXPECT(condition)                                                            \
    do {                                                                             \
        if (!(condition))                                                            \
            fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition), exit(3); \
    } while (0)
#define OK(call) EXPECT((int)(call) == 0)

static const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
static const size_t MiB = 1 << 20;
static char host[4 * MiB];

struct Boxed {
    char *used, *unused;
};

extern "C" __global__ void fill(char *block, long first, long end)
{
    for (long i = first; i < end; i++)
        block[i] = 1;
}

extern "C" __global__ void peek(const volatile char *block, long at)
{
    (void)block[at];
}

extern "C" __global__ void fill_boxed(Boxed box, long end)
{
    for (long i = 0; i < end; i++)
        box.used[i] = 1;
}

extern "C" __global__ void fill_through(char **table, long end)
{
    for (long i = 0; i < end; i++)
        (*table)[i] = 1;
}

template <typename T> static T argument(void **arguments, int index)
{
    return *(T *)arguments[index];
}

static int write_ones(cuwarden_standin_view *view, char *block, long first, long end)
{
    for (long i = first; i < end; i++) {
        char *byte = (char *)view(block + i);
        if (!byte)
            return cudaErrorIllegalAddress;
        *byte = 1;
    }
    return 0;
}

static void declare_kernels()
{
    static const cuwarden_standin_kernel kernels[] = {
        {"fill",
         3,
         {{0, 8}, {8, 8}, {16, 8}},
         [](void **a, cuwarden_standin_view *view) {
             return write_ones(view, argument<char *>(a, 0), argument<long>(a, 1),
                               argument<long>(a, 2));
         }},
        {"peek",
         2,
         {{0, 8}, {8, 8}},
         [](void **a, cuwarden_standin_view *view) {
             return view(argument<char *>(a, 0) + argument<long>(a, 1))
                        ? 0
                        : (int)cudaErrorIllegalAddress;
         }},
        {"fill_boxed",
         2,
         {{0, 16}, {16, 8}},
         [](void **a, cuwarden_standin_view *view) {
             return write_ones(view, argument<Boxed>(a, 0).used, 0, argument<long>(a, 1));
         }},
        {"fill_through", 2, {{0, 8}, {8, 8}}, [](void **a, cuwarden_standin_view *view) {
             return write_ones(view, *(char **)view(argument<char **>(a, 0)), 0,
                               argument<long>(a, 1));
         }}};
    for (const cuwarden_standin_kernel &kernel : kernels) {
        if (cuwarden_standin_declare_kernel)
            OK(cuwarden_standin_declare_kernel(&kernel));
    }
}

inline char *device(size_t bytes)
{
    char *block;
    OK(cudaMalloc(&block, bytes));
    return block;
}

inline char *pinned(size_t bytes)
{
    char *block;
    OK(cudaMallocHost((void **)&block, bytes));
    return (char *)memset(block, 0, bytes);
}

struct Stream {
    cudaStream_t handle;
    Stream()
    {
        OK(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
    }
    ~Stream()
    {
        cudaStreamSynchronize(handle);
        cudaStreamDestroy(handle);
    }
    operator cudaStream_t() const
    {
        return handle;
    }
};

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    program = argv[0];
    declare_kernels();
    for (int i = 1; i < argc - 1; i++)
        scenarios.at(argv[i])(!strcmp(argv[argc - 1], "bug"));
    return 0;
}
