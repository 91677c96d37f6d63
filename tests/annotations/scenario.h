// A test program is a list of scenarios, and its argument names one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime_api.h>
#include <initializer_list>

inline void require(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s does not hold\n", line, text);
    _Exit(3);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) require((call) == cudaSuccess, #call, __LINE__)
#define SCENARIO(name) (scenario{#name, name})

struct scenario {
    const char *name;
    void (*play)();
};

inline int play(const char *name, std::initializer_list<scenario> scenarios)
{
    for (const scenario &each : scenarios) {
        if (name && !strcmp(name, each.name)) {
            each.play();
            return 0;
        }
    }
    return 2;
}

inline char *device_block(size_t bytes)
{
    void *block;
    OK(cudaMalloc(&block, bytes));
    return static_cast<char *>(block);
}

inline char *pinned_block(size_t bytes)
{
    void *block;
    OK(cudaMallocHost(&block, bytes));
    return static_cast<char *>(block);
}
