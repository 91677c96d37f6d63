// What the scenarios of this folder share. A line that ends in `at: NAME` is where NAME's finding
// is.
#pragma once

#include "../checks/scenario.h"

#include <atomic>
#include <unistd.h>
#include <vector>

template <class T> struct Array {
    T *data;
    size_t count;
    explicit Array(size_t count) : data((T *)device(count * sizeof(T))), count(count)
    {
    }
    Array(const std::vector<T> &values) : Array(values.size())
    {
        OK(cudaMemcpy(data, values.data(), count * sizeof(T), H2D));
        OK(cudaDeviceSynchronize());
    }
    Array(size_t count, T value) : Array(std::vector<T>(count, value))
    {
    }
    Array(const Array &) = delete;
    ~Array()
    {
        cudaFree(data);
    }
    operator T *() const
    {
        return data;
    }
    T at(size_t index) const
    {
        T value = {};
        cudaDeviceSynchronize();
        cudaMemcpy(&value, data + index, sizeof value, D2H);
        return value;
    }
};

__device__ inline int rank()
{
    return (int)(blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void set(int *out, int count, int value)
{
    if (rank() < count)
        out[rank()] = value; // at: set
}

__global__ void twice(const int *in, int *out, int count)
{
    if (rank() >= count)
        return;
    int value = in[rank()]; // at: twice
    out[rank()] = 2 * value;
}

inline void order(cudaStream_t first, cudaStream_t second)
{
    cudaEvent_t event;
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event));
    OK(cudaEventDestroy(event));
}

struct Graph {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t exec = nullptr;
    template <class Work> Graph(cudaStream_t stream, Work work)
    {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&exec, graph, 0));
    }
    Graph(const Graph &) = delete;
    ~Graph()
    {
        cudaGraphExecDestroy(exec);
        cudaGraphDestroy(graph);
    }
    void run(cudaStream_t stream) const
    {
        OK(cudaGraphLaunch(exec, stream));
        cudaStreamSynchronize(stream);
    }
};

using QueueHostFunction = decltype(&cuLaunchHostFunc);

// Holds its stream up until it is opened. A scenario that waits for the stream before then fails,
// where a real program would hang.
struct Gate {
    std::atomic<bool> is_open{false};
    explicit Gate(cudaStream_t stream, QueueHostFunction queue = cuLaunchHostFunc)
    {
        OK(queue(
            stream,
            [](void *gate) {
                for (int turn = 0; !((Gate *)gate)->is_open; turn++) {
                    if (turn == 200000)
                        fputs("the gate was never opened\n", stderr), _exit(3);
                    usleep(100);
                }
            },
            this));
    }
    void open_and_wait()
    {
        is_open = true;
        OK(cudaDeviceSynchronize());
    }
};

// On the stand-in, a kernel that has been declared, from a new module that lacks its PTX.
inline CUfunction load_without_ptx(const char *name)
{
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}
