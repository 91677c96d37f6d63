// What the groups of calls share.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

enum {
    MAX_CRASHES = 4
};

struct Log {
    char text[1 << 16];
    size_t length;
    bool is_done;
    int step, crashes, crashed[MAX_CRASHES];
};

struct Group {
    const char *name;
    void (*run)();
    bool is_first;
};

static std::vector<Group> groups;
static Log *results;

// CUDA is slow to start, so a group shares the process of the one before, unless it is a
// FIRST_GROUP.
#define LIST_GROUP(name, is_first)                                                       \
    static void name();                                                                  \
    static const bool name##_listed = (groups.push_back({#name, name, is_first}), true); \
    static void name()
#define GROUP(name) LIST_GROUP(name, false)
#define FIRST_GROUP(name) LIST_GROUP(name, true)

template <class Call> static void show(const char *text, Call call)
{
    int *end = results->crashed + results->crashes;
    bool crashes = std::count(results->crashed, end, ++results->step);
    std::string value = crashes ? "crash" : std::to_string(call());
    results->length +=
        snprintf(results->text + results->length, sizeof results->text - results->length,
                 "%s -> %s\n", text, value.c_str());
}

// Prints an expression and its value.
#define S(...) show(#__VA_ARGS__, [&] { return (long long)(__VA_ARGS__); })

template <class T> static T *shared(size_t count = 1)
{
    return (T *)mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                     -1, 0);
}

static const cudaMemcpyKind H2H = cudaMemcpyHostToHost, H2D = cudaMemcpyHostToDevice,
                            D2H = cudaMemcpyDeviceToHost, D2D = cudaMemcpyDeviceToDevice,
                            ANY = cudaMemcpyDefault, NO_KIND = (cudaMemcpyKind)7;
static const size_t MiB = 1 << 20;
static const cudaChannelFormatDesc FLOAT = {32, 0, 0, 0, cudaChannelFormatKindFloat};
alignas(4096) static char host[4 * MiB], other[4 * MiB];

// Where calls put their results.
static char *p;
static void *v;
static CUdeviceptr address;
static size_t size, pitch;
static int number;
static unsigned flags;

__global__ void nothing()
{
}

static CUdeviceptr at(const void *pointer)
{
    return (CUdeviceptr)pointer;
}

static char *device(size_t bytes)
{
    char *block = nullptr;
    cudaMalloc(&block, bytes);
    cudaMemset(block, 0, bytes);
    cudaDeviceSynchronize();
    return block;
}

static char *pinned(size_t bytes)
{
    char *block = nullptr;
    cudaMallocHost(&block, bytes);
    return (char *)memset(block, 0, bytes);
}

static char *managed(size_t bytes)
{
    char *block = nullptr;
    cudaMallocManaged(&block, bytes);
    return block;
}

static cudaStream_t stream(unsigned stream_flags = cudaStreamNonBlocking)
{
    cudaStream_t handle = nullptr;
    cudaStreamCreateWithFlags(&handle, stream_flags);
    return handle;
}

static cudaEvent_t event(unsigned event_flags = 0)
{
    cudaEvent_t handle = nullptr;
    cudaEventCreateWithFlags(&handle, event_flags);
    return handle;
}

static cudaArray_t float_array(size_t width, size_t height, size_t depth = 0,
                               unsigned array_flags = 0)
{
    cudaArray_t array = nullptr;
    cudaMalloc3DArray(&array, &FLOAT, {width, height, depth}, array_flags);
    return array;
}

static void number_the_host()
{
    for (size_t i = 0; i < sizeof host; i++)
        host[i] = (char)(i * 7 + i / 251);
}

// A hash of the bytes, wherever they are.
static unsigned digest(const void *bytes, size_t count)
{
    std::vector<unsigned char> copy(count);
    cudaDeviceSynchronize();
    cudaMemcpy(copy.data(), bytes, count, ANY);
    unsigned hash = 0;
    for (unsigned char byte : copy)
        hash = hash * 31 + byte;
    return hash;
}

static int type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, pointer) ? -1 : attributes.type;
}

static cudaError_t launch(dim3 grid, dim3 block, size_t shared_bytes = 0)
{
    nothing<<<grid, block, shared_bytes>>>();
    return cudaGetLastError();
}

// The attribute, or minus the status.
static long long ask(CUpointer_attribute attribute, const void *pointer)
{
    long long value = 0;
    int status = cuPointerGetAttribute(&value, attribute, at(pointer));
    return status ? -status : value;
}
#define ASK(name, pointer) ask(CU_POINTER_ATTRIBUTE_##name, pointer)

__constant__ char table[256];
