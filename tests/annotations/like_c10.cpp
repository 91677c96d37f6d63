// The functions of PyTorch's that cuwarden listens to, in a library of their own as there.
#include <cstdlib>
#include <thread>

#include "like_c10.h"

static int64_t balance;

void c10::reportMemoryUsageToProfiler(void *, int64_t bytes, size_t, size_t, Device device)
{
    balance += bytes * device.type + device.index;
}

void c10::reportOutOfMemoryToProfiler(int64_t, size_t, size_t, Device)
{
}

c10::Allocator *at::host_allocator;

c10::Allocator *at::getHostAllocator(c10::DeviceType)
{
    return host_allocator;
}

static void (*pass)();

void torch::autograd::Engine::thread_init(int, const std::shared_ptr<ReadyQueue> &, bool)
{
    pass();
}

std::vector<at::Tensor> torch::autograd::Engine::execute(const std::vector<Edge> &roots,
                                                         const std::vector<at::Tensor> &inputs,
                                                         bool, bool, bool,
                                                         const std::vector<Edge> &)
{
    pass = roots[0].work;
    std::thread([this] { thread_init(0, nullptr, true); }).join();
    return inputs;
}

extern "C" int64_t reported_balance()
{
    return balance;
}

extern "C" uint64_t aoti_torch_abi_version()
{
    const char *minor = getenv("TORCH_MINOR");
    return uint64_t{2} << 56 | uint64_t(minor ? strtol(minor, nullptr, 10) : 11) << 48;
}
